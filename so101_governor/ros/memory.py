"""What the node carries from one start to the next, so that a restart changes nothing.

Its file is overwritten in place, by one write to one page. A kill cannot tear that, it is cheap
enough for every command, and it still works once the disk is full.
"""

import json
import math
import os
import re
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from so101_governor.core.decision import Decision
from so101_governor.core.governor import Governor
from so101_governor.core.settings import Settings
from so101_governor.model.source import FileError

VERSION = 1
SIZE = 4096  # bytes, padded with spaces
# Tells apart the arms that take turns under one node name, such as a mock and a real one.
ARM_VARIABLE = "SO101_ARM"
EARLIER = " before this start"
SETTLING_TIME = 1.0  # s after a command, for which the arm is still on its way there

# The limits that are looser when they are higher, and those that are looser when lower or false.
_CEILINGS = re.compile(
    r"velocity$|_step$|timeout$|^stall_|keep_in.*_max$|keep_out.*_min$"
    r"|max_(position|lead|squeeze|speed|joint_acceleration|engage_gap|engage_distance|age|dt)$"
)
_FLOORS = re.compile(
    r"min_position$|height$|margin$|keep_in.*_min$|keep_out.*_max$|enabled$|whole_bodies$"
    r"|^(engage_time|recovery_frames|calm_shaking|fade_seams|hold_on_doubt|shadow|require_.*)$"
)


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


class Memory:
    """An output that saves each command and each latch, and recalls what was saved `before`."""

    def __init__(self, path: Path, governor: Governor) -> None:
        self.problem = ""  # why nothing can be saved
        self._path, self._governor = path, governor
        try:
            self.before = read_state(path)
        except FileError as error:
            self.before = SavedState(f"a saved state that cannot be read ({error})")
        self._state = replace(self.before)
        self._park = ""
        self._commanded_at = -math.inf

    def recall(self, now: float) -> Decision:
        """Give a new governor the last command, and stop it if the arm must wait for a person."""
        before, governor = self.before, self._governor
        settings = governor.config.settings
        if before.command.keys() == before.measured.keys() == set(settings.joints):
            command = [before.command[name] for name in settings.joints]
            governor.remember(command, [before.measured[name] for name in settings.joints])
        causes = [before.latched.removesuffix(EARLIER)] if before.latched else []
        if lost := ", ".join(lost_limits(before.changes, settings)):
            causes.append(f"a crash that lost {lost}, set live")
        if before.deactivated and settings.autostart:
            causes.append("a crash while the node was deactivated")
        latched = " and by ".join(causes) + EARLIER if causes else ""
        self._state = replace(before, latched=latched, changes={}, deactivated=False)
        self._save()
        return governor.stop(now, by=latched) if latched else governor.tick(now)

    def send(self, decision: Decision, now: float) -> None:
        """Save a command that the controller was sent, and a stop or its release."""
        if decision.output is not None:
            self._commanded_at = time.monotonic()
            command, measured = map(self._by_joint, (decision.positions, self._governor.measured))
            self.note(command=command, measured=measured)
        if decision.events:
            self.note(latched=self._governor.stopped_by or self._park)

    def poll(self) -> None:
        """Follow the arm until it has settled under the last command."""
        if self._governor.measured and time.monotonic() - self._commanded_at < SETTLING_TIME:
            self.note(measured=self._by_joint(self._governor.measured))

    def parked(self, by: str) -> None:
        """Note who has asked for a park, or with "" that a reset has ended it."""
        self._park = by
        self.note(latched=self._governor.stopped_by or by)

    def note(self, **fields: Any) -> None:
        """Save these fields of the `SavedState`."""
        if self.problem or any(getattr(self._state, name) != fields[name] for name in fields):
            vars(self._state).update(fields)
            self._save()

    def close(self) -> None:
        """Note a clean exit, after which the next start is as its parameters say."""
        self.note(changes={}, deactivated=False, enable=False, button=False)

    def _save(self) -> None:
        try:
            write_state(self._path, self._state)
            self.problem = ""
        except OSError as error:
            self.problem = (
                f"a stop would not outlast this process: {self._path}: {error.strerror}; set"
                " ROS_HOME to a folder that can be written"
            )

    def _by_joint(self, positions: Any) -> dict[str, float]:
        return dict(zip(self._governor.config.settings.joints, positions, strict=False))


def lost_limits(changes: Mapping[str, Any], settings: Settings) -> Iterator[str]:
    """Name each of `changes` that `settings` lack, unless it only loosened a limit."""
    values: Mapping[str, Any] = settings.values()
    for name, was in changes.items():
        now = values.get(name)
        if was == (list(now) if isinstance(now, tuple) else now):
            continue
        if isinstance(was, float | int) and isinstance(now, float | int):
            bounds = settings.definitions()[name].bounds
            off = 0 if bounds and bounds[0] == 0 else None  # such a ceiling is off at 0
            if _CEILINGS.search(name) and now != off and (was == off or was > now):
                continue
            if _FLOORS.search(name) and was < now:
                continue
        yield f"{name} = {str(was).lower() if isinstance(was, bool) else was}"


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
