"""The boxes, spheres and cylinders of MoveIt's planning scene, as obstacles in the base frame.

It reads the fields of `moveit_msgs` and imports none of it, since that package is optional.
"""

import math
from collections.abc import Iterator, Mapping
from typing import Any, Literal, NamedTuple

from so101_governor.core.config import Obstacle
from so101_governor.core.geometry import Pose, normalised
from so101_governor.kinematics.frames import HERE, composed

ADD, REMOVE, APPEND, MOVE = range(4)  # of moveit_msgs/CollisionObject
KINDS: dict[int, tuple[Literal["box", "sphere", "cylinder"], int]] = {
    1: ("box", 3),
    2: ("sphere", 1),
    3: ("cylinder", 2),
}  # by shape_msgs/SolidPrimitive's type, with the number of dimensions
MAX_SHAPES = 100  # each costs about 10 us a step; the nearest to the base are kept


class Thing(NamedTuple):
    """One of the scene's objects: where it is in its frame, and its shapes in its own."""

    frame: str
    pose: Pose | None
    shapes: list[Obstacle]


class PlanningScene:
    """Follows whole scenes, and the differences between them."""

    def __init__(self) -> None:
        self._things: dict[str, Thing] = {}

    def take(self, scene: Any) -> None:
        """Take a moveit_msgs/PlanningScene. What the gripper has picked up is no obstacle."""
        if not scene.is_diff:
            self._things.clear()
        for message in scene.world.collision_objects:
            self.take_object(message)
        for attached in scene.robot_state.attached_collision_objects:
            if ord(attached.object.operation) == ADD:
                self._things.pop(attached.object.id, None)

    def take_object(self, message: Any) -> None:
        """Take a moveit_msgs/CollisionObject."""
        name, operation = message.id, ord(message.operation)
        known = self._things.get(name)
        thing = Thing(message.header.frame_id, _pose(message.pose), [])
        if operation == REMOVE and name:
            self._things.pop(name, None)
        elif operation == REMOVE:
            self._things.clear()
        elif operation == MOVE and known:
            self._things[name] = thing._replace(shapes=known.shapes)
        elif operation == APPEND and known:
            known.shapes.extend(_shapes(message))
        elif operation != MOVE:
            self._things[name] = thing._replace(shapes=list(_shapes(message)))

    def obstacles(self, frames: Mapping[str, Pose]) -> tuple[list[Obstacle], str]:
        """Return the shapes, given where each frame is in the base's; and what was left out."""
        placed, problem = [], ""
        for name, (frame, pose, shapes) in self._things.items():
            if pose and frame in frames:
                origin = composed(frames[frame], pose)
                placed += [shape._replace(pose=composed(origin, shape.pose)) for shape in shapes]
            elif shapes:
                why = f"{frame} is not fixed to the base in the URDF" if pose else "it has no pose"
                problem = f"{name} of the planning scene is ignored: {why}"
        if (count := len(placed)) > MAX_SHAPES:
            placed.sort(key=lambda shape: math.hypot(*shape.pose.position) - max(shape.size))
            problem = f"of the planning scene's {count} shapes, the nearest {MAX_SHAPES} count"
        return placed[:MAX_SHAPES], problem


def _shapes(message: Any) -> Iterator[Obstacle]:
    poses = [*map(_pose, message.primitive_poses)] or [HERE]
    for primitive, pose in zip(message.primitives, poses, strict=False):
        if pose and primitive.type in KINDS:
            kind, count = KINDS[primitive.type]
            size = list(primitive.dimensions[:count])
            if len(size) == count and all(0.0 <= length < math.inf for length in size):
                yield Obstacle(message.id, pose, kind, size)


def _pose(message: Any) -> Pose | None:
    """Return None for one that is not finite. As in MoveIt, a zero quaternion is no rotation."""
    p, q = message.position, message.orientation
    turn = normalised((q.x, q.y, q.z, q.w)) or HERE.orientation
    return Pose((p.x, p.y, p.z), turn) if math.isfinite(p.x + p.y + p.z) else None
