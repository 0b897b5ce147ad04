"""`output_rate`: a slow source's steps, spread evenly over the time until its next one."""

from collections.abc import Sequence
from typing import NamedTuple


class Glide(NamedTuple):
    """A goal, and when to be there."""

    goal: Sequence[float]
    arrival: float

    def waypoint(self, command: Sequence[float], dt: float, now: float) -> Sequence[float]:
        """Return where to be `now`, `dt` after being at `command`. It is never past the goal."""
        if now >= self.arrival:
            return self.goal
        share = dt / (dt + self.arrival - now)
        return [at + share * (goal - at) for at, goal in zip(command, self.goal, strict=True)]
