"""The output to a gripper controller, which takes the goals of an action and has no topic.

Each goal replaces the last and costs a line in the controller's log, so they are throttled. None
is ever cancelled, because the controller would then let go of what it holds.
"""

import math
from importlib import import_module
from typing import Any

from rclpy.action import ActionClient  # type: ignore[attr-defined]
from rclpy.node import Node

from so101_governor.core.decision import Decision, State
from so101_governor.ros.controllers import ENDPOINTS, FEEDBACK_TOPIC, Controller
from so101_governor.ros.outputs.controller import ControllerOutput

GOAL_PERIOD = 0.1  # s
# Three encoder ticks, so that a leader which trembles at rest sends no goals.
DEADBAND = 0.005  # rad
# In these, the controller must be sent nothing, not even a command from just before.
SILENT = {
    State.INACTIVE,
    State.BLOCKED,
    State.NO_FEEDBACK,
    State.DOUBT,
    State.STOPPED,
    State.DISABLED,
}


def action_type(kind: str) -> Any:
    """Return the action of this kind of gripper controller; None if it is not installed."""
    try:
        return getattr(import_module("control_msgs.action"), ENDPOINTS[kind][1].rpartition("/")[2])
    except (ImportError, AttributeError):  # Humble has no parallel gripper
        return None


class GoalThrottle:
    """Thins a stream of commands out to a goal every `GOAL_PERIOD`, of which none is outdated."""

    def __init__(self) -> None:
        self._waiting: float | None = None
        self._sent = self._sent_at = -math.inf

    def take(self, decision: Decision, place: int, now: float) -> float | None:
        """Take every decision. Returns the position at `place` in its output, if a goal is due."""
        if decision.state in SILENT:
            self._waiting = None
            self.lost()
        elif decision.output is not None:
            position = decision.output[place]
            self._waiting = position if abs(position - self._sent) > DEADBAND else None
        if self._waiting is None or 0.0 <= now - self._sent_at < GOAL_PERIOD:
            return None
        self._sent, self._sent_at, self._waiting = self._waiting, now, None
        return self._sent

    def lost(self) -> None:
        """Note that the controller may not have the last goal, so that the next command is sent."""
        self._sent = -math.inf


class GripperActionOutput(ControllerOutput):
    """Sends the gripper's guarded command as goals, and does not wait for their results."""

    def __init__(self, node: Node, controller: Controller) -> None:
        super().__init__(node, controller)
        self._throttle = GoalThrottle()
        self._action = action_type(controller.kind)
        self._client = self._action and ActionClient(node, self._action, self.topic)
        if not self._action:
            self.problem = (
                f"{controller.parameter} is {controller.kind}, which needs"
                f" {ENDPOINTS[controller.kind][1]}; install control_msgs"
            )

    def send(self, decision: Decision, now: float) -> None:
        """Send a goal, if one is due."""
        if (position := self._throttle.take(decision, self.controller.places[0], now)) is None:
            return
        if not self._client or not self._client.server_is_ready():
            self._throttle.lost()
            return
        goal = self._action.Goal()
        if self.controller.kind == "gripper_action":
            goal.command.position = float(position)
        else:
            goal.command.name, goal.command.position = list(self.controller.joints), [position]
        self._client.send_goal_async(goal).add_done_callback(self._on_answer)

    def listeners(self) -> list[Any]:
        """Return the servers, by the topic on which each gives feedback."""
        return list(self._node.get_publishers_info_by_topic(self.topic + FEEDBACK_TOPIC))

    def matched(self) -> int:
        """Return the number of servers."""
        return int(self._node.count_publishers(self.topic + FEEDBACK_TOPIC))

    def close(self) -> None:
        """Destroy the client."""
        if self._client:
            self._client.destroy()

    def _on_answer(self, answer: Any) -> None:
        if not answer.result().accepted:
            self._throttle.lost()
