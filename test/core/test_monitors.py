"""Each monitor by itself, on both sides of its thresholds."""

import pytest
from scene import GRIPPER, LIFT, PAN, at, configured

from so101_governor.core.decision import Cause, Clamp
from so101_governor.core.monitors.contact import Contacts
from so101_governor.core.monitors.end_stop import EndStop
from so101_governor.core.monitors.feedback import Feedback
from so101_governor.core.monitors.shaking import Reversals

CONFIG = configured({})
JOINTS = CONFIG.settings.joints
ABOVE = (0.0, -0.3, 0.2, 1.0, 0.0, 0.5)
UNDER = tuple(at(LIFT, 0.8, ABOVE))
TOUCH = [Clamp("gripper_link and table", Cause.CONTACT)]


def shaking(positions, period=0.1):
    reversals = Reversals()
    return [reversals.is_shaking(p, 50 + k * period) for k, p in enumerate(positions)]


@pytest.mark.parametrize("side", [1, -1])
def test_shaking_takes_six_reversals_in_a_second_and_ends_below_three(side):
    swings = [1 + side * 0.03 * (k % 2) for k in range(8)]
    assert shaking(swings + swings[-1:] * 9, 0.11) == [False] * 7 + [True] * 8 + [False] * 2
    assert not any(shaking(swings * 3, period=0.21))
    assert not any(shaking([1 + side * 0.019 * (k % 2) for k in range(30)]))


def held_at(command, goal, times=(1.0, 2.0, 4.0)):
    end_stop = EndStop()
    for now in times:
        end_stop.commanded(CONFIG.settings, at(GRIPPER, command), at(GRIPPER, goal), now)
    return end_stop.warning


def test_only_a_gripper_that_is_wanted_far_past_its_limit_for_long_is_warned_of():
    low = CONFIG.settings.joint["gripper"].min_position
    assert held_at(low, -0.5).startswith("gripper is held at its limit of -0.175 rad")
    assert held_at(low, -0.3) == held_at(0.0, -0.5) == held_at(low, -0.5, (1.0, 3.9)) == ""


def fed(*pans, config=CONFIG):
    feedback = Feedback(config)
    for k, pan in enumerate(pans):
        feedback.update(JOINTS, at(PAN, pan), 50 + k / 100)
    return feedback


@pytest.mark.parametrize(
    ("pans", "anchored", "adrift"),
    [((0, 0, 0), False, False), ((0, 0, 1, 0), False, True), ((0, 0, 1, 0, 1), True, True)],
)
def test_one_bad_reading_is_excused_only_while_the_arm_holds_our_command(pans, anchored, adrift):
    feedback = fed(*pans)
    assert bool(feedback.contradiction(True, 50.1)) == anchored
    assert bool(feedback.contradiction(False, 50.1)) == adrift
    assert feedback.contradiction(False, 51.0) == ""


def test_an_ignored_sample_is_explained_and_a_believed_one_is_in_joint_space():
    assert fed(0, 0, 1).problem.startswith("shoulder_pan jumped 1.000 rad")
    geared = configured({"joint.shoulder_pan.reduction": 2.0})
    assert fed(1, 1, config=geared).positions == tuple(at(PAN, 0.5))


def contacts(parameters=None):
    events = []
    return Contacts(configured(parameters or {}), events), events


def test_the_measured_speed_is_taken_over_more_than_one_quick_sample():
    feedback = Feedback(configured({}))
    for now, pan in ((49.96, 0.0), (50.0, 0.0), (50.01, 0.04), (50.04, 0.02), (50.05, 0.0)):
        feedback.update(JOINTS, at(PAN, pan, ABOVE), now)
    assert feedback.velocity == pytest.approx(at(PAN, 0.5))


@pytest.mark.parametrize("shadow", [False, True])
def test_a_misfit_is_looked_for_twice_a_second_and_stands_until_the_table_moves(shadow):
    watch, events = contacts({"shadow": shadow})
    for now, pose in ((50.0, ABOVE), (50.4, UNDER), (50.5, ABOVE)):
        watch.observe(pose, now)
    assert (watch.warnings, events) == (("", "", ""), [])
    for now, pose in ((51.0, UNDER), (52.0, UNDER), (53.0, ABOVE)):
        watch.observe(pose, now)
    watch.configure(configured({"shadow": shadow, "max_lead": 0.5}))
    assert "under the table" in watch.warnings[1]
    assert [event[:2] for event in events] == [("contact", watch.warnings[1])]
    watch.configure(configured({"shadow": shadow, "contact.table_height": -1.0}))
    assert watch.warnings == ("", "", "")


def press(watch, start, seconds):
    for k in range(round(seconds * 10)):
        watch.observe(ABOVE, start + k / 10)
        watch.commanded(TOUCH, start + k / 10)


def test_presses_in_quick_succession_are_one_event_and_each_a_warning():
    watch, events = contacts()
    press(watch, 50.0, 0.4)
    assert (watch.warnings, events) == (("", "", ""), [])
    for start, count in ((51.0, 1), (53.0, 1), (57.0, 2)):
        press(watch, start, 1.0)
        gaps = enumerate(CONFIG.contact.gaps(ABOVE).distances)
        apart = min(gap for i, gap in gaps if CONFIG.contact.name(i) == TOUCH[0].subject)
        assert watch.warnings[0] == (
            f"the arm does not follow, with gripper_link and table {apart * 1000:.0f} mm apart, and"
            " the push is limited; if nothing is in the way, check the torque,"
            " contact.table_height and the zeros"
        )
        assert [event[:2] for event in events] == [("contact", watch.warnings[0])] * count
    watch.observe(at(PAN, 0.5, ABOVE), 58.0)
    assert watch.warnings == ("", "", "")
