"""A simulated follower that stands where an arm and its controllers would.

It takes the governor's parameters, and so has the kinds of controller that the governor expects.
"""

import math
import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from rcl_interfaces.msg import SetParametersResult
from rclpy.action import ActionServer  # type: ignore[attr-defined]
from rclpy.node import Node
from rclpy.parameter import Parameter as RosParameter
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray
from trajectory_msgs.msg import JointTrajectory

from so101_governor.core.errors import ParameterError
from so101_governor.core.parameters import Parameter
from so101_governor.core.references.plan import Spline, Waypoint
from so101_governor.core.settings import NO_LIMIT
from so101_governor.loader import load_config
from so101_governor.model.servo import SimulatedArm
from so101_governor.model.text import nearest
from so101_governor.model.values import coerce
from so101_governor.ros.controllers import ENDPOINTS, Controller, action_type, controllers
from so101_governor.ros.messages import CONTROLLER, FEEDBACK, LATCHED, RELIABLE, seconds
from so101_governor.ros.parameters import declare, overrides
from so101_governor.ros.runtime import every, ros_session, ros_time, spin

RATE, LEADER_RATE = 100.0, 30.0  # Hz
SWING, SWING_TIME, FLIP = 0.6, 4.0, 1.75  # rad, s, rad
_ANYWHERE = (-NO_LIMIT, NO_LIMIT)
PER_JOINT = {
    "start.{}": Parameter(0.0, "Where the joint starts.", "rad", _ANYWHERE, live=False),
    "obstacle.{}.min": Parameter(-NO_LIMIT, "An obstacle below the joint.", "rad", _ANYWHERE),
    "obstacle.{}.max": Parameter(NO_LIMIT, "An obstacle above the joint.", "rad", _ANYWHERE),
}
JOINTS = Parameter((), "The controller's joints, in its order.", live=False)
JOINT = Parameter("", "The controller's joint.", live=False)
Write = Callable[[Mapping[int, float]], None]  # sends the servos new goals, by their index


class SimulatedController:
    """Gives a node the parameter and the topic or action of a ros2_control controller."""

    def __init__(self, node: Node, controller: Controller, write: Write) -> None:
        self._node, self._controller, self._write = node, controller, write
        self._dropped_out = False
        self._trajectory: Spline | None = None
        self._started_at = 0.0
        self._measured = [0.0] * len(controller.joints)
        kind, endpoint = controller.kind, controller.endpoint
        if controller.is_action:
            if not (action := action_type(kind)):
                raise ParameterError(f"{kind} needs {ENDPOINTS[kind][1]}; install control_msgs")
            declare(node, "joint", JOINT, controller.joints[0])
            self._answer = action.Result(reached_goal=True)
            ActionServer(node, action, node.resolve_topic_name(endpoint), self._on_goal)
            return
        declare(node, "joints", JOINTS, controller.joints)
        if kind == "forward":
            node.create_subscription(Float64MultiArray, endpoint, self._on_array, RELIABLE)
        else:
            node.create_subscription(JointTrajectory, endpoint, self._on_trajectory, RELIABLE)

    def update(self, measured: Sequence[float]) -> None:
        """Take the measured arm, and play a trajectory on."""
        self._measured = [measured[i] for i in self._controller.places]
        self._play()

    def _on_array(self, message: Float64MultiArray) -> None:
        count = len(self._controller.joints)
        if len(message.data) != count and not self._dropped_out:
            self._dropped_out = True
            self._node.get_logger().error(
                f"got {len(message.data)} values for {count} joints: deactivated, as the real"
                " controller would be. Restart it to go on"
            )
        if not self._dropped_out:
            self._command(message.data)

    def _on_trajectory(self, message: JointTrajectory) -> None:
        joints, names, points = self._controller.joints, list(message.joint_names), message.points
        now, stamp = ros_time(self._node), seconds(message.header.stamp)
        times = [(stamp - now if stamp else 0.0) + seconds(p.time_from_start) for p in points]
        if sorted(names) != sorted(joints) or any(len(p.positions) != len(names) for p in points):
            problem = f"it must give the positions of {', '.join(joints)}"
        elif not times or times[-1] < 0.0 or times != sorted(set(times)):
            problem = "it needs points, whose times rise and have not all passed"
        else:
            rows = ([point.positions[names.index(name)] for name in joints] for point in points)
            waypoints = list(map(Waypoint, times, rows))
            start = [Waypoint(0.0, self._measured)] if times[0] > 0.0 else []
            self._trajectory, self._started_at = Spline(start + waypoints), now
            self._play()
            return
        log = self._node.get_logger()
        log.error(f"trajectory refused, as the real controller would: {problem}")

    def _on_goal(self, handle: Any) -> Any:
        position = handle.request.command.position
        self._command([position] if isinstance(position, float) else position)
        handle.succeed()
        return self._answer

    def _play(self) -> None:
        if trajectory := self._trajectory:
            elapsed = ros_time(self._node) - self._started_at
            self._command(trajectory.at(elapsed))
            if elapsed >= trajectory.end:
                self._trajectory = None

    def _command(self, positions: Sequence[float]) -> None:
        if all(map(math.isfinite, positions)):
            self._write(dict(zip(self._controller.places, positions, strict=False)))


class SimulatedFollower(Node):
    """The arm and its controller. It adds parameters of its own to the governor's."""

    def __init__(self, given: Mapping[str, object]) -> None:
        own = {name for name in given if name.startswith(("start.", "obstacle."))}
        self._config = load_config({name: given[name] for name in given.keys() - own})
        self._joints = self._config.settings.joints
        arm, *rest = controllers(self._config.settings)
        super().__init__(arm.name)
        self._own = {
            pattern.format(joint): definition
            for joint in self._joints
            for pattern, definition in PER_JOINT.items()
        }
        for name in own - self._own.keys():
            hint = nearest(name, self._own)
            raise ParameterError(f"{name} is no parameter; did you mean {hint}?")
        for name, definition in self._own.items():
            value = coerce(definition, name, given.get(name, definition.default))
            declare(self, name, definition, value)
        for warning in self._config.warnings:
            self.get_logger().warning(warning)

        self._goals = self._to_motor(self._values("start.{}"))
        self._arm = SimulatedArm(self._goals, self._now())
        self._place_obstacles()
        # A rule on the command line that renames this node must not rename the gripper's too.
        own_nodes = (Node(c.name, cli_args=["--ros-args", "-r", f"__node:={c.name}"]) for c in rest)
        self.nodes = [self, *own_nodes]  # one for each controller
        pairs = zip(self.nodes, [arm, *rest], strict=True)
        self._controllers = [SimulatedController(*pair, self._write) for pair in pairs]
        self._states = self.create_publisher(JointState, FEEDBACK, LATCHED)
        every(self, 1 / RATE, self.tick)

    def add_leader(self) -> None:
        """Command the governor to swing the first joint, with a flip in every second swing."""
        publisher = self.create_publisher(JointState, "so101_governor/joint_command", RELIABLE)
        first, *others = self._values("start.{}")

        def send() -> None:
            phase = self._now() % (2 * SWING_TIME) / SWING_TIME
            position = first + SWING * math.sin(math.tau * phase) - FLIP * (1.7 < phase < 1.85)
            message = JointState(name=self._joints, position=[position, *others])
            message.header.stamp = self.get_clock().now().to_msg()
            publisher.publish(message)

        every(self, 1 / LEADER_RATE, send)

    def tick(self) -> None:
        """Publish the measured joints as the broadcaster does: sorted by name, with NaN effort."""
        positions = self._arm.advance(self._now())
        for controller in self._controllers:
            controller.update(positions)
        names, measured = zip(*sorted(zip(self._joints, positions, strict=True)), strict=True)
        message = JointState(name=names, position=measured, effort=[math.nan] * len(names))
        message.header.stamp = self.get_clock().now().to_msg()
        self._states.publish(message)

    def set_parameters_atomically(
        self, parameter_list: Sequence[RosParameter]
    ) -> SetParametersResult:
        """Move the obstacles. Nothing else changes while the follower runs."""
        changes = []
        try:
            for parameter in parameter_list:
                name, definition = parameter.name, self._own.get(parameter.name)
                if definition is None or not definition.live:
                    raise ParameterError(f"{name} cannot change; only obstacle.<joint>.* can")
                changes.append(RosParameter(name, value=coerce(definition, name, parameter.value)))
        except ParameterError as error:
            return SetParametersResult(successful=False, reason=str(error))
        result = super().set_parameters_atomically(changes)
        self._place_obstacles()
        return result

    def _write(self, goals: Mapping[int, float]) -> None:
        self._goals = [goals.get(i, goal) for i, goal in enumerate(self._goals)]
        self._arm.command(self._goals, self._now())

    def _place_obstacles(self) -> None:
        """Confine each motor to what it covers while the joints stay between their obstacles."""
        low, high = self._values("obstacle.{}.min"), self._values("obstacle.{}.max")
        lowest = self._to_motor(low)
        reach = [[motor, motor] for motor in lowest]
        for i in range(len(low)):  # the map is linear, so each joint's share adds
            moved = self._to_motor([*low[:i], high[i], *low[i + 1 :]])
            for bounds, motor, before in zip(reach, moved, lowest, strict=True):
                bounds[motor > before] += motor - before
        self._arm.obstacles = {i: (least, most) for i, (least, most) in enumerate(reach)}

    def _values(self, pattern: str) -> list[float]:
        return [self.get_parameter(pattern.format(joint)).value for joint in self._joints]

    def _to_motor(self, positions: list[float]) -> list[float]:
        transmission = self._config.transmission
        return transmission.to_motor(positions) if transmission else positions

    def _now(self) -> float:
        return ros_time(self) if self.get_parameter("use_sim_time").value else time.monotonic()


def run(ros_args: Sequence[str], leader: bool = False) -> None:
    """Run the follower until SIGINT or SIGTERM."""
    with ros_session(ros_args) as finished:
        # The parameters decide the node's name, and only a node can read them.
        reader = Node(CONTROLLER, start_parameter_services=False, enable_rosout=False)
        given = overrides(reader)
        reader.destroy_node()
        node = SimulatedFollower(given)
        if leader:
            node.add_leader()
        try:
            spin(finished, *node.nodes)
        finally:
            for each in node.nodes:
                each.destroy_node()
