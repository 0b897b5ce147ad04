"""A recording of one arm, as the messages that a governor would have received."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from pathlib import Path
from typing import NamedTuple

from so101_governor.core.config import Config


class Kind(Enum):
    """What a `Message` is, and so what its values are."""

    EPISODE = auto()
    """Nothing carries over from before. Its stamp is what the senders' clock read at time 0."""
    JOINT = auto()
    """A command with names: radians."""
    ARRAY = auto()
    """A command in the order of `joints`: radians."""
    POSE = auto()
    """A command for the tool: x, y, z in metres, then a quaternion x, y, z, w."""
    GRIPPER = auto()
    """A command for the gripper: one value in radians."""
    TRAJECTORY = auto()
    """A plan for the joints that it names. It has points and no values, and starts at its stamp."""
    FEEDBACK = auto()
    """The measured arm, with names: radians."""
    STATE = auto()
    """The state that a recorded governor reported, as the label; its name is a stop's cause."""
    ENGAGE = auto()
    """An operator let the arm across a gap."""
    CANCEL = auto()
    """A client cancelled the trajectory of the joints that it names."""


# The commands that come as a stream of single targets.
COMMANDS = (Kind.JOINT, Kind.ARRAY, Kind.POSE, Kind.GRIPPER)
# Seconds from the trajectory's start, positions, and velocities or none.
Point = tuple[float, Sequence[float], Sequence[float]]


class Message(NamedTuple):
    """One message. A well-formed one is in joint space and in the order of `joints`.

    Attributes:
        time: Its arrival, in seconds from the start of its episode. It never runs back.
        stamp: The sender's time in seconds; 0 for none.
        label: A pose's frame, or an episode's name.
    """

    kind: Kind
    time: float
    values: Sequence[float] = ()
    names: Sequence[str] = ()
    stamp: float = 0.0
    label: str = ""
    points: Sequence[Point] = ()


@dataclass
class Position:
    """How much of a file has been read, from 0 to 1. Its reader keeps it up to date."""

    share: float = 0.0


@dataclass(frozen=True)
class Recording:
    """One arm of one recording.

    Attributes:
        arm: Its name where the recording has several; else empty.
        config: What to govern it with. It converts nothing, since the messages are in joint space.
        parameters: Those that were given or stored for it, by their full names.
        messages: Reads it from the start, in bounded memory. An `EPISODE` comes first.
        measured: Whether it has `FEEDBACK`.
        notes: What was assumed in reading it. Reading may add more.
        trajectories: Whether any of its commands are `TRAJECTORY`.
    """

    path: Path
    arm: str
    config: Config
    parameters: Mapping[str, object]
    messages: Callable[[], Iterator[Message]]
    measured: bool
    notes: list[str]
    position: Position = field(default_factory=Position)
    trajectories: bool = False


def joint_target(message: Message, config: Config) -> Sequence[float] | None:
    """Return the joint positions that a command asks for, if it gives a finite one for each."""
    values = message.values
    if message.kind is not Kind.JOINT and message.kind is not Kind.ARRAY:
        return None
    whole = len(values) == len(config.settings.joints) and math.isfinite(sum(values))
    return values if whole else None


def joint_paths(message: Message, config: Config) -> dict[int, list[float]]:
    """Return each joint's waypoints in a trajectory, by its index; none if it is malformed."""
    joints = config.settings.joints
    if not message.points or any(len(point[1]) != len(message.names) for point in message.points):
        return {}
    return {
        joints.index(name): [positions[i] for _, positions, _ in message.points]
        for i, name in enumerate(message.names)
        if name in joints
    }
