"""`so101-governor config`: print a parameter file from a URDF, a calibration or both."""

import argparse
from collections.abc import Iterator, Sequence

from so101_governor.cli.output import deliver
from so101_governor.core.errors import ParameterError
from so101_governor.core.settings import SO101_JOINTS
from so101_governor.loader import Description
from so101_governor.model.calibration import LAST_TICK, MARGIN, read_calibration
from so101_governor.model.from_calibration import CalibratedArm
from so101_governor.model.names import arms_among, one_to_one, role
from so101_governor.model.parameter_file import format_parameters
from so101_governor.model.source import FileError
from so101_governor.model.urdf.reader import read_urdf
from so101_governor.model.urdf.transmissions import FEETECH_PLUGIN, hardware_plugin
from so101_governor.model.validation import read_settings

REVERSING_FLAGS = ("reversed", "reverse", "inverted", "invert", "drive_mode")
COMMENTS = {
    "joints": "These must be the controller's joints, in its order.",
    "apply_transmissions": "The URDF's hardware plugin is taken to apply the transmissions below,"
    " so the governor does not apply them again. Set this to true if that plugin ignores them.",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Define the flags."""
    add = parser.add_argument
    add("--urdf", metavar="FILE", help="URDF or xacro (default: the bundled SO-101)")
    add("--calibration", metavar="FILE", help="the follower's LeRobot calibration")
    add("--joints", metavar="NAME", nargs="+", default=[], help="the controller's, in its order")
    add("--arm", metavar="NAME", default="", help="only this arm of a URDF with two, as left")
    add("--zero-tick", metavar="TICK", type=float, help="the driver's 0 rad, if fixed: often 2048")
    flips = "joints that your driver reverses: reverse them here, then clear the driver's flag"
    add("--reversed", metavar="JOINT", nargs="+", action="extend", default=[], help=flips)
    add("-o", "--output", metavar="FILE", help="write here instead of printing")


def run(args: argparse.Namespace) -> int:
    """Print the file."""
    if not (args.urdf or args.calibration):
        raise ParameterError("config needs --urdf FILE, --calibration FILE or both")
    arms = {} if args.joints else arms_among(read_urdf(args.urdf).joints)
    if args.arm and args.arm.lower() not in arms:
        raise ParameterError(f"--arm is {args.arm!r}; the arms are {', '.join(arms) or 'unnamed'}")
    if args.arm or len(arms) < 2:
        arms = {"": arms[args.arm.lower()] if args.arm else args.joints}
    elif args.calibration or args.reversed:
        raise ParameterError(f"those flags fit one arm; say --arm {' or --arm '.join(arms)}")
    sections, warnings = [], []
    for arm, joints in arms.items():  # each of two gets a section, for the namespace of its name
        text, own = config_text(args.urdf, args.calibration, joints, args.zero_tick, args.reversed)
        sections.append(text.replace("\n/**:", f"\n/{arm}/**:") if arm else text)
        warnings += own
    deliver("\n".join(sections).encode(), list(dict.fromkeys(warnings)), args.output)
    return 0


def config_text(
    urdf_file: str | None,
    calibration_file: str | None,
    joints: Sequence[str] = (),
    zero_tick: float | None = None,
    flipped: Sequence[str] = (),
) -> tuple[str, list[str]]:
    """Return a parameter file for these flags, and the warnings that it carries as comments."""
    if zero_tick is not None and not calibration_file:
        raise ParameterError("a zero tick needs a calibration, which has each joint's own zero")
    if zero_tick is not None and not 1 <= zero_tick <= LAST_TICK:
        raise ParameterError(
            f"the zero tick is {zero_tick:g}; it must be from 1 to {LAST_TICK}. For a driver with"
            " an offset on each joint, leave it out, and give the driver the ticks that are printed"
        )
    calibration = read_calibration(calibration_file) if calibration_file else None
    files = Description(read_urdf(urdf_file), calibration)
    if calibration and not urdf_file and not joints:
        order, servos = (*SO101_JOINTS, ""), calibration.servos
        joints = sorted(servos, key=lambda name: (order.index(role(name)), servos[name].id))
    given: dict[str, object] = {"joints": list(joints)} if joints else {}
    arm = files.arm(read_settings(files.implied(given).values))
    given |= arm.directions(flipped)
    if calibration and zero_tick:
        for name in (name for name in arm.settings.joints if name not in arm.servos):
            raise FileError(calibration.path, f"{arm.why_not(name)}, so its zero is unknown")
        given["zero_tick"] = round(zero_tick)
        given["calibration_file"] = str(calibration.path.absolute())
    implied = files.implied(given)
    config = files.config(values := implied.values | given)
    arm = files.arm(config.settings)
    arm.refuse_unknowns(given)  # once they are printed, the limits count as the user's own word
    warnings = list(dict.fromkeys([*implied.warnings, *config.warnings, *_driver_conflicts(arm)]))
    if config.no_kinematics:
        warnings.append(f"pose commands will not work: {config.no_kinematics}")
    if urdf_file:
        values["urdf_file"] = str(files.urdf.source.path.absolute())
    else:
        del values["base_frame"], values["tool_frame"]
    header = [*_header(arm, flipped), *(f"Warning: {warning}." for warning in warnings)]
    ordered = {name: values[name] for name in config.settings.definitions() if name in values}
    return format_parameters(ordered, COMMENTS | {"": "\n\n".join(header)}), warnings


def _header(arm: CalibratedArm, flipped: Sequence[str]) -> Iterator[str]:
    yield f"Parameters for so101_governor, from {arm.urdf.label}."
    if arm.calibration:
        yield (
            f"The position limits are the ranges in {arm.calibration.path.absolute()}, less"
            f" {MARGIN:g} rad. Print this file again whenever the arm is calibrated."
        )
    if zero_tick := arm.settings.zero_tick:
        yield (
            f"This file is for a driver whose 0 rad is tick {zero_tick:g} on every servo. The"
            " limits and every topic are in that driver's coordinates. Keep the calibration where"
            " it is: the model's zeros are read from it."
        )
    elif arm.calibration:
        ticks = ", ".join(f"{name} {round(tick)}" for name, tick in arm.zero_ticks().items())
        yield (
            f"The driver must have 0 rad at these ticks, as so101.launch.py arranges: {ticks}. If"
            " its zero is one fixed tick, print this file with --zero-tick."
        )
    if flipped:
        yield f"This file reverses {', '.join(flipped)}: the driver must stop doing so."


def _driver_conflicts(arm: CalibratedArm) -> Iterator[str]:
    """Name what the URDF says that would put a zero or a sign in twice, or never."""
    urdf, settings, zeros = arm.urdf, arm.settings, arm.zero_ticks()
    for name in zeros:
        if (own := settings.joint[name].offset) and not settings.zero_tick:
            yield (
                f"{urdf.label}: {name}: offset {own:g} would move the calibration's zero again,"
                f" and the servo past its stop; set joint.{name}.offset to 0.0"
            )
    names = one_to_one(settings.joints, urdf.joints)
    for block in urdf.root.findall("ros2_control"):
        for joint in block.findall("joint"):
            name = names.get(joint.get("name", ""), "")
            params = {p.get("name"): (p.text or "").strip().lower() for p in joint.findall("param")}
            its, offset = f"{urdf.label}: {name}: the driver's", params.get("offset", "")
            for flag in REVERSING_FLAGS:
                if name and params.get(flag) in ("true", "1"):
                    yield f"{its} {flag!r} is set; clear it, and pass --reversed {name} instead"
            if name in zeros and hardware_plugin(block) == FEETECH_PLUGIN and offset.isdecimal():
                wanted = settings.zero_tick or zeros[name]
                if abs(int(offset) - wanted) > 1:  # rounding accounts for one tick
                    yield f"{its} offset is tick {offset}, and this file needs {round(wanted)}"
