"""The gate: whether a source is believed, by the jumps that it has made.

It keeps the sum of those jumps. While the sum is open, the source is refused, wherever its own
motion takes it. Once it is undone, the source is believed again, however far it has gone meanwhile.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from operator import add
from typing import Generic, NamedTuple, TypeVar

from so101_governor.core.decision import Reason, Rejection
from so101_governor.core.intake.bands import AT_ONCE, NEVER, Debounce, RejectBand, Wait
from so101_governor.core.settings import Settings

T = TypeVar("T")
Step = Callable[..., Sequence[float]]  # from one frame to another
Jump = Callable[..., str]  # between two frames that are `dt` apart, in words; "" for none
# A source that was followed is trusted for three seconds of silence, and a slow frame more.
TRUST_TIME = 3.25  # s
# Of the reject band's speed, the share that a hand can make. Faster steps add to an open sum.
HAND_SHARE = 0.375
# A source lies still once it has kept to one place for this long.
REST_TIME = 1.0  # s


@dataclass(slots=True)
class Frame(Generic[T]):
    """What a message asks for, its stamp if that is usable, and when it came."""

    wanted: T
    stamp: float | None
    arrival: float


class Part(NamedTuple):
    """What can jump by itself: a joint, or the position or the orientation of a pose."""

    axes: slice  # its numbers in a step
    band: RejectBand  # which of its steps are jumps
    large: float  # a jump over this is never taken for a new target; 0 for no such size
    still: float  # it lies still within this, and is at the arm within twice this
    period: float = math.inf  # jumps that add up to this are undone too

    def size(self, step: Sequence[float]) -> float:
        """Return how far it goes in `step`."""
        return math.hypot(*step[self.axes])


class Gate(Generic[T]):
    """Sees each well-formed frame of one source, and judges those that could move the arm."""

    def __init__(self) -> None:
        self.last: Frame[T] | None = None  # the last frame seen
        self.before: Frame[T] | None = None
        self.steady = False  # whether the step between those two was no jump
        self._debounce = Debounce(NEVER, AT_ONCE)
        self._rested: T | None = None  # where it has kept to, since `_moved_at`
        self._moved_at = -math.inf
        self.forget()

    def configure(self, settings: Settings, step: Step, find_jump: Jump, parts: list[Part]) -> None:
        """Take new limits, and how this kind of input is measured."""
        self._step, self.find_jump, self._parts = step, find_jump, parts
        self._max_dt, self._still = settings.max_dt, min(part.still for part in parts)
        patience, recovery = settings.max_consecutive_rejections, settings.recovery_frames
        self._debounce.new_target = Wait.timed(patience) if patience else NEVER
        self._debounce.recovery = Wait.timed(recovery) if recovery else AT_ONCE

    def forget(self) -> None:
        """Take the source for a new one, which has made no jump and earned no trust."""
        self._believed: T | None = None
        self._trusted_at = self._forgiven_at = -math.inf
        self._forgiven: Sequence[float] = ()  # a jump that was let in, and may yet be undone
        self._lenient_until = math.inf  # jumps are not added up until then
        self.close()

    def close(self) -> None:
        """Take the source's jumps for undone."""
        self.let_in: Sequence[float] = ()  # a jump that has just been taken for a new target
        self._sum: Sequence[float] = ()
        self._jump = self.barred = ""  # the second keeps it refused until an operator lets it in
        self._refused = self._at_gap = False
        self._debounce.restore()

    def trusts(self, now: float) -> bool:
        """Whether it was followed lately, so that the arm may go to it from any distance."""
        return now - self._trusted_at <= TRUST_TIME

    def rests(self, now: float) -> bool:
        """Whether the source lies still."""
        return now - self._moved_at >= REST_TIME

    def see(self, frame: Frame[T], dt: float, paused: bool) -> None:
        """Take a frame that is `dt` after the last, and add any jump to the sum.

        What a source did while it `paused` cannot be known, so it is believed where it comes back.
        """
        last, now = self.last, frame.arrival
        self.before, self.last, self.barred = last, frame, ""
        self._rested = self._rested or frame.wanted
        moved = self._step(self._rested, frame.wanted)
        if math.hypot(*moved) > self._still and any(p.size(moved) > p.still for p in self._parts):
            self._rested, self._moved_at = frame.wanted, now
        if paused and not self.trusts(now):
            self.forget()
        elif paused and not self._sum:
            self._lenient_until = math.inf
        jump = self.find_jump(last.wanted, frame.wanted, dt) if last else ""
        self.steady = last is not None and not jump
        if last and jump and now < self._lenient_until:
            self._forgiven, self._forgiven_at = self._step(last.wanted, frame.wanted), now
        elif last and (jump or self._sum):
            self._jump = self._jump if self._sum else jump
            self._add(last.wanted, frame, dt, paused)

    def judge(self, dt: float) -> bool:
        """Reject the last frame, `dt` after one was accepted, or say whether it is a new target."""
        assert self.last is not None
        now, debounce = self.last.arrival, self._debounce
        parts = self._parts if self._sum else ()
        jumped = [part for part in parts if part.size(self._sum) > part.band.largest_step(dt)]
        if not jumped and (not self._refused or (self.steady and self._at_gap)):
            return False
        verdict = debounce.judge(bool(jumped), self._refused and self.steady, now)
        self._refused, self._at_gap = True, False
        large = [part for part in jumped if 0.0 < part.large < part.size(self._sum)]
        if verdict is Reason.JUMP:
            never = large or debounce.new_target is NEVER
            stays = "" if never else f", or stays there for {debounce.new_target.seconds:.1f} s"
            raise Rejection(
                Reason.JUMP,
                f"{self._jump}. The arm holds until the input jumps back{stays}; if such steps are"
                " meant, raise the reject_* limits",
            )
        if verdict is Reason.UNSETTLED:
            raise Rejection(
                Reason.UNSETTLED,
                "the input has jumped repeatedly; it is followed again once it has been steady"
                f" for {debounce.recovery.seconds:.2f} s",
            )
        if large and self._is_at_the_arm(self.last, large):
            self.forget()
        elif large:
            self.barred = self._jump
        elif jumped:
            self.let_in = self._forgiven = self._sum
            self._forgiven_at = now
        return bool(jumped)

    def refuse(self, now: float) -> None:
        """Hold a far frame against the source, so that one stray near frame does not engage."""
        self._refused = self._at_gap = True
        self._debounce.count_jump(now)

    def rejected(self, reason: Reason, now: float) -> None:
        """Note a rejection. Trust outlasts a flip and a backlog, however long they are."""
        if self.trusts(now) and (self._sum or reason in (Reason.STALE, Reason.REORDERED)):
            self._trusted_at = now

    def accept(self, frame: Frame[T]) -> None:
        """Note that the arm follows `frame`. The rest of a backlog may still come after a pause."""
        if self._lenient_until == math.inf:
            self._lenient_until = frame.arrival + self._max_dt * (self._believed is not None)
        self._believed, self._trusted_at = frame.wanted, frame.arrival
        self.close()

    def _add(self, before: T, frame: Frame[T], dt: float, paused: bool) -> None:
        """Add each part's sudden step to the sum, which ends for a part that has jumped back."""
        step = self._step(before, frame.wanted)
        was = self._sum or [0.0] * len(step)
        total = list(map(add, was, step))
        homes = [total, self._step(self._believed, frame.wanted)]
        if frame.arrival - self._forgiven_at <= TRUST_TIME:
            homes.append(list(map(add, total, self._forgiven)))
        for part in self._parts:
            total[part.axes] = [math.remainder(x, part.period) for x in total[part.axes]]
            hand = part.band.largest_step(dt * HAND_SHARE)
            if part.size(step) <= hand or (paused and part.size(was) < part.size(total)):
                total[part.axes] = was[part.axes]
            elif min(map(part.size, homes)) <= hand:
                total[part.axes] = [0.0] * len(total[part.axes])
        self._sum = total if any(total) else ()

    def _is_at_the_arm(self, frame: Frame[T], parts: Sequence[Part]) -> bool:
        """Whether someone has brought these parts back to where they were followed, and waits."""
        step = self._step(self._believed, frame.wanted)
        near = all(part.size(step) <= 2 * part.still for part in parts)
        return near and self.rests(frame.arrival)
