"""A second arm of the same build, as obstacles."""

import math
from collections.abc import Sequence

import numpy as np
from transforms3d.affines import compose
from transforms3d.euler import euler2mat

from so101_governor.core.config import OTHER_ARM
from so101_governor.core.settings import OtherArmSettings
from so101_governor.kinematics.contact.gaps import Geometry
from so101_governor.kinematics.contact.obstacles import Obstacles
from so101_governor.kinematics.contact.skeleton import Array

MOMENT = 0.01  # s, over which its joints' speeds become its links'


class OtherArm:
    """Has our own capsules, on a base that stands at `base`."""

    def __init__(self, geometry: Geometry, base: OtherArmSettings) -> None:
        self._skeleton = geometry.skeleton
        self._base = compose((base.x, base.y, base.z), euler2mat(0.0, 0.0, base.yaw), np.ones(3))
        rows = [(solid, capsule) for solid in geometry.solids for capsule in solid.capsules]
        self._names = [f"{OTHER_ARM}'s {solid.name}" for solid, _ in rows]
        self._segments = np.array([solid.segment for solid, _ in rows])
        self._mounts = np.array([_frame(c[:3], c[3:6]) for _, c in rows])
        self._halves = np.array([(0.0, math.inf, math.dist(c[:3], c[3:6]) / 2) for _, c in rows])
        self._radii = np.array([capsule[6] for _, capsule in rows])

    def at(self, positions: Sequence[float], velocity: Sequence[float]) -> Obstacles:
        """Return its capsules at these joint positions, which change at `velocity`."""
        frames = soon = self._frames(positions)
        if any(velocity):
            soon = self._frames([p + MOMENT * v for p, v in zip(positions, velocity, strict=True)])
        speeds = (soon[:, :3, 3] - frames[:, :3, 3]) / MOMENT
        return Obstacles(self._names, frames, self._halves, self._radii, speeds)

    def _frames(self, positions: Sequence[float]) -> Array:
        frames: Array = (self._base @ self._skeleton.frames(positions))[self._segments]
        return frames @ self._mounts


def _frame(start: Array, end: Array) -> Array:
    """Return a frame in the middle of a line, whose z is along it."""
    x, y, z = end - start
    turn = euler2mat(0.0, math.atan2(math.hypot(x, y), z), math.atan2(y, x))
    frame: Array = compose((start + end) / 2, turn, np.ones(3))
    return frame
