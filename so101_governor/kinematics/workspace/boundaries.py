"""The floor, walls and keep-out boxes, as forbidden regions with axis-aligned faces."""

from collections.abc import Iterator
from typing import NamedTuple

from so101_governor.core.geometry import Vector
from so101_governor.core.settings import NO_WALL, Box, Settings

# Poses keep this far from a boundary, which leaves room for a joint step's curved path.
STANDOFF = 4e-4  # m


class Face(NamedTuple):
    """A plane, margin included. Its free side is where `sign * (point[axis] - at)` is positive."""

    axis: int
    sign: float
    at: float

    def clearance(self, point: Vector) -> float:
        """Return how far `point` is on the free side, in metres; negative if it is beyond."""
        return self.sign * (point[self.axis] - self.at)


class Boundary(NamedTuple):
    """The region beyond all of `faces`: one for a floor or a wall, six for a keep-out box."""

    name: str
    faces: tuple[Face, ...]

    def clearance(self, point: Vector) -> float:
        """Return the clearance of `point` from the region, face by face; negative inside it."""
        return max([sign * (point[axis] - at) for axis, sign, at in self.faces])

    def facing(self, point: Vector) -> Face:
        """Return the face from which `point` has the most clearance."""
        return max(self.faces, key=lambda face: face.clearance(point))

    def clears(self, start: Vector, end: Vector, level: float, curve: Vector, time: float) -> bool:
        """Return whether every path from `start` to `end` keeps a clearance of `level`.

        The paths take `time`, with accelerations along x, y and z of at most `curve`. The worst is
        a parabola, which must stay clear of one face from end to end.
        """
        for axis, sign, at in self.faces:
            first, last = sign * (start[axis] - at) - level, sign * (end[axis] - at) - level
            sag = 0.5 * curve[axis] * time * time
            if first >= 0.0 and last >= 0.0 and first**0.5 + last**0.5 >= sag**0.5:
                return True
        return False

    def face_in_the_way(self, start: Vector, end: Vector) -> Face | None:
        """Return the face by which a straight line comes within STANDOFF, if it does."""
        enters, leaves, entry = 0.0, 1.0, None
        for face in self.faces:
            first, last = face.clearance(start) - STANDOFF, face.clearance(end) - STANDOFF
            if first >= 0.0 and last >= 0.0:
                return None
            if first >= 0.0 and first / (first - last) >= enters:
                enters, entry = first / (first - last), face
            elif last >= 0.0:
                leaves = min(leaves, first / (first - last))
        return (entry or self.facing(start)) if enters <= leaves else None


def read_boundaries(settings: Settings) -> list[Boundary]:
    """Return the boundaries that are set, each named as its parameters are."""
    boundaries = []
    floor = settings.floor
    if floor.height > -NO_WALL:
        boundaries.append(Boundary("workspace.floor", (Face(2, 1.0, floor.height + floor.margin),)))
    for side, (axis, sign, at) in _sides(settings.keep_in):
        if sign * at < NO_WALL:
            wall = Face(axis, -sign, at - sign * settings.keep_in.margin)
            boundaries.append(Boundary(f"workspace.keep_in.{side}", (wall,)))
    for name, box in settings.keep_out.items():
        faces = (Face(axis, sign, at + sign * box.margin) for _, (axis, sign, at) in _sides(box))
        boundaries.append(Boundary(f"workspace.keep_out.{name}", tuple(faces)))
    return boundaries


def _sides(box: Box) -> Iterator[tuple[str, Face]]:
    """Yield the name and the face of each side, free side outward and without the margin."""
    for axis, letter in enumerate("xyz"):
        for side, sign in ((f"{letter}_min", -1.0), (f"{letter}_max", 1.0)):
            yield side, Face(axis, sign, getattr(box, side))
