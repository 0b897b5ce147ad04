"""The parameter `zero_tick`: a driver that reads 0 rad at the same tick on every servo.

The URDF has each joint's zero in the middle of its travel, which on a real servo is some way from
that tick. Topics stay in the controller's coordinates, so it is the limits and the model that move.
"""

from collections.abc import Mapping

from so101_governor.core.settings import Settings
from so101_governor.model.calibration import MID_TURN, TICK, Calibration
from so101_governor.model.from_calibration import PLACES, zero_ticks
from so101_governor.model.layer import Layer, within_range
from so101_governor.model.transmissions import signed_reduction
from so101_governor.model.urdf.reader import Urdf


def model_zeros(
    calibration: Calibration | None, urdf: Urdf, settings: Settings
) -> dict[str, float]:
    """Return the position at which each joint is at the URDF's zero. Empty without `zero_tick`.

    With no calibration, a joint's offset is taken to hold its zero. Without either, the zero is
    mid-turn, where LeRobot puts the pose that the arm was calibrated in.
    """
    if not settings.zero_tick:
        return {}
    ticks = zero_ticks(calibration, urdf, settings) if calibration else {}
    return {
        name: (ticks.get(name, MID_TURN) - settings.zero_tick) * TICK / signed_reduction(joint)
        + joint.offset
        for name, joint in settings.joint.items()
        if name in ticks or not joint.offset
    }


def moved_limits(
    limits: Mapping[str, object], calibration: Calibration | None, urdf: Urdf, settings: Settings
) -> Layer:
    """Return the position limits among `limits`, which are the URDF's angles, as positions."""
    layer = Layer()
    servos = calibration.match(settings.joints, settings.gripper_joint) if calibration else {}
    calibrated = [name for name, servo in servos.items() if servo.has_stops]
    for name, zero in model_zeros(calibration, urdf, settings).items():
        ends = {end: limits.get(f"joint.{name}.{end}") for end in ("min_position", "max_position")}
        known = {end: angle for end, angle in ends.items() if isinstance(angle, float)}
        if name == settings.gripper_joint and name not in calibrated and len(known) == 2:
            # People calibrate with the jaw anywhere from shut to wide open, so it may shut as much
            # as its whole travel below mid-turn. `max_squeeze` limits the force there.
            low, high = known.values()
            if settings.gripper_shuts_at == "upper":
                known["max_position"] = max(high, high - low)
            else:
                known["min_position"] = min(low, low - high)
        for end, angle in known.items():
            layer.set_joint(name, **{end: round(within_range(angle + zero), PLACES)})
    if zeros_are_guessed(calibration, settings):
        layer.warnings.append(
            "zero_tick is set without calibration_file, so the model's zeros are a guess, for poses"
            " and the contact guard; set calibration_file to the follower's"
        )
    return layer


def zeros_are_guessed(calibration: Calibration | None, settings: Settings) -> bool:
    """Return whether `zero_tick` is set, and neither a calibration nor offsets have the zeros."""
    has_offsets = any(joint.offset for joint in settings.joint.values())
    return bool(settings.zero_tick) and not calibration and not has_offsets
