"""`~/markers`: what the governor knows of the arm and its surroundings, drawn for RViz.

Everything is drawn in the base frame from the governor's own model, so it needs no TF and shows
where the governor *believes* the arm to be. Nothing is worked out while nobody listens.
"""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from geometry_msgs.msg import Point, Vector3
from rclpy.node import Node
from std_msgs.msg import ColorRGBA
from transforms3d.quaternions import mat2quat
from visualization_msgs.msg import Marker, MarkerArray

from so101_governor.core.config import Obstacle
from so101_governor.core.decision import Decision
from so101_governor.core.geometry import Pose
from so101_governor.core.governor import Governor
from so101_governor.core.settings import OtherArmSettings
from so101_governor.kinematics.contact.gaps import Geometry
from so101_governor.kinematics.contact.guard import ContactGuard
from so101_governor.kinematics.contact.obstacles import Obstacles, OtherArm
from so101_governor.kinematics.contact.skeleton import Array
from so101_governor.kinematics.workspace.bodies import as_box
from so101_governor.kinematics.workspace.boundaries import read_boundaries
from so101_governor.ros.messages import advertise

Colour = tuple[float, float, float, float]
BODY: Colour = (0.0, 0.45, 0.7, 0.6)
GHOST: Colour = (0.84, 0.37, 0.0, 0.25)
TABLE: Colour = (0.6, 0.6, 0.6, 0.4)
OBSTACLE: Colour = (0.5, 0.4, 0.7, 0.5)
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
        self._refused: tuple[Sequence[float] | Pose, float] = (), 0.0

    def send(self, decision: Decision, now: float) -> None:
        """Note what a frame or a step did not get in full."""
        if decision.asked and (decision.reason or decision.clamps):
            self._refused = decision.asked, now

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

    def _groups(self, now: float) -> Iterator[tuple[str, Iterable[Marker]]]:
        governor, (refused, refused_at) = self._governor, self._refused
        config, guard = governor.config, governor.guard
        arm = governor.measured or governor.command
        refused = refused if 0.0 <= now - refused_at < GHOST_TIME else ()
        walls = [as_box(each, EXTENT, THICKNESS) for each in read_boundaries(config.settings)]
        yield "boundaries", _shapes(Obstacles.of(walls), BOUNDARY)
        if isinstance(refused, Pose):
            ball = Obstacle("", refused, "sphere", [REFUSED_POSE / 2])
            yield "refused", _shapes(Obstacles.of([ball]), GHOST)
        if not isinstance(guard, ContactGuard):
            return
        if guard.table is not None:
            centre = np.array([0.0, 0.0, guard.geometry.underside + guard.table - THICKNESS / 2])
            size = 2 * EXTENT, 2 * EXTENT, THICKNESS
            yield "table", [_marker(Marker.CUBE, centre, size, TABLE)]
        yield "obstacles", _shapes(guard.obstacles, OBSTACLE)
        if arm:
            yield "bodies", _bodies(guard.geometry, arm, BODY)
            yield "nearest contact", _nearest(guard, arm)
        if refused and not isinstance(refused, Pose):
            yield "refused", _bodies(guard.geometry, refused, GHOST)


def _bodies(geometry: Geometry, positions: Sequence[float], colour: Colour) -> Iterator[Marker]:
    return _shapes(OtherArm(geometry, OtherArmSettings()).at(positions, ()), colour)


def _shapes(shapes: Obstacles, colour: Colour) -> Iterator[Marker]:
    """RViz has no capsule, so each is a cylinder and two balls."""
    for frame, (x, y, z), radius in zip(shapes.frames, shapes.halves, shapes.radii, strict=True):
        centre, width = frame[:3, 3], 2 * (x + radius)
        for end in {-z, z} if radius else ():
            yield _marker(Marker.SPHERE, centre + end * frame[:3, 2], (width,) * 3, colour)
        if z:
            kind, depth = (Marker.CYLINDER, width) if np.isinf(y) else (Marker.CUBE, 2 * y)
            marker = _marker(kind, centre, (width, depth, 2 * z), colour)
            turn = marker.pose.orientation
            turn.w, turn.x, turn.y, turn.z = mat2quat(frame[:3, :3]).tolist()
            yield marker


def _nearest(guard: ContactGuard, positions: Sequence[float]) -> Iterator[Marker]:
    distances, _, points, normals = guard.gaps(positions)
    i = int(distances.argmin())
    if distances[i] > EXTENT:
        return
    start, end = points[:, i], points[:, i] - normals[:, i] * distances[i]
    colour = APART if distances[i] > 0.0 else TOUCHING
    line = _marker(Marker.LINE_LIST, np.zeros(3), (LINE, 0.0, 0.0), colour)
    line.points = [_point(start), _point(end)]
    label = _marker(Marker.TEXT_VIEW_FACING, (start + end) / 2, (0.0, 0.0, LETTERS), colour)
    label.text = f"{guard.name(i)}: {distances[i] * 1000:.0f} mm"
    yield from (line, label)


def _marker(kind: int, centre: Array, size: Sequence[float], colour: Colour) -> Marker:
    x, y, z = map(float, size)
    r, g, b, a = colour
    marker = Marker(type=kind, scale=Vector3(x=x, y=y, z=z), color=ColorRGBA(r=r, g=g, b=b, a=a))
    marker.pose.position = _point(centre)
    return marker


def _point(point: Array) -> Point:
    x, y, z = point.tolist()
    return Point(x=x, y=y, z=z)
