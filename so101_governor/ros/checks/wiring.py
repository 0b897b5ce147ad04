"""Faults in the governor's wiring, as the ROS graph shows them, and a count of lost frames."""

import time
from collections.abc import Iterator, Mapping
from typing import Any

from rclpy.node import Node

from so101_governor.contract.recovery import is_leader, revive_driver
from so101_governor.ros import controllers
from so101_governor.ros.checks.graph import node_name, publishers, qos_mismatch
from so101_governor.ros.controllers import ENDPOINTS, FEEDBACK_TOPIC, kind_of
from so101_governor.ros.messages import FEEDBACK, Info
from so101_governor.ros.outputs import Output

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


def output_faults(node: Node, output: Output) -> Iterator[str]:
    """Yield each way in which commands would not arrive, or would arrive unguarded."""
    topic = output.topic
    # Hidden nodes are onlookers, such as `ros2 topic echo`.
    listeners = [each for each in output.listeners() if not each.node_name.startswith("_")]
    if not listeners:
        remedy = _alternative(node, output) or "start the controller, or remap the topic"
        missing = "action server" if output.controller.is_action else "subscriber"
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


def mismatch(node: Node, output: Output, listener: Any) -> str:
    """Return why one of the output's listeners gets nothing, and the remedy; or ""."""
    who, theirs = node_name(listener), listener.topic_type.removesuffix(controllers.FEEDBACK_TYPE)
    if theirs != ENDPOINTS[output.controller.kind][1]:
        remedy = "send the governor's output to a forward or a trajectory controller"
        if kind := kind_of(theirs):
            remedy = f"set {output.controller.parameter} to {kind}"
        return f"{who} takes {theirs} on {output.topic}, so it gets nothing; {remedy}"
    offers, us = node.get_publishers_info_by_topic(output.topic), node.get_fully_qualified_name()
    if qos_mismatch((offer, listener) for offer in offers if node_name(offer) == us):
        return (
            f"{who} asks for a QoS on {output.topic} under which it gets nothing; give it the"
            " default: reliable, volatile"
        )
    return ""


def _alternative(node: Node, output: Output) -> str:
    """Name the controller that an output which nobody hears was meant for, or return ""."""
    controller, owner = output.controller, output.topic.rpartition("/")[0]
    for_gripper = controller.parameter != "controller_type"
    spaces = (owner.rpartition("/")[0], node.get_namespace().rstrip("/"))

    def fits(name: str, kind: str) -> bool:
        space, _, last = name.rpartition("/")
        is_grippers = kind in controllers.GRIPPER_ACTIONS or "gripper" in last
        return name == owner or (space in spaces and is_grippers == for_gripper)

    if not (offers := [(name, kind) for name, kind in _controllers(node) if fits(name, kind)]):
        return ""
    name, kind = min(offers, key=lambda offer: (offer[0] != owner, offer))
    usual = controller._replace(kind=kind)
    if not for_gripper:
        usual = usual._replace(name=controllers.ARM_CONTROLLERS.get(kind, controller.name))
    steps = [f"set {controller.parameter} to {kind}"] * (kind != controller.kind)
    if node.resolve_topic_name(usual.endpoint) != (endpoint := f"{name}/{ENDPOINTS[kind][0]}"):
        steps.append(f"remap {usual.endpoint} to {endpoint}")
    return f"if {name} is the controller, {' and '.join(steps)}" if steps else ""


def _controllers(node: Node) -> Iterator[tuple[str, str]]:
    """Yield the name and the kind of each node that takes commands under its own name."""
    topics = dict(node.get_topic_names_and_types())
    for topic, types in topics.items():
        endpoint = topic.removesuffix(FEEDBACK_TOPIC)
        name, _, last = endpoint.rpartition("/")
        if f"{name}/governed_joints" in topics:  # a governor, which looks like a controller
            continue
        for kind in map(kind_of, types):
            if kind and last == ENDPOINTS[kind][0]:
                ask = node.get_subscriptions_info_by_topic
                ends = node.get_publishers_info_by_topic(topic) if topic != endpoint else ask(topic)
                if name in map(node_name, ends):
                    yield name, kind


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

    def faults(self, silent: bool) -> Iterator[str]:
        """Yield a fault if there is a leader and no command. One that has left is remembered."""
        if names := publishers(self._node, self._topic):
            leader = next((name for name in names if is_leader(self._topic, name)), "")
            if leader != self._leader:
                self._leader, self._found_at = leader, time.monotonic()
        if silent and self._leader and time.monotonic() - self._found_at > LEADER_START:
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
            self._mixed |= number <= last or self._node.count_publishers(self._topic) > 1

    def total(self) -> int:
        """Return the count so far."""
        if not self._mixed:
            self._total += self._skipped
        self._skipped, self._mixed = 0, False
        return self._total
