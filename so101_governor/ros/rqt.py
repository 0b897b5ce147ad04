"""Opens rqt on a perspective, once the governor that it shows has been discovered.

rqt looks each topic and node of a perspective up once, and silently leaves out those that it has
not heard of yet. So it runs in this process, and shares what a node of ours has discovered.
"""

import math
import os
import time
from collections.abc import Callable

import rclpy
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions

from so101_governor.ros.transport import udp_environment

PLOTTED = ("asked_joints", "governed_joints", "measured_joints", "band")
POLL_PERIOD = 0.1  # s
USUAL_WAIT = 4.0  # s: a round of announcements
# rqt's Robot Monitor needs no aggregator once it reads `/diagnostics` itself.
ROS_ARGS = ["", "--ros-args", "-r", "/diagnostics_agg:=/diagnostics"]


def knows(node: Node, governor: str) -> bool:
    """Whether `node` has discovered all that rqt will look up of a governor, by its full name."""
    graph = node.get_node_names_and_namespaces()
    names = {f"{space.rstrip('/')}/{name}" for name, space in graph}
    names.update(dict(node.get_topic_names_and_types()), dict(node.get_service_names_and_types()))
    return names >= {governor, *(f"{governor}/{name}" for name in (*PLOTTED, "list_parameters"))}


def wait_for(governor: str, say: Callable[[str], None]) -> Node:
    """Start ROS for this process, and return a hidden node once it `knows` the governor."""
    os.environ.update(udp_environment())
    rclpy.init(args=ROS_ARGS, signal_handler_options=SignalHandlerOptions.NO)
    node = Node(f"_so101_rqt_{os.getpid()}", start_parameter_services=False, enable_rosout=False)
    say_at = time.monotonic() + USUAL_WAIT
    while not knows(node, governor):
        time.sleep(POLL_PERIOD)
        if time.monotonic() >= say_at:
            say_at = math.inf
            domain = node.context.get_domain_id()
            say(f"waiting for {governor} in ROS domain {domain}; start it, or give --namespace")
    return node
