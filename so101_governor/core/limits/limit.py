"""What every limit is: a pure function from a proposed step to one that is no longer."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from so101_governor.core.config import Config
from so101_governor.core.decision import Clamp
from so101_governor.core.state import ArmState, Interval, Target


class Proposal(NamedTuple):
    """Where a step ends, and the limits that shortened it."""

    positions: Sequence[float]
    clamps: Sequence[Clamp]


class Limit:
    """It keeps no state, and is made anew when a parameter changes."""

    def __init__(self, config: Config) -> None:
        self.config = config
        self.settings = config.settings


class JointLimit(Limit, ABC):
    """Gives each joint an interval. A command that is outside it already may stay there."""

    back_off = 0.0  # rad/s, at which such a command is brought back instead

    @abstractmethod
    def intervals(self, state: ArmState, target: Target) -> Mapping[int, Interval]:
        """Return where this step may end, by index, for the joints that are limited."""

    def reasons(self, state: ArmState, target: Target, i: int) -> Sequence[Clamp]:
        """Return what else to name, beside the joint, when its interval stops joint `i`."""
        return ()


class PathLimit(Limit, ABC):
    """Sees the whole step that the joint limits have left."""

    @abstractmethod
    def shorten(self, state: ArmState, target: Target, end: Sequence[float]) -> Proposal | None:
        """Return a shorter step than that from `state.command` to `end`, or None to allow it.

        Each joint must stay between those two, so that the limits before this one still hold.
        """
