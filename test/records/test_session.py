"""A `Session` as a program without ROS uses it."""

import math
import os
import signal

import pytest
from recording import flights, log_lines, read_flight

from so101_governor import Governor, Level, Session, load_config
from so101_governor.records import client
from so101_governor.session import log
from so101_governor.session import session as module


class Loop:
    """A 50 Hz control loop around an arm that obeys at once."""

    def __init__(self, **parameters):
        self.said = []
        self.governor = Governor(load_config(parameters))
        self.session = Session(self.governor, lambda *line: self.said.append(line))
        self.arm, self.now = [0.0] * 6, 10.0
        self.measure()
        self.measure()

    def measure(self):
        self.now += 0.02
        decision = self.governor.feedback(self.governor.config.settings.joints, self.arm, self.now)
        self.session.add(decision, self.now, "joint_states", self.arm)

    def command(self, pan=0.0, frames=1):
        for _ in range(frames):
            self.measure()
            target = [pan, 0.0, 0.0, 0.0, 0.0, 0.0]
            decision = self.governor.array_command(target, self.now)
            self.arm = list(decision.output or self.arm)
            self.session.add(decision, self.now, "array_command", target)
            self.session.poll(self.now)

    def warned(self):
        return [text for level, text in self.said if level is Level.WARN]


def test_honest_motion_is_counted_and_warns_of_nothing():
    loop = Loop()
    loop.command(frames=10)
    assert (loop.session.warnings(), loop.session.level(), loop.warned()) == ([], Level.OK, [])
    assert loop.session.summary() == "frames: 10 passed, 0 clamped, 0 rejected; stalls: 0; stops: 0"


def test_a_rejection_and_a_clamp_warn_for_a_while(monkeypatch):
    monkeypatch.setattr(module, "RECENT", 600.0)
    loop = Loop()
    loop.command(frames=5)
    loop.command(pan=1.75)
    loop.command(pan=0.2)
    rejected, clamped = loop.session.warnings()
    assert rejected.startswith("rejected jump: shoulder_pan")
    assert (clamped, loop.session.level()) == ("clamped links (velocity)", Level.WARN)
    assert "1 clamped (velocity 1), 1 rejected (jump 1)" in loop.session.summary()
    monkeypatch.setattr(module, "RECENT", 0.0)
    assert (loop.session.warnings(), loop.session.level()) == ([], Level.OK)


def test_leaning_on_something_is_counted_and_is_no_warning(monkeypatch):
    monkeypatch.setattr(module, "RECENT", 600.0)
    loop = Loop()
    for frame in range(100):
        loop.command(pan=min(frame / 100, 0.2))
        loop.arm[0] = min(loop.arm[0], 0.05)
    assert "push" in loop.session.summary()
    assert (loop.session.warnings(), loop.warned()) == ([], [])


def test_a_flood_of_rejections_is_one_line_and_one_state(monkeypatch):
    monkeypatch.setattr(log, "REJECTION_PERIOD", 600.0)
    loop = Loop()
    loop.command(frames=5)
    loop.command(pan=math.nan, frames=200)
    assert [text.split(":")[0] for text in loop.warned()] == ["rejected as non_finite", "holding"]


def test_a_fault_is_logged_once_while_it_stands(monkeypatch):
    monkeypatch.setattr(log, "REJECTION_PERIOD", 0.0)
    loop = Loop()
    for faults in (["the fan has stopped"], [], ["the fan has stopped"]):
        loop.session.faults = faults
        loop.command(frames=3)
        assert loop.session.warnings() == faults
    assert loop.warned() == ["the fan has stopped"] * 2


def test_plain_lists_of_positions_make_a_flight_record(tmp_path, monkeypatch):
    pytest.importorskip("rosbags")
    monkeypatch.setattr(client, "CLOSE_TIME", 60.0)
    loop = Loop(record_directory=str(tmp_path))
    loop.session.open_records("/bench/arm")
    loop.command(frames=5)
    loop.command(pan=1.75)
    loop.session.close_records()
    folder = tmp_path / "bench" / "arm"
    _, topics = read_flight(flights(folder)[0])
    assert [m.data[0] for _, m in topics["/so101_governor/array_command"]] == [0.0] * 5 + [1.75]
    assert topics["/joint_states"][0][1].name[0] == "shoulder_pan"
    assert [line["reason"] for line in log_lines(folder, "rejection")] == ["jump"]


def test_records_that_cannot_be_finished_are_not_lost_in_silence(tmp_path):
    loop = Loop(record_directory=str(tmp_path))
    loop.session.open_records("/arm")
    os.kill(loop.session._records._writer.process.pid, signal.SIGSTOP)
    loop.session.close_records(patience=0.05)
    assert loop.warned() == ["the last records are lost: their writer did not finish in time"]
