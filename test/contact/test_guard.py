"""The contact guard in a governor, with a follower that a table can stop."""

from copy import copy
from itertools import pairwise

import numpy as np
import pytest
from scene import ELBOW, FLEX, FRAME, GRIPPER, LIFT, OPEN_LIMITS, PAN, TICK, Scene, at, configured

from so101_governor.core.state import ArmState, Target

PUSH = 0.012  # m, by which the command is under the table
ABOVE = [0.0, -0.3, 0.2, 1.0, 0.0, 0.5]  # the gripper points down, well over the table
UNDER = at(LIFT, 0.8, ABOVE)
FOLDING = [0.0, -1.5, 1.0, 0.0, 0.0, 0.0]
PARKED = [0.0, -1.74, 1.68, 1.2, 0.0, 0.0]
lowest = configured({}).contact.lowest


def lift_at(height):
    return next(k / 1000 for k in range(-300, 800) if lowest(at(LIFT, k / 1000, ABOVE)) <= height)


def over_a_table(parameters=None, height=0.0):
    scene = Scene(parameters, ABOVE, follower="servo").engaged()
    scene.servos.obstacles[LIFT] = (-2.0, lift_at(height))
    return scene


def pressed(parameters=None, height=0.0):
    scene = over_a_table(parameters, height)
    scene.sweep(LIFT, UNDER[LIFT], speed=2.5)
    scene.hold(UNDER, 1.5)
    return scene


def contacts(decisions):
    return {subject for d in decisions for subject, cause in d.clamps if cause == "contact"}


@pytest.mark.parametrize("speed", [0.1, 0.2])
def test_a_ram_at_the_table_arrives_slowly(speed):
    scene = over_a_table({"contact.max_speed": speed})
    decisions = scene.sweep(LIFT, UNDER[LIFT], speed=2.5) + scene.hold(UNDER, 1.0)
    heights = [lowest(output) for output in scene.outputs]
    speeds = [(a - b) / FRAME for a, b in pairwise(heights) if a < 0.03]
    assert 0.7 * speed < max(speeds) < 1.1 * speed
    assert {name.partition(" and ")[2] for name in contacts(decisions)} == {"table"}


@pytest.mark.parametrize("height", [-0.03, 0.0, 0.03])
def test_the_push_is_the_same_wherever_the_table_really_is(height):
    scene = pressed(height=height)
    assert lowest(scene.measured) == pytest.approx(height, abs=0.001)
    assert 0.6 * PUSH < lowest(scene.measured) - lowest(scene.command) < 1.2 * PUSH
    assert scene.state == "following"


@pytest.mark.parametrize("off", [{"contact.enabled": False}, {"contact.table_height": -2.0}])
def test_one_parameter_takes_the_guard_or_the_table_away(off):
    scene = over_a_table(off)
    assert contacts(scene.sweep(LIFT, UNDER[LIFT], speed=2.5)) == set()
    assert scene.command[LIFT] == pytest.approx(UNDER[LIFT])


def test_a_raised_table_is_approached_as_slowly():
    scene = pressed({"contact.table_height": 0.08}, height=0.08)
    assert 0.9 * PUSH < lowest(scene.measured) - lowest(scene.command) < 1.3 * PUSH


def test_every_input_is_guarded():
    kinematics = configured({}).kinematics
    sends = (
        lambda scene, positions: scene.send_array(positions),
        lambda scene, positions: scene.send_pose(kinematics.tool_pose(positions)),
    )
    for send in sends:
        scene = Scene(start=at(LIFT, lift_at(0.005), ABOVE), follower=None)
        start = scene.measured
        for k in range(45):
            send(scene, at(LIFT, start[LIFT] + min(k, 20) * 0.015, start))
        assert 0.5 * PUSH < lowest(start) - lowest(scene.command) < PUSH + 0.003


def test_a_link_presses_lightly_on_another():
    scene = Scene(start=FOLDING, follower="servo").engaged()
    scene.servos.obstacles[ELBOW] = (-2.0, 1.5)
    decisions = scene.sweep(ELBOW, 1.69) + scene.hold(at(ELBOW, 1.69, FOLDING), 1.0)
    assert 0.05 < scene.command[ELBOW] - 1.5 < 0.1
    assert contacts(decisions[-1:]) == {"lower_arm_link and shoulder_link"}


def test_a_parked_leader_may_lie_past_the_followers_stop():
    scene = Scene(OPEN_LIMITS, [0.0, -1.8, 1.7, -1.6, 0.0, 0.0], follower=None).engaged()
    assert contacts(scene.sweep(ELBOW, 1.83, speed=0.5)) == set()
    scene.sweep(ELBOW, 2.0, speed=0.5)
    assert scene.command[ELBOW] < 1.86


def test_moving_apart_is_never_slowed():
    scene = pressed()
    held = scene.command[LIFT]
    for lift in (UNDER[LIFT] - 0.08 * k for k in range(14)):
        decision = scene.send(at(LIFT, lift, UNDER))
        assert decision.band == ("passed" if lift < held else "clamped")
    scene = Scene(start=at(LIFT, lift_at(-0.03), ABOVE), follower="servo").engaged()
    assert contacts(scene.sweep(LIFT, -0.3, speed=2.9)) == set()


def test_the_jaws_close_and_open_while_they_press_on_the_table():
    scene = pressed()
    for jaw in (0.0, 1.0):
        scene.hold(at(GRIPPER, jaw, UNDER), 1.5)
        assert scene.command[GRIPPER] == jaw


def test_a_grip_on_the_table_keeps_its_squeeze():
    scene = pressed()
    scene.servos.obstacles[GRIPPER] = (0.4, 2.0)
    scene.hold(at(GRIPPER, 0.2, UNDER), 1.0)
    assert scene.command[GRIPPER] == 0.2


def test_the_arm_slides_along_the_table_and_does_not_drag_when_it_sticks():
    scene = pressed()
    scene.hold(at(PAN, 0.3, UNDER), 1.0)
    assert scene.command[PAN] == 0.3
    scene.servos.obstacles[PAN] = (-2.0, 0.3)
    scene.hold(at(PAN, 0.6, UNDER), 1.0)
    assert max(output[PAN] for output in scene.outputs) < 0.3 + 0.25
    assert scene.command[PAN] == pytest.approx(0.33, abs=0.005)


def test_a_jaw_that_pries_against_the_table_is_left_with_a_grips_push():
    sideways = [0.0, 0.3, 0.3, -0.3, 2.8, 0.5]
    scene = Scene({"contact.table_height": lowest(sideways)}, sideways, follower=None).engaged()
    scene.hold(at(GRIPPER, 0.8, sideways), 0.6)
    assert scene.command[GRIPPER] == pytest.approx(0.5 + 0.22)


def test_a_stalled_joint_is_eased_although_its_command_kept_the_arm_off_the_table():
    start = at(LIFT, lift_at(0.002), ABOVE)
    scene = Scene(start=start, follower="servo").engaged()
    scene.servos.obstacles = {i: (start[i], start[i]) for i in (LIFT, ELBOW)}
    raised = at(ELBOW, start[ELBOW] - 0.45, start)
    for k in range(1, 11):
        scene.send(at(ELBOW, start[ELBOW] - 0.045 * k, start))
    leaning = at(LIFT, start[LIFT] + 0.3, raised)
    scene.hold(leaning, 1.2)
    assert scene.command[ELBOW] == pytest.approx(scene.measured[ELBOW] - 0.03)
    scene.hold(leaning, 2.0)
    assert 0.0 < scene.command[LIFT] - scene.measured[LIFT] < 0.06


def test_relief_on_frozen_feedback_comes_back_to_the_table_slowly():
    start = at(LIFT, lift_at(-0.04), ABOVE)
    scene = Scene(start=start, follower=None).engaged()
    scene.sweep(LIFT, start[LIFT] - 0.45, speed=2.5)
    scene.hold(at(LIFT, start[LIFT] - 0.45, start), 2.0)
    assert scene.command[LIFT] == pytest.approx(start[LIFT] - 0.03)
    drops = [a - b for a, b in pairwise(map(lowest, scene.outputs)) if a < 0.03]
    assert 0.0 < max(drops) < 1.1 * scene.governor.config.settings.contact.max_speed * TICK


def test_clear_motion_passes_bit_for_bit():
    scene = Scene(start=ABOVE, follower="servo").engaged()
    decisions = [*scene.sweep(PAN, 1.5, 2.0), *scene.sweep(FLEX, -1.0, 2.0)]
    assert {decision.band for decision in decisions} == {"passed"}


def test_the_quick_look_at_a_step_passes_none_that_a_gap_would_shorten():
    guard, random, shortened = configured({}).contact, np.random.default_rng(0), 0
    for _ in range(3000):  # a lagging arm, mostly on its way down to the table
        arm = ABOVE + random.uniform(-0.5, 0.5, 6)
        way = np.array([0.0, 1.0, 0.6, 0.2, 0.0, 0.0]) + random.normal(0.0, 0.3, 6)
        start = arm + way * random.uniform(0.0, 0.2)
        end = (start + way * random.uniform(0.0, 0.06)).tolist()
        state = ArmState(tuple(start), (), 0.0, tuple(arm), (2.0 * way).tolist(), *[None] * 4)
        quick = guard.around(arm.tolist())
        thorough = copy(quick)
        thorough._clear = 0.0
        step = state, Target(end, FRAME, 0.0), end
        assert quick.limit_speed(*step) == thorough.limit_speed(*step)
        shortened += bool(quick.limit_speed(*step)[1])
    assert 300 < shortened < 2700


@pytest.mark.parametrize("parameters", [{"shadow": True}, {"require_feedback": False}])
def test_where_no_arm_obeys_only_the_speed_is_limited(parameters):
    scene = Scene(parameters, ABOVE, follower=None, feeding="shadow" in parameters)
    decisions = [scene.send(at(LIFT, min(-0.3 + 0.08 * k, 0.8), ABOVE)) for k in range(90)]
    assert contacts(decisions) != set()
    assert decisions[-1].positions == UNDER


def test_a_contact_is_one_event_and_a_warning_while_it_lasts():
    scene = pressed()
    scene.hold(UNDER, 3.0)
    (message,) = scene.happened("contact")
    assert "and table are pressed together" in message
    assert scene.governor.warnings() == [message]
    scene.hold(at(LIFT, 0.2, UNDER), 0.1)
    scene.sweep(LIFT, -0.3)
    scene.hold(ABOVE, 0.6)
    assert scene.governor.warnings() == []


def test_an_arm_that_stops_far_above_the_table_says_what_to_check():
    (message,) = pressed({"stall_error": 0.0}, height=0.09).happened("contact")
    assert "check the torque, contact.table_height and the zeros" in message


def test_an_arm_deep_in_the_table_shows_that_the_model_is_wrong():
    scene = Scene(start=at(LIFT, lift_at(-0.07), ABOVE))
    (warning,) = scene.governor.warnings()
    assert "70 mm under the table, so contact.table_height or the joints' zeros" in warning
    assert scene.happened("contact") == [warning]
    scene.change({"contact.table_height": -0.07})
    scene.wait(0.1)
    assert scene.governor.warnings() == []
    assert Scene(start=at(LIFT, lift_at(-0.04), ABOVE)).governor.warnings() == []


def test_an_arm_deep_in_itself_shows_that_the_zeros_are_wrong():
    scene = Scene({"contact.table_height": -2.0}, [0.0, 1.5, 1.6, 1.0, 0.0, 0.0])
    (warning,) = scene.governor.warnings()
    assert "overlap by" in warning
    assert Scene(start=PARKED).governor.warnings() == []


def parking(start, parameters=None):
    names = configured({}).settings.joints
    pose = {f"joint.{name}.park_position": p for name, p in zip(names, PARKED, strict=True)}
    scene = Scene(pose | (parameters or {}), start, follower="servo").engaged()
    scene.request("park")
    while scene.state == "parking":
        scene.wait(0.5)
    assert scene.state == "parked"
    return scene


def test_parking_lifts_the_arm_before_it_turns():
    start = at(PAN, 1.2, at(LIFT, lift_at(0.0), ABOVE))
    turning = lambda scene: [lowest(p) for p in scene.outputs if 0.2 < p[PAN] < 1.1]  # noqa: E731
    assert min(turning(parking(start))) > 0.03
    assert min(turning(parking(start, {"contact.enabled": False}))) < 0.015


def test_a_clear_way_to_park_is_straight():
    assert configured({}).contact.route(ABOVE, at(PAN, 1.0, ABOVE)) == [at(PAN, 1.0, ABOVE)]


def test_an_arm_that_presses_on_the_table_gets_to_any_free_pose():
    for goal in (PARKED, FOLDING, at(ELBOW, 1.2, ABOVE), at(PAN, 1.0, ABOVE)):
        scene = pressed()
        for k in range(1, 46):
            scene.send([a + (b - a) * k / 45 for a, b in zip(UNDER, goal, strict=True)])
        scene.hold(goal, 3.0)
        assert scene.command == pytest.approx(goal), goal


def test_a_wrist_that_would_slide_the_hand_loses_as_much_push_as_the_joint_that_presses():
    start = at(LIFT, lift_at(0.0), ABOVE)
    scene = Scene({"stall_error": 0.0}, start, follower=None).engaged()
    scene.hold(at(FLEX, start[FLEX] - 0.2, at(LIFT, start[LIFT] + 0.2, start)), 1.0)
    assert scene.command[LIFT] - start[LIFT] < 0.05
    assert start[FLEX] - scene.command[FLEX] < 0.1


def test_a_joint_that_is_pried_away_takes_its_command_with_it():
    scene = pressed({"stall_error": 0.0})
    for k in range(1, 16):
        scene.servos.obstacles[LIFT] = (-2.0, lift_at(0.0) - 0.004 * k)
        scene.send(UNDER)
    assert 0.03 < scene.command[LIFT] - scene.measured[LIFT] < 0.06
