"""How much of real teleoperation the contact guard changes. docs/evidence.md has the sources."""

from pathlib import Path

from benchmarks.scorecard.guards import NO_CONTACT, Guard
from benchmarks.scorecard.recordings import Source, honest
from so101_governor import Band, Decision, Governor, State
from so101_governor.model.servo import LEROBOT
from so101_governor.offline.replay.player import replay


def decisions(source: Source, guard: Guard, recorded: bool) -> list[Decision]:
    """Return the answer to each frame, beside the recorded follower or a simulated one."""
    steps = replay(source.open(guard)) if recorded else source.steps(guard, LEROBOT)
    return [step.decision for step in steps if step.decision.band]


def further(source: Source, recorded: bool) -> tuple[float, int]:
    """Return the percentage of frames that only the contact guard changes, and the stalled ones."""
    off, on = (decisions(source, Guard(Governor, p), recorded) for p in (NO_CONTACT, {}))
    pairs = zip(off, on, strict=True)
    changed = sum(a.band is Band.PASSED and b.band is not Band.PASSED for a, b in pairs)
    return 100 * changed / len(on), sum(decision.state is State.STALLED for decision in on)


def show(data: Path) -> None:
    """Print the table."""
    print(
        "\n| Recording | Position limits | Recorded follower | Simulated follower"
        " | Frames stalled |\n|---|---|--:|--:|--:|"
    )
    for name, source in honest(data).items():
        for limited in (False, True) if name.startswith("teleoperation") else ():
            (real, stalled), (simulated, more) = (
                further(source._replace(limited=limited), recorded) for recorded in (True, False)
            )
            print(
                f"| {name} | {'in force' if limited else 'lifted'} | {real:.1f} %"
                f" | {simulated:.1f} % | {stalled + more} |"
            )
