"""The pose in which an SO-100 or SO-101 lies folded, so that its torque can go off.

It is told by the links' directions, so it holds whatever the joints' names, signs and zeros are.
"""

import math
from collections.abc import Sequence

import numpy as np

from so101_governor.core.errors import ParameterError
from so101_governor.core.geometry import clamp
from so101_governor.core.settings import NO_LIMIT, Settings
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


def park_pose(
    rest: Rest | None, settings: Settings, start: Sequence[float], home: Sequence[float]
) -> list[float]:
    """Return where the arm goes from `start`: to each `park_position`, or else to rest.

    That is where it is if it rests already, else `home` if it rested there, else `home` folded. A
    resting arm usually lies a little outside its limits, so those give way as far as `home`.

    Raises:
        ParameterError: If no such pose is known, or the limits keep the arm from it.
    """
    joints = settings.by_index
    given = [i for i in settings.arm_indices if joints[i].park_position != NO_LIMIT]
    pose = list(start)
    if len(given) < len(settings.arm_indices):
        advice = "set joint.<name>.park_position for each joint of the arm"
        if rest is None:
            raise ParameterError(f"the pose in which this arm rests is unknown; {advice}")
        pose = next((list(p) for p in (start, home, rest.folded(home)) if rest.rests(p)), [])
        if not pose:
            raise ParameterError(f"the position limits keep it from folding; {advice}")
    for i in given:
        low, high = min(joints[i].min_position, home[i]), max(joints[i].max_position, home[i])
        pose[i] = clamp(joints[i].park_position, low, high)
    return [pose[i] if i in settings.arm_indices else at for i, at in enumerate(start)]
