"""The action servers, by which MoveIt takes the governor for its controllers.

They only translate. A goal becomes a trajectory like any other, and a `Goal` decides how it ends.
Their message package, control_msgs, is optional.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from importlib import import_module
from importlib.util import find_spec
from typing import Any

from rclpy.action import ActionServer, CancelResponse  # type: ignore[attr-defined]
from rclpy.node import Node
from rclpy.task import Future
from trajectory_msgs.msg import JointTrajectory

from so101_governor.core.decision import Decision
from so101_governor.ros.controllers import action_type
from so101_governor.ros.messages import duration, seconds, single_point
from so101_governor.ros.runtime import every, run_while
from so101_governor.session import goals
from so101_governor.session.loop import Loop

POLL_PERIOD = 0.02  # s; also that of the feedback
UNAVAILABLE = (
    "control_msgs is not installed, so there is no ~/follow_joint_trajectory or ~/gripper_cmd;"
    " ~/joint_trajectory works without it"
)
Play = Callable[[JointTrajectory], Decision]  # as if it had come on ~/joint_trajectory


class Actions:
    """Serves `~/follow_joint_trajectory` and `~/gripper_cmd`, or says why it cannot."""

    def __init__(self, node: Node, loop: Loop, play: Play) -> None:
        self._node, self._loop, self._play = node, loop, play
        self._gripper: GripperServer | None = None
        if find_spec("control_msgs"):
            action = import_module("control_msgs.action").FollowJointTrajectory
            self._arm = TrajectoryServer(node, loop, play, action)
        else:
            node.get_logger().info(UNAVAILABLE)

    def configure(self) -> None:
        """Serve the kind of gripper action that the stack's clients send to its own controller."""
        settings = self._loop.governor.config.settings
        parallel = settings.gripper_controller_type == "parallel_gripper_action"
        kind = "parallel_gripper_action" if parallel else "gripper_action"
        action = action_type(kind) if settings.gripper_joint else None
        if self._gripper and self._gripper.action is not action:
            self._gripper.close()
            self._gripper = None
        if action and not self._gripper:
            self._gripper = GripperServer(self._node, self._loop, self._play, action)


class Server(ABC):
    """Accepts every goal and aborts the bad ones, because a rejection cannot carry a reason."""

    NAME: str

    def __init__(self, node: Node, loop: Loop, play: Play, action: Any) -> None:
        self.action = action
        self._node, self._loop, self._governor, self._play = node, loop, loop.governor, play
        self._running: list[tuple[Any, goals.Goal, Future]] = []  # handle, judge and result
        self._results: dict[bytes, Future] = {}
        self._timer = every(node, POLL_PERIOD, self._poll)
        self._timer.cancel()
        self._server = ActionServer(
            node,
            action,
            node.resolve_topic_name(self.NAME),  # rcl does not remap the names of actions
            handle_accepted_callback=self._start,
            execute_callback=self._finish,
            cancel_callback=lambda _: CancelResponse.ACCEPT,
        )

    def close(self) -> None:
        """Stop serving."""
        self._server.destroy()
        self._node.destroy_timer(self._timer)

    @abstractmethod
    def _trajectory(self, request: Any) -> JointTrajectory:
        """Return the trajectory that a goal asks for."""

    @abstractmethod
    def _watch(self, request: Any, now: float) -> goals.Goal:
        """Return the judge of a goal whose trajectory has just been accepted."""

    @abstractmethod
    def _feedback(self, goal: goals.Goal) -> Any:
        """Return the feedback message."""

    @abstractmethod
    def _result(self, result: goals.Result) -> Any:
        """Return the result message."""

    def _start(self, handle: Any) -> None:
        trajectory, joints = self._trajectory(handle.request), self._governor.config.settings.joints
        result = self._results[bytes(handle.goal_id.uuid)] = Future()
        if refused := goals.refusal(self._play(trajectory), trajectory.joint_names, joints):
            result.set_result(refused)
        else:
            self._running.append((handle, self._watch(handle.request, self._loop.clock()), result))
            run_while(self._timer, True)
        handle.execute()

    def _poll(self) -> None:
        for handle, goal, future in self._running:
            cancelled = handle.is_cancel_requested
            if result := goals.CANCELLED if cancelled else goal.poll(self._loop.clock()):
                if goal.playback.playing:
                    self._loop.call(self._governor.cancel_trajectory, goal.names)
                future.set_result(result)
            else:
                handle.publish_feedback(self._feedback(goal))
        self._running = [each for each in self._running if not each[-1].done()]
        run_while(self._timer, bool(self._running))

    async def _finish(self, handle: Any) -> Any:
        result = await self._results.pop(bytes(handle.goal_id.uuid))
        if handle.is_cancel_requested:
            handle.canceled()
        elif result.code is goals.Code.SUCCESSFUL:
            handle.succeed()
        else:
            handle.abort()
            self._node.get_logger().warning(f"goal aborted: {result.message}")
        return self._result(result)


class TrajectoryServer(Server):
    """As joint_trajectory_controller's. Of the tolerances, it takes those of position and time."""

    NAME = "~/follow_joint_trajectory"

    def _trajectory(self, request: Any) -> JointTrajectory:
        return request.trajectory

    def _watch(self, request: Any, now: float) -> goals.Goal:
        tolerances = goals.Tolerances(
            {joint.name: joint.position for joint in request.path_tolerance},
            {joint.name: joint.position for joint in request.goal_tolerance},
            seconds(request.goal_time_tolerance),
        )
        return goals.TrajectoryGoal(self._governor, request.trajectory.joint_names, tolerances, now)

    def _feedback(self, goal: goals.Goal) -> Any:
        feedback = self.action.Feedback(joint_names=goal.names)
        feedback.header.stamp = self._node.get_clock().now().to_msg()
        desired, actual = goal.desired, goal.actual
        feedback.desired.positions, feedback.actual.positions = desired, actual
        feedback.error.positions = [to - at for to, at in zip(desired, actual, strict=True)]
        feedback.desired.time_from_start = duration(goal.playback.elapsed)
        return feedback

    def _result(self, result: goals.Result) -> Any:
        return self.action.Result(error_code=int(result.code), error_string=result.message)


class GripperServer(Server):
    """As either of ros2_control's gripper controllers', in joint radians.

    The servo has no effort interface, so a goal's effort is ignored: `max_squeeze` bounds the grip.
    """

    NAME = "~/gripper_cmd"

    def _trajectory(self, request: Any) -> JointTrajectory:
        asked, joint = request.command.position, self._governor.config.settings.gripper_joint
        return single_point([joint], [asked] if isinstance(asked, float) else asked)

    def _watch(self, request: Any, now: float) -> goals.Goal:
        joint = self._governor.config.settings.gripper_joint
        return goals.GripperGoal(self._governor, [joint], now)

    def _feedback(self, goal: goals.Goal) -> Any:
        return self._with_position(self.action.Feedback())

    def _result(self, result: goals.Result) -> Any:
        reached = result.code is goals.Code.SUCCESSFUL and not result.stalled
        return self._with_position(self.action.Result(stalled=result.stalled, reached_goal=reached))

    def _with_position(self, message: Any) -> Any:
        settings, measured = self._governor.config.settings, self._governor.measured
        index = settings.gripper_index
        position = measured[index] if measured and index is not None else math.nan
        if hasattr(message, "state"):  # a parallel gripper's
            message.state.name, message.state.position = [settings.gripper_joint], [position]
        else:
            message.position = position
        return message
