"""Follows the measured joints of a second arm, whose last pose stands if it falls silent."""

import math
from collections.abc import Sequence

from so101_governor.core.config import OTHER_ARM, Config
from so101_governor.core.monitors.feedback import Feedback

STILL = 0.1  # rad/s, which a tick of its encoders does not reach
MOVED = 0.01  # rad, which is 4 mm at its hand


class OtherArm:
    """Takes its samples as ours are taken, so that one bad reading changes nothing."""

    def __init__(self, config: Config) -> None:
        self.pose: tuple[Sequence[float], Sequence[float]] | None = None  # positions, and speeds
        self.feedback, self.config, self._heard = Feedback(config), config, False

    def update(self, names: Sequence[str], values: Sequence[float], now: float) -> None:
        """Take a sample, in its controller's space. `pose` stays as it is for a slight change."""
        feedback, self._heard = self.feedback, True
        if feedback.update(self.config.as_ours(tuple(names)), values, now):
            at, velocity = feedback.positions, [v * (abs(v) > STILL) for v in feedback.velocity]
            was, speeds = self.pose or ((), ())
            if not was or math.dist(was, at) >= MOVED or any(velocity) != any(speeds):
                self.pose = at, velocity

    def expire(self, now: float) -> None:
        """Take a silent arm to stand still."""
        if last := self.feedback.expire(now):
            self.pose = last, [0.0] * len(last)

    @property
    def warning(self) -> str:
        """Why it is not known where the other arm is, or ""."""
        if not self.config.settings.other_arm.given:
            return f"{OTHER_ARM} is ignored; set other_arm.x, .y, .z and .yaw" * self._heard
        if self.feedback.positions:
            return ""
        cause = f"cannot be used: {problem}" if (problem := self.feedback.problem) else "is silent"
        return f"{OTHER_ARM} {cause}; " + ("its last pose stands" if self.pose else "it is unseen")
