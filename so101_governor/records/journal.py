"""Picks the lines of the audit log from a stream of decisions, and thins out floods of them."""

from collections.abc import Hashable, Iterator
from functools import partial
from typing import Any, NamedTuple

from so101_governor.core.decision import Cause, EventKind
from so101_governor.records.entry import Entry

# An episode is over after this long without one of its frames. It spans a policy's pauses.
EPISODE_GAP = 2.0  # s
# For each kind of line, as (burst, seconds a line after that). The operator's allowance is more
# than a hand on a slider uses.
GOVERNOR_LINES = (50, 1.0)
OPERATOR_LINES = (500, 0.1)
# The limits that get a line: its kind, the field that names the subject, and its message.
LOGGED_LIMITS: dict[str, tuple[str, str, str]] = {
    Cause.WORKSPACE: ("boundary", "boundary", "motion is limited by"),
    Cause.CONTACT: ("near_contact", "bodies", "motion is slowed near a contact:"),
}


class Note(NamedTuple):
    """One line of the log. `now` is the receiver's clock and `wall` the system's, in seconds."""

    now: float
    wall: float
    kind: str
    message: str
    details: dict[str, Any]
    by_operator: bool = False


class TokenBuckets:
    """Limits how often each kind of log line or flight record is written."""

    def __init__(self) -> None:
        self._buckets: dict[Hashable, tuple[float, float]] = {}  # tokens, and when

    def admit(self, kind: Hashable, now: float, burst: int, period: float) -> bool:
        """Admit `burst` at once, then one every `period`. A clock that steps back earns none."""
        tokens, then = self._buckets.get(kind, (burst, now))
        tokens = min(tokens + max(now - then, 0.0) / period, burst)
        self._buckets[kind] = tokens - (tokens >= 1.0), now
        return tokens >= 1.0


class Journal:
    """Finds the events in decisions, and folds runs of like frames into episodes.

    Each reason of each source has its own episode, so that endless duplicates cannot hide a jump.
    """

    def __init__(self) -> None:
        self._episodes: dict[Hashable, tuple[float, Note, int]] = {}  # start, last frame, count

    def read(self, entry: Entry) -> Iterator[Note]:
        """Yield what one decision adds to the log."""
        note = partial(Note, entry.now, entry.wall)
        if entry.reason:
            details = {"reason": entry.reason, "source": entry.source}
            yield from self._extend(note("rejection", entry.message, details))
        for subject, cause in entry.clamps:
            if cause in LOGGED_LIMITS:
                kind, key, text = LOGGED_LIMITS[cause]
                yield from self._extend(note(kind, f"{text} {subject}", {key: subject}))
        for kind, message, by_operator in entry.events:
            facts: dict[str, Any] = {"state": entry.state} if kind == EventKind.STATE else {}
            if by_operator and entry.refused:
                facts["refused"] = True
            yield note(kind, message, facts, by_operator)

    def expire(self, now: float, wall: float, everything: bool = False) -> Iterator[Note]:
        """End the episodes that have gone quiet by `now`, or else `everything`."""
        for key, (start, last, frames) in list(self._episodes.items()):
            if everything or abs(now - last.now) > EPISODE_GAP:
                del self._episodes[key]
                size = {"frames": frames, "duration": round(max(last.now - start, 0.0), 6)}
                yield Note(now, wall, f"{last.kind}_end", last.message, last.details | size)

    def _extend(self, note: Note) -> list[Note]:
        key = (note.kind, *note.details.values())
        start, _, frames = self._episodes.get(key, (note.now, note, 0))
        self._episodes[key] = start, note, frames + 1
        return [] if frames else [note]


class Throttle:
    """Thins out a flood of one kind of note, leaving the other kinds alone.

    The latest note held back is let through in the end, so the log never ends on a wrong state.
    It then says how many were `skipped` before it.
    """

    def __init__(self) -> None:
        self._buckets = TokenBuckets()
        self._held: dict[tuple[str, bool], tuple[Note, int]] = {}

    def offer(self, note: Note) -> Iterator[Note]:
        """Take `note`, and yield it unless its kind has used up its allowance."""
        key = (note.kind, note.by_operator)
        self._held[key] = (note, self._held[key][1] + 1 if key in self._held else 0)
        return self.release(note.now)

    def release(self, now: float | None) -> Iterator[Note]:
        """Yield the notes held back whose turn has come by `now`; all of them for None."""
        for key, (note, before) in list(self._held.items()):
            allowance = OPERATOR_LINES if note.by_operator else GOVERNOR_LINES
            if now is None or self._buckets.admit(key, now, *allowance):
                del self._held[key]
                yield note._replace(details=note.details | ({"skipped": before} if before else {}))
