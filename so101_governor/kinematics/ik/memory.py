"""What one step of inverse kinematics hands to the next, such as how long the target has rested."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from so101_governor.core.config import Allowance
from so101_governor.core.geometry import Pose, Quaternion, angle_between
from so101_governor.kinematics.ik.descent import Posture

# An arm has this long to get as near as it can to a resting target.
SETTLE = 1.5  # s
# An arm that is slower than this, and still going flat out, has longer in proportion.
JOINT_SPEED = 3.0  # rad/s
TOOL_SPEED = 1.0  # m/s
# A hand trembles. A target still rests if it moves by less than this share of its distance from
# the tool: 6 mm when it is 0.3 m out of reach.
TREMBLE = 0.02
# The same for its orientation, for each metre of that distance.
TREMBLE_TURN = 0.1  # rad/m
# Differences this small are rounding.
SAME = 1e-9


class Rest(NamedTuple):
    """Where the target came to rest, for how many seconds, and for how many at the usual speeds."""

    pose: Pose
    seconds: float = 0.0
    usual: float = 0.0

    def settled(self, speed_limited: bool) -> bool:
        """Return whether the arm has had its time."""
        return (self.usual if speed_limited else self.seconds) > SETTLE

    def after(self, target: Pose, shortfall: float, allowance: Allowance) -> "Rest":
        """Return the rest one step later. `shortfall` is how far out of reach `target` is (m)."""
        position, orientation = self.pose
        if (
            math.dist(position, target.position) > TREMBLE * shortfall + SAME
            or angle_between(orientation, target.orientation) > TREMBLE_TURN * shortfall + SAME
        ):
            return Rest(target)
        dt = allowance.dt
        joints, tool = min(allowance.joints) / JOINT_SPEED, allowance.linear / TOOL_SPEED
        return Rest(self.pose, self.seconds + dt, self.usual + min(dt, joints, tool))


class Search(NamedTuple):
    """A search for a better posture, from one seed after another."""

    posture: Posture
    frames: int = 0  # that it has tried
    found: float = 0.0  # s on target


@dataclass
class Memory:
    """A step works on its own copy, so one that is never used has changed nothing."""

    posture: Posture  # where the step ended
    hand: Quaternion  # the orientation that the roll joint last answered to
    rest: Rest
    front: float = -math.inf  # the least distance to keep from the pan axis; it grows up to FRONT
    cause: str = ""  # why the position is not met
    boundary: str = ""  # the one that is that cause
    speed_limited: bool = False  # whether speed shortened the step
    stuck: bool = False  # whether it is in a local minimum: descending gets no nearer
    converged: bool = False  # whether the arm has stopped trying, until the target moves
    search: Search | None = None
    walk: Posture | None = None  # the posture that the arm is walking to
    reference: Posture | None = None  # the solution without speed limits, while it catches up
