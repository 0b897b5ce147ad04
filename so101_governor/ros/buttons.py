"""Whether the stop buttons can still be relied on: none has vanished, and no press was missed."""

import math
import time
from collections.abc import Sequence
from typing import NamedTuple

LOSS = "the loss of ~/estop"
PAUSE = "a pause of this node, in which it may have missed a press of ~/estop"

# A publisher that stays or repeats itself for this long is a button, and no one-off command.
STAYING_TIME = 1.0  # s
# A killed process stays in the graph for many seconds. A button that has repeated itself this often
# is taken for gone sooner: after three of its periods, but not within the least silence.
HEARTBEATS = 5
LEAST_SILENCE = 1.0  # s
# While this process is paused, its socket fills up, and then drops what comes. Numbered heartbeats
# show afterwards whether any was dropped. Without them, a long pause is taken to have dropped some.
SHORT_PAUSE, LONG_PAUSE = 0.1, 1.0  # s
CATCH_UP_TIME = 5.0  # s after a pause, in which skipped numbers are put down to it


class Publisher(NamedTuple):
    """One on `~/estop`. That of `ros2 topic pub` is `hidden`, and latches."""

    gid: bytes
    hidden: bool
    latches: bool


class Buttons:
    """Time goes by the calls of `look`, so that our own pause is not taken for their silence."""

    def __init__(self) -> None:
        self._time = 0.0
        self._publishers: Sequence[Publisher] = ()
        self._heard: dict[bytes, float] = {}  # when each publisher was first there for a message
        self._buttons: set[bytes] = set()
        self._written_off: set[bytes] = set()
        self._fresh = False
        self._beats, self._first_beat, self._last_beat, self._beat_at = 0, 0.0, 0.0, 0.0
        self._number: int | None = None
        self._skipped = False
        self._paused_at = -math.inf

    @property
    def present(self) -> bool:
        """Whether there is a button."""
        return bool(self._buttons) or self._beating(STAYING_TIME)

    def hear(self) -> None:
        """Note a message. ROS does not say whose it is."""
        self._fresh = True

    def count(self, pressed: bool, number: int | None) -> None:
        """Take each message once, in order, with its sequence number if there is one."""
        self._skipped |= self._number is not None and number != self._number + 1
        self._number, self._beat_at, self._last_beat = number, self._time, time.monotonic()
        self._beats = 0 if pressed else self._beats + 1
        if self._beats == 1:
            self._first_beat = self._last_beat

    def look(
        self, publishers: Sequence[Publisher], period: float, pause: float, required: bool
    ) -> str:
        """Return `LOSS` or `PAUSE` if the arm must stop, or else "".

        The last look was `period` seconds ago, plus a `pause` in which this process did not run.
        With `required`, each of the graph's `publishers` is taken for a button.
        """
        self._time += period
        missed = self._missed(pause, max(len(publishers), len(self._publishers)))
        self._publishers, there = publishers, {each.gid for each in publishers}
        beating = self._beating(0.0 if required else STAYING_TIME)
        silent = beating and (not there or self._time - self._beat_at > self._patience())
        lost = silent or not self._buttons <= there or (required and self._fresh and not there)
        if silent:  # or a killed one would stop the arm again when it leaves the graph
            self._written_off = there
        if silent or not there:
            self._beats, self._number = 0, None

        fresh, self._fresh = dict.fromkeys(there if self._fresh else (), self._time), False
        known = there - self._written_off
        self._heard = {gid: at for gid, at in (fresh | self._heard).items() if gid in known}
        self._buttons = {
            gid
            for gid, hidden, latches in publishers
            if (stayed := self._time - self._heard.get(gid, math.inf)) >= 0.0
            and (required or (not hidden and (latches or stayed >= STAYING_TIME)))
        }
        return LOSS if lost else PAUSE if missed else ""

    def _missed(self, pause: float, senders: int) -> bool:
        if pause > SHORT_PAUSE:
            self._paused_at = self._time
        skipped, self._skipped = self._skipped, False
        alone = senders <= 1  # each publisher counts for itself
        if alone and skipped and self._time - self._paused_at < CATCH_UP_TIME:
            self._paused_at = -math.inf
            return True
        numbered = alone and self._number is not None and self._beating(0.0)
        return senders > 0 and pause > LONG_PAUSE and not numbered

    def _beating(self, span: float) -> bool:
        return self._beats >= HEARTBEATS and self._last_beat - self._first_beat >= span

    def _patience(self) -> float:
        return max(3 * (self._last_beat - self._first_beat) / (self._beats - 1), LEAST_SILENCE)
