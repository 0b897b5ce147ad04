"""`workspace.whole_bodies`: boundaries that hold the links and the jaw, not only three points."""

from itertools import pairwise

import numpy as np
import pytest
from pose_tools import engaged, go
from robot_files import robot
from scene import GRIPPER, JOINTS, LIFT, PAN, Scene, at, configured

from so101_governor import Governor, GovernorError, load_config

WHOLE, POINTS = {"contact.enabled": False}, {"workspace.whole_bodies": False}
FLOOR = {"workspace.floor.height": 0.005}
FACES = {"x_min": 0.14, "x_max": 0.141, "y_min": -0.11, "y_max": -0.109, "z_min": -1.0}
POST = {f"workspace.keep_out.post.{face}": value for face, value in FACES.items()}
GEOMETRY = configured({}).contact.geometry
JAW_DOWN = [0.0, 0.2, 0.3, -0.5, 2.8, 1.5]


def height(positions):
    return configured({}).contact.lowest(positions) + GEOMETRY.underside


def lowered(parameters, start):
    scene = Scene(parameters, start).engaged()
    return scene, scene.sweep(LIFT, 1.2)


def test_the_open_jaw_stays_above_the_floor():
    start = at(LIFT, -0.4, JAW_DOWN)
    assert height(lowered(FLOOR | WHOLE | POINTS, start)[0].command) < -0.04
    scene, decisions = lowered(FLOOR | WHOLE, start)
    assert 0.005 <= min(map(height, scene.outputs)) < 0.006
    assert ("workspace.floor", "workspace") in decisions[-1].clamps


def test_the_jaw_cannot_open_through_the_floor_and_can_close():
    scene, _ = lowered(FLOOR | WHOLE, at(GRIPPER, 0.5, at(LIFT, -0.4, JAW_DOWN)))
    pressing = at(LIFT, 1.2, JAW_DOWN)
    scene.hold(pressing, 0.5)
    assert min(map(height, scene.outputs)) >= 0.005
    scene.hold(at(GRIPPER, 0.3, pressing), 2.0)
    assert scene.command[GRIPPER] == 0.3


def test_an_arm_under_the_floor_may_turn_and_rise_but_not_sink():
    start = at(LIFT, 0.5, JAW_DOWN)
    assert height(start) < 0.0
    workspace = configured(FLOOR | WHOLE).workspace
    for pan in (-0.3, 0.3):
        assert workspace.limit_step(start, at(PAN, pan, start))[0] == 1.0
    assert workspace.limit_step(start, at(LIFT, 0.3, start))[0] == 1.0
    assert workspace.limit_step(start, at(LIFT, 0.6, start))[0] == 0.0


def test_a_thin_post_stops_the_middle_of_a_link():
    start, end = [0.0] * 6, at(PAN, 1.5)
    assert configured(POST | POINTS).workspace.limit_step(start, end) == (1.0, "")
    share, name = configured(POST | WHOLE).workspace.limit_step(start, end)
    assert name == "workspace.keep_out.post"
    assert 0.3 < share * 1.5 < 0.7  # the post is at 0.83 rad, and the arm is 70 mm wide


def test_no_part_of_a_long_step_dips_under_the_floor():
    workspace, random, cut = configured(FLOOR | WHOLE).workspace, np.random.default_rng(0), 0
    for start, end in random.uniform(-1.5, 1.5, (60, 2, 6)):
        if height(start.tolist()) > 0.006:
            share, _ = workspace.limit_step(start.tolist(), end.tolist())
            path = np.linspace(start, start + share * (end - start), 60).tolist()
            assert min(map(height, path)) >= 0.005
            cut += share < 1.0
    assert cut > 5


def test_an_arm_without_shapes_has_its_points_held_unless_bodies_are_demanded(tmp_path):
    (tmp_path / "arm.urdf").write_text(robot())
    given = {"urdf_file": str(tmp_path / "arm.urdf"), **FLOOR}
    assert not load_config(given).settings.workspace.whole_bodies
    with pytest.raises(GovernorError, match=r"workspace\.whole_bodies is true, but .* no shapes"):
        load_config(given | {"workspace.whole_bodies": True})


def box(x, y, z, half, height=None):
    spans = zip("xyz", (x, y, z), (half, half, height or half), strict=True)
    return {
        f"workspace.keep_out.it.{axis}_{end}": middle + side * size
        for axis, middle, size in spans
        for end, side in (("min", -1), ("max", 1))
    }


def inside(positions, x, y, half):
    """How deep the capsules are in an upright post, by their axes sampled every millimetre."""
    frames, deepest = GEOMETRY.skeleton.frames(list(positions)), -1.0
    for solid in GEOMETRY.solids[1:]:
        for capsule in solid.capsules:
            axis = np.linspace(capsule[:3], capsule[3:6], 80) @ frames[solid.segment][:3, :3].T
            beyond = (abs((axis + frames[solid.segment][:3, 3])[:, :2] - (x, y)) - half).clip(0.0)
            deepest = max(deepest, capsule[6] - np.hypot(*beyond.T).min())
    return deepest


def test_no_link_passes_through_a_post_wherever_it_stands():
    random, met = np.random.default_rng(0), 0
    for reach, bearing in random.uniform((0.12, -0.6), (0.4, 0.6), (25, 2)):
        x, y = 0.04 + reach * np.cos(bearing), reach * np.sin(bearing)
        workspace = load_config(box(x, y, 0.0, 0.015, 1.0)).workspace
        start, end = ([pan, *random.uniform(-0.7, 0.7, 5)] for pan in (-1.5, 1.5))
        share, _ = workspace.limit_step(start, end)
        way = np.linspace(start, np.add(start, share * np.subtract(end, start)), 12)
        assert max(inside(pose, x, y, 0.015) for pose in way) <= 0.0
        met += share < 1.0
    assert met > 15


@pytest.mark.parametrize("half", [0.015, 0.05, 0.12])
@pytest.mark.parametrize("goal", [at(PAN, 1.2), at(PAN, -1.2), at(LIFT, -1.3)])
def test_a_box_that_appears_around_the_arm_lets_it_out_and_not_back_in(half, goal):
    governor, now = Governor(configured(WHOLE)), 1.0
    command = [0.0] * 6

    def go(start, end):
        nonlocal now, command
        for asked in [*np.linspace(start, end, 40).tolist(), *[end] * 30]:
            now += 1 / 30
            governor.feedback(JOINTS, command, now)
            command = governor.array_command(asked, now).output or command

    go(command, command)
    governor.reconfigure(configured(WHOLE | box(0.3, 0.004, 0.235, half)), now)
    go(command, goal)
    assert command == goal
    go(goal, [0.0] * 6)
    assert np.abs(command).max() > 0.05


def test_a_pose_slides_along_the_floor_on_its_fingertips():
    bench = engaged(FLOOR | WHOLE)
    target, commands = go(bench, bench.pose, (0.2, -0.1, -0.02))
    for x, y in ((0.3, -0.1), (0.2, 0.15)):
        target, more = go(bench, target, (x, y, -0.02), 0.4, stay=0.7)
        commands += more
        assert bench.pose.position[:2] == pytest.approx((x, y), abs=0.003)
        assert height(bench.command) < 0.007
    assert min(map(height, commands)) >= 0.005


@pytest.mark.parametrize("seed", range(8))
def test_a_leader_that_comes_up_elsewhere_is_followed(seed):
    random = np.random.default_rng(seed)

    def posture(low, high):
        while not low < height(pose := [*random.uniform(-1.2, 1.2, 5).tolist(), 0.5]) < high:
            pass
        return pose

    scene = Scene(FLOOR | WHOLE, posture(0.015, 1.0)).engaged()
    poses = scene.command, posture(-1.0, -0.03), posture(0.007, 0.015)
    for start, end in pairwise(poses):
        for asked in np.linspace(start, end, 40).tolist():
            scene.send(asked)
    scene.hold(poses[-1], 2.0)
    assert scene.command == poses[-1]
    assert min(map(height, scene.outputs)) >= 0.005
