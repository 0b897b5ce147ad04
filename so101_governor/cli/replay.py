"""`so101-governor replay`: what the governor would have done with a recording."""

import argparse
import json
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from so101_governor.cli.output import check_output, deliver, print_table
from so101_governor.model.source import FileError
from so101_governor.model.text import one_line
from so101_governor.offline.progress import with_progress
from so101_governor.offline.readers.reading import open_recordings
from so101_governor.offline.replay import options, results
from so101_governor.offline.replay.injection import BROKEN, FOLLOWED, inject
from so101_governor.offline.replay.parallel import summarise
from so101_governor.offline.replay.player import Step, replay
from so101_governor.offline.replay.summary import Summary
from so101_governor.offline.report.page import render
from so101_governor.offline.report.trace import Trace


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the flags."""
    add = parser.add_argument
    add("path", metavar="PATH", help="LeRobot dataset, bag, flight record or CSV file")
    add("--json", action="store_true", help="print one JSON object")
    add("--report", metavar="FILE.html", help="write a page with plots")
    add("--inject", action="store_true", help="also add faults, and show what becomes of each")
    add("--seed", type=int, default=0, help="where the faults strike (default: 0)")
    add("--fail-on-reject", action="store_true", help="exit with 1 if a frame or a trial fails")
    options.add_reading_arguments(parser)
    options.add_governing_arguments(parser)


def run(args: argparse.Namespace) -> int:
    """Replay each arm, and print the results."""
    recordings = open_recordings(args.path, options.Options.from_args(args))
    if args.report:
        check_output(args.report)
    summaries, traces, faults = list[Summary](), list[Trace](), list[dict[str, Any]]()
    for recording in recordings:
        if args.inject and recording.trajectories:
            raise FileError(args.path, "--inject needs a stream of commands, not trajectories")
        if args.report or args.inject:  # these need every step, in order
            summary = Summary(recording)
            trace = [Trace(summary)] if args.report else []
            steps = with_progress(replay(recording, args.relative), "replaying")
            steps = _shown_to([summary, *trace], steps)
            faults += inject(recording, steps, args.seed) if args.inject else []
            deque(steps, maxlen=0)  # plays whatever is left
            traces += trace
        else:
            summary = summarise(recording, args.relative)
        if not summary.frames:
            raise FileError(args.path, "it has no commands")
        summaries.append(summary)

    found = results.gather(summaries)
    if args.report:
        deliver("\n".join(render(traces, found)).encode(errors="replace"), (), args.report)
    if args.json:
        print(json.dumps({**found, "faults": faults} if args.inject else found, indent=2))
    else:
        print(*results.as_lines(found), sep="\n")
        if args.inject:
            _print_faults(faults, args.seed, recordings[0].servo.driver)
        if args.report:
            print(f"\nWrote {args.report}.")
    got_through = any(fault["verdict"].startswith((FOLLOWED, BROKEN)) for fault in faults)
    return int(args.fail_on_reject and bool(found["rejected"] or got_through))


def _shown_to(watchers: Sequence[Summary | Trace], steps: Iterable[Step]) -> Iterator[Step]:
    for step in steps:
        for watcher in watchers:
            watcher.add(step)
        yield step


def _print_faults(faults: Sequence[dict[str, Any]], seed: int, driver: str) -> None:
    print(f"\nInjected faults (seed {seed}), on a simulated arm as fast as under {driver}:")
    rows = [("fault", "frames", "moved (rad)", "verdict", "reasons")]
    for f in faults:
        name, moved = one_line(f"{f['arm']} {f['fault']}".strip()), f"{f['moved']:.3f}"
        rows.append((name, str(f["frames"]), moved, f["verdict"], results.listed(f["reasons"])))
    print_table(rows, "  ")
