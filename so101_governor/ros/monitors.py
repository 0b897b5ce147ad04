"""The topics for plots and recordings: what was asked, sent and measured, and the counts."""

from array import array
from collections.abc import Sequence
from typing import Any

from builtin_interfaces.msg import Time
from geometry_msgs.msg import PoseStamped
from rclpy.node import Node
from rclpy.publisher import Publisher
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray, MultiArrayDimension, UInt8

from so101_governor.core.decision import Band, Decision, State
from so101_governor.core.geometry import Pose
from so101_governor.ros.messages import RELIABLE, advertise, pose_message, stamp_at
from so101_governor.ros.runtime import every, run_while
from so101_governor.session.session import Session

TOOL_PERIOD = 0.02  # s


class Monitors:
    """Publishes each only while someone listens."""

    def __init__(self, node: Node, session: Session) -> None:
        # Whether poses name the base frame as the bring-up's TF tree does: `left/base_link`.
        self.prefixed = False
        self._prefix = f"{node.get_namespace()}/".lstrip("/")
        self._node = node
        self._session, self._governor = session, session.governor
        self._asked, self._sent, self._measured = (
            advertise(node, JointState, f"~/{name}_joints", 100)
            for name in ("asked", "governed", "measured")
        )
        self._band = advertise(node, UInt8, "~/band", 100)
        self._counts = advertise(node, Float64MultiArray, "~/counts", RELIABLE)
        self._pose = advertise(node, PoseStamped, "~/governed_pose", 100)
        self._tool = advertise(node, PoseStamped, "~/tool_pose", RELIABLE)
        self._tool_timer = every(node, TOOL_PERIOD, self._show_tool)
        self.input: tuple[Any, float] = None, 0.0  # the last accepted frame, and its arrival

    @property
    def frame(self) -> str:
        """The base frame's name in what is published."""
        return self._prefix * self.prefixed + self._governor.config.settings.base_frame

    def strip_prefix(self, message: Any) -> None:
        """Give a pose that names the base frame under the namespace the governor's name for it."""
        base = self._governor.config.settings.base_frame
        if isinstance(message, PoseStamped) and message.header.frame_id == self._prefix + base:
            message.header.frame_id = base

    def send(self, decision: Decision, now: float) -> None:
        """Show what was asked, what became of it, and the command as joints and as a pose."""
        kinematics, positions = self._governor.config.kinematics, decision.positions
        if decision.asked and not isinstance(decision.asked, Pose):
            self._show(self._asked, decision.asked, now)
        if decision.band and self._band.get_subscription_count():
            self._band.publish(UInt8(data=list(Band).index(decision.band)))
        if positions:
            self._show(self._sent, positions, now)
        if positions and kinematics and self._pose.get_subscription_count():
            pose = kinematics.tool_pose(positions)
            self._pose.publish(pose_message(pose, self.frame, self._stamp(now)))

    def measured(self, now: float) -> None:
        """Show the measured arm, as the governor believes it."""
        if measured := self._governor.measured:
            self._show(self._measured, measured, now)

    def poll(self) -> None:
        """Show the counts, and notice whether anyone listens to the tool's pose."""
        run_while(self._tool_timer, self._tool.get_subscription_count() > 0)
        if self._counts.get_subscription_count():
            counts = self._session.tally.totals()
            message = Float64MultiArray(data=array("d", counts.values()))
            message.layout.dim = [MultiArrayDimension(label=" ".join(counts), size=len(counts))]
            self._counts.publish(message)

    def _show(self, publisher: Publisher, positions: Sequence[float], now: float) -> None:
        if publisher.get_subscription_count():
            names = list(self._governor.config.settings.joints)
            message = JointState(name=names, position=array("d", positions))
            message.header.stamp = self._stamp(now)
            publisher.publish(message)

    def _show_tool(self) -> None:
        if self._governor.state is not State.INACTIVE and (pose := self._governor.tool_pose()):
            stamp = self._node.get_clock().now().to_msg()
            self._tool.publish(pose_message(pose, self.frame, stamp))

    def _stamp(self, now: float) -> Time:
        """The input's stamp, run on for a step between frames; our own time if it has none."""
        message, arrival = self.input
        # A trajectory's stamp is when it starts, not when it was made.
        stamp = message.header.stamp if isinstance(message, JointState | PoseStamped) else None
        if stamp is None or not (stamp.sec or stamp.nanosec):
            return self._node.get_clock().now().to_msg()
        return stamp_at(stamp.sec * 10**9 + stamp.nanosec + round((now - arrival) * 1e9))
