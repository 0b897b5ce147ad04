"""MoveIt's messages as obstacles. The stand-ins have the fields of `moveit_msgs`."""

import math
from types import SimpleNamespace as Message

import pytest
from scene import configured

from so101_governor.ros.planning_scene import ADD, APPEND, MAX_SHAPES, MOVE, REMOVE, PlanningScene

FRAMES = configured({}).fixed_frames
BOX, BALL, CYLINDER, CONE = (1, [0.1, 0.2, 0.3]), (2, [0.05]), (3, [0.2, 0.03]), (4, [0.1, 0.1])


def pose(x=0.0, yaw=0.0):
    turn = Message(x=0.0, y=0.0, z=math.sin(yaw / 2), w=math.cos(yaw / 2))
    return Message(position=Message(x=x, y=0.0, z=0.0), orientation=turn)


def thing(name, *shapes, operation=ADD, at=None, frame="world"):
    return Message(
        id=name,
        header=Message(frame_id=frame),
        operation=bytes([operation]),
        pose=at or pose(),
        primitives=[Message(type=kind, dimensions=size) for kind, size in shapes],
        primitive_poses=[pose(0.1)] * len(shapes),
    )


def after(*scenes):
    scene = PlanningScene()
    for is_diff, things, *held in scenes:
        state = Message(attached_collision_objects=[Message(object=each) for each in held])
        world = Message(collision_objects=things)
        scene.take(Message(is_diff=is_diff, world=world, robot_state=state))
    return scene.obstacles(FRAMES)


def names(*scenes):
    return [obstacle.name for obstacle in after(*scenes)[0]]


def test_shapes_are_placed_by_their_object_and_others_are_passed_over():
    shapes, problem = after(
        (False, [thing("a", BOX, BALL, CYLINDER, CONE, at=pose(0.3, math.pi / 2))])
    )
    assert [(s.kind, s.size) for s in shapes] == [
        ("box", BOX[1]),
        ("sphere", BALL[1]),
        ("cylinder", CYLINDER[1]),
    ]
    assert shapes[0].pose.position == pytest.approx((0.3, 0.1, 0.0))
    assert shapes[0].pose.orientation == pytest.approx((0.0, 0.0, 0.5**0.5, 0.5**0.5))
    assert problem == ""


def test_differences_add_move_and_remove():
    both = (False, [thing("a", BOX), thing("b", BALL)])
    assert names(both, (True, [])) == ["a", "b"]
    assert names(both, (False, [thing("c", BOX)])) == ["c"]
    assert names(both, (True, [thing("a", BALL, operation=APPEND)])) == ["a", "a", "b"]
    assert names(both, (True, [thing("a", operation=REMOVE)])) == ["b"]
    assert names(both, (True, [thing("", operation=REMOVE)])) == []
    assert names(both, (True, [], thing("b"))) == ["a"]  # picked up
    moved, _ = after(both, (True, [thing("a", operation=MOVE, at=pose(0.5))]))[0]
    assert moved.pose.position == pytest.approx((0.6, 0.0, 0.0))


def test_what_cannot_be_placed_is_named():
    for odd in (thing("a", BOX, frame="camera"), thing("a", BOX, at=pose(math.nan))):
        shapes, problem = after((False, [odd, thing("b", BOX, (1, [math.nan] * 3), (1, []))]))
        assert [shape.name for shape in shapes] == ["b"]
        assert problem.startswith("a of the planning scene is ignored: ")


def test_of_too_many_shapes_the_nearest_count():
    many = [thing(str(k), BALL, at=pose(9.0 - k / 20)) for k in range(MAX_SHAPES + 5)]
    shapes, problem = after((False, many))
    assert {shape.name for shape in shapes} == set(map(str, range(5, MAX_SHAPES + 5)))
    assert "nearest 100" in problem
