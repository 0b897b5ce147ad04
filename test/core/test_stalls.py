"""Joints that push against something, and grippers that squeeze."""

import math

import pytest
from scene import ELBOW, GRIPPER, LIFT, PAN, UNFADED, ZERO, Scene, at, bands, configured
from so101_governor.core.engage import engage_start

from so101_governor import Cause
from so101_governor.core.motion import Motion
from so101_governor.core.state import Cap
from so101_governor.model.servo import ACCELERATION, LAG, SPEED, TICK, SimulatedArm

# By default an arm that is moved away from its command is in doubt, and not stalled.
TRUSTING = {"hold_on_doubt": False}
# The contact guard would not let the lift's command get so far toward one.
NO_TABLE = {"contact.table_height": -2.0}


def blocked(side=1, parameters=None):
    """The pan has been sent to 0.9, and stands at an obstacle at 0.3."""
    scene = Scene(parameters, follower="servo").engaged()
    scene.servos.obstacles[PAN] = (-0.3, 0.3)
    scene.sweep(PAN, side * 0.9, speed=2.0)
    return scene


def stuck(error, joint=PAN, parameters=None):
    """A follower that does not move, and has just been sent `error` away."""
    scene = Scene(parameters, follower=None).engaged()
    scene.send(at(joint, 0.25 * math.copysign(1, error)), 0.1)
    assert scene.send(at(joint, error), 0.1).band == "passed"
    return scene


@pytest.mark.parametrize("side", [1, -1])
def test_a_blocked_joint_is_capped_once_and_never_released_by_time(side):
    scene = blocked(side)
    decisions = scene.hold(at(LIFT, 0.05, at(PAN, side * 0.9)), 10.0)
    assert scene.command[PAN] == pytest.approx(side * 0.45, abs=TICK)
    assert len({d.output[PAN] for d in decisions[30:]}) == 1
    assert decisions[-1].clamps == [("shoulder_pan", "stall")]
    assert decisions[-1].output[LIFT] == 0.05
    assert scene.state == "stalled"
    assert scene.happened("stall") == [scene.governor.explain()]
    assert scene.governor.explain().startswith(
        f"shoulder_pan stalled at {side * 0.301:.3f} rad, and its command is capped at"
        f" {side * 0.451:.3f}. Clear the obstacle"
    )


@pytest.mark.parametrize(("error", "stalls"), [(0.35, 0), (0.351, 1), (-0.35, 0), (-0.351, 1)])
def test_a_stall_takes_stall_error_and_stall_time(error, stalls):
    scene = stuck(error)
    scene.wait(0.49)
    assert scene.state == "following"
    scene.wait(0.03)
    assert len(scene.happened("stall")) == stalls


@pytest.mark.parametrize(("creep", "stalls"), [(0.049, 1), (0.051, 0)])
def test_a_joint_that_moves_is_not_stalled(creep, stalls):
    scene = stuck(0.5)
    scene.wait(0.3)
    scene.measured = at(PAN, creep)
    scene.wait(0.3)
    assert len(scene.happened("stall")) == stalls


@pytest.mark.parametrize("interruption", [0.3, -0.5])
def test_the_error_must_last_throughout_and_keep_its_sign(interruption):
    fast = {"max_joint_velocity": 50, "reject_joint_velocity": 0, "reject_max_step": 0}
    scene = stuck(0.5, parameters=fast | UNFADED)
    scene.send(at(PAN, interruption), 0.3)
    scene.send(at(PAN, 0.5))
    scene.wait(0.4)
    assert scene.happened("stall") == []


def test_the_cap_does_not_follow_an_overloaded_joint_down():
    scene = stuck(0.5, LIFT, TRUSTING | NO_TABLE)
    scene.hold(at(LIFT, 0.5), 0.6)
    scene.measured = at(LIFT, -0.3)
    scene.hold(at(LIFT, 0.5), 2.0)
    assert scene.command == at(LIFT, 0.15)


@pytest.mark.parametrize("side", [1, -1])
def test_a_target_that_comes_back_releases_through_the_ramp(side):
    scene = stuck(side * 0.5, parameters=UNFADED)
    scene.hold(at(PAN, side * 0.5), 3.0)
    assert scene.send(at(PAN, side * 0.15)).state == "stalled"
    decision = scene.send(at(LIFT, 0.09, at(PAN, -side * 0.1)))
    assert decision.output == pytest.approx(at(LIFT, 0.09, at(PAN, side * (0.15 - 0.5 / 30))))
    assert decision.state == "engaging"
    assert scene.happened("stall_released") == ["shoulder_pan is free again: its target came back"]

    scene = stuck(side * 0.5, parameters=UNFADED)
    scene.wait(0.6)
    assert scene.send(at(PAN, side * 0.149)).state == "engaging"


@pytest.mark.parametrize("side", [1, -1])
def test_a_joint_that_moves_on_is_released_through_the_ramp(side):
    scene = Scene(start=at(PAN, 0.2), follower=None).engaged()
    target = at(PAN, 0.2 + side * 0.5)
    scene.hold(target, 1.0)
    scene.measured = at(PAN, 0.2 + side * 0.019)
    scene.hold(target, 0.2)
    scene.feed(at(PAN, 0.2 + side * 0.2))  # one reading is not enough
    scene.feed(at(PAN, math.nan), plausible=False)
    assert scene.send(target).state == "stalled"
    scene.measured = at(PAN, 0.2 + side * 0.021)
    assert scene.send(target).output[PAN] == pytest.approx(0.2 + side * (0.15 + 0.5 / 30))
    assert scene.happened("stall_released") == ["shoulder_pan is free again: it moved on"]


def test_the_arm_follows_again_when_the_obstacle_is_gone():
    scene = blocked()
    scene.hold(at(PAN, 0.9), 1.0)
    scene.servos.obstacles.clear()
    scene.hold(at(PAN, 0.9), 1.0)
    assert (scene.command, scene.state) == (at(PAN, 0.9), "following")


@pytest.mark.parametrize("hold", ["stop", "silence", "flips"])
def test_relief_goes_on_during_a_hold_and_outlasts_the_next_engage(hold):
    scene = blocked()
    if hold == "stop":
        scene.request("stop")
    for k in range(45):
        scene.send(at(LIFT, 1.5 * (-1) ** k)) if hold == "flips" else scene.wait(1 / 30)
    cap = scene.command
    assert cap[PAN] == pytest.approx(0.45, abs=TICK)
    scene.request("reset")
    scene.hold(at(PAN, 0.9), 2.0)
    assert all(output == cap for output in scene.outputs[-55:])
    assert len(scene.happened("stall")) == 1


@pytest.mark.parametrize("pause", ["deactivate", "lost feedback"])
def test_no_old_command_is_revived_as_relief(pause):
    scene = stuck(0.5)
    if pause == "deactivate":
        scene.request("deactivate")
        scene.request("activate")
    else:
        scene.feeding = False
        scene.wait(0.6)
        scene.feeding = True
    sent = len(scene.outputs)
    scene.wait(2.0)
    assert len(scene.outputs) == sent


def test_the_cap_of_a_joint_that_was_moved_by_hand_ends_at_the_next_engage():
    scene = Scene(TRUSTING, follower=None).engaged()
    scene.measured = at(PAN, 0.6)
    scene.wait(1.2)
    assert scene.send(ZERO).state == "engaging"
    assert scene.happened("stall_released") == [
        "shoulder_pan is free again: it starts again from where it is"
    ]


def test_relief_stays_inside_the_limits():
    scene = Scene(TRUSTING, at(PAN, 1.7), follower=None).engaged()
    for position in (1.9, 2.1, 2.3):
        scene.measured = at(PAN, position)
        scene.send(at(PAN, 1.7))
    scene.hold(at(PAN, 1.7), 1.0)
    assert scene.command == at(PAN, 1.91986)


def test_a_small_stall_error_is_its_own_cap_and_0_lets_go():
    scene = stuck(0.3, parameters={"stall_error": 0.1})
    scene.hold(at(PAN, 0.3), 1.0)
    assert scene.command == at(PAN, 0.1)
    scene.change({"stall_error": 0})
    scene.hold(at(PAN, 0.3), 2.0)
    assert scene.command == at(PAN, 0.3)


def test_an_arm_that_never_moves_probably_has_no_torque():
    scene = stuck(0.5)
    scene.wait(0.6)
    assert "the controller or the torque is probably off." in scene.governor.explain()


def test_a_gripper_that_was_opened_by_hand_is_not_gripping():
    scene = Scene(start=at(GRIPPER, 0.5), follower=None).engaged()
    scene.request("deactivate")
    scene.measured = at(GRIPPER, 0.7)
    scene.wait(0.1)
    scene.request("activate")
    assert scene.send(at(GRIPPER, 0.7)).output == at(GRIPPER, 0.7)


@pytest.mark.parametrize(("others", "torque_off"), [("stuck", True), ("one moves", False)])
def test_so_does_one_whose_joints_all_stop_on_the_way(others, torque_off):
    scene = Scene(NO_TABLE).engaged()
    scene.sweep(PAN, 0.2)
    scene.follower = None
    for k in range(40):
        if others == "one moves":
            scene.measured = at(ELBOW, k / 100, scene.measured)
        scene.send([0.7, 0.5, scene.measured[ELBOW], 0, 0, 0])
    assert ["probably off" in message for message in scene.happened("stall")] == [torque_off] * 2
    assert scene.governor.explain() == " ".join(scene.happened("stall"))


def test_one_joint_that_stops_after_moving_is_no_sign_of_lost_torque():
    scene = Scene().engaged()
    scene.sweep(PAN, 0.2)
    scene.follower = None
    scene.hold(at(PAN, 0.7), 1.0)
    assert "Clear the obstacle" in scene.governor.explain()
    scene.hold(at(PAN, 0.2), 0.5)
    scene.hold(at(PAN, 0.7), 1.5)
    scene.hold(at(PAN, 0.2), 0.5)
    scene.wait(1.1)
    scene.hold(at(PAN, 0.7), 2.0)  # it has not moved since this engage
    assert "probably off" in scene.governor.explain()


@pytest.mark.parametrize("half_period", [0.1, 0.25, 0.4, 0.6, 1.1])
def test_full_speed_reversals_of_a_healthy_servo_are_no_stall(half_period):
    scene = Scene(start=[-1.6] * 5 + [0.0], follower="servo").engaged()
    for k in range(300):
        travel = 3.0 * (half_period - abs(k / 30 % (2 * half_period) - half_period))
        scene.send([travel - 1.6] * 5 + [min(travel, 1.7)])
    assert scene.happened("stall") == []
    assert scene.tally.causes["squeeze"] == 0


def gripping(past, parameters=None):
    """The gripper holds something at 0.8, and is told to go `past` further."""
    scene = Scene(parameters, at(GRIPPER, 1.2), follower="servo").engaged()
    scene.servos.obstacles[GRIPPER] = (0.8, 2.0)
    return scene, scene.hold(at(GRIPPER, 0.8 - past), 2.0)


def test_a_gripper_squeezes_by_max_squeeze_and_lets_go_at_full_speed():
    scene, decisions = gripping(0.9)
    squeeze = scene.command[GRIPPER]
    assert squeeze == pytest.approx(0.5, abs=TICK)
    assert (decisions[-1].clamps, decisions[-1].state) == ([("gripper", "squeeze")], "following")
    assert scene.send(at(GRIPPER, 1.5)).output[GRIPPER] == pytest.approx(squeeze + 5 / 30, abs=1e-5)
    assert scene.happened("stall") == scene.happened("stall_released") == []


@pytest.mark.parametrize(("past", "parameters"), [(0.22, {}), (0.9, {"max_squeeze": 0})])
def test_an_ordinary_grip_is_untouched_and_0_is_off(past, parameters):
    assert bands(gripping(past, parameters)[1][15:]) == {"passed"}


@pytest.mark.parametrize("past", [0.22, 0.9])
@pytest.mark.parametrize("hold", ["stop", "deactivate", "timeout", "lost feedback"])
def test_a_grip_is_kept_through_every_hold_and_engage(hold, past):
    scene, _ = gripping(past)
    scene.hold(at(GRIPPER, 0.8 - past), 0.5)  # until the squeeze has eased
    grip, since = scene.command, len(scene.outputs)
    if hold in ("stop", "deactivate"):
        scene.request(hold)
    scene.feeding = hold != "lost feedback"
    scene.wait(1.5)
    scene.feeding = True
    scene.request("reset")
    scene.request("activate")
    scene.hold(at(GRIPPER, 0.8 - past), 0.5)
    assert {tuple(output) for output in scene.outputs[since:]} == {tuple(grip)}


@pytest.mark.parametrize("readings", [[0.55], [1.05], [0.9] * 5])
def test_a_grip_outlasts_a_bad_reading_and_an_object_that_springs_back(readings):
    scene, _ = gripping(0.22)
    grip, held = scene.command, scene.measured
    scene.wait(1.1)
    for reading in readings:
        scene.feed(at(GRIPPER, reading))
    scene.feed(held)
    assert scene.send(grip, after=0.0).output == grip


@pytest.mark.parametrize("side", [1, -1])
def test_a_gripper_that_was_only_on_its_way_does_not_jump_there_on_engage(side):
    scene = Scene(start=at(GRIPPER, 0.8), follower=None).engaged()
    scene.hold(at(GRIPPER, 0.8 + side * 0.9), 0.3)
    scene.request("deactivate")
    scene.request("activate")
    first = scene.send(at(GRIPPER, 0.8)).output[GRIPPER]
    assert first == pytest.approx(0.8 + side * (0.3 - 0.5 / 60))


def test_a_stall_is_released_even_after_a_dropout_of_the_feedback():
    scene = stuck(0.5)
    scene.wait(0.6)
    scene.feeding = False
    scene.wait(0.6)
    scene.feeding, scene.measured = True, at(PAN, 0.15)
    scene.wait(0.1)
    assert scene.state == "idle"


def test_a_stall_under_poses_is_one_stall_until_the_hand_comes_back():
    scene = Scene(follower="servo")
    scene.servos.obstacles[LIFT] = (-2.0, 0.05)
    (x, y, z), orientation = scene.governor.tool_pose()
    for k in range(240):
        scene.send_pose(((x, y, z - min(0.2, k / 150)), orientation))
    assert (len(scene.happened("stall")), scene.state) == (1, "stalled")
    assert scene.command[LIFT] - scene.measured[LIFT] <= 0.15 + 1e-9
    for k in range(120):
        scene.send_pose(((x, y, z - max(0.0, 0.2 - k / 150)), orientation))
    assert (len(scene.happened("stall")), scene.state) == (1, "following")


def test_a_grip_and_a_stall_last_through_gripper_commands_and_the_timer():
    scene = Scene(follower=None)
    for _ in range(45):
        decision = scene.send_gripper(1.0)
    assert (decision.output, decision.clamps) == (at(GRIPPER, 0.3), [("gripper", "squeeze")])
    assert scene.send_gripper(-0.1, 0.1).output == at(GRIPPER, -0.1)

    scene = stuck(0.5)
    scene.wait(0.6)
    scene.send(at(LIFT, 0.3, at(PAN, 0.5)), 0.01)
    scene.send(at(LIFT, -0.3, at(PAN, 0.5)), 0.1)
    scene.wait(0.3)
    assert (scene.command, scene.state) == (at(LIFT, -0.3, at(PAN, 0.15)), "stalled")


def test_a_gripper_command_that_engages_ends_the_cap_of_a_joint_moved_by_hand():
    scene = Scene(TRUSTING, follower=None).engaged()
    scene.measured = at(PAN, 0.5)
    scene.wait(1.1)
    assert scene.state == "stalled"
    assert scene.send_gripper(0.0).output == at(PAN, 0.5)
    assert len(scene.happened("stall_released")) == 1


def test_lifting_a_block_that_was_never_set_does_not_end_relief():
    scene = stuck(0.5)
    scene.request("block", "")
    scene.wait(0.7)
    assert scene.command == at(PAN, 0.15)


def test_the_servo_model_has_the_drivers_lag_acceleration_speed_and_ticks():
    arm = SimulatedArm(ZERO, 0.0)
    arm.command(at(PAN, 3.0), 0.0)
    path = [arm.advance(k / 100)[PAN] for k in range(200)]
    assert path[round(LAG * 100)] == 0.0
    assert path[42] == pytest.approx(0.5 * ACCELERATION * 0.4**2, rel=0.05)
    assert (path[80] - path[55]) / 0.25 == pytest.approx(SPEED, rel=0.01)
    assert pytest.approx((3.7, 7.7), abs=0.05) == (SPEED, ACCELERATION)
    assert max(path) == path[-1] == round(3.0 / TICK) * TICK


@pytest.mark.parametrize("side", [1, -1])
@pytest.mark.parametrize(("command", "start"), [(0.6, 0.15), (0.1, 0.1)])
def test_an_engage_resumes_a_push_no_harder_than_its_cap(side, command, start):
    config, stood = configured({}), 0.3
    cap = Cap(stood + side * 0.15, stood, side, Cause.STALL, displaced=False)
    arm = Motion(config, [])
    arm.stalls.caps = {PAN: cap}
    state = arm.state._replace(
        command=at(PAN, stood + side * command), measured=at(PAN, stood), caps={PAN: cap}
    )
    assert engage_start(state, arm.stalls, config.settings) == at(PAN, stood + side * start)


@pytest.mark.parametrize(("joint", "past"), [(PAN, 0.15), (GRIPPER, 0.3)])
def test_an_engage_starts_near_the_arm_although_a_limit_had_ended_the_relief(joint, past):
    name = configured({}).settings.joints[joint]
    scene = stuck(0.5, joint, {f"joint.{name}.min_position": 0.45})
    scene.wait(1.1)
    assert scene.command[joint] == pytest.approx(0.45)
    assert scene.send(ZERO).output[joint] == pytest.approx(past)


def test_an_engage_in_the_middle_of_relief_starts_at_the_cap():
    scene = Scene({"array_priority": 1, "max_joint_velocity": 0.6}, follower=None).engaged()
    scene.sweep(PAN, 0.45, speed=0.5)
    while scene.state != "stalled":
        scene.wait(0.01)
    assert scene.command[PAN] > 0.4
    assert scene.send_array(at(PAN, 0.45), 0.0).output[PAN] == pytest.approx(0.15)
