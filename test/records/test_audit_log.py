import json
import math
import shutil
from pathlib import Path

import pytest
from recording import Run, disk_use, log_lines

from so101_governor import __version__, load_config
from so101_governor.core.decision import Band, Cause, Clamp, Decision
from so101_governor.records import writer

SAMPLE = Path(__file__).parents[1] / "samples" / "audit-format-1.jsonl"


@pytest.fixture(autouse=True)
def _retry_at_once(monkeypatch):
    monkeypatch.setattr(writer, "RETRY_AFTER", 0.0)


def session(folder, **parameters):
    return Run(folder, flight_max_bytes=0, **parameters)


def test_the_log_starts_with_the_version_parameters_and_hashes(tmp_path):
    s = session(tmp_path, max_joint_velocity=2.0)
    s.client.close()
    first, last = log_lines(tmp_path)
    assert (first["kind"], first["format"], first["version"]) == ("start", 1, __version__)
    assert first["parameters"]["max_joint_velocity"] == 2.0
    assert set(first["parameters"]) == set(s.config.settings.values())
    assert len(first["hashes"]["urdf_file"]) == 64
    assert (last["kind"], last["orderly"]) == ("end", True)


def test_the_operators_actions_are_kept_apart(tmp_path):
    s = session(tmp_path)
    s.run(0.2)
    s.request("estop", True)
    s.request("reset")
    s.request("estop", False)
    s.request("reset")
    s.request("reconfigure", load_config({**s.config.settings.values(), "max_lead": 0.5}))
    s.client.close()
    operator = [line for line in log_lines(tmp_path) if line["actor"] == "operator"]
    assert [(line["kind"], line.get("refused")) for line in operator] == [
        ("stop", None),
        ("reset", True),
        ("reset", None),
        ("parameters", None),
    ]
    assert "the emergency stop" in operator[0]["message"]
    assert operator[3]["message"] == "max_lead: 0.8 -> 0.5"
    states = log_lines(tmp_path, "state")
    assert {line["actor"] for line in states} == {"governor"}
    assert [line["state"] for line in states][-2:] == ["stopped", "idle"]


def test_a_run_of_rejections_is_two_lines_and_hides_no_other_reason(tmp_path):
    s = session(tmp_path)
    s.run(0.2)
    s.run(3.0, pan=math.nan)
    s.command(pan=90.0)
    s.run(1.0, pan=math.nan)
    s.run(2.5)
    starts = [line["reason"] for line in log_lines(tmp_path, "rejection")]
    assert starts[-2:] == ["non_finite", "out_of_range"]
    ends = {line["reason"]: line for line in log_lines(tmp_path, "rejection_end")}
    assert (ends["non_finite"]["frames"], ends["non_finite"]["source"]) == (200, "joint")
    assert ends["non_finite"]["duration"] == pytest.approx(4.0)
    assert ends["out_of_range"]["frames"] == 1


def test_a_boundary_is_an_episode_and_a_position_limit_is_not(tmp_path):
    s = session(tmp_path)
    clamps = [Clamp("floor", Cause.WORKSPACE), Clamp("elbow_flex", Cause.POSITION)]
    for _ in range(30):
        s.measure()
        s.note("", None, Decision(band=Band.CLAMPED, clamps=clamps))
    s.client.close()
    assert [line["boundary"] for line in log_lines(tmp_path, "boundary")] == ["floor"]
    assert [line["frames"] for line in log_lines(tmp_path, "boundary_end")] == [30]


def test_slowing_near_a_contact_is_an_episode(tmp_path):
    s = session(tmp_path)
    for _ in range(30):
        s.measure()
        s.note("", None, Decision(band=Band.CLAMPED, clamps=[Clamp("jaw/table", Cause.CONTACT)]))
    s.client.close()
    assert [line["bodies"] for line in log_lines(tmp_path, "near_contact")] == ["jaw/table"]
    assert [line["frames"] for line in log_lines(tmp_path, "near_contact_end")] == [30]


def test_a_flood_of_state_changes_is_thinned_counted_and_ends_on_the_true_state(tmp_path):
    s = session(tmp_path, rate=1000)
    changes = 0
    for i in range(1001):
        s.measure()
        changes += len(s.request("enable", i % 2 == 1).events)
    changes += len(s.request("stop").events) - 1
    for _ in range(1200):
        s.measure()
    lines = log_lines(tmp_path, "state")
    assert len(lines) < 60 < 900 < changes
    assert sum(1 + line.get("skipped", 0) for line in lines) >= changes
    assert lines[-1]["state"] == "stopped"
    assert len(log_lines(tmp_path, "stop")) == 1


@pytest.mark.parametrize("limit", [7_000, 15_000, 60_000])
def test_rotation_keeps_to_the_limit_and_each_file_stands_alone(tmp_path, limit):
    for _ in range(2):
        s = session(tmp_path, audit_max_bytes=limit, rate=2)
        for _ in range(60):
            s.request("stop")
            s.request("reset")
            s.measure()
            assert disk_use(tmp_path) <= limit
        assert s.client.problem == ""
        s.client.close()
        shutil.copytree(tmp_path, copy := tmp_path.with_name(f"{tmp_path.name}-copy"))
        shutil.rmtree(tmp_path)  # the copy is not locked
        copy.rename(tmp_path)
    assert not (tmp_path / "audit-000001.jsonl").exists()
    for file in tmp_path.glob("audit*"):
        assert json.loads(file.read_text().splitlines()[0])["parameters"]["max_lead"] == 0.8
    assert log_lines(tmp_path)[-1]["kind"] == "end"


def test_a_limit_below_the_first_line_is_a_warning(tmp_path):
    s = session(tmp_path, audit_max_bytes=100)
    s.run(0.2)
    assert "audit_max_bytes must be at least" in s.client.problem
    assert disk_use(tmp_path) == 0


@pytest.mark.parametrize("keep", [0, 5, 100, -30, -1])
@pytest.mark.parametrize("padding", [b"", b"\0" * 64])
def test_a_torn_line_spoils_nothing(tmp_path, keep, padding):
    torn = SAMPLE.read_bytes()[:keep]
    (tmp_path / "audit.jsonl").write_bytes(torn + padding)
    session(tmp_path).client.close()
    whole, _, rest = torn.decode().rpartition("\n")
    old = [json.loads(line) for line in whole.splitlines()]
    lines = log_lines(tmp_path)
    assert lines[: len(old)] == old
    assert lines[len(old)]["kind"] == "start"
    assert [line["message"] for line in log_lines(tmp_path, "torn")] == ([rest] if rest else [])


def test_files_that_we_did_not_write_are_left_alone(tmp_path):
    theirs = {"audit.jsonl": '{"mine": 1}', "audit-000001.jsonl": "x" * 20_000, "notes.txt": ""}
    for name, text in theirs.items():
        (tmp_path / name).write_text(text)
    s = session(tmp_path, audit_max_bytes=15_000)
    s.incident()
    assert "audit.jsonl: this is not the governor's log" in s.client.problem
    assert (tmp_path / "audit.jsonl").read_text() == theirs.pop("audit.jsonl")
    (tmp_path / "audit.jsonl").unlink()
    for _ in range(30):
        s.incident()
    assert s.client.problem == ""
    assert {name: (tmp_path / name).read_text() for name in theirs} == theirs


def test_lines_wait_for_a_folder_that_cannot_be_made(tmp_path):
    (tmp_path / "file").touch()
    s = session(tmp_path / "file" / "records")
    s.incident()
    assert s.client.problem.startswith(f"cannot write the audit log: {tmp_path}/file/records: ")
    (tmp_path / "file").unlink()
    s.run(0.2)
    assert s.client.problem == ""
    assert len(log_lines(tmp_path / "file" / "records", "stop")) == 1


def test_a_folder_that_is_deleted_comes_back(tmp_path):
    s = session(tmp_path / "records")
    s.incident()
    shutil.rmtree(tmp_path / "records")
    s.incident()
    assert log_lines(tmp_path / "records")[0]["kind"] == "continued"
    assert len(log_lines(tmp_path / "records", "stop")) == 1


def test_every_kind_of_line_in_the_stored_sample_keeps_its_fields(tmp_path):
    s = Run(tmp_path)
    s.incident()
    s.client.close()
    today = {line["kind"]: line for line in log_lines(tmp_path)}
    for line in map(json.loads, SAMPLE.read_text().splitlines()):
        shape = {key: type(value) for key, value in today[line["kind"]].items()}
        assert {key: type(value) for key, value in line.items()}.items() <= shape.items()
