"""`max_linear_velocity` bounds every link for every input, and leaves light joints free."""

import itertools

import pytest
from promises.parameters import Parameters
from promises.workspace import travel
from scene import ELBOW, FRAME, LIFT, PAN, ROLL, UNFADED, ZERO, Scene, at, bands, configured

STRETCHED = [-1.5, 0.9, -1.4, 0.0, 0.0, 0.0]
NO_TABLE = {"contact.table_height": -2.0}


def fastest_link(scene):
    """In m/s, over any half second of the outputs."""
    steps = [travel(Parameters({}), a, b) for a, b in itertools.pairwise(scene.outputs)]
    timed = list(zip(scene.times[1:], steps, strict=True))
    return max(sum(s for t, s in timed if began < t <= began + 0.5) for began in scene.times) / 0.5


@pytest.mark.parametrize("way", ["joints", "array", "trajectory"])
@pytest.mark.parametrize("limit", [0.4, 1.0])
def test_an_outstretched_arm_swings_no_faster(way, limit):
    scene = Scene({"max_linear_velocity": limit, **NO_TABLE}, STRETCHED)
    send = scene.send_array if way == "array" else scene.send
    if way == "trajectory":
        scene.play([(0.0, STRETCHED), (0.7, at(PAN, 1.5, STRETCHED))])
    else:
        for k in range(-5, 60):
            send(at(PAN, min(-1.5 + 4.5 * FRAME * max(k, 0), 1.5), STRETCHED))
    scene.wait(0.8)
    assert fastest_link(scene) == pytest.approx(limit, rel=0.1)
    assert scene.tally.counts().get("clamped.links.velocity") or way == "trajectory"


def test_a_wrist_rolls_at_45_rad_s_untouched():
    scene = Scene(start=at(ROLL, -2.5), follower="ideal").engaged()
    assert bands(scene.sweep(ROLL, 2.5, speed=4.5)) == {"passed"}


def test_a_step_is_shortened_as_a_whole():
    decision = Scene(UNFADED).engaged().send([0.15, -0.1, -0.05, 0.0, 0.0, 0.0])
    assert decision.clamps == [("links", "velocity")]
    share = decision.output[PAN] / 0.15
    assert [decision.output[LIFT], decision.output[ELBOW]] == pytest.approx(
        [-0.1 * share, -0.05 * share]
    )
    assert travel(Parameters({}), ZERO, decision.output) == pytest.approx(FRAME, rel=0.01)


def test_an_arm_with_no_model_in_space_keeps_3_rad_s():
    assert configured({}).settings.joint["shoulder_pan"].max_velocity == 5.0
    settings = configured({"joints": ["a", "b"], "gripper_joint": ""}).settings
    assert [joint.max_velocity for joint in settings.joint.values()] == [3.0, 3.0]
