"""The arm's links on the chain: what each joint must hold up, and how far they travel."""

import math
from collections.abc import Sequence
from functools import lru_cache
from operator import mul, sub

from so101_governor.kinematics.chain import Chain

GRAVITY = 9.81  # m/s^2, down the base frame's z
# Most of a link's weight is the servo at its far end, with its bracket. At each joint and at the
# tool, this gives the torques of the makers' masses to about 0.1 N m.
LINK_MASS = 0.08  # kg
UNBOUNDED = 1e9  # m; infinity would make NaN of a joint that stands
ON_AXIS = 0.03  # m: a last joint whose axis passes this near to the tool only twists the hand

_frames = lru_cache(maxsize=8)(Chain.frames)  # each step starts where the last ended


class Links:
    """Answers for the chain from `base_frame` to `tool_frame`. Other joints carry nothing."""

    def __init__(self, chain: Chain) -> None:
        self._chain = chain
        slides = any(link.slides for link in chain.links)  # so that no length is known
        self._levers = [0.0] * chain.size  # m, that a radian of each joint moves any point at most
        for k, link in enumerate(chain.links):
            reach = UNBOUNDED if slides else sum(chain.lengths[k:])
            self._levers[link.driver] += abs(link.gain) * reach
        last, levers = chain.links[-1], chain.linear_jacobian(chain.frames([0.0] * chain.size))
        twists = len(chain.links) > 1 and math.hypot(*levers[last.driver]) < ON_AXIS
        self.roll = last.driver if twists else None  # the joint that only twists the hand

    def holding_torques(self, positions: Sequence[float]) -> list[tuple[float, float]]:
        """Return each joint's torque in N m: for the arm alone, and for each kg at the tool."""
        chain = self._chain
        frames = chain.frames(positions)
        jacobians = [chain.linear_jacobian(frames, i) for i in range(1, len(frames.points))]
        rises = [[z for _, _, z in columns] for columns in zip(*jacobians, strict=True)]
        return [(GRAVITY * LINK_MASS * sum(rise), GRAVITY * rise[-1]) for rise in rises]

    def travel(self, start: Sequence[float], end: Sequence[float], little: float = 0.0) -> float:
        """Return the furthest that a joint or the tool goes between two poses, in metres.

        Up to `little`, an upper bound will do, which needs no forward kinematics.
        """
        if (most := sum(map(mul, map(abs, map(sub, end, start)), self._levers))) <= little:
            return most
        before, after = _frames(self._chain, tuple(start)), _frames(self._chain, tuple(end))
        return max(map(math.dist, before.points, after.points))
