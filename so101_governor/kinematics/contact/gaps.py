"""How far each pair of bodies is apart, and how the joints change that.

There is one gap for each pair of capsules that could meet, and one for each corner over the table.
They are all worked out at once in numpy, where the number of calls costs more than their size.
"""

import math
from collections.abc import Collection, Sequence
from itertools import combinations, product
from typing import NamedTuple

import numpy as np

from so101_governor.kinematics.contact.shapes import TABLE, Body
from so101_governor.kinematics.contact.skeleton import Array, Mount, Skeleton

UP = np.array([0.0, 0.0, 1.0])
_ONES = np.ones(3)  # a sum as a product, which at this size is several times quicker


class Solid(NamedTuple):
    """A body on an arm, in the frame of its segment."""

    name: str
    link: str  # the one that carries it, as the arm's own URDF calls it
    segment: int
    capsules: Array  # rows of start (3), end (3) and radius
    corners: Array  # rows of a point (3) and a radius; its extreme in any direction is on one

    @classmethod
    def of(cls, body: Body, mount: Mount) -> "Solid":
        """Put a body on the segment that carries it."""
        starts, ends, radii = zip(*body.capsules, strict=True)
        capsules = np.column_stack([mount.place(starts), mount.place(ends), radii])
        if body.points:
            corners = np.column_stack([mount.place(body.points), np.zeros(len(body.points))])
        else:
            corners = np.vstack([capsules[:, [0, 1, 2, 6]], capsules[:, 3:]])
        return cls(body.name, body.link, mount.segment, capsules, corners)


class Gaps(NamedTuple):
    """Every gap at one pose, in the base frame. Each array has a column for each gap."""

    distances: Array  # m; negative where the shapes overlap
    gradients: Array  # the metres by which a radian of each joint opens it
    points: Array  # where it starts, on the first body
    normals: Array  # the unit direction in which the first body would move to open it


class Nearest(NamedTuple):
    """`Gaps` whose gradients are yet to be worked out, which is quicker for all at once."""

    distances: Array
    moved_by: Array  # as `Skeleton.opening` takes it
    points: Array
    normals: Array

    def gaps(self, skeleton: Skeleton, frames: Array) -> Gaps:
        """Return them with their gradients."""
        distances, moved_by, points, normals = self
        return Gaps(distances, skeleton.opening(frames, points, normals, moved_by), points, normals)


class Geometry:
    """An arm's bodies, and the gaps that are worth checking."""

    def __init__(
        self, skeleton: Skeleton, solids: Sequence[Solid], never_touch: Collection[set[str]]
    ) -> None:
        self.skeleton, self.solids = skeleton, solids
        fixed = [s.corners[:, 2] - s.corners[:, 3] for s in solids if s.segment == 0]
        self.underside = float(np.concatenate(fixed).min()) if fixed else 0.0  # of the base
        pairs = [
            (a, first, b, second)
            for b, a in combinations(solids, 2)
            if {a.name, b.name} not in never_touch and not skeleton.adjacent(a.segment, b.segment)
            for first, second in product(a.capsules, b.capsules)
        ]
        corners = [
            (solid, corner)
            for solid in solids
            if self._rises(solid) and {solid.name, TABLE} not in never_touch
            for corner in solid.corners
        ]
        self.names = [f"{a.name} and {b.name}" for a, _, b, _ in pairs]  # of each gap's bodies
        self.names += [f"{solid.name} and {TABLE}" for solid, _ in corners]
        self.over_table = slice(len(pairs), len(self.names))  # the heights above `underside`
        self._radii = np.array([first[6] for _, first, _, _ in pairs] + [c[3] for _, c in corners])
        self._padding = self._radii + np.array(
            [second[6] for *_, second in pairs] + [self.underside] * len(corners)
        )
        carries = skeleton.carries
        self._moved_by = np.array(
            [carries[a.segment] - carries[b.segment] for a, _, b, _ in pairs]
            + [carries[solid.segment] for solid, _ in corners]
        ).T.copy()
        self._up = np.outer(UP, np.ones(len(corners)))

        # Each vector that `at` needs is linear in the segments' frames, so it is one product away.
        firsts = [(a.segment, capsule) for a, capsule, _, _ in pairs]
        seconds = [(b.segment, capsule) for _, _, b, capsule in pairs]
        starts = [[(segment, (*c[:3], 1.0)) for segment, c in side] for side in (firsts, seconds)]
        self._parts = [
            skeleton.columns([(segment, _axis(c)) for segment, c in firsts]),
            skeleton.columns([(segment, _axis(c)) for segment, c in seconds]),
            skeleton.columns(starts[0]) - skeleton.columns(starts[1]),
            skeleton.columns(starts[0] + [(s.segment, (*c[:3], 1.0)) for s, c in corners]),
        ]
        self._lengths = [
            np.array([math.dist(c[:3], c[3:6]) for _, c in side]) for side in (firsts, seconds)
        ]

    def at(self, positions: Sequence[float]) -> Gaps:
        """Return the gaps at these joint positions."""
        frames = self.skeleton.stacked(positions)
        return self.nearest(frames).gaps(self.skeleton, frames)

    def nearest(self, frames: Array) -> Nearest:
        """Return where the bodies are nearest, for the skeleton's stacked frames."""
        u, v, between, points = map(frames.dot, self._parts)
        pairs = self.over_table.start

        # The nearest points of two line segments are `s` along u and `t` along v.
        uv, ub, vb = _dots(u, v), _dots(u, between), _dots(v, between)
        first, second = self._lengths
        s = _within((uv * vb - ub) / (1.0 + 1e-9 - uv * uv), first)
        t = _within(uv * s + vb, second)
        along = _within(uv * t - ub, first) * u
        points[:, :pairs] += along
        across = between + along - t * v
        apart = np.sqrt(_dots(across, across)) + 1e-12
        distances = np.concatenate([apart, points[2, pairs:]]) - self._padding
        normals = np.concatenate([across / apart, self._up], axis=1)
        return Nearest(distances, self._moved_by, points - normals * self._radii, normals)

    def _rises(self, solid: Solid) -> bool:
        """Return whether any joint changes a body's height, as a pan joint does not."""
        frames = self.skeleton.frames([0.0] * self.skeleton.drives.shape[1])
        return any(
            carried and hinge.gain and (hinge.slides or abs(frame[2, :3] @ hinge.axis) < 0.9999)
            for carried, hinge, frame in zip(
                self.skeleton.carries[solid.segment], self.skeleton.hinges, frames[1:], strict=True
            )
        )


def _dots(a: Array, b: Array) -> Array:
    dots: Array = _ONES.dot(a * b)
    return dots


def _axis(capsule: Array) -> tuple[float, ...]:
    along = capsule[3:6] - capsule[:3]
    return *(along / (np.linalg.norm(along) or 1.0)), 0.0


def _within(values: Array, lengths: Array) -> Array:
    return np.minimum(np.maximum(values, 0.0), lengths)
