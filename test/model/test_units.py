import math

import pytest
from robot_files import RANGES, TICK, calibration, said, save

from so101_governor.core.errors import GovernorError
from so101_governor.core.settings import SO101_JOINTS
from so101_governor.loader import load_config
from so101_governor.model.units import Units

SHUT = -0.174533


def radians(given, values):
    pairs = load_config(given).input_map
    return [scale * value + offset for (scale, offset), value in zip(pairs, values, strict=True)]


def lerobot(units, name, tick, drive_mode):
    """What LeRobot reports for a servo at `tick`."""
    low, high = RANGES[name]
    percent = 100 * (tick - low) / (high - low)
    if units == "ticks":
        return tick
    if name == "gripper":
        return 100 - percent if drive_mode else percent
    if units == "degrees":
        return (tick - (low + high) / 2) * 360 / 4095
    return (2 * percent - 100) * (-1 if drive_mode else 1)


@pytest.mark.parametrize("units", ["ticks", "degrees", "normalised"])
@pytest.mark.parametrize("drive_mode", [0, 1])
@pytest.mark.parametrize("key", ["input_calibration_file", "calibration_file"])
def test_every_unit_gives_one_pose_the_same_angles(tmp_path, units, drive_mode, key):
    text = calibration(**{name: {"drive_mode": drive_mode} for name in RANGES})
    given = {"input_units": units, key: save(tmp_path, "arm.json", text)}
    given |= {f"joint.{name}.reversed": bool(drive_mode) for name in RANGES}
    sign = -1 if drive_mode else 1
    expected = [sign * (2800 - sum(RANGES[name]) / 2) * TICK for name in SO101_JOINTS[:5]]
    expected.append(SHUT + (300 if drive_mode else 1100) * TICK)
    values = [lerobot(units, name, 2800, drive_mode) for name in SO101_JOINTS]
    assert radians(given, values) == pytest.approx(expected, abs=TICK / 4)


def test_normalised_values_span_the_urdfs_ranges_whatever_the_limits_say():
    given = {"input_units": "normalised", "joint.shoulder_pan.max_position": 3.3}
    expected = [1.91986, -1.74533, 0.0, 0.82903, -2.74385, 1.74533]
    assert radians(given, [100, -100, 0, 50, -100, 100]) == pytest.approx(expected)


def test_under_degrees_the_gripper_is_still_a_percentage():
    assert radians({"input_units": "degrees"}, [90] * 5 + [0]) == [math.pi / 2] * 5 + [SHUT]


def test_ticks_without_a_calibration_are_about_mid_turn_with_a_warning():
    assert radians({"input_units": "ticks"}, [3072] * 6) == pytest.approx([math.pi / 2] * 6)
    assert said(load_config({"input_units": "ticks"}).warnings, "tick 2048")


def test_scale_sign_and_offset_follow_the_units():
    own = {"input_reversed": True, "input_scale": 2, "input_offset": 0.1}
    given = {"input_units": "ticks"} | {f"joint.shoulder_pan.{k}": v for k, v in own.items()}
    assert radians(given, [3072] * 6)[0] == pytest.approx(0.1 - math.pi)


def test_a_leaders_calibration_is_looked_up_by_input_name(tmp_path):
    given = {
        "joints": ["shoulder_pan"],
        "joint.shoulder_pan.input_name": "shoulder_lift",
        "input_units": "ticks",
        "input_calibration_file": save(tmp_path, "leader.json", calibration()),
    }
    assert radians(given, [2000]) == pytest.approx([0.0])


def test_a_geared_followers_full_scale_is_its_joints_range(tmp_path):
    given = {
        "joints": ["shoulder_pan"],
        "joint.shoulder_pan.reduction": 2,
        "input_units": "normalised",
        "calibration_file": save(tmp_path, "follower.json", calibration()),
    }
    assert radians(given, [100]) == pytest.approx([400 * TICK])


def test_a_range_is_never_guessed(tmp_path):
    with pytest.raises(GovernorError, match="rail has no range"):
        load_config({"joints": ["rail"], "input_units": "normalised"})
    partial = save(tmp_path, "leader.json", calibration(SO101_JOINTS[:5]))
    with pytest.raises(GovernorError, match=r"leader\.json: has no entry for gripper"):
        load_config({"input_calibration_file": partial, "input_units": "ticks"})


def test_radians_need_no_map():
    assert load_config({"joint.gripper.input_name": "trigger"}).input_map is None


@pytest.mark.parametrize("units", ["ticks", "degrees", "normalised"])
def test_units_go_both_ways_on_the_followers_scale(tmp_path, units):
    given = {"calibration_file": save(tmp_path, "arm.json", calibration())}
    leader = {"joint.gripper.input_scale": 2, "joint.shoulder_pan.input_name": "2"}
    converter = Units(load_config(given | leader), units)
    values = [lerobot(units, name, 2800, 0) for name in SO101_JOINTS]
    positions = radians(given | {"input_units": units}, values)
    assert converter.to_radians(values) == positions
    assert converter.from_radians(positions) == pytest.approx(values)
