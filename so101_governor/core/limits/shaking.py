"""A joint that shakes moves only toward its smoothed target, and no further than that."""

from collections.abc import Mapping

from so101_governor.core.decision import Cause
from so101_governor.core.limits.limit import JointLimit
from so101_governor.core.state import ArmState, Interval, Target


class ShakingLimit(JointLimit):
    """Applies what `monitors/shaking.py` has found."""

    def intervals(self, state: ArmState, target: Target) -> Mapping[int, Interval]:
        """Return the smoothed targets. A joint may always stay where it is."""
        return {i: (to, to, Cause.SHAKING) for i, to in state.shaking.items()}
