"""Contact: the arm comes slowly to the table and to itself, and presses only lightly.

kinematics/contact/guard.py has the rules.
"""

import math
from collections.abc import Mapping, Sequence

from so101_governor.core.config import Config, Proximity
from so101_governor.core.decision import Cause, Clamp
from so101_governor.core.limits.limit import JointLimit, PathLimit, Proposal
from so101_governor.core.state import ArmState, Interval, Target


class ContactPushLimit(JointLimit):
    """Keeps the command near a joint that closes a gap. It holds up no other joint, and no path."""

    @property
    def enabled(self) -> bool:
        """Whether the guard is on, and the arm obeys us."""
        return self.config.contact is not None and not self.settings.shadow

    def intervals(self, state: ArmState, target: Target) -> Mapping[int, Interval]:
        """Return an interval for each joint whose goal would press too hard."""
        if not state.measured:
            return {}
        near, bounds = _near(self.config, state, state.measured), {}
        for i, goal in enumerate(target.goal):
            end, bodies = near.limit_push(i, goal, *_motion(state))
            if bodies:
                low, high = (-math.inf, end) if end < goal else (end, math.inf)
                bounds[i] = low, high, Cause.PUSH
        return bounds

    def give(self, state: ArmState, i: int) -> float:
        """Go with a joint that the others pry away from its command, or its push would grow."""
        speed = state.measured_velocity[i]
        return abs(speed) if speed * (state.command[i] - state.measured[i]) < 0.0 else 0.0

    def reasons(self, state: ArmState, target: Target, i: int) -> Sequence[Clamp]:
        """Name the bodies that the joint would press together."""
        near = _near(self.config, state, state.measured)
        _, bodies = near.limit_push(i, target.goal[i], *_motion(state))
        return [Clamp(bodies, Cause.CONTACT)]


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
        positions, bodies = _near(self.config, state, arm).limit_speed(
            state.command, end, arm, velocity, target.dt, bool(target.in_line)
        )
        return Proposal(positions, [Clamp(bodies, Cause.CONTACT)]) if bodies else None


def _near(config: Config, state: ArmState, arm: Sequence[float]) -> Proximity:
    assert config.contact is not None
    near = state.proximity
    return near if near and near.covers(arm) else config.contact.around(arm)


def _motion(state: ArmState) -> tuple[Sequence[float], Sequence[float], Sequence[float]]:
    return state.command, state.measured, state.measured_velocity
