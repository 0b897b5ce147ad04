"""The governor's own process and its topics, and the plan of `governor.launch.py`."""

import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from so101_governor.model.parameter_file import NODE, format_parameters
from so101_governor.ros.bringup import arguments
from so101_governor.ros.bringup.process import Plan, Process

# Launch argument: what the topic is, and its name in the governor for each type of controller.
TOPICS = {
    "command_topic": ("JointState commands, such as a leader's joint_states", "~/joint_command"),
    "array_topic": ("Float64MultiArray commands", "~/array_command"),
    "trajectory_topic": ("JointTrajectory commands", "~/joint_trajectory"),
    "pose_topic": ("PoseStamped commands", "~/pose_command"),
    "gripper_topic": ("Float64 gripper commands, beside poses", "~/gripper_command"),
    "estop_topic": ("The Bool of a stop button, which several arms may share", "~/estop"),
    "other_arm_topic": ("The measured joints of a second arm", "~/other_arm"),
    "other_stop_topic": ("The ~/stopped of that arm's governor", "~/other_arm_stopped"),
    "feedback_topic": ("The follower's measured joints", "joint_states"),
    "controller_topic": (
        "The input of the arm's controller, of either type",
        "forward_position_controller/commands",
        "joint_trajectory_controller/joint_trajectory",
    ),
    "gripper_controller_topic": (
        "The topic or action of the gripper's own controller, of any type",
        "gripper_controller/commands",
        "gripper_controller/joint_trajectory",
        "gripper_controller/gripper_cmd",
    ),
}


def launch_arguments(config: Path) -> arguments.Arguments:
    """Return the arguments of `governor.launch.py`."""
    return {
        "params_file": (str(config / "governor.yaml"), arguments.PARAMS_FILE),
        "namespace": ("", "One for each arm"),
        **arguments.CONTROLLER_TYPES,
        **{name: (own[0], what) for name, (what, *own) in TOPICS.items()},
    }


def plan(given: Mapping[str, str], config: Path, folder: Path) -> Plan:
    """Return a governor alone. The arguments are those of `plan.plan`."""
    args = arguments.with_defaults(given, launch_arguments(config))
    file = args["params_file"]
    # A lone file goes to the node as it is. Only the node knows the name that it has in the end.
    for_ros = os.path.isfile(file) and b"ros__parameters" in Path(file).read_bytes()
    if not for_ros or arguments.overrides(args):
        file = str(write_parameters(arguments.parameters(args)[1], folder))
    process = governor(Path(file), args, args["namespace"])
    return Plan([replace(process, lifecycle_name=NODE)])


def write_parameters(values: Mapping[str, object], folder: Path) -> Path:
    """Write the governor's parameter file in `folder`."""
    file = folder / "governor.yaml"
    file.write_text(format_parameters(values), encoding="utf-8")
    return file


def governor(file: Path, topics: Mapping[str, str], namespace: str = "") -> Process:
    """Return the governor's process, with `topics` by the names of their launch arguments."""
    remappings = [
        (name, topics[argument])
        for argument, (_, *own) in TOPICS.items()
        if topics.get(argument, "") not in ("", own[0])
        for name in own
    ]
    failure = "The governor has ended. The follower holds its last command."
    process = Process(NODE, "governor", namespace, failure, [file], remappings=remappings)
    return replace(process, holds_arm=True, restarts=True)
