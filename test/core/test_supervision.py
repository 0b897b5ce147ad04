"""States, stops, the heartbeat, feedback, competing sources and shadow mode."""

import math

import pytest
from scene import ELBOW, GRIPPER, JOINTS, PAN, ZERO, Scene, at, bands, reasons

from so101_governor import Governor, load_config


def test_each_change_of_state_is_announced_once_with_its_explanation():
    scene = Scene()
    scene.hold(at(PAN, 0.2), 0.5)
    scene.hold(at(PAN, math.nan), 0.5)
    scene.hold(at(PAN, 0.2), 0.5)
    scene.wait(1.1)
    scene.request("deactivate")
    assert scene.happened("state") == [
        "no_feedback -> idle: waiting for a command",
        "idle -> engaging: approaching the joint input's target slowly",
        "engaging -> following: following the joint input",
        "following -> holding: frames are rejected as non_finite: shoulder_pan is nan;"
        " fix the source",
        "holding -> following: following the joint input",
        "following -> idle: waiting for a command",
        "idle -> inactive: not active; activate the node",
    ]
    assert scene.happened("command_timeout") == ["no joint command for 1 s"]
    assert not any(event.by_operator for event in scene.events)


def test_nonsense_alone_shows_as_holding_until_it_ends():
    scene = Scene()
    assert scene.send(at(PAN, 90.0)).state == "holding"
    scene.wait(0.95)
    assert scene.state == "holding"
    scene.wait(0.1)
    assert scene.state == "idle"


def test_an_inactive_governor_counts_frames_and_sends_nothing():
    scene = Scene().engaged()
    scene.request("deactivate")
    assert set(reasons(scene.hold(at(PAN, 0.1), 0.2))) == {"inactive"}
    assert scene.request("stop").output is None
    assert scene.governor.explain() == "not active; activate the node (a stop is latched)"
    assert scene.request("activate").state == "stopped"


@pytest.mark.parametrize("how", [("stop",), ("estop", True)])
def test_a_stop_holds_the_last_command_until_a_reset(how):
    scene = Scene(follower="servo").engaged()
    scene.sweep(PAN, 0.6, speed=2.5)
    last = scene.command
    decision = scene.request(*how)
    assert (decision.output, decision.state) == (last, "stopped")
    assert decision.events[0] == ("stop", f"stopped by ~/{how[0]}", True)
    assert scene.measured[PAN] < 0.4

    scene.request("estop", False)
    scene.request("enable", True)
    scene.request("deactivate")
    scene.request("activate")
    decisions = scene.hold(at(PAN, 0.9), 0.4)
    assert set(reasons(decisions)) == {"stopped"}
    assert decisions[0].message == f"stopped by ~/{how[0]}; call ~/reset to go on"

    answer = scene.request("reset")
    assert (answer.message, answer.state, answer.refused) == ("the stop is released", "idle", False)
    assert scene.send(at(PAN, 0.9)).output[PAN] == pytest.approx(0.6 + 0.5 / 60)


def test_no_reset_while_the_emergency_stop_is_pressed():
    scene = Scene().engaged()
    for _ in range(3):
        scene.request("estop", True)
    scene.request("stop")
    assert scene.happened("stop") == ["stopped by ~/estop", "stopped by ~/stop"]
    assert scene.governor.explain() == (
        "stopped by ~/estop; publish false on ~/estop, then call ~/reset to go on"
    )
    answer = scene.request("reset")
    assert (answer.refused, answer.state) == (True, "stopped")
    assert answer.events == (("reset", "refused: ~/estop is still true; release it first", True),)


def test_a_stop_while_idle_sends_no_old_command_and_a_needless_reset_disturbs_nothing():
    scene = Scene().engaged()
    assert scene.request("reset").message == "there was no stop to release"
    assert scene.state == "following"
    scene.wait(1.1)
    assert scene.request("stop").output is None


def test_the_heartbeat_is_needed_from_its_first_beat_on():
    scene = Scene().engaged()
    scene.request("enable", True)
    decisions = scene.hold(at(PAN, 0.01), 0.6, rate=25)
    assert reasons(decisions) == [None] * 12 + ["stopped"] * 3
    assert scene.state == "disabled"
    assert "true on ~/enable more often than every 0.5 s" in decisions[-1].message
    assert scene.request("enable", True).state == "idle"
    assert scene.send(at(PAN, 0.3)).state == "engaging"
    assert scene.request("enable", False).state == "disabled"
    sent = len(scene.outputs)
    scene.wait(0.5)
    assert len(scene.outputs) == sent


def test_a_required_heartbeat_is_needed_from_the_start():
    scene = Scene({"require_enable": True})
    assert scene.send(ZERO).reason == "stopped"
    scene.request("enable", True)
    assert scene.send(ZERO).band == "passed"


@pytest.mark.parametrize("lapse", ["heartbeat", "feedback", "commands"])
def test_a_lapse_that_no_tick_saw_still_engages_again(lapse):
    timeouts = {"heartbeat": "enable_timeout", "feedback": "feedback_timeout"}
    governor = Governor(load_config({timeouts.get(lapse, "command_timeout"): 0.1}))
    for now, target in ((1.0, ZERO), (1.2, at(PAN, 0.2))):
        governor.enable(True, now)
        governor.feedback(JOINTS, ZERO, now)
        governor.feedback(JOINTS, ZERO, now)
        decision = governor.array_command(target, now)
    assert decision.output[PAN] == pytest.approx(0.5 / 60)


def test_a_block_sends_nothing_and_says_why():
    scene = Scene(follower=None).engaged()
    scene.sweep(PAN, 0.5, speed=2.5)
    assert scene.request("block", "wrong order").state == "blocked"
    sent = len(scene.outputs)
    assert {(d.reason, d.message) for d in scene.hold(ZERO, 1.0)} == {("stopped", "wrong order")}
    assert len(scene.outputs) == sent  # not even stall relief
    scene.request("block", "")
    assert scene.send(ZERO).band == "passed"


def test_lost_feedback_holds_the_arm_until_it_is_back():
    scene = Scene().engaged()
    scene.feeding = False
    decisions = scene.hold(ZERO, 0.6, rate=25)
    assert reasons(decisions) == [None] * 12 + ["no_feedback"] * 3
    assert decisions[-1].message.startswith("no feedback on joint_states")
    assert scene.happened("feedback_timeout") == ["no measured position for 0.5 s"]
    scene.measured, scene.feeding = at(PAN, 0.5), True
    assert scene.send(ZERO).reason == "doubt"
    assert scene.send(ZERO, 0.3).output[PAN] == pytest.approx(0.5 - 0.5 / 60)


@pytest.mark.parametrize(
    ("parameters", "age", "reason"),
    [({}, 0.23, None), ({}, 0.26, "no_feedback"), ({"max_age": 0}, 0.45, None)],
)
def test_an_engage_needs_a_fresh_measurement(parameters, age, reason):
    scene = Scene(parameters)
    scene.feed(ZERO)
    scene.feeding = False
    decision = scene.send(ZERO, after=age)
    assert decision.reason == reason
    assert ("0.26 s old" in decision.message) == bool(reason)


def test_optional_feedback_may_stop():
    scene = Scene({"require_feedback": False}, follower=None).engaged()
    scene.feeding = False
    scene.hold(ZERO, 0.5)
    assert bands(scene.sweep(PAN, 1.5)) == {"passed"}


@pytest.mark.parametrize(
    ("names", "positions", "words"),
    [
        (["wheel"], [0.0], "lacks shoulder_pan"),
        (JOINTS, [2048.0] * 6, "look like ticks; check the driver's offsets"),
        (JOINTS, at(ELBOW, math.nan), "elbow_flex is nan"),
    ],
)
def test_feedback_that_cannot_be_used_says_why(names, positions, words):
    governor = Governor(load_config())
    for k in range(3):
        governor.feedback(names, positions, k / 100)
    assert governor.state == "no_feedback"
    assert words in governor.explain()
    assert governor.notes().ignored_feedback == 3


@pytest.mark.parametrize(
    ("after", "step", "ignored"),
    [
        (0.001, 0.34, 0),
        (0.001, 0.36, 1),
        (0.0625, 0.49, 0),
        (0.0625, 0.51, 1),
        (0.3, 0.69, 0),
        (0.3, 0.71, 1),
    ],
)
def test_a_measured_jump_counts_once_a_second_sample_confirms_it(after, step, ignored):
    scene = Scene({"reject_joint_velocity": 0, "reject_max_step": 0, "hold_on_doubt": False})
    scene.feed(ZERO)
    scene.feeding = False
    scene.wait(after)
    scene.feed(at(GRIPPER, step))
    scene.feed(at(GRIPPER, step))
    assert scene.governor.notes().ignored_feedback == ignored
    assert scene.send(at(GRIPPER, step), after=0.0).band == "passed"


def test_two_bad_samples_with_a_good_one_between_do_not_confirm_each_other():
    scene = Scene({"hold_on_doubt": False})
    for position in (1.0, 0.0, 1.0, -1.0):
        scene.feed(at(PAN, position), plausible=not position)
    assert scene.send(ZERO, after=0.0).band == "passed"


def test_of_equals_the_first_source_keeps_the_arm_until_it_falls_silent():
    scene = Scene()
    scene.send(at(PAN, 0.4))
    decisions = [scene.send_array(at(PAN, 0.6), 0.08) for _ in range(13)]
    assert reasons(decisions) == ["other_source"] * 12 + [None]
    assert (
        "the joint input has the arm; silence it, or raise array_priority above 0"
        in decisions[0].message
    )
    assert "holding" not in {decision.state for decision in decisions}
    assert decisions[-1].output[PAN] == pytest.approx(0.4 + 0.5 / 60)
    assert scene.happened("source") == [f"the {s} input has the arm" for s in ("joint", "array")]


def test_a_higher_priority_takes_over_through_the_engage_rule():
    scene = Scene({"joint_priority": 1})
    scene.send_array(ZERO)
    assert scene.send(at(PAN, math.nan)).band == "rejected"
    assert scene.send_array(at(PAN, 0.05)).band == "passed"
    assert scene.send(at(PAN, 0.5)).output[PAN] == pytest.approx(0.05 + 0.5 / 60)
    assert reasons([scene.send_array(ZERO), scene.send_gripper(0.1)]) == ["other_source"] * 2
    scene.change({"array_priority": 2})
    assert scene.send_array(at(PAN, 0.3)).clamps == [("shoulder_pan", "engage")]


def test_a_person_who_takes_over_from_too_far_away_stops_the_policy():
    scene = Scene({"pose_priority": 1})
    scene.send_array(at(PAN, 0.9))
    sent = len(scene.outputs)
    assert scene.send_pose(((0.0, 0.3, 0.1), (0, 0, 0, 1))).state == "gap"
    assert reasons([scene.send_array(ZERO), scene.send_gripper(0.1)]) == ["other_source", "gap"]
    scene.wait(0.5)
    assert len(scene.outputs) == sent


def test_shadow_mode_judges_an_arm_that_something_else_drives_and_sends_nothing():
    scene = Scene({"shadow": True}, follower=None).engaged()
    decisions = [scene.send([k / 50, 0, 0, 0, 0, k / 50]) for k in range(80)]
    assert bands(decisions) == {"passed"}  # no lead, stall or squeeze, though the arm stands
    assert decisions[-1].positions == [1.58, 0, 0, 0, 0, 1.58]
    assert scene.send(at(PAN, 1.9)).band == "clamped"
    assert scene.send(ZERO).reason == "jump"
    scene.request("stop")
    assert scene.outputs == []


def test_counts_have_every_key_and_count_a_frame_once():
    scene = Scene({"contact.enabled": False}, at(PAN, 1.9))
    for frame in ([2.0, 0.3, 0.3, 0, 0, 0], at(PAN, 0.0), at(PAN, 1.9)):
        scene.send(frame)
    scene.hold(at(PAN, 1.9), 0.44, rate=25, late=-9)
    scene.feeding = False
    scene.wait(0.6)
    scene.request("stop")
    counts = scene.tally.counts()
    assert {
        "rejected.gap": 0,
        "clamped.lead": 0,
        "stalls": 0,
        "command_timeouts": 0,
    }.items() <= counts.items()
    assert {key: n for key, n in counts.items() if n} == {
        "passed": 11,
        "clamped": 1,
        "rejected": 2,
        "rejected.jump": 1,
        "rejected.future": 1,
        "clamped.position": 1,
        "clamped.engage": 1,
        "clamped.shoulder_pan.position": 1,
        "clamped.shoulder_lift.engage": 1,
        "clamped.elbow_flex.engage": 1,
        "clock_steps": 1,
        "feedback_timeouts": 1,
        "stops": 1,
    }
