"""The guards of the scorecard, each behind the entries of a `Governor` that a replay calls."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from peers import IsaacJoints

from so101_governor.core.config import Config
from so101_governor.core.decision import Band, Decision
from so101_governor.core.governor import Governor
from so101_governor.core.settings import SERVO_VELOCITY, UNMODELLED_VELOCITY
from so101_governor.model.parameter_file import read_parameters

# A limiter that adds a step to its last output returns its input only to rounding.
UNTOUCHED = 1e-9  # rad


class NoGuard:
    """A bare relay, and what all the peers get for nothing from the hardware behind them."""

    next_tick = math.inf  # the peers have no timer

    def __init__(self, config: Config) -> None:
        self.settings = config.settings
        self.measured: Sequence[float] = ()

    def limit(self, target: Sequence[float], now: float) -> Sequence[float]:
        """Return what this guard sends."""
        return target

    def joint_command(
        self, names: Sequence[str], target: Sequence[float], stamp: float, now: float, _: float
    ) -> Decision:
        """The controller drops an array that is not finite, and a servo has only one turn."""
        output = self.limit(target, now)
        if not math.isfinite(sum(output)):
            return Decision(band=Band.REJECTED)
        untouched = all(abs(a - b) <= UNTOUCHED for a, b in zip(output, target, strict=True))
        positions = [min(max(position, -math.pi), math.pi) for position in output]
        return Decision(positions, band=Band.PASSED if untouched else Band.CLAMPED)

    def feedback(self, names: Sequence[str], positions: Sequence[float], now: float) -> Decision:
        """Take the measured arm."""
        self.measured = positions
        return Decision()

    def tick(self, now: float) -> Decision:
        """Do nothing."""
        return Decision()


class RelativeCap(NoGuard):
    """The rule of LeRobot's `max_relative_target`: no goal further than `cap` from its joint."""

    def __init__(self, config: Config, cap: float) -> None:
        super().__init__(config)
        self._cap = cap

    def limit(self, target: Sequence[float], now: float) -> Sequence[float]:
        """Cap each joint."""
        pairs = zip(target, self.measured, strict=True)
        return [min(max(goal, at - self._cap), at + self._cap) for goal, at in pairs]


class Isaac(NoGuard):
    """Isaac Teleop's own `JointRateLimiter`, with our limits for an arm with no model in space."""

    def __init__(self, config: Config, reject: float, patience: int | None) -> None:
        super().__init__(config)
        self._limiter = IsaacJoints(
            self.settings.joints,
            max_joint_velocity=UNMODELLED_VELOCITY,
            joint_velocity_overrides={self.settings.gripper_joint: SERVO_VELOCITY},
            reject_joint_velocity=reject,
            max_consecutive_rejections=patience,
        )

    def limit(self, target: Sequence[float], now: float) -> Sequence[float]:
        """Take one step."""
        return self._limiter.step(target, now)


class Guard(NamedTuple):
    """What makes a guard from a configuration, and the parameters of that configuration."""

    make: Callable[[Config], Any]
    parameters: Mapping[str, object] = {}


FAST = read_parameters(Path(__file__).resolve().parents[2] / "config" / "fast.yaml")
NO_CONTACT = {"contact.enabled": False}
UNGUARDED, OURS = "no guard", "so101_governor"
GUARDS = {
    UNGUARDED: Guard(NoGuard),
    # As far as a command leads the arm in healthy teleoperation, and a cautious 10 degrees.
    "LeRobot, 0.5 rad": Guard(partial(RelativeCap, cap=0.5)),
    "LeRobot, 0.17 rad": Guard(partial(RelativeCap, cap=math.radians(10.0))),
    # Our reject velocity, and the strictest that clears the fastest hands, holding for ever.
    "Isaac, as ours": Guard(partial(Isaac, reject=20.0, patience=30)),
    "Isaac, strict": Guard(partial(Isaac, reject=10.0, patience=None)),
    OURS: Guard(Governor),
    "ours, fast.yaml": Guard(Governor, FAST),
}
# For honest motion, where the contact guard has a cost that no peer has.
WITHOUT_CONTACT = {
    "ours, no contact guard": Guard(Governor, NO_CONTACT),
    "ours, fast.yaml, no contact guard": Guard(Governor, {**FAST, **NO_CONTACT}),
}
