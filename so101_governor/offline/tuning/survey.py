"""How fast and how far the honest frames of some recordings move."""

import heapq
import math
from array import array
from collections import defaultdict, deque
from collections.abc import Iterator
from enum import Enum
from typing import NamedTuple

from so101_governor.core.config import Config
from so101_governor.core.geometry import angle_between
from so101_governor.offline.readers.recording import Kind
from so101_governor.offline.replay.start import pose_of
from so101_governor.offline.tuning.glitches import Frame

# Two frames closer than this share of the usual period were stamped badly, not moved fast.
JITTER = 0.6
SMOOTHING = 0.05  # of that period, for each frame
# A late stamp lengthens one interval and shortens the next. So a step whose neighbour took this
# much longer is no faster than the two of them together. Less is ordinary jitter, which the
# limits must leave room for.
UNEVEN = 1.5


class Part(Enum):
    """What has a speed limit of its own."""

    ARM = "The arm's joints"
    GRIPPER = "The gripper"
    POSITION = "The tool's position"
    ORIENTATION = "The tool's orientation"
    LINKS = "The links"


class _Step(NamedTuple):
    """From one frame to the next: seconds, and how far each part moves."""

    dt: float
    sizes: dict[Part, float]


class Speeds:
    """The steps of one `Part`, in radians or metres.

    Attributes:
        as_stamped: The highest speed if ill-timed stamps are believed, as a governor does.
    """

    def __init__(self) -> None:
        self.fastest = self.as_stamped = self.largest_step = 0.0
        self._speeds = array("f")

    def add(self, step: float, speed: float, as_stamped: float) -> None:
        """Count a step."""
        self._speeds.append(speed)
        self.as_stamped = max(self.as_stamped, as_stamped)
        self.fastest, self.largest_step = max(self.fastest, speed), max(self.largest_step, step)

    def exceeded_by(self, count: int) -> float:
        """Return the least speed that at most `count` steps exceed."""
        return heapq.nlargest(count + 1, self._speeds)[-1] if count < len(self._speeds) else 0.0


class Survey:
    """Takes honest frames.

    Attributes:
        lowest: Each joint's least position in radians; `highest` likewise.
        lowest_measured: The same for the measured arm; infinite if there is none.
        heights: Of the measured arm's lowest point and the commanded arm's, where both are known.
    """

    def __init__(self, config: Config) -> None:
        settings, self._links = config.settings, config.links
        self.frames = 0
        self.speeds: defaultdict[Part, Speeds] = defaultdict(Speeds)
        self.lowest = [math.inf] * len(settings.joints)
        self.highest = [-math.inf] * len(settings.joints)
        self.lowest_measured, self.highest_measured = self.lowest, self.highest
        self.heights: list[tuple[float, float]] = []
        self._period = 0.0
        self._last: Frame | None = None
        self._run: deque[_Step] = deque(maxlen=3)  # the last steps in a row
        self._settings, self._arm = settings, settings.arm_indices

    def add(self, frame: Frame, heights: tuple[float, float] | None) -> None:
        """Count a frame, and the step before its own, which now has a neighbour on each side."""
        self.frames += 1
        if heights:
            self.heights.append(heights)
        message, before, settings = frame.message, frame.before, self._settings
        if message.kind is not Kind.POSE:
            self.lowest = list(map(min, self.lowest, message.values))
            self.highest = list(map(max, self.highest, message.values))
        if frame.measured:
            self.lowest_measured = list(map(min, self.lowest_measured, frame.measured))
            self.highest_measured = list(map(max, self.highest_measured, frame.measured))
        if before is not self._last:
            self._run.clear()
        self._last = frame
        if before is None:
            return
        # The time that the governor credits the frame with.
        if 0.0 < before.message.stamp < message.stamp:
            dt = max(message.stamp - before.message.stamp, settings.min_dt)
        else:
            dt = max(message.time - before.message.time, settings.nominal_dt)
        dt = min(dt, settings.max_dt)
        self._period += (dt - self._period) * (SMOOTHING if self._period else 1.0)
        self._run.append(_Step(dt, dict(self._steps(before, frame))))
        if len(self._run) == self._run.maxlen:
            self._count(*self._run)

    def _count(self, earlier: _Step, step: _Step, later: _Step) -> None:
        longer = max(earlier, later, key=lambda neighbour: neighbour.dt)
        for part, size in step.sizes.items():
            speed = as_stamped = size / max(step.dt, JITTER * self._period)
            if longer.dt > UNEVEN * step.dt:
                speed = min(speed, (size + longer.sizes[part]) / (step.dt + longer.dt))
            self.speeds[part].add(size, speed, as_stamped)

    def _steps(self, before: Frame, frame: Frame) -> Iterator[tuple[Part, float]]:
        start, end = pose_of(before.message), pose_of(frame.message)
        if start and end:
            yield Part.POSITION, math.dist(start.position, end.position)
            yield Part.ORIENTATION, angle_between(start.orientation, end.orientation)
            return
        a, b = before.message.values, frame.message.values
        yield Part.ARM, max([abs(b[i] - a[i]) for i in self._arm], default=0.0)
        if self._links:
            yield Part.LINKS, self._links.travel(a, b)
        if (gripper := self._settings.gripper_index) is not None:
            yield Part.GRIPPER, abs(b[gripper] - a[gripper])
