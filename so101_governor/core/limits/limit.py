"""What every limit is: a pure function from a proposed step to one that is no longer."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from so101_governor.core.config import Config
from so101_governor.core.decision import Cause, Clamp
from so101_governor.core.geometry import clamp
from so101_governor.core.state import ArmState, Target

Interval = tuple[float, float, Cause]  # the lowest and the highest position allowed, and why
# A path that grazes a joint's end stop, or holds something, must not wait there for ever. One
# that shakes is not worth keeping to.
NEVER_SLOW_THE_PATH = (Cause.POSITION, Cause.SQUEEZE, Cause.SHAKING)


class Proposal(NamedTuple):
    """Where a step ends, and the limits that shortened it."""

    positions: Sequence[float]
    clamps: Sequence[Clamp]


class Limit(ABC):
    """Sees a whole step. It keeps no state, and is made anew when a parameter changes."""

    def __init__(self, config: Config) -> None:
        self.config = config
        self.settings = config.settings

    @property
    def enabled(self) -> bool:
        """Whether it can act at all under this configuration. If not, it is never asked."""
        return True

    @abstractmethod
    def shorten(self, state: ArmState, target: Target, end: Sequence[float]) -> Proposal | None:
        """Return a shorter step than that from `state.command` to `end`, or None to allow it.

        Each joint must stay between those two, so that the limits before this one still hold.
        """


class JointLimit(Limit):
    """A limit that gives each joint an interval. It can stop a joint, but never move it back."""

    @abstractmethod
    def intervals(self, state: ArmState, target: Target) -> Mapping[int, Interval]:
        """Return where this step may end, by index, for the joints that are limited."""

    def shorten(self, state: ArmState, target: Target, end: Sequence[float]) -> Proposal | None:
        """Stop each joint at the end of its interval. The others keep their goals bit for bit."""
        intervals = self.intervals(state, target)
        for i, (low, high, _) in intervals.items():
            if not low <= end[i] <= high:
                return self._stop(state.command, end, intervals, target)
        return None

    def _stop(
        self,
        start: Sequence[float],
        end: Sequence[float],
        intervals: Mapping[int, Interval],
        target: Target,
    ) -> Proposal | None:
        positions, clamps, share = list(end), [], 1.0
        for i, (low, high, cause) in intervals.items():
            positions[i] = clamp(end[i], min(low, start[i]), max(high, start[i]))
            if positions[i] != end[i]:
                clamps.append(Clamp(self.settings.joints[i], cause))
                if target.straight and i != target.apart and cause not in NEVER_SLOW_THE_PATH:
                    share = min(share, (positions[i] - start[i]) / (end[i] - start[i]))
        if share < 1.0:
            for i, slowed in enumerate(part_of(start, end, share)):
                if i != target.apart:  # whichever is nearer to the start
                    positions[i] = sorted((start[i], slowed, positions[i]))[1]
        return Proposal(positions, clamps) if clamps else None


def part_of(start: Sequence[float], end: Sequence[float], share: float) -> list[float]:
    """Return where the straight step from `start` to `end` is after `share` of its length."""
    return [a + share * (b - a) for a, b in zip(start, end, strict=True)]
