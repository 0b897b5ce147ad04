"""The edges that every installation has, and what the governor really does on each."""

from typing import NamedTuple

JOINT_STATE = "sensor_msgs/msg/JointState"
ARRAY = "std_msgs/msg/Float64MultiArray"
TRAJECTORY = "trajectory_msgs/msg/JointTrajectory"
BOOL = "std_msgs/msg/Bool"


class Port(NamedTuple):
    """One of the governor's topics."""

    message_type: str
    stamped: bool = False  # whether the governor goes by the message's stamp
    timeout: str = ""  # the parameter that bounds a silence, if any does
    failure_action: str = "hold"  # what the arm does after one


PORTS = {
    "joint_command": Port(JOINT_STATE, stamped=True, timeout="command_timeout"),
    "array_command": Port(ARRAY, timeout="command_timeout"),
    "pose_command": Port("geometry_msgs/msg/PoseStamped", stamped=True, timeout="command_timeout"),
    "gripper_command": Port("std_msgs/msg/Float64", timeout="command_timeout"),
    "estop": Port(BOOL, failure_action="none"),
    "enable": Port(BOOL, timeout="enable_timeout"),
    "joint_states": Port(JOINT_STATE, timeout="feedback_timeout"),
    "commands": Port(ARRAY),
}
SOURCES = ("joint_command", "array_command", "pose_command", "gripper_command")
BUS = "bus"
# A source that `check --live` watches, though the contract has no rules for it.
PLANS = "joint_trajectory"
OUTPUT_TYPES = {"forward": ARRAY, "trajectory": TRAJECTORY}


def ports(controller_type: str) -> dict[str, Port]:
    """Return `PORTS` as they are for this kind of controller."""
    return {**PORTS, "commands": Port(OUTPUT_TYPES[controller_type])}


def live_ports(controller_type: str) -> dict[str, Port]:
    """Return every topic that `check --live` watches."""
    return {**ports(controller_type), PLANS: Port(TRAJECTORY)}
