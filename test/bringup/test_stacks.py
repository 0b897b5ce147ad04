"""Each preset against its stack's own controller configuration, on ros2_control's mock arm.

SO101_STACKS names a folder with a clone of each repository, as <owner>/<name>.
"""

import os
from pathlib import Path

import pytest
from real_tools import RealRig, needs
from rig import JointState

from so101_governor.model.parameter_file import format_parameters
from so101_governor.model.urdf.reader import BUNDLED, read_urdf
from so101_governor.ros.bringup.description import describe, hardware_block

pytestmark = [
    needs("joint_trajectory_controller", "gripper_controllers", "parallel_gripper_controller"),
    pytest.mark.skipif("SO101_STACKS" not in os.environ, reason="needs SO101_STACKS, with clones"),
]

PLAIN = ["shoulder_pan", "shoulder_lift", "elbow_flex", "wrist_flex", "wrist_roll", "gripper"]
SUFFIXED = [f"{name}_joint" for name in PLAIN]
SO100 = ["Shoulder_Rotation", "Shoulder_Pitch", "Elbow", "Wrist_Pitch", "Wrist_Roll", "Gripper"]
PHYSICAL_AI = "legalaspro/so101-ros-physical-ai/so101_bringup/config/ros2_control"
# The stack's file, its namespace, its joints, and the controllers that its launch file starts.
STACKS = {
    "so101_ros_physical_ai": (
        *(f"{PHYSICAL_AI}/follower_controllers.yaml", "/follower", PLAIN),
        "forward_controller",
    ),
    "so101_ros_physical_ai_split": (
        *(f"{PHYSICAL_AI}/follower_split_controllers.yaml", "/follower", PLAIN),
        "arm_trajectory_controller gripper_controller",
    ),
    "ros_physical_ai_demos": (
        "ros-physical-ai/demos/apps/so_arm101/pai_bringup/config/control/ros2_controllers.yaml",
        *("", SUFFIXED, "forward_position_controller"),
    ),
    "ros2_so_arm100": (
        "JafarAbdi/ros2_so_arm100/so_arm101_description/control/ros2_controllers.yaml",
        *("", SUFFIXED, "joint_trajectory_controller gripper_controller"),
    ),
    "so_arm_ros2": (
        "adityakamath/so_arm_ros2/so_arm_control/config/control.yaml",
        *("", SUFFIXED, "so_arm_controller gripper_controller"),
    ),
    "nimicurtis_so101_ros2": (
        "nimiCurtis/so101_ros2/so101_controller/config/so101_controllers.yaml",
        *("/follower", PLAIN, "arm_controller gripper_controller"),
    ),
    "so_100_arm": (
        "brukg/SO-100-arm/config/ros2_controllers.yaml",
        *("", SO100, "arm_controller gripper_controller"),
    ),
    "adoodevv_so101_ros2": (
        "adoodevv/so101_ros2/so101_moveit_config/config/so101/ros2_controllers.yaml",
        *("", PLAIN, "arm_controller gripper_controller"),
    ),
    "lerobot_ws": (
        "Pavankv92/lerobot_ws/src/lerobot_controller/config/so101_controllers.yaml",
        *("", list("123456"), "arm_controller gripper_controller"),
    ),
}


def mock_arm(path, joints):
    """Write the bundled model under these names, and return it with mock hardware."""
    text = BUNDLED.read_text()
    for old, new in zip(PLAIN, joints, strict=True):
        text = text.replace(f'joint name="{old}"', f'joint name="{new}"')
    path.write_text(text)
    block = hardware_block("follower", "", {name: {} for name in joints})
    for joint in block.findall("joint"):  # two stacks command velocities too
        joint.append(joint.makeelement("command_interface", {"name": "velocity"}))
    return describe(read_urdf(path), block, {})


@pytest.mark.parametrize("stack", STACKS)
def test_a_preset_moves_its_stacks_arm_and_gripper(stack):
    file, namespace, joints, controllers = STACKS[stack]
    with RealRig() as rig:
        own, urdf, model, no_gazebo = (rig.home / n for n in ("own.yaml", "a.urdf", "m", "g"))
        text = Path(os.environ["SO101_STACKS"], file).read_text()
        own.write_text(text.replace("<robot_namespace>", ""))  # as its launch file does
        model.write_text(format_parameters({"robot_description": mock_arm(urdf, joints)}))
        no_gazebo.write_text(format_parameters({"use_sim_time": False, "zero_tick": 0}))

        def run(package, node, *words):
            place = ["--ros-args", "-r", f"__ns:={namespace or '/'}"]
            return rig.background("run", package, node, *words, *place)

        run("robot_state_publisher", "robot_state_publisher", "--ros-args", "--params-file", model)
        run("controller_manager", "ros2_control_node", "--ros-args", "--params-file", own)
        spawner = run(
            "controller_manager", "spawner", *controllers.split(), "joint_state_broadcaster"
        )
        rig.wait(lambda: spawner.output.count("and activated") > controllers.count(" ") + 1, stack)
        launch = rig.launch(
            "preset.launch.py",
            stack=stack,
            command_topic="/commands",
            urdf_file=urdf,
            params_file=no_gazebo,
        )

        states = rig.collect(JointState, f"{namespace}/joint_states")
        commands = rig.node.create_publisher(JointState, "/commands", 10)
        target = dict(zip(joints, [0.1, -0.15, 0.2, 0.25, -0.3, 0.35], strict=True))

        def measured():
            return states and dict(zip(states[-1].name, states[-1].position, strict=True))

        rig.wait(
            lambda: measured() == pytest.approx(target, abs=0.005),
            lambda: f"{measured()}\n{launch.output}",
            lambda: commands.publish(JointState(name=joints, position=list(target.values()))),
        )
