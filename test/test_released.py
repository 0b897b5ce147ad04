"""Files that were stored with any release open whole. test/records has the logs and records."""

import json
from pathlib import Path

import pytest
import yaml
from replay_files import replayed

from so101_governor import load_config
from so101_governor.cli import main
from so101_governor.kinematics.contact.shapes import read_shapes

SAMPLES = Path(__file__).parent / "samples"
RELEASES = sorted(SAMPLES.glob("parameters-*.yaml"))


def values_of(config):
    return json.loads(json.dumps(config.settings.values()))


@pytest.mark.parametrize("path", RELEASES, ids=lambda path: path.stem)
def test_a_file_with_every_released_parameter_opens_whole(path):
    stored, config = (
        yaml.safe_load(path.read_text())["/**"]["ros__parameters"],
        load_config(file=path),
    )
    stored.pop("load_time", None)  # its work is done without a parameter
    assert stored.items() <= values_of(config).items()
    assert not [warning for warning in config.warnings if "not a parameter" in warning]


@pytest.mark.parametrize("path", RELEASES, ids=lambda path: path.stem)
def test_each_default_that_has_changed_is_in_the_changelog(path):
    stored = yaml.safe_load(path.read_text())["/**"]["ros__parameters"]
    changelog, today = (SAMPLES.parents[1] / "CHANGELOG.md").read_text(), values_of(load_config())
    changed = {
        name.rpartition(".")[2] for name in today if stored.get(name, today[name]) != today[name]
    }
    assert [name for name in changed if name not in changelog] == []


def test_the_released_contract_holds():
    assert main(["check", str(SAMPLES / "contract-0.1.0.yaml")]) == 0


def test_a_shapes_file_of_version_1_opens_whole():
    shapes = read_shapes(SAMPLES / "shapes-version-1.yaml")
    ball, rod = ((0.0, 0.05, 0.0), (0.0, 0.05, 0.0), 0.01), ((0, 0.05, 0), (0, 0.08, -0.02), 0.02)
    assert shapes.bodies == (("camera", "gripper_link", (ball, rod), ((0.0, 0.1, -0.02),)),)
    assert shapes.never_touch == (("camera", "lower_arm_link"),)
    assert shapes.extends_so101
    config = load_config({"contact.shapes_file": str(SAMPLES / "shapes-version-1.yaml")})
    assert "camera and table" in config.contact.geometry.names


def test_a_stored_flight_record_replays_as_it_was_recorded(capsys):
    pytest.importorskip("rosbags")
    results = replayed(capsys, SAMPLES / "000001-20261225T100000Z-stop")
    assert (results["frames"], results["passed"], results["reasons"]) == (7, 5, {"stopped": 2})
