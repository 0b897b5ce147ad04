"""What the action servers share: the life of a goal, on the node's one thread."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

from rclpy.action import ActionServer, CancelResponse  # type: ignore[attr-defined]
from rclpy.node import Node
from rclpy.task import Future
from trajectory_msgs.msg import JointTrajectory

from so101_governor.core.decision import Decision
from so101_governor.core.governor import Governor
from so101_governor.ros.inputs import TRAJECTORY
from so101_governor.ros.runtime import every, run_while
from so101_governor.session.goals import CANCELLED, Code, Goal, Result, refusal

POLL_PERIOD = 0.02  # s; also that of the feedback


class Host(Protocol):
    """What a server needs of the relay."""

    governor: Governor

    def clock(self) -> float:
        """Return the receiver's time, in seconds."""

    def command(self, role: str, message: Any) -> Decision:
        """Treat `message` as if it had come on the input `role`."""

    def request(self, entry: Callable[..., Decision], *arguments: Any) -> Decision:
        """Call one of the governor's entries now, and act on its decision."""


class Running(NamedTuple):
    """A goal that has no result yet."""

    handle: Any
    goal: Goal
    result: Future


class Server(ABC):
    """Accepts every goal and aborts the bad ones, because a rejection cannot carry a reason."""

    def __init__(self, node: Node, host: Host, action: Any, name: str) -> None:
        self._node, self._host, self._action = node, host, action
        self._running: list[Running] = []
        self._timer = every(node, POLL_PERIOD, self._poll)
        self._timer.cancel()
        self._server = ActionServer(
            node,
            action,
            node.resolve_topic_name(name),  # rcl does not remap the names of actions
            handle_accepted_callback=self._start,
            execute_callback=self._finish,
            cancel_callback=lambda _: CancelResponse.ACCEPT,
        )
        self._results: dict[bytes, Future] = {}

    def close(self) -> None:
        """Stop serving."""
        self._server.destroy()
        self._node.destroy_timer(self._timer)

    @abstractmethod
    def _trajectory(self, request: Any) -> JointTrajectory:
        """Return the trajectory that a goal asks for."""

    @abstractmethod
    def _watch(self, request: Any, now: float) -> Goal:
        """Return the judge of a goal whose trajectory has just been accepted."""

    @abstractmethod
    def _feedback(self, goal: Goal) -> Any:
        """Return the feedback message."""

    @abstractmethod
    def _result(self, result: Result) -> Any:
        """Return the result message."""

    def _start(self, handle: Any) -> None:
        host, trajectory = self._host, self._trajectory(handle.request)
        result = self._results[bytes(handle.goal_id.uuid)] = Future()
        decision = host.command(TRAJECTORY, trajectory)
        joints = host.governor.config.settings.joints
        if refused := refusal(decision, trajectory.joint_names, joints):
            result.set_result(refused)
        else:
            self._running.append(Running(handle, self._watch(handle.request, host.clock()), result))
            run_while(self._timer, True)
        handle.execute()

    def _poll(self) -> None:
        host = self._host
        for handle, goal, future in self._running:
            if result := CANCELLED if handle.is_cancel_requested else goal.poll(host.clock()):
                if goal.playback.playing:
                    host.request(host.governor.cancel_trajectory, goal.names)
                future.set_result(result)
            else:
                handle.publish_feedback(self._feedback(goal))
        self._running = [each for each in self._running if not each.result.done()]
        run_while(self._timer, bool(self._running))

    async def _finish(self, handle: Any) -> Any:
        result = await self._results.pop(bytes(handle.goal_id.uuid))
        if handle.is_cancel_requested:
            handle.canceled()
        elif result.code is Code.SUCCESSFUL:
            handle.succeed()
        else:
            handle.abort()
            self._node.get_logger().warning(f"goal aborted: {result.message}")
        return self._result(result)
