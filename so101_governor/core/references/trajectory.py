"""The reference of the trajectory input: one playback for the arm, and one for the gripper."""

import math
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from so101_governor.core.config import Config
from so101_governor.core.decision import Decision, Event, EventKind
from so101_governor.core.references.plan import Plan
from so101_governor.core.references.playback import PATIENCE, Outcome, Playback
from so101_governor.core.references.reference import Reference
from so101_governor.core.references.setpoint import Seams
from so101_governor.core.state import ArmState, Target


class Progress(NamedTuple):
    """The seconds left to play, and how far the worst arm joint is from the trajectory, in rad."""

    time_left: float
    tracking_error: float


class TrajectoryReference(Reference[Plan]):
    """A new trajectory replaces the old. The joints that it leaves out hold still.

    The gripper is the exception, as if it had a controller of its own: a trajectory for it alone
    leaves the arm's playing, and one that leaves it out leaves the gripper's.
    """

    def __init__(self, config: Config, events: list[Event]) -> None:
        self.arm: Playback | None = None  # the last that named an arm joint, even if it has ended
        self.gripper: Playback | None = None  # the last for it alone, unless `arm` has taken it
        self.played_at = -math.inf  # when either last took a step
        self._events, self._seams = events, Seams()
        super().__init__(config)

    def configure(self, config: Config) -> None:
        """Take new limits, for what is playing too."""
        super().configure(config)
        for playback in self.playbacks:
            playback.settings = config.settings  # its route stays as it was laid

    @property
    def playbacks(self) -> list[Playback]:
        """`arm` and `gripper`, as far as they exist."""
        return [playback for playback in (self.arm, self.gripper) if playback]

    @property
    def playing(self) -> list[Playback]:
        """Those that move the arm now."""
        return [playback for playback in self.playbacks if playback.playing]

    def progress(self, measured: Sequence[float]) -> Progress | None:
        """Return how it goes, or None while nothing plays."""
        if not self.playing:
            return None
        desired = self.arm.desired if self.arm and self.arm.playing and measured else {}
        errors = (abs(desired[i] - measured[i]) for i in self._settings.arm_indices if i in desired)
        return Progress(max(each.time_left for each in self.playing), max(errors, default=0.0))

    def is_for_gripper(self, plan: Plan) -> bool:
        """Whether `plan` names the gripper and nothing else."""
        return list(plan.joints) == [self._settings.gripper_index]

    def start(self, state: ArmState, now: float) -> bool:
        """Start the accepted plan. Returns whether it is a streamed point, and due at once."""
        plan, settings = self._wanted, self._settings
        assert plan is not None
        playback = self._play(plan, state)
        due = not plan.is_path and playback.time_left <= settings.nominal_dt
        if playback is self.arm and due and settings.fade_seams:  # it is a frame like any other
            wanted = _overlaid(state.command, plan.at(math.inf))
            self._seams.take(wanted, [i for i in settings.arm_indices if i in plan.joints], now)
        elif playback is self.arm:
            self._seams = Seams()
        return due and not settings.output_rate and len(self.playing) == 1

    def sample(self, state: ArmState, dt: float, now: float) -> Target | None:
        """Return the next stretch of whatever plays."""
        return self.aim(state, dt, now) if self.playing else None

    def update(self, target: Target, decision: Decision) -> None:
        """Let each playback's clock follow the step that was taken."""
        assert decision.positions is not None
        for playback in self.playing:
            playback.advance(decision.positions, decision.clamps, target.now)
            if playback.outcome is Outcome.BLOCKED:
                self._given_up = f"trajectory given up after {PATIENCE:g} s at {playback.obstacle}"
                self._events.append(Event(EventKind.TRAJECTORY, self._given_up))
        self.played_at = target.now
        self._take_stock()

    def cancel(self, names: Collection[str]) -> None:
        """End whatever moves any of these joints."""
        named = {i for i, name in enumerate(self._settings.joints) if name in names}
        self._end([each for each in self.playing if each.joints & named], Outcome.CANCELLED)

    def restart(self, start: Sequence[float]) -> None:
        """End the arm's trajectory, so that the next one starts from rest."""
        self._seams = Seams()
        self.halt()

    def halt(self) -> None:
        """End the arm's trajectory."""
        self._end([self.arm], Outcome.INTERRUPTED)

    def forget(self) -> None:
        """End both trajectories."""
        self._given_up = ""
        self._end(self.playbacks, Outcome.INTERRUPTED)

    def _play(self, plan: Plan, state: ArmState) -> Playback:
        heading = {i: v for old in self.playing for i, v in old.heading(state).items()}
        playback, self._given_up = Playback(plan, state, heading, self._settings), ""
        replaced: list[Playback | None] = []
        if self.gripper and not self.gripper.joints.isdisjoint(plan.joints):
            replaced, self.gripper = [self.gripper], None
        if self.is_for_gripper(plan):
            self.gripper = playback
            if self.arm:
                self.arm.joints -= playback.joints
        else:
            replaced, self.arm = [*replaced, self.arm], playback
        self._end(replaced, Outcome.REPLACED)
        return playback

    def aim(self, state: ArmState, dt: float, now: float) -> Target:
        """Return the next stretch of what plays. A gripper by itself keeps its own pace."""
        names, playing = self._settings.joints, self.playing
        wanted = _overlaid(state.command, *(playback.ask(state, dt) for playback in playing))
        paused = now - self._set_at >= self._settings.max_dt  # else the next frame fades on
        faded_at = now if paused else self._set_at
        goal, clamps = self._seams.faded(wanted, state.command, names, faded_at)
        arm, every = self.arm if self.arm in playing else None, range(len(names))
        pending = every if not arm or arm.approaching else ()
        in_line: Sequence[int] = ()
        if arm and arm.plan.is_path:
            # A goal that a limit slows is as far ahead as its tick is late, which is no shaking.
            wanted = _overlaid(wanted, arm.desired)
            in_line = self._settings.arm_indices if self.gripper in playing else every
        brakes = self._settings.max_joint_acceleration
        stops = _overlaid(goal, *(each.stops_at() for each in playing)) if brakes else ()
        return Target(
            goal, dt, now, clamps, wanted=wanted, stops_at=stops, in_line=in_line, pending=pending
        )

    def _end(self, playbacks: Sequence[Playback | None], outcome: Outcome) -> None:
        for playback in playbacks:
            if playback and playback.playing:
                playback.outcome = outcome
        self._take_stock()

    def _take_stock(self) -> None:
        self.live = self.plays_on = bool(self.playing)
        self.finished = self.arrived = not self.live


def _overlaid(base: Sequence[float], *parts: Mapping[int, float]) -> list[float]:
    """Return `base`, with the positions that `parts` give by index."""
    given = {i: position for part in parts for i, position in part.items()}
    return [given.get(i, position) for i, position in enumerate(base)]
