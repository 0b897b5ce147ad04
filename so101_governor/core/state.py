"""The two values that a step is made from: how the arm stands, and where it is wanted.

Positions are in radians, in joint space and in the order of `Settings.joints`. Times are seconds
on the receiver's clock.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from so101_governor.core.config import Proximity, Solution
from so101_governor.core.decision import Cause, Clamp
from so101_governor.core.geometry import Pose
from so101_governor.core.token_bucket import TokenBuckets

Positions = tuple[float, ...]


class Cap(NamedTuple):
    """The furthest that a stalled joint's command may go.

    Attributes:
        position: The cap.
        stood: Where the joint stood.
        direction: +1 or -1: the way that it pushes.
        displaced: Something moved the joint away from its command, rather than stopping it short.
        why: The evidence, if that came from outside the governor.
    """

    position: float
    stood: float
    direction: float
    cause: Cause
    displaced: bool
    why: str = ""


class ArmState(NamedTuple):
    """All that references and limits may know of the arm. Only `Motion` makes a new one.

    Attributes:
        command: The last command; empty before the first.
        velocity: The speed of the step that led to it, in rad/s.
        time: When that step was taken.
        holds: Whether the controller can be taken to hold `command` still.
        measured: The measured arm; empty while there is none to believe.
        buckets: The joints' velocity limiter.
        caps: The stalled joints, by index.
        displaced: The joints that something else has moved, until the arm is seen to obey again.
        shaking: The joints whose targets reverse faster than any hand, and those targets smoothed.
        measured_velocity: The measured arm's speed, in rad/s, while the contact guard is on.
        proximity: What the arm was last found to be near, likewise.
    """

    command: Positions
    velocity: Positions
    time: float
    holds: bool
    measured: Positions
    buckets: TokenBuckets
    caps: Mapping[int, Cap]
    displaced: frozenset[int] = frozenset()
    shaking: Mapping[int, float] = {}
    measured_velocity: Positions = ()
    proximity: Proximity | None = None


class View(NamedTuple):
    """The arm as a display shows it.

    Attributes:
        refused: The last joint positions or pose that a frame or a step did not get in full.
    """

    measured: Positions
    command: Positions
    refused: Sequence[float] | Pose
    refused_at: float


class Target(NamedTuple):
    """A request for one step: to be at `goal` by `now`, with `dt` seconds to get there.

    Attributes:
        clamps: The limits that the reference has applied already.
        solution: What inverse kinematics made of a pose. The goal is then only its next step.
        leeway: The time that the velocity limit allows, if more than `dt`. It has its own budget.
        wanted: What the source asks for, if `goal` is only a waypoint toward that; else empty.
        stops_at: Where each joint is expected to come to rest, to brake for; empty if not known.
        straight: The path matters, so a limit slows all joints together instead of one by one.
        apart: A joint that keeps its own pace all the same.
        partial: It is only a part of what is wanted, so arriving does not end the engage ramp.
        quiet: No frame asked for this step, so nothing is sent if nothing moves.
        relief: It only takes stalled joints back toward where they stand.
        lain: Where the arm has lain, if it is on its way back. The joints' ranges reach that far.
    """

    goal: Sequence[float]
    dt: float
    now: float
    clamps: Sequence[Clamp] = ()
    solution: Solution | None = None
    leeway: float = 0.0
    wanted: Sequence[float] = ()
    stops_at: Sequence[float] = ()
    straight: bool = False
    apart: int | None = None
    partial: bool = False
    quiet: bool = False
    relief: bool = False
    lain: Sequence[float] = ()
