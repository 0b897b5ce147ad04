"""The bundled model under the names in use, and the layers of `load_config`."""

from pathlib import Path

import pytest
from robot_files import calibration, said, save

from so101_governor.core.config import Allowance
from so101_governor.core.errors import ParameterError
from so101_governor.core.settings import SO101_JOINTS
from so101_governor.loader import Description, load_config
from so101_governor.model.names import match_names, role
from so101_governor.model.parameter_file import format_parameters
from so101_governor.model.urdf.reader import BUNDLED
from so101_governor.offline.replay.options import Options, Parameters

SLOW = Path(__file__).parents[2] / "config" / "slow.yaml"
POSE = [0.3, -0.4, 0.5, 0.6, -0.7, 0.2]


@pytest.mark.parametrize(
    "names",
    [
        [f"{name}_joint" for name in SO101_JOINTS],
        [f"left_{name}" for name in SO101_JOINTS],
        [f"right_arm_{name}_joint" for name in SO101_JOINTS],
        [f"follower/{name}" for name in SO101_JOINTS],
        [1, 2, 3, 4, 5, 6],
        ["Rotation", "Pitch", "Elbow", "Wrist_Pitch", "Wrist_Roll", "Jaw"],
        ["Rotation_L", "Pitch_L", "Elbow_L", "Wrist_Pitch_L", "Wrist_Roll_L", "Jaw_L"],
    ],
    ids=lambda names: str(names[0]),
)
@pytest.mark.parametrize(
    "order", [[0, 1, 2, 3, 4, 5], [0, 1, 2, 3, 4], [2, 5, 1, 0, 3, 4]], ids=str
)
def test_other_names_and_orders_get_the_so101(names, order):
    usual, config = load_config(), load_config({"joints": [names[i] for i in order]})
    assert list(config.settings.joint.values()) == [
        usual.settings.joint[SO101_JOINTS[i]] for i in order
    ]
    assert config.settings.gripper_joint == (str(names[5]) if 5 in order else "")
    assert config.kinematics.tool_pose([POSE[i] for i in order]) == usual.kinematics.tool_pose(POSE)
    assert not config.warnings


@pytest.mark.parametrize("name", ["gripper", "Jaw", "gripper_joint", "6", "left_gripper"])
def test_the_slow_profile_slows_a_gripper_of_any_name(name):
    config = load_config({"joints": [*SO101_JOINTS[:5], name]}, file=SLOW)
    assert (config.settings.joint[name].max_velocity, config.warnings) == (1.0, ())


def test_a_joints_own_name_wins():
    given = {"joint.Jaw.max_velocity": 0.3, "joint.gripper.max_velocity": 2}
    given |= {"joint.gripper.max_position": 1}
    config = load_config({"joints": [*SO101_JOINTS[:5], "Jaw"], **given})
    jaw = config.settings.joint["Jaw"]
    assert (jaw.max_velocity, jaw.max_position, jaw.reversed) == (0.3, 1.0, False)


def test_a_flag_of_replay_wins_over_a_record_under_either_name():
    stored = load_config({"joints": [*SO101_JOINTS[:5], "Jaw"]}).settings.values()
    replayed = Parameters(Options(overrides={"joint.gripper.max_velocity": 2}), stored)
    assert replayed.config.settings.joint["Jaw"].max_velocity == 2.0


@pytest.mark.parametrize("name", ["wrist_rotation", "head_pitch", "arm_6_joint", "joint6", "7"])
def test_other_robots_joints_are_not_taken_for_the_so101s(name):
    assert role(name) == ""


def test_a_side_never_matches_the_other():
    known = ["left_gripper", "right_gripper"]
    assert match_names(["gripper", "right_Jaw"], known) == {"right_Jaw": "right_gripper"}
    assert match_names(["right_gripper"], known[:1]) == {}


def test_two_arms_in_one_governor_have_limits_and_no_kinematics():
    config = load_config({"joints": [f"{s}_{n}" for s in ("left", "right") for n in SO101_JOINTS]})
    assert config.settings.joint["right_elbow_flex"].max_position == 1.69
    assert config.kinematics is None
    assert said(config.warnings, "name one as gripper_joint")


def test_a_joint_without_limits_gets_a_warning_until_it_has_both():
    given = {"joints": [*SO101_JOINTS, "rail"], "joint.rail.min_position": 0}
    assert said(load_config(given).warnings, "rail has no position limit", "max_position")
    assert not load_config({**given, "joint.rail.max_position": 1}).warnings


def test_without_a_chain_only_a_boundary_or_a_wrong_frame_is_an_error():
    given = {"joints": ["shoulder_pan", "gripper"]}
    config = load_config(given)
    assert config.kinematics is None
    assert "shoulder_lift" in config.no_kinematics
    assert load_config(config.settings.values()).settings == config.settings
    with pytest.raises(ParameterError, match="shoulder_lift"):
        load_config({**given, "workspace.floor.height": 0.0})
    with pytest.raises(ParameterError, match=r"tool_frame is 'tip'; .* gripper_frame_link"):
        load_config({"tool_frame": "tip"})


@pytest.mark.parametrize("prefix", ["follower/", "left_"])
def test_frames_may_have_a_prefix(prefix):
    given = {"base_frame": f"{prefix}base_link", "tool_frame": f"{prefix}gripper_frame_link"}
    config = load_config({**given, "workspace.floor.height": 0.0})
    assert config.kinematics.tool_pose(POSE) == load_config().kinematics.tool_pose(POSE)
    assert config.workspace is not None


def test_parameters_win_over_the_file(tmp_path):
    text = "/**:\n  ros__parameters:\n    max_lead: 0.5\n    max_age: 0.1\n"
    config = load_config({"max_lead": 0.4}, file=save(tmp_path, "p.yaml", text))
    assert (config.settings.max_lead, config.settings.max_age) == (0.4, 0.1)


def test_a_later_file_wins_under_either_name_and_a_profile_needs_no_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    values = {"joints": [*SO101_JOINTS[:5], "Jaw"], "joint.Jaw.max_velocity": 2.0}
    arm = save(tmp_path, "arm.yaml", format_parameters(values))
    assert load_config(file=[arm, "slow"]).settings.joint["Jaw"].max_velocity == 1.0
    assert load_config(file=["slow", arm]).settings.joint["Jaw"].max_velocity == 2.0
    assert load_config(file="slow").settings == load_config(file=SLOW).settings


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"joints": [f"j{i}" for i in range(65)]}, "joints has 65 names; the limit is 64"),
        ({"joints": ["a\nERROR"]}, "cannot be printed"),
        ({"\x1b[2J": 1}, "cannot be printed"),
        ({"joints": ["a" * 10_000]}, "is too long"),
        ({f"p{i}": 1 for i in range(2001)}, "limit of 2000 parameters"),
    ],
    ids=range(5),
)
def test_parameters_past_a_limit_are_refused_in_one_short_line(given, cause):
    with pytest.raises(ParameterError, match=cause) as error:
        load_config(given)
    assert str(error.value).isprintable()
    assert len(str(error.value)) < 100


def test_a_live_change_reads_no_file(tmp_path):
    given = {
        "urdf_file": save(tmp_path, "r.urdf", BUNDLED.read_text()),
        "calibration_file": save(tmp_path, "arm.json", calibration()),
    }
    description = Description.read(given)
    before = description.config(given)
    for path in given.values():
        Path(path).unlink()
    after = description.config({**given, "max_lead": 0.5})
    assert after.settings.joint == before.settings.joint
    assert set(after.hashes) == set(given)


def test_a_live_change_keeps_the_solver_unless_it_changes_the_geometry():
    given = {"workspace.floor.height": 0.0}
    description = Description.read(given)
    before = description.config(given)
    after = description.config(given | {"max_joint_velocity": 1, "joint.gripper.max_velocity": 2})
    assert after.kinematics is before.kinematics
    assert after.workspace is before.workspace


@pytest.mark.parametrize(
    "change",
    [
        {"joint.shoulder_pan.max_position": 0.01},
        {"follow_orientation": False},
        {"workspace.floor.height": 0.22},
        {"workspace.keep_in.y_min": -0.002},
        {"workspace.keep_out.wall.y_max": -0.002},
        {"tool_frame": "gripper_link"},
    ],
    ids=lambda change: next(iter(change)),
)
def test_a_change_of_geometry_reaches_the_solver(change):
    def step(config):
        target = config.kinematics.tool_pose([0.1, 0.1, 0.0, 0.0, 0.1, 0.0])
        allowance = Allowance(0.1, [0.3] * 6, 0.1, 0.6)
        solution = config.kinematics.solve([0.0] * 6, target, allowance, None)
        return target, solution.positions

    description = Description.read({})
    assert step(description.config({})) != step(description.config(change))
    assert step(description.config(change)) == step(load_config(change))
