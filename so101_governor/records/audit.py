"""The audit log on disk: JSON Lines that rotate within a size, and survive a crash.

`logging`'s rotation would not do. It renames and deletes files that are not ours, swallows a full
disk, and gives a new file no header.
"""

import json
import os
import re
from collections import deque
from collections.abc import Callable, Mapping
from datetime import datetime, timezone
from pathlib import Path
from typing import Any

from so101_governor.model.source import FileError
from so101_governor.records.journal import Note

FORMAT = 1
CURRENT = "audit.jsonl"
ROTATED = re.compile(r"audit-(\d{6,})\.jsonl")
# How every file of ours begins. No other file is appended to, renamed or deleted.
SIGNATURE = b'{"log": "so101_governor", '
# Rotation drops one file, so at most this share of the history goes at a time.
FILES = 5
# Lines that wait in memory for a disk that fails.
MAX_WAITING = 2000
# A message can quote the input, such as a thousand joint names.
MAX_MESSAGE = 4000  # characters


class AuditLog:
    """Collects lines, and writes them when asked to."""

    def __init__(self, max_bytes: int, context: Mapping[str, Any], wall: float) -> None:
        self.context = context  # for each file's first line: version, node, parameters and hashes
        self._max_bytes = self._file_bytes = max_bytes
        self._waiting: deque[bytes] = deque(maxlen=MAX_WAITING)
        self._start = self._header("start", wall)
        self._dropped = 0

    def add(self, note: Note) -> None:
        """Queue one line."""
        self._dropped += len(self._waiting) == MAX_WAITING
        self._waiting.append(_line(note))

    def flush(self, claim: Callable[[], Path], wall: float) -> None:
        """Write any news into the folder that `claim` gives. What an error leaves stays queued."""
        if not (self._start or self._waiting):
            return
        path, header = claim() / CURRENT, self._header("continued", wall)
        # A file rotates at this size, and is never so small that it is mostly header.
        self._file_bytes = min(max(self._max_bytes // FILES, 2 * len(header)), self._max_bytes)
        if os.path.lexists(path):
            if not _is_ours(path):
                raise FileError(path, "this is not the governor's log; move it away")
            if torn := _cut_torn_line(path):
                self.add(Note(0.0, wall, "torn", torn, {}))
        if self._start:
            self._append(path, self._start, header=b"")
            self._start = b""
            self._prune(path.parent)
        if self._dropped:
            lost = Note(0.0, wall, "lost", "the log could not be written", {"lines": self._dropped})
            self._append(path, _line(lost), header)
            self._dropped = 0
        while self._waiting:
            self._append(path, self._waiting[0], header)
            self._waiting.popleft()
        with path.open("r+b") as file:  # Windows syncs only what may be written
            os.fsync(file.fileno())

    def _header(self, kind: str, wall: float) -> bytes:
        head = {"log": "so101_governor", "format": FORMAT, "time": iso_time(wall)}
        return _encode({**head, "actor": "governor", "kind": kind, **self.context})

    def _append(self, path: Path, line: bytes, header: bytes) -> None:
        """Add a whole line or nothing. A new file gets `header` first."""
        if len(header + line) > self._max_bytes:
            raise FileError(path, f"audit_max_bytes must be at least {len(header + line)}")
        size = path.stat().st_size if path.exists() else 0
        if size and size + len(line) > self._file_bytes:
            last = max(_rotated(path.parent), default=0)
            path.rename(path.with_name(f"audit-{last + 1:06}.jsonl"))
            size = 0
        if not size:
            line = header + line
            self._prune(path.parent, len(line))
        try:
            with path.open("ab") as file:
                file.write(line)
        except OSError:
            if path.exists():
                os.truncate(path, size)
            raise

    def _prune(self, folder: Path, needed: int = 0) -> None:
        """Delete the oldest rotated files until the current one has room to grow."""
        room = self._max_bytes - max(self._file_bytes, needed)
        for _, path in sorted(_rotated(folder).items(), reverse=True):
            if _is_ours(path):
                room -= path.stat().st_size
                if room < 0:
                    path.unlink()


def iso_time(wall: float) -> str:
    """Return seconds since 1970 as UTC in ISO 8601, to the millisecond."""
    moment = datetime.fromtimestamp(wall, timezone.utc)
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")


def _line(note: Note) -> bytes:
    actor = "operator" if note.by_operator else "governor"
    head = {"time": iso_time(note.wall), "actor": actor, "kind": note.kind}
    return _encode({**head, **note.details, "message": note.message[:MAX_MESSAGE]})


def _encode(line: Mapping[str, Any]) -> bytes:
    return json.dumps(line).encode() + b"\n"


def _rotated(folder: Path) -> dict[int, Path]:
    matches = (ROTATED.fullmatch(name) for name in os.listdir(folder))
    return {int(match[1]): folder / match[0] for match in matches if match}


def _is_ours(path: Path) -> bool:
    """Whether a file starts as ours do. A crash may have cut the current one short, or blank."""
    if path.is_symlink() or not path.is_file():
        return False
    with path.open("rb") as file:
        start = file.read(len(SIGNATURE))
    is_torn = path.name == CURRENT and SIGNATURE.startswith(start.rstrip(b"\0"))
    return start == SIGNATURE or is_torn


def _cut_torn_line(path: Path) -> str:
    """Remove an unfinished last line, which would stop a JSON reader, and return it."""
    with path.open("r+b") as file:
        file.seek(max(file.seek(0, os.SEEK_END) - 1, 0))
        if file.read(1) in (b"", b"\n"):
            return ""
        file.seek(0)
        whole, newline, torn = file.read().rpartition(b"\n")
        file.truncate(len(whole + newline))
    return torn.strip(b"\0").decode(errors="replace")
