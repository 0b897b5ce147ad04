"""`/diagnostics` and `~/status`: one status that says what the arm does, and why."""

import math
import re
import statistics
import time
from collections import deque

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.node import Node

from so101_governor.core.decision import Decision
from so101_governor.model.text import one_line
from so101_governor.records.levels import Level
from so101_governor.ros.messages import LATEST, RELIABLE, advertise
from so101_governor.session.session import Session

AGE_SAMPLES = 1000
REFUSAL_TIME = 20.0  # s, for which a refused change of a parameter shows
SHADOW = "shadow mode: nothing is sent to the controller, and the arm is not guarded"


class Diagnostics:
    """Publishes what a `Session` has counted, with the node's own figures."""

    def __init__(self, node: Node, session: Session) -> None:
        self.lifecycle = "unconfigured"
        self.failure = ""  # why the last configure failed
        self.frames_lost = 0  # published, and never arrived
        self._refusal = "", -math.inf
        self._node = node
        self._session = session
        self._all = advertise(node, DiagnosticArray, "/diagnostics", RELIABLE)
        self._own = advertise(node, DiagnosticStatus, "~/status", LATEST)
        self.topics = {"status": self._own.topic_name}  # as remapped, for `check --live`
        self._ages: deque[float] = deque(maxlen=AGE_SAMPLES)
        self.input_rate = 0.0  # frames a second, between the last two reports
        self._counted = (0, time.monotonic())  # frames so far at the last report, and when

    def add(self, decision: Decision) -> None:
        """Note a frame's age, and publish `~/status` at once if something has happened."""
        if decision.age is not None:
            self._ages.append(decision.age)
        if decision.events:
            self.announce()

    def refused(self, why: str) -> None:
        """Show why a change was refused, or with "" that a later one was taken."""
        before, self._refusal = self._refusal[0], (why, time.monotonic() + REFUSAL_TIME)
        if why or before:
            self.announce()

    def announce(self) -> None:
        """Publish `~/status`."""
        self._own.publish(self._status())

    def report(self) -> None:
        """Publish on both topics. Call it once a second."""
        frames, now = self._session.tally.bands.total(), time.monotonic()
        self.input_rate = (frames - self._counted[0]) / max(now - self._counted[1], 1e-3)
        self._counted = frames, now
        status = self._status()
        everything = DiagnosticArray(status=[status])
        everything.header.stamp = self._node.get_clock().now().to_msg()
        self._all.publish(everything)
        self._own.publish(status)

    def _status(self) -> DiagnosticStatus:
        governor, level = self._session.governor, self._session.level()
        parts = [f"{governor.state}: {governor.explain()}"]
        if governor.config.settings.shadow:
            parts.append(SHADOW)
        if self._refusal[0] and time.monotonic() < self._refusal[1]:
            level = max(level, Level.WARN)
            parts.append(self._refusal[0])
        if self.failure:
            level, parts = Level.ERROR, [f"{self.lifecycle}: {self.failure}"]
        name = self._node.get_fully_qualified_name().lstrip("/")
        return DiagnosticStatus(
            level=bytes([level]),
            name=f"{name}: governor",
            message=_text(*parts, *self._session.warnings()),
            hardware_id=name,
            values=[KeyValue(key=key, value=value) for key, value in self._values().items()],
        )

    def _values(self) -> dict[str, str]:
        governor, notes = self._session.governor, self._session.governor.notes()
        values: dict[str, object] = {
            "state": governor.state,
            "lifecycle": self.lifecycle,
            "source": notes.owner or "none",
            "shadow": str(governor.config.settings.shadow).lower(),
            "last_rejection": self._session.last_rejection,
            "input_rate_hz": f"{self.input_rate:.1f}",
        }
        ages = sorted(self._ages) or [math.nan]
        values["age_median_ms"] = f"{1000 * statistics.median(ages):.1f}"
        values["age_p99_ms"] = f"{1000 * ages[math.ceil(0.99 * len(ages)) - 1]:.1f}"
        values["age_max_ms"] = f"{1000 * ages[-1]:.1f}"
        values["frames_lost"] = self.frames_lost
        values["feedback_ignored"] = notes.ignored_feedback
        if progress := governor.progress():
            values["time_left_s"] = f"{progress.time_left:.2f}"
            values["tracking_error_rad"] = f"{progress.tracking_error:.3f}"
        if solution := self._session.solution:
            values["ik_position_error_m"] = f"{solution.position_error:.4f}"
            values["ik_orientation_error_rad"] = f"{solution.orientation_error:.3f}"
            values["ik_cause"] = solution.cause or "none"
        values |= self._session.tally.counts()
        values |= {f"topic.{role}": name for role, name in self.topics.items()}
        texts = {key: _text(value) for key, value in values.items()}
        if governor.config.warnings:
            texts["parameter_warnings"] = _text(*governor.config.warnings)
        return texts


def _text(*parts: object) -> str:
    """Join text that may quote names from the network.

    One of rqt's views renders it as HTML and another does not, so no escape reads well in both.
    Whatever could begin a tag or an entity gets a look-alike instead.
    """
    text = " | ".join(one_line(str(part)) for part in parts)
    text = re.sub(r"<([^<> ]*)>", "\u2039\\1\u203a", text).replace("<", "\u2039")
    return re.sub(r"&(?=[#\w])", "\uff06", text)
