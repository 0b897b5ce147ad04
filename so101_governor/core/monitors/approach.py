"""Tells a joint that was stopped short of its command from one that was moved away from it."""

import math
from collections.abc import Sequence
from itertools import pairwise

# Samples are summed up once there are this many. Usually the next command comes sooner.
MOST_SAMPLES = 16


class Approach:
    """Follows how near each joint has come to the present command.

    One bad reading must change nothing, so what a sample shows, its neighbour must show too.

    Attributes:
        samples: Those since the command and the two before it, as far as they are not summed up.
    """

    def __init__(self) -> None:
        self.samples: list[Sequence[float]] = []
        self._closest: Sequence[float] = ()  # of the samples that are summed up

    def commanded(self) -> None:
        """Note that the arm has a new command."""
        self.samples, self._closest = self.samples[-2:], ()

    def observe(self, measured: Sequence[float], command: Sequence[float]) -> None:
        """Take a measured sample."""
        self.samples.append(measured)
        if len(self.samples) >= MOST_SAMPLES:
            self._closest = [self._least(i, to) for i, to in enumerate(command)]
            del self.samples[:-2]

    def retreat(self, i: int, command: Sequence[float]) -> float:
        """Return how much further joint `i` is from its command than it has been."""
        distances = (abs(sample[i] - command[i]) for sample in self.samples[-2:])
        return min(distances, default=0.0) - self._least(i, command[i])

    def _least(self, i: int, command: float) -> float:
        distances = (abs(sample[i] - command) for sample in self.samples)
        return min([*map(max, pairwise(distances)), *self._closest[i : i + 1], math.inf])
