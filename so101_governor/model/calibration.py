"""LeRobot's calibration file: the ticks between which each servo was seen to move.

An arm joint is at 0 rad in the middle of that range. The gripper is at its shut limit in the URDF
at the shut end of it.
"""

import json
import math
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from so101_governor.model.names import check_name, match_names, role
from so101_governor.model.source import FileError, read_source, reading

TICKS_PER_TURN = 4096
LAST_TICK = TICKS_PER_TURN - 1
MID_TURN = TICKS_PER_TURN // 2
TICK = math.tau / TICKS_PER_TURN  # rad
SHUT = -0.174533  # rad; the SO-101 gripper's lower limit

# A range is recorded with the joint pressed against its stops, so a servo sent to its very end
# would strain there.
MARGIN = 0.02  # rad
# Jaws must meet to hold a sheet of paper. This covers a driver's rounding, and no more.
SHUT_MARGIN = 2 * TICK
# 18 degrees. The shortest real travel, a leader's trigger, is over five times that.
MIN_SPAN = 200  # ticks
# A joint that crosses from 4095 to 0 is seen close to both. The longest real travel, the wrist
# roll's, is under 3900.
WRAPPED_SPAN = 4000  # ticks
BOUNDS = {"range_min": (0, LAST_TICK), "range_max": (0, LAST_TICK), "id": (0, 253)}
BOUNDS |= {"drive_mode": (0, 1), "homing_offset": (-LAST_TICK, LAST_TICK)}

_AGAIN = "calibrate the arm again with lerobot-calibrate"


class Servo(NamedTuple):
    """One entry of a calibration. The fields are LeRobot's, in ticks."""

    name: str
    id: int
    range_min: int
    range_max: int
    drive_mode: int = 0  # 1 where ticks fall as the joint's position rises
    homing_offset: int | None = None  # the servo applies this itself, so it enters no sum

    @property
    def travel(self) -> float:
        """The length of the range, in radians at the servo."""
        return (self.range_max - self.range_min) * TICK

    @property
    def has_stops(self) -> bool:
        """Whether the range ends at the joint's stops, and not at the encoder's."""
        return self.range_max - self.range_min < WRAPPED_SPAN

    @property
    def sign(self) -> float:
        """-1 for `drive_mode` 1, else 1."""
        return -1.0 if self.drive_mode else 1.0

    @property
    def is_gripper(self) -> bool:
        """Whether this is a gripper, whose range is counted from its shut end."""
        return role(self.name) == "gripper"

    def zero(self, shut: float = SHUT, opens: float = 1.0, reduction: float = 0.0) -> float:
        """Return the tick at which the joint is at 0 rad.

        A gripper is shut at `shut` radians, and `opens` with that sign. `reduction` is the servo's
        radians for each of the joint's, signed; 0 for those of `drive_mode`.
        """
        if not (self.is_gripper and self.has_stops):
            return (self.range_min + self.range_max) / 2
        reduction = reduction or self.sign
        end = self.range_min if reduction * opens > 0 else self.range_max
        return end - reduction * shut / TICK

    def limits(self, shut: float, opens: float, reduction: float) -> tuple[float, float]:
        """Return the joint's position limits, in radians: the range, less a margin at each end."""
        gear = abs(reduction)
        if self.is_gripper:
            ends = [shut + opens * angle / gear for angle in (SHUT_MARGIN, self.travel - MARGIN)]
            return min(ends), max(ends)
        reach = (self.travel / 2 - MARGIN) / gear
        return -reach, reach


class Calibration(NamedTuple):
    """One arm's calibration, with its servos by the file's own names."""

    path: Path
    servos: dict[str, Servo]
    sha256: str = ""

    def match(self, joints: Collection[str], gripper: str = "") -> dict[str, Servo]:
        """Return the servo of each of `joints` that has one, whichever way they are named.

        The joint `gripper` has the gripper's servo, even if its name does not say so. It is a
        `FileError` if no joint has one, or two come to the same servo or the same id.
        """
        found = match_names(joints, self.servos)
        spare = [n for n, s in self.servos.items() if s.is_gripper and n not in found.values()]
        if found and gripper in joints and not role(gripper) and len(spare) == 1:
            found.setdefault(gripper, spare[0])
        if not found:
            lack = f"none of them is among the joints {', '.join(joints)}"
            raise FileError(self.path, f"calibrates {', '.join(self.servos)}; {lack}")
        for name in _repeated(found.values()):
            rivals = " and ".join(joint for joint in found if found[joint] == name)
            raise FileError(self.path, f"{name} could be {rivals}; run one governor for each arm")
        servos = {joint: self.servos[name] for joint, name in found.items()}
        # A robot with two buses, such as XLeRobot, has both in one file, each with ids from 1.
        for number in _repeated(servo.id for servo in servos.values()):
            names = " and ".join(servo.name for servo in servos.values() if servo.id == number)
            remedy = "give each servo its own, or list the joints of one bus"
            raise FileError(self.path, f"{names} have the same id, {number}; {remedy}")
        return servos

    def warnings(self, servos: Iterable[Servo]) -> list[str]:
        """Name each of `servos` whose range records no stops. LeRobot never records a roll's."""
        return [
            f"{self.path}: {servo.name}: the range {servo.range_min}..{servo.range_max} records no"
            " stops, so the URDF's limits stand and 0 rad is taken to be mid-turn"
            for servo in servos
            if not servo.has_stops and role(servo.name) != "wrist_roll"
        ]

    def driver_offsets(self, joints: Collection[str], shut: float = SHUT) -> dict[str, int]:
        """Return, for each of `joints`, the tick that a driver must take for 0 rad."""
        servos = self.match(joints)
        if missing := [joint for joint in joints if joint not in servos]:
            raise FileError(self.path, f"has no entry for {', '.join(missing)}; {_AGAIN}")
        return {joint: round(servo.zero(shut)) for joint, servo in servos.items()}


def read_calibration(path: str | Path) -> Calibration:
    """Read the JSON file that LeRobot writes for one arm, or raise `FileError`."""
    source = read_source(path)
    with reading(source.path):
        entries = json.loads(source.data, object_pairs_hook=_without_repeats)
        if not isinstance(entries, dict) or not entries:
            raise ValueError("is not a LeRobot calibration, which has an entry for each joint")
        if isinstance(entries.get("homing_offset"), list) or "motor_names" in entries:
            raise ValueError(f"is in LeRobot's old format, which records no ranges; {_AGAIN}")
        servos = {name: _servo(name, entry) for name, entry in entries.items()}
    return Calibration(source.path, servos, source.sha256)


def _servo(name: str, entry: object) -> Servo:
    if not isinstance(entry, dict):
        raise ValueError(f"is not a LeRobot calibration: {name!r} has no range_min and range_max")
    given = {key: entry[key] for key in BOUNDS if key in entry}
    for key in (key for key in ("range_min", "range_max", "id") if key not in given):
        raise ValueError(f"{name}: {key} is missing; {_AGAIN}")
    for key, value in given.items():
        least, most = BOUNDS[key]
        if type(value) not in (int, float) or not least <= value <= most or value % 1:
            rule = f"it must be a whole number from {least} to {most}"
            raise ValueError(f"{name}: {key} is {value!r:.40}; {rule}")
    servo = Servo(name, **{key: int(value) for key, value in given.items()})
    low, high = servo.range_min, servo.range_max
    fault, whole_turn = f"{name}: the range {low}..{high}", (low, high) == (0, LAST_TICK)
    if low > high or not (servo.has_stops or whole_turn or role(name) == "wrist_roll"):
        raise ValueError(f"{fault} wraps past the encoder's end; {_AGAIN}, starting in mid-travel")
    if high - low < MIN_SPAN:
        raise ValueError(f"{fault} is too narrow to be real; {_AGAIN}, from stop to stop")
    return servo


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    for key in _repeated(check_name(key) for key, _ in pairs):
        raise ValueError(f"{key} appears twice; keep the entry that is right")
    return dict(pairs)


def _repeated(items: Iterable[object]) -> Iterator[object]:
    return (item for item, count in Counter(items).items() if count > 1)
