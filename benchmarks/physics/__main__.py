"""Wrong command streams in physics, for each guard; and what the contact guard costs honest ones.

python -m benchmarks.physics [--streams 216] [--first-seed 6000] [--data FOLDER] [PART ...]

docs/evidence.md has the method. The guard's constants were chosen on seeds below 1200.
"""

import argparse
import os
import statistics
import sys
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks.physics.streams import clear_reach, wrong_stream
from benchmarks.physics.trials import play
from benchmarks.physics.world import Servo
from so101_governor import Governor, load_config

SERVOS = {
    "ROS driver": Servo(),
    "LeRobot": Servo(speed=5.2, acceleration=39.0),
    "stiffness 8": Servo(stiffness=8.0),
    "stiffness 36": Servo(stiffness=36.0),
}
CLEAR_REACHES = 50
OFF = {"contact.enabled": False}
HEADING = (
    "\n| Servo | Guard | Hard contacts | Worst impact | Worst held force | Time at full torque |"
    "\n|---|---|--:|--:|--:|--:|"
)


def row(seeds: range, servo: str, name: str, guard: Callable[[], Any], **how: bool) -> None:
    """Print what the wrong streams do behind one guard."""
    harms = [play(wrong_stream(seed), guard(), SERVOS[servo], **how).harm for seed in seeds]
    print(
        f"| {servo} | {name} | {sum(harm.hard for harm in harms)}"
        f" | {max(harm.impact for harm in harms):.2f} m/s"
        f" | {max(harm.force for harm in harms):.0f} N"
        f" | {sum(harm.full_torque for harm in harms):.1f} s |",
        flush=True,
    )


def governor(parameters: dict[str, object] | None = None, file: str = "") -> Callable[[], Governor]:
    """Return a maker of governors with these parameters."""
    return partial(Governor, load_config(parameters, file=file))


def peer(name: str) -> Callable[[], Any]:
    """Return a maker of one of the scorecard's guards."""
    from benchmarks.scorecard.guards import GUARDS

    return partial(GUARDS[name].make, load_config())


def peers(args: argparse.Namespace) -> None:
    """Every guard, on the ROS driver's servo."""
    print(HEADING)
    for name in ("no guard", "LeRobot, 0.5 rad", "LeRobot, 0.17 rad", "Isaac, as ours"):
        row(args.seeds, "ROS driver", name, peer(name))
    row(args.seeds, "ROS driver", "`contact.enabled: false`", governor(OFF))
    row(args.seeds, "ROS driver", "so101_governor", governor())


def servos(args: argparse.Namespace) -> None:
    """The other servos."""
    print(HEADING)
    for servo in list(SERVOS)[1:]:
        row(args.seeds, servo, "no guard", peer("no guard"))
        row(args.seeds, servo, "so101_governor", governor())


def inputs(args: argparse.Namespace) -> None:
    """The fast profile, and the same streams as trajectories."""
    print(HEADING)
    row(args.seeds, "ROS driver", "`fast.yaml`", governor(file="fast"))
    row(args.seeds, "ROS driver", "as trajectories", governor(), as_trajectories=True)


def clear(args: argparse.Namespace) -> None:
    """Reaches that touch nothing, which a guard that only freezes would spoil."""
    print("\n| Servo | Frames of clear reaches changed |\n|---|--:|")
    make = governor()
    for name, servo in SERVOS.items():
        reaches = map(clear_reach, args.seeds[:CLEAR_REACHES])
        share = statistics.mean(play(reach, make(), servo).changed for reach in reaches)
        print(f"| {name} | {100 * share:.2f} % |", flush=True)


def recordings(args: argparse.Namespace) -> None:
    """Real teleoperation, with its recorded follower."""
    from benchmarks.physics.recordings import show

    if args.data:
        show(Path(args.data))
    else:
        print("\nThe real recordings are left out: give --data, or set SO101_TEST_DATA.")


def cost(_: argparse.Namespace) -> None:
    """The time that a frame near contact takes."""
    from benchmarks.physics.cost import show

    show()


PARTS = {part.__name__: part for part in (peers, servos, inputs, clear, recordings, cost)}


def main(words: Iterable[str]) -> None:
    """Print the tables."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(PARTS)}")
    parser.add_argument("--streams", type=int, default=216)
    parser.add_argument("--first-seed", type=int, default=6000)
    parser.add_argument("--data", default=os.environ.get("SO101_TEST_DATA"))
    args = parser.parse_args(list(words))
    if unknown := set(args.parts) - set(PARTS):
        parser.error(f"there is no part {unknown.pop()}")
    args.seeds = range(args.first_seed, args.first_seed + args.streams)
    for name in args.parts or PARTS:
        PARTS[name](args)


if __name__ == "__main__":
    main(sys.argv[1:])
