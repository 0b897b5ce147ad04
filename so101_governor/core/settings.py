"""Every parameter, defined once. The ROS declarations and the reference page come from here."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from so101_governor.core.parameters import Parameter, Value, definitions, parameter

SO101_JOINTS = ("shoulder_pan", "shoulder_lift", "elbow_flex", "wrist_flex", "wrist_roll", "gripper")
UNITS = ("radians", "degrees", "normalised", "ticks")
SERVO_VELOCITY = 5.0  # rad/s, which the servos just make
UNMODELLED_VELOCITY = 3.0  # rad/s, where nothing can bound the links' speed

# Parameters are finite, so "no limit" is the end of the range: just over two turns either way,
# and further than a table-top arm reaches.
NO_LIMIT = 13.0  # rad
NO_WALL = 2.0  # m

_ANGLE = (-NO_LIMIT, NO_LIMIT)
_TURN = (-3.2, 3.2)
_PLACE = (-NO_WALL, NO_WALL)
_SPEED = (0.001, 50.0)
_STEP = (0.0, 10.0)


@dataclass(frozen=True)
class JointSettings:
    """`joint.<name>.*`: one joint's limits, its transmission, and how the input names it."""

    max_velocity: float = parameter(SERVO_VELOCITY, "This joint's speed limit.", "rad/s", _SPEED, derived="`max_joint_velocity`; 5.0 for the gripper", slider=(0.1, 6.0))
    min_position: float = parameter(-NO_LIMIT, "Lower position limit.", "rad", _ANGLE, derived="from the calibration, else the URDF", slider=_TURN)
    max_position: float = parameter(NO_LIMIT, "Upper position limit.", "rad", _ANGLE, derived="from the calibration, else the URDF", slider=_TURN)
    park_position: float = parameter(NO_LIMIT, "Where parking takes this joint; 13 for the rest pose. The gripper stays as it is.", "rad", _ANGLE, slider=_TURN)
    reduction: float = parameter(1.0, "Controller units for each joint radian: controller = reduction * (joint - offset). Not 0.", "", (-10000.0, 10000.0), live=False, slider=(-5.0, 5.0))
    offset: float = parameter(0.0, "Joint position at which the controller reads 0.", "rad", _ANGLE, live=False, slider=(-1.0, 1.0))
    reversed: bool = parameter(False, "Negate the reduction.", live=False)
    input_name: str = parameter("", "This joint's name in ~/joint_command; empty for its own.", live=False)
    input_reversed: bool = parameter(False, "Negate this joint's input, once it is in radians.", live=False)
    input_scale: float = parameter(1.0, "Multiplies this joint's input, once it is in radians.", "", (0.01, 100.0), live=False)
    input_offset: float = parameter(0.0, "Added to this joint's input, after its sign and scale.", "rad", _ANGLE, live=False, slider=(-1.0, 1.0))


@dataclass(frozen=True)
class Coupling:
    """`transmission.<name>.*`: two joints that share two motors."""

    kind: str = parameter("differential", "How the two joints are coupled.", choices=("differential", "four_bar"), live=False)
    joints: tuple[str, ...] = parameter((), "The two joints, in order. Each motor takes its joint's place in the controller's array.", live=False)
    actuator1_reduction: float = parameter(1.0, "Reduction of the first motor. Not 0.", "", (-10000.0, 10000.0), live=False, slider=(-5.0, 5.0))
    actuator2_reduction: float = parameter(1.0, "Reduction of the second motor. Not 0.", "", (-10000.0, 10000.0), live=False, slider=(-5.0, 5.0))


@dataclass(frozen=True)
class Floor:
    """`workspace.floor.*`: a level plane that the arm stays above."""

    height: float = parameter(-NO_WALL, "Height in the base frame; -2 for no floor.", "m", _PLACE, slider=(-0.1, 0.1))
    margin: float = parameter(0.0, "Clearance to keep above it.", "m", (0.0, 0.5), slider=(0.0, 0.1))


@dataclass(frozen=True)
class Box:
    """`workspace.keep_in.*` and `workspace.keep_out.<name>.*`: a box along the base frame's axes."""

    x_min: float = parameter(-NO_WALL, "Back face; -2 for none.", "m", _PLACE, slider=(-0.5, 0.5))
    x_max: float = parameter(NO_WALL, "Front face; 2 for none.", "m", _PLACE, slider=(-0.5, 0.5))
    y_min: float = parameter(-NO_WALL, "Right face; -2 for none.", "m", _PLACE, slider=(-0.5, 0.5))
    y_max: float = parameter(NO_WALL, "Left face; 2 for none.", "m", _PLACE, slider=(-0.5, 0.5))
    z_min: float = parameter(-NO_WALL, "Bottom face; -2 for none.", "m", _PLACE, slider=(-0.5, 0.5))
    z_max: float = parameter(NO_WALL, "Top face; 2 for none.", "m", _PLACE, slider=(-0.5, 0.5))
    margin: float = parameter(0.0, "Clearance to keep from each face.", "m", (0.0, 0.5), slider=(0.0, 0.1))


@dataclass(frozen=True)
class WorkspaceSettings:
    """`workspace.*`: what the boundaries apply to."""

    whole_bodies: bool = parameter(True, "Keep the whole of each link inside the boundaries, and not only the tool, wrist and elbow.", derived="true, for an arm with shapes")


@dataclass(frozen=True)
class ContactSettings:
    """`contact.*`: the guard that softens contact of the arm with itself and the table."""

    enabled: bool = parameter(True, "Slow the arm, and limit its push, where a link nears another or the table.")
    table_height: float = parameter(0.0, "Height of the table above the underside of the base; -2 for none.", "m", _PLACE, slider=(-0.1, 0.1))
    max_speed: float = parameter(0.2, "How fast two bodies may close when they may be touching.", "m/s", (0.01, 10.0))
    shapes_file: str = parameter("", "Shapes of the arm, from `so101-governor shapes`; empty for the bundled SO-101's.", live=False)


@dataclass(frozen=True)
class OtherArmSettings:
    """`other_arm.*`: where the base of a second arm stands, in the base frame. All 0 for none."""

    x: float = parameter(0.0, "Ahead of our base.", "m", _PLACE, slider=(-0.75, 0.75))
    y: float = parameter(0.0, "To its left.", "m", _PLACE, slider=(-0.75, 0.75))
    z: float = parameter(0.0, "Above it.", "m", _PLACE, slider=(-0.1, 0.1))
    yaw: float = parameter(0.0, "How far it is turned to the left.", "rad", (-6.3, 6.3), slider=_TURN)

    @property
    def given(self) -> bool:
        """Whether there is one."""
        return any((self.x, self.y, self.z))

    def parameters(self) -> dict[str, float]:
        """Return it by the parameters' full names."""
        return {f"other_arm.{name}": value for name, value in vars(self).items()}

    def inverse(self) -> "OtherArmSettings":
        """Return where our base stands in the other's frame."""
        cos, sin = math.cos(self.yaw), math.sin(self.yaw)
        return OtherArmSettings(-cos * self.x - sin * self.y, sin * self.x - cos * self.y, -self.z, -self.yaw)


@dataclass(frozen=True)
class Settings:
    """A whole, checked set of parameters. Make one with `model.validation.read_settings`."""

    # The arm
    joints: tuple[str, ...] = parameter(SO101_JOINTS, "The controller's joints, in its order.", live=False)
    gripper_joint: str = parameter("gripper", "The joint that is clamped but never causes a jump; empty for none.", live=False)
    gripper_shuts_at: str = parameter("lower", "The limit at which the gripper is shut.", choices=("lower", "upper", "unknown"), live=False, derived="from the URDF")
    urdf_file: str = parameter("", "URDF or xacro file with the limits, transmissions and kinematics; empty for the bundled SO-101.", live=False)
    calibration_file: str = parameter("", "LeRobot calibration whose recorded ranges replace the URDF's limits.", live=False)
    zero_tick: int = parameter(0, "The tick at which the controller reads 0 rad on every servo, often 2048; 0 where the driver applies each zero. It moves the limits and the model, and topics stay in the controller's coordinates.", "ticks", (0, 4095), live=False)
    controller_type: str = parameter("forward", "The kind of controller that drives the arm.", choices=("forward", "trajectory"), live=False)
    gripper_controller_type: str = parameter("none", "The kind of controller that drives the gripper, if it has one of its own.", choices=("none", "forward", "trajectory", "gripper_action", "parallel_gripper_action"), live=False)
    apply_transmissions: bool = parameter(True, "Convert commands and feedback by the transmissions. Turn it off where the hardware plugin does that.", live=False)
    input_units: str = parameter("radians", "Units of ~/joint_command. Under degrees the gripper is 0 to 100, as in LeRobot.", choices=UNITS, live=False)
    input_calibration_file: str = parameter("", "LeRobot calibration of the leader, for input that is not in radians; empty for calibration_file.", live=False)

    # Joint bands
    max_joint_velocity: float = parameter(SERVO_VELOCITY, "Faster joint motion is clamped to this.", "rad/s", _SPEED, derived="5; 3 for an arm with no model in space", slider=(0.1, 6.0))
    max_linear_velocity: float = parameter(1.0, "No link moves faster than this, for any input.", "m/s", (0.001, 10.0), slider=(0.02, 2.0))
    reject_joint_velocity: float = parameter(20.0, "A faster step of the input is a jump; 0 leaves only reject_max_step.", "rad/s", (0.0, 1000.0))
    reject_min_step: float = parameter(0.35, "A step this small is never a jump, however short its dt; 0 for off.", "rad", _STEP)
    reject_max_step: float = parameter(0.7, "A larger step is always a jump, however long its dt; 0 for off.", "rad", _STEP)
    max_consecutive_rejections: int = parameter(30, "Rejected frames that agree become a new target after this many thirtieths of a second; 0 holds for ever.", "", (0, 10000))
    recovery_frames: int = parameter(3, "After two jumps within 0.5 s, input must be steady for this many thirtieths of a second; 0 for off.", "", (0, 1000))
    max_lead: float = parameter(0.8, "How far a command may run ahead of a joint at speed; 0 for off.", "rad", _STEP)
    max_joint_acceleration: float = parameter(0.0, "How fast a joint may speed up. It also brakes for its target and its limits; 0 for off.", "rad/s^2", (0.0, 10000.0), slider=(0.0, 200.0))
    calm_shaking: bool = parameter(True, "Smooth a joint while its command reverses faster than any hand.")
    fade_seams: bool = parameter(True, "Fade in a step that no hand can make, and that is too small to reject.")
    output_rate: float = parameter(0.0, "Spread each command over even steps at this rate, for one source period of lag; 0 sends each command at once.", "Hz", (0.0, 1000.0), live=False, slider=(0.0, 200.0))

    # Pose bands
    max_angular_velocity: float = parameter(6.0, "Faster tool rotation is clamped to this.", "rad/s", _SPEED)
    reject_linear_velocity: float = parameter(3.0, "A faster step of position is a jump; 0 leaves only reject_max_linear_step.", "m/s", (0.0, 100.0))
    reject_angular_velocity: float = parameter(20.0, "A faster step of orientation is a jump; 0 leaves only reject_max_angular_step.", "rad/s", (0.0, 1000.0))
    reject_min_linear_step: float = parameter(0.05, "A step of position this small is never a jump; 0 for off.", "m", (0.0, 2.0))
    reject_max_linear_step: float = parameter(0.12, "A larger step of position is always a jump; 0 for off.", "m", (0.0, 2.0))
    reject_min_angular_step: float = parameter(0.5, "A step of orientation this small is never a jump; 0 for off.", "rad", _STEP)
    reject_max_angular_step: float = parameter(1.0, "A larger step of orientation is always a jump; 0 for off.", "rad", _STEP)
    base_frame: str = parameter("base_link", "The link that poses and the workspace are given in.", live=False)
    tool_frame: str = parameter("gripper_frame_link", "The link that poses move.", live=False)
    follow_orientation: bool = parameter(True, "Follow a pose's orientation with the freedom that its position leaves.")

    # Engage
    engage_velocity: float = parameter(0.5, "The speed at which an engage starts.", "rad/s", _SPEED)
    engage_time: float = parameter(3.0, "Time over which that speed ramps to the full limit.", "s", (0.0, 60.0))
    max_engage_gap: float = parameter(1.0, "Hold if an arm joint's first target is further from the arm than this, or it jumps further; 0 for off.", "rad", _STEP)
    max_engage_distance: float = parameter(0.15, "Hold if the first pose is further from the tool than this, or it jumps further; 0 for off.", "m", (0.0, 2.0))

    # Time
    min_dt: float = parameter(0.0001, "Least time that a frame is credited with.", "s", (1e-6, 1.0))
    nominal_dt: float = parameter(1 / 60, "Time credited where stamps give none.", "s", (1e-6, 1.0))
    max_dt: float = parameter(0.1, "Most time that a frame is credited with, and the size of the time budget.", "s", (1e-6, 1.0))
    max_age: float = parameter(0.25, "A frame this much later or earlier than usual is rejected, and no engage starts from older feedback; 0 for off.", "s", (0.0, 60.0))
    command_timeout: float = parameter(1.0, "After this long without a frame, the next one must engage.", "s", (0.01, 600.0))
    feedback_timeout: float = parameter(0.5, "After this long without a measured position, the arm holds.", "s", (0.01, 600.0))
    require_feedback: bool = parameter(True, "Move only while joint_states arrives. Without feedback the very first command goes out unchecked for speed.", live=False)
    synced_clocks: bool = parameter(False, "Take stamps as this machine's time, instead of learning the sender's offset.", live=False)

    # Supervision
    autostart: bool = parameter(True, "Configure and activate at start.", live=False)
    shadow: bool = parameter(False, "Judge and count everything, and send nothing to the controller.", live=False)
    stall_error: float = parameter(0.35, "How far a command may lead a joint that is not seen to move. A blocked joint that is wanted further is stalled; 0 for no backing off.", "rad", _STEP)
    stall_time: float = parameter(0.3, "How long a joint may stand against its command before it is backed off.", "s", (0.01, 60.0))
    max_squeeze: float = parameter(0.22, "How far the command may go past a gripper that has stopped; 0 for off.", "rad", _STEP)
    hold_on_doubt: bool = parameter(True, "Hold while measurements contradict each other, or something else moves the arm.")
    require_estop: bool = parameter(False, "Move only once false has been heard on ~/estop, and stop if its publisher vanishes.", live=False)
    require_enable: bool = parameter(False, "Need the ~/enable heartbeat from the start. Otherwise it is needed from its first message on.", live=False)
    enable_timeout: float = parameter(0.5, "How long one ~/enable message lasts.", "s", (0.01, 60.0))
    joint_priority: int = parameter(0, "Priority of ~/joint_command. A higher one takes over; equals wait for silence.", "", (0, 100))
    array_priority: int = parameter(0, "Priority of ~/array_command.", "", (0, 100))
    pose_priority: int = parameter(0, "Priority of ~/pose_command and ~/gripper_command.", "", (0, 100))
    trajectory_priority: int = parameter(0, "Priority of ~/joint_trajectory and the two actions.", "", (0, 100))

    # Records
    record_directory: str = parameter("", "Folder of the audit log and the flight records; empty for so101_governor/ in the ROS home. Each namespace gets a folder inside it.", live=False)
    audit_max_bytes: int = parameter(10_000_000, "Disk space for the audit log with its rotated files; 0 for no log.", "bytes", (0, 10**10), live=False)
    flight_max_bytes: int = parameter(100_000_000, "Disk space for flight records, old ones making room; 0 for no recorder.", "bytes", (0, 10**11), live=False)
    flight_time_before: float = parameter(5.0, "Time that a flight record keeps from before its trigger.", "s", (0.1, 60.0), live=False)
    flight_time_after: float = parameter(2.0, "Time that it keeps from after.", "s", (0.0, 60.0), live=False)

    joint: Mapping[str, JointSettings] = field(default_factory=dict)
    transmission: Mapping[str, Coupling] = field(default_factory=dict)
    contact: ContactSettings = ContactSettings()
    other_arm: OtherArmSettings = OtherArmSettings()
    workspace: WorkspaceSettings = WorkspaceSettings()
    floor: Floor = Floor()
    keep_in: Box = Box()
    keep_out: Mapping[str, Box] = field(default_factory=dict)

    @cached_property
    def by_index(self) -> tuple[JointSettings, ...]:
        """The values of `joint`, in the order of `joints`."""
        return tuple(self.joint.values())

    @cached_property
    def ranges(self) -> Sequence[tuple[float, float]]:
        """Each joint's lowest and highest position."""
        return [(joint.min_position, joint.max_position) for joint in self.by_index]

    @cached_property
    def gripper_index(self) -> int | None:
        """The gripper's place in `joints`."""
        return self.joints.index(self.gripper_joint) if self.gripper_joint else None

    @cached_property
    def arm_indices(self) -> tuple[int, ...]:
        """The places in `joints` of all joints but the gripper."""
        return tuple(i for i, name in enumerate(self.joints) if name != self.gripper_joint)

    def definitions(self) -> dict[str, Parameter]:
        """Return every parameter that exists with these joints, couplings and boxes."""
        return {name: definition for prefix, group in self._groups() for name, definition in definitions(type(group), prefix).items()}

    def values(self) -> dict[str, Value]:
        """Return the value of every parameter, by its full name."""
        return {prefix + name: getattr(group, name) for prefix, group in self._groups() for name in definitions(type(group))}

    def changes(self, before: "Settings") -> dict[str, tuple[Value | None, Value | None]]:
        """Return the old and the new value of each parameter that differs from `before`."""
        old, new = before.values(), self.values()
        pairs = {name: (old.get(name), new.get(name)) for name in old | new}
        return {name: pair for name, pair in pairs.items() if pair[0] != pair[1]}

    def needs_restart(self, before: "Settings") -> bool:
        """Whether a parameter that cannot change live differs from `before`."""
        known = before.definitions() | self.definitions()
        return not all(known[name].live for name in self.changes(before))

    def _groups(self) -> Iterator[tuple[str, object]]:
        yield "", self
        yield from ((f"joint.{name}.", joint) for name, joint in self.joint.items())
        yield from ((f"transmission.{name}.", pair) for name, pair in self.transmission.items())
        yield "contact.", self.contact
        yield "other_arm.", self.other_arm
        yield "workspace.", self.workspace
        yield "workspace.floor.", self.floor
        yield "workspace.keep_in.", self.keep_in
        yield from ((f"workspace.keep_out.{name}.", box) for name, box in self.keep_out.items())
