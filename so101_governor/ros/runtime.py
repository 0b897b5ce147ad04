"""Running a node in its own process: start-up, the loop, and a clean exit on a signal."""

import gc
import inspect
import re
import signal
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from threading import Event
from typing import Any

import rclpy
from rclpy.exceptions import InvalidNamespaceException, ParameterException
from rclpy.executors import SingleThreadedExecutor
from rclpy.impl.implementation_singleton import rclpy_implementation as _rclpy
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions

from so101_governor.core.errors import GovernorError


@contextmanager
def ros_session(ros_args: Sequence[str]) -> Iterator[Event]:
    """Start ROS, and yield an event that SIGINT and SIGTERM set.

    rclpy's own handlers would end the context under the node, before it could say goodbye.
    """
    finished = Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: finished.set())
    try:
        rclpy.init(args=["", *ros_args], signal_handler_options=SignalHandlerOptions.NO)
    except (_rclpy.RCLError, _rclpy.RCLInvalidROSArgsError, _rclpy.UnknownROSArgsError) as error:
        cause = " ".join(re.sub(r",? at \S+:\d+", "", str(error)).split())
        raise GovernorError(f"ROS cannot use its arguments: {cause}") from None
    try:
        yield finished
    except (ParameterException, InvalidNamespaceException) as error:
        raise GovernorError(f"ROS cannot use its arguments: {error.args[0]}") from None
    finally:
        rclpy.shutdown()


@dataclass
class Chore:
    """Something for a tick to do every `period` seconds of the steady clock."""

    do: Callable[[], None]
    period: float
    due: float = 0.0

    def do_if_due(self) -> None:
        """Do it, if its time has come."""
        if (now := time.monotonic()) >= self.due:
            self.due = _next_due(self.due, self.period, now)
            self.do()


class Loop:
    """Serves one node on one thread, with a tick on the steady clock.

    rclpy's executor gathers every entity of a node anew, in Python, for each message. A lifecycle
    node has some thirty, which costs more than all the guards together. This loop waits on them
    itself and hands messages straight to their callbacks; the rare service call or reply still
    goes through the executor.
    """

    def __init__(self, node: Node) -> None:
        self._node = node
        self._executor = SingleThreadedExecutor(context=node.context)
        self._executor.add_node(node)
        self._subscriptions: list[Any] = []
        self._gather()

    def run(self, tick: Callable[[], float], finished: Event) -> None:
        """Run until `finished`. `tick` returns the seconds from its due time to its next."""
        gc.freeze()  # or a full collection would walk all that start-up made, between two commands
        due = time.monotonic()
        while not finished.is_set():
            now = time.monotonic()
            if now >= due:
                period = tick()
                due = _next_due(due, period, now)
                if list(self._node.subscriptions) != self._subscriptions:
                    self._gather()
            self._serve(max(0.0, due - time.monotonic()))

    def _gather(self) -> None:
        node = self._node
        self._subscriptions = list(node.subscriptions)
        self._takers = {sub.handle.pointer: _taker(sub) for sub in self._subscriptions}
        services, clients = list(node.services), list(node.clients)
        waits = self._waits = _rclpy.WaitSet(
            len(self._subscriptions), 0, 0, len(clients), len(services), 0, node.context.handle
        )
        self._additions = [
            *((waits.add_subscription, sub.handle) for sub in self._subscriptions),
            *((waits.add_service, service.handle) for service in services),
            *((waits.add_client, client.handle) for client in clients),
        ]

    def _serve(self, timeout: float) -> None:
        waits = self._waits
        waits.clear_entities()
        for add, handle in self._additions:
            add(handle)
        waits.wait(int(timeout * 1e9))
        for pointer in waits.get_ready_entities("subscription"):
            self._takers[pointer]()
        if waits.get_ready_entities("service") or waits.get_ready_entities("client"):
            self._executor.spin_once(timeout_sec=0)
            self._gather()


def _next_due(due: float, period: float, now: float) -> float:
    """Keep the beat, but make up no missed beats in a burst."""
    return due + period if now - due < period else now + period


def _taker(subscription: Any) -> Callable[[], None]:
    """Return a function that passes one waiting message to the subscription's callback."""
    take, callback = subscription.handle.take_message, subscription.callback
    kind, raw = subscription.msg_type, subscription.raw
    arguments = len(inspect.signature(callback).parameters)  # the message, and perhaps its info

    def take_one() -> None:
        if taken := take(kind, raw):
            callback(*taken[:arguments])

    return take_one
