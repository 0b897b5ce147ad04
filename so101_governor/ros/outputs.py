"""The ways to a controller: its share of each command, on a topic or as the goals of an action."""

import math
from array import array
from functools import cache
from typing import Any

from rclpy.action import ActionClient  # type: ignore[attr-defined]
from rclpy.node import Node
from rclpy.serialization import serialize_message
from std_msgs.msg import Float64MultiArray
from trajectory_msgs.msg import JointTrajectory

from so101_governor.core.decision import Decision, State
from so101_governor.ros.controllers import ENDPOINTS, FEEDBACK_TOPIC, Controller, action_type
from so101_governor.ros.messages import advertise, single_point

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


class TopicOutput:
    """Publishes each command as it comes: as an array, or as one point that is due at once.

    joint_trajectory_controller writes such a point in its next cycle. Given a later time, it would
    interpolate from the measured arm, which lags; it refuses a stamp that has passed; and
    velocities would meet the driver's wrong ones. So the governor does all the interpolating.
    """

    problem = ""

    def __init__(self, node: Node, controller: Controller) -> None:
        self.controller, self._node = controller, node
        self.topic: str = node.resolve_topic_name(controller.endpoint)
        kind = Float64MultiArray if controller.kind == "forward" else JointTrajectory
        self._publisher = advertise(node, kind, controller.endpoint, 100)

    def send(self, decision: Decision, now: float) -> None:
        """Publish the controller's share of the decision's output."""
        if (output := decision.output) is None:
            return
        positions = array("d", [output[i] for i in self.controller.places])
        if self.controller.kind == "forward":
            self._publisher.publish(positions.tobytes().join(_envelope(len(positions))))
        else:
            self._publisher.publish(single_point(self.controller.joints, positions))

    def listeners(self) -> list[Any]:
        """Return the subscriptions in the graph."""
        return list(self._node.get_subscriptions_info_by_topic(self.topic))

    def matched(self) -> int:
        """Return how many get our messages. It is quick, and true before their names are known."""
        return int(self._publisher.get_subscription_count())

    def close(self) -> None:
        """Leave the graph."""
        self._node.destroy_publisher(self._publisher)


@cache
def _envelope(count: int) -> tuple[bytes, bytes]:
    """Return what a serialised array has before and after its numbers, which are as in memory.

    Converting a message anew for each command would add a twentieth to the round trip.
    """
    numbers = array("d", [math.pi] * count)
    before, after = serialize_message(Float64MultiArray(data=numbers)).split(numbers.tobytes())
    return before, after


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


class ActionOutput:
    """Sends goals to a gripper controller, which has no topic, and does not wait for results.

    Each goal replaces the last and costs a line in the controller's log, so they are throttled.
    None is ever cancelled, because the controller would then let go of what it holds.
    """

    def __init__(self, node: Node, controller: Controller) -> None:
        self.controller, self._node = controller, node
        self.topic: str = node.resolve_topic_name(controller.endpoint)
        self._throttle = GoalThrottle()
        self._action = action_type(controller.kind)
        self._client = self._action and ActionClient(node, self._action, self.topic)
        self.problem = ""  # why nothing can be sent at all
        if not self._action:
            needs = f"needs {ENDPOINTS[controller.kind][1]}; install control_msgs"
            self.problem = f"{controller.parameter} is {controller.kind}, which {needs}"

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


Output = TopicOutput | ActionOutput


def open_output(node: Node, controller: Controller) -> Output:
    """Return the way to this controller."""
    return (ActionOutput if controller.is_action else TopicOutput)(node, controller)
