"""Task-priority iterations toward a pose: position first, orientation in its null space."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from so101_governor.core.geometry import Pose, Vector, clamp, rotation_between, turn_between
from so101_governor.kinematics.chain import Chain, Frames
from so101_governor.kinematics.ik.step import Constraint, Step, Task, TurnLimits, constrained_step
from so101_governor.kinematics.ik.structure import Structure
from so101_governor.kinematics.vectors import across, dot, minus, swing, twist
from so101_governor.kinematics.workspace.boundaries import STANDOFF
from so101_governor.kinematics.workspace.limits import NEARBY, Workspace

# A position is met within this, which is less than one encoder tick at full reach.
MET = 5e-4  # m
# Enough to meet a target that moves at 1 m/s, at 30 frames a second.
ITERATIONS = 4
# Iterations stop at this error, a fiftieth of what one encoder tick moves the tool.
CONVERGED = 1e-5  # m
# They stop too when one changes it by less than this.
STALLED = 1e-8  # m
# Damping is the error times the arm's length times one of these. The heavy one outweighs the
# curvature of any posture, so that an arm which cannot arrive settles without overshoot. The light
# one is for as long as each iteration at least halves the error.
HEAVY, LIGHT = 0.4, 0.05
# The same for orientation, for each radian of error.
TURN_DAMPING = 0.05
# The position's step adds an error of its own, so the turn is damped for at least this much.
LEAST_TURN = 0.02  # rad
# Keeps a step defined when the error is zero.
LEAST_DAMPING = 1e-8
# A constraint is a little nearer to a boundary than a sliding target is, so as not to fight it.
CONSTRAINT_STANDOFF = 0.75 * STANDOFF  # m
PAN_AXIS = "pan axis"
# When the tool points further than this from where the target does, the best roll changes faster
# than the arm moves, and at pi there is none.
ASTRAY = 2.0  # rad


class Posture(NamedTuple):
    """Joint positions, and where they put the chain."""

    positions: list[float]
    frames: Frames


class Limits(NamedTuple):
    """What holds for one descent."""

    bounds: Sequence[tuple[float, float]]  # the lowest and highest position of each joint
    front: float  # m, how near the tool may come to the pan axis; negative for no limit
    room: TurnLimits  # for the turn, with an entry for each placing joint


class Roll(NamedTuple):
    """What the roll joint may do in one step. It serves orientation only, and never reach.

    An arm that cannot reach its target swings toward it through postures that have nothing to do
    with the hand's. Fitting the roll to each of those would wind the wrist up and unwind it again,
    so the joint then copies the hand's own roll and no more.
    """

    fit: bool  # whether to fit the target's orientation
    hand: float  # rad, that the hand has rolled since the last step
    most: float  # rad, the largest change that speed allows


class Outcome(NamedTuple):
    """Where a descent ends."""

    posture: Posture
    error: float  # m, from the target's position
    constraints: Sequence[str]  # the names of those that are in its way
    saturated: bool  # whether more speed would have turned the tool further


class Descent:
    """Descends for one chain, among its boundaries."""

    def __init__(self, chain: Chain, structure: Structure, workspace: Workspace | None) -> None:
        self._chain, self.structure, self.workspace = chain, structure, workspace

    def posture(self, positions: list[float]) -> Posture:
        """Return `positions` with their frames."""
        return Posture(positions, self._chain.frames(positions))

    def run(
        self,
        start: Posture,
        target: Pose,
        limits: Limits,
        roll: Roll | None = None,
        turning: bool = False,
        fell_short: bool = False,
    ) -> Outcome:
        """Iterate toward `target`. Only the first iteration turns the tool; the rest correct it.

        `fell_short` says that the last descent fell short, so this one starts heavily damped.
        """
        damping = HEAVY if fell_short else LIGHT
        posture, error = start, math.dist(start.frames.pose.position, target.position)
        saturated = False
        for iteration in range(ITERATIONS):
            frames, first = posture.frames, iteration == 0
            task = Task(
                self._placing(self._chain.linear_jacobian(frames)),
                minus(target.position, frames.pose.position),
                damping * self.structure.reach * error + LEAST_DAMPING,
            )
            turn = self._turn_task(frames, target) if first and turning else None
            constraints = self._constraints(start, posture, task.columns, limits.front, 0.0)
            posture, step = self._step(posture, task, turn, limits, constraints)
            if first and roll:
                posture, saturated = self._rolled(posture, target, roll, limits)
            saturated |= step.saturated
            before, error = error, math.dist(posture.frames.pose.position, target.position)
            if error < CONVERGED or abs(error - before) < STALLED:
                break
            damping = LIGHT if (first and turning) or error < 0.5 * before else HEAVY
        return Outcome(posture, error, step.constraints, saturated)

    def lift(self, start: Posture, end: Posture, limits: Limits, climb: float) -> Posture:
        """Move `end` off the boundaries, until it is `climb` metres clearer than `start` is."""
        columns = self._placing(self._chain.linear_jacobian(end.frames))
        constraints = self._constraints(start, end, columns, limits.front, climb)
        stay = Task(columns, (0.0, 0.0, 0.0), LIGHT * self.structure.reach * STANDOFF)
        return self._step(end, stay, None, limits, constraints)[0]

    def _rolled(
        self, at: Posture, target: Pose, roll: Roll, limits: Limits
    ) -> tuple[Posture, bool]:
        """Return `at` with the roll joint moved, and whether its speed held it back."""
        i, positions = self.structure.roll, list(at.positions)
        assert i is not None
        (low, high), start = limits.bounds[i], positions[i]
        pointing, change = at.frames.axes[-1], roll.hand
        wanted = self.structure.pointing(target.orientation)
        if roll.fit and dot(pointing, wanted) > math.cos(ASTRAY):
            turn = rotation_between(at.frames.pose.orientation, target.orientation)
            change = twist(turn, pointing)
        goal = clamp(start + change, low, high)
        positions[i] = clamp(goal, start - roll.most, start + roll.most)
        return at if positions[i] == start else self.posture(positions), positions[i] != goal

    def _placing(self, columns: Sequence[Vector]) -> list[Vector]:
        return [columns[i] for i in self.structure.placing]

    def _turn_task(self, frames: Frames, target: Pose) -> Task:
        """Return the turn that the placing joints owe: all of it but the roll."""
        columns = self._placing(self._chain.angular_jacobian(frames))
        if self.structure.roll is None:
            error = turn_between(frames.pose.orientation, target.orientation)
        else:
            columns = [across(column, frames.axes[-1]) for column in columns]
            error = swing(frames.axes[-1], self.structure.pointing(target.orientation))
        return Task(columns, error, TURN_DAMPING * (math.hypot(*error) + LEAST_TURN))

    def _step(
        self,
        at: Posture,
        task: Task,
        turn: Task | None,
        limits: Limits,
        constraints: Sequence[Constraint],
    ) -> tuple[Posture, Step]:
        placing, bounds, positions = self.structure.placing, limits.bounds, list(at.positions)
        left = [(bounds[i][0] - positions[i], bounds[i][1] - positions[i]) for i in placing]
        step = constrained_step(task, turn, limits.room, left, constraints)
        for i, change in zip(placing, step.changes, strict=True):
            positions[i] = clamp(positions[i] + change, *bounds[i])
        return self.posture(positions), step

    def _constraints(
        self, start: Posture, at: Posture, columns: Sequence[Vector], front: float, climb: float
    ) -> list[Constraint]:
        """Return the pan axis and the boundaries nearby, as seen from `at`."""
        constraints = []
        if front >= 0.0:
            facing, ahead = self.structure.front(at.frames)
            if ahead < front + NEARBY:
                row = [dot(facing, column) for column in columns]
                row[self.structure.placing.index(self.structure.pan)] = 0.0
                constraints.append(Constraint(row, front - ahead, PAN_AXIS))
        nearby = self.workspace.nearby(start.positions, at.positions) if self.workspace else ()
        for name, before, now, gradient in nearby:
            level = min(before + climb, max(CONSTRAINT_STANDOFF, climb))
            row = [gradient[i] for i in self.structure.placing]
            constraints.append(Constraint(row, level - now, name))
        return constraints
