"""How far one degree of freedom may go now: its velocity limit, time budget and engage ramp."""

import math

from so101_governor.core.decision import Cause
from so101_governor.core.settings import Settings


class Pace:
    """Holds any motion over T seconds of the receiver's clock to `limit * (T + max_dt)`.

    A frame is allowed the time that its stamps claim, but only out of a budget that refills with
    the receiver's clock, up to `max_dt`, and is spent by the motion really sent. A backlog that
    arrives at once therefore runs out of time, while jitter on slow motion never does.

    Attributes:
        speed: The velocity limit now, which is below the full one during a ramp.
        ramp: Seconds of motion since the ramp began; None outside one.
        spent_until: The budget is the time since then, or `max_dt` if that is less.
    """

    __slots__ = ("_limit", "_max_dt", "_ramp_time", "_start", "ramp", "speed", "spent_until")

    def __init__(self) -> None:
        self.ramp: float | None = None
        self.spent_until = -math.inf

    def configure(self, limit: float, start: float, settings: Settings) -> None:
        """Set the full velocity limit, and the one that a ramp starts at."""
        self._limit = limit
        self._start = min(start, limit)
        self._ramp_time = settings.engage_time
        self._max_dt = settings.max_dt
        self.set_ramp(self.ramp)

    @property
    def cause(self) -> Cause:
        """What to call a step that this pace shortens."""
        return Cause.VELOCITY if self.ramp is None else Cause.ENGAGE

    def reach(self, dt: float, now: float) -> float:
        """Return the longest step allowed for a frame of `dt` <= `max_dt` seconds."""
        return self.speed * max(0.0, min(dt, now - self.spent_until))

    def spend(self, distance: float, now: float) -> None:
        """Pay for a step."""
        full = now - self._max_dt
        since = self.spent_until if self.spent_until > full else full
        self.spent_until = since + distance / self.speed

    def set_ramp(self, elapsed: float | None) -> None:
        """Go to `elapsed` seconds into the ramp: 0 starts one, and None ends it."""
        if elapsed is None or elapsed >= self._ramp_time:
            self.ramp, self.speed = None, self._limit
        else:
            self.ramp = elapsed
            self.speed = self._start + (self._limit - self._start) * elapsed / self._ramp_time

    def advance_ramp(self, seconds: float, caught_up: bool) -> None:
        """Go on along the ramp after a step, or leave it if the target was reached."""
        if self.ramp is not None:
            self.set_ramp(None if caught_up else self.ramp + min(seconds, self._max_dt))
