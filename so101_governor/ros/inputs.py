"""The command topics: for each, its message type and the `Governor` entry that judges it.

A new input is one function and one row of `INPUTS`.
"""

import time
from collections.abc import Callable
from typing import Any

from geometry_msgs.msg import PoseStamped
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64, Float64MultiArray
from trajectory_msgs.msg import JointTrajectory

from so101_governor.core.decision import Band, Decision, Reason
from so101_governor.core.governor import Governor
from so101_governor.ros.messages import HAS_INFO, Info, seconds

# Room for a whole network burst, so that each of its frames is judged and counted. Where the time
# of arrival is not known, only a short queue bounds the delay.
COMMAND_QUEUE = 1000 if HAS_INFO else 10
# Takes the governor, the message, the receiver's clock, and the ROS time if stamps go by that.
Govern = Callable[[Governor, Any, float, float | None], Decision]


def _joints(governor: Governor, message: JointState, now: float, wall: float | None) -> Decision:
    stamp = seconds(message.header.stamp)
    return governor.joint_command(message.name, message.position, stamp, now, wall)


def _pose(governor: Governor, message: PoseStamped, now: float, wall: float | None) -> Decision:
    header, p, q = message.header, message.pose.position, message.pose.orientation
    pose = (p.x, p.y, p.z), (q.x, q.y, q.z, q.w), header.frame_id
    return governor.pose_command(*pose, seconds(header.stamp), now, wall)


def _array(governor: Governor, message: Float64MultiArray, now: float, _: object) -> Decision:
    return governor.array_command(message.data, now)


def _gripper(governor: Governor, message: Float64, now: float, _: object) -> Decision:
    return governor.gripper_command(message.data, now)


def _trajectory(
    governor: Governor, message: JointTrajectory, now: float, wall: float | None
) -> Decision:
    points = [(seconds(p.time_from_start), p.positions, p.velocities) for p in message.points]
    stamp = seconds(message.header.stamp)
    return governor.trajectory_command(message.joint_names, points, stamp, now, wall)


TRAJECTORY = "joint_trajectory"
INPUTS: dict[str, tuple[type, Govern]] = {
    "joint_command": (JointState, _joints),
    "array_command": (Float64MultiArray, _array),
    "pose_command": (PoseStamped, _pose),
    "gripper_command": (Float64, _gripper),
    TRAJECTORY: (JointTrajectory, _trajectory),
}


def overdue(governor: Governor, info: Info) -> Decision | None:
    """Reject a command that has waited longer than `max_age` in the node's queue, as under load.

    Stamps cannot tell: a backlog that lasts looks like a step of the sender's clock, and arrays
    have none. Played all the same, it would move the arm seconds after its source did.
    """
    limit, arrival = governor.config.settings.max_age, info.get("received_timestamp")
    if not (limit and arrival) or (waited := time.time() - arrival * 1e-9) <= limit:
        return None
    message = (
        f"the frame waited {waited:.3f} s for this node, and max_age is {limit:g} s; free some CPU"
        " on this machine, or publish less often"
    )
    return Decision(band=Band.REJECTED, reason=Reason.STALE, message=message, state=governor.state)
