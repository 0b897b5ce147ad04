"""What `check --live` saw of a running graph, in plain values."""

from dataclasses import dataclass, field
from typing import NamedTuple


class Peer(NamedTuple):
    """Another node's end of a topic. `mismatch` is why QoS keeps it from the governor, or ""."""

    node: str
    message_type: str
    mismatch: str = ""


@dataclass
class Traffic:
    """One of the governor's topics, without the governor's own ends of it. Times are seconds."""

    topic: str
    publishers: list[Peer] = field(default_factory=list)
    subscribers: list[Peer] = field(default_factory=list)
    arrivals: list[float] = field(default_factory=list)
    ages: list[float] = field(default_factory=list)  # since the stamp, or else the sending
    names: set[str] = field(default_factory=set)  # of the joints in its messages
    silence: float = 0.0  # from the last message to the end of the survey


@dataclass
class Controller:
    """A subscriber to the commands that has a `joints` parameter."""

    node: str
    joints: list[str]
    state: str = ""  # of its lifecycle, if it has a controller manager to ask
    update_rate: float | None = None  # that manager's, in Hz


@dataclass
class Survey:
    """A governor and its surroundings."""

    node: str  # its full name
    copies: int = 1  # how many nodes have that name
    parameters: dict[str, object] = field(default_factory=dict)
    message: str = ""  # of its latest diagnostics
    first: dict[str, str] = field(default_factory=dict)  # their values at the start
    last: dict[str, str] = field(default_factory=dict)
    traffic: dict[str, Traffic] = field(default_factory=dict)  # by edge
    action_clients: bool = False  # whether anyone, such as MoveIt, is ready to send it goals
    controllers: list[Controller] = field(default_factory=list)
    # By message type, the other topics that someone publishes, and that someone subscribes to.
    sent_elsewhere: dict[str, list[str]] = field(default_factory=dict)
    heard_elsewhere: dict[str, list[str]] = field(default_factory=dict)
