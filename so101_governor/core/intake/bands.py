"""The reject band: which steps of the input are jumps, for joints and for poses."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from so101_governor.core.geometry import Pose, angle_between, clamp

# Lets a step limit equal velocity * max_dt, although the product is rounded.
ROUNDING = 1e-9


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
    """Finds jumps of position or of orientation between poses."""

    def __init__(self, linear: RejectBand, angular: RejectBand) -> None:
        self.linear = linear
        self.angular = angular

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


def joint_jumps(limits: Any, names: Sequence[str]) -> JointJumps:
    """Return the joint band of `Settings` or of a `RateLimiterConfig`, which share their names."""
    band = RejectBand(limits.reject_joint_velocity, limits.reject_min_step, limits.reject_max_step)
    return JointJumps(band, names, exempt=limits.gripper_joint)


def pose_jumps(limits: Any) -> PoseJumps:
    """Return the pose bands of `Settings` or of a `RateLimiterConfig`."""
    return PoseJumps(
        RejectBand(
            limits.reject_linear_velocity,
            limits.reject_min_linear_step,
            limits.reject_max_linear_step,
        ),
        RejectBand(
            limits.reject_angular_velocity,
            limits.reject_min_angular_step,
            limits.reject_max_angular_step,
        ),
    )


def band_conflicts(values: Mapping[str, Any], joint_velocities: Sequence[str]) -> Iterator[str]:
    """Yield a message for each way in which a reject band lies inside its clamp band.

    Args:
        values: The limits, by parameter name.
        joint_velocities: The names in `values` of the single joints' clamp velocities.
    """
    min_dt, nominal_dt, max_dt = values["min_dt"], values["nominal_dt"], values["max_dt"]
    if not min_dt <= nominal_dt <= max_dt:
        yield (
            f"min_dt, nominal_dt and max_dt are {min_dt:g}, {nominal_dt:g} and {max_dt:g};"
            " each must be at most the next"
        )
    for clamps, velocity, step in (
        (["max_joint_velocity", *joint_velocities], "reject_joint_velocity", "reject_{}_step"),
        (["max_linear_velocity"], "reject_linear_velocity", "reject_{}_linear_step"),
        (["max_angular_velocity"], "reject_angular_velocity", "reject_{}_angular_step"),
    ):
        clamp = max(clamps, key=values.__getitem__)
        least, most = step.format("min"), step.format("max")
        for name, floor, source in (
            (velocity, values[clamp], clamp),
            (most, values[clamp] * max_dt, f"{clamp} * max_dt"),
            (most, values[least] or 0.0, least),
        ):
            if values[name] and values[name] < floor - ROUNDING:
                yield f"{name} is {values[name]:g}; it must be 0 or at least {source} = {floor:g}"
