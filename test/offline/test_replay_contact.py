"""What a replay says of contacts, of parking and of the governor's own warnings."""

import pytest
from replay_files import joints, replayed, status, write_bag, write_csv

from so101_governor.offline.readers.reading import open_recordings
from so101_governor.offline.replay.options import Options
from so101_governor.offline.replay.player import replay


@pytest.fixture
def dive(tmp_path):
    """The shoulder takes the gripper down through the table at 1.5 rad/s, and stays there."""
    rows = [[i / 30, 0, min(0.05 * i, 1.2), 0, 0, 0, 0] for i in range(90)]
    return write_csv(tmp_path / "dive.csv", rows)


def test_a_contact_is_named_by_its_bodies_and_shaded(dive, tmp_path, capsys):
    found = replayed(capsys, dive, "--report", tmp_path / "r.html")
    worst = found["worst"][0]
    assert "contact" in worst["what"]
    assert "by the contact guard between" in worst["explanation"]
    assert "table" in worst["explanation"]
    assert found["events"]["contact"] >= 1
    assert list(found["lag"]["limits"]) == ["the contact guard"]
    assert f"In {found['causes']['contact']} frames the contact guard" in " ".join(found["notes"])
    page = (tmp_path / "r.html").read_text()
    assert '<path class="band contact" d="M' in page
    assert worst["explanation"] in page


def test_without_the_guard_nothing_is_said_of_contact(dive, capsys):
    found = replayed(capsys, dive, "-p", "contact.enabled:=false")
    assert found["passed"] == 90
    assert "contact" not in " ".join(found["notes"])


def test_a_warning_of_the_governors_is_noted_once_with_its_time(tmp_path, capsys):
    rows = [[i / 30, 0, 0, 0, 0, 0, max(-0.05 * i, -0.6)] for i in range(150)]
    notes = replayed(capsys, write_csv(tmp_path / "a.csv", rows))["notes"]
    (warning,) = [note for note in notes if "gripper is held at its limit" in note]
    assert warning.startswith("At 3.")


def test_recorded_parking_is_repeated(tmp_path, capsys):
    pytest.importorskip("rosbags")
    entries = []
    for i in range(240):
        now = 1000 + i / 30
        entries.append(
            ("/arm/joint_command", now, joints([min(0.01 * i, 0.3), -1.7, 1.55, 1.1, 0, 0], now))
        )
        if state := {45: "parking", 170: "parked", 180: "idle"}.get(i):
            entries.append(("/arm/status", now + 0.01, status(state=state)))
    path = write_bag(tmp_path / "bag", entries)
    found = replayed(capsys, path, "-p", "joint.shoulder_pan.park_position:=0.0")
    options = Options(overrides={"joint.shoulder_pan.park_position": 0.0})
    assert (found["events"]["park"] >= 1, found["rejected"]) == (True, 135)
    pans = [(s.time, s.measured[0]) for s in replay(*open_recordings(path, options)) if s.measured]
    assert [pan for time, pan in pans if time < 6.0][-1] == pytest.approx(0.0, abs=0.01)
    assert pans[-1][1] == pytest.approx(0.3, abs=0.01)
