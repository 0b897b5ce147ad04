"""Poses and steps on plain floats, which at this size are several times faster than numpy.

Positions are in metres. Quaternions are ordered x, y, z, w, as in ROS, and `q` and `-q` are one
orientation.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

Vector = tuple[float, float, float]
Quaternion = tuple[float, float, float, float]

# A quaternion shorter than this has no direction worth recovering.
MIN_NORM = 1e-6
# One this close to unit length is left alone, so that it can pass bit for bit.
UNIT_TOLERANCE = 1e-12


class Pose(NamedTuple):
    """A position and a unit quaternion."""

    position: Vector
    orientation: Quaternion


def clamp(value: float, low: float, high: float) -> float:
    """Return the nearest number from `low` to `high`."""
    return low if value < low else high if value > high else value


def part_of(start: Sequence[float], end: Sequence[float], share: float) -> list[float]:
    """Return where the straight step from `start` to `end` is after `share` of its length."""
    return [a + share * (b - a) for a, b in zip(start, end, strict=True)]


def normalised(q: Sequence[float]) -> Quaternion | None:
    """Return `q` at unit length, or None if it is zero or not finite."""
    x, y, z, w = q
    norm = math.hypot(x, y, z, w)
    if abs(norm - 1.0) <= UNIT_TOLERANCE:
        return x, y, z, w
    if MIN_NORM <= norm < math.inf:
        return x / norm, y / norm, z / norm, w / norm
    return None


def angle_between(a: Quaternion, b: Quaternion) -> float:
    """Return the angle of the shortest rotation from `a` to `b`, in [0, pi] rad."""
    # Chords stay exact at small angles, where the arc cosine of the dot product does not.
    chord = math.dist(a, b)
    if chord > math.sqrt(2.0):
        chord = math.dist(a, (-b[0], -b[1], -b[2], -b[3]))
    return 4.0 * math.asin(0.5 * chord)


def turn_between(a: Quaternion, b: Quaternion) -> Vector:
    """Return the shortest rotation from `a` to `b` in the base frame: its axis times its angle."""
    x, y, z, _ = rotation_between(a, b)
    scale = angle_between(a, b) / (math.hypot(x, y, z) or 1.0)
    return x * scale, y * scale, z * scale


def move_toward(start: Vector, target: Vector, step: float) -> Vector:
    """Go at most `step` metres along the straight line. Returns `target` itself if that arrives."""
    distance = math.dist(start, target)
    if distance <= step:
        return target
    x, y, z = part_of(start, target, step / distance)
    return x, y, z


def turn_toward(start: Quaternion, target: Quaternion, step: float) -> Quaternion:
    """Turn at most `step` rad along the shortest arc. Returns `target` itself if that arrives."""
    angle = angle_between(start, target)
    if angle <= step:
        return target
    ax, ay, az, aw = start
    bx, by, bz, bw = target
    keep = math.sin(0.5 * (angle - step))
    take = math.copysign(math.sin(0.5 * step), ax * bx + ay * by + az * bz + aw * bw)
    x, y = keep * ax + take * bx, keep * ay + take * by
    z, w = keep * az + take * bz, keep * aw + take * bw
    norm = math.hypot(x, y, z, w)
    return x / norm, y / norm, z / norm, w / norm


def rotation_between(start: Quaternion, end: Quaternion) -> Quaternion:
    """Return the base-frame rotation from `start` to `end`, with w >= 0."""
    (a, b, c, d), (x, y, z, w) = start, end
    if a * x + b * y + c * z + d * w < 0.0:
        x, y, z, w = -x, -y, -z, -w
    return (
        x * d - w * a - y * c + z * b,
        y * d - w * b - z * a + x * c,
        z * d - w * c - x * b + y * a,
        a * x + b * y + c * z + d * w,
    )
