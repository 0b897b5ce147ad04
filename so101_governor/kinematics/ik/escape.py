"""Escaping a local minimum, and avoiding one, by heading for a posture instead of the target.

That is found by random restarts: one descent a frame, from seeds spread over the joint ranges.
"""

import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from so101_governor.core.config import Allowance
from so101_governor.core.geometry import Pose
from so101_governor.kinematics.ik.descent import MET, Descent, Limits, Outcome, Posture
from so101_governor.kinematics.ik.memory import Memory, Rest, Search
from so101_governor.kinematics.ik.scaling import StepScaler
from so101_governor.kinematics.ik.step import TurnLimits
from so101_governor.kinematics.ik.structure import FRONT
from so101_governor.kinematics.vectors import dot, scaled

# So many seeds put one within about half a radian of any posture of four joints.
SEEDS = 256
# How many of them are tried for one target, and for how many frames each.
TRIES, FRAMES = 4, 5
EXHAUSTED = TRIES * FRAMES
# The most that orientation moves a joint of a candidate in one frame.
MAX_TURN_STEP = 0.6  # rad
# In choosing seeds, a radian of pointing error counts as this share of the arm's length.
POINTING = 0.25
# A candidate is on target within these.
FOUND = 1e-4  # m
POINTS = 0.2  # rad
# Most local minima open again as the target moves on. One that lasts this long is walked out of.
PATIENCE = 0.15  # s
# An arm walks at this share of its speed.
WALK = 0.3
# A tool this far from a position that it can reach is late.
LATE = 0.01  # m


class Escape:
    """Leads an arm out of a local minimum, and back from beyond its reach. Both update `memory`."""

    def __init__(self, descent: Descent, scaler: StepScaler, turning: bool) -> None:
        self._descent, self._structure = descent, descent.structure
        self._scaler, self._turning = scaler, turning

    def search(self, here: Posture, target: Pose, dt: float, memory: Memory) -> None:
        """Run the restarts for one frame, and start a walk if they have reached the target."""
        start, frames, found = memory.search or Search(here)
        too_far = math.dist(target.position, here.frames.points[0]) > self._structure.reach
        if too_far or frames >= EXHAUSTED:
            return
        if not found and not frames % FRAMES:
            seeds, places = self._seeds
            ranking = np.argsort(np.linalg.norm(places - self._place(target), axis=1))
            start = self._adopt(here, seeds[ranking[frames // FRAMES % len(seeds)]])
        end, error, *_ = self._follow(start, target, self._turning)
        arrived = error < FOUND
        memory.search = Search(end, frames, found + dt) if arrived else Search(end, frames + 1)
        if memory.search.found > PATIENCE:
            memory.walk, memory.search, memory.reference = end, None, None

    def walk(
        self, here: Posture, target: Pose, allowance: Allowance, limits: Limits, memory: Memory
    ) -> tuple[Posture, str] | None:
        """Return a slow step to the posture found; None if that is off target or blocked."""
        assert memory.walk is not None
        found, error, *_ = self._follow(memory.walk, target, self._turning)
        goal, memory.walk = self._adopt(here, found.positions), None
        if error > MET or not self._scaler.is_clear(here, goal):
            memory.search = Search(here, EXHAUSTED)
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
        orientation. So it heads for a reference solution, while that meets the pose but for roll.
        """
        reference, memory.reference = memory.reference, None
        if memory.stuck or math.dist(here.frames.pose.position, target.position) < LATE:
            return goal
        start = self._adopt(goal, reference.positions) if reference else goal
        reference, error, *_ = self._follow(start, target, True)
        memory.reference, pointing = reference, self._structure.pointing(target.orientation)
        fits = error < MET and dot(reference.frames.axes[-1], pointing) > math.cos(POINTS)
        return reference if fits and self._scaler.is_clear(here, reference) else goal

    @cached_property
    def _seeds(self) -> tuple[list[list[float]], NDArray[np.float64]]:
        """The seeds, and where each puts the tool. Few runs need them, so they are made late."""
        structure = self._structure
        bounds = np.array(structure.bounds(structure.middle))
        middle = np.array(structure.middle)[:, None]
        low, high = np.clip(bounds, middle - math.pi, middle + math.pi).T
        shares = np.random.default_rng(0).random((SEEDS, len(low)))
        postures = map(self._descent.posture, (low + shares * (high - low)).tolist())
        seeds = [p for p in postures if not -math.inf < structure.front(p.frames)[1] < FRONT]
        places = np.array([self._place(seed.frames.pose) for seed in seeds])
        return [seed.positions for seed in seeds], places

    def _place(self, pose: Pose) -> tuple[float, ...]:
        pointing = self._structure.pointing(pose.orientation)
        return *pose.position, *scaled(pointing, POINTING * self._structure.reach)

    def _follow(self, start: Posture, target: Pose, turning: bool) -> Outcome:
        """Descend toward `target` with no regard for speed."""
        room = TurnLimits([MAX_TURN_STEP] * len(self._structure.placing), math.pi)
        front = min(FRONT, self._structure.front(start.frames)[1])
        limits = Limits(self._structure.bounds(start.positions), front, room)
        return self._descent.run(start, target, limits, turning=turning)

    def _adopt(self, arm: Posture, other: Sequence[float]) -> Posture:
        """Return `arm` with the placing joints of `other`, each by the short way if it has one."""
        positions = list(arm.positions)
        for i in self._structure.placing:
            low, high = self._structure.limits[i]
            nearest = positions[i] + math.remainder(other[i] - positions[i], math.tau)
            positions[i] = nearest if low <= nearest <= high else other[i]
        return self._descent.posture(positions)
