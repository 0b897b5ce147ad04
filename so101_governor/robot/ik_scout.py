"""The search for another posture, when the arm's own is a dead end. It moves nothing."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from so101_governor.core.geometry import Pose, Vector
from so101_governor.robot.ik_anatomy import FRONT, Anatomy
from so101_governor.robot.ik_descent import LIGHT, Descent, Limits, Outcome, Posture
from so101_governor.robot.ik_vectors import rotated

SEEDS = 256
# How many of them are tried for one target, and for how many frames each.
TRIES, FRAMES = 4, 5
# The most that orientation moves a joint of a scout in one frame.
STRIDE = 0.6  # rad
# In choosing seeds, a radian of pointing error counts as this share of the arm's length.
POINTING = 0.25


class Search(NamedTuple):
    """A search under way: its latest outcome, and the frames that it has had."""

    outcome: Outcome
    frames: int


class Scout:
    """Descends from seeds that are spread over the joint ranges, one descent a frame."""

    def __init__(self, anatomy: Anatomy, descent: Descent) -> None:
        self._anatomy = anatomy
        self._descent = descent
        bounds = np.array(anatomy.bounds(anatomy.middle))
        middle = np.array(anatomy.middle)[:, None]
        low, high = np.clip(bounds, middle - math.pi, middle + math.pi).T
        # Steps of irrational length fill a box evenly, with no random numbers.
        strides = np.sqrt(2.0) ** (np.arange(1, len(low) + 1) / (len(low) + 1) / 0.7)
        shares = (0.5 + np.outer(np.arange(SEEDS), strides)) % 1.0
        postures = map(descent.posture, (low + shares * (high - low)).tolist())
        seeds = [seed for seed in postures if not -math.inf < anatomy.front(seed.frames)[1] < FRONT]
        self._seeds = [seed.positions for seed in seeds]
        self._places = np.array([self._place(seed.frames.pose) for seed in seeds])

    def advance(
        self, search: Search | None, arm: Posture, target: Pose, roll: float | None, turning: bool
    ) -> Search:
        """Return `search` a frame later. It changes seed every FRAMES frames."""
        frames = search.frames if search else 0
        if search and frames % FRAMES:
            start = search.outcome.posture
        else:
            start = self._seed(arm.positions, target, frames // FRAMES % TRIES)
        return Search(self.follow(start, target, roll, turning), frames + 1)

    def follow(self, start: Posture, target: Pose, roll: float | None, turning: bool) -> Outcome:
        """Descend toward `target` with no regard for speed."""
        room = [STRIDE] * len(start.positions)
        front = min(FRONT, self._anatomy.front(start.frames)[1])
        limits = Limits(self._anatomy.bounds(start.positions), front, room, math.pi)
        return self._descent.run(start, target, limits, roll=roll, turning=turning, damping=LIGHT)

    def _seed(self, arm: Sequence[float], target: Pose, rank: int) -> Posture:
        distances = np.linalg.norm(self._places - self._place(target), axis=1)
        seed = self._seeds[np.argsort(distances)[rank % len(distances)]]
        positions = list(arm)
        for i in self._anatomy.placing:
            low, high = self._anatomy.limits[i]
            nearest = arm[i] + math.remainder(seed[i] - arm[i], math.tau)
            positions[i] = nearest if low <= nearest <= high else seed[i]
        return self._descent.posture(positions)

    def _place(self, pose: Pose) -> tuple[float, ...]:
        pointing: Vector = rotated(self._anatomy.roll_axis, pose.orientation)
        return *pose.position, *(POINTING * self._anatomy.reach * part for part in pointing)
