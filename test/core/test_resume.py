"""After a clock step or a pause, the arm goes on as soon as it safely can."""

import pytest
from scene import FRAME, JOINT_SPEED, LIFT, PAN, ZERO, Scene, at, bands, reasons


@pytest.mark.parametrize("step", [3600.0, 0.3, -0.1, -3600.0])
@pytest.mark.parametrize("rate", [30, 100])
def test_a_clock_step_in_a_running_stream_costs_one_frame(step, rate):
    scene = Scene().engaged()
    targets = [2.0 * k / rate for k in range(1, rate // 2)]
    behind = []
    for k, target in enumerate(targets):
        scene.send(at(PAN, target), 1 / rate, late=-step * (k >= 5))
        behind.append(target - scene.command[PAN])
    assert max(behind) <= 0.1
    assert (scene.tally.bands["rejected"], scene.tally.bands["clamped"]) == (1, 0)
    assert len(scene.happened("clock_step")) == 1


def test_a_flip_that_comes_with_it_is_still_a_jump():
    scene = Scene().engaged()
    assert reasons(scene.hold(at(PAN, 0.9), 0.2, late=60)) == ["reordered"] + ["jump"] * 5


def test_a_queue_that_grows_by_degrees_is_not_taken_for_one():
    scene = Scene().engaged()
    refused = reasons(scene.send(ZERO, late=0.2 * k * FRAME) for k in range(50))
    assert refused[42:] == ["stale"] * 8


@pytest.mark.parametrize("pause", [0.2, 0.8])
@pytest.mark.parametrize("rate", [10, 30, 200])
def test_a_source_that_moved_in_a_pause_is_followed_within_03_s(pause, rate):
    scene = Scene(follower="servo")
    scene.hold(ZERO, 0.3, rate)
    scene.wait(pause)
    scene.wait(0.01)
    refused = reasons(scene.hold(at(PAN, 0.95), 0.3, rate))
    assert refused.index(None) == 1
    assert (scene.state, scene.command[PAN] > 0.05) == ("engaging", True)


def test_a_short_pause_earns_nothing():
    scene = Scene().engaged()
    scene.wait(0.15)
    assert set(reasons(scene.hold(at(PAN, 0.95), 0.9))) == {"jump"}


def test_a_source_that_comes_back_flipping_is_not_followed():
    scene = Scene().engaged()
    scene.wait(0.5)
    for position in [0.9, -0.9] * 20:
        scene.send(at(PAN, position))
    assert (scene.command, scene.state) == (ZERO, "holding")
    assert scene.hold(ZERO, 0.2)[-1].band == "passed"


def test_nor_is_anything_if_jumps_are_to_hold_for_ever():
    scene = Scene({"max_consecutive_rejections": 0}).engaged()
    scene.wait(0.5)
    assert set(reasons(scene.hold(at(PAN, 0.9), 0.5))) == {"jump"}


@pytest.mark.parametrize(("away", "speed"), [(0.15, 3.0), (-0.15, 3.0), (0.151, 0.5)])
def test_a_joint_that_is_at_its_target_does_not_ramp(away, speed):
    output = Scene(JOINT_SPEED).send(at(LIFT, away, at(PAN, 0.9))).output
    assert (output[PAN], abs(output[LIFT])) == pytest.approx((0.5 / 60, speed / 60))


def test_a_policy_that_pauses_between_chunks_is_not_slowed_each_time():
    scene = Scene(follower="servo")
    for chunk in range(3):
        frames = [at(PAN, 0.04 * (10 * chunk + k)) for k in range(1, 11)]
        assert bands(map(scene.send_array, frames)) == {"passed"}
        scene.wait(1.2)


@pytest.mark.parametrize(
    ("parameters", "position", "advice"),
    [
        ({}, -1.5, "Increase the source's shoulder_pan by about 86 degrees"),
        ({"joint.shoulder_pan.input_reversed": True}, 1.2, "Decrease the source's shoulder_pan"),
        ({"joint.shoulder_pan.input_name": "base"}, 1.2, "Decrease the source's base by about 69"),
    ],
)
def test_a_gap_says_which_way_to_move_which_joint(parameters, position, advice):
    scene = Scene(parameters)
    names = [parameters.get("joint.shoulder_pan.input_name", "shoulder_pan"), *scene.joints[1:]]
    assert advice in scene.send(at(PAN, position), names=names).message
