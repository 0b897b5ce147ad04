"""Filters the measured arm, so that a bad encoder reading moves nothing."""

import math
from collections.abc import Sequence
from operator import sub

from so101_governor.core.config import Config
from so101_governor.core.decision import Rejection
from so101_governor.core.intake.bands import JointJumps, RejectBand
from so101_governor.core.intake.decoder import Decoder
from so101_governor.core.state import Positions

# No servo moves so far between two samples: half as fast again as one with no load. It does not
# follow the reject_* parameters, so that opening those for a wild source lets no bad reading in.
IMPOSSIBLE = RejectBand(velocity=8.0, min_step=0.35, max_step=None)
# A sample needs the next to confirm it after such a step, or after a long one across a pause.
UNCONFIRMED = RejectBand(velocity=8.0, min_step=0.35, max_step=0.7)
# Measurements are believed again once they have agreed for this long.
SETTLING_TIME = 0.5  # s
# One bad reading makes this many impossible steps: one away, and one back.
GLITCH = 2
# The first two samples must agree this well, or a third decides between them.
AGREEMENT = 0.05  # rad
# Speed is taken over this long, in which one encoder tick is little.
SPEED_WINDOW = 0.025  # s


class Feedback:
    """Keeps the last measured position that another sample confirms."""

    def __init__(self, config: Config) -> None:
        self.positions: Positions = ()  # in joint space; empty until there is one, and once lost
        self.steady: Positions = ()  # the median of the last three, which no bad reading changes
        self.velocity: Sequence[float] = (0.0,) * len(config.settings.joints)  # rad/s
        self.time = -math.inf  # when it arrived
        self.changed_at = -math.inf  # when a reading last differed, as frozen ones never do
        self.problem = ""  # why the last sample was ignored
        self.ignored = 0  # how many were
        self._recent: list[Positions] = []
        self._reading: Positions = ()
        self._timed: tuple[Positions, float] = (tuple(self.velocity), -math.inf)
        self._doubted: tuple[Positions, float] | None = None
        self._last: tuple[Sequence[float], float] | None = None  # believed or not, and when
        self._conflict = ""  # the last impossible step
        self._conflict_at = -math.inf
        self.conflicts = 0  # how many since the measurements last settled
        self.configure(config)

    def configure(self, config: Config) -> None:
        """Take new limits."""
        settings = self._settings = config.settings
        convert = config.transmission.to_joint if config.transmission else None
        remedy = "check the driver's offsets and the transmissions"
        self._decoder = Decoder(settings.joint, settings.joints, convert, remedy)
        self._jumps = JointJumps(UNCONFIRMED, settings.joints)
        self._impossible = JointJumps(IMPOSSIBLE, settings.joints)

    def update(self, names: Sequence[str], values: Sequence[float], now: float) -> bool:
        """Take a sample in the controller's space. Returns whether it is believed."""
        try:
            sample = tuple(self._decoder.by_name(names, values))
        except Rejection as rejection:
            return self._ignore(rejection.message)
        last, self._last = self._last, (sample, now)
        if not 0.0 <= now - self._conflict_at < SETTLING_TIME:
            self.conflicts = 0
        if last and (step := self._impossible.find(last[0], sample, now - last[1])):
            self._conflict, self._conflict_at, self.conflicts = step, now, self.conflicts + 1
        jump = self._jump(self.positions, self.time, sample, now)
        if jump and (self._doubted is None or self._jump(*self._doubted, sample, now)):
            self._doubted = sample, now
            return bool(self.positions) and self._ignore(jump)
        if jump and self.positions and self.conflicts:  # what is believed has itself jumped
            self.conflicts += GLITCH
        confirmed = [self._doubted[0]] if jump and self._doubted else []
        self._recent = [*self._recent[-2:], *confirmed, sample][-3:]
        if len(self._recent) < 3 and math.dist(self._recent[0], sample) > AGREEMENT:
            self._recent.pop()
            self._doubted = sample, now
            return False
        self.positions, self.time, self.problem, self._doubted = sample, now, "", None
        if sample != self._reading:
            self._reading, self.changed_at = sample, now
        recent = self._recent if len(self._recent) == 3 else [sample] * 3
        self.steady = tuple([sorted(three)[1] for three in zip(*recent, strict=True)])
        before, then = self._timed
        if not 0.0 <= now - then < SPEED_WINDOW:
            self.velocity = [move / (now - then) for move in map(sub, sample, before)]
            self._timed = sample, now
        return True

    def contradiction(self, anchored: bool, now: float) -> str:
        """Say how the measurements contradict each other, until a sample ends that; or return "".

        One bad reading is excused if the arm is `anchored`: known to hold our last command. With
        nothing else to go by, the odd one out may be the true one.
        """
        if self.conflicts <= GLITCH * anchored or not (self._last and self._settings.hold_on_doubt):
            return ""
        return self._conflict if now - self._last[1] < SETTLING_TIME else ""

    def expire(self, now: float) -> Positions:
        """Drop and return a position that has grown too old, if there is one."""
        lost = self.positions if now - self.time > self._settings.feedback_timeout else ()
        if lost:
            self.positions, self.steady, self._recent = (), (), []
            self._doubted = self._last = None
            self._timed = self._timed[0], -math.inf
        return lost

    def _jump(self, before: Positions, then: float, sample: Positions, now: float) -> str:
        if not before:
            return "nothing confirms it yet"
        return self._jumps.find(before, sample, max(now - then, self._settings.min_dt))

    def _ignore(self, problem: str) -> bool:
        self.problem = problem
        self.ignored += 1
        return False
