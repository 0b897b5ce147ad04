"""What the calibrations mean for the driver and for the governor.

Where it can, each arm's driver gets the zeros, so that all topics carry the URDF's angles. A driver
with one fixed zero leaves them to the governor. No driver reverses or scales a joint.
"""

from collections.abc import Mapping
from contextlib import closing
from typing import NamedTuple

from so101_governor.core.errors import ParameterError
from so101_governor.core.settings import Settings
from so101_governor.model.calibration import SHUT, Calibration
from so101_governor.model.from_calibration import CalibratedArm
from so101_governor.model.gripper import shut_end
from so101_governor.model.names import match_names
from so101_governor.model.source import FileError
from so101_governor.model.urdf.reader import Urdf
from so101_governor.ros.bringup.bus import Bus


class Arm(NamedTuple):
    """A physical arm. `role` is "follower" or "leader"."""

    role: str
    port: str
    calibration: Calibration


def follower_zeros(arm: Arm, urdf: Urdf, settings: Settings) -> dict[str, int]:
    """Return the tick at which each of the follower's joints is at the URDF's zero."""
    for name, joint in settings.joint.items():
        if joint.offset:
            raise ParameterError(
                f"joint.{name}.offset is {joint.offset:g}, but the launch applies the"
                " calibration's zero already, and it would be applied twice; set the offset to 0.0"
            )
    zeros = arm.calibration.driver_offsets(settings.joints)  # stands for coupled joints
    ticks = CalibratedArm(arm.calibration, urdf, settings).zero_ticks()
    own = {name: round(zero) for name, zero in ticks.items()}
    if settings.zero_tick and (coupled := [name for name in zeros if name not in own]):
        raise ParameterError(
            f"{' and '.join(coupled)} share their motors, so only the driver can apply their zeros;"
            " use feetech_ros2_driver 0.2.2, and leave zero_tick at 0"
        )
    return zeros | own


def leader_input(
    leader: Calibration, follower: Calibration | None, urdf: Urdf, settings: Settings
) -> dict[str, object]:
    """Return the `joint.<name>.input_*` parameters that make the leader's report a command.

    Arm joints map radian for radian. A trigger and a jaw travel different angles, so the gripper
    maps shut to shut and open to open, unless `settings` scale or shift it already.
    """
    if settings.input_units != "radians":
        raise ParameterError(
            f"input_units is {settings.input_units}, but the leader on leader_port reports radians"
        )
    for name, joint in settings.joint.items():
        if joint.input_name not in ("", name):
            raise ParameterError(
                f"joint.{name}.input_name is {joint.input_name}, but the leader on leader_port"
                f" calls it {name}"
            )
    servos = leader.match(settings.joints)
    values: dict[str, object] = {
        f"joint.{name}.input_reversed": True for name, servo in servos.items() if servo.drive_mode
    }
    name = settings.gripper_joint
    trigger, jaw = servos.get(name), follower.match(settings.joints).get(name) if follower else None
    gripper = settings.joint.get(name)
    if trigger and gripper and gripper.input_scale == 1.0 and not gripper.input_offset:
        # The leader's trigger is shut at the URDF's lower limit, whatever the jaw does.
        scale, (shut, opens) = 1.0, shut_end(settings, urdf, name)
        if jaw and trigger.has_stops and jaw.has_stops:
            scale = jaw.travel / abs(gripper.reduction) / trigger.travel
        values[f"joint.{name}.input_reversed"] = trigger.sign * opens < 0
        values[f"joint.{name}.input_scale"] = scale
        values[f"joint.{name}.input_offset"] = shut - opens * scale * shut_angle(urdf, settings)
    return values


def shifted_input(
    settings: Settings, leader: Mapping[str, float], follower: Mapping[str, float]
) -> dict[str, object]:
    """Return each `joint.<name>.input_offset`, for arms whose topics are not the URDF's angles.

    `settings` map the URDF's angles to the URDF's angles. At the URDF's zero, the leader reports
    `leader` and the governor's position is `follower`, by joint; 0 for one that is left out.
    """
    values: dict[str, object] = {}
    for name, joint in settings.joint.items():
        gain = -joint.input_scale if joint.input_reversed else joint.input_scale
        if shift := follower.get(name, 0.0) - gain * leader.get(name, 0.0):
            values[f"joint.{name}.input_offset"] = joint.input_offset + shift
    return values


def check_servos(arm: Arm, other: Arm | None, settings: Settings) -> None:
    """Raise `FileError` unless the servos on the arm's port answer, and hold its calibration."""
    servos = arm.calibration.match(settings.joints).values()
    with closing(Bus(arm.port)) as bus:
        stored = bus.homing_offsets(servo.id for servo in servos)
    if not stored:
        raise FileError(arm.port, f"no servo answers; switch on the {arm.role}'s power supply")
    if silent := [f"{servo.name} (id {servo.id})" for servo in servos if servo.id not in stored]:
        raise FileError(arm.port, f"no answer from {', '.join(silent)}; check the servo cables")

    differing = [s for s in servos if s.homing_offset not in (None, stored[s.id])]
    if not differing:
        return
    if not any(stored.values()):
        raise FileError(
            arm.port,
            f"the servos hold no homing offsets, so {arm.calibration.path} does not fit them; have"
            " lerobot-calibrate write it to them",
        )
    theirs = other.calibration.servos.values() if other else ()
    if other and stored.items() <= {(servo.id, servo.homing_offset) for servo in theirs}:
        raise FileError(arm.port, f"this is the {other.role} arm; swap port and leader_port")
    servo = differing[0]
    raise FileError(
        arm.port,
        f"{servo.name} has homing offset {stored[servo.id]}, but {arm.calibration.path} says"
        f" {servo.homing_offset}; give this arm's own, latest calibration",
    )


def shut_angle(urdf: Urdf, settings: Settings) -> float:
    """Return the gripper's lower limit in the URDF, in radians."""
    own = match_names([settings.gripper_joint], urdf.joints).get(settings.gripper_joint)
    limits = urdf.joints[own].limits if own else None
    return limits[0] if limits else SHUT
