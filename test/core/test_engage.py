"""An engage stays slow until the arm has arrived, and leaves no old command behind."""

import math

import pytest
from promises import check_speed
from scene import FRAME, GRIPPER, JOINTS, PAN, UNFADED, ZERO, Scene, at

CAREFUL = [1.0] * 6
START, FAR = at(PAN, -1.3), at(PAN, 1.3)


def timed_points(time, positions):
    """The ways to ask for one place. With velocities, the way there begins at rest."""
    still = [0.0] * len(positions)
    return [
        [(time, positions)],
        [(time, positions, still)],
        [(time, positions, still), (time + 0.2, positions, still)],
    ]


@pytest.mark.parametrize("points", timed_points(0.5, FAR))
def test_a_trajectory_crosses_an_admitted_gap_at_parking_speed(points):
    scene = Scene(start=START, follower="servo")
    assert scene.play(points).reason == "gap"
    scene.request("engage")
    scene.play(points)
    scene.wait(6.0)
    check_speed(scene.times, scene.outputs, CAREFUL, max_dt=FRAME)
    assert scene.command == FAR


@pytest.mark.parametrize("side", [1, -1])
@pytest.mark.parametrize("points", range(3))
def test_a_trajectory_that_leaves_just_enough_time_starts_slowly_too(points, side):
    scene = Scene(follower="servo")
    scene.play(timed_points(0.35, at(PAN, side * 0.95))[points])
    scene.wait(0.3)
    assert scene.state == "engaging"
    assert 0.1 < side * scene.command[PAN] < 0.25


@pytest.mark.parametrize(("ahead", "state"), [(0.14, "following"), (0.16, "engaging")])
def test_a_first_point_that_is_as_good_as_reached_ends_the_approach(ahead, state):
    scene = Scene()
    scene.play([(2.0, [ahead, 1.0], [0.0, 0.0])], [JOINTS[PAN], "gripper"])
    scene.wait(0.05)
    assert scene.state == state


def test_points_that_are_always_ahead_of_the_arm_end_it_too():
    scene = Scene(start=START, follower="servo")
    scene.play([(0.2, FAR)])
    scene.request("engage")
    for _ in range(120):
        scene.play([(0.2, FAR)])
    assert scene.state == "following"


@pytest.mark.parametrize(("start", "most"), [(-1.5, 1.0), (-0.9, 0.5 + 2.5 / 2)])
def test_a_chunk_that_replaces_the_first_is_no_arrival(start, most):
    def chunk(since):
        return [(k * FRAME, at(PAN, min(1.5 * (since + k * FRAME), 1.8))) for k in range(30)]

    scene = Scene(start=at(PAN, start), follower="servo")
    if scene.play(chunk(0.0)).reason == "gap":
        scene.request("engage")
    for k in range(4):
        assert not scene.play(chunk(0.2 * k), after=0.2 if k else FRAME).reason
    scene.wait(0.2)
    assert scene.state == "engaging"
    check_speed(scene.times, scene.outputs, [most] * 6, max_dt=FRAME)


@pytest.mark.parametrize("parameters", [{}, {"output_rate": 100}])
def test_nor_is_the_grippers_after_a_rejected_pose(parameters):
    scene = Scene(parameters, START, "servo")
    position, orientation = pose = scene.governor.config.kinematics.tool_pose(FAR)
    assert scene.send_pose(pose).reason == "gap"
    scene.request("engage")
    for _ in range(5):
        scene.send_pose(pose)
    assert scene.send_pose(((math.nan, *position[1:]), orientation)).reason == "non_finite"
    scene.send_gripper(0.05)
    scene.wait(0.2)
    for _ in range(60):
        scene.send_pose(pose)
    assert scene.state == "engaging"
    check_speed(scene.times, scene.outputs, CAREFUL, max_dt=2 * FRAME)


def test_a_stall_on_the_way_across_a_gap_is_no_arrival():
    scene = Scene(start=START, follower="servo")
    scene.servos.obstacles = {PAN: (-2.0, -1.0)}
    scene.hold(FAR, 0.2)
    scene.request("engage")
    scene.hold(FAR, 2.0)
    assert scene.state == "stalled"
    scene.servos.obstacles = {}
    del scene.outputs[:-1], scene.times[:-1]
    scene.hold(FAR, 4.0)
    check_speed(scene.times, scene.outputs, CAREFUL, max_dt=FRAME, slack=1e-4)
    assert (scene.state, scene.command) == ("following", FAR)


def test_nor_is_a_boundary():
    scene = Scene({"workspace.keep_in.y_min": 0.2}, START, "servo")
    scene.hold(FAR, 0.2)
    scene.request("engage")
    assert "workspace" in [cause for _, cause in scene.hold(FAR, 3.0)[-1].clamps]
    scene.change({"workspace.keep_in.y_min": -2.0})
    scene.hold(FAR, 3.0)
    check_speed(scene.times, scene.outputs, CAREFUL, max_dt=FRAME, slack=1e-4)
    assert (scene.state, scene.command) == ("following", FAR)


def parks(scene):
    scene.request("stop")
    scene.request("reset")
    scene.request("park")


def plays_and_cancels(scene):
    scene.play([(1.0, ZERO)], after=0.0)
    scene.request("cancel_trajectory", JOINTS)


def sends_and_fails(scene):
    scene.send(ZERO, 0.0)
    scene.send(at(PAN, math.nan), 0.0)


@pytest.mark.parametrize("take_over", [parks, plays_and_cancels, sends_and_fails])
def test_an_engage_that_gets_no_further_still_ends_the_old_commands_push(take_over):
    parameters = {"joint_priority": 1, "trajectory_priority": 1, "output_rate": 100, **UNFADED}
    scene = Scene(parameters, follower=None)
    for k in range(12):
        scene.send_array(at(PAN, min(0.1 * k, 0.8)))
    assert scene.command[PAN] > 0.3
    take_over(scene)
    scene.wait(3.0)
    assert scene.command[PAN] <= 0.035


@pytest.mark.parametrize("hold", [("activate",), ("deactivate",), ("block", "another order")])
def test_with_no_feedback_an_arm_that_was_moved_is_not_sent_its_old_command(hold):
    scene = Scene({"require_feedback": False}, follower="servo").engaged()
    scene.request(*hold)
    scene.taken_to(PAN, 1.2, 2.0)
    scene.request("activate")
    scene.request("block", "")
    scene.feeding, sent = False, len(scene.outputs)
    scene.wait(2.0)
    decision = scene.send(ZERO)
    assert (decision.reason, len(scene.outputs)) == ("no_feedback", sent)
    assert decision.message == (
        "something else has moved the arm from its last command; send joint_states"
    )
    assert scene.request("park").refused


@pytest.mark.parametrize(("moved", "reason"), [(0.19, None), (-0.21, "no_feedback")])
def test_one_that_only_sags_is(moved, reason):
    scene = Scene({"require_feedback": False}, follower=None).engaged()
    scene.request("deactivate")
    scene.measured = at(PAN, moved)
    scene.wait(0.1)
    scene.feeding = False
    scene.request("activate")
    assert scene.send(ZERO, 2.0).reason == reason


@pytest.mark.parametrize("change", [{"output_rate": 100}, {"joint.gripper.offset": 0.1}])
def test_a_grip_outlasts_a_change_that_cannot_be_live(change):
    scene = Scene(start=at(GRIPPER, 0.9), follower="servo")
    scene.servos.obstacles = {GRIPPER: (0.6, 2.0)}
    scene.hold(ZERO, 1.5)
    grip = scene.command[GRIPPER]
    assert grip == pytest.approx(0.38, abs=0.01)
    scene.change(change)
    scene.play([(1.0, [0.3])], [JOINTS[PAN]], after=0.1)
    scene.wait(1.2)
    assert (scene.command[PAN], scene.command[GRIPPER]) == pytest.approx((0.3, grip))


def test_so_does_the_last_command_of_an_arm_without_feedback():
    scene = Scene({"require_feedback": False}, feeding=False)
    scene.hold(START, 0.3)
    scene.change({"audit_max_bytes": 0})
    assert scene.send(FAR).reason == "gap"


def test_a_joint_that_is_as_good_as_there_has_no_ramp_while_the_gripper_is_on_its_way():
    scene = Scene()
    scene.play([(1.0, [0.5])], [JOINTS[GRIPPER]])
    scene.wait(0.1)
    scene.play([(0.0, [0.14])], [JOINTS[PAN]])
    scene.wait(0.06)
    assert scene.command[PAN] == 0.14
