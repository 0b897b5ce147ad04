"""Reading a URDF or xacro file: its tree of joints, their limits, and its transmissions."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree.ElementTree import Element, tostring

from transforms3d.euler import euler2mat
from transforms3d.quaternions import quat2mat

from so101_governor.core.geometry import Vector
from so101_governor.model.joints import ONE_AXIS, Joint
from so101_governor.model.names import check_name, match_names
from so101_governor.model.source import LARGE_FILE, Source, read_source, reading
from so101_governor.model.urdf.transmissions import UrdfTransmission, read_transmissions
from so101_governor.model.urdf.xml_text import numbers, parse

BUNDLED = Path(__file__).with_name("so101.urdf")
# Fixed ones count too. A humanoid with hands has under 200.
MAX_URDF_JOINTS = 1000
# 1.1 adds `quat_xyzw`, and 1.2 limits on acceleration and jerk.
VERSIONS = ("1.0", "1.1", "1.2")
JOINT_TYPES = (*ONE_AXIS, "fixed", "floating", "planar")
# Limits that differ by less than this are the same figure, rounded twice.
ROUNDING = 1e-3  # rad


class Urdf(NamedTuple):
    """A robot description."""

    source: Source  # for a xacro file, its expansion
    expanded: bool
    root: Element
    joints: dict[str, Joint]  # fixed ones too, from base to tip and one branch after another
    transmissions: list[UrdfTransmission]
    warnings: list[str]  # what the file says, and is not taken as it may seem

    @property
    def label(self) -> str:
        """What to call it in a message."""
        return "the bundled SO-101 model" if self.source.path == BUNDLED else str(self.source.path)

    def joint(self, name: str) -> Joint | None:
        """Return the joint that a user's name stands for."""
        return self.joints.get(match_names([name], self.joints).get(name, ""))

    def limits(self, name: str) -> tuple[float, float] | None:
        """Return that joint's limits, if it is there and has any."""
        return joint.limits if (joint := self.joint(name)) else None


def read_urdf(path: str | Path | None) -> Urdf:
    """Read a URDF or xacro file, or raise `FileError`. None is the bundled SO-101."""
    source = read_source(path or BUNDLED, LARGE_FILE)
    with reading(source.path):
        robot = parse(source)
        expanded = source.path.suffix == ".xacro" or any(
            part.tag.startswith("xacro:") or "${" in " ".join(part.attrib.values())
            for part in robot.iter()
        )
        if expanded:
            robot = parse(source := _expand(source.path, robot))
        if robot.tag != "robot":
            raise ValueError(f"is not a URDF: its outermost element is <{robot.tag}>, not <robot>")
        if len(robot.findall("joint")) > MAX_URDF_JOINTS:
            raise ValueError(f"has more than the limit of {MAX_URDF_JOINTS} joints")
        for part, key in product(robot.iter(), ("name", "link", "joint")):
            check_name(part.get(key, ""))
        warnings, commanded = list(_version_doubts(robot)), robot.findall("ros2_control/joint")
        joints = [_narrowed(_joint(e), e, commanded, warnings) for e in robot.findall("joint")]
        if not any(joint.kind in ONE_AXIS for joint in joints):
            hint = "; give the file that calls its macro" if expanded else ""
            raise ValueError(f"has no movable joint{hint}")
        tree, transmissions = _base_to_tip(joints), read_transmissions(robot)
        return Urdf(source, expanded, robot, tree, transmissions, warnings)


def _expand(path: Path, root: Element) -> Source:
    try:
        import xacro  # only xacro files need it

        xacro.init_stacks(str(path))
        xacro.all_includes.clear()
        xacro.process_doc(document := xacro.parse(tostring(root, "unicode")))
    except Exception as error:  # its expressions are Python, and can raise anything
        cause = " ".join(str(error).split()) or type(error).__name__
        raise ValueError(f"xacro cannot expand it: {cause}") from None
    for included in xacro.all_includes:  # held to the same rules; `load_yaml` lists its files too
        if b"<!ENTITY" in (part := read_source(included, LARGE_FILE)).data:
            with reading(part.path):
                parse(part)
    return Source(path, document.toxml().encode())


def _version_doubts(robot: Element) -> Iterator[str]:
    version = robot.get("version", VERSIONS[0]).strip()
    if version not in VERSIONS:
        yield f"its version, {version[:20]!r}, is not known; it is read as URDF {VERSIONS[-1]}"
    if version == VERSIONS[0] and robot.find("joint/origin[@quat_xyzw]") is not None:
        yield 'quat_xyzw is honoured here, but ROS may ignore it without <robot version="1.1">'
    for key in ("acceleration", "deceleration", "jerk"):
        if robot.find(f"joint/limit[@{key}]") is not None:
            yield f"<limit {key}> is not applied; max_joint_acceleration is the nearest parameter"


def _joint(element: Element) -> Joint:
    name, kind = element.get("name", ""), element.get("type", "")
    tags = {child.tag: child.attrib for child in reversed(element)}

    def link(tag: str, key: str = "link") -> str:
        if not tags.get(tag, {}).get(key):
            raise ValueError(f'<{tag} {key}="..."/> is missing')
        return tags[tag][key]

    def read(tag: str, key: str, default: str) -> Any:
        found = numbers(tags.get(tag, {}).get(key, default), len(default.split()), f"<{tag} {key}>")
        return found if len(found) > 1 else found[0]

    if not name:
        raise ValueError("a <joint> has no name")
    try:
        if kind not in JOINT_TYPES:
            raise ValueError(f"its type is {kind[:40]!r}, and not {' or '.join(JOINT_TYPES)}")
        rpy = read("origin", "rpy", "0 0 0")
        if tags.get("origin", {}).get("quat_xyzw"):
            if tags["origin"].get("rpy"):
                raise ValueError("<origin> has both rpy and quat_xyzw; keep one")
            rpy = _rpy(*read("origin", "quat_xyzw", "0 0 0 1"))
        xyz = read("origin", "xyz", "0 0 0")
        joint = Joint(name, kind, link("parent"), link("child"), xyz, rpy)
        if kind not in ONE_AXIS:
            return joint
        axis, limits, mimic = read("axis", "xyz", "1 0 0"), None, None
        if not any(axis):
            raise ValueError("its axis is 0 0 0; it must have a direction")
        if kind != "continuous" and "limit" in tags:
            limits = read("limit", "lower", "0"), read("limit", "upper", "0")
            if limits[0] > limits[1]:
                raise ValueError("its lower limit {:g} is above its upper {:g}".format(*limits))
        if "mimic" in tags:
            gain, offset = read("mimic", "multiplier", "1"), read("mimic", "offset", "0")
            mimic = link("mimic", "joint"), gain, offset
        velocity = read("limit", "velocity", "0")
        return replace(joint, axis=axis, limits=limits, mimic=mimic, velocity=velocity)
    except ValueError as error:
        raise ValueError(f"joint {name}: {error}") from None


def _rpy(x: float, y: float, z: float, w: float) -> Vector:
    if not (length := math.hypot(x, y, z, w)):
        raise ValueError("its quat_xyzw is 0 0 0 0; no rotation is 0 0 0 1")
    # At a pitch of 90 degrees, roll and yaw each drown in rounding. So yaw is taken out first,
    # and the other two are read from what is left, which makes up for its error.
    matrix = quat2mat([w / length, x / length, y / length, z / length])
    yaw = math.atan2(matrix[1, 0], matrix[0, 0])
    rest = euler2mat(0.0, 0.0, -yaw) @ matrix
    return math.atan2(-rest[1, 2], rest[1, 1]), math.atan2(-rest[2, 0], rest[0, 0]), yaw


def _narrowed(
    joint: Joint, element: Element, commanded: list[Element], warnings: list[str]
) -> Joint:
    """Add `<safety_controller>`'s soft limits, and `min` and `max` on a command interface.

    Where `<limit>` says how far a joint can go, these say how far it should, so they only narrow.
    """

    def number(param: str, end: str, default: float) -> float:
        text = tag.findtext(f"param[@name='{param}']", tag.get(f"soft_{end}_limit"))
        try:
            return numbers(text, 1, f"the {end} limit in <{tag.tag}>")[0] if text else default
        except ValueError as error:  # ROS leaves it out too
            warnings.append(f"joint {joint.name}: {error}, and is ignored")
            return default

    own = (e for e in commanded if e.get("name") == joint.name and _is_enabled(e))
    interfaces = [tag for e in own for tag in e.findall("command_interface") if _is_enabled(tag)]
    low, high, speeds = -math.inf, math.inf, [joint.velocity]
    for tag in element.findall("safety_controller") + interfaces if joint.kind in ONE_AXIS else ():
        least, most = number("min", "lower", -math.inf), number("max", "upper", math.inf)
        if tag.get("name") == "velocity":
            speeds += [abs(least), abs(most)]
        elif tag.get("name", "position") == "position" and (least or most):  # 0 to 0 is unknown
            low, high = max(low, least), min(high, most)
    lower, upper = joint.limits or (-math.inf, math.inf)
    if max(lower, low) > min(upper, high):
        raise ValueError(
            f"joint {joint.name}: its soft or ros2_control limits, {low:g} to {high:g}, leave"
            f" nothing of its range, {lower:g} to {upper:g}"
        )
    low = low if low > lower + ROUNDING else -math.inf
    high = high if high < upper - ROUNDING else math.inf
    velocity = min((speed for speed in speeds if 0.0 < speed < math.inf), default=0.0)
    return replace(joint, soft_limits=(low, high), velocity=velocity)


def _is_enabled(element: Element) -> bool:
    return all(tag.get("enable", "").lower() != "false" for tag in element.findall("limits"))


def _base_to_tip(joints: list[Joint]) -> dict[str, Joint]:
    """Walk the tree depth first. Branches keep the file's order."""
    names, above, below = [j.name for j in joints], dict[str, Joint](), defaultdict(list)
    for joint in joints:
        if names.count(joint.name) > 1:
            raise ValueError(f"joint {joint.name}: it is defined twice")
        if (other := above.setdefault(joint.child, joint)) is not joint:
            fault = f"link {joint.child} is already the child of {other.name}"
            raise ValueError(f"joint {joint.name}: {fault}; a link has one parent")
        if joint.mimic and joint.mimic[0] not in names:
            raise ValueError(f"joint {joint.name}: it mimics {joint.mimic[0]}, which is no joint")
        below[joint.parent].append(joint)
    pending, ordered = [joint for joint in reversed(joints) if joint.parent not in above], {}
    while pending:
        joint = pending.pop()
        ordered[joint.name] = joint
        pending += reversed(below[joint.child])
    if loop := [name for name in names if name not in ordered]:
        raise ValueError(f"joints {', '.join(loop)} are in a loop, or hang from one")
    return ordered
