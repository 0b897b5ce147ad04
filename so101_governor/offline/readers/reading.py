"""Opening a recording of any kind."""

import heapq
import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import zip_longest
from pathlib import Path

from so101_governor.core.errors import GovernorError
from so101_governor.kinematics.frames import from_the_other_side
from so101_governor.model.servo import SERVOS
from so101_governor.model.source import FileError, read_start, reading
from so101_governor.offline.readers.csv_file import CsvTable
from so101_governor.offline.readers.dataset import Dataset
from so101_governor.offline.readers.names import SHOWN
from so101_governor.offline.readers.recording import Instances, Kind, Message, Recording, episodes
from so101_governor.offline.readers.rows import read_table
from so101_governor.offline.replay.options import Options

BAG_FILES = ("metadata.yaml", "*.mcap", "*.db3")
STILL = 0.02  # rad; a servo's play, and the noise of its encoder
SIMULATED = (
    "There is no measured arm, so a simulated one follows the output, with servos as fast as under"
    " {} (see --servo). It starts at each episode's first command, and meets no load or obstacle."
)


def open_recordings(path: str | Path, options: Options) -> list[Recording]:
    """Return each arm of a CSV file, a LeRobot dataset or a bag; or the one that `--arm` names."""
    arms = _read(Path(path), options)
    if arms and arms[0].config.settings.other_arm.given:
        arms = _paired(_read(Path(path), replace(options, arm="")))
    names = [recording.arm for recording in arms]
    chosen = [recording for recording in arms if options.arm.lower() in ("", recording.arm.lower())]
    if not chosen:
        there = f"it has {' and '.join(names)}" if any(names) else "it has one, without a name"
        raise FileError(path, f"it has no arm called {options.arm!r}; {there}")
    if options.calibration and len(chosen) > 1:
        raise FileError(path, f"a calibration fits one arm; say --arm {' or --arm '.join(names)}")
    for i, arm in enumerate(chosen):
        servo = SERVOS.get(options.servo, arm.servo)
        arm.notes.extend(() if arm.measured else [SIMULATED.format(servo.driver)])
        chosen[i] = arm._replace(messages=partial(_watched, arm), servo=servo)
    return chosen


def _read(path: Path, options: Options) -> list[Recording]:
    with reading(path):
        if path.exists() and not (path.is_file() or path.is_dir()):
            raise ValueError("this is not a regular file; a recording is read twice")
        start = b"" if path.is_dir() else read_start(path)
        is_bag = any(path.match(name) or any(path.glob(name)) for name in BAG_FILES)
    if start.startswith(b"#ROSBAG"):
        raise FileError(path, "this is a ROS 1 bag; convert it with `rosbags-convert`")
    if not is_bag:
        is_dataset = path.is_dir() or start.startswith(b"PAR1") or path.suffix.lower() == ".parquet"
        return read_table(Dataset(path) if is_dataset else CsvTable(path), options)
    try:  # rosbags is slow to import, and apt does not have it
        from so101_governor.offline.readers.bag import read_bag
    except ImportError as error:
        remedy = "run `pip install rosbags mcap`"
        raise GovernorError(f"reading a bag needs rosbags ({error}): {remedy}") from None
    return read_bag(path, options)


def _paired(arms: list[Recording]) -> list[Recording]:
    """Let two arms know of each other. `other_arm.*` is the right base in the left's frame."""
    if len(arms) != 2:
        return arms
    first, second = sorted(arms, key=lambda arm: arm.arm)
    config, base = second.config, from_the_other_side(second.config.settings.other_arm)
    settings = replace(config.settings, other_arm=base)
    contact = config.contact and config.contact.under(settings)
    mirrored = replace(config, settings=settings, contact=contact)
    return [
        first._replace(messages=partial(_beside, first, second)),
        second._replace(messages=partial(_beside, second, first), config=mirrored),
    ]


def _beside(ours: Recording, theirs: Recording) -> Iterator[Message]:
    """Yield our messages, with the other arm where it was measured, or else where it was sent."""
    kinds = [Kind.FEEDBACK] if theirs.measured else [Kind.JOINT, Kind.ARRAY]
    joints = theirs.config.settings.joints
    for own, other in zip_longest(*(episodes(arm.messages()) for arm in (ours, theirs))):
        poses = (
            Message(Kind.OTHER_ARM, m.time, m.values, joints)
            for m in other or ()
            if m.kind in kinds
        )
        if own:
            yield next(own)
            yield from heapq.merge(poses, own, key=lambda message: message.time)


def _watched(recording: Recording) -> Iterator[Message]:
    """Pass the messages on, and note the episodes in which the arm never moves."""
    name, joints = f"{recording.arm} arm".strip(), recording.config.settings.joints
    if recording.measured:
        kinds, note = [Kind.FEEDBACK], f"The measured {name} stood still for the whole of"
    else:
        kinds, note = [Kind.JOINT, Kind.ARRAY], f"The commands held the {name} still in"
    still = Instances("episode", note + " {} ({}), which says nothing of how it moves.")
    for episode in episodes(recording.messages()):
        yield (opening := next(episode))
        first = None
        for message in episode:
            yield message
            now = message.values
            if message.kind in kinds and len(now) == len(joints):
                first = first if first and math.isfinite(sum(first)) else now
                if any(abs(a - b) > STILL for a, b in zip(now, first, strict=True)):
                    yield from episode
                    break
        else:
            if first:
                still.add(opening.label[:SHOWN])
    recording.notes.extend(still.notes())
