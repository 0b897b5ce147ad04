"""Calm under a bad policy: shaking, seams, and the acceleration limit."""

import itertools
import math
import random

import pytest
from scene import (
    ELBOW,
    FRAME,
    GRIPPER,
    JOINT_SPEED,
    LIFT,
    PAN,
    UNFADED,
    ZERO,
    Scene,
    at,
    bands,
    reasons,
)

from so101_governor.model.servo import LEROBOT, SimulatedArm


def travel(positions):
    return sum(abs(b - a) for a, b in itertools.pairwise(positions))


def arm_under(stream, parameters=None, rate=30):
    """Return where the pan of an arm with LeRobot's servo settings is, every 10 ms or so."""
    scene = Scene(JOINT_SPEED | (parameters or {}), follower="servo")
    scene.servos = SimulatedArm(ZERO, scene.now, LEROBOT)
    scene.hold(ZERO, 0.2, rate)
    path = []
    for position in stream:
        scene.send(at(PAN, position), 0.0)
        for _ in range(3):
            scene.wait(1 / rate / 3)
            path.append(scene.measured[PAN])
    return path


CLEAN = [0.4 * math.sin(k * FRAME) for k in range(300)]


def buzz(k, size=0.05):
    return size * (-1) ** k


@pytest.mark.parametrize("parameters", [{}, {"output_rate": 100}])
def test_a_buzz_hardly_lengthens_the_arms_way(parameters):
    buzzing = [position + buzz(k) for k, position in enumerate(CLEAN)]
    clean = travel(arm_under(CLEAN, parameters))
    assert travel(arm_under(buzzing, parameters)) <= 1.3 * clean
    assert travel(arm_under(buzzing, {**parameters, "calm_shaking": False})) > 1.5 * clean


@pytest.mark.parametrize("seed", range(3))
def test_noise_little_more_than_doubles_it(seed):
    chance = random.Random(seed)
    noisy = [position + chance.uniform(-0.05, 0.05) for position in CLEAN]
    assert travel(arm_under(noisy)) <= 2.2 * travel(arm_under(CLEAN))


@pytest.mark.parametrize("joint", [LIFT, GRIPPER])
def test_the_sixth_reversal_in_a_second_smooths_that_joint_alone_while_it_lasts(joint):
    scene = Scene().engaged()
    decisions = [
        scene.send(at(joint, -buzz(k, 0.011) + 0.011, at(PAN, k / 100))) for k in range(30)
    ]
    assert [d.band for d in decisions] == ["passed"] * 7 + ["clamped"] * 23
    assert decisions[7].output[joint] == pytest.approx(
        0.022 * (FRAME / (FRAME + 0.08)) ** 2, rel=1e-4
    )
    assert decisions[-1].clamps == [(scene.joints[joint], "shaking")]
    assert decisions[-1].output[PAN] == 0.29
    after = scene.hold(at(joint, 0.022, at(PAN, 0.29)), 1.0)
    assert [d.band for d in after].index("passed") in (27, 28)  # when only two are left


@pytest.mark.parametrize(("size", "frames"), [(0.0099, 1), (0.04, 7)])
def test_tremor_and_the_quickest_hand_are_left_alone(size, frames):
    scene = Scene().engaged()
    assert bands(scene.send(at(PAN, buzz(k // frames, size))) for k in range(90)) == {"passed"}


def test_reversals_are_found_in_a_smooth_oscillation_too():
    scene = Scene().engaged()
    decisions = [scene.send(at(PAN, 0.02 * math.sin(k / 4)), 0.01) for k in range(150)]
    assert decisions[-1].clamps == [("shoulder_pan", "shaking")]


def test_a_joint_that_shakes_against_something_is_still_eased():
    scene = Scene(follower=None).engaged()
    for k in range(45):
        scene.send(at(PAN, min(0.05 * k, 0.5) + buzz(k)))
    assert (scene.state, scene.command) == ("stalled", at(PAN, 0.03))


@pytest.mark.parametrize("points", [1, 15, 90])
def test_a_scrambled_chunk_is_calmed_however_it_comes(points):
    scene, chance = Scene(follower="servo"), random.Random(1)
    stream = [at(PAN, k / 90 + chance.uniform(-0.12, 0.12)) for k in range(90)]
    for k in range(0, 90, points):
        chunk = [(n * FRAME, positions) for n, positions in enumerate(stream[k : k + points])]
        assert scene.play(chunk, after=0.0).reason is None
        scene.wait(points * FRAME)
    scene.wait(1.0)
    assert travel([positions[PAN] for positions in stream]) > 6.5
    assert travel([output[PAN] for output in scene.outputs]) < 2.2
    assert scene.command[PAN] == pytest.approx(stream[-1][PAN], abs=0.1)


def test_an_interpolation_that_lags_is_no_shaking():
    scene = Scene({"output_rate": 100, "max_joint_velocity": 0.5})
    scene.hold(at(PAN, 0.9), 1.5)
    assert scene.tally.causes["shaking"] == 0


def test_gripper_commands_between_poses_are_no_shaking():
    scene = Scene()
    (x, y, z), orientation = scene.governor.tool_pose()
    for k in range(30):
        scene.send_pose(((x - 0.01 * k, y, z), orientation))
        scene.send_gripper(0.05 * k, 0.0)
    assert scene.tally.causes["shaking"] == 0


@pytest.mark.parametrize("side", [1, -1])
@pytest.mark.parametrize("speed", [0.0, 1.0])
def test_a_glitch_of_three_frames_moves_the_arm_little(side, speed):
    clean = [speed * k * FRAME for k in range(40)]
    glitch = [position + side * 0.6 * (10 <= k < 13) for k, position in enumerate(clean)]

    def furthest(parameters):
        pairs = zip(arm_under(glitch, parameters), arm_under(clean), strict=True)
        return max(abs(a - b) for a, b in pairs)

    assert furthest({}) <= 0.15 < furthest(UNFADED)


@pytest.mark.parametrize("rate", [30, 60])
@pytest.mark.parametrize("before", [0.0, 2.2, -1.0])
@pytest.mark.parametrize("send", [Scene.send, Scene.send_array])
def test_a_chunks_seam_is_never_rejected_and_is_soon_over(send, before, rate):
    scene = Scene(JOINT_SPEED, start=at(PAN, -1.0))
    stream = [-1.0 + before * k / rate for k in range(6)]
    stream += [stream[-1] + 0.375 + 2.2 * k / rate for k in range(1, round(0.75 * rate))]
    decisions = [send(scene, at(PAN, position), 1 / rate) for position in stream]
    assert set(reasons(decisions)) == {None}
    assert decisions[6].clamps == [("shoulder_pan", "seam")]
    assert decisions[-1].band == "passed"


@pytest.mark.parametrize(
    ("parameters", "rate", "largest"),
    [({}, 60, 0.444), ({}, 100, 0.4), ({}, 200, 0.35), ({}, 40, 0.5), (UNFADED, 60, 0.35)],
)
def test_a_larger_step_is_still_a_jump(parameters, rate, largest):
    for step, reason in ((largest - 0.002, None), (largest + 0.002, "jump")):
        assert Scene(parameters).engaged().send(at(PAN, step), 1 / rate).reason == reason


@pytest.mark.parametrize(("step", "cause"), [(0.249, "velocity"), (0.252, "seam")])
def test_a_seam_is_given_back_evenly(step, cause):
    scene = Scene(JOINT_SPEED).engaged()
    decisions = scene.hold(at(ELBOW, -step), 0.5)
    assert decisions[0].clamps == [("elbow_flex", cause)]
    if cause == "seam":
        expected = [-step * k / 15 for k in range(1, 16)]
        assert [d.output[ELBOW] for d in decisions] == pytest.approx(expected)


def test_fast_motion_that_builds_up_has_no_seam_and_nor_has_the_gripper():
    scene = Scene(start=at(PAN, -1.0)).engaged()
    for position in (-0.85, -0.55, -0.2, -0.2):
        scene.send(at(GRIPPER, 1.0, at(PAN, position)))
    assert scene.tally.causes["seam"] == 0


def test_the_first_frame_after_a_hold_is_faded_in_and_one_frame_alone_still_arrives():
    scene = Scene().engaged()
    scene.hold(at(PAN, math.nan), 0.4)
    assert scene.send(at(PAN, 0.45)).output[PAN] == pytest.approx(0.03)
    scene.wait(0.5)
    assert scene.command == at(PAN, 0.45)


def speeds(scene, joint=PAN):
    return [(b[joint] - a[joint]) / FRAME for a, b in itertools.pairwise(scene.outputs)]


LIMITED = {"max_joint_acceleration": 6.0, **UNFADED}


@pytest.mark.parametrize("side", [1, -1])
@pytest.mark.parametrize(("target", "end"), [(0.6, 0.6), (0.65, 0.4)], ids=["target", "limit"])
def test_acceleration_is_bounded_both_ways_and_nothing_is_passed(side, target, end):
    limits = {"joint.shoulder_pan.min_position": -end, "joint.shoulder_pan.max_position": end}
    scene = Scene({**LIMITED, **(limits if end < target else {})}).engaged()
    decisions = scene.hold(at(PAN, side * target), 0.8)
    changes = [abs(b - a) / FRAME for a, b in itertools.pairwise(speeds(scene))]
    assert max(changes) == pytest.approx(6.0, rel=0.15)
    assert ("shoulder_pan", "acceleration") in decisions[0].clamps
    assert max(side * output[PAN] for output in scene.outputs) == end == side * scene.command[PAN]
    assert max(map(abs, speeds(scene))) > 0.85 * math.sqrt(6.0 * end)


def test_motion_within_the_acceleration_limit_is_untouched():
    scene = Scene(LIMITED).engaged()
    stream = (0.8 * (1 - math.cos(2.5 * k * FRAME)) for k in range(90))
    assert bands(scene.send(at(PAN, position)) for position in stream) == {"passed"}


def test_a_hold_is_still_at_once_and_motion_then_starts_from_rest():
    scene = Scene(LIMITED).engaged()
    for k in range(12):
        scene.send(at(PAN, 2.5 * (k * FRAME) ** 2))
    last = scene.command[PAN]
    assert scene.hold(at(PAN, math.nan), 0.2)[0].output is None
    assert scene.send(at(PAN, 0.6), 0.0).output[PAN] == pytest.approx(last + 6.0 * 0.1**2)
    assert scene.request("stop").output == scene.outputs[-2]


@pytest.mark.parametrize("parameters", [{}, {"output_rate": 100}])
def test_poses_keep_their_speed_beside_gripper_commands(parameters):
    scene = Scene({**LIMITED, **parameters})
    pose = scene.governor.config.kinematics.tool_pose
    for k in range(30):
        scene.send_pose(pose(at(PAN, max(0.0, 0.03 * (k - 5)))))
        scene.send_gripper(0.0, 0.0)
    assert scene.command[PAN] == pytest.approx(0.72, abs=0.1 if parameters else 0.04)
    if not parameters:
        assert max(abs(a[PAN]) for a in scene.outputs[:14]) <= 6.0 * FRAME**2 + 1e-6


@pytest.mark.parametrize("rate", [30, 100, 200])
def test_fast_unstamped_frames_get_no_more_acceleration(rate):
    scene = Scene({"max_joint_acceleration": 4.0, **UNFADED})
    for k in range(round(0.7 * rate)):
        scene.send_array(at(PAN, 3.0 * max(0.0, k / rate - 0.3)), 1 / rate)
    assert scene.command[PAN] == pytest.approx(0.5 * 4.0 * 0.4**2, abs=0.04)


@pytest.mark.parametrize("rate", [5, 9])
def test_a_slow_source_keeps_its_speed_from_frame_to_frame(rate):
    scene = Scene(LIMITED, at(PAN, -1.5)).engaged()
    for k in range(1, 3 * rate + 1):
        scene.send(at(PAN, k / rate - 1.5), 1 / rate)
    assert scene.command[PAN] > 1.2


def test_the_limit_may_be_switched_on_while_a_trajectory_plays():
    scene = Scene()
    scene.play([(0.0, ZERO), (1.0, at(PAN, 0.8))])
    scene.wait(0.3)
    scene.change({"max_joint_acceleration": 6.0})
    scene.wait(1.2)
    assert scene.command == at(PAN, 0.8)


def test_a_fade_is_a_move_under_an_output_rate_too():
    scene = Scene({"output_rate": 100}).engaged()
    scene.send(at(PAN, 0.6))
    while scene.governor.moving:
        scene.wait(0.01)
    assert scene.command == at(PAN, 0.6)


def test_a_streams_second_frame_can_be_a_seam():
    scene = Scene()
    scene.send(ZERO)
    assert scene.send(at(PAN, 0.45)).output[PAN] == pytest.approx(0.03)


def test_a_stream_of_points_that_ends_on_a_seam_still_arrives():
    scene = Scene()
    for position in (0.0, 0.0, 0.0, 0.45):
        decision = scene.play([(0.0, at(PAN, position))])
    assert decision.clamps == [("shoulder_pan", "seam")]
    scene.wait(0.6)
    assert scene.command == at(PAN, 0.45)
