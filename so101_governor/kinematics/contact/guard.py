"""The contact guard: the arm's bodies among all that they could meet.

`proximity.py` has its rules, and docs/evidence.md the measurements behind them.
"""

import math
from collections.abc import Sequence
from copy import copy
from itertools import pairwise

import numpy as np

from so101_governor.core.config import Obstacle, Workspace
from so101_governor.core.settings import NO_WALL, Settings
from so101_governor.kinematics.contact.gaps import Gaps, Geometry, Nearest
from so101_governor.kinematics.contact.obstacles import Obstacles, OtherArm, Spheres
from so101_governor.kinematics.contact.proximity import Proximity, Rules
from so101_governor.kinematics.contact.skeleton import Array

FAR_BELOW = -100.0  # m, where a table lies that is not there

# What a route keeps from the table and obstacles, where wrong zeros matter most, and from itself.
AROUND, BETWEEN_LINKS = 0.05, 0.01  # m
STRIDE = 0.08  # rad, between the poses that are looked at
MAX_STRIDES = 15  # of lifting
# A detour of a radian is worth it if it saves a radian at this depth inside the clearance.
DETOUR = 0.002  # m


class ContactGuard:
    """An arm's geometry under one set of parameters. It never changes."""

    def __init__(
        self, geometry: Geometry, settings: Settings, workspace: Workspace | None = None
    ) -> None:
        self.geometry, self._settings, self._workspace = geometry, settings, workspace
        height = settings.contact.table_height
        self.table = height if height > -NO_WALL else None  # its height over the base's underside
        self._floor = np.zeros(len(geometry.names))
        self._floor[geometry.over_table] = FAR_BELOW if self.table is None else height
        self._spheres = Spheres(geometry.skeleton, geometry.solids)
        self._other_arm = OtherArm(geometry, settings.other_arm)
        self.obstacles = self._standing = Obstacles.of(())  # the other arm's links come first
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
        nearest = self.geometry.nearest(frames)
        np.subtract(nearest.distances, self._floor, out=nearest.distances)
        if self.obstacles.names:
            both = zip(nearest, self._spheres.nearest(frames, self.obstacles), strict=True)
            nearest = Nearest(*[np.concatenate(pair, axis=-1) for pair in both])
        return nearest.gaps(self.geometry.skeleton, frames)

    def name(self, gap: int) -> str:
        """Return the two bodies of a gap, in words."""
        return self._rules.names[gap]

    def around(self, positions: Sequence[float]) -> Proximity:
        """Return the gaps at this pose, in a form that serves for poses near it too."""
        gaps, oncoming = self.gaps(positions), np.zeros(len(self._rules.names))
        if count := len(self.obstacles.names):
            own = len(self._floor)
            normals = gaps.normals[:, own:].reshape(3, count, -1)
            oncoming[own:] = np.einsum("aob,oa->ob", normals, self.obstacles.velocities).ravel()
        return Proximity(self._rules, positions, gaps, oncoming)

    def lowest(self, positions: Sequence[float]) -> float:
        """Return the height of the moving links' lowest point, on the scale of `table_height`."""
        heights = self.geometry.at(positions).distances[self.geometry.over_table]
        return float(heights.min(initial=math.inf))

    def route(self, start: Sequence[float], goal: Sequence[float]) -> Sequence[Sequence[float]]:
        """Return the waypoints, the last being `goal`, of a way that drags and meets nothing.

        This is no planner. It tries a few ways that a person would take, such as lift, turn, lower,
        and picks the one that spends least of its length near a contact.
        """
        settings, rules, workspace = self._settings, self._rules, self._workspace
        clearance = np.full(len(rules.names), AROUND)
        clearance[rules.links] = BETWEEN_LINKS
        first, last = np.array(start), np.array(goal)
        # Waypoints stay inside the limits, or no further outside than the two ends are.
        limits = np.array(settings.ranges).T
        low, high = (
            np.min([limits[0], first, last], axis=0),
            np.max([limits[1], first, last], axis=0),
        )
        is_arm = np.isin(np.arange(len(first)), settings.arm_indices)

        def lifted(pose: Array) -> Array:
            for _ in range(MAX_STRIDES):
                gaps = self.gaps(pose.tolist())
                away = gaps.gradients @ np.maximum(clearance - gaps.distances, 0.0) ** 2 * is_arm
                if not away.any():
                    break
                pose = (pose + away * (STRIDE / abs(away).max())).clip(low, high)
            return pose

        def cost(way: Sequence[Array]) -> float:
            total = 0.0
            for a, b in pairwise([first, *way, last]):
                if workspace and workspace.limit_step(a.tolist(), b.tolist())[0] < 1.0:
                    return math.inf
                length = abs((b - a) * is_arm).max()
                count = math.ceil(length / STRIDE)
                for i in range(count):
                    pose = a + (b - a) * (i + 0.5) / count
                    short = (clearance - self.gaps(pose.tolist()).distances).clip(0.0)
                    kinds = np.split(short, [rules.heights.start, rules.heights.stop])
                    depth = sum(kind.max(initial=0.0) for kind in kinds)
                    total += (DETOUR + depth) * length / count
            return total

        up, above = lifted(first), lifted(last)
        # With its joints at mid-range an arm is stretched out, level and well clear.
        middle = np.where(is_arm, (low + high) / 2, above)
        ways = [[], [up, above], [up, lifted((up + above) / 2), above], [up, middle, above]]
        if len(rules.names) > rules.heights.stop:  # among obstacles, it may draw in before it turns
            drawn_in = np.where(np.arange(len(first)) == settings.arm_indices[0], up, above)
            ways.append([up, drawn_in, above])
        return [*(pose.tolist() for pose in min(ways, key=cost)), list(goal)]

    def _with(self, obstacles: Obstacles) -> "ContactGuard":
        guard = copy(self)
        guard.obstacles = obstacles
        if obstacles.names != self.obstacles.names:
            names = obstacles.names, self._spheres.names
            guard._rules = Rules(self.geometry, self._settings, *names)
        return guard
