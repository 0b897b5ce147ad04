"""A replay says which arm it saw, and takes nothing else for a measured one."""

import math
import re

import pytest
from replay_files import frames, joints, read, replayed, run, write_bag, write_csv, write_dataset

from so101_governor.core.settings import SO101_JOINTS
from so101_governor.model.servo import LEROBOT, ROS_DRIVER
from so101_governor.offline.readers.reading import open_recordings
from so101_governor.offline.replay.options import Options

ROWS = frames(60)
POSITIONS = [row[1:] for row in ROWS]
LAGGING = [POSITIONS[max(i - 2, 0)] for i in range(60)]
MEASURED = ("time", *SO101_JOINTS, *(f"measured.{joint}" for joint in SO101_JOINTS))
# Brisk for the ROS driver's servo, and easy for LeRobot's.
BRISK = [[i / 30, 0, 0, 0, 0, 0.7 * (1 - math.cos(i / 5)), 0] for i in range(90)]


def notes(capsys, *words):
    return " ".join(replayed(capsys, *words)["notes"])


def servo(path, **options):
    return open_recordings(path, Options(**options))[0].servo


def test_a_tables_servo_is_lerobots_if_its_units_or_names_are(tmp_path):
    plain = write_csv(tmp_path / "a.csv", ROWS)
    named = write_csv(tmp_path / "b.csv", ROWS, ["time", *(f"{j}.pos" for j in SO101_JOINTS)])
    assert (servo(plain), servo(plain, units="degrees")) == (ROS_DRIVER, LEROBOT)
    assert (servo(named), servo(named, servo="ros-driver")) == (LEROBOT, ROS_DRIVER)


@pytest.mark.parametrize(("node", "expected"), [("/left/a", ROS_DRIVER), ("/lerobot/a", LEROBOT)])
def test_a_bags_servo_is_the_ros_drivers_unless_the_plug_in_wrote_it(node, expected, tmp_path):
    pytest.importorskip("rosbags")
    entries = [("/leader", 1 + time, joints(arm)) for time, *arm in ROWS]
    path = write_bag(tmp_path / "a", entries, custom={"so101_governor.node": node})
    assert servo(path) == expected


def test_a_dataset_is_played_to_lerobots_servo(tmp_path, capsys):
    pytest.importorskip("pyarrow")
    motion = [row[1:] for row in BRISK]
    words = write_dataset(tmp_path, [(motion, motion)]), "--measured", "none"
    usual, slow = replayed(capsys, *words), replayed(capsys, *words, "--servo", "ros-driver")
    assert usual["clamped"] == 0 < slow["clamped"]
    assert "under LeRobot" in " ".join(usual["notes"])
    assert "under the ROS driver" in " ".join(slow["notes"])


def test_tune_takes_the_servo_too(tmp_path, capsys):
    path = write_csv(tmp_path / "a.csv", BRISK)
    ros, lerobot = (run(capsys, "tune", path, "--servo", s)[2] for s in ("ros-driver", "lerobot"))
    assert "100.00 %  100.00 %" in lerobot
    assert "100.00 %  100.00 %" not in ros
    assert "simulated" in lerobot


def test_a_simulated_arm_is_never_called_measured(tmp_path, capsys):
    rows = [[i / 30, 0, 0.9, 0, 0.5, 0, 0] for i in range(120)]  # well under the table
    simulated = notes(capsys, write_csv(tmp_path / "a.csv", rows))
    assert re.search(r"the simulated arm reaches \d+ mm under the table", simulated)
    assert "the measured arm" not in simulated
    both = write_csv(tmp_path / "b.csv", [row + row[1:] for row in rows], MEASURED)
    assert "the measured arm reaches" in notes(capsys, both)


def test_an_arm_that_stood_still_for_an_episode_is_reported(tmp_path, capsys):
    noisy = [[q + 0.002 * (i % 2) for q in POSITIONS[0]] for i in range(60)]
    arms = LAGGING, noisy, LAGGING
    rows = [[n, *row, *q] for n, arm in enumerate(arms) for row, q in zip(ROWS, arm, strict=True)]
    path = write_csv(tmp_path / "a.csv", rows, ("episode", *MEASURED))
    assert "The measured arm stood still for the whole of 1 episode (1)" in notes(capsys, path)
    assert "still" not in notes(capsys, path, "--measured", "none")
    assert "still in 1 episode (1)" in notes(capsys, path, "--commands", "measured")


@pytest.mark.parametrize(
    "state",
    [
        [*(f"joint_{n}.pos" for n in range(1, 7)), "gripper.pos"],
        [f"q{n}" for n in range(7)],
        ["waist", "shoulder", "elbow", "forearm_roll", "wrist_angle", "wrist_rotate", "gripper"],
    ],
)
def test_another_robots_state_is_not_the_measured_arm(state, tmp_path, capsys):
    header = ["time", *(f"action.{j}" for j in SO101_JOINTS), *(f"state.{j}" for j in state)]
    found = replayed(capsys, write_csv(tmp_path / "a.csv", [r + [2.0] * 7 for r in ROWS], header))
    assert (found["frames"], found["rejected"]) == (60, 0)
    assert "The state is not used" in " ".join(found["notes"])


@pytest.mark.parametrize(
    "names",
    [
        [f"pos{n}" for n in range(1, 7)],
        [f"joint_{n}" for n in range(6)],
        [*(f"q{n}" for n in range(1, 6)), "gripper"],
    ],
)
def test_numbered_columns_beside_their_goals_are_the_measured_arm(names, tmp_path):
    rows = [[row[0], *arm, *row[1:]] for row, arm in zip(ROWS, LAGGING, strict=True)]
    found = read(write_csv(tmp_path / "a.csv", rows, ["t", *names, *(f"goal_{n}" for n in names)]))
    assert [(f.positions, f.measured) for f in found] == list(zip(POSITIONS, LAGGING, strict=True))


def per_joint(names=SO101_JOINTS, delay=0.0):
    return [
        [row[0] + delay * i, name, row[1 + i], arm[i]]
        for row, arm in zip(ROWS, LAGGING, strict=True)
        for i, name in enumerate(names)
    ]


@pytest.mark.parametrize("delay", [0.0, 0.001], ids=["one time", "a time each"])
@pytest.mark.parametrize(
    "names",
    [SO101_JOINTS, range(1, 7), ["Rotation", "Pitch", "Elbow", "Wrist_Pitch", "Wrist_Roll", "Jaw"]],
)
def test_a_row_for_each_joint_makes_one_frame(names, delay, tmp_path):
    header = ["stamp", "servo", "target", "present"]
    found = read(write_csv(tmp_path / "a.csv", per_joint(names, delay), header))
    assert [(f.positions, f.measured) for f in found] == list(zip(POSITIONS, LAGGING, strict=True))
    assert [frame.time for frame in found] == pytest.approx([row[0] for row in ROWS])


@pytest.mark.parametrize("lost", [60, 63, 65])
def test_a_joints_lost_row_costs_one_frame_and_shifts_no_other(lost, tmp_path):
    rows = [row[:3] for i, row in enumerate(per_joint()) if i != lost]
    found = [f.positions for f in read(write_csv(tmp_path / "a.csv", rows, ["t", "name", "pos"]))]
    assert math.isnan(found.pop(10)[lost - 60])
    assert found == POSITIONS[:10] + POSITIONS[11:]


def test_a_limit_on_the_links_names_the_joint_that_it_holds_back(tmp_path, capsys):
    rows = [[i / 30, 0, 0, -i / 60, 0, 0, 0] for i in range(60)]
    path = write_csv(tmp_path / "a.csv", rows)
    worst = replayed(capsys, path, "-p", "max_linear_velocity:=0.1")["worst"][0]
    assert re.fullmatch(r"elbow_flex was held .* by max_linear_velocity", worst["explanation"])


def test_choices_are_read_as_they_are_meant(tmp_path, capsys):
    path = write_csv(tmp_path / "a.csv", [[1000 * row[0], *row[1:]] for row in ROWS])
    for units, spelt in (("degrees", "DEGREES"), ("degrees", "deg"), ("normalised", "Normalized")):
        exact = "--units", units, "--time-unit", "ms", "--servo", "ros-driver", "--params", "slow"
        loose = "--units", spelt, "--time-unit", "MS", "--servo", "ROS_driver", "--params", "SLOW"
        assert replayed(capsys, path, *loose) == replayed(capsys, path, *exact)


def test_no_remedy_needs_ros(tmp_path, capsys):
    rows = [[*row, row[1] + 1.5, *row[2:]] for row in ROWS]
    found = replayed(capsys, write_csv(tmp_path / "a.csv", rows, MEASURED))
    assert "gap" in found["reasons"]
    assert not re.search("~/|node|topic", found["worst"][0]["explanation"])


def test_a_jaw_that_is_held_back_is_named(tmp_path, capsys):
    path = write_csv(tmp_path / "a.csv", [[i / 30, *[0] * 5, 1.5 * (i > 30)] for i in range(60)])
    assert replayed(capsys, path)["worst"][0]["explanation"].startswith("gripper was held back")
