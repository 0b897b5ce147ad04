"""From named values, as a parameter file gives them, to checked `Settings`."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from so101_governor.core.errors import ParameterError
from so101_governor.core.parameters import definitions
from so101_governor.core.settings import (
    SERVO_VELOCITY,
    UNMODELLED_VELOCITY,
    Box,
    ContactSettings,
    Coupling,
    Floor,
    JointSettings,
    OtherArmSettings,
    Settings,
    WorkspaceSettings,
)
from so101_governor.model.text import nearest
from so101_governor.model.values import read_group

# ROS declares these on every node, and writes them into a dump of its parameters.
ROS_PARAMETERS = ("use_sim_time", "start_type_description_service", "qos_overrides.")
# Stored files may hold these. What they set is now done by another rule, with no parameter.
RETIRED = ("load_time",)
# Lets a step limit equal velocity * max_dt, although the product is rounded.
ROUNDING = 1e-9


def read_settings(given: Mapping[str, object]) -> Settings:
    """Check `given`, whose keys are full names such as `joint.gripper.max_velocity`.

    Names that are no parameter are passed over; `misspellings` reports them.

    Raises:
        ParameterError: For the first value that is not allowed.
    """
    top = read_group(Settings, given)
    plain = Settings(**top)
    if plain.gripper_joint not in plain.joints and "gripper_joint" not in top:
        top["gripper_joint"] = ""  # a controller without the gripper need not say so twice
    # The default speed gives way to a narrow reject band, which must stay outside it.
    outside = plain.reject_joint_velocity, plain.reject_max_step / plain.max_dt, SERVO_VELOCITY
    top.setdefault("max_joint_velocity", max(min(filter(None, outside)), UNMODELLED_VELOCITY))
    plain = Settings(**top)

    def joint(name: str) -> JointSettings:
        velocity = SERVO_VELOCITY if name == plain.gripper_joint else plain.max_joint_velocity
        own = read_group(JointSettings, given, f"joint.{name}.")
        return JointSettings(**{"max_velocity": velocity, **own})

    settings = Settings(
        **top,
        joint={name: joint(name) for name in plain.joints},
        transmission={
            name: Coupling(**read_group(Coupling, given, f"transmission.{name}."))
            for name in _group_names(given, "transmission.", Coupling)
        },
        contact=ContactSettings(**read_group(ContactSettings, given, "contact.")),
        other_arm=OtherArmSettings(**read_group(OtherArmSettings, given, "other_arm.")),
        workspace=WorkspaceSettings(**read_group(WorkspaceSettings, given, "workspace.")),
        floor=Floor(**read_group(Floor, given, "workspace.floor.")),
        keep_in=Box(**read_group(Box, given, "workspace.keep_in.")),
        keep_out={
            name: Box(**read_group(Box, given, f"workspace.keep_out.{name}."))
            for name in _group_names(given, "workspace.keep_out.", Box)
        },
    )
    for check in (_band_conflicts, _joint_conflicts, _coupling_conflicts, _box_conflicts):
        for conflict in check(settings):
            raise ParameterError(conflict)
    return settings


def unknown_names(names: Iterable[str], settings: Settings) -> list[str]:
    """Return those of `names` that are neither the governor's parameters nor ROS's own."""
    real = {*settings.definitions(), *RETIRED}
    return [name for name in names if name not in real and not name.startswith(ROS_PARAMETERS)]


def meant(name: str, settings: Settings) -> str:
    """Return the parameter whose name is most like `name`."""
    examples = definitions(Coupling, "transmission.<name>.")
    examples |= definitions(Box, "workspace.keep_out.<name>.")
    return nearest(name, settings.definitions() | examples)


def misspellings(names: Iterable[str], settings: Settings) -> list[str]:
    """Return a warning, with the nearest real name, for each of `names` that is no parameter."""
    return [
        f"{name} is not a parameter and is ignored; did you mean {meant(name, settings)}?"
        for name in unknown_names(names, settings)
    ]


def idle_limits(s: Settings) -> list[str]:
    """Return a warning for each limit that another one keeps from ever acting."""
    warnings = []
    own = [s.joint[s.joints[i]].max_velocity for i in s.arm_indices]
    if own and min(own) > s.max_joint_velocity:
        warnings.append(
            f"max_joint_velocity ({s.max_joint_velocity:g}) limits nothing: each joint has a higher"
            " joint.<name>.max_velocity of its own"
        )
    return warnings


def band_conflicts(values: Mapping[str, Any], joint_velocities: Sequence[str]) -> Iterator[str]:
    """Yield a message for each way in which a reject band lies inside its clamp band.

    `values` are the limits by name, of which `joint_velocities` clamp the single joints.
    """
    min_dt, nominal_dt, max_dt = values["min_dt"], values["nominal_dt"], values["max_dt"]
    if not min_dt <= nominal_dt <= max_dt:
        yield (
            f"min_dt, nominal_dt and max_dt are {min_dt:g}, {nominal_dt:g} and {max_dt:g};"
            " each must be at most the next"
        )
    for clamps, velocity, step in (
        (["max_joint_velocity", *joint_velocities], "reject_joint_velocity", "reject_{}_step"),
        (["max_linear_velocity"], "reject_linear_velocity", "reject_{}_linear_step"),
        (["max_angular_velocity"], "reject_angular_velocity", "reject_{}_angular_step"),
    ):
        clamp = max(clamps, key=values.__getitem__)
        least, most = step.format("min"), step.format("max")
        for name, floor, source in (
            (velocity, values[clamp], clamp),
            (most, values[clamp] * max_dt, f"{clamp} * max_dt"),
            (most, values[least] or 0.0, least),
        ):
            if values[name] and values[name] < floor - ROUNDING:
                yield f"{name} is {values[name]:g}; it must be 0 or at least {source} = {floor:g}"


def _group_names(given: Mapping[str, object], prefix: str, group: type) -> list[str]:
    """Return each `<name>` for which `given` holds a `<prefix><name>.<field of group>`."""
    fields = definitions(group)
    parts = (key.removeprefix(prefix).rpartition(".") for key in given if key.startswith(prefix))
    return sorted({name for name, _, field in parts if name and field in fields})


def _band_conflicts(s: Settings) -> Iterator[str]:
    return band_conflicts(s.values(), [f"joint.{s.joints[i]}.max_velocity" for i in s.arm_indices])


def _joint_conflicts(s: Settings) -> Iterator[str]:
    if s.gripper_joint and s.gripper_joint not in s.joints:
        yield (
            f"gripper_joint is {s.gripper_joint!r}; it must be empty or one of "
            + ", ".join(s.joints)
        )
    if s.gripper_controller_type != "none" and not s.gripper_joint:
        yield (
            f"gripper_controller_type is {s.gripper_controller_type}, but there is no gripper;"
            " list it in joints, and name it in gripper_joint"
        )
    inputs: dict[str, str] = {}
    for name, joint in s.joint.items():
        if joint.min_position > joint.max_position:
            yield (
                f"joint.{name}.min_position is {joint.min_position:g}; it must be at most"
                f" joint.{name}.max_position = {joint.max_position:g}"
            )
        if not joint.reduction:
            yield f"joint.{name}.reduction is 0; it must be another number (1 for none)"
        heard_as = joint.input_name or name
        if inputs.setdefault(heard_as, name) != name:
            yield (
                f"joint.{name}.input_name and joint.{inputs[heard_as]}.input_name both come to"
                f" {heard_as!r}; each joint must have its own"
            )


def _coupling_conflicts(s: Settings) -> Iterator[str]:
    free = list(s.joints)
    for name, pair in s.transmission.items():
        if len(pair.joints) != 2 or not set(pair.joints) <= set(free):
            yield (
                f"transmission.{name}.joints is {list(pair.joints)}; it must be two of the joints"
                f" that no other transmission couples: {', '.join(free)}"
            )
        free = [joint for joint in free if joint not in pair.joints]
        for number, reduction in enumerate((pair.actuator1_reduction, pair.actuator2_reduction), 1):
            if not reduction:
                yield (
                    f"transmission.{name}.actuator{number}_reduction is 0;"
                    " it must be another number (1 for none)"
                )


def _box_conflicts(s: Settings) -> Iterator[str]:
    boxes = {f"workspace.keep_out.{name}": (box, 0.0) for name, box in s.keep_out.items()}
    boxes["workspace.keep_in"] = (s.keep_in, 2 * s.keep_in.margin)
    for name, (box, margins) in boxes.items():
        for axis in "xyz":
            low, high = getattr(box, f"{axis}_min"), getattr(box, f"{axis}_max")
            if low + margins >= high:
                room = " by more than twice the margin" if margins else ""
                yield f"{name}.{axis}_min is {low:g}; it must be below {axis}_max = {high:g}{room}"
