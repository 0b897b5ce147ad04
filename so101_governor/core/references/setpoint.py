"""The reference of the joint and array inputs: the positions in the last accepted frame."""

from collections.abc import Sequence

from so101_governor.core.config import Config
from so101_governor.core.references.seams import Seams
from so101_governor.core.references.stream import StreamReference
from so101_governor.core.state import ArmState, Target


class Setpoint(StreamReference[Sequence[float]]):
    """Asks for the frame's own numbers, so that one inside every limit goes out bit for bit."""

    def __init__(self, config: Config) -> None:
        self._seams = Seams()
        self._stops_at: Sequence[float] = ()
        super().__init__(config)

    def restart(self, start: Sequence[float]) -> None:
        """Begin a new stream."""
        self._seams = Seams()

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

    def _target(self, goal: Sequence[float], dt: float, now: float) -> Target:
        return Target(goal, dt, now, stops_at=self._stops_at)
