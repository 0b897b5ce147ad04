"""The parameters that a URDF implies: `config` prints them, and the node starts from them."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from so101_governor.core.errors import FileError, ParameterError
from so101_governor.core.parameters import read_group
from so101_governor.core.settings import GRIPPER_VELOCITY, NO_LIMIT, Settings
from so101_governor.core.validation import read_settings
from so101_governor.model.frames import find_frames, is_tool, one_to_one
from so101_governor.model.gripper import find_gripper, shuts_at
from so101_governor.model.joints import ONE_AXIS, link_names
from so101_governor.model.layer import Layer, within_range
from so101_governor.model.names import check_name, match_names, role
from so101_governor.model.urdf.reader import Urdf
from so101_governor.model.urdf.transmissions import (
    KINDS,
    ROS2_CONTROL,
    UrdfTransmission,
    command_interfaces,
)

# Two arms on a mobile base have under 20. Every frame costs time in proportion.
MAX_JOINTS = 64


def urdf_layer(urdf: Urdf, given: Mapping[str, object]) -> Layer:
    """Return the joints, gripper, frames, limits and transmissions that `urdf` describes.

    Args:
        urdf: The description.
        given: The explicit parameters. Where they list the joints, the result is for those, under
            the names that they have there.

    Raises:
        GovernorError: If a joint cannot be commanded safely as `urdf` describes it.
    """
    top = read_group(Settings, given)
    layer = Layer(warnings=list(urdf.warnings))
    driven = _transmission_of_each_joint(urdf, layer)
    joints = _listed_joints(given) or _commanded_joints(urdf, driven, layer)
    grippers = [name for name in joints if role(name) == "gripper"]
    gripper = gripper_name(urdf, joints, given)
    if len(grippers) > 1 and "gripper_joint" not in top:
        layer.warnings.append(f"{' and '.join(grippers)} are grippers; name one as gripper_joint")
    if not (grippers or gripper) and "gripper_joint" not in top and not all(map(role, joints)):
        layer.warnings.append(
            "no joint is named or placed like a gripper, so opening one fast would be a jump that"
            ' holds the arm; set gripper_joint to its name, or to "" if there is none'
        )
    layer.values |= {"joints": list(joints), "gripper_joint": gripper}

    in_urdf = match_names(joints, urdf.joints)
    end = shuts_at(in_urdf[gripper], urdf.joints) if gripper in in_urdf else "lower"
    # The sign of the gripper's input, which every dump has, also settles an unknown direction.
    if end == "upper" or (end == "unknown" and f"joint.{gripper}.input_reversed" not in given):
        layer.values["gripper_shuts_at"] = end
    arm = [own for name, own in in_urdf.items() if name != gripper and name not in grippers]
    _add_frames(layer, urdf, arm, top)
    for name, own in in_urdf.items():
        _add_limits(layer, urdf, name, own, GRIPPER_VELOCITY if name == gripper else None, top)
    if slow := [
        name
        for name in joints
        if f"joint.{name}.max_velocity" in layer.values.keys() - given.keys()
    ]:
        layer.warnings.append(
            f"its velocity limits slow {', '.join(slow)}; joint.<name>.max_velocity overrides them"
        )
    layer.warnings += _without_position(urdf, set(in_urdf.values()) - set(driven))
    names = one_to_one(joints, urdf.joints)
    used = {id(t): t for own, t in driven.items() if own in in_urdf.values()}
    _add_transmissions(layer, urdf, list(used.values()), names, given)

    layer.warnings = [f"{urdf.label}: {warning}" for warning in layer.warnings]
    try:
        read_settings({**layer.values, "gripper_joint": ""})
    except ParameterError as error:
        raise FileError(urdf.label, str(error)) from None
    return layer


def joint_names(urdf: Urdf, given: Mapping[str, object]) -> Sequence[str]:
    """Return the governor's joints: those that `given` lists, else those that `urdf` commands."""
    listed = _listed_joints(given)
    return listed or _commanded_joints(urdf, _transmission_of_each_joint(urdf, Layer()), Layer())


def gripper_name(urdf: Urdf, joints: Sequence[str], given: Mapping[str, object]) -> str:
    """Return the gripper that `given` names, else the one that is found among `joints`, else ""."""
    named = read_group(Settings, given).get("gripper_joint")
    return find_gripper(joints, urdf.joints) if named is None else str(named)


def soft_limits_layer(urdf: Urdf, joints: Sequence[str], limits: Mapping[str, Any]) -> Layer:
    """Return the URDF's soft limits, where they are narrower than those in `limits`."""
    layer = Layer()
    for name, own in match_names(joints, urdf.joints).items():
        lower, upper = urdf.joints[own].soft_limits
        if lower > limits.get(f"joint.{name}.min_position", -NO_LIMIT):
            layer.set_joint(name, min_position=within_range(lower))
        if upper < limits.get(f"joint.{name}.max_position", NO_LIMIT):
            layer.set_joint(name, max_position=within_range(upper))
    return layer


def _listed_joints(given: Mapping[str, object]) -> list[str]:
    joints = read_group(Settings, given).get("joints", ())
    if len(joints) > MAX_JOINTS:
        raise ParameterError(f"joints has {len(joints)} names; the limit is {MAX_JOINTS}")
    return list(map(check_name, joints))


def _transmission_of_each_joint(urdf: Urdf, layer: Layer) -> dict[str, UrdfTransmission]:
    """Index the transmissions by joint. ros2_control's form wins, since ROS 2 reads no other."""
    driven: dict[str, UrdfTransmission] = {}
    for new in sorted(urdf.transmissions, key=lambda t: t.form is not ROS2_CONTROL):
        members = new.gearing.joints
        movable = [j for j in members if j in urdf.joints and urdf.joints[j].kind in ONE_AXIS]
        if not movable:
            layer.warnings.append(f"{new.label} drives no movable joint, and is left out")
        for joint in movable:
            old = driven.setdefault(joint, new)
            if old.gearing != new.gearing and old.form is new.form:
                raise FileError(urdf.label, f"{old.label} and {new.label} both drive {joint}")
            if old.gearing != new.gearing and not new.gearing.is_identity:
                layer.warnings.append(f"{new.label} gives way to the one under <ros2_control>")
    return driven


def _commanded_joints(urdf: Urdf, driven: dict[str, UrdfTransmission], layer: Layer) -> list[str]:
    joints = []
    for name, joint in urdf.joints.items():
        if joint.kind == "fixed":
            continue
        if joint.kind not in ONE_AXIS:
            why = f"it is {joint.kind}"
        elif joint.mimic:
            why = f"it mimics {joint.mimic[0]}"
        elif urdf.transmissions and name not in driven:
            why = "it has no transmission, so it is passive; list it in joints if it is not"
        elif name in driven and _is_unusable(driven[name]):
            why = _unknown(driven[name])
        else:
            joints.append(name)
            continue
        layer.warnings.append(f"{name} is left out: {why}")
    if not joints:
        raise FileError(urdf.label, f"has no joint to command; {layer.warnings[-1]}")
    if len(joints) > MAX_JOINTS:
        raise FileError(
            urdf.label, f"has {len(joints)} joints to command; list at most {MAX_JOINTS} in joints"
        )
    return joints


def _add_frames(layer: Layer, urdf: Urdf, arm: list[str], top: Mapping[str, object]) -> None:
    if {Settings.base_frame, Settings.tool_frame} <= link_names(urdf.joints):
        layer.values |= {"base_frame": Settings.base_frame, "tool_frame": Settings.tool_frame}
    elif frames := find_frames(urdf.joints, arm):
        layer.values["base_frame"], layer.values["tool_frame"] = frames
        if not is_tool(frames[1]) and "tool_frame" not in top:
            layer.warnings.append(
                f"no link is named like a tool, so poses and the workspace take the origin of"
                f" link {frames[1]} for it; set tool_frame if that is wrong"
            )


def _add_limits(
    layer: Layer, urdf: Urdf, name: str, own: str, usual: float | None, top: Mapping[str, float]
) -> None:
    """Set the limits of the joint `name`, which the URDF calls `own`.

    A URDF's speed only ever lowers the `usual` one: a higher figure is seldom measured.
    """
    joint = urdf.joints[own]
    if joint.limits:
        lower, upper = map(within_range, joint.limits)
        # An end that limits nothing stays unset, so that it is reported as missing.
        if lower > -NO_LIMIT:
            layer.set_joint(name, min_position=lower)
        if upper < NO_LIMIT:
            layer.set_joint(name, max_position=upper)
        if lower == upper:
            layer.warnings.append(f"{own} cannot move: both of its limits are {lower:g}")
    if 0.0 < joint.velocity < (usual or Settings.max_joint_velocity):
        ceiling = usual or top.get("max_joint_velocity", joint.velocity)
        layer.set_joint(name, max_velocity=min(joint.velocity, ceiling))
    if joint.kind == "prismatic":
        layer.warnings.append(f"{own} is prismatic: for it, read every limit in rad as metres")
    if joint.mimic or joint.kind not in ONE_AXIS:
        what = f"mimics {joint.mimic[0]}" if joint.mimic else f"is {joint.kind}"
        layer.warnings.append(f"{own} {what}, yet it is listed in joints and will be commanded")


def _add_transmissions(
    layer: Layer,
    urdf: Urdf,
    used: Sequence[UrdfTransmission],
    names: Mapping[str, str],
    given: Mapping[str, object],
) -> None:
    geared = [t for t in used if not t.gearing.is_identity]
    by_hardware = bool(geared) and all(t.applied_by_hardware for t in geared)
    if by_hardware:
        layer.values["apply_transmissions"] = False
    recoupled = _coupled_joints(given)
    for t in used:
        layer.warnings += _remarks(t)
        members = [names.get(joint, "") for joint in t.gearing.joints]
        if t.gearing.kind not in KINDS:
            described = all(f"joint.{name}.reduction" in given for name in members if name)
            applied = given.get("apply_transmissions", True)
            if _is_unusable(t) and applied and not described and not recoupled & set(members):
                raise FileError(urdf.label, f"{_unknown(t)}; give each joint's reduction yourself")
        elif t in geared and t.applied_by_hardware and not by_hardware:
            layer.warnings.append(f"{t.label} is left to {t.plugin}, which applies it")
        elif all(members):
            replaced = recoupled & set(members) and f"transmission.{t.name}.joints" not in given
            _add_gearing(layer, t, members, couple=not replaced)
        elif not t.applied_by_hardware:
            raise FileError(urdf.label, f"{t.label} needs each of its joints in joints, once")


def _add_gearing(layer: Layer, t: UrdfTransmission, members: list[str], couple: bool) -> None:
    gearing = t.gearing
    for name, reduction, offset in zip(members, gearing.reductions, gearing.offsets, strict=True):
        layer.set_joint(name, reduction=abs(reduction), offset=offset, reversed=reduction < 0)
    if gearing.kind != "simple" and couple:
        prefix = f"transmission.{t.name}."
        if not t.name or f"{prefix}kind" in layer.values:
            prefix = f"transmission.{'_'.join(members)}."
        layer.values |= {f"{prefix}kind": gearing.kind, f"{prefix}joints": members}
        for number, reduction in enumerate(gearing.actuator_reductions, 1):
            layer.values[f"{prefix}actuator{number}_reduction"] = reduction


def _coupled_joints(given: Mapping[str, object]) -> set[str]:
    """Return the joints that explicit couplings name."""
    return {
        str(joint)
        for name, joints in given.items()
        if name.startswith("transmission.") and isinstance(joints, list | tuple)
        for joint in joints
    }


def _remarks(t: UrdfTransmission) -> Iterator[str]:
    yield from (f"{t.label}: {doubt}" for doubt in t.doubts)
    if t.gearing.kind not in KINDS:
        yield f"{_unknown(t)}, and the governor does not apply it"
    elif not all("position" in interfaces for interfaces in t.interfaces):
        offered = sorted({kind for kinds in t.interfaces for kind in kinds} - {"position"})
        only = f", only {' and '.join(offered)}" if offered else ""
        yield f"{t.label} has no position interface{only}; the governor sends positions"


def _without_position(urdf: Urdf, joints: set[str]) -> Iterator[str]:
    for block in urdf.document.root.findall("ros2_control"):
        for joint, interfaces in command_interfaces(block).items():
            if joint in joints and "position" not in interfaces:
                yield f"{joint} has no position command interface; the governor sends positions"


def _is_unusable(t: UrdfTransmission) -> bool:
    return t.gearing.kind not in KINDS and not t.applied_by_hardware


def _unknown(t: UrdfTransmission) -> str:
    return f"{t.label} is of an unknown kind ({t.gearing.kind})"
