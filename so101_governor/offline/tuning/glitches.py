"""Tells the honest frames of a recording from its glitches, with no regard to any limit.

A hand or a motor has to gather speed and lose it again, so a large step is honest only if the
frames around it move the same way. Nor does a hand shake as a bad policy does.
"""

import math
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from so101_governor.core.monitors.shaking import WINDOW, Reversals
from so101_governor.core.settings import Settings
from so101_governor.offline.readers.recording import COMMANDS, Kind, Message, is_plausible, pose_of

# No hand is this fast, over a step too large to come from a jittery stamp.
FASTEST, JITTER_STEP = 20.0, 0.35  # rad/s, rad
# A step needs no support up to this size, plus what this acceleration covers from rest.
NOISE, ACCELERATION = 0.05, 20.0  # rad, rad/s^2
TRACKING_NOISE = 0.15  # rad; VR controllers jitter by 0.1
# The frames around a step of this size must move as far again. A smaller step needs less in
# proportion, since a recording loop that stumbles puts up to 0.2 rad of real motion in one frame.
FULL_SUPPORT = 0.4  # rad
SUPPORT_TIME = 0.11  # s either side
GUARD_TIME = 0.3  # s either side of a glitch, which a governor needs to recover in
# After a jump a joint is suspect until it comes back. A governor takes one within its engage gap
# for a new target, and so does this, a little later.
NEW_TARGET, NEW_TARGET_TIME = 1.0, 3.0  # rad, s
# Poses are judged as if they were joints, by the angle that moves the tool as far.
LEVER = 0.25  # m


@dataclass(slots=True)
class Frame:
    """One command."""

    number: int  # among all commands of the recording, from 0
    episode: int
    message: Message
    point: Sequence[float] | None  # in radians or their equivalent; None if it is unsound
    measured: Sequence[float] | None  # the last sample of the recorded arm, if that is sound
    before: "Frame | None" = None  # the sound frame before it, of the same kind
    shaking: Sequence[str] = ()  # the joints that reverse faster than any hand
    honest: bool = True


def sift(messages: Iterable[Message], settings: Settings) -> Iterator[Frame]:
    """Yield each command but the gripper's own, once it is known whether it is honest."""
    sieve = _Sieve(settings)
    episode, number = -1, 0
    for message in messages:
        if message.kind is Kind.EPISODE:
            yield from sieve.drain(math.inf)
            sieve, episode = _Sieve(settings), episode + 1
        elif message.kind is Kind.FEEDBACK:
            sieve.measured = message.values if is_plausible(message.values, settings) else None
        elif message.kind in COMMANDS:
            if message.kind is not Kind.GRIPPER:
                sieve.add(number, episode, message)
                yield from sieve.drain(message.time)
            number += 1
    yield from sieve.drain(math.inf)


class _Sieve:
    """One episode's frames, held until what follows has confirmed them."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._judged: deque[Frame] = deque()
        self._waiting: deque[Frame] = deque()
        self._last: Frame | None = None
        self.measured: Sequence[float] | None = None
        self._reversals = {name: Reversals() for name in settings.joints}
        self._guarded_until = -math.inf
        self._has_settled = False
        self._away: dict[int, tuple[float, float, float]] = {}  # from where, how far, until when

    def add(self, number: int, episode: int, message: Message) -> None:
        last = self._last
        frame = Frame(number, episode, message, self._point(message), self.measured)
        if frame.point is not None:
            self._last = frame
            frame.before = last if last and last.message.kind is message.kind else None
        self._waiting.append(frame)

    def drain(self, now: float) -> Iterator[Frame]:
        waiting, judged, ended = self._waiting, self._judged, now == math.inf
        while len(waiting) > (0 if ended else 1) and waiting[0].message.time < now - SUPPORT_TIME:
            self._judge(frame := waiting.popleft())
            judged.append(frame)
        oldest = now if ended or not judged else judged[-1].message.time - WINDOW
        while len(judged) > (0 if ended else 2) and judged[0].message.time < oldest:
            yield (frame := judged.popleft())
            frame.before = None  # or each frame would keep all earlier ones alive

    def _judge(self, frame: Frame) -> None:
        now, point = frame.message.time, frame.point
        if any(old.honest and old.message.time < now - GUARD_TIME for old in self._judged):
            self._has_settled = True
        jumps = self._jumps(frame)
        if point is None or jumps:
            self._guarded_until = now + GUARD_TIME
            for earlier in self._judged:
                earlier.honest = earlier.honest and earlier.message.time < now - GUARD_TIME
        for i, step in jumps.items():
            is_gripper = i == self._settings.gripper_index and frame.message.kind is not Kind.POSE
            if point and self._has_settled and not is_gripper and abs(step) > FULL_SUPPORT / 2:
                until = now + NEW_TARGET_TIME if abs(step) < NEW_TARGET else math.inf
                self._away.setdefault(i, (point[i] - step, abs(step), until))
        if point and self._away:
            self._away = {
                i: (origin, size, until)
                for i, (origin, size, until) in self._away.items()
                if i < len(point) and abs(point[i] - origin) > size / 2 and now < until
            }
        frame.honest = now > self._guarded_until and not self._away
        if point and frame.message.kind is not Kind.POSE:
            joints = zip(self._reversals.items(), point, strict=True)
            frame.shaking = [name for (name, turns), at in joints if turns.is_shaking(at, now)]
        if frame.shaking:  # it began with the first of the reversals that show it
            for shaken in (*self._judged, frame):
                shaken.honest = False

    def _jumps(self, frame: Frame) -> dict[int, float]:
        """Return the steps into `frame` that are not honest, by coordinate."""
        before, point = frame.before, frame.point
        if not (before and before.point and point):
            return {}
        now, then = (f.message.stamp or f.message.time for f in (frame, before))
        dt = min(abs(now - then), self._settings.command_timeout)
        noise = TRACKING_NOISE if frame.message.kind is Kind.POSE else NOISE
        free = noise + ACCELERATION * dt * dt / 2
        if math.dist(point, before.point) <= min(free, JITTER_STEP):
            return {}
        earlier = (other for other in reversed(self._judged) if other.number < before.number)
        first, last = self._furthest(before, earlier), self._furthest(frame, self._waiting)
        jumps = {}
        for i, (a, b) in enumerate(zip(before.point, point, strict=True)):
            size = abs(b - a)
            support = math.copysign(1.0, b - a) * (last[i] - first[i]) - size
            too_fast = size > max(JITTER_STEP, FASTEST * min(dt, self._settings.max_dt))
            if too_fast or (size > free and support < size * min(1.0, size / FULL_SUPPORT)):
                jumps[i] = b - a
        return jumps

    def _furthest(self, start: Frame, others: Iterable[Frame]) -> Sequence[float]:
        """Return the point `SUPPORT_TIME` from `start` among `others`, and at least one frame."""
        point = start.point or ()
        for count, other in enumerate(others):
            if count and abs(other.message.time - start.message.time) > SUPPORT_TIME:
                break
            if other.point and len(other.point) == len(point):
                point = other.point
        return point

    def _point(self, message: Message) -> Sequence[float] | None:
        if message.kind is not Kind.POSE:
            return message.values if is_plausible(message.values, self._settings) else None
        if (pose := pose_of(message)) is None:
            return None
        # A small turn moves a unit quaternion by half its angle. Its sign follows the last one's.
        last = self._last.point if self._last and self._last.message.kind is Kind.POSE else None
        turn = [2.0 * part for part in pose.orientation]
        if last and sum(a * b for a, b in zip(last[3:], turn, strict=True)) < 0.0:
            turn = [-part for part in turn]
        return [*(metres / LEVER for metres in pose.position), *turn]
