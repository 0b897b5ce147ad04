"""Charts as inline SVG, so that a report needs no library to write and no script to read."""

import math
from collections.abc import Sequence
from html import escape

import numpy as np
from numpy.typing import NDArray

from so101_governor.offline.replay.summary import Moment, Severity
from so101_governor.offline.report.trace import Array, Channel, Curves

WIDTH, LEFT, RIGHT = 1100, 52, 14  # px
HEIGHT, TOP, BOTTOM = 112, 20, 4
RULER_HEIGHT = 22
MARKER_RADIUS = 9
MOST_EPISODE_LINES = 60
# A rejected input is drawn this far from the output at most, or a glitch would flatten the rest.
HEADROOM = {"rad": 2.0, "m": 0.4}
# Without a least span, a joint at rest would show its noise as motion.
LEAST_SPAN = {"rad": 0.2, "m": 0.02}


class Charts:
    """Draws channels over one time axis, with the same bands behind each."""

    def __init__(self, curves: Curves, episodes: Sequence[float] = ()) -> None:
        times, severities, _ = curves
        self._start, self._span = float(times[0]), max(float(times[-1] - times[0]), 1e-3)
        self._xs = np.array(list(map(self._x, times.tolist())))
        starts = episodes[1:] if len(episodes) <= MOST_EPISODE_LINES else ()
        lines = (f'<path class="episode" d="M{self._x(t):.1f} {TOP}V{HEIGHT}"/>' for t in starts)
        self._backdrop = "".join([*(self._band(kind, severities) for kind in Severity), *lines])

    def chart(self, channel: Channel) -> str:
        """Return input against output."""
        low, high = _range(channel)

        def y(values: Array) -> Array:
            share = (np.clip(values, low, high) - low) / (high - low)
            return np.asarray(HEIGHT - BOTTOM - share * (HEIGHT - TOP - 2 * BOTTOM))

        ticks = _ticks(low, high, 4)
        grid = "".join(
            f'<path class="grid" d="M{LEFT} {at:.1f}H{WIDTH - RIGHT}"/>'
            f'<text x="{LEFT - 6}" y="{at + 3:.1f}" text-anchor="end">{tick:g}</text>'
            for tick, at in zip(ticks, y(np.array(ticks)), strict=True)
        )
        curves = "".join(
            f'<path class="{name}" d="{_path(self._xs, y(getattr(channel, name)))}"/>'
            for name in ("measured", "input", "output")
        )
        title = escape(f"{channel.name} ({channel.unit})")
        label = f'<text class="name" x="{LEFT}" y="{TOP - 5}">{title}</text>'
        return _svg(HEIGHT, f"Input and output of {title}", self._backdrop + grid + curves + label)

    def ruler(self) -> str:
        """Return the time axis."""
        labels = "".join(
            f'<text x="{self._x(tick):.1f}" y="15" text-anchor="middle">{tick:.8g} s</text>'
            for tick in _ticks(self._start, self._start + self._span, 12)
        )
        return _svg(RULER_HEIGHT, "Time", labels)

    def markers(self, moments: Sequence[tuple[int, str, Moment]]) -> str:
        """Return a link for each `(number, anchor, moment)`. Of two that overlap, the worse."""
        placed: list[float] = []
        parts = []
        for number, anchor, moment in sorted(moments, key=lambda m: m[2].rank(), reverse=True):
            x = self._x(moment.offset + moment.start)
            if all(abs(x - other) >= 2 * MARKER_RADIUS for other in placed):
                placed.append(x)
                parts.append(
                    f'<a href="#{anchor}" class="{moment.severity.name.lower()}">'
                    f"<title>{escape(moment.what)}: {escape(moment.explanations[0])}</title>"
                    f'<circle cx="{x:.1f}" cy="11" r="{MARKER_RADIUS}"/>'
                    f'<text x="{x:.1f}" y="15" text-anchor="middle">{number}</text></a>'
                )
        return _svg(RULER_HEIGHT, "Events", "".join(parts))

    def _x(self, time: float) -> float:
        return LEFT + (time - self._start) / self._span * (WIDTH - LEFT - RIGHT)

    def _band(self, severity: Severity, severities: Array) -> str:
        """Shade the rows of one kind. As parts of one path, boxes that overlap get no darker."""
        ends = ((self._xs[run][0], self._xs[run][-1]) for run in _runs(severities == severity))
        boxes = (f"M{a:.1f} {TOP}H{max(b + 1, a + 2):.1f}V{HEIGHT}H{a:.1f}z" for a, b in ends)
        return f'<path class="band {severity.name.lower()}" d="{"".join(boxes)}"/>'


def _range(channel: Channel) -> tuple[float, float]:
    output, every = (v[np.isfinite(v)] for v in (channel.output, np.concatenate(channel[2:])))
    if not len(every):
        return -1.0, 1.0
    core = output if len(output) else np.clip(every, -1e6, 1e6)
    room = HEADROOM[channel.unit]
    low, high = max(every.min(), core.min() - room), min(every.max(), core.max() + room)
    low, high = min(low, core.min()), max(high, core.max())
    pad = max(0.0, LEAST_SPAN[channel.unit] - (high - low)) / 2
    return float(low - pad), float(high + pad)


def _ticks(low: float, high: float, most: int) -> list[float]:
    """Return round values in a range."""
    power = 10.0 ** math.floor(math.log10((high - low) / most))
    step = next(power * k for k in (1, 2, 5, 10, 20) if (high - low) / (power * k) <= most)
    return [i * step for i in range(math.ceil(low / step), math.floor(high / step) + 1)]


def _path(xs: Array, ys: Array) -> str:
    """Return a line through the points, broken at each NaN."""
    pieces = (zip(xs[run], ys[run], strict=True) for run in _runs(~np.isnan(ys)))
    return "".join("M" + " ".join(f"{x:.1f},{y:.1f}" for x, y in piece) for piece in pieces)


def _runs(marked: NDArray[np.bool_]) -> list[slice]:
    edges = np.flatnonzero(np.diff(marked, prepend=False, append=False))
    return [slice(first, after) for first, after in edges.reshape(-1, 2)]


def _svg(height: int, label: str, content: str) -> str:
    return f'<svg viewBox="0 0 {WIDTH} {height}" aria-label="{label}">{content}</svg>'
