"""Small URDFs and calibrations, made up for tests."""

import json
import math
import re

from so101_governor.core.settings import SO101_JOINTS
from so101_governor.model.urdf.reader import BUNDLED

TICK = math.tau / 4096
RANGES = {
    "shoulder_pan": (1300, 2900),
    "shoulder_lift": (800, 3200),
    "elbow_flex": (1000, 3201),
    "wrist_flex": (900, 3100),
    "wrist_roll": (0, 4095),
    "gripper": (1700, 3100),
}
FEETECH = "feetech_ros2_driver/FeetechHardwareInterface"
POSITION = "<hardwareInterface>hardware_interface/PositionJointInterface</hardwareInterface>"


def calibration(names=SO101_JOINTS, **changes):
    """JSON text. `changes` has the fields to replace, by joint."""
    entries = {
        name: {"id": i, "drive_mode": 0, "homing_offset": -700, "range_min": low, "range_max": high}
        | changes.get(name, {})
        for i, (name, (low, high)) in enumerate(zip(names, RANGES.values(), strict=False), 1)
    }
    return json.dumps(entries, indent=4)


def joint(name, parent, child, kind="revolute", inner='<limit lower="-1" upper="2" velocity="9"/>'):
    return (
        f'  <joint name="{name}" type="{kind}"><parent link="{parent}"/><child link="{child}"/>'
        f'<origin xyz="0.1 0 0.1"/><axis xyz="0 1 0"/>{inner}</joint>\n'
    )


def robot(*extra, joints=("a", "b", "c")):
    """A chain from base_link to tool0, listed from the tip down, and then `extra`."""
    links = ["base_link", *(f"{name}_link" for name in joints)]
    chain = [joint(name, *links[i : i + 2]) for i, name in enumerate(joints)]
    chain.append(joint("flange", links[-1], "tool0", "fixed", ""))
    body = [f'  <link name="{link}"/>\n' for link in (*links, "tool0")] + chain[::-1]
    return f'<?xml version="1.0"?>\n<robot name="r">\n{"".join([*body, *extra])}</robot>\n'


def so101_with(gripper, tool=True):
    """The bundled model with these joints in place of its jaw's."""
    text = re.sub(r'<joint name="gripper" .*?</joint>', gripper, BUNDLED.read_text(), flags=re.S)
    return text if tool else re.sub(r'<joint name="gripper_fr.*?</joint>', "", text, flags=re.S)


def jaw(name="gripper", axis=1, lower=-0.174533, upper=1.74533):
    return f"""<joint name="{name}" type="revolute">
    <parent link="gripper_link"/><child link="jaw_link"/><axis xyz="0 0 {axis}"/>
    <origin xyz="0.0202 0.0188 -0.0234" rpy="1.5708 0 0"/><limit lower="{lower}" upper="{upper}"/>
    </joint>"""


def mirrored_jaw():
    return so101_with(jaw(axis=-1, lower=-1.74533, upper=0.174533))


def fingers(name="slide", lower=0, upper=0.04):
    """A parallel gripper, with frames as far from its parts as an exporter may leave them."""
    return "".join(
        f"""<joint name="{own}" type="prismatic">
        <parent link="gripper_link"/><child link="{own}_link"/><origin xyz="0.1 -0.2 0.3"/>
        <axis xyz="0 {sign} 0"/><limit lower="{lower}" upper="{upper}"/>{mimic}</joint>"""
        for own, sign, mimic in ((name, 1, ""), ("twin", -1, f'<mimic joint="{name}"/>'))
    )


def simple(name, reduction=1, offset=0, kind="SimpleTransmission", interface=POSITION):
    return f"""  <transmission name="{name}_drive">
    <type>transmission_interface/{kind}</type>
    <joint name="{name}"><offset>{offset}</offset>{interface}</joint>
    <actuator name="{name}_servo"><mechanicalReduction>{reduction}</mechanicalReduction></actuator>
  </transmission>
"""


def coupled(kind="DifferentialTransmission"):
    """b and c, each pair written second member first."""
    return f"""  <transmission name="wrist">
    <type>transmission_interface/{kind}</type>
    <actuator name="m2"><role>actuator2</role><mechanicalReduction>-7</mechanicalReduction>
    </actuator>
    <actuator name="m1"><role>actuator1</role><mechanicalReduction>5</mechanicalReduction>
    </actuator>
    <joint name="c"><role>joint2</role><mechanicalReduction>-3</mechanicalReduction>{POSITION}
    </joint>
    <joint name="b"><role>joint1</role><mechanicalReduction>2</mechanicalReduction>{POSITION}
      <offset>0.5</offset></joint>
  </transmission>
"""


def simple2(name, reduction=1, offset=0, kind="SimpleTransmission"):
    return f"""    <transmission name="{name}_drive">
      <plugin>transmission_interface/{kind}</plugin>
      <joint name="{name}" role="joint1">
        <mechanical_reduction>{reduction}</mechanical_reduction><offset>{offset}</offset>
      </joint>
    </transmission>
"""


def control(*transmissions, plugin=FEETECH, joints="abc", interface="position", params=""):
    declared = "".join(
        f'    <joint name="{name}"><command_interface name="{interface}"/>{params}</joint>\n'
        for name in joints
    )
    return (
        f'  <ros2_control name="bus" type="system">\n'
        f"    <hardware><plugin>{plugin}</plugin></hardware>\n"
        f"{declared}{''.join(transmissions)}  </ros2_control>\n"
    )


def save(folder, name, content):
    path = folder / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return str(path)


def said(messages, *words):
    """Whether one of `messages` has all of `words`."""
    return any(all(word in message for word in words) for message in messages)


def gearing(settings):
    """All that `settings` says about transmissions."""
    joints = {n: (j.reduction, j.offset, j.reversed) for n, j in settings.joint.items()}
    return joints, dict(settings.transmission)
