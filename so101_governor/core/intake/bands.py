"""The reject band: which steps are jumps, and how long input must be steady after one."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from so101_governor.core.decision import Reason
from so101_governor.core.geometry import Pose, angle_between, clamp

# Two jumps this close together are a diverging source rather than a spike.
REPEAT_WINDOW = 0.5  # s
# The governor takes frame counts as frames of a source with this period. Counted as they come,
# a fast publisher that repeats itself would be believed too soon, and a slow policy too late.
REFERENCE_PERIOD = 1 / 30  # s
MIN_FRAMES = 3
# So that a 30 Hz source waits N frames and not N + 1, whichever way its times are rounded.
WAIT_SLACK = 1e-4  # s

Term = float | None


class RejectBand:
    """A step is a jump if it exceeds `clamp(velocity * dt, min_step, max_step)`.

    `max_step` is there because dt grows while frames are rejected, so that velocity alone would
    let a sustained flip in. `min_step` is there because a fast publisher that repeats a slower
    source makes honest steps over a tiny dt. A term that is 0 or None is off.
    """

    def __init__(self, velocity: Term, min_step: Term, max_step: Term, grace: float = 0.0) -> None:
        self._velocity, self._grace = velocity or math.inf, grace
        self._min_step, self._max_step = min_step or 0.0, max_step or math.inf

    @classmethod
    def of_joints(cls, s: Any, grace: float = 0.0) -> "RejectBand":
        """Return the band of `Settings` or of a `RateLimiterConfig`, which share their names."""
        return cls(s.reject_joint_velocity, s.reject_min_step, s.reject_max_step, grace)

    def largest_step(self, dt: float) -> float:
        """Return the largest step over `dt` > 0 seconds, doubled up to `grace`, that is no jump."""
        dt = dt if dt >= self._grace else min(2 * dt, self._grace)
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


class Wait(NamedTuple):
    """How long a run of frames must last: both this many frames and this many seconds."""

    frames: float
    seconds: float = -math.inf

    @classmethod
    def timed(cls, frames: int) -> "Wait":
        """Return the wait for `frames` of a 30 Hz source, at any rate."""
        return cls(MIN_FRAMES, frames * REFERENCE_PERIOD - WAIT_SLACK)


NEVER = Wait(math.inf)
AT_ONCE = Wait(0)


class Debounce:
    """Follows runs of frames that agree, none being a jump from the one before.

    A run far from the last accepted input becomes a new target after `new_target`, so that a
    source which really moved is not refused for ever. A run near it is followed at once after one
    jump, and after `recovery` if jumps came in quick succession, because a diverging solver
    sometimes lands near its last good answer. That hysteresis ends when a frame is accepted.
    """

    def __init__(self, new_target: Wait, recovery: Wait) -> None:
        self.new_target = new_target
        self.recovery = recovery
        self._last_jump = -math.inf
        self._unsteady = False
        self._run_is_far = False
        self._run_frames = 0
        self._run_start = 0.0

    def judge(self, far: bool, agrees: bool, now: float) -> Reason | None:
        """Return why a frame is refused that is `far` from the last accepted, or follows a refusal.

        It `agrees` if the frame before it was refused, and it is no jump from that one.
        """
        if not agrees or far != self._run_is_far:
            self._run_is_far, self._run_frames = far, 0
            self._run_start = now if far else max(self._last_jump, now - REFERENCE_PERIOD)
        self._run_frames += 1
        if far:
            self.count_jump(now)
            return None if self._lasted(self.new_target, self._run_frames - 1, now) else Reason.JUMP
        settled = not self._unsteady or self._lasted(self.recovery, self._run_frames, now)
        return None if settled else Reason.UNSETTLED

    def count_jump(self, now: float) -> None:
        """Hold a frame that was too far away against the source."""
        self._unsteady = self._unsteady or now - self._last_jump <= REPEAT_WINDOW
        self._last_jump = now

    def restore(self) -> None:
        """Note that a frame was accepted."""
        self._unsteady = False

    def _lasted(self, wait: Wait, frames: int, now: float) -> bool:
        return frames >= wait.frames and now - self._run_start >= wait.seconds
