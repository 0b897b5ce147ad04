"""A `Flight` as a rosbag2 folder with one MCAP file. Only this module imports `rosbags`."""

import json
import pickle
from array import array
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from so101_governor.core.decision import State
from so101_governor.records.entry import Entry, unpack
from so101_governor.records.levels import LEVELS, Level
from so101_governor.records.recorder import Flight

try:
    from rosbags.rosbag2 import StoragePlugin, Writer
    from rosbags.typesys import Stores, get_typestore
except ImportError:  # only pip has it, and releases before 0.11 write no MCAP
    STORE: Any = None
else:
    STORE = get_typestore(Stores.ROS2_JAZZY)

FORMAT = "1"
# Every release of Jazzy reads this version of the metadata.
ROSBAG_VERSION = 8
JOINT_STATE = "sensor_msgs/msg/JointState"
TYPES = {
    "joint_command": JOINT_STATE,
    "array_command": "std_msgs/msg/Float64MultiArray",
    "pose_command": "geometry_msgs/msg/PoseStamped",
    "gripper_command": "std_msgs/msg/Float64",
    "joint_trajectory": "trajectory_msgs/msg/JointTrajectory",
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
    """A flight, serialised. To fit `max_bytes` it loses what is furthest from the trigger."""

    def __init__(self, flight: Flight, max_bytes: int) -> None:
        self.flight, context = flight, flight.context
        self._trigger_time = max(round(flight.note.wall * 1e9), 0)
        self._custom_data = {
            "format": FORMAT,
            "trigger": flight.trigger,
            "triggers": json.dumps(flight.triggers),
            "trigger_time": str(self._trigger_time),
            "rank": flight.rank.name.lower(),
            "node": context["node"],
            "version": context["version"],
            "parameters": json.dumps(context["parameters"]),
            "hashes": json.dumps(context["hashes"]),
        }
        # At most what `write` takes. The metadata is stored twice, and YAML folds and indents it.
        self.size = BAG_OVERHEAD + 3 * len(json.dumps(self._custom_data))
        self._messages = list(self._serialise())
        nearest_first = sorted(self._messages, key=self._distance)
        for distance, messages in groupby(nearest_first, self._distance):
            size = sum(len(message.data) + MESSAGE_OVERHEAD for message in messages)
            if distance and self.size + size > max_bytes:  # the trigger itself always stays
                self._messages = [m for m in self._messages if self._distance(m) < distance]
                break
            self.size += size
        flight.packets.clear()

    def write(self, path: Path) -> None:
        """Write the folder `path`, which must not exist."""
        with Writer(path, version=ROSBAG_VERSION, storage_plugin=StoragePlugin.MCAP) as writer:  # type: ignore[arg-type]
            for key, value in self._custom_data.items():
                writer.set_custom_data(f"so101_governor.{key}", value)
            connections = {}
            for topic in sorted({message.topic for message in self._messages}):
                name = "/joint_states" if topic == "joint_states" else f"/so101_governor/{topic}"
                connections[topic] = writer.add_connection(name, TYPES[topic], typestore=STORE)
            for topic, log_time, data in self._messages:
                writer.write(connections[topic], log_time, data)

    def _distance(self, message: _Message) -> int:
        return abs(message.log_time - self._trigger_time)

    def _serialise(self) -> Iterator[_Message]:
        """Yield the messages, timed by the receiver's clock from the system's at the trigger."""
        flight, state = self.flight, ""
        joints = flight.context["parameters"]["joints"]
        for _, entry in map(unpack, flight.packets):
            log_time = max(self._trigger_time + round((entry.now - flight.note.now) * 1e9), 0)
            messages, topic = {}, entry.topic
            if entry.received:
                messages[topic] = _as_received(topic, pickle.loads(entry.received), joints)
            if entry.positions is not None:
                messages["governed_joints"] = sent = _joint_state(joints, entry.positions, log_time)
                if entry.received and topic in ("joint_command", "pose_command"):
                    sent.header.stamp = messages[topic].header.stamp
            if entry.state != state or entry.reason or entry.events:
                messages["status"] = _status(entry, flight.context["node"])
            state = entry.state
            for topic, message in messages.items():
                yield _Message(topic, log_time, bytes(STORE.serialize_cdr(message, TYPES[topic])))


def _joint_state(names: Sequence[str], at: Sequence[float], stamp: int = 0) -> Any:
    """Return a sensor_msgs/JointState. `stamp` is in ns."""
    sec, nanosec = divmod(stamp, 10**9)
    header = SimpleNamespace(stamp=SimpleNamespace(sec=sec, nanosec=nanosec), frame_id="")
    empty = {"velocity": np.empty(0), "effort": np.empty(0)}
    return SimpleNamespace(header=header, name=list(names), position=np.array(at, float), **empty)


def _as_received(topic: str, message: Any, joints: Sequence[str]) -> Any:
    """Return the message for a topic. A caller without ROS gives only a list of positions."""
    if not isinstance(message, list | tuple | np.ndarray):
        return _for_rosbags(message)
    if TYPES[topic] == JOINT_STATE:
        return _joint_state(joints, list(message))
    layout = SimpleNamespace(dim=[], data_offset=0)
    return SimpleNamespace(layout=layout, data=np.array(message, dtype=float))


def _for_rosbags(value: Any) -> Any:
    """Return a copy of an rclpy message with numpy's arrays, the only kind that `rosbags` takes."""
    if hasattr(value, "get_fields_and_field_types"):
        fields = value.get_fields_and_field_types()
        return SimpleNamespace(**{name: _for_rosbags(getattr(value, name)) for name in fields})
    if isinstance(value, list):
        return [_for_rosbags(item) for item in value]
    return np.asarray(value) if isinstance(value, array) else value


def _status(entry: Entry, node: str) -> Any:
    pairs = [("state", entry.state)]
    if entry.reason:
        pairs += [("reason", entry.reason), ("source", entry.source)]
    pairs += [(f"event.{kind}", text) for kind, text, _ in entry.events]
    values = [SimpleNamespace(key=key, value=value) for key, value in pairs]
    level = int(max(LEVELS[State(entry.state)], Level.WARN if entry.reason else Level.OK))
    message = entry.message or "; ".join(text for _, text, _ in entry.events) or entry.state
    return SimpleNamespace(level=level, name=node, message=message, hardware_id="", values=values)
