"""Reading a few of another node's parameters, without waiting for the answer."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from rcl_interfaces.srv import GetParameters, ListParameters
from rclpy.node import Node
from rclpy.parameter import parameter_value_to_python

# A request may be lost while discovery is under way, or be answered late, so several stay open.
OPEN_REQUESTS = 5


class Inquiry:
    """Asks the node with the full name `peer`, and calls `report` at each answer."""

    def __init__(self, node: Node, peer: str, report: Callable[[], object]) -> None:
        self.values: dict[str, Any] = {}  # of the last answer
        self.requests: list[tuple[Any, Any]] = []  # the open ones, each with its client
        self._node, self._report = node, report
        self._get = node.create_client(GetParameters, f"{peer}/get_parameters")
        self._list = node.create_client(ListParameters, f"{peer}/list_parameters")

    def ask(self, names: Sequence[str]) -> None:
        """Ask, if the peer can be asked. One name that it lacks would spoil a request for more."""
        if len(names) > 1:
            self._call(self._list, partial(self._on_names, names))
        else:
            self._call(self._get, partial(self._on_values, names), names=names)

    def drop_requests(self, keep: int = 0) -> None:
        """Ignore the answers to all but the last `keep` requests."""
        while len(self.requests) > keep:
            client, request = self.requests.pop(0)
            client.remove_pending_request(request)

    def close(self) -> None:
        """Stop asking."""
        self.drop_requests()
        self._node.destroy_client(self._get)
        self._node.destroy_client(self._list)

    def _call(self, client: Any, take: Callable[[Any], None], **fields: Any) -> None:
        def on_answer(request: Any) -> None:
            if (client, request) in self.requests:
                take(request.result())

        if client.service_is_ready():
            request = client.call_async(client.srv_type.Request(**fields))
            self.requests.append((client, request))
            request.add_done_callback(on_answer)
            self.drop_requests(keep=OPEN_REQUESTS)

    def _on_names(self, wanted: Sequence[str], answer: Any) -> None:
        names = [name for name in wanted if name in answer.result.names]
        self._call(self._get, partial(self._on_values, names), names=names)

    def _on_values(self, names: Sequence[str], answer: Any) -> None:
        self.values = set_values(names, answer)
        self.drop_requests()
        self._report()


def set_values(names: Sequence[str], answer: Any) -> dict[str, Any]:
    """Return the parameters that are set, from the answer to a request for `names`."""
    values = zip(names, map(parameter_value_to_python, answer.values), strict=False)
    return {name: value for name, value in values if value is not None}
