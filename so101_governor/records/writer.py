"""The writer process: packets come in on standard input, and its problem goes out, a line each.

It lives as long as its input is open, so it ends with the node however the node ends.
"""

import contextlib
import os
import select
import signal
import sys
import threading
import time

from so101_governor.records.entry import take_packets, unpack
from so101_governor.records.scribe import Scribe

REPORT_PERIOD = 1.0  # s
# How long it may outlive the node in order to finish a record.
LAST_WORDS_TIME = 4.0  # s
NICENESS = 5
READ_SIZE = 1 << 20  # bytes

_INPUT, _OUTPUT = 0, 1


def main() -> None:
    """Serve the node until it closes the records or dies."""
    for number in (signal.SIGINT, signal.SIGTERM):  # a service manager signals all at once
        signal.signal(number, signal.SIG_IGN)
    threading.Thread(target=_end_after_the_node, daemon=True).start()
    _give_way()
    os.set_blocking(_OUTPUT, False)

    scribe: Scribe | None = None
    stream = bytearray()
    closed_at: float | None = None
    reported, reported_at = "", -REPORT_PERIOD
    while (chunk := _read()) is not None:
        stream += chunk
        for packet in take_packets(stream):
            kind, content = unpack(packet)
            if kind == "close":
                closed_at = content
            elif scribe:
                scribe.take(kind, content, packet)
            else:
                scribe = Scribe(*content)  # the first packet is the setup
        if scribe:
            scribe.save()
            if scribe.problem != reported or time.monotonic() - reported_at >= REPORT_PERIOD:
                reported, reported_at = scribe.problem, time.monotonic()
                _report(reported)
    if scribe:
        scribe.close(closed_at)
        if scribe.problem:
            with contextlib.suppress(OSError):  # no diagnostics are left to carry it
                print(f"so101-governor: {scribe.problem}", file=sys.stderr)


def _read() -> bytes | None:
    """Return what came within `REPORT_PERIOD`; None at the end."""
    if not select.select([_INPUT], [], [], REPORT_PERIOD)[0]:
        return b""
    return os.read(_INPUT, READ_SIZE) or None


def _report(problem: str) -> None:
    line = " ".join(problem.splitlines()).encode(errors="replace")
    with contextlib.suppress(OSError):  # the node is frozen or gone
        os.write(_OUTPUT, line[: select.PIPE_BUF - 1] + b"\n")  # a write this short is atomic


def _give_way() -> None:
    """Never preempt the node, even one whose real-time priority this process has inherited."""
    with contextlib.suppress(OSError, AttributeError):
        os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
    os.nice(NICENESS)


def _end_after_the_node() -> None:
    """End the process even if its main thread hangs on the disk."""
    watch = select.poll()
    watch.register(_INPUT, select.POLLHUP)
    watch.poll()
    time.sleep(LAST_WORDS_TIME)
    os._exit(1)
