"""Which trajectories are accepted. A bad one is rejected whole, and whatever plays goes on."""

# ruff: noqa: E501 - a table, one message to a line

import math

import numpy as np
import pytest
from scene import GRIPPER, JOINT_SPEED, JOINTS, LIFT, PAN, ROLL, ZERO, Scene, at, reasons
from trajectories import line, sampled, trip, velocities


def spoilt(k, point):
    points = trip(2.0)
    points[k] = point(*points[k])
    return points


def flipped(rate, size=1.7):
    return sampled(lambda t: at(ROLL, size * (t > 0.99)), 2.0, rate)


BAD = {
    "no points": ({"points": []}, "malformed", "has 0 points; give 1 to 10000"),
    "too many": ({"points": [(0.0, ZERO)] * 10_001}, "malformed", "has 10001 points"),
    "no names": ({"names": [], "points": [(1.0, [])]}, "malformed", "names no joint"),
    "unknown": ({"names": [*JOINTS[:5], "jaw\n"]}, "malformed", r"names 'jaw\n', which is no"),
    "twice": ({"names": [*JOINTS[:5], JOINTS[0]]}, "malformed", "names a joint twice"),
    "short": ({"points": spoilt(7, lambda t, p: (t, p[:5]))}, "malformed", "point 7 has 5 position"),
    "velocities only": ({"points": [(1.0, [], ZERO)]}, "malformed", "point 0 has 0 position"),
    "few velocities": ({"points": [(1.0, ZERO, [0.0])]}, "malformed", "point 0 has 1 velocity"),
    "NaN": ({"points": spoilt(30, lambda t, p: (t, at(LIFT, math.nan, p)))}, "non_finite", "point 30: the position of shoulder_lift is nan"),
    "infinite velocity": ({"points": spoilt(3, lambda t, p: (t, p, at(PAN, math.inf)))}, "non_finite", "point 3: the velocity of shoulder_pan is inf"),
    "same time": ({"points": [(0.0, ZERO), (0.0, ZERO)]}, "malformed", "point 1: time_from_start is 0 s, and that of point 0 is 0"),
    "time falls": ({"points": spoilt(9, lambda t, p: (0.1, p))}, "malformed", "point 9: time_from_start is 0.1 s"),
    "negative time": ({"points": [(-0.1, ZERO), (1.0, ZERO)]}, "malformed", "must be from 0 to 3600 s"),
    "milliseconds": ({"points": [(5000.0, ZERO)]}, "malformed", "must be from 0 to 3600 s"),
    "NaN time": ({"points": [(math.nan, ZERO)]}, "malformed", "time_from_start is nan"),
    "degrees": ({"points": line(at(PAN, 45.0), 30.0)}, "out_of_range", "point 1: shoulder_pan is 45 rad, outside its limits of -1.920 to 1.920; send radians"),
    "gripper in percent": ({"points": line(at(GRIPPER, 80.0), 1.0)}, "out_of_range", "send radians"),
    "past the top": ({"points": line(at(PAN, 2.2), 3.0)}, "out_of_range", "plan within them"),
    "past the bottom": ({"points": line(at(PAN, -2.2), 3.0)}, "out_of_range", "plan within them"),
    "flip": ({"points": flipped(30)}, "jump", "point 30: wrist_roll jumps 1.700 rad in 0.033 s"),
    "flip at 5 Hz": ({"points": flipped(5)}, "jump", "point 5: wrist_roll jumps 1.700 rad in 0.200 s, from 0.000 to 1.700, where 1.400 is allowed"),
    "small flip at 100 Hz": ({"points": flipped(100, 0.4)}, "jump", "where 0.350 is allowed"),
    "expired": ({"late": 2.1}, "stale", "ended 0.100 s before it came"),
    "old point": ({"points": [(0.0, ZERO)], "late": 0.3}, "stale", "ended 0.300 s before"),
    "far ahead": ({"late": -6.0}, "future", "starts in 6.0 s"),
    "NaN stamp": ({"late": math.nan}, "future", "starts in nan s"),
}  # fmt: skip


@pytest.mark.parametrize("case", BAD)
def test_a_bad_trajectory_moves_nothing_and_ends_nothing(case):
    options, reason, words = BAD[case]
    options = {"points": trip(2.0), **options}
    scene = Scene()
    decision = scene.play(**options)
    assert decision.reason == reason
    assert words in decision.message
    scene.wait(0.3)
    assert (scene.outputs, scene.state) == ([], "holding")

    scene.play(line(at(PAN, 0.2), 0.5))
    assert scene.play(**options, after=0.2).reason == reason
    assert scene.state == "following"
    scene.wait(0.35)
    assert scene.command == at(PAN, 0.2)


@pytest.mark.parametrize(
    "points",
    [
        [(0.0, ZERO), (1.0, at(ROLL, 2.5)), (3.0, at(ROLL, -2.5))],
        [(2.0, at(ROLL, -2.5))],
        [(0.0, ZERO), (0.01, at(GRIPPER, 1.7))],
        [(0.0, at(GRIPPER, 1.7))],
    ],
    ids=["sparse", "one far point", "gripper snaps", "gripper far"],
)
def test_long_steps_with_honest_times_and_the_grippers_are_no_jumps(points):
    scene = Scene()
    assert scene.play(points).reason is None
    scene.wait(4.0)
    assert scene.command == points[-1][1]


def test_numpy_arrays_are_taken_and_not_kept():
    scene, chunk = Scene(), np.linspace(ZERO, at(PAN, 0.3), 11)
    scene.play(list(zip(np.linspace(0, 1, 11), chunk, strict=True)), names=np.array(JOINTS))
    chunk[:] = 1.0
    scene.wait(1.1)
    assert scene.command == at(PAN, 0.3)


def test_a_plan_may_start_where_an_arm_lies_outside_its_limits():
    parked = at(ROLL, -3.1)
    scene = Scene(start=parked)
    assert scene.play(line(ZERO, 3.0, parked)).reason is None


@pytest.mark.parametrize("options", [{}, {"late": -2.0}], ids=["now", "by a clock that is ahead"])
def test_a_start_far_from_the_arm_is_a_gap_until_it_is_admitted(options):
    scene, points = Scene(), line(ZERO, 2.0, at(PAN, 1.5))
    decision = scene.play(points, **options)
    assert (decision.reason, decision.state) == ("gap", "gap")
    assert "shoulder_pan is at 0.000 rad and the trajectory starts at 1.500" in decision.message
    scene.wait(3.0)
    assert not scene.request("engage").refused
    assert scene.outputs == []
    assert scene.play(points, **options).reason is None
    scene.wait(6.0)
    assert max(output[PAN] for output in scene.outputs) == pytest.approx(1.5, abs=0.01)
    assert velocities(scene.times, scene.outputs, PAN).max() < 0.501


def test_an_admitted_gap_lets_no_other_trajectory_in():
    scene = Scene()
    scene.play(line(ZERO, 2.0, at(PAN, 1.5)))
    scene.wait(3.0)
    scene.request("engage")
    assert scene.play(line(ZERO, 2.0, at(PAN, -1.5))).reason == "gap"


def test_a_first_point_too_far_for_its_time_is_a_gap():
    assert Scene(JOINT_SPEED).play([(0.45, at(PAN, 1.5))]).reason == "gap"
    assert Scene(JOINT_SPEED).play([(0.55, at(PAN, 1.5))]).reason is None


def test_a_far_start_never_takes_over_from_a_plan_that_plays():
    scene = Scene()
    scene.play(line(at(PAN, 0.5), 3.0))
    far = [scene.play(line(at(ROLL, 0.9), 1.0, at(ROLL, 0.9)), after=0.1) for _ in range(25)]
    assert set(reasons(far)) == {"jump"}
    assert "at the trajectory's start wrist_roll jumps 0.900 rad" in far[0].message
    scene.wait(0.6)
    assert scene.command == at(PAN, 0.5)


@pytest.mark.parametrize("goes_on_from", ["its last chunk", "the arm"])
def test_a_chunk_may_go_on_from_either_when_the_arm_is_late(goes_on_from):
    scene = Scene({"max_joint_velocity": 0.3})
    scene.play(line(at(ROLL, 2.0), 1.0))
    scene.wait(0.6)
    start = scene.command if goes_on_from == "the arm" else at(ROLL, 1.2)
    assert scene.play(line(at(ROLL, 2.0), 1.0, start), after=0.0).reason is None


def test_the_sequel_of_a_cancelled_plan_is_judged_against_the_arm():
    scene, end = Scene({"max_joint_velocity": 0.3}), at(PAN, 1.9)
    scene.play(line(end, 0.5))
    scene.wait(0.6)
    scene.request("cancel_trajectory", JOINTS)
    assert scene.play(line(ZERO, 5.0, end)).reason == "gap"


def test_a_flip_in_a_stream_of_points_is_never_followed():
    scene = Scene()
    decisions = [scene.play([(0.0, at(ROLL, 1.7 * (k >= 5)))]) for k in range(90)]
    assert set(reasons(decisions[5:])) == {"jump", "gap"}
    assert all(output == ZERO for output in scene.outputs)


def test_the_grippers_own_stream_does_not_hide_the_arms():
    scene = Scene()
    for _ in range(60):
        assert scene.play([(0.0, [0.3])], names=["gripper"], after=0.01).reason is None
        assert scene.play([(0.0, [0.9])], names=["wrist_roll"], after=0.02).reason is None
    assert scene.command == at(GRIPPER, 0.3, at(ROLL, 0.9))
    scene.play([(0.0, [0.3])], names=["gripper"])
    assert scene.play([(0.0, [-0.9])], names=["wrist_roll"]).reason == "jump"


def test_a_start_with_time_to_get_there_is_no_gap_however_small_max_engage_gap_is():
    assert Scene({"max_engage_gap": 0.2}).play([(1.0, at(PAN, 0.5))]).reason is None


def test_after_a_hold_the_gripper_alone_starts_from_the_measured_arm_too():
    scene = Scene(follower=None)
    scene.play([(0.1, ZERO)])
    scene.wait(0.2)
    scene.request("deactivate")
    scene.measured = at(PAN, 0.3)
    scene.wait(0.1)
    scene.request("activate")
    scene.wait(0.3)
    scene.play([(0.1, [0.1])], ["gripper"])
    scene.wait(0.3)
    assert scene.command == pytest.approx(at(GRIPPER, 0.1, scene.measured))


def test_a_gap_that_was_admitted_for_a_leader_lets_no_trajectory_in():
    scene = Scene()
    assert scene.send(at(PAN, 1.5)).reason == "gap"
    scene.wait(1.1)
    assert not scene.request("engage").refused
    assert scene.play(line(at(PAN, 1.6), 1.0, at(PAN, 1.5))).reason == "gap"
    assert scene.outputs == []


def test_a_joint_that_the_last_trajectory_left_out_is_judged_against_its_own_command():
    scene = Scene(start=at(LIFT, -0.9))
    scene.play([(1.0, [0.3])], ["wrist_roll"])
    scene.wait(0.2)
    assert scene.play([(0.0, [-0.9]), (1.0, [-0.9])], ["shoulder_pan"]).reason == "jump"


def test_a_max_engage_gap_of_zero_lets_a_trajectory_start_anywhere():
    far = [(0.0, at(PAN, 1.5))]
    assert Scene().play(far).reason == "gap"
    scene = Scene({"max_engage_gap": 0})
    assert scene.play(far).reason is None
    scene.wait(3.0)
    assert scene.command == at(PAN, 1.5)
