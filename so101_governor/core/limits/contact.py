"""Contact: the arm comes slowly to the table, to itself and to obstacles, and presses only lightly.

kinematics/contact/proximity.py has the rules.
"""

import math
from collections.abc import Mapping, Sequence

from so101_governor.core.config import Push
from so101_governor.core.decision import Cause, Clamp
from so101_governor.core.limits.limit import JointLimit, PathLimit, Proposal
from so101_governor.core.state import ArmState, Interval, Target


class ContactPushLimit(JointLimit):
    """Keeps the command near a joint that closes a gap. A path waits only for one that lags."""

    back_off = 1.0  # a joint that lands, or that others pry away, is left with too long a lead

    @property
    def enabled(self) -> bool:
        """Whether the guard is on, and the arm obeys us."""
        return self.config.contact is not None and not self.settings.shadow

    def intervals(self, state: ArmState, target: Target) -> Mapping[int, Interval]:
        """Return an interval for each joint whose goal would press too hard."""
        bounds = {}
        for i, (end, _, late) in self._pressed(state, target).items():
            joint, last = self.settings.joint[self.settings.joints[i]], state.command[i]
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
        if not ((arm := state.measured) and (near := state.proximity)):
            return {}
        return near.limit_push(target.goal, state.command, arm, state.measured_velocity)


class ContactSpeedLimit(PathLimit):
    """Shortens a step that closes a gap too fast."""

    @property
    def enabled(self) -> bool:
        """Whether the arm has shapes, and the guard is on."""
        return self.config.contact is not None

    def shorten(self, state: ArmState, target: Target, end: Sequence[float]) -> Proposal | None:
        """Judge the step from the measured arm; if none obeys us, from the command alone."""
        obeyed = state.measured and not self.settings.shadow
        arm, velocity = (state.measured, state.measured_velocity) if obeyed else (state.command, ())
        assert state.proximity is not None
        positions, bodies = state.proximity.limit_speed(
            state.command, end, arm, velocity, target.dt, bool(target.in_line)
        )
        return Proposal(positions, [Clamp(bodies, Cause.CONTACT)]) if bodies else None
