"""What `replay` makes of a recording: the summary, the report and the injected faults."""

import math
import subprocess
import sys
import tracemalloc
from html.parser import HTMLParser

import pytest
from replay_files import frames, refusal, replayed, run, wave, write_csv

from so101_governor.core.settings import SO101_JOINTS
from so101_governor.core.token_bucket import TokenBuckets
from so101_governor.loader import load_config
from so101_governor.offline import progress
from so101_governor.offline.readers.reading import open_recordings
from so101_governor.offline.replay.faults import FAULTS
from so101_governor.offline.replay.options import Options
from so101_governor.offline.replay.player import replay
from so101_governor.offline.replay.summary import Summary
from so101_governor.offline.report import trace

MEASURED = ("time", *SO101_JOINTS, *(f"measured.{joint}" for joint in SO101_JOINTS))


@pytest.fixture
def clean(tmp_path):
    return write_csv(tmp_path / "clean.csv", frames(150, speed=0.5))


@pytest.fixture
def spiked(tmp_path):
    rows = frames()
    rows[45][3] += 1.7
    return write_csv(tmp_path / "spiked.csv", rows)


def pan(positions, rate=30):
    return [[i / rate, position, 0, 0, 0, 0, 0] for i, position in enumerate(positions)]


def test_the_summary_points_to_the_worst_moment(spiked, capsys):
    status, out, _ = run(capsys, "replay", spiked)
    assert status == 0
    assert "1.50 s, frame 45: 1 rejected (jump)\n      elbow_flex jumped" in out
    assert "simulated" in out


def test_a_flag_makes_rejections_fail(clean, spiked, capsys):
    assert run(capsys, "replay", clean, "--fail-on-reject")[0] == 0
    assert run(capsys, "replay", spiked, "--fail-on-reject")[0] == 1


def test_a_position_limit_that_acts_often_is_named_with_the_remedy(clean, tmp_path, capsys):
    path = write_csv(tmp_path / "a.csv", pan([1.9] * 30 + [1.95] * 30))
    notes = " ".join(replayed(capsys, path)["notes"])
    assert "In 30 frames shoulder_pan is sent past its position limit" in notes
    assert "--open-limits" not in " ".join(replayed(capsys, clean)["notes"])


def test_lag_is_how_much_later_the_output_arrives(tmp_path, capsys):
    # Half a second at 2 rad/s takes a second at 1 rad/s.
    path = write_csv(tmp_path / "a.csv", pan([0, *(min(i / 15, 1.0) for i in range(60))]))
    assert replayed(capsys, path)["lag"] == {"mean": 0.0, "max": 0.0, "limits": {}}
    lag = replayed(capsys, path, "-p", "joint.shoulder_pan.max_velocity:=1")["lag"]
    assert lag["max"] == pytest.approx(0.5, abs=0.04)
    assert lag["limits"] == {"joint.shoulder_pan.max_velocity": 1.0}


def test_parameters_come_from_the_file_and_then_from_p(clean, tmp_path, capsys):
    file = tmp_path / "slow.yaml"
    file.write_text("/**:\n  ros__parameters:\n    max_joint_velocity: 0.2\n")
    found = replayed(capsys, clean, "--params", file)
    assert found["clamped"] > 50
    assert "max_lead" in refusal(capsys, clean, "-p", "max_leed:=1")
    assert replayed(capsys, clean, "--params", file, "-p", "max_joint_velocity:=3")["clamped"] == 0
    assert "NAME:=VALUE" in refusal(capsys, clean, "-p", "max_lead=1")
    assert "max_lead is -1" in refusal(capsys, clean, "-p", "max_lead:=-1")


def test_several_parameter_files_combine(clean, tmp_path, capsys):
    def file(name, text):
        (tmp_path / name).write_text(f"/**:\n  ros__parameters:\n    {text}\n")
        return "--params", tmp_path / name

    slow, fast = file("a.yaml", "max_joint_velocity: 0.2"), file("b.yaml", "max_joint_velocity: 3")
    assert replayed(capsys, clean, *slow, *file("c.yaml", "max_age: 0.3"))["clamped"] > 50
    assert replayed(capsys, clean, *slow, *fast)["clamped"] == 0


def test_a_recorded_arm_that_outruns_the_output_is_no_stall(tmp_path, capsys):
    rows = [row + row[1:] for row in pan([min(i / 15, 1.6) for i in range(150)])]
    path = write_csv(tmp_path / "a.csv", rows, MEASURED)
    found = replayed(capsys, path, "-p", "max_joint_velocity:=0.5")
    assert (found["events"], found["rejected"]) == ({}, 0)
    assert set(found["causes"]) <= {"velocity", "engage"}


def test_the_simulated_follower_lags_as_a_servo_does(tmp_path, capsys):
    path = write_csv(tmp_path / "a.csv", pan([-1.5, *(min(i / 6 - 1.5, 1.5) for i in range(60))]))
    quick = ("-p", "max_linear_velocity:=2.9", "-p", "reject_max_linear_step:=0.3")
    assert "lead" in replayed(capsys, path, *quick)["causes"]


@pytest.mark.parametrize("first", [math.nan, 1.7, 90.0])
def test_the_simulated_follower_does_not_start_at_a_glitch(first, tmp_path, capsys):
    found = replayed(capsys, write_csv(tmp_path / "a.csv", pan([first, *[0.0] * 59])))
    assert found["passed"] >= 55
    assert found["worst"][0]["frame"] == 0


@pytest.mark.parametrize("measured", [False, True])
@pytest.mark.parametrize("pause", [0.8, 3.0, 4000.0])
def test_a_pause_in_the_rows_loses_no_frame(pause, measured, tmp_path, capsys):
    rows = [[i / 30 + pause * (i >= 20), *wave(i / 30) * (1 + measured)] for i in range(40)]
    found = replayed(capsys, write_csv(tmp_path / "a.csv", rows, MEASURED[: 7 + 6 * measured]))
    assert (found["rejected"], bool(found["events"])) == (0, pause > 1.0)


@pytest.mark.parametrize("output_rate", [0, 100])
def test_the_timer_carries_sparse_commands_on(output_rate, tmp_path):
    path = write_csv(tmp_path / "a.csv", pan([0.0, 0.0, 0.6, 0.6], rate=2))
    (recording,) = open_recordings(path, Options(overrides={"output_rate": output_rate}))
    moves = [step for step in replay(recording) if step.decision.positions and step.time <= 1.5]
    assert moves[-1].decision.positions[0] == pytest.approx(0.6, abs=0.02)
    assert sum(step.message is None for step in moves) > 5


def test_poses_from_another_robot_follow_with_relative(tmp_path, capsys):
    rows = [[i / 50, 2.0, -1.0 + 0.001 * i, 0.5, 170, 20, 0.2 * i] for i in range(50)]
    path = write_csv(
        tmp_path / "a.csv", rows, ["t", "pos_x", "pos_y", "pos_z", "rot_x", "rot_y", "rot_z"]
    )
    assert "--units degrees" in refusal(capsys, path)
    found = replayed(capsys, path, "--units", "degrees")
    assert found["reasons"] == {"gap": 50}
    assert any("--relative" in note for note in found["notes"])
    assert replayed(capsys, path, "--units", "degrees", "--relative")["rejected"] == 0


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data

    def paths(self, kind):
        return [a["d"] for tag, a in self.tags if tag == "path" and a["class"] == kind]


def test_the_report_draws_each_joint_and_explains_each_event(spiked, tmp_path, capsys):
    replayed(capsys, spiked, "--report", tmp_path / "r.html")
    page = Page(tmp_path / "r.html")
    differ = [a != b for a, b in zip(page.paths("input"), page.paths("output"), strict=True)]
    assert differ == [True] * 6  # one joint jumped, and all held
    assert [path.count("M") for path in page.paths("band rejected")] == [1] * 6
    assert "elbow_flex jumped" in page.text
    links = [a[key] for _, a in page.tags for key in ("href", "src") if key in a]
    assert links == ["#" + a["id"] for tag, a in page.tags if tag == "tr" and "id" in a]


def test_text_from_files_stays_text(tmp_path, capsys):
    attack = "<script>alert(1)</script><img src=x>\x1b[2J"
    rows = [[attack + str(i // 20), *row] for i, row in enumerate(pan([0, 0, 1.7, 0] * 10))]
    path = write_csv(tmp_path / "<img src=x>.csv", rows, ("episode", "time", *SO101_JOINTS))
    assert "\x1b" not in refusal(capsys, path, "-p", f"{attack}:=1")
    markup = attack.partition("\x1b")[0]
    _, out, _ = run(capsys, "replay", path, "--report", tmp_path / "r.html", "-p", f"{markup}:=1")
    page = Page(tmp_path / "r.html")
    assert not {"script", "img"} & {tag for tag, _ in page.tags}
    assert attack + "1" in page.text
    assert "\x1b" not in out


def test_a_failure_leaves_the_old_report_and_the_input(clean, tmp_path, capsys):
    report, before = tmp_path / "r.html", clean.read_text()
    report.write_text("mine")
    refusal(capsys, clean, "--report", report, "--commands", "absent")
    assert "is an input" in refusal(capsys, clean, "--report", clean)
    assert "folder does not exist" in refusal(capsys, clean, "--report", tmp_path / "no" / "r.html")
    assert "too long" in refusal(capsys, clean, "--report", tmp_path / ("x" * 300))
    assert (report.read_text(), clean.read_text()) == ("mine", before)


def test_a_long_trace_keeps_its_spike_in_bounded_memory(tmp_path, monkeypatch):
    monkeypatch.setattr(trace, "STRETCHES", 50)
    rows = [row + row[1:] for row in frames(1200)]
    rows[333][1] = 2.5
    (recording,) = open_recordings(write_csv(tmp_path / "a.csv", rows, MEASURED), Options())
    summary = Summary(recording)
    curves, sizes = trace.Trace(summary), {}
    try:
        for step in replay(recording):
            summary.add(step)
            curves.add(step)
            if summary.frames == 600:
                tracemalloc.start()
            if summary.frames in (700, 1200):
                sizes[summary.frames] = tracemalloc.get_traced_memory()[0]
    finally:
        tracemalloc.stop()
    assert sizes[1200] - sizes[700] < 20_000  # the rows themselves would take 200 kB
    overview = curves.overview()
    assert len(overview.times) <= 102
    assert pytest.approx(2.5) == max(v for v in overview.channels[0].input if not math.isnan(v))
    close_up = curves.close_up(summary.worst()[0])
    assert (close_up.channels[0].name, len(close_up.times) // 10) == ("shoulder_pan", 17)


def test_long_work_shows_progress_beside_the_json(clean, capsys, monkeypatch):
    monkeypatch.setattr(progress, "QUIET_TIME", 0.0)
    _, out, err = run(capsys, "replay", clean, "--json")
    assert out.startswith("{")
    assert err.startswith("replaying: ")


def test_neither_verb_imports_ros(clean):
    code = (
        "import sys; from so101_governor.cli import main;"
        "import so101_governor.offline.readers.bag;"
        f"assert not main(['replay', {str(clean)!r}]) + main(['tune', {str(clean)!r}]);"
        "assert not {'rclpy', 'pyarrow', 'matplotlib'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True, capture_output=True)


def injected(capsys, *words):
    return {fault["fault"]: fault for fault in replayed(capsys, *words, "--inject")["faults"]}


def check_faults(faults, wrong_units):
    assert list(faults) == [fault.name for fault in FAULTS]
    assert {name: set(f["reasons"]) for name, f in faults.items() if f["verdict"] == "refused"} == {
        "spike": {"jump"},
        "flip": {"jump", "gap"},
        "nan": {"non_finite"},
        "duplicate": {"duplicate"},
        "reorder": {"reordered"},
        "stale": {"stale"},
        "wrong_frame": {"wrong_frame"},
        "wrong_units": {wrong_units},
    }
    assert {fault["verdict"] for fault in faults.values()} == {"refused", "within the promises"}
    assert max(fault["moved"] for fault in faults.values()) < 0.05


def test_every_fault_is_refused_for_its_reason_or_bounded(clean, capsys):
    check_faults(injected(capsys, clean), "out_of_range")


def test_every_fault_in_poses_too(tmp_path, capsys):
    poses = (load_config().kinematics.tool_pose(wave(i / 15, 0.1)) for i in range(20))
    rows = [[i / 15, *position, *orientation] for i, (position, orientation) in enumerate(poses)]
    path = write_csv(tmp_path / "a.csv", rows, ["time", "x", "y", "z", "qx", "qy", "qz", "qw"])
    check_faults(injected(capsys, path), "jump")


def test_faults_are_seeded_and_show_a_guard_that_is_off(tmp_path, capsys):
    path = write_csv(tmp_path / "a.csv", frames(20, rate=15))
    off = (path, "-p", "reject_joint_velocity:=0", "-p", "reject_max_step:=0")
    flip = injected(capsys, *off)["flip"]
    assert (flip["verdict"], flip["moved"] > 1.0) == ("FOLLOWED", True)
    assert injected(capsys, *off)["flip"] == flip != injected(capsys, *off, "--seed", 1)["flip"]
    assert run(capsys, "replay", *off, "--inject", "--fail-on-reject")[0] == 1


def test_injection_would_notice_a_broken_speed_bound(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(TokenBuckets, "drain", lambda *_: None)
    path = write_csv(tmp_path / "a.csv", pan([i / 15 - 1.5 for i in range(45)]))
    burst = injected(capsys, path, "-p", "max_age:=0")["burst"]
    assert burst["verdict"].startswith("PROMISE BROKEN: the links moved")


def test_faults_need_something_to_strike(tmp_path, capsys):
    path = write_csv(tmp_path / "a.csv", pan([0.0, 1.7] * 30))
    assert "--inject needs" in refusal(capsys, path, "--inject")


REAL = {
    "teleop-radians.csv": (),
    "lerobot-v3-normalised": ("--units", "normalised"),
    "lerobot-v3-degrees": ("--units", "degrees"),
    "lerobot-v2-episode.parquet": ("--units", "degrees"),
    "fast-gesture-ticks.csv": ("--units", "ticks"),
    "policy-state-log.csv": ("--units", "normalised"),
    "vr-controller.csv": ("--units", "degrees", "--relative"),
}


@pytest.mark.parametrize("name", REAL)
def test_real_honest_motion_is_never_rejected(name, data, capsys):
    if name.startswith("lerobot"):
        pytest.importorskip("pyarrow")
    found = replayed(capsys, data / "recordings" / name, *REAL[name], "--open-limits")
    assert (found["rejected"], found["frames"] >= 200) == (0, True)
    if name.startswith(("lerobot", "teleop")):
        assert found["passed"] >= 0.94 * found["frames"]


@pytest.mark.parametrize(
    ("name", "flags", "frame"),
    [
        ("encoder-glitch-ticks.csv", ("--units", "ticks"), 125),
        ("ik-divergence.csv", (), 36),
        ("scripted-spiral.csv", ("--measured-units", "degrees"), 1181),
    ],
)
def test_real_faults_are_pointed_to(name, flags, frame, data, capsys):
    worst = replayed(capsys, data / "recordings" / name, *flags)["worst"][0]
    assert "rejected" in worst["what"]
    assert frame <= worst["frame"] <= frame + 3
