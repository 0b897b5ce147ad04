"""Tells which feetech_ros2_driver and ros2_control are sourced, since their versions differ."""

import os
import re
from pathlib import Path

from so101_governor.model.calibration import MID_TURN
from so101_governor.model.source import FileError

_PACKAGE = "feetech_ros2_driver"


def fixed_zero_tick() -> int:
    """Return the tick that the driver takes for 0 rad on every servo, or 0 if it obeys `offset`."""
    for prefix in _prefixes():
        library = Path(prefix, "lib", f"lib{_PACKAGE}.so")
        if (version := _version(prefix, _PACKAGE)) and version < (0, 2):  # it writes to every arm
            raise FileError(
                Path(prefix, "share", _PACKAGE, "package.xml"),
                "this driver would stiffen a leader, and never turns the torque off;"
                f" build {_PACKAGE} 0.2.2 or later from source",
            )
        if library.is_file():
            # The source after 0.2.2 still has that version number, so the library is asked. It
            # dropped `offset` when it began to read `homing_offset`.
            return MID_TURN if b"homing_offset" in library.read_bytes() else 0
    return 0


def reads_while_inactive() -> bool:
    """Whether ros2_control keeps inactive hardware from writing. The driver would write NaN."""
    versions = (_version(prefix, "hardware_interface") for prefix in _prefixes())
    version = next(filter(None, versions), ())
    return (4, 33) <= version < (5, 0) or version >= (5, 3)


def _prefixes() -> list[str]:
    return list(filter(None, os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep)))


def _version(prefix: str, package: str) -> tuple[int, ...]:
    manifest = Path(prefix, "share", package, "package.xml")
    found = manifest.is_file() and re.search(rb"<version>\s*(\d+)\.(\d+)", manifest.read_bytes())
    return tuple(map(int, found.groups())) if found else ()
