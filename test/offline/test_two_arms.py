"""Files with two arms in them: a URDF, a recording, and the base that a recording shows."""

import json
import math
import re

import numpy as np
import pytest
import yaml
from robot_files import BUNDLED, save
from scene import JOINTS, PAN, at, configured

from so101_governor import for_other_arm, load_config
from so101_governor.cli import main
from so101_governor.core.geometry import Pose
from so101_governor.kinematics.frames import seen_from, upright_base
from so101_governor.model.parameter_file import read_parameters

BASE = 0.42, -0.2, 2.6  # x, y and yaw of the right arm, in the left one's frame


def both_arms(spelling):
    body = re.search(r"(?s)<robot[^>]*>(.*)</robot>", BUNDLED.read_text())[1]
    text = '<robot name="desk"><link name="world"/>'
    for side, y, yaw in (("left", 0.2, 0.0), ("right", -0.15, 0.5)):
        text += re.sub(
            r'(name|link)="(\w+)"', r'\1="' + spelling.format(side, r"\g<2>") + '"', body
        )
        text += (
            f'<joint name="{side}_mount" type="fixed"><parent link="world"/>'
            f'<child link="{spelling.format(side, "base_link")}"/>'
            f'<origin xyz="0 {y} 0.7" rpy="0 0 {yaw}"/></joint>'
        )
    return text + "</robot>"


@pytest.mark.parametrize("spelling", ["{}_{}", "{}/{}", "{1}_{0}"])
def test_a_urdf_with_both_gives_each_its_gripper_guard_and_neighbour(tmp_path, spelling):
    urdf, file = save(tmp_path, "desk.urdf", both_arms(spelling)), str(tmp_path / "desk.yaml")
    assert main(["config", "--urdf", urdf, "-o", file]) == 0
    configs = {
        s: load_config(read_parameters(file, f"/{s}/so101_governor")) for s in ("left", "right")
    }
    for side, config in configs.items():
        assert config.settings.joints == tuple(spelling.format(side, name) for name in JOINTS)
        assert config.settings.gripper_joint == spelling.format(side, "gripper")
        assert config.contact.lowest([0.0] * 6) == pytest.approx(
            configured({}).contact.lowest([0.0] * 6)
        )
    left, right = (config.settings.other_arm for config in configs.values())
    assert (left.x, left.y, left.z, left.yaw) == (0.0, -0.35, 0.0, 0.5)
    mirrored = load_config(for_other_arm(configs["left"])).settings.other_arm
    assert vars(right) == pytest.approx(vars(mirrored), abs=1e-4)
    assert configs["left"].fixed_frames["world"].position == pytest.approx((0.0, -0.2, -0.7))


def test_a_lone_arm_has_no_parameters_for_another():
    assert for_other_arm(configured({})) == {}


def test_one_arm_of_a_urdf_is_chosen_by_its_name(tmp_path, capsys):
    urdf = save(tmp_path, "desk.urdf", both_arms("{}_{}"))
    assert main(["config", "--urdf", urdf, "--arm", "Right"]) == 0
    printed = yaml.safe_load(capsys.readouterr().out)["/**"]["ros__parameters"]
    assert printed["gripper_joint"] == "right_gripper"
    assert main(["config", "--urdf", urdf, "--arm", "third"]) == 2
    assert "the arms are left, right" in capsys.readouterr().err


def recording(tmp_path, rows):
    header = ",".join(["time", *(f"{s}_{j}" for s in ("left", "right") for j in JOINTS)])
    lines = [",".join(map(str, [k / 30, *row])) for k, row in enumerate(rows)]
    return save(tmp_path, "desk.csv", "\n".join([header, *lines]))


@pytest.mark.parametrize("flags", [[], ["--arm", "right"]])
def test_in_replay_each_arm_is_slowed_near_the_other(tmp_path, capsys, flags):
    pans = [0.0] * 10 + np.linspace(0.0, 0.6, 12).tolist() + [0.6] * 20
    path = recording(tmp_path, [[*at(PAN, pan), *at(PAN, -pan)] for pan in pans])
    for given, slowed in (
        ([], False),
        (["-p", "other_arm.y:=-0.4"], True),
        (["-p", "other_arm.y:=0.4"], False),
    ):
        assert main(["replay", path, "--units", "radians", "--json", *given, *flags]) == 0
        found = json.loads(capsys.readouterr().out)
        assert ("the other arm's" in json.dumps(found)) == slowed


def reaching(point, random):
    """Return joint positions that put the tool at a point, by Gauss-Newton."""
    tool = configured({}).kinematics.tool_pose
    pose = np.array([0.0, -0.5, 0.5, random.uniform(0.3, 0.7), 0.0, 0.0])
    for _ in range(30):
        here = np.array(tool(pose).position)
        moves = [(tool(pose + 1e-5 * unit).position - here) / 1e-5 for unit in np.eye(6)[:4]]
        pose[:4] += 0.5 * np.linalg.pinv(np.transpose(moves)) @ (point - here)
    return pose


def touches(points, random):
    x, y, yaw = BASE
    turn = np.array(
        [[math.cos(yaw), math.sin(yaw), 0], [-math.sin(yaw), math.cos(yaw), 0], [0, 0, 1]]
    )
    poses = [np.zeros(12)]  # a pause with the tools apart
    for point in np.array(points):
        theirs = turn @ (point - (x, y, 0.0)) + random.normal(0.0, 0.002, 3)
        poses.append(np.concatenate([reaching(point, random), reaching(theirs, random)]))
    rows = [poses[0]] * 40
    for pose in poses[1:]:
        rows += [*np.linspace(rows[-1], pose, 30), *[pose] * 40]
    return rows


def test_touches_give_the_base(tmp_path, capsys):
    points = [(0.2, -0.05, 0.1), (0.27, 0.02, 0.15), (0.17, -0.17, 0.1), (0.24, -0.08, 0.22)]
    path = recording(tmp_path, touches(points, np.random.default_rng(0)))
    assert main(["locate", path, "--units", "radians", "-o", str(tmp_path / "base.yaml")]) == 0
    base = load_config(file=tmp_path / "base.yaml").settings.other_arm
    assert (base.x, base.y, base.z) == pytest.approx((*BASE[:2], 0.0), abs=0.008)
    assert base.yaw == pytest.approx(BASE[2], abs=0.03)
    assert "from 4 touches" in (tmp_path / "base.yaml").read_text()

    path = recording(tmp_path, touches(points[:2], np.random.default_rng(0)))
    assert main(["locate", path, "--units", "radians"]) == 2
    assert "hold the fingertips together" in capsys.readouterr().err


def test_a_base_is_found_across_a_tree_of_frames_unless_it_is_tilted():
    quarter = (0.0, 0.0, 0.5**0.5, 0.5**0.5)
    links = [
        ("desk", "left", Pose((1.0, 0.0, 0.0), quarter)),
        ("desk", "right", Pose((1.0, 0.5, 0.02), (0.0, 0.0, 1.0, 0.0))),
        ("right", "wall", Pose((0.0, 0.0, 0.0), (0.5**0.5, 0.0, 0.0, 0.5**0.5))),
        ("elsewhere", "camera", Pose((0.0, 0.0, 0.0), quarter)),
    ]
    frames = seen_from("left", links)
    assert tuple(vars(upright_base(frames["right"])).values()) == (0.5, 0.0, 0.02, 1.5708)
    assert upright_base(frames["wall"]) is None
    assert "camera" not in frames
