import hashlib
import json

import pytest
from robot_files import RANGES, TICK, calibration, robot, said, save

from so101_governor.core.errors import GovernorError
from so101_governor.core.settings import SO101_JOINTS
from so101_governor.loader import load_config
from so101_governor.model.calibration import read_calibration
from so101_governor.model.source import FileError

SHUT = -0.174533


def limits(config, name):
    joint = config.settings.joint[name]
    return joint.min_position, joint.max_position


@pytest.fixture
def configured(tmp_path):
    def load(text=None, given=None):
        path = save(tmp_path, "arm.json", text or calibration())
        return load_config({"calibration_file": path, **(given or {})})

    return load


def test_the_range_less_a_margin_replaces_the_urdfs_limits(configured):
    config = configured()
    assert limits(config, "shoulder_pan") == pytest.approx((0.02 - 800 * TICK, 800 * TICK - 0.02))
    assert limits(config, "shoulder_lift")[1] == pytest.approx(1200 * TICK - 0.02)  # wider
    assert limits(config, "wrist_roll") == (-2.74385, 2.84121)
    expected = (SHUT + 2 * TICK, SHUT + 1400 * TICK - 0.02)
    assert limits(config, "gripper") == pytest.approx(expected)
    assert config.transmission is None
    assert not config.warnings


def test_explicit_limits_win_one_by_one(configured):
    config = configured(given={"joint.shoulder_lift.min_position": 1.8})  # past the URDF's upper
    assert limits(config, "shoulder_lift") == pytest.approx((1.8, 1200 * TICK - 0.02))


def test_a_reduction_scales_the_joints_range(configured):
    config = configured(given={"joint.shoulder_pan.reduction": 2})
    assert limits(config, "shoulder_pan")[1] == pytest.approx((800 * TICK - 0.02) / 2)
    config = configured(given={"joint.shoulder_pan.reduction": 0.05})
    assert limits(config, "shoulder_pan") == (-13, 13)


def test_it_is_matched_to_other_names(configured):
    config = configured(given={"joints": ["Jaw", "Rotation"]})
    assert limits(config, "Rotation") == limits(configured(), "shoulder_pan")
    assert limits(config, "Jaw") == limits(configured(), "gripper")


def test_one_arms_ranges_are_not_put_on_two(configured):
    with pytest.raises(FileError, match="gripper could be left_gripper and right_gripper"):
        configured(given={"joints": ["left_gripper", "right_gripper"]})


def test_another_robots_calibration_is_refused(configured):
    with pytest.raises(FileError, match="none of them is among the joints"):
        configured(calibration(["x", "y"]))


def test_what_it_cannot_limit_is_named(configured):
    text = calibration(SO101_JOINTS[:5], shoulder_pan={"range_min": 0, "range_max": 4095})
    config = configured(text, {"transmission.t.joints": ["elbow_flex", "wrist_flex"]})
    for name, why in (
        ("gripper", "no entry"),
        ("shoulder_pan", "no stops"),
        ("elbow_flex", "shares"),
    ):
        assert said(config.warnings, "arm.json", name, why)
        assert limits(config, name) == limits(load_config(), name)


def test_drive_mode_is_refused_until_it_is_known_who_reverses_the_servo(configured):
    text = calibration(elbow_flex={"drive_mode": 1})
    with pytest.raises(GovernorError, match=r"drive_mode 1; set joint\.elbow_flex\.reversed"):
        configured(text)
    for settled in ({"joint.elbow_flex.reversed": False}, {"apply_transmissions": False}):
        config = configured(text, settled)
        assert (config.transmission, config.warnings) == (None, ())
    backward = configured(text, {"joint.elbow_flex.reversed": True}).transmission
    assert backward.to_motor([1.0] * 6) == [1, 1, -1, 1, 1, 1]


def test_a_urdf_with_another_zero_is_refused_until_the_limits_are_given(configured, tmp_path):
    given = {"urdf_file": save(tmp_path, "r.urdf", robot(joints=["shoulder_pan"]))}
    with pytest.raises(GovernorError, match=r"shoulder_pan is at 0 rad .* from -1 to 2"):
        configured(given=given)
    given |= {"joint.shoulder_pan.min_position": -0.5, "joint.shoulder_pan.max_position": 1.9}
    assert limits(configured(given=given), "shoulder_pan") == (-0.5, 1.9)


def test_driver_offsets_ignore_the_homing_offset(tmp_path):
    plain = read_calibration(save(tmp_path, "a.json", calibration()))
    assert plain.driver_offsets(["1", "5", "6"]) == {"1": 2100, "5": 2048, "6": 1700 + 114}
    backwards = read_calibration(save(tmp_path, "b.json", calibration(gripper={"drive_mode": 1})))
    assert backwards.driver_offsets(["gripper"]) == {"gripper": 3100 - 114}
    with pytest.raises(FileError, match="no entry for rail"):
        plain.driver_offsets(["gripper", "rail"])


def pan(**fields):
    return calibration(shoulder_pan=fields)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (pan(range_min=3500, range_max=600), "shoulder_pan: the range 3500..600 wraps"),
        (pan(range_min=3, range_max=4090), "shoulder_pan: the range 3..4090 wraps"),
        (pan(range_min=2040, range_max=2239), "shoulder_pan: .* too narrow"),
        (pan(range_max=4400), "shoulder_pan: range_max is 4400"),
        (pan(range_min=-5), "shoulder_pan: range_min is -5"),
        (pan(range_min="1300"), "shoulder_pan: range_min is '1300'"),
        (pan(range_min=float("nan")), "shoulder_pan: range_min is nan"),
        (pan(drive_mode=2), "shoulder_pan: drive_mode is 2"),
        (calibration().replace("gripper", "a\\nb"), "cannot be printed"),
        (calibration().replace("range_max", "max", 1), "shoulder_pan: range_max is missing"),
        (calibration().replace("wrist_flex", "elbow_flex"), "elbow_flex appears twice"),
        (json.dumps({"homing_offset": [1], "motor_names": ["gripper"]}), "old format"),
        (calibration()[:200], "not valid JSON: .* line"),
        ("[1, 2]", "not a LeRobot calibration"),
        ('{"fps": 30}', "not a LeRobot calibration"),
        pytest.param("[" * 100_000, "nested too deeply|not valid JSON", id="deep"),
        pytest.param(calibration() + " " * 1_000_000, "limit of 1 MB", id="large"),
        (" \n", "is empty"),
        (b"\x00\x01\xff", "not UTF-8 text"),
        ("version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer"),
        ("\n<!DOCTYPE html><html>", "web page"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) and "{" not in value else "",
)
def test_refusals_name_the_file_the_joint_and_the_cause(tmp_path, text, cause):
    with pytest.raises(FileError, match=rf"^\S*arm\.json: .*({cause})") as error:
        read_calibration(save(tmp_path, "arm.json", text))
    assert "\n" not in str(error.value)


def test_ids_are_compared_among_the_joints_in_use(configured):
    with pytest.raises(FileError, match="shoulder_pan and shoulder_lift have the same id, 2"):
        configured(pan(id=2))
    left, right = ([f"{side}_arm_{name}" for name in SO101_JOINTS] for side in ("left", "right"))
    wheel = {"wheel": {"id": 1, "range_min": 0, "range_max": 4095}}
    text = json.dumps(json.loads(calibration(left)) | json.loads(calibration(right)) | wheel)
    config = configured(text, {"joints": right})
    assert limits(config, "right_arm_gripper") == limits(configured(), "gripper")
    assert not config.warnings
    with pytest.raises(FileError, match=r"same id, 1; .* the joints of one bus"):
        configured(text, {"joints": left + right})


def test_a_missing_file_and_a_folder(tmp_path):
    for path in (tmp_path, tmp_path / "none.json"):
        with pytest.raises(FileError, match="cannot be read"):
            read_calibration(path)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_windows_changes_nothing_but_the_hash(tmp_path, encoding):
    data = calibration().replace("\n", "\r\n").encode(encoding)
    read = read_calibration(save(tmp_path, "arm.json", data))
    assert {name: (s.range_min, s.range_max) for name, s in read.servos.items()} == RANGES
    assert read.sha256 == hashlib.sha256(data).hexdigest()


def test_real_calibrations(data):
    pairs = sorted(data.glob("calibration/pair-*/*.json"))
    assert len(pairs) >= 8
    for path in pairs:
        assert not load_config({"calibration_file": str(path)}).warnings
    with pytest.raises(FileError, match=r"old format.*lerobot-calibrate"):
        read_calibration(data / "calibration/old-format/follower.json")
