"""Parking: a slow way to the pose in which the torque can go off."""

import math
from collections.abc import Sequence

from so101_governor.core.config import Config
from so101_governor.core.geometry import part_of
from so101_governor.core.monitors.tracker import SAG
from so101_governor.core.references.reference import Reference
from so101_governor.core.state import ArmState, Target
from so101_governor.core.token_bucket import CAREFUL_SPEED

MOVING = 0.02  # rad
BRAKING = 2.0  # rad/s^2: half a second from full parking speed
# Parking is over once the command has made no headway for this long, so the arm has caught up too.
PATIENCE = 0.5  # s


class Parking(Reference[None]):
    """Goes along a `way` at up to `CAREFUL_SPEED` a joint, and brakes for its last waypoint."""

    def __init__(
        self, config: Config, way: Sequence[Sequence[float]], home: Sequence[float], at: ArmState
    ) -> None:
        super().__init__(config)
        self.live, self.finished, self._interruption = True, False, ""
        self._waypoints, self._home = list(way), home
        self._headway = at.command, at.time  # where and when the command last made any

    def sample(self, state: ArmState, dt: float, now: float) -> Target | None:
        """Go on, for as long as the command gets anywhere."""
        if math.dist(state.command, self._headway[0]) > MOVING / 2:
            self._headway = state.command, now
        elif now - self._headway[1] >= PATIENCE:
            self.live, self.finished = False, True
        return self.aim(state, dt, now) if self.live else None

    def aim(self, state: ArmState, dt: float, now: float) -> Target:
        """Return the next step along the way."""
        command = state.command
        if len(self._waypoints) > 1 and self._distance(command, self._waypoints[0]) < MOVING:
            self._waypoints.pop(0)
        goal, ahead = self._waypoints[0], self._waypoints[1:]
        distance = self._distance(command, goal)
        left = distance + sum(map(self._distance, self._waypoints, ahead))
        step = min(CAREFUL_SPEED, math.sqrt(2.0 * BRAKING * left)) * dt
        wanted = list(goal) if distance <= step else part_of(command, goal, step / distance)
        if (i := self._settings.gripper_index) is not None:
            wanted[i] = command[i]
        arm = self._settings.arm_indices
        return Target(wanted, dt, now, wanted=goal, in_line=arm, rest=self._home)

    def update(self, *_: object) -> None:
        """Go by the command alone."""

    def interrupt(self, why: str) -> None:
        """Give up. Nobody may be watching by the time that the cause has gone."""
        self.live, self.finished, self._interruption = False, True, why

    def shortfall(self, state: ArmState) -> str:
        """Once it is finished, say why the arm is not at the park position; else return ""."""
        arm, pose = state.measured or state.command, self._waypoints[-1]
        if self._interruption or not self.finished:
            return self._interruption
        # The others wait for a joint that is blocked, so it is the one that stands off its command.
        joints = self._settings.arm_indices
        if short := [i for i in joints if abs(pose[i] - arm[i]) > SAG]:
            i = max(short, key=lambda i: abs(state.command[i] - arm[i]))
            return f"{self._settings.joints[i]} got to {arm[i]:.3f} rad, and not to {pose[i]:.3f}"
        return ""

    def _distance(self, start: Sequence[float], end: Sequence[float]) -> float:
        return max((abs(end[i] - start[i]) for i in self._settings.arm_indices), default=0.0)
