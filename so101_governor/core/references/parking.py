"""Parking: a slow way to the pose in which the torque can go off."""

import math
from collections.abc import Sequence

from so101_governor.core.config import Config
from so101_governor.core.geometry import part_of
from so101_governor.core.monitors.tracker import SAG
from so101_governor.core.ramp import CAREFUL_SPEED
from so101_governor.core.references.reference import Reference
from so101_governor.core.settings import NO_LIMIT, Settings
from so101_governor.core.state import ArmState, Target

MOVING = 0.02  # rad
BRAKING = 2.0  # rad/s^2: half a second from full parking speed
# Parking is over once the command has made no headway for this long, so the arm has caught up too.
PATIENCE = 0.5  # s


def park_pose(settings: Settings, home: Sequence[float]) -> list[float]:
    """Return each `park_position`, or else the joint's place in `home`; empty if one is unknown.

    A parked arm usually lies a little outside its limits, so those give way as far as `home`.
    """
    pose = []
    for i, joint in enumerate(settings.joint.values()):
        lain = home[i : i + 1]
        if joint.park_position == NO_LIMIT and not lain:
            return []
        wanted = lain[0] if joint.park_position == NO_LIMIT else joint.park_position
        low, high = min([joint.min_position, *lain]), max([joint.max_position, *lain])
        pose.append(min(max(wanted, low), high))
    return pose


class Parking(Reference):
    """Goes through its waypoints at up to `CAREFUL_SPEED` a joint, and brakes for the last."""

    def __init__(
        self,
        config: Config,
        start: Sequence[float],
        pose: Sequence[float],
        home: Sequence[float],
        now: float,
    ) -> None:
        super().__init__(config)
        self.live, self.finished, self._interruption = True, False, ""
        self._waypoints = list(config.contact.route(start, pose) if config.contact else [pose])
        self._home = home
        self._headway = start, now  # where and when the command last made any

    def sample(self, state: ArmState, dt: float, now: float) -> Target | None:
        """Return the next step along the way, or None at its end."""
        command = state.command
        if math.dist(command, self._headway[0]) > MOVING / 2:
            self._headway = command, now
        elif now - self._headway[1] >= PATIENCE:
            self.live, self.finished = False, True
            return None
        if len(self._waypoints) > 1 and self._distance(command, self._waypoints[0]) < MOVING:
            self._waypoints.pop(0)
        goal, ahead = self._waypoints[0], self._waypoints[1:]
        distance = self._distance(command, goal)
        left = distance + sum(map(self._distance, self._waypoints, ahead))
        step = min(CAREFUL_SPEED, math.sqrt(2.0 * BRAKING * left)) * dt
        wanted = list(goal) if distance <= step else part_of(command, goal, step / distance)
        if (i := self._settings.gripper_index) is not None:  # what it holds must not stop the arm
            reach = CAREFUL_SPEED * dt
            wanted[i] = min(max(goal[i], command[i] - reach), command[i] + reach)
        return Target(wanted, dt, now, wanted=goal, straight=True, quiet=True, lain=self._home)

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
        for i in self._settings.arm_indices:
            if abs(pose[i] - arm[i]) > SAG:
                name = self._settings.joints[i]
                return f"{name} got to {arm[i]:.3f} rad, and not to {pose[i]:.3f}"
        return ""

    def _distance(self, start: Sequence[float], end: Sequence[float]) -> float:
        return max((abs(end[i] - start[i]) for i in self._settings.arm_indices), default=0.0)
