"""Notices a gripper that its position limit keeps from closing, which no state would show."""

import math
from collections.abc import Sequence

from so101_governor.core.settings import Settings

# An honest leader strays a few degrees past the follower's range, and no further.
OVERSHOOT = 0.15  # rad
LONG = 3.0  # s


class EndStop:
    """Times how long the gripper has been wanted well beyond the limit that it stands at."""

    def __init__(self) -> None:
        self.warning = ""  # that in words, once it has lasted
        self._since = math.inf

    def commanded(
        self, settings: Settings, command: Sequence[float], goal: Sequence[float], now: float
    ) -> None:
        """Note a step to `command`, on the way to `goal`."""
        self.warning, i = "", settings.gripper_index
        if i is None:
            return
        joint, short = settings.by_index[i], abs(goal[i] - command[i])
        if joint.min_position < command[i] < joint.max_position or short < OVERSHOOT:
            self._since = math.inf
        elif now - self._since >= LONG:
            self.warning = (
                f"{settings.gripper_joint} is held at its limit of {command[i]:.3f} rad, short of"
                " its target; if it could go further, check calibration_file and zero_tick"
            )
        else:
            self._since = min(self._since, now)
