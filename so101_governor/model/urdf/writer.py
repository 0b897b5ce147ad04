"""Writing transmissions into a URDF's text. Every byte outside them stays as it was."""

import copy
from collections.abc import Collection, Iterator, Sequence
from xml.etree.ElementTree import Element, SubElement

from so101_governor.core.settings import Settings
from so101_governor.model.joints import ONE_AXIS
from so101_governor.model.names import one_to_one
from so101_governor.model.transmissions import signed_reduction
from so101_governor.model.urdf import transmissions
from so101_governor.model.urdf.reader import Urdf
from so101_governor.model.urdf.transmissions import KINDS, ROS1, Form, Gearing, UrdfTransmission
from so101_governor.model.urdf.xml_text import Editor


def write_transmissions(
    urdf: Urdf, settings: Settings, stated: Collection[str], form: Form
) -> tuple[bytes, list[str]]:
    """Return the URDF with the transmissions of `settings.joints` in `form`, and any warnings.

    Every joint gets one, since a joint without one is read as passive. One that is right already
    is left alone; one that is replaced keeps its names and interfaces. `stated` names the
    parameters that are more than defaults. A file that has no place for them is a `ValueError`.
    """
    if urdf.expanded:
        raise ValueError("is xacro, which cannot be edited safely; expand it first")
    editor, robot, mock = Editor(urdf.source, urdf.root), urdf.root, None
    gearings = list(_gearings(urdf, settings, stated))
    joints = [joint for _, gearing in gearings for joint in gearing.joints]
    old = [t for t in urdf.transmissions if set(joints) & set(t.gearing.joints)]
    stale = [t for t in old if t.form is not form or all(t.gearing != g for _, g in gearings)]
    taken = {t.name for t in urdf.transmissions if t not in stale}
    warnings = list(_losses(urdf, stale, joints))
    if form is not ROS1 and robot.find("ros2_control") is None:
        mock = _mock_system(robot.get("name", "robot"), joints, old)
        warnings.append("it had no <ros2_control>, so one was added, with mock hardware")
    for name, gearing in gearings:
        home = robot if form is ROS1 else mock if mock is not None else _block_of(robot, gearing)
        warnings += _who_applies(gearing, home, settings)
        if any(t.form is form and t.gearing == gearing for t in old):
            continue
        before = next((t for t in stale if set(t.gearing.joints) == set(gearing.joints)), None)
        name = before.name if before and before.name and gearing.kind == "simple" else name
        while name in taken:
            name += "_"
        taken.add(name)
        element = _element(name, gearing, form, [before, *old] if before else old)
        element.extend(map(copy.deepcopy, before.element.findall("param") if before else ()))
        if home is mock:
            home.append(element)
        elif before and before.element in home:
            editor.replace(before.element, element)
            stale.remove(before)
        else:
            editor.append(home, element)
    for t in stale:
        editor.remove(t.element)
    if mock is not None:
        editor.append(robot, mock)
    return editor.result(), [f"{urdf.label}: {warning}" for warning in dict.fromkeys(warnings)]


def _gearings(
    urdf: Urdf, settings: Settings, stated: Collection[str]
) -> Iterator[tuple[str, Gearing]]:
    """Yield each transmission in `settings` with a name, its joints being named as in the URDF.

    One that the hardware applies may be missing from `settings`. Defaults do not replace it.
    """
    own = {name: own for own, name in one_to_one(settings.joints, urdf.joints).items()}
    movable = [joint.name for joint in urdf.joints.values() if joint.kind in ONE_AXIS]
    for name in (name for name in settings.joints if own.get(name) not in movable):
        raise ValueError(f"has no movable joint {name}, only {', '.join(movable)}")

    def gearing(kind: str, names: Sequence[str], *motors: float) -> Gearing:
        gears = tuple(signed_reduction(settings.joint[name]) for name in names)
        offsets = tuple(settings.joint[name].offset for name in names)
        return Gearing(kind, tuple(own[name] for name in names), gears, offsets, motors)

    coupled = {name for pair in settings.transmission.values() for name in pair.joints}
    in_hardware = {j for t in urdf.transmissions if t.applied_by_hardware for j in t.gearing.joints}
    for name in settings.joints:
        is_stated = any(f"joint.{name}.{k}" in stated for k in ("reduction", "offset", "reversed"))
        if name not in coupled and (is_stated or own[name] not in in_hardware):
            yield f"{own[name]}_transmission", gearing("simple", [name])
    for name, pair in settings.transmission.items():
        motors = pair.actuator1_reduction, pair.actuator2_reduction
        yield name, gearing(pair.kind, pair.joints, *motors)


def _losses(urdf: Urdf, stale: list[UrdfTransmission], joints: list[str]) -> Iterator[str]:
    for old in stale:
        if old.gearing.kind not in KINDS:
            yield f"{old.label}, of an unknown kind ({old.gearing.kind}), was replaced"
        if others := [joint for joint in old.gearing.joints if joint not in joints]:
            yield f"{old.label} was replaced, which leaves {', '.join(others)} without one"
    for name, joint in urdf.joints.items():
        if not (urdf.transmissions or joint.dependence or name in joints):
            yield f"{name} is not in joints, so it gets no transmission and will be read as passive"


def _block_of(robot: Element, gearing: Gearing) -> Element:
    for block in robot.findall("ros2_control"):
        if set(gearing.joints) <= set(transmissions.command_interfaces(block)):
            return block
    names = " and ".join(gearing.joints)
    raise ValueError(f"no <ros2_control> declares {names}; add that, or use ROS 1's form")


def _who_applies(gearing: Gearing, home: Element, settings: Settings) -> Iterator[str]:
    """Warn if the new file would have a transmission applied twice, or not at all."""
    plugin = transmissions.hardware_plugin(home)
    by_hardware = home.tag == "ros2_control" and plugin not in transmissions.IGNORING_PLUGINS
    if by_hardware == settings.apply_transmissions and not gearing.is_identity:
        who = f"if {plugin} applies" if by_hardware else "no hardware plugin will apply"
        yield f"{who} these gears; set apply_transmissions to {str(not by_hardware).lower()}"


def _interfaces(joint: str, old: Sequence[UrdfTransmission]) -> tuple[str, ...]:
    return next(filter(None, (t.interfaces.get(joint) for t in old)), ("position",))


def _mock_system(name: str, joints: list[str], old: Sequence[UrdfTransmission]) -> Element:
    block = Element("ros2_control", name=name, type="system")
    SubElement(SubElement(block, "hardware"), "plugin").text = transmissions.MOCK_PLUGIN
    for joint in joints:
        element = SubElement(block, "joint", name=joint)
        for interface in _interfaces(joint, old):
            SubElement(element, "command_interface", name=interface)
        SubElement(element, "state_interface", name="position")
    return block


def _element(name: str, gearing: Gearing, form: Form, old: Sequence[UrdfTransmission]) -> Element:
    """Return a `<transmission>`. Each joint keeps its actuator and interfaces from `old`."""
    element = Element("transmission", name=name)
    SubElement(element, form.kind_tag).text = f"transmission_interface/{KINDS[gearing.kind]}"
    simple = gearing.kind == "simple"

    def member(tag: str, name: str, number: int, reduction: float) -> Element:
        child = SubElement(element, tag, name=name)
        if form is not ROS1:
            child.set("role", f"{tag}{number}")
        elif not simple:
            SubElement(child, "role").text = f"{tag}{number}"
        if not simple or tag == form.geared:
            SubElement(child, form.reduction_tag).text = repr(reduction)
        return child

    for i, joint in enumerate(gearing.joints):
        child = member("joint", joint, i + 1, gearing.reductions[i])
        SubElement(child, "offset").text = repr(gearing.offsets[i])
        for kind in _interfaces(joint, old) if form is ROS1 else ():
            word = transmissions.ROS1_INTERFACES.get(kind, kind)
            SubElement(child, "hardwareInterface").text = word
    for i, reduction in enumerate(gearing.actuator_reductions or gearing.reductions):
        names = filter(None, (t.actuators.get(gearing.joints[i]) for t in old))
        member("actuator", next(names, f"{gearing.joints[i]}_motor"), i + 1, reduction)
    return element
