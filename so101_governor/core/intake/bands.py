"""The reject band: which steps of the input are jumps, for joints and for poses."""

import math
from collections.abc import Sequence
from typing import Any

from so101_governor.core.geometry import Pose, angle_between, clamp


class RejectBand:
    """A step is a jump if it exceeds `clamp(velocity * dt, min_step, max_step)`.

    `max_step` is there because dt grows while frames are rejected, so that velocity alone would
    let a sustained flip in. `min_step` is there because a fast publisher that repeats a slower
    source makes honest steps over a tiny dt. A term that is 0 or None is off.
    """

    def __init__(
        self, velocity: float | None, min_step: float | None, max_step: float | None
    ) -> None:
        self._velocity = velocity or math.inf
        self._min_step = min_step or 0.0
        self._max_step = max_step or math.inf

    @classmethod
    def of_joints(cls, s: Any) -> "RejectBand":
        """Return the band of `Settings` or of a `RateLimiterConfig`, which share their names."""
        return cls(s.reject_joint_velocity, s.reject_min_step, s.reject_max_step)

    def largest_step(self, dt: float) -> float:
        """Return the largest step over `dt` > 0 seconds that is not a jump."""
        return clamp(self._velocity * dt, self._min_step, self._max_step)


class JointJumps:
    """Finds jumps between joint vectors. The `exempt` joint never causes one."""

    def __init__(self, band: RejectBand, names: Sequence[str], exempt: str = "") -> None:
        self._largest_step = band.largest_step
        self._joints = [(i, name) for i, name in enumerate(names) if name != exempt]

    def find(self, before: Sequence[float], after: Sequence[float], dt: float) -> str:
        """Return the jump from `before` to `after` in words, or "" if there is none."""
        limit = self._largest_step(dt)
        if math.dist(before, after) <= limit:  # no one joint is further than the whole vector
            return ""
        step, i, name = max(
            ((abs(after[i] - before[i]), i, name) for i, name in self._joints), default=(0, 0, "")
        )
        if step <= limit:
            return ""
        return (
            f"{name} jumped {step:.3f} rad, from {before[i]:.3f} to {after[i]:.3f},"
            f" where {limit:.3f} is allowed"
        )


class PoseJumps:
    """Finds jumps of position or of orientation. `s` is as for `RejectBand.of_joints`."""

    def __init__(self, s: Any) -> None:
        self.linear = RejectBand(
            s.reject_linear_velocity, s.reject_min_linear_step, s.reject_max_linear_step
        )
        self.angular = RejectBand(
            s.reject_angular_velocity, s.reject_min_angular_step, s.reject_max_angular_step
        )

    def find(self, before: Pose, after: Pose, dt: float) -> str:
        """Return the jump from `before` to `after` in words, or "" if there is none."""
        step, limit = math.dist(before.position, after.position), self.linear.largest_step(dt)
        if step > limit:
            return f"the position jumped {step:.3f} m, where {limit:.3f} is allowed"
        step = angle_between(before.orientation, after.orientation)
        limit = self.angular.largest_step(dt)
        if step > limit:
            return f"the orientation jumped {step:.3f} rad, where {limit:.3f} is allowed"
        return ""
