"""Finds joints that push against something, and says how far their commands may then go."""

import math
from collections.abc import Mapping, Sequence

from so101_governor.core.decision import Cause, Event, EventKind
from so101_governor.core.monitors.approach import Approach
from so101_governor.core.monitors.load import STANDING, Load
from so101_governor.core.settings import Settings
from so101_governor.core.state import ArmState, Cap, Target

# A loaded servo rests up to 0.12 rad short of its command, so this much still carries a load.
RELIEF = 0.15  # rad
# The most that real grips use, and what a long squeeze is eased to.
GRIP = 0.22  # rad
# A joint that has gone this far is moving: a dozen encoder ticks.
MOVING = 0.02  # rad
# A stall may be frozen or late feedback, so the command is eased in steps that throw nothing.
RELIEF_STEP = 0.1  # rad


class Stalls:
    """Compares the command with the measured arm, and keeps a cap for each joint that is stuck.

    A cap is set once. Following the joint would lower an overloaded one to the table, and lifting
    it on a timer would hammer the obstacle.

    Attributes:
        caps: By joint index. Each change makes a new mapping.
    """

    def __init__(self, settings: Settings, events: list[Event]) -> None:
        self.caps: Mapping[int, Cap] = {}
        self._events = events
        self._standing: dict[int, tuple[float, float, float]] = {}  # where, which way, since when
        self._approach = Approach()
        self._moved_from: Sequence[float] | None = None
        self._moved_at: float | None = None
        self._torque_off = False
        self._loads = [Load() for _ in settings.joints]
        self.configure(settings)

    def configure(self, settings: Settings) -> None:
        """Take new thresholds. A guard that is turned off lets go of its caps."""
        self._settings = settings
        # For each joint that is watched, the error that is a stall, and what a long push eases to.
        self._watched = {}
        for i in range(len(settings.joints)):
            gripper = i == settings.gripper_index
            if threshold := settings.max_squeeze if gripper else settings.stall_error:
                self._watched[i] = threshold, min(GRIP if gripper else RELIEF, threshold)
        self.caps = {i: cap for i, cap in self.caps.items() if i in self._watched or cap.why}
        for i in range(len(settings.joints)):
            if not (settings.load_time and i in self._watched):  # it will get no samples
                self._loads[i] = Load()

    def restart(self, command: Sequence[float], start: Sequence[float]) -> None:
        """Watch afresh, as the arm goes on from `start` instead of from `command`."""
        for i, cap in self.caps.items():
            if start[i] not in (command[i], cap.position):
                self._release(i, "it starts again from where it is")
        self._standing.clear()
        self._moved_from = self._moved_at = None

    def commanded(self) -> None:
        """Note that the arm has a new command."""
        self._approach.commanded()

    def release_if_back(self, target: Target) -> bool:
        """Lift each cap that `target` has come back from. Returns whether there was one.

        A goal that is only a solver's next step may back off a little while the pose stays, so it
        must come all the way to where the joint stands.
        """
        before = self.caps
        for i, cap in before.items():
            back = cap.stood if target.solution else cap.position
            if (target.goal[i] - back) * cap.direction < 0.0:
                self._release(i, "its target came back")
        return self.caps is not before

    def is_pushing(self, i: int, command: Sequence[float]) -> bool:
        """Whether joint `i` is short of its command because it holds or presses something."""
        cap = self.caps.get(i)
        candidate = not cap.displaced if cap else i == self._settings.gripper_index
        return candidate and not self._displaced(i, command)

    def observe(self, state: ArmState, now: float) -> None:
        """Take a measured sample: release the joints that have moved on, and cap those stuck."""
        self._approach.observe(state.measured, state.command)
        for i, cap in self.caps.items():
            samples = self._approach.samples[-2:]  # so that one bad reading changes nothing
            if all((sample[i] - cap.stood) * cap.direction >= MOVING for sample in samples):
                self._release(i, "it moved on")
                self._loads[i].forget()
        if state.holds:
            self._watch(state, now)
        else:
            self._loads = [Load() for _ in self._loads]

    def declare(self, i: int, state: ArmState, slack: float, why: str) -> None:
        """Cap joint `i` on outside evidence, if its command is more than `slack` away from it."""
        stood, error = state.measured[i], state.command[i] - state.measured[i]
        if abs(error) > slack:
            way = math.copysign(1.0, error)
            cap = Cap(stood + way * slack, stood, way, Cause.STALL, displaced=False, why=why)
            self.caps = {**self.caps, i: cap}
            self._events.append(Event(EventKind.STALL, self._describe(i)))

    def relief(self, command: Sequence[float]) -> list[float] | None:
        """Return the next step back toward the caps, or None if no command is beyond its cap."""
        eased = list(command)
        for i, cap in self.caps.items():
            beyond = (command[i] - cap.position) * cap.direction
            if beyond > RELIEF_STEP:
                eased[i] -= cap.direction * RELIEF_STEP
            elif beyond > 0.0:
                eased[i] = cap.position
        return eased if eased != list(command) else None

    def end_relief(self, command: Sequence[float]) -> None:
        """Cap each joint at its command, since a limit lets that go no further back."""
        self.caps = {i: cap._replace(position=command[i]) for i, cap in self.caps.items()}

    def describe(self) -> str:
        """Say which joints are stalled, and what to do. A capped gripper only does its work."""
        return " ".join([self._describe(i) for i, c in self.caps.items() if c.cause is Cause.STALL])

    def _watch(self, state: ArmState, now: float) -> None:
        command, measured, settings = state.command, state.measured, self._settings
        self._note_motion(measured, now)
        stalls: list[int] = []
        for i, (threshold, eased) in self._watched.items():
            gripper, error = i == settings.gripper_index, command[i] - measured[i]
            if state.displaced and not gripper:  # its lead is too short to reach stall_error
                threshold = eased
            overloaded = settings.load_time and self._loads[i].is_overloaded(
                abs(error) - eased, measured[i], settings.load_time, now
            )
            if i in self.caps:
                if overloaded and gripper:
                    self._cap(i, command, self.caps[i].stood, self.caps[i].direction, eased)
            elif overloaded or self._has_stood(i, measured[i], error, threshold, now):
                past = threshold if gripper and not overloaded else eased
                self._cap(i, command, measured[i], math.copysign(1.0, error), past)
                stalls += [] if gripper else [i]
        if stalls:
            self._torque_off = self._nothing_responds(now)
            self._events += (Event(EventKind.STALL, self._describe(i)) for i in stalls)

    def _release(self, i: int, why: str) -> None:
        if self.caps[i].cause is Cause.STALL:
            name = self._settings.joints[i]
            self._events.append(Event(EventKind.STALL_RELEASED, f"{name} is free again: {why}"))
        self.caps = {other: cap for other, cap in self.caps.items() if other != i}

    def _has_stood(
        self, i: int, position: float, error: float, threshold: float, now: float
    ) -> bool:
        """Whether joint `i` has stood for `stall_time`, over `threshold` from its command."""
        if abs(error) <= threshold:
            self._standing.pop(i, None)
            return False
        stood, pushed, since = self._standing.get(i, (math.inf, 0.0, now))
        if abs(position - stood) > STANDING or error * pushed < 0.0:
            self._standing[i] = position, error, now
            return False
        return now - since >= self._settings.stall_time

    def _cap(
        self, i: int, command: Sequence[float], stood: float, direction: float, past: float
    ) -> None:
        self._standing.pop(i, None)
        cause = Cause.SQUEEZE if i == self._settings.gripper_index else Cause.STALL
        cap = Cap(stood + direction * past, stood, direction, cause, self._displaced(i, command))
        self.caps = {**self.caps, i: cap}

    def _displaced(self, i: int, command: Sequence[float]) -> bool:
        """Whether joint `i` has been moved away from its command, further than a load does."""
        return self._approach.retreat(i, command) > RELIEF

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
        if cap.why:
            capped = f"capped at {cap.position:.3f} rad"
            return f"{cap.why}. Its command is {capped} until it is sent back."
        advice = (
            "No joint responds: the controller or the torque is probably off. If both are on,"
            " look for an obstacle."
            if self._torque_off
            else "Clear the obstacle or command it back; if there is none, check the torque."
        )
        return (
            f"{self._settings.joints[i]} stalled at {cap.stood:.3f} rad, and its command is capped"
            f" at {cap.position:.3f}. {advice}"
        )
