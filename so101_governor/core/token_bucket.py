"""The velocity limiter: for each degree of freedom, a token bucket whose tokens are seconds.

It is spent at a speed that ramps up from a slow start after each engage.
"""

import math
from collections.abc import Iterable, Mapping, Sequence

from so101_governor.core.decision import Cause
from so101_governor.core.settings import Settings

# Slow enough to watch, and to stop by hand: for parking, and for crossing a gap.
CAREFUL_SPEED = 1.0  # rad/s


class TokenBuckets:
    """Holds any motion over T seconds of the receiver's clock to `speed * (T + max_dt)`.

    A frame is allowed the time that its stamps claim, but only out of a bucket that the receiver's
    clock fills, and that the motion really sent drains. A backlog that arrives at once therefore
    runs out of time, while jitter on slow motion never does.
    """

    def __init__(self, count: int) -> None:
        self.ramps: dict[int, float] = {}  # those that are on their ramp, and its seconds so far
        self.careful = False  # these rise no higher than CAREFUL_SPEED, and last until they arrive
        self._empty_at = [-math.inf] * count  # each holds the time since then, up to `capacity`

    def configure(self, settings: Settings, speeds: Sequence[tuple[float, float]]) -> None:
        """Take each one's speed at the start of its ramp, and its limit. Ramps go on from there."""
        self.capacity, self._duration, self._ends = settings.max_dt, settings.engage_time, speeds
        self._place(self.ramps)

    def engage(self, which: Iterable[int], careful: bool = False) -> None:
        """Put these at the start of their ramps, and all others at full speed."""
        self.careful = careful
        self._place(dict.fromkeys(which, 0.0))

    def restart(self, which: Iterable[int]) -> None:
        """Put these at the start of their ramps, and leave the others."""
        self._place(self.ramps | dict.fromkeys(which, 0.0))

    def advance(self, seconds: float, arrived: Sequence[bool]) -> None:
        """Go `seconds` further along the ramps, and end those that have `arrived`."""
        seconds = min(seconds, self.capacity)
        self._place({i: at + seconds for i, at in self.ramps.items() if not arrived[i]})

    def reaches(self, dt: float, now: float) -> list[float]:
        """Return the longest steps allowed for a frame of `dt` seconds."""
        rows = zip(self.speeds, self._empty_at, strict=True)
        return [speed * (dt if now - at >= dt else max(now - at, 0.0)) for speed, at in rows]

    def drain(self, steps: Iterable[float], now: float) -> None:
        """Spend the time of these steps, of either sign."""
        empty_at, full = self._empty_at, now - self.capacity
        for i, step in enumerate(steps):
            empty_at[i] = (empty_at[i] if empty_at[i] > full else full) + abs(step) / self.speeds[i]

    def _place(self, ramps: Mapping[int, float]) -> None:
        self.ramps = {i: at for i, at in ramps.items() if at < self._duration or self.careful}
        self.careful = self.careful and bool(self.ramps)
        self.speeds = [limit for _, limit in self._ends]
        self.causes = [Cause.VELOCITY] * len(self._ends)  # what to call a step that each shortens
        for i, elapsed in self.ramps.items():
            start, limit = self._ends[i]
            rising = start < limit and elapsed < self._duration
            speed = start + (limit - start) * elapsed / self._duration if rising else limit
            self.speeds[i] = min(speed, CAREFUL_SPEED) if self.careful else speed
            self.causes[i] = Cause.ENGAGE
