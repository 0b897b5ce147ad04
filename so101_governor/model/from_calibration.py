"""The parameters that a calibration implies: limits, and for some drivers each joint's zero."""

from collections.abc import Collection

from so101_governor.core.errors import ParameterError
from so101_governor.core.settings import Settings
from so101_governor.model.calibration import Calibration, Servo
from so101_governor.model.gripper import Shut, shut_end
from so101_governor.model.layer import Layer, within_range
from so101_governor.model.names import match_names
from so101_governor.model.transmissions import signed_reduction
from so101_governor.model.urdf.reader import Urdf

# Decimal places that keep a printed angle readable, and far finer than a tick.
PLACES = 7


def limits_layer(calibration: Calibration, urdf: Urdf, settings: Settings) -> Layer:
    """Return each joint's recorded range, less a margin, as its position limits."""
    layer = Layer()
    servos = calibration.match(settings.joints, settings.gripper_joint)
    limiting = limiting_servos(calibration, urdf, settings)
    for name, joint in settings.joint.items():
        if servo := limiting.get(name):
            shut, opens = _shut(servo, name, urdf, settings)
            low, high = map(within_range, servo.limits(shut, joint.reduction, opens))
            layer.set_joint(name, min_position=round(low, PLACES), max_position=round(high, PLACES))
        elif name not in servos or name in _motors(settings):
            layer.warnings.append(
                f"{calibration.path}: {why_not(name, settings)}, so it keeps the URDF's limits"
            )
    layer.warnings += calibration.warnings(servos.values())
    return layer


def limiting_servos(calibration: Calibration, urdf: Urdf, settings: Settings) -> dict[str, Servo]:
    """Return the servos whose recorded stops are their joints' limits."""
    coupled = _motors(settings)
    return {
        name: servo
        for name, servo in calibration.match(settings.joints, settings.gripper_joint).items()
        if servo.has_stops and name not in coupled and not slides_ungeared(name, urdf, settings)
    }


def slides_ungeared(name: str, urdf: Urdf, settings: Settings) -> bool:
    """Return whether a joint is in metres, with no reduction to turn a servo's angle into them."""
    own = match_names([name], urdf.joints).get(name)
    slides = own is not None and urdf.joints[own].kind == "prismatic"
    return slides and abs(settings.joint[name].reduction) == 1.0


def backward_servos(calibration: Calibration, settings: Settings) -> dict[str, Servo]:
    """Return the servos whose ticks fall as their joints' positions rise, coupled ones apart."""
    mirrored = settings.gripper_joint if settings.gripper_shuts_at == "upper" else ""
    return {
        name: servo
        for name, servo in calibration.match(settings.joints, settings.gripper_joint).items()
        if bool(servo.drive_mode) != (name == mirrored) and name not in _motors(settings)
    }


def direction_layer(
    settings: Settings, flipped: Collection[str], calibration: Calibration | None
) -> Layer:
    """Return the signs that take over from a driver's flags, and from LeRobot's `drive_mode`.

    A driver's flag acts after the transmission, so it turns round whatever sign that has.
    `drive_mode` states the servo's direction, so it never cancels another statement of it.

    Args:
        settings: With the transmissions as they are before.
        flipped: The joints that the driver has reversed until now.
        calibration: The arm's, if there is one.
    """
    layer = Layer()
    found = match_names(flipped, settings.joints)
    for name in flipped:
        if name not in found:
            raise ParameterError(
                f"{name} cannot be reversed; the joints are {', '.join(settings.joints)}"
            )
    backwards = backward_servos(calibration, settings) if calibration else {}
    motors, values = _motors(settings), settings.values()
    for name, joint in settings.joint.items():
        if name in found.values() and name in motors:
            layer.values[motors[name]] = -float(values[motors[name]])  # type: ignore[arg-type]
        elif name in found.values():
            layer.set_joint(name, reversed=not joint.reversed)
        elif name in backwards:
            layer.set_joint(name, reversed=True)
    return layer


def zero_ticks(calibration: Calibration, urdf: Urdf, settings: Settings) -> dict[str, float]:
    """Return the tick at which each calibrated joint with a motor of its own is at 0 rad."""
    zeros = {}
    for name, servo in calibration.match(settings.joints, settings.gripper_joint).items():
        if name not in _motors(settings):
            shut, opens = _shut(servo, name, urdf, settings)
            zeros[name] = servo.zero(shut, signed_reduction(settings.joint[name]), opens)
    return zeros


def why_not(name: str, settings: Settings) -> str:
    """Say why a calibration has nothing for a joint."""
    if name in _motors(settings):
        return f"{name} shares its motors with another joint"
    return f"{name} has no entry"


def _shut(servo: Servo, name: str, urdf: Urdf, settings: Settings) -> Shut:
    return shut_end(settings, urdf, name) if servo.is_gripper and servo.has_stops else Shut()


def _motors(settings: Settings) -> dict[str, str]:
    """Return, for each coupled joint, the name of the reduction of the motor in its place."""
    return {
        joint: f"transmission.{name}.actuator{number}_reduction"
        for name, pair in settings.transmission.items()
        for number, joint in enumerate(pair.joints, 1)
    }
