"""Decisions as log lines, throttled so that a flood of frames is no flood of text."""

import math
import time
from collections.abc import Callable, Sequence

from so101_governor.core.decision import Decision, EventKind, Reason, State
from so101_governor.core.governor import Governor
from so101_governor.records.levels import LEVELS, Level

Say = Callable[[Level, str], None]

REJECTION_PERIOD = 5.0  # s between two lines for one reason, or for one warning
EVENT_PERIOD = 1.0  # s between two lines for one kind of event, or for one state
TROUBLE = (EventKind.STALL, EventKind.STOP, EventKind.FEEDBACK_TIMEOUT, EventKind.CLOCK_STEP)
# The state says as much while these last, and they are no reason to warn afterwards.
TOLD_BY_STATE = (Reason.INACTIVE, Reason.STOPPED, Reason.NO_FEEDBACK, Reason.DOUBT)
# Warnings that begin alike for this long are one warning, whose numbers have changed.
WARNING_PREFIX = 20  # characters


class Log:
    """Passes the lines worth reading to `say`, at level OK or WARN."""

    def __init__(self, say: Say) -> None:
        self._say = say
        self._said_at: dict[object, float] = {}
        self._state = ""
        self._standing: set[str] = set()

    def add(self, decision: Decision) -> None:
        """Log a decision's rejection and events."""
        reason = decision.reason
        if reason and reason not in TOLD_BY_STATE:
            text = f"rejected as {reason}: {decision.message}"
            self._offer((Reason, reason), REJECTION_PERIOD, Level.WARN, text)
        for event in decision.events:
            if event.kind is not EventKind.STATE:
                given_up = event.kind is EventKind.TRAJECTORY and not event.by_operator
                level = Level.WARN if event.kind in TROUBLE or given_up else Level.OK
                self._offer((EventKind, event.kind), EVENT_PERIOD, level, event.message)

    def state(self, governor: Governor) -> None:
        """Log the state if it is not the last one logged. Polled, so the last word is true."""
        state = governor.state
        # A block begins as a wait, and only then is its cause known.
        news = governor.explain() if state is State.BLOCKED else state
        if news != self._state:
            level, text = min(LEVELS[state], Level.WARN), f"{state}: {governor.explain()}"
            if self._offer((State, state), EVENT_PERIOD, level, text):
                self._state = news

    def standing(self, warnings: Sequence[str]) -> None:
        """Log each of these warnings once for as long as it lasts."""
        self._standing.intersection_update(warnings)
        for warning in warnings:
            key = warning[:WARNING_PREFIX]
            if warning not in self._standing and self._offer(
                key, REJECTION_PERIOD, Level.WARN, warning
            ):
                self._standing.add(warning)

    def _offer(self, key: object, period: float, level: Level, text: str) -> bool:
        """Say `text`, unless a line for `key` was said within `period`. Returns whether it was."""
        now = time.monotonic()
        if now - self._said_at.get(key, -math.inf) < period:
            return False
        self._said_at[key] = now
        self._say(level, text)
        return True
