"""`Settings` as ROS parameters: their declarations, and changes that apply whole or not at all."""

import contextlib
import math
from array import array
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import yaml
from rcl_interfaces.msg import FloatingPointRange, IntegerRange, ParameterDescriptor
from rclpy.node import Node
from rclpy.parameter import Parameter as RosParameter

from so101_governor.core.config import Config
from so101_governor.core.errors import GovernorError, ParameterError
from so101_governor.core.parameters import Parameter, Value, definitions
from so101_governor.core.settings import Box, JointSettings, Settings
from so101_governor.loader import Description
from so101_governor.model.dumps import COMMON
from so101_governor.model.text import nearest
from so101_governor.model.validation import RETIRED, ROS_PARAMETERS
from so101_governor.model.values import allowed, coerce

KEEP_OUT = "workspace.keep_out."


def overrides(node: Node) -> dict[str, object]:
    """Return the values that a node was started with, whether it declares them or not.

    rclpy has no public reader for them, and declaring them all would skip its own type checks.
    """
    return {name: _plain(given) for name, given in node._parameter_overrides.items()}


def declare(node: Node, name: str, definition: Parameter, value: Value) -> None:
    """Declare a parameter with its description, whatever the overrides say."""
    node.declare_parameter(name, _ros(value), _descriptor(definition, value), ignore_override=True)


def _descriptor(definition: Parameter, value: Any) -> ParameterDescriptor:
    """Give a number the range of its usual values, over which rqt lays a hundred notches.

    Any allowed value is taken all the same. One outside that range has none, and so no slider.
    """
    unit = f" [{definition.unit}]" if definition.unit else ""
    descriptor = ParameterDescriptor(
        description=definition.description + unit,
        additional_constraints=allowed(definition)
        + ("" if definition.live else "; it cannot change while the node is active"),
    )
    if definition.bounds:
        (least, most), default = definition.bounds, float(definition.default)  # type: ignore[arg-type]
        low, high = definition.slider or (least, min(4 * default, most) if default > 0 else most)
        if low <= value <= high and isinstance(value, int):
            whole = IntegerRange(from_value=int(low), to_value=int(high), step=1)
            descriptor.integer_range = [whole]
        elif low <= value <= high:
            descriptor.floating_point_range = [FloatingPointRange(from_value=low, to_value=high)]
    return descriptor


class Parameters:
    """Keeps what the user gave apart from what the node shows.

    The node shows every value in force, those derived from the URDF or from `max_joint_velocity`
    too. Only the given ones count as explicit, so the derived ones go on following their sources.
    """

    def __init__(self, node: Node) -> None:
        self._node = node
        self.given = overrides(node)
        self._named: set[str] = set()
        self._description: Description | None = None
        self._declared: dict[str, Parameter] = {}

    def autostart(self) -> bool:
        """Return that one parameter, whatever is wrong with the others."""
        definition = definitions(Settings)["autostart"]
        return bool(coerce(definition, "autostart", self.given.get("autostart", True)))

    def changes(self) -> dict[str, object]:
        """Return the values that were set since the start."""
        started = overrides(self._node)
        return {name: value for name, value in self.given.items() if value != started.get(name)}

    def load(self) -> Config:
        """Read the files, and return the configuration. Raises `GovernorError`."""
        self._description = Description.read(self.given)
        config = self._description.config(self.given)
        self.show(config.settings)
        return config

    def show(self, settings: Settings) -> None:
        """Make the node's parameters those of `settings`."""
        node, wanted = self._node, settings.definitions()
        for name in self._declared.keys() - wanted.keys():
            node.undeclare_parameter(name)
        changes = {}
        for name, value in settings.values().items():
            if name not in self._declared:
                declare(node, name, wanted[name], value)
            elif _plain(node.get_parameter(name)) != _ros(value):
                changes[name] = value
        self._declared = wanted
        self._store(changes)

    def restate(self, names: Iterable[str]) -> None:
        """Announce these parameters' values again, to whoever has asked for others."""
        ours = [self._node.get_parameter(name) for name in names if name in self._declared]
        if ours:
            Node.set_parameters_atomically(self._node, ours)

    def stage(self, request: Sequence[RosParameter]) -> None:
        """Take a change to an unconfigured node, whose values need not yet agree."""
        changes = self._checked(request)
        self.given = {n: v for n, v in (self.given | changes).items() if v is not None}
        self._store({n: v for n, v in changes.items() if n in self._declared and v is not None})
        with contextlib.suppress(GovernorError):  # configure will say so
            self.load()

    def change(self, request: Sequence[RosParameter], config: Config, active: bool) -> Config:
        """Return `config` with a change applied. If that raises, nothing has changed."""
        current = config.settings.values()
        asked = self._checked(request)
        # Loading a dump of the parameters must neither fail nor make derived values explicit.
        changes = {name: _tidy(to) for name, to in asked.items() if to != current.get(name)}
        # But once it has named each arm joint's speed, `Description.merged` must see them all.
        joints = config.settings.joints
        speeds = {f"joint.{joints[i]}.max_velocity" for i in config.settings.arm_indices}
        named = self._named | asked.keys()
        if speeds <= named | self.given.keys():
            restated = (speeds | {COMMON}) & (named - self.given.keys())
            changes = {name: current[name] for name in restated} | changes
            named -= speeds
        fixed = [name for name in changes if not self._definition(name).live]
        if fixed and active:
            raise ParameterError(f"{fixed[0]} cannot change while active; deactivate first")
        description = self._description
        if description is None or fixed:
            description = Description.read(self.given | changes)
        gone = {name for name, value in changes.items() if value is None}
        layers = ({n: v for n, v in c.items() if n not in gone} for c in (self.given, changes))
        given = description.merged(*layers)
        config = description.config(given)
        self.given, self._description, self._named = given, description, named
        self.show(config.settings)
        return config

    def _checked(self, request: Sequence[RosParameter]) -> dict[str, Value | None]:
        """Return the values asked for, with None for each one of a box that is to go."""
        asked: dict[str, Value | None] = {}
        for name, value in ((p.name, _plain(p)) for p in request if p.name not in RETIRED):
            if name.rpartition(".")[0] + "." == KEEP_OUT:
                asked |= _box(name, value)
            else:
                asked[name] = coerce(self._definition(name), name, value)
        return asked

    def _definition(self, name: str) -> Parameter:
        if name in self._declared:
            return self._declared[name]
        group, _, field = name.rpartition(".")
        if group.startswith(KEEP_OUT) and field in definitions(Box):
            return definitions(Box)[field]
        if name in self.given and field in definitions(JointSettings):  # a bad one, being fixed
            return definitions(JointSettings)[field]
        hint = nearest(name, self._declared)
        raise ParameterError(f"{name} is not a parameter; did you mean {hint}?")

    def _store(self, values: Mapping[str, Value]) -> None:
        changes = [RosParameter(name, value=_ros(value)) for name, value in values.items()]
        for change in changes:
            old = self._node.describe_parameter(change.name)  # the very one that rclpy goes by
            new = _descriptor(self._declared[change.name], change.value)
            old.integer_range = new.integer_range
            old.floating_point_range = new.floating_point_range
        if changes:
            Node.set_parameters_atomically(self._node, changes)


def _tidy(value: Value | None) -> Value | None:
    """Rqt's sliders ask for 3.5400000000000005, and its boxes then show only the end of that."""
    if isinstance(value, float) and math.isclose(value, short := round(value, 6), rel_tol=1e-14):
        return short
    return value


def _box(name: str, value: object) -> Mapping[str, Value | None]:
    """Return the parameters of a keep-out box that is given whole, or taken away by no value."""
    fields = definitions(Box, f"{name}.")
    with contextlib.suppress(yaml.YAMLError):  # `ros2 param set` takes [0, 0.1] for text
        value = yaml.safe_load(value) if isinstance(value, str) else value
    if value in (None, []):
        return dict.fromkeys(fields)
    if not (isinstance(value, list) and len(fields) - 1 <= len(value) <= len(fields)):
        raise ParameterError(
            f"{name} is {value!r}; it must be [x_min, x_max, y_min, y_max, z_min, z_max] in metres,"
            " with a margin after those if you like, or [] to remove the box"
        )
    return {key: coerce(fields[key], key, each) for key, each in zip(fields, value, strict=False)}


def is_ours(parameter: RosParameter) -> bool:
    """Whether the governor, and not ROS itself, defines `parameter`."""
    return not parameter.name.startswith(ROS_PARAMETERS)


def _plain(parameter: RosParameter) -> object:
    return list(parameter.value) if isinstance(parameter.value, array) else parameter.value


def _ros(value: Value) -> object:
    return list(value) if isinstance(value, tuple) else value
