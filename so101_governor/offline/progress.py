"""A line on standard error that shows how far long work has come."""

import sys
import time
from collections.abc import Iterable, Iterator
from typing import TypeVar

T = TypeVar("T")

QUIET_TIME = 2.0  # s; work that is done sooner shows nothing


def with_progress(items: Iterable[T], label: str) -> Iterator[T]:
    """Pass `items` on, and show their count meanwhile: in place, or seldom in a log."""
    period, end = (0.2, "\r") if sys.stderr.isatty() else (10.0, "\n")
    due = time.monotonic() + QUIET_TIME
    for count, item in enumerate(items, 1):
        yield item
        if time.monotonic() >= due:
            due = time.monotonic() + period
            print(f"{label}: {count} steps", end=end, file=sys.stderr, flush=True)
    if end == "\r":
        print("\x1b[K", end="", file=sys.stderr, flush=True)
