"""What stands around the arm, as boxes and cylinders with rounded edges, in the base frame.

A ball and a capsule are cylinders of no width, rounded by their radius. The arm meets them with
spheres along its links, so each gap is the signed distance of one point.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from transforms3d.quaternions import quat2mat

from so101_governor.core.config import Obstacle
from so101_governor.kinematics.contact.skeleton import Array

TINY = 1e-12  # m, so that a point on a surface or an axis still has a direction


class Obstacles(NamedTuple):
    """Several shapes, as arrays with a row for each.

    Attributes:
        frames: 4 x 4 transforms. A cylinder's axis is its z.
        halves: Half of each side. A cylinder has its radius for x, and no bound on y.
        radii: By how much each is rounded.
        velocities: Of their centres, in m/s.
    """

    names: Sequence[str]
    frames: Array
    halves: Array
    radii: Array
    velocities: Array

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
        arrays = map(np.concatenate, zip(self[1:], others[1:], strict=True))
        return Obstacles([*self.names, *others.names], *arrays)

    def local(self, points: Array) -> Array:
        """Return points, which are columns, in each shape's frame: by axis, shape and point."""
        turns = self.frames[:, :3, :3].transpose(2, 0, 1).reshape(-1, 3)
        origins = (turns.reshape(3, -1, 3) * self.frames[:, :3, 3]).sum(axis=2, keepdims=True)
        local: Array = turns.dot(points).reshape(3, len(self.names), -1)
        local -= origins
        return local

    def distances(self, local: Array) -> Array:
        """Return how far `local` points are outside their shapes; negative inside."""
        beyond = self._beyond(local)
        inside = np.minimum(np.maximum(np.maximum(beyond[0], beyond[1]), beyond[2]), 0.0)
        x, y, z = np.square(np.maximum(beyond, 0.0, out=beyond), out=beyond)
        apart: Array = np.sqrt(x + y + z) + inside - self.radii[:, None]
        return apart

    def normals(self, local: Array) -> Array:
        """Return the way out of their shapes for `local` points, in the base frame."""
        beyond = self._beyond(local := local + TINY)
        out = np.maximum(beyond, TINY * (beyond == beyond.max(axis=0)))
        radial = local[:2] * (out[0] / (beyond[0] + self.halves[:, :1]))
        ways = np.copysign(out, local)
        np.copyto(ways[:2], radial, where=np.isinf(self.halves[:, 1:2]))
        ways /= np.sqrt((ways * ways).sum(axis=0))
        normals: Array = (self.frames[:, :3, :3] @ ways.transpose(1, 0, 2)).transpose(1, 0, 2)
        return normals

    def _beyond(self, local: Array) -> Array:
        """Return by how much the points exceed each half."""
        beyond = abs(local)
        radial = np.sqrt(local[0] * local[0] + local[1] * local[1])
        np.copyto(beyond[0], radial, where=np.isinf(self.halves[:, 1:2]))
        beyond -= self.halves.T[:, :, None]
        return beyond
