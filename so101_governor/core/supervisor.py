"""The state machine: whether the arm may move, and for which input. It never moves the arm."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from so101_governor.core.decision import Event, EventKind, Reason, Rejection, Source, State
from so101_governor.core.geometry import clamp
from so101_governor.core.intake.input import Frame, Gap, Input, StreamInput
from so101_governor.core.interlocks import Interlocks
from so101_governor.core.motion import Motion
from so101_governor.core.references.parking import Parking
from so101_governor.core.references.reference import Reference
from so101_governor.core.remedies import Remedies
from so101_governor.core.settings import Settings

# A gap outlasts the command timeout, so that there is time to admit it between two commands that
# are typed by hand.
GAP_PATIENCE = 30.0  # s
# Frames that meet any other hold are rejected as `stopped`.
REASONS = {
    State.INACTIVE: Reason.INACTIVE,
    State.DOUBT: Reason.DOUBT,
    State.NO_FEEDBACK: Reason.NO_FEEDBACK,
}
FOLLOWING = {source: f"following the {source} input" for source in Source}
WAITING = "waiting for a command"


class Supervisor:
    """Knows who has the arm. The `State` is never set, but always derived from the facts.

    Attributes:
        owner: The input that has the arm.
        gap: The hold for a gap, if there is one.
        parking: From a request to park until a reset. No input has the arm meanwhile.
        explanation: What the arm is doing, and if it will not move, why and what to do.
    """

    def __init__(
        self,
        settings: Settings,
        interlocks: Interlocks,
        motion: Motion,
        remedies: Remedies,
        events: list[Event],
    ) -> None:
        self.owner: Input | None = None
        self.gap: Gap | None = None
        self.parking: Parking | None = None
        self._settings, self._interlocks, self._motion = settings, interlocks, motion
        self._remedies, self._events = remedies, events
        self._rejection: tuple[str, float] | None = None  # the last frame's, and when
        self._accepted_at = -math.inf
        self._cut_short = ""  # why the last move ended before it arrived
        self._held = self._hold(-math.inf)  # as `expire` found it at the start of this entry
        self.state, self.explanation = self._held or self._activity(-math.inf)

    def configure(self, settings: Settings) -> None:
        """Take new timeouts."""
        if self.parking and settings.needs_restart(self._settings):
            self.parking.interrupt("the arm was reconfigured")
        self._settings = settings

    @property
    def reference(self) -> Reference | None:
        """What the arm may go on toward, if anything."""
        reference = self.parking or (self.owner.reference if self.owner else None)
        return reference if reference and reference.live else None

    def park(self, parking: Parking | None) -> None:
        """Give the arm to `parking`, or with None back to the inputs."""
        self.parking = parking

    # One frame

    def admit(self, source: Input) -> None:
        """Raise `Rejection` unless `source` may move the arm now."""
        if hold := self._held:
            raise Rejection(REASONS.get(hold[0], Reason.STOPPED), hold[1])
        owner = self.owner
        if owner is not source and owner is not None and source.priority <= owner.priority:
            raise Rejection(
                Reason.OTHER_SOURCE,
                f"the {owner.source} input has the arm; silence it, or raise"
                f" {source.source}_priority above {owner.priority}",
            )

    def start(self, first_command: Sequence[float], now: float) -> Sequence[float]:
        """Return where an engage starts. `first_command` serves if nothing else is known."""
        motion, settings, feedback = self._motion, self._settings, self._remedies.feedback
        age = now - motion.feedback.time
        if motion.state.measured and 0.0 < settings.max_age < age:
            raise Rejection(
                Reason.NO_FEEDBACK,
                f"the measured position is {age:.2f} s old, too old to start from; publish"
                f" {feedback} more often than every max_age = {settings.max_age:g} s",
            )
        if motion.tracking.displaced and not motion.state.measured:
            raise Rejection(
                Reason.NO_FEEDBACK,
                f"something else has moved the arm from its last command; send {feedback}",
            )
        if start := motion.start():
            return start
        if not first_command:
            raise Rejection(Reason.NO_FEEDBACK, f"where the arm is, is not known; send {feedback}")
        ranges = zip(first_command, settings.joint.values(), strict=True)
        return [clamp(to, joint.min_position, joint.max_position) for to, joint in ranges]

    def engage(
        self, source: StreamInput[Any], frame: Frame[Any], now: float
    ) -> tuple[Sequence[float], bool]:
        """Give `source` the arm, or hold if `frame` is too far and no operator has let it in.

        Returns:
            Where the arm starts, and whether it is to cross a gap.
        """
        start = self.start(source.first_command(frame.wanted), now)
        message = source.gap(frame.wanted, start, self._remedies)
        admitted = self.gap is not None and self.gap.admitted and source.repeats(self.gap, frame)
        # A person who reaches for the arm stops the policy, even from too far away.
        self.hand_over(source)
        if message and not admitted:
            self.gap = source.refuse_gap(frame, message)
            raise Rejection(Reason.GAP, message)
        return start, bool(message)

    def hand_over(self, source: Input) -> None:
        """Make `source` the owner."""
        if self.owner is not source:
            self.let_go()
            self.owner = source
            self._events.append(Event(EventKind.SOURCE, f"the {source.source} input has the arm"))

    def let_go(self) -> None:
        """Take the arm from its owner, so that any next frame must engage."""
        if self.owner is not None:
            self.owner.forget()
        self.owner = self.gap = self._rejection = None
        self._cut_short = ""

    def accepted(self, now: float) -> None:
        """Note that the owner's frame was accepted."""
        self.gap = self._rejection = None
        self._accepted_at = now

    def rejected(self, source: Input, rejection: Rejection, now: float) -> None:
        """Note a rejection. Only the owner's can change the state."""
        if self.owner not in (source, None) or self._held:
            return
        self._rejection = f"{rejection.reason}: {rejection.message}", now
        if gap := self.gap:
            outdated = now - gap.frame.arrival > self._settings.command_timeout
            if outdated or rejection.reason is Reason.JUMP:
                self.gap = None
            elif rejection.reason is Reason.UNSETTLED:
                self.gap = replace(gap, admitted=False)

    def admit_gap(self) -> bool:
        """Let the next frame across the gap. Returns whether there is one."""
        self.gap = self.gap and replace(self.gap, admitted=True)
        return self.gap is not None

    # Time

    def expire(self, now: float) -> None:
        """Apply the timeouts."""
        timeout, owner = self._settings.command_timeout, self.owner
        if owner is not None and owner.is_silent(now):
            gap, cut_short = self.gap, owner.reference.cut_short
            self.let_go()
            self.gap, self._cut_short = gap, cut_short
            message = f"no {owner.source} command for {timeout:g} s"
            self._events.append(Event(EventKind.COMMAND_TIMEOUT, message))
        if self.gap and now - self.gap.frame.arrival > GAP_PATIENCE:
            self.gap = None
        if self._rejection and now - self._rejection[1] > timeout:
            self._rejection = None
        self._held = self._hold(now)
        if self._held:  # it must take the arm from its owner, even if this entry ends it
            self.settle(now)

    def clock_stepped(self, source: Input, step: float, interrupted: bool) -> None:
        """Note that `source`'s clock has stepped. If that `interrupted` it, it engages again."""
        if interrupted and self.owner is source:
            self.let_go()
        message = f"the {source.source} input's clock stepped by {step:+.3f} s"
        self._events.append(Event(EventKind.CLOCK_STEP, message))

    def rewind(self, step: float) -> None:
        """Start again on a receiver's clock that has gone back by `step` seconds."""
        self.let_go()
        if self.parking and self.parking.live:
            self.parking.interrupt("the clock went back")
        self._accepted_at = -math.inf
        self._events.append(Event(EventKind.CLOCK_STEP, f"our clock stepped by {step:+.3f} s"))

    # The state

    def settle(self, now: float) -> State:
        """Bring `state` and `explanation` up to date, and return the first."""
        if self.parking and self.parking.live and (fault := self.fault(now)):
            self.parking.interrupt(f"it was interrupted as {fault[0]}")
        before, hold = self.state, self._hold(now)
        self.state, self.explanation = hold or self._activity(now)
        if self.state is not before:
            if hold:
                self.let_go()
            message = f"{before} -> {self.state}: {self.explanation}"
            self._events.append(Event(EventKind.STATE, message))
        return self.state

    def fault(self, now: float) -> tuple[State, str] | None:
        """Return the state and its remedy, if it is one in which the arm may not even park."""
        words, motion = self._remedies, self._motion
        if hold := self._interlocks.hold(self._settings, words, now):
            return hold
        if doubt := motion.doubt(now):
            return State.DOUBT, doubt
        if motion.state.measured or not self._settings.require_feedback:
            return None
        if problem := motion.feedback.problem:
            return State.NO_FEEDBACK, f"{words.feedback} cannot be used: {problem}"
        return State.NO_FEEDBACK, words.no_feedback

    def _hold(self, now: float) -> tuple[State, str] | None:
        """Return the state and its remedy, if it is one in which no input may move the arm."""
        if (fault := self.fault(now)) or not (parking := self.parking):
            return fault
        reset = f"{self._remedies.reset} to go on"
        if shortfall := parking.shortfall(self._motion.state):
            return State.STOPPED, f"parking failed: {shortfall}; park again, or {reset}"
        if parking.finished:
            return State.PARKED, f"at the park position; {reset}"
        return State.PARKING, "going to the park position slowly"

    def _activity(self, now: float) -> tuple[State, str]:
        """Return the state of an arm that inputs may move, and what it is doing."""
        if self.gap:
            return State.GAP, self.gap.message
        if stalls := self._motion.tracking.stalls:
            return State.STALLED, stalls
        # One spike in a good stream is counted, but it is no change of state. Nor is a bad
        # trajectory, while a good one plays on.
        if (
            self._rejection
            and now - self._accepted_at >= self._settings.max_dt
            and not (self.owner and self.owner.plays_on)
        ):
            return State.HOLDING, f"frames are rejected as {self._rejection[0]}"
        if self.owner is None:
            return State.IDLE, f"{WAITING}; {self._cut_short}" if self._cut_short else WAITING
        if self._motion.state.buckets.ramping:
            return State.ENGAGING, f"approaching the {self.owner.source} input's target slowly"
        return State.FOLLOWING, FOLLOWING[self.owner.source]
