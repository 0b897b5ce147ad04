"""Forward kinematics of every link that the base carries, branches such as the jaw included.

Links that are fixed to each other form one segment. Segment 0 is the base, and each other segment
has the frame of the link that its joint moves.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from transforms3d.affines import compose
from transforms3d.euler import euler2mat

from so101_governor.model.joints import ONE_AXIS, Joint

Array = NDArray[np.float64]
_BASE = np.eye(4)
# Cross products as matrix products, which at this size are several times quicker.
_LEFT, _RIGHT = np.eye(3)[[1, 2, 0, 2, 0, 1]], np.eye(3)[[2, 0, 1, 1, 2, 0]]
_SIGNS = np.hstack([np.eye(3), -np.eye(3)])


class Mount(NamedTuple):
    """A frame that is fixed to a segment, as a 4 x 4 transform in that segment's frame."""

    segment: int
    transform: Array

    def place(self, points: object) -> Array:
        """Return points of this frame in the segment's frame."""
        placed: Array = np.asarray(points) @ self.transform[:3, :3].T + self.transform[:3, 3]
        return placed


class Hinge(NamedTuple):
    """The joint that moves a segment. Its travel is `gain * positions[driver] + offset`."""

    joint: Joint
    mount: Mount  # where it is at a travel of zero
    axis: Array
    driver: int
    gain: float  # 0 for a joint that is not commanded, which is taken to rest at its zero
    offset: float
    slides: bool  # whether it is prismatic


class Skeleton:
    """The tree of segments under the link `base`, for vectors in the order of `commanded`."""

    def __init__(self, joints: Mapping[str, Joint], base: str, commanded: Sequence[str]) -> None:
        self.mounts = {base: Mount(0, np.eye(4))}  # where each link is
        self.hinges: list[Hinge] = []  # [i] moves segment i + 1, and parents come before children
        for joint in joints.values():  # from base to tip
            if joint.parent not in self.mounts:
                continue
            segment, frame = self.mounts[joint.parent]
            mount = Mount(segment, frame @ transform(joint.xyz, joint.rpy))
            if joint.kind in ONE_AXIS:
                axis = np.array(joint.axis) / math.hypot(*joint.axis)
                driven = drive(joint, joints, commanded)
                self.hinges.append(Hinge(joint, mount, axis, *driven, joint.kind == "prismatic"))
                mount = Mount(len(self.hinges), np.eye(4))
            self.mounts[joint.child] = mount
        count = len(self.hinges)
        self.carries = np.zeros((count + 1, count))  # [segment, i] is 1 if hinge i moves it
        self.drives = np.zeros((count, len(commanded)))  # [i, j]: its travel for a rad of joint j
        terms = np.zeros((count, 3, count, 4, 4))  # so that one product gives every transform
        for i, hinge in enumerate(self.hinges):
            self.carries[i + 1] = self.carries[hinge.mount.segment]
            self.carries[i + 1, i] = 1.0
            self.drives[i, hinge.driver] = hinge.gain
            terms[i, :, i] = _terms(hinge)
        self._terms = terms.reshape(count * 3, count * 16)
        self._motions = [(h.driver, h.gain, h.offset, h.slides) for h in self.hinges]
        self._parents = [hinge.mount.segment for hinge in self.hinges]
        self._slides = [i for i, hinge in enumerate(self.hinges) if hinge.slides]
        self._axes = self.columns([(i, (*h.axis, 0.0)) for i, h in enumerate(self.hinges, 1)])
        self._origins = self.columns([(i + 1, (0.0, 0.0, 0.0, 1.0)) for i in range(count)])

    def frames(self, positions: Sequence[float]) -> Array:
        """Return each segment's 4 x 4 transform in the base frame."""
        weights: list[float] = []
        for driver, gain, offset, slides in self._motions:
            travel = gain * positions[driver] + offset
            weights += (1.0, travel, 0.0) if slides else (1.0, math.sin(travel), math.cos(travel))
        local = np.array(weights).dot(self._terms).reshape(-1, 4, 4)
        frames = [_BASE]
        for parent, frame in zip(self._parents, local, strict=True):
            frames.append(frames[parent].dot(frame))
        return np.array(frames)

    def stacked(self, positions: Sequence[float]) -> Array:
        """Return the frames side by side, with a row for each of x, y and z."""
        return self.frames(positions).transpose(1, 0, 2).reshape(4, -1)[:3]

    def columns(self, vectors: Sequence[tuple[int, Sequence[float]]]) -> Array:
        """Return the matrix that takes `stacked` frames to these vectors in the base frame.

        Each is a segment, and in its frame a point (x, y, z, 1) or a direction (x, y, z, 0).
        """
        matrix = np.zeros((len(self.carries), 4, len(vectors)))
        for column, (segment, vector) in enumerate(vectors):
            matrix[segment, :, column] = vector
        return matrix.reshape(4 * len(self.carries), -1)

    def opening(self, frames: Array, points: Array, normals: Array, moved_by: Array) -> Array:
        """Return how far a radian of each joint moves each point along its normal.

        That is normal . (axis x (point - origin)) for a hinge, and normal . axis for a slide.
        `moved_by[i, k]` is 1 if `hinges[i]` carries point `k`, -1 if it carries what that meets.
        """
        axes, origins = frames.dot(self._axes), frames.dot(self._origins)
        opening = axes.T.dot(_cross(points, normals)) + _cross(origins, axes).T.dot(normals)
        if self._slides:
            opening[self._slides] = axes.T[self._slides].dot(normals)
        gradients: Array = self.drives.T.dot(opening * moved_by)
        return gradients

    def adjacent(self, first: int, second: int) -> bool:
        """Return whether two segments are the same, or share a joint."""
        low, high = sorted((first, second))
        return low == high or self._parents[high - 1] == low


def transform(xyz: ArrayLike, rpy: Sequence[float]) -> Array:
    """Return the 4 x 4 transform of an origin, as a URDF gives it."""
    return np.asarray(compose(xyz, euler2mat(*rpy), np.ones(3)))


def z_along(axis: Iterable[float], xyz: ArrayLike = (0.0, 0.0, 0.0)) -> Array:
    """Return a frame at `xyz` whose z is along `axis`."""
    x, y, z = axis
    return transform(xyz, (0.0, math.atan2(math.hypot(x, y), z), math.atan2(y, x)))


def drive(
    joint: Joint, joints: Mapping[str, Joint], commanded: Sequence[str]
) -> tuple[int, float, float]:
    """Return the index, gain and offset of the commanded joint that `joint` is, or mimics."""
    gain, offset = 1.0, 0.0
    for _ in joints:  # no more rounds than joints, should they mimic in a ring
        if joint.name in commanded:
            return commanded.index(joint.name), gain, offset - gain * joint.zero
        if joint.mimic is None or joint.mimic[0] not in joints:
            break
        name, multiplier, shift = joint.mimic
        joint, gain, offset = joints[name], gain * multiplier, offset + gain * shift
    return 0, 0.0, offset


def _terms(hinge: Hinge) -> Array:
    """Return the terms of its transform: A + B sin q + C cos q, or A + B q if it slides."""
    generator = np.zeros((4, 4))
    if hinge.slides:
        generator[:3, 3] = hinge.axis
    else:
        generator[:3, :3] = np.cross(np.eye(3), hinge.axis)
    square = generator @ generator
    return hinge.mount.transform @ np.array([np.eye(4) + square, generator, -square])


def _cross(a: Array, b: Array) -> Array:
    crosses: Array = _SIGNS.dot(_LEFT.dot(a) * _RIGHT.dot(b))
    return crosses
