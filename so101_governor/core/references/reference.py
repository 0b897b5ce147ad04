"""What every reference is: the answer to "where does this input want the arm now?"."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Generic, TypeVar

from so101_governor.core.config import Config
from so101_governor.core.decision import Decision, Solution, caught_up
from so101_governor.core.geometry import part_of
from so101_governor.core.state import ArmState, Target

T = TypeVar("T")
TIMED_OUT = "the last move timed out short of its target: keep publishing, or raise command_timeout"


class Reference(ABC, Generic[T]):
    """It only asks. `Motion` decides how far the arm goes, and `update` tells it the answer.

    Each frame takes its own step. Ticks move the arm only once the frames have paused, or one key
    press would move it by one clamped step and no further. With `output_rate` they do all of it.
    """

    def __init__(self, config: Config) -> None:
        self.live = False  # whether the arm may go on toward it; any rejection ends that
        self.plays_on = False  # whether it keeps to a timetable instead, which no rejection ends
        self.arrived = True  # whether the last step went as far as time could take the arm
        self.finished = True  # whether it met no limit at all, and left ticks nothing to do
        self.solution: Solution | None = None  # what inverse kinematics last made of it
        self.spreading_to: Sequence[float] = ()  # the goal of a step that ticks are spreading out
        self._due, self._final = 0.0, True  # when to be there, and whether the frame asks no more
        self._wanted: T | None = None
        self._set_at = -math.inf
        self._stops_at: Sequence[float] = ()
        self._given_up = ""  # what a trajectory was given up at, if none has been accepted since
        self.configure(config)

    def configure(self, config: Config) -> None:
        """Take new limits."""
        self._config, self._settings = config, config.settings

    @property
    def cut_short(self) -> str:
        """Why the arm has not arrived, for when its input has fallen silent; "" if it has."""
        return TIMED_OUT if self.live and not self.arrived else self._given_up

    def set(self, wanted: T, now: float) -> None:
        """Take what an accepted frame asks for."""
        self._wanted, self._set_at, self.live = wanted, now, True

    @abstractmethod
    def aim(self, state: ArmState, dt: float, now: float) -> Target:
        """Return the target for a step of `dt` seconds toward that."""

    def interpolate(self, goal: Sequence[float], due: float, final: bool) -> None:
        """Have the ticks take the arm to `goal`, evenly and never past it, by the time `due`."""
        self.spreading_to, self._due, self._final, self.finished = goal, due, final, False

    def sample(self, state: ArmState, dt: float, now: float) -> Target | None:
        """Return the target for a tick of `dt` seconds, or None to leave the arm where it is."""
        if goal := self.spreading_to:
            due, pending = self._due, () if self._final else range(len(goal))
            to = goal if now >= due else part_of(state.command, goal, dt / (dt + due - now))
            return Target(to, dt, now, wanted=goal, stops_at=self._stops_at, pending=pending)
        return self.aim(state, dt, now) if now - self._set_at >= self._settings.max_dt else None

    def update(self, target: Target, decision: Decision) -> None:
        """Note the step that was taken toward `target`, which may end the interpolation."""
        self.arrived = caught_up(decision.clamps)
        if target.goal is self.spreading_to and self.arrived:
            self.spreading_to = ()
        self.finished = not (decision.clamps or self.spreading_to or target.pending)

    def restart(self, start: Sequence[float]) -> None:
        """Begin again, with the arm at `start`."""

    def halt(self) -> None:
        """Ask for nothing more, until a frame is accepted."""
        self.live, self._wanted, self.spreading_to = False, None, ()

    def forget(self) -> None:
        """Drop all that earlier frames asked for."""
        self.halt()
        self._set_at = -math.inf
