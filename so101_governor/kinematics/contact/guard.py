"""The contact guard: the arm's bodies among all that they could meet.

`proximity.py` has its rules, and docs/evidence.md the measurements behind them.
"""

import math
from collections.abc import Sequence
from copy import copy

import numpy as np

from so101_governor.core.config import Obstacle, Workspace
from so101_governor.core.settings import NO_WALL, Settings
from so101_governor.kinematics.contact.gaps import Gaps, Geometry
from so101_governor.kinematics.contact.obstacles import Obstacles
from so101_governor.kinematics.contact.other_arm import OtherArm
from so101_governor.kinematics.contact.proximity import Proximity, Rules
from so101_governor.kinematics.contact.route import plan_route
from so101_governor.kinematics.contact.spheres import Spheres

FAR_BELOW = -100.0  # m, where a table lies that is not there


class ContactGuard:
    """An arm's geometry under one set of parameters. It never changes.

    Attributes:
        table: The height of the table over the base's underside; None if there is none.
        obstacles: The other arm's links, if it has been seen, and then the other things around.
    """

    def __init__(
        self, geometry: Geometry, settings: Settings, workspace: Workspace | None = None
    ) -> None:
        self.geometry, self._settings, self._workspace = geometry, settings, workspace
        height = settings.contact.table_height
        self.table = height if height > -NO_WALL else None
        self._floor = np.zeros(len(geometry.names))
        self._floor[geometry.over_table] = FAR_BELOW if self.table is None else height
        self._spheres = Spheres(geometry.skeleton, geometry.solids)
        self._other_arm = OtherArm(geometry, settings.other_arm)
        self.obstacles = self._standing = Obstacles.of(())
        self._rules = Rules(geometry, settings, (), ())

    def under(self, settings: Settings) -> "ContactGuard":
        """Return the guard of the same arm under other parameters."""
        return ContactGuard(self.geometry, settings, self._workspace)

    def among(self, obstacles: Sequence[Obstacle]) -> "ContactGuard":
        """Return the guard among these, and no other arm."""
        guard = self._with(Obstacles.of(obstacles))
        guard._standing = guard.obstacles
        return guard

    def beside(self, positions: Sequence[float], velocity: Sequence[float]) -> "ContactGuard":
        """Return the guard with the other arm at these joint positions, and moving so."""
        arm = self._other_arm.at(positions, velocity)
        return self._with(arm.beside(self._standing) if self._standing.names else arm)

    def gaps(self, positions: Sequence[float]) -> Gaps:
        """Return those between the links, then those over the table, then those to obstacles."""
        frames = self.geometry.skeleton.stacked(positions)
        own = self.geometry.among_itself(frames)
        own = own._replace(distances=own.distances - self._floor)
        if not self.obstacles.names:
            return own
        both = zip(own, self._spheres.gaps(frames, self.obstacles), strict=True)
        return Gaps(*(np.concatenate(pair, axis=-1) for pair in both))

    def name(self, gap: int) -> str:
        """Return the two bodies of a gap, in words."""
        return self._rules.names[gap]

    def around(self, positions: Sequence[float]) -> Proximity:
        """Return the gaps at this pose, in a form that serves for poses near it too."""
        gaps, oncoming = self.gaps(positions), np.zeros(len(self._rules.names))
        if self.obstacles.velocities.any():
            own, velocities = len(self._floor), self.obstacles.velocities.T[:, :, None]
            normals = gaps.normals[:, own:].reshape(3, len(self.obstacles.names), -1)
            oncoming[own:] = (normals * velocities).sum(axis=0).ravel()
        return Proximity(self._rules, positions, gaps, oncoming)

    def lowest(self, positions: Sequence[float]) -> float:
        """Return the height of the moving links' lowest point, on the scale of `table_height`."""
        heights = self.geometry.at(positions).distances[self.geometry.over_table]
        return float(heights.min(initial=math.inf))

    def route(self, start: Sequence[float], goal: Sequence[float]) -> Sequence[Sequence[float]]:
        """Return the waypoints, the last being `goal`, of a way that drags and meets nothing."""
        return plan_route(self.gaps, self._rules, self._workspace, start, goal)

    def _with(self, obstacles: Obstacles) -> "ContactGuard":
        guard = copy(self)
        guard.obstacles = obstacles
        if obstacles.names != self.obstacles.names:
            names = obstacles.names, self._spheres.names
            guard._rules = Rules(self.geometry, self._settings, *names)
        return guard
