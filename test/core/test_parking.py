"""Parking, and crossing a gap at the same careful speed."""

import itertools
import math

import pytest
from promises import check_speed
from scene import (
    ELBOW,
    GRIPPER,
    JOINTS,
    LIFT,
    PAN,
    TICK,
    ZERO,
    Scene,
    at,
    configured,
    reasons,
    rests,
)

HOME = [0.1, -1.8, 1.55, 1.1, 0.0, 0.2]  # the lift lies outside its limit, as parked arms do
AWAY = [0.9, -0.2, 0.3, 0.2, 0.6, 1.0]
PARKED = [*HOME[:GRIPPER], AWAY[GRIPPER]]
CAREFUL = [1.0] * 6
AT_ZERO = {f"joint.{name}.park_position": 0.0 for name in JOINTS[:GRIPPER]}


def away(parameters=None, **options):
    scene = Scene({"max_engage_gap": 0, **(parameters or {})}, HOME, "servo", **options)
    scene.hold(AWAY, 3.5)
    del scene.outputs[:-1], scene.times[:-1]
    return scene


def speeds(scene, joint):
    return [abs(b[joint] - a[joint]) / TICK for a, b in itertools.pairwise(scene.outputs[1:])]


@pytest.mark.parametrize("parameters", [{}, {"output_rate": 100}])
def test_it_goes_to_where_it_lay_slowly_brakes_and_stays_until_a_reset(parameters):
    scene = away(parameters | {"contact.enabled": False})
    answer = scene.request("park")
    assert (answer.refused, answer.state, answer.events[0]) == (
        False,
        "parking",
        ("park", "parking", True),
    )
    assert scene.governor.moving
    assert scene.send(AWAY).message == "going to the park position slowly"
    assert set(reasons(scene.hold(AWAY, 3.5))) == {"stopped"}
    assert scene.command == pytest.approx(PARKED, abs=0.001)
    assert scene.governor.explain() == "at the park position; call ~/reset to go on"
    assert (scene.state, scene.governor.moving) == ("parked", False)
    check_speed(scene.times, scene.outputs, CAREFUL, max_dt=TICK)
    lift = [speed for speed in speeds(scene, LIFT) if speed]
    assert (max(lift), lift[-25]) == (pytest.approx(1.0), pytest.approx(0.5, abs=0.06))
    assert lift[-1] < 0.1

    assert scene.request("reset").message == "parking is over"
    assert scene.send(AWAY).state == "engaging"


def test_the_arm_joints_keep_to_a_straight_line():
    scene = away({"joint.elbow_flex.max_velocity": 0.45, "contact.enabled": False})
    scene.request("park")
    scene.wait(5.5)
    for output in scene.outputs:
        shares = [(o - a) / (h - a) for o, a, h in zip(output[:5], AWAY, HOME, strict=False)]
        assert max(shares) - min(shares) < 0.01
    assert scene.state == "parked"


def test_a_park_position_is_kept_inside_the_limits_or_where_the_arm_lay():
    given = {"shoulder_pan": 5.0, "shoulder_lift": -5.0, "elbow_flex": -0.3, "gripper": 0.0}
    scene = away({f"joint.{name}.park_position": at for name, at in given.items()})
    scene.request("park")
    scene.wait(3.5)
    assert scene.command == pytest.approx([1.91986, -1.8, -0.3, 1.1, 0.0, 1.0], abs=0.001)


def test_it_takes_the_route_that_drags_nothing():
    class Detour:
        around = configured({"contact.table_height": -2.0}).contact.around

        def among(self, obstacles):
            return self

        def route(self, start, goal):
            return [at(ELBOW, -0.5, start), goal]

    scene = away({"contact.enabled": False})
    scene.governor.unwatched.reconfigure(
        type(scene.governor.config)(**{**vars(scene.governor.config), "contact": Detour()}),
        scene.now,
    )
    scene.request("park")
    scene.wait(4.5)
    corner = min(scene.outputs, key=lambda output: output[ELBOW])
    assert math.dist(corner[:5], at(ELBOW, -0.5, AWAY)[:5]) < 0.03
    assert min(speeds(scene, ELBOW)[50:120]) > 0.5  # it brakes for the end alone
    assert scene.state == "parked"


def test_a_moving_arm_is_not_thrown_back():
    scene = Scene(follower="servo").engaged()
    scene.sweep(PAN, 1.2, speed=2.9)
    scene.request("park")
    scene.wait(TICK)
    assert scene.command[PAN] == pytest.approx(1.2, abs=0.006)


def test_an_arm_that_nobody_leads_starts_from_where_it_is():
    scene = Scene(follower=None).engaged()
    scene.request("deactivate")
    scene.measured = at(PAN, 0.3)
    scene.wait(0.4)
    scene.request("activate")
    scene.request("park")
    scene.wait(TICK)
    assert scene.command[PAN] == pytest.approx(0.3, abs=0.006)


def test_a_stop_wins_and_a_reset_does_not_resume_it():
    scene = away()
    scene.request("park")
    scene.wait(0.5)
    last = scene.command
    assert scene.request("stop").output == last
    refusal = scene.request("park")
    assert refusal.refused
    assert refusal.message.startswith("the arm is stopped: stopped by ~/stop")
    assert scene.request("reset").state == "idle"
    scene.wait(1.0)
    assert scene.command == last


@pytest.mark.parametrize("fault", ["no_feedback", "inactive"])
def test_parking_that_is_interrupted_does_not_resume_by_itself(fault):
    scene = away()
    scene.request("park")
    scene.feeding = fault != "no_feedback"
    scene.wait(0.6)
    if fault == "inactive":
        scene.request("deactivate")
        scene.request("activate")
    scene.feeding, last = True, scene.command
    scene.wait(1.0)
    assert (scene.state, scene.command) == ("stopped", last)
    assert scene.governor.explain() == (
        f"parking failed: it was interrupted as {fault}; park again, or call ~/reset to go on"
    )
    scene.request("park")
    scene.wait(3.0)
    assert scene.state == "parked"


@pytest.mark.parametrize("what", ["the clock went back", "the arm was reconfigured"])
def test_nor_does_it_outlast_its_clock_or_its_arm(what):
    scene = away({"require_feedback": False})
    scene.request("park")
    scene.governor.tick(1.0) if "clock" in what else scene.change({"output_rate": 50})
    assert scene.governor.explain().startswith(f"parking failed: {what};")


def test_an_obstacle_is_not_called_parked():
    scene = away()
    scene.servos.obstacles[LIFT] = (-1.0, 0.0)
    scene.request("park")
    scene.wait(4.0)
    assert scene.state == "stopped"
    assert "shoulder_lift got to -1.000 rad, and not to -1.799;" in scene.governor.explain()
    assert -1.15 < scene.command[LIFT] < -1.0


def test_what_the_gripper_holds_does_not_keep_the_arm_from_parking():
    scene = away()
    scene.servos.obstacles[GRIPPER] = (0.9, 2.0)
    scene.request("park")
    scene.wait(3.5)
    assert scene.state == "parked"


def test_without_feedback_it_goes_from_the_last_command():
    scene = Scene({"require_feedback": False}, feeding=False)
    assert scene.request("park").message.startswith("where the arm is, is not known")
    scene.send(ZERO)
    scene.request("park")
    scene.wait(4.0)
    assert scene.state == "parked"
    assert rests(scene.command)


def test_a_leaders_states_in_the_first_feedback_are_not_taken_for_home():
    scene = Scene({"max_engage_gap": 0}, at(PAN, 1.4, HOME), follower=None)
    scene.measured = HOME
    scene.wait(0.6)
    scene.follower = "ideal"
    scene.hold(AWAY, 2.5)
    scene.request("park")
    scene.wait(4.0)
    assert scene.command == pytest.approx(PARKED)


@pytest.mark.parametrize("parameters", [{}, {"engage_time": 0}, {"output_rate": 100}])
def test_an_admitted_gap_is_crossed_at_parking_speed_and_then_forgotten(parameters):
    scene = Scene(parameters, at(PAN, -1.45), "servo")
    scene.hold(at(PAN, 1.45), 0.2)
    scene.request("engage")
    scene.hold(at(PAN, 1.45), 2.8)
    assert scene.state == "engaging"
    scene.hold(at(PAN, 1.45), 0.5)
    check_speed(scene.times, scene.outputs, CAREFUL, max_dt=1 / 30, slack=1e-4)
    assert (scene.state, scene.command) == ("following", pytest.approx(at(PAN, 1.45)))
    assert scene.sweep(PAN, 0.5, speed=2.5)[-1].band == "passed"


@pytest.mark.parametrize("parameters", [{}, {"output_rate": 100}])
def test_so_is_a_poses(parameters):
    scene = Scene(parameters, at(PAN, -0.7), "servo")
    pose = scene.governor.config.kinematics.tool_pose(at(PAN, 0.7))
    for k in range(70):
        scene.send_pose(pose)
        if k == 3:
            scene.request("engage")
    check_speed(scene.times, scene.outputs, CAREFUL)
    assert scene.command[PAN] > 0.5


def test_an_arm_that_is_taken_from_its_park_position_is_parked_no_longer():
    scene = Scene(AT_ZERO, follower="servo").engaged()
    scene.request("park")
    scene.wait(0.6)
    assert scene.state == "parked"
    scene.taken_to(PAN, 0.5, 1.0)
    scene.wait(0.8)
    assert scene.governor.explain().startswith("parking failed: shoulder_pan got to 0.500 rad")


@pytest.mark.parametrize("change", [{"output_rate": 50}, {"joint.shoulder_pan.reversed": True}])
def test_where_it_lay_outlasts_a_new_configuration(change):
    scene = away()
    scene.change(change)
    scene.wait(0.1)
    scene.governor = scene.governor.unwatched  # the checker takes the arm for a new one
    scene.request("park")
    scene.wait(3.5)
    assert scene.command == pytest.approx(PARKED, abs=0.001)


def test_a_joint_that_shook_a_moment_ago_parks_too():
    scene = Scene({"output_rate": 500, **AT_ZERO}, follower="servo").engaged()
    for k in range(40):
        scene.send(at(PAN, min(0.02 * k, 0.5) + 0.05 * (-1) ** k))
    scene.request("park")
    scene.wait(0.3)
    assert scene.command[PAN] < 0.35


def test_an_acceleration_limit_does_not_keep_it_from_where_it_lay_outside_its_limits():
    scene = away({"max_joint_acceleration": 5.0})
    scene.request("park")
    scene.wait(4.5)
    assert (scene.state, scene.command) == ("parked", pytest.approx(PARKED, abs=0.001))


def test_a_doubt_does_not_change_where_an_arm_that_has_moved_lay():
    scene = away()
    scene.taken_to(PAN, 0.4, speed=2.0)
    scene.wait(0.25)
    assert scene.state == "doubt"
    scene.wait(0.8)
    scene.obeying = True
    scene.request("park")
    scene.wait(4.0)
    assert (scene.state, scene.command) == ("parked", pytest.approx(PARKED, abs=0.001))


@pytest.mark.parametrize("side", [1, -1])
def test_it_keeps_to_a_limit_that_is_tightened_on_the_way(side):
    scene = Scene(AT_ZERO | {"joint.shoulder_pan.park_position": side * 1.5}, follower="servo")
    scene.request("park")
    scene.wait(0.3)
    scene.change({f"joint.shoulder_pan.{'max' if side > 0 else 'min'}_position": side * 0.5})
    scene.wait(3.0)
    assert scene.command[PAN] == side * 0.5
    assert scene.governor.explain().startswith("parking failed: shoulder_pan got to")


def test_what_the_gripper_holds_is_not_dropped_on_the_way():
    scene = Scene(AT_ZERO, start=at(GRIPPER, 1.0), follower="servo")
    scene.servos.obstacles = {GRIPPER: (0.6, 2.0)}
    scene.hold(at(PAN, 0.9), 3.5)
    grip = scene.command[GRIPPER]
    scene.request("park")
    scene.wait(3.0)
    assert grip < 0.4
    assert (scene.state, scene.command) == ("parked", pytest.approx(at(GRIPPER, grip), abs=1e-3))


@pytest.mark.parametrize("start", [ZERO, AWAY, [-1.0, 0.3, -1.2, -1.0, 2.0, 0.5]])
def test_an_arm_that_started_in_mid_air_is_folded_within_its_limits(start):
    scene = Scene(start=start, follower="servo")
    scene.request("park")
    scene.wait(6.0)
    pan, lift, elbow, flex, roll, gripper = scene.command
    assert (scene.state, lift < -1.6, elbow > 1.4, flex > 0.7) == ("parked", True, True, True)
    assert [pan, roll, gripper] == pytest.approx([start[0], *start[4:]], abs=0.002)


def test_an_arm_that_rests_already_stays_where_it_is():
    folded = at(PAN, -0.6, at(LIFT, -1.7, HOME))
    scene = Scene({"max_engage_gap": 0}, follower="servo")
    scene.hold(folded, 4.0)
    sent = len(scene.outputs)
    scene.request("park")
    scene.wait(1.0)
    assert scene.state == "parked"
    assert max(math.dist(output, folded) for output in scene.outputs[sent:]) < 0.01


def test_limits_that_keep_it_from_folding_refuse_it_with_the_remedy():
    answer = Scene({"joint.shoulder_lift.min_position": -0.5}).request("park")
    assert (answer.refused, answer.state) == (True, "idle")
    assert answer.message.startswith(
        "the position limits keep it from folding; set joint.<name>.park"
    )
