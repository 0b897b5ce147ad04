"""A `Flight` as a rosbag2 folder with one MCAP file. Only this module imports `rosbags`."""

import json
import math
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from rosbags.rosbag2 import StoragePlugin, Writer
from rosbags.typesys import Stores, get_typestore

from so101_governor.core.decision import LEVELS, Level, State
from so101_governor.records.entry import Entry, unpack
from so101_governor.records.recorder import Flight

FORMAT = "1"
# Every release of Jazzy reads this version of the metadata.
ROSBAG_VERSION = 8
JOINT_STATE = "sensor_msgs/msg/JointState"
TYPES = {
    "joint_command": JOINT_STATE,
    "array_command": "std_msgs/msg/Float64MultiArray",
    "pose_command": "geometry_msgs/msg/PoseStamped",
    "gripper_command": "std_msgs/msg/Float64",
    "joint_states": JOINT_STATE,
    "governed_joints": JOINT_STATE,
    "status": "diagnostic_msgs/msg/DiagnosticStatus",
}
# What MCAP adds to a message: its record header and its place in the index.
MESSAGE_OVERHEAD = 48  # bytes
# More than the schemas, channels and metadata of all the topics take, the custom data apart.
BAG_OVERHEAD = 16_000  # bytes


class _Message(NamedTuple):
    topic: str
    log_time: int  # ns
    data: bytes


class Bag:
    """A flight, serialised. To fit `max_bytes` it loses what is furthest from the trigger.

    Attributes:
        size: An upper bound on the bytes that `write` takes. It is over `max_bytes` only where
            the trigger alone does not fit.
    """

    def __init__(self, flight: Flight, max_bytes: int) -> None:
        self._flight = flight
        context = flight.context
        self._custom_data = {
            "format": FORMAT,
            "trigger": flight.trigger,
            "triggers": json.dumps(flight.triggers),
            "trigger_time": str(self._log_time(flight.note.now)),
            "rank": flight.rank.name.lower(),
            "node": context["node"],
            "version": context["version"],
            "parameters": json.dumps(context["parameters"]),
            "hashes": json.dumps(context["hashes"]),
        }
        # The metadata is stored twice, and YAML folds and indents it.
        self.size = BAG_OVERHEAD + 3 * len(json.dumps(self._custom_data))
        self._messages = self._fit(list(self._serialise()), max_bytes)

    def write(self, path: Path) -> None:
        """Write the folder `path`, which must not exist."""
        with Writer(path, version=ROSBAG_VERSION, storage_plugin=StoragePlugin.MCAP) as writer:  # type: ignore[arg-type]
            for key, value in self._custom_data.items():
                writer.set_custom_data(f"so101_governor.{key}", value)
            connections = {
                topic: writer.add_connection(_full_name(topic), TYPES[topic], typestore=_store())
                for topic in sorted({message.topic for message in self._messages})
            }
            for topic, log_time, data in self._messages:
                writer.write(connections[topic], log_time, data)

    def _log_time(self, now: float) -> int:
        """The system's time at the trigger, and the receiver's clock from there, in ns."""
        note = self._flight.note
        return max(round(note.wall * 1e9) + round((now - note.now) * 1e9), 0)

    def _serialise(self) -> Iterator[list[_Message]]:
        """Yield the messages of each entry."""
        context = self._flight.context
        state = ""
        for packet in self._flight.packets:
            entry: Entry = unpack(packet)[1]
            log_time = self._log_time(entry.now)
            messages = {}
            if entry.raw is not None:
                messages[entry.topic] = _as_received(entry.topic, entry.raw)
            if entry.positions is not None:
                stamped = entry.raw and entry.topic in ("joint_command", "pose_command")
                sec, nanosec = entry.raw[:2] if stamped else divmod(log_time, 10**9)
                joints = context["parameters"]["joints"]
                messages["governed_joints"] = _joint_state(
                    sec, nanosec, "", joints, entry.positions
                )
            if entry.state != state or entry.reason or entry.events:
                messages["status"] = _status(entry, context["node"])
            state = entry.state
            if messages:
                yield [
                    _Message(topic, log_time, bytes(_store().serialize_cdr(message, TYPES[topic])))
                    for topic, message in messages.items()
                ]

    def _fit(self, groups: list[list[_Message]], max_bytes: int) -> list[_Message]:
        trigger_time = self._log_time(self._flight.note.now)
        reach = math.inf
        for group in sorted(groups, key=lambda group: abs(group[0].log_time - trigger_time)):
            distance = abs(group[0].log_time - trigger_time)
            size = sum(len(message.data) + MESSAGE_OVERHEAD for message in group)
            if distance and self.size + size > max_bytes:
                reach = distance
                break
            self.size += size
        return [m for group in groups for m in group if abs(m.log_time - trigger_time) < reach]


def _full_name(topic: str) -> str:
    return "/joint_states" if topic == "joint_states" else f"/so101_governor/{topic}"


@cache
def _store() -> Any:
    return get_typestore(Stores.ROS2_JAZZY)


def _make(package: str, name: str, *fields: Any) -> Any:
    return _store().types[f"{package}/msg/{name}"](*fields)


def _doubles(values: bytes | Sequence[float]) -> Any:
    return np.frombuffer(values) if isinstance(values, bytes) else np.array(values, dtype=float)


def _header(sec: int, nanosec: int, frame_id: str) -> Any:
    return _make("std_msgs", "Header", _make("builtin_interfaces", "Time", sec, nanosec), frame_id)


def _joint_state(
    sec: int,
    nanosec: int,
    frame_id: str,
    names: Sequence[str],
    position: bytes,
    velocity: bytes = b"",
    effort: bytes = b"",
) -> Any:
    arrays = map(_doubles, (position, velocity, effort))
    return _make("sensor_msgs", "JointState", _header(sec, nanosec, frame_id), names, *arrays)


def _as_received(topic: str, raw: Any) -> Any:
    """Put together what `entry` took apart."""
    if topic == "gripper_command":
        return _make("std_msgs", "Float64", raw)
    if topic == "array_command":
        dimensions = [_make("std_msgs", "MultiArrayDimension", *fields) for fields in raw[0]]
        layout = _make("std_msgs", "MultiArrayLayout", dimensions, raw[1])
        return _make("std_msgs", "Float64MultiArray", layout, _doubles(raw[2]))
    if topic == "pose_command":
        numbers = _doubles(raw[3])
        position = _make("geometry_msgs", "Point", *numbers[:3])
        orientation = _make("geometry_msgs", "Quaternion", *numbers[3:])
        pose = _make("geometry_msgs", "Pose", position, orientation)
        return _make("geometry_msgs", "PoseStamped", _header(*raw[:3]), pose)
    return _joint_state(*raw)


def _status(entry: Entry, node: str) -> Any:
    pairs = [("state", entry.state)]
    if entry.reason:
        pairs += [("reason", entry.reason), ("source", entry.source)]
    pairs += [(f"event.{kind}", text) for kind, text, _ in entry.events]
    values = [_make("diagnostic_msgs", "KeyValue", *pair) for pair in pairs]
    level = int(max(LEVELS[State(entry.state)], Level.WARN if entry.reason else Level.OK))
    message = entry.message or "; ".join(text for _, text, _ in entry.events) or entry.state
    return _make("diagnostic_msgs", "DiagnosticStatus", level, node, message, "", values)
