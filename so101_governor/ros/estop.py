"""Hearing `~/estop` as surely as each of its publishers allows."""

from collections.abc import Callable

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, ReliabilityPolicy
from std_msgs.msg import Bool

from so101_governor.ros.messages import LATEST, RELIABLE, hears_everyone


class EstopListener:
    """Listens best-effort, which matches everyone, and beside that as strongly as is offered.

    A reliable publisher's `true` is then not lost on a bad network, and a latched one reaches a
    governor that starts later. Asking for both from the start would make every weaker publisher
    log that its messages will not arrive.
    """

    def __init__(self, node: Node, report: Callable[[bool], object]) -> None:
        self._node = node
        self._report = report
        self._first = node.create_subscription(Bool, "~/estop", self._hear, hears_everyone(10))
        self._stronger: set[bool] = set()  # by whether they are latched

    def poll(self) -> None:
        """Subscribe again for each stronger kind of publisher that has appeared."""
        if not self._first.get_publisher_count():
            return
        topic = self._first.topic_name
        for publisher in self._node.get_publishers_info_by_topic(topic):
            offer = publisher.qos_profile
            latched = offer.durability == DurabilityPolicy.TRANSIENT_LOCAL
            if offer.reliability == ReliabilityPolicy.RELIABLE and latched not in self._stronger:
                self._stronger.add(latched)
                self._node.create_subscription(
                    Bool, topic, self._hear, LATEST if latched else RELIABLE
                )

    def _hear(self, message: Bool) -> None:
        self._report(bool(message.data))
