"""The workspace, for joint commands and poses, judged by a model that shares no code with it."""

import math
import random
from pathlib import Path

import numpy as np
import pytest
from pose_tools import (
    GRIPPER,
    LIFT,
    PAN,
    READY,
    Model,
    assert_at,
    defaults,
    engaged,
    gantry,
    go,
    shifted,
    spread,
    turned,
)

from benchmarks.ik_paths import Bench, line
from so101_governor import load_config

LINKS = ELBOW_LINK, WRIST_LINK, TOOL_LINK = "lower_arm_link", "wrist_link", "gripper_frame_link"
MODEL = Model()
# What the model's rounded right angles may add to the depth of a point that starts in violation.
TILT = 5e-6


def box(prefix, **faces):
    """A boundary for the tool, wrist and elbow alone. test_whole_bodies.py has the default."""
    named = {f"workspace.{prefix}.{face}": value for face, value in faces.items()}
    return named | {"workspace.whole_bodies": False}


FLOOR = box("floor", height=0.02, margin=0.01)
POST = box("keep_out.post", x_min=0.2, x_max=0.32, y_min=0.08, y_max=0.12, z_max=0.15, margin=0.01)
SHEET = box("keep_out.sheet", x_min=0.1, y_min=-0.101, y_max=-0.1)
ROOM = box("keep_in", x_min=-0.1, x_max=0.36, y_min=-0.25, y_max=0.25, z_max=0.36, margin=0.01)


def clearances(parameters, points):
    """Each point's clearance from each boundary, from the parameters alone."""

    def outside(prefix):
        low, high = (
            np.array([parameters.get(f"{prefix}.{axis}_{end}", none) for axis in "xyz"])
            for end, none in (("min", -2.0), ("max", 2.0))
        )
        return np.concatenate([low - points, points - high], axis=-1)

    def margin(prefix):
        return parameters.get(f"{prefix}.margin", 0.0)

    floor = parameters.get("workspace.floor.height", -2.0) + margin("workspace.floor")
    walls = -outside("workspace.keep_in") - margin("workspace.keep_in")
    boxes = sorted({name.rpartition(".")[0] for name in parameters if ".keep_out." in name})
    return np.array(
        [points[..., 2] - floor, *np.moveaxis(walls, -1, 0)]
        + [outside(name).max(axis=-1) - margin(name) for name in boxes]
    )


def assert_kept(parameters, commands, model=MODEL, links=LINKS, samples=16):
    """No point enters a boundary, and one that starts inside never goes deeper than it has been."""
    clear = clearances(parameters, model.points(commands, links, samples))
    so_far = np.maximum.accumulate(clear[..., ::samples], axis=-1).repeat(samples, axis=-1)
    assert (clear >= np.minimum(so_far - TILT, 0.0)).all()
    return clear


def send_joints(bench, positions, frames=1):
    commands = []
    for _ in range(frames):
        bench.advance(1 / bench.rate)
        bench.decision = bench.governor.joint_command(bench.names, positions, bench.now, bench.now)
        bench.obey(bench.decision)
        commands.append(bench.command)
    return commands


def sweep_joints(bench, start, end, frames=30):
    return [send_joints(bench, list(at))[0] for at in np.linspace(start, end, frames)]


def moved(positions, joint, by):
    return [at + by * (i == joint) for i, at in enumerate(positions)]


def test_no_boundary_is_set_by_default():
    assert defaults().workspace is None
    assert load_config(box("floor", margin=0.1) | box("keep_in", margin=0.1)).workspace is None


@pytest.mark.parametrize("robot", ["so101", "gantry"])
def test_long_steps_are_cut_at_the_first_boundary_and_no_sooner(robot, tmp_path):
    arm = gantry(tmp_path) if robot == "gantry" else {}
    links = ["c", "d", "e", TOOL_LINK] if arm else [*LINKS, "gripper_link"]
    limits = FLOOR | POST | SHEET | (ROOM if not arm else box("keep_in", z_max=0.5))
    config, model, rng = load_config(arm | limits), Model(arm), np.random.default_rng(0)
    ranges = [(j.min_position, j.max_position) for j in config.settings.joint.values()]
    low, high = np.clip(ranges, -3.0, 3.0).T
    cut = exact = 0
    for _ in range(120):
        start, end = rng.uniform(low, high, (2, len(low)))
        end = start + rng.choice([0.05, 0.3, 1.0]) * (end - start)
        share, name = config.workspace.limit_step(start.tolist(), end.tolist())
        clear = assert_kept(limits, [start, start + share * (end - start)], model, links, 400)
        assert (share < 1.0) == name.startswith("workspace.")
        if share < 1.0 and clear[..., 0].min() > 0.0:
            cut, exact = cut + 1, exact + (clear[..., -1].min() < 1e-4)
    assert cut > 10
    assert exact >= 0.95 * cut


def test_a_step_whose_ends_are_free_does_not_cross_a_thin_sheet():
    workspace = load_config(SHEET).workspace
    start, end = moved(READY, PAN, 0.43), moved(READY, PAN, 0.53)
    assert clearances(SHEET, MODEL.points([start, end], LINKS, 2)).min() > 0.0
    share, name = workspace.limit_step(start, end)
    assert 0.0 < share < 1.0
    assert name == "workspace.keep_out.sheet"


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("kind", ["joints", "poses"])
def test_generated_commands_never_cross_a_boundary(kind, seed):
    rng = random.Random(seed)
    limits = FLOOR | POST | ROOM | (SHEET if seed % 2 else {})
    limits["workspace.floor.height"] = 0.1 if seed % 3 == 2 else 0.02  # starts in violation
    bench = Bench(load_config(limits), READY, rate=rng.choice([10, 30, 60]))
    commands, joints, pose, met = [READY], READY, bench.pose, set()
    for _ in range(10):
        if kind == "joints":
            start, joints = joints, [rng.uniform(-1.6, 1.6) for _ in READY]
            steps = (send_joints(bench, list(at))[0] for at in np.linspace(start, joints, 25))
        else:
            end = rng.uniform(-0.1, 0.5), rng.uniform(-0.4, 0.4), rng.uniform(-0.2, 0.5)
            path = list(line(pose, end, rng.uniform(0.005, 0.04)))
            spin = rng.randrange(3), rng.uniform(-0.1, 0.1)
            path = [turned(at, spin[0], spin[1] * i) for i, at in enumerate(path)]
            steps, pose = map(bench.send, path), path[-1]
        for command in steps:
            commands.append(command)
            met |= {subject for subject, cause in bench.decision.clamps if cause == "workspace"}
    assert_kept(limits, commands)
    assert met
    assert spread(commands) > 0.5


def test_a_joint_command_goes_as_far_as_it_may_and_follows_back():
    bench, low = Bench(load_config(FLOOR), READY), moved(READY, LIFT, 0.6)
    sweep_joints(bench, READY, low)
    assert 0.03 <= bench.pose.position[2] < 0.0301
    assert ("workspace.floor", "workspace") in bench.decision.clamps
    resting = send_joints(bench, low, 200)
    assert spread(resting[20:]) == 0.0
    assert bench.pose.position[2] >= 0.03
    assert send_joints(bench, moved(low, GRIPPER, 0.1))[0][GRIPPER] == READY[GRIPPER] + 0.1
    sweep_joints(bench, low, READY)
    assert bench.command == READY
    assert bench.decision.band == "passed"


@pytest.mark.parametrize("way", [-1.0, 1.0])
@pytest.mark.parametrize("height", [0.03, 0.1], ids=["resting-on-it", "starting-under-it"])
def test_an_arm_at_the_floor_turns_freely_and_does_not_creep(height, way):
    limits = box("floor", height=height)
    bench = Bench(load_config(limits), READY)
    low = moved(READY, LIFT, 0.3)
    commands = [READY, *sweep_joints(bench, READY, low), *send_joints(bench, low, 10)]
    rest = bench.command
    for _ in range(3):
        commands += sweep_joints(bench, rest, moved(rest, PAN, way))
        assert bench.command == moved(rest, PAN, way)
        commands += sweep_joints(bench, bench.command, rest) + send_joints(bench, low, 10)
    assert_kept(limits, commands)


@pytest.mark.parametrize("seed", range(10))
def test_a_leader_that_comes_up_elsewhere_is_followed(seed):
    rng = random.Random(seed)

    def posture(lowest, highest):
        while True:
            positions = [*(rng.uniform(-1.2, 1.2) for _ in range(5)), 0.5]
            if lowest < clearances(FLOOR, MODEL.points([positions] * 2, LINKS, 2)).min() < highest:
                return positions

    bench, under, up = Bench(load_config(FLOOR), READY), posture(-1.0, -0.03), posture(0.002, 0.05)
    commands = sweep_joints(bench, READY, under) + sweep_joints(bench, under, up, 40)
    commands += send_joints(bench, up, 60)
    assert bench.command == up
    assert_kept(FLOOR, commands)


def test_an_arm_in_violation_may_leave_and_not_return():
    limits = box("floor", height=0.1)
    bench, up = Bench(load_config(limits), READY), moved(READY, LIFT, -0.6)
    assert spread([READY, *sweep_joints(bench, READY, moved(READY, LIFT, 0.2))]) == 0.0
    sweep_joints(bench, READY, up)
    assert bench.command == up
    sweep_joints(bench, up, READY)
    assert bench.pose.position[2] == pytest.approx(0.1, abs=1e-4)


@pytest.mark.parametrize(
    ("link", "limits", "name", "change"),
    [
        (ELBOW_LINK, box("keep_in", x_min=0.0), "workspace.keep_in.x_min", -1.0),
        (WRIST_LINK, box("keep_in", z_max=0.27), "workspace.keep_in.z_max", -1.0),
    ],
)
def test_the_elbow_and_the_wrist_are_guarded_too(link, limits, name, change):
    bench = Bench(load_config(limits), READY)
    commands = sweep_joints(bench, READY, moved(READY, LIFT, change))
    assert 0.0 <= clearances(limits, MODEL.points(commands, [link]))[..., -1].min() < 1e-4
    assert (name, "workspace") in bench.decision.clamps


@pytest.mark.parametrize("speed", [0.05, 0.4, 0.9])
@pytest.mark.parametrize("depth", [0.01, 0.3])
def test_a_pose_slides_along_the_floor(depth, speed):
    bench = engaged(FLOOR | {"contact.table_height": -0.1})
    home = bench.pose
    target, commands = go(bench, home, (0.2, -0.1, 0.03 - depth))
    for x, y in ((0.3, -0.1), (0.2, 0.15)):
        target, more = go(bench, target, (x, y, 0.03 - depth), speed, stay=0.7)
        commands += more
        assert bench.pose.position == pytest.approx((x, y, 0.03), abs=5e-4)
        assert bench.decision.clamps == [("workspace.floor", "workspace")]
    bench.hold(target, 1.0)
    assert spread(bench.hold(target, 1.0)) == 0.0
    commands += go(bench, target, home.position)[1]
    assert_at(bench.pose, home)
    assert_kept(FLOOR, commands)


def test_a_pose_slides_into_a_corner_and_round_a_box():
    bench = engaged(FLOOR | ROOM)
    go(bench, bench.pose, (0.2, -0.5, -0.2))
    assert bench.pose.position == pytest.approx((0.2, -0.24, 0.03), abs=5e-4)

    limits = box("keep_out.cup", x_min=0.2, x_max=0.3, y_min=0.05, y_max=0.1, z_max=0.09)
    bench = engaged(limits)
    target, commands = go(bench, bench.pose, (0.25, 0.15, 0.06))
    assert bench.pose.position == pytest.approx((0.25, 0.05, 0.06), abs=5e-4)
    assert bench.decision.clamps == [("workspace.keep_out.cup", "workspace")]
    target, more = go(bench, target, (0.25, 0.15, 0.11))
    assert bench.pose.position == pytest.approx(target.position, abs=1e-4)
    assert_kept(limits, commands + more)


def test_a_tool_that_starts_under_the_floor_slides_and_goes_no_deeper():
    limits = box("floor", height=0.12)
    bench = engaged(limits)
    assert bench.command == READY
    target, commands = go(bench, bench.pose, shifted(bench.pose, 0.05, 0.1, -0.05))
    assert bench.pose.position[:2] == pytest.approx(target.position[:2], abs=1e-3)
    assert_kept(limits, [READY, *commands])


def test_a_wrist_at_a_boundary_costs_orientation_and_not_position():
    limits = box("keep_in", z_max=0.24)
    bench = engaged(limits)
    home = bench.pose
    target, commands = go(bench, home, shifted(home, y=0.05, z=0.1))
    assert math.dist(bench.pose.position, target.position) < 1e-4
    assert bench.decision.solution.orientation_error > 0.2
    assert_kept(limits, commands)
    go(bench, target, home.position)
    assert_at(bench.pose, home)


def test_an_elbow_that_keeps_the_tool_from_its_position_names_its_boundary():
    limits = box("keep_in", x_max=0.5) | box("keep_out.shelf", x_min=0.05, x_max=0.12, z_min=0.21)
    bench = engaged(limits, [0.0, -0.6, 1.3, 0.2, 0.0, 0.0])
    target, commands = go(bench, bench.pose, (0.45, 0.0, 0.1), stay=2.0)
    assert ("workspace.keep_out.shelf", "workspace") in bench.decision.clamps
    assert "workspace.keep_out.shelf" in bench.decision.solution.cause
    assert spread(bench.hold(target, 1.0)) == 0.0
    assert_kept(limits, commands)


def test_a_boundary_that_is_lifted_live_frees_the_arm():
    bench = engaged(FLOOR)
    target, _ = go(bench, bench.pose, shifted(bench.pose, z=-0.08), stay=2.0)
    bench.governor.reconfigure(defaults(), bench.now)
    bench.hold(target, 1.0)
    assert_at(bench.pose, target)


def test_the_example_of_the_manual_sets_four_boundaries(tmp_path):
    manual = (Path(__file__).resolve().parents[2] / "docs" / "contact.md").read_text()
    (tmp_path / "example.yaml").write_text(manual.split("```yaml\n")[1].split("```")[0])
    config = load_config(file=tmp_path / "example.yaml")
    assert not config.warnings
    assert len(config.workspace.boundaries) == 4
