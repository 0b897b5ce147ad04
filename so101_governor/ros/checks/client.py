"""A node for the launch or a command, which calls services and waits for their answers."""

import time
from collections.abc import Callable
from threading import Event
from typing import Any

import rclpy
from rclpy.context import Context
from rclpy.executors import SingleThreadedExecutor

SPIN_TIME = 0.02  # s between looks at a condition


class Client:
    """Has a context of its own, and is served only while it waits. Make it early, for discovery."""

    def __init__(self, name: str, namespace: str = "") -> None:
        self.finished = Event()  # another thread may set it to cut every wait short
        self._context = Context()
        self._context.init(args=[], initialize_logging=False)
        self.node = rclpy.create_node(
            name,
            namespace=namespace,
            context=self._context,
            enable_rosout=False,
            start_parameter_services=False,
        )
        self._executor = SingleThreadedExecutor(context=self._context)
        self._executor.add_node(self.node)

    def wait(self, condition: Callable[[], object], patience: float) -> bool:
        """Return whether `condition` came true within `patience` seconds."""
        deadline = time.monotonic() + patience
        while not condition():
            if time.monotonic() > deadline or self.finished.is_set():
                return False
            self._executor.spin_once(SPIN_TIME)
        return True

    def call(self, service: Any, patience: float, tries: int = 1, **fields: Any) -> Any:
        """Return the answer of one of the node's service clients, or None if none comes in time."""
        requests: list[Any] = []
        for _ in range(tries):
            if self.wait(service.service_is_ready, patience):
                requests.append(service.call_async(service.srv_type.Request(**fields)))
                if self.wait(lambda: any(request.done() for request in requests), patience):
                    return next(request.result() for request in requests if request.done())
        for request in requests:
            service.remove_pending_request(request)
        return None

    def close(self) -> None:
        """Leave the graph."""
        self.node.destroy_node()
        self._context.shutdown()
