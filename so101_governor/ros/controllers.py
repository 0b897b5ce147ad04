"""The controllers that the parameters say drive the arm: their kinds, usual names and joints."""

from collections.abc import Sequence
from importlib import import_module
from typing import Any, NamedTuple

from so101_governor.core.settings import Settings

GRIPPER_ACTIONS = ("gripper_action", "parallel_gripper_action")
# By kind: where a controller takes commands, under its own name, and their type.
ENDPOINTS = {
    "forward": ("commands", "std_msgs/msg/Float64MultiArray"),
    "trajectory": ("joint_trajectory", "trajectory_msgs/msg/JointTrajectory"),
    "gripper_action": ("gripper_cmd", "control_msgs/action/GripperCommand"),
    "parallel_gripper_action": ("gripper_cmd", "control_msgs/action/ParallelGripperCommand"),
}
# An action shows in the graph by this topic under its name, whose type is its own with a suffix.
FEEDBACK_TOPIC, FEEDBACK_TYPE = "/_action/feedback", "_FeedbackMessage"
ARM_CONTROLLERS = {
    "forward": "forward_position_controller",
    "trajectory": "joint_trajectory_controller",
}
GRIPPER_CONTROLLER = "gripper_controller"


class Controller(NamedTuple):
    """One of ros2_control's."""

    kind: str  # a key of `ENDPOINTS`
    parameter: str  # the one that says so
    name: str  # its node's, unless that is remapped
    joints: tuple[str, ...]  # in its order
    places: tuple[int, ...]  # theirs in the governor's `joints`

    @property
    def is_action(self) -> bool:
        """Whether it takes goals, and has no topic."""
        return self.kind in GRIPPER_ACTIONS

    @property
    def endpoint(self) -> str:
        """The topic or the action by which it takes commands, before remapping."""
        return f"{self.name}/{ENDPOINTS[self.kind][0]}"


def controllers(settings: Settings) -> list[Controller]:
    """Return the arm's controller, and then the gripper's if it has one of its own."""

    def one(parameter: str, name: str, places: Sequence[int]) -> Controller:
        joints = tuple(settings.joints[i] for i in places)
        return Controller(getattr(settings, parameter), parameter, name, joints, tuple(places))

    arm, gripper = ARM_CONTROLLERS[settings.controller_type], settings.gripper_index
    if settings.gripper_controller_type == "none" or gripper is None:
        return [one("controller_type", arm, range(len(settings.joints)))]
    return [
        one("controller_type", arm, settings.arm_indices),
        one("gripper_controller_type", GRIPPER_CONTROLLER, [gripper]),
    ]


def kind_of(message_type: str) -> str:
    """Return the kind of controller that has a topic of this type, or "" if none does."""
    wanted = message_type.removesuffix(FEEDBACK_TYPE)
    return next((kind for kind, (_, own) in ENDPOINTS.items() if own == wanted), "")


def action_type(kind: str) -> Any:
    """Return the action of this kind of gripper controller; None if it is not installed."""
    try:
        return getattr(import_module("control_msgs.action"), ENDPOINTS[kind][1].rpartition("/")[2])
    except (ImportError, AttributeError):  # Humble has no parallel gripper
        return None
