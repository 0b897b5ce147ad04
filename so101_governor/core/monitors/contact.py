"""Follows what the measured arm is near, and reports contacts and a model that cannot be right."""

import math
from collections.abc import Sequence
from operator import sub

from so101_governor.core.config import Config, Proximity
from so101_governor.core.decision import Cause, Clamp, Event, EventKind

JUDGING_PERIOD = 0.5  # s, between looks at whether the model fits the measured arm
# Speed is taken over this long, in which one encoder tick is little.
SPEED_WINDOW = 0.025  # s
# An arm that is held back for this long, and hardly moves, is pressing on something.
PRESSING = 0.5  # s
# Steps that are shortened within this time of each other are one contact.
ONE_CONTACT = 2.0  # s


class Contacts:
    """Keeps what `ContactLimit` needs to know, and tells a lasting contact from a slowed approach.

    Attributes:
        proximity: The gaps around the measured arm or, if none obeys us, around the command. None
            without a contact guard.
        velocity: The measured arm's speed, in rad/s.
    """

    def __init__(self, config: Config, events: list[Event]) -> None:
        self._events = events
        self.velocity = (0.0,) * len(config.settings.joints)
        self._sample: tuple[Sequence[float], float] = (self.velocity, -math.inf)
        self._clamped_at = self._standing_since = self._judged_at = -math.inf
        self._pressing = self._misfit = ""
        self._reported = False
        self._settings = config.settings.contact
        self.configure(config)

    def configure(self, config: Config) -> None:
        """Take another model. A new table height gets a new chance to fit."""
        self._contact, self._shadow = config.contact, config.settings.shadow
        self.proximity: Proximity | None = None
        if config.settings.contact != self._settings:
            self._settings, self._misfit, self._pressing = config.settings.contact, "", ""
            self._judged_at = -math.inf

    @property
    def warnings(self) -> tuple[str, str]:
        """What the arm presses on now, and what it has ever shown to be wrong; "" for nothing."""
        return self._pressing, self._misfit

    def follow(self, positions: Sequence[float], now: float) -> None:
        """Keep `proximity` around these positions."""
        if self._contact and not (self.proximity and self.proximity.covers(positions)):
            self.proximity = self._contact.around(positions)
            self._pressing, self._standing_since = "", now

    def observe(self, measured: Sequence[float], now: float) -> None:
        """Take a measured sample that is believed."""
        if self._contact is None:
            return
        if not self._shadow:
            self.follow(measured, now)
        if not self._misfit and not 0.0 <= now - self._judged_at < JUDGING_PERIOD:
            near = self.proximity
            near = near if near and near.covers(measured) else self._contact.around(measured)
            self._judged_at, self._misfit = now, near.misfit(measured)
            self._events += [Event(EventKind.CONTACT, self._misfit)] * bool(self._misfit)
        if self._shadow:
            return
        before, then = self._sample
        if not 0.0 <= now - then < SPEED_WINDOW:
            self.velocity = tuple([move / (now - then) for move in map(sub, measured, before)])
            self._sample = measured, now
        if not 0.0 <= now - self._clamped_at < PRESSING:
            self._pressing, self._standing_since = "", now

    def commanded(self, clamps: Sequence[Clamp], now: float) -> None:
        """Note the limits that a step has met, of an arm that obeys us."""
        bodies = next((subject for subject, cause in clamps if cause is Cause.CONTACT), "")
        if not bodies:
            return
        if not 0.0 <= now - self._clamped_at < ONE_CONTACT:
            self._reported = False
        self._clamped_at = now
        if self.proximity and not self._pressing and now - self._standing_since >= PRESSING:
            self._pressing = _describe(bodies, *self.proximity.separation(bodies))
            if not self._reported:
                self._reported = True
                self._events.append(Event(EventKind.CONTACT, self._pressing))


def _describe(bodies: str, distance: float, may_touch: bool) -> str:
    if may_touch:
        return f"{bodies} are pressed together, and the push is limited; command them apart"
    return (
        f"the arm does not follow, with {bodies} {distance * 1000:.0f} mm apart, and the push is"
        " limited; if nothing is in the way, check the torque, contact.table_height and the zeros"
    )
