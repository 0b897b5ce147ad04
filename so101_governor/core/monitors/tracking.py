"""The arm against its command: a `Tracker` for each joint, and what they find together."""

import math
from collections.abc import Sequence
from functools import partial

from so101_governor.core.config import Config
from so101_governor.core.decision import Event, EventKind
from so101_governor.core.geometry import clamp
from so101_governor.core.monitors.feedback import Feedback
from so101_governor.core.monitors.tracker import MAX_LOAD_LEAD, PRESSING, Block, Row, Tracker
from so101_governor.core.state import Interval

# The most that gravity can need: the arm's rated load, on the saggiest arm that was recorded.
PAYLOAD = 0.5  # kg
COMPLIANCE = 0.22  # rad/(N m), going up, so with the gears' friction
UNKNOWN_LOAD_LEAD = 0.3  # rad either way, for an arm with no model in space
SAME_POSE = 0.05  # rad, within which gravity is not worked out again
# An arm that something else has moved is taken to be let go once it has stood still this long.
LET_GO_TIME = 0.3  # s
# What looks like a block may be frozen feedback, and backing off then swings a free arm. So it goes
# in small steps; slowly in a stop, or if no reading has changed since the push began; and in a
# stop only so far without a sign of life.
BACK_OFF_STEP = 0.1  # rad
WARY_SPEED = 0.5  # rad/s
WARY_DISTANCE = 0.3  # rad


class Tracking:
    """Keeps the interval of each joint's command, and reports stalls and a displaced arm."""

    def __init__(self, config: Config, feedback: Feedback, events: list[Event]) -> None:
        self.intervals: dict[int, Interval] = {}  # by index; empty without a measured arm
        self.stalls: dict[int, str] = {}  # by index, in words and with what to do
        self.doubt = ""  # in words, the joint that something else has moved, until the arm rests
        self.remembered: Sequence[tuple[float, float]] = ()  # see `Governor.remember`
        self._feedback, self._events = feedback, events
        rows = enumerate(Row.of(name, config.settings) for name in config.settings.joints)
        self._trackers = [Tracker(row, partial(self._load, i)) for i, row in rows]
        self._time = self._engaged_at = self._moved_at = -math.inf
        self._unseen = 0.0  # how far it has backed off since a reading last changed
        self.configure(config)

    def configure(self, config: Config) -> None:
        """Take new limits. A guard that is turned off lets go."""
        self._links, self._settings = config.links, config.settings
        self._weighed_at: Sequence[float] = ()
        self._loads: list[tuple[float, float]] = []
        for tracker in self._trackers:
            tracker.row = Row.of(tracker.row.name, config.settings)
            if tracker.block and not (tracker.row.backs_off or tracker.block.why):
                tracker.block = None
        if not config.settings.hold_on_doubt:
            self.doubt = ""

    def inherit(self, before: "Tracking") -> None:
        """Take over what the joints were found to carry, so that no load is lowered."""
        for tracker, old in zip(self._trackers, before._trackers, strict=False):
            tracker.carry = old.carry

    @property
    def strayed(self) -> float:
        """The furthest that a joint was last seen from where our commands have put it."""
        return max(tracker.strayed for tracker in self._trackers)

    # The measured arm

    def observe(
        self, command: Sequence[float], holds: bool, squeezes: bool, now: float
    ) -> list[int]:
        """Take the feedback's new sample. Returns the stalled joints that have come free.

        An arm that `squeezes` something against another may keep a grip's lead on each joint.
        """
        settings, feedback = self._settings, self._feedback
        squeeze = (settings.max_squeeze or math.inf) if squeezes else 0.0
        dt, self._time = clamp(now - self._time, 0.0, settings.stall_time / 2), now
        laden, moved = False, ""
        samples = zip(self._trackers, feedback.steady, feedback.positions, command, strict=True)
        for tracker, at, latest, to in samples:
            was_displaced, tracker.grip = tracker.displaced, tracker.row.grip or squeeze
            tracker.observe(at, latest, to, holds, now, dt)
            laden = laden or abs(tracker.carry) > PRESSING
            if tracker.displaced and (tracker.moved_at == now or not was_displaced):
                name = tracker.row.name
                moved = f"{name} has moved to {at:.3f} rad, away from its command of {to:.3f}"
        for tracker in self._trackers:
            tracker.laden = laden
        self._moved_at = max([tracker.moved_at for tracker in self._trackers])
        if moved and settings.hold_on_doubt and not self.doubt:
            self.doubt = moved
        elif self.doubt and not 0.0 <= now - self._moved_at < LET_GO_TIME:
            self.doubt = ""
        freed = [i for i in self.stalls if not self._trackers[i].block]
        self.update(command, "it moved on")
        return freed

    def update(self, command: Sequence[float], why_free: str) -> None:
        """Bring `intervals` and `stalls` up to date. In shadow mode the arm obeys someone else."""
        self.intervals, obeys = {}, command and not self._settings.shadow
        for i, at in enumerate(self._feedback.positions if obeys else ()):
            tracker = self._trackers[i]
            self.intervals[i] = tracker.interval(at, self._feedback.velocity[i], command[i])
            if tracker.block and tracker.block.stalled and i not in self.stalls:
                self.stalls[i] = self._describe(tracker.row.name, tracker.block)
                self._events.append(Event(EventKind.STALL, self.stalls[i]))
            elif not tracker.block and i in self.stalls:
                del self.stalls[i]
                message = f"{tracker.row.name} is free again: {why_free}"
                self._events.append(Event(EventKind.STALL_RELEASED, message))

    # The command

    def asked(self, goal: Sequence[float], command: Sequence[float], now: float) -> None:
        """Take where the source wants the joints, but for those that it leaves as they are."""
        blocked = False
        for tracker, wanted, at in zip(self._trackers, goal, command, strict=True):
            if wanted != at:
                blocked = blocked or tracker.block is not None
                tracker.asked(wanted, now)
        if blocked:
            self.update(command, "its target came back")

    def commanded(self, command: Sequence[float], goal: Sequence[float]) -> None:
        """Note a step to `command`, on the way to `goal`."""
        for tracker, to, wanted in zip(self._trackers, command, goal, strict=True):
            tracker.commanded(to, wanted)

    def start(self, command: Sequence[float], holds: bool) -> Sequence[float]:
        """Return where motion would start afresh; empty if nothing is known of the arm."""
        measured = self._feedback.steady
        if not command:
            joints = zip(self._trackers, measured, self.remembered, strict=False)
            holds, command = True, [tracker.recalled(at, *saved) for tracker, at, saved in joints]
        if not (command and measured):
            return measured or command
        start = []
        for i, (at, joint) in enumerate(zip(measured, self._settings.by_index, strict=True)):
            low, high = min(joint.min_position, at), max(joint.max_position, at)
            start.append(clamp(self._trackers[i].start(at, command[i], holds), low, high))
        return start

    def restart(self, command: Sequence[float], start: Sequence[float], now: float) -> None:
        """Watch afresh each joint that goes on from `start` instead of from `command`."""
        measured = self._feedback.steady or start
        for i, tracker in enumerate(self._trackers):
            if not command or start[i] != command[i]:
                tracker.restart(measured[i], start[i])
        self.doubt, self._engaged_at = "", now
        self.update(start, "it starts again from where it is")

    def ease(self, i: int, command: Sequence[float], slack: float, why: str) -> None:
        """Take joint `i` for stalled on outside evidence, if it is led by more than `slack`."""
        if self._settings.shadow or not (command and (at := self._feedback.steady)):
            return
        if abs(lead := command[i] - at[i]) > slack:
            side = math.copysign(1.0, lead)
            self._trackers[i].block = Block(at[i], side, slack, slack, lead, stalled=True, why=why)
        self.stalls.pop(i, None)
        self.update(command, "")

    def backed_off(self, command: Sequence[float], dt: float, stopped: bool) -> list[float] | None:
        """Return the next step back toward the caps, or None if there is none to take.

        A grip stays as it is in a stop, unless its servo is in trouble.
        """
        changed_at, goal = self._feedback.changed_at, list(command)
        if changed_at == self._time:
            self._unseen = 0.0
        for i, tracker in enumerate(self._trackers):
            block = tracker.block
            if not block or block.trying or (stopped and tracker.row.grip and not block.why):
                continue
            wary = stopped or changed_at < tracker.led_since
            step = min(WARY_SPEED * dt, BACK_OFF_STEP) if wary else BACK_OFF_STEP
            step = min(step, WARY_DISTANCE - self._unseen) if stopped else step
            if (beyond := block.side * (command[i] - block.cap)) > 0.0 and step > 0.0:
                goal[i] = block.cap if beyond <= step else command[i] - block.side * step
        if goal == list(command):
            return None
        self._unseen += stopped * max(abs(to - at) for to, at in zip(goal, command, strict=True))
        return goal

    # Gravity, and words

    def _load(self, i: int, side: float) -> float:
        """Return the most lead toward `side` that joint `i` can need, with a load."""
        links, pose = self._links, self._feedback.steady
        if links is None:
            return UNKNOWN_LOAD_LEAD
        if pose and not (self._loads and math.dist(pose, self._weighed_at) <= SAME_POSE):
            self._weighed_at, self._loads = pose, links.holding_torques(pose)
        own, per_kg = self._loads[i] if self._loads else (0.0, 0.0)
        torque = max(0.0, side * own, side * (own + PAYLOAD * per_kg))
        return min(COMPLIANCE * torque, MAX_LOAD_LEAD)

    def _describe(self, name: str, block: Block) -> str:
        if block.why:
            return (
                f"{block.why}. Its command is capped at {block.cap:.3f} rad until it is sent back."
            )
        led = [tracker for tracker in self._trackers if tracker.led_since < math.inf]
        stuck = len(led) > 1 and self._time - self._moved_at > LET_GO_TIME / 2
        advice = (
            "No joint responds: the controller or the torque is probably off. If both are on,"
            " look for an obstacle."
            if stuck or self._feedback.changed_at <= self._engaged_at
            else "Clear the obstacle or command it back; if there is none, check the torque."
        )
        return f"{name} stalled at {block.stood:.3f} rad, and is backed off. {advice}"
