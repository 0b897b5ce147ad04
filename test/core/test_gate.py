"""The gate and the catch-up: what is believed, and that the arm always comes back by itself."""

import math

import pytest
from promises import check_speed
from scene import FRAME, GRIPPER, LIFT, PAN, ROLL, SENDER_CLOCK, ZERO, Scene, at, reasons

START = at(PAN, -1.5)


def travelling(seconds, speed=1.2):
    """Where a leader that started at `START` is, frame by frame."""
    return [at(PAN, START[PAN] + speed * k * FRAME) for k in range(1, round(seconds / FRAME) + 1)]


def flip(size):
    return lambda scene, frames: [scene.send(at(LIFT, -size, frame)) for frame in frames]


def silence(scene, frames):
    scene.wait(len(frames) * FRAME)


def backlog(scene, frames):
    began = SENDER_CLOCK + scene.now
    silence(scene, frames)
    for k, frame in enumerate(frames):
        scene.send(frame, 0.0, stamp=began + (k + 1) * FRAME)


@pytest.mark.parametrize("hiccup", [flip(0.9), flip(1.75), flip(3.0), silence, backlog])
@pytest.mark.parametrize("seconds", [0.5, 2.0])
def test_after_a_hiccup_the_arm_catches_up_from_any_distance(hiccup, seconds):
    scene = Scene(start=START, follower="servo").engaged()
    frames = travelling(seconds + 0.5)
    hiccup(scene, frames[:-15])
    for frame in frames[-15:]:
        scene.send(frame)
    scene.hold(frames[-1], 2.5)
    assert (scene.state, scene.command) == ("following", frames[-1])


@pytest.mark.parametrize(("silent", "state"), [(3.0, "following"), (3.5, "gap")])
def test_a_source_is_trusted_for_three_seconds_of_silence(silent, state):
    scene = Scene(start=START, follower="servo").engaged()
    scene.wait(silent)
    assert scene.hold(at(PAN, 1.0), 3.0)[-1].state == state


def stopped(scene):
    scene.request("stop")
    scene.request("reset")


def moved_by_hand(scene):
    scene.taken_to(PAN, -1.0, 2.0)
    scene.wait(0.5)
    scene.obeying = True


@pytest.mark.parametrize("event", [stopped, moved_by_hand])
def test_trust_ends_with_a_stop_and_with_something_else_that_moves_the_arm(event):
    scene = Scene(start=START, follower="servo").engaged()
    event(scene)
    sent = len(scene.outputs)
    assert scene.hold(at(PAN, 1.0), 2.0)[-1].state == "gap"
    assert len(scene.outputs) == sent


def test_a_large_jump_is_never_approached_even_where_the_source_brings_it_near():
    scene = Scene().engaged()
    for k in range(150):  # flipped by 1.75, the leader's own motion goes through the arm and back
        scene.send(at(PAN, 1.75 - 2.0 * math.sin(math.pi * k / 150)))
    assert (scene.command, scene.state) == (ZERO, "gap")
    assert "shoulder_pan jumped 1.750 rad" in scene.governor.explain()
    assert "has not jumped back" in scene.governor.explain()


def test_someone_who_brings_such_a_source_to_the_arm_and_waits_gets_it_back():
    scene = Scene().engaged()
    for k in range(60):
        scene.send(at(PAN, 1.75 * (1 - k / 59)))
    assert scene.hold(at(PAN, 0.03), 0.5)[-1].reason
    assert scene.hold(at(PAN, 0.03), 2.0)[-1].output == at(PAN, 0.03)


@pytest.mark.parametrize(
    ("step", "after_a_second", "at_last"),
    [(0.3, 0.3, 0.3), (0.6, 0.6, 0.6), (0.9, 0.0, 0.9), (1.1, 0.0, 0.0)],
)
def test_what_a_step_at_30_hz_leads_to(step, after_a_second, at_last):
    scene = Scene().engaged()
    scene.hold(at(PAN, step), 0.95)
    assert scene.command[PAN] == after_a_second
    scene.hold(at(PAN, step), 2.0)
    assert scene.command[PAN] == at_last


@pytest.mark.parametrize(("roll", "reason"), [(2.5, None), (3.0, "gap")])
def test_a_roll_that_is_only_twisted_inside_its_range_is_no_gap(roll, reason):
    assert Scene().send(at(ROLL, roll)).reason == reason


def test_engage_takes_the_arm_to_a_source_that_goes_on_moving():
    scene = Scene(start=START, follower="servo")
    waving = [
        at(PAN, 0.5 + 0.6 * math.sin(k / 8), at(LIFT, 0.3 * math.cos(k / 5))) for k in range(180)
    ]
    assert reasons([scene.send(frame) for frame in waving[:10]])[-1] == "gap"
    scene.request("engage")
    for frame in waving[10:50]:
        scene.send(frame)
    check_speed(scene.times, scene.outputs, [1.0] + [5.0] * 5)
    assert [scene.send(frame) for frame in waving[50:]][-1].state == "following"


def test_a_flipped_pose_that_comes_back_far_away_is_caught_up_with():
    scene = Scene(start=at(PAN, -0.6), follower="servo")
    tool_pose = scene.governor.config.kinematics.tool_pose
    for k in range(150):
        (x, y, z), turn = tool_pose(at(PAN, min(-0.6 + 0.02 * k, 0.6)))
        decision = scene.send_pose(((x, y, z + 0.2 * (10 <= k < 60)), turn))
        assert scene.governor.config.kinematics.tool_pose(scene.command).position[2] < z + 0.03
    assert (decision.state, scene.command[PAN]) == ("following", pytest.approx(0.6, abs=0.01))


# A leader and a planner

GOAL = at(GRIPPER, 0.5, at(PAN, 0.8))


def after_a_goal(parameters=None):
    scene = Scene(parameters, follower="servo")
    scene.hold(ZERO, 1.2)
    assert scene.play([(1.5, GOAL)]).reason is None
    scene.hold(ZERO, 5.0)
    return scene


@pytest.mark.parametrize("parameters", [{}, {"trajectory_priority": 1}])
def test_a_leader_that_lies_still_gives_way_to_a_goal_and_the_arm_then_stays(parameters):
    scene = after_a_goal(parameters)
    assert scene.command == GOAL
    assert "the joint input lies still; move it to take the arm back" in scene.governor.explain()


def test_it_takes_the_arm_back_by_moving_near_it():
    scene = after_a_goal()
    for k in range(60):
        scene.send(at(PAN, 0.01 * k))
    assert (scene.state, scene.command) == ("following", at(PAN, 0.59))


def test_but_not_from_far_away():
    scene = after_a_goal()
    for k in range(30):
        scene.send(at(PAN, -0.3 - 0.02 * k))
    assert (scene.state, scene.command) == ("gap", GOAL)


def test_a_leader_in_use_keeps_the_arm():
    scene = Scene().engaged()
    scene.sweep(PAN, 0.5)
    assert scene.play([(1.5, GOAL)]).reason == "other_source"


def test_a_jump_onto_the_arm_leaves_nothing_to_fade_in():
    scene = Scene({"stall_error": 0.0, "max_lead": 0.0}, follower=None).engaged()
    scene.sweep(PAN, 0.9)
    scene.wait(0.1)
    scene.hold(ZERO, 1.2)
    assert scene.command == ZERO
    assert scene.send(at(PAN, -0.02)).band == "passed"


@pytest.mark.parametrize("flips", [2, 3, 4, 20])
def test_jumps_that_add_up_to_a_whole_turn_are_undone_wherever_the_leader_has_gone(flips):
    scene = Scene(start=at(PAN, -0.4)).engaged()
    for k in range(flips):
        assert scene.send(at(PAN, 2.1 if k % 2 else -2.1)).band == "rejected"
    for k in range(120):
        scene.send(at(PAN, 0.4 + 0.2 * math.sin(k / 10)))
    assert scene.state == "following"
