"""Doubt is a hold: an arm that stops obeying, feedback that lies, and a stop that may not work."""

import collections
import itertools

import pytest
from scene import FRAME, GRIPPER, LIFT, PAN, TICK, ZERO, Scene, at, bands, reasons

THROW = 0.35  # rad: no output may be further than this from an arm that stands
NUDGED = 0.05  # rad: one that is taken away from there is doubted within this


@pytest.mark.parametrize("speed", [0.05, 1.0, 3.5])
@pytest.mark.parametrize(("joint", "to"), [(PAN, 1.6), (PAN, -0.8), (GRIPPER, 1.5)])
def test_whenever_a_controller_comes_back_nothing_throws_the_arm(joint, to, speed):
    scene = Scene(follower="servo").engaged()
    scene.taken_to(joint, to * min(1.0, 8 * speed), speed, leader=ZERO)
    scene.hold(ZERO, 3.0)
    assert max(scene.steps) <= THROW + NUDGED


@pytest.mark.parametrize("wait", [0.0, 0.3, 2.0])
def test_an_arm_that_comes_back_far_away_holds_for_the_gap(wait):
    scene = Scene(follower="servo").engaged()
    scene.taken_to(PAN, 1.6, 1.0, leader=ZERO)
    assert scene.governor.explain().startswith("shoulder_pan has moved to 0.2")
    assert "away from its command of 0.000. Another controller" in scene.governor.explain()
    scene.hold(ZERO, wait)
    scene.obeying, sent = True, len(scene.outputs)
    assert set(reasons(scene.hold(ZERO, 2.0))) <= {"doubt", "gap"}
    assert (scene.state, len(scene.outputs), scene.happened("stall")) == ("gap", sent, [])


def test_one_that_comes_back_near_is_approached_slowly_and_then_trusted_again():
    scene = Scene(follower="servo").engaged()
    scene.taken_to(PAN, 0.8, 1.0, leader=ZERO)
    scene.obeying, sent = True, len(scene.outputs)
    scene.hold(ZERO, 2.5)
    assert scene.steps[sent] <= 0.04
    assert (scene.state, scene.command) == ("following", ZERO)
    assert bands(scene.sweep(PAN, 1.5, speed=2.0)) == {"passed"}


def test_until_it_obeys_again_the_command_stays_near_and_the_state_is_not_ok():
    scene = Scene(follower="servo").engaged()
    scene.taken_to(PAN, 0.8, 1.0, leader=ZERO)
    sent = len(scene.outputs)
    scene.hold(ZERO, 1.6)
    assert max(scene.steps[sent:]) <= THROW + 1e-9
    assert scene.state == "stalled"
    assert "the controller or the torque is probably off" in scene.governor.explain()


def test_an_arm_that_is_taken_further_while_it_is_backed_off_is_in_doubt_again():
    scene = Scene(follower="servo").engaged()
    scene.taken_to(PAN, 0.4, 1.0, leader=ZERO)
    scene.hold(ZERO, 0.95)
    scene.taken_to(PAN, 1.0, 1.0, leader=ZERO)
    assert scene.state == "doubt"
    assert max(scene.steps) <= THROW + NUDGED


@pytest.mark.parametrize(
    ("joint", "moved", "state"),
    [
        *((PAN, side * 0.199, "following") for side in (1, -1)),
        *((PAN, side * 0.201, "doubt") for side in (1, -1)),
        (LIFT, -0.201, "doubt"),  # lifted
        (LIFT, 0.34, "following"),  # bent by a load
    ],
)
def test_a_load_is_no_doubt_and_it_takes_two_samples(joint, moved, state):
    scene = Scene(follower=None).engaged()
    assert scene.feed(at(joint, moved)).state == "following"
    assert scene.feed(at(joint, moved)).state == state


def test_doubt_ends_once_the_arm_has_rested():
    scene = Scene(follower=None).engaged()
    scene.measured = at(PAN, 0.3)
    scene.wait(0.25)
    scene.measured = at(PAN, 0.33)
    scene.wait(0.29)
    assert scene.state == "doubt"
    scene.wait(0.03)
    assert scene.state == "idle"


@pytest.mark.parametrize(("after", "state"), [(0.3, "following"), (0.85, "doubt")])
def test_only_a_recent_command_explains_a_motion(after, state):
    scene = Scene(follower="servo").engaged()
    scene.sweep(PAN, 0.3, speed=2.9)
    scene.follower, scene.measured = None, at(PAN, 0.3)
    scene.hold(at(PAN, 0.3), after)
    scene.measured = ZERO
    assert scene.send(at(PAN, 0.3)).state == state


def test_an_arm_that_is_moved_while_no_one_leads_is_not_engaged_until_it_rests():
    scene = Scene(follower="servo").engaged()
    scene.wait(1.1)
    scene.taken_to(PAN, 0.6, 1.0)
    assert scene.send(ZERO).reason == "doubt"


def test_a_grip_outlasts_a_doubt_about_another_joint():
    scene = Scene({}, at(GRIPPER, 0.8), follower=None).engaged()
    scene.hold(ZERO, 1.5)
    scene.measured = at(PAN, 0.3, scene.measured)
    scene.hold(at(PAN, 0.3), 2.0)
    assert (scene.state, scene.command) == ("following", pytest.approx([0.3, 0, 0, 0, 0, 0.58]))


@pytest.mark.parametrize("pattern", ["LF", "LFFF", "LLLF", "LLLLLLLLLF", "FFLL"])
@pytest.mark.parametrize("under_way", [False, True])
def test_no_motion_while_a_leaders_states_are_mixed_into_the_feedback(pattern, under_way):
    scene = Scene(follower=None, feeding=under_way)
    if under_way:
        scene.engaged()
    scene.feeding, leader = False, at(LIFT, 1.4)
    for k, who in enumerate(pattern * (200 // len(pattern))):
        scene.wait(TICK)
        scene.feed(leader if who == "L" else ZERO)
        if k >= len(pattern) and k % 3 == 0:
            scene.send(ZERO if under_way and k < 50 else leader, after=0.0)
    assert {tuple(output) for output in scene.outputs} <= {tuple(ZERO)}
    assert scene.state == "doubt"
    assert "contradict each other: shoulder_lift jumped 1.400 rad" in scene.governor.explain()

    scene.feeding = True
    scene.wait(0.45)
    assert scene.state == "doubt"
    scene.wait(0.1)
    assert scene.send(leader).reason == ("jump" if under_way else "gap")


def test_fast_motion_across_a_pause_in_the_feedback_is_no_contradiction():
    scene = Scene(follower="servo").engaged()
    for k in range(1, 17):
        scene.feeding = not 5 < k < 14
        assert scene.send(at(PAN, 0.095 * k)).state == "following"


@pytest.mark.parametrize("parameters", [{"hold_on_doubt": False}, {"shadow": True}])
def test_doubt_of_a_moved_arm_can_be_switched_off_and_shadow_mode_has_none(parameters):
    scene = Scene(parameters, follower=None).engaged()
    scene.measured = at(PAN, 0.3)
    assert bands(scene.hold(ZERO, 0.3)) == {"passed"}


@pytest.mark.parametrize("lapse", ["feedback", "hold_on_doubt"])
def test_the_watch_is_taken_up_again_in_the_middle_of_a_motion(lapse):
    scene = Scene({"require_feedback": False}).engaged()
    scene.feeding = lapse != "feedback"
    scene.change({"hold_on_doubt": lapse != "hold_on_doubt"})
    scene.sweep(PAN, 0.7)
    scene.feeding = True
    scene.change({"hold_on_doubt": True})
    assert bands(scene.sweep(PAN, 1.0)) == {"passed"}
    scene.follower, scene.measured = None, at(LIFT, -0.3, scene.measured)
    assert scene.send(at(PAN, 1.0)).state == "doubt"


def test_switching_it_off_ends_a_doubt():
    scene = Scene(follower=None).engaged()
    scene.measured = at(PAN, 0.6)
    assert scene.send(ZERO).state == "doubt"
    assert scene.change({"hold_on_doubt": False}).state == "idle"
    assert set(reasons(scene.hold(ZERO, 0.6))) == {None}


@pytest.mark.parametrize("late", [0.7, None], ids=["late", "frozen"])
@pytest.mark.parametrize("rate", [10, 100])
def test_backing_off_for_a_stall_that_is_only_bad_feedback_is_slow(late, rate):
    scene = Scene(follower=None).engaged()
    scene.feeding = False
    delayed = collections.deque([ZERO] * 70)
    for k in range(1, 200):
        if k == 75:
            scene.request("stop")
        scene.send(at(PAN, k * TICK), TICK)
        delayed.append(scene.command if late else ZERO)
        sample = delayed.popleft()
        if k % (100 // rate) == 0:
            scene.feed(sample)
    steps = [abs(b[PAN] - a[PAN]) for a, b in itertools.pairwise(scene.outputs)]
    assert max(steps) <= min(0.1, 3.0 / rate) + 1e-9
    assert late or scene.command == at(PAN, 0.03)


def test_a_required_emergency_stop_must_be_heard_and_its_loss_is_a_stop():
    scene = Scene({"require_estop": True})
    assert scene.request("estop_lost").state == "disabled"
    assert scene.send(ZERO).message == "~/estop is required, and silent; publish false on ~/estop"
    scene.request("estop", False)
    scene.engaged().sweep(PAN, 0.1)
    lost = scene.request("estop_lost")
    assert (lost.output, lost.message) == (scene.outputs[-2], "stopped by the loss of ~/estop")
    refusal = scene.request("reset")
    assert (refusal.refused, refusal.message) == (True, "~/estop is silent")
    assert scene.request("estop", False).state == "stopped"
    assert scene.request("reset").state == "idle"


def test_an_emergency_stop_that_is_not_required_may_go_away():
    scene = Scene().engaged()
    scene.request("estop", False)
    assert scene.request("estop_lost").state == "following"


@pytest.mark.parametrize(
    ("target", "warns"), [(-0.33, True), (-0.32, False), (1.9, True), (0.5, False)]
)
def test_a_gripper_that_is_held_at_its_limit_for_long_is_warned_of(target, warns):
    scene = Scene(start=at(GRIPPER, min(max(target, -0.17), 1.74))).engaged()
    scene.hold(at(GRIPPER, target), 3.0 - FRAME)
    assert scene.governor.warnings() == []
    scene.hold(at(GRIPPER, target), 0.1)
    said = f"gripper is held at its limit of {scene.command[GRIPPER]:.3f} rad, short of its target"
    assert [warning.split(";")[0] for warning in scene.governor.warnings()] == [said] * warns
    scene.send(at(GRIPPER, 0.5))
    scene.hold(at(GRIPPER, target), 1.0)
    assert scene.governor.warnings() == []


@pytest.mark.parametrize(("joint", "moved_to"), [(PAN, -0.4), (GRIPPER, 1.7)])
def test_a_capped_joint_that_was_moved_while_feedback_was_lost_is_not_thrown(joint, moved_to):
    scene = Scene(start=at(GRIPPER, 0.1), follower=None).engaged()
    target = at(joint, 0.5 if joint == PAN else -0.17, at(GRIPPER, 0.1))
    scene.hold(target, 3.0)
    scene.feeding = False
    scene.wait(0.6)
    scene.measured = at(joint, moved_to, scene.measured)
    scene.feed(scene.measured)
    scene.feed(scene.measured)
    scene.feeding, sent = True, len(scene.outputs)
    assert scene.hold(target, 0.5)[-1].reason is None
    assert max(scene.steps[sent:]) <= THROW + 1e-9


def test_one_bad_reading_of_slow_feedback_is_not_where_an_engage_starts():
    scene = Scene().engaged()
    scene.wait(1.1)
    scene.feeding = False
    scene.wait(FRAME)
    scene.feed(at(PAN, 0.6))
    assert scene.send(ZERO, after=0.0).output == ZERO


@pytest.mark.parametrize("side", [1, -1])
def test_an_engage_from_the_last_command_does_not_forgive_what_a_joint_has_strayed(side):
    scene = Scene({"stall_error": 0.0}, follower=None).engaged()
    scene.measured = at(PAN, side * 0.14)
    scene.wait(1.1)
    assert scene.send(ZERO).output == ZERO
    scene.measured = at(PAN, side * 0.22)
    scene.wait(3 * TICK)
    assert scene.state == "doubt"


def test_a_contradiction_ends_on_a_sample_so_that_the_engage_starts_from_the_arm():
    scene = Scene(follower=None).engaged()
    scene.feeding = False
    for k in range(1, 6):  # the joint is last seen to be under way
        scene.feed(at(PAN, 0.01 * k))
        scene.send(at(PAN, 0.06 * k), FRAME)
    for position in (1.5, -1.5, 1.5, -0.1):
        scene.feed(at(PAN, position))
    for _ in range(5):
        scene.wait(0.09)
        scene.feed(at(PAN, -0.1))
    scene.measured, sent = at(PAN, -0.1), len(scene.outputs)
    scene.send(at(PAN, 0.3), 0.09)
    scene.feeding = True
    scene.hold(at(PAN, 0.3), 1.0)
    assert scene.steps[sent] <= NUDGED


def test_backing_off_goes_on_once_a_joint_that_was_moved_is_back():
    scene = Scene(follower=None).engaged()
    scene.hold(ZERO, 1.0)
    scene.sweep(PAN, 0.2, speed=2.0)
    for position in (0.3, 0.6, 0.3, 0.0):
        scene.measured = at(GRIPPER, position)
        scene.wait(3 * TICK)
    assert scene.state == "doubt"
    scene.wait(1.0)
    assert scene.command == pytest.approx(at(PAN, 0.03))
