"""The limits that give each joint an interval, in rad."""

import math
from collections.abc import Mapping, Sequence
from functools import cached_property

from so101_governor.core.config import Push
from so101_governor.core.decision import Cause, Clamp
from so101_governor.core.limits.limit import JointLimit
from so101_governor.core.state import ArmState, Interval, Target


class PositionLimit(JointLimit):
    """`min_position <= command <= max_position`. One outside may stay there, or move inward."""

    def intervals(self, state: ArmState, target: Target) -> Mapping[int, Interval]:
        """Return the ranges, which for parking reach to where the arm lay."""
        if not (rest := target.rest):
            return self._ranges
        rows = self._ranges.items()
        return {i: (min(low, rest[i]), max(high, rest[i]), why) for i, (low, high, why) in rows}

    @cached_property
    def _ranges(self) -> Mapping[int, Interval]:
        joints = enumerate(self.settings.by_index)
        return {i: (joint.min_position, joint.max_position, Cause.POSITION) for i, joint in joints}


class ShakingLimit(JointLimit):
    """A joint that shakes moves only toward its smoothed target, and no further than that."""

    def intervals(self, state: ArmState, target: Target) -> Mapping[int, Interval]:
        """Return the smoothed targets. A joint may always stay where it is."""
        return {i: (to, to, Cause.SHAKING) for i, to in state.shaking.items()}


class ContactPushLimit(JointLimit):
    """Keeps the command near a joint that closes a gap. A path waits only for one that lags."""

    back_off = 1.0  # a joint that lands, or that others pry away, is left with too long a lead

    def intervals(self, state: ArmState, target: Target) -> Mapping[int, Interval]:
        """Return an interval for each joint whose goal would press too hard."""
        bounds = {}
        for i, (end, _, late) in self._pressed(state, target).items():
            joint, last = self.settings.by_index[i], state.command[i]
            if end > state.measured[i]:  # backing off takes no command further out of its range
                low, high = -math.inf, max(end, min(joint.min_position, last))
            else:
                low, high = min(end, max(joint.max_position, last)), math.inf
            bounds[i] = low, high, Cause.LEAD if late else Cause.PUSH
        return bounds

    def reasons(self, state: ArmState, target: Target, i: int) -> Sequence[Clamp]:
        """Name the bodies that the joint would press together."""
        return [Clamp(self._pressed(state, target)[i].bodies, Cause.CONTACT)]

    def _pressed(self, state: ArmState, target: Target) -> Mapping[int, Push]:
        if self.settings.shadow or not ((arm := state.measured) and (near := state.proximity)):
            return {}
        return near.limit_push(target.goal, state.command, arm, state.measured_velocity)


class LeadLimit(JointLimit):
    """Bounds the push of a joint that lags, stands or is blocked, as its `Tracker` says."""

    def intervals(self, state: ArmState, target: Target) -> Mapping[int, Interval]:
        """Return the tracker's intervals."""
        return state.leads


class VelocityLimit(JointLimit):
    """`|step| <= speed * dt`, for the time in its bucket. The engage ramp lowers the speed."""

    def intervals(self, state: ArmState, target: Target) -> Mapping[int, Interval]:
        """Return what each joint can reach from its last command."""
        command, buckets, intervals = state.command, state.buckets, {}
        for i, reach in enumerate(buckets.reaches(max(target.dt, target.budget), target.now)):
            intervals[i] = command[i] - reach, command[i] + reach, buckets.ramps[i].cause
        return intervals


class AccelerationLimit(JointLimit):
    """A joint speeds up by at most `max_joint_acceleration * dt`, and brakes at that rate in time.

    It only ever shortens a step. So a stop, a rejection or a target that turns back halts the
    command at once, and nothing is ever overshot.
    """

    def intervals(self, state: ArmState, target: Target) -> Mapping[int, Interval]:
        """Brake for the joint's range, and for where the reference says that it will stop."""
        if not self.settings.max_joint_acceleration:
            return {}
        velocities = state.momentum(target.now)
        intervals = {}
        for i, joint in enumerate(self.settings.by_index):
            at, low, high = state.command[i], joint.min_position, joint.max_position
            if target.rest:
                low, high = -math.inf, math.inf
            if target.stops_at:
                ends = target.stops_at[i], target.goal[i]
                low, high = max(low, min(ends)), min(high, max(ends))
            down = self._reach(-velocities[i], at - low, target.dt)
            up = self._reach(velocities[i], high - at, target.dt)
            intervals[i] = at - down, at + up, Cause.ACCELERATION
        return intervals

    def _reach(self, speed: float, room: float, dt: float) -> float:
        """Return the longest step in a direction in which the joint has this speed and room."""
        acceleration = self.settings.max_joint_acceleration
        gain = acceleration * dt
        # The fastest speed from which it can still stop within the room, a step at a time.
        stoppable = math.sqrt(gain * gain / 4 + 2 * acceleration * max(room, 0.0)) - gain / 2
        return dt * min(max(speed, 0.0) + gain, max(stoppable, gain))
