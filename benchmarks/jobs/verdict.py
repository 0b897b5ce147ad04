"""Compares the governed arm with the bare one.

Both are judged `SETTLING` after the script ends.

- The bare arm has *completed* a job if each of its measures is within what is allowed, and no arm
  joint is over `ARRIVED` from the last pose.
- The governed arm has *ended as well* if no measure is worse than the bare arm's by more than its
  slack, no joint, the gripper included, is `BEHIND` further from the last pose, and no planner's
  goal took `SETTLING` longer than planned.
- It is *stuck* if a joint is still that far behind after `LAST_CHANCE` more.
- The *load drop* is the most by which its load was under the lowest that the bare arm's was in the
  `LAG` up to the same point of the script. So a load that rises up to `LAG` late is not lower. One
  that comes down from a height of the last `LAG`, while the bare arm's stays up, is lower at once.
"""

from typing import NamedTuple

import numpy as np

from benchmarks.jobs.kinds import Task, job, kind_of, source_of
from benchmarks.jobs.run import Run
from so101_governor import Governor, load_config

SETTLING, LAST_CHANCE, LAG = 1.5, 4.0, 1.0  # s
ARRIVED, BEHIND = 0.4, 0.1  # rad
MAX_DROP = 0.02  # m


class Verdict(NamedTuple):
    """What became of a job. An arm with no faults completed it."""

    seed: int
    conditions: str
    bare_faults: list[str]
    faults: list[str]
    stuck: bool
    drop: float
    late: float
    state: str

    @property
    def harmed(self) -> bool:
        """Whether the governor spoiled the job, left the arm stuck, or lowered its load."""
        return bool(self.faults and not self.bare_faults) or self.stuck or self.drop >= MAX_DROP

    def __str__(self) -> str:
        words = [f"bare: {fault}" for fault in self.bare_faults] + self.faults
        words += ["STUCK"] * self.stuck
        words += [f"load {1e3 * self.drop:.0f} mm lower"] * (self.drop >= MAX_DROP)
        return (
            f"{self.seed} {kind_of(self.seed)}, {source_of(self.seed)}:"
            f" {'; '.join(words) or 'completed'}; ends {self.state} ({self.conditions})"
        )


def load_drop(bare: np.ndarray, governed: np.ndarray) -> float:
    """Return the load drop, from two arrays of rows of script time and height."""
    drop = 0.0
    for i, (time, height) in enumerate(governed):
        first, last = np.searchsorted(bare[:, 0], (time - LAG, time)).clip(max=len(bare) - 1)
        recent = bare[first : last + 1, 1]
        own_best = governed[np.searchsorted(governed[:, 0], time - LAG) : i + 1, 1].max()
        drop = max(drop, recent.min() - height, min(recent[-1], own_best) - height)
    return float(drop)


def _heights(task: Task, run: Run) -> np.ndarray:
    return np.column_stack([[m.script_time for m in run.moments], task.load(run.seen())])


def compare(seed: int, governor: Governor | None = None) -> tuple[Verdict, Run, Run]:
    """Play a seed's job on both arms. Return the verdict, the bare run and the governed run."""
    script, task = work = job(seed)
    bare, governed = Run(work), Run(work, governor or Governor(load_config()))
    for run in (bare, governed):
        run.play()
        run.settle(SETTLING)

    bare_faults, faults, seen = [], [], (bare.seen(), governed.seen())
    for measure in task.measures:
        theirs, ours = map(measure.shortfall, seen)
        if not theirs <= measure.allowed:
            bare_faults.append(f"{theirs:.3g} {measure.name}")
        if not ours <= theirs + measure.slack:
            faults.append(f"{ours:.3g} {measure.name}, for {theirs:.3g}")
    if not (error := bare.errors()[:-1].max()) <= ARRIVED:
        bare_faults.append(f"{error:.2f} rad from the last pose")
    if governed.late > SETTLING:
        faults.append(f"a goal {governed.late:.1f} s late")
    drop = load_drop(_heights(task, bare), _heights(task, governed)) if task.load else 0.0

    def behind() -> float:
        return float((governed.errors() - bare.errors()).max())

    if behind() > BEHIND:
        faults.append(f"{behind():.2f} rad behind")
        governed.settle(LAST_CHANCE)
    conditions, state = str(script.conditions), governed.moments[-1].state
    stuck = behind() > BEHIND
    verdict = Verdict(seed, conditions, bare_faults, faults, stuck, drop, governed.late, state)
    return verdict, bare, governed


def judge(seed: int) -> Verdict:
    """Return the verdict on a seed's job, under the default parameters."""
    return compare(seed)[0]
