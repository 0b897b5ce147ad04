"""How long a target has rested, so that an arm which cannot meet it stops trying."""

import math
from typing import NamedTuple

from so101_governor.core.config import Allowance
from so101_governor.core.geometry import Pose, angle_between

# An arm has this long to get as near as it can to a resting target.
SETTLE = 1.5  # s
# That is at these speeds. A slower arm has longer, in proportion.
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
    """Where the target came to rest, and for how many seconds."""

    pose: Pose
    seconds: float = 0.0

    @property
    def settled(self) -> bool:
        """Whether the arm has had its time."""
        return self.seconds > SETTLE

    def after(self, target: Pose, shortfall: float, allowance: Allowance) -> "Rest":
        """Return the rest one step later. `shortfall` is how far out of reach `target` is (m)."""
        position, orientation = self.pose
        if (
            math.dist(position, target.position) > TREMBLE * shortfall + SAME
            or angle_between(orientation, target.orientation) > TREMBLE_TURN * shortfall + SAME
        ):
            return Rest(target)
        joints, tool = min(allowance.joints) / JOINT_SPEED, allowance.linear / TOOL_SPEED
        return Rest(self.pose, self.seconds + min(allowance.dt, joints, tool))
