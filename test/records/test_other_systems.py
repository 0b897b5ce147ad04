"""The records and the verbs that need no ROS, without the names that only POSIX systems have."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from recording import flights, log_lines

pytest.importorskip("rosbags")

TESTS = Path(__file__).parents[1]


def test_records_are_written_replayed_and_tuned_and_the_contract_is_checked(tmp_path):
    def python(*words):
        path = os.pathsep.join(map(str, [TESTS / "not_posix", *sys.path]))
        command, env = [sys.executable, *map(str, words)], {**os.environ, "PYTHONPATH": path}
        done = subprocess.run(command, env=env, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    folder = tmp_path / "records"
    python(
        "-c",
        "from records.test_client import Run, RecorderClient, os, sys, wait_for_slow_writers\n"
        "assert not hasattr(os, 'nice'); wait_for_slow_writers()\n"
        "s = Run(sys.argv[1], RecorderClient); s.run(3.0); s.incident(); assert s.client.close()",
        folder,
    )
    assert len(log_lines(folder, "stop")) == 1
    (flight,) = flights(folder)
    assert "stopped" in python("-m", "so101_governor", "replay", flight)
    assert "ros__parameters" in python("-m", "so101_governor", "tune", flight)
    assert "OK" in python("-m", "so101_governor", "check")
