"""`so101-governor tune`: a parameter file that fits your recordings."""

import argparse
import sys
from collections.abc import Iterator
from pathlib import Path

from so101_governor.cli.output import check_output, deliver
from so101_governor.core.decision import Band
from so101_governor.model.parameter_file import format_parameters
from so101_governor.offline.replay import options
from so101_governor.offline.replay.results import notes_text, percent, wrapped
from so101_governor.offline.tuning.fit import Tuner
from so101_governor.offline.tuning.proposal import Proposal


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the flags."""
    add = parser.add_argument
    add("paths", nargs="+", metavar="PATH", help="LeRobot datasets, bags or CSV files")
    add("-o", "--output", metavar="FILE", help="write here, not to standard output")
    add("--share", type=_share, default=99.9, help="%% of normal frames to leave alone (99.9)")
    options.add_reading_arguments(parser)
    options.add_governing_arguments(parser)


def run(args: argparse.Namespace) -> int:
    """Write the file, and show what it changes."""
    tuner = Tuner(args.paths, options.Options.from_args(args))
    if args.output:
        check_output(args.output)
    proposal = tuner.tune(args.share / 100)
    outcome, kept = "\n".join(_outcome(tuner, proposal, args.share)), tuner.kept(proposal.values)
    names = ", ".join(Path(path).resolve().name for path in args.paths)
    aim = f"Fitted by `so101-governor tune` to leave {args.share:g} % untouched of: {names}"
    comments = {**proposal.comments, "": f"{aim}\n\n{outcome}"}
    if kept:
        comments[next(iter(kept))] = "The rest are as they were given."
    text = format_parameters({**proposal.values, **kept}, comments, proposal.withheld)
    deliver(text.encode(), (), args.output)

    values = "".join(f"\n  {name}: {value:g}" for name, value in proposal.values.items())
    warnings = "\n".join(wrapped(f"Warning: {warning}") for warning in proposal.warnings)
    notes = dict.fromkeys(n for r in tuner.recordings for n in (*r.config.warnings, *r.notes))
    parts = args.output and f"Wrote {args.output}:{values}", outcome, warnings, notes_text(notes)
    print(*filter(None, parts), sep="\n\n", file=sys.stdout if args.output else sys.stderr)
    return 0


def _outcome(tuner: Tuner, proposal: Proposal, share: float) -> Iterator[str]:
    before, after = tuner.scores({}), tuner.scores(proposal.values)["all"]
    unseen = tuner.unseen(share / 100)
    yield f"{'Untouched':<34}{'frames':>8}{'before':>10}{'after':>10}"
    for name, score, label in (("held out", unseen, f" ({tuner.held_out})"), ("all", after, "")):
        if score:
            pair = before[name].bands, score.bands
            old, new = (percent(bands[Band.PASSED], bands.total()) for bands in pair)
            yield f"  {name + label:<32}{score.bands.total():>8}{old:>10}{new:>10}"
    remarks = [
        "The held-out frames met limits fitted without them; the file's are fitted to all."
        if unseen
        else "There is too little to hold any out, so this flatters the result.",
        f"Not counted: {tuner.glitches} frames of glitches or shaking, and {after.engaging} that an"
        " engage slows or holds on purpose.",
        *proposal.remarks,
    ]
    if not (proposal.values or proposal.withheld):
        remarks.append("The recordings hardly move, so no limit was changed.")
    if after.touched > round((1 - share / 100) * after.bands.total(), 6):
        remarks.append(f"No limits that the arm can keep to reach {share:g} %; `replay` shows why.")
    yield f"\n{wrapped(' '.join(remarks), width=92)}"


def _share(text: str) -> float:
    number = text.rstrip("% ")
    if not (number.replace(".", "", 1).isdecimal() and 50.0 <= float(number) <= 100.0):
        raise argparse.ArgumentTypeError(f"{text!r} is not a percentage from 50 to 100, as 99.9")
    return float(number)
