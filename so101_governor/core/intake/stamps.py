"""The time rules of one input: what its header stamps say, and whether to believe them."""

import math

from so101_governor.core.decision import Reason, Rejection
from so101_governor.core.settings import Settings

# A new clock offset is believed once frames have kept it this long. The frames of a burst arrive
# together, and their offsets differ by the whole backlog, so a burst meets neither condition.
CLOCK_STEP_TIME = 0.3  # s on the receiver's clock
CLOCK_STEP_SPREAD = 0.1  # s
# A backlog begins with a silence. So if frames never paused for this long, two that keep pace with
# each other are enough.
PAUSE = 0.15  # s
# How fast the offset follows a sender that falls behind: far above any crystal's error, and far
# below the growth of a queue.
MAX_DRIFT = 0.02  # s/s
# A frame that came this early may have had a wild stamp, which its successor need not exceed.
SUSPICIOUSLY_EARLY = 0.05  # s


class Stamps:
    """Learns the offset between a sender's clock and the receiver's, and judges frames by it.

    A network can delay a frame but not hasten it, so the usual offset is the smallest that two
    frames in a row have shown. A frame's age is how much later than that it came.
    """

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.age: float | None = None  # s, of the last frame; None if its stamp was no use
        self.stepped: float | None = None  # s, if the last frame confirmed that a clock had stepped
        self.interrupted = False  # whether the stream paused at that, or was held up to confirm it
        self._offset: float | None = None
        # The last frame, whatever became of it.
        self._seen_stamp = 0.0
        self._seen_content: object = None
        self._frozen = False
        # The last frame that kept the rules, and the stamp before it.
        self._stamp = self._earlier_stamp = self._arrival = -math.inf
        self._last_age = 0.0
        # The offset that refused frames share, and since when.
        self._other_offset: tuple[float, float] | None = None

    def judge(
        self, stamp: float, content: object, now: float, wall_time: float | None
    ) -> float | None:
        """Return `stamp`, or None if the frame must go by its arrival; or raise `Rejection`.

        Duplicates are told by their `content`. The times are as the `Governor` takes them.
        """
        self.age = self.stepped = None
        if not 0.0 < stamp < math.inf:
            return None
        if stamp == self._seen_stamp:
            if not self._frozen and content == self._seen_content:
                raise Rejection(
                    Reason.DUPLICATE,
                    f"the frame stamped {stamp:.3f} s came twice; give each frame its own stamp",
                )
            self._frozen = True
            return None
        self._seen_stamp, self._seen_content, self._frozen = stamp, content, False

        synced = self.settings.synced_clocks
        delay = (wall_time if synced and wall_time is not None else now) - stamp
        if self._offset is None:
            self._offset = 0.0 if synced else delay
        age = self.age = delay - self._offset
        too_far = 0.0 < self.settings.max_age < abs(age)
        if too_far or (stamp <= self._stamp and not self._follows_wild_stamp(stamp, age)):
            if not self._keeps_new_offset(delay, now) or (synced and too_far):
                raise self._rejection(stamp, age)
            self.stepped = -age
            if not synced:
                self._offset, self.age = delay, 0.0
        elif not synced:
            self._offset += self._drift(age, now)

        self._earlier_stamp, self._stamp, self._arrival = self._stamp, stamp, now
        self._last_age = delay - self._offset
        self._other_offset = None
        return stamp

    def _drift(self, age: float, now: float) -> float:
        """Return how far the usual offset moves for a frame of this age."""
        if age > 0.0:
            return min(age, MAX_DRIFT * min(now - self._arrival, self.settings.command_timeout))
        return max(age, self._last_age) if self._last_age < 0.0 else 0.0

    def _follows_wild_stamp(self, stamp: float, age: float) -> bool:
        """Whether this frame is on time, and only out of order beside one that was not."""
        early = -self._last_age
        return early > SUSPICIOUSLY_EARLY and abs(age) < early / 4 and stamp > self._earlier_stamp

    def _keeps_new_offset(self, delay: float, now: float) -> bool:
        if self._other_offset is None or abs(delay - self._other_offset[0]) > CLOCK_STEP_SPREAD:
            self._other_offset = delay, now
        offset, since = self._other_offset
        keeps_pace = abs(delay - offset) < (now - since) / 2
        # If the usual offset rests on one frame, two that keep pace with each other outvote it.
        outvoted = keeps_pace and self._earlier_stamp == -math.inf
        # A queue grows by degrees, and a clock steps at once.
        sudden = self.age is not None and abs(self.age - self._last_age) > 2 * (now - since)
        unbroken = max(since - self._arrival, now - since) < PAUSE
        self.interrupted = not (keeps_pace and sudden and unbroken)
        return outvoted or not self.interrupted or now - since >= CLOCK_STEP_TIME

    def _rejection(self, stamp: float, age: float) -> Rejection:
        if stamp <= self._stamp:
            return Rejection(
                Reason.REORDERED,
                f"the stamp is {self._stamp - stamp:.3f} s older than the last one; look for a"
                " second publisher, or a clock that was set back",
            )
        than, remedy = "usual", "check the network and the sender's clock"
        if self.settings.synced_clocks:
            than, remedy = "its stamp", "synchronise the clocks or turn synced_clocks off"
        reason, when = (Reason.STALE, "later") if age > 0.0 else (Reason.FUTURE, "earlier")
        limit = f"max_age is {self.settings.max_age:g} s"
        message = f"the frame came {abs(age):.3f} s {when} than {than}, and {limit}; {remedy}"
        return Rejection(reason, message)
