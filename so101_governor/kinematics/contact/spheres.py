"""Spheres on the moving links, by which the arm meets obstacles and boundaries."""

import math
from collections.abc import Sequence

import numpy as np

from so101_governor.kinematics.contact.gaps import Gaps, Solid
from so101_governor.kinematics.contact.obstacles import Obstacles
from so101_governor.kinematics.contact.skeleton import Array, Skeleton

MOST_PER_CAPSULE = 16


class Spheres:
    """The links' corners, or else enough spheres to cover each of their capsules.

    Attributes:
        names: The body of each group: a corner by itself, or the spheres of one capsule.
        radii: Of each sphere.
    """

    def __init__(self, skeleton: Skeleton, solids: Sequence[Solid], corners: bool = False) -> None:
        moving = [solid for solid in solids if solid.segment]
        capsules = [capsule for solid in moving for capsule in solid.capsules]
        slenderness = max((math.dist(c[:3], c[3:6]) / c[6] for c in capsules), default=0.0)
        self._group = 1 if corners else min(math.floor(slenderness) + 2, MOST_PER_CAPSULE)
        rows = [
            (solid, sphere)
            for solid in moving
            for sphere in (solid.corners if corners else _covering(solid.capsules, self._group))
        ]
        self.names = [solid.name for solid, _ in rows[:: self._group]]
        self.radii: Array = np.array([sphere[3] for _, sphere in rows])
        self._skeleton = skeleton
        self._moved_by = skeleton.carries.T[:, [solid.segment for solid, _ in rows]]
        self._placement = skeleton.columns([(solid.segment, (*s[:3], 1.0)) for solid, s in rows])

    def clearances(self, frames: Array, obstacles: Obstacles) -> Array:
        """Return how far each sphere is from each obstacle, with a row for each obstacle."""
        apart = obstacles.distances(obstacles.local(frames.dot(self._placement)))
        return apart - self.radii

    def gaps(self, frames: Array, obstacles: Obstacles) -> Gaps:
        """Return the gap of each group to each obstacle, obstacle by obstacle."""
        centres, count = frames.dot(self._placement), len(obstacles.names)
        local = obstacles.local(centres)
        apart = obstacles.distances(local) - self.radii
        picked = apart.reshape(-1, self._group).argmin(axis=1)
        picked += np.arange(0, apart.size, self._group)
        nearest, distances = picked % len(self.radii), apart.take(picked)
        local = local.reshape(3, -1).take(picked, axis=1).reshape(3, count, -1)
        normals = obstacles.normals(local).reshape(3, -1)
        points = centres.take(nearest, axis=1) - normals * self.radii.take(nearest)
        moved_by = self._moved_by.take(nearest, axis=1)
        gradients = self._skeleton.opening(frames, points, normals, moved_by)
        return Gaps(distances, gradients, points, normals)


def _covering(capsules: Array, count: int) -> list[Array]:
    """Return `count` spheres for each capsule, as rows of a centre and a radius."""
    return [
        np.append(centre, math.hypot(c[6], math.dist(c[:3], c[3:6]) / (count - 1) / 2))
        for c in capsules
        for centre in np.linspace(c[:3], c[3:6], count)
    ]
