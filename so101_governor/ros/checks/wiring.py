"""Faults in the governor's wiring, as the ROS graph shows them, and a count of lost frames."""

import time
from collections.abc import Iterator, Mapping

from rclpy.node import Node

from so101_governor.contract.recovery import is_leader, revive_driver
from so101_governor.ros.checks.graph import publishers
from so101_governor.ros.checks.kinds import alternative, mismatch
from so101_governor.ros.controllers import GRIPPER_ACTIONS
from so101_governor.ros.endpoints import Info
from so101_governor.ros.messages import FEEDBACK
from so101_governor.ros.outputs.controller import ControllerOutput

# A leader that has just been discovered gets this long to send its first frame.
LEADER_START = 3.0  # s
# The bring-up's node, which hands a controller the goals that the servos have.
WATCHDOG = "so101_watchdog"


def crossed_topics(inputs: Mapping[str, str], feedback: str, outputs: list[str]) -> str:
    """Return why these topics, by their full names, would make the governor chase itself, or ""."""
    for role, topic in inputs.items():
        if topic == feedback:
            return (
                f"~/{role} and {FEEDBACK} are both {topic}, so commands would pass for the measured"
                " arm; give the leader a topic of its own, such as /leader/joint_states"
            )
        if topic in outputs:
            return f"~/{role} is {topic}, the governor's own output; remap one of them"
    return ""


def output_faults(node: Node, output: ControllerOutput) -> Iterator[str]:
    """Yield each way in which commands would not arrive, or would arrive unguarded."""
    topic = output.topic
    # Hidden nodes are onlookers, such as `ros2 topic echo`.
    listeners = [each for each in output.listeners() if not each.node_name.startswith("_")]
    if not listeners:
        remedy = alternative(node, output) or "start the controller, or remap the topic"
        missing = "action server" if output.controller.kind in GRIPPER_ACTIONS else "subscriber"
        yield f"no {missing} on {topic}; {remedy}"
    yield from filter(None, (mismatch(node, output, each) for each in listeners))
    if len(others := [n for n in publishers(node, topic) if not n.endswith(f"/{WATCHDOG}")]) > 1:
        if node.get_fully_qualified_name() in others:
            others.remove(node.get_fully_qualified_name())
        forward = output.controller.kind == "forward"
        yield (
            f"another publisher on {topic} bypasses the governor: {', '.join(others)};"
            f" remap it to ~/{'array_command' if forward else 'joint_trajectory'}"
        )


def rivals(node: Node, topic: str) -> Iterator[str]:
    """Yield a fault if `topic` has several publishers."""
    if len(names := publishers(node, topic)) > 1:
        yield f"{len(names)} publishers on {topic} compete: {', '.join(names)}; stop all but one"


class LeaderWatch:
    """Tells a leader arm whose driver has died from a source that has nothing to say."""

    def __init__(self, node: Node, topic: str) -> None:
        self._node = node
        self._topic = topic
        self._leader = ""
        self._found_at = 0.0

    def look(self) -> None:
        """Note who publishes. A leader that has left the graph is remembered."""
        if names := publishers(self._node, self._topic):
            leader = next((name for name in names if is_leader(self._topic, name)), "")
            if leader != self._leader:
                self._leader, self._found_at = leader, time.monotonic()

    def faults(self) -> Iterator[str]:
        """Yield a fault if there is a leader. For a governor to which no command comes."""
        if self._leader and time.monotonic() - self._found_at > LEADER_START:
            remedy = revive_driver("leader")
            yield f"the leader, {self._leader}, is silent on {self._topic}; {remedy}"


class LostFrames:
    """Counts messages that were published and never arrived, by their sequence numbers.

    rclpy does not say whose number it is, so a stretch with two publishers is left out.
    """

    def __init__(self, node: Node, topic: str) -> None:
        self._node = node
        self._topic = topic
        self._last: int | None = None
        self._skipped = 0
        self._mixed = False
        self._total = 0

    def note(self, info: Info) -> None:
        """Take a message's info."""
        number, last = info.get("publication_sequence_number"), self._last
        self._last = number
        if number is not None and last is not None and number != last + 1:
            self._skipped += number - last - 1
            self._mixed = self._mixed or number <= last or self._shared()

    def total(self) -> int:
        """Return the count so far."""
        if not self._mixed:
            self._total += self._skipped
        self._skipped, self._mixed = 0, False
        return self._total

    def _shared(self) -> bool:
        return bool(self._node.count_publishers(self._topic) > 1)
