"""The parameters that a calibration implies: limits, signs, and for some drivers the zeros.

The URDF has each joint's zero in the middle of its travel. A driver with a `zero_tick` reads 0 rad
at that tick on every servo instead. Topics stay in its coordinates, so the limits and model move.
"""

from collections.abc import Collection, Mapping
from typing import Any, cast

from so101_governor.core.errors import ParameterError
from so101_governor.core.settings import Settings
from so101_governor.model.calibration import MID_TURN, TICK, Calibration
from so101_governor.model.from_urdf import LIMITS, Layer
from so101_governor.model.gripper import Shut, shut_end
from so101_governor.model.names import match_names
from so101_governor.model.transmissions import signed_reduction
from so101_governor.model.urdf.reader import Urdf

# Decimal places that keep a printed angle readable, and far finer than a tick.
PLACES = 7
# The makers' limits are centred on 0 to within 0.09 rad. Under their old zero, two are 1.5 off.
OFF_CENTRE = 0.35  # rad


class CalibratedArm:
    """The joints of `settings`, each with its servo in `calibration` if there is one."""

    def __init__(self, calibration: Calibration | None, urdf: Urdf, settings: Settings) -> None:
        self.calibration, self.urdf, self.settings = calibration, urdf, settings
        self._motors = {  # for each coupled joint, the parameter of the motor in its place
            joint: f"transmission.{name}.actuator{number}_reduction"
            for name, pair in settings.transmission.items()
            for number, joint in enumerate(pair.joints, 1)
        }
        gripper = settings.gripper_joint
        self._matched = calibration.match(settings.joints, gripper) if calibration else {}
        self.servos = {n: servo for n, servo in self._matched.items() if n not in self._motors}
        # Those whose recorded stops are their joints' limits.
        self.limiting = {n: s for n, s in self.servos.items() if s.has_stops and not self.slides(n)}
        # Those whose ticks fall as their joints' positions rise.
        mirrored = gripper if settings.gripper_shuts_at == "upper" else ""
        self._backward = [n for n, s in self.servos.items() if s.drive_mode != (n == mirrored)]
        has_offsets = any(joint.offset for joint in settings.joint.values())
        self._zeros_are_guessed = settings.zero_tick and not (calibration or has_offsets)

    def slides(self, name: str) -> bool:
        """Whether a joint is in metres, with no reduction to turn a servo's angle into them."""
        joint, ungeared = self.urdf.joint(name), abs(self.settings.joint[name].reduction) == 1.0
        return joint is not None and joint.kind == "prismatic" and ungeared

    def why_not(self, name: str) -> str:
        """Say why a joint has no servo of its own."""
        lack = "shares its motors with another joint" if name in self._motors else "has no entry"
        return f"{name} {lack}"

    def zero_ticks(self) -> dict[str, float]:
        """Return the tick at which each joint with a servo of its own is at 0 rad."""
        gears = {name: signed_reduction(joint) for name, joint in self.settings.joint.items()}
        return {n: servo.zero(*self._shut(n), gears[n]) for n, servo in self.servos.items()}

    def model_zeros(self) -> dict[str, float]:
        """Return the position at which each joint is at the URDF's zero. Empty without `zero_tick`.

        With no calibration, a joint's offset is taken to hold its zero. Without either, the zero
        is mid-turn, where LeRobot puts the pose that the arm was calibrated in.
        """
        if not (zero := self.settings.zero_tick):
            return {}
        ticks = self.zero_ticks()
        return {
            name: (ticks.get(name, MID_TURN) - zero) * TICK / signed_reduction(joint) + joint.offset
            for name, joint in self.settings.joint.items()
            if name in ticks or not joint.offset
        }

    def add_limits(self, layer: Layer) -> None:
        """Give `layer` each recorded range less a margin, and move its limits by `zero_tick`."""
        settings, zeros = self.settings, self.model_zeros()
        stopped = [name for name, servo in self._matched.items() if servo.has_stops]
        for name, joint in settings.joint.items():
            ends: list[Any] = [layer.values.get(f"joint.{name}.{end}") for end in LIMITS]
            if servo := self.limiting.get(name):
                ends = [*servo.limits(*self._shut(name), joint.reduction)]
            elif name not in zeros:
                continue
            elif name == settings.gripper_joint and None not in ends and name not in stopped:
                # People calibrate with the jaw anywhere from shut to wide open, so it may shut as
                # much as its whole travel below mid-turn. `max_squeeze` limits the force there.
                low, high = ends
                upper = settings.gripper_shuts_at == "upper"
                ends = [low, max(high, high - low)] if upper else [min(low, low - high), high]
            for end, angle in zip(LIMITS, ends, strict=True):
                if angle is not None:
                    layer.set_limit(name, end, round(angle + zeros.get(name, 0.0), PLACES))
        if self.calibration:
            lacks = (self.why_not(name) for name in settings.joints if name not in self.servos)
            path = self.calibration.path
            layer.warnings += [f"{path}: {lack}, so it keeps the URDF's limits" for lack in lacks]
            layer.warnings += self.calibration.warnings(self._matched.values())
        if self._zeros_are_guessed:
            layer.warnings.append(
                "zero_tick is set without calibration_file, so the model's zeros are a guess, for"
                " poses and the contact guard; set calibration_file to the follower's"
            )

    def directions(self, flipped: Collection[str] = ()) -> dict[str, object]:
        """Return the signs that take over from a driver that `flipped` joints, and `drive_mode`.

        A driver's flag acts after the transmission, so it turns round whatever sign that has.
        `drive_mode` states the servo's direction, so it never cancels another statement of it.
        """
        joints, found = self.settings.joint, match_names(flipped, self.settings.joints)
        for name in (name for name in flipped if name not in found):
            raise ParameterError(f"{name} cannot be reversed; the joints are {', '.join(joints)}")
        values: dict[str, object] = {f"joint.{name}.reversed": True for name in self._backward}
        for name in found.values():
            if motor := self._motors.get(name):
                values[motor] = -cast(float, self.settings.values()[motor])
            else:
                values[f"joint.{name}.reversed"] = not joints[name].reversed
        return values

    def refuse_unknowns(self, given: Mapping[str, object]) -> None:
        """Refuse a zero or a direction that is left open, where a guess could hurt the arm.

        A parameter in `given` settles each. A dump has every parameter, so it settles them all.
        """
        settings, label = self.settings, self.urdf.label
        path = self.calibration and self.calibration.path
        unlimited = {n for n in settings.joints for e in LIMITS if f"joint.{n}.{e}" not in given}
        if self._zeros_are_guessed and unlimited:
            raise ParameterError(
                f"zero_tick is {settings.zero_tick}, so only a calibration tells where the joints"
                " end; set calibration_file to the follower's, or zero_tick to 0 in simulation"
            )
        for name in self._backward:
            key, drive_mode = f"joint.{name}.reversed", self.servos[name].drive_mode
            # A driver with zeros of its own is taken to turn a gripper as its URDF says.
            in_doubt = settings.apply_transmissions and (drive_mode or settings.zero_tick)
            if in_doubt and not settings.joint[name].reversed and key not in given:
                why = "has drive_mode 1" if drive_mode else f"opens the other way in {label}"
                remedy = f"set {key} to true, or to false if the driver reverses it already"
                raise ParameterError(f"{path}: {name} {why}; {remedy}")
        for name, servo in self.limiting.items():
            lower, upper = self.urdf.limits(name) or (0.0, 0.0)
            if name in unlimited and not servo.is_gripper and abs(lower + upper) / 2 > OFF_CENTRE:
                raise ParameterError(
                    f"{path}: {name} is at 0 rad in the middle of its range, but {label} has it"
                    f" from {lower:g} to {upper:g}; use a URDF whose zero is mid-range, or set"
                    f" joint.{name}.min_position and max_position"
                )

    def _shut(self, name: str) -> Shut:
        has_end = self.servos[name].is_gripper and self.servos[name].has_stops
        return shut_end(self.settings, self.urdf, name) if has_end else Shut()
