"""The velocity limiter: for each degree of freedom, a token bucket whose tokens are seconds.

It is spent at a speed that ramps up from a slow start after each engage.
"""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from so101_governor.core.decision import Cause

# Slow enough to watch, and to stop by hand: for parking, and for crossing a gap.
CAREFUL_SPEED = 1.0  # rad/s


class Ramp(NamedTuple):
    """A speed limit that rises evenly from `start` to `limit` over `duration` seconds of motion."""

    limit: float
    start: float
    duration: float
    speed: float  # the limit now
    cause: Cause = Cause.VELOCITY  # what to call a step that it shortens
    elapsed: float | None = None  # s of motion since an engage began; None outside the ramp
    careful: bool = False  # it rises no higher than CAREFUL_SPEED, and lasts until the arm arrives

    @classmethod
    def up_to(cls, limit: float, start: float, duration: float) -> "Ramp":
        """Return a ramp that has ended."""
        return cls(limit, start, duration, speed=limit)

    def at(self, elapsed: float | None, careful: bool = False) -> "Ramp":
        """Return the ramp `elapsed` seconds after its start, or for None at its full speed."""
        limit, start, duration = self.limit, self.start, self.duration
        if elapsed is None or (elapsed >= duration and not careful):
            return self.up_to(limit, start, duration)
        rising = start < limit and elapsed < duration
        speed = start + (limit - start) * elapsed / duration if rising else limit
        speed = min(speed, CAREFUL_SPEED) if careful else speed
        return Ramp(limit, start, duration, speed, Cause.ENGAGE, elapsed, careful)

    def restarted(self) -> "Ramp":
        """Return the ramp at its start, and as careful as it was."""
        return self.at(0.0, self.careful)

    def after(self, seconds: float) -> "Ramp":
        """Return the ramp `seconds` further on."""
        return self if self.elapsed is None else self.at(self.elapsed + seconds, self.careful)


class TokenBuckets(NamedTuple):
    """Holds any motion over T seconds of the receiver's clock to `speed * (T + capacity)`.

    A frame is allowed the time that its stamps claim, but only out of a bucket that the receiver's
    clock fills, and that the motion really sent drains. A backlog that arrives at once therefore
    runs out of time, while jitter on slow motion never does. Each change returns new buckets.
    """

    ramps: Sequence[Ramp]
    empty_at: Sequence[float]  # each holds the time since then, up to `capacity` seconds
    capacity: float
    ramping: bool  # whether any is on its ramp

    @classmethod
    def full(cls, ramps: Sequence[Ramp], capacity: float) -> "TokenBuckets":
        """Return buckets that nothing has drained."""
        return cls((), [-math.inf] * len(ramps), capacity, False).on(ramps)

    def on(self, ramps: Iterable[Ramp]) -> "TokenBuckets":
        """Return the buckets under other speed limits."""
        ramps = tuple(ramps)
        ramping = any(ramp.elapsed is not None for ramp in ramps)
        return TokenBuckets(ramps, self.empty_at, self.capacity, ramping)

    def empty(self, now: float) -> "TokenBuckets":
        """Return the buckets with no time in them."""
        return self._replace(empty_at=[now] * len(self.ramps))

    def reaches(self, dt: float, now: float) -> list[float]:
        """Return the longest steps allowed for a frame of `dt` seconds."""
        reaches = []
        for i, ramp in enumerate(self.ramps):
            held = now - self.empty_at[i]
            reaches.append(ramp.speed * (dt if held >= dt else max(held, 0.0)))
        return reaches

    def drained(self, steps: Iterable[float], now: float) -> "TokenBuckets":
        """Return the buckets after these steps, of either sign."""
        ramps, empty_at, full = self.ramps, list(self.empty_at), now - self.capacity
        for i, step in enumerate(steps):
            empty_at[i] = (empty_at[i] if empty_at[i] > full else full) + abs(step) / ramps[i].speed
        return TokenBuckets(ramps, empty_at, self.capacity, self.ramping)

    def ramped(self, seconds: float, caught_up: Sequence[bool]) -> "TokenBuckets":
        """Return the buckets `seconds` further along their ramps, or past those that caught up."""
        seconds, ramps = min(seconds, self.capacity), zip(self.ramps, caught_up, strict=True)
        return self.on(ramp.at(None) if done else ramp.after(seconds) for ramp, done in ramps)

    def reconfigured(self, ramps: Sequence[Ramp], capacity: float) -> "TokenBuckets":
        """Return the buckets under new parameters, each as far along its ramp as it was."""
        pairs = zip(ramps, self.ramps, strict=True)
        return self._replace(capacity=capacity).on(n.at(o.elapsed, o.careful) for n, o in pairs)
