"""An SO-101 keeps its contact guard however it is described, and with any gripper."""

import dataclasses

import numpy as np
import pytest
from robot_files import fingers, jaw, mirrored_jaw, save, so101_with
from transforms3d.affines import compose
from transforms3d.euler import euler2mat, mat2euler

from so101_governor import Governor, load_config
from so101_governor.core.settings import SO101_JOINTS
from so101_governor.kinematics.contact.assembly import assemble
from so101_governor.model.urdf.reader import read_urdf

STOCK = load_config().contact
POSES = np.random.default_rng(0).uniform([-1.5] * 5 + [0.0], 1.5, (20, 6))
LEVEL, DOWN = [0.0] * 6, [0.0, 0.0, 0.0, np.pi / 2, 0.0, 0.0]


@pytest.fixture
def load(tmp_path):
    return lambda text: load_config({"urdf_file": save(tmp_path, "arm.urdf", text)})


def redrawn(seed):
    """The same arm with each frame turned and slid along its axis, and some axes mirrored."""
    random = np.random.default_rng(seed)
    signs, moved, joints = random.choice([-1, 1], 6), {"base_link": np.eye(4)}, {}
    for sign, joint in zip(signs, read_urdf(None).joints.values(), strict=False):
        turn = euler2mat(*random.uniform(-3, 3, 3))
        moved[joint.child] = compose((0, 0, random.uniform(-0.03, 0.03)), turn, [1] * 3)
        origin = compose(joint.xyz, euler2mat(*joint.rpy), [1] * 3)
        origin = np.linalg.inv(moved[joint.parent]) @ origin @ moved[joint.child]
        joints[joint.name] = dataclasses.replace(
            joint,
            xyz=tuple(origin[:3, 3]),
            rpy=mat2euler(origin[:3, :3]),
            axis=tuple(sign * turn[2]),
            limits=tuple(sorted(sign * limit for limit in joint.limits)),
        )
    return joints, signs


@pytest.mark.parametrize("seed", range(8))
def test_frames_and_the_signs_of_axes_change_no_gap(seed):
    joints, signs = redrawn(seed)
    geometry = assemble(joints, "base_link", SO101_JOINTS)
    for pose in POSES:
        expected = pytest.approx(STOCK.geometry.at(pose).distances, abs=1e-5)
        assert geometry.at(signs * pose).distances == expected


def test_a_mirrored_jaw_has_the_makers_shapes(load):
    config = load(mirrored_jaw())
    assert not config.warnings
    for pose in POSES:
        assert config.contact.lowest([*pose[:5], -pose[5]]) == pytest.approx(STOCK.lowest(pose))


def test_an_export_that_is_a_little_askew_is_still_an_so101(load):
    text = so101_with(fingers()).replace("0 -0.0611 0.0181", "0 -0.0611 0.026")
    assert load(text.replace('rpy="0 0 -1.5708"', 'rpy="0.02 0 -1.5708"')).contact


@pytest.mark.parametrize(
    "gripper", [fingers(), jaw().replace("0.0202", "0.035"), ""], ids=["parallel", "hinged", "none"]
)
def test_with_another_gripper_the_links_keep_their_shapes_and_the_hand_has_one(load, gripper):
    config = load(so101_with(gripper))
    solids, count = config.contact.geometry.solids, len(config.settings.joints)
    assert not [warning for warning in config.warnings if "contact" in warning]
    for own, stock in zip(solids[:5], STOCK.geometry.solids, strict=False):
        assert own.capsules == pytest.approx(stock.capsules)
    assert config.contact.lowest(DOWN[:count]) == pytest.approx(STOCK.lowest(DOWN), abs=0.01)
    folded = [0.0, -1.7, 1.55, 1.0, 0.0, 0.0][:count]
    assert not config.contact.around(folded).misfit(folded)


def test_a_parallel_hand_is_as_wide_as_it_opens_and_long_enough_without_a_tool_link(load):
    contact = load(so101_with(fingers(), tool=False)).contact
    hand = contact.geometry.solids[-1].corners
    reach = (abs(hand[:, :3]) + hand[:, 3:]).max(axis=0)
    assert reach == pytest.approx([0.03, 0.04 + 0.03, 0.12], abs=1e-4)


def test_a_parallel_hand_is_slowed_at_the_table_and_not_in_free_air(load):
    config = load(so101_with(fingers()))
    governor, arm, slowed = Governor(config), LEVEL, []
    for frame in range(150):
        governor.feedback(config.settings.joints, arm, frame / 30)
        lift = min(max(frame - 90, 0) / 20, 1.5)
        decision = governor.array_command([0.0, lift - 0.6, 0.0, 0.0, 0.0, 0.0], frame / 30)
        arm = decision.output or arm
        if any("table" in clamp.subject for clamp in decision.clamps):
            slowed.append(config.contact.lowest(arm))
    assert slowed
    assert 0.0 < slowed[0] < config.contact.lowest([0.0, -0.3, 0.0, 0.0, 0.0, 0.0])
