"""The contact guard's rules: how fast a gap may close, and how hard the arm may press.

The model cannot say whether two bodies touch, because a real arm's zeros are off by a few degrees.
So nothing is walled off. Wherever they *may* be touching, three bounds hold, and they widen with
the room that is certainly left:

1. Speed: the command closes no gap faster than `contact.max_speed`.
2. Push: the command is at most `PUSH` beyond the measured arm, toward the contact. A servo's force
   grows with that distance, and a wrong zero, being in both, cancels.
3. Drag: while the arm presses on the table, no joint's command runs far ahead of a joint that does
   not follow. Friction would otherwise wedge the gripper. Nor does the jaw pry.

A step that breaks a bound is shortened as a whole; sliding it along the contact made wedging worse.
docs/contact.md has the measurements behind the constants.
"""

import math
from collections.abc import Sequence
from operator import mul, sub

import numpy as np

from so101_governor.core.config import Workspace
from so101_governor.core.settings import NO_WALL, Settings
from so101_governor.kinematics.contact.gaps import Geometry
from so101_governor.kinematics.contact.route import plan_route
from so101_governor.kinematics.contact.skeleton import Array

ZERO_ERROR = 0.13  # rad; times a gap's lever, it is how wrong the gap may be
CAPSULE_EXCESS = 0.015  # m, by which two capsules understate the gap between their links
# Links meet on short levers, where the push bound keeps the arm slow; and people park briskly.
LINK_SPEED_FACTOR = 2.0
SPEED_GAIN = 5.0  # m/s more for each metre of room
PUSH = 0.016  # m
PUSH_GAIN = 0.6  # m more for each metre of room
MAX_PUSH_ANGLE = 0.08  # rad, on a short lever: about half of an STS3215's torque
# A parked leader lies further past the end of the follower's travel than that.
AT_END_STOP = 0.07  # rad more
MIN_PUSH = 0.008  # m, or a gap that hardly changes would hold a joint back
DRAG = 0.06  # rad
JAW_LEVER = 0.02  # m: on a shorter one, an opening jaw brushes past and pries nothing
SERVO_DELAY = 0.08  # s: a moving joint is this far behind its command without any load
NO_EFFECT = 0.002  # m/rad: a joint that changes a gap by less goes on while the others wait
LIFTING = 0.1  # m/rad: a step that opens a gap by more is lifting off, not sliding
# The gaps are taken as linear for this far, and further the more room there is for the error.
LINEAR, LINEAR_GAIN, MAX_LINEAR = 0.08, 2.0, 0.2  # rad, rad/m, rad
ZERO = np.zeros(())  # numpy converts a plain 0.0 anew for each call
TINY = 1e-12  # in place of a zero that is divided by
STANDSTILL = 1e-6  # a smaller share of a step is rounding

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
        # The last arm joint only rolls the gripper: it cannot wedge it, and often lags far.
        self.draggers = settings.arm_indices[:-1]
        self.travel = [(-math.inf, math.inf)] * len(settings.joints)
        for hinge in geometry.skeleton.hinges:
            if (joint := hinge.joint).limits and joint.name in settings.joints:
                self.travel[hinge.driver] = (
                    joint.limits[0] + joint.zero,
                    joint.limits[1] + joint.zero,
                )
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
        levers = np.sqrt(guard.ones.dot(closing * closing))
        self._room = self._distances + guard.excess - ZERO_ERROR * levers
        self._push = np.minimum(np.maximum(MAX_PUSH_ANGLE * levers, MIN_PUSH), PUSH)
        self._radius = min(LINEAR + LINEAR_GAIN * max(_least(self._room), 0.0), MAX_LINEAR)

    def covers(self, positions: Sequence[float]) -> bool:
        """Return whether the first order is good enough at these positions."""
        return math.dist(positions, self._pose) <= self._radius

    def limit_step(
        self,
        start: Sequence[float],
        end: Sequence[float],
        measured: Sequence[float],
        velocity: Sequence[float],
        dt: float,
        straight: bool,
    ) -> tuple[Sequence[float], str]:
        """Return where a step may end, and the two bodies that shorten it ("" if none do).

        Args:
            start: The last command.
            end: Where the step would end.
            measured: The measured arm; if empty, only speed is limited.
            velocity: Its speed, in rad/s.
            dt: The step's duration.
            straight: Whether all arm joints must keep in step.
        """
        guard, gripper, arm = self._guard, self._guard.settings.gripper_index, measured or start
        lead, step = list(map(sub, start, arm)), list(map(sub, end, start))
        # A grip is meant to stop short, and must close with the jaws on the table. So the gripper
        # takes no part in the arm's push, and is limited by itself.
        jaw_lead, jaw_step = 0.0, [0.0] * len(step)
        if gripper is not None:
            jaw_lead, lead[gripper] = lead[gripper], 0.0
            jaw_step[gripper], step[gripper] = step[gripper], 0.0
        for i, at in enumerate(measured):
            low, high = guard.travel[i]
            if not low < at < high and lead[i] * (way := 1.0 if at >= high else -1.0) > 0.0:
                lead[i] = way * max(way * lead[i] - AT_END_STOP, 0.0)
        moves = np.array([*map(sub, arm, self._pose), *lead, *step, *jaw_step]).reshape(4, -1)
        closings = moves.dot(self._closing)
        pressed, room = closings[1], np.maximum(self._room - closings[0], ZERO)
        by_speed = (guard.speeds + SPEED_GAIN * np.maximum(room - pressed, ZERO)) * dt
        by_push = np.maximum(self._push + PUSH_GAIN * room - pressed, TINY) if measured else np.inf

        shares, gap = [1.0] * len(step), None
        excess = closings[2] / np.minimum(by_speed, by_push)
        if excess[worst := excess.argmax()] > 1.0:
            waits = abs(self._closing[:, excess > 1.0]).max(axis=1) >= NO_EFFECT * (not straight)
            gap, shares = int(worst), np.where(waits, 1.0 / excess[worst], 1.0).tolist()
            step = list(map(mul, step, shares))
        corner = self._on_table(room, pressed) if measured and not _least(room) else None
        if corner is not None and (slowed := self._drag(corner, lead, step, velocity, straight)):
            gap, shares = corner, list(map(mul, shares, slowed))
        if gripper is not None and (move := jaw_step[gripper]):
            prying = measured and move > 0.0
            most = _headroom(MAX_PUSH_ANGLE, jaw_lead, velocity[gripper]) if prying else math.inf
            shares[gripper], jaw_gap = self._jaw(closings[3] / by_speed, move, most, room)
            gap = jaw_gap if gap is None else gap
        if gap is None:
            return end, ""
        ends = zip(start, end, shares, strict=True)
        positions = [
            b if s == 1.0 else a + s * (b - a) if s > STANDSTILL else a for a, b, s in ends
        ]
        return (end, "") if positions == list(end) else (positions, guard.geometry.names[gap])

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

    def _on_table(self, room: Array, pressed: Array) -> int | None:
        """Return the corner that the command presses hardest on the table, if any may touch it."""
        first = self._guard.geometry.over_table.start
        presses = pressed[first:] * (room[first:] == 0.0)
        if presses.size and presses[hardest := int(presses.argmax())] > 0.0:
            return first + hardest
        return None

    def _drag(
        self,
        corner: int,
        lead: Sequence[float],
        step: Sequence[float],
        velocity: Sequence[float],
        straight: bool,
    ) -> list[float] | None:
        """Return each joint's share of `step` if a command would get too far ahead of its joint."""
        closing = self._closing[:, corner].tolist()
        if sum(map(mul, step, closing)) < -LIFTING * max(map(abs, step)):
            return None
        own = [1.0] * len(step)
        for i in self._guard.draggers:
            if move := step[i]:
                way = math.copysign(1.0, move)
                headroom = _headroom(DRAG, way * lead[i], way * velocity[i])
                own[i] = min(headroom / abs(move), 1.0)
        if (least := min(own)) == 1.0:
            return None
        waits = (straight or abs(effect) >= NO_EFFECT for effect in closing)
        return [least if waiting else share for waiting, share in zip(waits, own, strict=True)]

    def _jaw(
        self, excess: Array, step: float, most: float, room: Array
    ) -> tuple[float, int | None]:
        """Return the share of the gripper's step, and the gap that limits it.

        `excess` is by how much the step is too fast for each gap. It also moves no further than
        `most` toward anything that it may be touching.
        """
        if step > most:
            pried = (self._closing[self._guard.settings.gripper_index] > JAW_LEVER) & (room == 0.0)
            excess[pried] = max(step / (most or TINY), excess.max())
        worst = int(excess.argmax())
        return (1.0 / float(excess[worst]), worst) if excess[worst] > 1.0 else (1.0, None)


def _least(values: Array) -> float:
    return float(values[values.argmin()])  # several times quicker than `min` at this size


def _headroom(slack: float, lead: float, speed: float) -> float:
    """Return how much further a joint's command may go, if it is `lead` ahead of the joint."""
    return max(slack + SERVO_DELAY * max(speed, 0.0) - lead, 0.0)
