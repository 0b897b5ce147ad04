"""Where one node's records go, and the lock that keeps a second node out of there."""

import fcntl
import itertools
import os
import time
from pathlib import Path

NAME = "so101_governor"
# The writer of a node that was killed a moment ago may still be finishing.
HANDOVER_TIME = 1.5  # s


class Folder:
    """The folder of the node `node_name`, below `record_directory` or else the ROS home."""

    def __init__(self, record_directory: str, node_name: str) -> None:
        ros_home = os.environ.get("ROS_HOME") or "~/.ros"
        base = os.path.expanduser(record_directory or os.path.join(ros_home, NAME))
        *namespace, name = node_name.split("/")
        self.path = self._wanted = Path(base, *namespace, "" if name == NAME else name)
        self._lock: int | None = None

    def claim(self) -> Path:
        """Return the folder, made and locked; `instance-2` inside it if another node has it.

        Call it before each write: someone may have removed the folder since.
        """
        if self._lock is not None:
            if self.path.is_dir() and os.path.samestat(os.fstat(self._lock), self.path.stat()):
                return self.path
            os.close(self._lock)
            self._lock = None
        self.path = self._wanted
        deadline = time.monotonic() + HANDOVER_TIME
        numbers = itertools.count(2)
        while not self._try_lock():
            if time.monotonic() < deadline:
                time.sleep(0.05)
            else:
                self.path = self._wanted / f"instance-{next(numbers)}"
        return self.path

    def _try_lock(self) -> bool:
        self.path.mkdir(parents=True, exist_ok=True)
        descriptor = os.open(self.path, os.O_RDONLY)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            os.close(descriptor)
            return False
        except OSError:
            pass  # a network file system without locks; records matter more
        self._lock = descriptor
        return True
