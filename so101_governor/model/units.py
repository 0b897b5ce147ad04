"""Between radians and the units that leaders, recordings and LeRobot use."""

import math
from collections.abc import Sequence
from dataclasses import replace

from so101_governor.core.config import Config
from so101_governor.core.errors import ParameterError
from so101_governor.core.settings import UNITS, Settings
from so101_governor.model.calibration import MID_TURN, TICK, Calibration, Servo, read_calibration
from so101_governor.model.from_calibration import CalibratedArm
from so101_governor.model.gripper import Shut, shut_end
from so101_governor.model.names import match_names, role
from so101_governor.model.source import FileError
from so101_governor.model.urdf.reader import read_urdf

Conversion = tuple[float, float]  # radians = scale * value + offset


class Units:
    """Converts a follower's positions between radians and other units, by its calibration.

    Vectors are in the order of the joints. The `input_*` parameters describe a leader, so they
    play no part.

    Args:
        config: From `load_config`. Its `calibration_file` and `urdf_file` are read again.
        units: One of radians, degrees, normalised and ticks, as for `input_units`.

    Raises:
        GovernorError: If a file cannot be read, or a joint has no range in either.
    """

    def __init__(self, config: Config, units: str) -> None:
        settings, path = without_leader(config.settings), config.settings.calibration_file
        calibration = read_calibration(path) if path else None
        arm = CalibratedArm(calibration, read_urdf(settings.urdf_file), settings)
        self._pairs = conversions(units.lower().replace("normalized", "normalised"), arm)

    def to_radians(self, values: Sequence[float]) -> list[float]:
        """Return the joint positions for these values."""
        return [k * value + b for value, (k, b) in zip(values, self._pairs, strict=True)]

    def from_radians(self, positions: Sequence[float]) -> list[float]:
        """Return the values for these joint positions. They are neither rounded nor clipped."""
        return [(position - b) / k for position, (k, b) in zip(positions, self._pairs, strict=True)]


def conversions(
    units: str, arm: CalibratedArm, leader: Calibration | None = None
) -> list[Conversion]:
    """Return each joint's way from `units` to the controller's coordinates.

    Normalised values are -100..100 over an arm joint's range and 0..100 over the gripper's. As in
    LeRobot, the gripper is 0..100 under `degrees` too, and shut at 0. Ranges and zero ticks are the
    `leader`'s, else the follower's, whose servos alone turn the joints through their reductions.
    With neither, the ranges are the URDF's, never the limit parameters, and 0 rad is tick 2048.
    """
    settings, urdf, calibration = arm.settings, arm.urdf, leader or arm.calibration
    if units not in UNITS:
        raise ParameterError(f"the units are {units!r}; they must be one of {', '.join(UNITS)}")
    if units == "radians":
        return [(1.0, 0.0)] * len(settings.joints)
    servos = input_servos(settings, calibration) if calibration else {}
    found, zeros = [], arm.model_zeros()
    for name, joint in settings.joint.items():
        limits, shut = urdf.limits(name), None
        servo = None if arm.slides(name) else servos.get(name)
        gripper = name == settings.gripper_joint or role(name) == "gripper"
        if servo.is_gripper if servo else gripper and units != "ticks":
            shut = shut_end(settings, urdf, name)
            if shut.opens < 0 and joint.input_reversed:  # that is the same turn
                shut = Shut(limits[0]) if limits else Shut()
        if servo:
            gear = 1.0 if leader else abs(joint.reduction)
            scale, offset = _calibrated(units, servo, shut or Shut(), gear)
        elif (shut or units == "normalised") and not (limits and limits[0] < limits[1]):
            lack = f"{name} has no range in {urdf.label}, so its {units} values have no meaning"
            raise ParameterError(f"{lack}; give a calibration, or a URDF with its limits")
        else:
            scale, offset = _nominal(units, shut, *(limits or (0.0, 0.0)))
        found.append((scale, offset + zeros.get(name, 0.0)))
    return found


def without_leader(settings: Settings) -> Settings:
    """Return `settings` without the input's names and signs, for the follower's own values."""
    joints = {n: replace(j, input_name="", input_reversed=False) for n, j in settings.joint.items()}
    return replace(settings, joint=joints)


def input_map(settings: Settings, to_radians: list[Conversion]) -> list[Conversion]:
    """Follow `to_radians` with each joint's input scale, sign and offset."""
    found = []
    for joint, (scale, offset) in zip(settings.joint.values(), to_radians, strict=True):
        gain = -joint.input_scale if joint.input_reversed else joint.input_scale
        found.append((gain * scale, gain * offset + joint.input_offset))
    return found


def input_servos(settings: Settings, calibration: Calibration) -> dict[str, Servo]:
    """Find each joint's servo by the name that the input gives it, else by its own."""
    heard = {name: settings.joint[name].input_name for name in settings.joints}
    known = match_names(heard.values(), calibration.servos)
    keys = {name: heard[name] if heard[name] in known else name for name in settings.joints}
    servos = calibration.match(keys.values(), keys.get(settings.gripper_joint, ""))
    if missing := [name for name, key in keys.items() if key not in servos]:
        raise FileError(calibration.path, f"has no entry for {', '.join(missing)}")
    return {name: servos[key] for name, key in keys.items()}


def _calibrated(units: str, servo: Servo, shut: Shut, gear: float) -> Conversion:
    # LeRobot applies `drive_mode` to normalised values, and not to degrees or ticks.
    reduction, travel = servo.sign * shut.opens * gear, servo.travel / gear
    if units == "ticks":
        return TICK / reduction, -TICK / reduction * servo.zero(*shut, reduction)
    if servo.is_gripper:
        opening = shut.opens * travel
        return opening / 100, shut.position if servo.has_stops else -opening / 2
    return math.pi / 180 / reduction if units == "degrees" else travel / 200, 0.0


def _nominal(units: str, shut: Shut | None, lower: float, upper: float) -> Conversion:
    if units == "ticks":
        return TICK, -TICK * MID_TURN
    if shut:
        return shut.opens * (upper - lower) / 100, shut.position
    if units == "degrees":
        return math.pi / 180, 0.0
    return (upper - lower) / 200, (lower + upper) / 2
