"""Behind a driver whose 0 rad is one tick, the limits and the model move and the topics do not."""

import json

import pytest
from robot_files import RANGES, TICK, calibration, said, save

from so101_governor import Governor, GovernorError, Units
from so101_governor.cli.config import config_text
from so101_governor.core.settings import SO101_JOINTS
from so101_governor.loader import load_config

SHUT = -0.174533
ZEROS = [*(sum(RANGES[name]) / 2 for name in SO101_JOINTS[:5]), 1700 - SHUT / TICK]
ANGLES = [0.3, -0.4, 0.5, 0.6, -0.7, 0.2]
# The same pose, as the driver reports it.
REPORTED = [angle + (zero - 2048) * TICK for angle, zero in zip(ANGLES, ZEROS, strict=True)]


@pytest.fixture
def given(tmp_path):
    return {"zero_tick": 2048, "calibration_file": save(tmp_path, "arm.json", calibration())}


def limits_in_ticks(config, name):
    joint = config.settings.joint[name]
    return [2048 + end / TICK for end in (joint.min_position, joint.max_position)]


def test_the_limits_are_just_inside_each_servos_stops(given):
    config, margin = load_config(given), 0.02 / TICK
    for name in SO101_JOINTS[:4]:
        low, high = RANGES[name]
        assert limits_in_ticks(config, name) == pytest.approx([low + margin, high - margin])
    assert limits_in_ticks(config, "gripper") == pytest.approx([1702, 3100 - margin])
    assert not config.warnings


def test_the_model_and_the_workspace_move(given):
    usual, config = load_config(), load_config(given)
    tool = usual.kinematics.tool_pose(ANGLES)
    assert config.kinematics.tool_pose(REPORTED).position == pytest.approx(tool.position)
    assert config.kinematics.tool_pose(REPORTED).orientation == pytest.approx(tool.orientation)

    def share(parameters, start):
        workspace = load_config(parameters | {"workspace.floor.height": 0.0}).workspace
        return workspace.limit_step(start, [start[0], start[1] + 1, *start[2:]])[0]

    assert share(given, REPORTED) == pytest.approx(share({}, ANGLES), abs=1e-4)
    assert 0 < share({}, ANGLES) < 1


def test_a_policy_that_echoes_the_arm_moves_nothing(given, tmp_path):
    text, _ = config_text(None, given["calibration_file"], zero_tick=2048)
    governor = Governor(load_config(file=save(tmp_path, "arm.yaml", text)))
    arm, sent = REPORTED, 0
    for frame in range(60):
        now = frame / 30
        governor.feedback(SO101_JOINTS, arm, now)
        if output := governor.array_command(arm, now).output:
            arm, sent = output, sent + 1
    assert sent > 50
    assert list(arm) == REPORTED


@pytest.mark.parametrize("units", ["ticks", "degrees", "normalised"])
def test_other_units_arrive_in_the_controllers_coordinates(given, units):
    values = Units(load_config(given | {"zero_tick": 0}), units).from_radians(ANGLES)
    assert Units(load_config(given), units).to_radians(values) == pytest.approx(REPORTED)
    for leader in ("", given["calibration_file"]):
        config = load_config(given | {"input_units": units, "input_calibration_file": leader})
        mapped = [k * value + b for (k, b), value in zip(config.input_map, values, strict=True)]
        assert mapped == pytest.approx(REPORTED)


def test_without_a_calibration_it_is_refused():
    with pytest.raises(GovernorError, match="zero_tick is 2048, so only a calibration tells"):
        load_config({"zero_tick": 2048})


def test_a_dump_without_a_calibration_has_its_own_limits_and_opens_whole():
    dump = load_config({"joint.gripper.min_position": -1.92}).settings.values()
    config = load_config(dump | {"zero_tick": 2048})
    assert config.settings.values() == dump | {"zero_tick": 2048}
    assert said(config.warnings, "zero_tick", "set calibration_file")


def test_a_gripper_whose_stops_were_not_recorded_can_shut(tmp_path):
    path = save(tmp_path, "arm.json", calibration(gripper={"range_min": 0, "range_max": 4095}))
    gripper = load_config({"zero_tick": 2048, "calibration_file": path}).settings.joint["gripper"]
    expected = pytest.approx((SHUT - 1.74533, 1.74533), abs=TICK)
    assert (gripper.min_position, gripper.max_position) == expected


def test_a_dump_is_not_moved_twice(given):
    settings = load_config(given).settings
    assert load_config(settings.values()).settings == settings


@pytest.mark.parametrize("calibrated", [False, True])
def test_a_file_with_offsets_keeps_its_meaning_under_a_preset(given, calibrated):
    old = load_config({"calibration_file": given["calibration_file"]}).settings.values()
    old = {
        name: value for name, value in old.items() if name.endswith(("n_position", "x_position"))
    }
    for name, zero in zip(SO101_JOINTS, ZEROS, strict=True):
        old[f"joint.{name}.offset"] = (2048 - zero) * TICK
    before, after = (
        load_config(old),
        load_config(old | (given if calibrated else {"zero_tick": 2048})),
    )
    assert after.settings.joint == before.settings.joint
    assert after.transmission.to_motor(ANGLES) == pytest.approx(REPORTED)
    tool = before.kinematics.tool_pose(ANGLES).position
    assert after.kinematics.tool_pose(ANGLES).position == pytest.approx(tool)
    assert not after.warnings


def test_real_followers_shut_and_stay_inside_their_stops(data):
    paths = sorted(data.glob("calibration/pair-*/follower.json"))
    assert len(paths) >= 4
    for path in paths:
        servos = json.loads(path.read_text())
        config = load_config({"zero_tick": 2048, "calibration_file": str(path)})
        for name, servo in servos.items():
            low, high = limits_in_ticks(config, name)
            assert servo["range_min"] < low < high < servo["range_max"]
        shut = servos["gripper"]["range_min"]
        assert limits_in_ticks(config, "gripper")[0] == pytest.approx(shut + 2)
