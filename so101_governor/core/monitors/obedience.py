"""Notices that the arm is not obeying: it moves where no recent command could have sent it.

Another controller has taken it, or a hand, or the feedback is of some other arm. The last command
may then be far from the arm, and a controller that comes back would throw the arm to it.
"""

import math
from collections.abc import Sequence

from so101_governor.core.monitors.load import STANDING
from so101_governor.core.monitors.stalls import MOVING
from so101_governor.core.settings import Settings
from so101_governor.core.state import ArmState

# Further than any load pulls a joint from its command, which is 0.12 rad.
DISPLACED = 0.2  # rad
# A command explains motion for one to two of these: a servo's lag, and its braking from full speed.
MEMORY = 0.4  # s
# The arm is taken to have been let go once it has stood still this long.
REST_TIME = 0.3  # s
# Until it has obeyed again, being this far from the command is reason enough for doubt.
UNPROVEN_ERROR = 0.3  # rad


class Obedience:
    """Keeps, for each joint, the stretch between where it was and where it was lately wanted.

    Attributes:
        doubt: In words, the joint that has left its stretch; "" again once the arm rests.
        displaced: The joints that have done so, until any joint follows a command again.
    """

    def __init__(self, settings: Settings) -> None:
        self.doubt = ""
        self.displaced: frozenset[int] = frozenset()
        self._joints, self._arm = settings.joints, settings.arm_indices
        self._origin: Sequence[float] = ()  # where the arm was at the engage, or came to rest
        self._moved_at = -math.inf
        self._trail: list[float] = []
        self.restart((), (), -math.inf)

    def restart(
        self,
        command: Sequence[float],
        measured: Sequence[float],
        now: float,
        held: Sequence[float] = (),
    ) -> None:
        """Expect the arm to go on from `measured`.

        A joint that keeps the command that was `held` is not forgiven what it has strayed from it.
        """
        trail = list(measured)
        for i, last in enumerate(held if measured and self._trail else ()):
            if command[i] == last:
                trail[i] = self._trail[i]
        self._origin, self._trail = measured, trail
        self._lows, self._highs = list(command), list(command)
        self._older_lows = self._older_highs = command
        self._turned_at = now
        self._excess = 0.0
        self.doubt = ""

    def commanded(self, command: Sequence[float], goal: Sequence[float]) -> None:
        """Note a step. Its goal counts too: a recorded arm went there without waiting for us."""
        lows, highs = self._lows, self._highs
        for positions in (command,) if self.displaced or goal is command else (command, goal):
            for i, position in enumerate(positions if lows else ()):
                if position < lows[i]:
                    lows[i] = position
                elif position > highs[i]:
                    highs[i] = position

    def observe(self, state: ArmState, now: float) -> None:
        """Take a measured sample."""
        if self.doubt:
            self._wait_for_rest(state.measured, now)
        elif state.holds:
            self._watch(state.command, state.measured, now)

    def _watch(self, command: Sequence[float], measured: Sequence[float], now: float) -> None:
        if not self._trail:  # motion began, or went on, without feedback
            self.restart(command, measured, now)
        if now - self._turned_at > MEMORY:
            self._older_lows, self._older_highs = self._lows, self._highs
            self._lows, self._highs, self._turned_at = list(command), list(command), now
        excesses = self._trace(measured)
        if self.displaced:
            self._probe(command, measured, excesses)
        # One bad reading must change nothing, so the sample before must have shown half as much.
        before, self._excess = self._excess, max(excesses)
        if self._excess > DISPLACED and before > DISPLACED / 2:
            i = excesses.index(self._excess)
            self.doubt = (
                f"{self._joints[i]} has moved to {measured[i]:.3f} rad, away from its command of"
                f" {command[i]:.3f}"
            )
            self.displaced |= {i for i, excess in enumerate(excesses) if excess > DISPLACED / 2}
            self._origin, self._moved_at = measured, now

    def _trace(self, measured: Sequence[float]) -> list[float]:
        """Follow each joint as far as it was lately wanted, and return how far beyond it is."""
        trail, excesses = self._trail, [0.0] * len(measured)
        for i, at in enumerate(measured):
            if at > trail[i] and at > self._highs[i] and at > self._older_highs[i]:
                trail[i] = max(trail[i], self._highs[i], self._older_highs[i])
                excesses[i] = at - trail[i]
            elif at < trail[i] and at < self._lows[i] and at < self._older_lows[i]:
                trail[i] = min(trail[i], self._lows[i], self._older_lows[i])
                excesses[i] = trail[i] - at
            else:
                trail[i] = at
        return excesses

    def _probe(
        self, command: Sequence[float], measured: Sequence[float], excesses: list[float]
    ) -> None:
        """Look for a joint that has followed its command, and be stricter until one has."""
        for i in self.displaced.union(self._arm):  # a gripper is otherwise meant to stop short
            error = abs(command[i] - measured[i])
            excesses[i] = max(excesses[i], error - UNPROVEN_ERROR + DISPLACED)
        for to, at, was in zip(command, measured, self._origin, strict=True):
            if min(to - was, at - was) > STANDING or max(to - was, at - was) < -STANDING:
                self.displaced = frozenset()

    def _wait_for_rest(self, measured: Sequence[float], now: float) -> None:
        if math.dist(measured, self._origin) > MOVING:
            self._origin, self._moved_at = measured, now
        elif now - self._moved_at >= REST_TIME:
            self.doubt = ""
