"""The parameters of one replay, and the conversions into joint space that they imply."""

import dataclasses
from collections.abc import Callable, Mapping, Sequence

from so101_governor.core.config import Config
from so101_governor.core.settings import NO_LIMIT, Settings
from so101_governor.loader import Description
from so101_governor.model.calibration import read_calibration
from so101_governor.model.units import Conversion, input_map, without_leader
from so101_governor.offline.readers.files import in_full
from so101_governor.offline.replay.options import Options

Convert = Callable[[Sequence[float]], Sequence[float]]


class Parameters:
    """What the flags make of the defaults, or of the parameters that a flight record stores.

    Attributes:
        values: All that are given, by their full names. `--open-limits` is not among them.
        config: The node's configuration for them.
    """

    def __init__(self, options: Options, stored: Mapping[str, object] | None = None) -> None:
        self._options = options
        base = stored if options.parameters is None else options.parameters
        given = {**(base or {}), **options.overrides}
        # In full, since `tune` writes it into a file that is used from other folders.
        self._calibration = options.calibration and in_full(options.calibration)
        limits = self._calibration and not given.get("calibration_file")
        calibration = {"calibration_file": self._calibration} if limits else {}
        self._description = Description.read(given | calibration)
        self.values = self._description.merged(base or {}, options.overrides, calibration)
        # No driver is behind a replay, so it need not be told who reverses a backward servo.
        values = dict.fromkeys(self._description.reversals(self.values), False) | self.values
        self.config = self._description.config(values)
        if options.open_limits:
            lifted = open_limits(self.config.settings.joints)
            self.config = self._description.config(values | lifted)

    def for_governor(self, arm_obeyed_others: bool) -> Config:
        """Return the configuration for messages that are in joint space already.

        No recording has `~/enable` or `~/estop`, so neither is required. A recorded status shows
        where they held the arm.

        Args:
            arm_obeyed_others: The measured arm followed commands that this replay does not send.
                Shadow mode then keeps that difference from counting as lead or as a stall.
        """
        settings = self.config.settings
        shadow = settings.shadow if "shadow" in self._options.overrides else arm_obeyed_others
        settings = dataclasses.replace(
            settings, shadow=shadow, require_enable=False, require_estop=False
        )
        return dataclasses.replace(
            self.config, settings=settings, input_map=None, transmission=None
        )

    def command_conversion(self, units: str, notes: list[str]) -> Convert | None:
        """Return the way from commands in `units` to joint space, with each `input_*` parameter."""
        settings = self.config.settings
        leader = "" if self._calibration else settings.input_calibration_file
        return _applying(input_map(settings, self._to_radians(units, notes, settings, leader)))

    def plain_conversion(self, units: str, notes: list[str]) -> Convert | None:
        """Return the same for arrays and the measured arm, which those do not describe."""
        settings = without_leader(self.config.settings)
        return None if units == "radians" else _applying(self._to_radians(units, notes, settings))

    def _to_radians(
        self, units: str, notes: list[str], settings: Settings, leader: str = ""
    ) -> list[Conversion]:
        """As in the node, only the follower's servos turn the joints through its reductions."""
        follower = settings.calibration_file and in_full(settings.calibration_file)
        other = leader or (self._calibration if self._calibration != follower else "")
        description = self._description
        pairs = description.conversions(units, settings, read_calibration(other) if other else None)
        if units in _UNCALIBRATED and not (other or follower or _UNCALIBRATED[units] in notes):
            notes.append(_UNCALIBRATED[units])
        return pairs


def _applying(pairs: Sequence[Conversion] | None) -> Convert | None:
    if pairs is None:
        return None
    return lambda raw: [k * value + b for value, (k, b) in zip(raw, pairs, strict=True)]


def open_limits(joints: Sequence[str]) -> dict[str, object]:
    """Return the parameters that lift these joints' position limits."""
    ends = {"min": -NO_LIMIT, "max": NO_LIMIT}
    return {f"joint.{joint}.{end}_position": ends[end] for joint in joints for end in ends}


_UNCALIBRATED = {
    "normalised": "Without --calibration, normalised values are spread over the URDF's ranges.",
    "degrees": "Without --calibration, the gripper's 0 to 100 is spread over the URDF's range.",
    "ticks": "Without --calibration, tick 2048 is each joint's zero.",
}
