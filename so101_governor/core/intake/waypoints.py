"""Judges a trajectory whole, before any of it is played: its shape, numbers, times and steps."""

import math
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

from so101_governor.core.decision import Cause, Clamp, Reason, Rejection
from so101_governor.core.intake.bands import RejectBand
from so101_governor.core.intake.decoder import RANGE_MARGIN, check_finite
from so101_governor.core.references.plan import Plan, Spline, Waypoint
from so101_governor.core.settings import Settings

# Judging blocks the control loop, for some 10 us a point.
MAX_POINTS = 10_000
# Anything longer has its times in another unit.
MAX_DURATION = 3600.0  # s
# An arm that has stood still for longer would surprise whoever is near it by setting off.
MAX_DELAY = 5.0  # s
# Policies learn from leaders, which stray this far past a limit, and the joint just waits there.
# A path that goes further would be bent into one that nobody planned.
PATH_MARGIN = 0.25  # rad
# The limits that a path is foreseen to meet are not named for rounding alone.
ROUNDING = 1e-6  # rad

Points = Sequence[Sequence[Any]]  # each a time, positions and perhaps velocities


class Waypoints:
    """Turns a message into a `Plan`, or raises a `Rejection` that names the point at fault."""

    def __init__(self, settings: Settings) -> None:
        self._settings, self.band = settings, RejectBand.of_joints(settings)

    def decode(
        self, names: Sequence[str], points: Points, delay: float, arm: Sequence[float], now: float
    ) -> Plan:
        """Judge `points`, whose times count from `delay` seconds after `now`, or before it.

        `arm` is where that is, or empty if it is not known.
        """
        joints = self._find(names)
        if not 0 < len(points) <= MAX_POINTS:
            raise Rejection(
                Reason.MALFORMED, f"the trajectory has {len(points)} points; give 1 to {MAX_POINTS}"
            )
        waypoints = [_read(k, Waypoint(*point), names) for k, point in enumerate(points)]
        _check_times(waypoints)
        is_path = len(waypoints) > 1 or waypoints[0].time > self._settings.max_dt
        clamps = [
            *self._check_ranges(waypoints, joints, arm, is_path),
            *self._check_steps(waypoints, joints),
        ]
        self._check_delay(delay, waypoints[-1].time, is_path)
        spline = Spline([point._replace(time=point.time + delay) for point in waypoints])
        notice = max(0.0, min(waypoints[0].time, spline.start))
        return Plan(joints, spline, now, notice, is_path, clamps)

    def largest_step(self, dt: float) -> float:
        """Return the reject band's step. A long one counts as many frames, `max_dt` apart."""
        max_dt = self._settings.max_dt
        return self.band.largest_step(min(dt, max_dt)) * max(1.0, dt / max_dt)

    def _find(self, names: Sequence[str]) -> list[int]:
        joints = self._settings.joints
        if unknown := [name for name in names if name not in joints]:
            problem = f"names {unknown[0][:80]!r}, which is no joint"
        elif len(set(names)) < len(names):
            problem = "names a joint twice"
        elif len(names) == 0:
            problem = "names no joint"
        else:
            return [joints.index(name) for name in names]
        raise Rejection(
            Reason.MALFORMED, f"the trajectory {problem}; the joints are {', '.join(joints)}"
        )

    def _check_ranges(
        self, points: list[Waypoint], joints: list[int], arm: Sequence[float], is_path: bool
    ) -> Iterator[Clamp]:
        settings = self._settings
        for column, i in enumerate(joints):
            name, (low, high) = settings.joints[i], settings.ranges[i]
            values = [point.positions[column] for point in points]
            if low - ROUNDING <= min(values) and max(values) <= high + ROUNDING:
                continue
            yield Clamp(name, Cause.POSITION)
            parked = arm[i] if arm else low  # a path may start outside, where the arm lies
            margin = PATH_MARGIN if is_path and i != settings.gripper_index else RANGE_MARGIN
            for k, value in enumerate(values):
                if not min(low, parked) - margin <= value <= max(high, parked) + margin:
                    units = max(low - min(values), max(values) - high) > RANGE_MARGIN
                    raise Rejection(
                        Reason.OUT_OF_RANGE,
                        f"point {k}: {name} is {value:.6g} rad, outside its limits of {low:.3f} to"
                        f" {high:.3f}; {'send radians' if units else 'plan within them'}",
                    )

    def _check_steps(self, points: list[Waypoint], joints: list[int]) -> list[Clamp]:
        settings = self._settings
        names = [settings.joints[i] for i in joints]
        speeds = [settings.joint[name].max_velocity for name in names]
        too_fast = set()
        for k, (before, after) in enumerate(pairwise(points), start=1):
            dt = after.time - before.time
            rows = zip(names, speeds, before.positions, after.positions, strict=True)
            for name, speed, a, b in rows:
                if (step := abs(b - a)) <= speed * dt + ROUNDING:
                    continue
                too_fast.add(name)
                if step > (most := self.largest_step(dt)) and name != settings.gripper_joint:
                    raise Rejection(
                        Reason.JUMP,
                        f"point {k}: {name} jumps {step:.3f} rad in {dt:.3f} s, from {a:.3f} to"
                        f" {b:.3f}, where {most:.3f} is allowed; if it is meant, give it longer",
                    )
        return [Clamp(name, Cause.VELOCITY) for name in names if name in too_fast]

    def _check_delay(self, delay: float, duration: float, is_path: bool) -> None:
        remedy = "stamp it with its start, by a clock that agrees with ours, or with 0 for now"
        # A streamed point is due as it leaves, so it may be as late as any other frame.
        grace = 0.0 if is_path else self._settings.max_age or math.inf
        if (late := -delay - duration) > grace:
            raise Rejection(
                Reason.STALE, f"the trajectory ended {late:.3f} s before it came; {remedy}"
            )
        if not delay <= MAX_DELAY:
            raise Rejection(
                Reason.FUTURE,
                f"the trajectory starts in {delay:.1f} s, and {MAX_DELAY:g} is the most; {remedy}",
            )


def _read(k: int, point: Waypoint, names: Sequence[str]) -> Waypoint:
    """Return a copy of point `k`, with one finite number for each name."""
    positions = tuple(map(float, point.positions))
    velocities = () if point.velocities is None else tuple(map(float, point.velocities))
    for kind, values in (("position", positions), ("velocity", velocities))[: 1 + bool(velocities)]:
        if len(values) != len(names):
            raise Rejection(
                Reason.MALFORMED,
                f"point {k} has {len(values)} {kind} values for {len(names)} joints; give one for"
                " each",
            )
        if not math.isfinite(sum(values)):
            check_finite(names, values, f"point {k}: the {kind} of ")
    return Waypoint(float(point.time), positions, velocities)


def _check_times(points: Sequence[Waypoint]) -> None:
    before = -math.inf
    for k, (time, _, _) in enumerate(points):
        if not 0.0 <= time <= MAX_DURATION:
            problem = f"; it must be from 0 to {MAX_DURATION:g} s"
        elif time <= before:
            problem = f", and that of point {k - 1} is {before:g}; the times must rise"
        else:
            before = time
            continue
        raise Rejection(Reason.MALFORMED, f"point {k}: time_from_start is {time:g} s{problem}")
