"""The flight recorder: a ring buffer of decisions, and the triggers that save it as a record."""

import math
from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any

from so101_governor.core.decision import Band, EventKind, Reason, State
from so101_governor.records.entry import Entry
from so101_governor.records.journal import Note, TokenBuckets

# Some 20 s of commands and feedback at 1 kHz each. A faster flood shortens the record instead.
MAX_MEMORY = 32_000_000  # bytes
# A clock that steps back this far is a simulator's at a reset: what went before is another run.
CLOCK_RESET = 0.1  # s
# For each trigger, as (burst, seconds a record after that).
REJECTION_RECORDS = (5, 60.0)
INCIDENT_RECORDS = (20, 10.0)


class Rank(IntEnum):
    """How much a record matters when space is short."""

    IDLE = 0  # nothing was driving the arm, as when a stack starts up
    REJECTION = 1
    INCIDENT = 2  # a stop or a stall


@dataclass
class Flight:
    """One record, before it is encoded."""

    trigger: str  # `stop`, `stall` or `rejected.<reason>`: the first of the highest rank
    rank: Rank
    note: Note  # what the log says about the trigger, with its time
    context: Mapping[str, Any]  # the version, node, parameters and hashes at the trigger
    end: float  # when it is complete, on the receiver's clock
    triggers: list[str]  # all that fell into it
    packets: list[bytes] = field(default_factory=list)  # entries, in order of arrival


class Recorder:
    """Remembers `before` seconds, and cuts a `Flight` `after` seconds past a trigger."""

    def __init__(self, before: float, after: float) -> None:
        self.finished: list[Flight] = []  # they wait to be taken and written
        self._before, self._after = before, after
        self._memory: deque[tuple[float, bytes]] = deque()
        self._bytes = 0
        self._now = self._last_accepted = -math.inf
        self._state = self._previous_state = ""
        self._pending: Flight | None = None
        self._buckets = TokenBuckets()

    def add(self, entry: Entry, packet: bytes) -> None:
        """Remember an entry, in its packed form."""
        self.advance(entry.now)
        self._memory.append((entry.now, packet))
        self._bytes += len(packet)
        self._previous_state, self._state = self._state, entry.state
        if entry.band in (Band.PASSED, Band.CLAMPED):
            self._last_accepted = entry.now

    def advance(self, now: float) -> None:
        """Let the receiver's clock come to `now`."""
        stepped_back = now < self._now - CLOCK_RESET
        self._now = now
        if self._pending:
            if not (stepped_back or now > self._pending.end or self._bytes > MAX_MEMORY):
                return
            self.finish()
        if stepped_back:
            self._last_accepted = -math.inf
        oldest = math.inf if stepped_back else now - self._before
        # The other half of the memory is for the time after a trigger.
        while self._memory and (self._memory[0][0] < oldest or self._bytes > MAX_MEMORY / 2):
            self._bytes -= len(self._memory.popleft()[1])

    def consider(self, note: Note, context: Mapping[str, Any]) -> None:
        """Start or prolong a record, if `note` is a trigger. Its entry was the last one added."""
        if (rank := self._rank(note)) is None:
            return
        rejection, flight, end = note.kind == "rejection", self._pending, note.now + self._after
        trigger = f"rejected.{note.details['reason']}" if rejection else note.kind
        if flight is None:
            allowance = REJECTION_RECORDS if rejection else INCIDENT_RECORDS
            if self._buckets.admit(trigger, note.now, *allowance):
                self._pending = Flight(trigger, rank, note, context, end, [trigger])
        elif trigger not in flight.triggers or rank > flight.rank:
            # Each trigger prolongs a record only once, so a flood cannot keep it open.
            flight.end = end
            flight.triggers = list(dict.fromkeys([*flight.triggers, trigger]))
            if rank > flight.rank:
                flight.trigger, flight.rank, flight.note = trigger, rank, note
                flight.context = context

    def finish(self) -> None:
        """Cut the pending record now, with what there is."""
        if self._pending:
            self._pending.packets = [packet for _, packet in self._memory]
            self.finished.append(self._pending)
            self._pending = None

    def _rank(self, note: Note) -> Rank | None:
        if note.kind == EventKind.STOP and self._previous_state == State.STOPPED:
            return None
        if note.kind in (EventKind.STOP, EventKind.STALL):
            return Rank.INCIDENT if math.isfinite(self._last_accepted) else Rank.IDLE
        reason = note.details.get("reason")
        if note.kind != "rejection" or reason in (Reason.INACTIVE, Reason.STOPPED):  # as asked
            return None
        if note.now - self._last_accepted <= self._before:
            return Rank.REJECTION
        return None if reason == Reason.NO_FEEDBACK else Rank.IDLE  # the follower is not up yet
