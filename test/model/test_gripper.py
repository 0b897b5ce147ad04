"""The gripper is found whatever its name, and shuts at whichever end its model has."""

import pytest
from robot_files import (
    TICK,
    calibration,
    fingers,
    jaw,
    joint,
    mirrored_jaw,
    robot,
    save,
    so101_with,
)

from so101_governor import GovernorError, Units, load_config
from so101_governor.cli.config import config_text
from so101_governor.core.settings import SO101_JOINTS

ARM = SO101_JOINTS[:5]


@pytest.fixture
def load(tmp_path):
    def load(text, given=(), **options):
        return load_config({"urdf_file": save(tmp_path, "r.urdf", text), **dict(given)}, **options)

    return load


@pytest.fixture
def calibrated(tmp_path):
    return {"calibration_file": save(tmp_path, "arm.json", calibration())}


def nameless(text):
    for number, name in enumerate(ARM, 1):
        text = text.replace(f'name="{name}"', f'name="j{number}"')
    return text


def commanded(config, *values):
    scale, offset = config.input_map[-1]
    return [scale * value + offset for value in values]


@pytest.mark.parametrize(
    ("text", "gripper"),
    [
        (so101_with(jaw("gripper_aperture")), "gripper_aperture"),
        (so101_with(jaw("hand"), tool=False), "hand"),
        (nameless(so101_with(jaw("j6"))), "j6"),
        (nameless(so101_with(jaw("j6"), tool=False)), "j6"),
        (nameless(so101_with(fingers(), tool=False)), "slide"),
        (robot(joint("d", "c_link", "d_link")), "d"),
        (robot(joints=["a", "finger_drive"]), "finger_drive"),
        (robot(joints="abcdef"), ""),
        (robot(joints=[*ARM, "wrist_yaw"]), ""),
        (robot(joints=["rail", *ARM]), ""),
        (robot(joints=["gripper_mount", "b"]), ""),
        (robot(joints=["a", "gripper_roll"]), ""),
        (robot(joint("camera", "a_link", "camera_link")), ""),
        (robot(joints=[*ARM, "spindle"]), ""),
        (so101_with(joint("camera", "base_link", "camera")), ""),
    ],
    ids=range(15),
)
def test_it_is_found_by_its_name_or_its_place(load, text, gripper):
    assert load(text).settings.gripper_joint == gripper


def test_the_joint_after_the_five_is_the_gripper_unless_that_is_denied():
    given = {"joints": [*ARM, "hand"]}
    assert load_config(given).settings.gripper_joint == "hand"
    assert load_config(given | {"gripper_joint": ""}).settings.gripper_joint == ""


def test_under_any_name_it_has_the_profiles_speed_and_the_calibrations_range(load, calibrated):
    given = calibrated | {"input_units": "degrees"}
    usual, config = (
        load_config(given, file="slow"),
        load(so101_with(jaw("hand")), given, file="slow"),
    )
    assert config.settings.joint["hand"] == usual.settings.joint["gripper"]
    assert (config.input_map, config.warnings) == (usual.input_map, ())


@pytest.mark.parametrize("units", ["degrees", "normalised"])
@pytest.mark.parametrize(
    ("gripper", "shut", "wide"),
    [
        (jaw(axis=-1, lower=-1.7, upper=0.2), 0.2, -1.7),
        (jaw(axis=-1, lower=-1, upper=1), 1, -1),
        (jaw(lower=-1, upper=1), -1, 1),
        (fingers(lower=-0.04, upper=0), 0, -0.04),
        (fingers(), 0, 0.04),
    ],
    ids=range(5),
)
def test_0_percent_is_shut(load, units, gripper, shut, wide):
    config = load(so101_with(gripper), {"input_units": units})
    assert commanded(config, 0, 100) == pytest.approx([shut, wide])
    assert Units(config, units).from_radians([0] * 5 + [shut])[5] == pytest.approx(0)


@pytest.mark.parametrize(
    ("gripper", "upper"),
    [(fingers(lower=-0.02, upper=0.02), 0.02), (jaw(axis=-1, lower=0, upper=0.8), 0.8)],
    ids=["no sign", "two that disagree"],
)
def test_an_unknown_direction_is_refused_where_it_matters_until_it_is_given(load, gripper, upper):
    text, percent = so101_with(gripper), {"input_units": "degrees"}
    assert load(text).settings.gripper_shuts_at == "unknown"
    with pytest.raises(GovernorError, match="set gripper_shuts_at to lower or upper"):
        load(text, percent)
    assert commanded(load(text, percent | {"gripper_shuts_at": "upper"}), 0) == [upper]
    dump = load(text).settings.values() | percent
    del dump["gripper_shuts_at"]  # as 0.2.0 wrote it
    assert commanded(load(text, dump), 100) == pytest.approx([upper])


def test_a_file_that_turns_the_input_round_itself_keeps_its_meaning(load):
    given = {"joint.gripper.input_reversed": True, "joint.gripper.input_offset": -1.570797}
    config = load(mirrored_jaw(), given | {"input_units": "degrees"})
    assert commanded(config, 0, 100) == pytest.approx([0.174533, -1.74533])
    assert Units(config, "degrees").to_radians([0] * 6)[5] == 0.174533


@pytest.mark.parametrize(("units", "ends"), [("degrees", (0, 100)), ("ticks", (1700, 3100))])
def test_a_mirrored_jaw_has_the_mirror_image_of_its_calibration(load, calibrated, units, ends):
    given = calibrated | {"input_units": units}
    usual, config = load_config(given), load(mirrored_jaw(), given)
    plain, mirrored = (each.settings.joint["gripper"] for each in (usual, config))
    assert mirrored.min_position == -plain.max_position
    assert mirrored.max_position == -plain.min_position
    assert commanded(config, *ends) == pytest.approx([-q for q in commanded(usual, *ends)])


def test_behind_a_fixed_zero_a_mirrored_jaw_must_be_reversed(load, calibrated, tmp_path):
    with pytest.raises(GovernorError, match=r"opens the other way .* joint\.gripper\.reversed"):
        load(mirrored_jaw(), calibrated | {"zero_tick": 2048})
    text, _ = config_text(str(tmp_path / "r.urdf"), calibrated["calibration_file"], zero_tick=2048)
    config = load_config({"input_units": "degrees"}, file=save(tmp_path, "p.yaml", text))
    motors = [config.transmission.to_motor([q] * 6)[5] for q in commanded(config, 0, 100)]
    assert [2048 + motor / TICK for motor in motors] == pytest.approx([1700, 3100])


def test_a_servos_radians_are_not_taken_for_a_sliding_fingers_metres(load, calibrated):
    config = load(so101_with(fingers("Jaw")), calibrated | {"input_units": "degrees"})
    gripper = config.settings.joint["Jaw"]
    assert [gripper.min_position, gripper.max_position] == commanded(config, 0, 100) == [0, 0.04]
