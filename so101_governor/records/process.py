"""The writer's process. It takes batches of packets, and answers each with what is failing.

Batches come pickled on standard input, and each answer is a line of JSON on standard output. Both
pipes close with the node, however the node ends.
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

from so101_governor.records.entry import unpack
from so101_governor.records.writer import Writer

# With no news for this long it saves anyway: a frozen node must not hold up a flight record.
SAVE_PERIOD = 1.0  # s
# How long it may outlive the node in order to finish a record, and how often it looks for the node.
GRACE_TIME = 4.0  # s
WATCH_PERIOD = 0.5  # s
NICENESS = 5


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
