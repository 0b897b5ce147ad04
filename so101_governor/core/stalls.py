"""Joints that push against something, and how far their commands may then go."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from so101_governor.core.decision import Cause, Event, Happening
from so101_governor.core.settings import Settings

# A joint that stays within this is standing: a servo that reverses at full acceleration leaves it
# in a third of a second.
STANDING = 0.05  # rad
# A loaded servo rests up to 0.12 rad short of its command, so this much still carries a load.
RELIEF = 0.15  # rad
# A joint that has gone this far is moving: a dozen encoder ticks.
MOVING = 0.02  # rad


@dataclass
class Cap:
    """The furthest that a stalled joint's command may go.

    It is set once. Following the joint would lower an overloaded one to the table, and lifting it
    on a timer would hammer the obstacle.

    Attributes:
        position: The cap.
        stood: Where the joint stood.
        direction: +1 or -1: the way that it pushes.
        displaced: Something moved the joint away from its command, rather than stopping it short.
    """

    position: float
    stood: float
    direction: float
    cause: Cause
    displaced: bool


class Stalls:
    """Compares the command with the measured arm, and keeps a cap for each joint that is stuck."""

    def __init__(self, settings: Settings) -> None:
        self.caps: dict[int, Cap] = {}
        self._standing: dict[int, tuple[float, float, float]] = {}  # where, which way, since when
        self._closest: Sequence[float] | None = None  # each joint's nearest to its command
        self._previous: Sequence[float] | None = None
        self._moved_from: Sequence[float] | None = None
        self._moved_at: float | None = None
        self._torque_off = False
        self.configure(settings)

    def configure(self, settings: Settings) -> None:
        """Take new thresholds. A guard that is turned off lets go of its caps."""
        self._settings = settings
        self._thresholds = [
            (settings.max_squeeze if name == settings.gripper_joint else settings.stall_error)
            or math.inf
            for name in settings.joints
        ]
        self.caps = {i: cap for i, cap in self.caps.items() if self._thresholds[i] < math.inf}

    @property
    def stalled(self) -> bool:
        """Whether an arm joint is capped. A gripper that is, is only doing its work."""
        return any(cap.cause is Cause.STALL for cap in self.caps.values())

    def restart(self) -> None:
        """Begin to watch afresh, at an engage or when the receiver's clock has stepped."""
        self._standing.clear()
        self._moved_from = self._moved_at = None

    def commanded(self, measured: Sequence[float] | None) -> None:
        """Note where the arm was when it got a new command."""
        self._closest = measured

    def is_pushing(self, i: int, command: float, measured: float) -> bool:
        """Whether joint `i` is short of its command because it holds or presses something."""
        cap = self.caps.get(i)
        candidate = not cap.displaced if cap else i == self._settings.gripper_index
        return candidate and not self._displaced(i, command, measured)

    def observe(self, command: Sequence[float], measured: Sequence[float]) -> None:
        """Follow how near each joint comes to its command. This goes on while nothing is sent."""
        self._closest = [
            now if abs(now - goal) < abs(best - goal) else best
            for goal, now, best in zip(command, measured, self._closest or measured, strict=False)
        ]

    def watch(
        self, command: Sequence[float], measured: Sequence[float], now: float, events: list[Event]
    ) -> list[int]:
        """Take a measured sample, and return the joints that it has newly capped."""
        self._note_motion(measured, now)
        capped = []
        for i, threshold in enumerate(self._thresholds):
            error = command[i] - measured[i]
            if i in self.caps:
                self._release_if_advanced(i, measured[i], events)
            elif -threshold <= error <= threshold:
                self._standing.pop(i, None)
            elif self._has_stood(i, measured[i], math.copysign(1.0, error), now):
                self._cap(i, command[i], measured[i])
                capped.append(i)
        self._previous = measured
        if stalls := [i for i in capped if self.caps[i].cause is Cause.STALL]:
            self._torque_off = self._nothing_responds(now)
            events += (Event(Happening.STALL, self._describe(i)) for i in stalls)
        return capped

    def release_if_inside(self, goal: Sequence[float], events: list[Event]) -> None:
        """Lift each cap that the target has come back from."""
        for i, cap in list(self.caps.items()):
            if (goal[i] - cap.position) * cap.direction < 0.0:
                self.release(i, "its target came back", events)

    def release(self, i: int, why: str, events: list[Event]) -> None:
        """Lift joint `i`'s cap."""
        if self.caps.pop(i).cause is Cause.STALL:
            name = self._settings.joints[i]
            events.append(Event(Happening.STALL_RELEASED, f"{name} is free again: {why}"))

    def describe(self) -> str:
        """Say which joints are stalled, and what to do."""
        return " ".join(self._describe(i) for i, c in self.caps.items() if c.cause is Cause.STALL)

    def _has_stood(self, i: int, position: float, direction: float, now: float) -> bool:
        stood, pushed, since = self._standing.get(i, (math.inf, 0.0, now))
        if abs(position - stood) > STANDING or direction != pushed:
            self._standing[i] = position, direction, now
            return False
        return now - since >= self._settings.stall_time

    def _cap(self, i: int, command: float, position: float) -> None:
        direction = self._standing.pop(i)[1]
        gripper = i == self._settings.gripper_index
        past = self._thresholds[i] if gripper else min(RELIEF, self._thresholds[i])
        cause = Cause.SQUEEZE if gripper else Cause.STALL
        displaced = self._displaced(i, command, position)
        self.caps[i] = Cap(position + direction * past, position, direction, cause, displaced)

    def _release_if_advanced(self, i: int, position: float, events: list[Event]) -> None:
        cap = self.caps[i]
        before = self._previous[i] if self._previous else cap.stood
        # Two samples must show it, since one bad reading must move nothing.
        if min((p - cap.stood) * cap.direction for p in (before, position)) >= MOVING:
            self.release(i, "it moved on", events)

    def _displaced(self, i: int, command: float, measured: float) -> bool:
        closest = self._closest[i] if self._closest else command
        return abs(measured - command) > abs(closest - command) + STANDING

    def _note_motion(self, measured: Sequence[float], now: float) -> None:
        if self._moved_from is None:
            self._moved_from = measured
        elif math.dist(measured, self._moved_from) > MOVING:
            self._moved_from, self._moved_at = measured, now

    def _nothing_responds(self, now: float) -> bool:
        """No joint has moved since the engage, or several are stuck and none other moves."""
        if self._moved_at is None:
            return True
        stuck = len(self.caps) + len(self._standing)
        return stuck > 1 and now - self._moved_at > self._settings.stall_time / 2

    def _describe(self, i: int) -> str:
        cap = self.caps[i]
        advice = (
            "No joint responds: the controller or the torque is probably off."
            if self._torque_off
            else "Clear the obstacle or command it back; if there is none, check the torque."
        )
        return (
            f"{self._settings.joints[i]} stalled at {cap.stood:.3f} rad, and its command is capped"
            f" at {cap.position:.3f}. {advice}"
        )
