"""Episodes that are replayed side by side come to the same as one after another."""

import os
import signal
import subprocess
import sys
from contextlib import suppress

import pytest
from replay_files import frames, refusal, replayed, write_csv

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


@pytest.fixture
def at_once(monkeypatch):
    monkeypatch.setattr(parallel, "WORTHWHILE", 1)
    monkeypatch.setattr(parallel, "LONGEST_EPISODE", 200)


@pytest.mark.usefixtures("at_once")
def test_the_results_are_those_of_a_replay_that_takes_every_step_in_order(tmp_path, capsys):
    path = write_csv(tmp_path / "a.csv", eventful(24), HEADER)
    in_order = replayed(capsys, path, "--report", tmp_path / "a.html")
    assert len({moment["episode"] for moment in in_order["worst"]}) > 8
    assert in_order["lag"]["mean"] > 0 < in_order["causes"]["contact"]
    assert replayed(capsys, path) == in_order


@pytest.mark.usefixtures("at_once")
def test_a_fault_late_in_the_file_is_still_one_line(tmp_path, capsys):
    rows = [*eventful(3), *((3, *row) for row in frames(3000)), (3, "", *[0.0] * 6)]
    assert "has no time" in refusal(capsys, write_csv(tmp_path / "a.csv", rows, HEADER))


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
@pytest.mark.parametrize(("how", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, -15)])
def test_no_worker_outlives_a_replay_that_is_ended(how, status, tmp_path):
    path = write_csv(tmp_path / "a.csv", eventful(8), HEADER)
    script = f"""
import os, signal, sys
from so101_governor.cli import main
from so101_governor.offline.replay import parallel, summary
signal.signal(signal.SIGINT, signal.default_int_handler)
parallel.WORTHWHILE = 1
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
