"""The input of poses for the tool, and beside them of positions for the gripper."""

import math
from collections.abc import Sequence
from operator import sub

from so101_governor.core.config import Config
from so101_governor.core.decision import Reason, Rejection, Source
from so101_governor.core.geometry import Pose, angle_between, normalised, turn_between
from so101_governor.core.intake.bands import PoseJumps
from so101_governor.core.intake.decoder import Decoder
from so101_governor.core.intake.gate import Frame, Part
from so101_governor.core.intake.input import Input
from so101_governor.core.references.pose import PoseReference
from so101_governor.core.remedies import Remedies

# A pose this near to the tool is a clutch taking hold: one frame of a slow hand.
ANCHOR_DISTANCE = 0.01  # m
ANCHOR_ANGLE = 0.1  # rad


class PoseInput(Input[Pose]):
    """Poses and gripper commands are one source, and each message is a frame."""

    reference: PoseReference

    def __init__(self, config: Config) -> None:
        self._gripped_at = self._posed_at = -math.inf
        super().__init__(Source.POSE, PoseReference(config), config)

    def configure(self, config: Config) -> None:
        """Take new limits. No jump of the orientation is large, as none is a gap."""
        super().configure(config)
        jumps, large = PoseJumps(config.settings), config.settings.max_engage_distance
        position = Part(slice(0, 3), jumps.linear, large, ANCHOR_DISTANCE)
        orientation = Part(slice(3, 6), jumps.angular, 0.0, ANCHOR_ANGLE)
        self.gate.configure(config.settings, _step, jumps.find, [position, orientation])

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
                Reason.NON_FINITE, f"the pose is {(x, y, z)}, {quaternion}; fix the source"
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
        # One sign for each orientation, so that nothing further on can tell q from -q.
        i, j, k, w = unit
        return Pose((x, y, z), unit if (w, i, j, k) > (0.0, 0.0, 0.0, 0.0) else (-i, -j, -k, -w))

    def decode_gripper(self, position: float) -> float:
        """Return the gripper's position from a message, or raise `Rejection`."""
        name = self._settings.gripper_joint
        if not name:
            raise Rejection(Reason.MALFORMED, "there is no gripper to command; set gripper_joint")
        decoder = Decoder({name: self._settings.joint[name]}, [name], None, "send radians")
        return decoder.in_order([position])[0]

    def hear_pose(self, now: float) -> None:
        """Note that a pose has come. After a silence it must engage, gripper commands or not."""
        if now - self._posed_at > self._settings.command_timeout:
            self.reference.halt()
            self.accepted = None
        self._posed_at = now

    def judge(self, frame: Frame[Pose]) -> bool:
        """Apply the gate, except to a jump onto the tool itself, which engages at once.

        A clutch makes such a jump whenever its last target was one that the arm could not meet.
        """
        solution = self.reference.solution
        if solution and not self.gate.steady and self.accepted:
            tool, pose = self.reference.kinematics.tool_pose(solution.positions), frame.wanted
            near = math.dist(tool.position, pose.position) < ANCHOR_DISTANCE
            if near and angle_between(tool.orientation, pose.orientation) < ANCHOR_ANGLE:
                return True
        return super().judge(frame)

    def accept_gripper(self, position: float, now: float) -> None:
        """Make `position` the gripper's target. It has no stamp, so it goes by its arrival."""
        settings = self._settings
        dt = settings.nominal_dt if self.reference.gripper is None else now - self._gripped_at
        self.dt, self._gripped_at = min(max(dt, settings.nominal_dt), settings.max_dt), now
        self.reference.set_gripper(position)

    def gap(self, wanted: Pose, start: Sequence[float], remedies: Remedies) -> str:
        """Say if the position is too far from the tool. Five joints seldom meet an orientation."""
        limit = self._settings.max_engage_distance
        distance = math.dist(wanted.position, self.reference.kinematics.tool_pose(start).position)
        if not 0.0 < limit < distance:
            return ""
        return (
            f"the target is {distance:.3f} m from the tool, and max_engage_distance is {limit:g}."
            f" Anchor the source on {remedies.tool_pose}, or {remedies.engage} to go there slowly"
        )


def _step(before: Pose, after: Pose) -> list[float]:
    turn = turn_between(before.orientation, after.orientation)
    return [*map(sub, after.position, before.position), *turn]
