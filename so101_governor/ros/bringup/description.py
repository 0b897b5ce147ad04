"""The robot description that ros2_control gets: a URDF, with a hardware block made for one arm."""

from collections.abc import Mapping
from copy import deepcopy
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from transforms3d.axangles import axangle2mat
from transforms3d.euler import euler2mat, mat2euler

from so101_governor.model.joints import Joint
from so101_governor.model.names import match_names
from so101_governor.model.source import FileError
from so101_governor.model.urdf.reader import Urdf

MOCK_PLUGIN = "mock_components/GenericSystem"  # starts at zero, and is at once wherever it is sent
FEETECH_PLUGIN = "feetech_ros2_driver/FeetechHardwareInterface"


def hardware_block(role: str, port: str, joints: Mapping[str, Mapping[str, int]]) -> Element:
    """Return the block of the arm on `port`, or of a mock, with the parameters of each joint.

    A leader gets no command interface, so the driver turns its torque off and writes it no goal.
    """
    block = Element("ros2_control", name=role, type="system")
    hardware = SubElement(block, "hardware")
    SubElement(hardware, "plugin").text = FEETECH_PLUGIN if port else MOCK_PLUGIN
    if port:
        SubElement(hardware, "param", name="usb_port").text = port
    for name, parameters in joints.items():
        joint = SubElement(block, "joint", name=name)
        for key, value in parameters.items():
            SubElement(joint, "param", name=key).text = str(value)
        if role == "follower":
            SubElement(joint, "command_interface", name="position")
            SubElement(joint, "state_interface", name="velocity")  # gripper actions demand one
        state = SubElement(joint, "state_interface", name="position")
        if not port:
            SubElement(state, "param", name="initial_value").text = "0.0"
    return block


def describe(urdf: Urdf, hardware: Element, zeros: Mapping[str, float]) -> str:
    """Return `urdf` with `hardware` as its only hardware, and its joints under the names there.

    `zeros` has what the hardware reports at the URDF's zero, for joints where that is not 0 rad.
    """
    names = [joint.attrib["name"] for joint in hardware.findall("joint")]
    found = match_names(names, urdf.joints)
    if missing := [name for name in names if name not in found]:
        raise FileError(urdf.label, f"has no joint {', '.join(missing)}; fix joints or urdf_file")
    renamed = {own: name for name, own in found.items()}

    robot = deepcopy(urdf.root)
    for foreign in (*robot.findall("ros2_control"), *robot.findall("transmission")):
        robot.remove(foreign)
    for path, key in (("joint", "name"), ("joint/mimic", "joint")):
        for element in robot.findall(path):
            element.set(key, renamed.get(element.attrib[key], element.attrib[key]))
    for element in robot.findall("joint"):
        if zero := zeros.get(name := element.attrib["name"]):
            _move_zero(element, urdf.joints[found[name]], zero)
    robot.append(hardware)
    indent(robot)
    return tostring(robot, encoding="unicode")


def _move_zero(element: Element, joint: Joint, zero: float) -> None:
    """Turn a joint's origin back by `zero`, so that tf shows the arm as it stands."""
    rpy = mat2euler(euler2mat(*joint.rpy) @ axangle2mat(joint.axis, -zero))
    for origin in element.findall("origin"):
        element.remove(origin)
    SubElement(element, "origin", xyz=" ".join(map(str, joint.xyz)), rpy=" ".join(map(str, rpy)))
    for limit in element.findall("limit"):
        for end in limit.attrib.keys() & {"lower", "upper"}:
            limit.set(end, str(float(limit.attrib[end]) + zero))
