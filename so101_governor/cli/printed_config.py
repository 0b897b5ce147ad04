"""The parameter file that `config` prints for a URDF, a calibration or both."""

import textwrap
from collections.abc import Iterator, Mapping, Sequence

from so101_governor.core.errors import FileError, ParameterError
from so101_governor.core.settings import SO101_JOINTS, Settings
from so101_governor.core.validation import read_settings
from so101_governor.loader import Description
from so101_governor.model.calibration import LAST_TICK, MARGIN, Calibration, read_calibration
from so101_governor.model.frames import one_to_one
from so101_governor.model.from_calibration import direction_layer, why_not, zero_ticks
from so101_governor.model.names import role
from so101_governor.model.parameter_file import format_parameters
from so101_governor.model.unknowns import refuse_unknowns
from so101_governor.model.urdf.reader import read_urdf
from so101_governor.model.urdf.transmissions import FEETECH_PLUGIN, hardware_plugin

_WIDTH = 94  # of a comment, so that its line is 100 at most
_REVERSING_FLAGS = ("reversed", "reverse", "inverted", "invert", "drive_mode")
_COMMENTS = {
    "joints": "These must be the controller's joints, in its order.",
    "apply_transmissions": "The URDF's hardware plugin is taken to apply the transmissions below,"
    " so the governor does not apply them again. Set this to true if that plugin ignores them.",
}


def config_text(
    urdf_file: str | None,
    calibration_file: str | None,
    *,
    joints: Sequence[str] = (),
    zero_tick: float | None = None,
    flipped: Sequence[str] = (),
) -> tuple[str, list[str]]:
    """Return a parameter file, and the warnings that it also carries as comments.

    Args:
        urdf_file: None for the bundled SO-101.
        calibration_file: The follower's, if there is one.
        joints: The controller's joints, if not those that the files list.
        zero_tick: The driver's 0 rad, if that is one fixed tick and not each joint's own zero.
        flipped: The joints whose reversal moves out of the driver.
    """
    if zero_tick is not None and not calibration_file:
        raise ParameterError("a zero tick needs a calibration, which has each joint's own zero")
    if zero_tick is not None and not 1 <= zero_tick <= LAST_TICK:
        raise ParameterError(
            f"the zero tick is {zero_tick:g}; it must be from 1 to {LAST_TICK}. For a driver with"
            " an offset on each joint, leave it out, and give the driver the ticks that are printed"
        )
    calibration = read_calibration(calibration_file) if calibration_file else None
    description = Description(read_urdf(urdf_file), calibration)
    if calibration and not urdf_file and not joints:
        joints = _base_to_tip(calibration)
    given: dict[str, object] = {"joints": list(joints)} if joints else {}
    settings = read_settings(description.implied(given).values)
    given |= direction_layer(settings, flipped, calibration).values
    if calibration and zero_tick is not None:
        zero_tick = round(zero_tick)
        settings = read_settings(description.implied(given).values | given)
        zeros = zero_ticks(calibration, description.urdf, settings)
        for name in (name for name in settings.joints if name not in zeros):
            raise FileError(calibration.path, f"{why_not(name, settings)}, so its zero is unknown")
        given |= {"zero_tick": zero_tick, "calibration_file": str(calibration.path.absolute())}
    implied = description.implied(given)
    values, warnings = implied.values | given, implied.warnings

    config = description.config(values)
    # Once they are printed, the limits count as the user's own word.
    refuse_unknowns(given, config.settings, description.urdf, calibration)
    warnings = list(dict.fromkeys([*warnings, *config.warnings]))
    warnings += _driver_conflicts(description, config.settings, zero_tick)
    if config.no_kinematics:
        warnings.append(f"pose commands will not work: {config.no_kinematics}")
    if urdf_file:
        values = {"urdf_file": str(description.urdf.path.absolute()), **values}
    else:
        del values["base_frame"], values["tool_frame"]
    header = _header(description, config.settings, zero_tick, flipped)
    header += [f"Warning: {warning}." for warning in warnings]
    comments = {name: _wrap(text) for name, text in _COMMENTS.items()}
    comments[""] = "\n\n".join(map(_wrap, header))
    return format_parameters(_in_order(values, config.settings), comments), warnings


def _header(
    description: Description, settings: Settings, zero_tick: float | None, flipped: Sequence[str]
) -> list[str]:
    urdf, calibration = description.urdf, description.calibration
    header = [f"Parameters for so101_governor, from {urdf.label}."]
    if calibration:
        header.append(
            f"The position limits are the ranges in {calibration.path.absolute()}, less"
            f" {MARGIN:g} rad. Print this file again whenever the arm is calibrated."
        )
    if zero_tick:
        header.append(
            f"This file is for a driver whose 0 rad is tick {zero_tick:g} on every servo. The"
            " limits and every topic are in that driver's coordinates. Keep the calibration where"
            " it is: the model's zeros are read from it."
        )
    elif calibration:
        zeros = zero_ticks(calibration, urdf, settings)
        header.append(
            "The driver must have 0 rad at these ticks, as so101.launch.py arranges: "
            + ", ".join(f"{name} {round(tick)}" for name, tick in zeros.items())
            + ". If its zero is one fixed tick, print this file with --zero-tick."
        )
    if flipped:
        header.append(f"This file reverses {', '.join(flipped)}: the driver must stop doing so.")
    return header


def _driver_conflicts(
    description: Description, settings: Settings, zero_tick: float | None
) -> Iterator[str]:
    """Name what the URDF says that would put a zero or a sign in twice, or never."""
    urdf, calibration = description.urdf, description.calibration
    zeros = zero_ticks(calibration, urdf, settings) if calibration else {}
    for shifted in zeros if zero_tick is None else ():
        if own := settings.joint[shifted].offset:
            yield (
                f"{urdf.label}: {shifted}: offset {own:g} would move the calibration's zero again,"
                f" and the servo past its stop; set joint.{shifted}.offset to 0.0"
            )
    names = one_to_one(settings.joints, urdf.joints)
    for block in urdf.document.root.findall("ros2_control"):
        for joint in block.findall("joint"):
            name = names.get(joint.get("name", ""))
            params = {p.get("name"): (p.text or "").strip().lower() for p in joint.findall("param")}
            for flag in _REVERSING_FLAGS:
                if name and params.get(flag) in ("true", "1"):
                    yield (
                        f"{urdf.label}: {name}: the driver's {flag!r} is set; to reverse the joint"
                        f" here instead, clear it and pass --reversed {name}"
                    )
            offset = params.get("offset", "")
            if name in zeros and hardware_plugin(block) == FEETECH_PLUGIN and offset.isdecimal():
                wanted = zeros[name] if zero_tick is None else zero_tick
                if abs(int(offset) - wanted) > 1:  # rounding accounts for one tick
                    yield (
                        f"{urdf.label}: {name}: the driver's offset is tick {offset}, and these"
                        f" parameters need it to be {round(wanted)}"
                    )


def _base_to_tip(calibration: Calibration) -> list[str]:
    places = {name: place for place, name in enumerate((*SO101_JOINTS, ""))}
    servos = calibration.servos
    return sorted(servos, key=lambda name: (places[role(name)], servos[name].id))


def _in_order(values: Mapping[str, object], settings: Settings) -> dict[str, object]:
    """Put `values` in the order of the parameters' definitions, which keeps a joint's together."""
    names = list(settings.definitions())
    return {name: values[name] for name in sorted(values, key=names.index)}


def _wrap(text: str) -> str:
    return textwrap.fill(text, _WIDTH, break_long_words=False, break_on_hyphens=False)
