"""The topics for plots and recordings: each command as joints and as a pose, and the tool."""

from array import array
from typing import Any

from builtin_interfaces.msg import Time
from geometry_msgs.msg import PoseStamped
from rclpy.node import Node
from sensor_msgs.msg import JointState

from so101_governor.core.decision import Decision, State
from so101_governor.core.governor import Governor
from so101_governor.ros.endpoints import advertise
from so101_governor.ros.messages import RELIABLE, pose_message, stamp_at
from so101_governor.ros.runtime import every, run_while

TOOL_PERIOD = 0.02  # s


class Monitors:
    """Publishes `~/governed_joints`, `~/governed_pose` and `~/tool_pose` while they are heard.

    Attributes:
        prefixed: Whether poses name the base frame under the node's namespace, as the bring-up's
            TF tree does: `left/base_link`.
    """

    def __init__(self, node: Node, governor: Governor) -> None:
        self.prefixed = False
        self._prefix = f"{node.get_namespace()}/".lstrip("/")
        self._node = node
        self._governor = governor
        self._joints = advertise(node, JointState, "~/governed_joints", 100)
        self._pose = advertise(node, PoseStamped, "~/governed_pose", 100)
        self._tool = advertise(node, PoseStamped, "~/tool_pose", RELIABLE)
        self._tool_timer = every(node, TOOL_PERIOD, self._show_tool)
        self._input: tuple[Any, float] = None, 0.0

    @property
    def frame(self) -> str:
        """The base frame's name in what is published."""
        return self._prefix * self.prefixed + self._governor.config.settings.base_frame

    def strip_prefix(self, message: Any) -> None:
        """Give a pose that names the base frame under the namespace the governor's name for it."""
        base = self._governor.config.settings.base_frame
        if isinstance(message, PoseStamped) and message.header.frame_id == self._prefix + base:
            message.header.frame_id = base

    def accepted(self, message: Any, now: float) -> None:
        """Note the frame whose stamp later commands go by."""
        self._input = message, now

    def send(self, decision: Decision, now: float) -> None:
        """Show a command in joint space and as a pose."""
        config, positions = self._governor.config, decision.positions
        if positions is None:
            return
        if self._joints.get_subscription_count():
            message = JointState(name=list(config.settings.joints), position=array("d", positions))
            message.header.stamp = self._stamp(now)
            self._joints.publish(message)
        if config.kinematics and self._pose.get_subscription_count():
            pose = config.kinematics.tool_pose(positions)
            self._pose.publish(pose_message(pose, self.frame, self._stamp(now)))

    def poll(self) -> None:
        """Notice whether anyone listens to the tool's pose."""
        run_while(self._tool_timer, self._tool.get_subscription_count() > 0)

    def _show_tool(self) -> None:
        if self._governor.state is not State.INACTIVE and (pose := self._governor.tool_pose()):
            self._tool.publish(
                pose_message(pose, self.frame, self._node.get_clock().now().to_msg())
            )

    def _stamp(self, now: float) -> Time:
        """The input's stamp, run on for a step between frames; our own time if it has none."""
        message, arrival = self._input
        # A trajectory's stamp is when it starts, not when it was made.
        stamp = message.header.stamp if isinstance(message, JointState | PoseStamped) else None
        if stamp is None or not (stamp.sec or stamp.nanosec):
            return self._node.get_clock().now().to_msg()
        return stamp_at(stamp.sec * 10**9 + stamp.nanosec + round((now - arrival) * 1e9))
