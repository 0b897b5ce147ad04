"""The contact guard's rules: how fast a gap may close, and how hard a joint may push into it.

The model cannot say whether two bodies touch, because a real arm's zeros are off by a few degrees.
So nothing is walled off. Wherever they *may* be touching, two bounds hold, and they widen with the
room that is certainly left:

1. Push: the command of a joint that closes the gap leads it only so far. A servo's force grows
   with that lead, and a wrong zero, being in both, cancels. On the table, the other joints'
   leads lose the same share, so that the hand sticks or slides as on the bare arm.
2. Speed: the command closes the gap no faster than `contact.max_speed`.

Neither can trap the arm. The first leaves each joint enough to move, and the second is never zero.
docs/contact.md has the measurements behind the constants.
"""

import math
from collections.abc import Sequence
from operator import mul, sub

import numpy as np

from so101_governor.core.config import Push, Workspace
from so101_governor.core.settings import NO_WALL, Settings
from so101_governor.kinematics.contact.gaps import Geometry
from so101_governor.kinematics.contact.route import plan_route
from so101_governor.kinematics.contact.skeleton import Array

ZERO_ERROR = 0.13  # rad; times a gap's lever, it is how wrong the gap may be
CAPSULE_EXCESS = 0.015  # m, by which two capsules understate the gap between their links

# A joint may lead by FORCE * lever^2 / its own part of the lever, which is 2.7 N at 17.8 N m/rad.
FORCE = 0.15  # rad/m
MIN_PUSH = 0.035  # rad, which overcomes a joint's own friction
MAX_PUSH = 0.11  # rad, with which a soft servo still slides what it holds
LINK_PUSH = 0.055  # rad, between links: a leader that is parked lies this far into the follower
# For the same reason, a joint this near to the end of its travel may lead by this much more.
NEAR_END, AT_END_STOP = 0.05, 0.08  # rad
# Radians more for each radian of room: over the table, on which things lie, and between links.
PUSH_GAIN, LINK_PUSH_GAIN = 0.55, 0.7
SERVO_DELAY = 0.08  # s: a moving joint is this far behind its command without any load
SLIDING = 0.1  # s: it may also close what other joints open in this time, to keep up with them
WEIGHT = 2.0  # rad more for each m/rad by which it lifts the arm: a soft servo with 500 g
# A joint presses on nothing if it is faster than this, or has this much more to lead by.
UNDER_WAY, WELL_CLEAR = 0.2, 0.19  # rad/s, rad
NO_EFFECT = 0.02  # m/rad: a joint that closes a gap by less slides along it

# Links meet on short levers, where the push bound keeps the arm slow; and people park briskly.
LINK_SPEED_FACTOR = 2.0
BRAKING = 5.0  # m/s^2, with which the command must be able to slow down in the room that is left
# An arm that lags would catch up at the contact. So while it closes a gap too fast, a command that
# is over LAG and LAG_GAIN of the room ahead of it goes on at only WAITING of the speed.
LAG, LAG_GAIN, WAITING = 0.016, 0.4, 0.25  # m, and two shares
ROUNDS = 3  # of slowing the joints that close one gap; after that, the whole step is slowed

# The gaps are taken as linear for this far, and further the more room there is for the error.
LINEAR, LINEAR_GAIN, MAX_LINEAR = 0.08, 2.0, 0.2  # rad, rad/m, rad
ZERO = np.zeros(())  # numpy converts a plain 0.0 anew for each call
TINY = 1e-9  # more than rounding, and less than anything else

# The measured arm shows a fault in the model if it is this deep in the table, or in itself.
TOO_DEEP, TOO_FOLDED = 0.05, 0.055  # m


class ContactGuard:
    """An arm's geometry under one set of parameters.

    Attributes:
        table: The height of the table over the base's underside; None if there is none.
    """

    def __init__(
        self, geometry: Geometry, settings: Settings, workspace: Workspace | None = None
    ) -> None:
        self.geometry, self.settings, self._workspace = geometry, settings, workspace
        height = settings.contact.table_height
        self.table = height if height > -NO_WALL else None
        is_height = np.arange(len(geometry.names)) >= geometry.over_table.start
        # With no table, it is as if it lay far below.
        self.floor: Array = np.where(is_height, -100.0 if self.table is None else height, 0.0)
        self.excess = ~is_height * CAPSULE_EXCESS
        self.push_gain: Array = np.where(is_height, PUSH_GAIN, LINK_PUSH_GAIN)
        self.least_push: Array = np.where(is_height, MIN_PUSH, LINK_PUSH)
        self.most_push: Array = np.where(is_height, MAX_PUSH, LINK_PUSH)
        self.travel = [(-math.inf, math.inf)] * len(settings.joints)
        for hinge in geometry.skeleton.hinges:
            if (joint := hinge.joint).limits and joint.name in settings.joints:
                low, high = joint.limits
                self.travel[hinge.driver] = low + joint.zero, high + joint.zero
        self.mean_height = is_height / max(is_height.sum(), 1)  # averages over the corners
        self.ones = np.ones(len(settings.joints))  # sums over the joints
        self.speeds = settings.contact.max_speed * np.where(is_height, 1.0, LINK_SPEED_FACTOR)

    def around(self, positions: Sequence[float]) -> "Proximity":
        """Return the gaps at this pose, in a form that serves for poses near it too."""
        return Proximity(self, positions)

    def lowest(self, positions: Sequence[float]) -> float:
        """Return the height of the moving links' lowest point, on the scale of `table_height`."""
        heights = self.geometry.at(positions).distances[self.geometry.over_table]
        return float(heights.min(initial=math.inf))

    def route(self, start: Sequence[float], goal: Sequence[float]) -> Sequence[Sequence[float]]:
        """Return the waypoints, the last being `goal`, of a way that drags nothing."""
        return plan_route(self.geometry, self.floor, self.settings, self._workspace, start, goal)


class Proximity:
    """Every gap, to first order around `pose`. It never changes."""

    def __init__(self, guard: ContactGuard, pose: Sequence[float]) -> None:
        self._pose, self._guard = pose, guard
        gaps = guard.geometry.at(pose)
        self._distances = gaps.distances - guard.floor
        self._closing = closing = -gaps.gradients.T  # by how much a radian of each joint closes it
        self._rises: list[float] = (-closing.dot(guard.mean_height)).tolist()
        self._levers = levers = np.sqrt(guard.ones.dot(closing * closing)) + TINY
        self._room = self._distances + guard.excess - ZERO_ERROR * levers
        self._clear = _least(self._room / levers)  # rad, in any direction, before any may touch
        self._longest = float(levers[levers.argmax()])
        self._radius = min(LINEAR + LINEAR_GAIN * max(_least(self._room), 0.0), MAX_LINEAR)

    def covers(self, positions: Sequence[float]) -> bool:
        """Return whether the first order is good enough at these positions."""
        return math.dist(positions, self._pose) <= self._radius

    def limit_push(
        self,
        goal: Sequence[float],
        command: Sequence[float],
        arm: Sequence[float],
        velocity: Sequence[float],
    ) -> dict[int, Push]:
        """Return how far each joint's command may go that `goal` would press, and on what.

        Args:
            goal: Where the joints are wanted.
            command: The last command.
            arm: The measured arm.
            velocity: Its speed, in rad/s.
        """
        guard, settings = self._guard, self._guard.settings
        free = MIN_PUSH + PUSH_GAIN * max(self._clear - math.dist(arm, self._pose), 0.0)
        if max(map(abs, map(sub, goal, arm))) <= free:
            return {}
        pushing = {}  # by joint: its way, the lead that only carries it, and the push beyond that
        for i in settings.arm_indices:  # the jaw must grip and let go on the table too
            way, ask = math.copysign(1.0, goal[i] - arm[i]), abs(goal[i] - arm[i])
            carries = SERVO_DELAY * max(way * velocity[i], 0.0)
            carries += WEIGHT * max(way * self._rises[i], 0.0)
            carries += AT_END_STOP * (way * (arm[i] - guard.travel[i][way > 0.0]) >= -NEAR_END)
            if ask - carries > MIN_PUSH:
                pushing[i] = way, carries, ask - carries
        if not pushing:
            return {}

        coming = [
            sorted((0.0, to - at, SLIDING * speed))[1]
            for to, at, speed in zip(command, arm, velocity, strict=True)
        ]
        slack = guard.push_gain * self._room_at(arm) / self._levers  # rad
        allowed, share, pressed = {}, 1.0, 0
        for i, (way, _, push) in pushing.items():
            bounds = self._pushes(i, way, coming) + slack
            if (most := float(bounds[gap := int(bounds.argmin())])) < push:
                allowed[i] = most, gap
                if gap >= guard.geometry.over_table.start:
                    share, pressed = min((share, pressed), (most / push, gap))
        # The last joint only rolls the hand. The first also drags the arm's weight, which no
        # share lessens, so it loses less.
        for i in pushing.keys() & settings.arm_indices[:-1] if share < 1.0 else ():
            push, pans = pushing[i][2], i == settings.arm_indices[0]
            least = (MAX_PUSH if pans else MIN_PUSH) + slack.item(pressed)
            most = max((math.sqrt(share) if pans else share) * push, least)
            if most < allowed.get(i, (push,))[0]:
                allowed[i] = most, pressed
        pushes = {}
        for i, (most, gap) in allowed.items():
            way, carries, _ = pushing[i]
            late = way * velocity[i] > UNDER_WAY or slack.item(gap) > WELL_CLEAR
            lead = max(carries + most, way * (command[i] - arm[i]) * late)
            pushes[i] = Push(arm[i] + way * lead, guard.geometry.names[gap], late)
        return pushes

    def limit_speed(
        self,
        start: Sequence[float],
        end: Sequence[float],
        arm: Sequence[float],
        velocity: Sequence[float],
        dt: float,
        straight: bool,
    ) -> tuple[Sequence[float], str]:
        """Return where a step may end, and the two bodies that shorten it ("" if none do).

        Args:
            start: The last command.
            end: Where the step would end.
            arm: The measured arm or, if none obeys us, `start`.
            velocity: The measured arm's speed, in rad/s; empty likewise.
            dt: The step's duration.
            straight: Whether all joints must keep in step.
        """
        clear, length = self._clear - math.dist(arm, self._pose), math.dist(start, end)
        ahead = math.dist(start, arm)
        brakes = self._longest * (length / dt) ** 2 <= 2.0 * BRAKING * (clear - ahead)
        if brakes and ahead + length <= LAG_GAIN * clear:  # no gap can matter, whatever the way
            return end, ""
        whole = list(map(sub, end, start))
        allowed = self._speeds(start, arm, velocity, dt) * dt
        step, bodies = whole, ""
        for rounds_left in range(0 if straight else ROUNDS, -1, -1):
            ratios = np.dot(step, self._closing) / allowed
            if (ratio := float(ratios[gap := int(ratios.argmax())])) <= 1.0 + TINY:
                break
            bodies = bodies or self._guard.geometry.names[gap]
            if rounds_left:
                step = _slide(step, self._closing[:, gap].tolist(), (ratio - 1.0) * allowed[gap])
            else:
                step = [move / ratio for move in step]
        if not bodies:
            return end, ""
        moves = zip(start, end, step, whole, strict=True)
        return [b if move == asked else a + move for a, b, move, asked in moves], bodies

    def separation(self, bodies: str) -> tuple[float, bool]:
        """Return the distance between two bodies, and whether they may be touching."""
        named = [i for i, name in enumerate(self._guard.geometry.names) if name == bodies]
        return float(self._distances[named].min()), bool(self._room[named].min() <= 0.0)

    def misfit(self, positions: Sequence[float]) -> str:
        """Say why a real arm could not be at these positions, or return ""."""
        names, over_table = self._guard.geometry.names, self._guard.geometry.over_table
        depths = np.subtract(positions, self._pose).dot(self._closing) - self._distances
        depth = depths[deepest := int(depths.argmax())]
        if deepest >= over_table.start and depth > TOO_DEEP:
            return (
                f"the measured arm reaches {depth * 1000:.0f} mm under the table, so"
                " contact.table_height or the joints' zeros are wrong; `so101-governor tune` finds"
                " the height"
            )
        if depth > TOO_FOLDED:
            return (
                f"by the measured arm, {names[deepest]} overlap by {depth * 1000:.0f} mm, so the"
                " joints' zeros or the shapes are wrong"
            )
        return ""

    def _pushes(self, joint: int, way: float, coming: Sequence[float]) -> Array:
        """Return how hard a joint may push on each gap, as the others go on by `coming`."""
        closing = way * self._closing[joint]
        lever = np.maximum(closing, NO_EFFECT)
        opened = coming[joint] * self._closing[joint] - np.dot(coming, self._closing)
        by_force = np.maximum(FORCE * self._levers**2 / lever, self._guard.least_push)
        pushes: Array = np.minimum(by_force, self._guard.most_push)
        pushes += np.maximum(opened, ZERO) / lever
        pushes[closing <= NO_EFFECT] = math.inf
        return pushes

    def _speeds(
        self, start: Sequence[float], arm: Sequence[float], velocity: Sequence[float], dt: float
    ) -> Array:
        """Return how fast the command may close each gap, in m/s."""
        slow, room = self._guard.speeds, self._room_at(arm)
        ahead = np.dot(list(map(sub, start, arm)), self._closing)
        left = np.maximum(room - np.maximum(ahead, ZERO), ZERO)
        speeds: Array = np.sqrt(slow * slow + 2.0 * BRAKING * left)
        if velocity and (rushing := np.dot(velocity, self._closing) > slow).any():
            waiting = np.maximum((LAG + LAG_GAIN * room - ahead) / dt, WAITING * slow)
            np.minimum(speeds, waiting, out=speeds, where=rushing)
        return speeds

    def _room_at(self, positions: Sequence[float]) -> Array:
        moved = np.dot(list(map(sub, positions, self._pose)), self._closing)
        room: Array = np.maximum(self._room - moved, ZERO)
        return room


def _slide(step: list[float], closing: list[float], excess: float) -> list[float]:
    """Return a step that closes a gap by `excess` less, by slowing the joints that close it."""
    parts = list(map(mul, step, closing))
    share = max(1.0 - float(excess) / sum(part for part in parts if part > 0.0), 0.0)
    return [move * share if part > TINY else move for move, part in zip(step, parts, strict=True)]


def _least(values: Array) -> float:
    return float(values[values.argmin()])  # several times quicker than `min` at this size
