"""The writer's process. It turns packets into the log and flight records, retrying what fails.

Batches of them come pickled on standard input, and each is answered with what is failing, as a line
of JSON on standard output. Both pipes close with the node, however the node ends.
"""

import contextlib
import json
import os
import pickle
import queue
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterable
from typing import Any

from so101_governor.model.source import FileError
from so101_governor.records.audit import AuditLog
from so101_governor.records.bag import STORE, Bag
from so101_governor.records.entry import unpack
from so101_governor.records.folder import Folder
from so101_governor.records.journal import Journal, Note, Throttle
from so101_governor.records.recorder import Flight, Recorder
from so101_governor.records.retention import store

RETRY_AFTER = 1.0  # s
# A simulated clock that stands for this long is paused, and a record does not wait for it.
PAUSED_AFTER = 2.0  # s
# Records that wait in memory for a disk that fails.
MAX_UNWRITTEN = 3
NO_ROSBAGS = "no flight records: they need `pip install 'rosbags>=0.11'`, or flight_max_bytes 0"
# With no news for this long it saves anyway: a frozen node must not hold up a flight record.
SAVE_PERIOD = 1.0  # s
# How long it may outlive the node in order to finish a record, and how often it looks for the node.
GRACE_TIME = 4.0  # s
WATCH_PERIOD = 0.5  # s
NICENESS = 5


class Writer:
    """Writes one governor's records."""

    def __init__(self, wall: float, context: dict[str, Any]) -> None:
        self.closed_at: float | None = None  # by the client, in seconds since 1970
        self._context, parameters = context, context["parameters"]
        self._folder = Folder(parameters["record_directory"], context["node"])
        self._journal, self._throttle = Journal(), Throttle()
        self._problems: dict[str, str] = {}
        self._retry_at: dict[str, float] = {}
        self._now, self._wall = 0.0, wall  # the node's two clocks, as last heard
        self._clock_moved = time.monotonic()

        log_bytes = parameters["audit_max_bytes"]
        self._log = AuditLog(log_bytes, self._context, self._wall) if log_bytes else None
        self._flight_bytes: int = parameters["flight_max_bytes"]
        self._recorder: Recorder | None = None
        self._unwritten: list[Bag] = []
        if self._flight_bytes and STORE:
            before, after = parameters["flight_time_before"], parameters["flight_time_after"]
            self._recorder = Recorder(before, after)
        elif self._flight_bytes:
            self._problems["rosbags"] = NO_ROSBAGS

    @property
    def problem(self) -> str:
        """What keeps records from being written, or ""."""
        return "; ".join(self._problems.values())

    def take(self, packet: bytes) -> None:
        """Take in one packet from the client."""
        kind, content = unpack(packet)
        if kind == "entry":
            self._advance(content.now, content.wall)
            if self._recorder:
                self._recorder.add(content, packet)
            for note in self._journal.read(content):
                if self._recorder:
                    self._recorder.consider(note, self._context)
                self._write_down(self._throttle.offer(note))
        elif kind == "clock":
            self._advance(*content)
            self._write_down(self._throttle.release(self._now))
            if self._recorder:
                self._recorder.advance(self._now)
        elif kind == "close":
            self.closed_at = content
        elif kind == "lost":
            self._note("lost", "decisions were dropped for a slow disk", decisions=content)
        elif kind == "setup":
            self._context = content[1]
            if self._log:
                self._log.context = self._context

    def save(self) -> None:
        """Write what is ready. A failure becomes `problem`, and is tried again later."""
        self._save_log()  # first, as a record takes its time
        if self._recorder:
            if time.monotonic() - self._clock_moved > PAUSED_AFTER:
                self._recorder.finish()
            self._serialise(self._recorder.finished)
            self._attempt("a flight record", self._save_flights)
            self._save_log()

    def close(self) -> None:
        """Write all that is pending, and a last line."""
        orderly = self.closed_at is not None
        self._wall = self.closed_at or self._wall
        self._write_down(self._journal.expire(self._now, self._wall, everything=True))
        self._write_down(self._throttle.release(None))
        if self._recorder:
            self._recorder.finish()
        self._retry_at.clear()
        self.save()
        how = "the node was cleaned up or shut down" if orderly else "the node died"
        self._note("end", how, orderly=orderly)
        self.save()

    def _advance(self, now: float, wall: float) -> None:
        self._wall = wall
        if now != self._now:
            self._now, self._clock_moved = now, time.monotonic()
            for note in self._journal.expire(now, wall):
                self._write_down(self._throttle.offer(note))

    def _note(self, kind: str, message: str, **details: Any) -> None:
        self._write_down([Note(self._now, self._wall, kind, message, details)])

    def _write_down(self, notes: Iterable[Note]) -> None:
        for note in notes:
            if self._log:
                self._log.add(note)

    def _attempt(self, what: str, save: Callable[[], None]) -> None:
        if time.monotonic() < self._retry_at.get(what, 0.0):
            return
        try:
            save()
        except (OSError, FileError) as error:
            cause = f"{self._folder.path}: {error.strerror}" if isinstance(error, OSError) else ""
            self._problems[what] = f"cannot write {what}: {cause or error}"
            self._retry_at[what] = time.monotonic() + RETRY_AFTER
        else:
            self._problems.pop(what, None)

    def _save_log(self) -> None:
        if log := self._log:
            self._attempt("the audit log", lambda: log.flush(self._folder.claim, self._wall))

    def _serialise(self, flights: list[Flight]) -> None:
        while flights:
            bag = Bag(flights.pop(0), self._flight_bytes)
            if bag.size > self._flight_bytes:
                self._problems["size"] = f"a flight record needs flight_max_bytes over {bag.size}"
                continue
            self._problems.pop("size", None)
            self._unwritten.append(bag)
            self._attempt("a flight record", self._save_flights)
            if len(self._unwritten) > MAX_UNWRITTEN:
                least = min(self._unwritten, key=lambda bag: bag.flight.rank)
                self._unwritten.remove(least)
                message = f"the flight record of {least.flight.trigger} was dropped"
                self._note("lost", message, records=1)

    def _save_flights(self) -> None:
        while self._unwritten:
            path = store(self._folder.claim() / "flights", self._unwritten[0], self._flight_bytes)
            flight = self._unwritten.pop(0).flight
            if path:
                self._note("flight", f"flights/{path.name}", trigger=flight.trigger)
            else:
                self._note("lost", f"no room for the flight record of {flight.trigger}", records=1)


def main() -> None:
    """Serve the client until it closes the records or dies."""
    for number in (signal.SIGINT, signal.SIGTERM):  # a service manager signals all at once
        signal.signal(number, signal.SIG_IGN)
    _lower_priority()
    writer = Writer(*unpack(pickle.load(sys.stdin.buffer)[0])[1])  # the setup comes alone
    batches: queue.Queue[list[bytes] | None] = queue.Queue(maxsize=1)
    threading.Thread(target=_receive, args=[batches], daemon=True).start()
    threading.Thread(target=_end_after_the_node, daemon=True).start()
    while writer.closed_at is None:
        batch: list[bytes] | None = []
        with contextlib.suppress(queue.Empty):
            batch = batches.get(timeout=SAVE_PERIOD)
        if batch is None:  # the node has died
            break
        for packet in batch:
            writer.take(packet)
        writer.save()
        if batch:
            _answer(json.dumps(writer.problem))
    writer.close()
    if writer.problem:
        with contextlib.suppress(OSError):  # no diagnostics are left to carry it
            print(f"so101-governor: {writer.problem}", file=sys.stderr, flush=True)
    os._exit(0)  # a thread may still hold standard input, which Python could then not close


def _receive(batches: "queue.Queue[list[bytes] | None]") -> None:
    with contextlib.suppress(EOFError, OSError, pickle.UnpicklingError):
        while True:
            batches.put(pickle.load(sys.stdin.buffer))
    batches.put(None)


def _answer(line: str) -> bool:
    """Return whether the node is still there. A dead one's last batches are still to read."""
    try:
        os.write(sys.stdout.fileno(), f"{line}\n".encode())
    except OSError:
        return False
    return True


def _lower_priority() -> None:
    """Never preempt the node, even one whose real-time priority this process has inherited."""
    if sys.platform == "linux":
        with contextlib.suppress(OSError, AttributeError):
            os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
    if hasattr(os, "nice"):  # on Windows the client has seen to it
        os.nice(NICENESS)


def _end_after_the_node() -> None:
    """End the process even if its main thread hangs on the disk."""
    while _answer(""):
        time.sleep(WATCH_PERIOD)
    time.sleep(GRACE_TIME)
    os._exit(1)
