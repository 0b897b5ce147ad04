"""One self-contained HTML page about a replay. All text from files is escaped here.

Its charts are inline SVG, so that it needs no library to write and no script to read.
"""

import math
from collections.abc import Iterator, Sequence
from html import escape
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from so101_governor.offline.replay import results
from so101_governor.offline.replay.summary import Moment, Severity
from so101_governor.offline.report.trace import Array, Channel, Curves, Trace

STYLE = Path(__file__).with_name("report.css")
LEGIBLE = 60.0  # s; the charts of a longer replay show too little of one moment
CLOSE_UPS = 5
# Should anything slip past the escaping, it can still neither run nor load.
POLICY = "default-src 'none'; style-src 'unsafe-inline'"
WIDTH, LEFT, RIGHT = 1100, 52, 14  # px
HEIGHT, TOP, BOTTOM = 112, 20, 4
RULER_HEIGHT = 22
MARKER_RADIUS = 9
MOST_EPISODE_LINES = 60
# A rejected input is drawn this far from the output at most, or a glitch would flatten the rest.
HEADROOM = {"rad": 2.0, "m": 0.4}
# Without a least span, a joint at rest would show its noise as motion.
LEAST_SPAN = {"rad": 0.2, "m": 0.02}


def render(arms: Sequence[Trace], found: results.Results) -> Iterator[str]:
    """Yield the lines of the page."""
    title = escape(f"Replay of {Path(found['path']).resolve().name}")
    yield '<!doctype html><html lang="en"><head><meta charset="utf-8">'
    yield f'<meta http-equiv="Content-Security-Policy" content="{POLICY}">'
    yield '<meta name="viewport" content="width=device-width, initial-scale=1">'
    yield f"<title>{title}</title><style>{STYLE.read_text(encoding='utf-8')}</style></head>"
    yield f'<body><h1>{title}</h1><p><small>{results.extent(found)}</small></p><div class="cards">'
    for band, share, detail in results.bands(found):
        frames = f"{found[band]} frames{': ' * bool(detail)}{escape(detail)}"
        yield f'<div class="{band}"><b>{share}</b> {band}<small>{frames}</small></div>'
    yield f"</div><p>{escape(results.lag_sentence(found))}</p>"
    for index, arm in enumerate(arms):
        yield f"<h2>{escape(arm.summary.recording.arm)} arm</h2>" * (len(arms) > 1)
        yield from _arm(index, arm)
    notes = "".join(f"<li>{escape(note)}</li>" for note in found["notes"])
    yield f"<h2>Notes</h2><ul>{notes}</ul></body></html>\n"


def _arm(index: int, trace: Trace) -> Iterator[str]:
    summary, worst, curves = trace.summary, trace.summary.worst(), trace.overview()
    charts = Charts(curves, trace.episodes)
    in_order = sorted(worst, key=lambda moment: moment.offset + moment.start)
    moments = [(n, f"event-{index}-{n}", moment) for n, moment in enumerate(in_order, 1)]
    keys = {
        "input": "input",
        "output": "output",
        "measured": "measured arm" if summary.recording.measured else "simulated arm",
        "band clamped": "clamped",
        "band contact": "near a contact",
        "band rejected": "rejected",
        "band limit": "at a position limit",
    }
    legend = "".join(f'<span><i class="{key}"></i>{name}</span> ' for key, name in keys.items())
    yield f'<p class="legend">{legend}</p><div class="charts">{charts.markers(moments)}'
    yield from map(charts.chart, curves.channels)
    yield f"{charts.ruler()}</div>"
    for number, anchor, moment in moments:
        if summary.seconds > LEGIBLE and moment in worst[:CLOSE_UPS]:
            near = Charts(curves := trace.close_up(moment))
            yield f'<h2><a href="#{anchor}">Event {number}</a>: {escape(moment.what)}</h2>'
            yield f'<div class="charts">{near.chart(curves.channels[0])}{near.ruler()}</div>'
    yield "<h2>Events</h2>"
    if not moments:
        yield "<p>None: every frame went out as it came.</p>"
        return
    if summary.moments > len(moments):
        yield f"<p>The worst {len(moments)} of {summary.moments}.</p>"
    yield "<table><tr><th></th><th>When</th><th>Frame</th><th>What</th><th>Why</th></tr>"
    for number, anchor, moment in moments:
        episode = f"episode {moment.episode}, " if summary.episodes > 1 else ""
        cells = number, episode + results.span(moment.start, moment.end), moment.frame, moment.what
        row = "".join(f"<td>{escape(str(cell))}</td>" for cell in cells)
        row += f"<td>{'<br>'.join(map(escape, moment.explanations))}</td>"
        yield f'<tr id="{anchor}" class="{moment.severity.name.lower()}">{row}</tr>'
    yield "</table>"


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
