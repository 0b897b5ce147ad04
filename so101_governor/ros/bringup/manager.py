"""The `Watchdog`'s way to a controller manager."""

import time
from collections.abc import Collection, Mapping
from typing import Any

from controller_manager_msgs import srv
from lifecycle_msgs.msg import State
from sensor_msgs.msg import JointState

from so101_governor.core.decision import Decision
from so101_governor.ros.bringup.control import PROBE
from so101_governor.ros.bringup.process import Driver
from so101_governor.ros.bringup.watchdog import LOSSES, PATIENCE, SetbackError
from so101_governor.ros.checks.client import SPIN_TIME, Client
from so101_governor.ros.checks.wiring import WATCHDOG
from so101_governor.ros.messages import FEEDBACK, hears_everyone, subscribe
from so101_governor.ros.outputs import open_output

ANSWER_TIME = 1.0  # s, for what may be asked again; a change of state gets all the patience
REPEATS = 3  # of a command, since a publisher that is new to a controller can lose its first
SAMPLES = 3  # the first may be left over from the probe's last activation
_SERVICES = {
    "list_controllers": srv.ListControllers,
    "configure_controller": srv.ConfigureController,
    "switch_controller": srv.SwitchController,
    "list_hardware_components": srv.ListHardwareComponents,
    "set_hardware_component_state": srv.SetHardwareComponentState,
}


class ControllerManager(Client):
    """One arm's. States go by their labels, and each method may raise `SetbackError`."""

    def __init__(self, driver: Driver) -> None:
        super().__init__(WATCHDOG, driver.namespace)
        self._driver = driver
        self._services = {
            name: self.node.create_client(kind, f"controller_manager/{name}")
            for name, kind in _SERVICES.items()
        }
        self._samples: list[JointState] = []
        subscribe(self.node, JointState, f"{PROBE}/{FEEDBACK}", self._on_sample, hears_everyone(1))

    def controllers(self) -> dict[str, str]:
        """Return each controller's state."""
        return {each.name: each.state for each in self._ask("list_controllers").controller}

    def switch(self, controllers: Collection[str], state: str) -> None:
        """Make these controllers active or inactive."""
        states = self.controllers()
        for name in controllers:
            if states.get(name) == "unconfigured":  # as a fault during its activation leaves it
                self._ask("configure_controller", PATIENCE, name=name)
                states = self.controllers()
        if names := sorted(name for name in controllers if states.get(name) != state):
            field = "activate_controllers" if state == "active" else "deactivate_controllers"
            strict = srv.SwitchController.Request.STRICT
            if not self._ask("switch_controller", PATIENCE, strictness=strict, **{field: names}).ok:
                raise SetbackError(f"{', '.join(names)} cannot be made {state}")

    def hardware(self) -> str:
        """Return the driver's state. While it is unconfigured, it leaves the bus alone."""
        (component,) = self._ask("list_hardware_components").component
        return str(component.state.label)

    def set_hardware(self, state: str) -> None:
        """Change the driver's state. Leaving `active` turns the torque off."""
        target = State(id=getattr(State, f"PRIMARY_STATE_{state.upper()}"), label=state)
        fields = {"name": self._driver.role, "target_state": target}
        if not self._ask("set_hardware_component_state", PATIENCE, **fields).ok:
            raise SetbackError(f"it cannot be made {state}")

    def readings(self) -> dict[str, float]:
        """Return the probe's next positions."""
        self._samples.clear()
        if not self.wait(lambda: len(self._samples) >= SAMPLES, ANSWER_TIME):
            raise SetbackError(LOSSES)
        return dict(zip(self._samples[-1].name, self._samples[-1].position, strict=True))

    def activate_at(self, controllers: Collection[str], goals: Mapping[str, float]) -> None:
        """Activate controllers, and send `goals` to those that the governor drives."""
        ours = [own for name, own in self._driver.controllers.items() if name in controllers]
        outputs = [open_output(self.node, own) for own in ours]
        try:
            self.switch(controllers, "active")
            listed = self._ask("list_controllers").controller
            claims = {each.name: _joints(each.claimed_interfaces) for each in listed}
            # The user's controllers_file may have given one another order.
            ready = [o for o in outputs if claims[o.controller.name] == o.controller.joints]
            self.wait(lambda: all(output.matched() for output in ready), ANSWER_TIME)
            decision = Decision(output=[goals[name] for name in self._driver.ids])
            for _ in range(REPEATS):
                for output in ready:
                    output.send(decision, time.monotonic())
                self.wait(lambda: False, SPIN_TIME)
        finally:
            for output in outputs:
                output.close()

    def _ask(self, service: str, patience: float = ANSWER_TIME, **fields: Any) -> Any:
        if (answer := self.call(self._services[service], patience, **fields)) is None:
            raise SetbackError("its controller manager does not answer")
        return answer

    def _on_sample(self, sample: JointState) -> None:
        self._samples.append(sample)


def _joints(interfaces: Collection[str]) -> tuple[str, ...]:
    return tuple(interface.rpartition("/")[0] for interface in interfaces)
