"""The node's end of the records. It never touches the disk, and never waits while the arm moves.

All writing happens in another process (`writer`), where neither a hung disk nor the work of
encoding a flight record can hold this interpreter's lock.
"""

import contextlib
import fcntl
import os
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

from so101_governor.core.config import Config
from so101_governor.core.decision import Decision
from so101_governor.records.entry import pack, pack_entry

# What may wait here for a slow writer: some ten seconds of commands and feedback at 1 kHz each.
MAX_BACKLOG = 6_000_000  # bytes
# Further room, only for decisions with events, so that a stop outlives the frames around it.
EVENT_RESERVE = 1_000_000  # bytes
# The most that Linux grants by default. One poll can then hand over a whole burst.
PIPE_SIZE = 1 << 20  # bytes
# The writer reports every second, except while it writes, which is slow on a busy machine.
HUNG_AFTER = 10.0  # s
RESTART_AFTER = 2.0  # s
# Below the 5 s after which `ros2 launch` gives up on SIGINT.
CLOSE_TIME = 4.0  # s

# The writer imports from where the node does, whatever lies in the working directory.
_LAUNCH = (
    "import sys; sys.path[:] = sys.argv[1:]; from so101_governor.records.writer import main; main()"
)
_PACKAGE_PARENT = str(Path(__file__).parents[2])


class RecordKeeper:
    """Keeps the audit log and the flight records of one configured node.

    Attributes:
        problem: Why records are not being written, or "" while they are.
    """

    def __init__(self, config: Config, node_name: str) -> None:
        self.problem = ""
        self._config = config
        self._node_name = node_name
        self._on = bool(config.settings.audit_max_bytes or config.settings.flight_max_bytes)
        self._backlog = bytearray()
        self._lost = 0
        self._writer: _WriterProcess | None = None
        self._next_start = 0.0
        if self._on:
            self._start()

    def add(self, topic: str, message: Any, decision: Decision, now: float) -> None:
        """Note a decision.

        Args:
            topic: `joint_command`, `array_command`, `pose_command`, `gripper_command` or
                `joint_states`; "" for a tick or a request.
            message: The ROS message as it was received; None for a tick or a request.
            decision: The governor's answer.
            now: The receiver's clock, in seconds.
        """
        if self._on and self._has_room(reserved=bool(decision.events)):
            self._backlog += pack_entry(topic, message, decision, now)
            if decision.events:  # rare, and they should outlive a crash before the next poll
                self._send_early()

    def reconfigure(self, config: Config) -> None:
        """Note the parameters that later records were made under."""
        self._config = config
        if self._on and self._has_room(reserved=True):
            self._backlog += self._setup()

    def poll(self, now: float) -> None:
        """Hand over what was noted, and refresh `problem`. Call it ten times a second."""
        if not self._on:
            return
        if self._writer is None and time.monotonic() >= self._next_start:
            self._start()
        if self._writer is None:
            return
        if len(self._backlog) < MAX_BACKLOG:
            self._note_losses()
            self._backlog += pack("clock", (float(now), time.time()))
        try:
            self._writer.send(self._backlog)
            self.problem = self._writer.report(self.problem)
        except (OSError, EOFError):
            self.problem = "records are interrupted: their writer process ended, and is restarted"
            self._writer.end(patience=0.0)
            self._writer = None
            self._backlog.clear()  # it may start in the middle of a packet
            self._next_start = time.monotonic() + RESTART_AFTER

    def close(self) -> None:
        """Finish the log and a pending flight record, within `CLOSE_TIME`."""
        writer, self._writer, self._on = self._writer, None, False
        if writer:
            deadline = time.monotonic() + CLOSE_TIME
            self._note_losses()
            self._backlog += pack("close", time.time())
            with contextlib.suppress(OSError):
                while writer.send(self._backlog) and time.monotonic() < deadline:
                    time.sleep(0.01)
            writer.end(patience=deadline - time.monotonic())
        self._backlog.clear()

    def _has_room(self, reserved: bool) -> bool:
        if len(self._backlog) < MAX_BACKLOG + EVENT_RESERVE * reserved:
            return True
        self._lost += 1
        return False

    def _note_losses(self) -> None:
        if self._lost:  # a change of parameters may have been among them
            self._backlog += pack("lost", self._lost) + self._setup()
            self._lost = 0

    def _setup(self) -> bytes:
        values, hashes = self._config.settings.values(), dict(self._config.hashes)
        return pack("setup", (time.time(), self._node_name, values, hashes))

    def _start(self) -> None:
        self._next_start = time.monotonic() + RESTART_AFTER
        try:
            self._writer = _WriterProcess()
        except OSError as error:
            self.problem = f"no records: their writer process does not start: {error}"
            return
        self._backlog[:0] = self._setup()
        self._send_early()

    def _send_early(self) -> None:
        if self._writer:
            with contextlib.suppress(OSError):  # the next poll finds that out too
                self._writer.send(self._backlog)


class _WriterProcess:
    """The writer, behind two pipes that never block. It ends when the first one closes."""

    def __init__(self) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-c", _LAUNCH, *filter(None, map(str, sys.path)), _PACKAGE_PARENT],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            bufsize=0,
            env={**os.environ, "OPENBLAS_NUM_THREADS": "1"},
            start_new_session=True,  # Ctrl-C is for the node, which then closes the records
        )
        assert self._process.stdin
        assert self._process.stdout
        self._to, self._from = self._process.stdin, self._process.stdout
        os.set_blocking(self._to.fileno(), False)
        os.set_blocking(self._from.fileno(), False)
        with contextlib.suppress(OSError, AttributeError):
            fcntl.fcntl(self._to, fcntl.F_SETPIPE_SZ, PIPE_SIZE)
        self._heard = time.monotonic()

    def send(self, backlog: bytearray) -> int:
        """Move what fits from `backlog` into the pipe, and return how many bytes are left."""
        del backlog[: self._to.write(backlog) or 0]
        return len(backlog)

    def report(self, previous: str) -> str:
        """Return the writer's latest problem. Raises `EOFError` if it has ended."""
        lines = self._from.read(65536)  # all that a pipe holds, so whole lines
        if lines == b"":
            raise EOFError
        if lines:
            self._heard = time.monotonic()
            return lines.splitlines()[-1].decode(errors="replace")
        if time.monotonic() - self._heard > HUNG_AFTER:
            return f"records are held up: the disk has not answered for over {HUNG_AFTER:g} s"
        return previous

    def end(self, patience: float) -> None:
        """Let it finish for `patience` seconds, then kill it."""
        self._to.close()
        try:
            self._process.wait(max(patience, 0.0))
        except subprocess.TimeoutExpired:
            self._process.kill()
            with contextlib.suppress(subprocess.TimeoutExpired):  # stuck inside the kernel
                self._process.wait(0.2)
        self._from.close()
