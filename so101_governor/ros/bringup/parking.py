"""Parks the arm while a launch ends. Only a parked arm may lose its torque."""

import signal
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import count
from threading import Event

from diagnostic_msgs.msg import DiagnosticStatus
from std_srvs.srv import Trigger

from so101_governor.core.decision import State
from so101_governor.ros.checks.client import SPIN_TIME, Client
from so101_governor.ros.messages import LATEST, PARK_ON_EXIT, subscribe

ANSWER_TIME = 1.0  # s
ASK_PERIOD = 0.25  # s between requests that are refused
PATIENCE = 8.0  # s for a hold that ends by itself, such as a start or a recovery
SETTLING_TIME = 0.5  # s for the servos to reach the last command
SILENCE = 3.0  # s without a status, which comes every second
# These may end within the patience.
PASSING = (State.BLOCKED, State.NO_FEEDBACK, State.DOUBT, State.DISABLED)
ATTEMPTS = 5
INTERRUPTED = "Ctrl-C was pressed again"

# One for the process: where a launch has two arms, a second Ctrl-C is meant for both.
interrupted = Event()


def count_ctrl_c() -> None:
    """From now on, have Ctrl-C raise nothing, and each but the first set `interrupted`.

    Launch hears of the first by its own means. A `KeyboardInterrupt` lands anywhere in its loop,
    so that of a quick second press could cut the ending short.
    """
    presses = count(1)

    def pressed(*_: object) -> None:
        if next(presses) > 1:
            interrupted.set()

    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, pressed)


@contextmanager
def interruptible() -> Iterator[None]:
    """Have SIGINT and SIGTERM set `interrupted`."""
    numbers = signal.SIGINT, signal.SIGTERM
    handlers = [signal.signal(number, lambda *_: interrupted.set()) for number in numbers]
    try:
        yield
    finally:
        for number, handler in zip(numbers, handlers, strict=True):
            signal.signal(number, handler)


class Parking(Client):
    """A client of the governor named `governor`."""

    def __init__(self, governor: str) -> None:
        super().__init__("so101_parking", governor.rpartition("/")[0])
        self._park = self.node.create_client(Trigger, f"{governor}/{PARK_ON_EXIT}")
        self._state = ""
        self._message = ""
        self._heard_at = 0.0
        subscribe(self.node, DiagnosticStatus, f"{governor}/status", self._on_status, LATEST)

    def park(self, say: Callable[[str], None]) -> str:
        """Return "" once the arm is parked, or else why it is not.

        It goes on after a loss of feedback. After any other failure, something may be in the way.
        """
        say("Parking the arm. Press Ctrl-C again to have it hold where it is.")
        for _ in range(ATTEMPTS):
            if why := self._begin(say):
                break
            if not (why := self._watch()) or self._state != State.NO_FEEDBACK:
                break
        return why

    def _begin(self, say: Callable[[str], None]) -> str:
        deadline, said = time.monotonic() + PATIENCE, ""
        while not interrupted.is_set():
            before, answer = self._state, self.call(self._park, ANSWER_TIME)
            if answer and answer.success:
                return ""
            why = answer.message if answer else "the governor does not answer"
            self.wait(interrupted.is_set, ASK_PERIOD)
            passing = not answer or self._state in PASSING
            if (before == self._state and not passing) or time.monotonic() > deadline:
                return why
            if passing and why != said:
                say(f"Waiting to park: {(said := why)}.")
        return INTERRUPTED

    def _watch(self) -> str:
        def changed() -> bool:
            return interrupted.is_set() or self._state != State.PARKED

        self._state, self._heard_at = "", time.monotonic()  # it may be from before the answer
        while not self.wait(interrupted.is_set, SPIN_TIME):
            if time.monotonic() - self._heard_at > SILENCE:
                return "the governor does not answer"
            if self._state == State.PARKED:
                if not self.wait(changed, SETTLING_TIME):
                    return ""
            elif self._state not in ("", State.PARKING):
                return self._message
        return INTERRUPTED

    def _on_status(self, status: DiagnosticStatus) -> None:
        self._state = next(value.value for value in status.values if value.key == "state")
        self._message = status.message.partition(" | ")[0]
        self._heard_at = time.monotonic()
