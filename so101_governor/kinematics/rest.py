"""The pose in which an SO-100 or SO-101 lies folded, so that its torque can go off.

It is told by the links' directions, so it holds whatever the joints' names, signs and zeros are.
"""

import math
from collections.abc import Sequence

import numpy as np

from so101_governor.core.geometry import clamp
from so101_governor.core.settings import Settings
from so101_governor.kinematics.chain import Chain

# The upper arm and the forearm of these arms, and how far another's may differ.
LENGTHS, ALIKE = (0.116, 0.135), 0.015  # m
SHOULDER, ELBOW, WRIST, TOOL = 1, 2, 3, -1  # among the chain's points
LINKS = ((SHOULDER, ELBOW), (ELBOW, WRIST), (WRIST, TOOL))
# How these point at rest, in rad above straight ahead: the upper arm lies back on its stop, the
# forearm lies on it, and the hand hangs down to the table.
PITCHES = (3.07, 0.2, -1.1)
# An arm rests if its upper arm is laid back this far, and its elbow, wrist and tool are no higher
# above its shoulder than this. Owners' arms lie so, and in simulation none falls 50 mm from there.
LAID_BACK = 2.5  # rad
HEIGHTS = (0.055, 0.06, -0.07)  # m


class Rest:
    """Knows the rest pose of one arm. Make one with `of`."""

    def __init__(self, chain: Chain, settings: Settings) -> None:
        self._chain, self._joints = chain, settings.by_index

    @classmethod
    def of(cls, chain: Chain, settings: Settings) -> "Rest | None":
        """Return None for an arm of another build, whose rest only its owner knows."""
        lengths = chain.lengths[SHOULDER:WRIST]
        alike = len(chain.links) > WRIST and np.allclose(lengths, LENGTHS, 0.0, ALIKE)
        return cls(chain, settings) if alike else None

    def rests(self, positions: Sequence[float]) -> bool:
        """Return whether the arm lies folded at these positions."""
        points = self._chain.frames(positions).points
        heights = [points[end][2] - points[SHOULDER][2] for _, end in LINKS]
        low = all(height <= most for height, most in zip(heights, HEIGHTS, strict=True))
        return low and abs(self._pitch(positions, *LINKS[0])[0]) >= LAID_BACK

    def folded(self, positions: Sequence[float]) -> list[float]:
        """Return `positions` with the arm folded as far as its limits allow."""
        pose = list(positions)
        for (start, end), wanted in zip(LINKS, PITCHES, strict=True):
            link = self._chain.links[start]
            low, high = (joint := self._joints[link.driver]).min_position, joint.max_position
            pose[link.driver] = (low + high) / 2
            pitch, rate = self._pitch(pose, start, end)
            turn = math.remainder(wanted - pitch, math.tau) / (rate * link.gain)
            pose[link.driver] = clamp(pose[link.driver] + turn, low, high)
        return pose

    def _pitch(self, positions: Sequence[float], start: int, end: int) -> tuple[float, float]:
        """Return a link's angle above straight ahead, and whether its joint raises it: 1 or -1."""
        frames = self._chain.frames(positions)
        points = np.array(frames.points)
        ahead = np.cross(frames.axes[start], (0.0, 0.0, 1.0))
        sense = math.copysign(1.0, ahead @ (points[SHOULDER] - points[0]))
        link = points[end] - points[start]
        return math.atan2(link[2], sense * (link @ ahead)), -sense
