"""Arm joints that push against something: when they are backed off, how far, and until when."""

import math

import pytest
from scene import ELBOW, FRAME, GRIPPER, JOINT_SPEED, LIFT, PAN, UNFADED, ZERO, Scene, at

from so101_governor.model.servo import ACCELERATION, LAG, SPEED, TICK, SimulatedArm

SLACK = 0.03  # rad: the push that a blocked joint is left with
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
    """A follower that does not move, and has just been asked to go `error` away."""
    scene = Scene(
        JOINT_SPEED | UNFADED | {"max_joint_velocity": 5.0} | (parameters or {}), follower=None
    ).engaged()
    assert scene.send(at(joint, error), 0.1).reason is None
    return scene


@pytest.mark.parametrize("side", [1, -1])
def test_a_blocked_joint_is_capped_once_and_never_released_by_time(side):
    scene = blocked(side)
    decisions = scene.hold(at(LIFT, 0.05, at(PAN, side * 0.9)), 10.0)
    assert scene.command[PAN] == pytest.approx(side * (0.3 + SLACK), abs=TICK)
    assert len({d.output[PAN] for d in decisions[30:]}) == 1
    assert decisions[-1].clamps == [("shoulder_pan", "stall")]
    assert decisions[-1].output[LIFT] == 0.05
    assert scene.state == "stalled"
    assert scene.happened("stall") == [scene.governor.explain()]
    assert scene.governor.explain().startswith(
        f"shoulder_pan stalled at {side * 0.301:.3f} rad, and is backed off. Clear the obstacle"
    )


@pytest.mark.parametrize("side", [1, -1])
@pytest.mark.parametrize(
    ("error", "pushes", "cause", "state"),
    [
        (0.069, 0.069, None, "following"),
        (0.071, 0.071, "push", "following"),
        (0.349, 0.349, "push", "following"),
        (0.5, 0.35, "stall", "stalled"),
    ],
)
def test_a_joint_that_stands_is_led_by_stall_error_for_stall_time(
    side, error, pushes, cause, state
):
    scene = stuck(side * error)
    scene.hold(at(PAN, side * error), 0.27)
    assert (scene.command, scene.state) == (at(PAN, side * pushes), "following")
    decision = scene.hold(at(PAN, side * error), 1.0)[-1]
    assert scene.command == at(PAN, side * (SLACK if cause else error))
    assert (list(decision.clamps), decision.state) == (
        [("shoulder_pan", cause)] * bool(cause),
        state,
    )


def test_a_joint_that_has_run_into_something_is_backed_off_within_half_a_second():
    scene = Scene(follower="servo").engaged()
    scene.servos.obstacles[PAN] = (-0.3, 0.3)
    while scene.measured[PAN] < 0.3 - TICK:
        scene.send(at(PAN, scene.command[PAN] + 2.0 * FRAME))
    scene.hold(scene.command, 0.47)
    assert scene.command[PAN] == pytest.approx(0.3 + SLACK, abs=TICK)


@pytest.mark.parametrize(
    ("speed", "left_alone"), [(0.0, False), (0.01, False), (0.04, True), (0.5, True)]
)
def test_a_joint_that_makes_headway_is_left_alone(speed, left_alone):
    scene = Scene(follower=None).engaged()
    for k in range(60):
        scene.measured = at(PAN, speed * k * FRAME)
        decision = scene.send(at(PAN, speed * k * FRAME + 0.2))
    assert (decision.band == "passed") == left_alone


PUSHES = {
    "steady": lambda t: 0.30,
    "buzzing across stall_error": lambda t: 0.35 + 0.04 * (-1) ** round(t / 0.2),
    "replanning": lambda t: 0.5 * min(1.0, t % 0.8 / 0.25),
    "either way": lambda t: 0.25 * (-1) ** int(t / 0.5),
    "letting go at every second frame": lambda t: 0.22 if round(t / FRAME) % 2 else 0.05,
}


@pytest.mark.parametrize("push", PUSHES)
def test_the_average_push_is_light_whatever_the_command_does(push):
    scene, leads = Scene(UNFADED, follower=None).engaged(), []
    for k in range(360):
        scene.measured = at(ELBOW, TICK * (k % 2))  # frozen readings would make it wary
        scene.send(at(PAN, PUSHES[push](k * FRAME)))
        leads.append(abs(scene.command[PAN]))
    assert max(leads) <= 0.35
    assert sum(leads[60:]) / len(leads[60:]) < 0.152


def test_a_source_that_asks_further_gets_another_try():
    scene = stuck(0.15)
    scene.hold(at(PAN, 0.15), 2.0)
    assert scene.hold(at(PAN, 0.17), 0.2)[-1].output == at(PAN, SLACK)
    assert scene.hold(at(PAN, 0.25), 0.2)[-1].output == at(PAN, 0.25)
    assert scene.hold(at(PAN, 0.25), 1.0)[-1].output == at(PAN, SLACK)


def test_one_bad_reading_starts_nothing():
    scene = Scene(follower=None).engaged()
    scene.wait(1.1)
    sent = len(scene.outputs)
    scene.feed(at(PAN, 0.33))
    assert scene.send(ZERO, after=0.0).output == ZERO
    scene.wait(1.0)
    assert {tuple(output) for output in scene.outputs[sent:]} == {tuple(ZERO)}


@pytest.mark.parametrize("side", [1, -1])
def test_a_target_that_comes_back_ends_the_stall(side):
    scene = stuck(side * 0.5)
    scene.hold(at(PAN, side * 0.5), 3.0)
    assert scene.send(at(PAN, side * 0.15)).state == "stalled"
    decision = scene.send(at(PAN, -side * 0.05))
    assert (decision.output, decision.state) == (at(PAN, -side * 0.05), "following")
    assert scene.happened("stall_released") == ["shoulder_pan is free again: its target came back"]


@pytest.mark.parametrize("side", [1, -1])
def test_a_joint_that_moves_on_is_released_through_the_ramp(side):
    scene = Scene(start=at(PAN, 0.2), follower=None).engaged()
    target = at(PAN, 0.2 + side * 0.5)
    scene.hold(target, 1.0)
    scene.measured = at(PAN, 0.2 + side * 0.003)
    scene.hold(target, 0.2)
    scene.feed(at(PAN, 0.2 + side * 0.2))  # one reading is not enough
    scene.feed(at(PAN, math.nan), plausible=False)
    assert scene.send(target).state == "stalled"
    scene.measured = at(PAN, 0.2 + side * 0.021)
    assert scene.send(target).output[PAN] == pytest.approx(0.2 + side * (SLACK + 0.5 / 30))
    assert scene.happened("stall_released") == ["shoulder_pan is free again: it moved on"]


def test_the_arm_follows_again_when_the_obstacle_is_gone():
    scene = blocked()
    scene.hold(at(PAN, 0.9), 1.0)
    scene.servos.obstacles.clear()
    scene.hold(at(PAN, 0.9), 1.0)
    assert (scene.command, scene.state) == (at(PAN, 0.9), "following")


@pytest.mark.parametrize("hold", ["stop", "silence", "flips"])
def test_backing_off_goes_on_during_a_hold_and_outlasts_the_next_engage(hold):
    scene = blocked()
    if hold == "stop":
        scene.request("stop")
    for k in range(45):
        if k == 20:  # it gives by a tick, which shows that the feedback is not frozen
            scene.servos.obstacles[PAN] = (-0.3, 0.3 - TICK)
        scene.send(at(LIFT, 1.5 * (-1) ** k)) if hold == "flips" else scene.wait(1 / 30)
    cap = scene.command
    assert cap[PAN] == pytest.approx(0.3 + SLACK, abs=2 * TICK)
    scene.request("reset")
    scene.hold(at(PAN, 0.9), 2.0)
    assert all(output == cap for output in scene.outputs[-55:])
    assert len(scene.happened("stall")) == 1


@pytest.mark.parametrize("pause", ["deactivate", "block", "lost feedback"])
@pytest.mark.parametrize("moved", [0.0, -0.15])
def test_backing_off_goes_on_after_a_pause_but_revives_no_old_command(pause, moved):
    scene = stuck(0.3)
    scene.request(*{"deactivate": ["deactivate"], "block": ["block", "why"]}.get(pause, ["reset"]))
    scene.feeding = pause != "lost feedback"
    scene.wait(0.6)
    scene.feeding, scene.measured, sent = True, at(PAN, moved), len(scene.outputs)
    scene.wait(0.05)
    scene.request("activate")
    scene.request("block", "")
    scene.wait(2.0)
    if moved:
        assert len(scene.outputs) == sent
    else:
        assert scene.command == at(PAN, SLACK)


def test_in_a_stop_it_is_slow_and_small_since_the_feedback_may_be_frozen():
    scene = Scene(follower="servo").engaged()
    scene.sweep(PAN, 1.2, speed=2.5)
    scene.follower, last = None, scene.command[PAN]
    scene.request("stop")
    scene.wait(3.0)
    assert 0.0 < last - scene.command[PAN] <= 0.3 + 1e-9


def test_a_joint_that_was_moved_by_hand_comes_back_when_it_is_let_go():
    scene = Scene(TRUSTING, follower=None).engaged()
    scene.measured = at(PAN, 0.6)
    scene.hold(ZERO, 1.2)
    assert (scene.state, scene.command) == ("stalled", pytest.approx(at(PAN, 0.6 - SLACK)))
    scene.follower = "ideal"
    scene.hold(ZERO, 1.5)
    assert (scene.state, scene.command) == ("following", ZERO)


def test_a_joint_that_is_held_outside_its_limits_is_backed_off_too():
    scene = Scene(TRUSTING, at(PAN, 1.9), follower=None).engaged()
    scene.measured = at(PAN, 2.1)
    scene.hold(at(PAN, 1.9), 1.0)
    assert scene.command == pytest.approx(at(PAN, 2.1 - SLACK))


def test_a_small_stall_error_is_the_hardest_push_and_0_lets_go():
    scene = stuck(0.3, parameters={"stall_error": 0.1})
    scene.hold(at(PAN, 0.3), 1.0)
    assert (max(scene.steps), scene.state) == (0.1, "stalled")
    scene.change({"stall_error": 0})
    scene.hold(at(PAN, 0.3), 2.0)
    assert scene.command == at(PAN, 0.3)


def test_an_arm_that_never_moves_probably_has_no_torque():
    scene = stuck(0.5)
    scene.wait(0.6)
    assert "the controller or the torque is probably off." in scene.governor.explain()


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
    assert scene.command[LIFT] - scene.measured[LIFT] <= SLACK + TICK
    for k in range(120):
        scene.send_pose(((x, y, z - max(0.0, 0.2 - k / 150)), orientation))
    assert (len(scene.happened("stall")), scene.state) == (1, "following")


def test_a_grip_and_a_stall_last_through_gripper_commands_and_the_timer():
    scene = Scene(follower=None)
    for _ in range(45):
        decision = scene.send_gripper(1.0)
    assert (decision.output, decision.clamps) == (at(GRIPPER, 0.22), [("gripper", "squeeze")])
    assert scene.send_gripper(-0.1, 0.1).output == at(GRIPPER, -0.1)

    scene = stuck(0.5)
    scene.wait(0.6)
    scene.send(at(LIFT, 0.3, at(PAN, 0.5)), 0.01)
    scene.send(at(LIFT, -0.3, at(PAN, 0.5)), 0.1)
    scene.wait(0.3)
    assert (scene.command[PAN], scene.command[LIFT] < -0.25, scene.state) == (
        SLACK,
        True,
        "stalled",
    )


def test_lifting_a_block_that_was_never_set_does_not_end_the_backing_off():
    scene = stuck(0.5)
    scene.request("block", "")
    scene.wait(1.1)
    assert scene.command == at(PAN, SLACK)


def test_the_servo_model_has_the_drivers_lag_acceleration_speed_and_ticks():
    arm = SimulatedArm(ZERO, 0.0)
    arm.command(at(PAN, 3.0), 0.0)
    path = [arm.advance(k / 100)[PAN] for k in range(200)]
    assert path[round(LAG * 100)] == 0.0
    assert path[42] == pytest.approx(0.5 * ACCELERATION * 0.4**2, rel=0.05)
    assert (path[80] - path[55]) / 0.25 == pytest.approx(SPEED, rel=0.01)
    assert pytest.approx((3.7, 7.7), abs=0.05) == (SPEED, ACCELERATION)
    assert max(path) == path[-1] == round(3.0 / TICK) * TICK


def test_an_engage_in_the_middle_of_backing_off_starts_at_the_cap():
    scene = Scene({"array_priority": 1, **UNFADED}, follower=None).engaged()
    while scene.state != "stalled":
        scene.send(at(PAN, 0.45), 0.01)
    assert scene.command[PAN] > 0.3
    assert scene.send_array(at(PAN, 0.45), 0.0).output[PAN] == pytest.approx(SLACK)
