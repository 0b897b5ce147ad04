"""The speed limit of one degree of freedom, which rises from a slow start after each engage."""

from typing import NamedTuple

from so101_governor.core.decision import Cause

# Slow enough to watch, and to stop by hand: for parking, and for crossing a gap.
CAREFUL_SPEED = 1.0  # rad/s


class Ramp(NamedTuple):
    """Rises evenly from `start` to `limit` over `duration` seconds of motion.

    Attributes:
        speed: The limit now.
        cause: What to call a step that it shortens.
        elapsed: Seconds of motion since an engage began; None outside the ramp.
        careful: It rises no higher than `CAREFUL_SPEED`, and lasts until the arm arrives.
    """

    limit: float
    start: float
    duration: float
    speed: float
    cause: Cause = Cause.VELOCITY
    elapsed: float | None = None
    careful: bool = False

    @classmethod
    def up_to(cls, limit: float, start: float, duration: float) -> "Ramp":
        """Return a ramp that has ended."""
        return cls(limit, start, duration, speed=limit)

    def ended(self) -> "Ramp":
        """Return the ramp at its full speed."""
        return self.up_to(self.limit, self.start, self.duration)

    def at(self, elapsed: float | None, careful: bool = False) -> "Ramp":
        """Return the ramp `elapsed` seconds after its start."""
        limit, start, duration = self.limit, self.start, self.duration
        if elapsed is None or (elapsed >= duration and not careful):
            return self.ended()
        rising = start < limit and elapsed < duration
        speed = start + (limit - start) * elapsed / duration if rising else limit
        speed = min(speed, CAREFUL_SPEED) if careful else speed
        return Ramp(limit, start, duration, speed, Cause.ENGAGE, elapsed, careful)

    def restarted(self) -> "Ramp":
        """Return the ramp at its start, and as careful as it was."""
        return self.at(0.0, self.careful)

    def after(self, seconds: float) -> "Ramp":
        """Return the ramp `seconds` further on."""
        return self if self.elapsed is None else self.at(self.elapsed + seconds, self.careful)
