"""Finds a joint that pushes hard for long without moving, however its command comes and goes."""

import math

# A joint that stays within this is standing: a servo that reverses at full acceleration leaves it
# in a third of a second.
STANDING = 0.05  # rad
# An error this near the threshold is at it, and not over: an encoder tick, and a little.
RESOLUTION = 0.002  # rad


class Load:
    """Sums one joint's error beyond a threshold over time, and starts again when that is used up.

    The sum stays positive only while the average error since its start is over the threshold.
    """

    def __init__(self) -> None:
        self._time = math.inf  # of the last sample
        self.forget()

    def forget(self) -> None:
        """Start again, as for a joint that has moved."""
        self._sum = 0.0
        self._stood = math.inf
        self._since = self._overloaded_at = -math.inf

    def is_overloaded(self, excess: float, position: float, seconds: float, now: float) -> bool:
        """Take a sample, and return whether it is a push that must be eased.

        Once a joint has pushed for `seconds`, every further push is, until it has moved or has
        been spared for as long. Otherwise a policy that keeps replanning would start afresh.

        Args:
            excess: By how much the command's distance from the joint exceeds the threshold.
            position: The measured joint.
            seconds: How long a push may last.
            now: The time of the sample.
        """
        # The first sample of a push counts too, or one that lets go at every second would not.
        then, self._time = self._time, now
        if STANDING < abs(position - self._stood) < math.inf:
            self.forget()
        spared = now - self._overloaded_at > seconds
        if self._sum <= 0.0 and spared:
            if excess <= RESOLUTION:
                return False
            self._sum, self._stood, self._since = RESOLUTION**2, position, now
        self._sum += (excess - RESOLUTION) * max(now - then, 0.0)
        if excess >= -RESOLUTION and (not spared or now - self._since >= seconds):
            self._sum, self._overloaded_at = 0.0, now
            return excess > RESOLUTION
        return False
