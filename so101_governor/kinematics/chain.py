"""Forward kinematics and Jacobians of a serial chain.

numpy and transforms3d set the chain up. Each frame then runs on plain floats, which at this size
are several times faster. All results are in the base frame, in metres and radians.
"""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from so101_governor.core.errors import ParameterError
from so101_governor.core.geometry import Pose, Quaternion, Vector
from so101_governor.core.settings import Settings
from so101_governor.kinematics.contact.skeleton import Array, drive, transform, z_along
from so101_governor.model.joints import ONE_AXIS, Joint, chain

# A pan joint and a shoulder come before the elbow, and stay by the base.
ELBOW = 2


class Link(NamedTuple):
    """One moving joint, whose axis is its z. It is at `gain * positions[driver] + offset`."""

    placement: tuple[float, ...]  # its frame in that of the joint before: 3 x 4, row by row
    slides: bool
    driver: int
    gain: float
    offset: float


class Frames(NamedTuple):
    """The chain at one set of joint positions."""

    points: list[Vector]  # the origin of each moving joint, then the tool
    axes: list[Vector]  # the unit axis of each moving joint
    pose: Pose  # the tool's


class Chain:
    """The joints from `base_frame` to `tool_frame`, for vectors in the order of `settings.joints`.

    Raises:
        ParameterError: If the frames are not joined, or not by joints that the governor commands.
    """

    def __init__(self, joints: Mapping[str, Joint], settings: Settings) -> None:
        self.links: list[Link] = []  # the moving joints, from the base outward
        pending = np.eye(4)
        for joint in chain(joints, settings.base_frame, settings.tool_frame):
            pending = pending @ transform(joint.xyz, joint.rpy)
            if joint.kind == "fixed":
                continue
            if joint.kind not in ONE_AXIS:
                raise ParameterError(
                    f"joint {joint.name} is {joint.kind}; between base_frame and tool_frame a joint"
                    f" must be one of fixed, {', '.join(ONE_AXIS)}"
                )
            if not (driven := drive(joint, joints, settings.joints))[1]:
                raise ParameterError(
                    f"joint {joint.name} moves tool_frame, so it must be one of joints"
                    f" ({', '.join(settings.joints)}) or mimic one"
                )
            turn = z_along(joint.axis)
            self.links.append(Link(_flat(pending @ turn), joint.kind == "prismatic", *driven))
            pending = turn.T
        if not self.links:
            raise ParameterError(
                f"tool_frame is {settings.tool_frame!r}; there must be a moving joint between it"
                f" and base_frame ({settings.base_frame})"
            )
        self._steps = [*self.links, Link(_flat(pending), True, 0, 0.0, 0.0)]  # and on to the tool
        self.size = len(settings.joints)
        self.lengths = [math.hypot(*step.placement[3::4]) for step in self._steps[1:]]  # m, onward
        # The places in `Frames.points` of the elbow, each wrist joint and the tool.
        self.guarded = range(min(ELBOW, len(self.links) - 1), len(self.links) + 1)

    def frames(self, positions: Sequence[float]) -> Frames:
        """Return where every joint and the tool are."""
        xx = yy = zz = 1.0  # the rotation so far; `xy` is row x, column y
        xy = xz = yx = yz = zx = zy = x = y = z = 0.0
        points, axes = [], []
        for (a, b, c, u, d, e, f, v, g, h, i, w), slides, driver, gain, offset in self._steps:
            position = gain * positions[driver] + offset
            if slides:
                u, v, w = u + c * position, v + f * position, w + i * position
            else:
                cos, sin = math.cos(position), math.sin(position)
                a, b = a * cos + b * sin, b * cos - a * sin
                d, e = d * cos + e * sin, e * cos - d * sin
                g, h = g * cos + h * sin, h * cos - g * sin
            x += xx * u + xy * v + xz * w
            y += yx * u + yy * v + yz * w
            z += zx * u + zy * v + zz * w
            xx, xy, xz = (
                xx * a + xy * d + xz * g,
                xx * b + xy * e + xz * h,
                xx * c + xy * f + xz * i,
            )
            yx, yy, yz = (
                yx * a + yy * d + yz * g,
                yx * b + yy * e + yz * h,
                yx * c + yy * f + yz * i,
            )
            zx, zy, zz = (
                zx * a + zy * d + zz * g,
                zx * b + zy * e + zz * h,
                zx * c + zy * f + zz * i,
            )
            points.append((x, y, z))
            axes.append((xz, yz, zz))
        axes.pop()
        orientation = _quaternion((xx, xy, xz), (yx, yy, yz), (zx, zy, zz))
        return Frames(points, axes, Pose(points[-1], orientation))

    def linear_jacobian(self, frames: Frames, point: int = -1) -> list[Vector]:
        """Return the velocity of `frames.points[point]` for a unit speed of each joint."""
        x, y, z = frames.points[point]
        columns = [(0.0, 0.0, 0.0)] * self.size
        carriers = self.links if point == -1 else self.links[: point + 1]
        for (_, slides, driver, gain, _), (ox, oy, oz), (u, v, w) in zip(
            carriers, frames.points, frames.axes, strict=False
        ):
            if not slides:
                dx, dy, dz = x - ox, y - oy, z - oz
                u, v, w = v * dz - w * dy, w * dx - u * dz, u * dy - v * dx
            a, b, c = columns[driver]
            columns[driver] = a + gain * u, b + gain * v, c + gain * w
        return columns

    def angular_jacobian(self, frames: Frames) -> list[Vector]:
        """Return the tool's angular velocity for a unit speed of each joint."""
        columns = [(0.0, 0.0, 0.0)] * self.size
        for (_, slides, driver, gain, _), (u, v, w) in zip(self.links, frames.axes, strict=True):
            if not slides:
                a, b, c = columns[driver]
                columns[driver] = a + gain * u, b + gain * v, c + gain * w
        return columns


def _flat(frame: Array) -> tuple[float, ...]:
    return tuple(frame[:3].ravel().tolist())


def _quaternion(*rows: Vector) -> Quaternion:
    """Convert a rotation matrix, by way of the quaternion's largest part so that it stays exact."""
    (xx, xy, xz), (yx, yy, yz), (zx, zy, zz) = rows
    if xx + yy + zz > 0.0:
        x, y, z, w = zy - yz, xz - zx, yx - xy, 1.0 + xx + yy + zz
    elif xx >= yy and xx >= zz:
        x, y, z, w = 1.0 + xx - yy - zz, xy + yx, xz + zx, zy - yz
    elif yy >= zz:
        x, y, z, w = xy + yx, 1.0 - xx + yy - zz, yz + zy, xz - zx
    else:
        x, y, z, w = xz + zx, yz + zy, 1.0 - xx - yy + zz, yx - xy
    norm = math.copysign(math.hypot(x, y, z, w), w)
    return x / norm, y / norm, z / norm, w / norm
