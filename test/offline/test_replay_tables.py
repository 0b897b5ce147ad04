"""CSV files and LeRobot datasets: each everyday form gives the clean result, or names its fault."""

import math
import os
import sys
from datetime import datetime, timedelta

import pytest
from replay_files import (
    counts,
    frames,
    read,
    refusal,
    replayed,
    wave,
    write_calibration,
    write_csv,
    write_dataset,
)

from so101_governor.core.settings import SO101_JOINTS
from so101_governor.loader import load_config
from so101_governor.offline.readers.reading import open_recordings
from so101_governor.offline.replay.options import Options

HEADER = ["time", *SO101_JOINTS]
ROWS = [[round(value, 6) for value in row] for row in frames(20)]
LFS = "version https://git-lfs.github.com/spec/v1\noid sha256:0123\nsize 99\n"


def text(header=HEADER, rows=ROWS, separator=","):
    return "".join(separator.join(map(str, row)) + "\n" for row in (header, *rows))


def named(pattern):
    return ["time", *(pattern.format(joint) for joint in SO101_JOINTS)]


def timed(name, convert):
    return text([name, *SO101_JOINTS], [[convert(row[0]), *row[1:]] for row in ROWS])


def iso(seconds):
    return (datetime(2025, 3, 1, 23, 59, 59, 800000) + timedelta(seconds=seconds)).isoformat() + "Z"


LINES = text().splitlines(keepends=True)
VARIANTS = {
    "plain": text(),
    "semicolons": text(separator=";"),
    "tabs": text(separator="\t"),
    "spaces": text(separator="   "),
    "padded": text(separator=" , "),
    "decimal commas": text(separator=";").replace(".", ","),
    "quoted decimal commas": text(rows=[[f'"{v}"'.replace(".", ",") for v in r] for r in ROWS]),
    "byte-order mark": text().encode("utf-8-sig"),
    "utf-16": text(separator="\t").encode("utf-16"),
    "utf-16 without a mark": text().encode("utf-16-le"),
    "utf-32": text().encode("utf-32"),
    "windows": ("Büro, 1. März\n" + text()).replace("\n", "\r\n").encode("cp1252"),
    "title": "Run 7, 2025,,,,,\nrate,30\n\n" + text(),
    "comments": "# " + "".join([*LINES[:5], "# paused, 3, 4\n", *LINES[5:]]),
    "blank rows": text().replace("\n", "\n\n,,,,,,\n"),
    "joined files": "".join([*LINES[:9], LINES[0], *LINES[9:]]),
    "units row": "".join([LINES[0], "s,rad,rad,rad,rad,rad,rad\n", *LINES[1:]]),
    "trailing separators": "".join([LINES[0], *(line.replace("\n", ",\n") for line in LINES[1:])]),
    "cut short": text() + "0.7,0.1,0.",
    "upper case": text().upper(),
    "words": text([name.replace("_", " ").title() for name in HEADER]),
    "lerobot": text(named("{}.pos")),
    "suffixed": text(named("{}_joint")),
    "plotjuggler": text(["__time", *named("/leader/joint_states/{}/position")[1:]]),
    "numbers": text(["time", 1, 2, 3, 4, 5, 6]),
    "numbered": text(["time", *(f"q{i}" for i in range(6))]),
    "reversed": text(HEADER[::-1], [row[::-1] for row in ROWS]),
    "extra columns": text(
        ["", *HEADER, *named("{}_temp")[1:], "note"],
        [[i, *row, *[31] * 6, '"a, b"'] for i, row in enumerate(ROWS)],
    ),
    "unit given twice": timed("time_ms", lambda t: t * 1000).replace("\n", "\nms,-,-,-,-,-,-\n", 1),
    "milliseconds": timed("Time (ms)", lambda t: t * 1000),
    "epoch": timed("timestamp", lambda t: 1.7e9 + t),
    "epoch nanoseconds": timed("timestamp", lambda t: round((1.7e9 + t) * 1e9)),
    "dates": timed("time", iso),
}


@pytest.mark.parametrize("name", VARIANTS)
def test_a_variant_reads_as_the_clean_file(name, tmp_path):
    content = VARIANTS[name]
    path = tmp_path / "arm.csv"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    found = read(path)
    assert [list(frame.positions) for frame in found] == [row[1:] for row in ROWS]
    assert [frame.time for frame in found] == pytest.approx([row[0] for row in ROWS], abs=2e-6)


def scaled(factor, offset=0.0):
    return text(rows=[[r[0], *(offset + factor * value for value in r[1:])] for r in ROWS])


FAULTY = {
    "the file is empty": "",
    "git lfs pull": LFS,
    "no rows of numbers": LINES[0],
    "no header": "".join(LINES[1:]),
    "not CSV text": "PK\x03\x04\0\0",
    "rosbags-convert": "#ROSBAG V2.0\n",
    "say --rate": text(SO101_JOINTS, [row[1:] for row in ROWS]),
    "say --time-unit ms": timed("time", lambda t: t * 1000),
    "runs backwards": text(rows=ROWS[::-1]),
    "seldom changes": timed("time", int),
    "row 4 has no time": timed("time", lambda t: "" if t == ROWS[2][0] else t),
    "--units normalised or --units degrees": scaled(57.3),
    "say --units degrees": scaled(57.3, 100),
    "say --units ticks": scaled(652, 2048),
    "lack elbow_flex": text().replace("elbow_flex", "elbow"),
    "two columns 'gripper'": text([*HEADER, "gripper"], [[*row, 0] for row in ROWS]),
    "--commands A,B,C": text(["time", *"abcdef"]),
    "--commands '*_temp'": text(named("{}_temp")),
    "line 4 has 'oops' under 'shoulder_pan'": text(rows=[*ROWS[:2], [0.07, "oops", *[0] * 5]]),
    "line 2 has '#DIV/0!'": text(rows=[["#DIV/0!", *[0] * 6], *ROWS]),
    "line 4 has fewer cells": text(rows=[*ROWS[:2], [0.07, 0.1], *ROWS[3:]]),
    "line 4 has more cells": text(rows=[*ROWS[:2], [0, 7, *[0] * 6], *ROWS[3:]]),
    "'gripper' has no values": text(rows=[[*row[:6], ""] for row in ROWS]),
    "decimal mark is in doubt": text(rows=[[row[0], '"2,048"', *row[2:]] for row in ROWS]),
    "look like degrees": text(
        ["t", "x", "y", "z", "roll", "pitch", "yaw"],
        [[0.0, 0.3, 0, 0, "", 0, 0], [0.1, 0.3, 0, 0, 170, 0, 0]],
    ),
    "convert them to metres": text(
        ["t", "x", "y", "z", "roll", "pitch", "yaw"], [[0.1, 300, 0, 0, 0, 0, 0]]
    ),
}


@pytest.mark.parametrize("cause", FAULTY)
def test_a_faulty_file_is_refused_with_its_cause(cause, tmp_path, capsys):
    path = tmp_path / "arm.csv"
    path.write_text(FAULTY[cause])
    assert cause in refusal(capsys, path)


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
def test_a_degree_sign_gives_the_units(encoding, tmp_path):
    path = tmp_path / "a.csv"
    path.write_bytes(text(named("{} (°)"), [[t, *[90] * 6] for t in (0, 0.1)]).encode(encoding))
    assert read(path)[0].positions[0] == pytest.approx(math.pi / 2)


@pytest.mark.parametrize("encoding", ["utf-8", "gbk"])
@pytest.mark.parametrize("shift", range(4))
def test_a_long_title_in_any_script_spoils_no_sign(encoding, shift, tmp_path):
    path, minus = tmp_path / "a.csv", "\N{MINUS SIGN}" if encoding == "utf-8" else "-"
    body = text().replace(",-", f",{minus}")
    path.write_bytes(("#" * (1 + shift) + "机械臂" * 200 + "\n" + body).encode(encoding))
    assert [list(frame.positions) for frame in read(path)] == [row[1:] for row in ROWS]


def test_what_is_no_recording_is_refused(tmp_path, capsys):
    assert "No such file" in refusal(capsys, tmp_path / "absent.csv")
    assert "no LeRobot dataset" in refusal(capsys, tmp_path)
    assert "too long" in refusal(capsys, tmp_path / ("x" * 300))


@pytest.mark.parametrize(("separator", "mark"), [(",", ","), (";", ".")])
def test_thousands_of_ticks_are_not_read_as_decimals(separator, mark, tmp_path, capsys):
    path = tmp_path / "a.csv"
    rows = [[33 * i, 980, *[f'"2{mark}048"'] * 5] for i in range(20)]
    path.write_text(text(["time_ms", *SO101_JOINTS], rows, separator))
    assert "thousands separators" in refusal(capsys, path, "--units", "ticks")
    path.write_text(text(rows=[[i / 30, 3, *[2048.5] * 5] for i in range(20)]))
    assert read(path, "--units", "ticks")[0].positions[1] == pytest.approx(math.pi / 4096)


def test_an_infinite_angle_is_a_rejected_frame_and_no_sign_of_degrees(tmp_path, capsys):
    rows = [[i / 30, 0.3, 0, 0.2, math.inf if i == 5 else 0.1, 0, 0] for i in range(20)]
    path = write_csv(tmp_path / "a.csv", rows, ["t", "x", "y", "z", "roll", "pitch", "yaw"])
    assert replayed(capsys, path, "--relative")["reasons"] == {"non_finite": 1}


def test_one_column_is_read_whole(tmp_path):
    path = write_csv(tmp_path / "a.csv", [[i, 7, 45] for i in range(5)], ["n", "m", "elbow_flex"])
    joints = {"joints": ["elbow_flex"], "gripper_joint": ""}
    (recording,) = open_recordings(path, Options(units="degrees", rate=30.0, overrides=joints))
    assert list(recording.messages())[-1].values == pytest.approx([math.pi / 4])


def test_flags_settle_time_and_columns(tmp_path):
    rows = [[1000 * row[0], *row[1:], *row[:0:-1]] for row in ROWS]
    path = write_csv(tmp_path / "a.csv", rows, ["time", *"abcdef", *(f"x{i}" for i in range(6))])
    last = read(path, "--time-unit", "ms", "--commands", "A,b,c,d,e,f", "--measured", "x*")[-1]
    assert (last.positions, last.measured) == (ROWS[-1][1:], ROWS[-1][:0:-1])
    assert last.time == pytest.approx(ROWS[-1][0])
    assert read(path, "--rate", 10, "--commands", "x*")[-1].time == pytest.approx(1.9)


@pytest.mark.parametrize(
    ("units", "values", "pan", "gripper"),
    [
        ("degrees", (90, 0), math.pi / 2, -0.174533),
        ("normalised", (-100, 100), -1.91986, 1.74533),
        ("ticks", (3072, 2048), math.pi / 2, 0.0),
    ],
)
def test_units_become_radians(units, values, pan, gripper, tmp_path):
    path = write_csv(tmp_path / "a.csv", [[t, *[values[0]] * 5, values[1]] for t in (0.0, 0.1)])
    positions = read(path, "--units", units)[0].positions
    assert (positions[0], positions[5]) == pytest.approx((pan, gripper))


def test_a_calibration_gives_normalised_values_their_range(tmp_path):
    calibration = write_calibration(tmp_path / "follower.json")
    path = write_csv(tmp_path / "a.csv", [[t, *[50] * 6] for t in (0.0, 0.1)])
    first = read(path, "--units", "normalised", "--calibration", calibration)[0]
    assert first.positions[0] == pytest.approx(math.pi / 4, abs=1e-3)


@pytest.mark.parametrize(("leader", "pan"), [(False, math.pi / 8), (True, math.pi / 4)])
def test_only_the_followers_servos_turn_through_its_reductions(leader, pan, tmp_path):
    calibration = str(write_calibration(tmp_path / "arm.json"))
    given = {
        "input_units": "normalised",
        "calibration_file": calibration,
        "input_calibration_file": calibration * leader,
        "joint.shoulder_pan.reduction": 2.0,
    }
    scale, offset = load_config(given).input_map[0]
    assert scale * 50 + offset == pytest.approx(pan, abs=1e-3)  # as in the node
    header = [*HEADER, *named("measured.{}")[1:]]
    path = write_csv(tmp_path / "a.csv", [[t, *[50] * 12] for t in (0.0, 0.1)], header)
    (recording,) = open_recordings(path, Options(measured_units="normalised", overrides=given))
    *_, measured, command = recording.messages()
    assert (command.values[0], measured.values[0]) == pytest.approx((pan, math.pi / 8), abs=1e-3)


def test_a_drivers_zero_tick_shifts_values_as_in_the_node(tmp_path):
    calibration = write_calibration(tmp_path / "arm.json")
    calibration.write_text(calibration.read_text().replace("1024", "1424"))
    given = {"input_units": "degrees", "calibration_file": str(calibration), "zero_tick": 2048}
    path = write_csv(tmp_path / "a.csv", [[t, *[0] * 6] for t in (0.0, 0.1)])
    *_, command = open_recordings(path, Options(overrides=given))[0].messages()
    assert command.values[0] == pytest.approx(200 * math.tau / 4096, abs=1e-3)


def test_normalised_values_ignore_the_limit_parameters(tmp_path, capsys):
    path = write_csv(tmp_path / "a.csv", [[t, 50, 0, 0, 0, 0, 50] for t in (0.0, 0.1, 0.2)])
    limit = "joint.shoulder_pan.max_position:=0.5"
    found = replayed(capsys, path, "--units", "normalised", "-p", limit)
    assert found["passed"] == 3  # parked outside at 0.96 rad, not rescaled to 0.25
    assert any("URDF's ranges" in note for note in found["notes"])
    rows = [[i / 30, i, 0, 0, 0, 0, 50] for i in range(50)]
    found = replayed(capsys, write_csv(path, rows), "--units", "normalised", "-p", limit)
    assert found["causes"]["position"] == sum(i * 1.91986 / 100 > 0.5 for i in range(50))


def test_an_empty_cell_is_a_rejected_frame(tmp_path, capsys):
    rows = [list(row) for row in ROWS]
    rows[5][2], rows[9][3] = "", "N/A"
    assert replayed(capsys, write_csv(tmp_path / "a.csv", rows))["reasons"] == {"non_finite": 2}


def test_a_gripper_that_was_not_recorded_plays_no_part(tmp_path, capsys):
    five = write_csv(tmp_path / "a.csv", [row[:6] for row in ROWS], HEADER[:6])
    assert {frame.positions[5] for frame in read(five)} == {0.0}
    header = [*HEADER, *named("measured.{}")[1:6]]
    unmeasured = write_csv(tmp_path / "b.csv", [row + row[1:6] for row in ROWS], header)
    assert replayed(capsys, unmeasured)["passed"] == len(ROWS)


def test_time_that_restarts_is_an_episode_and_a_swap_is_not(tmp_path, capsys):
    rows = frames(40) * 2
    rows[10], rows[11] = rows[11], rows[10]
    found = replayed(capsys, write_csv(tmp_path / "a.csv", rows))
    assert (found["episodes"], found["reasons"]) == (2, {"reordered": 1})


@pytest.mark.parametrize("wild", [1e15, 1e308, -1e308])
def test_a_wild_time_is_set_apart(wild, tmp_path, capsys):
    rows = [row + row[1:] for row in frames(40)]
    rows[10][0] = wild
    path = write_csv(tmp_path / "a.csv", rows, [*HEADER, *named("measured.{}")[1:]])
    found = replayed(capsys, path)
    assert (found["frames"], found["episodes"], found["seconds"] < 2) == (40, 3, True)


@pytest.fixture
def episodes():
    pytest.importorskip("pyarrow")
    motion = [wave(i / 30) for i in range(40)]
    far = [[value - 1.5 for value in row[:5]] + row[5:] for row in motion]
    spiked = [list(row) for row in far]
    spiked[20][0] += 1.7
    return [(motion, motion), (spiked, far)]


@pytest.mark.parametrize(("version", "meta"), [(3, True), (2, True), (2, False)])
def test_each_episode_of_a_dataset_engages_afresh(version, meta, episodes, tmp_path, capsys):
    found = replayed(capsys, write_dataset(tmp_path, episodes, version, meta=meta))
    assert (found["frames"], found["episodes"], found["reasons"]) == (80, 2, {"jump": 1})
    assert (found["worst"][0]["episode"], found["worst"][0]["frame"]) == ("1", 60)


def test_one_file_of_a_dataset_takes_its_names_from_the_dataset(episodes, tmp_path):
    names = [f"main_{joint}" for joint in reversed(SO101_JOINTS)]
    write_dataset(tmp_path, episodes, names={"motors": names})
    frame = read(tmp_path / "data" / "chunk-000" / "file-000.parquet")[30]
    assert frame.positions == frame.measured == pytest.approx(episodes[0][0][30][::-1])


@pytest.mark.parametrize("meta", [True, False])
def test_two_arms_have_a_governor_each(meta, episodes, tmp_path, capsys):
    both = [[a + b for a, b in zip(*pair, strict=True)] for pair in zip(*episodes, strict=True)]
    names = [f"{arm}_{joint}.pos" for arm in ("left", "right") for joint in SO101_JOINTS]
    path = write_dataset(tmp_path, [both], names=names, meta=meta)
    found = replayed(capsys, path)
    assert {arm: c["rejected"] for arm, c in found["arms"].items()} == {"left": 0, "right": 1}
    assert (found["frames"], found["worst"][0]["arm"]) == (80, "right")
    assert counts(replayed(capsys, path, "--arm", "left"))["passed"] == 40
    assert "it has left and right" in refusal(capsys, path, "--arm", "middle")


def test_a_damaged_dataset_is_refused(episodes, tmp_path, capsys):
    write_dataset(tmp_path, episodes, version=2)
    second = tmp_path / "data" / "chunk-000" / "episode_000001.parquet"
    second.write_bytes(second.read_bytes()[:-100])
    assert "episode_000001.parquet: this Parquet is cut short" in refusal(capsys, tmp_path)
    second.write_text(LFS)
    assert "episode_000001.parquet: this is a Git LFS pointer" in refusal(capsys, tmp_path)
    (tmp_path / "meta" / "info.json").write_text("{")
    assert "info.json: is not valid JSON" in refusal(capsys, tmp_path)
    os.truncate(tmp_path / "meta" / "info.json", 2**31)
    assert "info.json: is larger than the limit of 10 MB" in refusal(capsys, tmp_path)


@pytest.mark.parametrize("cause", ["No module named 'pyarrow'", "pyarrow requires NumPy 2.0"])
def test_without_a_working_pyarrow_the_cause_and_the_remedy_are_given(
    tmp_path, capsys, monkeypatch, cause
):
    (tmp_path / "pyarrow.py").write_text(f"raise ImportError({cause!r})")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "pyarrow", raising=False)
    (tmp_path / "a.parquet").write_bytes(b"PAR1")
    assert f'({cause}): run `pip install "pyarrow<26"`' in refusal(capsys, tmp_path / "a.parquet")
