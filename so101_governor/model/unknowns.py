"""What the files leave open about zeros and directions, where a guess could hurt the arm.

Each is refused until a parameter settles it. A dump has every parameter, so it settles them all.
"""

from collections.abc import Iterator, Mapping

from so101_governor.core.errors import ParameterError
from so101_governor.core.settings import Settings
from so101_governor.model.calibration import Calibration
from so101_governor.model.from_calibration import backward_servos, limiting_servos
from so101_governor.model.names import match_names
from so101_governor.model.urdf.reader import Urdf
from so101_governor.model.zero_tick import zeros_are_guessed

# The makers' limits are centred on 0 to within 0.09 rad. Under their old zero, two are 1.5 off.
OFF_CENTRE = 0.35  # rad


def refuse_unknowns(
    given: Mapping[str, object], settings: Settings, urdf: Urdf, calibration: Calibration | None
) -> None:
    """Raise `ParameterError`, with the remedy, for the first thing that `given` leaves open."""
    for unknown in _unknowns(given, settings, urdf, calibration):
        raise ParameterError(unknown)


def _unknowns(
    given: Mapping[str, object], settings: Settings, urdf: Urdf, calibration: Calibration | None
) -> Iterator[str]:
    unlimited = [
        name
        for name in settings.joints
        if not {f"joint.{name}.min_position", f"joint.{name}.max_position"} <= given.keys()
    ]
    if zeros_are_guessed(calibration, settings) and unlimited:
        yield (
            f"zero_tick is {settings.zero_tick}, so only a calibration tells where the joints end;"
            " set calibration_file to the follower's, or zero_tick to 0 for a simulated arm"
        )
    if not calibration:
        return
    for name, servo in backward_servos(calibration, settings).items():
        key = f"joint.{name}.reversed"
        # A driver with zeros of its own is taken to turn a gripper as its URDF says.
        in_doubt = settings.apply_transmissions and (servo.drive_mode or settings.zero_tick)
        if in_doubt and not settings.joint[name].reversed and key not in given:
            why = "has drive_mode 1" if servo.drive_mode else f"opens the other way in {urdf.label}"
            yield (
                f"{calibration.path}: {name} {why}; set {key} to true, or to false if the driver"
                " reverses it already"
            )
    in_urdf = match_names(unlimited, urdf.joints)
    for name, servo in limiting_servos(calibration, urdf, settings).items():
        lower, upper = (name in in_urdf and urdf.joints[in_urdf[name]].limits) or (0.0, 0.0)
        if not servo.is_gripper and abs(lower + upper) / 2 > OFF_CENTRE:
            yield (
                f"{calibration.path}: {name} is at 0 rad in the middle of its range, but"
                f" {urdf.label} has it from {lower:g} to {upper:g}; use a URDF whose zero is"
                f" mid-range, or set joint.{name}.min_position and max_position"
            )
