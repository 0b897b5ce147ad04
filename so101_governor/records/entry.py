"""What the client sends to the writer process: one decision, and the message that it answers."""

import pickle
import time
from collections.abc import Sequence
from typing import Any, NamedTuple

import so101_governor
from so101_governor.core.config import Config
from so101_governor.core.decision import Decision

# A joint state takes some 500 bytes. A message far beyond that would crowd out all the others, so
# only the decision about it is kept.
MAX_MESSAGE_BYTES = 65536
MAX_TRAJECTORY_BYTES = 1 << 20  # some 4000 points


class Entry(NamedTuple):
    """A `Decision` in plain types, which pickle quickly. Enums are their words, and "" is None."""

    now: float  # the receiver's clock
    wall: float  # the system's at that moment, in seconds since 1970
    topic: str
    received: bytes | None  # the ROS message or a list of positions, pickled
    positions: Sequence[float] | None
    state: str
    band: str
    source: str
    reason: str
    message: str
    refused: bool
    clamps: list[tuple[str, str]]  # subject and cause
    events: list[tuple[str, str, bool]]  # kind, message, and whether by an operator


def pack_entry(topic: str, message: Any, decision: Decision, now: float) -> bytes:
    """Return the packet of an `Entry`."""
    most = MAX_TRAJECTORY_BYTES if topic == "joint_trajectory" else MAX_MESSAGE_BYTES
    received = None if message is None or len(data := pickle.dumps(message)) > most else data
    words = decision.state, decision.band or "", decision.source or "", decision.reason or ""
    clamps = [(subject, str(cause)) for subject, cause in decision.clamps]
    events = [(str(kind), text, by_operator) for kind, text, by_operator in decision.events]
    answer = *map(str, words), decision.message, decision.refused, clamps, events
    return pack("entry", (now, time.time(), topic, received, decision.positions, *answer))


def pack_setup(config: Config, node: str) -> bytes:
    """Return the packet with what every log file and flight record says about its origin."""
    context = {"version": so101_governor.__version__, "node": node, "hashes": dict(config.hashes)}
    return pack("setup", (time.time(), {**context, "parameters": config.settings.values()}))


def pack(kind: str, content: Any) -> bytes:
    """Return one packet. Packets are bytes, so that queues of them can be bounded by size."""
    return pickle.dumps((kind, content))


def unpack(packet: bytes) -> tuple[str, Any]:
    """Return the kind and the content of a packet. Packets never come from a file or a network."""
    kind, content = pickle.loads(packet)
    return kind, Entry._make(content) if kind == "entry" else content
