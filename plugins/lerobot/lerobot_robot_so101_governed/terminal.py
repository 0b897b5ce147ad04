"""The few lines that tell the operator when an arm holds, why, and when it moves again."""

import logging
import math
import time
from collections.abc import Sequence

from so101_governor import Cause, Decision, Reason, State

logger = logging.getLogger("so101_governed")

REPEAT_AFTER = 5.0  # s between two lines about one thing
# Honest work meets these all the time, or a stall tells of them.
UNREMARKABLE = (
    *(Cause.POSITION, Cause.ENGAGE, Cause.VELOCITY, Cause.LEAD),
    *(Cause.PUSH, Cause.SQUEEZE, Cause.STALL),
)
# A line of their own explains these states, and so the frames that they refuse.
HOLDS = (State.STOPPED, State.DISABLED, State.DOUBT, State.NO_FEEDBACK)
TOLD_BY_STATE = (Reason.INACTIVE, Reason.STOPPED, Reason.DOUBT, Reason.NO_FEEDBACK)


class Voice:
    """Speaks for one arm, or with no `label` for the whole robot.

    Attributes:
        expects_gap: A far target will be approached, so its refusal is no news.
    """

    def __init__(self, label: str = "") -> None:
        self.expects_gap = False
        self._label = label
        self._state = State.NO_FEEDBACK  # as every governor begins
        self._held = False
        self._limits: set[tuple[str, Cause]] = set()
        self._standing: set[str] = set()
        self._warned_at: dict[str, float] = {}

    def tell(self, text: str) -> None:
        """Log a line."""
        logger.info("so101_governed: %s%s", self._label, text)

    def warn(self, text: str) -> None:
        """Log a warning."""
        logger.warning("so101_governed: %s%s", self._label, text)

    def standing(self, warnings: Sequence[str]) -> None:
        """Give each of these warnings once for as long as it lasts."""
        self._standing.intersection_update(warnings)
        for warning in warnings:
            if warning not in self._standing and self._warn_rarely(warning, warning):
                self._standing.add(warning)

    def hear(self, decision: Decision, explanation: str) -> None:
        """Pass on what the operator needs of a decision. `explanation` is that of its state."""
        reason, state, before = decision.reason, decision.state, self._state
        self._state = state
        if reason and reason not in TOLD_BY_STATE:
            if not (reason is Reason.GAP and self.expects_gap):
                self._held |= self._warn_rarely(reason, f"rejected as {reason}: {decision.message}")
        elif decision.band and state is State.PARKED and not self._held:
            self._held = True
            self.warn(decision.message)
        for event in decision.events:
            if event.kind == "stall":
                self._held |= self._warn_rarely(event.kind, event.message)
        for clamp in decision.clamps:
            if clamp.cause not in UNREMARKABLE and clamp not in self._limits:
                self._limits.add(clamp)
                self.tell(f"motion is limited at {clamp.subject} ({clamp.cause})")
        if state in HOLDS and state is not before:
            self._held = True
            self.warn(f"{state}: {explanation}")
        elif state in (State.PARKING, State.PARKED) and state is not before:
            self._held = False
            self.tell("folding the arm" if state is State.PARKING else "the arm is at rest")
        elif self._held and state in (State.ENGAGING, State.FOLLOWING) and decision.output:
            self._held = False
            self.tell("moving again")

    def _warn_rarely(self, topic: str, text: str) -> bool:
        now = time.monotonic()
        if due := now - self._warned_at.get(topic, -math.inf) >= REPEAT_AFTER:
            self._warned_at[topic] = now
            self.warn(text)
        return due
