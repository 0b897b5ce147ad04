"""Who counts as a stop button, when one is gone, and when a press may have been missed."""

import pytest

from so101_governor.ros import buttons
from so101_governor.ros.buttons import LOSS, PAUSE, Buttons, Publisher

PLAIN = Publisher(b"plain", hidden=False, latches=False)
LATCHING = Publisher(b"latching", hidden=False, latches=True)
SHELL = Publisher(b"shell", hidden=True, latches=True)


@pytest.fixture
def desk(monkeypatch):
    desk = Desk()
    monkeypatch.setattr(buttons, "time", desk)
    return desk


class Desk:
    def __init__(self):
        self.buttons, self.now, self.number = Buttons(), 0.0, 0

    def monotonic(self):
        return self.now

    def release(self):
        self.number += 1
        self.buttons.count(False, self.number)
        self.buttons.hear()

    def run(self, seconds, *publishers, every=0.0, pause=0.0):
        """Let time pass, with a release `every` so often. Returns the causes of stops."""
        causes = []
        self.now += pause
        for k in range(round(seconds * 10)):
            self.now += 0.1
            if every and k % round(every * 10) == 0:
                self.release()
            causes.append(self.buttons.look(publishers, 0.1, pause * (k == 0), required=False))
        return list(filter(None, causes))


@pytest.mark.parametrize(
    ("publisher", "stays", "every", "causes"),
    [
        (LATCHING, 0.2, 9.0, [LOSS]),
        (PLAIN, 3.0, 9.0, [LOSS]),
        (SHELL, 3.0, 0.1, [LOSS]),
        (PLAIN, 3.0, 0.0, []),  # it was never heard
        (PLAIN, 0.5, 9.0, []),
        (SHELL, 3.0, 9.0, []),
        (SHELL, 0.6, 0.1, []),
    ],
)
def test_who_is_missed_when_it_leaves(desk, publisher, stays, every, causes):
    for _ in range(6):
        assert desk.run(stays, publisher, every=every) == []
        assert desk.run(5.0) == causes


def test_a_killed_button_is_one_stop_although_it_stays_in_the_graph(desk):
    assert desk.run(3.0, PLAIN, every=0.1) == []
    assert desk.run(1.2, PLAIN) == [LOSS]
    assert desk.run(19.0, PLAIN, LATCHING, every=0.1) == []
    assert desk.run(5.0, LATCHING, every=0.1) == []


def test_a_button_that_sends_a_burst_at_each_change_may_be_silent(desk):
    assert desk.run(0.8, PLAIN, every=0.1) == desk.run(60.0, PLAIN) == []


@pytest.mark.parametrize(
    ("pause", "dropped", "causes"), [(9.0, 0, []), (0.3, 3, [PAUSE]), (0.0, 3, [])]
)
def test_a_pause_is_a_stop_only_if_it_has_cost_heartbeats(desk, pause, dropped, causes):
    desk.run(3.0, PLAIN, every=0.1)
    desk.number += dropped
    assert desk.run(3.0, PLAIN, every=0.1, pause=pause) == causes


@pytest.mark.parametrize(("pause", "causes"), [(0.3, []), (1.5, [PAUSE])])
def test_the_numbers_of_two_buttons_prove_nothing(desk, pause, causes):
    desk.run(3.0, PLAIN, LATCHING, every=0.1)
    desk.number += 500
    assert desk.run(3.0, PLAIN, LATCHING, every=0.1, pause=pause) == causes


def test_a_long_pause_is_a_stop_if_a_button_has_no_heartbeat_to_tell_by(desk):
    assert desk.run(1.0, pause=9.0) == []
    assert desk.run(1.0, LATCHING, every=9.0, pause=0.5) == []
    assert desk.run(1.0, LATCHING, pause=1.5) == [PAUSE]
