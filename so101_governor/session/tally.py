"""Counts of decisions, the same for diagnostics and for reports."""

from collections import Counter

from so101_governor.core.decision import Band, Cause, Clamp, Decision, EventKind, Reason


class Tally:
    """Counts each frame once by band, and beside that reasons, clamps and events."""

    def __init__(self) -> None:
        self.bands: Counter[Band] = Counter()
        self.reasons: Counter[Reason] = Counter()
        self.causes: Counter[Cause] = Counter()  # a clamped frame counts for each that it met
        self.clamps: Counter[Clamp] = Counter()  # the same by joint or boundary, and cause
        self.events: Counter[EventKind] = Counter()

    def add(self, decision: Decision) -> None:
        """Count any decision. Only those that answer a frame have a band."""
        if decision.band is not None:
            self.bands[decision.band] += 1
            if decision.reason is not None:
                self.reasons[decision.reason] += 1
            elif decision.clamps:
                self.clamps.update(set(decision.clamps))
                self.causes.update({clamp.cause for clamp in decision.clamps})
        for event in decision.events:
            self.events[event.kind] += 1

    def extend(self, other: "Tally") -> None:
        """Add the counts of another."""
        for name, counter in vars(self).items():
            counter.update(getattr(other, name))

    def counts(self) -> dict[str, int]:
        """Return the counts under the keys that diagnostics give them."""
        each = {f"clamped.{c.subject}.{c.cause}": n for c, n in sorted(self.clamps.items())}
        return self.totals() | each

    def totals(self) -> dict[str, int]:
        """Return those that name no joint, which are always the same in the same order."""
        return {
            **{str(band): self.bands[band] for band in Band},
            **{f"rejected.{reason}": self.reasons[reason] for reason in Reason},
            **{f"clamped.{cause}": self.causes[cause] for cause in Cause},
            "command_timeouts": self.events[EventKind.COMMAND_TIMEOUT],
            "feedback_timeouts": self.events[EventKind.FEEDBACK_TIMEOUT],
            "clock_steps": self.events[EventKind.CLOCK_STEP],
            "stalls": self.events[EventKind.STALL],
            "stops": self.events[EventKind.STOP],
        }
