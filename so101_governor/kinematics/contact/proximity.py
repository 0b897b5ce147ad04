"""The contact guard's rules: how fast a gap may close, and how hard a joint may push into it.

The model cannot say whether two bodies touch, because a real arm's zeros are off by a few degrees.
So nothing is walled off. Wherever they *may* be touching, two bounds hold, and they widen with the
room that is certainly left:

1. Push: the command of a joint that closes the gap leads it only so far. A servo's force grows
   with that lead, and a wrong zero, being in both, cancels. On the table or an obstacle, the other
   joints' leads lose the same share, so that the hand sticks or slides as on the bare arm.
2. Speed: the command closes the gap no faster than `contact.max_speed`.

Neither can trap the arm. The first leaves each joint enough to move, and the second is never zero.
"""

import math
from collections.abc import Sequence
from operator import mul, sub
from typing import NamedTuple

import numpy as np

from so101_governor.core.config import OTHER_ARM
from so101_governor.core.settings import Settings
from so101_governor.core.state import ArmState, Push, Target
from so101_governor.kinematics.contact.gaps import Gaps, Geometry
from so101_governor.kinematics.contact.skeleton import Array

ZERO_ERROR = 0.13  # rad; times a gap's lever, it is how wrong the gap may be
CAPSULE_EXCESS = 0.015  # m, by which two capsules understate the gap between their links
# A second arm has wrong zeros too, and its base is only measured. That slows us this much sooner.
# It does not lessen the push, or two hands could hold nothing between them.
OTHERS_ERROR = 0.05  # m

# A joint may lead by FORCE * lever^2 / its own part of the lever, which is 2.7 N at 17.8 N m/rad.
FORCE = 0.15  # rad/m
MIN_PUSH = 0.035  # rad, which overcomes a joint's own friction
MAX_PUSH = 0.11  # rad, with which a soft servo still slides what it holds
LINK_PUSH = 0.055  # rad, between links: a leader that is parked lies this far into the follower
# For the same reason, a joint this near to the end of its travel may lead by this much more.
NEAR_END, AT_END_STOP = 0.1, 0.08  # rad
# Radians more for each radian of room: over the table, on which things lie, and between links.
PUSH_GAIN, LINK_PUSH_GAIN = 0.55, 0.7
SERVO_DELAY = 0.08  # s: a moving joint is this far behind its command without any load
SLIDING = 0.1  # s: it may also close what other joints open in this time, to keep up with them
WEIGHT = 2.0  # rad more for each m/rad by which it lifts the arm: a soft servo with 500 g
# A joint presses on nothing if it is faster than this, or has this much more to lead by.
UNDER_WAY, WELL_CLEAR = 0.2, 0.19  # rad/s, rad
PRIED = 0.1  # rad/s
NO_EFFECT = 0.02  # m/rad: a joint that closes a gap by less slides along it

# Links meet on short levers, where the push bound keeps the arm slow; and people park briskly.
LINK_SPEED_FACTOR = 2.0
OTHERS_SPEED_FACTOR = 0.7  # two arms glance off each other, and then meet again
BRAKING = 5.0  # m/s^2, with which the command must be able to slow down in the room that is left
# An arm that lags would catch up at the contact. So while it closes a gap too fast, a command that
# is over LAG and LAG_GAIN of the room ahead of it goes on at only WAITING of the speed.
LAG, LAG_GAIN, WAITING = 0.016, 0.4, 0.25  # m, and two shares
ROUNDS = 3  # of slowing the joints that close one gap; after that, the whole step is slowed
# An arm that comes toward us uses up the room that it crosses in this time, and up to this share of
# the speed. One that draws back may be followed.
FORESIGHT, OTHERS_SHARE = 0.3, 0.5  # s, and a share
# Two hands may hold something between them that is up to this wide.
TWO_HANDED = 0.25  # m

# The gaps are taken as linear for this far, and further the more room there is for the error.
LINEAR, LINEAR_GAIN, MAX_LINEAR = 0.08, 2.0, 0.2  # rad, rad/m, rad
ZERO = np.zeros(())  # numpy converts a plain 0.0 anew for each call
TINY = 1e-9  # more than rounding, and less than anything else
# The measured arm shows a fault in the model if it is this deep in the table, or in itself.
TOO_DEEP, TOO_FOLDED = 0.05, 0.055  # m


class Rules:
    """The constants of each gap. An obstacle has one for each of `bodies`, and is as the table."""

    def __init__(
        self,
        geometry: Geometry,
        settings: Settings,
        obstacles: Sequence[str],
        bodies: Sequence[str],
    ) -> None:
        self.settings = settings
        self.names = geometry.names + [f"{a} and {b}" for b in obstacles for a in bodies]
        # The gaps between the arm's own links, those over the table, and those to a second arm.
        self.links, self.heights = slice(geometry.over_table.start), geometry.over_table
        linked = len(bodies) * sum(name.startswith(f"{OTHER_ARM}'s ") for name in obstacles)
        self.to_other_arm = slice(self.heights.stop, self.heights.stop + linked)
        is_link, is_height = np.zeros((2, len(self.names)))
        is_link[self.links] = is_height[self.heights] = 1.0
        self.excess = is_link * CAPSULE_EXCESS
        self.wariness = np.zeros(len(self.names))
        self.wariness[self.to_other_arm] = OTHERS_ERROR
        self.push_gain: Array = np.where(is_link, LINK_PUSH_GAIN, PUSH_GAIN)
        self.least_push: Array = np.where(is_link, LINK_PUSH, MIN_PUSH)
        self.most_push: Array = np.where(is_link, LINK_PUSH, MAX_PUSH)
        self.speeds = settings.contact.max_speed * np.where(is_link, LINK_SPEED_FACTOR, 1.0)
        self.speeds[self.to_other_arm] *= OTHERS_SPEED_FACTOR
        self.mean_height = is_height / max(is_height.sum(), 1)  # averages over the corners
        self.ones = np.ones(len(settings.joints))  # sums over the joints
        self.travel = [(-math.inf, math.inf)] * len(settings.joints)  # its ends, in the model
        for hinge in geometry.skeleton.hinges:
            if (joint := hinge.joint).limits and joint.name in settings.joints:
                low, high = joint.limits
                self.travel[hinge.driver] = low + joint.zero, high + joint.zero


class _Lead(NamedTuple):
    """How far a joint is asked ahead, toward `way`: the part that carries it, and the rest."""

    way: float
    carries: float
    push: float


class Proximity:
    """Every gap, to first order around `pose`. Each closes at `oncoming` m/s by itself."""

    def __init__(self, rules: Rules, pose: Sequence[float], gaps: Gaps, oncoming: Array) -> None:
        self._pose, self._rules, self._oncoming = pose, rules, oncoming
        self._distances = gaps.distances
        self._closing = closing = -gaps.gradients  # by how much a radian of each joint closes it
        self._rises: list[float] = (-closing.dot(rules.mean_height)).tolist()
        self._levers = levers = np.sqrt(rules.ones.dot(closing * closing)) + TINY
        self._room = self._distances + rules.excess - ZERO_ERROR * levers
        # How much of that there is to brake in.
        self._run = self._room - rules.wariness - FORESIGHT * np.maximum(oncoming, ZERO)
        self._clear = _least(self._run / levers)  # rad, in any direction, before any may touch
        self._longest = float(levers[levers.argmax()])
        self._radius = min(LINEAR + LINEAR_GAIN * max(_least(self._room), 0.0), MAX_LINEAR)

    def covers(self, positions: Sequence[float]) -> bool:
        """Return whether the first order is good enough at these positions."""
        return math.dist(positions, self._pose) <= self._radius

    def limit_push(self, state: ArmState, target: Target) -> dict[int, Push]:
        """Return how far each joint's command may go that `target` would press, and on what."""
        goal, arm, velocity = target.goal, state.measured, state.measured_velocity
        free = MIN_PUSH + PUSH_GAIN * max(self._clear - math.dist(arm, self._pose), 0.0)
        if max(map(abs, map(sub, goal, arm))) <= free:
            return {}
        if not (leads := self._leads(goal, arm, velocity, WEIGHT)):
            return {}
        coming = [
            sorted((0.0, to - at, SLIDING * speed))[1]
            for to, at, speed in zip(state.command, arm, velocity, strict=True)
        ]
        slack = self._rules.push_gain * self._left(self._room, arm) / self._levers  # rad
        allowed, pushes = self._allowed(leads, coming, slack), {}
        # A joint that is forced back against its push shows that the hand is wedged, and so that
        # the joints which would lift it carry no load.
        touching = (i for i, (_, gap) in allowed.items() if not slack[gap])
        if wedged := any(leads[i].way * velocity[i] < -PRIED for i in touching):
            leads = self._leads(goal, arm, velocity, 0.0)
            allowed = self._allowed(leads, coming, slack)
        for i, (most, gap) in allowed.items():
            way, carries, _ = leads[i]
            late = (way * velocity[i] > UNDER_WAY and not wedged) or slack.item(gap) > WELL_CLEAR
            lead = max(carries + most, way * (state.command[i] - arm[i]) * late)
            pushes[i] = Push(arm[i] + way * lead, self._rules.names[gap], late)
        return pushes

    def limit_speed(
        self, state: ArmState, target: Target, end: Sequence[float]
    ) -> tuple[Sequence[float], str]:
        """Return where a step to `end` may end, and the two bodies that shorten it ("")."""
        start, dt = state.command, target.dt
        arm, velocity = (state.measured, state.measured_velocity) if state.measured else (start, ())
        clear, length = self._clear - math.dist(arm, self._pose), math.dist(start, end)
        ahead = math.dist(start, arm)
        brakes = self._longest * (length / dt) ** 2 <= 2.0 * BRAKING * (clear - ahead)
        if brakes and self._longest * (ahead + length - LAG_GAIN * clear) <= LAG:
            return end, ""  # no gap can matter, whatever the way
        whole = list(map(sub, end, start))
        allowed = self._speeds(start, arm, velocity, dt) * dt
        step, bodies = whole, ""
        for rounds_left in range(0 if target.in_line else ROUNDS, -1, -1):
            ratios = np.dot(step, self._closing) / allowed
            if (ratio := float(ratios[gap := int(ratios.argmax())])) <= 1.0 + TINY:
                break
            bodies = bodies or self._rules.names[gap]
            if rounds_left:
                step = _slide(step, self._closing[:, gap].tolist(), (ratio - 1.0) * allowed[gap])
            else:
                step = [move / ratio for move in step]
        if not bodies:
            return end, ""
        moves = zip(start, end, step, whole, strict=True)
        return [b if move == asked else a + move for a, b, move, asked in moves], bodies

    def squeezes(self, leads: Sequence[float]) -> bool:
        """Return whether a command that leads by so much may hold something to the other arm."""
        gaps = self._rules.to_other_arm
        if gaps.start == gaps.stop:
            return False
        gap = gaps.start + int(self._distances[gaps].argmin())
        closes = np.dot(leads, self._closing[:, gap]) > 0.0
        return bool(closes and 0.0 < self._distances[gap] < TWO_HANDED)

    def pressing(self, bodies: str) -> str:
        """Say what it means that the arm is held back between these two bodies."""
        named = [i for i, name in enumerate(self._rules.names) if name == bodies]
        if self._room[named].min() <= 0.0:
            return f"{bodies} are pressed together, and the push is limited; command them apart"
        return (
            f"the arm does not follow, with {bodies} {self._distances[named].min() * 1000:.0f} mm"
            " apart, and the push is limited; if nothing is in the way, check the torque,"
            " contact.table_height and the zeros"
        )

    def misfit(self, positions: Sequence[float]) -> str:
        """Say why a real arm could not be at these positions, or return ""."""
        depths = np.subtract(positions, self._pose).dot(self._closing) - self._distances
        depth = depths[deepest := int(depths[: self._rules.heights.stop].argmax())]
        if deepest >= self._rules.heights.start and depth > TOO_DEEP:
            return (
                f"the measured arm reaches {depth * 1000:.0f} mm under the table, so"
                " contact.table_height or the joints' zeros are wrong; `so101-governor tune` finds"
                " the height"
            )
        if depth > TOO_FOLDED:
            return (
                f"by the measured arm, {self._rules.names[deepest]} overlap by"
                f" {depth * 1000:.0f} mm, so the joints' zeros or the shapes are wrong"
            )
        return ""

    def _leads(
        self, goal: Sequence[float], arm: Sequence[float], velocity: Sequence[float], weight: float
    ) -> dict[int, _Lead]:
        """Return the arm joints that are asked to push. The jaw must grip on the table too."""
        leads, travel = {}, self._rules.travel
        for i in self._rules.settings.arm_indices:
            way, ask = math.copysign(1.0, goal[i] - arm[i]), abs(goal[i] - arm[i])
            carries = SERVO_DELAY * max(way * velocity[i], 0.0)
            carries += weight * max(way * self._rises[i], 0.0)
            carries += AT_END_STOP * (way * (arm[i] - travel[i][way > 0.0]) >= -NEAR_END)
            if ask - carries > MIN_PUSH:
                leads[i] = _Lead(way, carries, ask - carries)
        return leads

    def _allowed(
        self, leads: dict[int, _Lead], coming: Sequence[float], slack: Array
    ) -> dict[int, tuple[float, int]]:
        """Return the push that is left to each joint that asks for too much, and by which gap."""
        allowed, share, pressed = {}, 1.0, 0
        for i, (way, _, push) in leads.items():
            bounds = self._pushes(i, way, coming) + slack
            if (most := float(bounds[gap := int(bounds.argmin())])) < push:
                allowed[i] = most, gap
                if gap >= self._rules.links.stop:
                    share, pressed = min((share, pressed), (most / push, gap))
        # The last joint only rolls the hand. The first also drags the arm's weight, which no
        # share lessens, so it loses less.
        arm = self._rules.settings.arm_indices
        for i in leads.keys() & arm[:-1] if share < 1.0 else ():
            push, pans = leads[i].push, i == arm[0]
            least = (MAX_PUSH if pans else MIN_PUSH) + slack.item(pressed)
            most = max((math.sqrt(share) if pans else share) * push, least)
            if most < allowed.get(i, (push,))[0]:
                allowed[i] = most, pressed
        return allowed

    def _pushes(self, joint: int, way: float, coming: Sequence[float]) -> Array:
        """Return how hard a joint may push on each gap, as the others go on by `coming`."""
        closing = way * self._closing[joint]
        lever = np.maximum(closing, NO_EFFECT)
        opened = coming[joint] * self._closing[joint] - np.dot(coming, self._closing)
        by_force = np.maximum(FORCE * self._levers**2 / lever, self._rules.least_push)
        pushes: Array = np.minimum(by_force, self._rules.most_push)
        pushes += np.maximum(opened - SLIDING * self._oncoming, ZERO) / lever
        pushes[closing <= NO_EFFECT] = math.inf
        return pushes

    def _speeds(
        self, start: Sequence[float], arm: Sequence[float], velocity: Sequence[float], dt: float
    ) -> Array:
        """Return how fast the command may close each gap, in m/s."""
        slow, room = self._rules.speeds, self._left(self._run, arm)
        slow = np.maximum(slow - self._oncoming, (1.0 - OTHERS_SHARE) * slow)
        ahead = np.dot(list(map(sub, start, arm)), self._closing)
        left = np.maximum(room - np.maximum(ahead, ZERO), ZERO)
        speeds: Array = np.sqrt(slow * slow + 2.0 * BRAKING * left)
        if velocity and np.count_nonzero(rushing := np.dot(velocity, self._closing) > slow):
            waiting = np.maximum((LAG + LAG_GAIN * room - ahead) / dt, WAITING * slow)
            np.minimum(speeds, waiting, out=speeds, where=rushing)
        return speeds

    def _left(self, room: Array, positions: Sequence[float]) -> Array:
        moved = np.dot(list(map(sub, positions, self._pose)), self._closing)
        left: Array = np.maximum(room - moved, ZERO)
        return left


def _slide(step: list[float], closing: list[float], excess: float) -> list[float]:
    """Return a step that closes a gap by `excess` less, by slowing the joints that close it."""
    parts = list(map(mul, step, closing))
    share = max(1.0 - float(excess) / sum(part for part in parts if part > 0.0), 0.0)
    return [move * share if part > TINY else move for move, part in zip(step, parts, strict=True)]


def _least(values: Array) -> float:
    return float(values[values.argmin()])  # several times quicker than `min` at this size
