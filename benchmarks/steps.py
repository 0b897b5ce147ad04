"""One step of each limiter and of the whole Governor, beside Isaac Teleop's limiters.

Rounds alternate between the two, on the same frames at 100 Hz, with rejection on. Isaac Teleop is
timed at its innermost function with the inputs already loaded, which spares it its graph.
"""

import math
import sys
from collections import Counter
from collections.abc import Callable
from time import perf_counter_ns
from typing import Any

from peers import IsaacJoints, IsaacPoses

from benchmarks.ratios import report
from so101_governor import (
    Band,
    EePoseRateLimiter,
    Governor,
    JointRateLimiter,
    RateLimiterConfig,
    load_config,
)
from so101_governor.core.settings import SO101_JOINTS

ROUNDS = 21
FRAMES = 2000
NAMES = list(SO101_JOINTS)
LIMITS: dict[str, Any] = {
    "max_joint_velocity": 3.0,
    "reject_joint_velocity": 20.0,
    "max_linear_velocity": 1.0,
    "reject_linear_velocity": 3.0,
    "max_angular_velocity": 6.0,
    "reject_angular_velocity": 20.0,
}
# Given a frame's time, gets ready and returns the call to be timed, with its arguments.
Stepper = Callable[[float], tuple[Callable[..., object], tuple[Any, ...]]]


def joints(t: float) -> list[float]:
    """Return a leader's joints in free air, which peak at 1.2 rad/s."""
    middle = (0.0, -0.4, 0.0, 0.3, 0.0, 0.5)
    return [at + 0.3 * math.sin(4.0 * t + i) for i, at in enumerate(middle)]


def pose(t: float) -> tuple[list[float], list[float]]:
    """Return a hand's position and orientation."""
    angle = 0.3 * math.sin(2.0 * t)
    position = [0.3 + 0.05 * math.sin(t), 0.1 * math.sin(2.0 * t), 0.2]
    return position, [0.0, math.sin(angle), 0.0, math.cos(angle)]


def isaac(peer: IsaacJoints | IsaacPoses, frame: Callable[[float], tuple[Any, ...]]) -> Stepper:
    """Step one of Isaac Teleop's limiters."""

    def ready(t: float) -> tuple[Callable[..., object], tuple[Any, ...]]:
        peer.load(*frame(t))
        return peer.limiter._compute_fn, (peer.inputs, peer.outputs, peer.context(t))

    return ready


def governor(bands: Counter[Band | None]) -> Stepper:
    """Step a Governor with its defaults, whose follower obeys at once. Counts its `bands`."""
    whole = Governor(load_config())

    def step(measured: list[float], target: list[float], t: float) -> None:
        whole.feedback(NAMES, measured, t)
        bands[whole.joint_command(NAMES, target, t, t).band] += 1

    return lambda t: (step, (joints(t - 0.01), joints(t), t))


def mean_us(ready: Stepper, first: int) -> float:
    """Return the mean time of one round's steps."""
    total = 0
    for k in range(first, first + FRAMES):
        call, arguments = ready(1.0 + k / 100)
        start = perf_counter_ns()
        call(*arguments)
        total += perf_counter_ns() - start
    return total / FRAMES / 1000


def compare(work: str, ours: Stepper, theirs: Stepper, at_most: float | None) -> bool:
    """Time both in turn, and print the ratio."""
    rounds = [(mean_us(ours, k * FRAMES), mean_us(theirs, k * FRAMES)) for k in range(ROUNDS)]
    return report(work, *zip(*rounds, strict=True), at_most)


def main() -> int:
    """Run the three comparisons."""
    config = RateLimiterConfig(**LIMITS)
    joint_step, pose_step = JointRateLimiter(NAMES, config).step, EePoseRateLimiter(config).step

    def isaac_joints() -> Stepper:
        return isaac(IsaacJoints(NAMES, **LIMITS), lambda t: (joints(t),))

    bands: Counter[Band | None] = Counter()
    results = [
        compare("JointRateLimiter", lambda t: (joint_step, (joints(t), t)), isaac_joints(), 1 / 3),
        compare(
            "EePoseRateLimiter",
            lambda t: (pose_step, (*pose(t), t)),
            isaac(IsaacPoses(**LIMITS), pose),
            1 / 3,
        ),
        # It does far more than a limiter. What it may cost is set by the round trip, in node.py.
        compare("Governor, a joint frame and its feedback", governor(bands), isaac_joints(), None),
    ]
    shares = (f"{100 * bands[band] / bands.total():.1f} % {band}" for band in Band)
    print(f"The Governor's frames: {', '.join(shares)}")
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
