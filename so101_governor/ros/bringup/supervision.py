"""What the launch's own process does for the arms: a watchdog for each driver, and the ending."""

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from threading import Thread

from so101_governor.ros.bringup.bus import Bus
from so101_governor.ros.bringup.parking import Parking, count_ctrl_c, interruptible
from so101_governor.ros.bringup.process import Driver, Plan
from so101_governor.ros.bringup.watchdog import Watchdog

LET_DOWN = (
    "It keeps its torque. To let it down, hold it and switch off its power; or launch again, call"
    " ~/reset if it is stopped, and press Ctrl-C."
)
JOIN_TIME = 3.0  # s


class Supervision:
    """Make it before any process starts, with their `environment`.

    It switches the follower's torque on, and raises `GovernorError` for a port that cannot be
    opened or a servo that is silent.
    """

    def __init__(
        self, plan: Plan, environment: Mapping[str, str], say: Callable[[str], None]
    ) -> None:
        self._say = say
        self._exits = ExitStack()
        with _environment(environment):
            self._parking = Parking(plan.park) if plan.park else None
            self._watchdogs = {driver.role: self._watch(driver) for driver in plan.drivers}
        if follower := self._watchdogs.get("follower"):
            follower.switch_on()
        count_ctrl_c()

    def end(self, driver_runs: bool, kill_driver: Callable[[], None]) -> None:
        """Park the arm. Failing that, kill its driver, which lets go if it ends in good order."""
        follower = self._watchdogs.get("follower")
        if leader := self._watchdogs.get("leader"):
            leader.finished.set()
        with interruptible(), self._exits:
            why = "the ending has failed"
            try:
                if not self._parking:
                    why = "park_on_exit is false"
                elif not driver_runs or (follower and not follower.in_service):
                    why = "its driver is down"
                else:
                    why = self._parking.park(self._say)
            finally:
                if why and follower:
                    follower.finished.set()
                    kill_driver()
            if self._parking:
                self._parking.close()
            advice = f" {LET_DOWN}" if follower else ""
            self._say(f"The arm is not parked: {why}.{advice}" if why else "The arm is parked.")

    def _watch(self, driver: Driver) -> Watchdog:
        from so101_governor.ros.bringup.manager import ControllerManager  # needs ros2_control

        bus, manager = Bus(driver.port), ControllerManager(driver)
        watchdog = Watchdog(driver, bus, manager, self._say)

        def run() -> None:
            with closing(bus), closing(manager):
                watchdog.run()

        thread = Thread(target=run, daemon=True)
        thread.start()
        self._exits.callback(thread.join, JOIN_TIME)
        self._exits.callback(watchdog.finished.set)
        return watchdog


@contextmanager
def _environment(values: Mapping[str, str]) -> Iterator[None]:
    """Set variables for a while. A parent launch file's other nodes must not inherit them."""
    before = dict(os.environ)
    os.environ.update(values)
    try:
        yield
    finally:
        for name in values.keys() - before.keys():
            del os.environ[name]
        os.environ.update(before)
