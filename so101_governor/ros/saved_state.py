"""The file in which a node leaves its state for the next start.

It is overwritten in place, by one write to one page. A kill cannot tear that, it is cheap enough
for every command, and it still works once the disk is full.
"""

import json
import math
import os
from dataclasses import dataclass, field
from pathlib import Path

from so101_governor.core.errors import FileError

VERSION = 1
SIZE = 4096  # bytes, padded with spaces
# Tells apart the arms that take turns under one node name, such as a mock and a real one.
ARM_VARIABLE = "SO101_ARM"


@dataclass
class SavedState:
    """What a restart must not change. The last four are for a crash: a clean exit clears them."""

    latched: str = ""  # what holds the arm until a reset
    command: dict[str, float] = field(default_factory=dict)  # the last one, by joint
    measured: dict[str, float] = field(default_factory=dict)  # where each joint stood under it
    changes: dict[str, object] = field(default_factory=dict)  # parameters set while the node ran
    deactivated: bool = False
    enable: bool = False  # whether the hold-to-run heartbeat is in use
    button: bool = False  # whether there is a stop button


def state_path(domain: int, node: str) -> Path:
    """Return the file of the node with this full name. No parameter moves it."""
    home = os.path.expanduser(os.environ.get("ROS_HOME") or "~/.ros")
    parts = f"domain-{domain}", *node.split("/"), os.environ.get(ARM_VARIABLE), "json"
    return Path(home, "so101_governor_state", ".".join(filter(None, parts)))


def read_state(path: Path) -> SavedState:
    """Return what was saved, which is nothing at a first start. Raises `FileError`."""
    try:
        if not (text := path.read_text(encoding="utf-8-sig")):
            return SavedState()
        values = json.loads(text)
        if (version := values.pop("version")) != VERSION:
            raise FileError(path, f"it has version {version}, and this release reads {VERSION}")
        state = SavedState(**values)
        positions = *state.command.values(), *state.measured.values()
        typed = all(type(values[name]) is type(getattr(SavedState(), name)) for name in values)
        if typed and all(map(math.isfinite, positions)):
            return state
    except (FileNotFoundError, NotADirectoryError):
        return SavedState()
    except OSError as error:
        raise FileError(path, str(error.strerror)) from None
    except (ValueError, TypeError, KeyError, AttributeError):
        pass
    raise FileError(path, "it is damaged")


def write_state(path: Path, state: SavedState) -> None:
    """Replace what was saved. Raises `OSError`."""
    text = json.dumps({"version": VERSION, **vars(state)}).encode()
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
    file = os.open(path, os.O_WRONLY | os.O_CREAT, 0o644)
    try:
        os.write(file, text.ljust(max(SIZE, os.fstat(file).st_size)))
    finally:
        os.close(file)
