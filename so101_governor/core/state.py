"""What a step is made from: how the arm stands, what it is near, and where it is wanted.

Positions are in radians, in joint space and in the order of `Settings.joints`. Times are seconds
on the receiver's clock.
"""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple, Protocol

from so101_governor.core.decision import Cause, Clamp
from so101_governor.core.token_bucket import TokenBuckets

Positions = tuple[float, ...]
Interval = tuple[float, float, Cause]  # the lowest and the highest command allowed, and why


class ArmState(NamedTuple):
    """All that references and limits may know of the arm. Only `Motion` makes one."""

    command: Positions  # the last; empty before the first
    velocity: Positions  # rad/s, of the step that led to it
    time: float  # when that step was taken
    measured: Positions  # empty while there is none to believe
    measured_velocity: Sequence[float]  # rad/s
    buckets: TokenBuckets  # the velocity limiter of the joints
    links: TokenBuckets  # and that of the links
    leads: Mapping[int, Interval]  # how far each joint's command may be from it, by index
    shaking: Mapping[int, float]  # the smoothed targets of joints that reverse faster than any hand
    # These two are only for the limits.
    proximity: "Proximity | None" = None  # what the arm is near, while the contact guard is on
    boxes_around: Collection[str] = ()  # the keep-out boxes that have appeared around it

    def momentum(self, now: float) -> Positions:
        """Return `velocity`, or zero once even the longest step between frames is overdue."""
        overdue = now - self.time > 1.5 * self.buckets.capacity
        return (0.0,) * len(self.velocity) if overdue else self.velocity


class Target(NamedTuple):
    """A request for one step: to be at `goal` by `now`, with `dt` seconds to get there."""

    goal: Sequence[float]
    dt: float
    now: float
    clamps: Sequence[Clamp] = ()  # the limits that the reference has applied already
    budget: float = 0.0  # the time that the speed limits allow, if more than `dt`
    wanted: Sequence[float] = ()  # what the source asks for, if `goal` is only a waypoint to that
    beyond: Sequence[float] = ()  # where it leads on to, if that is only a guess
    stops_at: Sequence[float] = ()  # where each joint is expected to come to rest, to brake for
    in_line: Collection[int] = ()  # the joints whose path matters: a limit on one slows them all
    pending: Collection[int] = ()  # those that have not arrived, as `goal` is not their last word
    rest: Sequence[float] = ()  # a pose that the joints' ranges stretch to, as the arm lay there


class Push(NamedTuple):
    """The furthest command of a joint that closes a gap, and whether it only lags behind that."""

    end: float
    bodies: str
    late: bool


class Proximity(Protocol):
    """The gaps between the arm's bodies, and to the table, for poses near one pose."""

    def covers(self, positions: Sequence[float]) -> bool:
        """Return whether these positions are near enough."""

    def limit_push(self, state: ArmState, target: Target) -> dict[int, Push]:
        """Return how far each joint's command may go that `target` would press, and on what."""

    def limit_speed(
        self, state: ArmState, target: Target, end: Sequence[float]
    ) -> tuple[Sequence[float], str]:
        """Return where a step to `end` may end, and the two bodies that shorten it ("")."""

    def squeezes(self, leads: Sequence[float]) -> bool:
        """Return whether a command that leads by so much may hold something to the other arm."""

    def pressing(self, bodies: str) -> str:
        """Say what it means that the arm is held back between these two bodies."""

    def misfit(self, positions: Sequence[float]) -> str:
        """Say why a real arm could not be at these positions, which it covers, or return ""."""
