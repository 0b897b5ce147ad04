"""From the units that leaders and recordings use to radians."""

import math

from so101_governor.core.errors import FileError, ParameterError
from so101_governor.core.settings import UNITS, Settings
from so101_governor.robot.calibration import SHUT, TICK, TICKS_PER_TURN, Calibration, Servo
from so101_governor.robot.names import match_names, role
from so101_governor.robot.urdf import Urdf

MID_TURN = TICKS_PER_TURN // 2

Conversion = tuple[float, float]  # radians = scale * value + offset


def conversions(
    units: str, settings: Settings, urdf: Urdf, calibration: Calibration | None = None
) -> list[Conversion]:
    """Return `(scale, offset)` for each of `settings.joints`: radians = scale * value + offset.

    Normalised values are -100..100 over an arm joint's range and 0..100 over the gripper's. As in
    LeRobot, the gripper is 0..100 under `degrees` too. Ranges and zero ticks are the calibration's.
    Without one the ranges are the URDF's, never the limit parameters, and 0 rad is tick 2048.

    Raises:
        GovernorError: If a joint needs a range, and neither file has it.
    """
    if units not in UNITS:
        raise ParameterError(f"the units are {units!r}; they must be one of {', '.join(UNITS)}")
    if units == "radians":
        return [(1.0, 0.0)] * len(settings.joints)
    in_urdf = match_names(settings.joints, urdf.joints)
    servos = _servos(settings, calibration) if calibration else {}
    found = []
    for name in settings.joints:
        limits = urdf.joints[in_urdf[name]].limits if name in in_urdf else None
        if name in servos:
            found.append(_calibrated(units, servos[name], limits[0] if limits else SHUT))
        else:
            gripper = name == settings.gripper_joint or role(name) == "gripper"
            if not limits and (units == "normalised" or (gripper and units == "degrees")):
                raise ParameterError(
                    f"{name} has no range in {urdf.label}, so its {units} values have no meaning;"
                    " give a calibration, or a URDF with its limits"
                )
            found.append(_nominal(units, gripper, *(limits or (0.0, 0.0))))
    return found


def input_map(settings: Settings, to_radians: list[Conversion]) -> list[Conversion] | None:
    """Add each joint's input sign and offset to `to_radians`. None if the whole changes nothing."""
    found = []
    for name, (scale, offset) in zip(settings.joints, to_radians, strict=True):
        joint = settings.joint[name]
        sign = -1.0 if joint.input_reversed else 1.0
        found.append((sign * scale, sign * offset + joint.input_offset))
    return None if all(conversion == (1.0, 0.0) for conversion in found) else found


def _servos(settings: Settings, calibration: Calibration) -> dict[str, Servo]:
    """Find each joint's servo by the name that the input gives it, else by its own."""
    heard = {name: settings.joint[name].input_name for name in settings.joints}
    known = match_names(heard.values(), calibration.servos)
    keys = {name: heard[name] if heard[name] in known else name for name in settings.joints}
    servos = calibration.match(keys.values())
    if missing := [name for name, key in keys.items() if key not in servos]:
        raise FileError(calibration.path, f"has no entry for {', '.join(missing)}")
    return {name: servos[key] for name, key in keys.items()}


def _calibrated(units: str, servo: Servo, shut: float) -> Conversion:
    # LeRobot applies `drive_mode` to normalised values, and not to degrees or ticks.
    if units == "ticks":
        return servo.sign * TICK, -servo.sign * TICK * servo.zero(shut)
    if servo.is_gripper:
        return servo.travel / 100, shut if servo.has_stops else -servo.travel / 2
    if units == "degrees":
        return servo.sign * math.pi / 180, 0.0
    return servo.travel / 200, 0.0


def _nominal(units: str, gripper: bool, lower: float, upper: float) -> Conversion:
    if units == "ticks":
        return TICK, -TICK * MID_TURN
    if gripper:
        return (upper - lower) / 100, lower
    if units == "degrees":
        return math.pi / 180, 0.0
    return (upper - lower) / 200, (lower + upper) / 2
