"""Inverse kinematics, through the Governor and with simulated servos."""

import copy
import math
import random

import numpy as np
import pytest
from pose_tools import (
    ELBOW,
    GRIPPER,
    PAN,
    PARKED,
    READY,
    ROLL,
    assert_at,
    defaults,
    engaged,
    gantry,
    go,
    kinova,
    shifted,
    spread,
    turned,
)

from benchmarks.ik_paths import PAN_AXIS, Bench, joint_sweep, make_trip, play, reachable_pair
from so101_governor import load_config
from so101_governor.core.config import Allowance
from so101_governor.core.geometry import Pose, normalised, turn_toward
from so101_governor.kinematics.chain import Chain

STRAIGHT = -1.289  # where the SO-101's elbow is straight


def follow_sweep(bench, start, end, frames=90):
    """Send the poses of a joint sweep. Returns the largest distance from them, and the last."""
    worst = 0.0
    for positions in joint_sweep(start, end, frames):
        target = bench.tool_pose(positions)
        bench.send(target)
        worst = max(worst, math.dist(target.position, bench.pose.position))
    bench.hold(target, 0.5)
    return worst, target


@pytest.mark.parametrize("seed", range(10))
def test_a_reachable_path_is_followed_on_its_own_branch(seed):
    start, end = reachable_pair(random.Random(seed), defaults().kinematics.tool_pose)
    bench = engaged(start=start)
    worst, target = follow_sweep(bench, start, end)
    assert worst < 1e-4
    assert_at(bench.pose, target, 2e-5, 0.01)
    assert bench.command == pytest.approx([*end[:GRIPPER], start[GRIPPER]], abs=2e-3)
    assert bench.decision.band == "passed"
    assert spread(bench.hold(target, 1.0)) == 0.0


@pytest.mark.parametrize(
    ("start", "end"),
    [
        pytest.param([0, 0.3, -1.5, 0.2, 0, 0], [0.4, 0.6, -1.65, 0.5, 1, 0], id="elbow-inverted"),
        pytest.param([0, -1.4, -0.8, -0.6, 0, 0], [0.3, -1.6, -0.6, -1, 1, 0], id="leaning-back"),
        pytest.param(PARKED, READY, id="parked"),
    ],
)
def test_an_arm_that_starts_in_an_avoided_zone_still_follows(start, end):
    bench = engaged(start=start)
    _, target = follow_sweep(bench, start, end)
    assert_at(bench.pose, target)


@pytest.mark.parametrize(("rate", "seeds"), [(30, range(24)), (10, range(8)), (120, range(4))])
def test_trips_out_of_reach_rest_and_come_back(rate, seeds):
    tool_pose = defaults().kinematics.tool_pose
    for seed in seeds:
        trip = make_trip(seed, tool_pose, rate)
        result = play(trip, Bench(defaults(), trip.start, rate).send, tool_pose)
        assert result.is_back, (seed, result)
        assert result.drift == 0.0, seed
        assert result.largest_step <= 5.0 / rate + 1e-9
        assert result.excursions[ROLL] < (1.7 if trip.kind == "behind" else 0.7), seed


@pytest.mark.parametrize("seed", [5000, 5096, 5460, 5552])
def test_a_fast_retreat_from_full_reach_folds_the_elbow_and_not_the_wrist(seed):
    tool_pose = defaults().kinematics.tool_pose
    trip = make_trip(seed, tool_pose, speeds=(0.9, 1.45))
    assert play(trip, Bench(defaults(), trip.start).send, tool_pose).is_back


@pytest.mark.parametrize("rate", [10, 30, 200])
def test_out_of_reach_it_settles_at_the_nearest_position(rate):
    bench = engaged(rate=rate)
    target, commands = go(bench, bench.pose, (0.7, 0.3, 0.3), stay=2.0)
    shoulder = PAN_AXIS + 0.0304 * math.cos(0.426), 0.0304 * math.sin(0.426), 0.1166
    nearest = math.dist(target.position, shoulder) - (0.116 + 0.135 + 0.1594)
    solution = bench.decision.solution
    assert solution.position_error == pytest.approx(nearest, abs=1e-3)
    assert solution.position_error == pytest.approx(math.dist(bench.pose[0], target.position))
    assert solution.cause.startswith("out of reach")
    assert bench.decision.clamps == [("tool", "reach")]
    assert min(command[ELBOW] for command in commands) == pytest.approx(STRAIGHT + 0.1, abs=2e-3)


def test_a_trembling_hand_out_of_reach_moves_nothing():
    bench, rng = engaged(), random.Random(0)
    target, _ = go(bench, bench.pose, (0.75, 0.0, 0.2), stay=0.0)

    def tremble():
        position = shifted(target, *(rng.uniform(-1e-3, 1e-3) for _ in "xyz"))
        return Pose(position, turned(target, 2, rng.uniform(-0.01, 0.01)).orientation)

    assert spread([bench.send(tremble()) for _ in range(120)][60:]) == 0.0


def test_out_of_reach_roll_copies_the_hand_and_nothing_else():
    bench = engaged()
    target, _ = go(bench, bench.pose, (0.7, 0.0, 0.2))
    roll = bench.command[ROLL]
    target, commands = go(bench, target, (0.3, 0.6, 0.4))
    assert bench.command[PAN] < -1.0
    assert {command[ROLL] for command in commands} == {roll}
    for step in range(21):
        bench.send(turned(target, 2, 0.05 * step))
    assert abs(bench.command[ROLL] - roll) == pytest.approx(1.0, abs=1e-3)


def test_over_the_base_the_tool_stays_in_front_and_the_pan_still():
    bench = engaged(start=[0.0, -0.6, -0.2, -0.2, 0.0, 0.0])
    home = bench.pose
    target, commands = go(bench, home, (-0.05, home.position[1], 0.4), stay=2.0)
    assert bench.pose.position == pytest.approx((PAN_AXIS + 0.02, 0.0, 0.4), abs=2e-3)
    assert max(abs(command[PAN]) for command in commands) < 0.05
    assert bench.decision.solution.cause.startswith("singularity")
    go(bench, target, home.position, stay=2.0)
    assert_at(bench.pose, home)


def test_a_step_from_an_exact_pose_turns_no_joint_needlessly():
    bench = engaged()
    assert spread([READY, bench.send(Pose(shifted(bench.pose, y=0.005), bench.pose[1]))]) < 0.03


def test_a_joint_limit_is_kept_and_named():
    bench = engaged({"joint.shoulder_pan.max_position": 0.3})
    _, commands = go(bench, bench.pose, shifted(bench.pose, y=-0.2))
    assert max(command[PAN] for command in commands) == pytest.approx(0.3, abs=1e-12)
    assert bench.decision.solution.cause == "joint limit: shoulder_pan can go no further"


def test_a_dead_end_is_left_by_a_slow_walk():
    """The target circles behind the base, where the pan cannot follow it."""
    bench = engaged(start=[-1.5, *READY[1:]])
    home = bench.pose
    for bearing in np.linspace(1.5, math.tau - 1.7, 90):
        position = PAN_AXIS + 0.22 * math.cos(bearing), 0.22 * math.sin(bearing), home.position[2]
        bench.send(Pose(position, home.orientation))
    walk = []
    for _ in range(120):
        before, after = bench.command, bench.send(Pose(position, home.orientation))
        if bench.decision.solution.cause.startswith("dead end"):
            walk.append(spread([before, after]))
    assert 0.04 < max(walk) <= 1.5 / 30
    assert math.dist(bench.pose.position, position) < 1e-4


@pytest.mark.parametrize("seed", [*range(8), 137, 198])
def test_orientation_never_pulls_the_tool_off_its_position(seed):
    rng = random.Random(seed)
    start = reachable_pair(rng, defaults().kinematics.tool_pose)[0]
    bench = engaged({"contact.enabled": False}, start)  # that guard may bend a step on purpose
    target = home = bench.pose
    for _ in range(3):
        wish = normalised([rng.gauss(0.0, 1.0) for _ in range(4)])
        for _ in range(40):
            target = Pose(home.position, turn_toward(target.orientation, wish, 0.15))
            bench.send(target)
            assert math.dist(bench.pose.position, home.position) < 5e-4
    assert spread(bench.hold(target, 4.0)[75:]) == 0.0


def test_an_orientation_that_five_joints_cannot_meet_is_ordinary():
    bench = engaged()
    home = bench.pose
    target = turned(home, 0, 0.3)  # out of the arm's plane
    bench.hold(target, 1.0)
    assert bench.decision.band == "passed"
    assert bench.decision.solution.cause == ""
    assert bench.decision.solution.orientation_error == pytest.approx(0.3, abs=0.01)


def test_roll_waits_at_its_limit_and_does_not_go_round():
    bench = engaged()
    home = bench.pose
    angles = [*np.linspace(0.0, 4.5, 60), *[4.5] * 90]
    rolls = [abs(bench.send(turned(home, 2, angle))[ROLL]) for angle in angles]
    assert min(rolls[50:]) > 2.74
    for angle in np.linspace(4.5, 0.0, 60):
        bench.send(turned(home, 2, angle))
    bench.hold(home, 1.0)
    assert_at(bench.pose, home)


def test_without_follow_orientation_only_the_position_counts():
    steady, restless = (engaged({"follow_orientation": False}) for _ in range(2))
    home = steady.pose
    for step in range(40):
        target = Pose(shifted(home, 0.002 * step, 0.003 * step, 0.002 * step), home.orientation)
        assert steady.send(target) == restless.send(turned(target, 1, 0.3 * step))
        assert restless.decision.band == "passed"
    assert math.dist(steady.pose.position, target.position) < 2e-5
    assert steady.command[ROLL] == READY[ROLL]


def test_a_slow_arm_is_given_the_time_to_settle():
    fast, slow = engaged(), engaged({"max_joint_velocity": 0.3, "engage_velocity": 0.3})
    for bench in (fast, slow):
        go(bench, bench.pose, (0.4, 0.5, 0.5), speed=1.0, stay=10.0)
    assert math.dist(fast.pose.position, slow.pose.position) < 2e-3


def test_the_gantry_follows_and_rests(tmp_path):
    start, end = [0.2, 0.1, 2.8, 0.3], [-0.5, 0.25, 3.9, -0.4]
    bench = engaged(gantry(tmp_path), start)
    worst, home = follow_sweep(bench, start, end)
    assert worst < 1e-4
    assert_at(bench.pose, home)
    far, _ = go(bench, home, shifted(home, z=0.8), stay=2.0)
    assert spread(bench.hold(far, 1.0)) == 0.0
    go(bench, far, home.position, stay=2.0)
    assert_at(bench.pose, home)


@pytest.mark.parametrize("seed", range(4))
def test_the_kinova_meets_whole_poses(data, seed):
    rng = np.random.default_rng(seed)
    start = np.add([4.8, 2.9, 1.2, 4.2, 1.6, 1.3], rng.uniform(-0.3, 0.3, 6)).tolist()
    speeds = {f"joint.{name}.max_velocity": 3.0 for name in kinova(data)["joints"]}
    bench = engaged(kinova(data) | speeds, start)
    worst, home = follow_sweep(bench, start, (start + rng.uniform(-0.6, 0.6, 6)).tolist())
    assert worst < 1e-4
    assert_at(bench.pose, home)
    far, _ = go(bench, home, tuple(2.5 * part for part in home.position), speed=0.6, stay=2.0)
    assert spread(bench.hold(far, 1.0)) == 0.0
    go(bench, far, home.position, speed=0.6, stay=2.0)
    # Seed 2 stretches straight up, and comes back with its wrist on the other branch.
    assert_at(bench.pose, home, degrees=180.0 if seed == 2 else 0.5)


@pytest.mark.parametrize(
    "tool", ["shoulder_link", "upper_arm_link", "wrist_link", "moving_jaw_so101_v1_link"]
)
def test_any_link_can_be_the_tool(tool):
    bench = engaged({"tool_frame": tool})
    _, target = follow_sweep(bench, READY, [0.4, -0.1, 0.2, 0.5, 0.6, READY[GRIPPER]])
    assert_at(bench.pose, target)
    go(bench, target, (0.6, 0.2, 0.3))
    assert bench.command[GRIPPER] == READY[GRIPPER]


def test_a_tool_that_only_the_gripper_moves_takes_no_poses():
    config = load_config({"base_frame": "gripper_link", "tool_frame": "moving_jaw_so101_v1_link"})
    assert config.kinematics is None
    assert "a joint other than the gripper" in config.no_kinematics


def test_the_solver_keeps_no_state_and_its_work_is_bounded(monkeypatch):
    kinematics = load_config({"workspace.floor.height": 0.0}).kinematics
    calls, frames = [], Chain.frames
    monkeypatch.setattr(Chain, "frames", lambda *given: calls.append(1) or frames(*given))
    allowance, rng = Allowance(1 / 30, [0.1] * 6, 1 / 30, 0.2), random.Random(0)
    positions, memory = READY, None
    for frame in range(300):
        if frame % 30 == 0:
            orientation = normalised([rng.gauss(0.0, 1.0) for _ in range(4)])
            target = Pose(tuple(rng.uniform(-0.4, 0.4) for _ in "xyz"), orientation)
        before = copy.deepcopy(memory)
        calls.clear()
        solution = kinematics.solve(positions, target, allowance, memory)
        assert len(calls) < 450
        assert memory == before
        assert solution == kinematics.solve(positions, target, allowance, memory)
        assert spread([positions, solution.positions]) <= 0.1
        positions, memory = solution.positions, solution.memory
