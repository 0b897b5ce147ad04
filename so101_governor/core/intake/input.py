"""One source of commands: which of its frames are accepted, and the reference that they set."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from so101_governor.core.config import Config
from so101_governor.core.decision import Reason, Rejection, Source
from so101_governor.core.geometry import clamp
from so101_governor.core.intake.debounce import AT_ONCE, NEVER, Debounce, Verdict, Wait
from so101_governor.core.intake.stamps import Stamps
from so101_governor.core.references.reference import Reference
from so101_governor.core.references.stream import StreamReference
from so101_governor.core.remedies import Remedies

T = TypeVar("T")
# A source has paused if it has had no frame to judge for this long, and for three of its periods.
PAUSE = 0.2  # s
# Of the time between arrivals: enough to even out jitter.
SMOOTHING = 0.2


@dataclass(slots=True)
class Frame(Generic[T]):
    """What a message asks for, its stamp if that is usable, and when it came."""

    wanted: T
    stamp: float | None
    arrival: float


@dataclass(frozen=True)
class Gap:
    """The frame that was last refused for a gap, and whether an operator has let it in."""

    source: Source
    frame: Frame[Any]
    message: str
    admitted: bool = False


class Input:
    """All that the supervisor knows of a source.

    Attributes:
        heard_at: When any frame last came, even a rejected one; else a sustained flip would get
            in by timing out.
    """

    def __init__(self, source: Source, reference: Reference, config: Config) -> None:
        self.source = source
        self.reference = reference
        self.stamps = Stamps(config.settings)
        self.heard_at = -math.inf
        self.configure(config)

    def configure(self, config: Config) -> None:
        """Take new limits."""
        self._settings = self.stamps.settings = config.settings
        self.priority: int = getattr(config.settings, f"{self.source}_priority")
        self.reference.configure(config)

    def hear(self, now: float) -> None:
        """Note that a frame has come."""
        self.heard_at, self.stamps.age = now, None

    def is_silent(self, now: float) -> bool:
        """Whether it has had nothing to say for `command_timeout`, and so loses the arm."""
        return now - self.heard_at > self._settings.command_timeout

    @property
    def unstamped(self) -> bool:
        """Whether the accepted frame had a header, yet had to go by its arrival."""
        return False

    @property
    def plays_on(self) -> bool:
        """Whether it is moving the arm in a way that a rejected frame does not end."""
        return False

    def reject(self, reason: Reason) -> None:
        """Note that a frame was rejected, which ends the move toward the last one."""
        self.reference.halt()

    def forget(self) -> None:
        """Drop the target, so that the next frame must engage."""
        self.reference.forget()


class StreamInput(Input, ABC, Generic[T]):
    """A source whose frames are judged against each other. `T` is what a frame asks for.

    Attributes:
        accepted: The last accepted frame; None if the next one must engage.
        dt: The time that the last judged frame is credited with.
        usual_dt: The same, but for unstamped frames that keep coming faster than `nominal_dt`.
    """

    reference: StreamReference[T]
    find_jump: Callable[[T, T, float], str]

    def __init__(self, source: Source, reference: StreamReference[T], config: Config) -> None:
        self.accepted: Frame[T] | None = None
        self.dt = self.usual_dt = self._arrivals = config.settings.nominal_dt
        self._earlier: Frame[T] | None = None  # the accepted frame before the last
        self._refused: Frame[T] | None = None
        self._debounce = Debounce(NEVER, AT_ONCE)
        super().__init__(source, reference, config)

    def configure(self, config: Config) -> None:
        """Take new limits."""
        super().configure(config)
        settings = config.settings
        patience, recovery = settings.max_consecutive_rejections, settings.recovery_frames
        self._debounce.new_target = Wait.timed(patience) if patience else NEVER
        self._debounce.recovery = Wait.timed(recovery) if recovery else AT_ONCE

    def judge(self, frame: Frame[T], gap: Gap | None) -> bool:
        """Apply the reject band. Returns whether the frame must go through the engage rule.

        Raises:
            Rejection: For a jump, or for input that has not settled since one.
        """
        accepted, refused = self.accepted, self._refused
        jump = ""
        if accepted is not None:
            self.dt = self._interval(accepted, frame, self._settings.max_dt)
            jump = self.find_jump(accepted.wanted, frame.wanted, self._leeway(self.dt))
        if not jump and (refused is None or (accepted is None and self.repeats(gap, frame))):
            return accepted is None

        agrees = refused is not None and self._agree(refused, frame)
        pause = frame.arrival - accepted.arrival if accepted and not refused else 0.0
        paused = pause >= max(PAUSE, 3 * self.period)
        verdict = self._debounce.judge(bool(jump), agrees, frame.arrival, paused)
        self._refused = frame
        if verdict is Verdict.JUMP:
            patience = self._debounce.new_target
            stays = "" if patience is NEVER else f", or stays there for {patience.seconds:.1f} s"
            raise Rejection(
                Reason.JUMP,
                f"{jump}. The arm holds until the input comes back{stays}; if such steps are"
                " meant, raise the reject_* limits",
            )
        if verdict is Verdict.UNSETTLED:
            raise Rejection(
                Reason.UNSETTLED,
                "the input has jumped repeatedly; it is followed again once it has been steady"
                f" for {self._debounce.recovery.seconds:.2f} s",
            )
        return accepted is None or verdict is Verdict.NEW_TARGET

    def repeats(self, gap: Gap | None, frame: Frame[T]) -> bool:
        """Whether `frame` agrees with the one that was refused for `gap`."""
        return gap is not None and gap.source is self.source and self._agree(gap.frame, frame)

    def refuse_gap(self, frame: Frame[T], message: str) -> Gap:
        """Hold a gap against the source, so that one stray frame near the arm does not engage."""
        self._refused = frame
        self._debounce.count_jump(frame.arrival)
        return Gap(self.source, frame, message)

    def accept(self, frame: Frame[T]) -> None:
        """Make `frame` the target."""
        self._earlier, self.accepted, self._refused = self.accepted, frame, None
        self._debounce.restore()
        self.usual_dt = self.dt
        if frame.stamp is None and self._earlier:
            interval = frame.arrival - self._earlier.arrival
            self._arrivals += SMOOTHING * (min(interval, self.dt) - self._arrivals)
            self.usual_dt = min(max(interval, self._arrivals, self._settings.min_dt), self.dt)
        self.reference.set(frame.wanted, frame.arrival)

    def reject(self, reason: Reason) -> None:
        """End the move. An interpolation is the accepted frame's own step, so not by its twin."""
        if not (self.reference.interpolator and reason is Reason.DUPLICATE):
            super().reject(reason)

    def forget(self) -> None:
        """Drop the target, so that the next frame must engage."""
        super().forget()
        self._forget_frames()

    def engage(self, start: Sequence[float]) -> None:
        """Begin again with the arm at `start`."""
        self.dt = self._settings.nominal_dt
        self.reference.restart(start)

    @property
    def period(self) -> float:
        """The time between the last two accepted frames, short enough to beat the timeout."""
        if self._earlier is None or self.accepted is None:
            return self._settings.nominal_dt
        return self._interval(self._earlier, self.accepted, self._settings.command_timeout / 2)

    @property
    def unstamped(self) -> bool:
        """Whether the accepted frame had a header, yet had to go by its arrival."""
        no_stamp = self.accepted is not None and self.accepted.stamp is None
        return no_stamp and self.source is not Source.ARRAY

    def first_command(self, wanted: T) -> Sequence[float]:
        """Return the joint positions that a frame names outright; empty if it names none."""
        return ()

    @abstractmethod
    def gap(self, wanted: T, start: Sequence[float], remedies: Remedies) -> str:
        """Say why `wanted` is too far from `start` to engage, or return ""."""

    def _leeway(self, dt: float) -> float:
        """Return the time that the reject band allows a frame of `dt`."""
        return dt

    def _forget_frames(self) -> None:
        self.accepted = self._refused = None
        self._debounce.restore()

    def _agree(self, before: Frame[T], frame: Frame[T]) -> bool:
        dt = self._interval(before, frame, self._settings.max_dt)
        return not self.find_jump(before.wanted, frame.wanted, dt)

    def _interval(self, before: Frame[T], frame: Frame[T], most: float) -> float:
        if before.stamp is not None and frame.stamp is not None and frame.stamp > before.stamp:
            dt, least = frame.stamp - before.stamp, self._settings.min_dt
        else:  # Arrival jitters, and slow motion must not be clamped for that.
            dt, least = frame.arrival - before.arrival, self._settings.nominal_dt
        return clamp(dt, min(least, most), most)
