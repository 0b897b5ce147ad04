"""The velocity limiter: for each degree of freedom, a token bucket whose tokens are seconds."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from so101_governor.core.ramp import Ramp


class TokenBuckets(NamedTuple):
    """Holds any motion over T seconds of the receiver's clock to `speed * (T + capacity)`.

    A frame is allowed the time that its stamps claim, but only out of a bucket that the receiver's
    clock fills, and that the motion really sent drains. A backlog that arrives at once therefore
    runs out of time, while jitter on slow motion never does. Each change returns new buckets.

    Attributes:
        ramps: The speed at which each may go.
        empty_at: Each holds the time since then, up to `capacity` seconds.
        ramping: Whether any is on its ramp.
    """

    ramps: Sequence[Ramp]
    empty_at: Sequence[float]
    capacity: float
    ramping: bool

    @classmethod
    def full(cls, ramps: Sequence[Ramp], capacity: float) -> "TokenBuckets":
        """Return buckets that nothing has drained."""
        return cls((), [-math.inf] * len(ramps), capacity, False).on(ramps)

    def on(self, ramps: Iterable[Ramp]) -> "TokenBuckets":
        """Return the buckets under other speed limits."""
        ramps = tuple(ramps)
        return self._replace(ramps=ramps, ramping=any(r.elapsed is not None for r in ramps))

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
        return self.on(ramp.ended() if done else ramp.after(seconds) for ramp, done in ramps)

    def reconfigured(self, ramps: Sequence[Ramp], capacity: float) -> "TokenBuckets":
        """Return the buckets under new parameters, each as far along its ramp as it was."""
        pairs = zip(ramps, self.ramps, strict=True)
        return self._replace(capacity=capacity).on(n.at(o.elapsed, o.careful) for n, o in pairs)
