"""The curves of a replay, thinned as they grow so that no spike is lost."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from so101_governor.core.config import Config
from so101_governor.core.decision import Band, Cause, Decision
from so101_governor.offline.moments import Gravity
from so101_governor.offline.player import Step
from so101_governor.offline.recording import Kind, joint_target

Array = NDArray[np.float64]

# Past this many rows, each of `COLUMNS` stretches of time keeps its least and greatest values.
MOST_ROWS = 6000
COLUMNS = 1000
TOOL = ("tool x", "tool y", "tool z")
UNTOUCHED = -1


class Channel(NamedTuple):
    """One coordinate over time. Each array has shape (rows,), with NaN where there is nothing."""

    name: str
    unit: str
    input: Array
    output: Array
    measured: Array


class Trace:
    """Takes each `Step` of a replay, in bounded memory.

    Attributes:
        episodes: When the first few episodes begin, in seconds from the start of the recording.
    """

    def __init__(self, config: Config) -> None:
        self.episodes: list[float] = []
        self._config = config
        self._names = (*config.settings.joints, *TOOL)
        self._no_joints = [math.nan] * len(config.settings.joints)
        self._no_tool = [math.nan] * len(TOOL)
        self._input = self._output = [*self._no_joints, *self._no_tool]
        self._kept: Array = np.empty((0, 2 + 3 * len(self._names)))
        self._rows: list[list[float]] = []

    def add(self, step: Step, offset: float) -> None:
        """Take a step of the episode that begins at `offset` seconds."""
        time, message, decision, measured = step
        kind = message.kind if message else None
        if kind is Kind.EPISODE:
            self._input = self._output = [*self._no_joints, *self._no_tool]
            if len(self.episodes) < COLUMNS:
                self.episodes.append(offset)
        elif message and kind is Kind.POSE:
            self._input = [*self._no_joints, *message.values[:3]]
        elif message and kind in (Kind.JOINT, Kind.ARRAY):
            self._input = [
                *(joint_target(message, self._config) or self._no_joints),
                *self._no_tool,
            ]
        if decision.positions is not None:
            self._output = [*decision.positions, *self._tool(decision.positions)]
        arm = [*(measured or self._no_joints), *self._no_tool]
        self._rows.append([offset + time, _gravity(decision), *self._input, *self._output, *arm])
        if len(self._rows) >= MOST_ROWS:
            self._thin()

    def curves(self) -> tuple[Array, Array, list[Channel]]:
        """Return the times, the `Gravity` of each row or `UNTOUCHED`, and the channels in use."""
        if len(self._kept) and self._rows:
            self._thin()
        rows = self._kept if len(self._kept) else np.array(self._rows)
        rows = np.where(np.isfinite(rows), rows, np.nan)
        channels = [
            Channel(name, "m" if name in TOOL else "rad", *rows[:, 2 + i :: len(self._names)].T)
            for i, name in enumerate(self._names)
        ]
        tool = [channel for channel in channels[-len(TOOL) :] if np.isfinite(channel.input).any()]
        return rows[:, 0], rows[:, 1], [*tool, *channels[: -len(TOOL)]]

    def _tool(self, positions: Sequence[float]) -> Sequence[float]:
        kinematics, posed = self._config.kinematics, not math.isnan(self._input[-1])
        return kinematics.tool_pose(positions).position if kinematics and posed else self._no_tool

    def _thin(self) -> None:
        rows = np.vstack([self._kept, self._rows])
        self._rows = []
        columns = np.floor(rows[:, 0] * COLUMNS / max(rows[-1, 0], 1e-9))
        starts = np.flatnonzero(np.diff(columns, prepend=-1.0))
        least, greatest = np.fmin.reduceat(rows, starts), np.fmax.reduceat(rows, starts)
        least[:, 1] = greatest[:, 1]
        self._kept = np.stack([least, greatest], axis=1).reshape(-1, rows.shape[1])


def _gravity(decision: Decision) -> int:
    if decision.band is Band.REJECTED:
        return Gravity.REJECTED
    if not decision.clamps:
        return UNTOUCHED
    ordinary = all(clamp.cause is Cause.POSITION for clamp in decision.clamps)
    return Gravity.AT_LIMIT if ordinary else Gravity.CLAMPED
