"""The curves of a replay. They wait in a temporary file, so that memory does not grow with them."""

import math
import tempfile
from array import array
from bisect import bisect, bisect_left
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from so101_governor.offline.readers.recording import Kind, joint_paths, joint_target
from so101_governor.offline.replay.player import Step
from so101_governor.offline.replay.summary import Moment, Summary, severity_of

Array = NDArray[np.float64]

# A long replay is drawn as this many stretches. Each has its least and greatest values, so that
# no spike is lost.
STRETCHES = 1500
BEFORE, AFTER = 2.0, 4.0  # s around the start of a moment, in its close-up
TOOL = ("tool x", "tool y", "tool z")
NO_TOOL = [math.nan] * len(TOOL)


class Channel(NamedTuple):
    """One coordinate over time, with NaN where there is nothing."""

    name: str
    unit: str
    input: Array
    output: Array
    measured: Array


class Curves(NamedTuple):
    """Some channels, with the time of each row in seconds, and its `Severity` or -1."""

    times: Array
    severities: Array
    channels: list[Channel]


class Trace:
    """Takes each `Step` of a replay after `summary` has."""

    def __init__(self, summary: Summary) -> None:
        self.summary, self._config = summary, summary.recording.config
        self.episodes: list[float] = []  # when each begins, in seconds
        self._names = (*self._config.settings.joints, *TOOL)
        self._input = self._output = self._nothing = [math.nan] * len(self._names)
        self._clock = 0.0  # the senders' at the start of the episode
        self._plans: dict[int, tuple[Array, Sequence[float]]] = {}  # each joint's times and path
        self._file = tempfile.TemporaryFile()  # noqa: SIM115  (it goes with this object)

    def add(self, step: Step) -> None:
        """Take a step."""
        message, decision, kinematics = step.message, step.decision, self._config.kinematics
        kind, no_joints = message and message.kind, self._nothing[len(TOOL) :]
        if message and kind is Kind.EPISODE:
            self._clock, self._plans = message.stamp, {}
            self._input = self._output = self._nothing
            self.episodes.append(self.summary.offset)
        elif message and kind is Kind.POSE:
            self._input = [*no_joints, *message.values[:3]]
        elif message and kind in (Kind.JOINT, Kind.ARRAY):
            self._input = [*(joint_target(message, self._config) or no_joints), *NO_TOOL]
        if decision.band and kind is not Kind.TRAJECTORY and not decision.reason:
            self._plans = {}
        if self._plans or kind is Kind.TRAJECTORY:
            self._input = self._planned(step)
        if sent := decision.positions:
            posed = not math.isnan(self._input[-1])
            tool = kinematics.tool_pose(sent).position if kinematics and posed else NO_TOOL
            self._output = [*sent, *tool]
        severity = severity_of(decision) if decision.reason or decision.clamps else -1
        curves = *self._input, *self._output, *(step.measured or no_joints), *NO_TOOL
        self._file.write(array("d", (self.summary.seconds, severity, *curves)))

    def overview(self) -> Curves:
        """Return the whole replay."""
        rows = self._rows()
        if len(rows) > 4 * STRETCHES:
            starts = np.linspace(0, len(rows), STRETCHES, endpoint=False, dtype=int)
            least, greatest = np.fmin.reduceat(rows, starts), np.fmax.reduceat(rows, starts)
            least[:, 1] = greatest[:, 1]
            rows = np.stack([least, greatest], axis=1).reshape(-1, rows.shape[1])
        return self._curves(rows)

    def close_up(self, moment: Moment) -> Curves:
        """Return the seconds around a moment, in the channel that it shows most in."""
        rows, time = self._rows(), moment.offset + moment.start
        first, last = bisect(rows[:, 0], time - BEFORE), bisect_left(rows[:, 0], time + AFTER)
        around = rows[first:last]
        times, severities, channels = self._curves(around)
        clearest = max(channels, key=lambda c: np.nan_to_num(np.abs(c.input - c.output)).max())
        return Curves(times - moment.offset, severities, [clearest])

    def _planned(self, step: Step) -> list[float]:
        """Return where the trajectories want the arm; for a rejected one, its furthest point."""
        message, rejected = step.message, step.decision.reason
        paths = joint_paths(message, self._config) if message else {}
        if message and not rejected:
            start = message.stamp - self._clock if message.stamp else step.time
            times = start + np.array([point[0] for point in message.points])
            self._plans |= {i: (times, path) for i, path in paths.items()}
        wanted = list(self._nothing)
        for i, plan in self._plans.items():
            wanted[i] = float(np.interp(step.time, *plan))
        for i, path in paths.items() if rejected else ():
            wanted[i] = path[np.abs(np.subtract(path, np.nan_to_num(self._output[i]))).argmax()]
        return wanted

    def _rows(self) -> Array:
        self._file.flush()
        return np.memmap(self._file, np.float64, "r").reshape(-1, 2 + 3 * len(self._names))

    def _curves(self, rows: Array) -> Curves:
        rows = np.where(np.isfinite(rows), rows, np.nan)
        channels = [
            Channel(name, "m" if name in TOOL else "rad", *rows[:, 2 + i :: len(self._names)].T)
            for i, name in enumerate(self._names)
        ]
        tool = [channel for channel in channels[-len(TOOL) :] if np.isfinite(channel.input).any()]
        return Curves(rows[:, 0], rows[:, 1], [*tool, *channels[: -len(TOOL)]])
