"""A stalled joint, or a gripper that holds something, is commanded no further than its cap."""

import math
from collections.abc import Mapping

from so101_governor.core.limits.limit import Interval, JointLimit
from so101_governor.core.state import ArmState, Target


class StallLimit(JointLimit):
    """Applies the caps that `monitors/stalls.py` sets. The way back is always open."""

    def intervals(self, state: ArmState, target: Target) -> Mapping[int, Interval]:
        """Return the side of each cap on which its joint does not push."""
        intervals = {}
        for i, cap in state.caps.items():
            low, high = sorted((cap.position, -cap.direction * math.inf))
            intervals[i] = low, high, cap.cause
        return intervals
