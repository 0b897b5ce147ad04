"""What a replay of one arm came to: its counts, its lag and its worst moments."""

import heapq
import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import IntEnum

from so101_governor.core.decision import PASSING, Band, Cause, Decision, EventKind, Reason, Source
from so101_governor.offline.readers.names import SHOWN
from so101_governor.offline.readers.recording import Kind, Message, Recording, joint_target
from so101_governor.offline.replay.lag import Lag, limit_name
from so101_governor.offline.replay.player import Step
from so101_governor.session.log import TROUBLE, WARNING_PREFIX
from so101_governor.session.tally import Tally

NOTABLE = {*TROUBLE, EventKind.COMMAND_TIMEOUT, EventKind.PARK}
PAUSE = 0.5  # s; frames of one kind with less than this between them are one moment
KEPT = 100  # moments, and as many warnings
OFTEN = 0.05  # of the frames
UNJUDGED = "The recorded arm obeyed other commands than these, so lead and stalls are not judged."
FAR_POSES = "If the poses are a hand's or another robot's, --relative moves them to the tool."
AT_A_LIMIT = (
    "In {} frames {} is sent past its position limit, as parked arms often are. A leader can go"
    " further than the follower's --calibration, or than the URDF. `tune` fits the limits to the"
    " motion, and --open-limits shows the other guards alone."
)
NEAR_CONTACT = (
    "In {} frames the contact guard slowed two bodies as they closed, or limited how hard they"
    " press. That is usual when picking from the table or parking. If nothing was near, check"
    " contact.table_height, which `tune` finds, and --calibration."
)


class Severity(IntEnum):
    """The kinds of moment, from the most ordinary up."""

    LIMIT = 0  # only a position limit acted, as on a parked arm
    CLAMPED = 1
    CONTACT = 2
    EVENT = 3  # a timeout, a clock step, a stall or a stop
    REJECTED = 4


def severity_of(decision: Decision) -> Severity:
    """Return that of a decision which rejects or clamps."""
    causes = {clamp.cause for clamp in decision.clamps}
    if decision.reason or Cause.CONTACT in causes:
        return Severity.REJECTED if decision.reason else Severity.CONTACT
    return Severity.LIMIT if causes == {Cause.POSITION} else Severity.CLAMPED


@dataclass
class Moment:
    """A run of clamped or rejected frames, or one event."""

    severity: Severity
    arm: str
    episode: str
    offset: float  # seconds from the start of the recording to that of the episode
    start: float  # seconds into the episode, as `end` is
    end: float
    frame: int  # the number of its first in the recording, from 0
    frames: int = 0  # a trajectory meets limits between frames, so there may be none
    words: Counter[str] = field(default_factory=Counter)  # frames, by reason or cause
    size: float = -1.0  # how far off the input was at most, where that is known
    explanations: list[str] = field(default_factory=list)

    def rank(self) -> tuple[int, float, int, int]:
        """Return a key that is greater for a worse moment, and for the earlier of two equals."""
        return self.severity, self.size, self.frames, -self.frame

    @property
    def what(self) -> str:
        """Its band with the reasons or causes, or the event."""
        counted = [f"{word} {count}" if count else word for word, count in self.words.items()]
        words = ", ".join(counted if len(counted) > 1 else self.words)
        band = "rejected" if self.severity is Severity.REJECTED else "clamped"
        frames = f"{self.frames or ''} {band} ({words})".lstrip()
        return words if self.severity is Severity.EVENT else frames


class Summary:
    """Takes each `Step` of a replay, in bounded memory."""

    def __init__(self, recording: Recording) -> None:
        self.recording, self._settings = recording, recording.config.settings
        self.tally, self.lag = Tally(), Lag(self._settings)
        self.frames = self.episodes = self.moments = 0
        self.offset = 0.0  # seconds from the start of the recording to that of this episode
        self._episode, self._time = "", 0.0
        self._open: dict[Severity, Moment] = {}
        self._kept: list[Moment] = []
        self._notes: dict[str, str] = {}
        self._planned = False  # the arm follows a trajectory

    @property
    def seconds(self) -> float:
        """The length of all episodes so far."""
        return self.offset + self._time

    def worst(self) -> list[Moment]:
        """Return the worst moments, the worst first."""
        return heapq.nlargest(KEPT, self._kept, key=Moment.rank)

    def notes(self) -> Iterator[str]:
        """Yield what the figures rest on."""
        yield from (*self.recording.config.warnings, *self.recording.notes)
        if self.recording.measured and self._settings.shadow:
            yield UNJUDGED
        limits = [(n, c.subject) for c, n in self.tally.clamps.items() if c.cause is Cause.POSITION]
        if limits and max(limits)[0] > OFTEN * self.frames:
            yield AT_A_LIMIT.format(*max(limits))
        if slowed := self.tally.causes[Cause.CONTACT]:
            yield NEAR_CONTACT.format(slowed)
        yield from self._notes.values()

    def add(self, step: Step) -> None:
        """Count a step."""
        message, decision, band = step.message, step.decision, step.decision.band
        if message and message.kind is Kind.EPISODE:
            self.offset, self._episode = self.seconds, message.label[:SHOWN]
            self.episodes += 1
            self.lag.history.clear()
            self._open.clear()
        self._time = step.time
        self.tally.add(decision)
        for warning in step.warnings:
            self._warn(warning)
        for event in decision.events:
            if event.kind in NOTABLE:
                self._open.pop(Severity.EVENT, None)
                self._extend(Severity.EVENT, [event.kind], 0).explanations = [event.message]
            elif event.kind is EventKind.CONTACT and (contact := self._running(Severity.CONTACT)):
                contact.explanations.append(event.message)  # it says how the contact ended
        if band and not decision.reason:
            self._planned = decision.source is Source.TRAJECTORY
        if self._planned and decision.clamps:
            self._slowed(decision)
        if band is None or message is None:
            return
        if band is Band.REJECTED:
            self._rejected(message, decision)
        elif self._planned:
            self.lag.history.clear()
        elif band is Band.CLAMPED:
            self._clamped(message, decision)
        elif message.kind is not Kind.GRIPPER:
            self.lag.add(step.time, message.values, (), {})
        self.frames += 1

    def extend(self, later: "Summary") -> None:
        """Take the summary of the episodes that follow these."""
        for moment in later._kept:
            moment.offset += self.seconds
            moment.frame += self.frames
        self._kept = heapq.nlargest(KEPT, self._kept + later._kept, key=Moment.rank)
        for key, note in later._notes.items():
            self._note(key, note)
        self.offset, self._time = self.seconds + later.offset, later._time
        self.frames += later.frames
        self.episodes += later.episodes
        self.moments += later.moments
        self.tally.extend(later.tally)
        self.lag.extend(later.lag)

    def _note(self, key: str, note: str) -> None:
        if len(self._notes) < KEPT:
            self._notes.setdefault(key, note)

    def _warn(self, warning: str) -> None:
        """Keep the first of each warning that the governor's status would have shown."""
        if not self.recording.measured and "measured arm" in warning:
            # Nothing stops a simulated arm, so where it goes is no evidence about the real one.
            fact = warning.replace("measured arm", "simulated arm").partition(", so ")[0]
            warning = f"{fact}, where a real one would have been stopped"
        when = f"At {self._time:.1f} s of episode {self._episode}"
        self._note(warning[:WARNING_PREFIX], f"{when}: {warning}.")

    def _rejected(self, message: Message, decision: Decision) -> None:
        reason, text = str(decision.reason), decision.message
        moment = self._extend(Severity.REJECTED, [reason])
        if reason == Reason.OUT_OF_RANGE and joint_target(message, self.recording.config):
            # The governor's own words guess at units, which the reader has converted already.
            pairs = zip(message.values, self._settings.joints, strict=True)
            position, name = max(pairs, key=lambda pair: abs(pair[0]))
            moment.size = max(moment.size, abs(position))
            text = f"{name} is {position:.4g} rad, far past its limits: a glitch, or other --units"
        if moment.words[reason] == 1:
            moment.explanations.append(text)
        if message.kind is Kind.POSE and reason == Reason.GAP:
            self._note("poses", FAR_POSES)

    def _clamped(self, message: Message, decision: Decision) -> None:
        causes = sorted({clamp.cause for clamp in decision.clamps})
        moment = self._extend(severity_of(decision), [*causes])
        # A position limit explains a moment only if nothing else acted; a contact always does.
        clamps = [c for c in decision.clamps if c.cause is not Cause.POSITION] or decision.clamps
        clamps = [c for c in clamps if c.cause is Cause.CONTACT] or clamps
        delaying = [clamp for clamp in clamps if clamp.cause in PASSING]
        target, output, joints = message.values, decision.positions, self._settings.joints
        kinematics = self.recording.config.kinematics
        size, clamp, what = 0.0, clamps[0], f"{clamps[0].subject} was held back"
        if output and message.kind is Kind.POSE and kinematics:
            tool = kinematics.tool_pose(output).position
            size = math.dist(target[:3], tool)
            axis = max(range(3), key=lambda i: abs(target[i] - tool[i]))
            held = {axis: delaying[0]} if delaying and Cause.REACH not in causes else {}
            self.lag.add(self._time, target, tool, held)
            what = f"the tool was held back up to {size:.3f} m"
        elif output and message.kind is not Kind.GRIPPER:
            gaps = [abs(a - b) for a, b in zip(target, output, strict=True)]
            # A limit on the links, or between two bodies, shows in the joint that is furthest off.
            place = dict.fromkeys(clamps, gaps.index(max(gaps)))
            place |= {c: joints.index(c.subject) for c in clamps if c.subject in joints}
            self.lag.add(self._time, target, output, {place[c]: c for c in delaying})
            size, clamp = max((gaps[i], c) for c, i in place.items())
            what = f"{joints[place[clamp]]} was held back up to {size:.3f} rad"
        if size > moment.size:
            moment.size = size
            moment.explanations[:1] = [f"{what} by {limit_name(clamp, self._settings)}"]

    def _slowed(self, decision: Decision) -> None:
        """Take a limit that a trajectory meets, on arrival or as the timer plays it."""
        causes = sorted({clamp.cause for clamp in decision.clamps})
        moment = self._extend(severity_of(decision), [*causes], int(decision.band is not None))
        names = (limit_name(clamp, self._settings) for clamp in decision.clamps)
        texts = [*moment.explanations, *(f"the trajectory was held back by {n}" for n in names)]
        moment.size, moment.explanations = max(moment.size, 0.0), list(dict.fromkeys(texts))

    def _running(self, severity: Severity) -> Moment | None:
        moment = self._open.get(severity)
        return moment if moment and self._time - moment.end < PAUSE else None

    def _extend(self, severity: Severity, words: list[str], frames: int = 1) -> Moment:
        """Add frames to the moment of this kind that is running, or else to a new one."""
        if not (moment := self._running(severity)):
            if len(self._kept) > 2 * KEPT:  # one that is still open may yet get worse
                worst = {id(kept): kept for kept in (*self.worst(), *self._open.values())}
                self._kept = list(worst.values())
            place = self.recording.arm, self._episode, self.offset, self._time, self._time
            moment = self._open[severity] = Moment(severity, *place, self.frames)
            self._kept.append(moment)
            self.moments += 1
        moment.end, moment.frames = self._time, moment.frames + frames
        moment.words.update(dict.fromkeys(map(str, words), frames))
        return moment
