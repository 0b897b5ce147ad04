"""`demo`: a leader, the governor and a simulated follower, over real DDS."""

import argparse
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path

from so101_governor.cli.output import deliver
from so101_governor.core.errors import GovernorError
from so101_governor.core.settings import SO101_JOINTS
from so101_governor.loader import load_config
from so101_governor.model.source import FileError
from so101_governor.offline.readers.reading import open_recordings
from so101_governor.offline.readers.recording import COMMANDS, Kind, episodes
from so101_governor.offline.replay.options import Options, add_reading_arguments
from so101_governor.ros.demo.script import ELBOW, ON_TABLE, START, Cue, Scene, script
from so101_governor.ros.demo.trace import Trace


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the flags."""
    parser.add_argument("--plot", metavar="FILE.png", type=Path, help="save a picture of the run")
    parser.add_argument("--input", metavar="FILE.csv", help="play a recording, in real time")
    add_reading_arguments(parser)


def run(args: argparse.Namespace) -> int:
    """Play the scenes, and print the counts beside what an unguarded arm would have done."""
    from so101_governor.ros.demo import leader as demo

    if args.plot and not find_spec("matplotlib"):  # refuse now what would fail after the run
        raise GovernorError("--plot needs matplotlib: pip install matplotlib")
    if args.plot and (args.plot.suffix.lower() != ".png" or not args.plot.parent.is_dir()):
        raise FileError(args.plot, "--plot takes a .png file in a folder that exists")
    kinematics = load_config().kinematics
    assert kinematics is not None  # the bundled model has them
    start, scenes = _recording(args) if args.input else (START, script(kinematics))
    trace = Trace(start, stops={} if args.input else {ELBOW: ON_TABLE})
    counts = demo.run(trace, scenes)

    print("\nCounts from /diagnostics")
    for key, count in counts.items():
        print(f"    {key:<30}{count:>10}")
    print(f"\n{'Joint commands, in rad':<34}{'unguarded':>10}{'governed':>10}")
    for figure, (unguarded, governed) in trace.comparison().items():
        print(f"    {figure:<30}{unguarded:>10.2f}{governed:>10.2f}")
    if args.plot:
        deliver(trace.picture(SO101_JOINTS), [], str(args.plot))
    return 0


def _recording(args: argparse.Namespace) -> tuple[Sequence[float], list[Scene]]:
    """Return where the recorded arm starts, and a scene for each episode."""
    recording, *others = open_recordings(args.input, Options.from_args(args))
    if others:
        raise FileError(args.input, f"it has several arms; choose one, as --arm {recording.arm}")
    starts, scenes = [], list[Scene]()
    for number, episode in enumerate(map(list, episodes(recording.messages()))):
        frames = [m for m in episode if m.kind in (*COMMANDS, Kind.TRAJECTORY)]
        if any(frame.kind not in (Kind.JOINT, Kind.ARRAY) for frame in frames):
            raise FileError(args.input, "it has poses or trajectories, and not joint positions")
        starts += [m.values for m in episode if len(m.values) == len(SO101_JOINTS)]
        if cues := [Cue(frame.time, frame.values) for frame in frames]:
            story = f"{len(cues)} frames, {cues[-1].time:.1f} s"
            scenes.append(Scene(f"episode {number}", story, cues, pause=bool(scenes)))
    for start in (start for start in starts if all(abs(position) < 7.0 for position in start)):
        return start, scenes
    raise FileError(args.input, "no row is a position for the arm to start at; check --units")
