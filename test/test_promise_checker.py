"""The checker itself: each trace passes as the governor made it, and fails once it is doctored."""

# ruff: noqa: E501 - tables, one case to a line

import dataclasses
import math
from pathlib import Path

import numpy as np
import pytest
from promises import check_speed
from promises.workspace import guarded_points
from scene import ELBOW, GRIPPER, JOINTS, LIFT, PAN, ZERO, Scene, at, configured


def sent(positions, **fields):
    return {"positions": positions, "output": positions, **fields}


def passed(positions):
    return sent(positions, band="passed", reason=None, clamps=())


def clamped(positions, cause="velocity"):
    return sent(positions, band="clamped", reason=None, clamps=[("shoulder_pan", cause)])


def following(**options):
    return Scene(**options).engaged()


def ahead():
    """The source is 0.78 rad ahead of an arm that has not stood for long enough to stall."""
    scene = following(follower=None)
    scene.sweep(PAN, 0.78, speed=2.9)
    return scene


def ahead_after_a_spike():
    scene = ahead()
    assert scene.send(at(PAN, 1.8), 0.001).reason == "jump"
    return scene


def pushing():
    """The next sample finds the pan stalled."""
    scene = following(follower=None)
    scene.sweep(PAN, 0.6, speed=2.9)
    scene.wait(0.2)
    scene.feeding = False
    scene.wait(0.4)
    return scene


def after(*request):
    def scene():
        made = following()
        made.request(*request)
        return made

    return scene


def moved_while_idle():
    scene = following(follower=None)
    scene.wait(1.1)
    scene.measured = at(PAN, 0.3)
    scene.wait(0.05)
    return scene


def rejected_on_the_way():
    scene = following()
    scene.send(at(PAN, 0.3))
    scene.send(at(PAN, math.nan), 0.0)
    return scene


def heartbeat_lapsed():
    scene = after("enable", True)()
    scene.wait(0.6)
    return scene


def feedback_lost():
    scene = following()
    scene.feeding = False
    scene.wait(0.6)
    return scene


def frame(position, after=0.001):
    return "joint_command", lambda scene: scene.send(at(PAN, position), after)


def sample(position):
    return "feedback", lambda scene: scene.feed(at(PAN, position))


TICK = "tick", lambda scene: scene.wait(0.01)
STOP = "stop", lambda scene: scene.request("stop")
GRIP = "gripper_command", lambda scene: scene.send_gripper(0.01)
TABLE = "gripper_link and table", "contact"
NUDGE = at(PAN, 0.001)

# A scene, what happens next, the doctored answer to that, and the complaint.
# fmt: off
DOCTORED = {
    "an uncaused jump to the arm": (ahead, frame(0.78), clamped(ZERO, "engage"), "6: .* its target is 0.78"),
    "a spike is no cause for one": (ahead_after_a_spike, frame(0.78), clamped(ZERO, "engage"), "6: .* its target is 0.78"),
    "the same jump as a back-off": (ahead, sample(0.0), sent(ZERO), "2: .* is not blocked"),
    "the same jump on a tick": (ahead, TICK, sent(ZERO), "6: .* its target is 0.78"),
    "a back-off with no contact": (ahead, frame(0.78), clamped(at(PAN, 0.3), "push"), "6: .* its target is 0.78"),
    "a back-off of a joint that does not push": (ahead, frame(0.78), {**clamped(at(PAN, 0.3)), "clamps": [TABLE]}, "6: .* its target is 0.78"),
    "a clamped frame runs away": (following, frame(0.3), clamped(at(PAN, -0.002)), "6: .* its target is 0.3"),
    "a clamped frame overshoots": (following, frame(0.01), clamped(at(PAN, 0.02)), "6: .* its target is 0.01"),
    "a clamped frame moves another joint": (following, frame(0.3), clamped(at(LIFT, 0.01)), "6: shoulder_lift"),
    "too fast": (following, frame(0.34), passed(at(PAN, 0.34)), "2: .* too fast"),
    "a jump gets in": (following, frame(0.8), clamped(NUDGE), "3: a jump"),
    "a passed frame is off by a bit": (following, frame(0.001), passed(at(PAN, math.nextafter(0.001, 0))), "1: .* passed"),
    "a passed frame is withheld": (following, frame(0.001), passed(None), "1: .* not sent"),
    "a limit that is not there": (following, frame(0.002), clamped(NUDGE, "position"), "1: .* within its limits"),
    "an unchanged frame counts as clamped": (following, frame(0.001), clamped(NUDGE), "7: an unchanged"),
    "clamped without a cause": (following, frame(0.3), {"clamps": ()}, "7: counted as clamped"),
    "a tick is counted": (following, TICK, {"band": "passed"}, "7: only frames"),
    "a rejected frame moves": (following, frame(1.5), sent(NUDGE), "3: a rejected"),
    "motion after a rejection": (rejected_on_the_way, TICK, sent(at(PAN, 0.11)), "6: motion without"),
    "a wild reading moves": (following, sample(1.5), sent(NUDGE), "3: a bad reading"),
    "a back-off pushes harder": (pushing, sample(0.0), sent(at(PAN, 0.65)), "2: .* away from the arm"),
    "an engage from the old command": (moved_while_idle, frame(0.001), passed(NUDGE), "4: .* engages at 0.001"),
    "an engage at full speed": (Scene, frame(0.2), clamped(at(PAN, 0.1)), "4: .* engages at 0.1"),
    "a short output": (following, frame(0.001), sent(ZERO[:5]), "5: not the controller's length"),
    "NaN": (following, frame(0.3), sent(at(PAN, math.nan)), "5: not finite"),
    "a stop moves": (following, STOP, sent(NUDGE), "6: a stop"),
    "the gripper's topic moves the arm": (Scene, GRIP, sent(at(GRIPPER, 0.001, NUDGE)), "6: shoulder_pan"),
    "stopped": (after("stop"), frame(0.001), passed(NUDGE), "6: .* while stopped"),
    "emergency stop": (after("estop", True), frame(0.001), passed(NUDGE), "6: .* while stopped"),
    "inactive": (after("deactivate"), frame(0.001), passed(NUDGE), "6: .* while inactive"),
    "blocked": (after("block", "why"), frame(0.001), passed(NUDGE), "6: .* or blocked"),
    "enable is false": (after("enable", False), frame(0.001), passed(NUDGE), "6: .* not enabled"),
    "enable is late": (heartbeat_lapsed, frame(0.001), passed(NUDGE), "6: .* not enabled"),
    "a tick while enable is late": (heartbeat_lapsed, TICK, sent(ZERO), "6: .*not enabled"),
    "no feedback": (feedback_lost, frame(0.001), passed(NUDGE), "6: .* without feedback"),
}
# fmt: on


@pytest.mark.parametrize("case", DOCTORED)
def test_a_doctored_answer_is_noticed(case):
    make, (entry, act), fields, complaint = DOCTORED[case]
    act(make())
    scene = make()
    honest = getattr(scene.governor.unwatched, entry)
    setattr(scene.governor.unwatched, entry, lambda *a: dataclasses.replace(honest(*a), **fields))
    with pytest.raises(AssertionError, match=complaint):
        act(scene)


def sweep(joint, to, speed=1.0):
    return lambda scene: scene.engaged().sweep(joint, to, speed)


def one_frame(position):
    return lambda scene: scene.send(at(PAN, position))


def one_slow_push(scene):
    scene.follower = None
    scene.hold(ZERO, 0.5)
    scene.sweep(PAN, 0.3)


def approach(scene):
    scene.hold(at(PAN, 0.9), 0.5)


BOX = {
    f"workspace.keep_out.box.{side}": value
    for side, value in zip(
        ("x_min", "x_max", "y_min", "y_max", "z_min", "z_max"),
        (0.2, 0.5, 0.1, 0.2, 0.0, 0.5),
        strict=True,
    )
}
WRIST = {"transmission.wrist.joints": ["wrist_flex", "wrist_roll"]}

# The parameters as given, those that the governor runs with instead, a motion, and the complaint.
# fmt: off
MISCONFIGURED = {
    "velocity": ({}, {"max_joint_velocity": 7.0}, sweep(4, 2.7, 7.0), "2: wrist_roll .* too fast"),
    "the links' speed": ({"max_linear_velocity": 0.3}, {}, sweep(PAN, 1.0, 2.0), "2: the links go too fast"),
    "the standing lead": ({"stall_error": 0.1}, {}, one_slow_push, "5: it leads a joint that stands"),
    "a joint's velocity": ({"joint.elbow_flex.max_velocity": 0.5}, {}, sweep(ELBOW, 0.5), "2: elbow_flex"),
    "position": ({}, {"joint.shoulder_pan.max_position": 2.0}, sweep(PAN, 2.0), "5: .* past its limit"),
    "ramp": ({}, {"engage_time": 0.1}, approach, "4: .* approaches too fast"),
    "lead": ({"max_lead": 0.05}, {}, sweep(PAN, 0.2, 2.0), "5: .* max_lead"),
    "enable": ({"require_enable": True}, {}, one_frame(0.0), "6: .* not enabled"),
    "shadow": ({"shadow": True}, {}, one_frame(0.0), "6: output in shadow"),
    "floor": ({"workspace.floor.height": 0.1}, {}, sweep(LIFT, 0.8), "5: .* workspace.floor"),
    "margin": ({"workspace.floor.height": 0.1, "workspace.floor.margin": 0.001}, {"workspace.floor.height": 0.1, "workspace.whole_bodies": False}, sweep(LIFT, 0.8), "5: .* workspace.floor"),
    "keep-in": ({"workspace.keep_in.y_min": -0.1}, {}, sweep(PAN, 0.6), "5: .* workspace.keep_in.y_min"),
    "keep-out": (BOX, {}, sweep(PAN, -0.6), "5: .* workspace.keep_out.box"),
    "reversed": ({"joint.shoulder_pan.reversed": True}, {}, sweep(PAN, 0.1), "5: the controller is sent"),
    "reduction": ({"joint.shoulder_pan.reduction": 2.0}, {}, sweep(PAN, 0.1), "5: the controller is sent"),
    "offset": ({"joint.shoulder_pan.offset": 0.01}, {}, one_frame(0.0), "5: the controller is sent"),
    "differential": (WRIST, {}, sweep(3, 0.1), "5: the controller is sent"),
    "four-bar": ({**WRIST, "transmission.wrist.kind": "four_bar"}, WRIST, sweep(4, 0.1), "5: the controller is sent"),
    "input map": ({"joint.shoulder_pan.input_reversed": True}, {}, one_frame(0.1), "6: .* its target is -0.1"),
}
# fmt: on


@pytest.mark.parametrize("case", MISCONFIGURED)
def test_limits_come_from_the_parameters_and_not_from_the_governor(case):
    given, in_force, act, complaint = MISCONFIGURED[case]
    follower = None if case == "lead" else "ideal"
    act(Scene(given, follower=follower))
    with pytest.raises(AssertionError, match=complaint):
        act(Scene(given, follower=follower, config=configured(in_force)))


def test_the_checkers_arm_is_the_governors():
    for pose in np.random.default_rng(1).uniform(-1.5, 1.5, (5, 6)):
        tool = Scene(start=pose.tolist()).governor.tool_pose().position
        assert guarded_points(JOINTS, pose[None])[-1, 0] == pytest.approx(tool, abs=1e-9)


def test_the_speed_bound_spans_any_number_of_outputs():
    times = [0.01 * k for k in range(100)]
    check_speed(times, [[3.0 * time] for time in times], [3.0])
    with pytest.raises(AssertionError, match="joint 0"):
        check_speed(times, [[3.4 * time] for time in times], [3.0])


def test_the_checker_imports_nothing_from_the_product():
    sources = list((Path(__file__).parent / "promises").glob("*.py"))
    assert sources
    assert not [source.name for source in sources if "so101_governor" in source.read_text()]
