"""The governor's one kind of answer, which the node, the records and the reports all read."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum
from typing import Any, NamedTuple

from so101_governor.core.geometry import Pose


class Word(str, Enum):
    """An enum whose members are, and print as, the words that users see."""

    __hash__ = str.__hash__
    __str__ = str.__str__
    __format__ = str.__format__  # type: ignore[assignment]


class State(Word):
    """What the governor is doing. Where several apply, it is the first of them."""

    INACTIVE = "inactive"  # not activated: nothing is sent
    STOPPED = "stopped"  # a stop is latched, until a reset
    BLOCKED = "blocked"  # the controller would misread the commands
    DISABLED = "disabled"  # the heartbeat is false or late, or a required stop button is unheard
    DOUBT = "doubt"  # measurements contradict each other, or something else is moving the arm
    NO_FEEDBACK = "no_feedback"  # there is no usable measured position
    PARKING = "parking"  # on the way to the park position
    PARKED = "parked"  # held there, until a reset
    GAP = "gap"  # the target is too far from the arm to engage
    STALLED = "stalled"  # something keeps a joint far from its target, and it is backed off
    HOLDING = "holding"  # frames arrive, and are rejected
    IDLE = "idle"  # ready, and waiting for a command
    ENGAGING = "engaging"  # approaching the target slowly
    FOLLOWING = "following"


class Band(Word):
    """What became of a frame."""

    PASSED = "passed"
    CLAMPED = "clamped"
    REJECTED = "rejected"


class Reason(Word):
    """Why a frame was rejected, in the order of the checks."""

    MALFORMED = "malformed"
    NON_FINITE = "non_finite"
    OUT_OF_RANGE = "out_of_range"
    WRONG_FRAME = "wrong_frame"
    DUPLICATE = "duplicate"
    REORDERED = "reordered"
    STALE = "stale"
    FUTURE = "future"
    INACTIVE = "inactive"
    STOPPED = "stopped"
    DOUBT = "doubt"
    NO_FEEDBACK = "no_feedback"
    OTHER_SOURCE = "other_source"
    JUMP = "jump"
    UNSETTLED = "unsettled"
    GAP = "gap"


class Cause(Word):
    """Why a frame was clamped."""

    POSITION = "position"
    WORKSPACE = "workspace"
    REACH = "reach"
    STALL = "stall"
    PUSH = "push"
    SQUEEZE = "squeeze"
    ENGAGE = "engage"
    VELOCITY = "velocity"
    LEAD = "lead"
    CONTACT = "contact"
    ACCELERATION = "acceleration"
    SHAKING = "shaking"
    SEAM = "seam"


# The limits that time will lift, unlike a position limit or a boundary.
OF_SPEED = frozenset((Cause.LEAD, Cause.ENGAGE, Cause.VELOCITY, Cause.ACCELERATION))
PASSING = OF_SPEED | {Cause.CONTACT, Cause.SHAKING, Cause.SEAM}
# The limits that never hold a path up. One that grazes an end stop, presses on something or holds
# it must not wait there for ever, and one that shakes is not worth keeping to.
LOCAL = frozenset((Cause.POSITION, Cause.PUSH, Cause.SQUEEZE, Cause.SHAKING))


class Source(Word):
    """An input of commands."""

    JOINT = "joint"
    ARRAY = "array"
    POSE = "pose"
    TRAJECTORY = "trajectory"


class EventKind(Word):
    """The kinds of `Event`."""

    STATE = "state"
    SOURCE = "source"
    COMMAND_TIMEOUT = "command_timeout"
    FEEDBACK_TIMEOUT = "feedback_timeout"
    CLOCK_STEP = "clock_step"
    STALL = "stall"
    STALL_RELEASED = "stall_released"
    STOP = "stop"
    RESET = "reset"
    ENGAGE = "engage"
    PARK = "park"
    CONTACT = "contact"
    TRAJECTORY = "trajectory"
    PARAMETERS = "parameters"


class Clamp(NamedTuple):
    """One limit that acted. `subject` is a joint, a boundary, or "tool" for the pose bands."""

    subject: str
    cause: Cause


def caught_up(clamps: Sequence[Clamp]) -> bool:
    """Whether a step that met these limits went as far as time could take the arm."""
    return not clamps or PASSING.isdisjoint(cause for _, cause in clamps)


class Event(NamedTuple):
    """Something worth a line in a log, done by an operator or else by the governor."""

    kind: EventKind
    message: str
    by_operator: bool = False


class Solution(NamedTuple):
    """One step of inverse kinematics."""

    positions: list[float]  # of all joints; those outside the chain are where they were
    position_error: float  # m, left from the tool to the target
    orientation_error: float  # rad, likewise
    cause: str  # in words, what keeps the tool from the position; empty if nothing but time does
    memory: Any  # what the solver wants back with the next step, if this one is used
    travel: float = 0.0  # m, that the step moves the tool
    slowed_by: str = ""  # the joint whose speed shortened the step, or "tool" for the tool's
    boundary: str = ""  # the one that keeps the tool from the position


class Notes(NamedTuple):
    """Standing facts that no single decision shows."""

    owner: Source | None  # the input that has the arm
    unstamped: bool  # its messages have stamps, but none of use, and go by their arrival
    ignored_feedback: int  # how many measured samples were not believed


class Rejection(Exception):  # noqa: N818 - a verdict, not an error
    """Raised by a check to refuse a frame. It never leaves the `Governor`."""

    def __init__(self, reason: Reason, message: str) -> None:
        super().__init__(message)
        self.reason, self.message = reason, message


@dataclass(slots=True)
class Decision:
    """The answer to a frame, a measured sample, a tick or a request. Its lists are the caller's."""

    positions: Sequence[float] | None = None  # the new command in joint space (rad), if any
    output: Sequence[float] | None = None  # the same for the controller, to send; None in shadow
    clamps: Sequence[Clamp] = ()  # each limit that acted
    band: Band | None = None  # what became of the frame; None if this answers no frame
    source: Source | None = None  # the input that the frame came by
    age: float | None = None  # s by which it came later than usual; None without a usable stamp
    reason: Reason | None = None  # why it was rejected
    message: str = ""  # that in words, with the remedy; or the answer to a request
    refused: bool = False  # whether a request failed
    state: State = State.IDLE  # the governor's, afterwards
    events: Sequence[Event] = ()  # what else happened, in order
    solution: Solution | None = None  # what inverse kinematics made of the pose
    # Where the source wanted the joints, even if that was rejected; or a rejected pose.
    asked: Sequence[float] | Pose | None = None
