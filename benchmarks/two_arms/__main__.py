"""Two arms in physics: contacts between them under wrong streams, their jobs, and a step's cost.

    python -m benchmarks.two_arms [--first-seed 7000] [--streams 96] [--jobs 60] [PART ...]

docs/evidence.md has the method. The guard's constants were chosen on seeds below 1000.
"""

import argparse
import sys
from functools import partial
from multiprocessing import Pool

import numpy as np

from benchmarks.physics.__main__ import SERVOS
from benchmarks.two_arms.jobs import KINDS, NEAR, SLACK, judge
from benchmarks.two_arms.streams import harms

GUARDS = "no guard", "governors that do not know each other", "governors that do"
LEAST_GAIN = 6


def contacts(args: argparse.Namespace) -> bool:
    """Return whether hard contacts fall to a sixth."""
    print("\n| Servo | Guard | Hard contacts | Worst impact | Worst held force |")
    print("|---|---|--:|--:|--:|")
    met, seeds = True, range(args.first_seed, args.first_seed + args.streams)
    for name in args.servos:
        with Pool(args.workers) as pool:
            found = list(zip(*pool.map(partial(harms, servo=SERVOS[name]), seeds), strict=True))
        hard = [sum(harm.hard for harm in each) for each in found]
        for guard, count, each in zip(GUARDS, hard, found, strict=True):
            impact, force, _ = np.max(each, axis=0)
            print(f"| {name} | {guard} | {count} | {impact:.2f} m/s | {force:.0f} N |", flush=True)
        met &= hard[-1] * LEAST_GAIN <= hard[0]
    return met


def jobs(args: argparse.Namespace) -> bool:
    """Return whether the governed arms complete every job that the bare ones do."""
    seeds = range(args.first_seed, args.first_seed + args.jobs)
    with Pool(args.workers) as pool:
        verdicts = dict(zip(seeds, pool.map(judge, seeds), strict=True))
    done = {seed: verdict for seed, verdict in verdicts.items() if verdict.bare <= NEAR}
    failed = {
        seed: verdict for seed, verdict in done.items() if verdict.governed > verdict.bare + SLACK
    }
    print("\n| Job | Played | Completed bare | Of those, governed |\n|---|--:|--:|--:|")
    for kind in KINDS:
        a, b, c = (sum(v.kind == kind for v in each.values()) for each in (verdicts, done, failed))
        print(f"| {kind} | {a} | {b} | {b - c} |")
    for seed, verdict in failed.items():
        print(f"{seed} {verdict.kind}: ends {1e3 * verdict.governed:.0f} mm from its place")
    return not failed


def cost(_: argparse.Namespace) -> bool:
    """Return whether a step near the other arm takes at most twice one near the table."""
    from benchmarks.physics.cost import beside_another_arm

    return beside_another_arm()


PARTS = {part.__name__: part for part in (contacts, jobs, cost)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(PARTS)}")
    parser.add_argument("--first-seed", type=int, default=7000)
    parser.add_argument("--streams", type=int, default=96)
    parser.add_argument("--jobs", type=int, default=60)
    parser.add_argument("--servos", nargs="+", choices=SERVOS, default=list(SERVOS)[:2])
    parser.add_argument("--workers", type=int, default=2)
    given = parser.parse_args()
    sys.exit(not all([PARTS[name](given) for name in given.parts or PARTS]))  # noqa: C419
