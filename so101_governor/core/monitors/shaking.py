"""Notices a joint whose target goes back and forth faster than any hand, as a bad policy's does."""

import math
from collections import defaultdict, deque
from collections.abc import Sequence

from so101_governor.core.state import Target

# A turn counts once the target has come back this far: a dozen encoder ticks.
REVERSAL = 0.02  # rad
WINDOW = 1.0  # s
# People reverse at most four times in that window. The gap between the two is hysteresis.
SHAKES_FROM = 6
CALM_BELOW = 3
# Of each of two low-pass stages. They take a buzz at 30 Hz down to 3 %, for twice this much lag.
TIME_CONSTANT = 0.08  # s


class Reversals:
    """Counts the recent reversals of one joint."""

    def __init__(self) -> None:
        self._times: deque[float] = deque(maxlen=SHAKES_FROM)
        self._low, self._high = math.inf, -math.inf  # the extremes since the last turn
        self._direction = 0
        self._shaking = False

    def is_shaking(self, position: float, now: float) -> bool:
        """Take the joint's next target, and return whether it shakes."""
        rises = self._direction <= 0 and position > self._low + REVERSAL
        if rises or (self._direction >= 0 and position < self._high - REVERSAL):
            if self._direction:
                self._times.append(now)
            self._direction, self._low, self._high = 1 if rises else -1, position, position
        elif position < self._low:
            self._low, self._high = position, max(position, self._high)
        elif position > self._high:
            self._high = position
        times = self._times
        while times and not 0.0 <= now - times[0] <= WINDOW:
            times.popleft()
        self._shaking = len(times) >= (CALM_BELOW if self._shaking else SHAKES_FROM)
        return self._shaking


class Shaking:
    """Watches the targets of all joints, and smooths those that shake."""

    def __init__(self) -> None:
        self.smoothed: dict[int, float] = {}  # the output of the second stage, by joint index
        self._halfway: dict[int, float] = {}  # and that of the first
        self._reversals: dict[int, Reversals] = defaultdict(Reversals)

    def update(self, command: Sequence[float], target: Target, enabled: bool) -> None:
        """Take the next target, which follows `command`."""
        now, pending, smoothed = target.now, target.pending, self.smoothed
        for i, goal in enumerate(target.wanted or target.goal):
            if pending and i in pending and goal == command[i]:  # it is not addressed
                continue
            if self._reversals[i].is_shaking(goal, now) and enabled:
                share = target.dt / (target.dt + TIME_CONSTANT)
                if i not in smoothed:
                    self._halfway[i] = smoothed[i] = command[i]
                self._halfway[i] += share * (goal - self._halfway[i])
                smoothed[i] += share * (self._halfway[i] - smoothed[i])
            elif smoothed:
                smoothed.pop(i, None)
