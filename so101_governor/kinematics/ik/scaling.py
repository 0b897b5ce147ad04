"""Scales the way to a solution down to one step that is within every speed limit and boundary.

The governor's limits clamp joints one by one, which would bend the tool's course, and stop dead at
a boundary. A step that is scaled as a whole, and that clears every boundary, is spared both.
"""

import math
from collections.abc import Sequence

from so101_governor.core.config import TOOL, Allowance
from so101_governor.core.geometry import part_of
from so101_governor.kinematics.ik.descent import Descent, Limits, Posture

# A step uses this share of its allowance, so that rounding never makes it a clamp.
ALMOST = 0.999999
# The tool's path is curved, so scaling it is repeated, and aims this share short.
SHORT = 0.999
# A joint step bows away from the tool's straight line. One that would graze a boundary is halved,
# and made to climb away at this slope.
CLIMB = 0.1
ATTEMPTS = 4


class StepScaler:
    """Shortens steps for one arm."""

    def __init__(self, descent: Descent, names: Sequence[str]) -> None:
        self._descent, self._names = descent, names

    def toward(
        self, here: Posture, goal: Posture, allowance: Allowance, limits: Limits, saturated: bool
    ) -> tuple[Posture, str]:
        """Return the end of the step, and the joint (or TOOL) whose speed shortened it, if any.

        `saturated` says that speed has cut `goal` short already.
        """
        end, slowed_by = self._slowed(here, goal, allowance)
        if saturated and not slowed_by:
            moves = zip(here.positions, end.positions, allowance.joints, self._names, strict=True)
            _, slowed_by = max((abs(b - a) / most, name) for a, b, most, name in moves)
        for _ in range(ATTEMPTS):
            if self.is_clear(here, end):
                break
            end = self._between(here, end, 0.5)
            travel = max(map(math.dist, here.frames.points, end.frames.points))
            lifted = self._descent.lift(here, end, limits, CLIMB * travel)
            end, slowed_by = self._slowed(here, lifted, allowance)[0], slowed_by or TOOL
        return end, slowed_by

    def is_clear(self, start: Posture, end: Posture) -> bool:
        """Return whether the workspace allows the whole of a straight joint step."""
        workspace = self._descent.workspace
        return not workspace or workspace.limit_step(start.positions, end.positions)[0] == 1.0

    def _slowed(self, here: Posture, end: Posture, allowance: Allowance) -> tuple[Posture, str]:
        share, slowed_by = 1.0, ""
        moves = zip(here.positions, end.positions, allowance.joints, self._names, strict=True)
        for a, b, most, name in moves:
            if abs(b - a) * share > most:
                share, slowed_by = ALMOST * most / abs(b - a), name
        if slowed_by:
            end = self._between(here, end, share)
        for _ in range(ATTEMPTS):
            travel = math.dist(here.frames.pose.position, end.frames.pose.position)
            if travel <= allowance.linear:
                return end, slowed_by
            end, slowed_by = self._between(here, end, SHORT * allowance.linear / travel), TOOL
        return self._between(here, end, 0.5), slowed_by

    def _between(self, start: Posture, end: Posture, share: float) -> Posture:
        return self._descent.posture(part_of(start.positions, end.positions, share))
