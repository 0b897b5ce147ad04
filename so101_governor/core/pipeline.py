"""The way of one frame, from top to bottom, and of one tick.

A frame goes through its input (`intake/`), which accepts or rejects it, and the `Supervisor`, which
says whether that input may move the arm. It then sets the input's reference (`references/`).
`Motion` takes one step toward that through every limit (`limits/`), and alone changes the command.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from so101_governor.core.decision import Band, Decision, Reason, Rejection, Source, caught_up
from so101_governor.core.intake.gate import Frame
from so101_governor.core.intake.input import Input
from so101_governor.core.intake.joints import JointInput
from so101_governor.core.intake.pose import PoseInput
from so101_governor.core.intake.trajectory import TrajectoryInput
from so101_governor.core.motion import Motion
from so101_governor.core.references.reference import Reference
from so101_governor.core.state import Target
from so101_governor.core.supervisor import Supervisor

T = TypeVar("T")


class Pipeline:
    """Holds the inputs, and leads what they ask for to `Motion`."""

    def __init__(self, supervisor: Supervisor, motion: Motion) -> None:
        self.joint = JointInput(Source.JOINT, motion.config)
        self.array = JointInput(Source.ARRAY, motion.config)
        self.pose = PoseInput(motion.config)
        self.trajectory = TrajectoryInput(motion.config, motion.events)
        self.inputs: Sequence[Input[Any]] = self.joint, self.array, self.pose, self.trajectory
        self._supervisor, self._motion = supervisor, motion
        self.ticked_at = -math.inf

    def frame(
        self,
        source: Input[T],
        decode: Callable[[], T],
        stamp: float,
        now: float,
        wall_time: float | None,
    ) -> Decision:
        """Judge what `decode` returns, and if it is accepted, step toward it."""
        supervisor, stamps = self._supervisor, source.stamps
        source.hear(now)
        wanted = None
        try:
            wanted = decode()
            frame = Frame(wanted, stamps.judge(stamp, wanted, now, wall_time), now)
            if stamps.stepped is not None:
                supervisor.clock_stepped(source, stamps.stepped, stamps.interrupted)
            source.see(frame)
            supervisor.admit(source, now)
            if source.judge(frame):
                supervisor.engage(source, frame, now)
        except Rejection as rejection:
            asked = None if source is self.trajectory else wanted
            return self._reject(source, rejection, now, asked)
        source.accept(frame)
        supervisor.accepted(now)
        return _counted(source, self._follow(source, wanted, now))

    def gripper_frame(self, position: float, now: float) -> Decision:
        """Judge the pose input's gripper position, and if it is accepted, step the gripper."""
        source, supervisor = self.pose, self._supervisor
        source.hear(now)
        try:
            wanted = source.decode_gripper(position)
            supervisor.admit(source, now)
            if supervisor.owner is not source:  # it gets the arm where that stands
                self._motion.engage(supervisor.start((), now), now)
                supervisor.hand_over(source)
            elif supervisor.gap:
                raise Rejection(Reason.GAP, supervisor.gap.message)
        except Rejection as rejection:
            return self._reject(source, rejection, now)
        if source.accepted is None:  # or it would hide that the poses are being rejected
            supervisor.accepted(now)
        source.accept_gripper(wanted, now)
        target = source.reference.aim_gripper(self._motion.state, source.dt, now)
        if self._motion.settings.output_rate:
            return _counted(source, _solved(self._motion.preview(target), source.reference))
        return _counted(source, self._step(source.reference, target))

    def tick(self, now: float) -> Decision:
        """Carry an unfinished move on, by the time since the last tick."""
        dt, self.ticked_at = min(now - self.ticked_at, self._motion.settings.max_dt), now
        reference = self._supervisor.reference
        if reference and dt > 0.0 and (target := reference.sample(self._motion.state, dt, now)):
            timed = reference.plays_on or bool(reference.spreading_to)
            return self._step(reference, target, repeat=timed)
        return Decision()

    def _follow(self, source: Input[Any], wanted: Any, now: float) -> Decision:
        """Step toward the frame that `source` has just accepted."""
        settings, state = self._motion.settings, self._motion.state
        if source is self.trajectory and not self.trajectory.reference.start(state, now):
            # The ticks play it.
            return self._motion.preview(Target(state.command, source.dt, now, wanted.clamps))
        target = source.reference.aim(state, source.dt, now)
        if not settings.output_rate:
            if source.usual_dt != target.dt:
                target = target._replace(dt=source.usual_dt, budget=target.dt)
            return self._step(source.reference, target)
        # The ticks do the moving. The frame is only judged, allowing for their lag.
        source.reference.interpolate(target.goal, now + source.period, caught_up(target.clamps))
        dt = min(source.dt + source.period + 1 / settings.output_rate, settings.max_dt)
        return _solved(self._motion.preview(target._replace(dt=dt)), source.reference)

    def _step(self, reference: Reference[Any], target: Target, repeat: bool = True) -> Decision:
        decision = self._motion.step(target, repeat)
        if decision.positions is not None:
            reference.update(target, _solved(decision, reference))
        return decision

    def _reject(
        self, source: Input[Any], rejection: Rejection, now: float, asked: Any = None
    ) -> Decision:
        source.reject(rejection.reason, now)
        self._supervisor.rejected(source, rejection, now)
        decision = Decision(reason=rejection.reason, message=rejection.message, asked=asked)
        return _counted(source, decision)


def _solved(decision: Decision, reference: Reference[Any]) -> Decision:
    """Give `decision` a copy of what inverse kinematics made of the reference, if anything."""
    if solution := reference.solution:
        decision.solution = solution._replace(positions=list(solution.positions))
    return decision


def _counted(source: Input[Any], decision: Decision) -> Decision:
    """Mark `decision` as the answer to one frame of `source`."""
    accepted = Band.CLAMPED if decision.clamps else Band.PASSED
    decision.band = Band.REJECTED if decision.reason else accepted
    decision.source, decision.age = source.source, source.stamps.age
    return decision
