"""One self-contained HTML page about a replay. All text from files is escaped here."""

from collections.abc import Iterator, Sequence
from html import escape
from pathlib import Path

from so101_governor.offline.replay import results
from so101_governor.offline.report.charts import Charts
from so101_governor.offline.report.trace import Trace

STYLE = Path(__file__).with_name("report.css")
LEGIBLE = 60.0  # s; the charts of a longer replay show too little of one moment
CLOSE_UPS = 5
# Should anything slip past the escaping, it can still neither run nor load.
POLICY = "default-src 'none'; style-src 'unsafe-inline'"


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
    charts, in_order = (
        Charts(curves, trace.episodes),
        sorted(worst, key=lambda m: m.offset + m.start),
    )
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
