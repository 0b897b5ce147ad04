"""The bookkeeping around a `Governor`, shared by the node, replay and the LeRobot plug-in."""

import math
import time
from collections import Counter
from collections.abc import Sequence
from typing import Any

from so101_governor.core.config import Config
from so101_governor.core.decision import Band, Cause, Decision, EventKind, Solution, State
from so101_governor.core.governor import Governor
from so101_governor.records.client import RecorderClient
from so101_governor.records.levels import LEVELS, Level
from so101_governor.session.log import TOLD_BY_STATE, Log, Say
from so101_governor.session.tally import Tally

# A parked arm rests on a position limit, all motion begins with an engage, grips squeeze, and work
# presses on things. A push that is in trouble is a stall.
ORDINARY = (Cause.POSITION, Cause.ENGAGE, Cause.SQUEEZE, Cause.PUSH)
# How long one rejection or clamp keeps the level up: enough for two reports to show it.
RECENT = 2.0  # s
UNSTAMPED = "stamps are zero or constant, so frames go by their arrival time"
UNFINISHED = "the last records are lost: their writer did not finish in time"


class Session:
    """Counts, logs and records a governor's decisions, and sums them up as warnings.

    Call the governor, send its output to the arm, and then `add` the decision here. Call `poll`
    about ten times a second.

    Args:
        governor: Whose decisions these are.
        say: Gets each line worth logging, with its `Level`; None for no log.

    Attributes:
        tally: The counts.
        faults: The caller's own warnings, which stand until it takes them away.
        last_rejection: As `reason: message`, or "".
        solution: The last result of inverse kinematics.
    """

    def __init__(self, governor: Governor, say: Say | None = None) -> None:
        self.governor = governor
        self.tally = Tally()
        self.faults: Sequence[str] = ()
        self.last_rejection = ""
        self.solution: Solution | None = None
        self._log = Log(say) if say else None
        self._records: RecorderClient | None = None
        self._last_clamp = ""
        self._rejected_at = self._clamped_at = -math.inf

    def open_records(self, name: str) -> None:
        """Begin an audit log and flight records, in the folder of a node with this full name."""
        self.close_records()
        self._records = RecorderClient(self.governor.config, name)

    def close_records(self, patience: float | None = None) -> str:
        """Finish the records in `patience` seconds, by default 4. Returns any warning."""
        records, self._records = self._records, None
        if not records or records.close(patience):
            return ""
        if self._log:
            self._log.standing([UNFINISHED])
        return UNFINISHED

    def add(self, decision: Decision, now: float, topic: str = "", message: Any = None) -> None:
        """Take any decision of the governor.

        Args:
            decision: The governor's answer.
            now: The time that the governor was given.
            topic: For a frame or a measured sample, its topic in a flight record, such as
                `array_command` or `joint_states`.
            message: That frame or sample: a ROS message, or a list of positions in joint order.
        """
        self.tally.add(decision)
        if decision.reason:
            self.last_rejection = f"{decision.reason}: {decision.message}"
            self._rejected_at = -math.inf if decision.reason in TOLD_BY_STATE else time.monotonic()
        # A trajectory is one frame, and meets its limits later, on the ticks.
        elif decision.band or decision.solution or (decision.clamps and self.governor.progress()):
            self.solution = decision.solution or self.solution
            for subject, cause in decision.clamps:
                if cause not in ORDINARY:
                    self._last_clamp, self._clamped_at = f"{subject} ({cause})", time.monotonic()
        if self._log and (decision.reason or decision.events):
            self._log.add(decision)
        if self._records and (topic or decision.events or decision.positions):
            self._records.add(topic, message, decision, now)

    def reconfigure(self, config: Config, now: float) -> Decision:
        """Give the governor and the records another configuration. `add` the decision too."""
        decision = self.governor.reconfigure(config, now)
        if self._records:
            self._records.reconfigure(config)
        return decision

    def poll(self, now: float) -> None:
        """Log a new state or warning, and hand what was added to the records' writer."""
        if self._records:
            self._records.poll(now)
        if self._log:
            self._log.state(self.governor)
            self._log.standing(self.standing_warnings())

    def warnings(self) -> list[str]:
        """Return what a person should know beside the state: faults, and what limits just did."""
        warnings, now = self.standing_warnings(), time.monotonic()
        if now - self._rejected_at < RECENT and LEVELS[self.governor.state] is Level.OK:
            warnings.append(f"rejected {self.last_rejection}")
        if now - self._clamped_at < RECENT:
            warnings.append(f"clamped {self._last_clamp}")
            if self.solution and self.solution.cause:
                left = self.solution.position_error
                warnings.append(f"the tool is {left:.3f} m from its target: {self.solution.cause}")
        return warnings

    def level(self) -> Level:
        """Return the state's level, or WARN if that is OK and there are warnings."""
        return max(LEVELS[self.governor.state], Level.WARN if self.warnings() else Level.OK)

    def summary(self) -> str:
        """Sum up the counts in one line."""
        tally = self.tally
        return (
            f"frames: {tally.bands[Band.PASSED]} passed,"
            f" {tally.bands[Band.CLAMPED]} clamped{_details(tally.causes)},"
            f" {tally.bands[Band.REJECTED]} rejected{_details(tally.reasons)};"
            f" stalls: {tally.events[EventKind.STALL]}; stops: {tally.events[EventKind.STOP]}"
        )

    def standing_warnings(self) -> list[str]:
        """Return the warnings that last until someone fixes their cause."""
        if self.governor.state is State.INACTIVE:
            return []
        warnings = [*self.faults, *self.governor.warnings()]
        if self._records and self._records.problem:
            warnings.append(self._records.problem)
        if self.governor.notes().unstamped:
            warnings.append(UNSTAMPED)
        return warnings


def _details(counts: Counter[Any]) -> str:
    return f" ({', '.join(f'{word} {n}' for word, n in counts.most_common())})" if counts else ""
