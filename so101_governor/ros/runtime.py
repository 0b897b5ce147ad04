"""Running a node in its own process: start-up, timers, spinning, and a clean exit on a signal."""

import gc
import os
import re
import signal
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from threading import Event
from typing import Any

import rclpy
from rclpy.clock import Clock, ClockType  # type: ignore[attr-defined]  # as Humble has it
from rclpy.exceptions import InvalidNamespaceException, ParameterException
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions
from rclpy.timer import Timer

from so101_governor.core.errors import GovernorError
from so101_governor.ros.transport import udp_environment

ROS_SERVICES = ("rcl_interfaces", "lifecycle_msgs", "type_description_interfaces")
SERVICE_PERIOD = 0.05  # s


@contextmanager
def ros_session(ros_args: Sequence[str]) -> Iterator[Event]:
    """Start ROS on UDP, and yield an event that SIGINT and SIGTERM set.

    rclpy's own handlers would end the context under the node, before it could say goodbye.
    """
    os.environ.update(udp_environment())
    finished = Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: finished.set())
    try:
        rclpy.init(args=["", *ros_args], signal_handler_options=SignalHandlerOptions.NO)
    except RuntimeError as error:  # the only public base of rcl's errors
        cause = " ".join(re.sub(r",? at \S+:\d+", "", str(error)).split())
        raise GovernorError(f"ROS cannot use its arguments: {cause}") from None
    try:
        yield finished
    except (ParameterException, InvalidNamespaceException) as error:
        raise GovernorError(f"ROS cannot use its arguments: {error.args[0]}") from None
    finally:
        rclpy.shutdown()


def ros_time(node: Node) -> float:
    """Return the time that stamps go by, in seconds."""
    return float(node.get_clock().now().nanoseconds * 1e-9)


def every(node: Node, period: float, callback: Callable[[], object]) -> Timer:
    """Return a timer on the steady clock, which runs on when simulated time stands still."""
    return node.create_timer(period, callback, clock=Clock(clock_type=ClockType.STEADY_TIME))


def run_while(timer: Timer, needed: bool) -> None:
    """Start or stop a timer. Waking up costs rclpy as much as a message does."""
    if not needed:
        timer.cancel()
    elif timer.is_canceled():
        timer.reset()


class _Executor(SingleThreadedExecutor):
    """Looks at ROS's own services only now and then.

    rclpy gathers every entity anew, in Python, for each message. The dozen services for parameters
    and the lifecycle would be a third of that work.
    """

    def __init__(self, nodes: Sequence[Node]) -> None:
        super().__init__()
        services = (service for node in nodes for service in node.services)
        self._due = {s: 0.0 for s in services if s.srv_type.__module__.startswith(ROS_SERVICES)}
        for node in nodes:
            self.add_node(node)

    def can_execute(self, entity: Any) -> bool:
        if entity in self._due:
            if (now := time.monotonic()) < self._due[entity]:
                return False
            self._due[entity] = now + SERVICE_PERIOD
        return bool(super().can_execute(entity))


def spin(finished: Event, *nodes: Node) -> None:
    """Serve the nodes on this thread until `finished`, which is noticed at their next timer."""
    executor = _Executor(nodes)
    gc.freeze()  # or a full collection would walk all that start-up made, between two commands
    while not finished.is_set():
        executor.spin_once()
