"""Which joint is the gripper, and at which end of its range it shuts."""

import re
from collections.abc import Collection, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from transforms3d.euler import euler2mat

from so101_governor.core.errors import ParameterError
from so101_governor.core.settings import SO101_JOINTS, Settings
from so101_governor.model.calibration import SHUT
from so101_governor.model.joints import Joint, above, is_tool
from so101_governor.model.names import match_names, role
from so101_governor.model.urdf.reader import Urdf

_GRIPPER_WORD = re.compile("grip|jaw|finger|claw|clamp|pinch", re.IGNORECASE)
_WRIST_WORD = re.compile("wrist|roll|pitch|yaw|tilt", re.IGNORECASE)
_ARM = SO101_JOINTS[:-1]
# A jaw's pivot is further than this both from the roll's axis and along it.
OFF_AXIS = 0.005  # m
SQUARE = 0.1  # the cosine of an angle that passes for a right one


class Shut(NamedTuple):
    """Where a gripper shuts (rad), and the sign of the way in which it opens from there."""

    position: float = SHUT
    opens: float = 1.0


def find_gripper(names: Sequence[str], joints: Mapping[str, Joint]) -> str:
    """Return the one of `names` that is a gripper, by its name or else by its place, or ""."""
    found = [name for name in names if role(name) == "gripper"]
    if not found:
        in_urdf = match_names(names, joints)
        movers = (j.parent for j in joints.values() if j.kind != "fixed" and not j.mimic)
        tools = (j.child for j in joints.values() if is_tool(j.child))
        carriers = {joint.name for link in movers for joint in _moving(link, joints)[:1]}
        wrists = {joint.name for link in tools for joint in _moving(link, joints)[:1]}
        ends = [n for n in names if not (role(n) or _WRIST_WORD.search(n))]
        ends = [name for name in ends if in_urdf.get(name) not in carriers]
        after_five = sorted(map(role, names)) == sorted((*_ARM, ""))
        found = (
            [name for name in ends if _GRIPPER_WORD.search(name)]
            or [name for name in ends if after_five and name not in in_urdf and name == names[-1]]
            or [n for n in ends if n in in_urdf and _grips(joints[in_urdf[n]], joints, wrists)]
        )
    return found[0] if len(found) == 1 else ""


def shuts_at(name: str, joints: Mapping[str, Joint]) -> str:
    """Return the value of `gripper_shuts_at` that a URDF implies for its joint `name`.

    A jaw shuts toward the axis of the wrist, and models put a gripper's zero near its shut end.
    Either sign is enough, but they must not disagree.
    """
    joint = joints[name]
    signs = {_opening_sign(joint, joints)}
    if joint.limits:
        lower, upper = map(abs, joint.limits)
        signs.add((2 * lower <= upper) - (2 * upper <= lower))
    signs.discard(0)
    if not signs and not joint.limits:
        return "lower"
    return "unknown" if len(signs) != 1 else "lower" if 1 in signs else "upper"


def shut_end(settings: Settings, urdf: Urdf, name: str) -> Shut:
    """Return the shut end of joint `name` in the URDF's angles, unless nobody has told which."""
    lower, upper = urdf.limits(name) or (SHUT, -SHUT)
    end = settings.gripper_shuts_at if name == settings.gripper_joint else "lower"
    if end == "unknown":
        doubt = f"{urdf.label} does not show whether {name} shuts at {lower:g} or at {upper:g}"
        raise ParameterError(f"{doubt}; set gripper_shuts_at to lower or upper")
    return Shut(upper, -1.0) if end == "upper" else Shut(lower)


def _grips(joint: Joint, joints: Mapping[str, Joint], wrists: Collection[str]) -> bool:
    """Return whether a joint at an arm's end works fingers. `wrists` each carry a tool link."""
    arm = _moving(joint.parent, joints)
    if not arm or joint.name in wrists:
        return False
    twins = (j for j in joints.values() if j.mimic and j.mimic[0] == joint.name)
    like_a_jaw = joint.kind == "prismatic" or _opening_sign(joint, joints) != 0
    return (
        arm[0].name in wrists
        or any(twin.parent == joint.parent for twin in twins)
        or tuple(role(j.name) for j in reversed(arm)) == _ARM
        or (len(arm) == len(_ARM) and like_a_jaw)
    )


def _opening_sign(jaw: Joint, joints: Mapping[str, Joint]) -> int:
    """Return the sign of the turn that swings a jaw away from the roll's axis; 0 for no jaw."""
    pivot, axis = np.zeros(3), np.array(jaw.axis) / np.linalg.norm(jaw.axis)
    line = above(jaw.child, joints)
    for joint, carrier in pairwise(line):
        turn = euler2mat(*joint.rpy)
        pivot, axis = turn @ pivot + joint.xyz, turn @ axis
        if carrier.kind != "fixed":
            roll = np.array(carrier.axis) / np.linalg.norm(carrier.axis)
            out, aside = pivot @ roll, pivot @ np.cross(axis, roll)
            hinged = jaw.kind != "prismatic" and abs(axis @ roll) < SQUARE
            return int(np.sign(out * aside)) * bool(hinged and min(abs(out), abs(aside)) > OFF_AXIS)
    return 0


def _moving(link: str, joints: Mapping[str, Joint]) -> list[Joint]:
    return [joint for joint in above(link, joints) if joint.kind != "fixed"]
