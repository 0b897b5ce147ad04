"""The limits that give each joint an interval, in rad. A command outside it already may stay."""

import math
from collections.abc import Mapping

from so101_governor.core.config import Config
from so101_governor.core.decision import Cause
from so101_governor.core.state import ArmState, Interval, Target

Intervals = Mapping[int, Interval]  # by index, for the joints that are limited


def position(config: Config, state: ArmState, target: Target) -> Intervals:
    """Keep `min_position <= command <= max_position`, or for parking reach to where the arm lay."""
    ranges, rest = config.settings.ranges, target.rest
    if rest:
        ranges = [(min(lo, at), max(hi, at)) for (lo, hi), at in zip(ranges, rest, strict=True)]
    rows = enumerate(ranges)
    return {i: (lo, hi, Cause.POSITION) for i, (lo, hi) in rows if not lo <= target.goal[i] <= hi}


def shaking(config: Config, state: ArmState, target: Target) -> Intervals:
    """Move a joint that shakes only toward its smoothed target, and no further than that."""
    return {i: (to, to, Cause.SHAKING) for i, to in state.shaking.items()}


def contact_push(config: Config, state: ArmState, target: Target) -> Intervals:
    """Keep the command near a joint that closes a gap. A path waits only for one that lags."""
    intervals, near = {}, state.proximity
    pushes = near.limit_push(state, target) if near and state.measured else {}
    for i, (end, _, late) in pushes.items():
        joint, last = config.settings.by_index[i], state.command[i]
        if end > state.measured[i]:  # backing off takes no command further out of its range
            low, high = -math.inf, max(end, min(joint.min_position, last))
        else:
            low, high = min(end, max(joint.max_position, last)), math.inf
        intervals[i] = low, high, Cause.LEAD if late else Cause.PUSH
    return intervals


def lead(config: Config, state: ArmState, target: Target) -> Intervals:
    """Bound the push of a joint that lags, stands or is blocked, as its `Tracker` says."""
    return state.leads


def velocity(config: Config, state: ArmState, target: Target) -> Intervals:
    """Keep `|step| <= speed * dt`, for the time in its bucket. An engage lowers the speed."""
    at, buckets = state.command, state.buckets
    reaches = enumerate(buckets.reaches(max(target.dt, target.budget), target.now))
    return {i: (at[i] - reach, at[i] + reach, buckets.causes[i]) for i, reach in reaches}


def acceleration(config: Config, state: ArmState, target: Target) -> Intervals:
    """Speed up by at most `max_joint_acceleration * dt`, and brake at that rate in time.

    A joint brakes for its range, and for where the reference says that it will stop. This only ever
    shortens a step. So a stop, a rejection or a target that turns back halts the command at once,
    and nothing is ever overshot.
    """
    if not (most := config.settings.max_joint_acceleration):
        return {}
    speeds, intervals = state.momentum(target.now), {}
    for i, joint in enumerate(config.settings.by_index):
        at, low, high = state.command[i], joint.min_position, joint.max_position
        if target.rest:
            low, high = -math.inf, math.inf
        if target.stops_at:
            ends = target.stops_at[i], target.goal[i]
            low, high = max(low, min(ends)), min(high, max(ends))
        down = _reach(-speeds[i], at - low, most, target.dt)
        up = _reach(speeds[i], high - at, most, target.dt)
        intervals[i] = at - down, at + up, Cause.ACCELERATION
    return intervals


def _reach(speed: float, room: float, acceleration: float, dt: float) -> float:
    """Return the longest step in a direction in which the joint has this speed and room."""
    gain = acceleration * dt
    # The fastest speed from which it can still stop within the room, a step at a time.
    stoppable = math.sqrt(gain * gain / 4 + 2 * acceleration * max(room, 0.0)) - gain / 2
    return dt * min(max(speed, 0.0) + gain, max(stoppable, gain))
