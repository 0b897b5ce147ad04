"""Inputs that have hurt or stopped someone's arm."""

import csv
import itertools
import math
import random

import pytest
from promises import check_speed
from scene import (
    ELBOW,
    FRAME,
    GRIPPER,
    JOINTS,
    LIFT,
    OPEN_LIMITS,
    PAN,
    ROLL,
    SENDER_CLOCK,
    ZERO,
    Scene,
    at,
    bands,
    reasons,
)

FLIP = math.radians(100)
LIFT_LIMIT = 1.74533
VELOCITIES = [5.0] * 6


def test_first_command_is_approached_slowly_from_the_measured_arm():
    scene = Scene(start=at(PAN, 0.2), follower="servo")
    scene.hold(at(PAN, 0.8), 1.0)
    assert scene.outputs[0][PAN] == pytest.approx(0.2 + 0.5 / 60, abs=1e-3)
    for time, output in zip(scene.times, scene.outputs, strict=True):
        t = time - scene.times[0] + FRAME
        assert output[PAN] - 0.2 <= 0.5 * t + 0.625 * t * t
    assert scene.command == at(PAN, 0.8)


def test_slider_at_zero_holds_until_an_operator_lets_it_in():
    scene = Scene(start=at(LIFT, -1.6))
    assert set(reasons(scene.hold(ZERO, 5.0))) == {"gap"}
    assert scene.outputs == []
    assert scene.state == "gap"
    assert "shoulder_lift is at -1.600 rad and its target at 0.000" in scene.governor.explain()

    assert not scene.request("engage").refused
    scene.hold(ZERO, 0.2)
    assert -1.6 < scene.command[LIFT] < -1.45
    scene.hold(ZERO, 2.0)
    assert scene.command == ZERO


@pytest.mark.parametrize("side", [-1, 1])
def test_parked_outside_its_limit_it_stays_and_may_only_move_inward(side):
    parked = at(LIFT, side * (LIFT_LIMIT + 0.06))
    scene = Scene(start=parked)
    assert bands(scene.hold(parked, 0.5)) == {"passed"}
    scene.hold(at(LIFT, side * (LIFT_LIMIT + 0.1)), 0.5)
    assert all(output == parked for output in scene.outputs)

    inward = at(LIFT, side * (LIFT_LIMIT + 0.02))
    assert scene.send(inward).band == "passed"
    assert scene.send(parked).clamps == [("shoulder_lift", "position")]
    assert scene.command == inward


@pytest.mark.parametrize("rate", [5, 30, 200])
def test_a_roll_that_wraps_is_the_same_angle_and_holds_no_joint_up(rate):
    scene = Scene(OPEN_LIMITS, start=at(ROLL, 3.13)).engaged()
    decisions = scene.hold(at(PAN, 0.01, at(ROLL, -3.13)), 40.0 if rate == 5 else 3.0, rate)
    assert set(reasons(decisions)) == {None}
    assert scene.command == pytest.approx(at(PAN, 0.01, at(ROLL, math.tau - 3.13)))
    assert all(3.13 <= output[ROLL] < 3.16 for output in scene.outputs)
    scene.hold(at(ROLL, 3.12), 0.7, rate)
    assert scene.command == at(ROLL, 3.12)


@pytest.mark.parametrize("size", [FLIP, 0.75])
@pytest.mark.parametrize("repeats", [1, 7])
def test_input_that_keeps_flipping_moves_nothing(size, repeats):
    scene = Scene().engaged()
    for frame in range(300):
        scene.hold([size * (-1) ** frame] * 5 + [0.0], FRAME, 30 * repeats)
    assert all(output == ZERO for output in scene.outputs)
    assert scene.tally.reasons == {"jump": 300 * repeats}
    assert scene.state == "holding"


def test_one_spike_is_rejected_and_the_next_frame_passes():
    scene = Scene().engaged()
    stream = [at(ELBOW, math.radians(k) + (FLIP if k == 20 else 0.0)) for k in range(40)]
    decisions = [scene.send(frame) for frame in stream]
    assert reasons(decisions) == [None] * 20 + ["jump"] + [None] * 19
    assert scene.outputs[-39:] == stream[:20] + stream[21:]
    assert "elbow_flex jumped 1.763 rad, from 0.332 to 2.094" in decisions[20].message
    assert {decision.state for decision in decisions} == {"following"}


@pytest.mark.parametrize(
    ("frame", "unit"),
    [([10, -95, 90, 60, 0, 2], "degrees"), ([2048, 900, 3000, 2500, 2048, 2100], "ticks")],
)
def test_other_units_are_named(frame, unit):
    scene = Scene()
    for decision in (scene.send(frame), scene.send_array(frame)):
        assert decision.reason == "out_of_range"
        assert f"look like {unit}" in decision.message
        assert "shoulder_pan" in decision.message
    assert unit in scene.governor.explain()


def test_names_are_matched_in_every_message():
    scene = Scene().engaged()
    shuffle = random.Random(1)
    for k in range(20):
        goal = {name: 0.001 * k * (i + 1) for i, name in enumerate(JOINTS)}
        message = [*goal.items(), ("head_tilt", math.nan)][: 6 + k % 2]
        shuffle.shuffle(message)
        names, positions = zip(*message, strict=True)
        assert scene.send(positions, names=names).output == list(goal.values())


@pytest.mark.parametrize(
    ("names", "positions", "reason", "words"),
    [
        (JOINTS[:5], [0.0] * 5, "malformed", "lacks gripper"),
        ((*JOINTS, "elbow_flex"), [0.0] * 7, "malformed", "repeats elbow_flex"),
        (JOINTS, [0.0] * 5, "malformed", "6 names and 5 positions"),
        (JOINTS, [0.0] * 7, "malformed", "6 names and 7 positions"),
        ((), [], "malformed", "no names"),
        (JOINTS, at(ROLL, math.nan), "non_finite", "wrist_roll is nan"),
        (JOINTS, at(GRIPPER, -math.inf, at(PAN, 90.0)), "non_finite", "gripper is -inf"),
    ],
)
def test_broken_messages_are_rejected_with_their_reasons(names, positions, reason, words):
    scene = Scene().engaged()
    for _ in range(2):
        decision = scene.send(positions, names=names)
        assert (decision.reason, decision.output) == (reason, None)
        assert words in decision.message
    assert scene.send(at(PAN, 0.01)).band == "passed"


@pytest.mark.parametrize("length", [0, 5, 7])
def test_arrays_of_another_length_are_rejected(length):
    decision = Scene().send_array([0.0] * length)
    assert decision.reason == "malformed"
    assert f"has {length} values; give 6" in decision.message


def test_the_gripper_opens_in_one_frame_and_the_arm_is_undisturbed():
    scene = Scene().engaged()
    for k in range(1, 16):
        decision = scene.send(at(GRIPPER, 1.7, at(PAN, 0.05 * k)))
        assert decision.output[:5] == [0.05 * k, 0, 0, 0, 0]
        assert decision.output[GRIPPER] == pytest.approx(min(1.7, 5.0 * k * FRAME), abs=1e-4)


@pytest.mark.parametrize("stamped", [True, False])
@pytest.mark.parametrize(("held", "speed"), [(0.3, 2.9), (0.8, 1.0)])
def test_a_burst_keeps_the_speed_bound_and_motion_resumes(held, speed, stamped):
    scene = Scene(start=at(PAN, -1.5)).engaged()
    start = scene.now
    for k in range(1, 61):
        sent = start + k * FRAME
        arrival = max(sent, start + 0.2 + held) if sent > start + 0.2 else sent
        target = at(PAN, min(-1.5 + speed * k * FRAME, 0.2))
        scene.send(target, max(0.0, arrival - scene.now), stamp=stamped * (SENDER_CLOCK + sent))
    scene.hold(target, 1.0)
    check_speed(scene.times, scene.outputs, VELOCITIES)
    assert scene.command == target
    assert scene.tally.events["clock_step"] == 0
    assert bool(scene.tally.reasons["stale"]) == stamped


@pytest.mark.parametrize("stamped", [True, False])
def test_jitter_on_slow_motion_is_not_clamped(stamped):
    scene = Scene().engaged()
    start, jitter = scene.now, random.Random(2)
    for k in range(1, 200):
        arrival = start + k * FRAME + jitter.uniform(0.0, 0.06)
        stamp = stamped * (SENDER_CLOCK + start + k * FRAME)
        target = at(PAN, math.sin(k * FRAME))
        assert scene.send(target, max(0.0, arrival - scene.now), stamp=stamp).band == "passed"


STAMPS = {
    "zero": lambda k, now: 0.0,
    "constant": lambda k, now: 1234.5,
    "an hour behind": lambda k, now: SENDER_CLOCK + now - 3600,
    "5 s ahead": lambda k, now: SENDER_CLOCK + now + 5,
    "one far ahead": lambda k, now: SENDER_CLOCK + now + 1e6 * (k == 20),
    "one a little ahead": lambda k, now: SENDER_CLOCK + now + 0.2 * (k == 20),
    "one far behind": lambda k, now: 1.0 if k == 20 else SENDER_CLOCK + now,
    "twice as fast": lambda k, now: SENDER_CLOCK + 2 * now,
    "drifting behind": lambda k, now: SENDER_CLOCK + 0.99 * now,
}


@pytest.mark.parametrize("kind", STAMPS)
def test_odd_stamps_are_followed_with_the_bound_and_the_timeout_intact(kind):
    scene = Scene()
    for k in range(1200 if "drifting" in kind else 60):
        target = at(PAN, 0.5 * math.sin(k * FRAME))
        decision = scene.send(target, stamp=STAMPS[kind](k, scene.now + FRAME))
        assert decision.band == "passed" or (k == 20 and "one far" in kind)
    for k in range(60, 72):  # then far too fast, all at once
        scene.send(
            at(ROLL, 0.2 * (k - 59), target), 0.0, stamp=STAMPS[kind](k, scene.now + k / 900)
        )
    check_speed(scene.times, scene.outputs, VELOCITIES)
    scene.wait(0.95)
    assert scene.state != "idle"
    scene.wait(0.1)
    assert scene.state == "idle"


@pytest.mark.parametrize("pause", ["inactive", "silent"])
@pytest.mark.parametrize("joint", [LIFT, GRIPPER])
@pytest.mark.parametrize("moved", [0.25, 0.7])
def test_an_arm_that_was_moved_by_hand_does_not_snap_back(pause, joint, moved):
    scene = Scene(follower=None).engaged()
    if pause == "inactive":
        scene.request("deactivate")
    scene.wait(1.1)
    for k in range(1, 11):
        scene.measured = at(joint, moved * k / 10)
        scene.wait(0.02)
    scene.wait(1.0)
    scene.request("activate")
    lead = moved - scene.send(ZERO).output[joint]
    if pause == "inactive":
        assert lead == pytest.approx(0.5 / 60)
    else:  # the servo has had its command all along, and may be carrying something
        assert lead <= 0.25


@pytest.mark.parametrize(("target", "settles"), [(0.5, 0.5), (-LIFT_LIMIT - 0.2, -LIFT_LIMIT)])
def test_timeouts_cause_neither_sag_nor_creep(target, settles):
    scene = Scene(start=at(LIFT, settles))
    scene.sag = at(LIFT, math.copysign(0.1, -target))
    for _ in range(20):
        scene.send(at(LIFT, target))
        scene.wait(1.1)
    assert scene.tally.events["command_timeout"] == 20
    assert {output[LIFT] for output in scene.outputs} == {settles}


def test_one_unstamped_command_is_reached():
    scene = Scene(follower="servo")
    scene.send(at(PAN, 0.4), stamp=0.0)
    scene.wait(0.9)
    assert scene.command == at(PAN, 0.4)


@pytest.mark.parametrize(("period", "step"), [(0.7, 0.1), (0.2, 0.38)])
def test_key_presses_and_a_slow_policy_reach_each_target(period, step):
    scene = Scene()
    scene.send_array(ZERO)
    scene.wait(period)
    for k in [1, 2, 3, 4, 3, 2]:
        scene.send_array(at(PAN, step * k), after=0.0)
        scene.wait(period)
        assert scene.command == at(PAN, step * k)


@pytest.mark.parametrize("error", [3.0, -0.8, 30.0, math.nan])
@pytest.mark.parametrize("moment", ["following", "before an engage", "first of all"])
def test_one_bad_measured_sample_moves_nothing(error, moment):
    scene = Scene(feeding=moment != "first of all")
    if moment == "following":
        scene.engaged()
    scene.feed(at(ELBOW, error), plausible=False)
    scene.send(ZERO, after=0.0)
    scene.feeding = True
    scene.hold(ZERO, 1.0)
    assert {tuple(output) for output in scene.outputs} == {tuple(ZERO)}
    assert scene.state == "following"


def read(path):
    with path.open() as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize(("contact", "share"), [(False, 0.95), (True, 0.92)])
def test_real_teleoperation_goes_out_untouched_and_stalls_nothing(data, contact, share):
    rows = read(data / "recordings" / "teleop-radians.csv")
    parameters = {**OPEN_LIMITS, "contact.enabled": contact}
    untouched = 0
    for _, episode in itertools.groupby(rows, lambda row: row["episode"]):
        scene = None
        for row in episode:
            measured = [float(row[f"measured.{name}"]) for name in JOINTS]
            scene = scene or Scene(parameters, start=measured, follower=None)
            scene.measured = measured
            target = [float(row[name]) for name in JOINTS]
            decision = scene.send(target)
            assert decision.reason is None
            untouched += decision.output == target
        assert scene.tally.events["stall"] == 0
    assert untouched >= share * len(rows)


def travel(frames, repeats, first, last):
    """The sum of each frame's largest joint step, over frames `first` to `last`."""
    scene = Scene(start=frames[0], follower="servo").engaged()
    marks = []
    for frame in frames:
        marks.append(len(scene.outputs))
        scene.hold(frame, FRAME, 30 * repeats)
    outputs = scene.outputs[marks[first] - 1 : marks[last + 1]]
    steps = itertools.pairwise(outputs)
    return sum(max(abs(b - a) for a, b in zip(*step, strict=True)) for step in steps)


@pytest.mark.parametrize("repeats", [1, 3, 7])
def test_real_ik_divergence_hardly_moves_the_arm(data, repeats):
    rows = read(data / "recordings" / "ik-divergence.csv")
    assert travel([[float(row[name]) for name in JOINTS] for row in rows], repeats, 36, 234) < 1.0


@pytest.mark.parametrize("repeats", [1, 3, 7])
@pytest.mark.parametrize("seed", range(4))
def test_a_diverging_solver_that_often_lands_near_hardly_moves_the_arm(seed, repeats):
    chance = random.Random(seed)
    frames, near = [ZERO], 0
    for _ in range(200):
        near = near + 1 if near < 2 and chance.random() < 0.4 else 0
        size = chance.uniform(0.0, 0.5) if near else chance.uniform(1.0, 1.7)
        frames.append([0.0, *(size * chance.choice([-1, 1]) for _ in range(3)), 0.0, 0.0])
    assert travel([*frames, ZERO], repeats, 1, 200) < 1.5
