"""`~/follow_joint_trajectory`, as joint_trajectory_controller serves it."""

from typing import Any

from control_msgs.action import FollowJointTrajectory
from rclpy.node import Node
from trajectory_msgs.msg import JointTrajectory

from so101_governor.ros.actions.server import Host, Server
from so101_governor.ros.messages import duration, seconds
from so101_governor.session.goals import Goal, Result, Tolerances, TrajectoryGoal


class TrajectoryServer(Server):
    """Of a goal's tolerances, it takes those of position and of time."""

    def __init__(self, node: Node, host: Host) -> None:
        super().__init__(node, host, FollowJointTrajectory, "~/follow_joint_trajectory")

    def _trajectory(self, request: Any) -> JointTrajectory:
        return request.trajectory

    def _watch(self, request: Any, now: float) -> Goal:
        tolerances = Tolerances(
            {joint.name: joint.position for joint in request.path_tolerance},
            {joint.name: joint.position for joint in request.goal_tolerance},
            seconds(request.goal_time_tolerance),
        )
        return TrajectoryGoal(self._host.governor, request.trajectory.joint_names, tolerances, now)

    def _feedback(self, goal: Goal) -> Any:
        feedback = FollowJointTrajectory.Feedback(joint_names=goal.names)
        feedback.header.stamp = self._node.get_clock().now().to_msg()
        desired, actual = goal.desired, goal.actual
        feedback.desired.positions, feedback.actual.positions = desired, actual
        feedback.error.positions = [to - at for to, at in zip(desired, actual, strict=True)]
        feedback.desired.time_from_start = duration(goal.playback.elapsed)
        return feedback

    def _result(self, result: Result) -> Any:
        return FollowJointTrajectory.Result(
            error_code=int(result.code), error_string=result.message
        )
