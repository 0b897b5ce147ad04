"""When an action's goal has succeeded or failed: the logic of the action servers, without ROS.

A goal is a trajectory that someone waits for. It only watches the `Governor`. The rules are those
of ros2_control's controllers.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from enum import IntEnum
from typing import NamedTuple

from so101_governor.core.decision import Decision, Reason, Source, State
from so101_governor.core.governor import Governor
from so101_governor.core.monitors.tracker import GROWING, PRESSING, SAG
from so101_governor.core.references.playback import Outcome

# Unless a goal says otherwise, the arm must come as near as a loaded servo does, within the time
# that one needs to make up `max_lead`, with room to spare.
GOAL_TOLERANCE = SAG  # rad
GOAL_TIME_TOLERANCE = 2.0  # s
# Joints that keep within three encoder ticks for this long have stopped. The driver's own
# velocities are wrong, so they cannot say.
STILL = 0.005  # rad
STOPPED_TIME = 0.1  # s
ARRIVED = 0.02  # rad: for the gripper, and for a command that a limit has cut short
GRIPPER_STALL_TIME = 1.0  # s, as the gripper controllers' stall_timeout
# Any other state ends a goal, even one that only waits for the arm to settle.
UNDISTURBED = (State.GAP, State.STALLED, State.HOLDING, State.IDLE, State.ENGAGING, State.FOLLOWING)


class Code(IntEnum):
    """How a goal ended, numbered as in control_msgs/FollowJointTrajectory."""

    SUCCESSFUL = 0
    INVALID_GOAL = -1
    INVALID_JOINTS = -2
    OLD_HEADER_TIMESTAMP = -3
    PATH_TOLERANCE_VIOLATED = -4
    GOAL_TOLERANCE_VIOLATED = -5


class Result(NamedTuple):
    """The end of a goal. A gripper that has `stalled` stands against something."""

    code: Code
    message: str
    stalled: bool = False


CANCELLED = Result(Code.SUCCESSFUL, "cancelled")  # the action's status tells it from a success


class Tolerances(NamedTuple):
    """How far joints may be from the trajectory, in rad by name, and how late, in seconds.

    As in control_msgs/JointTolerance, 0 asks for the default and a negative number for no limit.
    """

    path: Mapping[str, float]
    goal: Mapping[str, float]
    goal_time: float = 0.0


def refusal(decision: Decision, names: Sequence[str], joints: Sequence[str]) -> Result | None:
    """Return the result of a goal for `names`, if `decision` rejected its trajectory."""
    if decision.reason is None:
        return None
    code = Code.OLD_HEADER_TIMESTAMP if decision.reason is Reason.STALE else Code.INVALID_GOAL
    if not set(names) <= set(joints):
        code = Code.INVALID_JOINTS
    return Result(code, f"{decision.reason}: {decision.message}")


class Goal(ABC):
    """Watches the trajectory for `names` that `governor` has just accepted. Poll it often."""

    def __init__(self, governor: Governor, names: Sequence[str], now: float) -> None:
        self._governor = governor
        self._joints = governor.config.settings.joints
        index = self._joints.index(names[0])
        self.playback = next(each for each in governor.playbacks if index in each.joints)
        self._stood, self._since = self.actual, now

    @property
    def names(self) -> list[str]:
        """The joints that it moves, in the order of `desired` and `actual`."""
        return [self._joints[i] for i in self.playback.desired]

    @property
    def desired(self) -> list[float]:
        """Where the trajectory has them now."""
        return list(self.playback.desired.values())

    @property
    def actual(self) -> list[float]:
        """Where they are. Without feedback, the arm is taken to obey."""
        measured = self._governor.measured
        return [measured[i] if measured else at for i, at in self.playback.desired.items()]

    @abstractmethod
    def poll(self, now: float) -> Result | None:
        """Return the result, once there is one. Then cancel the trajectory, if it still plays."""

    def _failure(self) -> Result | None:
        """Return why the trajectory will not be played to its end, if it will not."""
        governor, outcome = self._governor, self.playback.outcome
        status = f"{governor.state}: {governor.explain()}"
        if outcome is Outcome.BLOCKED:
            stall = f"; {status}" if governor.state is State.STALLED else ""
            return Result(
                Code.PATH_TOLERANCE_VIOLATED, f"held at a limit: {self.playback.obstacle}{stall}"
            )
        if outcome is Outcome.CANCELLED:
            return Result(Code.INVALID_GOAL, "its trajectory was cancelled")
        if (owner := governor.notes().owner) not in (None, Source.TRAJECTORY):
            return Result(Code.PATH_TOLERANCE_VIOLATED, f"the {owner} input has taken the arm")
        if outcome is Outcome.INTERRUPTED or governor.state not in UNDISTURBED:
            return Result(Code.PATH_TOLERANCE_VIOLATED, status)
        if self.playback not in governor.playbacks:
            return Result(Code.INVALID_GOAL, "preempted by a new trajectory")
        return None

    def _standing_for(self, now: float) -> float:
        """Return for how long the joints have stood still since the trajectory ended."""
        actual = self.actual
        moved = any(abs(at - was) > STILL for at, was in zip(actual, self._stood, strict=False))
        if moved or self.playback.playing:
            self._stood, self._since = actual, now
        return now - self._since


class TrajectoryGoal(Goal):
    """Succeeds once the arm has stopped within its tolerance of the last point."""

    def __init__(
        self, governor: Governor, names: Sequence[str], tolerances: Tolerances, now: float
    ) -> None:
        super().__init__(governor, names, now)
        self._tolerances = tolerances
        self._played_at = now

    def poll(self, now: float) -> Result | None:
        """Hold the arm to the path tolerance while it plays, and to the goal's after."""
        if failure := self._failure():
            return failure
        tolerances, standing = self._tolerances, self._standing_for(now)
        if self.playback.playing:
            self._played_at = now
            strayed = self._violation(tolerances.path, self.actual, math.inf)
            return Result(Code.PATH_TOLERANCE_VIOLATED, strayed) if strayed else None
        command = self._governor.command
        if cut := self._violation(
            tolerances.goal, [command[i] for i in self.playback.desired], ARRIVED
        ):
            return Result(
                Code.GOAL_TOLERANCE_VIOLATED, f"cut short by a limit or an obstacle: {cut}"
            )
        short = self._violation(tolerances.goal, self.actual, GOAL_TOLERANCE)
        overdue = now - self._played_at > _resolve(tolerances.goal_time, GOAL_TIME_TOLERANCE)
        # A joint that is further off carries a load, or is blocked and will soon be backed off.
        unsure = self._violation(tolerances.goal, self.actual, PRESSING)
        wait = self._governor.config.settings.stall_time + GROWING if unsure else STOPPED_TIME
        if not short and (overdue or standing >= wait):
            return Result(Code.SUCCESSFUL, "the goal is reached")
        return Result(Code.GOAL_TOLERANCE_VIOLATED, short) if overdue else None

    def _violation(
        self, tolerances: Mapping[str, float], positions: Sequence[float], default: float
    ) -> str:
        gripper = self._governor.config.settings.gripper_joint
        for name, desired, actual in zip(self.names, self.desired, positions, strict=True):
            # A gripper is meant to stop short, on whatever it holds.
            most = _resolve(tolerances.get(name, 0.0), math.inf if name == gripper else default)
            if abs(desired - actual) > most:
                return (
                    f"{name} is at {actual:.3f} rad and should be at {desired:.3f}; its tolerance"
                    f" is {most:g}"
                )
        return ""


class GripperGoal(Goal):
    """Succeeds once the gripper is at its position, or has shut on something."""

    def poll(self, now: float) -> Result | None:
        """Wait for the gripper to arrive or to stand still."""
        if failure := self._failure():
            return failure
        standing = self._standing_for(now)
        if not self.playback.playing and math.dist(self.desired, self.actual) <= ARRIVED:
            return Result(Code.SUCCESSFUL, "the goal is reached")
        if standing < GRIPPER_STALL_TIME:
            return None
        left = self.desired[0] - self.actual[0]
        shuts = {"lower": left < 0.0, "upper": left > 0.0, "unknown": True}
        if shuts[self._governor.config.settings.gripper_shuts_at] or abs(left) <= PRESSING:
            return Result(Code.SUCCESSFUL, "the gripper has stopped short", stalled=True)
        message = f"cut short by a limit or an obstacle: it opened only to {self.actual[0]:.3f} rad"
        return Result(Code.GOAL_TOLERANCE_VIOLATED, message, stalled=True)


def _resolve(tolerance: float, default: float) -> float:
    return tolerance if tolerance > 0.0 else math.inf if tolerance < 0.0 else default
