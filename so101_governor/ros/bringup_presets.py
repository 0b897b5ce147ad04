"""The governor's place in stacks that people already run, for `preset.launch.py`."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from so101_governor.core.errors import ParameterError
from so101_governor.robot.config import load_config
from so101_governor.robot.names import match_names
from so101_governor.robot.parameter_file import NODE, format_parameters, read_parameters
from so101_governor.ros.bringup import Plan, Process, misspelt_arguments

# The topics that each stack names otherwise than the governor. Its parameters are in
# config/<stack>.yaml.
STACKS = {
    "so101_ros_physical_ai": {
        "~/joint_command": "/leader/joint_states",
        "joint_states": "/follower/joint_states",
        "forward_position_controller/commands": "/follower/forward_controller/commands",
    },
    "ros_physical_ai_demos": {"~/joint_command": "/leader/joint_states"},
}

ARGUMENTS = {  # name: (default, description)
    "stack": ("", " or ".join(STACKS)),
    "params_file": ("", "Parameters that win over the preset's, such as config/slow.yaml"),
}


def plan(given: Mapping[str, str], config: Path, folder: Path) -> Plan:
    """Return a governor for the stack that `given` names. See `bringup.plan` for the rest."""
    stack = given.get("stack", "")
    if stack not in STACKS:
        raise ParameterError(f"stack is {stack!r}; it must be {' or '.join(STACKS)}")
    values = read_parameters(config / f"{stack}.yaml")
    if given.get("params_file"):
        own = read_parameters(given["params_file"], NODE)
        joints = load_config(values | own).settings.joints
        values |= {_for_joints(name, joints): value for name, value in own.items()}
    parameters = folder / "governor.yaml"
    parameters.write_text(format_parameters(values), encoding="utf-8")
    failure = "The governor has ended. The controller holds its last command."
    governor = Process(NODE, "governor", "", failure, [parameters], [], [*STACKS[stack].items()])
    return Plan([governor], [*misspelt_arguments(given, ARGUMENTS)])


def _for_joints(name: str, joints: Sequence[str]) -> str:
    """Respell `joint.gripper.*` for a stack that says `gripper_joint`, so one file fits all."""
    if not name.startswith("joint."):
        return name
    joint, _, field = name.removeprefix("joint.").rpartition(".")
    return f"joint.{match_names([joint], joints).get(joint, joint)}.{field}"
