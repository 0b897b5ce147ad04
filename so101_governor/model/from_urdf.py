"""The parameters that a URDF implies: `config` prints them, and the node starts from them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from so101_governor.core.errors import ParameterError
from so101_governor.core.settings import NO_LIMIT, SERVO_VELOCITY, Settings
from so101_governor.model.gripper import find_gripper, shuts_at
from so101_governor.model.joints import ONE_AXIS, Joint, find_frames, is_tool, link_names
from so101_governor.model.names import check_name, match_names, one_to_one, role
from so101_governor.model.source import FileError, reading
from so101_governor.model.urdf.reader import Urdf
from so101_governor.model.urdf.transmissions import KINDS, ROS1, UrdfTransmission
from so101_governor.model.validation import read_settings
from so101_governor.model.values import read_group

# Two arms on a mobile base have under 20. Every frame costs time in proportion.
MAX_JOINTS = 64
LIMITS = ("min_position", "max_position")


@dataclass
class Layer:
    """Values by full parameter name. Explicit parameters replace them one by one."""

    values: dict[str, Any] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)

    def set_limit(self, joint: str, end: str, limit: float) -> None:
        """Set one of a joint's `LIMITS` to the nearest value that a parameter can hold."""
        self.values[f"joint.{joint}.{end}"] = max(-NO_LIMIT, min(limit, NO_LIMIT))


class UrdfArm:
    """The `joints` and the `gripper` that the parameters `given` name, else those of a URDF."""

    def __init__(self, urdf: Urdf, given: Mapping[str, object]) -> None:
        self._urdf, self._given, self._top = urdf, given, read_group(Settings, given)
        self._layer = Layer(warnings=list(urdf.warnings))
        self._values, self._warn = self._layer.values, self._layer.warnings.append
        self._driven = self._transmission_of_each_joint()
        self.joints = list(map(check_name, self._top.get("joints", ()))) or self._commanded_joints()
        if len(self.joints) > MAX_JOINTS:
            raise ParameterError(f"joints has {len(self.joints)} names; the limit is {MAX_JOINTS}")
        named = self._top.get("gripper_joint")
        self.gripper = find_gripper(self.joints, urdf.joints) if named is None else str(named)
        self.arm = [name for name in self.joints if name != self.gripper]

    def layer(self) -> Layer:
        """Return the joints, gripper, frames, limits and transmissions, under the user's names."""
        urdf, joints, gripper, values = self._urdf, self.joints, self.gripper, self._values
        values |= {"joints": joints, "gripper_joint": gripper}
        grippers = [name for name in joints if role(name) == "gripper"]
        if len(grippers) > 1 and "gripper_joint" not in self._top:
            self._warn(
                f"{' and '.join(grippers)} are grippers; name one as gripper_joint. Two arms need a"
                " governor each, for which `so101-governor config` prints the parameters"
            )
        if not (grippers or gripper or "gripper_joint" in self._top or all(map(role, joints))):
            self._warn(
                "no joint is named or placed like a gripper, so opening one fast would be a jump"
                ' that holds the arm; set gripper_joint to its name, or to "" if there is none'
            )
        in_urdf = match_names(joints, urdf.joints)
        end = shuts_at(in_urdf[gripper], urdf.joints) if gripper in in_urdf else "lower"
        # The sign of the gripper's input, which every dump has, also settles an unknown direction.
        is_settled = f"joint.{gripper}.input_reversed" in self._given
        if end == "upper" or (end == "unknown" and not is_settled):
            values["gripper_shuts_at"] = end
        self._add_frames([own for name, own in in_urdf.items() if name not in (gripper, *grippers)])
        for name, own in in_urdf.items():
            self._add_limits(name, urdf.joints[own])
        speeds = values.keys() - self._given.keys()
        if slow := ", ".join(name for name in joints if f"joint.{name}.max_velocity" in speeds):
            self._warn(f"its velocity limits slow {slow}; joint.<name>.max_velocity overrides them")
        for tag in urdf.root.findall("ros2_control/joint"):
            own, position = tag.get("name", ""), tag.find("command_interface[@name='position']")
            if own in set(in_urdf.values()) - set(self._driven) and position is None:
                self._warn(f"{own} has no position command interface, which the governor needs")
        used = {id(t): t for own, t in self._driven.items() if own in in_urdf.values()}
        with reading(urdf.label):
            self._add_transmissions(list(used.values()))
            read_settings({**values, "gripper_joint": ""})
        return Layer(values, [f"{urdf.label}: {warning}" for warning in self._layer.warnings])

    def _transmission_of_each_joint(self) -> dict[str, UrdfTransmission]:
        """Index the transmissions by joint. ros2_control's form wins: ROS 2 reads no other."""
        urdf, driven = self._urdf, dict[str, UrdfTransmission]()
        movable = {name for name, joint in urdf.joints.items() if joint.kind in ONE_AXIS}
        for new in sorted(urdf.transmissions, key=lambda t: t.form is ROS1):
            if movable.isdisjoint(new.gearing.joints):
                self._warn(f"{new.label} drives no movable joint, and is left out")
            for joint in filter(movable.__contains__, new.gearing.joints):
                old = driven.setdefault(joint, new)
                if old.gearing != new.gearing and old.form is new.form:
                    raise FileError(urdf.label, f"{old.label} and {new.label} both drive {joint}")
                if old.gearing != new.gearing and not new.gearing.is_identity:
                    self._warn(f"{new.label} gives way to the one under <ros2_control>")
        return driven

    def _commanded_joints(self) -> list[str]:
        urdf, joints = self._urdf, []
        for name, joint in urdf.joints.items():
            why, transmission = joint.dependence, self._driven.get(name)
            if urdf.transmissions and not (why or transmission):
                why = "has no transmission, so it is passive; list it in joints if it is not"
            if transmission and transmission.is_unusable and not why:
                why = f"has {transmission.label}, of an unknown kind ({transmission.gearing.kind})"
            if not why:
                joints.append(name)
            elif joint.kind != "fixed":
                self._warn(f"{name} is left out: it {why}")
        if not joints:
            raise FileError(urdf.label, f"has no joint to command; {self._layer.warnings[-1]}")
        if len(joints) > MAX_JOINTS:
            remedy = f"list at most {MAX_JOINTS} in joints"
            raise FileError(urdf.label, f"has {len(joints)} joints to command; {remedy}")
        return joints

    def _add_frames(self, arm: list[str]) -> None:
        usual, joints = (Settings.base_frame, Settings.tool_frame), self._urdf.joints
        if frames := usual if set(usual) <= link_names(joints) else find_frames(joints, arm):
            self._values["base_frame"], self._values["tool_frame"] = frames
            if not is_tool(frames[1]) and "tool_frame" not in self._top:
                self._warn(
                    "no link is named like a tool, so poses and the workspace take the origin of"
                    f" link {frames[1]} for it; set tool_frame if that is wrong"
                )

    def _add_limits(self, name: str, joint: Joint) -> None:
        # An end that limits nothing stays unset, so that it is reported as missing.
        lower, upper = joint.limits or (-NO_LIMIT, NO_LIMIT)
        if lower > -NO_LIMIT:
            self._layer.set_limit(name, "min_position", lower)
        if upper < NO_LIMIT:
            self._layer.set_limit(name, "max_position", upper)
        if lower == upper:
            self._warn(f"{joint.name} cannot move: both of its limits are {lower:g}")
        # A URDF's speed only ever lowers the usual one: a higher figure is seldom measured.
        if 0.0 < joint.velocity < SERVO_VELOCITY:
            common = None if name == self.gripper else self._top.get("max_joint_velocity")
            speed = min(joint.velocity, common or SERVO_VELOCITY)
            self._values[f"joint.{name}.max_velocity"] = speed
        if joint.kind == "prismatic":
            self._warn(f"{joint.name} is prismatic: for it, read every limit in rad as metres")
        if joint.dependence:
            self._warn(f"{joint.name} {joint.dependence}, yet it is in joints, to be commanded")

    def _add_transmissions(self, used: list[UrdfTransmission]) -> None:
        given, names = self._given, one_to_one(self.joints, self._urdf.joints)
        geared = [t for t in used if not t.gearing.is_identity]
        if by_hardware := bool(geared) and all(t.applied_by_hardware for t in geared):
            self._values["apply_transmissions"] = False
        pairs = (value for key, value in given.items() if key.startswith("transmission."))
        recoupled = {str(j) for pair in pairs if isinstance(pair, list | tuple) for j in pair}
        for t in used:
            self._layer.warnings += [f"{t.label}: {doubt}" for doubt in t.doubts]
            members = [names.get(joint, "") for joint in t.gearing.joints]
            is_recoupled = not recoupled.isdisjoint(members)
            if t.gearing.kind not in KINDS:
                unknown = f"{t.label} is of an unknown kind ({t.gearing.kind})"
                self._warn(f"{unknown}, and the governor does not apply it")
                described = all(f"joint.{name}.reduction" in given for name in members if name)
                applied = given.get("apply_transmissions", True)
                if t.is_unusable and applied and not (described or is_recoupled):
                    raise ValueError(f"{unknown}; give each joint's reduction yourself")
            elif t in geared and t.applied_by_hardware and not by_hardware:
                self._warn(f"{t.label} is left to {t.plugin}, which applies it")
            elif all(members):
                stands = not is_recoupled or f"transmission.{t.name}.joints" in given
                self._add_gearing(t, members, couple=stands and t.gearing.kind != "simple")
            elif not t.applied_by_hardware:
                raise ValueError(f"{t.label} needs each of its joints in joints, once")

    def _add_gearing(self, t: UrdfTransmission, members: list[str], couple: bool) -> None:
        values, gearing = self._values, t.gearing
        for name, gear, offset in zip(members, gearing.reductions, gearing.offsets, strict=True):
            own = {"reduction": abs(gear), "offset": offset, "reversed": gear < 0}
            values |= {f"joint.{name}.{key}": value for key, value in own.items()}
        if couple:
            is_free = t.name and f"transmission.{t.name}.kind" not in values
            prefix = f"transmission.{t.name if is_free else '_'.join(members)}."
            values |= {f"{prefix}kind": gearing.kind, f"{prefix}joints": members}
            for number, reduction in enumerate(gearing.actuator_reductions, 1):
                values[f"{prefix}actuator{number}_reduction"] = reduction
