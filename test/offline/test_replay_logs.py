"""Logs as programs write them. Nothing is dropped or given to another joint without a word."""

import math

import pytest
from replay_files import counts, frames, read, refusal, replayed, run, write_dataset

from so101_governor.core.settings import SO101_JOINTS
from so101_governor.offline.readers.csv_file import LONGEST_LINE
from so101_governor.offline.readers.reading import open_recordings
from so101_governor.offline.readers.recording import Kind
from so101_governor.offline.replay.options import Options

HEADER = ["time", *SO101_JOINTS]
ROWS = [[round(value, 6) for value in row] for row in frames(300)]
POSITIONS = [row[1:] for row in ROWS]


@pytest.fixture
def save(tmp_path):
    def save(*rows, separator=",", end="\n"):
        path = tmp_path / "log.csv"
        path.write_text("".join(separator.join(map(str, row)) + end for row in rows), newline="")
        return path

    return save


def positions(path, *flags):
    return [list(frame.positions) for frame in read(path, *flags)]


def notes(capsys, path, *flags):
    return " ".join(replayed(capsys, path, *flags)["notes"])


def noted(**texts):
    return [[*row, texts.get(f"line{i + 2}", "")] for i, row in enumerate(ROWS)]


@pytest.mark.parametrize(
    ("line", "rows"),
    [
        (2, noted(line2='"grab it')),
        (22, noted(line22='"grab it')),
        (250, noted(line250='"grab it')),
        (300, noted(line300='"grab it')),
        (22, noted(line22='"grab it', line23='and let go"')),
        (22, noted(line22='"grab it') * 10),
    ],
)
def test_a_stray_quote_is_refused_by_its_line(line, rows, save, capsys):
    assert f"line {line} opens a quote" in refusal(capsys, save([*HEADER, "note"], *rows))


def test_a_stray_quote_in_the_title_is_refused_too(save, capsys):
    assert "line 1 opens a quote" in refusal(capsys, save(['"Run 7'], HEADER, *ROWS))


def test_a_note_may_span_lines_and_hold_a_quote(save):
    rows = noted(line22='"grab it,\nat 1, 2, 3"', line30='the 3" cube')
    assert positions(save([*HEADER, "note"], *rows)) == POSITIONS
    assert positions(save(["note", *HEADER], *([row[-1], *row[:-1]] for row in rows))) == POSITIONS


@pytest.mark.parametrize(("mark", "separator"), [([], ","), (["#"], " ")])
def test_the_rows_of_a_joined_file_go_by_their_own_header(mark, separator, save, capsys):
    first = [[*mark, *HEADER], *ROWS[:100]]
    second = [[*mark, *HEADER[::-1]], *(row[::-1] for row in ROWS[100:200])]
    path = save(*first, *second, [*mark, *HEADER], *ROWS[200:], separator=separator)
    assert positions(path) == POSITIONS
    assert "another header after 1 line (102)" in notes(capsys, path)


def test_a_joined_file_that_lacks_a_joint_is_refused(save, capsys):
    other = ["time", "base", *SO101_JOINTS[1:]]
    path = save(HEADER, *ROWS[:100], other, *ROWS[100:])
    assert "line 102 is another header, which lacks or repeats 'shoulder_pan'" in refusal(
        capsys, path
    )


def test_rows_without_a_command_are_no_frames_and_are_named(save, capsys):
    header = ["t", *(f"{kind}_{joint}" for kind in ("cmd", "state") for joint in SO101_JOINTS)]
    rows = [[0.0, *[""] * 12]]
    for time, *arm in ROWS[:50]:
        rows += [[time, *[""] * 6, *arm], [time + 0.01, *arm, *[""] * 6]]
    path = save(header, *rows)
    found = replayed(capsys, path)
    assert (found["frames"], found["rejected"]) == (50, 0)
    assert "Left out 1 line with a comment or other text (2)." in found["notes"]
    assert "Left out 50 rows with no command (3, 5, 7, 9, 11, ...)." in found["notes"]
    assert [frame.measured for frame in read(path)] == POSITIONS[:50]


def test_a_row_of_written_nans_is_still_a_rejected_frame(save, capsys):
    path = save(HEADER, *ROWS[:9], [ROWS[9][0], *["nan"] * 6], *ROWS[10:20])
    assert replayed(capsys, path)["reasons"] == {"non_finite": 1}


def test_a_null_action_in_a_dataset_is_no_frame(tmp_path, capsys):
    pytest.importorskip("pyarrow")
    actions = [*POSITIONS[:9], None, *POSITIONS[10:20]]
    found = replayed(capsys, write_dataset(tmp_path, [(actions, POSITIONS[:20])], version=2))
    assert (found["frames"], found["rejected"]) == (19, 0)
    assert "Left out 1 row with no command (10)." in found["notes"]


SO100 = ["Rotation", "Pitch", "Elbow", "Wrist_Pitch", "Wrist_Roll", "Jaw"]
ARM = SO101_JOINTS[:5]


@pytest.mark.parametrize(
    "names",
    [
        SO100,
        [f"action.{name}" for name in SO100],
        [*(f"{name}_joint" for name in ARM), "gripper_jaw_joint"],
        [*ARM, "Jaw"],
        [*ARM, "gripper_pos"],
    ],
)
def test_joints_are_found_under_their_other_names(names, save):
    assert positions(save(["time", *names][::-1], *(row[::-1] for row in ROWS))) == POSITIONS


def test_columns_that_only_sound_like_joints_are_named_as_unused(save, capsys):
    path = save([*HEADER[:6], "pitch", "gripper_load"], *([*row, 0.5] for row in ROWS[:20]))
    assert positions(path) == [[*row[:5], 0.0] for row in POSITIONS[:20]]
    assert "Columns that are not used: 'pitch', 'gripper_load'." in notes(capsys, path)


def test_the_one_clock_gives_the_times(save, capsys):
    path = save(["host_monotonic_ms", *SO101_JOINTS], *([2e7 + 1e3 * t, *q] for t, *q in ROWS))
    assert [frame.time for frame in read(path)] == pytest.approx([row[0] for row in ROWS])
    assert "Times are the column 'host_monotonic_ms'." in notes(capsys, path)


def test_a_flag_names_the_time_among_several_clocks(save, capsys):
    path = save(["wall_time", "sim_time_s", *SO101_JOINTS], *([2 * row[0], *row] for row in ROWS))
    assert "--time-column NAME" in refusal(capsys, path)
    assert read(path, "--time-column", "sim_time_s")[-1].time == ROWS[-1][0]
    assert read(path, "--time-column", "Wall_Time")[-1].time == 2 * ROWS[-1][0]
    assert "names 0 columns" in refusal(capsys, path, "--time-column", "absent")


def test_a_duration_is_not_taken_for_the_time(save, capsys):
    rows = ([0.03 + 0.001 * (i % 3), *row] for i, row in enumerate(POSITIONS))
    assert "does not rise" in refusal(capsys, save(["loop_time_s", *SO101_JOINTS], *rows))


@pytest.mark.parametrize(
    "spell",
    [
        str,
        lambda values: str(tuple(values)),
        lambda values: f"array('d', {values})",
        lambda values: "[ {}  {} {} {}\n {} {} ]".format(*values),
    ],
)
def test_a_cell_may_hold_all_the_joints(spell, save):
    rows = ([time, f'"{spell(arm)}"', "[]"] for time, *arm in ROWS)
    title = ["# Saved on 1 March by the logger"]
    assert positions(save(title, ["timestamp", "positions", "effort"], *rows)) == POSITIONS


def test_a_list_of_names_says_which_joint_each_member_is(save, capsys):
    names = list(SO101_JOINTS)
    rows = [[time, f'"{names[::-1]}"', f'"{arm[::-1]}"'] for time, *arm in ROWS]
    header = ["time", "name", "position"]
    assert positions(save(header, *rows)) == POSITIONS
    rows[9][1] = f'"{names}"'
    assert "line 11 lists other names" in refusal(capsys, save(header, *rows))
    rows[5][2] = '"[0.1, 0.2]"'
    assert "line 7 has '[0.1, 0.2]' under 'position', which is not a list of 6" in refusal(
        capsys, save(header, *rows)
    )


def test_numpy_savetxt_has_its_header_in_a_comment(tmp_path):
    numpy = pytest.importorskip("numpy")
    numpy.savetxt(tmp_path / "log.txt", ROWS, header=" ".join(HEADER))
    assert positions(tmp_path / "log.txt") == POSITIONS


def test_a_phones_poses_have_a_rotation_vector(tmp_path, capsys):
    pytest.importorskip("pyarrow")
    names = [f"ee.{axis}" for axis in ("x", "y", "z", "wx", "wy", "wz", "gripper_pos")]
    poses = [[0.25, 0.0, 0.15 + 0.001 * i, 0.0, 2.2, 0.0, 20.0] for i in range(10)]
    turned = [[*pose[:3], 0.6, 0.0, 0.8, 20.0] for pose in poses]
    path = write_dataset(tmp_path / "a", [(poses, turned)], names=names)
    found = replayed(capsys, path)
    assert counts(found)["frames"] == found["passed"] + found["clamped"] == 10
    assert "'action.ee.gripper_pos'" in " ".join(found["notes"])
    (recording,) = open_recordings(path, Options(commands="observation.state"))
    first = next(message for message in recording.messages() if message.kind is Kind.POSE)
    sine = math.sin(0.5)
    assert first.values[3:] == pytest.approx([0.6 * sine, 0.0, 0.8 * sine, math.cos(0.5)])


@pytest.mark.parametrize("before", [0, 250])
def test_a_line_past_the_limit_is_refused(before, save, capsys):
    path = save(HEADER, *ROWS[:before], ["1," * LONGEST_LINE])
    assert f"line {before + 2} is over the limit of {LONGEST_LINE}" in refusal(capsys, path)


@pytest.mark.parametrize("before", [20, 300])
def test_gigabytes_of_zeros_are_refused_where_they_start(before, save, capsys):
    path = save(HEADER, *ROWS[:before])
    with path.open("ab") as file:
        file.truncate(2**31)  # a hole, which takes no room
    assert f"`head -n {before + 1}`" in refusal(capsys, path)


def test_a_name_from_a_file_starts_no_line_of_its_own(save, capsys):
    label = '"a\n  rejected 0' + "x" * 5000 + '"'
    rows = [[label if i > 9 else "b", *row] for i, row in enumerate(ROWS[:20])]
    rows[15][2] = 1.7
    lines = run(capsys, "replay", save(["episode", *HEADER], *rows))[1].splitlines()
    assert sum(line.startswith("  rejected") for line in lines) == 1
    assert max(map(len, lines[1:])) < 200
