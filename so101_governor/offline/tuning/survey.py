"""How fast and how far the honest frames of some recordings move."""

import math
from array import array
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from enum import Enum

import numpy as np
from numpy.typing import NDArray

from so101_governor.core.config import Config
from so101_governor.core.geometry import angle_between
from so101_governor.offline.readers.recording import joint_target, pose_of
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


class Survey:
    """Takes honest frames."""

    def __init__(self, config: Config) -> None:
        self.frames, self._config, self._settings = 0, config, config.settings
        # Of each part's steps: the size, the speed, and the speed if ill-timed stamps are believed.
        self._sizes: defaultdict[Part, array[float]] = defaultdict(lambda: array("d"))
        # Each joint's least and greatest position, as asked and as measured.
        self.asked = self.measured = [(math.inf, -math.inf)] * len(config.settings.joints)
        self.heights: list[tuple[float, float]] = []  # the lowest point, measured and commanded
        self._period = 0.0
        self._last: Frame | None = None
        self._run: deque[tuple[float, dict[Part, float]]] = deque(maxlen=3)  # steps in a row

    def steps(self, part: Part) -> NDArray[np.float64]:
        """Return three rows: the sizes, the speeds, and the speeds as a governor would see them."""
        return np.reshape(self._sizes[part], (-1, 3)).T

    def add(self, frame: Frame) -> None:
        """Count a frame, and the step before its own, which now has a neighbour on each side."""
        self.frames += 1
        message, before, settings = frame.message, frame.before, self._settings
        if target := joint_target(message, self._config):
            self.asked = _widened(self.asked, target)
        if arm := frame.measured:
            self.measured = _widened(self.measured, arm)
            if contact := self._config.contact:
                self.heights.append((contact.lowest(arm), contact.lowest(target or arm)))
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
        self._run.append((dt, dict(self._steps(before, frame))))
        if len(self._run) == 3:
            earlier, (dt, sizes), later = self._run
            longer, beside = max(earlier, later, key=lambda neighbour: neighbour[0])
            for part, size in sizes.items():
                speed = as_stamped = size / max(dt, JITTER * self._period)
                if longer > UNEVEN * dt:
                    speed = min(speed, (size + beside[part]) / (dt + longer))
                self._sizes[part].extend((size, speed, as_stamped))

    def _steps(self, before: Frame, frame: Frame) -> Iterator[tuple[Part, float]]:
        start, end = pose_of(before.message), pose_of(frame.message)
        if start and end:
            yield Part.POSITION, math.dist(start.position, end.position)
            yield Part.ORIENTATION, angle_between(start.orientation, end.orientation)
            return
        a, b = before.message.values, frame.message.values
        yield Part.ARM, max([abs(b[i] - a[i]) for i in self._settings.arm_indices], default=0.0)
        if links := self._config.links:
            yield Part.LINKS, links.travel(a, b)
        if (gripper := self._settings.gripper_index) is not None:
            yield Part.GRIPPER, abs(b[gripper] - a[gripper])


def _widened(ranges: list[tuple[float, float]], at: Sequence[float]) -> list[tuple[float, float]]:
    return [(min(low, q), max(high, q)) for (low, high), q in zip(ranges, at, strict=True)]
