"""`so101-governor tune`: a parameter file that fits your recordings."""

import argparse
import math
import sys
from pathlib import Path

from so101_governor.cli.output import deliver, refuse_to_overwrite
from so101_governor.core.decision import Band
from so101_governor.model.parameter_file import format_parameters
from so101_governor.offline.readers.files import check_writable
from so101_governor.offline.replay.options import (
    Options,
    add_governing_arguments,
    add_reading_arguments,
)
from so101_governor.offline.replay.results import notes_text, percent, printable, wrapped
from so101_governor.offline.tuning.fit import Score, Tuned, Tuner

COMMENT_WIDTH = 92


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the flags."""
    add = parser.add_argument
    add("paths", nargs="+", metavar="PATH", help="LeRobot datasets, bags or CSV files")
    add("-o", "--output", metavar="FILE", help="write here, not to standard output")
    add(
        "--share",
        type=_percentage,
        default=99.9,
        metavar="PERCENT",
        help="of honest frames to leave untouched (default: 99.9)",
    )
    add_reading_arguments(parser)
    add_governing_arguments(parser)


def run(args: argparse.Namespace) -> int:
    """Write the file, and show what it changes."""
    if args.output:
        check_writable(args.output)
        refuse_to_overwrite(args.output, *args.paths, *(args.params or ()), args.calibration)
    tuned = Tuner(args.paths, Options.from_args(args)).tune(args.share / 100)
    outcome, proposal = _outcome(tuned, args.share), tuned.proposal
    names = ", ".join(Path(path).resolve().name for path in args.paths)
    aim = f"Fitted by `so101-governor tune` to leave {args.share:g} % untouched of: {names}"
    comments = {name: wrapped(text, "", COMMENT_WIDTH) for name, text in proposal.comments.items()}
    comments[""] = printable("\n".join([wrapped(aim, "", COMMENT_WIDTH), "", *outcome]))
    if tuned.kept:
        comments[next(iter(tuned.kept))] = "The rest are as they were given."
    withheld = {
        name: (value, wrapped(reason, "", COMMENT_WIDTH))
        for name, (value, reason) in proposal.withheld.items()
    }
    text = format_parameters({**proposal.values, **tuned.kept}, comments, withheld)

    warnings = [wrapped(f"Warning: {warning}", "") for warning in proposal.warnings]
    lines = [*outcome, "", *warnings, *[""] * bool(warnings), *notes_text(tuned.notes)]
    if args.output:
        deliver(text.encode(), (), args.output)
        changes = [f"  {name}: {value:g}" for name, value in proposal.values.items()]
        print(printable("\n".join([f"Wrote {args.output}:", *changes, "", *lines])))
    else:
        print(text, end="", flush=True)
        print(printable("\n".join(["", *lines])), file=sys.stderr)
    return 0


def _outcome(tuned: Tuned, share: float) -> list[str]:
    def row(name: str, before: Score, after: Score) -> str:
        shares = (percent(s.bands[Band.PASSED], s.bands.total()) for s in (before, after))
        return f"{name:<34}{after.bands.total():>8}" + "".join(f"{text:>10}" for text in shares)

    lines = [f"{'Untouched':<34}{'frames':>8}{'before':>10}{'after':>10}"]
    if tuned.unseen:
        lines.append(row(f"  held out ({tuned.held_out})", *tuned.unseen))
    after = tuned.overall[1]
    lines += [row("  all", *tuned.overall), ""]
    remarks = [
        "The held-out frames met limits fitted without them; the file's are fitted to all."
        if tuned.unseen
        else "There is too little to hold any out, so this flatters the result.",
        f"Not counted: {tuned.glitches} frames of glitches or shaking, and {after.engaging} that an"
        " engage slows or holds on purpose.",
        *tuned.proposal.remarks,
    ]
    if not (tuned.proposal.values or tuned.proposal.withheld):
        remarks.append("The recordings hardly move, so no limit was changed.")
    if after.touched > round((1 - share / 100) * after.bands.total(), 6):
        remarks.append(
            f"No limits that the arm can keep to reach {share:g} %; `replay` shows what acts."
        )
    return [*lines, wrapped(" ".join(remarks), "", COMMENT_WIDTH)]


def _percentage(text: str) -> float:
    try:
        share = float(text.rstrip("% "))
    except ValueError:
        share = math.nan
    if not 50.0 <= share <= 100.0:
        raise argparse.ArgumentTypeError(f"{text!r} is not a percentage from 50 to 100, as 99.9")
    return share
