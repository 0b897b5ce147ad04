"""Where the roll joint goes. It serves orientation only, and is never turned for reach."""

import math

from so101_governor.core.geometry import Quaternion
from so101_governor.robot.ik_anatomy import Anatomy
from so101_governor.robot.ik_descent import Posture
from so101_governor.robot.ik_vectors import dot, rotated, rotation_between, twist

# When the tool points further than this from where the target does, the best roll changes faster
# than the arm moves, and at pi there is none.
ASTRAY = 2.0  # rad
# At an engage, roll goes the long way round if the short way ends this far beyond a limit.
LONG_WAY = 0.5  # rad


def best_roll(anatomy: Anatomy, at: Posture, target: Quaternion, near: float) -> float | None:
    """Return the roll nearest to `near` that best fits `target`; None if the tool is astray."""
    assert anatomy.roll is not None
    axis = at.frames.axes[-1]
    if dot(axis, rotated(anatomy.roll_axis, target)) < math.cos(ASTRAY):
        return None
    roll = at.positions[anatomy.roll]
    roll += twist(rotation_between(at.frames.pose.orientation, target), axis)
    return roll + math.tau * round((near - roll) / math.tau)


def hand_roll(anatomy: Anatomy, before: Quaternion, after: Quaternion) -> float:
    """Return how far the target itself has rolled, whatever the arm has done meanwhile."""
    return twist(rotation_between(before, after), rotated(anatomy.roll_axis, before))
