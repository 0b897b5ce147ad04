"""A replay that is spread over processes comes to the same as one that takes a step at a time."""

import multiprocessing
import os
import signal
import subprocess
import sys
from contextlib import suppress

import pytest
from replay_files import frames, joints, refusal, replayed, write_bag, write_csv

from so101_governor.core.settings import SO101_JOINTS
from so101_governor.offline.replay import parallel

HEADER = ("episode", "time", *SO101_JOINTS)


def eventful(episodes, length=90):
    """Rows with a flip, a rush or a dive to the table in each episode. The fourth is long."""
    for episode in range(episodes):
        rows = frames(length * (3 if episode == 3 else 1), speed=1.0 + episode % 4)
        for i, (time, pan, lift, *rest) in enumerate(rows):
            flip = (1.5 + episode / 100) * (episode % 3 == 0 and 30 <= i < 35)
            dive = min(i / 30, 1.4) * (episode % 3 == 2)
            yield episode, time, pan + flip, lift + dive, *rest


def unbroken(episodes):
    """The same rows as one episode, which jumps wherever they start over."""
    return [[0, i / 30, *row[2:]] for i, row in enumerate(eventful(episodes))]


@pytest.fixture
def at_once(monkeypatch):
    monkeypatch.setattr(parallel, "WORTHWHILE", 1)
    monkeypatch.setattr(parallel, "LONGEST_EPISODE", 200)
    monkeypatch.setattr(parallel, "BATCH", 70)


@pytest.mark.usefixtures("at_once")
def test_the_results_are_those_of_a_replay_that_takes_every_step_in_order(tmp_path, capsys):
    path = write_csv(tmp_path / "a.csv", eventful(24), HEADER)
    in_order = replayed(capsys, path, "--report", tmp_path / "a.html")
    assert len({moment["episode"] for moment in in_order["worst"]}) > 8
    assert in_order["lag"]["mean"] > 0 < in_order["causes"]["contact"]
    assert replayed(capsys, path) == in_order


@pytest.mark.usefixtures("at_once")
def test_one_long_episode_keeps_its_holds_and_the_notes_of_its_reader(tmp_path, capsys):
    path = write_csv(tmp_path / "a.csv", [*unbroken(9), ["# the end"]], HEADER)
    in_order = replayed(capsys, path, "--report", tmp_path / "a.html")
    assert in_order["episodes"] == 1
    assert max(moment["frames"] for moment in in_order["worst"]) > parallel.BATCH
    assert any("Left out 1 line" in note for note in in_order["notes"])
    assert replayed(capsys, path) == in_order


@pytest.mark.usefixtures("at_once")
def test_so_does_a_long_bag_with_a_measured_arm(tmp_path, capsys):
    entries = (
        (f"/{arm}/joint_states", 1000 + time, joints(positions, 1000 + time))
        for _, time, *positions in unbroken(6)
        for arm in ("follower", "leader")
    )
    write_bag(tmp_path / "bag", entries)
    in_order = replayed(capsys, tmp_path / "bag", "--report", tmp_path / "a.html")
    assert in_order["passed"] > 0 < in_order["rejected"]
    assert replayed(capsys, tmp_path / "bag") == in_order


@pytest.mark.usefixtures("at_once")
def test_a_fault_late_in_the_file_is_still_one_line(tmp_path, capfd):
    rows = [*eventful(3), *((3, *row) for row in frames(3000)), (3, "", *[0.0] * 6)]
    others = set(multiprocessing.active_children())
    assert "has no time" in refusal(capfd, write_csv(tmp_path / "a.csv", rows, HEADER))
    for worker in set(multiprocessing.active_children()) - others:
        worker.join()
    assert capfd.readouterr() == ("", "")


@pytest.mark.usefixtures("at_once")
@pytest.mark.parametrize("rows", [unbroken(9), list(eventful(24))], ids=["unbroken", "episodes"])
def test_a_worker_that_is_killed_is_named_as_the_cause(rows, tmp_path, capsys, monkeypatch):
    others = set(multiprocessing.active_children())

    def killing(messages, _label):
        for message in messages:
            for worker in set(multiprocessing.active_children()) - others:
                worker.kill()
            yield message

    monkeypatch.setattr(parallel, "with_progress", killing)
    assert "has died" in refusal(capsys, write_csv(tmp_path / "a.csv", rows, HEADER))


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
@pytest.mark.usefixtures("at_once")
def test_workers_leave_ctrl_c_to_the_reader_from_their_first_moment(tmp_path, capfd, monkeypatch):
    others, start = set(multiprocessing.active_children()), parallel._Workers.start

    def start_and_interrupt(workers, count):
        start(workers, count)
        for worker in set(multiprocessing.active_children()) - others:
            os.kill(worker.pid, signal.SIGINT)

    monkeypatch.setattr(parallel._Workers, "start", start_and_interrupt)
    before = signal.getsignal(signal.SIGINT)
    assert replayed(capfd, write_csv(tmp_path / "a.csv", eventful(3), HEADER))["frames"] == 270
    assert signal.getsignal(signal.SIGINT) is before


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
@pytest.mark.parametrize(("how", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, -15)])
@pytest.mark.parametrize("rows", [unbroken(90), list(eventful(8))], ids=["unbroken", "episodes"])
def test_no_worker_outlives_a_replay_that_is_ended(rows, how, status, tmp_path):
    path = write_csv(tmp_path / "a.csv", rows, HEADER)
    script = f"""
import os, signal, sys
from so101_governor.cli import main
from so101_governor.offline.replay import parallel, summary
signal.signal(signal.SIGINT, signal.default_int_handler)
parallel.WORTHWHILE, parallel.LONGEST_EPISODE = 1, 1000
def with_progress(messages, label):
    for count, message in enumerate(messages):
        if count == 8000:  # more than the pipe holds, so the worker is playing
            os.kill(os.getpid(), {int(how)})
        yield message
parallel.with_progress = with_progress
def extend(whole, later):
    whole.frames += 1
    if whole.frames == 2:  # the first part from a worker
        os.kill(os.getpid(), {int(how)})
summary.Summary.extend = extend
sys.exit(main(["replay", {str(path)!r}]))
"""
    with subprocess.Popen(
        [sys.executable, "-c", script], stdout=subprocess.PIPE, start_new_session=True
    ) as process:
        try:  # the workers hold the pipe open for as long as they live
            assert (process.communicate(timeout=60)[0], process.returncode) == (b"", status)
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
