"""The governor's place in the public stacks that people already run, for `preset.launch.py`."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from so101_governor.core.errors import ParameterError
from so101_governor.core.settings import SO101_JOINTS
from so101_governor.model.parameter_file import read_parameters
from so101_governor.ros.bringup import arguments
from so101_governor.ros.bringup.governor import TOPICS, governor, write_parameters
from so101_governor.ros.bringup.process import Plan
from so101_governor.ros.controllers import ENDPOINTS


@dataclass(frozen=True)
class Stack:
    """How one stack differs from the governor's defaults."""

    controller: tuple[str, str]  # the arm's: its full name and its type
    gripper: tuple[str, str] = ("", "none")  # likewise, if the gripper has its own
    topics: Mapping[str, str] = field(default_factory=dict)  # by their launch arguments
    parameters: Mapping[str, object] | str = field(default_factory=dict)  # or a file in config/
    own_model: str = ""  # why the bundled URDF does not fit, if it does not


def _joints(*names: str) -> dict[str, object]:
    return {"joints": list(names), "gripper_joint": names[-1]}


_LEADER = {"command_topic": "/leader/joint_states"}
_PAIR = {**_LEADER, "feedback_topic": "/follower/joint_states"}
_SUFFIXED = _joints(*(f"{name}_joint" for name in SO101_JOINTS))
_GAZEBO = {"use_sim_time": True}

STACKS = {
    "so101_ros_physical_ai": Stack(
        ("/follower/forward_controller", "forward"),
        topics=_PAIR,
        parameters="so101_ros_physical_ai.yaml",
    ),
    "so101_ros_physical_ai_split": Stack(
        ("/follower/arm_trajectory_controller", "trajectory"),
        ("/follower/gripper_controller", "parallel_gripper_action"),
        topics=_PAIR,
        parameters="so101_ros_physical_ai.yaml",
    ),
    "ros_physical_ai_demos": Stack(
        ("forward_position_controller", "forward"),
        topics=_LEADER,
        parameters="ros_physical_ai_demos.yaml",
    ),
    "ros2_so_arm100": Stack(
        ("/joint_trajectory_controller", "trajectory"),
        ("/gripper_controller", "parallel_gripper_action"),
        parameters=_SUFFIXED,
    ),
    "so_arm_ros2": Stack(
        ("/so_arm_controller", "trajectory"),
        ("/gripper_controller", "parallel_gripper_action"),
        parameters=_SUFFIXED,
        own_model="its gripper opens toward negative angles",
    ),
    "nimicurtis_so101_ros2": Stack(
        ("/follower/arm_controller", "trajectory"),
        ("/follower/gripper_controller", "gripper_action"),
        topics=_PAIR,
    ),
    "so_100_arm": Stack(
        ("/arm_controller", "trajectory"),
        ("/gripper_controller", "trajectory"),
        parameters=_joints(
            "Shoulder_Rotation", "Shoulder_Pitch", "Elbow", "Wrist_Pitch", "Wrist_Roll", "Gripper"
        ),
        own_model="it is an SO-100, with other links and zeros",
    ),
    "adoodevv_so101_ros2": Stack(
        ("/arm_controller", "trajectory"), ("/gripper_controller", "trajectory"), parameters=_GAZEBO
    ),
    "lerobot_ws": Stack(
        ("/arm_controller", "trajectory"),
        ("/gripper_controller", "trajectory"),
        parameters=_joints(*"123456") | _GAZEBO,
    ),
}

ARGUMENTS: arguments.Arguments = {
    "stack": ("", f"One of {', '.join(STACKS)}"),
    "params_file": ("", f"{arguments.PARAMS_FILE}, and all win over the preset"),
    **arguments.MODEL_FILES,
    **arguments.CONTROLLER_TYPES,
    **{name: ("", f"{what}; empty for the preset's") for name, (what, *_) in TOPICS.items()},
}


def plan(given: Mapping[str, str], config: Path, folder: Path) -> Plan:
    """Return a governor for the stack in `given`. The arguments are those of `plan.plan`."""
    args = arguments.with_defaults(given, ARGUMENTS)
    if not (stack := STACKS.get(args["stack"])):
        raise ParameterError(f"stack is {args['stack']!r}; it must be one of {', '.join(STACKS)}")
    own = stack.parameters
    types = {"controller_type": stack.controller[1], "gripper_controller_type": stack.gripper[1]}
    files, values = arguments.parameters(
        args, types, read_parameters(config / own) if isinstance(own, str) else own
    )
    if stack.own_model and not values.get("urdf_file"):
        raise ParameterError(
            f"{args['stack']} needs urdf_file:=FILE, its own description, since {stack.own_model}"
        )
    settings = files.config(values).settings  # a bad value is refused before anything starts
    topics = {
        **stack.topics,
        "controller_topic": _input(stack.controller[0], settings.controller_type),
        "gripper_controller_topic": _input(stack.gripper[0], settings.gripper_controller_type),
        **{name: args[name] for name in TOPICS if args[name]},
    }
    return Plan([governor(write_parameters(values, folder), topics)])


def _input(controller: str, kind: str) -> str:
    """Return the topic or action on which a controller of this type listens. "" for none."""
    return f"{controller}/{ENDPOINTS[kind][0]}" if controller and kind in ENDPOINTS else ""
