"""Pushes that are too gentle or too fitful for `stall_error`, and too long for a servo."""

import pytest
from scene import FRAME, GRIPPER, LIFT, PAN, UNFADED, ZERO, Scene, at, bands

PUSHES = {
    "steady": lambda t: 0.30,
    "buzzing across stall_error": lambda t: 0.35 + 0.04 * (-1) ** round(t / 0.2),
    "replanning": lambda t: 0.5 * min(1.0, t % 0.8 / 0.25),
    "either way": lambda t: 0.25 * (-1) ** int(t / 0.5),
}


def pushing(push, seconds, parameters=None, joint=PAN):
    """Return the scene, and how far each command was from a joint that cannot move."""
    scene = Scene({**UNFADED, **(parameters or {})}, follower=None).engaged()
    errors = []
    for k in range(round(seconds / FRAME)):
        scene.send(at(joint, push(k * FRAME)))
        errors.append(abs(scene.command[joint]))
    return scene, errors


@pytest.mark.parametrize("push", PUSHES)
def test_a_joint_is_eased_after_two_seconds_whatever_its_command_does(push):
    scene, errors = pushing(PUSHES[push], 12.0)
    assert scene.happened("stall")
    assert max(errors[80:]) < 0.25  # one step, before the next sample eases it
    assert sum(errors[80:]) / len(errors[80:]) < 0.152


@pytest.mark.parametrize("side", [1, -1])
@pytest.mark.parametrize(("error", "stalls"), [(0.15, 0), (0.155, 1)])
def test_it_takes_over_015_rad_for_load_time(side, error, stalls):
    scene, _ = pushing(lambda t: side * error, 2.0)
    assert scene.state == "following"
    scene.hold(at(PAN, side * error), 0.15)
    assert (len(scene.happened("stall")), scene.command) == (stalls, at(PAN, side * 0.15))


@pytest.mark.parametrize(("share", "stalls"), [(0.4, False), (0.65, True)])
def test_it_goes_by_the_average(share, stalls):
    scene, _ = pushing(lambda t: 0.28 * (t % 1.0 < share), 6.0)
    assert bool(scene.happened("stall")) == stalls


def test_a_long_rest_excuses_nothing():
    _, errors = pushing(lambda t: 0.2 * (t > 20), 22.3)
    assert errors[-1] == 0.15


def test_a_joint_that_makes_headway_is_not_overloaded():
    scene = Scene(follower=None).engaged()
    for k in range(150):
        scene.measured = at(LIFT, 0.001 * k)
        scene.send(at(LIFT, 0.001 * k + 0.2))
    assert scene.happened("stall") == []


@pytest.mark.parametrize(("spared", "eased"), [(1.8, True), (2.2, False)])
def test_a_joint_that_has_been_spared_may_push_again(spared, eased):
    scene, _ = pushing(lambda t: 0.2, 2.5)
    scene.hold(at(PAN, 0.0), spared + 0.1)
    scene.hold(at(PAN, 0.2), 1.0)
    assert scene.command == at(PAN, 0.15 if eased else 0.2)


def test_one_that_moves_on_is_forgiven():
    scene, _ = pushing(lambda t: 0.2, 2.5)
    scene.measured = at(PAN, 0.025)
    scene.hold(at(PAN, 0.2), 1.0)
    assert (scene.state, scene.command) == ("following", at(PAN, 0.2))


def test_a_loaded_joint_is_left_alone():
    scene = Scene().engaged()
    scene.sag = at(LIFT, 0.12)
    assert bands(scene.hold(at(LIFT, 0.05), 10.0)) == {"passed"}


@pytest.mark.parametrize(("past", "ends_at"), [(0.9, 0.22), (0.28, 0.22), (0.22, 0.22), (0.1, 0.1)])
def test_a_long_squeeze_eases_to_a_grip_and_never_lets_go(past, ends_at):
    scene, errors = pushing(lambda t: past, 6.0, joint=GRIPPER)
    assert errors[45] == pytest.approx(min(past, 0.3))
    assert errors[70:] == pytest.approx([ends_at] * 110)
    assert (min(errors[10:]), scene.state) == (pytest.approx(ends_at), "following")


@pytest.mark.parametrize(
    ("joint", "off"), [(PAN, "load_time"), (PAN, "stall_error"), (GRIPPER, "max_squeeze")]
)
def test_0_is_off(joint, off):
    assert pushing(lambda t: 0.28, 4.0, {off: 0}, joint)[1][-1] == 0.28


def test_a_push_that_lets_go_at_every_second_sample_is_eased_too():
    scene = Scene({"calm_shaking": False, "fade_seams": False}, follower=None).engaged()
    scene.feeding = False
    scene.feed(ZERO)
    for k in range(75):
        scene.send(at(PAN, 0.22 if k % 2 else 0.13))
        scene.feed(ZERO)
    assert scene.happened("stall")


@pytest.mark.parametrize("switch", ["load_time", "stall_error"])
def test_the_time_for_which_it_was_switched_off_is_no_load(switch):
    scene = Scene(UNFADED, follower=None).engaged()
    usual = getattr(scene.governor.config.settings, switch)
    scene.change({switch: 0.0})
    scene.hold(ZERO, 30.0, rate=5)
    scene.hold(at(PAN, 0.25), 0.1)
    scene.change({switch: usual})
    scene.hold(at(PAN, 0.25), 0.1)
    scene.hold(ZERO, 3.0)
    scene.hold(at(PAN, 0.2), 0.2)
    assert not scene.happened("stall")
