"""References that a stream of frames sets, one target at a time."""

import math
from abc import abstractmethod
from collections.abc import Sequence
from typing import Generic, NamedTuple, TypeVar

from so101_governor.core.config import Config
from so101_governor.core.decision import Decision
from so101_governor.core.geometry import part_of
from so101_governor.core.references.reference import Reference
from so101_governor.core.state import ArmState, Target

T = TypeVar("T")


class Interpolator(NamedTuple):
    """A goal and when to be there, by which `output_rate` spreads a slow source's steps evenly."""

    goal: Sequence[float]
    arrival: float
    final: bool  # whether the goal is all that the frame asks for

    def waypoint(self, command: Sequence[float], dt: float, now: float) -> Sequence[float]:
        """Return where to be `now`, `dt` after being at `command`. It is never past the goal."""
        if now >= self.arrival:
            return self.goal
        return part_of(command, self.goal, dt / (dt + self.arrival - now))


class StreamReference(Reference, Generic[T]):
    """Each frame takes its own step. Ticks move the arm only once the frames have paused.

    Without those ticks, one key press would move the arm by one clamped step and no further. With
    `output_rate` they do all the moving.

    Attributes:
        interpolator: The move that `output_rate` is spreading out, if any.
    """

    def __init__(self, config: Config) -> None:
        self.interpolator: Interpolator | None = None
        self._wanted: T | None = None
        self._set_at = -math.inf
        super().__init__(config)

    def set(self, wanted: T, now: float) -> None:
        """Take what an accepted frame asks for."""
        self._wanted, self._set_at, self.live = wanted, now, True

    @abstractmethod
    def aim(self, state: ArmState, dt: float, now: float) -> Target:
        """Return the target for a step of `dt` seconds toward the last accepted frame."""

    def interpolate(self, goal: Sequence[float], arrival: float, final: bool) -> None:
        """Have the ticks take the arm to `goal`, evenly, by `arrival`."""
        self.interpolator = Interpolator(goal, arrival, final)
        self.finished = False

    def sample(self, state: ArmState, dt: float, now: float) -> Target | None:
        """Go on along the interpolation, or toward a target that no frame has renewed."""
        if way := self.interpolator:
            target = self._target(way.waypoint(state.command, dt, now), dt, now)
            return target._replace(wanted=way.goal, partial=not way.final)
        if now - self._set_at >= self._settings.max_dt:
            return self.aim(state, dt, now)._replace(quiet=True)
        return None

    def update(self, target: Target, decision: Decision) -> None:
        """Note the step, which may have finished the interpolation."""
        super().update(target, decision)
        if self.interpolator and target.goal is self.interpolator.goal and self.arrived:
            self.interpolator = None
        self.finished = self.finished and not self.interpolator and not target.partial

    def halt(self) -> None:
        """Drop the target."""
        super().halt()
        self._wanted = self.interpolator = None

    def forget(self) -> None:
        """Drop the target, and when it came."""
        super().forget()
        self._set_at = -math.inf

    def _target(self, goal: Sequence[float], dt: float, now: float) -> Target:
        return Target(goal, dt, now)
