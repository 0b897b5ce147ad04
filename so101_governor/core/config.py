"""What a `Governor` is handed: its settings, and the models of the arm that it may ask.

Joint vectors are in radians, in the order of `Settings.joints`. The models keep no state, so a
frame that is refused after they were asked has changed nothing.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, Protocol

from so101_governor.core.decision import Solution
from so101_governor.core.geometry import Pose, Vector
from so101_governor.core.settings import Settings
from so101_governor.core.state import Proximity

# The subject of a limit on the tool, where others name a joint.
TOOL = "tool"
OTHER_ARM = "the other arm"


class Transmission(Protocol):
    """The map between joint positions and the controller's."""

    def to_motor(self, positions: Sequence[float]) -> list[float]:
        """Return the controller's positions for these joint positions."""

    def to_joint(self, positions: Sequence[float]) -> list[float]:
        """Return the joint positions for these controller's positions."""


class Allowance(NamedTuple):
    """The most that a step of `dt` seconds may move each joint (rad) and the tool (m, rad)."""

    dt: float
    joints: Sequence[float]
    linear: float
    angular: float


class Kinematics(Protocol):
    """The chain from `base_frame` to `tool_frame`."""

    def tool_pose(self, positions: Sequence[float]) -> Pose:
        """Return the pose of the tool."""

    def solve(
        self, start: Sequence[float], target: Pose, allowance: Allowance, memory: Any
    ) -> Solution:
        """Take one step from `start` toward `target`. `memory` is None after an engage."""


class Links(Protocol):
    """The same chain, as bodies that have weight. `roll` is the joint that only twists the hand."""

    roll: int | None

    def holding_torques(self, positions: Sequence[float]) -> list[tuple[float, float]]:
        """Return each joint's torque in N m: for the arm alone, and for each kg at the tool."""

    def travel(self, start: Sequence[float], end: Sequence[float], little: float = 0.0) -> float:
        """Return the furthest that a joint or the tool goes, in metres; up to `little`, a bound."""


class Workspace(Protocol):
    """Where the arm may be. A part in violation may not go deeper."""

    def around(self, positions: Sequence[float], known: Collection[str] | None) -> Collection[str]:
        """Return the boxes that have appeared around the arm, given the last answer, if any."""

    def leaving(
        self, boxes: Collection[str], start: Sequence[float], goal: Sequence[float]
    ) -> "Workspace":
        """Return the workspace without those of `boxes` that the arm is less deep in at `goal`."""

    def limit_step(self, start: Sequence[float], end: Sequence[float]) -> tuple[float, str]:
        """Return the share of a straight joint step that is allowed, and what ends it ("")."""

    def project(
        self, start: Sequence[float], end: Sequence[float], goal: Sequence[float]
    ) -> Sequence[float] | None:
        """Return a clear part of a blocked step, if `goal` is inside and some joints can go on."""

    def slide(self, start: Vector, target: Vector) -> tuple[Vector, str]:
        """Return where a tool step ends if it slides along boundaries, and along which ("")."""


class Obstacle(NamedTuple):
    """A thing near the arm, centred on `pose` in the base frame."""

    name: str
    pose: Pose
    kind: Literal["box", "sphere", "cylinder"]
    size: Sequence[float]  # m: three sides; a radius; or the height along z and the radius


class Contact(Protocol):
    """The arm's whole bodies, the table, and what stands around."""

    def under(self, settings: Settings) -> "Contact":
        """Return the guard of the same arm under other parameters."""

    def among(self, obstacles: Sequence[Obstacle]) -> "Contact":
        """Return the guard among these, and no other arm."""

    def beside(self, positions: Sequence[float], velocity: Sequence[float]) -> "Contact":
        """Return the guard with the other arm at these joint positions, and moving so."""

    def around(self, positions: Sequence[float]) -> Proximity:
        """Return the gaps at a pose."""

    def lowest(self, positions: Sequence[float]) -> float:
        """Return the height of the moving links' lowest point, on the scale of `table_height`."""

    def route(self, start: Sequence[float], goal: Sequence[float]) -> Sequence[Sequence[float]]:
        """Return the waypoints, the last being `goal`, of a way that drags nothing."""


@dataclass(frozen=True)
class Config:
    """Everything that a `Governor` needs. `load_config` makes one."""

    settings: Settings
    # Where to park, given where the arm is and where it lay at the start; or a `ParameterError`.
    park_pose: Callable[[Settings, Sequence[float], Sequence[float]], Sequence[float]]
    as_ours: Callable[[tuple[str, ...]], Sequence[str]]  # our names for a second arm's joints
    # For each joint, radians = scale * input + offset. None where input is in joint space already.
    input_map: Sequence[tuple[float, float]] | None = None
    transmission: Transmission | None = None  # None where the controller works in joint space
    kinematics: Kinematics | None = None  # None where the joints and frames give no chain
    no_kinematics: str = ""  # why they do not
    workspace: Workspace | None = None  # None where no boundary is configured
    # SHA-256 of the model and of each calibration, by parameter name.
    hashes: Mapping[str, str] = field(default_factory=dict)
    warnings: Sequence[str] = ()  # what the user should know of the files and names given
    contact: Contact | None = None  # None where the contact guard is off
    links: Links | None = None  # None where `kinematics` is
    # Where each link is that is fixed to the base, and the world.
    fixed_frames: Mapping[str, Pose] = field(default_factory=dict)
