"""Decisions as log lines, throttled so that a flood of frames is no flood of text."""

import math
import time

from rclpy.node import Node

from so101_governor.core.decision import Decision, Happening, Reason
from so101_governor.ros.diagnostics import LEVELS, OK

REJECTION_PERIOD = 5.0  # s between two lines for one reason
EVENT_PERIOD = 1.0  # s between two lines for one kind of event, or for one state
# The state's own line has said as much.
EXPLAINED = (Reason.INACTIVE, Reason.STOPPED, Reason.NO_FEEDBACK)
TROUBLE = (Happening.STALL, Happening.STOP, Happening.FEEDBACK_TIMEOUT, Happening.CLOCK_STEP)


class Log:
    """Writes to the node's logger. It throttles first, as each call to that walks the stack."""

    def __init__(self, node: Node) -> None:
        self._logger = node.get_logger()
        self._said_at: dict[object, float] = {}
        self._standing: list[str] = []

    def add(self, decision: Decision) -> None:
        """Log a decision's rejection and events."""
        reason = decision.reason
        if reason and reason not in EXPLAINED and self._is_due(reason, REJECTION_PERIOD):
            self._logger.warning(f"rejected as {reason}: {decision.message}")
        for event in decision.events:
            changed = event.kind is Happening.STATE
            if not self._is_due((event.kind, changed and decision.state), EVENT_PERIOD):
                continue
            if event.kind in TROUBLE or (changed and LEVELS[decision.state] != OK):
                self._logger.warning(event.message)
            else:
                self._logger.info(event.message)

    def standing(self, warnings: list[str]) -> None:
        """Log each of these warnings that was not among the last call's."""
        for warning in warnings:
            if warning not in self._standing and self._is_due(warning[:20], REJECTION_PERIOD):
                self._logger.warning(warning)
        self._standing = warnings

    def _is_due(self, key: object, period: float) -> bool:
        now = time.monotonic()
        if now - self._said_at.get(key, -math.inf) < period:
            return False
        self._said_at[key] = now
        return True
