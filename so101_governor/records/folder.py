"""Where one node's records go, and the lock that keeps a second node out of there."""

import itertools
import os
import sqlite3
import time
from pathlib import Path

NAME = "so101_governor"
LOCK = ".lock"
# The writer of a node that was killed a moment ago may still be finishing.
HANDOVER_TIME = 1.5  # s


class Folder:
    """The folder of the node `node_name`, below `record_directory` or else the ROS home."""

    def __init__(self, record_directory: str, node_name: str) -> None:
        ros_home = os.environ.get("ROS_HOME") or "~/.ros"
        base = os.path.expanduser(record_directory or os.path.join(ros_home, NAME))
        *namespace, name = node_name.split("/")
        self.path = self._wanted = Path(base, *namespace, "" if name == NAME else name)
        self._lock: sqlite3.Connection | None = None
        self._locked: os.stat_result | None = None

    def claim(self) -> Path:
        """Return the folder, made and locked; `instance-2` inside it if another node has it.

        Call it before each write: someone may have removed the folder since.
        """
        lock = self.path / LOCK
        if self._locked and lock.is_file() and os.path.samestat(self._locked, lock.stat()):
            return self.path
        self.path, self._locked = self._wanted, None
        deadline = time.monotonic() + HANDOVER_TIME
        numbers, unused = itertools.count(2), False
        # Where even a new folder cannot be locked, the file system has no locks.
        while not (self._try_lock() or unused):
            if time.monotonic() < deadline:
                time.sleep(0.05)
            else:
                self.path = self._wanted / f"instance-{next(numbers)}"
                unused = not self.path.exists()
        self._locked = (self.path / LOCK).stat()
        return self.path

    def _try_lock(self) -> bool:
        """Take SQLite's lock on an empty file: every system has it, and it ends with a process."""
        if self._lock:
            self._lock.close()
        self.path.mkdir(parents=True, exist_ok=True)
        (self.path / LOCK).open("ab").close()  # an `OSError` names its cause
        try:
            self._lock = sqlite3.connect(self.path / LOCK, timeout=0.0)
            self._lock.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE")
        except sqlite3.Error:
            return False
        return True
