"""The reference of the pose input: the tool's speed limits, and then inverse kinematics."""

import math
from collections.abc import Sequence

from so101_governor.core.config import TOOL, Allowance, Config, Kinematics
from so101_governor.core.decision import Cause, Clamp, Solution
from so101_governor.core.geometry import Pose, angle_between, move_toward, part_of, turn_toward
from so101_governor.core.references.reference import Reference
from so101_governor.core.state import ArmState, Target
from so101_governor.core.token_bucket import TokenBuckets

# What is left of a joint's step at the lead limit: next to nothing, yet a speed to scale by.
LEAST_STEP = 1e-9  # rad
FORESIGHT = 10.0  # steps
LINEAR, ANGULAR = range(2)  # the tool's two token buckets


class PoseReference(Reference[Pose]):
    """Turns a pose into one step of the joints, and adds the gripper's target.

    It tells the solver how far each joint may go, so as to ask for no step that the joint limits
    would bend by clamping some joints and not others.
    """

    def __init__(self, config: Config) -> None:
        self.gripper: float | None = None  # its target; None while it keeps its place
        self._banded = Pose((0.0, 0.0, 0.0), (0.0, 0.0, 0.0, 1.0))  # how far the pose has come
        self._aimed_at = -math.inf
        self._buckets = TokenBuckets(2)
        super().__init__(config)

    def configure(self, config: Config) -> None:
        """Take new limits. The tool starts as much slower than its limit as a joint does."""
        super().configure(config)
        self.solution = None  # what it remembers was true of other limits
        s = config.settings
        slow = s.max_linear_velocity * (s.engage_velocity / s.max_joint_velocity)
        speeds = (slow, s.max_linear_velocity), (s.engage_velocity, s.max_angular_velocity)
        self._buckets.configure(s, speeds)

    @property
    def kinematics(self) -> Kinematics:
        """The arm's chain. Without one, no pose is accepted."""
        assert self._config.kinematics is not None
        return self._config.kinematics

    def set_gripper(self, position: float) -> None:
        """Take the gripper's target. It joins an interpolation that is under way."""
        self.gripper, self.live, self.finished = position, True, False
        if self.spreading_to:
            self.spreading_to = self._with_gripper(self.spreading_to)

    def restart(self, start: Sequence[float]) -> None:
        """Begin at the tool, slowly."""
        self._banded = self.kinematics.tool_pose(start)
        self.solution = None
        self._aimed_at = math.inf
        self._buckets.engage((LINEAR, ANGULAR))

    def forget(self) -> None:
        """Drop the pose and the gripper's target."""
        super().forget()
        self.gripper = None

    def sample(self, state: ArmState, dt: float, now: float) -> Target | None:
        """Go on, but not toward a pose that has timed out while gripper commands kept coming."""
        if now - self._set_at > self._settings.command_timeout:
            self._wanted, self.spreading_to = None, ()
        return super().sample(state, dt, now)

    def aim_gripper(self, state: ArmState, dt: float, now: float) -> Target:
        """Return the target for a step of the gripper alone."""
        goal = self._with_gripper(state.command)
        return Target(goal, dt, now, pending=self._settings.arm_indices)

    def aim(self, state: ArmState, dt: float, now: float) -> Target:
        """Take the pose through the tool's limits and inverse kinematics."""
        if (wanted := self._wanted) is None:  # if a pose was dropped, the arm has not arrived
            target = self.aim_gripper(state, dt, now)
            return target if self._set_at > -math.inf else target._replace(pending=())
        settings, joints = self._settings, state.buckets.reaches(dt, now)
        if settings.output_rate:  # the ticks drain the buckets, so a frame goes by speed alone
            joints = [speed * dt for speed in state.buckets.speeds]
        if gain := settings.max_joint_acceleration * dt:
            speeds = zip(joints, state.momentum(now), strict=True)
            joints = [min(most, (abs(speed) + gain) * dt) for most, speed in speeds]
        if settings.gripper_index is not None:
            joints[settings.gripper_index] = math.inf  # not the solver's
        allowance = Allowance(dt, joints, *self._buckets.reaches(dt, now))
        clamps: list[Clamp] = []
        last, pose = self._banded, self._band(wanted, allowance, clamps)
        solution = self._solve(state, pose, allowance, clamps)

        # A tool that lags behind the pose catches up out of the same bucket.
        moved = max(math.dist(last.position, pose.position), solution.travel)
        turned = angle_between(last.orientation, pose.orientation) * settings.follow_orientation
        elapsed, self._aimed_at = max(0.0, now - self._aimed_at), now
        there = Clamp(TOOL, Cause.ENGAGE) not in clamps, pose.orientation is wanted.orientation
        self._buckets.drain((moved, turned), now)
        self._buckets.advance(elapsed, there)
        self._banded, self.solution = pose, solution
        goal = bound_for = self._with_gripper(solution.positions)
        if solution.slowed_by and solution.travel:  # to first order, the rest of the way
            onward = min(solution.position_error / solution.travel, FORESIGHT)
            bound_for = self._with_gripper(part_of(state.command, solution.positions, 1.0 + onward))
        clamps = list(dict.fromkeys(clamps))
        return Target(goal, dt, now, clamps, beyond=bound_for, in_line=settings.arm_indices)

    def _with_gripper(self, positions: Sequence[float]) -> Sequence[float]:
        index = self._settings.gripper_index
        if self.gripper is None or index is None:
            return positions
        return [*positions[:index], self.gripper, *positions[index + 1 :]]

    def _band(self, target: Pose, allowance: Allowance, clamps: list[Clamp]) -> Pose:
        """Return how far toward `target` the boundaries and the clamp band let the pose come."""
        last, goal, orientation = self._banded, target.position, target.orientation
        if self._config.workspace:
            # Sliding comes first, or a hand far under the table would spend its speed on depth.
            goal, boundary = self._config.workspace.slide(last.position, goal)
            if boundary:
                clamps.append(Clamp(boundary, Cause.WORKSPACE))
        position = move_toward(last.position, goal, allowance.linear)
        if position is not goal:
            clamps.append(Clamp(TOOL, self._buckets.causes[LINEAR]))
        if self._settings.follow_orientation:
            orientation = turn_toward(last.orientation, orientation, allowance.angular)
            if orientation is not target.orientation:
                clamps.append(Clamp(TOOL, self._buckets.causes[ANGULAR]))
        return Pose(position, orientation)

    def _solve(
        self, state: ArmState, pose: Pose, allowance: Allowance, clamps: list[Clamp]
    ) -> Solution:
        """Return a step toward `pose`, and add the limits that act on it to `clamps`."""
        command, memory = state.command, self.solution.memory if self.solution else None
        solution = self.kinematics.solve(command, pose, allowance, memory)
        leads = {  # how far each joint may go that this would take too far ahead of the arm
            i: max(high - command[i] if to > high else command[i] - low, LEAST_STEP)
            for i, (low, high, cause) in state.leads.items()
            if cause is Cause.LEAD
            and not min(low, command[i]) <= (to := solution.positions[i]) <= max(high, command[i])
        }
        if leads:
            joints = [leads.get(i, most) for i, most in enumerate(allowance.joints)]
            allowance = allowance._replace(joints=joints)
            solution = self.kinematics.solve(command, pose, allowance, memory)
        if solution.boundary:
            clamps.append(Clamp(solution.boundary, Cause.WORKSPACE))
        elif solution.cause:
            clamps.append(Clamp(TOOL, Cause.REACH))
        if solution.slowed_by == TOOL:
            clamps.append(Clamp(TOOL, self._buckets.causes[LINEAR]))
        elif solution.slowed_by:
            index = self._settings.joints.index(solution.slowed_by)
            cause = Cause.LEAD if index in leads else state.buckets.causes[index]
            clamps.append(Clamp(solution.slowed_by, cause))
        return solution
