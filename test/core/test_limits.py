"""Limits plug in: one function and one line, and every way to move the arm then obeys it."""

import re
from pathlib import Path

import pytest
from scene import GRIPPER, JOINT_SPEED, LIFT, PAN, ZERO, Scene, at, configured

from so101_governor import Cause
from so101_governor.core import limits
from so101_governor.core.limits import JOINT_LIMITS
from so101_governor.core.motion import Motion
from so101_governor.core.state import Target

CONTRIBUTING = Path(__file__).parents[2] / "CONTRIBUTING.md"


def narrow_pan(config, state, target):
    return {PAN: (-0.05, 0.05, Cause.LEAD)}


@pytest.mark.parametrize("parameters", [{}, {"output_rate": 100}])
@pytest.mark.parametrize("way", ["joints", "array", "pose", "one frame"])
def test_a_limit_in_the_list_binds_every_input(monkeypatch, way, parameters):
    monkeypatch.setattr(limits, "JOINT_LIMITS", (narrow_pan, *JOINT_LIMITS))
    scene = Scene(parameters)
    pose = scene.governor.config.kinematics.tool_pose(at(PAN, 0.2))
    send = {"array": scene.send_array, "pose": lambda _: scene.send_pose(pose)}.get(way, scene.send)
    for _ in range(1 if way == "one frame" else 20):
        send(at(PAN, 0.2))
    scene.wait(0.5)
    assert max(output[PAN] for output in scene.outputs) == 0.05


def test_it_binds_backing_off_too(monkeypatch):
    def no_way_back(config, state, target):
        return {PAN: (0.3, 2.0, Cause.POSITION)}

    scene = Scene(follower=None).engaged()
    scene.sweep(PAN, 0.5, speed=2.5)
    monkeypatch.setattr(limits, "JOINT_LIMITS", (no_way_back, *JOINT_LIMITS))
    scene.change({})
    scene.wait(0.7)
    assert (scene.state, scene.command) == ("stalled", at(PAN, 0.3))


def test_the_limit_in_the_guide_works_as_the_guide_says(monkeypatch):
    code = {}
    exec(re.search(r"(?s)```python\n(.*?)```", CONTRIBUTING.read_text())[1], code)
    monkeypatch.setattr(limits, "JOINT_LIMITS", (code["slow_closing"], *JOINT_LIMITS))
    scene = Scene(start=at(GRIPPER, 1.0)).engaged()
    assert scene.send(at(GRIPPER, 1.1)).band == "passed"
    closing = scene.send(at(GRIPPER, 1.0))
    assert closing.output[GRIPPER] == pytest.approx(1.1 - 1 / 30, abs=1e-5)
    assert scene.tally.counts()["clamped.gripper.velocity"] == 1


def standing_at(start):
    arm = Motion(configured(JOINT_SPEED | {"engage_time": 0}), [])
    arm.engage(start, 0.0)
    return arm


def test_a_straight_step_is_slowed_as_a_whole_but_not_for_an_end_stop():
    goal = [0.6, -0.2, 0.0, 0.0, 0.1, -0.3]
    decision = standing_at(at(GRIPPER, -0.1)).step(Target(goal, 0.1, 1.0, in_line=range(6)))
    assert decision.output == pytest.approx([0.3, -0.1, 0.0, 0.0, 0.05, -0.137], abs=1e-3)
    assert decision.clamps == [("gripper", "position"), ("shoulder_pan", "velocity")]


def test_a_step_that_a_later_path_limit_bends_still_keeps_the_earlier_one(monkeypatch):
    def lift_before_pan(config, state, target, end):
        if end[PAN] > end[LIFT]:
            return state.command, ("order", Cause.WORKSPACE)

    def no_lift(config, state, target, end):
        return at(LIFT, 0.0, end), ("lift", Cause.WORKSPACE)

    config, state = configured({}), standing_at(ZERO).state
    target = Target([0.1, 0.1, 0, 0, 0, 0], 0.1, 1.0)
    monkeypatch.setattr(limits, "PATH_LIMITS", (lift_before_pan, no_lift))
    end, clamps = limits.propose(config, state, target)
    assert (list(end), [subject for subject, _ in clamps]) == (ZERO, ["lift", "order"])


def test_the_state_has_the_speed_of_the_last_step_until_an_engage():
    arm = standing_at(ZERO)
    arm.step(Target(at(LIFT, -0.1), 0.05, 1.0))
    assert (arm.state.velocity, arm.state.time) == (tuple(at(LIFT, -2.0)), 1.0)
    arm.engage(ZERO, 2.0)
    assert (arm.state.velocity, arm.state.time) == (tuple(ZERO), 2.0)


@pytest.mark.parametrize("field", ["output", "positions"])
def test_a_caller_may_convert_a_decision_in_place(field):
    scene = Scene(start=at(PAN, 0.6)).engaged()
    getattr(scene.send(at(PAN, 0.6)), field)[PAN] *= 57.3
    assert scene.send(at(PAN, 0.6)).output == at(PAN, 0.6)
    getattr(scene.request("stop"), field)[PAN] *= 57.3
    scene.request("reset")
    assert scene.send(at(PAN, 0.6)).output == at(PAN, 0.6)


@pytest.mark.parametrize("parameters", [{}, {"output_rate": 100}])
def test_moving_says_whether_ticks_have_work(parameters):
    scene = Scene(parameters)
    assert not scene.governor.moving
    for send in (lambda: scene.send(at(PAN, 0.2)), lambda: scene.send_gripper(0.2, after=1.0)):
        send()
        assert scene.governor.moving
        scene.wait(0.1)
        assert scene.governor.moving
        scene.wait(0.6)
        assert not scene.governor.moving
    scene.send_gripper(1.7)
    scene.send_gripper(float("nan"))
    assert not scene.governor.moving
