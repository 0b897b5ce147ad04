"""The governor's end of the records. It never touches the disk, and never waits while arms move.

All writing happens in a child process, where neither a hung disk nor the work of encoding a flight
record can hold this interpreter's lock.
"""

import contextlib
import json
import os
import pickle
import queue
import subprocess
import sys
import threading
import time
from collections import deque
from pathlib import Path
from typing import IO, Any

from so101_governor.core.config import Config
from so101_governor.core.decision import Decision
from so101_governor.records.entry import pack, pack_entry, pack_setup

# What may wait here for a slow writer: some four seconds of commands and feedback at 1 kHz each.
MAX_BACKLOG = 6_000_000  # bytes
# Further room, only for decisions with events, so that a stop outlives the frames around it.
EVENT_RESERVE = 1_000_000  # bytes
# The writer answers at once, except while it writes, which is slow on a busy machine.
HUNG_AFTER = 10.0  # s
RESTART_AFTER = 2.0  # s
# Below the 5 s after which `ros2 launch` gives up on SIGINT.
CLOSE_TIME = 4.0  # s

# The writer imports from where this process does, whatever lies in the working directory. It is no
# `multiprocessing.Process`, which would fork our threads or run the user's script a second time.
_LAUNCH = f"import sys; sys.path[:] = sys.argv[1:]; from {__package__}.writer import main; main()"
_PACKAGE_PARENT = str(Path(__file__).parents[2])
# What Windows has for a session of its own, and for `nice`.
_WINDOWS_FLAGS = ("CREATE_NEW_PROCESS_GROUP", "BELOW_NORMAL_PRIORITY_CLASS")


class RecorderClient:
    """Keeps the audit log and the flight records of one governor."""

    def __init__(self, config: Config, node_name: str) -> None:
        self.problem = ""  # why records are not being written
        self._node_name = node_name
        self._setup = pack_setup(config, node_name)
        self._on = bool(config.settings.audit_max_bytes or config.settings.flight_max_bytes)
        self._batch: list[bytes] = []
        self._batch_bytes = self._lost = 0
        self._writer: _WriterProcess | None = None
        self._next_start = 0.0
        if self._on:
            self._start()

    @property
    def backlog(self) -> int:
        """The bytes that have not left this process yet."""
        return self._batch_bytes + (self._writer.unsent if self._writer else 0)

    def add(self, topic: str, message: Any, decision: Decision, now: float) -> None:
        """Note a decision. The arguments are those of `Session.add`."""
        if self._on and self._has_room(reserved=bool(decision.events)):
            self._append(pack_entry(topic, message, decision, now))
            if decision.events:  # rare, and they should outlive a crash before the next poll
                self._send()

    def reconfigure(self, config: Config) -> None:
        """Note the parameters that later records were made under."""
        self._setup = pack_setup(config, self._node_name)
        if self._on and self._has_room(reserved=True):
            self._append(self._setup)

    def poll(self, now: float) -> None:
        """Hand over what was noted, and refresh `problem`. Call it ten times a second."""
        if self._on and self._writer is None and time.monotonic() >= self._next_start:
            self._start()
        if self._writer is None:
            return
        if self._writer.process.poll() is None:
            self.problem = self._writer.report(self.problem)
        else:
            self.problem = "records are interrupted: their writer process ended, and is restarted"
            self._writer.end(patience=0.0)
            self._writer = None
            self._next_start = time.monotonic() + RESTART_AFTER
        if self.backlog < MAX_BACKLOG:
            self._note_losses()
            self._append(pack("clock", (now, time.time())))
            self._send()

    def close(self, patience: float | None = None) -> bool:
        """Return whether the records were finished, in `patience` seconds or `CLOSE_TIME`."""
        finished = True
        if self._writer:
            self._note_losses()
            self._append(pack("close", time.time()))
            self._send()
            finished = self._writer.end(patience or CLOSE_TIME)
        self._writer, self._on = None, False
        return finished

    def _append(self, packet: bytes) -> None:
        self._batch.append(packet)
        self._batch_bytes += len(packet)

    def _send(self) -> None:
        if self._writer:
            self._writer.send(self._batch)
            self._batch, self._batch_bytes = [], 0

    def _has_room(self, reserved: bool) -> bool:
        if self.backlog < MAX_BACKLOG + EVENT_RESERVE * reserved:
            return True
        self._lost += 1
        return False

    def _note_losses(self) -> None:
        if self._lost:
            self._append(pack("lost", self._lost))
            self._append(self._setup)  # a change of parameters may have been among them
            self._lost = 0

    def _start(self) -> None:
        self._next_start = time.monotonic() + RESTART_AFTER
        try:
            self._writer = _WriterProcess()
        except OSError as error:
            self.problem = f"no records: their writer process does not start: {error}"
        else:
            self._writer.send([self._setup])
            self._send()


class _WriterProcess:
    """The child process. A thread serves each of its two pipes, so that they block nobody else."""

    def __init__(self) -> None:
        path = [*filter(None, map(str, sys.path)), _PACKAGE_PARENT]
        self.process = subprocess.Popen(
            [sys.executable, "-c", _LAUNCH, *path],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={**os.environ, "OPENBLAS_NUM_THREADS": "1"},
            start_new_session=True,  # Ctrl-C is for the node, which then closes the records
            creationflags=sum(getattr(subprocess, flag, 0) for flag in _WINDOWS_FLAGS),
        )
        self._batches: queue.SimpleQueue[list[bytes] | None] = queue.SimpleQueue()
        self._answers: deque[str] = deque(maxlen=1)
        self._queued = self._sent = 0  # bytes; each is written by one thread alone
        self._unanswered_since: float | None = None
        self._threads = [
            threading.Thread(target=job, args=[pipe], name="records", daemon=True)
            for job, pipe in ((self._feed, self.process.stdin), (self._listen, self.process.stdout))
        ]
        for thread in self._threads:
            thread.start()

    @property
    def unsent(self) -> int:
        """The bytes that wait for room in the pipe."""
        return self._queued - self._sent

    def send(self, batch: list[bytes]) -> None:
        """Queue packets."""
        self._queued += sum(map(len, batch))
        self._unanswered_since = self._unanswered_since or time.monotonic()
        self._batches.put(batch)

    def report(self, problem: str) -> str:
        """Return the writer's latest problem, else `problem`."""
        if self._answers:
            problem, self._unanswered_since = self._answers.pop(), None
        if self._unanswered_since and time.monotonic() - self._unanswered_since > HUNG_AFTER:
            return f"records are held up: the disk has not answered for over {HUNG_AFTER:g} s"
        return problem

    def end(self, patience: float) -> bool:
        """Let it finish for `patience` seconds, then kill it. Returns whether it had finished."""
        self._batches.put(None)
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.process.wait(patience)
        finished = self.process.returncode is not None
        self.process.kill()
        with contextlib.suppress(subprocess.TimeoutExpired):  # stuck inside the kernel
            self.process.wait(0.2)
        for thread in self._threads:
            thread.join(0.2)
        return finished

    def _feed(self, pipe: IO[bytes]) -> None:
        with contextlib.suppress(OSError), pipe:  # `poll` finds that the writer has ended
            while (batch := self._batches.get()) is not None:
                pipe.write(pickle.dumps(batch))
                pipe.flush()
                self._sent += sum(map(len, batch))

    def _listen(self, pipe: IO[bytes]) -> None:
        with pipe:
            for line in filter(bytes.strip, pipe):  # an empty one only asks whether we are here
                with contextlib.suppress(ValueError):
                    self._answers.append(json.loads(line))
