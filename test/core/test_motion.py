"""Engage, the limits on a step, sparse commands and `output_rate`."""

import itertools
import math

import pytest
from scene import (
    ELBOW,
    FRAME,
    GRIPPER,
    JOINT_SPEED,
    JOINTS,
    PAN,
    ROLL,
    TICK,
    UNFADED,
    ZERO,
    Scene,
    at,
    bands,
    reasons,
)

from so101_governor import Governor, load_config

PAN_LIMIT = 1.91986
CUT_SHORT = (
    "waiting for a command; the last move timed out short of its target: keep publishing, or raise"
    " command_timeout"
)


def steps(scene, joint=PAN):
    return [b[joint] - a[joint] for a, b in itertools.pairwise(scene.outputs)]


def test_the_engage_speed_ramps_evenly_to_the_full_limit():
    scene = Scene(JOINT_SPEED | {"max_engage_gap": 0, "engage_time": 1.0}, start=at(PAN, -1.9))
    decisions = scene.hold(at(PAN, 1.9), 1.5)
    expected = [min(0.5 + 2.5 * k * FRAME, 3.0) * FRAME for k in range(44)]
    assert steps(scene) == pytest.approx(expected, abs=1e-5)
    assert (decisions[9].state, decisions[9].clamps) == ("engaging", [("shoulder_pan", "engage")])
    assert (decisions[-1].state, decisions[-1].clamps[0].cause) == ("following", "velocity")


def test_each_joints_ramp_ends_when_it_has_caught_up():
    scene = Scene()
    scene.hold(at(ROLL, 0.16, at(PAN, 0.9)), 0.4)
    decision = scene.send(at(ROLL, 0.25, at(PAN, 0.9)))
    assert (decision.output[ROLL], decision.clamps) == (0.25, [("shoulder_pan", "engage")])
    assert decision.state == "engaging"
    scene.hold(at(ROLL, 0.25, at(PAN, 0.9)), 0.7)
    assert scene.send(at(ROLL, 0.25, at(PAN, 0.98))).band == "passed"


def test_a_change_of_limits_does_not_end_the_ramp():
    scene = Scene()
    scene.send(at(PAN, 0.9))
    scene.change({"max_lead": 0.7})
    assert scene.send(at(PAN, 0.9)).clamps == [("shoulder_pan", "engage")]
    assert steps(scene) == pytest.approx([0.5 * FRAME], abs=1e-5)


def test_time_spent_holding_does_not_advance_the_ramp():
    scene = Scene(JOINT_SPEED)
    scene.send(at(PAN, 0.9))
    scene.hold(at(PAN, math.nan), 3.0)
    scene.hold(at(PAN, 0.9), 2 * FRAME)
    assert steps(scene)[-1] == pytest.approx(0.625 * FRAME, abs=1e-5)


@pytest.mark.parametrize(
    ("parameters", "speed"), [({"engage_time": 0}, 3.0), ({"max_joint_velocity": 0.2}, 0.2)]
)
def test_an_engage_is_never_faster_than_the_limit(parameters, speed):
    assert Scene(JOINT_SPEED | parameters).send(at(PAN, 0.5)).output[PAN] == pytest.approx(
        speed / 60
    )


@pytest.mark.parametrize(("target", "reason"), [(1.0, None), (1.001, "gap"), (-1.001, "gap")])
def test_the_gap_is_for_arm_joints_only(target, reason):
    decision = Scene().send(at(GRIPPER, 1.7, at(ELBOW, target)))
    assert decision.reason == reason
    assert ("1.00 rad apart, and max_engage_gap is 1." in decision.message) == bool(reason)


def test_engage_fails_unless_the_arm_holds_for_a_gap():
    scene = Scene().engaged()
    answer = scene.request("engage")
    assert answer.refused
    assert "not holding for a gap; it is following" in answer.message
    scene.hold(at(PAN, 1.5), 1.2)
    assert scene.state == "gap"
    scene.send(at(PAN, -1.5))
    assert scene.request("engage").refused


@pytest.mark.parametrize("between", [[], [at(PAN, 1.5)] * 3])
def test_engage_admits_only_the_next_frame_and_only_if_it_agrees(between):
    scene = Scene()
    for frame in (*between, at(PAN, 1.5)):
        scene.send(frame)
    assert scene.request("engage").message == "the next command will be approached slowly"
    assert scene.send(at(PAN, -1.5)).band == "rejected"
    assert bands(scene.hold(at(PAN, 1.5), 0.5)) == {"rejected"}
    scene.request("engage")
    assert scene.send_array(at(PAN, 1.5)).reason == "other_source"
    assert scene.send(at(PAN, math.nan)).reason == "non_finite"
    assert scene.send(at(PAN, 1.6)).band == "clamped"


def test_a_gap_waits_for_an_operator_who_types():
    scene = Scene()
    scene.send_array(at(PAN, 1.5))
    scene.wait(29.0)
    assert not scene.request("engage").refused
    assert scene.send(at(PAN, 1.5)).reason == "gap"  # another input was not let in
    scene.wait(5.0)
    scene.request("engage")
    assert scene.send(at(PAN, 1.5)).band == "clamped"

    scene = Scene()
    scene.send(at(PAN, 1.5))
    scene.wait(30.1)
    assert scene.state == "idle"


def test_a_source_that_is_brought_to_the_arm_engages_by_itself():
    scene = Scene()
    decisions = [scene.send(at(PAN, 1.45 - 0.1 * k)) for k in range(7)]
    assert reasons(decisions) == ["gap"] * 5 + [None] * 2


def test_one_stray_frame_near_the_arm_does_not_end_a_gap():
    scene = Scene()
    scene.hold(at(PAN, 1.6), 0.5)
    assert reasons([scene.send(at(PAN, p)) for p in (0.5, 1.6)]) == ["unsettled"] * 2
    assert scene.state == "gap"
    assert reasons(scene.hold(at(PAN, 0.5), 0.1)) == ["unsettled", "unsettled", None]


def test_one_stray_first_frame_costs_one_frame():
    scene = Scene()
    assert reasons([scene.send(at(PAN, p)) for p in (1.6, 0.0)]) == ["gap", None]


@pytest.mark.parametrize(("off", "resumes_from"), [(0.149, 0.0), (0.151, -0.151)])
def test_a_joint_that_carries_nothing_resumes_from_its_command_only_if_near(off, resumes_from):
    scene = Scene({"stall_error": 0})
    scene.sag = at(PAN, off)
    scene.send(ZERO)
    scene.wait(1.1)
    assert scene.send(at(PAN, resumes_from)).output == at(PAN, resumes_from)


def test_an_engage_starts_no_further_outside_than_the_measured_arm():
    scene = Scene(start=at(PAN, 2.0), follower=None).engaged()
    scene.measured = at(PAN, 1.95)
    assert scene.send(at(PAN, 2.0), after=1.1).output == at(PAN, 1.95)
    scene.measured = at(PAN, 1.9)
    assert scene.send(at(PAN, 2.0), after=1.1).output == at(PAN, PAN_LIMIT)


@pytest.mark.parametrize("side", [1, -1])
def test_a_position_limit_is_met_exactly(side):
    scene = Scene(start=at(PAN, side * 1.9)).engaged()
    assert scene.send(at(PAN, side * PAN_LIMIT)).band == "passed"
    decision = scene.send(at(PAN, side * math.nextafter(PAN_LIMIT, 2)))
    assert decision.output == at(PAN, side * PAN_LIMIT)
    assert decision.clamps == [("shoulder_pan", "position")]


@pytest.mark.parametrize("side", [1, -1])
def test_out_of_range_begins_half_a_turn_past_a_limit(side):
    scene = Scene()
    assert scene.send(at(PAN, side * (PAN_LIMIT + math.pi))).reason == "gap"
    decision = scene.send(at(PAN, side * (PAN_LIMIT + 3.142)))
    assert decision.reason == "out_of_range"
    assert "limits of -1.920 to 1.920" in decision.message
    assert decision.message.endswith("send radians, or set input_units")


@pytest.mark.parametrize("side", [1, -1])
def test_lead_shortens_a_step_and_never_moves_the_command(side):
    scene = Scene({"stall_error": 0, "hold_on_doubt": False}, follower=None).engaged()
    decisions = scene.sweep(PAN, side * 1.0, speed=1.5)
    assert decisions[14].band == "passed"
    assert decisions[-1].clamps == [("shoulder_pan", "lead")]
    assert scene.command == at(PAN, side * 0.8)
    scene.measured = at(PAN, -side * 0.15)
    assert scene.send(at(PAN, side * 1.0)).output == at(PAN, side * 0.8)
    assert scene.send(at(PAN, side * 0.75)).band == "passed"


@pytest.mark.parametrize("joint", [GRIPPER, PAN])
def test_a_max_lead_of_0_is_off(joint):
    scene = Scene({"max_lead": 0, "stall_time": 1.0}, follower=None).engaged()
    assert bands(scene.sweep(joint, 1.3, speed=2.5)) == {"passed"}


def test_a_steady_full_speed_needs_no_more_lead_than_it_has():
    scene = Scene(JOINT_SPEED, start=at(PAN, -1.8), follower="servo").engaged()
    assert bands(scene.sweep(PAN, 1.8, speed=2.99)) == {"passed"}


@pytest.mark.parametrize("limit", [0.25, 6.0])
def test_a_step_just_over_the_limit_is_clamped_at_any_speed(limit):
    scene = Scene(JOINT_SPEED | {"max_joint_velocity": limit}).engaged()
    assert scene.send(at(PAN, 0.999 * limit * FRAME)).band == "passed"
    assert scene.send(at(PAN, 2.001 * limit * FRAME)).clamps == [("shoulder_pan", "velocity")]


def test_lead_is_measured_from_the_arm_wherever_it_stands():
    scene = Scene({"stall_error": 0}, start=at(PAN, -0.5), follower=None).engaged()
    scene.sweep(PAN, 0.5)
    assert scene.command[PAN] == pytest.approx(0.3)


def test_the_timer_keeps_to_the_engage_ramp():
    scene = Scene(JOINT_SPEED)
    scene.send(at(PAN, 0.9))
    scene.wait(0.5)
    assert scene.command[PAN] == pytest.approx(0.008 + 0.5 * 0.4 + 0.625 * 0.4**2, abs=0.06)
    assert scene.state == "engaging"


def test_a_joint_at_its_limit_has_caught_up():
    assert Scene(start=at(PAN, PAN_LIMIT)).send(at(PAN, 2.0)).state == "following"


def test_the_timer_waits_for_max_dt_and_then_goes_on_at_the_limit():
    scene = Scene(JOINT_SPEED | UNFADED).engaged()
    scene.outputs.clear()
    scene.send(at(PAN, 0.34), after=0.015)
    scene.wait(0.099)
    assert len(scene.outputs) == 1
    scene.wait(0.5)
    assert steps(scene)[:-1] == pytest.approx([3.0 * TICK] * 9)
    assert scene.command == at(PAN, 0.34)
    assert scene.tally.bands["clamped"] == 1


@pytest.mark.parametrize("ending", ["rejection", "stop", "timeout", "lost feedback"])
@pytest.mark.parametrize("output_rate", [0, 100])
def test_what_ends_a_carried_move(ending, output_rate):
    scene = Scene({"max_joint_velocity": 0.5, "output_rate": output_rate})
    scene.send(at(PAN, 0.9))
    scene.wait(0.2)
    if ending == "rejection":
        scene.send(at(PAN, math.nan), after=0.0)
    elif ending == "stop":
        scene.request("stop")
        scene.request("reset")
    scene.feeding = ending != "lost feedback"
    scene.wait(3.0)
    moved_for = {"timeout": 1.0, "lost feedback": 0.7}.get(ending, 0.2)
    assert scene.command[PAN] == pytest.approx(0.5 * moved_for, abs=0.06)
    assert (scene.governor.explain() == CUT_SHORT) == (ending == "timeout")


def test_limits_change_in_place_without_a_jump():
    scene = Scene().engaged()
    scene.sweep(PAN, 1.0)
    decision = scene.change({"joint.shoulder_pan.max_position": 0.5, "max_lead": 0.7})
    assert (
        decision.message == "max_lead: 0.8 -> 0.7, joint.shoulder_pan.max_position: 1.91986 -> 0.5"
    )
    assert decision.events[0] == ("parameters", decision.message, True)
    assert scene.send(at(PAN, 1.05)).output == at(PAN, 1.0)
    scene.change({"max_joint_velocity": 0.3, "reject_min_step": 0.1, "reject_max_step": 0.2})
    assert scene.send(at(PAN, 0.9)).output[PAN] == pytest.approx(0.99)
    assert scene.send(at(PAN, 0.6)).reason == "jump"
    assert scene.change({}).events == ()


def test_another_arm_is_started_afresh_and_a_stop_stays():
    scene = Scene().engaged()
    scene.change({"joint.shoulder_pan.reversed": True})
    assert scene.send(ZERO, after=0.0).reason == "no_feedback"
    assert scene.send(ZERO).band == "passed"
    scene.request("stop")
    assert scene.change({"shadow": True}).state == "stopped"


def test_without_feedback_the_first_command_latches_inside_the_limits():
    governor = Governor(load_config({"require_feedback": False}))
    assert governor.tool_pose() is None
    assert governor.gripper_command(0.5, 1.0).reason == "no_feedback"
    first = governor.array_command([2.5, -2.5, 1.0, 0, 0, 0], 1.0)
    assert first.output == [PAN_LIMIT, -1.74533, 1.0, 0, 0, 0]
    assert governor.array_command(ZERO, 9.0).reason == "gap"  # from the last command


@pytest.mark.parametrize("stamped", [True, False])
def test_output_rate_turns_a_10_hz_sine_into_small_even_steps(stamped):
    scene = Scene(JOINT_SPEED | {"output_rate": 100})
    targets = [math.sin(0.25 * k) for k in range(50)]
    for before, target in itertools.pairwise([0.0, *targets]):
        decision = (scene.send if stamped else scene.send_array)(at(PAN, target), 0.1)
        assert (decision.band, decision.positions) == ("passed", None)
        if scene.outputs:  # at most one source period behind
            assert scene.command[PAN] == pytest.approx(before, abs=0.03)
    scene.wait(0.2)
    assert scene.command == at(PAN, targets[-1])
    largest = max(abs(b - a) for a, b in itertools.pairwise(targets))
    assert max(map(abs, steps(scene))) < largest / 9


def test_output_rate_reaches_a_rare_or_a_distant_target_before_the_timeout():
    scene = Scene({"output_rate": 100})
    assert scene.send(at(PAN, 0.4)).band == "clamped"
    scene.send(at(PAN, 0.6), after=0.95)
    assert scene.command == at(PAN, 0.4)
    scene.wait(0.25)
    assert scene.command[PAN] == pytest.approx(0.5, abs=0.005)
    scene.wait(0.27)
    assert scene.command == at(PAN, 0.6)
    sent = len(scene.outputs)
    scene.wait(0.3)
    assert len(scene.outputs) == sent


@pytest.mark.parametrize("output_rate", [0, 100])
def test_a_gripper_command_moves_the_gripper_alone_and_is_reached(output_rate):
    start = [0.1, 0.2, 0.3, 0.4, 0.5, 0.0]
    scene = Scene({"output_rate": output_rate}, start)
    decision = scene.send_gripper(0.8)
    assert (decision.band, decision.source, decision.clamps) == (
        "clamped",
        "pose",
        [("gripper", "engage")],
    )
    scene.wait(0.9)
    assert scene.command == at(GRIPPER, 0.8, start)
    assert all(output[:5] == start[:5] for output in scene.outputs)


@pytest.mark.parametrize("output_rate", [0, 100])
def test_a_gripper_command_does_not_revive_a_pose_that_a_rejection_ended(output_rate):
    scene = Scene({"output_rate": output_rate})
    (x, y, z), orientation = scene.governor.tool_pose()
    scene.send_pose(((x - 0.1, y, z), orientation))
    scene.wait(0.05)
    scene.send_pose(((math.nan, y, z), orientation), after=0.0)
    held = scene.command[:5]
    scene.send_gripper(0.2)
    scene.wait(0.9)
    assert scene.command == [*held, 0.2]


def test_gripper_commands_do_not_spare_a_returning_pose_the_engage():
    scene = Scene()
    (x, y, z), orientation = pose = scene.governor.tool_pose()
    for _ in range(5):
        scene.send_pose(pose)
    for _ in range(40):
        scene.send_gripper(0.2)
    decision = scene.send_pose(((x - 0.1, y, z), orientation))
    assert max(map(abs, decision.output[:5])) <= 0.5 / 60 + 1e-9
    assert decision.output[GRIPPER] == 0.2


@pytest.mark.parametrize("parameters", [{}, {"output_rate": 100}])
def test_nor_do_they_keep_an_old_pose_alive(parameters):
    scene = Scene(parameters, follower="servo")
    scene.servos.obstacles = {PAN: (-1.0, 0.05)}
    for k in range(30):
        scene.send_pose(scene.governor.config.kinematics.tool_pose(at(PAN, k / 30)))
    for _ in range(20):
        scene.send_gripper(0.2, 0.1)
    scene.servos.obstacles, held = {}, scene.command
    for _ in range(20):
        scene.send_gripper(0.9, 0.1)
    assert scene.command == at(GRIPPER, 0.9, held)


@pytest.mark.parametrize("rate", [30, 200])
def test_output_rate_follows_a_fast_source_that_repeats_itself_and_counts_it_fairly(rate):
    scene = Scene({"output_rate": 100}).engaged()
    for k in range(1, rate):
        assert scene.send(at(PAN, 1.5 * k / rate), 1 / rate).band == "passed"
        assert scene.send(at(PAN, 1.5 * k / rate), 0.0).reason == "duplicate"
    assert scene.command[PAN] > 1.35
    assert "clamped" in bands(scene.send(at(PAN, 1.5 - 6 * k / rate), 1 / rate) for k in range(9))


def test_a_gap_gives_way_to_a_newer_problem():
    scene = Scene()
    scene.send(at(PAN, 1.5))
    assert scene.send(at(PAN, 90.0), after=0.9).state == "gap"
    assert scene.send(at(PAN, 90.0), after=0.2).state == "holding"
    assert scene.request("engage").refused


def test_joints_and_controller_are_mapped_in_and_out():
    parameters = {
        "joint.shoulder_pan.reduction": 2,
        "joint.shoulder_pan.offset": 0.25,
        "joint.shoulder_pan.reversed": True,
        "joint.shoulder_pan.input_name": "base",
        "joint.shoulder_pan.input_reversed": True,
        "joint.shoulder_pan.input_offset": 0.125,
    }
    governor = Governor(load_config(parameters))
    for now in (1.0, 1.01):
        governor.feedback(JOINTS, at(PAN, -0.5), now)
    decision = governor.joint_command(["base", *JOINTS[1:]], at(PAN, -0.375), 0.0, 1.02)
    assert (decision.positions, decision.output) == (at(PAN, 0.5), at(PAN, -0.5))


def test_the_input_map_leaves_arrays_alone():
    scene = Scene({"joint.shoulder_pan.input_reversed": True})
    assert scene.send_array(at(PAN, 0.001)).output == at(PAN, 0.001)
