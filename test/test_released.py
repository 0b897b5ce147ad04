"""Programs and files made for any release keep working: all that it offered is still there."""

import json
from pathlib import Path

import pytest
import surface
import yaml

from so101_governor import load_config
from so101_governor.cli import main
from so101_governor.kinematics.contact.shapes import read_shapes

SAMPLES = Path(__file__).parent / "samples"

# What CHANGELOG.md has an upgrade step for.
UPGRADED = (
    "engage_time",
    "load_time",
    "max_joint_velocity",
    "max_squeeze",
    "max_velocity",
    "park_on_exit",
    "stall_time",
)


@pytest.fixture(params=sorted(SAMPLES.glob("release-*.yaml")), ids=lambda path: path.stem)
def released(request):
    return yaml.safe_load(request.param.read_text())


def changes(released, today, upgraded=(), path=""):
    """Return what is missing or different. A mapping may have gained entries; a list may not."""
    if not (isinstance(released, dict) and isinstance(today, dict)):
        return [] if released == today else [f"{path} was {released!r}, and is {today!r}"]
    return [
        change
        for key, value in released.items()
        if key.rpartition(".")[2] not in upgraded
        for change in changes(value, today.get(key, "gone"), upgraded, f"{path}/{key}")
    ]


def plain(value):
    return json.loads(json.dumps(value))


def test_a_loss_or_a_change_is_noticed_and_an_addition_is_not():
    released = {"f": {"a": 1, "b": [1], "c": 1}}
    assert changes(released, {"f": {**released["f"], "d": 1}}) == []
    assert len(changes(released, {"f": {"a": 2, "b": [1, 2]}})) == 3


@pytest.mark.parametrize("part", surface.WITHOUT_A_NODE)
def test_what_was_released_is_still_there(released, part):
    if part is surface.replay_summary:
        pytest.importorskip("rosbags")
    if part is surface.command_line:
        pytest.importorskip("rclpy", reason="some verbs need ROS 2")
    assert changes(released[part.__name__], plain(part()), UPGRADED) == []


def test_the_node_has_its_released_topics_services_parameters_and_keys(released, rig):
    assert changes(released["graph"], plain(surface.graph(rig)), ["load_time"]) == []


def test_a_file_with_every_released_parameter_opens_whole(released, tmp_path):
    values = released["parameters"] | {"max_lead": 0.6, "joint.elbow_flex.offset": 0.1}
    (tmp_path / "all.yaml").write_text(yaml.safe_dump({"/**": {"ros__parameters": values}}))
    config = load_config(file=tmp_path / "all.yaml")
    assert changes(values, plain(config.settings.values()), ["load_time"]) == []
    assert not [warning for warning in config.warnings if "not a parameter" in warning]


def test_each_default_that_has_changed_is_in_the_changelog():
    changelog = (SAMPLES.parents[1] / "CHANGELOG.md").read_text()
    assert [name for name in UPGRADED if name not in changelog] == []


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
