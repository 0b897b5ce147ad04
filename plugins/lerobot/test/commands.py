"""Runs LeRobot's commands, each in a process with a terminal.

They are forked from one that has imported LeRobot, which saves each some ten seconds.
"""

import multiprocessing
import os
import signal
import sys
import tempfile
from pathlib import Path

from emulator import LIFT, REST, UPRIGHT, moved
from helpers import FLIP, wait

FORKS = multiprocessing.get_context("forkserver")
FORKS.set_forkserver_preload(["programs"])
# 100 degrees from rest, at the shoulder.
RAISED = [*moved(LIFT, FLIP, REST)[: LIFT + 1], *UPRIGHT[LIFT + 1 :]]
CAMERA = "{front: {type: still, width: 64, height: 64, fps: 30}}"


def _call(name, *arguments):
    import programs

    getattr(programs, name)(*arguments)


def _fork(*arguments):
    os.environ["PYTHONPATH"] = os.pathsep.join(sys.path)  # the server finds `programs` by this
    process = FORKS.Process(target=_call, args=arguments)
    process.start()
    return process


def in_a_fork(name, *arguments):
    """Call a function of `programs`."""
    process = _fork(name, *arguments)
    process.join()
    assert process.exitcode == 0


class Command:
    """A running `lerobot-<name>`. `how` names a function of `programs` to run in its place."""

    def __init__(self, name, flags, home, how):
        self._keyboard, self._terminal = os.openpty()
        descriptor, self._log = tempfile.mkstemp(".log", dir=home)
        os.close(descriptor)
        words = [f"lerobot-{name}", *(f"--{key}={value}" for key, value in flags.items())]
        self.process = _fork("run", words, os.ttyname(self._terminal), self._log, home, how)

    @property
    def lines(self):
        return Path(self._log).read_text().splitlines()

    def said(self, text):
        return [line for line in self.lines if text in line]

    def told(self, text=""):
        """The plug-in's lines that contain `text`."""
        return [line for line in self.said(text) if " so101_governed: " in line]

    def until(self, condition):
        wait(lambda: condition() or not self.process.is_alive(), timeout=120)
        assert condition()

    def press(self, key):
        os.write(self._keyboard, key.encode())

    def interrupt(self):
        os.kill(self.process.pid, signal.SIGINT)

    def finish(self, status=0):
        self.process.join(120)
        assert self.process.exitcode == status

    def close(self):
        self.process.kill()
        self.process.join()
        os.close(self._keyboard)
        os.close(self._terminal)
        print(*(line[:300] for line in self.lines[-40:] if not line.startswith(" '")), sep="\n")
