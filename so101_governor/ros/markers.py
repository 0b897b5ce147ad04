"""`~/markers`: what the governor knows of the arm and its surroundings, drawn for RViz.

Everything is drawn in the base frame from the governor's own model, so it needs no TF and shows
where the governor *believes* the arm to be. Nothing is worked out while nobody listens.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from geometry_msgs.msg import Point, Vector3
from rclpy.node import Node
from std_msgs.msg import ColorRGBA
from visualization_msgs.msg import Marker, MarkerArray

from so101_governor.core.geometry import Pose
from so101_governor.core.governor import Governor, view_of
from so101_governor.core.settings import Settings
from so101_governor.kinematics.contact.gaps import Geometry
from so101_governor.kinematics.contact.guard import ContactGuard
from so101_governor.kinematics.contact.skeleton import Array
from so101_governor.kinematics.workspace.boundaries import Boundary, read_boundaries
from so101_governor.ros.endpoints import advertise

Colour = tuple[float, float, float, float]
BODY: Colour = (0.0, 0.45, 0.7, 0.6)
GHOST: Colour = (0.84, 0.37, 0.0, 0.25)
TABLE: Colour = (0.6, 0.6, 0.6, 0.4)
BOUNDARY: Colour = (0.8, 0.1, 0.1, 0.2)
APART: Colour = (0.0, 0.62, 0.45, 1.0)
TOUCHING: Colour = (0.9, 0.0, 0.0, 1.0)
# Planes have no edges, so they are drawn this far from the base, and this thick.
EXTENT, THICKNESS = 0.6, 0.002  # m
LINE, LETTERS, REFUSED_POSE = 0.003, 0.015, 0.03  # m
GHOST_TIME = 1.0  # s, so that a single refused frame can be seen


class Markers:
    """Publishes one whole picture at each `poll`, in place of the last."""

    def __init__(self, node: Node, governor: Governor) -> None:
        self._governor = governor
        self._publisher = advertise(node, MarkerArray, "~/markers", 1)

    def poll(self, frame: str, now: float) -> None:
        """Draw, if anyone listens. `frame` is the base frame's name in TF."""
        if not self._publisher.get_subscription_count():
            return
        markers = [Marker(action=Marker.DELETEALL)]
        for name, group in self._groups(now):
            for marker in group:
                marker.ns, marker.id = name, len(markers)
                markers.append(marker)
        for marker in markers:  # a zero stamp takes the newest transform
            marker.header.frame_id = frame
        self._publisher.publish(MarkerArray(markers=markers))

    def _groups(self, now: float) -> Iterator[tuple[str, Iterator[Marker]]]:
        config, view = self._governor.config, view_of(self._governor)
        guard, arm = config.contact, view.measured or view.command
        refused = view.refused if 0.0 <= now - view.refused_at < GHOST_TIME else ()
        yield "boundaries", _boundaries(config.settings)
        if isinstance(refused, Pose):
            yield "refused", iter([_ball(np.array(refused.position), REFUSED_POSE / 2, GHOST)])
        if not isinstance(guard, ContactGuard):
            return
        yield "table", _table(guard)
        if arm:
            yield "bodies", _bodies(guard.geometry, arm, BODY)
            yield "nearest contact", _nearest(guard, arm)
        if refused and not isinstance(refused, Pose):
            yield "refused", _bodies(guard.geometry, refused, GHOST)


def _bodies(geometry: Geometry, positions: Sequence[float], colour: Colour) -> Iterator[Marker]:
    """RViz has no capsule, so each is a cylinder and two balls."""
    frames = geometry.skeleton.frames(positions)
    for solid in geometry.solids:
        frame = frames[solid.segment]
        for capsule in solid.capsules:
            start, end = capsule[:6].reshape(2, 3) @ frame[:3, :3].T + frame[:3, 3]
            yield _ball(start, capsule[6], colour)
            if (start != end).any():
                yield _ball(end, capsule[6], colour)
                yield _cylinder(start, end, capsule[6], colour)


def _nearest(guard: ContactGuard, positions: Sequence[float]) -> Iterator[Marker]:
    gaps = guard.geometry.at(positions)
    distances = gaps.distances - guard.floor
    i = int(distances.argmin())
    if guard.table is None and i >= guard.geometry.over_table.start:
        return
    start = gaps.points[i] - gaps.normals[i] * guard.geometry.radii[i]
    end = start - gaps.normals[i] * distances[i]
    colour = APART if distances[i] > 0.0 else TOUCHING
    line = _marker(Marker.LINE_LIST, np.zeros(3), (LINE, 0.0, 0.0), colour)
    line.points = [_point(start), _point(end)]
    label = _marker(Marker.TEXT_VIEW_FACING, (start + end) / 2, (0.0, 0.0, LETTERS), colour)
    label.text = f"{guard.geometry.names[i]}: {distances[i] * 1000:.0f} mm"
    yield from (line, label)


def _table(guard: ContactGuard) -> Iterator[Marker]:
    if guard.table is not None:
        top = guard.geometry.underside + guard.table
        centre = np.array([0.0, 0.0, top - THICKNESS / 2])
        yield _marker(Marker.CUBE, centre, (2 * EXTENT, 2 * EXTENT, THICKNESS), TABLE)


def _boundaries(settings: Settings) -> Iterator[Marker]:
    for boundary in read_boundaries(settings):
        low, high = _corners(boundary)
        yield _marker(Marker.CUBE, (low + high) / 2, (high - low).tolist(), BOUNDARY)


def _corners(boundary: Boundary) -> tuple[Array, Array]:
    """Return the corners of a keep-out box, or of a thin slab behind a plane; margins included."""
    low, high = np.full(3, -EXTENT), np.full(3, EXTENT)
    for axis, sign, at in boundary.faces:
        if len(boundary.faces) == 1:
            low[axis], high[axis] = sorted((at, at - sign * THICKNESS))
        else:
            (high if sign > 0.0 else low)[axis] = at
    return low, high


def _ball(centre: Array, radius: float, colour: Colour) -> Marker:
    return _marker(Marker.SPHERE, centre, (2 * radius,) * 3, colour)


def _cylinder(start: Array, end: Array, radius: float, colour: Colour) -> Marker:
    length = float(np.linalg.norm(end - start))
    marker = _marker(Marker.CYLINDER, (start + end) / 2, (2 * radius, 2 * radius, length), colour)
    # The shortest turn from z to the axis. A cylinder is the same upside down, so point it up.
    x, y, z = (end - start) / (length if end[2] >= start[2] else -length)
    turn, orientation = np.array([-y, x, 1.0 + z]), marker.pose.orientation
    orientation.x, orientation.y, orientation.w = (turn / np.linalg.norm(turn)).tolist()
    return marker


def _marker(kind: int, centre: Array, size: Sequence[float], colour: Colour) -> Marker:
    x, y, z = map(float, size)
    r, g, b, a = colour
    marker = Marker(type=kind, scale=Vector3(x=x, y=y, z=z), color=ColorRGBA(r=r, g=g, b=b, a=a))
    marker.pose.position = _point(centre)
    return marker


def _point(point: Array) -> Point:
    x, y, z = point.tolist()
    return Point(x=x, y=y, z=z)
