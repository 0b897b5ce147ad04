"""One source of commands: which of its frames are accepted, and the reference that they set."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Generic, TypeVar

from so101_governor.core.config import Config
from so101_governor.core.decision import Reason, Rejection, Source
from so101_governor.core.geometry import clamp
from so101_governor.core.intake.gate import TRUST_TIME, Frame, Gate
from so101_governor.core.intake.stamps import Stamps
from so101_governor.core.references.reference import Reference
from so101_governor.core.remedies import Remedies

T = TypeVar("T")
# A source has paused if it has had no frame to judge for this long, and for three of its periods.
PAUSE = 0.2  # s
# Of the time between arrivals: enough to even out jitter.
SMOOTHING = 0.2


class Input(ABC, Generic[T]):
    """A source whose frames are judged against each other. `T` is what a frame asks for."""

    def __init__(self, source: Source, reference: Reference[T], config: Config) -> None:
        self.source, self.reference = source, reference
        self.stamps, self.gate = Stamps(config.settings), Gate[T]()
        self.heard_at = -math.inf  # when any frame last came, even a rejected one
        self.accepted: Frame[T] | None = None  # the last such frame; None if the next must engage
        self._earlier: Frame[T] | None = None  # the one before it
        self.engaged = False  # whether it has started from the arm since it last lost it
        self.yielded = False  # it gave way to a trajectory, and takes the arm back only by moving
        self.dt = config.settings.nominal_dt  # the time that the last judged frame is credited with
        self.usual_dt = self._arrivals = self.dt  # less, if unstamped frames keep coming faster
        self.configure(config)

    def configure(self, config: Config) -> None:
        """Take new limits. Each kind of input also tells the gate how it is measured."""
        self._config = config
        self._settings = self.stamps.settings = config.settings
        self.priority: int = getattr(config.settings, f"{self.source}_priority")
        self.reference.configure(config)

    def hear(self, now: float) -> None:
        """Note that a frame has come."""
        self.yielded = self.yielded and now - self.heard_at <= TRUST_TIME
        self.heard_at, self.stamps.age = now, None

    def is_silent(self, now: float) -> bool:
        """Whether it has had nothing to say for `command_timeout`, and so loses the arm."""
        return now - self.heard_at > self._settings.command_timeout

    def see(self, frame: Frame[T]) -> None:
        """Show the gate a frame that is well formed and on time, whether or not the arm is free."""
        settings, last = self._settings, self.gate.last
        silence = frame.arrival - self._spoke_at
        may_pause = settings.max_consecutive_rejections > 0 and silence >= PAUSE
        paused = (may_pause and silence >= 3 * self.period) or silence > settings.command_timeout
        self.gate.see(frame, self._interval(last, frame, settings.max_dt), paused)

    def judge(self, frame: Frame[T]) -> bool:
        """Have the gate judge the frame that it has seen. Returns whether that must engage."""
        accepted = self.accepted
        self.dt = self._interval(accepted, frame, self._settings.max_dt)
        if self.gate.judge(self.dt) or accepted is None:
            return True
        if self.gate.steady and self.gate.before is accepted:
            return False
        jump = self.gate.find_jump(accepted.wanted, frame.wanted, self.dt)
        if jump and not self.gate.steady:
            self.gate.refuse(frame.arrival)
            raise Rejection(Reason.JUMP, f"{jump}. It is approached slowly if the next one agrees")
        return bool(jump)

    def repeats(self, refused: Frame[T], frame: Frame[T]) -> bool:
        """Whether `frame` agrees with one that was refused for a gap."""
        dt = self._interval(refused, frame, self._settings.max_dt)
        return not self.gate.find_jump(refused.wanted, frame.wanted, dt)

    def accept(self, frame: Frame[T]) -> None:
        """Make `frame` the target."""
        self._earlier, self.accepted, self.yielded = self.accepted, frame, False
        self.gate.accept(frame)
        self.usual_dt = self.dt
        if frame.stamp is None and self._earlier:
            interval = frame.arrival - self._earlier.arrival
            self._arrivals += SMOOTHING * (min(interval, self.dt) - self._arrivals)
            self.usual_dt = min(max(interval, self._arrivals, self._settings.min_dt), self.dt)
        self.reference.set(frame.wanted, frame.arrival)

    def reject(self, reason: Reason, now: float) -> None:
        """End the move. An interpolation is the accepted frame's own step, so not by its twin."""
        self.gate.rejected(reason, now)
        if not (self.reference.spreading_to and reason is Reason.DUPLICATE):
            self.reference.halt()

    def forget(self) -> None:
        """Drop the target, so that the next frame must engage."""
        self.reference.forget()
        self.accepted, self.engaged = None, False

    def engage(self, start: Sequence[float]) -> None:
        """Begin again with the arm at `start`."""
        self.dt, self.engaged = self._settings.nominal_dt, True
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
        return no_stamp and self.source in (Source.JOINT, Source.POSE)

    def first_command(self, wanted: T) -> Sequence[float]:
        """Return the joint positions that a frame names outright; empty if it names none."""
        return ()

    @abstractmethod
    def gap(self, wanted: T, start: Sequence[float], remedies: Remedies) -> str:
        """Say why `wanted` is too far from `start` to engage, or return ""."""

    @property
    def _spoke_at(self) -> float:
        return self.gate.last.arrival if self.gate.last else -math.inf

    def _interval(self, before: Frame[T] | None, frame: Frame[T], most: float) -> float:
        if before is None:
            return most
        if before.stamp is not None and frame.stamp is not None and frame.stamp > before.stamp:
            dt, least = frame.stamp - before.stamp, self._settings.min_dt
        else:  # Arrival jitters, and slow motion must not be clamped for that.
            dt, least = frame.arrival - before.arrival, self._settings.nominal_dt
        return clamp(dt, min(least, most), most)
