"""A second arm and obstacles, which the arm meets as it meets the table."""

import math
from itertools import pairwise

import numpy as np
import pytest
from scene import FRAME, JOINTS, LIFT, PAN, ZERO, Scene, at, configured

from so101_governor import Governor
from so101_governor.core.config import Obstacle
from so101_governor.core.geometry import Pose

BESIDE = {"other_arm.y": -0.3}  # to our right, which a positive pan turns to
FACING = {"other_arm.x": 0.85, "other_arm.yaw": math.pi}
TOWARD_US = at(PAN, -0.5)
UPRIGHT = (0.0, 0.0, 0.0, 1.0)
TILTED = (0.2, 0.3, 0.1, math.sqrt(0.86))
SHAPES = {"box": (0.03, 0.06, 0.3), "sphere": (0.04,), "cylinder": (0.3, 0.02)}


class Pair(Scene):
    """A scene whose governor also hears `other`, unless that is None."""

    other, names = TOWARD_US, JOINTS

    def feed(self, positions):
        if self.other is not None:
            self.governor.other_arm(self.names, self.other, self.now)
        return super().feed(positions)


def clearance(guard, positions):
    return guard.gaps(positions).distances[len(guard.geometry.names) :].min()


def beside(parameters, other):
    return configured(parameters).contact.beside(other, ())


def fastest_near(guard, outputs):
    gaps = [clearance(guard, output) for output in outputs]
    return max((a - b) / FRAME for a, b in pairwise(gaps) if 0.0 < a < 0.03)


def pan_at_contact(guard):
    return next(k / 200 for k in range(300) if clearance(guard, at(PAN, k / 200)) <= 0.0)


@pytest.mark.parametrize("kind", SHAPES)
def test_gradients_are_how_the_distances_to_a_shape_change(kind):
    shape = Obstacle("it", Pose((0.25, -0.05, 0.2), TILTED), kind, SHAPES[kind])
    guard = configured({}).contact.among([shape])
    for pose in np.random.default_rng(0).uniform(-0.8, 0.8, (20, 6)):
        gaps = guard.gaps(pose.tolist())
        for i, nudged in enumerate(pose + 1e-7 * np.eye(6)):
            change = (guard.gaps(nudged.tolist()).distances - gaps.distances)[-18:]
            assert change / 1e-7 == pytest.approx(gaps.gradients[i, -18:], abs=1e-3)


def test_a_box_far_away_changes_no_gap_to_the_other_arm():
    """An arm by itself takes the short way for capsules, and with a box the general one."""
    far = Obstacle("it", Pose((2.0, 2.0, 0.2), TILTED), "box", SHAPES["box"])
    guard = configured(BESIDE).contact
    for ours, theirs in np.random.default_rng(0).uniform(-1.2, 1.2, (20, 2, 6)).tolist():
        short, general = (g.beside(theirs, ()).gaps(ours) for g in (guard, guard.among([far])))
        for a, b in zip(short, general, strict=True):
            np.testing.assert_allclose(a, b[..., : a.shape[-1]], atol=1e-6)


@pytest.mark.parametrize(("kind", "reach"), [("box", 0.015), ("sphere", 0.04), ("cylinder", 0.02)])
def test_a_shape_is_as_far_as_its_surface(kind, reach):
    tip = configured({}).kinematics.tool_pose(ZERO).position
    shape = Obstacle("it", Pose((tip[0] + 0.2, tip[1], tip[2]), UPRIGHT), kind, SHAPES[kind])
    distance = clearance(configured({}).contact.among([shape]), ZERO)
    assert 0.2 - reach - 0.015 < distance < 0.2 - reach


def test_the_other_arm_is_approached_slowly_pressed_lightly_and_left_freely():
    scene, guard = Pair(BESIDE, at(PAN, -0.6), "servo").engaged(), beside(BESIDE, TOWARD_US)
    touch = pan_at_contact(guard)
    scene.servos.obstacles[PAN] = (-2.0, touch)
    decisions = scene.sweep(PAN, 1.2, speed=2.5) + scene.hold(at(PAN, 1.2), 2.0)
    assert 0.05 < fastest_near(guard, scene.outputs) <= 0.2
    assert 0.0 < scene.command[PAN] - touch < 0.08
    assert any("and the other arm's" in subject for subject, _ in decisions[-1].clamps)
    for k in range(1, 12):
        scene.send(at(PAN, 1.2 - k * (1.2 - touch) / 11))
    assert {d.band for d in scene.sweep(PAN, -0.5, speed=2.0)} == {"passed"}


@pytest.mark.parametrize("kind", SHAPES)
def test_an_obstacle_is_approached_slowly_and_is_no_wall(kind):
    shape = Obstacle("cup", Pose((0.3, -0.2, 0.22), UPRIGHT), kind, SHAPES[kind])
    scene = Scene(start=at(PAN, -0.6), follower="servo").engaged()
    scene.governor.surround([shape])
    scene.sweep(PAN, 1.2, speed=2.5)
    scene.hold(at(PAN, 1.2), 3.0)
    assert 0.1 < fastest_near(configured({}).contact.among([shape]), scene.outputs) < 0.22
    assert scene.command[PAN] == 1.2


def test_an_obstacle_that_appears_around_the_arm_lets_it_out_either_way():
    for pan in (-0.9, 0.9):
        scene = Scene(follower="servo").engaged()
        scene.governor.surround(
            [Obstacle("crate", Pose((0.3, 0.02, 0.2), UPRIGHT), "box", (0.2,) * 3)]
        )
        scene.sweep(PAN, pan)
        scene.hold(at(PAN, pan), 2.0)
        assert scene.command[PAN] == pan


def test_a_silent_arms_last_pose_stands_and_the_status_says_so():
    scene = Pair(BESIDE, at(PAN, -0.6), "servo").engaged()
    assert scene.governor.warnings() == []
    scene.other = None
    scene.hold(at(PAN, -0.6), 1.0)
    assert scene.governor.warnings() == ["the other arm is silent; its last pose stands"]
    scene.sweep(PAN, 1.2, speed=2.5)
    scene.hold(at(PAN, 1.2), 1.0)
    assert fastest_near(beside(BESIDE, TOWARD_US), scene.outputs) <= 0.2
    assert Scene(BESIDE).governor.warnings() == ["the other arm is silent; it is unseen"]


def test_one_bad_reading_of_the_other_arm_changes_nothing():
    scene = Pair(BESIDE, at(PAN, -0.3))
    scene.other = at(PAN, 1.0)
    scene.wait(1.0)
    scene.engaged()
    for bad in (at(PAN, -1.5), [math.nan] * 6, [0.0]):
        scene.governor.other_arm(JOINTS, bad, scene.now)
        decision = scene.send(at(PAN, scene.command[PAN] + 0.06), after=FRAME)
        assert decision.band == "passed"


@pytest.mark.parametrize(
    ("ours", "prefixes"), [("", [""]), ("", ["right_"]), ("left_", ["left_", "right_"])]
)
def test_its_joints_may_have_another_prefix_and_share_a_message_with_ours(ours, prefixes):
    joints = [ours + name for name in JOINTS]
    governor = Governor(configured({**BESIDE, "joints": joints}))
    names = [prefix + name for prefix in prefixes for name in JOINTS]
    for now in (1.0, 1.01):
        governor.other_arm(names, [*ZERO, *TOWARD_US][-len(names) :], now)
    assert governor._motion.contacts.other_arm.pose[0] == tuple(TOWARD_US)


def test_an_arm_that_draws_back_is_followed_at_its_own_speed():
    scene = Pair(BESIDE, at(PAN, 0.1), "servo")
    scene.other = at(PAN, -0.7)
    scene.wait(1.0)
    scene.engaged()
    for k in range(1, 31):
        scene.other = at(PAN, -0.7 + 0.033 * k)
        scene.send(at(PAN, 0.1 + 0.022 * k))
    assert scene.command[PAN] == pytest.approx(0.76, abs=0.03)


def test_two_hands_keep_their_squeeze_on_what_is_between_them():
    leads = {}
    for name, parameters in {"known": FACING | {"other_arm.x": 0.9}, "unknown": {}}.items():
        scene = Pair(parameters, at(LIFT, -0.3), None)
        scene.other = at(LIFT, -0.3)
        scene.wait(1.0)
        scene.engaged().hold(at(LIFT, -0.15), 2.0)
        leads[name] = scene.command[LIFT] + 0.3
    assert leads == pytest.approx({"known": 0.15, "unknown": 0.03})


def test_parking_goes_round_the_other_arm():
    base = {"other_arm.x": 0.55, "other_arm.y": -0.45, "other_arm.yaw": 2.45}
    pose, start = [-0.3, -1.7, 1.55, 1.1, 0.0, 0.0], [1.7, 0.3, -0.3, 0.0, 0.0, 0.0]
    park = {f"joint.{name}.park_position": p for name, p in zip(JOINTS, pose, strict=True)}
    other, least = [0.0, 0.3, -0.6, 0.3, 0.0, 0.0], []
    for parameters in (park, park | base):
        scene = Pair(parameters, start, "servo")
        scene.other = other
        scene.wait(1.0)
        scene.request("park")
        while scene.state == "parking":
            scene.wait(0.5)
        assert scene.state == "parked"
        least.append(min(clearance(beside(base, other), p) for p in scene.outputs[::5]))
    assert least[0] < 0.0 < least[1]
