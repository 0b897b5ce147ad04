"""A trial of `replay --inject` that also sees whether the arm comes back after the fault."""

import math
from bisect import bisect
from copy import copy
from functools import cached_property
from random import Random
from typing import NamedTuple

import numpy as np

from so101_governor.offline.readers.recording import Message
from so101_governor.offline.replay import injection
from so101_governor.offline.replay.faults import Fault
from so101_governor.offline.replay.player import Step

# After a clip its last command is repeated this long, in which the arm may still come back.
PATIENCE = 5.0  # s
BACK = 0.1  # rad from where the command is without the fault


class Outcome(NamedTuple):
    """One trial."""

    stray: float  # rad, as for `injection.Outcome`
    behind: float  # the furthest that the arm was from where it would have been, for any reason
    back_after: float  # s from the fault's end until the command is back; infinite if never


class Trial(injection.Trial):
    """A clip, played once without a fault."""

    def run(self, fault: Fault, random: Random) -> Outcome:
        """Play the clip with a fault, and compare."""
        stray = super().run(fault, copy(random)).stray
        frames, (faulty, clean) = self.strike(fault, random)
        moves, over = self._moves(frames), (clean or faulty)[0].time
        back = (move.time - over for move in moves if move.time >= over and self._is_back(move))
        arm = self.motion([move for move in moves if move.time <= frames[-1].time])
        return Outcome(stray, float(np.abs(arm - self.usual).max()), next(back, math.inf))

    @cached_property
    def _sent(self) -> list[Step]:
        return self._moves(self.clip.frames)

    def _moves(self, frames: list[Message]) -> list[Step]:
        steps = self.play([*frames, *injection.held(frames, frames[-1].time + PATIENCE)])
        return [step for step in steps if step.decision.positions is not None]

    def _is_back(self, move: Step) -> bool:
        latest = max(bisect(self._sent, move.time, key=lambda step: step.time) - 1, 0)
        usual = self._sent[latest].decision.positions if self._sent else math.nan
        return bool(np.allclose(move.decision.positions, usual, 0.0, BACK))
