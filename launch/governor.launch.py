"""The governor alone, for a stack that already runs its own controller."""

from launch.actions import DeclareLaunchArgument
from launch.substitutions import LaunchConfiguration, PathJoinSubstitution
from launch_ros.actions import LifecycleNode
from launch_ros.substitutions import FindPackageShare

from launch import LaunchDescription

# Launch argument: the topic that it renames, and what that is.
TOPICS = {
    "command_topic": ("~/joint_command", "JointState commands, such as a leader's joint_states"),
    "array_topic": ("~/array_command", "Float64MultiArray commands"),
    "pose_topic": ("~/pose_command", "PoseStamped commands"),
    "gripper_topic": ("~/gripper_command", "Float64 gripper commands, beside poses"),
    "feedback_topic": ("joint_states", "the follower's measured joints"),
    "controller_topic": ("forward_position_controller/commands", "the controller's input"),
}


def generate_launch_description() -> LaunchDescription:
    """Start the node, which configures and activates itself unless `autostart` is false."""
    defaults = PathJoinSubstitution([FindPackageShare("so101_governor"), "config", "governor.yaml"])
    return LaunchDescription(
        [
            DeclareLaunchArgument("params_file", default_value=defaults, description="parameters"),
            DeclareLaunchArgument("namespace", default_value="", description="one for each arm"),
            *(
                DeclareLaunchArgument(name, default_value=topic, description=what)
                for name, (topic, what) in TOPICS.items()
            ),
            LifecycleNode(
                package="so101_governor",
                executable="governor",
                name="so101_governor",
                namespace=LaunchConfiguration("namespace"),
                # As `parameters`, a file that is missing would be passed over with a warning.
                ros_arguments=["--params-file", LaunchConfiguration("params_file")],
                remappings=[
                    (topic, LaunchConfiguration(name)) for name, (topic, _) in TOPICS.items()
                ],
                output="screen",
            ),
        ]
    )
