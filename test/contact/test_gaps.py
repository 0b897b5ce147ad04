"""The bodies of an arm: where they are, how far apart, and which arms get the bundled ones."""

import dataclasses
import re

import numpy as np
import pytest
from robot_files import joint, robot
from transforms3d.euler import euler2mat, mat2euler

from so101_governor import load_config
from so101_governor.core.settings import SO101_JOINTS
from so101_governor.kinematics.contact.assembly import assemble
from so101_governor.kinematics.contact.shapes import Body, Capsule, Shapes
from so101_governor.model.urdf.reader import BUNDLED, read_urdf

POSES = np.random.default_rng(0).uniform(-1.6, 1.6, (20, 6)).tolist()
JOINTS = read_urdf(None).joints
SO101 = assemble(JOINTS, "base_link", SO101_JOINTS)


def placed_capsules(geometry, positions):
    frames = geometry.skeleton.frames(positions)
    return {
        solid.name: [
            (c[:6].reshape(2, 3) @ frame[:3, :3].T + frame[:3, 3], c[6]) for c in solid.capsules
        ]
        for solid in geometry.solids
        for frame in [frames[solid.segment]]
    }


def branching_arm(tmp_path):
    """A slide, a slanted hinge, and two fingers of which one mimics the other."""
    mimic = '<limit lower="-1" upper="1"/><mimic joint="c" multiplier="-2" offset="0.1"/>'
    text = robot(joint("d", "b_link", "d_link", inner=mimic))
    text = text.replace('"a" type="revolute"', '"a" type="prismatic"')
    (tmp_path / "arm.urdf").write_text(text.replace('xyz="0 1 0"', 'xyz="0 2 1"'))
    rod, ball = Capsule((0, 0, 0), (0.1, 0.02, 0), 0.01), Capsule((0, 0, 0.1), (0, 0, 0.1), 0.02)
    links = ("base_link", "a_link", "b_link", "tool0", "d_link")
    shapes = Shapes(tuple(Body(link, link, (rod, ball)) for link in links))
    return assemble(read_urdf(tmp_path / "arm.urdf").joints, "base_link", "abcxyz", shapes)


@pytest.fixture(params=["so101", "branching"])
def geometry(request, tmp_path):
    return SO101 if request.param == "so101" else branching_arm(tmp_path)


def test_the_tool_is_where_the_chain_has_it():
    kinematics, (segment, mount) = (
        load_config().kinematics,
        SO101.skeleton.mounts["gripper_frame_link"],
    )
    for pose in POSES:
        tool = (SO101.skeleton.frames(pose)[segment] @ mount)[:3, 3]
        assert tool == pytest.approx(kinematics.tool_pose(pose).position, abs=1e-12)


def test_distances_are_those_that_a_search_finds(geometry):
    shares = np.linspace(0.0, 1.0, 101)[:, None]
    names = np.array(geometry.names)
    for pose in POSES[:4]:
        capsules, distances = placed_capsules(geometry, pose), geometry.at(pose).distances
        for name in set(geometry.names[: geometry.over_table.start]):
            first, second = (capsules[body] for body in name.split(" and "))
            searched = min(
                np.linalg.norm((a + shares * (b - a))[:, None] - c - shares * (d - c), axis=2).min()
                - (r + s)
                for (a, b), r in first
                for (c, d), s in second
            )
            assert -1e-9 <= searched - distances[names == name].min() < 7e-4, name


def test_gradients_are_how_the_distances_change(geometry):
    for pose in POSES:
        gaps = geometry.at(pose)
        for i, nudge in enumerate(1e-7 * np.eye(6)):
            change = geometry.at((pose + nudge).tolist()).distances - gaps.distances
            assert change / 1e-7 == pytest.approx(gaps.gradients[i], abs=1e-3)


def test_what_cannot_meet_is_not_checked():
    assert SO101.over_table.start == 11 * 9
    assert {name for name in SO101.names if name.startswith("shoulder_link")} == set()
    assert "moving_jaw_so101_v1_link and table" in SO101.names


def test_the_open_jaw_counts():
    contact = load_config().contact
    closed, wide = ([0.0, 0.3, 0.3, -0.6, 2.8, jaw] for jaw in (0.0, 1.5))
    assert contact.lowest(wide) < contact.lowest(closed) - 0.04


def test_an_so101_is_known_under_other_names_zeros_and_frames(tmp_path):
    """The upper arm's frame is turned about its joint, and the base is on a plinth."""
    turn = euler2mat(0.0, 0.0, 0.7)
    pan, lift, elbow = (JOINTS[name] for name in SO101_JOINTS[:3])
    joints = JOINTS | {
        pan.name: dataclasses.replace(pan, xyz=tuple(np.add(pan.xyz, (0.01, -0.02, 0.3)))),
        lift.name: dataclasses.replace(lift, rpy=mat2euler(euler2mat(*lift.rpy) @ turn)),
        elbow.name: dataclasses.replace(
            elbow, xyz=tuple(turn.T @ elbow.xyz), rpy=mat2euler(turn.T @ euler2mat(*elbow.rpy))
        ),
    }
    other = assemble(joints, "base_link", SO101_JOINTS)
    text = re.sub(r'(joint name=")(\w+)', r"\1\2_joint", BUNDLED.read_text())
    (tmp_path / "arm.urdf").write_text(re.sub(r"(\w+)_link\"", r'left_\1_link"', text))
    renamed = load_config({"urdf_file": str(tmp_path / "arm.urdf")}).contact.geometry
    for pose in POSES:
        expected = pytest.approx(SO101.at(pose).distances, abs=1e-5)
        assert other.at(pose).distances == expected
        assert renamed.at(pose).distances == expected


def test_the_real_descriptions_are_known(data):
    for name in ("so101_new_calib", "so101_numbered"):
        config = load_config({"urdf_file": str(data / "urdf" / f"{name}.urdf")})
        assert config.contact.lowest(POSES[0]) == pytest.approx(
            load_config().contact.lowest(POSES[0]), abs=0.003
        )
    assert load_config({"urdf_file": str(data / "urdf" / "so101_old_calib.urdf")}).contact


def test_a_jaw_that_is_not_commanded_is_taken_to_be_at_zero():
    five = load_config({"joints": list(SO101_JOINTS[:5]), "gripper_joint": ""}).contact
    for pose in POSES:
        assert five.lowest(pose[:5]) == pytest.approx(load_config().contact.lowest([*pose[:5], 0]))


@pytest.mark.parametrize("text", [robot(), BUNDLED.read_text().replace("-0.1349", "-0.15")])
def test_another_arm_is_told_that_the_guard_is_off(tmp_path, text):
    (tmp_path / "arm.urdf").write_text(text)
    parameters = {"urdf_file": str(tmp_path / "arm.urdf")}
    config = load_config(parameters)
    assert config.contact is None
    assert any(w.startswith("the contact guard is off") for w in config.warnings)
    silenced = load_config(parameters | {"contact.enabled": False})
    assert not any("contact" in warning for warning in silenced.warnings)
