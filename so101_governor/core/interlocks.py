"""The switches that keep the arm still whatever the inputs say: stops, enable, the lifecycle."""

import math
from dataclasses import dataclass

from so101_governor.core.decision import State
from so101_governor.core.remedies import Remedies
from so101_governor.core.settings import Settings


@dataclass
class Interlocks:
    """The `Governor`'s requests set them, and the supervisor reads them."""

    remedies: Remedies
    active: bool = True  # the lifecycle allows output
    stopped_by: str = ""  # who latched a stop
    estop: bool = False  # the last value of the emergency stop
    estop_heard: bool = False  # whether it has spoken, and not vanished since
    block: str = ""  # why the controller must be sent nothing
    enabled_until: float = math.inf  # when the enable heartbeat runs out, if one is in use

    def hold(self, settings: Settings, now: float) -> tuple[State, str] | None:
        """Return the state of the first switch that is off, and what would end it."""
        words = self.remedies
        if not self.active:
            latched = " (a stop is latched)" if self.stopped_by else ""
            return State.INACTIVE, f"not active; {words.activate}{latched}"
        if self.stopped_by:
            release = f"{words.release_estop}, then " if self.estop else ""
            return State.STOPPED, f"stopped by {self.stopped_by}; {release}{words.reset} to go on"
        if self.block:
            return State.BLOCKED, self.block
        if settings.require_estop and not self.estop_heard:
            return State.DISABLED, f"{words.estop} is required, and silent; {words.release_estop}"
        unheard = settings.require_enable and self.enabled_until == math.inf
        if unheard or now >= self.enabled_until:
            period = f"{settings.enable_timeout:g} s"
            return State.DISABLED, f"not enabled; {words.enable} more often than every {period}"
        return None
