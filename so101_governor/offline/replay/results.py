"""The summaries of a recording's arms as one object for JSON, and that object as text."""

import textwrap
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from so101_governor.core.decision import Band, EventKind
from so101_governor.model.text import one_line
from so101_governor.offline.replay.summary import NOTABLE, Moment, Summary

Results = dict[str, Any]
LISTED, PRINTED = 20, 5  # moments


def gather(summaries: Sequence[Summary]) -> Results:
    """Return the results of all arms together, with each one's counts if there are several."""
    counts, tallies = _counts(summaries), [summary.tally for summary in summaries]
    lag = _total(summary.lag.by_limit for summary in summaries)
    moments = sorted((m for summary in summaries for m in summary.worst()), key=Moment.rank)
    events = _total(tally.events for tally in tallies)
    return {
        "path": str(summaries[0].recording.path),
        "episodes": max(summary.episodes for summary in summaries),
        "seconds": round(max(summary.seconds for summary in summaries), 3),
        **counts,
        "reasons": _total(tally.reasons for tally in tallies),
        "causes": _total(tally.causes for tally in tallies),
        "events": {kind: n for kind, n in events.items() if kind in (*NOTABLE, EventKind.CONTACT)},
        "lag": {
            "mean": round(sum(lag.values()) / max(counts["frames"], 1), 6),
            "max": round(max(summary.lag.worst for summary in summaries), 6),
            "limits": {name: round(s / sum(lag.values()), 3) for name, s in lag.items() if s},
        },
        "worst": [
            {key: getattr(m, key) for key in ("arm", "episode", "frame", "frames", "what")}
            | {"time": round(m.start, 3), "end": round(m.end, 3), "explanation": m.explanations[0]}
            for m in moments[::-1][:LISTED]
        ],
        "arms": {s.recording.arm: _counts([s]) for s in summaries if len(summaries) > 1},
        "notes": list(dict.fromkeys(note for summary in summaries for note in summary.notes())),
    }


def as_lines(results: Results) -> Iterator[str]:
    """Yield the short summary for a terminal."""
    yield one_line(f"{results['path']}: {extent(results)}") + "\n"
    for band, share, detail in bands(results):
        yield f"  {band:<9}{results[band]:>8} {share:>8}   {detail}".rstrip()
    yield from (one_line(f"  {arm} arm: {listed(n)}") for arm, n in results["arms"].items())
    yield f"\n{one_line(lag_sentence(results))}"
    if results["events"]:
        yield f"Events: {listed(results['events'])}."
    if results["worst"]:
        yield "\nWorst moments:"
    for moment in results["worst"][:PRINTED]:
        arm = f"{moment['arm']} arm, " if results["arms"] else ""
        episode = f"episode {moment['episode']}, " if results["episodes"] > 1 else ""
        when = f"{span(moment['time'], moment['end'])}, frame {moment['frame']}"
        yield one_line(f"  {arm}{episode}{when}: {moment['what']}")
        yield wrapped(moment["explanation"], "      ")
    yield f"\n{notes_text(results['notes'])}"


def notes_text(notes: Iterable[str]) -> str:
    """Return `notes` as a list."""
    return "\n".join(["Notes:", *(wrapped(note, "  - ") for note in notes)])


def bands(results: Results) -> Iterator[tuple[Band, str, str]]:
    """Yield each band, with its share and its causes or reasons."""
    details = {Band.PASSED: {}, Band.CLAMPED: results["causes"], Band.REJECTED: results["reasons"]}
    for band, detail in details.items():
        yield band, percent(results[band], results["frames"]), listed(detail)


def extent(results: Results) -> str:
    """Say how long the recording is."""
    seconds, episodes = results["seconds"], results["episodes"]
    length = f"{seconds:.1f} s" if seconds < 600 else f"{seconds / 60:.0f} min"
    return f"{results['frames']} frames, {episodes} episode{'s' * (episodes != 1)}, {length}"


def lag_sentence(results: Results) -> str:
    """Say how much lag the governor added, and why."""
    lag = results["lag"]
    for limit, share in lag["limits"].items():
        amounts = f"{1000 * lag['mean']:.2f} ms on average and {1000 * lag['max']:.0f} ms at most"
        return f"Added lag: {amounts}; {100 * share:.0f} % of it from {limit}."
    return "Added lag: none."


def percent(part: int, whole: int) -> str:
    """Return a share, which is rounded to neither 0 nor 100 unless it is that."""
    share = 100 * part / max(whole, 1)
    return f"{min(max(share, 0.01), 99.99) if 0 < part < whole else share:.2f} %"


def listed(counts: Mapping[str, int]) -> str:
    """Return counts as `jump 3, gap 1`."""
    return ", ".join(f"{name} {count}" for name, count in counts.items())


def span(start: float, end: float) -> str:
    """Return a time or a stretch of time."""
    return f"{start:.2f} s" if f"{start:.2f}" == f"{end:.2f}" else f"{start:.2f} to {end:.2f} s"


def wrapped(text: str, indent: str = "", width: int = 100) -> str:
    """Fold one line of text to the terminal, without breaking a flag."""
    margins: dict[str, Any] = {"initial_indent": indent, "subsequent_indent": " " * len(indent)}
    return textwrap.fill(one_line(text), width, break_on_hyphens=False, **margins)


def _counts(summaries: Sequence[Summary]) -> dict[str, int]:
    counts = {str(band): sum(summary.tally.bands[band] for summary in summaries) for band in Band}
    return {"frames": sum(counts.values()), **counts}


def _total(counters: Iterable[Mapping[Any, Any]]) -> dict[str, Any]:
    total: Counter[Any] = sum(map(Counter, counters), Counter())
    return {str(key): count for key, count in total.most_common()}
