"""From the arguments of `so101.launch.py` to the processes that it starts.

Everything that can be refused is refused here, before any process has touched a servo. Only
the governor is restarted, and nothing is shut down because another process has failed.
"""

import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from so101_governor.core.errors import ParameterError
from so101_governor.loader import Description
from so101_governor.model.calibration import TICK, read_calibration
from so101_governor.model.urdf.reader import Urdf
from so101_governor.ros.bringup import arguments, arms
from so101_governor.ros.bringup.bus import Bus
from so101_governor.ros.bringup.control import control, follower_controllers
from so101_governor.ros.bringup.description import describe, hardware_block
from so101_governor.ros.bringup.driver import fixed_zero_tick, reads_while_inactive
from so101_governor.ros.bringup.governor import TOPICS, governor, write_parameters
from so101_governor.ros.bringup.process import Driver, Plan
from so101_governor.ros.controllers import controllers
from so101_governor.ros.memory import ARM_VARIABLE
from so101_governor.ros.transport import localhost_environment

ARGUMENTS: arguments.Arguments = {
    "hardware": ("mock", "mock for no arm at all, or feetech for the arm on `port`"),
    "port": ("", "The follower's serial port"),
    **arguments.MODEL_FILES,
    "leader_port": ("", "The serial port of a leader arm, which becomes the command source"),
    "leader_calibration_file": ("", "The leader's LeRobot calibration"),
    "params_file": ("", arguments.PARAMS_FILE),
    **arguments.CONTROLLER_TYPES,
    "controllers_file": ("", "Parameters of ros2_control, instead of config/controllers.yaml"),
    "namespace": ("", "Namespace of all nodes, such as left"),
    "check_servos": ("true", "Refuse servos that hold another calibration"),
    "park_on_exit": ("true", "At Ctrl-C, park the follower and let go; else it keeps its torque"),
    "estop_topic": ("", TOPICS["estop_topic"][0]),
    "network": ("false", "Let other machines see and command the arm"),
}
# After a fault, the controllers stay off until the governor has missed the feedback for this long.
# It then starts afresh from the measured arm, and not from a command that has run ahead.
PAUSE_MARGIN = 0.1  # s


def plan(given: Mapping[str, str], config: Path, folder: Path, *over: Mapping[str, object]) -> Plan:
    """Check the launch arguments, the files and the servos, and return what to start.

    `config` is the package's folder of that name, and the processes' parameter files are written
    in `folder`. The parameters in `over` win over the files'. Raises `GovernorError`.
    """
    args = arguments.with_defaults(given, ARGUMENTS)
    namespace = arguments.namespace(args)
    name = arguments.governor_name(args)
    park = name if arguments.flag(args, "park_on_exit") else ""
    environment = {} if arguments.flag(args, "network") else localhost_environment()
    file = arguments.path(args["controllers_file"] or f"{config}/controllers.yaml")
    if not file.is_file():
        raise ParameterError(f"controllers_file is {file}, which is no file")
    files, values = arguments.parameters(args)
    values = files.merged(values, *over)
    # Neither of the two hardware plugins applies transmissions, whatever the URDF's own one did.
    values["apply_transmissions"] = True
    follower, leader = _arms(args, files)
    fixed = fixed_zero_tick() if follower or leader else 0
    values = dict.fromkeys(files.reversals(values), bool(follower)) | values
    urdf, settings = files.urdf, files.config(values).settings
    drivers, space = [], name.rpartition("/")[0]

    if follower:
        if fixed and settings.zero_tick not in (0, fixed):
            raise ParameterError(
                f"zero_tick is {settings.zero_tick}, but this driver's is {fixed}; leave it out"
            )
        values |= {"zero_tick": fixed} if fixed else {}
        settings = files.config(values).settings
        zeros = arms.follower_zeros(follower, urdf, settings)
        driver, robot = _feetech(follower, space, urdf, zeros, settings.zero_tick)
        driven = {own.name: own for own in controllers(settings)}
        pause = settings.feedback_timeout + PAUSE_MARGIN
        drivers.append(replace(driver, controllers=driven, pause=pause))
    else:
        mock = hardware_block("follower", "", {name: {} for name in settings.joints})
        robot = describe(urdf, mock, files.arm(settings).model_zeros())
    wanted = follower_controllers(settings)
    processes = control("follower", namespace, robot, wanted, file, folder, watched=bool(follower))

    if leader:
        zeros = leader.calibration.driver_offsets(settings.joints, arms.shut_angle(urdf, settings))
        inner = f"{namespace}/leader".lstrip("/")
        driver, robot = _feetech(leader, f"{space}/leader", urdf, zeros, fixed)
        drivers.append(driver)
        processes += control("leader", inner, robot, {}, file, folder, watched=True)
        values = arms.leader_input(leader.calibration, files.calibration, urdf, settings) | values
        settings = files.config(values).settings
        positions = files.arm(settings).model_zeros()
        values |= arms.shifted_input(settings, _reported(zeros, fixed), positions)

    warnings = []
    if args["port"] and not follower:
        warnings.append(f"hardware is mock, so {args['port']} is not used; add hardware:=feetech")
    if arguments.flag(args, "check_servos"):
        for arm, other in ((follower, leader), (leader, follower)):
            if arm:
                arms.check_servos(arm, other, settings)

    environment[ARM_VARIABLE] = Path(follower.calibration.path).stem if follower else "mock"
    topics = {name: given.get(name, "") for name in ("other_arm_topic", "other_stop_topic") if over}
    topics["estop_topic"] = args["estop_topic"]
    topics |= {"command_topic": "leader/joint_states"} if leader else {}
    processes.append(governor(write_parameters(values, folder), topics, namespace))
    return Plan(processes, warnings, park, drivers, environment)


def _feetech(
    arm: arms.Arm, namespace: str, urdf: Urdf, zeros: Mapping[str, int], zero_tick: int
) -> tuple[Driver, str]:
    """Return a driver that reads 0 rad at `zero_tick`, or at `zeros`, and its arm's description."""
    ids = {name: servo.id for name, servo in arm.calibration.match(zeros).items()}
    offsets = {name: zero_tick or zeros[name] for name in ids}
    joints = {name: {"id": ids[name], "offset": offsets[name]} for name in ids}
    robot = describe(urdf, hardware_block(arm.role, arm.port, joints), _reported(zeros, zero_tick))
    reads = reads_while_inactive()
    return Driver(arm.role, namespace, arm.port, ids, offsets, reads_while_inactive=reads), robot


def _reported(ticks: Mapping[str, int], zero_tick: int) -> dict[str, float]:
    """Return the radians that a driver with one zero reports at `ticks`. Empty for no such zero."""
    return {name: (tick - zero_tick) * TICK for name, tick in ticks.items() if zero_tick}


def _arms(args: Mapping[str, str], files: Description) -> tuple[arms.Arm | None, arms.Arm | None]:
    """Return the follower and the leader, where each is a physical arm."""
    follower = leader = None
    if arguments.choice(args, "hardware", "mock", "feetech") == "feetech":
        if not files.calibration:
            raise ParameterError(
                "hardware:=feetech needs calibration_file:=FILE, the JSON that lerobot-calibrate"
                " wrote for this arm; without it 0 rad would be the end of each servo's turn"
            )
        if not args["port"]:
            raise ParameterError("hardware:=feetech needs port:=PORT; look in /dev/serial/by-id/")
        follower = arms.Arm("follower", args["port"], files.calibration)
    if bool(args["leader_port"]) != bool(args["leader_calibration_file"]):
        raise ParameterError("a leader needs both leader_port and leader_calibration_file")
    if args["leader_port"]:
        calibration = read_calibration(args["leader_calibration_file"])
        leader = arms.Arm("leader", args["leader_port"], calibration)

    for arm in filter(None, (follower, leader)):
        Bus(arm.port).close()
    if follower and leader and os.path.samefile(follower.port, leader.port):
        raise ParameterError(f"port and leader_port are both {follower.port}; each arm has its own")
    return follower, leader
