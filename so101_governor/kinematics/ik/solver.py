"""Differential inverse kinematics: each frame takes one bounded step from the last command.

A step descends toward the target by damped least squares (`descent`, `step`), and is scaled to
what speed and boundaries allow (`scaling`). An arm that cannot arrive stops moving while its target
rests (`memory`). One that is in a local minimum heads for a better posture (`escape`).
"""

import math
from collections.abc import Sequence

from so101_governor.core.config import TOOL, Allowance
from so101_governor.core.decision import Solution
from so101_governor.core.geometry import Pose, angle_between, rotation_between
from so101_governor.core.settings import Settings
from so101_governor.kinematics.chain import Chain
from so101_governor.kinematics.ik.descent import (
    CONVERGED,
    MET,
    PAN_AXIS,
    Descent,
    Limits,
    Outcome,
    Posture,
    Roll,
)
from so101_governor.kinematics.ik.escape import EXHAUSTED, Escape
from so101_governor.kinematics.ik.memory import Memory, Rest
from so101_governor.kinematics.ik.scaling import ALMOST, StepScaler
from so101_governor.kinematics.ik.step import TurnLimits
from so101_governor.kinematics.ik.structure import FRONT, Structure
from so101_governor.kinematics.vectors import twist
from so101_governor.kinematics.workspace.limits import Workspace

# The most that following the orientation may cost in position.
PULL = 1e-4  # m
# Turns and joint steps below this, a hundredth of an encoder tick, are not made.
STILL = 1e-5  # rad
# Orientation may use this share of a joint's speed. The rest is for correcting the position.
TURN_SHARE = 0.9
# A descent that removes less than this share of the position error is stuck.
PROGRESS = 0.1
# Once a target out of reach has paused this long, joints move only for this much nearness.
PAUSE = 0.3  # s
LEAST_GAIN = 0.005  # m/rad
# Once a target has settled, joints move only if the tool turns toward it by this share as much.
WORTHWHILE = 0.1
# A command this near to the last solution means that nothing further on is holding the arm back.
OBEYED = 0.005  # rad


class Solver:
    """Forward and inverse kinematics of one chain. It keeps no state."""

    def __init__(self, chain: Chain, settings: Settings, workspace: Workspace | None) -> None:
        self._chain = chain
        self._names = settings.joints
        self._turning = settings.follow_orientation
        self._structure = Structure(chain, settings)
        self._descent = Descent(chain, self._structure, workspace)
        self._scaler = StepScaler(self._descent, settings.joints)
        self._escape = Escape(self._descent, self._scaler, self._turning)

    def tool_pose(self, positions: Sequence[float]) -> Pose:
        """Return the pose of the tool."""
        return self._chain.frames(positions).pose

    def solve(
        self, start: Sequence[float], target: Pose, allowance: Allowance, memory: Memory | None
    ) -> Solution:
        """Take one step from `start` toward `target`. `memory` is None after an engage."""
        if memory and memory.posture.positions == start:
            here = memory.posture
        else:
            here = self._descent.posture(list(start))
        pose = here.frames.pose
        aim = target if self._turning else Pose(target.position, (0.0, 0.0, 0.0, 1.0))
        there = math.dist(pose.position, aim.position) < CONVERGED and (
            not self._turning or angle_between(pose.orientation, aim.orientation) < STILL
        )
        if memory is None or there:
            front = memory.front if memory else -math.inf
            memory = Memory(here, pose.orientation, Rest(aim), front)
        else:
            memory = Memory(**vars(memory))
        if there:
            end, slowed_by = here, ""
        elif allowance.linear > 0.0 and min(allowance.joints) > 0.0:
            end, slowed_by = self._step(here, aim, allowance, memory)
        else:
            end, slowed_by = here, TOOL  # a burst has spent the time budget
        memory.posture, memory.speed_limited, reached = end, bool(slowed_by), end.frames.pose
        # An arm that is short of its target, yet closing in at full speed, is only late.
        late = slowed_by and not memory.stuck and not memory.walk
        return Solution(
            list(end.positions),
            math.dist(reached.position, target.position),
            angle_between(reached.orientation, target.orientation),
            "" if late else memory.cause,
            memory,
            math.dist(pose.position, reached.position),
            slowed_by,
            memory.boundary,
        )

    def _step(
        self, here: Posture, target: Pose, allowance: Allowance, memory: Memory
    ) -> tuple[Posture, str]:
        """Return where the step ends, and whose speed shortened it."""
        shortfall = math.dist(here.frames.pose.position, target.position) if memory.cause else 0.0
        memory.rest = memory.rest.after(target, shortfall, allowance)
        if not memory.rest.seconds:
            memory.converged = False
            if memory.search and memory.search.frames >= EXHAUSTED:
                memory.search = None
        limits = self._limits(here, target, allowance, memory)

        if memory.stuck and not memory.walk:
            self._escape.search(here, target, allowance.dt, memory)
        if memory.walk and (step := self._escape.walk(here, target, allowance, limits, memory)):
            return step
        if memory.converged:
            return here, ""
        roll = self._roll(target, allowance, memory)
        fell_short = bool(memory.cause)
        goal, _, _, saturated = self._descend(here, target, limits, roll, memory)
        if self._turning and (fell_short or memory.reference):
            goal = self._escape.catch_up(here, goal, target, memory)
        if self._gains_nothing(here, goal, target, memory):
            memory.converged = memory.rest.settled(memory.speed_limited)
            return here, ""
        return self._scaler.toward(here, goal, allowance, limits, saturated)

    def _limits(self, here: Posture, target: Pose, allowance: Allowance, memory: Memory) -> Limits:
        structure, pan = self._structure, here.positions[self._structure.pan]
        memory.front = min(FRONT, max(memory.front, structure.front(here.frames)[1]))
        bounds = structure.bounds(here.positions)
        if not structure.should_pan(pan, here.frames, target.position, memory.front):
            bounds[structure.pan] = pan, pan
        joints = [TURN_SHARE * allowance.joints[i] for i in structure.placing]
        return Limits(bounds, memory.front, TurnLimits(joints, allowance.angular))

    def _roll(self, target: Pose, allowance: Allowance, memory: Memory) -> Roll | None:
        before, memory.hand, i = memory.hand, target.orientation, self._structure.roll
        if i is None or not self._turning:
            return None
        turn = rotation_between(before, memory.hand)
        hand = twist(turn, self._structure.pointing(before)) if before != memory.hand else 0.0
        return Roll(not memory.cause, hand, min(ALMOST * allowance.joints[i], allowance.angular))

    def _descend(
        self, here: Posture, target: Pose, limits: Limits, roll: Roll | None, memory: Memory
    ) -> Outcome:
        """Descend toward `target`, and note what stands in the way."""
        fell_short = bool(memory.cause)
        turning = self._turning and not fell_short
        outcome = self._descent.run(here, target, limits, roll, turning, fell_short)
        if turning and outcome.error > PULL:
            plain = self._descent.run(here, target, limits)
            if plain.error < outcome.error - PULL:
                outcome = plain
        memory.cause, memory.boundary = self._why(outcome) if outcome.error > MET else ("", "")
        before = math.dist(here.frames.pose.position, target.position)
        memory.stuck = outcome.error > max(MET, (1.0 - PROGRESS) * before)
        if not memory.stuck:
            memory.search = None
        return outcome

    def _gains_nothing(self, here: Posture, goal: Posture, target: Pose, memory: Memory) -> bool:
        moved = math.dist(here.positions, goal.positions)
        if moved < STILL:
            return True
        before, after = here.frames.pose, goal.frames.pose
        if memory.stuck and memory.rest.seconds > PAUSE:
            nearer = math.dist(before.position, target.position)
            nearer -= math.dist(after.position, target.position)
            if nearer < LEAST_GAIN * moved:
                return True
        if not memory.rest.settled(memory.speed_limited):
            return False
        last = memory.posture.positions
        if any(abs(last[i] - here.positions[i]) > OBEYED for i in self._structure.placing):
            return False
        if memory.cause:
            return memory.stuck
        gain = angle_between(before.orientation, target.orientation)
        gain -= angle_between(after.orientation, target.orientation)
        return math.dist(before.position, after.position) < PULL and gain < WORTHWHILE * moved

    def _why(self, outcome: Outcome) -> tuple[str, str]:
        """Return in words why a descent fell short, and the boundary if that is why."""
        for name in outcome.constraints:
            if name != PAN_AXIS:
                return f"boundary: the arm is against {name}", name
        if outcome.constraints:
            return "singularity: the tool stays in front of the axis that the arm turns about", ""
        for i in self._structure.placing:
            low, high = self._structure.limits[i]
            if not low + STILL < outcome.posture.positions[i] < high - STILL:
                return f"joint limit: {self._names[i]} can go no further", ""
        return "out of reach: the arm is as near as it can get", ""
