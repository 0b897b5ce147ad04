"""Starts an arm's driver, and starts it again after a lost reply, without moving the arm.

The driver gives up at one bad reply. On activation it reads the servos once and sends them to what
it then believes, even if that read failed or took up the unread replies of other servos. So it is
activated only with nothing unread, and once its readings agree with what the servos tell us.
Its controllers are started first, with the goals that the servos have, or an arm would sag and a
grip let go.
"""

import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING

from so101_governor.contract.recovery import BROADCASTER
from so101_governor.core.errors import GovernorError
from so101_governor.model.calibration import TICK
from so101_governor.ros.bringup.bus import Bus, ServoState
from so101_governor.ros.bringup.control import PROBE
from so101_governor.ros.bringup.process import Driver

if TYPE_CHECKING:  # it needs ros2_control
    from so101_governor.ros.bringup.manager import ControllerManager

POLL_PERIOD = 0.1  # s
PATIENCE = 10.0  # s of failed attempts, after which nobody expects the arm to go on
TOLERANCE = 0.15  # rad between a servo's position and the driver's reading
HAND_SPEED = 3.0  # rad/s at which a leader may move between the two
# Of an old goal's lead, this much is kept: enough to carry and to grip, and short of full torque.
MOST_LEAD = 0.3  # rad
LOSSES = "it keeps losing replies; check power and cables"


class SetbackError(GovernorError):
    """One attempt has failed, and the next may not."""


class Watchdog:
    """Looks after one driver, in the thread that calls `run`."""

    def __init__(
        self, driver: Driver, bus: Bus, manager: "ControllerManager", say: Callable[[str], None]
    ) -> None:
        self.in_service = False  # the driver has started, and has not been given up since
        self.finished = manager.finished  # set it to end `run`
        self._driver, self._bus, self._manager, self._say = driver, bus, manager, say
        self._follower = driver.role == "follower"
        self._servos: Mapping[str, ServoState] = {}
        self._read_at = 0.0

    def switch_on(self) -> None:
        """Stiffen a follower where it is, before its driver starts. Stiff joints stay so."""
        for name, state in self._read_servos().items() if self._follower else ():
            servo = self._driver.ids[name]
            if not (state.torque or self._bus.stiffen(servo, state.position)):
                raise SetbackError(f"{name} (id {servo}) does not answer; check the servo cables")

    def run(self) -> None:
        """Bring the driver up, and again after each fault, until `finished` or it cannot be."""
        role, wanted = self._driver.role, {*self._driver.controllers, BROADCASTER}
        try:
            self._wait_until_loaded(wanted | {PROBE})
            self._bring_up(wanted)
            while wanted := self._wait_for_fault(wanted):
                self._say(f"The {role}'s driver has lost a servo's reply; recovering.")
                self.finished.wait(self._driver.pause)
                if self._bring_up(wanted):
                    self._say(f"The {role}'s driver has recovered.")
        except GovernorError as error:
            self.in_service = False
            self._say(f"The {role}'s driver is down: {error}. Press Ctrl-C, and launch again.")

    def _controllers(self, state: str) -> set[str]:
        return {name for name, own in self._manager.controllers().items() if own == state}

    def _wait_until_loaded(self, names: set[str]) -> None:
        while not self.finished.wait(POLL_PERIOD):
            with suppress(SetbackError):
                if names <= self._controllers("inactive"):
                    return

    def _wait_for_fault(self, wanted: set[str]) -> set[str]:
        """Return the controllers that were active until a fault, or none once `finished`."""
        while not self.finished.wait(POLL_PERIOD):
            with suppress(SetbackError):  # the launch reports a manager that has ended
                active = self._controllers("active")
                # A fault takes the hardware first, so `active` is whole if that is still up.
                if self._manager.hardware() == "unconfigured":
                    # One that came up during the fault was missed, and repeats an old reading.
                    self._manager.switch([BROADCASTER], "inactive")
                    return wanted
                wanted = active or wanted
        return set()

    def _bring_up(self, controllers: set[str]) -> bool:
        """Return whether the driver is up, which it is unless `finished` was set."""
        deadline, commanding = time.monotonic() + PATIENCE, controllers - {BROADCASTER}
        while not self.finished.is_set():
            try:
                self._activate_hardware(commanding)
                self._compare()
                if not commanding <= self._controllers("active"):
                    self._manager.activate_at(commanding, self._goals())
                # Last, since the governor moves the arm once it hears from it.
                self._manager.switch([BROADCASTER], "active")
            except SetbackError:
                if time.monotonic() > deadline:
                    raise
                self._bus.discard()
                self.finished.wait(POLL_PERIOD)
            else:
                self.in_service = True
                return True
        return False

    def _activate_hardware(self, controllers: set[str]) -> None:
        manager = self._manager
        if self._follower and manager.hardware() == "active":
            return  # by an earlier attempt, and going back would drop the arm
        self._take_the_bus()
        if self._follower and self._driver.reads_while_inactive:
            manager.set_hardware("inactive")  # so that it has true readings to fall back on
            self._compare()
            with suppress(SetbackError):  # some versions of ros2_control refuse
                manager.activate_at(controllers, self._goals())
            if manager.hardware() != "inactive":  # that has stopped them, and a grip would loosen
                raise SetbackError(LOSSES)
            self._take_the_bus()  # or a fault just now would leave it unread replies
        manager.set_hardware("active")

    def _take_the_bus(self) -> None:
        """Silence the driver, and ask the servos ourselves."""
        self._manager.switch([PROBE], "inactive")
        self._manager.set_hardware("unconfigured")
        self._servos, self._read_at = self._read_servos(), time.monotonic()
        self._bus.discard()
        limp = [name for name, state in self._servos.items() if not state.torque]
        if self._follower and limp:  # whoever cut the power does not expect the arm to go on
            raise GovernorError(f"{', '.join(limp)} lost torque, as after a power cut")

    def _read_servos(self) -> dict[str, ServoState]:
        states = {}
        for name, servo in self._driver.ids.items():
            if not (state := self._bus.state(servo)):
                raise SetbackError(f"{name} (id {servo}) does not answer; check power and cables")
            states[name] = state
        return states

    def _compare(self) -> None:
        self._manager.switch([PROBE], "active")
        readings = self._manager.readings()
        moved = 0.0 if self._follower else HAND_SPEED * (time.monotonic() - self._read_at)
        self._manager.switch([PROBE], "inactive")
        for name, state in self._servos.items():
            true = self._radians(name, state.position)
            if not abs(readings[name] - true) <= TOLERANCE + moved:
                raise SetbackError(f"it reads {name} at {readings[name]:.2f} rad, not {true:.2f}")

    def _goals(self) -> dict[str, float]:
        """Return where the servos were pulling."""
        most = round(MOST_LEAD / TICK)
        return {
            name: self._radians(name, min(max(goal, position - most), position + most))
            for name, (_, goal, position) in self._servos.items()
        }

    def _radians(self, name: str, tick: int) -> float:
        ticks = tick - self._driver.zeros[name]
        return (ticks + (0.01 if ticks > 0 else -0.01)) * TICK  # the driver rounds toward zero
