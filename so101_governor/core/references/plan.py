"""A trajectory that has been judged whole: its curve, and the way by which the arm gets onto it."""

from bisect import bisect_right
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from operator import sub
from typing import NamedTuple

from so101_governor.core.decision import Clamp
from so101_governor.core.geometry import clamp, part_of
from so101_governor.core.settings import Settings

# The most that velocities may bend the curve beyond the waypoints on either side. It is the
# waypoints that were judged, so a wrong velocity must not take the arm anywhere else.
MAX_OVERSHOOT = 0.05  # rad

# One trajectory takes over from another in at least this time, which is short beside a policy's
# chunk and long beside the 0.1 s in which a servo changes its speed by 0.8 rad/s.
BLEND_TIME = 0.3  # s


class Waypoint(NamedTuple):
    """Where some joints are to be at a time. Without `velocities`, the way there is straight."""

    time: float
    positions: Sequence[float]
    velocities: Sequence[float] = ()


class Spline:
    """Joins waypoints whose times rise, by cubics if they give velocities. Outside it rests."""

    def __init__(self, points: Sequence[Waypoint]) -> None:
        self.points = points
        self._times = [point.time for point in points]
        self.start, self.end = self._times[0], self._times[-1]

    def at(self, time: float) -> Sequence[float]:
        """Return the positions at `time`. At a waypoint they are its own, bit for bit."""
        following = bisect_right(self._times, time)
        before = self.points[max(following - 1, 0)]
        if time <= before.time or following == len(self.points):
            return before.positions
        after = self.points[following]
        span = after.time - before.time
        share = (time - before.time) / span
        if not (before.velocities and after.velocities):
            return part_of(before.positions, after.positions, share)
        rows = zip(*before[1:], *after[1:], strict=True)
        return [_cubic(a, b, va * span, vb * span, share) for a, va, b, vb in rows]


def slope(curve: Callable[[float], Sequence[float]], time: float) -> list[float]:
    """Return the velocities of `curve` just after `time`."""
    moment = 1e-6
    pairs = zip(curve(time), curve(time + moment), strict=True)
    return [(then - now) / moment for now, then in pairs]


def _cubic(a: float, b: float, slope_a: float, slope_b: float, share: float) -> float:
    """A Hermite segment in Bezier form, in which it never leaves the span of its control points."""
    low, high = min(a, b) - MAX_OVERSHOOT, max(a, b) + MAX_OVERSHOOT
    first, second = clamp(a + slope_a / 3, low, high) - a, clamp(b - slope_b / 3, low, high) - a
    rest = 1.0 - share
    return a + 3 * rest * share * (rest * first + share * second) + share**3 * (b - a)


@dataclass(frozen=True)
class Plan:
    """What one message asks for."""

    joints: Sequence[int]  # the indices of those that it names, in its own order
    spline: Spline  # their positions, against the seconds since `arrival`
    arrival: float
    notice: float  # the time that the sender allowed for reaching the first point still due
    is_path: bool  # the way matters; a streamed point only says where to be
    clamps: Sequence[Clamp]  # the limits that its waypoints show that it will meet
    origin: Sequence[float] = ()  # the command, of all joints, when it came; empty if it engages

    def at(self, now: float) -> dict[int, float]:
        """Return where each joint would be at `now`, by index, if nothing slowed it."""
        return dict(zip(self.joints, self.spline.at(now - self.arrival), strict=True))

    def rushes(self, i: int, step: float, settings: Settings) -> bool:
        """Whether its notice is too short for joint `i` to take `step` within its speed limit."""
        return abs(step) > settings.by_index[i].max_velocity * self.notice


class Route:
    """A plan, joined to the arm: it starts at the `command` of its joints, at the time `start`.

    An arm at rest, which has no `velocity`, goes straight to where the plan begins, slowly if the
    plan leaves too little time for that, and the plan waits. An arm in motion cannot wait without a
    jolt, so there the plan starts at once, and the difference in position and velocity fades out.
    """

    def __init__(
        self, plan: Plan, command: Sequence[float], velocity: Sequence[float], settings: Settings
    ) -> None:
        spline = self._spline = plan.spline
        due = self._joined = max(spline.start, 0.0)
        first, several = spline.at(due), len(spline.points) > 1
        self.start = self._fade_time = 0.0
        origin = Waypoint(0.0, command, [0.0] * len(command))
        steps = zip(plan.joints, map(sub, first, command), strict=True)
        if several and not velocity and any(plan.rushes(i, step, settings) for i, step in steps):
            self.start = min(0.0, due - _approach_time(plan, command, first, settings))
            origin = Waypoint(self.start, command)
        elif several and velocity and due <= BLEND_TIME:
            ahead = zip(first, slope(spline.at, due), strict=True)
            origin = Waypoint(0.0, [position - speed * due for position, speed in ahead])
        elif velocity:
            origin = Waypoint(0.0, command)
        self._lead_in = Spline([origin, Waypoint(due, first, spline.points[0].velocities)])

        if several and velocity:
            ahead_of_us = self._lead_in if due else spline
            fade = _approach_time(plan, command, origin.positions, settings)
            self._fade_time = max(BLEND_TIME, fade)
            self._offsets = [at - to for at, to in zip(command, origin.positions, strict=True)]
            rows = zip(velocity, slope(ahead_of_us.at, 0.0), self._offsets, strict=True)
            self._kinks = [v - own + 2 * offset / self._fade_time for v, own, offset in rows]
        self.end = max(spline.end, self._fade_time)

    def at(self, time: float) -> Sequence[float]:
        """Return the positions at `time`."""
        positions = (self._lead_in if time < self._joined else self._spline).at(time)
        if not 0.0 <= time < self._fade_time:
            return positions
        # The first term eases out, and the second cancels the step in velocity at its start. A
        # fade that began at rest would never get going under chunks that come in quick succession.
        fading = (1.0 - time / self._fade_time) ** 2
        smoothing = time * max(0.0, 1.0 - time / BLEND_TIME) ** 2
        rows = zip(positions, self._offsets, self._kinks, strict=True)
        return [position + fading * offset + smoothing * kink for position, offset, kink in rows]


def _approach_time(
    plan: Plan, start: Sequence[float], end: Sequence[float], settings: Settings
) -> float:
    """Return the time from `start` to `end`, with the arm joints at `engage_velocity`."""
    gripper, joints = settings.gripper_index, settings.by_index
    return max(
        abs(to - at) / (joints[i].max_velocity if i == gripper else settings.engage_velocity)
        for i, at, to in zip(plan.joints, start, end, strict=True)
    )
