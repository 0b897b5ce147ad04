"""Transmissions, calibrations and printed files in the real node."""

import math

import pytest
from rig import STANDING_ARM
from robot_files import TICK, calibration, coupled, robot, save, simple

from so101_governor.cli.config import config_text
from so101_governor.core.settings import SO101_JOINTS

GEARED = {
    "joint.shoulder_pan.reduction": 2,
    "joint.shoulder_pan.offset": 0.25,
    "joint.shoulder_pan.reversed": True,
    "engage_velocity": 3.0,
}


def pan(position):
    return [position, 0.0, 0.0, 0.0, 0.0, 0.0]


def drive_until(arm, positions, outputs, **options):
    def arrived():
        return arm.outputs and arm.outputs[-1] == pytest.approx(outputs, abs=1e-9)

    arm.drive(positions, until=arrived, **options)


def test_commands_and_feedback_go_through_a_transmission(rig):
    arm = rig.governor(GEARED | STANDING_ARM, ready=False)
    arm.measured = pan(0.5)
    arm.wait_ready()
    drive_until(arm, pan(0.0), pan(0.5))
    assert all(output == pan(0.5) for output in arm.outputs)  # a reported 0.5 is joint 0
    arm.drive(pan(0.25), until=lambda: arm.outputs[-1] == pan(0.0))
    arm.drive(pan(0.5), until=lambda: arm.outputs[-1] == pan(-0.5))


def test_the_simulated_follower_goes_through_it_too(rig):
    arm = rig.governor(GEARED, sim={})
    arm.drive(pan(0.5), until=lambda: abs(arm.measured[0] + 0.5) < 0.01)
    assert arm.outputs[-1] == pan(-0.5)


@pytest.mark.parametrize("real", [False, True])
def test_pan_stops_short_of_its_recorded_end(rig, request, tmp_path, real):
    path, end = save(tmp_path, "arm.json", calibration()), 800 * TICK
    if real:
        path = str(request.getfixturevalue("data") / "calibration/pair-degrees/follower.json")
        end = (2876 - 1297) / 2 * TICK
    arm = rig.governor({"calibration_file": path, "engage_velocity": 3.0}, ready=False)
    arm.measured = pan(1.0)
    arm.wait_ready()
    for target in (1.0, 1.3, 1.6, 1.9):
        seen = len(arm.outputs)
        arm.drive(pan(target), until=lambda seen=seen: len(arm.outputs) > seen + 10)
    assert max(output[0] for output in arm.outputs) == pytest.approx(end - 0.02, abs=1e-6)


def test_a_leader_with_its_own_names_units_sign_and_zero(rig):
    names = [f"m{i}" for i in range(6)]
    given = {f"joint.{j}.input_name": name for j, name in zip(SO101_JOINTS, names, strict=True)}
    given |= {"joint.elbow_flex.input_reversed": True, "joint.wrist_flex.input_offset": 0.1}
    arm = rig.governor({**given, "input_units": "degrees", "engage_velocity": 3.0})
    ten = math.radians(10)
    expected = [ten, ten, -ten, ten + 0.1, ten, -0.174533 + 0.1 * (1.74533 + 0.174533)]
    drive_until(arm, [10] * 6, expected, send=lambda values: arm.send(values, names=names))


def test_a_file_printed_from_a_urdf_loads_in_a_namespace(rig, tmp_path):
    urdf = save(tmp_path, "r.urdf", robot(simple("a", -2, 0.25), coupled()))
    printed = save(tmp_path, "p.yaml", config_text(urdf, None)[0])
    given = {"joints": ["a", "b", "c"]}  # for the rig; the file says the same
    arm = rig.governor(given, "--params-file", printed, namespace="/cell/left")
    drive_until(arm, [0.3, 0.51, 0.01], [-0.1, 5 * (0.02 - 0.03), -7 * (0.02 + 0.03)])
    assert "not a parameter" not in rig.log(arm.process)


def test_a_file_printed_from_a_calibration_loads_with_numbered_joints(rig, tmp_path):
    names = list("123456")
    path = save(tmp_path, "arm.json", calibration(names))
    text, _ = config_text(None, path, zero_tick=2048, flipped=["2"])
    arm = rig.governor({"joints": names}, "--params-file", save(tmp_path, "p.yaml", text))
    assert arm.get("gripper_joint") == "6"
    assert arm.get("joint.2.reversed") is True
    assert arm.get("zero_tick") == 2048
    assert arm.get("joint.1.max_position") == pytest.approx(852 * TICK - 0.02, abs=1e-6)
    assert "not a parameter" not in rig.log(arm.process)
