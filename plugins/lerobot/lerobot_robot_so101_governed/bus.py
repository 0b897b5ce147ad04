"""One arm's servo bus: shared with the program that owns it, and opened again when it fails."""

import functools
import inspect
import math
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from threading import RLock
from typing import Any

from lerobot_robot_so101_governed.hooks import replaced

GOAL, POSITION, TORQUE = "Goal_Position", "Present_Position", "Torque_Enable"
# The bus's other methods are built on these.
TRANSACTIONS = (
    *("ping", "read", "write", "sync_read", "sync_write"),
    *("enable_torque", "disable_torque"),
)
# A port that has failed for this long is closed. One that is held open comes back under a new name.
REOPEN_AFTER = 0.3  # s
# For the few transactions that cannot simply be left out.
RETRIES = 8


def is_powered(bus: Any, motors: list[str]) -> bool:
    """Return whether any of these servos has its torque on."""
    return any(bus.sync_read(TORQUE, motors, normalize=False, num_retry=RETRIES).values())


class Link:
    """The guard's use of the bus. A failed transaction is noted here, and raises nothing.

    Attributes:
        failing_since: On `time.monotonic`; infinite while the servos answer.
        error: Why the last transaction failed.
        reopened: How often the port was opened again.
    """

    def __init__(
        self, bus: Any, motors: list[str], retries: int, let_go: Callable[[], None]
    ) -> None:
        self.failing_since, self.error, self.reopened = math.inf, "", 0
        self._bus, self._motors, self._retries, self._let_go = bus, motors, retries, let_go
        self._sync_write = bus.sync_write  # as it is before `shared`
        self._closed = self._limp = False
        self._identity = self._read_identity(RETRIES)

    @property
    def failing(self) -> bool:
        """Whether the last reading or goal failed."""
        return self.failing_since < math.inf

    def positions(self) -> dict[str, float] | None:
        """Return the servos' positions, or None if they do not answer."""
        with self._noting_failure():
            if self._closed:
                self._reopen()
            found = self._bus.sync_read(POSITION, self._motors, num_retry=self._retries)
            self.failing_since = math.inf
            return dict(found)
        return None

    def poll(self, register: str) -> dict[str, int]:
        """Return a register of each servo, or nothing if they do not answer."""
        with suppress(ConnectionError):
            return dict(self._bus.sync_read(register, self._motors, normalize=False))
        return {}

    def goals(self) -> dict[str, float]:
        """Return the goals that an earlier program left the servos with."""
        return dict(self._bus.sync_read(GOAL, self._motors, num_retry=RETRIES))

    def write(self, goals: Mapping[str, float]) -> bool:
        """Send goals. Returns whether they left; the servos never confirm them."""
        with self._noting_failure():
            self._sync_write(GOAL, goals)
            if self._limp:
                self._bus.enable_torque(self._motors, num_retry=RETRIES)
                self._limp = False
            return True
        return False

    @contextmanager
    def shared(self, lock: RLock, govern: Callable[[dict[str, Any]], object]) -> Iterator[None]:
        """Make the program's own transactions take `lock`, and hand its goals to `govern`."""

        def in_turn(name: str, method: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
            if name.endswith("write"):
                given = inspect.signature(method).bind(*arguments, **options).arguments
                if given["data_name"] == GOAL:
                    return govern(self._goals_in(given))
            with lock:
                if name == "disable_torque":  # the program takes the arm over
                    self._let_go()
                return method(*arguments, **options)

        with ExitStack() as stack:
            for name in TRANSACTIONS:
                transaction = functools.partial(in_turn, name, getattr(self._bus, name))
                stack.enter_context(replaced(self._bus, name, transaction))
            yield

    def _goals_in(self, given: Mapping[str, Any]) -> dict[str, Any]:
        """Return the goals among the arguments of a `write` or `sync_write`, in LeRobot's units."""
        goals = {given["motor"]: given["value"]} if "motor" in given else given["values"]
        goals = goals if isinstance(goals, dict) else dict.fromkeys(self._motors, goals)
        if given.get("normalize", True):
            return goals
        ticks = {self._bus.motors[motor].id: goal for motor, goal in goals.items()}
        return dict(zip(goals, self._bus._normalize(ticks).values(), strict=True))

    @contextmanager
    def _noting_failure(self) -> Iterator[None]:
        try:
            yield
        except ConnectionError as error:
            now, self.error = time.monotonic(), " ".join(str(error).split())
            self.failing_since = min(self.failing_since, now)
            if self._bus.is_connected and now - self.failing_since >= REOPEN_AFTER:
                self._closed = True
                self._bus.disconnect(disable_torque=False)

    def _reopen(self) -> None:
        """Ports can swap their names, and servos that have lost their power have let go."""
        self._bus.connect(handshake=False)
        if self._read_identity(self._retries) != self._identity:
            raise ConnectionError("Another arm answers there now.")
        if not all(self._bus.sync_read(TORQUE, self._motors, num_retry=self._retries).values()):
            self._limp = True
            self._let_go()
        self._closed = False
        self.reopened += 1

    def _read_identity(self, retries: int) -> Any:
        return self._bus.sync_read("Homing_Offset", self._motors, num_retry=retries)
