"""What travels from the node to the writer process: a decision and its message, as bytes.

Bytes cost the node's garbage collector nothing, and their size is known. Both ends are one
version of this package on one interpreter, so `marshal` serves, and none of it reaches the disk.
"""

import marshal
import struct
from array import array
from collections.abc import Iterator
from time import time
from typing import Any, NamedTuple

from so101_governor.core.decision import Decision

# A joint state takes some 300 bytes. A message far beyond that would crowd out all the others, so
# only the decision about it is kept.
MAX_MESSAGE_BYTES = 65536

_LENGTH = struct.Struct("I")


class Entry(NamedTuple):
    """One `Decision`, in plain types. Enums are their words, and "" stands for None.

    Attributes:
        now: The receiver's clock, in seconds.
        wall: The system clock at that moment, in seconds since 1970.
        raw: The fields of the message, as `_fields` orders them; None without one.
        positions: The new command in joint space, as packed doubles; None if nothing moved.
        clamps: Each as `(subject, cause)`.
        events: Each as `(kind, message, by_operator)`.
    """

    now: float
    wall: float
    topic: str
    raw: Any
    positions: bytes | None
    state: str
    band: str
    source: str
    reason: str
    message: str
    refused: bool
    clamps: list[tuple[str, str]]
    events: list[tuple[str, str, bool]]


def pack_entry(topic: str, message: Any, decision: Decision, now: float) -> bytes:
    """Return an `Entry`, packed. This runs on the node's thread for every frame."""
    d = decision
    head = (float(now), time(), topic)
    tail = (
        None if d.positions is None else array("d", d.positions),
        d.state._value_,  # five times faster than `.value`
        d.band._value_ if d.band else "",
        d.source._value_ if d.source else "",
        d.reason._value_ if d.reason else "",
        d.message,
        d.refused,
        [(str(subject), cause._value_) for subject, cause in d.clamps] if d.clamps else (),
        [(kind._value_, text, by) for kind, text, by in d.events] if d.events else (),
    )
    packed = pack("entry", (*head, None if message is None else _fields(topic, message), *tail))
    return packed if len(packed) <= MAX_MESSAGE_BYTES else pack("entry", (*head, None, *tail))


def _fields(topic: str, m: Any) -> Any:
    """Take a ROS message apart. `marshal` turns each `array` of doubles into its bytes."""
    if topic == "gripper_command":
        return float(m.data)
    if topic == "array_command":
        return [(d.label, d.size, d.stride) for d in m.layout.dim], m.layout.data_offset, m.data
    header = m.header
    stamp = header.stamp
    if topic == "pose_command":
        p, q = m.pose.position, m.pose.orientation
        numbers = array("d", (p.x, p.y, p.z, q.x, q.y, q.z, q.w))
        return stamp.sec, stamp.nanosec, header.frame_id, numbers
    return stamp.sec, stamp.nanosec, header.frame_id, m.name, m.position, m.velocity, m.effort


def pack(kind: str, content: Any) -> bytes:
    """Return one packet for the writer, with its length in front."""
    body = marshal.dumps((kind, content))
    return _LENGTH.pack(len(body)) + body


def unpack(packet: bytes) -> tuple[str, Any]:
    """Return the kind and the content of a packet."""
    kind, content = marshal.loads(packet[_LENGTH.size :])
    return kind, Entry._make(content) if kind == "entry" else content


def take_packets(stream: bytearray) -> Iterator[bytes]:
    """Remove each whole packet from the front of `stream`."""
    while len(stream) >= _LENGTH.size:
        end = _LENGTH.size + _LENGTH.unpack_from(stream)[0]
        if len(stream) < end:
            return
        packet = bytes(stream[:end])
        del stream[:end]
        yield packet
