"""Whether the controller is active, which only its controller manager can tell.

An inactive controller keeps its subscription, and drops what it is sent. Where there is no manager
to ask, or no `controller_manager_msgs`, the governor notices from the feedback alone.
"""

import time
from collections.abc import Callable
from typing import Any

from rclpy.node import Node

from so101_governor.contract.recovery import activate_controller, revive_driver

try:
    from controller_manager_msgs.srv import ListControllers as ListControllers
except ImportError:  # ros2_control runs on another machine, or in another environment
    ListControllers = None

ASK_PERIOD = 0.15  # s, at least
# A request is lost if the manager has not yet discovered our client.
ANSWER_TIME = 2.0  # s


class ManagerCheck:
    """Keeps asking the manager beside `controller`. Calls `report` when `problem` may be new."""

    def __init__(self, node: Node, controller: str, report: Callable[[], object]) -> None:
        self.problem = ""  # why the controller is not driving the arm
        self.warning = ""  # that instead, where the feedback has stopped too, which holds the arm
        self._node, self._controller = node, controller
        self._report = report
        service = f"{controller.rpartition('/')[0]}/controller_manager/list_controllers"
        self.client = ListControllers and node.create_client(ListControllers, service)
        self._request: Any = None
        self._due = 0.0

    def poll(self) -> None:
        """Ask, if it is time to. Call it ten times a second."""
        if not self.client or time.monotonic() < self._due:
            return
        if self._request:
            self.client.remove_pending_request(self._request)
            self._request = None
        if self.client.service_is_ready():
            self._request = self.client.call_async(ListControllers.Request())
            self._request.add_done_callback(self._on_answer)
            self._due = time.monotonic() + ANSWER_TIME
        else:
            self.problem = self.warning = ""
            self._report()

    def close(self) -> None:
        """Stop asking."""
        if self.client:
            self._node.destroy_client(self.client)

    def _on_answer(self, request: Any) -> None:
        self._request, self._due = None, time.monotonic() + ASK_PERIOD
        states = {each.name: each.state for each in request.result().controller}
        self.problem, self.warning = inactivity(self._controller, states)
        self._report()


def inactivity(controller: str, states: dict[str, str]) -> tuple[str, str]:
    """Return `ManagerCheck`'s problem and warning, for these states of a manager's controllers."""
    state = states.get(controller.rpartition("/")[2], "active")
    if state == "active":
        return "", ""
    if state != "inactive":
        return f"{controller} is {state}; wait for its spawner, or see why that failed", ""
    broadcasters = {each for name, each in states.items() if name.endswith("broadcaster")}
    if broadcasters and "active" not in broadcasters:
        remedy = revive_driver("follower")
        return "", f"{controller} is {state}, as at a start or after a lost reply; {remedy}"
    return f"{controller} is {state}; {activate_controller(controller)}", ""
