"""Looking up one frame in another on tf, without tf2_ros."""

import time
from typing import Any

import rclpy
from rclpy.node import Node
from tf2_msgs.msg import TFMessage

from so101_governor.core.errors import GovernorError
from so101_governor.core.geometry import Pose
from so101_governor.kinematics.frames import seen_from
from so101_governor.ros.messages import LATCHED, hears_everyone
from so101_governor.ros.runtime import ros_session

PATIENCE = 8.0  # s


def look_up(base: str, frame: str) -> Pose:
    """Return where `frame` is in `base`. Raises `GovernorError` if tf does not join the two."""
    links: dict[str, tuple[str, str, Pose]] = {}

    def hear(message: Any) -> None:
        for each in message.transforms:
            p, q = each.transform.translation, each.transform.rotation
            pose = Pose((p.x, p.y, p.z), (q.x, q.y, q.z, q.w))
            links[each.child_frame_id] = each.header.frame_id, each.child_frame_id, pose

    with ros_session([]) as finished:
        node, deadline = Node("_so101_locate"), time.monotonic() + PATIENCE
        node.create_subscription(TFMessage, "/tf_static", hear, LATCHED)
        node.create_subscription(TFMessage, "/tf", hear, hears_everyone(100))
        while time.monotonic() < deadline and not finished.is_set():
            rclpy.spin_once(node, timeout_sec=0.1)
            if pose := seen_from(base, links.values()).get(frame):
                return pose
    heard = ", ".join(sorted({name for *names, _ in links.values() for name in names})) or "none"
    raise GovernorError(f"tf does not join {base} and {frame}; the frames that it has: {heard}")
