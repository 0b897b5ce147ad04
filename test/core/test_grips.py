"""Grippers that hold something: the squeeze is limited, and nothing loosens it."""

import pytest
from scene import GRIPPER, Scene, at, bands

from so101_governor.model.servo import TICK


def gripping(past, parameters=None):
    """The gripper holds something at 0.8, and is told to go `past` further."""
    scene = Scene(parameters, at(GRIPPER, 1.2), follower="servo").engaged()
    scene.servos.obstacles[GRIPPER] = (0.8, 2.0)
    return scene, scene.hold(at(GRIPPER, 0.8 - past), 2.0)


def test_a_gripper_squeezes_by_max_squeeze_and_lets_go_at_full_speed():
    scene, decisions = gripping(0.9)
    squeeze = scene.command[GRIPPER]
    assert squeeze == pytest.approx(0.58, abs=TICK)
    assert (decisions[-1].clamps, decisions[-1].state) == ([("gripper", "squeeze")], "following")
    assert scene.send(at(GRIPPER, 1.5)).output[GRIPPER] == pytest.approx(squeeze + 5 / 30, abs=1e-5)
    assert scene.happened("stall") == scene.happened("stall_released") == []


@pytest.mark.parametrize(("past", "parameters"), [(0.22, {}), (0.9, {"max_squeeze": 0})])
def test_an_ordinary_grip_is_untouched_and_0_is_off(past, parameters):
    assert bands(gripping(past, parameters)[1][15:]) == {"passed"}


@pytest.mark.parametrize("past", [0.22, 0.9])
@pytest.mark.parametrize("hold", ["stop", "deactivate", "timeout", "lost feedback"])
def test_a_grip_is_kept_through_every_hold_and_engage(hold, past):
    scene, _ = gripping(past)
    grip, since = scene.command, len(scene.outputs)
    if hold in ("stop", "deactivate"):
        scene.request(hold)
    scene.feeding = hold != "lost feedback"
    scene.wait(1.5)
    scene.feeding = True
    scene.request("reset")
    scene.request("activate")
    scene.hold(at(GRIPPER, 0.8 - past), 0.5)
    assert {tuple(output) for output in scene.outputs[since:]} == {tuple(grip)}


@pytest.mark.parametrize("readings", [[0.55], [1.05], [0.9] * 5])
def test_a_grip_outlasts_a_bad_reading_and_an_object_that_springs_back(readings):
    scene, _ = gripping(0.22)
    grip, held = scene.command, scene.measured
    scene.wait(1.1)
    for reading in readings:
        scene.feed(at(GRIPPER, reading))
    scene.feed(held)
    scene.feed(held)
    assert scene.send(grip, after=0.0).output == grip


@pytest.mark.parametrize("side", [1, -1])
def test_a_gripper_that_was_only_on_its_way_does_not_jump_there_on_engage(side):
    scene = Scene(start=at(GRIPPER, 0.8), follower=None).engaged()
    scene.hold(at(GRIPPER, 0.8 + side * 0.9), 0.3)
    scene.request("deactivate")
    scene.request("activate")
    first = scene.send(at(GRIPPER, 0.8)).output[GRIPPER]
    assert first == pytest.approx(0.8 + side * (0.22 - 0.5 / 60))


def test_a_gripper_that_was_opened_by_hand_is_not_gripping():
    scene = Scene(start=at(GRIPPER, 0.5), follower=None).engaged()
    scene.request("deactivate")
    scene.measured = at(GRIPPER, 0.7)
    scene.wait(0.1)
    scene.request("activate")
    assert scene.send(at(GRIPPER, 0.7)).output == at(GRIPPER, 0.7)


@pytest.mark.parametrize("past", [0.9, 0.28, 0.22, 0.1])
def test_a_long_squeeze_never_lets_go(past):
    scene, _ = gripping(past)
    decisions = scene.hold(at(GRIPPER, 0.8 - past), 6.0)
    squeezes = [0.8 - decision.output[GRIPPER] for decision in decisions]
    assert squeezes == pytest.approx([min(past, 0.22)] * 180, abs=TICK)


@pytest.mark.parametrize("readings", [[0.3, 1.3] * 3, [float("nan")] * 5, [1.1, 1.1]])
def test_a_few_bad_readings_do_not_undo_a_grip(readings):
    scene, _ = gripping(0.9)
    grip, since = scene.command, len(scene.outputs)
    for reading in readings:
        scene.wait(0.001)
        scene.feed(at(GRIPPER, reading))
    scene.hold(at(GRIPPER, -0.1), 2.0)
    assert max(output[GRIPPER] for output in scene.outputs[since:]) <= grip[GRIPPER] + TICK
