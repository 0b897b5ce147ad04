"""A URDF's `<transmission>` elements, in the ROS 1 form and in ros2_control's."""

from collections.abc import Iterator
from typing import NamedTuple
from xml.etree.ElementTree import Element

from so101_governor.model.urdf.xml_text import numbers

KINDS = {
    "simple": "SimpleTransmission",
    "differential": "DifferentialTransmission",
    "four_bar": "FourBarLinkageTransmission",
}
ROS1_INTERFACES = {
    kind: f"hardware_interface/{kind.title()}JointInterface"
    for kind in ("position", "velocity", "effort")
}
# Hardware plugins that never look at <transmission>. Any other is taken to apply them.
MOCK_PLUGIN = "mock_components/GenericSystem"
FEETECH_PLUGIN = "feetech_ros2_driver/FeetechHardwareInterface"
IGNORING_PLUGINS = (MOCK_PLUGIN, FEETECH_PLUGIN)


class Form(NamedTuple):
    """How one of the two forms spells things."""

    kind_tag: str
    reduction_tag: str
    geared: str  # the member of a simple transmission that holds its reduction


ROS1 = Form("type", "mechanicalReduction", "actuator")
ROS2_CONTROL = Form("plugin", "mechanical_reduction", "joint")


class Gearing(NamedTuple):
    """What a transmission does, in either form. Each tuple has one entry for each joint."""

    kind: str  # a key of `KINDS`, or the file's word for an unknown kind, which has no numbers
    joints: tuple[str, ...]
    reductions: tuple[float, ...] = ()  # signed; a simple transmission's only one is here
    offsets: tuple[float, ...] = ()
    actuator_reductions: tuple[float, ...] = ()

    @property
    def is_identity(self) -> bool:
        """Whether the motor is the joint."""
        return self.kind == "simple" and self.reductions == (1.0,) and self.offsets == (0.0,)


class UrdfTransmission(NamedTuple):
    """One `<transmission>`."""

    name: str
    label: str  # its name and joints, for a message
    gearing: Gearing
    form: Form
    element: Element
    plugin: str  # the hardware's, in the ros2_control form
    actuators: dict[str, str]  # by joint; ros2_control lets a simple transmission omit its own
    interfaces: dict[str, tuple[str, ...]]  # by joint: keys of `ROS1_INTERFACES`, or other words
    doubts: list[str]  # what the file seems to say, and its form does not take that way

    @property
    def applied_by_hardware(self) -> bool:
        """Whether the controller above this transmission works in joint space already."""
        return self.form is ROS2_CONTROL and self.plugin not in IGNORING_PLUGINS

    @property
    def is_unusable(self) -> bool:
        """Whether it is of an unknown kind, and no hardware applies it."""
        return self.gearing.kind not in KINDS and not self.applied_by_hardware


def read_transmissions(robot: Element) -> list[UrdfTransmission]:
    """Return those under `<robot>`, then those under each `<ros2_control>`; or a `ValueError`."""
    blocks = [robot, *robot.findall("ros2_control")]
    return [_read(element, block) for block in blocks for element in block.findall("transmission")]


def hardware_plugin(block: Element) -> str:
    """Return the name of a `<ros2_control>` block's hardware plugin."""
    return block.findtext("hardware/plugin", "").strip()


def command_interfaces(block: Element) -> dict[str, tuple[str, ...]]:
    """Return the command interfaces of each joint that a `<ros2_control>` block declares."""
    return {
        joint.get("name", ""): tuple(c.get("name", "") for c in joint.findall("command_interface"))
        for joint in block.findall("joint")
    }


def _read(element: Element, block: Element) -> UrdfTransmission:
    form, name = ROS1 if block.tag == "robot" else ROS2_CONTROL, element.get("name", "")
    word = (element.findtext(form.kind_tag) or element.get("type", "")).strip()
    kind = next((k for k in KINDS if KINDS[k] == word.removeprefix("transmission_interface/")), "")
    # Unknown kinds have members of their own, such as <leftJoint> and <gap_joint>.
    joints = [e for e in element if (e.tag == "joint" if kind else e.tag.lower().endswith("joint"))]
    gearing = Gearing(repr(word) if word else f"no <{form.kind_tag}>", _names(joints))
    motors, doubts = element.findall("actuator") if kind else [], []
    try:
        if kind == "simple" and (len(joints) != 1 or len(motors) > 1):
            raise ValueError("it must have one joint and one actuator")
        geared = element.findall(form.geared)
        if kind and kind != "simple":
            if len(joints) != 2 or len(motors) != 2 or len(set(_names(joints))) != 2:
                raise ValueError("it must have two joints and two actuators")
            if form is ROS1:
                joints, motors = _by_role(joints, "joint"), _by_role(motors, "actuator")
            if joints[0].get("role") == "joint2" or motors[0].get("role") == "actuator2":
                doubts.append("its members count in the order written, whatever their roles say")
            geared = joints + motors
        if kind:
            gears = tuple(_number(member, form.reduction_tag, 1.0) for member in geared) or (1.0,)
            if not all(gears):
                raise ValueError(f"<{form.reduction_tag}> is 0; write 1 for no reduction")
            offsets = tuple(_number(joint, "offset", 0.0) for joint in joints)
            gearing = Gearing(kind, _names(joints), gears[:2], offsets, gears[2:])
            doubts += _ignored(element, form, geared, joints)
    except ValueError as error:
        raise ValueError(f"{_label(name, gearing.joints)}: {error}") from None
    names, commands = gearing.joints, command_interfaces(block)
    if form is ROS1:
        commands = {joint.get("name", ""): _interfaces(joint, motors) for joint in joints}
    interfaces = {joint: commands.get(joint, ()) for joint in names}
    if kind and not all("position" in kinds for kinds in interfaces.values()):
        offered = " and ".join(sorted(set().union(*interfaces.values()) - {"position"}))
        doubts.append(f"it has no position interface{offered and ', only '}{offered}")
    actuators = dict(zip(names, _names(motors), strict=False))
    facts = gearing, form, element, hardware_plugin(block), actuators, interfaces, doubts
    return UrdfTransmission(name, _label(name, names), *facts)


def _ignored(
    tree: Element, form: Form, geared: list[Element], joints: list[Element]
) -> Iterator[str]:
    """Name each reduction or offset that matters, and is spelt or placed for the other form."""
    for parent in tree.iter():
        for child in parent:
            if child.tag in (ROS1.reduction_tag, ROS2_CONTROL.reduction_tag):
                read, neutral = child.tag == form.reduction_tag and parent in geared, 1.0
                home = parent.tag if parent in geared else form.geared
                remedy = f"<{form.reduction_tag}> under <{home}>"
            elif child.tag == "offset":
                read, neutral, remedy = parent in joints, 0.0, "<offset> under <joint>"
            else:
                continue
            if not read and _number(parent, child.tag, neutral) != neutral:
                yield f"<{child.tag}> under <{parent.tag}> is ignored; this form reads {remedy}"


def _by_role(members: list[Element], stem: str) -> list[Element]:
    roles = {member.findtext("role", "").strip(): member for member in members}
    if set(roles) != {f"{stem}1", f"{stem}2"}:
        raise ValueError(f"one <{stem}> needs <role>{stem}1</role>, and the other {stem}2")
    return [roles[f"{stem}1"], roles[f"{stem}2"]]


def _interfaces(joint: Element, actuators: list[Element]) -> tuple[str, ...]:
    """Read `hardware_interface/PositionJointInterface` as `position`. Old files put it lower."""
    kinds = {text.rpartition("/")[2]: kind for kind, text in ROS1_INTERFACES.items()}
    for member in (joint, *actuators):
        if words := [(item.text or "").strip() for item in member.findall("hardwareInterface")]:
            return tuple(kinds.get(word.rpartition("/")[2], word) for word in words)
    return ()


def _number(parent: Element, tag: str, default: float) -> float:
    text = parent.findtext(tag)
    return default if text is None else numbers(text, 1, f"<{tag}>")[0]


def _names(members: list[Element]) -> tuple[str, ...]:
    return tuple(member.get("name", "") for member in members)


def _label(name: str, joints: tuple[str, ...]) -> str:
    return f"transmission {name or 'without a name'} ({', '.join(joints) or 'no joint'})"
