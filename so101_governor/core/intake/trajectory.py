"""The input of trajectories: a planner's plan, a policy's chunks, or a stream of single points.

`waypoints.py` judges each one by itself. Here its start is judged: against the arm by the engage
rule, and from then on by the gate, as the next frame of any stream is.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

from so101_governor.core.config import Config
from so101_governor.core.decision import Event, Reason, Rejection, Source
from so101_governor.core.intake.decoder import unwrapped
from so101_governor.core.intake.gate import Frame
from so101_governor.core.intake.input import Input
from so101_governor.core.intake.joints import furthest, joint_parts
from so101_governor.core.intake.waypoints import Points, Waypoints
from so101_governor.core.references.plan import Plan, Spline
from so101_governor.core.references.playback import Outcome
from so101_governor.core.references.trajectory import TrajectoryReference
from so101_governor.core.remedies import Remedies
from so101_governor.core.state import ArmState


class TrajectoryInput(Input[Plan]):
    """`accepted` is the arm's last trajectory. One for the gripper alone is never too far."""

    reference: TrajectoryReference

    def __init__(self, config: Config, events: list[Event]) -> None:
        self._arm: Sequence[float] = ()  # where it was when the last trajectory came
        super().__init__(Source.TRAJECTORY, TrajectoryReference(config, events), config)

    def configure(self, config: Config) -> None:
        """Take new limits."""
        super().configure(config)
        self._waypoints = Waypoints(config.settings)
        parts = joint_parts(config.settings, self._waypoints.band)
        self.gate.configure(config.settings, self._step, self._find_seam, parts)

    def decode(
        self, names: Sequence[str], points: Points, delay: float, state: ArmState, now: float
    ) -> Plan:
        """Judge a trajectory by itself. It starts `delay` seconds after `now`."""
        self._arm = state.measured or state.command
        plan = self._waypoints.decode(names, points, delay, self._arm, now)
        if not plan.is_path and (last := self.gate.last) and self.gate.trusts(now):
            near, joints = last.wanted.at(now), self._settings.by_index
            same = [unwrapped(to, near.get(i, to), joints[i]) for i, to in plan.at(now).items()]
            plan = replace(plan, spline=Spline([plan.spline.points[0]._replace(positions=same)]))
        return replace(plan, origin=state.command) if self.accepted else plan

    def is_silent(self, now: float) -> bool:
        """A trajectory speaks for as long as it plays."""
        idle = now - self.reference.played_at > self._settings.command_timeout
        return not self.reference.live and idle and super().is_silent(now)

    def see(self, frame: Frame[Plan]) -> None:
        """A path that starts at the arm has undone any jump before it."""
        plan = frame.wanted
        if not self.reference.is_for_gripper(plan):
            super().see(frame)
            arm, dt = dict(enumerate(self._arm)), self._settings.max_dt
            if plan.is_path and not self._find_step(arm, plan, dt):
                self.gate.close()

    def judge(self, frame: Frame[Plan]) -> bool:
        """Judge where a trajectory starts. Returns whether it must go through the engage rule."""
        self.gate.barred = ""
        if self.reference.is_for_gripper(frame.wanted):
            return not self.engaged
        last = self.reference.arm
        if last and last.outcome not in (Outcome.PLAYING, Outcome.FINISHED):
            self.accepted = None  # the arm is not where that one led
            if last.plan.is_path:
                self.gate.forget()
        elif last and last.playing and last.plan.is_path:
            # However often a far one comes, it does not become a new target while this one plays.
            if jump := self._find_seam(last.plan, frame.wanted, self._settings.max_dt):
                raise Rejection(Reason.JUMP, f"{jump}; start it where the arm is")
            return False
        return super().judge(frame)

    def repeats(self, refused: Frame[Plan], frame: Frame[Plan]) -> bool:
        """Whether `frame` goes on from one that was refused for a gap, or is that one again."""
        start = refused.wanted.at(refused.arrival)
        again = not self._find_step(start, frame.wanted, self._settings.max_dt)
        return again or super().repeats(refused, frame)

    def accept(self, frame: Frame[Plan]) -> None:
        """Make `frame` the next to play."""
        if self.reference.is_for_gripper(frame.wanted):
            self.reference.set(frame.wanted, frame.arrival)
        else:
            super().accept(frame)

    def reject(self, reason: Reason, now: float) -> None:
        """Let whatever plays go on: it was judged whole."""
        self.gate.rejected(reason, now)

    def first_command(self, wanted: Plan) -> Sequence[float]:
        """Return where it starts, the joints that it leaves out being where they are bound."""
        first, gripper = dict(enumerate(self._arm)), self.reference.gripper
        if gripper and gripper.playing:
            first |= gripper.plan.at(math.inf)
        first |= wanted.at(wanted.arrival)
        return [first[i] for i in sorted(first)] if len(first) == len(self._settings.joints) else ()

    def gap(self, wanted: Plan, start: Sequence[float], remedies: Remedies) -> str:
        """Name the arm joint that is furthest from where the trajectory starts, if too far."""
        settings, first = self._settings, wanted.at(wanted.arrival)
        sudden = {i: to for i, to in first.items() if wanted.rushes(i, to - start[i], settings)}
        if (i := furthest(self._config, sudden, start)) is None:
            return ""
        return (
            f"{settings.joints[i]} is at {start[i]:.3f} rad and the trajectory starts at"
            f" {first[i]:.3f}: {abs(first[i] - start[i]):.2f} rad apart, and max_engage_gap is"
            f" {settings.max_engage_gap:g}. Start it at the arm, or give its first point the time"
            f" to get there, or {remedies.engage} and send it again to go there slowly"
        )

    @property
    def _spoke_at(self) -> float:
        """A path speaks for as long as it plays."""
        plays = self.reference.arm is not None and self.reference.arm.plan.is_path
        return max(super()._spoke_at, self.reference.played_at if plays else -math.inf)

    def _step(self, before: Plan, plan: Plan) -> list[float]:
        """Return the step to the start of `plan`, from where `before` has the arm by then."""
        at, to = dict(enumerate(plan.origin)) | before.at(plan.arrival), plan.at(plan.arrival)
        joints = range(len(self._settings.joints))
        return [to[i] - at[i] if i in at and i in to else 0.0 for i in joints]

    def _find_seam(self, before: Plan, plan: Plan, dt: float) -> str:
        return self._find_step(before.at(plan.arrival), plan, dt)

    def _find_step(self, expected: dict[int, float], plan: Plan, dt: float) -> str:
        """Return the jump to the start of `plan` in words, or "" if there is none.

        Where limits have made the arm late, one sender goes on from its own last trajectory and
        another from the arm. Both are honest, so the nearer of the two counts.
        """
        settings, most = self._settings, self._waypoints.largest_step(dt)
        for i, to in plan.at(plan.arrival).items():
            known = [*plan.origin[i : i + 1], *([expected[i]] if i in expected else [])]
            step, at = min(((abs(to - at), at) for at in known), default=(0.0, to))
            if step > most and i != settings.gripper_index and plan.rushes(i, step, settings):
                return (
                    f"at the trajectory's start {settings.joints[i]} jumps {step:.3f} rad,"
                    f" from {at:.3f} to {to:.3f}, where {most:.3f} is allowed"
                )
        return ""
