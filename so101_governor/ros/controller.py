"""Whether the controller reads our arrays in the order in which we write them."""

import time
from collections.abc import Callable, Sequence
from typing import Any

from rcl_interfaces.srv import GetParameters
from rclpy.node import Node
from rclpy.publisher import Publisher

from so101_governor.ros.messages import FEEDBACK

# How long a subscriber that may be the controller gets to show a parameter service. Discovery can
# take one 3 s round of announcements. Once it has shown one, nothing is sent until it answers.
DISCOVERY_TIME = 5.0  # s
# A request may be lost while discovery is under way, or be answered late, so several stay open.
OPEN_REQUESTS = 5
# An endpoint is matched some time before the name of its node is known.
UNNAMED = "_NODE_NAME_UNKNOWN_"


class ControllerCheck:
    """Reads the `joints` parameter of the node that the output topic is named after.

    An array carries no names, so a controller with another order would drive the wrong joints.

    Args:
        report: Called with the reason to send nothing, or with "", whenever that changes.
    """

    def __init__(self, node: Node, output: Publisher, report: Callable[[str], object]) -> None:
        self._node = node
        self._output = output
        self._report = report
        self._name = output.topic_name.rpartition("/")[0]
        self._client = node.create_client(GetParameters, f"{self._name}/get_parameters")
        self._requests: list[tuple[Any, bool]] = []  # and whether "no joints" would be final
        self._subscribers = 0
        self._feedback_unnamed = False
        self._appeared: float | None = None
        self._theirs: list[str] | None = None
        self._ours: list[str] = []
        self._problem = ""

    def expect(self, joints: Sequence[str]) -> None:
        """Take our own list of joints."""
        self._ours = list(joints)
        self._judge()

    def glance(self) -> None:
        """Notice a new subscriber before it is sent anything. Cheap enough for each command."""
        count = self._output.get_subscription_count()
        if count != self._subscribers:
            self._subscribers = count
            self._look(ask_again=False)
        elif self._appeared is not None and self._theirs is None:
            self._look(ask_again=False)

    def feedback_began(self) -> None:
        """Look at who sends it, before the first command can go out."""
        self._feedback_unnamed = True
        self._look(ask_again=False)

    def poll(self) -> None:
        """Ask again, in case the controller was mended or changed."""
        self._look(ask_again=True)

    def collect(self) -> None:
        """Take the controller's latest answer, if one has come."""
        if answered := [entry for entry in self._requests if entry[0].done()]:
            request, conclusive = answered[-1]
            values = request.result().values
            joints = list(values[0].string_array_value) if values else []
            self._drop_requests(keep=0)
            if joints or conclusive:
                self._theirs = joints
                self._judge()

    def _look(self, ask_again: bool) -> None:
        ready = self._client.service_is_ready()
        subscribers = self._node.get_subscriptions_info_by_topic(self._output.topic_name)
        subscribed = self._name in map(node_name, subscribers)
        if not (self._is_expected() or ready or subscribed or self._may_be_among(subscribers)):
            self._appeared = self._theirs = None
            self._drop_requests(keep=0)
        elif self._appeared is None:
            self._appeared = time.monotonic()
        overdue = self._appeared is not None and time.monotonic() - self._appeared > DISCOVERY_TIME
        if overdue and not ready:
            self._theirs = self._theirs or []  # it cannot be read
        if ready and (ask_again or not self._requests):
            request = self._client.call_async(GetParameters.Request(names=["joints"]))
            # A controller that does not listen yet may only have no joints to tell yet.
            self._requests.append((request, subscribed or overdue))
            self._drop_requests(keep=OPEN_REQUESTS)
        self._judge()

    def _drop_requests(self, keep: int) -> None:
        while len(self._requests) > keep:
            self._client.remove_pending_request(self._requests.pop(0)[0])

    def _is_expected(self) -> bool:
        """Whether the feedback is, or may be, ros2_control's, so that a controller is to come.

        Its subscription can be discovered after the feedback, and get an array before we know.
        """
        names = [p.node_name for p in self._node.get_publishers_info_by_topic(FEEDBACK)]
        if names and UNNAMED not in names:
            self._feedback_unnamed = False
        return self._feedback_unnamed or any(name.endswith("broadcaster") for name in names)

    def _may_be_among(self, subscribers: Sequence[Any]) -> bool:
        """Whether a matched subscriber whose name is not known yet may be the controller.

        It may, unless the process that publishes the feedback already listens under another name.
        Then it is an onlooker, and starting a recording must not interrupt the arm.
        """
        named = [subscriber for subscriber in subscribers if subscriber.node_name != UNNAMED]
        if len(named) >= self._subscribers and len(named) == len(subscribers):
            return False
        followers = self._node.get_publishers_info_by_topic(FEEDBACK)
        return set(map(_process, named)).isdisjoint(map(_process, followers))

    def _judge(self) -> None:
        problem = ""
        if self._appeared is not None and self._theirs is None:
            problem = f"waiting for {self._name} to tell the order of its joints"
        elif self._theirs and self._theirs != self._ours:
            problem = (
                f"{self._name} has the joints [{', '.join(self._theirs)}] and the governor"
                f" [{', '.join(self._ours)}]; nothing is sent until the two lists are the same"
            )
        if problem != self._problem:
            self._problem = problem
            self._report(problem)


def node_name(endpoint: Any) -> str:
    """Return the full name of the node that a publisher or a subscription belongs to."""
    return f"{endpoint.node_namespace.rstrip('/')}/{endpoint.node_name}"


def _process(endpoint: Any) -> bytes:
    """Return the prefix of an endpoint's DDS id, which all those of one process share."""
    return bytes(endpoint.endpoint_gid[:12])
