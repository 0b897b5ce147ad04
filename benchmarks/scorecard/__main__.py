"""Protection beside the peers: the same faults in the same recordings, for each guard.

python -m benchmarks.scorecard [--data FOLDER] [--plot FILE.png] [--honest]

docs/evidence.md has the method, and says where the recordings are from. Without them it runs on
generated motion.
"""

import argparse
import math
import os
import tempfile
from collections.abc import Callable, Iterable, Mapping, Sequence
from operator import attrgetter
from pathlib import Path
from statistics import mean, median

from benchmarks.scorecard import protection, recordings
from benchmarks.scorecard.cost import SETTLING_TIME, UNNOTICED, cost
from benchmarks.scorecard.guards import GUARDS, OURS, UNGUARDED, WITHOUT_CONTACT
from benchmarks.scorecard.plot import Table, plot
from benchmarks.scorecard.recordings import Source
from benchmarks.scorecard.trial import Outcome
from so101_governor.model.servo import LEROBOT, ROS_DRIVER

PICTURE = Path(__file__).resolve().parents[2] / "docs" / "images" / "scorecard.png"
SERVOS = {"the ROS driver's servos": ROS_DRIVER, "LeRobot's servos": LEROBOT}
COSTS = (
    "Touched (%)",
    f"Over {UNNOTICED:g} rad off (%)",
    "99th percentile (rad)",
    "Most (rad)",
    f"Most in the first {SETTLING_TIME:g} s (rad)",
)
GUARDED = [guard for guard in GUARDS | WITHOUT_CONTACT if guard != UNGUARDED]


def show(title: str, table: Table, digits: int) -> None:
    """Print a table as Markdown."""
    columns = next(iter(table.values()))
    print(f"\n| {title} | {' | '.join(columns)} |\n|---|{'--:|' * len(columns)}")
    for name, row in table.items():
        print(f"| {name} | {' | '.join(f'{value:.{digits}f}' for value in row.values())} |")


def show_costs(honest: Mapping[str, Source], calibrated: Source | None) -> None:
    """Print what each guard costs honest motion."""

    def row(*arguments: object) -> dict[str, float]:
        return dict(zip(COSTS, cost(*arguments), strict=True))

    for name, servo in SERVOS.items():
        show(f"With {name}", {g: row(honest.values(), g, servo) for g in GUARDED}, 2)
    touched = {g: {n: cost([s], g, LEROBOT).touched for n, s in honest.items()} for g in GUARDED}
    show("Touched (%), with LeRobot's servos", touched, 1)
    limits = {"all, the URDF's": [source._replace(limited=True) for source in honest.values()]}
    if calibrated:
        limits["B, open"] = [calibrated._replace(limited=False)]
        limits["B, the URDF's"] = [calibrated._replace(calibration="")]
        limits["B, its calibration's"] = [calibrated]
    for name, servo in SERVOS.items():
        table = {limit: row(sources, OURS, servo) for limit, sources in limits.items()}
        show(f"Position limits, with {name}", table, 2)


def summed(
    found: Mapping[str, Mapping[str, Sequence[Outcome]]],
    figure: Callable[[Outcome], float],
    over_trials: Callable[[Iterable[float]], float] = mean,
) -> Table:
    """Return one figure for each fault and guard."""
    return {
        fault: {guard: over_trials(map(figure, trials)) for guard, trials in row.items()}
        for fault, row in found.items()
    }


def lost(outcome: Outcome) -> float:
    """Return 100 if the arm never came back, so that the mean is a percentage."""
    return 100.0 * math.isinf(outcome.back_after)


def show_protection(honest: Sequence[Source]) -> Table:
    """Print what each guard makes of the injected faults. Returns the table for the picture."""
    stray, behind, back_after = map(attrgetter, ("stray", "behind", "back_after"))
    for name, servo in SERVOS.items():
        found = protection.outcomes(honest, servo)
        show(f"Motion toward the fault (rad), {name}", summed(found, stray), 2)
        show(f"The same at worst, {name}", summed(found, stray, max), 2)
        show(f"Distance from the fault-free arm (rad), {name}", summed(found, behind), 2)
        show(f"Never comes back (%), {name}", summed(found, lost), 0)
        far = protection.outcomes(honest, servo, protection.HICCUPS, protection.furthest)
        show(f"Where it travels furthest: never comes back (%), {name}", summed(far, lost), 0)
        show(f"There, the median time to be back (s), {name}", summed(far, back_after, median), 1)
    print(f"\nEach figure is of {len(found['flip'][OURS])} or {len(far['flip'][OURS])} trials.")
    return summed(found, stray)


def main() -> None:
    """Print the tables, and draw the plot."""
    default = os.environ.get("SO101_TEST_DATA") or None
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=default, help="holds recordings/")
    parser.add_argument("--plot", type=Path, help="default, with the recordings: the docs' picture")
    parser.add_argument("--honest", action="store_true", help="only the cost to honest motion")
    args = parser.parse_args()
    data = args.data
    if data and not (data / "recordings").is_dir():
        parser.error(f"there is no {data / 'recordings'}")
    if not data:
        print("Without the public recordings (--data), this is on generated motion.")

    with tempfile.TemporaryDirectory() as scratch:
        honest = recordings.honest(data) if data else recordings.generated(Path(scratch))
        show_costs(honest, data and recordings.calibrated(data))
        if args.honest:
            return
        touched = {guard: cost(honest.values(), guard, LEROBOT).touched for guard in GUARDS}
        stray = show_protection(list(honest.values()))
    travels = {}
    if data:
        for name, fault in recordings.faulty(data).items():
            travels[name] = {guard: protection.travel(*fault, guard) for guard in GUARDS}
        show("Travel of the command (rad)", travels, 1)
    if path := args.plot or (data and PICTURE):
        plot(stray, travels, touched, path)


if __name__ == "__main__":
    main()
