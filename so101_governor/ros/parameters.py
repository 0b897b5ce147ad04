"""`Settings` as ROS parameters: their declarations, and changes that apply whole or not at all."""

import contextlib
from array import array
from collections.abc import Mapping, Sequence

from rcl_interfaces.msg import FloatingPointRange, IntegerRange, ParameterDescriptor
from rclpy.node import Node
from rclpy.parameter import Parameter as RosParameter

from so101_governor.core.config import Config
from so101_governor.core.errors import GovernorError, ParameterError, nearest
from so101_governor.core.parameters import Parameter, Value, definitions
from so101_governor.core.settings import Box, JointSettings, Settings
from so101_governor.core.validation import RETIRED, ROS_PARAMETERS
from so101_governor.loader import Description
from so101_governor.model.dumps import COMMON


def overrides(node: Node) -> dict[str, object]:
    """Return the values that a node was started with, whether it declares them or not.

    rclpy has no public reader for them, and declaring them all would skip its own type checks.
    """
    return {name: _plain(given) for name, given in node._parameter_overrides.items()}


def declare(node: Node, name: str, definition: Parameter, value: Value) -> None:
    """Declare a parameter with its description and range, whatever the overrides say."""
    unit = f" [{definition.unit}]" if definition.unit else ""
    descriptor = ParameterDescriptor(
        description=definition.description + unit,
        additional_constraints=definition.allowed
        + ("" if definition.live else "; it cannot change while the node is active"),
    )
    if definition.bounds and isinstance(definition.default, int):
        low, high = map(int, definition.bounds)
        descriptor.integer_range = [IntegerRange(from_value=low, to_value=high, step=1)]
    elif definition.bounds:
        least, most = definition.bounds
        descriptor.floating_point_range = [FloatingPointRange(from_value=least, to_value=most)]
    node.declare_parameter(name, _ros(value), descriptor, ignore_override=True)


class Parameters:
    """Keeps what the user gave apart from what the node shows.

    The node shows every value in force, those derived from the URDF or from `max_joint_velocity`
    too. Only the given ones count as explicit, so the derived ones go on following their sources.
    """

    def __init__(self, node: Node) -> None:
        self._node = node
        self._given = overrides(node)
        self._named: set[str] = set()
        self._description: Description | None = None
        self._declared: dict[str, Parameter] = {}

    def autostart(self) -> bool:
        """Return that one parameter, whatever is wrong with the others."""
        definition = definitions(Settings)["autostart"]
        return bool(definition.coerce("autostart", self._given.get("autostart", True)))

    def is_given(self, name: str) -> bool:
        """Whether the user has set this parameter."""
        return name in self._given

    def changes(self) -> dict[str, object]:
        """Return the values that were set since the start."""
        started = overrides(self._node)
        return {name: value for name, value in self._given.items() if value != started.get(name)}

    def load(self) -> Config:
        """Read the files, and return the configuration. Raises `GovernorError`."""
        self._description = Description.read(self._given)
        config = self._description.config(self._given)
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

    def stage(self, request: Sequence[RosParameter]) -> None:
        """Take a change to an unconfigured node, whose values need not yet agree."""
        changes = self._checked(request)
        self._given |= changes
        self._store({name: value for name, value in changes.items() if name in self._declared})
        with contextlib.suppress(GovernorError):  # configure will say so
            self.load()

    def change(self, request: Sequence[RosParameter], config: Config, active: bool) -> Config:
        """Return `config` with a change applied. If that raises, nothing has changed."""
        current = config.settings.values()
        asked = self._checked(request)
        # Loading a dump of the parameters must neither fail nor make derived values explicit.
        changes = {name: value for name, value in asked.items() if value != current.get(name)}
        # But once it has named each arm joint's speed, `Description.merged` must see them all.
        joints = config.settings.joints
        speeds = {f"joint.{joints[i]}.max_velocity" for i in config.settings.arm_indices}
        named = self._named | asked.keys()
        if speeds <= named | self._given.keys():
            restated = (speeds | {COMMON}) & (named - self._given.keys())
            changes = {name: current[name] for name in restated} | changes
            named -= speeds
        fixed = [name for name in changes if not self._definition(name).live]
        if fixed and active:
            raise ParameterError(f"{fixed[0]} cannot change while active; deactivate first")
        description = self._description
        if description is None or fixed:
            description = Description.read(self._given | changes)
        given = description.merged(self._given, changes)
        config = description.config(given)
        self._given, self._description, self._named = given, description, named
        self.show(config.settings)
        return config

    def _checked(self, request: Sequence[RosParameter]) -> dict[str, Value]:
        known = [p for p in request if p.name not in RETIRED]
        return {p.name: self._definition(p.name).coerce(p.name, _plain(p)) for p in known}

    def _definition(self, name: str) -> Parameter:
        if name in self._declared:
            return self._declared[name]
        group, _, field = name.rpartition(".")
        if group.startswith("workspace.keep_out.") and field in definitions(Box):
            raise ParameterError(f"there is no {group}; a new box belongs in the parameter file")
        if name in self._given and field in definitions(JointSettings):  # a bad one, being fixed
            return definitions(JointSettings)[field]
        hint = nearest(name, self._declared)
        raise ParameterError(f"{name} is not a parameter; did you mean {hint}?")

    def _store(self, values: Mapping[str, Value]) -> None:
        if values:
            changes = [RosParameter(name, value=_ros(value)) for name, value in values.items()]
            Node.set_parameters_atomically(self._node, changes)


def is_ours(parameter: RosParameter) -> bool:
    """Whether the governor, and not ROS itself, defines `parameter`."""
    return not parameter.name.startswith(ROS_PARAMETERS)


def _plain(parameter: RosParameter) -> object:
    return list(parameter.value) if isinstance(parameter.value, array) else parameter.value


def _ros(value: Value) -> object:
    return list(value) if isinstance(value, tuple) else value
