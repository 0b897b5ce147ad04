"""Each joint's range: `min_position <= command <= max_position`, in rad."""

from collections.abc import Mapping
from functools import cached_property

from so101_governor.core.decision import Cause
from so101_governor.core.limits.limit import JointLimit
from so101_governor.core.state import ArmState, Interval, Target


class PositionLimit(JointLimit):
    """A joint that is parked outside its range may stay there, or move inward."""

    def intervals(self, state: ArmState, target: Target) -> Mapping[int, Interval]:
        """Return the ranges, which for parking reach to where the arm lay."""
        if not (lain := target.lain):
            return self._ranges
        rows = self._ranges.items()
        return {i: (min(low, lain[i]), max(high, lain[i]), why) for i, (low, high, why) in rows}

    @cached_property
    def _ranges(self) -> Mapping[int, Interval]:
        joints = enumerate(self.settings.joint.values())
        return {i: (joint.min_position, joint.max_position, Cause.POSITION) for i, joint in joints}
