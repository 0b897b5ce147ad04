"""Generated recordings in each format that `replay` reads."""

import argparse
import json
import math
from collections import namedtuple
from functools import cache

import numpy as np

from so101_governor.cli import main
from so101_governor.core.settings import SO101_JOINTS
from so101_governor.offline import progress
from so101_governor.offline.readers.reading import open_recordings
from so101_governor.offline.readers.recording import Kind
from so101_governor.offline.replay.options import Options, add_reading_arguments

RATE = 30
Frame = namedtuple("Frame", "time positions measured")
TYPES = {
    "joints": "sensor_msgs/msg/JointState",
    "array": "std_msgs/msg/Float64MultiArray",
    "pose": "geometry_msgs/msg/PoseStamped",
    "trajectory": "trajectory_msgs/msg/JointTrajectory",
    "gripper": "std_msgs/msg/Float64",
    "status": "diagnostic_msgs/msg/DiagnosticStatus",
}

# Or what a verb prints would depend on how busy the machine is.
progress.QUIET_TIME = math.inf


def wave(time, speed=1.0):
    """A leader that starts at rest, stays clear of limits and table, and peaks at `speed`."""
    reaches = (0.25, -0.25, -0.25, 0.25, 0.25)
    arm = [r * (1 - math.cos(4 * speed * time * (1 - 0.13 * i))) for i, r in enumerate(reaches)]
    return [*arm, 0.5 - 0.3 * math.cos(time)]


def frames(count=120, speed=1.0, rate=RATE):
    """Rows of time and six positions."""
    return [[i / rate, *wave(i / rate, speed)] for i in range(count)]


def write_csv(path, rows, header=("time", *SO101_JOINTS)):
    with path.open("w", encoding="utf-8") as file:
        file.write(",".join(header) + "\n")
        file.writelines(",".join(map(str, row)) + "\n" for row in rows)
    return path


def write_calibration(path):
    """Each servo has half a turn."""
    servo = {"drive_mode": 0, "homing_offset": 5, "range_min": 1024, "range_max": 3072}
    servos = {name: {"id": i, **servo} for i, name in enumerate(SO101_JOINTS, 1)}
    path.write_text(json.dumps(servos))
    return path


def write_dataset(folder, episodes, version=3, names=None, meta=True, rate=RATE):
    """Write a LeRobot dataset. Each episode is `(actions, states)`."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    tables = []
    for index, (actions, states) in enumerate(episodes):
        vector = pa.list_(pa.float32(), len(actions[0]) if version == 3 else -1)
        columns = {
            "action": pa.array(actions, vector),
            "observation.state": pa.array(states, vector),
            "timestamp": pa.array(np.arange(len(actions), dtype=np.float32) / rate),
            "episode_index": [index] * len(actions),
        }
        tables.append(pa.table(columns))
    chunk = folder / "data" / "chunk-000"
    chunk.mkdir(parents=True)
    if version == 3:
        pq.write_table(pa.concat_tables(tables), chunk / "file-000.parquet")
    else:
        for index, table in enumerate(tables):
            pq.write_table(table, chunk / f"episode_{index:06}.parquet")
    if meta:
        names = names or [f"{joint}.pos" for joint in SO101_JOINTS]
        features = {key: {"names": names} for key in ("action", "observation.state")}
        (folder / "meta").mkdir()
        (folder / "meta" / "info.json").write_text(json.dumps({"fps": rate, "features": features}))
    return folder


@cache
def typestore():
    from rosbags.typesys import Stores, get_typestore

    return get_typestore(Stores.ROS2_JAZZY)


def _make(name, *fields):
    return typestore().types[name](*fields)


def _header(stamp, frame=""):
    time = _make("builtin_interfaces/msg/Time", *divmod(round(stamp * 1e9), 10**9))
    return _make("std_msgs/msg/Header", time, frame)


def joints(positions, stamp=0.0, names=SO101_JOINTS):
    arrays = (np.array(values, dtype=float) for values in (positions, [], []))
    return _make(TYPES["joints"], _header(stamp), list(names), *arrays)


def array(positions):
    layout = _make("std_msgs/msg/MultiArrayLayout", [], 0)
    return _make(TYPES["array"], layout, np.array(positions, dtype=float))


def pose(position, orientation, stamp, frame=""):
    point = _make("geometry_msgs/msg/Point", *position)
    quaternion = _make("geometry_msgs/msg/Quaternion", *orientation)
    both = _make("geometry_msgs/msg/Pose", point, quaternion)
    return _make(TYPES["pose"], _header(stamp, frame), both)


def trajectory(points, stamp=0.0, names=SO101_JOINTS):
    """Each point is `(time from the start, positions)`."""
    made = [
        _make(
            "trajectory_msgs/msg/JointTrajectoryPoint",
            *(np.array(values, dtype=float) for values in (positions, [], [], [])),
            _make("builtin_interfaces/msg/Duration", *divmod(round(time * 1e9), 10**9)),
        )
        for time, positions in points
    ]
    return _make(TYPES["trajectory"], _header(stamp), list(names), made)


def gripper(position):
    return _make(TYPES["gripper"], position)


def status(**values):
    pairs = [_make("diagnostic_msgs/msg/KeyValue", *pair) for pair in values.items()]
    return _make(TYPES["status"], 0, "", "", "", pairs)


def write_bag(path, entries, storage="MCAP", custom=None, zstd=None):
    """Write `(topic, log time in seconds, message)`, which must be in the order of their times."""
    from rosbags.rosbag2 import CompressionFormat, CompressionMode, StoragePlugin, Writer

    connections = {}
    writer = Writer(path, version=8, storage_plugin=StoragePlugin[storage])
    if zstd:
        writer.set_compression(CompressionMode[zstd], CompressionFormat.ZSTD)
    with writer:
        for key, value in (custom or {}).items():
            writer.set_custom_data(key, value)
        for topic, time, message in entries:
            kind = message.__msgtype__
            if topic not in connections:
                connections[topic] = writer.add_connection(topic, kind, typestore=typestore())
            data = typestore().serialize_cdr(message, kind)
            writer.write(connections[topic], round(time * 1e9), data)
    return path


def read(path, *flags):
    """Return the joint commands of a recording, as read with these flags."""
    parser = argparse.ArgumentParser()
    add_reading_arguments(parser)
    (recording,) = open_recordings(path, Options.from_args(parser.parse_args(map(str, flags))))
    found, measured = [], None
    for message in recording.messages():
        if message.kind is Kind.JOINT:
            found.append(Frame(message.time, message.values, measured))
        else:
            measured = message.values if message.kind is Kind.FEEDBACK else None
    return found


def run(capsys, *words):
    """Run a verb, and return its status, output and errors."""
    status = main(list(map(str, words)))
    return status, *capsys.readouterr()


def replayed(capsys, *words):
    status, out, err = run(capsys, "replay", *words, "--json")
    assert (status, err) == (0, "")
    return json.loads(out)


def counts(results):
    return {key: results[key] for key in ("frames", "passed", "clamped", "rejected", "reasons")}


def refusal(capsys, *words, verb="replay"):
    """Return the one line with which a verb refuses."""
    status, out, err = run(capsys, verb, *words)
    assert (status, out, err.count("\n")) == (2, "", 1), err
    return err
