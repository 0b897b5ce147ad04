"""Follows what the measured arm is near, and reports contacts and a model that cannot be right."""

import math
from collections.abc import Sequence
from operator import sub

from so101_governor.core.config import Config, Contact, Obstacle
from so101_governor.core.decision import Cause, Clamp, Event, EventKind
from so101_governor.core.monitors.other_arm import OtherArm
from so101_governor.core.state import Proximity

JUDGING_PERIOD = 0.5  # s, between looks at whether the model fits the measured arm
# An arm that is held back for this long, and hardly moves, is pressing on something.
PRESSING, MOVING = 0.5, 0.08  # s, rad
# Steps that are shortened within this time of each other are one contact.
ONE_CONTACT = 2.0  # s


class Contacts:
    """Keeps what the contact limits need to know, and tells a contact from a slowed approach."""

    def __init__(self, config: Config, events: list[Event]) -> None:
        self._config, self._events = config, events
        self.obstacles: Sequence[Obstacle] = ()
        self.other_arm = OtherArm(config)
        self._clamped_at = self._seen_at = self._standing_since = self._judged_at = -math.inf
        self._stood: Sequence[float] = ()
        self._pressing = self._misfit = ""
        self._reported = False
        self.configure(config)

    def configure(self, config: Config) -> None:
        """Take another model. A new table height gets a new chance to fit."""
        if config.settings.contact != self._config.settings.contact:
            self._misfit, self._pressing, self._judged_at = "", "", -math.inf
        self._config = self.other_arm.config = config
        self.other_arm.feedback.configure(config)
        self.among(self.obstacles)

    @property
    def warnings(self) -> tuple[str, str, str]:
        """What the arm presses on, has shown to be wrong, and cannot see; "" for nothing."""
        return self._pressing, self._misfit, self.other_arm.warning

    def among(self, obstacles: Sequence[Obstacle]) -> None:
        """Take the things that stand around the arm, in place of any earlier ones."""
        self.obstacles, contact = obstacles, self._config.contact
        self._guard = contact.among(obstacles) if contact else None
        self._beside: object = None  # the other arm's pose that the guard has
        self._proximity: Proximity | None = None

    @property
    def guard(self) -> Contact | None:
        """The contact guard among all that stands around the arm now; None if it is off."""
        if (pose := self.other_arm.pose) is not self._beside:
            self._beside, self._proximity = pose, None
            if self._guard and pose and self._config.settings.other_arm.given:
                self._guard = self._guard.beside(*pose)
        return self._guard

    def near(self, positions: Sequence[float]) -> Proximity | None:
        """Return the gaps around these positions; None if the guard is off."""
        if (guard := self.guard) and not (self._proximity and self._proximity.covers(positions)):
            self._proximity = guard.around(positions)
        return self._proximity

    def squeezes(self, command: Sequence[float], measured: Sequence[float]) -> bool:
        """Whether the arm may be holding something against the other arm."""
        near = self.near(measured) if self.other_arm.pose else None
        return near is not None and near.squeezes(list(map(sub, command, measured)))

    def observe(self, measured: Sequence[float], now: float) -> None:
        """Take a measured sample that is believed."""
        if not self._misfit and not 0.0 <= now - self._judged_at < JUDGING_PERIOD:
            near = self.near(measured)
            self._judged_at, self._misfit = now, near.misfit(measured) if near else ""
            self._events += [Event(EventKind.CONTACT, self._misfit)] * bool(self._misfit)
        self._seen_at = now
        moved = not self._stood or math.dist(measured, self._stood) > MOVING
        if moved or not 0.0 <= now - self._clamped_at < PRESSING:
            self._pressing, self._stood, self._standing_since = "", measured, now

    def commanded(self, clamps: Sequence[Clamp], now: float) -> None:
        """Note the limits that a step has met, of an arm that obeys us."""
        bodies = next((subject for subject, cause in clamps if cause is Cause.CONTACT), "")
        if not bodies:
            return
        if not 0.0 <= now - self._clamped_at < ONE_CONTACT:
            self._reported = False
        self._clamped_at = now
        stands = self._seen_at - self._standing_since >= PRESSING
        if stands and self._proximity and not self._pressing:
            self._pressing = self._proximity.pressing(bodies)
            if not self._reported:
                self._reported = True
                self._events.append(Event(EventKind.CONTACT, self._pressing))
