"""The input of poses: the pose bands and inverse kinematics, ahead of the joint path."""

import math
from collections.abc import Sequence

from so101_governor.core.bands import pose_jumps
from so101_governor.core.config import Config, Kinematics
from so101_governor.core.decision import Cause, Clamp, Reason, Rejection, Source
from so101_governor.core.decoder import RANGE_MARGIN
from so101_governor.core.geometry import Pose, angle_between, move_toward, normalised, turn_toward
from so101_governor.core.inputs import Frame, Input
from so101_governor.core.pace import Pace

TOOL = "tool"


class PoseInput(Input[Pose]):
    """Poses for the tool, and beside them positions for the gripper.

    Attributes:
        gripper: The gripper's target; None while it keeps its place.
    """

    def __init__(self, config: Config) -> None:
        self.gripper: float | None = None
        self._target: Pose | None = None  # the accepted pose, until a rejection
        self._banded: Pose | None = None  # how far the pose bands have let it come
        self._aimed_at = self._gripped_at = -math.inf
        self._linear, self._angular = Pace(), Pace()
        super().__init__(Source.POSE, config)

    def configure(self, config: Config) -> None:
        """Take new limits."""
        super().configure(config)
        settings = config.settings
        self._config = config
        self.find_jump = pose_jumps(settings).find
        slowed = settings.engage_velocity / settings.max_joint_velocity
        linear = settings.max_linear_velocity
        self._linear.configure(linear, linear * slowed, settings)
        self._angular.configure(settings.max_angular_velocity, settings.engage_velocity, settings)

    def decode(self, position: Sequence[float], orientation: Sequence[float], frame: str) -> Pose:
        """Return the pose of a message, or raise `Rejection`."""
        if self._config.kinematics is None:
            raise Rejection(Reason.MALFORMED, f"poses cannot be used: {self._config.no_kinematics}")
        if len(position) != 3 or len(orientation) != 4:
            raise Rejection(Reason.MALFORMED, "give a position x, y, z and a quaternion x, y, z, w")
        x, y, z = map(float, position)
        quaternion = tuple(map(float, orientation))
        if not math.isfinite(x + y + z + sum(quaternion)):
            raise Rejection(
                Reason.NON_FINITE, f"the pose is {(x, y, z)}, {quaternion}; mend the source"
            )
        unit = normalised(quaternion)
        if unit is None:
            raise Rejection(Reason.MALFORMED, "the quaternion is zero; no rotation is w = 1")
        if frame and frame != self._settings.base_frame:
            raise Rejection(
                Reason.WRONG_FRAME,
                f"the pose is in {frame!r} and base_frame is {self._settings.base_frame!r};"
                " transform it first, or set base_frame",
            )
        return Pose((x, y, z), unit)

    def decode_gripper(self, position: float) -> float:
        """Return the gripper's position from a message, or raise `Rejection`."""
        name = self._settings.gripper_joint
        if not name:
            raise Rejection(Reason.MALFORMED, "there is no gripper to command; set gripper_joint")
        if not math.isfinite(position):
            raise Rejection(Reason.NON_FINITE, f"{name} is {position}; mend the source")
        low, high = self._settings.joint[name].min_position, self._settings.joint[name].max_position
        if not low - RANGE_MARGIN <= position <= high + RANGE_MARGIN:
            raise Rejection(
                Reason.OUT_OF_RANGE,
                f"{name} is {position:.6g} rad, far outside its limits of {low:.3f} to {high:.3f};"
                " send radians, not degrees, percent or ticks",
            )
        return float(position)

    def accept(self, frame: Frame[Pose]) -> None:
        """Make `frame` the target."""
        super().accept(frame)
        self._target = frame[0]

    def accept_gripper(self, position: float, now: float) -> None:
        """Make `position` the gripper's target. It has no stamp, so it goes by its arrival."""
        settings = self._settings
        dt = settings.nominal_dt if self.gripper is None else now - self._gripped_at
        self.dt = min(max(dt, settings.nominal_dt), settings.max_dt)
        self.gripper, self._gripped_at, self.live = position, now, True

    def halt(self) -> None:
        """Go no further toward the pose, until a pose is accepted."""
        super().halt()
        self._target = None

    def forget(self) -> None:
        """Drop the pose and the gripper's target."""
        super().forget()
        self.gripper = None

    def gap(self, target: Pose, start: Sequence[float]) -> str:
        """Say if the position is too far from the tool. Five joints seldom meet an orientation."""
        limit = self._settings.max_engage_distance
        distance = math.dist(target.position, self._kinematics.tool_pose(start).position)
        if not 0.0 < limit < distance:
            return ""
        return (
            f"the target is {distance:.3f} m from the tool, and max_engage_distance is {limit:g}."
            " Anchor the source on ~/tool_pose, or call ~/engage to go there slowly"
        )

    def engage(self, start: Sequence[float]) -> None:
        """Begin the pose bands, slowly, at the tool."""
        super().engage(start)
        self._banded = self._kinematics.tool_pose(start)
        self.solution = None
        self._aimed_at = math.inf
        self._linear.set_ramp(0.0)
        self._angular.set_ramp(0.0)

    def aim(
        self, command: Sequence[float], dt: float, now: float, clamps: list[Clamp]
    ) -> Sequence[float]:
        """Take the pose through its bands and inverse kinematics."""
        if self._target is not None:
            pose = self._clamp(self._target, dt, now, clamps)
            memory = self.solution.memory if self.solution else None
            self.solution = self._kinematics.solve(command, pose, dt, memory)
            if self.solution.cause:
                clamps.append(Clamp(TOOL, Cause.REACH))
            command = self.solution.positions
        return self.with_gripper(command)

    def with_gripper(self, positions: Sequence[float]) -> Sequence[float]:
        """Return `positions` with the gripper at its target."""
        index = self._settings.gripper_index
        if self.gripper is None or index is None:
            return positions
        return [*positions[:index], self.gripper, *positions[index + 1 :]]

    @property
    def _kinematics(self) -> Kinematics:
        assert self._config.kinematics is not None  # or `decode` had refused
        return self._config.kinematics

    def _clamp(self, target: Pose, dt: float, now: float, clamps: list[Clamp]) -> Pose:
        last, linear, angular = self._banded, self._linear, self._angular
        assert last is not None
        position = move_toward(last.position, target.position, linear.reach(dt, now))
        orientation = target.orientation
        if self._settings.follow_orientation:
            orientation = turn_toward(last.orientation, orientation, angular.reach(dt, now))
            angular.spend(angle_between(last.orientation, orientation), now)
        linear.spend(math.dist(last.position, position), now)
        arrivals = (
            (linear, position is target.position),
            (angular, orientation is target.orientation),
        )
        clamps += dict.fromkeys(Clamp(TOOL, pace.cause) for pace, there in arrivals if not there)
        for pace, there in arrivals:
            pace.advance_ramp(max(0.0, now - self._aimed_at), there)
        self._aimed_at = now
        if self._config.workspace:
            position, boundary = self._config.workspace.slide(last.position, position)
            if boundary:
                clamps.append(Clamp(boundary, Cause.WORKSPACE))
        self._banded = Pose(position, orientation)
        return self._banded
