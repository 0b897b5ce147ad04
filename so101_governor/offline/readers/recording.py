"""A recording of one arm, as the messages that a governor would have received."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from enum import Enum, auto
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from so101_governor.core.config import Config
from so101_governor.core.geometry import Pose, normalised
from so101_governor.core.intake.decoder import RANGE_MARGIN
from so101_governor.core.settings import Settings
from so101_governor.model.servo import Servo


class Kind(Enum):
    """What a `Message` is, and so what its values are. Angles are radians."""

    EPISODE = auto()  # nothing carries over; its stamp is the senders' clock at time 0
    JOINT = auto()  # a command with names
    ARRAY = auto()  # a command in the order of `joints`
    POSE = auto()  # a command for the tool: x, y, z in metres, then a quaternion x, y, z, w
    GRIPPER = auto()  # a command of one value
    TRAJECTORY = auto()  # points for the joints that it names, which start at its stamp
    FEEDBACK = auto()  # the measured arm, with names
    OTHER_ARM = auto()  # the second arm of the recording, likewise
    STATE = auto()  # what a recorded governor reported, as the label; its name is a stop's cause
    ENGAGE = auto()  # an operator let the arm across a gap
    CANCEL = auto()  # a client cancelled the trajectory of the joints that it names


# The commands that come as a stream of single targets.
COMMANDS = (Kind.JOINT, Kind.ARRAY, Kind.POSE, Kind.GRIPPER)


class Message(NamedTuple):
    """One message. A well-formed one is in joint space and in the order of `joints`."""

    kind: Kind
    time: float  # of its arrival, in seconds into its episode; it never runs back
    values: Sequence[float] = ()
    names: Sequence[str] = ()
    stamp: float = 0.0  # the sender's time in seconds; 0 for none
    label: str = ""  # a pose's frame, or an episode's name
    points: Sequence[tuple[float, Sequence[float], Sequence[float]]] = ()  # time, q, velocities


class Recording(NamedTuple):
    """One arm of one recording."""

    path: Path
    arm: str  # its name, where the recording has several
    config: Config  # converts nothing, since the messages are in joint space
    parameters: Mapping[str, object]  # as given or stored
    messages: Callable[[], Iterator[Message]]  # from the first `EPISODE` on, in bounded memory
    measured: bool  # whether it has `FEEDBACK`
    servo: Servo  # for a simulated arm
    notes: list[str]  # what was assumed; reading the messages may add more
    trajectories: bool = False


class Instances:
    """Counts the rows or episodes that one note is about, and names the first few."""

    NAMED = 5

    def __init__(self, noun: str, note: str) -> None:
        self._noun, self._note, self._count = noun, note, 0
        self._first: list[str] = []

    def add(self, name: object) -> None:
        """Count one."""
        self._count += 1
        if self._count <= self.NAMED + 1:
            self._first.append(str(name) if self._count <= self.NAMED else "...")

    def notes(self) -> list[str]:
        """Return the note, if there was any."""
        amount = f"{self._count} {self._noun}{'s' * (self._count > 1)}"
        return [self._note.format(amount, ", ".join(self._first))] if self._count else []


def episodes(messages: Iterable[Message]) -> Iterator[Iterator[Message]]:
    """Yield the messages of each episode, its `EPISODE` first."""
    count = 0

    def number(message: Message) -> int:
        nonlocal count
        count += message.kind is Kind.EPISODE
        return count

    return (episode for _, episode in groupby(messages, number))


def is_plausible(positions: Sequence[float], settings: Settings) -> bool:
    """Whether there is a position for each joint, and none is far outside its limits."""
    return len(positions) == len(settings.joints) and all(
        joint.min_position - RANGE_MARGIN <= position <= joint.max_position + RANGE_MARGIN
        for position, joint in zip(positions, settings.joint.values(), strict=True)
    )


def joint_target(message: Message, config: Config) -> Sequence[float] | None:
    """Return the joint positions that a command asks for, if it gives a finite one for each."""
    values = message.values
    whole = len(values) == len(config.settings.joints) and math.isfinite(sum(values))
    return values if whole and message.kind in (Kind.JOINT, Kind.ARRAY) else None


def pose_of(message: Message) -> Pose | None:
    """Return the pose that a message asks for, if it is a sound one."""
    if message.kind is not Kind.POSE or not math.isfinite(sum(message.values)):
        return None
    x, y, z = message.values[:3]
    orientation = normalised(message.values[3:])
    return Pose((x, y, z), orientation) if orientation else None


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
