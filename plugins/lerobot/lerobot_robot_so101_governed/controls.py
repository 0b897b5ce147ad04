"""The operator's keys and signals. Each only calls a job, which must take no lock."""

import importlib.util
import os
import signal
import sys
import threading
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from types import SimpleNamespace
from typing import Any

from lerobot.utils import keyboard_input

from lerobot_robot_so101_governed.hooks import replaced, running_command
from lerobot_robot_so101_governed.terminal import Voice
from so101_governor import Remedies

# These never read a line from the terminal once the robot is connected, and leave our keys free.
COMMANDS_WITH_KEYS = ("teleoperate", "record", "replay", "find-joint-limits")

Job = Callable[[], None]
# Only the main thread can give a signal back, so a robot that another one ends leaves it taken.
_left_behind: set[int] = set()


class Controls(ExitStack):
    """Listens until it is closed.

    Attributes:
        remedies: The words for the controls that work here, for the governor's messages.
    """

    def __init__(self, stop: Job, reset: Job, engage: Job, abort: Job) -> None:
        super().__init__()
        self._keys = {"space": stop, "g": reset, "a": engage}
        self._other_listeners: list[Callable[[str], None]] = []
        command = running_command()
        has_keys = command in COMMANDS_WITH_KEYS and self._listen()
        has_signals = False
        if threading.current_thread() is threading.main_thread():
            has_signals = self._take_signals({"SIGUSR1": stop, "SIGUSR2": reset})
            if command:  # a script may use Ctrl-C for anything
                self._count_interrupts(abort)

        to_reset = "call robot.reset()"
        to_engage = "start with --robot.approach=true" if command else "call robot.approach()"
        if has_keys:
            to_reset, to_engage = "press g", "press a"
            Voice().tell("space stops the arm, and g lets it go on")
        elif has_signals:
            to_reset = f"{'' if command else f'{to_reset} or '}run `kill -USR2 {os.getpid()}`"
            Voice().tell(f"`kill -USR1 {os.getpid()}` stops the arm")
        self.remedies = Remedies(
            stop="the operator",
            feedback="the servo bus",
            reset=to_reset,
            engage=to_engage,
            no_feedback="the servos do not answer; check their cable and their power",
        )

    def _listen(self) -> bool:
        """Prefer the terminal's keys to the desktop's, which come from every window."""
        terminal = keyboard_input.TerminalKeyListener
        if importlib.util.find_spec("termios") is None:
            listener = keyboard_input.create_key_listener(self._on_key)
            if listener is None or isinstance(listener, terminal):
                return False
        elif sys.stdin and sys.stdin.isatty():
            listener = terminal(self._on_key)
            listener.start()
            # lerobot-record starts a listener next, and two readers would each miss half the keys.
            self.enter_context(replaced(keyboard_input, "TerminalKeyListener", self._share_keys))
        else:
            return False
        self.callback(listener.stop)
        return True

    def _share_keys(self, on_key: Callable[[str], None]) -> Any:
        listeners = self._other_listeners
        return SimpleNamespace(start=partial(listeners.append, on_key), stop=listeners.clear)

    def _on_key(self, name: str) -> None:
        if job := self._keys.get(name.lower()):
            job()
        for on_key in self._other_listeners:
            on_key(name)

    def _take_signals(self, jobs: dict[str, Job]) -> bool:
        """Return whether this system has the signals, and the program has no use for them."""
        numbers = {getattr(signal, name, 0): job for name, job in jobs.items()}
        for number in _left_behind & numbers.keys():
            signal.signal(number, signal.SIG_DFL)
            _left_behind.remove(number)
        if not all(number and signal.getsignal(number) is signal.SIG_DFL for number in numbers):
            return False
        for number, job in numbers.items():
            self._handle(number, partial(lambda job, *_: job(), job))
        return True

    def _count_interrupts(self, abort: Job) -> None:
        """Call `abort` at the second Ctrl-C, wherever in its own ending LeRobot is by then."""
        theirs, seen = signal.getsignal(signal.SIGINT), False

        def interrupt(number: int, frame: Any) -> None:
            nonlocal seen
            if seen:
                abort()
            seen = True
            if callable(theirs):
                theirs(number, frame)

        if callable(theirs):
            self._handle(signal.SIGINT, interrupt)

    def _handle(self, number: int, handler: Callable[..., None]) -> None:
        def give_back(before: Any) -> None:
            if threading.current_thread() is threading.main_thread():
                signal.signal(number, before)
            else:
                _left_behind.add(number)

        self.callback(give_back, signal.signal(number, handler))
