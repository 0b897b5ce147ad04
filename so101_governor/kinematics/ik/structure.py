"""The kinematic structure that the solver uses: a chain's roll joint, its elbow and its front.

All of it comes from geometry and none from names, and a chain may lack any of the three.
"""

import math
from collections.abc import Sequence

from so101_governor.core.errors import ParameterError
from so101_governor.core.geometry import Quaternion, Vector
from so101_governor.core.settings import Settings
from so101_governor.kinematics.chain import Chain, Frames
from so101_governor.kinematics.vectors import across, cross, dot, minus, rotated, scaled

# A last joint whose axis passes the tool within this share of the arm's length is a roll joint.
# The SO-101's passes at 8 mm, which is enough to tempt a solver to turn the wrist for reach.
ROLL_LEVER = 0.05
# The elbow stops this far short of straight, so that it knows which way to bend again. On the
# SO-101 that costs 0.3 mm of reach.
ELBOW_BEND = 0.1  # rad
# The tool stays this far in front of the pan axis, on which pan has no answer.
FRONT = 0.02  # m
# The pan does not turn for a target behind it whose bearing is this far beyond its limits. Either
# way round is then about as bad, and a millimetre would decide between them.
BLIND = 0.5  # rad
# Axes this nearly parallel, or at right angles, are meant to be.
ALIGNED = 1e-3


class Structure:
    """A chain's parts, by their places in `Settings.joints`. Some joint must place the tool."""

    def __init__(self, chain: Chain, settings: Settings) -> None:
        self.limits = settings.ranges
        self.middle = [0.5 * (low + high) for low, high in self.limits]
        # No less than the distance from the first joint to the tool, in metres.
        self.reach = sum(chain.lengths) + sum(
            abs(link.gain) * max(map(abs, self.limits[link.driver])) + abs(link.offset)
            for link in chain.links
            if link.slides
        )
        frames = chain.frames(self.middle)
        drivers = [link.driver for link in chain.links]
        # Only a plain hinge, with a motor of its own, can have a special part.
        hinges = {
            i
            for i, link in enumerate(chain.links)
            if not link.slides and link.gain == 1.0 and drivers.count(link.driver) == 1
            if link.driver != settings.gripper_index
        }
        last = len(drivers) - 1
        lever = math.hypot(*across(minus(frames.points[-1], frames.points[last]), frames.axes[-1]))
        rolls = last in hinges and last > 0 and lever < ROLL_LEVER * self.reach
        self.roll = drivers[last] if rolls else None  # the joint that serves orientation only
        x, y, z, w = frames.pose.orientation
        self._roll_axis = rotated(frames.axes[last], (-x, -y, -z, w))  # in the tool's frame
        self.placing = sorted(set(drivers) - {self.roll, settings.gripper_index})  # position first
        if not self.placing:
            raise ParameterError(
                f"tool_frame is {settings.tool_frame!r}; a joint other than the gripper must move"
                f" it in base_frame ({settings.base_frame})"
            )

        self._elbow: int | None = None
        self._straight = 0.0
        for i in sorted(hinges):
            if (bend := _bend(frames, i, hinges)) is not None:
                self._elbow, self._straight = drivers[i], self.middle[drivers[i]] - bend
                break

        self.pan = drivers[0]
        self._front = 0.0
        if {0, 1} <= hinges and abs(dot(*frames.axes[:2])) < ALIGNED:
            ahead = dot(cross(*frames.axes[:2]), minus(frames.points[-1], frames.points[0]))
            self._front = math.copysign(1.0, ahead) if abs(ahead) > 2.0 * FRONT else 0.0

    def pointing(self, orientation: Quaternion) -> Vector:
        """Return the axis of the last joint, for a tool in this orientation."""
        return rotated(self._roll_axis, orientation)

    def bounds(self, start: Sequence[float]) -> list[tuple[float, float]]:
        """Return where each joint may go: inside its limits, or no further outside than `start`.

        The elbow also stays on its side of straight.
        """
        bounds = [
            (low if low < at else at, high if high > at else at)
            for (low, high), at in zip(self.limits, start, strict=True)
        ]
        if self._elbow is not None:
            at, (low, high) = start[self._elbow], bounds[self._elbow]
            below = at - (at - self._straight) % math.tau  # it is straight once in every turn
            low = max(low, min(at, below + ELBOW_BEND))
            bounds[self._elbow] = low, min(high, max(at, below + math.tau - ELBOW_BEND))
        return bounds

    def front(self, frames: Frames) -> tuple[Vector, float]:
        """Return the way that the arm faces, and how far the tool is that way from the pan axis.

        An arm with no front, because it works as well leaning back, is endlessly behind.
        """
        if not self._front:
            return (0.0, 0.0, 0.0), -math.inf
        facing = scaled(cross(frames.axes[0], frames.axes[1]), self._front)
        return facing, dot(facing, minus(frames.points[-1], frames.points[0]))

    def should_pan(self, pan: float, frames: Frames, target: Vector, front: float) -> bool:
        """Return False for a target within `front` of the pan axis, or well behind the base."""
        if front < 0.0:
            return True
        axis = frames.axes[0]
        facing, out = self.front(frames)[0], across(minus(target, frames.points[0]), axis)
        if dot(facing, out) >= 0.0:
            return math.hypot(*out) >= front
        low, high = self.limits[self.pan]
        bearing = pan + math.atan2(dot(cross(facing, out), axis), dot(facing, out))
        off_middle = abs(math.remainder(bearing - self.middle[self.pan], math.tau))
        return math.hypot(*out) >= front and off_middle < 0.5 * (high - low) + BLIND


def _bend(frames: Frames, joint: int, hinges: set[int]) -> float | None:
    """Return the angle from straight if `joint` is an elbow: parallel to the hinge before it."""
    axis = frames.axes[joint]
    if joint - 1 not in hinges or abs(dot(axis, frames.axes[joint - 1])) < 1.0 - ALIGNED:
        return None
    shoulder, elbow, *beyond = frames.points[joint - 1 :]
    upper = across(minus(elbow, shoulder), axis)
    for point in beyond:
        lower = across(minus(point, elbow), axis)
        if math.hypot(*lower) > 0.25 * math.hypot(*upper) > 0.0:  # a forearm, and no mere offset
            return math.atan2(dot(cross(upper, lower), axis), dot(upper, lower))
    return None
