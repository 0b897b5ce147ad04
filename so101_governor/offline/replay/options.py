"""The flags that say how to read a recording, and the parameters that they come to."""

import argparse
import math
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace

from so101_governor.core.config import Config
from so101_governor.core.errors import ParameterError
from so101_governor.core.settings import NO_LIMIT, UNITS
from so101_governor.loader import Description
from so101_governor.model.calibration import read_calibration
from so101_governor.model.parameter_file import parse_value, read_parameters
from so101_governor.model.servo import SERVOS
from so101_governor.model.units import conversions, input_map, without_leader
from so101_governor.offline.readers.names import SECONDS, TIME_UNIT_WORDS, UNIT_WORDS

Convert = Callable[[Sequence[float]], Sequence[float]]
NONE = "none"
UNCALIBRATED = {
    "normalised": "Without --calibration, normalised values are spread over the URDF's ranges.",
    "degrees": "Without --calibration, the gripper's 0 to 100 is spread over the URDF's range.",
    "ticks": "Without --calibration, tick 2048 is each joint's zero.",
}


@dataclass(frozen=True)
class Options:
    """One field for each flag below. Empty means that the recording must say."""

    units: str = ""
    measured_units: str = ""
    calibration: str = ""
    rate: float = 0.0
    time_column: str = ""
    time_unit: str = ""
    commands: str = ""
    measured: str = ""
    arm: str = ""
    servo: str = ""
    relative: bool = False
    open_limits: bool = False
    parameters: Mapping[str, object] | None = None  # those of `--params`
    overrides: Mapping[str, object] = field(default_factory=dict)  # those of `-p`

    @classmethod
    def from_args(cls, args: argparse.Namespace) -> "Options":
        """Collect whichever of the flags `args` has."""
        flags = vars(args)
        given = {f.name: flags[f.name] for f in fields(cls) if flags.get(f.name)}
        if flags.get("params"):
            files = map(read_parameters, args.params)
            given["parameters"] = {name: value for file in files for name, value in file.items()}
        return cls(**given, overrides=dict(map(_assignment, flags.get("assignments") or ())))


def add_reading_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the flags that say what a file's numbers mean."""
    add = parser.add_argument_group("reading a recording").add_argument
    add("--units", type=_choice, choices=UNITS, help="units of the positions")
    add("--measured-units", type=_choice, choices=UNITS, help="of the measured ones, if different")
    add("--calibration", metavar="FILE", help="LeRobot calibration of the recorded arm")
    add("--rate", type=rate, metavar="HZ", help="rows a second, in place of a time column")
    add("--time-column", metavar="NAME", help="the column with the time of each row")
    add("--time-unit", type=_choice, choices=SECONDS, help="unit of the time column")
    add("--commands", metavar="PATTERN", help="the commands' columns or topic, as 'target_*'")
    add("--measured", metavar="PATTERN", help=f"those of the measured arm, or {NONE}")
    add("--arm", metavar="NAME", help="only this arm of two, as left")


def add_governing_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the flags that say how to govern a recording."""
    add = parser.add_argument_group("governing it").add_argument
    add("--params", action="append", metavar="FILE", help="parameters or a profile; the last wins")
    add("-p", dest="assignments", action="append", metavar="NAME:=VALUE", help="set a parameter")
    add("--servo", type=_choice, choices=SERVOS, help="who drives the simulated arm's servos")
    add("--open-limits", action="store_true", help="lift every joint's position limits")
    add("--relative", action="store_true", help="move poses so that the first is at the tool")


def rate(text: str) -> float:
    """Read a positive number. argparse names this function when it refuses one."""
    if not 0.0 < float(text) < math.inf:
        raise ValueError(text)
    return float(text)


def _choice(text: str) -> str:
    """Read `DEGREES`, `deg`, `normalized` or `ROS_driver` as what it means."""
    word = text.strip().lower().replace("_", "-")
    return (UNIT_WORDS | TIME_UNIT_WORDS).get(word, word)


def _assignment(word: str) -> tuple[str, object]:
    name, sign, text = word.partition(":=")
    if not (name and sign):
        raise ParameterError(f"-p {word}: write NAME:=VALUE, as -p max_joint_velocity:=2.0")
    return name.strip(), parse_value(text)


class Parameters:
    """What the flags make of the defaults, or of the parameters that a flight record stores."""

    def __init__(self, options: Options, stored: Mapping[str, object] | None = None) -> None:
        self._options = options
        base = (stored if options.parameters is None else options.parameters) or {}
        given = {**base, **options.overrides}
        # In full, since `tune` writes it into a file that is used from other folders.
        self._calibration = _in_full(options.calibration)
        limits = self._calibration and not given.get("calibration_file")
        calibration = {"calibration_file": self._calibration} if limits else {}
        self._files = files = Description.read(given | calibration)
        # All that are given, by their full names. `--open-limits` is not among them.
        self.values = files.merged(base, options.overrides, calibration)
        # No driver is behind a replay, so it need not be told who reverses a backward servo.
        values = dict.fromkeys(files.reversals(self.values), False) | self.values
        self.config = files.config(values)
        if options.open_limits:
            for name in self.config.settings.joints:
                values[f"joint.{name}.min_position"] = -NO_LIMIT
                values[f"joint.{name}.max_position"] = NO_LIMIT
            self.config = files.config(values)

    def for_governor(self, arm_obeyed_others: bool) -> Config:
        """Return the configuration for messages that are in joint space already.

        No recording has `~/enable` or `~/estop`, so neither is required. Where the measured arm
        obeyed other commands than this replay's, shadow mode keeps that from counting as a stall.
        """
        settings = self.config.settings
        shadow = settings.shadow if "shadow" in self._options.overrides else arm_obeyed_others
        settings = replace(settings, shadow=shadow, require_enable=False, require_estop=False)
        return replace(self.config, settings=settings, input_map=None, transmission=None)

    def conversion(self, units: str, notes: list[str], *, commands: bool = False) -> Convert:
        """Return the way from `units` to joint space. `input_*` apply only to joint `commands`."""
        settings = self.config.settings if commands else without_leader(self.config.settings)
        follower = _in_full(settings.calibration_file)
        # As in the node, only the follower's servos turn the joints through its reductions.
        other = self._calibration if self._calibration != follower else ""
        if commands and not self._calibration:
            other = settings.input_calibration_file
        leader = read_calibration(other) if other else None
        pairs = conversions(units, self._files.arm(settings), leader)
        pairs = input_map(settings, pairs) if commands else pairs
        if units in UNCALIBRATED and not (other or follower):
            notes.append(UNCALIBRATED[units])
        if all(pair == (1.0, 0.0) for pair in pairs):
            return lambda raw: raw
        return lambda raw: [k * value + b for value, (k, b) in zip(raw, pairs, strict=True)]


def _in_full(path: str) -> str:
    return path and os.path.abspath(os.path.expanduser(path))
