"""The action servers, by which MoveIt takes the governor for its controllers.

They only translate. A goal becomes a trajectory like any other, and `session/goals.py` decides how
it ends. Their message package, control_msgs, is optional.
"""

from collections.abc import Callable
from importlib.util import find_spec

from rclpy.node import Node

from so101_governor.core.settings import Settings
from so101_governor.ros.actions.server import Host, Server

UNAVAILABLE = (
    "control_msgs is not installed, so there is no ~/follow_joint_trajectory or ~/gripper_cmd;"
    " ~/joint_trajectory works without it"
)
ServerType = Callable[[Node, Host], Server]


class Actions:
    """Serves `~/follow_joint_trajectory` and `~/gripper_cmd`, or says why it cannot."""

    def __init__(self, node: Node, host: Host) -> None:
        self._node, self._host = node, host
        self._servers: dict[ServerType, Server] = {}
        self._available = find_spec("control_msgs") is not None
        if not self._available:
            node.get_logger().info(UNAVAILABLE)

    def configure(self, settings: Settings) -> None:
        """Serve the kind of gripper action that the stack's clients send to its own controller."""
        if not self._available:
            return
        from so101_governor.ros.actions.gripper import GripperServer, ParallelGripperServer
        from so101_governor.ros.actions.trajectory import TrajectoryServer

        wanted: list[ServerType] = [TrajectoryServer]
        if settings.gripper_joint:
            parallel = settings.gripper_controller_type == "parallel_gripper_action"
            wanted.append(ParallelGripperServer if parallel else GripperServer)
        for kind in self._servers.keys() - wanted:
            self._servers.pop(kind).close()
        for kind in wanted:
            if kind not in self._servers:
                self._servers[kind] = kind(self._node, self._host)
