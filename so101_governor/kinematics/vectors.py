"""Vectors in space on plain floats, for the solver and for fixed frames."""

import math

from so101_governor.core.geometry import Quaternion, Vector


def minus(a: Vector, b: Vector) -> Vector:
    """Return `a - b`."""
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


def scaled(a: Vector, factor: float) -> Vector:
    """Return `factor * a`."""
    return a[0] * factor, a[1] * factor, a[2] * factor


def dot(a: Vector, b: Vector) -> float:
    """Return the scalar product."""
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


def cross(a: Vector, b: Vector) -> Vector:
    """Return the vector product."""
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


def across(a: Vector, axis: Vector) -> Vector:
    """Return the part of `a` at right angles to the unit `axis`."""
    (x, y, z), (u, v, w) = a, axis
    along = x * u + y * v + z * w
    return x - along * u, y - along * v, z - along * w


def rotated(a: Vector, q: Quaternion) -> Vector:
    """Return `a` turned by `q`."""
    (u, v, w), (x, y, z, s) = a, q
    i, j, k = 2.0 * (y * w - z * v), 2.0 * (z * u - x * w), 2.0 * (x * v - y * u)
    return u + s * i + y * k - z * j, v + s * j + z * i - x * k, w + s * k + x * j - y * i


def swing(start: Vector, end: Vector) -> Vector:
    """Return the rotation vector of the shortest turn between two unit vectors."""
    length = math.hypot(*(sine := cross(start, end)))
    return scaled(sine, math.atan2(length, dot(start, end)) / length) if length else sine


def twist(q: Quaternion, axis: Vector) -> float:
    """Return the angle about the unit `axis` that leaves only a swing of `q`."""
    return 2.0 * math.atan2(dot(q[:3], axis), q[3])
