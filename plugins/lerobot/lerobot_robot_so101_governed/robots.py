"""The robot types: LeRobot's own, with every action going through a `Guard`."""

import atexit
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

from lerobot.robots import Robot
from lerobot.robots.bi_so_follower import BiSOFollower
from lerobot.robots.lekiwi import LeKiwi
from lerobot.robots.so_follower import SOFollower
from lerobot.utils.errors import DeviceNotConnectedError

from lerobot_robot_so101_governed.arm import governor_config, joints_of
from lerobot_robot_so101_governed.bus import is_powered
from lerobot_robot_so101_governed.config import (
    BiSO101GovernedConfig,
    LeKiwiGovernedConfig,
    SO101GovernedConfig,
)
from lerobot_robot_so101_governed.guard import Guard
from lerobot_robot_so101_governed.hooks import replaced
from lerobot_robot_so101_governed.terminal import Voice

NOT_AT_REST = (
    "the arm was not folded, so its torque stays on. To let it down, hold it and switch its power"
    " off; or start a governed command again, which folds it as it ends"
)


class Governed(Robot):
    """Goes before a LeRobot robot among a class's bases. That keeps its `name` and calibration."""

    # A parameter file beneath the user's.
    default_params = ""
    _guard: Guard | None = None

    def followers(self) -> dict[str, Robot]:
        """Return the robots that have an arm on their `bus`, by the prefix of their keys."""
        return {"": self}

    @property
    def is_connected(self) -> bool:
        """True also while the guard waits for a port to come back."""
        return self._guard is not None or super().is_connected

    def connect(self, calibrate: bool = True) -> None:
        """Connect, and start the guard. A bad parameter file is refused before any torque is on."""
        holding: set[str] = set()

        def configure(prefix: str, follower: Robot, theirs: Callable[[], None]) -> None:
            """LeRobot turns the torque off for this, which would drop an arm that is held up."""
            with ExitStack() as stack:
                if calibrate and is_powered(follower.bus, joints_of(follower)):
                    holding.add(prefix)
                    stack.enter_context(replaced(follower.bus, "disable_torque", lambda *_: None))
                theirs()

        with ExitStack() as stack:
            for prefix, follower in self.followers().items():
                if calibrate and follower.calibration_fpath.is_file():
                    governor_config(follower, self._files())
                ours = partial(configure, prefix, follower, follower.configure)
                stack.enter_context(replaced(follower, "configure", ours))
            super().connect(calibrate)
        if calibrate:  # else a calibration may follow, and the guard starts at the first use
            self._running_guard(holding)

    def calibrate(self) -> None:
        """Calibrate. The guard then starts afresh, with the new ranges."""
        with self._guard_ending():
            super().calibrate()

    def disconnect(self) -> None:
        """Fold the arm, and disconnect. An arm that does not get to rest keeps its torque."""
        guard, may_let_go = self._guard, False
        try:
            with suppress(ConnectionError):
                may_let_go = guard is None or not self._should_park() or guard.bring_to_rest()
        finally:  # also at a second Ctrl-C
            with self._guard_ending():
                if guard is None or (may_let_go and super().is_connected):
                    super().disconnect()
                else:
                    self._leave_the_torque_on()

    def get_observation(self) -> dict[str, Any]:
        """Return the follower's own observation. While the bus fails, wait for a fresh one."""
        return self._running_guard().observe(super().get_observation)

    def send_action(self, action: dict[str, Any]) -> dict[str, float]:
        """Send as much of `action` as is safe, and return the goals that the servos now have."""
        return self._running_guard().send(action)

    def stop(self) -> None:
        """Hold still, whatever is sent, until `reset`. Any thread may call it."""
        self._running_guard().stop()

    def reset(self) -> None:
        """Release a stop. The next action is approached slowly."""
        self._running_guard().reset()

    def approach(self, action: dict[str, Any]) -> bool:
        """Go slowly to `action`, however far it is. Returns once there, or False if held up."""
        return self._running_guard().approach(action)

    def park(self) -> bool:
        """Fold into the rest pose. Returns once there, or False if held up."""
        return self._running_guard().park()

    def _files(self) -> list[str]:
        return [self.default_params, self.config.params_file]

    def _running_guard(self, holding: Collection[str] = ()) -> Guard:
        if not self.is_connected:
            raise DeviceNotConnectedError(f"{self} is not connected. Run `.connect()` first.")
        if self._guard is None:
            self._guard = Guard(self.followers(), self.config, self._files(), holding)
            # The guard's thread keeps this object alive, so `__del__` would never disconnect it.
            atexit.register(self.disconnect)
        return self._guard

    @contextmanager
    def _guard_ending(self) -> Iterator[None]:
        """Take the guard off the bus, and close its records only after what is urgent."""
        guard, self._guard = self._guard, None
        if guard:
            atexit.unregister(self.disconnect)
            guard.leave_the_bus()
        try:
            yield
        finally:
            if guard:
                guard.finish()

    def _should_park(self) -> bool:
        if self.config.park is None:
            return any(f.config.disable_torque_on_disconnect for f in self.followers().values())
        return bool(self.config.park)

    def _leave_the_torque_on(self) -> None:
        Voice().warn(NOT_AT_REST)
        for follower in self.followers().values():
            follower.bus.disconnect(disable_torque=False)
            for camera in follower.cameras.values():
                if camera.is_connected:
                    camera.disconnect()


class SO101Governed(Governed, SOFollower):
    """An SO-101 or SO-100 follower behind a governor."""

    config_class = SO101GovernedConfig


class BiSO101Governed(Governed, BiSOFollower):
    """Two followers, each behind a governor. A stop of one holds both."""

    config_class = BiSO101GovernedConfig

    def followers(self) -> dict[str, Robot]:
        """Return both arms."""
        return {"left_": self.left_arm, "right_": self.right_arm}


class LeKiwiGoverned(Governed, LeKiwi):
    """A LeKiwi with its arm behind a governor. Its wheels get their speeds as they come."""

    config_class = LeKiwiGovernedConfig
    default_params = str(Path(__file__).with_name("lekiwi.yaml"))

    def send_action(self, action: dict[str, Any]) -> dict[str, float]:
        """Govern the arm's part of `action`, and pass the wheels' on."""
        sent = super().send_action(action)
        if speeds := {key: speed for key, speed in action.items() if key.endswith(".vel")}:
            wheels = self._body_to_wheel_raw(speeds["x.vel"], speeds["y.vel"], speeds["theta.vel"])
            with suppress(ConnectionError):  # the next observation waits for the bus
                self.bus.sync_write("Goal_Velocity", wheels)
        return sent | speeds

    def disconnect(self) -> None:
        """Stop the wheels before the arm folds."""
        with suppress(ConnectionError):
            self.stop_base()
        super().disconnect()
