"""`~/gripper_cmd`, as either of ros2_control's gripper controllers serves it.

The servo has no effort interface, so a goal's effort is ignored, and `max_squeeze` bounds the grip.
"""

import math
from collections.abc import Sequence
from typing import Any

from rclpy.node import Node
from trajectory_msgs.msg import JointTrajectory

from so101_governor.ros.actions.server import Host, Server
from so101_governor.ros.controllers import GRIPPER_ACTIONS
from so101_governor.ros.messages import single_point
from so101_governor.ros.outputs.gripper import action_type
from so101_governor.session.goals import Code, Goal, GripperGoal, Result


class GripperServer(Server):
    """Serves control_msgs/GripperCommand, in joint radians."""

    KIND = GRIPPER_ACTIONS[0]

    def __init__(self, node: Node, host: Host) -> None:
        super().__init__(node, host, action_type(self.KIND), "~/gripper_cmd")

    @property
    def _joint(self) -> str:
        return self._host.governor.config.settings.gripper_joint

    def _trajectory(self, request: Any) -> JointTrajectory:
        return single_point([self._joint], self._positions(request.command))

    def _watch(self, request: Any, now: float) -> Goal:
        return GripperGoal(self._host.governor, [self._joint], now)

    def _feedback(self, goal: Goal) -> Any:
        return self._measured(self._action.Feedback())

    def _result(self, result: Result) -> Any:
        reached = result.code is Code.SUCCESSFUL and not result.stalled
        return self._measured(self._action.Result(stalled=result.stalled, reached_goal=reached))

    def _measured(self, message: Any) -> Any:
        governor = self._host.governor
        measured, index = governor.measured, governor.config.settings.gripper_index
        self._fill(message, measured[index] if measured and index is not None else math.nan)
        return message

    def _positions(self, command: Any) -> Sequence[float]:
        return [command.position]

    def _fill(self, message: Any, position: float) -> None:
        message.position = position


class ParallelGripperServer(GripperServer):
    """Serves control_msgs/ParallelGripperCommand."""

    KIND = GRIPPER_ACTIONS[1]

    def _positions(self, command: Any) -> Sequence[float]:
        return list(command.position)

    def _fill(self, message: Any, position: float) -> None:
        message.state.name, message.state.position = [self._joint], [position]
