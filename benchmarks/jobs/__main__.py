"""Ordinary jobs in physics: whatever the bare arm does, the governed arm must do too.

docs/evidence.md has the method. Tune on seeds under 5000, and take figures from 40000 on.
"""

import argparse
import sys
from collections.abc import Iterable, Sequence
from concurrent.futures import ProcessPoolExecutor
from itertools import count, islice

from benchmarks.jobs.kinds import KINDS, kind_of, source_of
from benchmarks.jobs.run import Run
from benchmarks.jobs.verdict import MAX_DROP, Verdict, compare, judge
from benchmarks.physics.world import TABLE

MIN_COMPLETED = 0.98  # of the jobs that the bare arm completes
TRACE_SAMPLES = 5  # to a line, which is 0.1 s
HEADING = (
    "| Kind | Jobs | Completed bare | Of those, governed | Stuck | Worst load drop | Latest goal |"
    "\n|---|--:|--:|--:|--:|--:|--:|"
)


def completed(verdicts: Sequence[Verdict]) -> tuple[int, int]:
    """Return how many jobs the bare arm completed, and how many of those the governed arm did."""
    possible = [v for v in verdicts if not v.bare_faults]
    return len(possible), sum(not v.faults for v in possible)


def meets_targets(verdicts: Sequence[Verdict]) -> bool:
    """Return whether enough jobs were completed, with no arm stuck and no load lowered."""
    bare, governed = completed(verdicts)
    unharmed = not any(v.stuck or v.drop >= MAX_DROP for v in verdicts)
    return unharmed and governed >= MIN_COMPLETED * bare


def row(name: str, verdicts: Sequence[Verdict]) -> str:
    """Return a line of the summary."""
    bare, governed = completed(verdicts)
    return (
        f"| {name} | {len(verdicts)} | {bare} | {governed} | {sum(v.stuck for v in verdicts)}"
        f" | {1e3 * max(v.drop for v in verdicts):.0f} mm"
        f" | {max(v.late for v in verdicts):.1f} s |"
    )


def trace(bare: Run, governed: Run) -> None:
    """Print the governed run, with the bare arm's heights at the same point of the script."""
    joints = "pan lift elbow wrist roll grip"
    print(f"Joints ({joints}) in rad; heights over the table in mm, the bare arm's in brackets.")
    print(f"{'s':>5} | {'asked':35} | {'sent':35} | {'measured':35} | fingertip  prop")
    for i in range(0, len(governed.moments), TRACE_SAMPLES):
        moments = governed.moments[i : i + TRACE_SAMPLES]
        ours = moments[-1]
        theirs = min(bare.moments, key=lambda m: abs(m.script_time - ours.script_time))
        poses = (ours.asked, ours.sent, ours.seen.joints)
        pairs = (ours.seen.fingertip, theirs.seen.fingertip), (ours.seen.prop, theirs.seen.prop)
        print(
            f"{ours.time:5.1f} |",
            *(" ".join(f"{q:5.2f}" for q in pose) + " |" for pose in poses),
            *(
                f"{1e3 * (a[2] - TABLE):4.0f} ({1e3 * (b[2] - TABLE):3.0f})"
                for a, b in pairs
                if a.size
            ),
            ours.state,
            *sorted(set().union(*(m.clamps for m in moments))),
        )
        for message in (message for m in moments for message in m.messages):
            print(f"      > {message}")


def verdicts_of(seeds: Sequence[int], workers: int) -> Iterable[Verdict]:
    """Yield the verdicts in order, as they come."""
    if workers == 1:
        yield from map(judge, seeds)
    else:
        with ProcessPoolExecutor(workers) as pool:
            yield from pool.map(judge, seeds)


def main(words: Iterable[str]) -> int:
    """Print each job that failed and the summary. Return 1 if a target is missed."""
    parser = argparse.ArgumentParser(prog="python -m benchmarks.jobs", description=__doc__)
    parser.add_argument("--jobs", type=int, default=200, metavar="N")
    parser.add_argument("--first-seed", type=int, default=40_000)
    parser.add_argument("--kind", nargs="+", choices=KINDS, default=list(KINDS))
    parser.add_argument("--source", choices=("leader", "planner"))
    parser.add_argument("--seed", type=int, help="play this job alone")
    parser.add_argument("--trace", action="store_true", help="with --seed: print it over time")
    parser.add_argument("--workers", type=int, default=1)
    args = parser.parse_args(list(words))
    if args.trace and args.seed is None:
        parser.error("--trace needs --seed")
    if min(args.jobs, args.workers) < 1 or min(args.first_seed, args.seed or 0) < 0:
        parser.error("--jobs and --workers are 1 or more, and seeds 0 or more")

    if args.seed is not None:
        verdict, *runs = compare(args.seed)
        if args.trace:
            trace(*runs)
        print(verdict)
        return int(verdict.harmed)

    seeds = (s for s in count(args.first_seed) if kind_of(s) in args.kind)
    seeds = (s for s in seeds if args.source in (None, source_of(s)))
    verdicts = []
    for verdict in verdicts_of(list(islice(seeds, args.jobs)), args.workers):
        verdicts.append(verdict)
        if verdict.harmed or verdict.bare_faults:
            print(verdict, flush=True)
    print(f"\n{HEADING}")
    for name in (*KINDS, "leader", "planner"):
        if some := [v for v in verdicts if name in (kind_of(v.seed), source_of(v.seed))]:
            print(row(name, some))
    print(row("all", verdicts))
    met = meets_targets(verdicts)
    print(
        f"\nTargets {'met' if met else 'MISSED'}: {100 * MIN_COMPLETED:.0f} % completed,"
        f" none stuck, no load {1e3 * MAX_DROP:.0f} mm lower."
    )
    return int(not met)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
