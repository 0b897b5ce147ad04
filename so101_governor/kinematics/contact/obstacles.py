"""What stands around the arm, as boxes and cylinders with rounded edges, in the base frame.

A ball and a capsule are cylinders of no width, rounded by their radius. The arm meets them with
spheres along its links, so each gap is the signed distance of one point.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from transforms3d.euler import euler2mat
from transforms3d.quaternions import quat2mat

from so101_governor.core.config import OTHER_ARM, Obstacle
from so101_governor.core.settings import OtherArmSettings
from so101_governor.kinematics.contact.gaps import Geometry, Nearest, Solid
from so101_governor.kinematics.contact.skeleton import Array, Skeleton, z_along

TINY = 1e-12  # m, so that a point on a surface or an axis still has a direction
MOMENT = 0.01  # s, over which the speeds of the other arm's joints become those of its links
MOST_PER_CAPSULE = 16  # spheres


class Obstacles(NamedTuple):
    """Several shapes, as arrays with a row for each."""

    names: Sequence[str]
    frames: Array  # 4 x 4 transforms; a cylinder's axis is its z
    halves: Array  # of each side; a cylinder has its radius for x, and no bound on y
    radii: Array  # by how much each is rounded
    velocities: Array  # m/s, of their centres
    all_capsules: bool = False  # as a second arm's are, which takes half of the work

    @classmethod
    def of(cls, obstacles: Sequence[Obstacle]) -> "Obstacles":
        """Return shapes that stand still."""
        count = len(obstacles)
        frames, halves, radii = np.zeros((count, 4, 4)), np.zeros((count, 3)), np.zeros(count)
        for i, (_, (position, (x, y, z, w)), kind, size) in enumerate(obstacles):
            frames[i, :3, :3], frames[i, :, 3] = quat2mat((w, x, y, z)), (*position, 1.0)
            if kind == "box":
                halves[i] = np.divide(size, 2)
            elif kind == "cylinder":
                halves[i] = size[1], math.inf, size[0] / 2
            else:
                halves[i], radii[i] = (0.0, math.inf, 0.0), size[0]
        return cls([each.name for each in obstacles], frames, halves, radii, np.zeros((count, 3)))

    def beside(self, others: "Obstacles") -> "Obstacles":
        """Return these and `others`."""
        pairs = zip(self[1:5], others[1:5], strict=True)
        frames, halves, radii, speeds = map(np.concatenate, pairs)
        return Obstacles([*self.names, *others.names], frames, halves, radii, speeds)

    def local(self, points: Array) -> Array:
        """Return points, which are columns, in each shape's frame: by axis, shape and point."""
        turns = self.frames[:, :3, :3].transpose(2, 0, 1).reshape(-1, 3)
        local: Array = turns.dot(points).reshape(3, len(self.names), -1)
        local -= np.einsum("sba,sb->as", self.frames[:, :3, :3], self.frames[:, :3, 3])[:, :, None]
        if self.all_capsules:  # from the nearest point of the axis, each is a ball
            half = self.halves[:, 2:]
            local[2] -= np.minimum(np.maximum(local[2], -half), half)
        return local

    def distances(self, local: Array) -> Array:
        """Return how far `local` points are outside their shapes; negative inside."""
        if self.all_capsules:
            return _lengths(local) - self.radii[:, None]
        beyond = self._beyond(local)
        inside = np.minimum(np.maximum(np.maximum(beyond[0], beyond[1]), beyond[2]), 0.0)
        x, y, z = np.square(np.maximum(beyond, 0.0, out=beyond), out=beyond)
        apart: Array = np.sqrt(x + y + z) + inside - self.radii[:, None]
        return apart

    def normals(self, local: Array) -> Array:
        """Return the way out of their shapes for `local` points, in the base frame."""
        ways = local + TINY if self.all_capsules else self._ways_out(local + TINY)
        ways /= _lengths(ways)
        normals: Array = (self.frames[:, :3, :3] @ ways.transpose(1, 0, 2)).transpose(1, 0, 2)
        return normals

    def _ways_out(self, local: Array) -> Array:
        beyond = self._beyond(local)
        out = np.maximum(beyond, TINY * (beyond == beyond.max(axis=0)))
        radial = local[:2] * (out[0] / (beyond[0] + self.halves[:, :1]))
        ways: Array = np.copysign(out, local)
        np.copyto(ways[:2], radial, where=np.isinf(self.halves[:, 1:2]))
        return ways

    def _beyond(self, local: Array) -> Array:
        """Return by how much the points exceed each half."""
        beyond = abs(local)
        radial = np.sqrt(local[0] * local[0] + local[1] * local[1])
        np.copyto(beyond[0], radial, where=np.isinf(self.halves[:, 1:2]))
        beyond -= self.halves.T[:, :, None]
        return beyond


class OtherArm:
    """A second arm of the same build, as obstacles: our own capsules, standing at `base`."""

    def __init__(self, geometry: Geometry, base: OtherArmSettings) -> None:
        self._skeleton, self._origin = geometry.skeleton, np.array([base.x, base.y, base.z, 1.0])
        self._turn = euler2mat(0.0, 0.0, base.yaw)
        rows = [(solid, capsule) for solid in geometry.solids for capsule in solid.capsules]
        self._names = [f"{OTHER_ARM}'s {solid.name}" for solid, _ in rows]
        mounts = [(s.segment, z_along(c[3:6] - c[:3], (c[:3] + c[3:6]) / 2)) for s, c in rows]
        self._mounts = self._skeleton.columns([(i, v) for i, mount in mounts for v in mount.T])
        self._centres = self._mounts[:, 3::4].copy()
        self._halves = np.array([(0.0, math.inf, math.dist(c[:3], c[3:6]) / 2) for _, c in rows])
        self._radii = np.array([capsule[6] for _, capsule in rows])

    def at(self, positions: Sequence[float], velocity: Sequence[float]) -> Obstacles:
        """Return its capsules at these joint positions, which change at `velocity`."""
        now = soon = self._skeleton.stacked(positions)
        if any(velocity):
            later = [p + MOMENT * v for p, v in zip(positions, velocity, strict=True)]
            soon = self._skeleton.stacked(later)
        frames = np.zeros((len(self._names), 4, 4))
        frames[:, :3] = self._turn.dot(now).dot(self._mounts).reshape(3, -1, 4).transpose(1, 0, 2)
        frames[:, :, 3] += self._origin
        speeds = self._turn.dot(soon - now).dot(self._centres).T / MOMENT
        return Obstacles(self._names, frames, self._halves, self._radii, speeds, all_capsules=True)


class Spheres:
    """The moving links' corners, or else enough spheres to cover each of their capsules."""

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
        # The body of each group: a corner by itself, or the spheres of one capsule.
        self.names = [solid.name for solid, _ in rows[:: self._group]]
        self.radii: Array = np.array([sphere[3] for _, sphere in rows])
        self._moved_by = skeleton.carries[[solid.segment for solid, _ in rows]].T.copy()
        self._placement = skeleton.columns([(solid.segment, (*s[:3], 1.0)) for solid, s in rows])

    def clearances(self, frames: Array, obstacles: Obstacles) -> Array:
        """Return how far each sphere is from each obstacle, with a row for each obstacle."""
        apart = obstacles.distances(obstacles.local(frames.dot(self._placement)))
        return apart - self.radii

    def nearest(self, frames: Array, obstacles: Obstacles) -> Nearest:
        """Return where each group is nearest to each obstacle, obstacle by obstacle."""
        centres, count = frames.dot(self._placement), len(obstacles.names)
        local = obstacles.local(centres)
        apart = obstacles.distances(local) - self.radii
        picked = apart.reshape(-1, self._group).argmin(axis=1)
        picked += np.arange(0, apart.size, self._group)
        nearest, distances = picked % len(self.radii), apart.take(picked)
        local = local.reshape(3, -1).take(picked, axis=1).reshape(3, count, -1)
        normals = obstacles.normals(local).reshape(3, -1)
        points = centres.take(nearest, axis=1) - normals * self.radii.take(nearest)
        return Nearest(distances, self._moved_by.take(nearest, axis=1), points, normals)


def _lengths(vectors: Array) -> Array:
    lengths: Array = np.sqrt(np.einsum("i...,i...", vectors, vectors))
    return lengths


def _covering(capsules: Array, count: int) -> list[Array]:
    """Return `count` spheres for each capsule, as rows of a centre and a radius."""
    return [
        np.append(centre, math.hypot(c[6], math.dist(c[:3], c[3:6]) / (count - 1) / 2))
        for c in capsules
        for centre in np.linspace(c[:3], c[3:6], count)
    ]
