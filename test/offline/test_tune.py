"""`tune`: its file is checked by loading it, and by replaying with it."""

import math
import re
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from replay_files import frames, refusal, replayed, run, wave, write_calibration, write_csv

from so101_governor.core.settings import SO101_JOINTS
from so101_governor.loader import load_config
from so101_governor.offline.replay.options import Options
from so101_governor.offline.tuning.fit import Tuner

EPISODES = ("episode", "time", *SO101_JOINTS)
MEASURED = (*EPISODES[1:], *(f"measured.{joint}" for joint in SO101_JOINTS))

# The simulated servo cannot turn round with a brisk wave, which no speed limit would mend.
LAGGING = ("-p", "stall_error:=0.8", "-p", "contact.enabled:=false")


@pytest.fixture
def tune(tmp_path, capsys):
    def tune(rows, *flags, header=EPISODES[1:]):
        tune.path, tune.file = write_csv(tmp_path / "a.csv", rows, header), tmp_path / "tuned.yaml"
        status, tune.out, err = run(capsys, "tune", tune.path, "-o", tune.file, *flags)
        assert (status, err) == (0, "")
        config = load_config(file=tune.file)
        assert not config.warnings
        return config.settings

    return tune


@cache
def clean(count):
    """The parameters that are fitted to so many frames without a fault."""
    with TemporaryDirectory() as folder:
        tuner = Tuner([write_csv(Path(folder, "a.csv"), frames(count))], Options())
        proposal = tuner.tune(0.999)
    assert not proposal.warnings
    return load_config(proposal.values).settings.values()


def withheld(tune):
    """The values that are commented out in the file."""
    found = re.findall(r"^    # ([\w.]+): (-?[\d.]+)$", tune.file.read_text(), re.MULTILINE)
    return {name: float(value) for name, value in found}


def test_the_limit_is_just_above_the_motion_and_the_reject_band_well_above(tune, capsys):
    settings = tune(frames(200, speed=2.0), *LAGGING)
    assert 1.99 < settings.max_joint_velocity < 2.03
    assert 3.9 < settings.reject_joint_velocity < 4.2
    assert settings.joint["gripper"].max_velocity == 5.0  # it hardly moved
    assert replayed(capsys, tune.path, "--params", tune.file)["passed"] == 200
    assert "Warning" not in tune.out


def test_a_smaller_share_gives_a_tighter_limit_that_still_meets_it(tune, capsys):
    phases = (4.0 * i / 30 if i < 47 else 2 * math.pi + (i - 47) / 30 for i in range(400))
    rows = [[i / 30, 0.6 * (1 - math.cos(phase)), *[0] * 5] for i, phase in enumerate(phases)]
    assert tune(rows, "--share", 100).max_joint_velocity == pytest.approx(2.4, abs=0.02)
    assert tune(rows, "--share", 90).max_joint_velocity < 2.1
    assert replayed(capsys, tune.path, "--params", tune.file)["passed"] >= 0.89 * 400


@pytest.mark.parametrize(
    ("size", "length"),
    [
        (1.7, 1),
        (0.5, 1),
        (0.15, 1),
        (0.5, 3),
        (0.5, 20),
        (1.7, 45),
        (6.28, 999),
        (40, 9),
        (math.nan, 1),
    ],
)
def test_a_glitch_widens_nothing(size, length, tune):
    rows = frames(150)
    for row in rows[70 : 70 + length]:
        row[1] += size
    assert tune(rows, "--units", "radians").values() == pytest.approx(clean(150), abs=0.03)


@pytest.mark.parametrize("late", [0.025, -0.025])
def test_one_ill_timed_stamp_widens_nothing(late, tune, capsys):
    rows = frames(150, speed=2.0)
    fastest = max(range(20, 140), key=lambda i: abs(rows[i + 1][1] - rows[i - 1][1]))
    rows[fastest][0] += late
    assert tune(rows).max_joint_velocity == pytest.approx(2.0, abs=0.03)
    assert replayed(capsys, tune.path, "--params", tune.file)["rejected"] == 0


@pytest.mark.parametrize(("hertz", "size"), [(15, 0.025), (15, 0.05), (5, 0.1), (4, 0.2)])
def test_shaking_is_named_and_widens_nothing(hertz, size, tune):
    rows = frames(300)
    for k, row in enumerate(rows[100:190]):
        row[3] += size * min(1.0, k / 3, (89 - k) / 3) * math.cos(2 * math.pi * hertz * k / 30)
    assert tune(rows).values() == pytest.approx(clean(300), abs=0.03)
    assert "Warning: elbow_flex shakes in" in tune.out


def test_nothing_but_shaking_is_refused_by_name(tmp_path, capsys):
    rows = [[i / 30, 0.02 * (-1) ** i, *[0.0] * 5] for i in range(90)]
    assert "shoulder_pan shakes" in refusal(
        capsys, write_csv(tmp_path / "a.csv", rows), verb="tune"
    )


def dipping(depth, stops_at=math.inf):
    """The lift goes down to `depth` and stays a while. The measured one goes to `stops_at`."""
    lifts = [depth * min(1.0, 1.3 * math.sin(math.pi * i / 150)) for i in range(150)]
    return [[i / 30, *lifted(lift), *lifted(min(lift, stops_at))] for i, lift in enumerate(lifts)]


def lifted(lift):
    return [0.0, lift, 0.0, 0.5, 0.0, 0.0]


def height(lift):
    return load_config().contact.lowest(lifted(lift))


@pytest.mark.parametrize(("depth", "stops_at"), [(0.5, 0.35), (0.7, 0.56), (0.56, 0.56)])
def test_the_table_is_where_the_measured_arm_stops(depth, stops_at, tune):
    assert abs(height(stops_at)) > 0.01
    rows = dipping(depth, stops_at)
    rows[75][8] = 1.5  # one bad reading
    found = tune(rows, header=MEASURED).contact.table_height
    assert found == pytest.approx(height(stops_at), abs=0.001)


def test_a_table_far_from_the_base_is_doubted(tune):
    assert tune(dipping(0.8), header=MEASURED).contact.table_height == 0.0
    assert withheld(tune)["contact.table_height"] < -0.05
    assert "Warning: contact.table_height" in tune.out


@pytest.mark.parametrize(
    ("rows", "flags", "stays", "remark"),
    [
        (dipping(0.3), (), 0.0, "never presses on the table"),
        ([row[:7] for row in dipping(0.7)], (), 0.0, "Without a measured arm"),
        (dipping(0.7), ("-p", "contact.table_height:=-2.0"), -2.0, ""),
    ],
)
def test_the_table_stays_where_the_recordings_do_not_show_it(rows, flags, stays, remark, tune):
    assert tune(rows, *flags, header=MEASURED[: len(rows[0])]).contact.table_height == stays
    assert remark in " ".join(tune.out.split())


def test_a_gripper_that_opens_in_one_step_is_not_chased(tune):
    rows = [[*row[:6], 1.5 * (i > 60)] for i, row in enumerate(frames())]
    assert tune(rows).joint["gripper"].max_velocity == 5.0


def test_a_glitch_of_the_measured_arm_widens_nothing(tune):
    rows = [row + row[1:] for row in frames()]
    rows[60][7] = rows[61][7] = 2.5
    assert tune(rows, header=MEASURED).max_lead == 0.8


def test_what_the_servo_cannot_do_is_only_a_comment(tune):
    swings = (0.9 * (1 - math.cos(8.3 * i / 30)) for i in range(100))
    settings = tune([[i / 30, swing, *[0] * 4, 0.9 * swing] for i, swing in enumerate(swings)])
    assert settings.max_joint_velocity == settings.joint["gripper"].max_velocity == 5.2
    assert settings.max_lead == load_config().settings.max_lead
    asked = withheld(tune)
    assert asked["max_joint_velocity"] == pytest.approx(7.5, abs=0.1)
    assert asked["joint.gripper.max_velocity"] > 6.5
    assert asked["max_lead"] > settings.max_lead
    assert "Warning: max_joint_velocity" in tune.out


def test_position_limits_are_widened_a_little_and_never_narrowed(tune):
    settings = tune([[row[0], row[1] + 1.5, 2.0 - row[2], *row[3:]] for row in frames()])
    pan, lift = settings.joint["shoulder_pan"], settings.joint["shoulder_lift"]
    assert (pan.min_position, pan.max_position) == pytest.approx((-1.91986, 2.02), abs=1e-3)
    assert lift.max_position == 1.74533
    assert withheld(tune) == pytest.approx({"joint.shoulder_lift.max_position": 2.52}, abs=1e-3)
    assert "Warning: joint.shoulder_lift.max_position" in tune.out
    assert "Warning: joint.shoulder_pan" not in tune.out


@pytest.mark.parametrize(("stop", "limit"), [(1.95, 1.97), (1.9, 1.91986)])
def test_a_limit_is_widened_no_further_than_the_measured_arm_went(tune, stop, limit):
    rows = [[t, pan + 1.5, *rest, min(pan + 1.5, stop), *rest] for t, pan, *rest in frames()]
    assert tune(rows, header=MEASURED).joint["shoulder_pan"].max_position == limit


def test_no_limit_is_moved_past_a_calibrated_stop(tune, tmp_path):
    rows = [[t, pan + 1.2, *rest] for t, pan, *rest in frames()]
    settings = tune(rows, "--calibration", write_calibration(tmp_path / "arm.json"))
    assert settings.joint["shoulder_pan"].max_position == pytest.approx(math.pi / 2 - 0.02)
    assert withheld(tune)["joint.shoulder_pan.max_position"] == pytest.approx(1.72, abs=1e-3)


def test_the_held_out_episode_is_judged_by_limits_that_never_saw_it(tune):
    rows = [[n, *row] for n, speed in enumerate((1, 2, 1)) for row in frames(60, speed)]
    assert tune(rows, *LAGGING, header=EPISODES).max_joint_velocity > 1.9
    held_out, overall = (line.split() for line in tune.out.splitlines() if line.endswith(" %"))
    assert (held_out[-5], held_out[-4], float(held_out[-2]) < 50) == ("60", "95.00", True)
    assert (overall[1], overall[-2]) == ("180", "100.00")


def test_given_parameters_stay_and_opened_limits_do_not(tune):
    given = ("-p", "stall_time:=0.7", "-p", "joint.elbow_flex.max_velocity:=0.1", "--open-limits")
    settings = tune(frames(), *given)
    elbow = settings.joint["elbow_flex"]
    assert (settings.stall_time, elbow.max_position) == (0.7, 1.69)
    assert elbow.max_velocity == settings.max_joint_velocity
    assert "Warning: joint.elbow_flex.max_velocity was 0.1" in tune.out


def test_a_joint_keeps_its_own_limit_if_no_joint_speed_is_fitted(tune):
    rows = [[i / 30, *[0.0] * 6] for i in range(20)]
    settings = tune(rows, "-p", "joint.elbow_flex.max_velocity:=0.1")
    assert settings.joint["elbow_flex"].max_velocity == 0.1


def test_a_required_heartbeat_is_kept_and_holds_no_frame_back(tune):
    assert tune(frames(), "-p", "require_enable:=true").require_enable
    assert "100.00 %  100.00 %" in tune.out


def test_before_and_after_differ_only_in_the_limits(tune):
    rows = [[i / 30, i / 50, *[0.0] * 11] for i in range(60)]  # the recorded arm is stuck
    tune(rows, "-p", "shadow:=false", header=MEASURED)
    assert "100.00 %  100.00 %" in tune.out


def test_the_file_finds_its_calibration_from_any_folder(tune, tmp_path, monkeypatch):
    calibration = write_calibration(tmp_path / "arm.json")
    monkeypatch.chdir(tmp_path)
    assert tune(frames(), "--calibration", "arm.json").calibration_file == str(calibration)


def test_poses_tune_the_pose_bands(tune):
    poses = (load_config().kinematics.tool_pose([wave(i / 30)[0], *[0.0] * 5]) for i in range(40))
    rows = [[i / 30, *position, *orientation] for i, (position, orientation) in enumerate(poses)]
    settings = tune(rows, header=["time", "x", "y", "z", "qx", "qy", "qz", "qw"])
    assert settings.max_angular_velocity == pytest.approx(1.0, abs=0.03)
    assert settings.max_linear_velocity == pytest.approx(0.35, abs=0.03)
    assert settings.max_joint_velocity == 5.0


def test_several_recordings_go_to_standard_output_as_one_file(tmp_path, capsys):
    paths = [write_csv(tmp_path / f"{speed}.csv", frames(60, speed)) for speed in (2.5, 1)]
    _, out, err = run(capsys, "tune", *paths)
    (tmp_path / "out.yaml").write_text(out)
    assert load_config(file=tmp_path / "out.yaml").settings.max_joint_velocity == pytest.approx(
        2.5, abs=0.03
    )
    assert "held out (one episode in 4)" in err


def test_nothing_but_glitches_is_refused_and_nothing_is_overwritten(tmp_path, capsys):
    path = write_csv(tmp_path / "a.csv", [[i / 30, *[1.7 * (i % 2)] * 6] for i in range(60)])
    file = tmp_path / "mine.yaml"
    file.write_text("mine")
    assert "free of glitches" in refusal(capsys, path, "-o", file, verb="tune")
    assert "is an input" in refusal(capsys, path, "-o", path, verb="tune")
    assert file.read_text() == "mine"


def test_the_real_policys_late_stamp_widens_nothing(data, tmp_path, capsys):
    path = data / "recordings" / "policy-state-log.csv"
    run(capsys, "tune", path, "--units", "normalised", "-o", tmp_path / "tuned.yaml")
    settings = load_config(file=tmp_path / "tuned.yaml").settings
    assert 3.5 < settings.max_joint_velocity < 4.5
    assert settings.reject_max_step == 0.7


def test_the_real_encoder_glitch_widens_nothing(data, tmp_path, capsys):
    path = data / "recordings" / "encoder-glitch-ticks.csv"
    run(capsys, "tune", path, "--units", "ticks", "-o", tmp_path / "tuned.yaml")
    settings = load_config(file=tmp_path / "tuned.yaml").settings
    assert settings.max_joint_velocity < 7.7
    assert settings.joint["shoulder_pan"].max_position == 1.91986


def test_the_links_limit_is_raised_for_a_sweep_that_needs_it_and_never_lowered(tune):
    assert tune(frames(200, speed=2.0)).max_linear_velocity > 1.0
    assert tune(frames(200, speed=1.0)).max_linear_velocity == 1.0
