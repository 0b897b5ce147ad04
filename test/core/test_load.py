"""An arm that carries something. Its command leads it by the sag, and is never lowered."""

import pytest
from scene import ELBOW, GRIPPER, LIFT, PAN, ZERO, Scene, at, bands

RAISED = at(LIFT, -0.3)  # a smaller angle lifts the arm


def laden(sag):
    """The lift has been handed a load, which bends it by `sag`."""
    scene = Scene(start=RAISED).engaged()
    for k in range(1, 11):
        scene.sag = at(LIFT, -sag * k / 10)
        scene.send(RAISED)
    scene.hold(RAISED, 1.0)
    return scene


@pytest.mark.parametrize("sag", [0.12, 0.25, 0.35])
def test_a_load_is_held_and_lifted_untouched(sag):
    scene = laden(sag)
    assert bands(scene.hold(RAISED, 5.0) + scene.sweep(LIFT, -0.5, speed=0.3)) == {"passed"}
    assert scene.happened("stall") == []
    assert "doubt" not in " ".join(scene.happened("state"))


def times_out(scene):
    scene.wait(1.5)
    scene.hold(RAISED, 0.5)


def is_stopped(scene):
    scene.request("stop")
    scene.wait(1.5)
    scene.request("reset")
    scene.hold(RAISED, 0.5)


def loses_its_feedback(scene):
    scene.feeding = False
    scene.wait(0.7)
    scene.feeding = True
    scene.hold(RAISED, 0.5)


def is_doubted(scene):
    for elbow in (1.0, 0.0) * 3:
        scene.wait(0.001)
        scene.feed(at(ELBOW, elbow, scene.measured))
    assert scene.state == "doubt"
    scene.hold(RAISED, 1.0)


def is_configured_anew(scene):
    scene.change({"autostart": not scene.parameters.get("autostart", True)})
    scene.hold(RAISED, 0.5)


def gets_a_goal_for_its_gripper(scene):
    scene.wait(1.1)
    scene.play([(0.3, [scene.command[GRIPPER] + 0.1])], ["gripper"])
    scene.wait(1.5)


@pytest.mark.parametrize("sag", [0.12, 0.3])
@pytest.mark.parametrize(
    "event",
    [
        times_out,
        is_stopped,
        loses_its_feedback,
        is_doubted,
        is_configured_anew,
        gets_a_goal_for_its_gripper,
    ],
)
def test_nothing_lowers_it(sag, event):
    scene = laden(sag)
    since = len(scene.outputs)
    for _ in range(3):
        event(scene)
    assert {output[LIFT] for output in scene.outputs[since:]} == {RAISED[LIFT]}


def test_a_lift_against_a_ceiling_is_let_down_to_what_carries_the_arm():
    scene = Scene(follower="servo").engaged()
    scene.servos.obstacles[LIFT] = (-0.2, 2.0)
    scene.sweep(LIFT, -0.7)
    scene.hold(at(LIFT, -0.7, ZERO), 3.0)
    assert scene.measured[LIFT] - scene.command[LIFT] < 0.07


@pytest.mark.parametrize("joint", [PAN, LIFT])
def test_a_pull_that_gravity_does_not_explain_is_learnt_and_then_held(joint):
    scene = Scene().engaged()
    scene.sag = at(joint, 0.1)  # as from a cable, or on an arm that hangs upside down
    scene.hold(ZERO, 3.0)
    assert min(output[joint] for output in scene.outputs) > -0.3
    assert bands(scene.hold(ZERO, 5.0)) == {"passed"}
