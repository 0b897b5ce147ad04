"""Escaping a local minimum, and avoiding one, by heading for a posture instead of the target."""

import math

from so101_governor.core.config import Allowance
from so101_governor.core.geometry import Pose
from so101_governor.kinematics.ik.convergence import Rest
from so101_governor.kinematics.ik.descent import MET, Descent, Limits, Posture
from so101_governor.kinematics.ik.memory import Memory
from so101_governor.kinematics.ik.restarts import RandomRestarts
from so101_governor.kinematics.ik.scaling import StepScaler

# Most local minima open again as the target moves on. One that lasts this long is walked out of.
PATIENCE = 0.15  # s
# An arm walks at this share of its speed.
WALK = 0.3
# A tool this far from a position that it can reach is late.
LATE = 0.01  # m


class Escape:
    """Leads an arm out of a local minimum, and back from beyond its reach. Both update `memory`."""

    def __init__(self, descent: Descent, scaler: StepScaler, turning: bool) -> None:
        self._reach = descent.structure.reach
        self._restarts = RandomRestarts(descent)
        self._scaler = scaler
        self._turning = turning

    def search(self, here: Posture, target: Pose, dt: float, memory: Memory) -> None:
        """Run the restarts for one frame, and start a walk if they have reached the target."""
        too_far = math.dist(target.position, here.frames.points[0]) > self._reach
        if too_far or (memory.search and memory.search.exhausted):
            return
        memory.search = self._restarts.advance(memory.search, here, target, self._turning, dt)
        if memory.search.found > PATIENCE:
            memory.walk, memory.search, memory.reference = memory.search.posture, None, None

    def walk(
        self, here: Posture, target: Pose, allowance: Allowance, limits: Limits, memory: Memory
    ) -> tuple[Posture, str] | None:
        """Return a slow step to the posture found; None if that is off target or blocked."""
        assert memory.walk is not None
        found, error, *_ = self._restarts.follow(memory.walk, target, self._turning)
        goal, memory.walk = self._restarts.adopt(here, found.positions), None
        if error > MET or not self._scaler.is_clear(here, goal):
            memory.search = self._restarts.given_up(here)
            return None
        slow = allowance._replace(joints=[WALK * most for most in allowance.joints])
        end, slowed_by = self._scaler.toward(here, goal, slow, limits, False)
        memory.stuck, memory.converged, memory.rest = False, False, Rest(target)
        memory.front, memory.cause, memory.boundary = -math.inf, "", ""
        if slowed_by:
            memory.walk, memory.cause = goal, "dead end: the arm is changing its posture slowly"
        return end, slowed_by

    def catch_up(self, here: Posture, goal: Posture, target: Pose, memory: Memory) -> Posture:
        """Return the goal for an arm that is catching up with a target that was out of reach.

        Going for position alone would fold the wrist before the elbow, into a local minimum of
        orientation. So it heads for a reference solution, while that meets the whole pose.
        """
        reference, memory.reference = memory.reference, None
        if memory.stuck or math.dist(here.frames.pose.position, target.position) < LATE:
            return goal
        start = self._restarts.adopt(goal, reference.positions) if reference else goal
        reference, error, *_ = self._restarts.follow(start, target, True)
        memory.reference = reference
        fits = error < MET and self._restarts.points_at(reference, target)
        return reference if fits and self._scaler.is_clear(here, reference) else goal
