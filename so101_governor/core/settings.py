"""Every parameter, defined once. The ROS declarations and the reference page come from here."""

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
    park_position: float = parameter(NO_LIMIT, "Where parking takes it; 13 for the rest pose.", "rad", _ANGLE, slider=_TURN)
    reduction: float = parameter(1.0, "controller = reduction * (joint - offset). Not 0.", "", (-10000.0, 10000.0), live=False, slider=(-5.0, 5.0))
    offset: float = parameter(0.0, "Joint position at which the controller reads 0.", "rad", _ANGLE, live=False, slider=(-1.0, 1.0))
    reversed: bool = parameter(False, "Negate the reduction.", live=False)
    input_name: str = parameter("", "Its name in ~/joint_command; empty for its own.", live=False)
    input_reversed: bool = parameter(False, "Negate its input.", live=False)
    input_scale: float = parameter(1.0, "Multiplies its input, in radians.", "", (0.01, 100.0), live=False)
    input_offset: float = parameter(0.0, "Added to its input, after sign and scale.", "rad", _ANGLE, live=False, slider=(-1.0, 1.0))


@dataclass(frozen=True)
class Coupling:
    """`transmission.<name>.*`: two joints that share two motors."""

    kind: str = parameter("differential", "How the two joints are coupled.", choices=("differential", "four_bar"), live=False)
    joints: tuple[str, ...] = parameter((), "The two joints, in order.", live=False)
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

    whole_bodies: bool = parameter(True, "Boundaries hold whole links, not only tool, wrist and elbow.", derived="true, for an arm with shapes")


@dataclass(frozen=True)
class ContactSettings:
    """`contact.*`: the guard that softens contact of the arm with itself and the table."""

    enabled: bool = parameter(True, "Slow the arm, and limit its push, near contact.")
    table_height: float = parameter(0.0, "Above the underside of the base; -2 for no table.", "m", _PLACE, slider=(-0.1, 0.1))
    max_speed: float = parameter(0.2, "Closing speed of bodies that may be touching.", "m/s", (0.01, 10.0))
    shapes_file: str = parameter("", "The arm's shapes; empty for the SO-101's.", live=False)


@dataclass(frozen=True)
class OtherArmSettings:
    """`other_arm.*`: where the base of a second arm stands, in the base frame. All 0 for none."""

    x: float = parameter(0.0, "The other arm's base, ahead of ours.", "m", _PLACE, slider=(-0.75, 0.75))
    y: float = parameter(0.0, "To our left.", "m", _PLACE, slider=(-0.75, 0.75))
    z: float = parameter(0.0, "Above ours.", "m", _PLACE, slider=(-0.1, 0.1))
    yaw: float = parameter(0.0, "How far it is turned to the left.", "rad", (-6.3, 6.3), slider=_TURN)

    @property
    def given(self) -> bool:
        """Whether there is one."""
        return any((self.x, self.y, self.z))




@dataclass(frozen=True)
class Settings:
    """A whole, checked set of parameters. Make one with `model.validation.read_settings`."""

    # The arm
    joints: tuple[str, ...] = parameter(SO101_JOINTS, "The controller's joints, in its order.", live=False)
    gripper_joint: str = parameter("gripper", "The gripper, which never causes a jump; empty for none.", live=False)
    gripper_shuts_at: str = parameter("lower", "The limit at which it is shut.", choices=("lower", "upper", "unknown"), live=False, derived="from the URDF")
    urdf_file: str = parameter("", "URDF or xacro; empty for the bundled SO-101.", live=False)
    calibration_file: str = parameter("", "LeRobot calibration, whose ranges replace the URDF's limits.", live=False)
    zero_tick: int = parameter(0, "The driver's 0 rad on every servo, often 2048; 0 if it applies each zero.", "ticks", (0, 4095), live=False)
    controller_type: str = parameter("forward", "The arm's controller.", choices=("forward", "trajectory"), live=False)
    gripper_controller_type: str = parameter("none", "The gripper's own controller.", choices=("none", "forward", "trajectory", "gripper_action", "parallel_gripper_action"), live=False)
    apply_transmissions: bool = parameter(True, "Turn off where the hardware plugin applies them.", live=False)
    input_units: str = parameter("radians", "Units of ~/joint_command.", choices=UNITS, live=False)
    input_calibration_file: str = parameter("", "The leader's calibration; empty for calibration_file.", live=False)

    # Joint bands
    max_joint_velocity: float = parameter(SERVO_VELOCITY, "Speed limit of the arm's joints.", "rad/s", _SPEED, derived="5; 3 for an arm with no model in space", slider=(0.1, 6.0))
    max_linear_velocity: float = parameter(1.0, "Speed limit of every link.", "m/s", (0.001, 10.0), slider=(0.02, 2.0))
    reject_joint_velocity: float = parameter(20.0, "A faster step is a jump; 0 for off.", "rad/s", (0.0, 1000.0))
    reject_min_step: float = parameter(0.35, "A smaller step is never a jump.", "rad", _STEP)
    reject_max_step: float = parameter(0.7, "A larger step is always a jump; 0 for off.", "rad", _STEP)
    max_consecutive_rejections: int = parameter(30, "Thirtieths of a second until a steady jump is accepted; 0 for never.", "", (0, 10000))
    recovery_frames: int = parameter(3, "Thirtieths of a second of steady input needed after repeated jumps.", "", (0, 1000))
    max_lead: float = parameter(0.8, "Largest following error of a moving joint; 0 for off.", "rad", _STEP)
    max_joint_acceleration: float = parameter(0.0, "Limits speeding up, and brakes for targets; 0 for off.", "rad/s^2", (0.0, 10000.0), slider=(0.0, 200.0))
    calm_shaking: bool = parameter(True, "Smooth a joint whose command shakes.")
    fade_seams: bool = parameter(True, "Fade in discontinuities too small to reject.")
    output_rate: float = parameter(0.0, "Spread each command over steps at this rate; 0 for off.", "Hz", (0.0, 1000.0), live=False, slider=(0.0, 200.0))

    # Pose bands
    max_angular_velocity: float = parameter(6.0, "Speed limit of the tool's rotation.", "rad/s", _SPEED)
    reject_linear_velocity: float = parameter(3.0, "A faster step is a jump; 0 for off.", "m/s", (0.0, 100.0))
    reject_angular_velocity: float = parameter(20.0, "A faster turn is a jump; 0 for off.", "rad/s", (0.0, 1000.0))
    reject_min_linear_step: float = parameter(0.05, "A smaller step is never a jump.", "m", (0.0, 2.0))
    reject_max_linear_step: float = parameter(0.12, "A larger step is always a jump; 0 for off.", "m", (0.0, 2.0))
    reject_min_angular_step: float = parameter(0.5, "A smaller turn is never a jump.", "rad", _STEP)
    reject_max_angular_step: float = parameter(1.0, "A larger turn is always a jump; 0 for off.", "rad", _STEP)
    base_frame: str = parameter("base_link", "The frame of poses and boundaries.", live=False)
    tool_frame: str = parameter("gripper_frame_link", "The link that poses move.", live=False)
    follow_orientation: bool = parameter(True, "Follow a pose's orientation too.")

    # Engage
    engage_velocity: float = parameter(0.5, "The speed at which motion starts.", "rad/s", _SPEED)
    engage_time: float = parameter(3.0, "Time to ramp from engage_velocity to full speed.", "s", (0.0, 60.0))
    max_engage_gap: float = parameter(1.0, "Hold if a first target, or a jump, is further; 0 for off.", "rad", _STEP)
    max_engage_distance: float = parameter(0.15, "Hold if a first pose, or a jump, is further; 0 for off.", "m", (0.0, 2.0))

    # Time
    min_dt: float = parameter(0.0001, "Least time credited to a command.", "s", (1e-6, 1.0))
    nominal_dt: float = parameter(1 / 60, "Time credited where stamps give none.", "s", (1e-6, 1.0))
    max_dt: float = parameter(0.1, "Most time credited to a command.", "s", (1e-6, 1.0))
    max_age: float = parameter(0.25, "Refuse commands this late or early, and starts from older feedback; 0 for off.", "s", (0.0, 60.0))
    command_timeout: float = parameter(1.0, "After this silence, motion starts afresh.", "s", (0.01, 600.0))
    feedback_timeout: float = parameter(0.5, "Hold after this long without feedback.", "s", (0.01, 600.0))
    require_feedback: bool = parameter(True, "Move only with feedback. Without it the first command has no speed limit.", live=False)
    synced_clocks: bool = parameter(False, "Take stamps as this machine's time.", live=False)

    # Supervision
    autostart: bool = parameter(True, "Configure and activate at start.", live=False)
    shadow: bool = parameter(False, "Judge and count, but send nothing.", live=False)
    stall_error: float = parameter(0.35, "Largest following error of a joint that stands; 0 for no back-off.", "rad", _STEP)
    stall_time: float = parameter(0.3, "How long a blocked joint pushes before back-off.", "s", (0.01, 60.0))
    max_squeeze: float = parameter(0.22, "Largest following error of a grip; 0 for off.", "rad", _STEP)
    hold_on_doubt: bool = parameter(True, "Hold if feedback conflicts, or something else moves the arm.")
    require_estop: bool = parameter(False, "Move only after false on ~/estop.", live=False)
    require_enable: bool = parameter(False, "Need ~/enable even before its first message.", live=False)
    enable_timeout: float = parameter(0.5, "How long one ~/enable message lasts.", "s", (0.01, 60.0))
    joint_priority: int = parameter(0, "Priority of ~/joint_command; a higher one takes over.", "", (0, 100))
    array_priority: int = parameter(0, "Priority of ~/array_command.", "", (0, 100))
    pose_priority: int = parameter(0, "Priority of poses and ~/gripper_command.", "", (0, 100))
    trajectory_priority: int = parameter(0, "Priority of trajectories and actions.", "", (0, 100))

    # Records
    record_directory: str = parameter("", "Empty for so101_governor/ in the ROS home.", live=False)
    audit_max_bytes: int = parameter(10_000_000, "Space for the audit log; 0 for none.", "bytes", (0, 10**10), live=False)
    flight_max_bytes: int = parameter(100_000_000, "Space for flight records; 0 for none.", "bytes", (0, 10**11), live=False)
    flight_time_before: float = parameter(5.0, "Time recorded before a trigger.", "s", (0.1, 60.0), live=False)
    flight_time_after: float = parameter(2.0, "Time recorded after it.", "s", (0.0, 60.0), live=False)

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
