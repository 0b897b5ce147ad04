"""Time and peak memory of `so101-governor replay` on an hour and on ten hours at 30 Hz.

python -m benchmarks.replay [--hours 1 10] [--formats ...] [--runs 1]
"""

import argparse
import json
import math
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from replay_files import RATE, joints, wave, write_bag, write_csv, write_dataset

from so101_governor.core.settings import SO101_JOINTS

EPISODE = 60 * RATE  # frames
SERVO_LAG = 0.1  # s
SPIKE_EVERY = 5000  # frames


def picking(now: float) -> list[float]:
    """All joints move, and every five seconds the gripper dips to the table."""
    pan, lift, elbow, flex, *rest = wave(now)
    dip = (0.5 - 0.5 * math.cos(math.tau * now / 5.0)) ** 2
    down = (0.45, 0.0, 0.5)
    return [
        pan,
        *(q + dip * (to - q) for q, to in zip((lift, elbow, flex), down, strict=True)),
        *rest,
    ]


def motion(count: int) -> Iterator[tuple[float, list[float], list[float]]]:
    """Yield time, command and measured arm. A few frames in a hundred are clamped, as in use."""
    for i in range(count):
        now = i / RATE
        command, measured = picking(now), picking(now - SERVO_LAG)
        command[4] += 0.2 * (now % 10.0 > 5.0)
        command[1] += 1.7 * (i % SPIKE_EVERY == SPIKE_EVERY - 1)
        yield now, command, measured


def dataset(path: Path, count: int) -> None:
    """A LeRobot v3 dataset in one file, with an episode a minute."""
    _, actions, states = zip(*motion(EPISODE), strict=True)
    write_dataset(path, [(actions, states)] * max(1, count // EPISODE))


def csv(path: Path, count: int) -> None:
    """Commands and the measured arm."""
    header = ("time", *SO101_JOINTS, *(f"measured.{name}" for name in SO101_JOINTS))
    rows = ([f"{value:.6f}" for value in (now, *a, *b)] for now, a, b in motion(count))
    write_csv(path, rows, header)


def simulated(path: Path, count: int) -> None:
    """Commands alone, so that the simulated follower runs too."""
    write_csv(path, ([f"{value:.6f}" for value in (now, *a)] for now, a, _ in motion(count)))


def bag(path: Path, count: int) -> None:
    """An MCAP bag with the leader's and the follower's joint states."""
    entries = (
        (f"/{arm}/joint_states", 1000 + now, joints(positions, 1000 + now))
        for now, command, measured in motion(count)
        for arm, positions in (("follower", measured), ("leader", command))
    )
    write_bag(path, entries)


FORMATS: dict[str, Callable[[Path, int], None]] = {
    writer.__name__: writer for writer in (dataset, csv, simulated, bag)
}


def measure(path: Path) -> tuple[int, float, float, float]:
    """Return the frames, the wall and CPU seconds, and the peak megabytes of one whole command."""
    start = time.perf_counter()
    command = [sys.executable, "-m", "so101_governor", "replay", str(path), "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        output = process.stdout.read()
        usage = os.wait4(process.pid, 0)[2]
    seconds, cpu = time.perf_counter() - start, usage.ru_utime + usage.ru_stime
    return json.loads(output)["frames"], seconds, cpu, usage.ru_maxrss / 1024


def main() -> None:
    """Print a row for each format and length."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hours", nargs="+", type=float, default=[1.0, 10.0])
    parser.add_argument("--formats", nargs="+", choices=FORMATS, default=list(FORMATS))
    parser.add_argument("--runs", type=int, default=1, help="of each, for a median and a range")
    args = parser.parse_args()
    print("format     hours    frames  CPU s  peak MB  wall s")
    for name in args.formats:
        for hours in args.hours:
            with tempfile.TemporaryDirectory() as folder:
                path = Path(folder, "recording")
                # Written elsewhere, since a child's peak memory starts from its parent's.
                with ProcessPoolExecutor(1) as pool:
                    pool.submit(FORMATS[name], path, round(hours * 3600 * RATE)).result()
                runs = [measure(path) for _ in range(args.runs)]
            frames, seconds, cpu, peak = zip(*runs, strict=True)
            print(
                f"{name:<10}{hours:>6g}{frames[0]:>10}{statistics.median(cpu):>7.1f}"
                f"{max(peak):>9.0f}{statistics.median(seconds):>8.1f}"
                f" ({min(seconds):.1f} to {max(seconds):.1f})"
            )


if __name__ == "__main__":
    main()
