"""When the arm takes a step toward an accepted target: on its frame, or on the timer."""

import math
from collections.abc import Sequence
from typing import Any

from so101_governor.core.arm import Arm
from so101_governor.core.config import Config
from so101_governor.core.decision import Cause, Clamp, Decision, Event, Source
from so101_governor.core.glide import Glide
from so101_governor.core.inputs import Input
from so101_governor.core.pose_input import PoseInput

# The limits that time will lift, unlike a position limit or a boundary.
ON_THE_WAY = frozenset((Cause.ENGAGE, Cause.VELOCITY, Cause.LEAD))


class Motion:
    """Takes steps, each of them through `Arm.propose`. Nothing reaches the controller otherwise."""

    def __init__(self, config: Config, arm: Arm, events: list[Event]) -> None:
        self._arm = arm
        self._events = events
        self._ticked_at = -math.inf
        self.configure(config)

    def configure(self, config: Config) -> None:
        """Take new limits."""
        self._settings = config.settings
        self._transmission = config.transmission

    def follow(self, source: Input[Any], now: float) -> Decision:
        """Step toward the frame that `source` has just accepted."""
        arm, dt = self._arm, source.dt
        clamps: list[Clamp] = []
        goal = source.aim(self._command, dt, now, clamps)
        if rate := self._settings.output_rate:
            # The timer does the moving. The frame is only judged, allowing for the timer's lag.
            arm.propose(
                goal, min(dt + source.period + 1 / rate, self._settings.max_dt), now, clamps
            )
            source.glide = Glide(goal, now + source.period)
            return Decision(clamps=clamps, solution=source.solution)
        return self._commit(source, arm.propose(goal, dt, now, clamps), goal, clamps, now)

    def grip(self, source: PoseInput, now: float) -> Decision:
        """Step the gripper alone toward the target that `source` has just accepted."""
        clamps: list[Clamp] = []
        goal = source.with_gripper(self._command)
        positions = self._arm.propose(goal, source.dt, now, clamps)
        if self._settings.output_rate:
            if source.glide:
                source.glide = Glide(source.with_gripper(source.glide.goal), source.glide.arrival)
            return Decision(clamps=clamps)
        # This step says nothing about whether the other joints have caught up.
        return self._commit(source, positions, goal, clamps, now, may_end_ramp=False)

    def carry_on(self, source: Input[Any] | None, now: float) -> Decision:
        """Go on toward the last accepted target, between frames.

        Without this, one key press would move the arm by one clamped step and no further.
        """
        dt, self._ticked_at = min(now - self._ticked_at, self._settings.max_dt), now
        if source is None or not source.live or dt <= 0.0:
            return Decision()
        clamps: list[Clamp] = []
        glide, command = source.glide, self._command
        if glide:
            goal = glide.waypoint(command, dt, now)
        elif source.accepted is None or now - source.accepted[2] >= self._settings.max_dt:
            goal = source.aim(command, dt, now, clamps)
        else:
            return Decision()
        positions = self._arm.propose(goal, dt, now, clamps)
        if not glide and positions == command:
            return Decision()
        decision = self._commit(source, positions, goal, clamps, now)
        if glide and goal is glide.goal and source.arrived:
            source.glide = None
        return decision

    def send(self, positions: Sequence[float], clamps: Sequence[Clamp] = ()) -> Decision:
        """Return the decision to send a command, which is in joint space."""
        if self._settings.shadow:
            return Decision(positions, None, clamps)
        output = self._transmission.to_motor(positions) if self._transmission else positions
        return Decision(positions, output, clamps)

    @property
    def _command(self) -> Sequence[float]:
        assert self._arm.command is not None  # an input is live only after an engage
        return self._arm.command

    def _commit(
        self,
        source: Input[Any],
        positions: Sequence[float],
        goal: Sequence[float],
        clamps: list[Clamp],
        now: float,
        may_end_ramp: bool = True,
    ) -> Decision:
        source.arrived = not clamps or ON_THE_WAY.isdisjoint([clamp.cause for clamp in clamps])
        self._arm.commit(positions, source.arrived and may_end_ramp, now)
        if self._arm.stalls.caps:
            self._arm.stalls.release_if_back(goal, source.source is not Source.POSE, self._events)
        decision = self.send(positions, clamps)
        decision.solution = source.solution
        return decision
