"""The two values that a step is made from: how the arm stands, and where it is wanted.

Positions are in radians, in joint space and in the order of `Settings.joints`. Times are seconds
on the receiver's clock.
"""

import math
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from so101_governor.core.config import Proximity
from so101_governor.core.decision import Cause, Clamp
from so101_governor.core.settings import Settings
from so101_governor.core.token_bucket import TokenBuckets

Positions = tuple[float, ...]
Interval = tuple[float, float, Cause]  # the lowest and the highest command allowed, and why


class Row(NamedTuple):
    """What sets one joint apart from the others. A limit that is off is infinite.

    Attributes:
        low, high: Its range.
        max_lead: How far the command may lead it.
        standing_lead: How far, while it is not seen to move.
        grip: The lead with which it may go on holding something; 0 for an arm joint.
        backs_off: Whether it is backed off, once it has pushed harder for `stall_time`.
        push_cause: What to call that.
    """

    name: str
    low: float
    high: float
    max_lead: float
    standing_lead: float
    grip: float
    backs_off: bool
    stall_time: float
    push_cause: Cause


def rows(s: Settings) -> list[Row]:
    """Return each joint's row."""
    table = []
    for name, joint in s.joint.items():
        grips = name == s.gripper_joint
        grip = (s.max_squeeze or math.inf) if grips else 0.0
        standing = max(s.stall_error or math.inf, grip) if s.max_lead else math.inf
        lead = max(s.max_lead or math.inf, grip)
        backs_off = bool(s.max_squeeze if grips else s.stall_error)
        cause = Cause.SQUEEZE if grips else Cause.PUSH
        ends = joint.min_position, joint.max_position
        table.append(
            Row(name, *ends, lead, min(standing, lead), grip, backs_off, s.stall_time, cause)
        )
    return table


class ArmState(NamedTuple):
    """All that references and limits may know of the arm. Only `Motion` makes a new one.

    Attributes:
        command: The last command; empty before the first.
        velocity: The speed of the step that led to it, in rad/s.
        time: When that step was taken.
        holds: Whether the controller can be taken to hold `command` still.
        measured: The measured arm; empty while there is none to believe.
        buckets, links: The velocity limiters of the joints, and of the links.
        leads: How far each joint's command may be from it, by index.
        shaking: The joints whose targets reverse faster than any hand, and those targets smoothed.
        measured_velocity: The measured arm's speed, in rad/s.
        proximity: What the arm is near, for the limits, while the contact guard is on.
        boxes_around: The keep-out boxes that have appeared around it, likewise.
    """

    command: Positions
    velocity: Positions
    time: float
    holds: bool
    measured: Positions
    buckets: TokenBuckets
    links: TokenBuckets
    leads: Mapping[int, Interval]
    shaking: Mapping[int, float] = {}
    measured_velocity: Positions = ()
    proximity: Proximity | None = None
    boxes_around: Collection[str] = ()


class Target(NamedTuple):
    """A request for one step: to be at `goal` by `now`, with `dt` seconds to get there.

    Attributes:
        clamps: The limits that the reference has applied already.
        budget: The time that the speed limits allow, if more than `dt`.
        wanted: What the source asks for, if `goal` is only a waypoint toward that; else empty.
        beyond: Where it leads on to, where that is only a guess; else empty.
        stops_at: Where each joint is expected to come to rest, to brake for; empty if not known.
        in_line: The joints whose path matters, so that a limit on one slows them all.
        pending: The joints of which `goal` is not the last word, so that they have not arrived.
        rest: A pose outside the joints' ranges that they stretch to, as the arm has lain there.
    """

    goal: Sequence[float]
    dt: float
    now: float
    clamps: Sequence[Clamp] = ()
    budget: float = 0.0
    wanted: Sequence[float] = ()
    beyond: Sequence[float] = ()
    stops_at: Sequence[float] = ()
    in_line: Collection[int] = ()
    pending: Collection[int] = ()
    rest: Sequence[float] = ()
