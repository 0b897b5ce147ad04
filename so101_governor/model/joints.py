"""The joints of a robot, as its description gives them, and the tree that they form."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from so101_governor.core.errors import ParameterError
from so101_governor.core.geometry import Vector
from so101_governor.core.settings import Settings
from so101_governor.model.names import bare_frame, one_to_one

ONE_AXIS = ("revolute", "continuous", "prismatic")
_TOOL_NAME = re.compile(r"(^|[_/])(tool0?|tcp|ee|eef|end_effector)(_|$)", re.IGNORECASE)


@dataclass(frozen=True)
class Joint:
    """One URDF joint. `xyz` (m) and `rpy` (rad) place it in its parent link."""

    name: str
    kind: str  # the URDF's type
    parent: str
    child: str
    xyz: Vector = (0.0, 0.0, 0.0)
    rpy: Vector = (0.0, 0.0, 0.0)
    axis: Vector = (1.0, 0.0, 0.0)
    limits: tuple[float, float] | None = None
    mimic: tuple[str, float, float] | None = None  # the joint that it copies, multiplier, offset
    velocity: float = 0.0  # rad/s; 0 for unknown, as exporters write it
    soft_limits: tuple[float, float] = (-math.inf, math.inf)  # where they are inside `limits`
    zero: float = 0.0  # the governor's position for it at the URDF's zero (`zero_tick`)

    @property
    def dependence(self) -> str:
        """Why it takes no position of its own, or ""."""
        if self.kind not in ONE_AXIS:
            return f"is {self.kind}"
        return f"mimics {self.mimic[0]}" if self.mimic else ""


def link_names(joints: Mapping[str, Joint]) -> set[str]:
    """Return every link that `joints` connect."""
    return {link for joint in joints.values() for link in (joint.parent, joint.child)}


def above(link: str, joints: Mapping[str, Joint]) -> list[Joint]:
    """Return the joints that carry `link`, fixed ones too, the nearest first."""
    by_child, line = {joint.child: joint for joint in joints.values()}, list[Joint]()
    while link in by_child:
        line.append(by_child.pop(link))
        link = line[-1].parent
    return line


def chain(joints: Mapping[str, Joint], base_frame: str, tool_frame: str) -> list[Joint]:
    """Return the joints, fixed ones too, from link `base_frame` out to link `tool_frame`."""
    links, line = sorted(link_names(joints)), above(tool_frame, joints)
    for name, link in (("base_frame", base_frame), ("tool_frame", tool_frame)):
        if link not in links:
            raise ParameterError(f"{name} is {link!r}; it must be one of {', '.join(links)}")
    carriers = [tool_frame, *(joint.parent for joint in line)]
    if base_frame not in carriers:
        rule = f"it must be a link that base_frame ({base_frame}) carries"
        raise ParameterError(f"tool_frame is {tool_frame!r}; {rule}")
    return line[: carriers.index(base_frame)][::-1]


def find_frames(joints: Mapping[str, Joint], arm: Sequence[str]) -> tuple[str, str] | None:
    """Return the base and tool links of the joints `arm`, or None if they are not in one line.

    The base is the nearest `base_link` that the arm is fixed to, else the link that it turns on.
    The tool is a link fixed to the arm's last one and named like a tool, else that last link.
    """
    ordered = [joint for name, joint in joints.items() if name in arm]
    if not ordered or not set(ordered) <= set(above(ordered[-1].child, joints)):
        return None
    fixed = {name: joint for name, joint in joints.items() if joint.kind == "fixed"}
    bases = [joint.parent for joint in (ordered[0], *above(ordered[0].parent, fixed))]
    tips = [ordered[-1].child]
    for joint in fixed.values():  # from base to tip, so a parent is seen before its children
        tips += [joint.child] * (joint.parent in tips)
    named = [link for link in tips if link.endswith(Settings.tool_frame)]
    base = next((link for link in bases if link.endswith(Settings.base_frame)), bases[0])
    return base, (named or list(filter(is_tool, tips)) or tips[:1])[-1]


def is_tool(link: str) -> bool:
    """Return whether a link's name says that it is the point that poses move."""
    return link.endswith(Settings.tool_frame) or bool(_TOOL_NAME.search(link))


def under_user_names(
    joints: Mapping[str, Joint], settings: Settings, zeros: Mapping[str, float]
) -> dict[str, Joint]:
    """Rename joints as `settings.joints` has them, and links as the two frames do.

    So `Jaw` finds the URDF's `gripper`, and `follower/base_link` its `base_link`.
    `zeros` has each joint's `Joint.zero`, by the user's name.
    """
    names, links = one_to_one(settings.joints, joints), link_names(joints)
    ends = settings.base_frame, settings.tool_frame
    frames = {bare_frame(frame): frame for frame in ends if frame not in links}
    return {
        names.get(own, own): replace(
            joint,
            name=names.get(own, own),
            parent=frames.get(joint.parent, joint.parent),
            child=frames.get(joint.child, joint.child),
            mimic=joint.mimic and (names.get(joint.mimic[0], joint.mimic[0]), *joint.mimic[1:]),
            zero=zeros.get(names.get(own, ""), 0.0),
        )
        for own, joint in joints.items()
    }
