"""What an operator asks of the arm, move by move, as a leader's stream or a planner's goals.

The operator looks at the real arm. So the poses that they ask for allow for its wrong zeros and
for the sag of its own weight, as poses that were taught on it do.
"""

import math
from functools import cache
from typing import NamedTuple

import mujoco
import numpy as np
from numpy.random import Generator

from benchmarks.jobs.bench import JOINTS, STEP, Conditions, workbench
from benchmarks.physics.streams import HIGH, LOW
from benchmarks.physics.world import TABLE

POINT_STEPS = 20  # between the points of a planner's trajectory
LEAD_IN = 0.3  # s
PEAK_SPEED = 0.8, 2.1  # rad/s, of a person's fastest joint in a move
# A planner pauses after each goal, and now and then for longer than `command_timeout`.
SHORT_PAUSE, LONG_PAUSE, LONG_PAUSE_SHARE = (0.05, 0.3), (1.1, 1.5), 0.25


class OutOfReachError(Exception):
    """The arm cannot be asked for this pose."""


class Place(NamedTuple):
    """Where the fingertip is: m ahead of the base at no pan, m over the table, rad downward."""

    pan: float
    reach: float
    height: float
    pitch: float

    def moved(self, pan: float = 0, reach: float = 0, height: float = 0) -> "Place":
        """Return the place that is so much further."""
        return Place(self.pan + pan, self.reach + reach, self.height + height, self.pitch)


@cache
def _scratch() -> mujoco.MjData:
    return mujoco.MjData(workbench())


def _posed(place: Place) -> mujoco.MjData:
    """Return the true arm at a place, by Newton's method on the lift and the elbow."""
    model, data, jacobian = workbench(), _scratch(), np.zeros((3, len(JOINTS)))
    joints = data.qpos
    joints[:] = 0.0
    for _ in range(30):
        joints[3] = place.pitch - joints[1] - joints[2]
        mujoco.mj_kinematics(model, data)
        error = (place.reach, place.height + TABLE) - data.site_xpos[0, ::2]
        if abs(error).max() < 1e-4:
            joints[0] = place.pan
            mujoco.mj_forward(model, data)
            return data
        mujoco.mj_comPos(model, data)
        mujoco.mj_jacSite(model, data, jacobian, None, 0)
        joints[1:3] += np.linalg.solve(jacobian[::2, 1:3] - jacobian[::2, 3:4], error).clip(
            -0.4, 0.4
        )
    raise OutOfReachError(place)


def point(place: Place) -> np.ndarray:
    """Return a place's x, y and z."""
    return _posed(place).site_xpos[0].copy()


class Goal(NamedTuple):
    """A planner's goal, which lasts until step `end` of the script."""

    names: tuple[str, ...]
    points: list[tuple[float, list[float]]]
    end: int


class Script:
    """A job's commands, written in order.

    Attributes:
        asked: The six joints at each step: a leader's pose, or a plan's interpolated setpoint.
        goals: A planner's goals, by the step at which each is sent.
        handed: The kg that hang on the tool, by the step from which they do.
    """

    def __init__(self, random: Generator, conditions: Conditions, planner: bool) -> None:
        self.random, self.conditions, self.planner = random, conditions, planner
        self.asked: list[np.ndarray] = []
        self.goals: dict[int, Goal] = {}
        self.handed: dict[int, float] = {}

    def aim(self, place: Place) -> np.ndarray:
        """Return what to ask of the arm's five joints, to have it at a place."""
        data, conditions = _posed(place), self.conditions
        joints = data.qpos + data.qfrc_bias / conditions.servo.stiffness - conditions.zeros
        if (joints != joints.clip(LOW, HIGH)).any():
            raise OutOfReachError(place)
        return joints[:-1]

    def start(self, place: Place, gripper: float) -> None:
        """Begin at rest."""
        self.asked.append(np.append(self.aim(place), gripper))
        self.wait(LEAD_IN)

    def wait(self, seconds: float) -> None:
        """Keep still. A leader goes on sending, and a planner is silent."""
        self.asked += [self.asked[-1]] * round(seconds / STEP)

    def move(self, *places: Place, seconds: float = 0.8) -> None:
        """Take the fingertip through places that are evenly spaced."""
        self.move_joints(*map(self.aim, places), seconds=seconds)

    def line(self, start: Place, end: Place, seconds: float = 0.8) -> None:
        """Take the fingertip from where it is, at `start`, straight to `end`."""
        self.move(*(Place(*p) for p in np.linspace(start, end, 5)[1:]), seconds=seconds)

    def move_joints(self, *poses: np.ndarray, seconds: float = 0.8) -> None:
        """Move the arm with least jerk, in `seconds` or as much longer as a person needs."""
        way = np.array([self.asked[-1][:-1], *poses])
        length = abs(np.diff(way, axis=0)).sum(axis=0).max()
        seconds = max(seconds, 1.875 * length / self.random.uniform(*PEAK_SPEED))
        steps = POINT_STEPS * math.ceil(seconds / STEP / POINT_STEPS)
        rows = _resample(way, _least_jerk(steps))
        if self.planner:
            points = rows[::POINT_STEPS]
            rows = _resample(points, np.linspace(0, 1, steps + 1))
            timed = [(i * POINT_STEPS * STEP, p.tolist()) for i, p in enumerate(points)]
            self.goals[len(self.asked)] = Goal(JOINTS[:-1], timed, len(self.asked) + steps)
        self._add(np.column_stack([rows, np.full(len(rows), self.asked[-1][-1])]))

    def grip(self, position: float, seconds: float = 0.7) -> None:
        """Move the gripper. A planner's goal is due at once, as a `GripperCommand` is."""
        steps = round(seconds / STEP)
        rows = np.tile(self.asked[-1], (steps + 1, 1))
        rows[:, -1] += (position - rows[0, -1]) * (1.0 if self.planner else _least_jerk(steps))
        if self.planner:
            goal = Goal(JOINTS[-1:], [(0.0, [position])], len(self.asked) + steps)
            self.goals[len(self.asked)] = goal
        self._add(rows)

    def hand_over(self, mass: float, seconds: float) -> None:
        """Keep still, while someone lets the tool take a weight."""
        masses = np.linspace(0.0, mass, round(seconds / STEP))
        self.handed.update(enumerate(masses, len(self.asked)))
        self.wait(seconds)

    def _add(self, rows: np.ndarray) -> None:
        self.asked.extend(rows)
        if self.planner:
            long = self.random.random() < LONG_PAUSE_SHARE
            self.wait(self.random.uniform(*(LONG_PAUSE if long else SHORT_PAUSE)))


def _least_jerk(steps: int) -> np.ndarray:
    s = np.linspace(0, 1, steps + 1)
    return s**3 * (10 - 15 * s + 6 * s * s)


def _resample(way: np.ndarray, shares: np.ndarray) -> np.ndarray:
    knots = np.linspace(0, 1, len(way))
    return np.column_stack([np.interp(shares, knots, joint) for joint in way.T])
