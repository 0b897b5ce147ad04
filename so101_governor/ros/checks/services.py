"""The questions that `check --live` asks of other nodes. None of them changes anything."""

from typing import Any

from rcl_interfaces.srv import GetParameters, ListParameters
from rclpy.parameter import parameter_value_to_python

from so101_governor.contract.survey import Controller
from so101_governor.ros.checks.client import Client
from so101_governor.ros.checks.manager import ListControllers

# A first request is lost if the server has not yet found our client, so each is sent again.
ANSWER_TIME = 1.0  # s
TRIES = 3

_LIST_CONTROLLERS = "controller_manager_msgs/srv/ListControllers"


class Asker(Client):
    """Asks again where no answer comes."""

    def parameters(self, node: str, names: list[str] | None = None) -> dict[str, Any] | None:
        """Return the parameters of `node` that are set, or None if it does not answer."""
        if names is None:
            if not (listed := self._call(ListParameters, f"{node}/list_parameters")):
                return None
            names = list(listed.result.names)
        if not (answer := self._call(GetParameters, f"{node}/get_parameters", names=names)):
            return None
        values = zip(names, map(parameter_value_to_python, answer.values), strict=False)
        return {name: value for name, value in values if value is not None}

    def controller(self, node: str) -> Controller | None:
        """Return what is known of `node` as a controller; None if it has no list of joints."""
        services = dict(self.node.get_service_names_and_types())
        if f"{node}/get_parameters" not in services:
            return None
        joints = (self.parameters(node, ["joints"]) or {}).get("joints")
        if not isinstance(joints, list):
            return None
        controller = Controller(node, list(map(str, joints)))
        namespace, _, name = node.rpartition("/")
        for service, types in services.items():
            manager = service.rpartition("/")[0]
            if _LIST_CONTROLLERS in types and manager.rpartition("/")[0] == namespace:
                controller.state = controller.state or self._states(service).get(name, "")
                rate = self.parameters(manager, ["update_rate"]) or {}
                controller.update_rate = rate.get("update_rate")
        return controller

    def _states(self, service: str) -> dict[str, str]:
        answer = ListControllers and self._call(ListControllers, service)
        return {each.name: each.state for each in answer.controller} if answer else {}

    def _call(self, kind: Any, service: str, **fields: Any) -> Any:
        client = self.node.create_client(kind, service)
        futures: list[Any] = []
        try:
            for _ in range(TRIES):
                if self.wait(client.service_is_ready, ANSWER_TIME):
                    futures.append(client.call_async(kind.Request(**fields)))
                    if self.wait(lambda: any(future.done() for future in futures), ANSWER_TIME):
                        return next(future.result() for future in futures if future.done())
            return None
        finally:
            self.node.destroy_client(client)
