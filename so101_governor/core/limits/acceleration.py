"""Each joint speeds up by at most `max_joint_acceleration * dt`, and brakes at that rate in time.

It only ever shortens a step. So a stop, a rejection or a target that turns back halts the command
at once, and nothing is ever overshot.
"""

import math
from collections.abc import Mapping

from so101_governor.core.decision import Cause
from so101_governor.core.limits.limit import JointLimit
from so101_governor.core.settings import Settings
from so101_governor.core.state import ArmState, Interval, Target


def momentum(state: ArmState, settings: Settings, now: float) -> tuple[float, ...]:
    """Return the command's velocity, or zero once even the step between frames is overdue."""
    overdue = now - state.time > 1.5 * settings.max_dt
    return (0.0,) * len(state.velocity) if overdue else state.velocity


class AccelerationLimit(JointLimit):
    """Brakes for the joint's range, and for where the reference says that it will stop."""

    @property
    def enabled(self) -> bool:
        """Whether an acceleration is set."""
        return self.settings.max_joint_acceleration > 0.0

    def intervals(self, state: ArmState, target: Target) -> Mapping[int, Interval]:
        """Return how far each joint may go either way."""
        velocities = momentum(state, self.settings, target.now)
        intervals = {}
        for i, joint in enumerate(self.settings.joint.values()):
            at, low, high = state.command[i], joint.min_position, joint.max_position
            if target.lain:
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
