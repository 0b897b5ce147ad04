"""What the nodes share: topic names, qualities of service, endpoints and conversions."""

from array import array
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from builtin_interfaces.msg import Duration, Time
from geometry_msgs.msg import PoseStamped
from rclpy.node import Node
from rclpy.publisher import Publisher
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.subscription import Subscription
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from so101_governor.core.geometry import Pose

try:
    from rclpy.event_handler import PublisherEventCallbacks, SubscriptionEventCallbacks
except ImportError:  # Humble
    from rclpy.qos_event import PublisherEventCallbacks, SubscriptionEventCallbacks

# What the middleware knows of a message, such as its sequence number. Humble tells nothing.
Info = Mapping[str, Any]
HAS_INFO = hasattr(Subscription, "CallbackType")

CONTROLLER = "forward_position_controller"
COMMANDS = f"{CONTROLLER}/commands"
FEEDBACK = "joint_states"
# The hidden service by which a launch that ends has the arm parked. The next start forgets that.
PARK_ON_EXIT = "_park_on_exit"

RELIABLE = QoSProfile(depth=10)
LATCHED = QoSProfile(depth=10, durability=DurabilityPolicy.TRANSIENT_LOCAL)
LATEST = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)


def hears_everyone(depth: int) -> QoSProfile:
    """Return the one QoS that matches every publisher. Being volatile, it gets no old samples."""
    return QoSProfile(depth=depth, reliability=ReliabilityPolicy.BEST_EFFORT)


def advertise(node: Node, kind: type, topic: str, qos: QoSProfile | int) -> Publisher:
    """Return a publisher without rclpy's default event handlers.

    They only log, and its executor would gather them anew for each message. `checks/wiring.py`
    reports the same faults in the status.
    """
    events = PublisherEventCallbacks(use_default_callbacks=False)
    return node.create_publisher(kind, topic, qos, event_callbacks=events)


def subscribe(
    node: Node, kind: type, topic: str, callback: Callable[[Any], None], qos: QoSProfile | int
) -> Subscription:
    """Return a subscription that calls `callback(message)`, likewise without them."""
    events = SubscriptionEventCallbacks(use_default_callbacks=False)
    return node.create_subscription(kind, topic, callback, qos, event_callbacks=events)


def with_info(callback: Callable[[Any, Info], object]) -> Any:
    """Adapt `callback(message, info)` for a subscription."""
    if HAS_INFO:
        return lambda message, info: callback(message, info)
    return lambda message: callback(message, {})


def seconds(stamp: Time | Duration) -> float:
    """Return a header stamp or a duration in seconds."""
    return float(stamp.sec + stamp.nanosec * 1e-9)


def duration(span: float) -> Duration:
    """Return so many seconds as a message."""
    sec, nanosec = divmod(round(span * 1e9), 10**9)
    return Duration(sec=sec, nanosec=nanosec)


def stamp_at(nanoseconds: int) -> Time:
    """Return the header stamp for a time in nanoseconds."""
    sec, nanosec = divmod(nanoseconds, 10**9)
    return Time(sec=min(sec, 2**31 - 1), nanosec=nanosec)


def single_point(names: Sequence[str], positions: Sequence[float]) -> JointTrajectory:
    """Return the trajectory that has these joints at these positions at once."""
    point = JointTrajectoryPoint(positions=array("d", positions))
    return JointTrajectory(joint_names=list(names), points=[point])


def pose_message(pose: Pose, frame_id: str, stamp: Time) -> PoseStamped:
    """Return `pose` as a message."""
    message = PoseStamped()
    message.header.frame_id, message.header.stamp = frame_id, stamp
    p, q = message.pose.position, message.pose.orientation
    p.x, p.y, p.z = map(float, pose.position)
    q.x, q.y, q.z, q.w = map(float, pose.orientation)
    return message
