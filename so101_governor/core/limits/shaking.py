"""A joint that shakes moves only toward its smoothed target, and no further than that."""

from collections.abc import Mapping

from so101_governor.core.decision import Cause
from so101_governor.core.limits.limit import Interval, JointLimit
from so101_governor.core.state import ArmState, Target


class ShakingLimit(JointLimit):
    """Applies what `monitors/shaking.py` has found. A stalled joint is left to be eased."""

    def intervals(self, state: ArmState, target: Target) -> Mapping[int, Interval]:
        """Return the smoothed targets. A joint may always stay where it is."""
        intervals = {}
        for i, to in state.shaking.items():
            if i not in state.caps:
                intervals[i] = to, to, Cause.SHAKING
        return intervals
