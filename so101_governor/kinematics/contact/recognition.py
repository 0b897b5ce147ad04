"""Finds an SO-101 in a URDF, and where the makers' link frames are on it.

Descriptions of it differ in names, zeros, the signs of axes and the places of frames. What they
share is the lines of the axes, so each link gets a frame from those lines alone: on its own axis,
in the plane in which the arm bends, with x toward the next joint and y to the left.
"""

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from transforms3d.affines import compose
from transforms3d.axangles import axangle2mat

from so101_governor.kinematics.contact.shapes import Body, Capsule
from so101_governor.kinematics.contact.skeleton import Array, Mount, Skeleton
from so101_governor.model.calibration import SHUT
from so101_governor.model.joints import is_tool

# How far an axis may be from the SO-101's. Exports from CAD are off by up to a degree.
SAME_PLACE, SAME_DIRECTION = 0.003, 0.04  # m, rad
SAME_PLANE = 0.01  # m; each joint that is assembled a little to one side adds to this
ARM_JOINTS = 5
# Another hand, in metres from the roll's servo: a palm, and fingers as wide as they can open.
HAND_LENGTH = 0.12  # where no tool link tells it; a printed parallel gripper is about this long
PALM_RADIUS, FINGER_RADIUS = 0.03, 0.012
HALF_OPENING = 0.04  # where no sliding finger tells it
MAX_HALF_OPENING = 0.1


class _Line(NamedTuple):
    """A joint's axis in the base frame, with every joint at its URDF zero."""

    point: Array
    direction: Array


class _Layout(NamedTuple):
    """Frames that depend on the axes alone, and dimensions, each in units of its tolerance."""

    frames: list[Array]
    dimensions: list[Any]

    def fits(self, other: "_Layout") -> bool:
        return np.allclose(self.dimensions, other.dimensions, rtol=0.0, atol=1.0)


def recognise(skeleton: Skeleton, reference: Skeleton) -> list[Mount] | None:
    """Return where each of the SO-101's segments is on this arm, or None if it is no SO-101.

    With a gripper other than the makers', the list ends at the hand and has no jaw.
    """
    own, makers = _at_zero(skeleton), _at_zero(reference)
    stock = list(range(1, len(makers)))
    wanted = _arm(reference, makers, stock[:ARM_JOINTS])
    for segments in _chains(skeleton, [0]):
        found = _arm(skeleton, own, segments[1:])
        if not found.fits(wanted):
            continue
        # Nothing shows how the base is turned, so the pan's zero is taken to be straight ahead.
        frames = [found.frames[0], *found.frames]
        usual = [wanted.frames[0], *wanted.frames]
        fingers = _children(skeleton, segments[-1])
        if len(fingers) == 1 and not skeleton.hinges[fingers[0] - 1].slides:
            hand = _hand(frames[-1], _line(skeleton, own, fingers[0]))
            makers_hand = _hand(usual[-1], _line(reference, makers, stock[-1]))
            if hand.fits(makers_hand):
                segments = [*segments, *fingers]
                frames[-1:], usual[-1:] = hand.frames * 2, makers_hand.frames * 2
        mounts = [
            Mount(segment, np.linalg.inv(own[segment]) @ frame @ np.linalg.inv(theirs) @ link)
            for segment, frame, theirs, link in zip(segments, frames, usual, makers, strict=False)
        ]
        if len(mounts) == len(makers):
            mounts[-1] = _jaw(skeleton, mounts[-1])
        return mounts
    return None


def other_hand(stock: Body, skeleton: Skeleton, mount: Mount) -> Body:
    """Return a body in place of `stock`, the makers' hand at `mount`, for any other gripper.

    It is in that link's frame, whose -z points along the fingers. Exporters put a finger's frame
    anywhere, so only its direction and its travel are believed.
    """
    into_hand = np.linalg.inv(mount.transform)
    tips = [
        -(into_hand @ place.transform)[2, 3]
        for link, place in skeleton.mounts.items()
        if place.segment == mount.segment and is_tool(link)
    ]
    length = max((tip for tip in tips if tip > 2 * PALM_RADIUS), default=HAND_LENGTH)
    across = np.zeros(2)
    for segment in _children(skeleton, mount.segment):
        hinge = skeleton.hinges[segment - 1]
        x, y, _ = (into_hand @ hinge.mount.transform)[:3, :3] @ hinge.axis
        half = HALF_OPENING
        if hinge.slides and (limits := hinge.joint.limits):
            half = min(limits[1] - limits[0], MAX_HALF_OPENING)
        opening = half * np.array((x, y) if hinge.slides else (y, -x))
        across = max(across, opening, key=lambda vector: float(vector @ vector))
    x, y = map(float, across)
    palm, tip = -PALM_RADIUS, FINGER_RADIUS - float(length)
    capsules = (
        Capsule((x, y, palm), (-x, -y, palm), PALM_RADIUS),
        *(Capsule((k * x, k * y, palm), (k * x, k * y, tip), FINGER_RADIUS) for k in (-1, 0, 1)),
    )
    return Body(stock.name, stock.link, capsules)


def _arm(skeleton: Skeleton, at_zero: Sequence[Array], segments: Sequence[int]) -> _Layout:
    """Return the layout of the five segments from the shoulder to the hand."""
    pan, lift, elbow, flex, roll = (_line(skeleton, at_zero, segment) for segment in segments)
    # A frame is seldom put further along its axis than the next joint, or than what it carries.
    up = _toward(pan.direction, lift.point - pan.point + (0.0, 0.0, 0.01))
    ahead = _toward(_unit(np.cross(up, lift.direction)), lift.point - pan.point)
    left = np.cross(up, ahead)
    # Each axis is cut where it passes the pivot before, so that slight tilts do not add up.
    pivots = [pan.point]
    for line in (lift, elbow, flex):
        pivots.append(line.point + line.direction * (line.direction @ (pivots[-1] - line.point)))
    _, shoulder, bend, wrist = pivots
    carried = [
        (at_zero[place.segment] @ place.transform)[:3, 3] - wrist
        for place in skeleton.mounts.values()
        if skeleton.carries[place.segment, segments[-1] - 1]
    ]
    out = _toward(roll.direction, roll.point - wrist + 0.1 * np.mean(carried, axis=0))
    centre = roll.point + out * (out @ (wrist - roll.point))
    frames = [
        _frame(shoulder - ahead * (ahead @ (shoulder - pan.point)), ahead, left),
        _frame(shoulder, bend - shoulder, _toward(lift.direction, left)),
        _frame(bend, wrist - bend, _toward(elbow.direction, left)),
        _frame(wrist, out, _toward(flex.direction, left)),
        _frame(centre, out, left),
    ]
    spans = bend - shoulder, wrist - bend, np.cross(centre - wrist, flex.direction)
    lengths = [float(ahead @ (shoulder - pan.point)), *(math.hypot(*span) for span in spans)]
    skews = [math.hypot(*np.cross(lift.direction, line.direction)) for line in (elbow, flex)]
    angles = [float(up @ lift.direction), float(out @ flex.direction), *skews]
    aside = left @ (centre - pan.point) / SAME_PLANE
    sizes = [*np.divide(lengths, SAME_PLACE), *np.divide(angles, SAME_DIRECTION), aside]
    return _Layout(frames, sizes)


def _hand(frame: Array, jaw: _Line) -> _Layout:
    """Return the hand's frame turned so that its y points at the jaw's axis."""
    origin, out = frame[:3, 3], frame[:3, 0]
    aside = _toward(_unit(np.cross(out, jaw.direction)), jaw.point - origin)
    lengths = [way @ (jaw.point - origin) / SAME_PLACE for way in (out, aside)]
    return _Layout([_frame(origin, out, aside)], [*lengths, out @ jaw.direction / SAME_DIRECTION])


def _jaw(skeleton: Skeleton, mount: Mount) -> Mount:
    """Turn the jaw, which `mount` has at the makers' zero, to where this model's zero is."""
    hinge = skeleton.hinges[mount.segment - 1]
    if mount.transform[2, 2] > 0.99 and np.linalg.norm(mount.transform[:3, 3]) < SAME_PLACE:
        return Mount(mount.segment, np.eye(4))  # the makers' frame, in which the mesh is drawn
    if not hinge.joint.limits:
        return mount
    opens = np.sign(hinge.axis @ mount.transform[:3, 2])
    shut = min(opens * limit for limit in hinge.joint.limits)
    turn = compose(np.zeros(3), axangle2mat((0, 0, 1), SHUT - shut), np.ones(3))
    return Mount(mount.segment, mount.transform @ turn)


def _chains(skeleton: Skeleton, segments: list[int]) -> Iterator[list[int]]:
    """Yield each way to go on from `segments` to five commanded, turning joints."""
    if len(segments) > ARM_JOINTS:
        yield segments
        return
    for child in _children(skeleton, segments[-1]):
        if skeleton.hinges[child - 1].gain and not skeleton.hinges[child - 1].slides:
            yield from _chains(skeleton, [*segments, child])


def _children(skeleton: Skeleton, segment: int) -> list[int]:
    return [i for i, hinge in enumerate(skeleton.hinges, 1) if hinge.mount.segment == segment]


def _at_zero(skeleton: Skeleton) -> list[Array]:
    frames = [np.eye(4)]
    for hinge in skeleton.hinges:
        frames.append(frames[hinge.mount.segment] @ hinge.mount.transform)
    return frames


def _line(skeleton: Skeleton, at_zero: Sequence[Array], segment: int) -> _Line:
    frame = at_zero[segment]
    return _Line(frame[:3, 3], frame[:3, :3] @ skeleton.hinges[segment - 1].axis)


def _frame(origin: Array, x: Array, y: Array) -> Array:
    x, z = _unit(x), _unit(np.cross(x, y))
    frame: Array = compose(origin, np.column_stack([x, np.cross(z, x), z]), np.ones(3))
    return frame


def _toward(direction: Array, hint: Array) -> Array:
    return direction if direction @ hint >= 0.0 else -direction


def _unit(vector: Array) -> Array:
    return vector / (float(np.linalg.norm(vector)) or 1.0)
