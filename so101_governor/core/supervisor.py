"""The state machine: whether the arm may move, and for which input. It never moves the arm."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from so101_governor.core.decision import Event, EventKind, Reason, Rejection, Source, State
from so101_governor.core.geometry import clamp
from so101_governor.core.intake.gate import Frame
from so101_governor.core.intake.input import PAUSE, Input
from so101_governor.core.monitors.tracker import DISPLACED
from so101_governor.core.motion import Motion
from so101_governor.core.references.parking import Parking
from so101_governor.core.references.reference import Reference
from so101_governor.core.remedies import Remedies
from so101_governor.core.settings import Settings

# A gap outlasts the command timeout, so that there is time to admit it between two commands that
# are typed by hand.
GAP_PATIENCE = 30.0  # s
# These are the reason for a rejection too. Frames that meet any other hold are `stopped`.
REASONS = (State.INACTIVE, State.DOUBT, State.NO_FEEDBACK)
WAITING = "waiting for a command"
# These holds end by themselves, and say nothing against the source, which keeps its trust.
PASSING_HOLDS = (State.BLOCKED, State.DOUBT, State.NO_FEEDBACK)


@dataclass
class Interlocks:
    """The switches that keep the arm still whatever the inputs say. Requests set them."""

    remedies: Remedies
    active: bool = True  # the lifecycle allows output
    stopped_by: str = ""  # who latched a stop
    estop: bool = False  # the last value of the emergency stop
    estop_heard: bool = False  # whether it has spoken, and not vanished since
    block: str = ""  # why the controller must be sent nothing
    enabled_until: float = math.inf  # when the enable heartbeat runs out, if one is in use

    def hold(self, settings: Settings, now: float) -> tuple[State, str] | None:
        """Return the state of the first switch that is off, and what would end it."""
        words = self.remedies
        if not self.active:
            latched = " (a stop is latched)" if self.stopped_by else ""
            return State.INACTIVE, f"not active; {words.activate}{latched}"
        if self.stopped_by:
            release = f"{words.release_estop}, then " if self.estop else ""
            return State.STOPPED, f"stopped by {self.stopped_by}; {release}{words.reset} to go on"
        if self.block:
            return State.BLOCKED, self.block
        if settings.require_estop and not self.estop_heard:
            return State.DISABLED, f"{words.estop} is required, and silent; {words.release_estop}"
        unheard = settings.require_enable and self.enabled_until == math.inf
        if unheard or now >= self.enabled_until:
            period = f"{settings.enable_timeout:g} s"
            return State.DISABLED, f"not enabled; {words.enable} more often than every {period}"
        return None


class Gap(NamedTuple):
    """The frame that was last refused for a gap."""

    source: Input[Any]
    frame: Frame[Any]
    message: str
    shown_from: float  # late for a trusted source, whose gap is over with its next frame
    admitted: bool = False  # whether an operator has let it in


class Supervisor:
    """Knows who has the arm. Its `state` and `explanation` are always derived from the facts."""

    def __init__(self, interlocks: Interlocks, motion: Motion) -> None:
        self.owner: Input[Any] | None = None  # the input that has the arm
        self._last_owner: Input[Any] | None = None  # it alone may be trusted
        self.gap: Gap | None = None
        self.parking: Parking | None = None  # it has the arm from a request to park until a reset
        self._interlocks, self._motion = interlocks, motion
        self._remedies, self._events = interlocks.remedies, motion.events
        self._rejection: tuple[str, float] | None = None  # the last frame's, and when
        self._accepted_at = -math.inf
        self._cut_short = ""  # why the last move ended before it arrived
        self._held = self._hold(-math.inf)  # as `expire` found it at the start of this entry
        self.state, self.explanation = self._held or self._activity(-math.inf)

    @property
    def reference(self) -> Reference[Any] | None:
        """What the arm may go on toward, if anything."""
        reference = self.parking or (self.owner.reference if self.owner else None)
        return reference if reference and reference.live else None

    # One frame

    def admit(self, source: Input[Any], now: float) -> None:
        """Raise `Rejection` unless `source` may move the arm now.

        Among equals, one that lies still gives way to a trajectory, until it moves again.
        """
        if hold := self._held:
            raise Rejection(Reason(hold[0]) if hold[0] in REASONS else Reason.STOPPED, hold[1])
        owner = self.owner
        if owner is not source and owner is not None:
            gives_way = source.source is Source.TRAJECTORY and owner.gate.rests(now)
            if source.priority + gives_way <= owner.priority:
                source.yielded |= owner.source is Source.TRAJECTORY
                raise Rejection(
                    Reason.OTHER_SOURCE,
                    f"the {owner.source} input has the arm; silence it, or raise"
                    f" {source.source}_priority above {owner.priority}",
                )
        if source.yielded and source.gate.rests(now):
            self._cut_short = f"the {source.source} input lies still; move it to take the arm back"
            raise Rejection(Reason.OTHER_SOURCE, self._cut_short)

    def start(self, first_command: Sequence[float], now: float) -> Sequence[float]:
        """Return where an engage starts. `first_command` serves if nothing else is known."""
        motion, settings, feedback = self._motion, self._motion.settings, self._remedies.feedback
        age = now - motion.feedback.time
        if motion.feedback.positions and 0.0 < settings.max_age < age:
            raise Rejection(
                Reason.NO_FEEDBACK,
                f"the measured position is {age:.2f} s old, too old to start from; publish"
                f" {feedback} more often than every max_age = {settings.max_age:g} s",
            )
        if motion.tracking.strayed > DISPLACED and not motion.feedback.positions:
            raise Rejection(
                Reason.NO_FEEDBACK,
                f"something else has moved the arm from its last command; send {feedback}",
            )
        if start := motion.start():
            return start
        if not first_command:
            raise Rejection(Reason.NO_FEEDBACK, f"where the arm is, is not known; send {feedback}")
        ranges = zip(first_command, settings.by_index, strict=True)
        return [clamp(to, joint.min_position, joint.max_position) for to, joint in ranges]

    def engage(self, source: Input[Any], frame: Frame[Any], now: float) -> None:
        """Start afresh with `source`, or hold if `frame` is too far, and not trusted or let in."""
        first, gate, gap = source.first_command(frame.wanted), source.gate, self.gap
        start = self.start(first, now)
        message = source.gap(frame.wanted, start, self._remedies)
        if gate.barred:
            message = (
                f"{gate.barred}, and has not jumped back. Check for a flip or a loose encoder."
                f" Bring the source to the arm and hold it still, or {self._remedies.engage} to go"
                " there slowly"
            )
        admitted = bool(
            gap and gap.admitted and gap.source is source and source.repeats(gap.frame, frame)
        )
        # A person who reaches for the arm stops the policy, even from too far away.
        self.hand_over(source)
        if self._motion.tracking.strayed > DISPLACED and not gate.barred:
            gate.forget()
        trusted = gate.trusts(now) and not gate.barred
        if message and not (admitted or (trusted and gate.steady)):
            self.gap = Gap(source, frame, message, now + PAUSE * trusted)
            source.reference.halt()  # the arm may have been on its way to the last frame
            gate.refuse(now)
            raise Rejection(Reason.GAP, message)
        self._motion.engage(start, now, first, careful=admitted and bool(message))
        source.engage(start)

    def hand_over(self, source: Input[Any]) -> None:
        """Make `source` the owner."""
        if self.owner is source:
            return
        if (last := self._last_owner) and last is not source:
            last.yielded = source.source is Source.TRAJECTORY and last.priority <= source.priority
            last.gate.forget()
        self.let_go()
        self.owner = self._last_owner = source
        self._events.append(Event(EventKind.SOURCE, f"the {source.source} input has the arm"))

    def distrust(self) -> None:
        """Take the arm from its owner, whose next frame is then a first command."""
        self.let_go()
        self._accepted_at = -math.inf
        if self._last_owner:
            self._last_owner.gate.forget()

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

    def rejected(self, source: Input[Any], rejection: Rejection, now: float) -> None:
        """Note a rejection. Only the owner's can change the state."""
        is_another = self.owner not in (source, None) or rejection.reason is Reason.OTHER_SOURCE
        if is_another or self._held:
            return
        self._rejection = f"{rejection.reason}: {rejection.message}", now
        if gap := self.gap:
            outdated = now - gap.frame.arrival > self._motion.settings.command_timeout
            if outdated or rejection.reason is Reason.JUMP:
                self.gap = None
            elif rejection.reason is Reason.UNSETTLED:
                self.gap = gap._replace(admitted=False)

    # Time

    def expire(self, now: float) -> None:
        """Apply the timeouts."""
        timeout, owner = self._motion.settings.command_timeout, self.owner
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

    def clock_stepped(self, source: Input[Any], step: float, interrupted: bool) -> None:
        """Note that `source`'s clock has stepped. If that `interrupted` it, it engages again."""
        if interrupted and self.owner is source:
            self.let_go()
        message = f"the {source.source} input's clock stepped by {step:+.3f} s"
        self._events.append(Event(EventKind.CLOCK_STEP, message))

    # The state

    def settle(self, now: float) -> State:
        """Bring `state` and `explanation` up to date, and return the first."""
        if self.parking and self.parking.live and (fault := self.fault(now)):
            self.parking.interrupt(f"it was interrupted as {fault[0]}")
        before, hold = self.state, self._hold(now)
        self.state, self.explanation = hold or self._activity(now)
        if self.state is not before:
            if hold and hold[0] in PASSING_HOLDS:
                self.let_go()
            elif hold:
                self.distrust()
            message = f"{before} -> {self.state}: {self.explanation}"
            self._events.append(Event(EventKind.STATE, message))
        return self.state

    def fault(self, now: float) -> tuple[State, str] | None:
        """Return the state and its remedy, if it is one in which the arm may not even park."""
        words, motion = self._remedies, self._motion
        if hold := self._interlocks.hold(motion.settings, now):
            return hold
        if doubt := motion.doubt(now):
            return State.DOUBT, doubt
        if motion.feedback.positions or not motion.settings.require_feedback:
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
        if self.gap and now >= self.gap.shown_from:
            return State.GAP, self.gap.message
        if stalls := self._motion.tracking.stalls:
            return State.STALLED, " ".join(stalls.values())
        # One spike in a good stream is counted, but it is no change of state. Nor is a bad
        # trajectory, while a good one plays on.
        lasts = now - self._accepted_at >= self._motion.settings.max_dt
        plays_on = self.owner and self.owner.reference.plays_on
        if self._rejection and lasts and not (self.gap or plays_on):
            return State.HOLDING, f"frames are rejected as {self._rejection[0]}"
        if self.owner is None:
            return State.IDLE, f"{WAITING}; {self._cut_short}" if self._cut_short else WAITING
        if self._motion.buckets.ramps:
            return State.ENGAGING, f"approaching the {self.owner.source} input's target slowly"
        return State.FOLLOWING, f"following the {self.owner.source} input"
