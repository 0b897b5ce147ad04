"""The reference of the joint and array inputs: the last accepted frame, its seams faded in."""

import math
from collections.abc import Sequence
from operator import sub

from so101_governor.core.decision import Cause, Clamp
from so101_governor.core.references.reference import Reference
from so101_governor.core.state import ArmState, Target

# A seam is a step at least this large, and this different from the step before it.
SEAM = 0.25  # rad
# Slow sources take larger honest steps: up to the fastest that a hand has been seen to move.
HAND_SPEED = 7.5  # rad/s
FADE_TIME = 0.5  # s


class Seams:
    """Finds steps that no hand can make in a stream, such as the start of a policy's next chunk.

    A speed limit would cross one at full speed, which is a jolt, and would follow a short glitch
    most of the way. So the step is taken out of the stream, and given back evenly.
    """

    def __init__(self) -> None:
        self.steps: Sequence[float] = ()  # how far each joint went between the last two frames
        self.interval = math.inf  # the time between them
        self._last: Sequence[float] = ()
        self._last_at = -math.inf
        self._headings: Sequence[float] = ()  # each one's last step that was no seam
        self._fades: dict[int, tuple[float, float, float]] = {}  # withheld, from and to when

    def take(self, wanted: Sequence[float], joints: Sequence[int], now: float) -> None:
        """Take the next frame, and look for a seam in each of `joints`."""
        if self._last:
            # A pause or a hold makes one long interval, and does not make the source a slow one.
            period, self.interval = min(self.interval, now - self._last_at), now - self._last_at
            least = max(SEAM, HAND_SPEED * period)
            steps = list(map(sub, wanted, self._last))
            headings = list(steps)
            for i in joints if max(map(abs, steps)) > least else ():
                if abs(steps[i]) > least < abs(steps[i] - (self.steps[i] if self.steps else 0.0)):
                    headings[i] = self._headings[i] if self._headings else 0.0
                    self.withhold(i, steps[i] - headings[i], now - period, FADE_TIME)
            self.steps, self._headings = steps, headings
        self._last, self._last_at = wanted, now

    def withhold(self, i: int, step: float, now: float, seconds: float) -> None:
        """Take a step out of a joint's stream, to give it back over so many seconds."""
        self._fades[i] = self._withheld(i, now) + step, now, now + seconds

    def faded(
        self, wanted: Sequence[float], command: Sequence[float], names: Sequence[str], now: float
    ) -> tuple[list[float], list[Clamp]]:
        """Return `wanted` less what is withheld, never beyond `command`; and where that acts."""
        goal, clamps = list(wanted), []
        for i in sorted(self._fades):
            if command[i] != wanted[i] and (withheld := self._withheld(i, now)):
                goal[i] = sorted((command[i], wanted[i] - withheld, wanted[i]))[1]
                clamps += [Clamp(names[i], Cause.SEAM)] if goal[i] != wanted[i] else []
            else:
                del self._fades[i]
        return goal, clamps

    def _withheld(self, i: int, now: float) -> float:
        size, began, ends = self._fades.get(i, (0.0, now, now))
        return size * (ends - now) / (ends - began) if now < ends else 0.0


class Setpoint(Reference[Sequence[float]]):
    """Asks for the frame's own numbers, so that one inside every limit goes out bit for bit."""

    def restart(self, start: Sequence[float]) -> None:
        """Begin a new stream, as the first frame always does."""
        self._seams = Seams()

    def doubt(self, jump: Sequence[float], now: float) -> None:
        """Give back only at `engage_velocity` a jump that is let in, as it may yet be a flip."""
        settings = self._settings
        for i in settings.arm_indices if jump and settings.fade_seams else ():
            self._seams.withhold(i, jump[i], now, abs(jump[i]) / settings.engage_velocity)

    def set(self, wanted: Sequence[float], now: float) -> None:
        """Take the positions. The gripper has no seams: keyboards open it in one step."""
        super().set(wanted, now)
        settings = self._settings
        self._seams.take(wanted, settings.arm_indices if settings.fade_seams else (), now)

    def aim(self, state: ArmState, dt: float, now: float) -> Target:
        """Return the setpoint, less what is still being faded in."""
        wanted = self._stops_at = self._wanted or state.command
        acceleration, steps = self._settings.max_joint_acceleration, self._seams.steps
        if acceleration and steps and now == self._set_at:  # a moving source needs room to stop
            rows = zip(wanted, steps, strict=True)
            span = max(min(dt, self._seams.interval), self._settings.min_dt)
            self._stops_at = [at + s * abs(s) / (2 * acceleration * span**2) for at, s in rows]
        goal, clamps = self._seams.faded(wanted, state.command, self._settings.joints, now)
        return Target(goal, dt, now, clamps, wanted=wanted, stops_at=self._stops_at)
