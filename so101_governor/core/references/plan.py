"""A trajectory that has been judged whole, and the way by which the arm gets onto it."""

from collections.abc import Sequence
from dataclasses import dataclass

from so101_governor.core.decision import Clamp
from so101_governor.core.references.spline import Spline, Waypoint, slope
from so101_governor.core.settings import Settings

# One trajectory takes over from another in at least this time, which is short beside a policy's
# chunk and long beside the 0.1 s in which a servo changes its speed by 0.8 rad/s.
BLEND_TIME = 0.3  # s


@dataclass(frozen=True)
class Plan:
    """What one message asks for.

    Attributes:
        joints: The indices of the joints that it names, in its own order.
        spline: Their positions, against the seconds since `arrival`.
        notice: The time that the sender allowed for reaching the first point that is still due.
        is_path: The way matters. A streamed point only says where to be.
        clamps: The limits that its waypoints show that it will meet.
        origin: The command, of all joints, when it came; empty if it has to engage.
    """

    joints: Sequence[int]
    spline: Spline
    arrival: float
    notice: float
    is_path: bool
    clamps: Sequence[Clamp]
    origin: Sequence[float] = ()

    def at(self, now: float) -> dict[int, float]:
        """Return where each joint would be at `now`, by index, if nothing slowed it."""
        return dict(zip(self.joints, self.spline.at(now - self.arrival), strict=True))


class Route:
    """A plan, joined to the arm: it starts at the command, at the time `start`.

    An arm at rest goes straight to where the plan begins, slowly if the plan leaves too little
    time for that, and the plan waits. An arm in motion cannot wait without a jolt, so there the
    plan starts at once, and the difference in position and velocity fades out.

    Args:
        command: Of the plan's joints.
        velocity: Likewise; None if nothing was playing.
    """

    def __init__(
        self,
        plan: Plan,
        command: Sequence[float],
        velocity: Sequence[float] | None,
        settings: Settings,
    ) -> None:
        spline = self._spline = plan.spline
        due = self._joined = max(spline.start, 0.0)
        first = spline.at(due)
        several = len(spline.points) > 1
        self.start = 0.0
        self._fade_time = 0.0
        origin = Waypoint(0.0, command, [0.0] * len(command))
        if several and velocity is None and not _in_time(plan, command, first, settings):
            self.start = min(0.0, due - _approach_time(plan, command, first, settings))
            origin = Waypoint(self.start, command)
        elif several and velocity is not None and due <= BLEND_TIME:
            ahead = zip(first, slope(spline.at, due), strict=True)
            origin = Waypoint(0.0, [position - speed * due for position, speed in ahead])
        elif velocity is not None:
            origin = Waypoint(0.0, command)
        self._lead_in = Spline([origin, Waypoint(due, first, spline.points[0].velocities)])

        if several and velocity is not None:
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

    def offsets(self, time: float) -> list[float]:
        """Return how far each joint is from the plan at `time`, or from its first point."""
        pairs = zip(self.at(time), self._spline.at(max(time, self._joined)), strict=True)
        return [position - planned for position, planned in pairs]


def _in_time(plan: Plan, start: Sequence[float], end: Sequence[float], settings: Settings) -> bool:
    """Whether the plan's notice lets each joint go from `start` to `end` within its speed limit."""
    rows = zip(plan.joints, start, end, strict=True)
    return all(abs(to - at) <= speed_limit(i, settings) * plan.notice for i, at, to in rows)


def _approach_time(
    plan: Plan, start: Sequence[float], end: Sequence[float], settings: Settings
) -> float:
    """Return the time from `start` to `end`, with the arm joints at `engage_velocity`."""
    gripper = settings.gripper_index
    return max(
        abs(to - at) / (speed_limit(i, settings) if i == gripper else settings.engage_velocity)
        for i, at, to in zip(plan.joints, start, end, strict=True)
    )


def speed_limit(index: int, settings: Settings) -> float:
    """Return a joint's `max_velocity`."""
    return settings.joint[settings.joints[index]].max_velocity
