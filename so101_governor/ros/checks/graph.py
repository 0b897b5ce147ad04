"""The publishers and subscriptions of the ROS graph, as far as discovery has told of them."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from rclpy.node import Node
from rclpy.qos import QoSCompatibility, qos_check_compatible

# An endpoint is matched some time before the name of its node is known.
UNNAMED = "_NODE_NAME_UNKNOWN_"


class Endpoint(NamedTuple):
    """A publisher or a subscription: its node's full name ("" if not known yet), and its id."""

    node: str
    gid: bytes


def endpoints(infos: Sequence[Any], matched: int = 0) -> list[Endpoint]:
    """Return what rclpy lists for a topic, and a blank for each of `matched` that it does not."""
    listed = [
        Endpoint("" if info.node_name == UNNAMED else node_name(info), bytes(info.endpoint_gid))
        for info in infos
    ]
    return listed + [Endpoint("", b"")] * (matched - len(listed))


def unverified(
    controller: str, listeners: Sequence[Endpoint], followers: Sequence[Endpoint]
) -> frozenset[Endpoint]:
    """Return the endpoints that are the controller, may turn out to be, or announce its coming.

    `listeners` subscribe to the governor's output, and `followers` publish the feedback.
    """
    named = {end.node for end in listeners if end.node}
    # Once the controller or the follower listens, a recording that joins must not interrupt.
    drivers = named & {controller} or named & {end.node for end in followers}
    found = {end for end in listeners if (end.node in drivers if drivers else not is_hidden(end))}
    # ros2_control's feedback comes first, and its controller could get an array before we know.
    found |= {e for e in followers if e.node in ("", controller) or e.node.endswith("broadcaster")}
    return frozenset(found)


def is_hidden(end: Endpoint) -> bool:
    """Whether it belongs to a tool that only looks on, such as `ros2 topic echo`."""
    return end.node.rpartition("/")[2].startswith("_")


def node_name(info: Any) -> str:
    """Return the full name of the node that rclpy lists for an endpoint."""
    return f"{info.node_namespace.rstrip('/')}/{info.node_name}"


def publishers(node: Node, topic: str) -> list[str]:
    """Return the full names of the nodes that publish `topic`."""
    return sorted(map(node_name, node.get_publishers_info_by_topic(topic)))


def qos_mismatch(pairs: Iterable[tuple[Any, Any]]) -> str:
    """Return why none of these publishers and subscribers match; "" if a pair does."""
    verdicts = [qos_check_compatible(pub.qos_profile, sub.qos_profile) for pub, sub in pairs]
    if not verdicts or any(verdict != QoSCompatibility.ERROR for verdict, _ in verdicts):
        return ""
    reasons = (reason.strip() for reason in verdicts[0][1].split(";"))
    return ", ".join(r.removeprefix("ERROR: ") for r in reasons if r.startswith("ERROR: "))
