"""How the goals of the action servers end."""

import re

import pytest
from scene import GRIPPER, JOINTS, LIFT, PAN, ROLL, TICK, ZERO, Scene, at
from trajectories import line, trip

from so101_governor.session.goals import Code, GripperGoal, Tolerances, TrajectoryGoal, refusal

PATH, GOAL = Code.PATH_TOLERANCE_VIOLATED, Code.GOAL_TOLERANCE_VIOLATED


def follow(scene, points, names=JOINTS, path=None, goal=None, goal_time=0.0):
    assert refusal(scene.play(points, names), names, JOINTS) is None
    tolerances = Tolerances(path or {}, goal or {}, goal_time)
    return TrajectoryGoal(scene.governor, names, tolerances, scene.now)


def grip(scene, position):
    assert scene.play([(0.0, [position])], ["gripper"]).reason is None
    return GripperGoal(scene.governor, ["gripper"], scene.now)


def ending(scene, goal, most=10.0):
    """Return the result, or None if there is none within `most` seconds, and how long it took."""
    began = scene.now
    while not (result := goal.poll(scene.now)) and scene.now - began < most:
        scene.wait(TICK)
    return result, scene.now - began


def test_a_goal_succeeds_when_the_arm_has_stopped_at_its_end():
    scene = Scene(follower="servo")
    result, _ = ending(scene, follow(scene, line(at(ROLL, 1.5), 0.5)))
    assert result.code == Code.SUCCESSFUL
    assert scene.measured[ROLL] == pytest.approx(1.5, abs=0.005)


def test_feedback_is_in_the_goals_order():
    scene = Scene()
    scene.sag = at(PAN, 0.05)
    goal = follow(scene, [(2.0, [0.8, 0.4])], ["wrist_roll", "shoulder_pan"])
    assert ending(scene, goal, most=1.0)[0] is None
    assert goal.names == ["wrist_roll", "shoulder_pan"]
    assert goal.desired == pytest.approx([0.4, 0.2], abs=0.01)
    assert goal.actual == pytest.approx([0.4, 0.15], abs=0.01)
    assert goal.playback.elapsed == pytest.approx(1.0, abs=0.03)


@pytest.mark.parametrize(
    ("sag", "options", "code", "seconds"),
    [
        (0.06, {}, Code.SUCCESSFUL, 1.1),
        (0.12, {}, Code.SUCCESSFUL, 1.45),
        (0.2, {}, GOAL, 3.0),
        (0.2, {"goal": {"shoulder_lift": -1.0}}, Code.SUCCESSFUL, 1.1),
        (0.12, {"goal": {"shoulder_lift": 0.1}, "goal_time": 0.5}, GOAL, 1.5),
        (0.12, {"goal": {"elbow_flex": 0.1, "nothing": 0.1}}, Code.SUCCESSFUL, 1.45),
        (0.12, {"path": {"shoulder_lift": 0.1}}, PATH, 0.0),
        (0.12, {"path": {"shoulder_lift": 0.13}}, Code.SUCCESSFUL, 1.45),
    ],
)
def test_tolerances(sag, options, code, seconds):
    scene = Scene()
    scene.sag = at(LIFT, -sag)
    result, took = ending(scene, follow(scene, line(at(PAN, 0.3), 1.0), **options))
    assert (result.code, took) == (code, pytest.approx(seconds, abs=0.05))
    if code != Code.SUCCESSFUL:
        assert re.match(
            r"shoulder_lift is at 0.[12]\d\d rad and should be at 0.000", result.message
        )


def test_time_that_a_limit_took_does_not_count_against_the_goal():
    scene = Scene({"max_joint_velocity": 0.5})
    result, took = ending(scene, follow(scene, line(at(PAN, 1.0), 0.5), goal_time=0.2))
    assert (result.code, took) == (Code.SUCCESSFUL, pytest.approx(2.1, abs=0.1))


@pytest.mark.parametrize("when", [0.2, 0.52], ids=["playing", "settling"])
def test_a_stop_aborts_it_with_the_governors_reason(when):
    scene = Scene(follower="servo")
    goal = follow(scene, line(at(PAN, 0.2), 0.5))
    assert ending(scene, goal, most=when)[0] is None
    scene.request("stop")
    assert goal.poll(scene.now)[:2] == (PATH, f"stopped: {scene.governor.explain()}")


def test_a_leader_that_takes_over_aborts_it():
    scene = Scene({"joint_priority": 1})
    goal = follow(scene, trip(3.0))
    scene.send(ZERO)
    assert goal.poll(scene.now)[:2] == (PATH, "the joint input has taken the arm")


def test_a_stall_aborts_it_and_names_the_joint():
    scene = Scene(follower="servo")
    scene.servos.obstacles = {PAN: (-1.0, 0.1)}
    result, _ = ending(scene, follow(scene, line(at(PAN, 1.5), 3.0)))
    assert result.code == PATH
    assert "held at a limit: shoulder_pan (stall); stalled: shoulder_pan stalled" in result.message


def test_a_good_goal_preempts_and_a_bad_one_does_not():
    scene = Scene()
    first = follow(scene, trip(3.0))
    scene.play([])
    assert first.poll(scene.now) is None
    second = follow(scene, [(1.0, at(PAN, 0.2))])
    assert first.poll(scene.now)[:2] == (Code.INVALID_GOAL, "preempted by a new trajectory")
    assert ending(scene, second)[0].code == Code.SUCCESSFUL


def test_a_trajectory_that_someone_else_cancels_is_no_success():
    scene = Scene()
    goal = follow(scene, trip(3.0))
    scene.request("cancel_trajectory", JOINTS)
    assert goal.poll(scene.now).code == Code.INVALID_GOAL


@pytest.mark.parametrize(
    ("names", "late", "code", "reason"),
    [
        (["elbow"], None, Code.INVALID_JOINTS, "malformed: "),
        (["wrist_roll"], 5.0, Code.OLD_HEADER_TIMESTAMP, "stale: "),
        (["shoulder_pan"], None, Code.INVALID_GOAL, "gap: "),
    ],
)
def test_a_rejected_goal_gets_the_controllers_code(names, late, code, reason):
    result = refusal(Scene().play([(0.0, [2.0]), (1.0, [2.0])], names, late=late), names, JOINTS)
    assert result.code == code
    assert result.message.startswith(reason)


def test_a_plan_and_a_gripper_goal_succeed_together():
    scene = Scene(follower="servo")
    plan = follow(scene, [(3.0, [0.9])], ["shoulder_pan"])
    result, _ = ending(scene, grip(scene, 1.0))
    assert (result.code, result.stalled) == (Code.SUCCESSFUL, False)
    assert scene.measured[GRIPPER] == pytest.approx(1.0, abs=0.02)
    assert plan.poll(scene.now) is None
    assert ending(scene, plan)[0].code == Code.SUCCESSFUL


def test_a_gripper_that_closes_on_something_succeeds_and_keeps_a_bounded_grip():
    scene = Scene(start=at(GRIPPER, 1.0), follower="servo")
    scene.servos.obstacles = {GRIPPER: (0.7, 2.0)}
    result, _ = ending(scene, grip(scene, 0.0))
    assert (result.code, result.stalled) == (Code.SUCCESSFUL, True)
    scene.wait(2.0)
    plan = follow(scene, [(1.0, [0.5])], ["shoulder_pan"])
    assert ending(scene, plan)[0].code == Code.SUCCESSFUL
    assert 0.39 < scene.command[GRIPPER] < 0.6


def test_a_plan_that_grips_is_not_held_to_the_grippers_position():
    scene = Scene(start=at(GRIPPER, 1.0), follower="servo")
    scene.servos.obstacles = {GRIPPER: (0.7, 2.0)}
    assert ending(scene, follow(scene, [(1.0, ZERO)]))[0].code == Code.SUCCESSFUL


def test_a_gripper_goal_is_preempted_by_the_next_and_aborted_by_a_stop():
    scene = Scene(follower="servo")
    first, second = grip(scene, 1.0), grip(scene, 0.5)
    assert first.poll(scene.now).code == Code.INVALID_GOAL
    scene.request("stop")
    assert second.poll(scene.now).code == PATH


def test_each_end_of_a_goal_says_what_it_is():
    scene = Scene(start=at(GRIPPER, 1.0), follower="servo")
    scene.servos.obstacles = {GRIPPER: (0.7, 2.0)}
    said = [ending(scene, grip(scene, to))[0].message for to in (1.1, 0.5)]
    said.append(ending(scene, follow(scene, [(0.5, [0.1])], ["shoulder_pan"]))[0].message)
    goal = follow(scene, [(0.5, [0.3])], ["shoulder_pan"])
    cancelled = scene.request("cancel_trajectory", ["shoulder_pan", "gripper"])
    assert [*said, goal.poll(scene.now).message] == [
        "the goal is reached",
        "the gripper has stopped short",
        "the goal is reached",
        "its trajectory was cancelled",
    ]
    # Replay reads the joints from this event.
    assert cancelled.events[0] == ("trajectory", "cancelled: shoulder_pan, gripper", True)


def test_a_goal_that_a_boundary_blocks_names_that_alone():
    scene = Scene({"workspace.keep_in.y_min": -0.05})
    result, _ = ending(scene, follow(scene, line(at(PAN, 0.6), 0.5)))
    assert result.code == PATH
    assert re.fullmatch(r"held at a limit: \S+ \(workspace\)", result.message)


def test_a_goal_for_all_joints_that_is_rejected_has_no_wrong_joints():
    assert refusal(Scene().play([]), JOINTS, JOINTS).code == Code.INVALID_GOAL


@pytest.mark.parametrize("by", ["limit", "obstacle"])
@pytest.mark.parametrize(
    ("options", "code"), [({}, GOAL), ({"goal": {"shoulder_pan": 0.2}}, Code.SUCCESSFUL)]
)
def test_a_goal_that_is_cut_short_fails_unless_its_own_tolerance_allows_that(by, options, code):
    scene = Scene(
        {"joint.shoulder_pan.max_position": 0.8} if by == "limit" else {}, follower="servo"
    )
    scene.servos.obstacles[PAN] = (-2.0, 0.8 if by == "obstacle" else 2.0)
    result, _ = ending(scene, follow(scene, line(at(PAN, 0.93), 1.0), **options))
    assert result.code == code
    assert code != GOAL or result.message.startswith(
        "cut short by a limit or an obstacle: shoulder_pan"
    )


@pytest.mark.parametrize(("to", "code"), [(0.0, Code.SUCCESSFUL), (1.5, GOAL)])
def test_a_gripper_may_shut_on_something_but_must_open_all_the_way(to, code):
    scene = Scene(start=at(GRIPPER, 0.6), follower="servo")
    scene.servos.obstacles[GRIPPER] = (0.4, 0.8)
    scene.play([(0.0, [to])], ["gripper"])
    result, _ = ending(scene, GripperGoal(scene.governor.unwatched, ["gripper"], scene.now))
    assert (result.code, result.stalled) == (code, True)
