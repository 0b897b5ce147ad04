"""Each joint's speed: `|step| <= speed * dt`, in rad, as far as its token bucket has the time."""

from collections.abc import Mapping

from so101_governor.core.limits.limit import JointLimit
from so101_governor.core.state import ArmState, Interval, Target


class VelocityLimit(JointLimit):
    """The speed is `max_velocity`, or less on the engage ramp."""

    def intervals(self, state: ArmState, target: Target) -> Mapping[int, Interval]:
        """Return what each joint can reach from its last command."""
        command, buckets, intervals = state.command, state.buckets, {}
        for i, reach in enumerate(buckets.reaches(max(target.dt, target.leeway), target.now)):
            intervals[i] = command[i] - reach, command[i] + reach, buckets.ramps[i].cause
        return intervals
