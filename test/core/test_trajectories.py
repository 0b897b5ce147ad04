"""How trajectories play: on their path, through every limit, one after another."""

import math
import random

import numpy as np
import pytest
from scene import ELBOW, GRIPPER, JOINT_SPEED, JOINTS, LIFT, PAN, ROLL, TICK, ZERO, Scene, at
from trajectories import corners, line, off_path, sampled, trip, velocities

from so101_governor import Session
from so101_governor.core.references.plan import Route
from so101_governor.core.references.playback import Outcome
from so101_governor.records.levels import Level

ARM = JOINTS[:5]


def played(scene, most=30.0):
    """Wait until nothing plays, and return how long that took."""
    began = scene.now
    while scene.governor.moving:
        assert scene.now - began < most
        scene.wait(TICK)
    return scene.now - began


def swing(t):
    return at(PAN, 0.4 * math.sin(1.5 * t))


def test_a_trip_that_outlasts_the_command_timeout_is_played_in_full_and_on_time():
    scene, points = Scene(follower="servo"), trip(4.0)
    decision = scene.play(points)
    assert (decision.band, decision.source, decision.output) == ("passed", "trajectory", None)
    began = scene.now
    assert played(scene) == pytest.approx(4.0, abs=0.03)
    for time, positions in points:
        assert scene.outputs[np.argmin(np.abs(np.array(scene.times) - began - time))] == (
            pytest.approx(positions, abs=0.015)
        )
    assert scene.command == ZERO


def test_when_it_runs_out_the_arm_holds_and_others_may_have_it():
    scene = Scene()
    scene.play(line(at(PAN, 0.7), 1.5))
    scene.wait(1.2)
    assert scene.send(scene.command).reason == "other_source"
    played(scene)
    sent = len(scene.outputs)
    scene.wait(0.9)
    assert scene.state == "following"
    scene.wait(0.2)
    assert (scene.state, scene.governor.explain()) == ("idle", "waiting for a command")
    assert (len(scene.outputs), scene.command) == (sent, at(PAN, 0.7))
    assert scene.send(scene.command).band == "passed"


@pytest.mark.parametrize("points", [trip(0.47), corners(6.0)], ids=["loop", "corners"])
@pytest.mark.parametrize(
    "parameters",
    [{}, {"max_joint_velocity": 0.6}, {"max_lead": 0.1}, {"joint.gripper.max_velocity": 0.5}],
    ids=str,
)
def test_where_a_limit_bites_time_slows_and_the_arm_stays_on_the_path(points, parameters):
    scene = Scene(parameters, follower="servo")
    decision = scene.play(points)
    assert ("shoulder_pan", "velocity") in decision.clamps
    assert played(scene) > 1.25 * points[-1][0]
    assert off_path(scene.outputs, points) < 0.01
    assert (
        max(math.dist(p, min(scene.outputs, key=lambda o: math.dist(o, p))) for _, p in points)
        < 0.03
    )
    assert scene.command == points[-1][1]


def test_the_promise_checker_notices_an_arm_that_leaves_the_path(monkeypatch):
    scene = Scene()
    scene.play(corners(6.0))
    monkeypatch.setattr(Route, "at", lambda self, time: at(ROLL, 0.9, at(PAN, 0.9)))
    with pytest.raises(AssertionError, match="off the trajectory's path"):
        played(scene)


def test_late_ticks_cut_no_corner():
    scene, points = Scene(), corners(6.0)
    scene.play(points)
    while scene.governor.moving:
        scene.now += 0.09
        scene.feed(scene.measured)
        scene.request("tick")
    assert off_path(scene.outputs, points) < 0.01
    assert scene.command == points[-1][1]


def test_a_tick_long_after_the_last_does_not_skip_the_start():
    scene = Scene()
    scene.now += 0.09
    scene.feed(ZERO)
    scene.governor.trajectory_command(JOINTS, line(at(PAN, 0.4), 1.0), 0.0, scene.now)
    scene.now += 0.001
    assert scene.request("tick").output[PAN] < 0.01


def test_velocities_round_the_way_between_points():
    scene = Scene()
    scene.play([(0.0, ZERO, ZERO), (2.0, at(PAN, 1.0), ZERO)])
    played(scene)
    speeds = velocities(scene.times, scene.outputs, PAN)
    assert speeds.max() == pytest.approx(0.75, abs=0.01)
    assert max(speeds[0], speeds[-1]) < 0.04


def test_velocities_that_match_a_curve_give_that_curve():
    scene = Scene()
    times = (0.0, 0.5, 1.0, 1.5, 2.0)
    scene.play([(t, at(PAN, t**3 / 10), at(PAN, 0.3 * t**2)) for t in times])
    began = scene.now
    played(scene)
    expected = [min(time - began, 2.0) ** 3 / 10 for time in scene.times]
    assert [output[PAN] for output in scene.outputs] == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("speed", [50.0, -50.0])
def test_a_wrong_velocity_takes_the_arm_nowhere_new(speed):
    scene = Scene()
    scene.play([(0.0, ZERO, at(PAN, speed)), (2.0, at(PAN, 0.3), at(PAN, speed))])
    played(scene)
    assert all(-0.05 <= output[PAN] <= 0.35 for output in scene.outputs)


def test_joints_go_by_name_and_those_left_out_hold():
    start = [0.1, -0.2, 0.3, 0.1, 0.5, 0.6]
    scene = Scene(start=start)
    scene.play([(1.0, [0.9, -0.3])], names=["wrist_roll", "shoulder_pan"])
    assert played(scene) == pytest.approx(1.0, abs=0.03)
    assert scene.command == at(PAN, -0.3, at(ROLL, 0.9, start))
    assert off_path(scene.outputs, line(scene.command, 1.0, start)) < 1e-9


def test_a_plan_that_starts_beside_the_arm_waits_until_the_arm_is_slowly_there():
    scene = Scene(start=at(ROLL, 0.6))
    points = line(at(PAN, 0.5), 0.5)
    scene.play(points)
    scene.wait(1.0)
    assert scene.state == "engaging"
    assert played(scene) == pytest.approx(0.2 + 0.5, abs=0.05)
    assert off_path(scene.outputs, [(0, at(ROLL, 0.6)), *points]) < 0.006
    assert np.abs(velocities(scene.times, scene.outputs, ROLL)).max() < 0.501


def test_a_moving_gripper_is_no_reason_to_start_a_plan_beside_its_path():
    scene, points = Scene(start=at(ROLL, 0.6)), line(at(PAN, 0.5), 0.5)
    scene.play([(3.0, [0.1])], names=["gripper"])
    scene.play(points)
    played(scene)
    assert off_path(scene.outputs, [(0, at(ROLL, 0.6)), *points]) < 0.006


def test_a_stamp_in_the_past_drops_the_points_that_are_over():
    scene = Scene()
    points = [(0.0, ZERO), (0.5, at(PAN, -0.8)), (1.0, ZERO), (2.0, at(PAN, 0.4))]
    assert scene.play(points, late=1.0).band == "passed"
    assert played(scene) == pytest.approx(1.0, abs=0.03)
    assert min(output[PAN] for output in scene.outputs) > -1e-6


def test_a_stamp_in_the_future_delays_the_start():
    scene = Scene()
    scene.play(line(at(PAN, 0.4), 1.0), late=-2.0)
    scene.wait(1.95)
    assert scene.command == ZERO
    assert played(scene) == pytest.approx(1.05, abs=0.03)


@pytest.mark.parametrize("late", [None, 0.15])
@pytest.mark.parametrize("skipped", [0, 1], ids=["from 0 s", "from one step on"])
def test_overlapping_chunks_that_disagree_leave_no_seam(late, skipped):
    scene = Scene(follower="servo")
    for k in range(10):
        bias, start = 0.2 * (k % 2), 0.5 * k - (late or 0.0)
        chunk = sampled(lambda t, b=bias: at(PAN, swing(t)[PAN] + b), 1.5, start=start)
        assert scene.play(chunk[skipped:], after=0.0, late=late).reason is None
        scene.wait(0.5)
        assert scene.command[PAN] == pytest.approx(swing(0.5 * k + 0.5)[PAN] + bias, abs=0.05)
    speeds = velocities(scene.times, scene.outputs, PAN)[50:]
    assert np.abs(speeds).max() < 1.6  # the chunks' own is 0.6
    assert np.abs(np.diff(speeds)).max() / TICK < 15.0  # a step of 0.2 rad would be 2000


def test_chunks_that_agree_are_played_as_they_are():
    scene = Scene().engaged()
    scene.wait(1.1)
    for k in range(6):
        scene.play(sampled(lambda t: at(PAN, 0.3 * t), 1.0, start=0.5 * k), after=0.0)
        scene.wait(0.5)
    assert velocities(scene.times[-290:], scene.outputs[-290:], PAN) == pytest.approx(0.3, abs=0.02)


def test_chunks_in_quick_succession_still_close_a_difference():
    scene = Scene()
    scene.play(line(ZERO, 1.0))
    for _ in range(45):
        scene.play(line(at(PAN, 0.6), 1.0, at(PAN, 0.6)))
    assert scene.command[PAN] == pytest.approx(0.6, abs=0.03)
    assert max(output[PAN] for output in scene.outputs) < 0.62


def test_a_rolling_window_at_100_hz_is_followed_closely():
    """As MoveIt Servo sends it: from 0.1 s ago to 0.1 s ahead, stamped with its start."""
    scene = Scene(follower="servo")
    scene.wait(TICK / 3)
    began = scene.now

    def curve(t):
        return at(PAN, 0.4 * (1 - math.cos(3 * max(t, 0.0))))

    for _ in range(200):
        scene.play(sampled(curve, 0.2, 100, scene.now - began - 0.1), after=0.0, late=0.1)
        scene.wait(TICK)
    expected = [curve(time - began)[PAN] for time in scene.times]
    assert [output[PAN] for output in scene.outputs] == pytest.approx(expected, abs=0.02)


def test_a_sparse_plan_takes_over_from_a_moving_arm_without_a_jolt():
    scene = Scene()
    scene.play([(0.0, ZERO, ZERO), (2.0, at(PAN, 1.6), ZERO)])
    scene.play([(1.0, at(PAN, 0.2)), (2.0, ZERO)], after=1.0)
    scene.wait(0.9)
    assert np.abs(np.diff(velocities(scene.times, scene.outputs, PAN))).max() / TICK < 30.0
    assert played(scene) == pytest.approx(1.1, abs=0.03)


@pytest.mark.parametrize("late", [None, 0.02])
def test_streamed_points_that_are_due_go_out_at_once_and_bit_for_bit(late):
    scene = Scene()
    for k in range(30):
        positions = swing(k / 30)
        decision = scene.play([(0.0, positions)], late=late)
        assert (decision.band, decision.output) == ("passed", positions)
    assert len(scene.outputs) == 30


def test_streamed_points_with_a_time_are_interpolated():
    scene = Scene()
    began = scene.now + TICK / 2
    for k in range(1, 21):
        scene.play([(0.1, at(PAN, 0.04 * k))], after=0.1 if k > 1 else TICK / 2)
    played(scene)
    expected = [min(0.4 * (time - began), 0.8) for time in scene.times]
    assert [output[PAN] for output in scene.outputs] == pytest.approx(expected, abs=0.004)


def test_a_streamed_point_is_clamped_joint_by_joint_as_any_frame_is():
    scene = Scene({"joint.shoulder_pan.max_position": 0.1})
    decision = scene.play([(0.0, at(ROLL, 0.001, at(PAN, 0.6)))])
    assert decision.output[ROLL] == 0.001
    played(scene)
    assert scene.command[PAN] == 0.1


def test_a_glitch_in_a_stream_of_points_is_faded_as_in_any_stream():
    scene = Scene()
    decisions = [scene.play([(0.0, at(ROLL, 0.6 * (10 <= k < 13)))]) for k in range(40)]
    assert decisions[10].clamps == [("wrist_roll", "seam")]
    assert max(output[ROLL] for output in scene.outputs) <= 0.15
    assert scene.command == ZERO


def test_a_chunk_that_shakes_is_smoothed_on_time_and_still_arrives():
    scene = Scene()
    scene.play([(k / 30, at(ROLL, 0.3 * k / 90 + 0.05 * (k % 2))) for k in range(90)])
    assert played(scene) < 4.5
    travel = np.abs(np.diff([output[ROLL] for output in scene.outputs])).sum()
    assert travel < 0.8  # of 4.5 asked for
    assert scene.command[ROLL] == pytest.approx(0.3 * 89 / 90 + 0.05)


def test_an_acceleration_limit_slows_a_path_and_brakes_for_its_corners():
    scene, points = Scene({"max_joint_acceleration": 5.0}), corners(6.0)
    scene.play(points)
    assert played(scene) == pytest.approx(4 * 2 * math.sqrt(0.9 / 5.0), rel=0.15)
    assert off_path(scene.outputs, points) < 0.01
    speeds = velocities(scene.times, scene.outputs, PAN)
    assert speeds.max() == pytest.approx(math.sqrt(0.9 * 5.0), rel=0.15)
    assert np.abs(np.diff(speeds)).max() < 0.8  # unbraked, it would stop from 3 rad/s


def test_an_acceleration_limit_leaves_a_gentle_plan_on_time():
    scene = Scene({"max_joint_acceleration": 10.0})
    scene.play([(0.0, ZERO, ZERO), (1.5, at(ROLL, 1.5), ZERO), (3.0, ZERO, ZERO)])
    assert played(scene) == pytest.approx(3.0, abs=0.05)


def test_a_plan_for_some_joints_that_starts_at_the_arm_has_no_engage_ramp():
    scene = Scene()
    scene.play([(0.0, [0.0]), (0.5, [1.0])], names=["wrist_roll"])
    assert played(scene) == pytest.approx(0.5, abs=0.02)


def test_with_an_output_rate_only_ticks_move_the_arm():
    scene = Scene({"output_rate": 100})
    assert scene.play([(0.0, at(PAN, 0.1))]).output is None
    played(scene)
    assert scene.command == at(PAN, 0.1)


def test_a_path_that_grazes_a_limit_goes_on():
    scene = Scene({"joint.shoulder_pan.max_position": 0.8})
    decision = scene.play(trip(3.0))
    assert decision.clamps == [("shoulder_pan", "position")]
    assert played(scene) == pytest.approx(3.0, abs=0.15)
    assert max(output[PAN] for output in scene.outputs) == 0.8


def test_a_grip_does_not_hold_the_path_up():
    scene = Scene(start=at(GRIPPER, 1.0), follower="servo")
    scene.servos.obstacles = {GRIPPER: (0.7, 2.0)}
    scene.play([(1.0, ZERO), (2.0, ZERO), (3.0, at(PAN, 0.5))])
    assert 3.0 <= played(scene) <= 3.0 + 0.3  # it waits once, for stall_time
    assert scene.command[PAN] == 0.5
    assert 0.39 < scene.command[GRIPPER] < 0.6


def test_a_path_ends_at_a_boundary_and_does_not_slide_along_it():
    scene = Scene({"workspace.keep_in.y_max": 0.1})
    points = line(at(ROLL, 1.0, at(PAN, -1.0)), 1.0)
    scene.play(points)
    assert 2.0 < played(scene) < 2.6
    assert off_path(scene.outputs, points) < 1e-6
    assert scene.happened("trajectory") == [
        "trajectory given up after 2 s at workspace.keep_in.y_max (workspace)"
    ]


@pytest.mark.parametrize("followed", [False, True])
def test_an_idle_arm_says_where_its_last_trajectory_was_given_up(followed):
    scene = Scene({"workspace.keep_in.y_max": 0.1})
    scene.play(line(at(PAN, -1.0), 1.0))
    played(scene)
    if followed:
        scene.play([(1.0, ZERO)])
        played(scene)
    scene.wait(2.0)
    why = "; trajectory given up after 2 s at workspace.keep_in.y_max (workspace)"
    assert scene.governor.explain() == "waiting for a command" + ("" if followed else why)


def test_a_trajectory_that_a_limit_holds_up_is_not_reported_as_ok():
    scene, said = Scene({"workspace.keep_in.y_max": 0.1}), []
    session = Session(scene.governor, lambda *line: said.append(line))
    session.add(scene.play(line(at(PAN, -1.0), 1.0)), scene.now)
    assert session.warnings() == []
    while scene.governor.moving:
        scene.now += TICK
        scene.feed(scene.measured)
        session.add(scene.request("tick"), scene.now)
    assert session.warnings() == ["clamped workspace.keep_in.y_max (workspace)"]
    assert said[-1] == (Level.WARN, scene.happened("trajectory")[0])


def test_a_stalled_plan_is_given_up_and_does_not_resume_when_the_way_is_clear():
    scene = Scene(follower="servo")
    scene.servos.obstacles = {PAN: (-1.0, 0.1)}
    scene.play(line(at(ROLL, 1.5, at(PAN, 1.5)), 3.0))
    played(scene)
    assert "shoulder_pan (stall)" in scene.happened("trajectory")[0]
    assert scene.command[ROLL] < 0.8
    held, scene.servos.obstacles = scene.command, {}
    scene.wait(2.0)
    assert scene.command == held


@pytest.mark.parametrize(
    "request_", [("stop",), ("estop", True), ("deactivate",), ("cancel_trajectory", ["wrist_roll"])]
)
def test_what_is_ended_stays_ended(request_):
    scene = Scene()
    scene.play(trip(3.0))
    scene.wait(0.5)
    held = scene.command
    for request in (request_, ("estop", False), ("reset",), ("activate",)):
        scene.request(*request)
    scene.wait(0.5)
    assert scene.command == held
    assert scene.governor.progress() is None


def test_priority_decides_between_a_trajectory_and_a_leader():
    scene = Scene({"joint_priority": 2, "trajectory_priority": 1})
    scene.send_array(ZERO)
    assert scene.play(trip(3.0)).band == "passed"
    scene.wait(0.5)
    held = scene.command
    assert scene.send(held, after=0.0).band == "passed"
    assert scene.play(trip(3.0)).reason == "other_source"
    scene.wait(2.0)
    assert scene.command == held


@pytest.mark.parametrize("gripper_first", [False, True])
def test_the_arm_and_the_gripper_play_side_by_side(gripper_first):
    scene, points = Scene(), [(t, p[:5]) for t, p in trip(3.0)]
    if gripper_first:
        scene.play([(0.0, [1.5])], names=["gripper"])
    scene.play(points, names=ARM)
    began = scene.now
    if not gripper_first:
        scene.play([(0.0, [1.5])], names=["gripper"], after=1.0)
    played(scene)
    assert scene.now - began == pytest.approx(3.0, abs=0.05)
    assert scene.command == at(GRIPPER, 1.5)
    assert off_path([output[:5] for output in scene.outputs], points) < 0.006


def test_the_gripper_goes_to_whichever_trajectory_named_it_last():
    scene = Scene()
    scene.play(line(at(GRIPPER, 1.0, at(PAN, 0.8)), 2.0))
    scene.play([(0.5, [0.1])], names=["gripper"], after=0.5)
    played(scene)
    assert scene.command == at(GRIPPER, 0.1, at(PAN, 0.8))
    scene.play([(3.0, [1.5])], names=["gripper"])
    scene.play([(1.0, ZERO)], after=0.5)
    assert played(scene) == pytest.approx(1.0, abs=0.03)
    assert scene.command == ZERO


def test_cancelling_the_gripper_leaves_the_arm_playing():
    scene = Scene()
    scene.play([(2.0, [0.8])], names=["shoulder_pan"])
    scene.play([(2.0, [0.8])], names=["gripper"], after=0.0)
    scene.wait(1.0)
    scene.request("cancel_trajectory", ["gripper"])
    played(scene)
    assert scene.command == pytest.approx(at(GRIPPER, 0.4, at(PAN, 0.8)), abs=0.01)


def test_a_new_trajectory_for_other_arm_joints_ends_the_old_one():
    scene = Scene()
    scene.play([(2.0, [0.8])], names=["shoulder_pan"])
    scene.play([(2.0, [0.8])], names=["wrist_roll"], after=1.0)
    played(scene)
    assert scene.command == pytest.approx(at(ROLL, 0.8, at(PAN, 0.4)), abs=0.01)


def test_progress_gives_the_time_left_and_the_worst_arm_joints_error():
    scene = Scene()
    scene.sag = at(LIFT, 0.07, at(ELBOW, 0.02, at(GRIPPER, 0.2)))
    assert scene.governor.progress() is None
    scene.play(line(at(PAN, 0.4), 2.0))
    scene.wait(0.5)
    assert scene.governor.progress() == pytest.approx((1.5, 0.07), abs=0.011)


def test_without_feedback_a_whole_trajectory_starts_at_its_first_point():
    scene = Scene({"require_feedback": False}, feeding=False)
    assert scene.play([(1.0, [0.5])], names=["wrist_roll"]).reason == "no_feedback"
    scene.play([(0.0, at(PAN, 0.3)[::-1]), (1.0, at(PAN, 0.6)[::-1])], names=JOINTS[::-1])
    played(scene)
    assert scene.outputs[0] == pytest.approx(at(PAN, 0.3), abs=0.01)
    assert scene.command == at(PAN, 0.6)


@pytest.mark.parametrize("seed", range(3))
def test_uneven_ticks_do_not_take_a_slowed_plan_off_its_path(seed):
    scene, chance, points = Scene(JOINT_SPEED), random.Random(seed), corners(6.0)
    scene.play(points)
    outputs = [ZERO]
    while scene.governor.moving:
        scene.now += chance.choice([0.01, 0.01, 0.05, 0.12])
        scene.governor.feedback(scene.joints, outputs[-1], scene.now)
        outputs.append(scene.governor.tick(scene.now).output or outputs[-1])
    assert (off_path(outputs, points) < 0.02, outputs[-1]) == (True, points[-1][1])


def test_progress_has_no_error_for_the_gripper_alone_or_without_feedback():
    scene = Scene()
    scene.play([(0.2, [0.1])], ["shoulder_pan"])
    scene.wait(0.5)
    scene.sag = at(PAN, 0.05)
    scene.play([(1.0, [0.5])], ["gripper"])
    scene.wait(0.2)
    assert scene.governor.progress().tracking_error == 0.0
    blind = Scene({"require_feedback": False}, feeding=False)
    blind.play(line(at(PAN, 0.5), 1.0))
    assert blind.governor.progress() == (pytest.approx(1.0), 0.0)


def test_a_closing_gripper_that_hurries_is_clamped_and_leaves_the_arms_path_on_time():
    scene = Scene(start=at(GRIPPER, 1.5))
    scene.play([(0.0, [0.0]), (1.0, [0.5])], ["shoulder_pan"])
    scene.wait(0.2)
    scene.play([(0.0, [0.0])], ["gripper"], after=0.0)
    before = scene.command
    decision = scene.governor.tick(scene.now + 0.02)
    elapsed = (decision.output[PAN] - before[PAN]) / 0.5
    assert decision.clamps == [("gripper", "velocity")]
    assert decision.output[GRIPPER] == pytest.approx(1.5 - 5.0 * elapsed)


def test_each_playback_knows_how_it_ended():
    scene = Scene()
    played = []
    for names in (["gripper"], ["gripper"], ["shoulder_pan"], ["shoulder_pan"]):
        scene.play([(1.0, [0.3])], names)
        played += [each for each in scene.governor.playbacks if each not in played]
    scene.request("stop")
    ends = [Outcome.REPLACED, Outcome.INTERRUPTED]
    assert [playback.outcome for playback in played] == ends * 2


@pytest.mark.parametrize("phase", range(3))
def test_chunks_take_no_momentum_from_relief_and_so_keep_a_grip(phase):
    scene = Scene(start=at(GRIPPER, 0.9), follower=None)
    for k in range(400):
        scene.now += TICK / 2
        jaw = max(scene.command[GRIPPER], 0.6) if scene.outputs else 0.9
        scene.measured = at(GRIPPER, jaw)
        scene.feed(scene.measured)
        if k % 3 == phase:  # between a sample, which may ease the grip, and the next tick
            scene.request("trajectory_command", JOINTS, [(n / 30, ZERO) for n in range(30)], 0.0)
        scene.now += TICK / 2
        scene.request("tick")
    squeezes = [0.6 - output[GRIPPER] for output in scene.outputs[100:]]
    assert min(squeezes) == pytest.approx(0.22, abs=0.003)
    assert squeezes[-1] == min(squeezes)


@pytest.mark.parametrize("parameters", [{}, {"max_joint_acceleration": 5.0}])
def test_the_grippers_own_trajectory_does_not_slow_the_arms(parameters):
    scene = Scene(parameters)
    scene.play([(0.0, [0.0]), (3.0, [1.5])], [JOINTS[PAN]])
    scene.wait(1.0)
    before = scene.command[PAN]
    scene.play([(0.0, [1.5])], ["gripper"], after=0.0)
    scene.wait(1.0)
    assert scene.command[PAN] - before == pytest.approx(0.5, abs=0.006)
    assert scene.command[GRIPPER] > 0.9


def test_nor_does_a_stalled_arm_keep_the_gripper_from_opening():
    scene = Scene(follower="servo")
    scene.servos.obstacles = {PAN: (-1.0, 0.2)}
    scene.play([(0.0, [0.0]), (3.0, [1.8])], [JOINTS[PAN]])
    scene.wait(1.8)
    assert scene.state == "stalled"
    scene.play([(0.0, [0.8])], ["gripper"])
    scene.wait(0.5)
    assert scene.command[GRIPPER] == 0.8
