"""Debouncing: how long input must be steady after a jump before it is followed again."""

import math
from typing import NamedTuple

from so101_governor.core.decision import Reason

# Two jumps this close together are a diverging source rather than a spike.
REPEAT_WINDOW = 0.5  # s
# The governor takes frame counts as frames of a source with this period. Counted as they come,
# a fast publisher that repeats itself would be believed too soon, and a slow policy too late.
REFERENCE_PERIOD = 1 / 30  # s
MIN_FRAMES = 3
# So that a 30 Hz source waits N frames and not N + 1, whichever way its times are rounded.
WAIT_SLACK = 1e-4  # s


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
