import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

import so101_governor
from so101_governor.cli import main
from so101_governor.contract.document import read_contract
from so101_governor.model.source import config_file

TEXT = config_file("contract.yaml").read_text()
SAMPLE = Path(__file__).parents[1] / "samples" / "contract-version-1.yaml"
FIELDS = ("owner", "message_type", "clock", "rate", "deadline", "failure_action")


@pytest.fixture
def check(tmp_path, capsys):
    """Run `check` on the bundled contract with `edits` by edge, and return its status and text."""

    def check(*flags, text=None, parameters=None, **edits):
        if text is None:
            document = yaml.safe_load(TEXT)
            for name, fields in edits.items():
                edge = {**document["edges"].pop(name, {}), **(fields or {})}
                if fields:
                    document["edges"][name] = {k: v for k, v in edge.items() if v is not ...}
            text = yaml.safe_dump(document)
        (contract := tmp_path / "contract.yaml").write_text(text)
        if parameters is not None:
            whole = isinstance(parameters, str)
            body = parameters if whole else yaml.safe_dump({"/**": {"ros__parameters": parameters}})
            (tmp_path / "params.yaml").write_text(body)
            flags = (*flags, "--params", str(tmp_path / "params.yaml"))
        status = main(["check", str(contract), *flags])
        return status, "".join(capsys.readouterr())

    return check


@pytest.mark.parametrize("profile", [None, "governor.yaml", "slow.yaml"])
def test_the_bundled_contract_holds_for_the_bundled_parameters(profile, capsys):
    flags = ["--params", str(config_file(profile))] if profile else []
    assert main(["check", *flags]) == 0
    assert capsys.readouterr().out.endswith("OK (failures: 0, warnings: 0)\n")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_contract_opens_however_it_was_saved(encoding, tmp_path):
    (tmp_path / "c.yaml").write_bytes(f"# Büro\n{TEXT}".encode(encoding))
    assert read_contract(tmp_path / "c.yaml").edges == read_contract(None).edges


def test_the_stored_sample_of_version_1_still_holds():
    assert main(["check", str(SAMPLE)]) == 0
    edge = read_contract(SAMPLE).edges["array_command"]
    assert (edge.owner, edge.rate, edge.deadline) == ("the policy", 10.0, 1.0)


@pytest.mark.parametrize("field", FIELDS)
@pytest.mark.parametrize("value", [..., "", None, "TBD", "tbd: ask the lab", "?", ["TBD"]])
def test_a_missing_or_undecided_field_fails_by_name(check, field, value):
    status, text = check(bus={field: value})
    assert status == 1
    assert f"FAIL  bus: {field} is " in text
    assert "failures: 1," in text


@pytest.mark.parametrize("value", [0, -1, ".nan", "inf", "fast", True, "0,5", "30 ms"])
def test_a_rate_is_a_positive_number(check, value):
    assert "FAIL  bus: rate is " in check(bus={"rate": value})[1]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (TEXT.replace("version: 1", "version: 2"), "unknown version '2'"),
        (TEXT.replace("version: 1", "version: TBD"), "unknown version 'TBD'"),
        (TEXT.replace("version: 1", "version: true"), "unknown version"),
        (TEXT.replace("version: 1", ""), "has no version"),
        (TEXT.replace("  bus:", "bus:"), "has 'bus' beside"),
        (TEXT + "    rate: 5\n", "rate is given twice"),
        ("/**:\n  ros__parameters: {shadow: true}", "goes after --params"),
        ("version: 1\nedges: [a]", "edges: expected `name: value`"),
        ("version: 1\nedges: &a {<<: *a}", "recursive node at line 2"),
        ("version: 1", "has no `edges`"),
        ("version: 1\nedges: {", "not valid YAML"),
        ("# nothing", "has no version"),
        ("- " * 2000, "contract.yaml: "),
    ],
    ids=range(13),
)
def test_a_file_that_is_no_contract_gets_one_line(check, text, cause):
    status, output = check(text=text)
    assert (status, output.count("\n")) == (2, 1)
    assert cause in output


@pytest.mark.parametrize(
    ("parameters", "edits", "cause"),
    [
        ({"command_timeout": 1.01}, {}, "the deadline is 1 s, but command_timeout waits 1.01 s"),
        ({"feedback_timeout": 0.6}, {}, "joint_states: the deadline is 0.5 s"),
        ({"enable_timeout": 0.1}, {}, "enable_timeout = 0.1 s runs out between messages"),
        ({"synced_clocks": True}, {}, "clock is sender, but synced_clocks is true"),
        ({"require_feedback": False}, {}, "does not happen while require_feedback is false"),
        ({"require_enable": True}, {"enable": None}, "enable: the contract lacks this edge"),
        ({"output_rate": 50}, {"commands": {"rate": 100}}, "but output_rate is 50"),
        (None, {"joint_command": {"clock": "synced"}}, "but synced_clocks is false"),
        (None, {"array_command": {"clock": "sender"}}, "goes by arrival"),
        (None, {"pose_command": {"message_type": "geometry_msgs/msg/Pose"}}, "use geometry_msgs"),
        (None, {"joint_command": {"failure_action": "torque_off"}}, "does not happen"),
        (None, {"estop": {"deadline": 0.2}}, "nothing enforces the deadline"),
        (None, {"joint_states": {"rate": 3}}, "older than max_age"),
        (None, {"bus": {"rate": 99}}, "every message misses the deadline"),
        (None, {"bus": None}, "bus: the contract lacks this edge"),
        (None, {"bus": {"dead_line": 1}}, "did you mean deadline?"),
        (None, {"headset": {"owner": "me"}}, "headset: rate is missing"),
        (None, {f"{s}_command": None for s in ("joint", "array", "pose", "gripper")}, "has none"),
    ],
)
def test_a_promise_that_would_not_be_kept_fails(check, parameters, edits, cause):
    status, text = check(parameters=parameters, **edits)
    assert status == 1
    assert cause in text


def test_a_misspelt_edge_or_a_strange_parameter_is_a_warning(check):
    status, text = check(
        text=TEXT.replace("  pose_command:", "  pose_comand:"), parameters={"camera_fps": 30}
    )
    assert status == 0
    assert "did you mean pose_command?" in text
    assert "camera_fps is not a parameter" in text


def test_shadow_mode_keeps_no_promise_and_is_a_warning(check):
    status, text = check(parameters={"shadow": True})
    assert status == 0
    assert "warn  commands: shadow is true" in text


def test_the_namespace_picks_an_arm_from_the_parameter_file(check):
    two = (
        "/**: {ros__parameters: {command_timeout: 0.5}}\n"
        "/left/so101_governor: {ros__parameters: {command_timeout: 5.0}}\n"
        "/right/so101_governor: {ros__parameters: {max_lead: 0.5}}\n"
    )
    assert check(parameters=two)[0] == 2
    assert check("--namespace", "left", parameters=two)[0] == 1
    assert check("--node", "/left/so101_governor", parameters=two)[0] == 1
    assert check("--namespace", "/right/", parameters=two)[0] == 0


@pytest.mark.parametrize("flags", [["--duration", "2"], ["--live", "--duration", "nan"]])
def test_a_duration_must_make_sense(check, flags):
    assert check(*flags)[0] == 2


def test_the_contract_is_found_in_an_installations_share_folder(tmp_path):
    site = tmp_path / "lib" / "python3" / "site-packages"
    shutil.copytree(Path(so101_governor.__file__).parent, site / "so101_governor")
    share = tmp_path / "share" / "so101_governor" / "config"
    share.mkdir(parents=True)
    (share / "contract.yaml").write_text(TEXT)
    command = [sys.executable, "-m", "so101_governor", "check"]
    result = subprocess.run(command, cwd=site, capture_output=True, text=True, check=True)
    assert result.stdout.startswith(str(share))


def test_the_bundled_contract_fits_a_trajectory_controller_too(tmp_path):
    (tmp_path / "own.yaml").write_text("/**: {ros__parameters: {controller_type: trajectory}}")
    assert main(["check", "--params", str(tmp_path / "own.yaml")]) == 0
