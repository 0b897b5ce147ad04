"""Reads a rosbag2 bag or a flight record. Frames keep their stamps and arrive as logged.

Each storage file is read by its own list of topics. `metadata.yaml` repeats that list, but tools
that convert or repair bags leave the two disagreeing about QoS.
"""

import heapq
import json
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import islice, takewhile
from pathlib import Path
from typing import Any

import yaml
from rosbags.rosbag2 import reader as rosbag2
from rosbags.rosbag2.storage_mcap import McapReader

from so101_governor.core.decision import State
from so101_governor.core.errors import GovernorError
from so101_governor.model.servo import LEROBOT, ROS_DRIVER
from so101_governor.model.source import LARGE_FILE, FileError, read_source, read_start, reading
from so101_governor.offline.readers.recording import Kind, Message, Recording
from so101_governor.offline.readers.topics import KINDS, TRAJECTORY, Wiring, find_wirings, unused
from so101_governor.offline.replay.options import Convert, Options, Parameters
from so101_governor.records.bag import FORMAT, STORE

SUFFIXES = (".mcap", ".db3")
# An MCAP file without an index is read as it was written, and sorted within this many messages.
SORTED_WITHIN = 10_000


def read_bag(path: Path, options: Options) -> list[Recording]:
    """Return each arm of a bag: a folder, or one of its files."""
    with reading(path):
        bag = _Bag(_locate(path))
        stored, wirings = _stored_parameters(bag.custom), find_wirings(bag.types, options)
    try:
        parameters = Parameters(options, stored)
    except FileError as error:
        if stored and options.parameters is None:
            raise FileError(path, f"in its stored parameters, {error}; -p overrides one") from None
        raise
    arms = [_read_arm(bag, wiring, parameters, options, stored is not None) for wiring in wirings]
    for arm in arms:
        arm.notes.extend(unused(bag.types, wirings))
    return arms


class _Bag:
    """A bag's storage, with the `types` of its topics that have messages, and its `custom` data."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._counts: Counter[str] = Counter()
        with self._opened() as reader:
            for connection in reader.connections:
                self._counts[connection.topic] += connection.msgcount
            # An MCAP file may have neither statistics nor an index to count its messages by.
            uncounted = isinstance(reader.storage, McapReader) and not self._counts.total()
            self.types = {c.topic: c.msgtype for c in reader.connections if c.msgcount or uncounted}
            lone = path.suffix == ".mcap" and path.is_file()
            custom = _custom_data(path) if lone else reader.storage.metadata.custom
            self.custom = dict(custom or {})

    def read(self, topics: Collection[str]) -> Iterator[tuple[str, int, Any]]:
        """Yield the topic, the log time in ns and the message, in the order of those times."""
        total, count = sum(self._counts[topic] for topic in topics), 0
        with self._opened() as reader:
            for storage in getattr(reader.storage, "storages", [reader.storage]):
                for connection, logged, data in _in_order(storage, topics):
                    count, topic, kind = count + 1, connection.topic, connection.msgtype
                    try:
                        if reader.compression_mode == "message":
                            data = rosbag2.zstd.decompress(data)  # type: ignore[attr-defined]
                        message = STORE.deserialize_cdr(data, kind)
                    except Exception as error:  # whatever the generated decoder trips over
                        which = f"a message on {topic}, logged at {logged / 1e9:.3f} s,"
                        raise FileError(self.path, f"{which} is no {kind}: {error}") from None
                    yield topic, logged, message
        if count < total:
            fault = f"it lists {total} messages on these topics and holds {count}"
            raise FileError(self.path, f"{fault}, as if cut short; run `ros2 bag reindex`")

    @contextmanager
    def _opened(self) -> Iterator[Any]:
        try:
            with rosbag2.Reader(self.path) as reader:
                yield reader
        except GovernorError:
            raise
        except Exception as error:  # the storages and their codecs share no base class
            remedy = "if it was cut short, `mcap recover` may save an MCAP file"
            raise FileError(self.path, f"it cannot be read as a bag ({error}); {remedy}") from None


def _in_order(storage: Any, topics: Collection[str]) -> Iterator[tuple[Any, int, bytes]]:
    connections = [c for c in storage.connections if c.topic in topics]
    indexed = [chunk.message_index_offsets for chunk in getattr(storage, "chunks", ())]
    if not isinstance(storage, McapReader) or (indexed and all(indexed)):
        yield from storage.messages(connections) if connections else ()
        return
    waiting: list[tuple[int, int, tuple[Any, int, bytes]]] = []
    for number, message in enumerate(storage.messages_scan(connections) if connections else ()):
        heapq.heappush(waiting, (message[1], number, message))
        if len(waiting) > SORTED_WITHIN:
            yield heapq.heappop(waiting)[2]
    yield from (entry[2] for entry in sorted(waiting))


def _custom_data(path: Path) -> Any:
    """Return that of the copy of `metadata.yaml` which rosbag2 keeps inside an MCAP file."""
    try:
        from mcap.reader import make_reader
    except ImportError:
        raise GovernorError("reading a lone MCAP file needs mcap: `pip install mcap`") from None
    with path.open("rb") as file:
        copies = [r.metadata.get("serialized_metadata") for r in make_reader(file).iter_metadata()]
    last = next(filter(None, reversed(copies)), None)
    return last and yaml.safe_load(last).get("custom_data")


def _locate(path: Path) -> Path:
    """Return the folder, unless it has no metadata or one file of several was asked for."""
    folder = path if path.is_dir() else path.parent
    files = sorted(file for file in folder.iterdir() if file.suffix in SUFFIXES)
    if path in files and len(files) > 1:
        return path
    for file in files:
        read_start(file)
    if (folder / "metadata.yaml").exists():
        read_source(folder / "metadata.yaml", LARGE_FILE)
        return folder
    if len(files) != 1:
        raise ValueError("it has no metadata.yaml; run `ros2 bag reindex`, or name one file")
    return files[0]


def _stored_parameters(custom: Mapping[str, str]) -> dict[str, object] | None:
    """Return a flight record's parameters; None for any other bag."""
    if (version := custom.get("so101_governor.format")) is None:
        return None
    if str(version) != FORMAT:
        raise ValueError(f"flight records of format {version} need a newer so101_governor")
    try:
        stored = dict(json.loads(custom["so101_governor.parameters"]))
        iter(stored.get("joints", ()))
    except (KeyError, TypeError, ValueError):
        raise ValueError("its stored parameters are damaged") from None
    return stored


def _read_arm(
    bag: _Bag, wiring: Wiring, parameters: Parameters, options: Options, is_flight: bool
) -> Recording:
    settings, transmission = parameters.config.settings, parameters.config.transmission
    inputs = tuple(joint.input_name or name for name, joint in settings.joint.items())
    notes = [f"Commands are the topic {', '.join(wiring.commands)}."]
    command = parameters.conversion(options.units or settings.input_units, notes, commands=True)
    array = parameters.conversion(options.units or "radians", notes)
    measured = parameters.conversion(options.measured_units or "radians", notes)
    if transmission and not options.measured_units:
        measured = transmission.to_joint
    if wiring.measured:
        notes.append(f"The measured arm is the topic {wiring.measured}.")
    if is_flight and options.parameters is None:
        notes.append("This is a flight record, and its stored parameters apply.")
    if is_flight:
        notes.append("A replay starts with an engage, even where the arm was already following.")
    trajectories = any(bag.types[topic] == TRAJECTORY for topic in wiring.commands)
    if trajectories and options.units not in ("", "radians"):
        notes.append("Trajectories are in radians, whatever --units says.")

    def read() -> Iterator[Message]:
        start, now = None, 0.0
        for topic, logged, message in bag.read({*wiring.commands, wiring.measured, wiring.status}):
            if start is None:
                start = logged
                yield Message(Kind.EPISODE, 0.0, stamp=start * 1e-9, label="0")
            now = max(now, (logged - start) * 1e-9)
            if topic == wiring.status:
                yield from _requests(message, now)
            elif topic == wiring.measured:
                yield _joint_state(Kind.FEEDBACK, message, now, settings.joints, measured)
            elif (kind := KINDS[message.__msgtype__]) is Kind.JOINT:
                yield _joint_state(kind, message, now, inputs, command)
            elif kind is Kind.ARRAY:
                values = message.data.tolist()
                yield Message(kind, now, array(values) if len(values) == len(inputs) else values)
            else:
                yield _frame(kind, message, now)

    def messages() -> Iterator[Message]:
        # Recording began in mid-stream, when the governor had believed the arm for some time.
        early = takewhile(lambda message: message.time <= settings.max_age, read())
        first = list(islice((message for message in early if message.kind is Kind.FEEDBACK), 1))
        yield from islice(every := read(), 1)
        yield from [message._replace(time=0.0) for message in first] * 2
        yield from every

    changed = options.parameters is not None or options.overrides or options.open_limits
    obeyed_us = (is_flight or wiring.governed) and not (changed or settings.shadow)
    config = parameters.for_governor(bool(wiring.measured) and not obeyed_us)
    by_plugin = str(bag.custom.get("so101_governor.node")).startswith("/lerobot/")
    facts = config, parameters.values, messages, bool(wiring.measured)
    servo = LEROBOT if by_plugin else ROS_DRIVER
    return Recording(bag.path, wiring.arm, *facts, servo, notes, trajectories)


def _frame(kind: Kind, message: Any, now: float) -> Message:
    if kind is Kind.GRIPPER:
        return Message(kind, now, [message.data])
    stamp = _seconds(message.header.stamp)
    if kind is Kind.POSE:
        p, q = message.pose.position, message.pose.orientation
        values = [p.x, p.y, p.z, q.x, q.y, q.z, q.w]
        return Message(kind, now, values, (), stamp, message.header.frame_id)
    points = [
        (_seconds(p.time_from_start), p.positions.tolist(), p.velocities.tolist())
        for p in message.points
    ]
    return Message(kind, now, (), message.joint_names, stamp, points=points)


def _joint_state(
    kind: Kind, message: Any, now: float, wanted: Sequence[str], convert: Convert
) -> Message:
    """Pick the `wanted` joints. A malformed message stays as it is, for the governor to judge."""
    names, values = message.name, message.position.tolist()
    if len(values) == len(names) and all(names.count(name) == 1 for name in wanted):
        names, values = wanted, convert([values[names.index(name)] for name in wanted])
    return Message(kind, now, values, names, _seconds(message.header.stamp))


def _seconds(time: Any) -> float:
    return float(time.sec + time.nanosec * 1e-9)


def _requests(status: Any, now: float) -> Iterator[Message]:
    """Yield what operators did. Service calls are in no bag, but the status shows their effect."""
    values = {pair.key: pair.value for pair in status.values}
    if "state" in values:
        cause = values.get("event.stop", "").removeprefix("stopped by ")
        yield Message(Kind.STATE, now, names=[cause], label=values["state"])
    if "event.engage" in values and values.get("state") == State.GAP:
        yield Message(Kind.ENGAGE, now)
    _, cancelled, joints = values.get("event.trajectory", "").partition("cancelled: ")
    if cancelled:
        yield Message(Kind.CANCEL, now, names=joints.split(", "))
