"""What the launch files decide, without launch: on emulated servos, and with a real governor."""

import copy
import json
import math
from contextlib import closing
from pathlib import Path
from xml.etree import ElementTree

import pytest
import yaml
from robot_files import mirrored_jaw, save
from servo_bus import FOLLOWER, FOLLOWER_ZERO, JOINTS, LEADER, LEADER_ZERO, ServoBus

from so101_governor.core.errors import GovernorError
from so101_governor.loader import load_config
from so101_governor.model.parameter_file import format_parameters
from so101_governor.model.urdf.reader import BUNDLED
from so101_governor.ros.bringup import bus as bringup_bus
from so101_governor.ros.bringup import plan as bringup
from so101_governor.ros.bringup import presets as bringup_presets
from so101_governor.ros.bringup.arguments import misspelt_arguments, refuse_unknown

CONFIG = Path(__file__).parents[2] / "config"
TICK = math.tau / 4096
ARM = JOINTS[:5]


@pytest.fixture(autouse=True)
def _wait_for_slow_servos(monkeypatch):
    """On a busy machine the emulated ones answer later than any real one."""
    monkeypatch.setattr(bringup_bus, "_REPLY_TIME", 2.0)


@pytest.fixture(scope="module")
def buses():
    with ServoBus(FOLLOWER, FOLLOWER_ZERO) as follower, ServoBus(LEADER, LEADER_ZERO) as leader:
        yield follower, leader


@pytest.fixture
def write(tmp_path):
    def write(name, content):
        path = tmp_path / name
        if name.endswith(".yaml"):
            content = format_parameters(content)
        path.write_text(json.dumps(content) if name.endswith(".json") else content)
        return str(path)

    return write


@pytest.fixture
def follower(buses, write):
    file = write("follower.json", FOLLOWER)
    return {"hardware": "feetech", "port": buses[0].port, "calibration_file": file}


@pytest.fixture
def pair(follower, buses, write):
    file = write("leader.json", LEADER)
    return {**follower, "leader_port": buses[1].port, "leader_calibration_file": file}


@pytest.fixture(autouse=True)
def driver(tmp_path, monkeypatch):
    """Source a stand-in for a driver's files: its version, and a string in its library."""

    def install(version, reads):
        prefix = tmp_path / f"{version}-{reads}"
        for name, text in {
            "lib/libfeetech_ros2_driver.so": f"\0id\0{reads}\0",
            "share/feetech_ros2_driver/package.xml": f"<version>{version}</version>",
        }.items():
            (prefix / name).parent.mkdir(parents=True, exist_ok=True)
            (prefix / name).write_text(text)
        sourced.insert(1, str(prefix))
        monkeypatch.setenv("AMENT_PREFIX_PATH", ":".join(sourced))

    sourced = [str(tmp_path)]
    install("0.2.2", "offset")
    return install


@pytest.fixture(params=["offset", "homing_offset"])
def either_driver(request, driver):
    driver("0.2.2", request.param)


@pytest.fixture
def plan(tmp_path):
    return lambda given=(), **more: bringup.plan({**dict(given), **more}, CONFIG, tmp_path)


def find(plan, executable, namespace=""):
    (found,) = [p for p in plan.processes if (p.executable, p.namespace) == (executable, namespace)]
    return found


def parameters(path):
    (section,) = yaml.safe_load(Path(path).read_text()).values()
    return section["ros__parameters"]


def robot(plan, namespace=""):
    file = find(plan, "robot_state_publisher", namespace).parameters[0]
    return ElementTree.fromstring(parameters(file)["robot_description"])


def driver_values(plan, name, namespace=""):
    found = robot(plan, namespace).findall(f"ros2_control/joint/param[@name='{name}']")
    return [int(parameter.text) for parameter in found]


def controllers(plan):
    arguments = find(plan, "spawner").arguments
    sections = yaml.safe_load(Path(arguments[arguments.index("-p") + 1]).read_text())
    del sections["/**/controller_manager"]
    sections.pop("/**/so101_probe", None)
    values = {name.removeprefix("/**/"): own["ros__parameters"] for name, own in sections.items()}
    return {name: own.get("joints") or own["joint"] for name, own in values.items()}


def controller_joints(plan):
    return controllers(plan)["forward_position_controller"]


def governor(plan):
    return load_config(file=plan.processes[-1].parameters[0])


def changed(calibration, joint, **fields):
    calibration = copy.deepcopy(calibration)
    calibration[joint].update(fields)
    return calibration


def command_for(plan, leader_ticks):
    """Follow a leader's ticks through its driver, the governor and the follower's driver."""
    config = governor(plan)
    zeros = driver_values(plan, "offset", "leader")
    reported = [(tick - zero) * TICK for tick, zero in zip(leader_ticks, zeros, strict=True)]
    joints = [s * x + o for (s, o), x in zip(config.input_map, reported, strict=True)]
    sent = config.transmission.to_motor(joints) if config.transmission else joints
    return [x / TICK + zero for x, zero in zip(sent, driver_values(plan, "offset"), strict=True)]


def test_no_arguments_give_a_mock_arm(plan):
    planned = plan()
    executables = [process.executable for process in planned.processes]
    assert executables == ["robot_state_publisher", "ros2_control_node", "spawner", "governor"]
    assert robot(planned).findtext("ros2_control/hardware/plugin").startswith("mock_components/")
    assert controller_joints(planned) == JOINTS
    assert planned.warnings == []


def test_the_controller_is_active_before_the_governor_gets_feedback(plan):
    order = find(plan(), "spawner").arguments[:2]
    assert order == ["forward_position_controller", "joint_state_broadcaster"]


def test_a_controller_that_waits_for_the_watchdog_has_a_broadcaster_beside_it(plan, follower):
    arguments = find(plan(follower), "spawner").arguments
    assert arguments[:2] == ["joint_state_broadcaster", "forward_position_controller"]
    assert "--inactive" in arguments


def test_the_zero_goes_to_the_driver_alone(plan, follower):
    planned = plan(follower)
    assert driver_values(planned, "offset") == FOLLOWER_ZERO
    assert driver_values(planned, "id") == [1, 2, 3, 4, 5, 6]
    assert robot(planned).findtext(".//param[@name='usb_port']") == follower["port"]
    config = governor(planned)
    assert config.transmission is None
    assert 780 * TICK < config.settings.joint["shoulder_pan"].max_position < 800 * TICK


def test_a_second_zero_is_refused(plan, follower, write):
    file = write("zeroed.yaml", {"joint.elbow_flex.offset": -0.11})
    with pytest.raises(GovernorError, match=r"joint\.elbow_flex\.offset is -0\.11.*twice"):
        plan(follower, params_file=file)
    assert governor(plan(params_file=file)).transmission  # the mock has no zero of its own


def test_a_leader_has_no_command_interface_and_no_controller(plan, pair):
    planned = plan(pair)
    assert driver_values(planned, "offset", "leader") == LEADER_ZERO
    assert robot(planned, "leader").find(".//command_interface") is None
    assert "forward_position_controller" not in find(planned, "spawner", "leader").arguments
    assert find(planned, "governor").remappings == [("~/joint_command", "leader/joint_states")]


@pytest.mark.usefixtures("either_driver")
def test_a_leader_maps_zero_to_zero_shut_to_shut_and_open_to_open(plan, pair):
    planned = plan(pair)
    shut = command_for(planned, [*LEADER_ZERO[:5], 2000])
    assert shut == pytest.approx([*FOLLOWER_ZERO[:5], 1600], abs=0.5)
    moved = command_for(planned, [*(tick + 300 for tick in LEADER_ZERO[:5]), 3200])
    assert moved == pytest.approx([*(tick + 300 for tick in FOLLOWER_ZERO[:5]), 3100], abs=0.5)


@pytest.mark.parametrize(
    ("leader_mode", "follower_mode", "pan", "jaw"),
    [(1, 0, 1800, 3100), (0, 1, 1800, 3100), (1, 1, 2400, 1600)],
)
@pytest.mark.usefixtures("either_driver")
def test_drive_mode_reverses_a_joint_once(plan, pair, write, leader_mode, follower_mode, pan, jaw):
    for name, arm, mode in (("leader", LEADER, leader_mode), ("follower", FOLLOWER, follower_mode)):
        arm = changed(arm, "shoulder_pan", drive_mode=mode)
        write(f"{name}.json", changed(arm, "gripper", drive_mode=mode))
    ticks = command_for(plan(pair), [2300, *LEADER_ZERO[1:5], 2000])
    assert (ticks[0], ticks[5]) == pytest.approx((pan, jaw), abs=0.5)


@pytest.mark.usefixtures("either_driver")
def test_a_jaw_with_a_mirrored_axis_shuts_and_opens_with_the_trigger(plan, pair, tmp_path):
    planned = plan(pair, urdf_file=save(tmp_path, "arm.urdf", mirrored_jaw()))
    jaw = [command_for(planned, [*LEADER_ZERO[:5], tick])[5] for tick in (2000, 3200)]
    assert jaw == pytest.approx([1600, 3100], abs=1)


def test_the_owners_gripper_scale_wins(plan, pair, write):
    file = write("mine.yaml", {"joint.gripper.input_scale": 0.5})
    assert governor(plan(pair, params_file=file)).input_map[5] == (0.5, 0.0)


@pytest.mark.parametrize(
    "given", [{"input_units": "degrees"}, {"joint.gripper.input_name": "trigger"}]
)
def test_input_settings_that_would_misread_the_leader_are_refused(plan, pair, write, given):
    with pytest.raises(GovernorError, match=f"{next(iter(given))} is .*leader_port"):
        plan(pair, params_file=write("mine.yaml", given))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"calibration_file": ""}, "needs calibration_file:=FILE"),
        ({"port": ""}, "needs port:=PORT"),
        ({"port": "/nowhere/ttyACM0"}, "/nowhere/ttyACM0: no such port"),
        ({"port": "/dev/null"}, "not a serial port"),
        ({"calibration_file": "/nowhere/arm.json"}, "/nowhere/arm.json"),
        ({"params_file": "/nowhere/slow.yaml"}, "/nowhere/slow.yaml"),
        ({"controllers_file": "/nowhere/c.yaml"}, "controllers_file is /nowhere/c.yaml"),
        ({"urdf_file": "~typo/arm.urdf"}, "~typo/arm.urdf"),
        ({"controllers_file": "~typo/c.yaml"}, "~typo/c.yaml"),
        ({"leader_calibration_file": ""}, "needs both leader_port and leader_calibration_file"),
        ({"leader_port": ""}, "needs both leader_port and leader_calibration_file"),
        ({"params_file": "slow,/nowhere/mine.yaml"}, "/nowhere/mine.yaml"),
        ({"controller_type": "jtc"}, "controller_type is 'jtc'"),
        ({"park_on_exit": "yes please"}, "must be true or false"),
        ({"hardware": "real"}, "must be mock or feetech"),
        ({"check_servos": "maybe"}, "must be true or false"),
        ({"namespace": "left-arm"}, "must be a ROS name"),
    ],
)
def test_a_bad_argument_is_one_line(plan, pair, change, message):
    with pytest.raises(GovernorError, match=message) as caught:
        plan(pair, **change)
    assert "\n" not in str(caught.value)


def test_a_driver_that_would_stiffen_the_leader_is_refused(plan, pair, driver):
    driver("0.1.0", "offset")
    with pytest.raises(GovernorError, match=r"would stiffen a leader.*0\.2\.2 or later"):
        plan(pair)
    assert plan().warnings == []  # the mock needs no driver


def test_a_driver_with_one_zero_leaves_the_zeros_to_the_governor(plan, pair, driver):
    driver("0.2.2", "homing_offset")
    planned = plan(pair)
    assert driver_values(planned, "offset") == [2048] * 6
    assert driver_values(planned, "offset", "leader") == [2048] * 6
    assert driver_values(planned, "homing_offset") == []  # it would write them to the servos
    config = governor(planned)
    assert (config.settings.zero_tick, config.transmission) == (2048, None)
    assert config.settings.joint["gripper"].min_position == pytest.approx((1602 - 2048) * TICK)


def test_a_zero_tick_goes_to_a_driver_that_can_take_it(plan, pair, driver, write):
    file = write("mine.yaml", {"zero_tick": 2000, "joint.shoulder_pan.input_offset": 10 * TICK})
    planned = plan(pair, params_file=file)
    assert driver_values(planned, "offset") == [2000] * 6
    shut = command_for(planned, [*LEADER_ZERO[:5], 2000])
    assert shut == pytest.approx([FOLLOWER_ZERO[0] + 10, *FOLLOWER_ZERO[1:5], 1600], abs=0.5)
    driver("0.2.2", "homing_offset")
    with pytest.raises(GovernorError, match="zero_tick is 2000, but this driver's is 2048"):
        plan(pair, params_file=file)


def test_coupled_joints_need_a_driver_that_takes_their_zeros(plan, follower, driver, write):
    wrist = {
        "transmission.wrist.kind": "differential",
        "transmission.wrist.joints": ["wrist_flex", "wrist_roll"],
    }
    file = write("wrist.yaml", wrist)
    assert driver_values(plan(follower, params_file=file), "offset") == FOLLOWER_ZERO
    driver("0.2.2", "homing_offset")
    with pytest.raises(GovernorError, match="wrist_flex and wrist_roll share their motors"):
        plan(follower, params_file=file)


@pytest.mark.usefixtures("either_driver")
@pytest.mark.parametrize(("namespace", "zeros"), [("", FOLLOWER_ZERO), ("leader", LEADER_ZERO)])
def test_the_published_model_shows_the_arm_as_it_stands(plan, pair, write, namespace, zeros):
    planned, angles = plan(pair), [0.3, -0.5, 0.7, 0.2, -0.4, 0.6]
    offsets = driver_values(planned, "offset", namespace)
    reported = [a + (z - o) * TICK for a, z, o in zip(angles, zeros, offsets, strict=True)]
    text = ElementTree.tostring(robot(planned, namespace), encoding="unicode")
    published = load_config({"urdf_file": write("published.urdf", text)})
    shown, true = (
        published.kinematics.tool_pose(reported),
        load_config().kinematics.tool_pose(angles),
    )
    assert shown.position == pytest.approx(true.position, abs=1e-6)
    assert shown.orientation == pytest.approx(true.orientation, abs=1e-6)
    shut = published.settings.joint["gripper"].min_position
    assert shut == pytest.approx(-0.1745 + reported[5] - angles[5], abs=1e-3)


def test_one_port_cannot_be_both_arms(plan, pair, tmp_path):
    (tmp_path / "by-id").symlink_to(pair["port"])
    with pytest.raises(GovernorError, match="port and leader_port are both"):
        plan(pair, leader_port=str(tmp_path / "by-id"))


def test_swapped_ports_are_refused_and_nothing_is_written(plan, pair, buses):
    with pytest.raises(GovernorError, match="this is the leader arm; swap port and leader_port"):
        plan(pair, port=pair["leader_port"], leader_port=pair["port"])
    assert [bus.writes() for bus in buses] == [0, 0]


def test_another_calibration_is_refused_unless_the_check_is_off(plan, follower, write):
    write("follower.json", changed(FOLLOWER, "elbow_flex", homing_offset=910))
    with pytest.raises(GovernorError, match=r"elbow_flex has homing offset -910, but .* says 910"):
        plan(follower)
    assert plan(follower, check_servos="false").warnings == []


def test_servos_without_any_calibration_are_refused(plan, follower):
    blank = {name: {**entry, "homing_offset": 0} for name, entry in FOLLOWER.items()}
    with ServoBus(blank, FOLLOWER_ZERO) as bus, pytest.raises(GovernorError, match="no homing"):
        plan(follower, port=bus.port)


def test_silent_servos_are_named(plan, follower, monkeypatch):
    monkeypatch.setattr(bringup_bus, "_TRIES", 1)
    five = {name: FOLLOWER[name] for name in JOINTS[:5]}
    with ServoBus(five, [2048] * 5) as bus, pytest.raises(GovernorError, match=r"gripper \(id 6\)"):
        plan(follower, port=bus.port)
    monkeypatch.setattr(bringup_bus, "_REPLY_TIME", 0.01)
    with ServoBus({}, []) as bus, pytest.raises(GovernorError, match="follower's power supply"):
        plan(follower, port=bus.port)


def test_one_lost_reply_is_not_a_missing_servo(buses):
    buses[0].lose_replies(3)
    with closing(bringup_bus.Bus(buses[0].port)) as bus:
        assert bus.homing_offsets([2, 3]) == {2: 35, 3: -910}


@pytest.mark.parametrize(
    ("word", "remedy"),
    [("estop_topc:=/stop", "did you mean estop_topic"), ("max_lead:=0.3", "go in params_file")],
)
def test_a_typed_argument_that_would_be_ignored_is_refused(word, remedy):
    refuse_unknown(["port:=a:=b", "emulate_tty:=true", "launch-prefix:=gdb"], bringup.ARGUMENTS)
    with pytest.raises(GovernorError, match=remedy):
        refuse_unknown([word], bringup.ARGUMENTS)


def test_arguments_without_effect_get_a_warning(plan):
    assert "add hardware:=feetech" in plan(port="/dev/ttyACM0").warnings[0]
    given = {"param_file": "slow.yaml", "port": "", "use_rviz": "true", "ros_namespace": "/left"}
    (warning,) = misspelt_arguments(given, bringup.ARGUMENTS)
    assert "param_file is ignored; did you mean params_file?" in warning


@pytest.mark.parametrize(
    ("planner", "given"),
    [
        (bringup.plan, {"namespace": "cell/left"}),
        (bringup.plan, {"ros_namespace": "/cell", "namespace": "left"}),
        (bringup.plan, {"ros_namespace": "/cell/left"}),
        (bringup_presets.plan, {"ros_namespace": "/cell/left", "stack": "ros2_so_arm100"}),
    ],
)
def test_an_arm_gets_its_own_limits_in_a_namespace_that_a_parent_pushed(tmp_path, planner, given):
    (file := tmp_path / "arms.yaml").write_text(
        "/**: {ros__parameters: {max_lead: 0.5}}\n"
        "/cell/left/so101_governor: {ros__parameters: {max_joint_velocity: 0.7}}\n"
    )
    settings = governor(planner({**given, "params_file": str(file)}, CONFIG, tmp_path)).settings
    assert (settings.max_lead, settings.max_joint_velocity) == (0.5, 0.7)


def test_a_namespace_holds_both_arms_and_prefixes_their_frames(plan, pair):
    planned = plan(pair, namespace="/left/")
    assert {process.namespace for process in planned.processes} == {"left", "left/leader"}
    for namespace in ("left", "left/leader"):
        file = find(planned, "robot_state_publisher", namespace).parameters[0]
        assert parameters(file)["frame_prefix"] == f"{namespace}/"


@pytest.mark.parametrize("names", [list("123456"), [f"{name}_joint" for name in JOINTS]])
def test_the_governors_joint_names_reach_the_model_and_the_controller(plan, follower, write, names):
    planned = plan(follower, params_file=write("names.yaml", {"joints": names}))
    assert controller_joints(planned) == names
    assert [j.get("name") for j in robot(planned).findall("joint[@type='revolute']")] == names
    assert driver_values(planned, "offset") == FOLLOWER_ZERO


def test_a_joint_that_the_model_lacks_is_named(plan, write):
    with pytest.raises(GovernorError, match="has no joint rail"):
        plan(params_file=write("rail.yaml", {"joints": [*JOINTS, "rail"]}))


def test_an_owners_urdf_keeps_its_meshes_and_loses_its_hardware(plan, follower, write):
    mesh = '<link name="base_link"><visual><mesh filename="base.stl"/></visual></link>'
    block = """<ros2_control name="old" type="system"><hardware><plugin>x/Y</plugin></hardware>
        <joint name="gripper"><param name="offset">7</param></joint></ros2_control></robot>"""
    text = BUNDLED.read_text().replace('<link name="base_link"/>', mesh).replace("</robot>", block)
    planned = plan(follower, urdf_file=write("mine.urdf", text))
    assert robot(planned).find(".//mesh").get("filename") == "base.stl"
    assert driver_values(planned, "offset") == FOLLOWER_ZERO


@pytest.mark.parametrize("name", ["pair-a", "pair-b", "pair-degrees", "pair-full-roll"])
@pytest.mark.usefixtures("either_driver")
def test_real_calibrations_keep_every_command_inside_the_recorded_range(plan, pair, data, name):
    folder = data / "calibration" / name
    planned = plan(
        pair,
        calibration_file=str(folder / "follower.json"),
        leader_calibration_file=str(folder / "leader.json"),
        urdf_file=str(data / "urdf" / "so101_new_calib.urdf"),
        check_servos="false",
    )
    recorded = json.loads((folder / "follower.json").read_text())
    joints = governor(planned).settings.joint
    for (joint, limits), zero in zip(joints.items(), driver_values(planned, "offset"), strict=True):
        ends = [zero + int(end / TICK) for end in (limits.min_position, limits.max_position)]
        assert recorded[joint]["range_min"] < ends[0] < ends[1] < recorded[joint]["range_max"]


def test_the_slow_profile_slows_a_gripper_of_another_name_unless_that_has_a_limit(plan, write):
    urdf = write("jaw.urdf", BUNDLED.read_text().replace('"gripper"', '"Jaw"'))
    config = governor(plan(urdf_file=urdf, params_file=str(CONFIG / "slow.yaml")))
    assert (config.settings.joint["Jaw"].max_velocity, list(config.warnings)) == (1.0, [])
    both = write("both.yaml", {"joint.Jaw.max_velocity": 0.3, "joint.gripper.max_velocity": 1.0})
    assert (
        governor(plan(urdf_file=urdf, params_file=both)).settings.joint["Jaw"].max_velocity == 0.3
    )


@pytest.mark.parametrize(
    ("arm", "gripper", "started"),
    [
        ("trajectory", "none", {"joint_trajectory_controller": JOINTS}),
        ("", "forward", {"forward_position_controller": ARM, "gripper_controller": ["gripper"]}),
        (
            "trajectory",
            "parallel_gripper_action",
            {"joint_trajectory_controller": ARM, "gripper_controller": "gripper"},
        ),
    ],
)
def test_the_controllers_that_the_governor_expects_are_started(plan, arm, gripper, started):
    planned = plan(controller_type=arm, gripper_controller_type=gripper)
    assert controllers(planned) == started
    assert find(planned, "spawner").arguments[: len(started)] == list(started)
    settings = governor(planned).settings
    assert settings.controller_type == (arm or "forward")
    assert settings.gripper_controller_type == gripper


def test_parking_keeps_the_governor_and_the_followers_driver(plan, pair):
    assert plan(pair, park_on_exit="false").park == ""
    planned = plan(pair, ros_namespace="/cell", namespace="left")
    assert planned.park == "/cell/left/so101_governor"
    kept = [(p.executable, p.namespace) for p in planned.processes if p.holds_arm]
    assert kept == [("ros2_control_node", "left"), ("governor", "left")]
    assert [p.executable for p in planned.processes if p.restarts] == ["governor"]


def test_traffic_stays_on_this_machine_unless_the_network_is_asked_for(plan, monkeypatch):
    monkeypatch.setenv("ROS_DISTRO", "humble")
    environment = plan().environment
    assert environment["ROS_AUTOMATIC_DISCOVERY_RANGE"] == "LOCALHOST"
    assert (environment["ROS_LOCALHOST_ONLY"], environment["ROS_STATIC_PEERS"]) == ("1", "")
    assert not [name for name in plan(network="true").environment if name.startswith("ROS_")]


def test_the_mock_and_each_arm_save_a_state_of_their_own(plan, follower, write):
    other = plan(follower, calibration_file=write("other.json", FOLLOWER))
    mock = plan(calibration_file=follower["calibration_file"])
    names = [each.environment["SO101_ARM"] for each in (plan(follower), other, mock)]
    assert names == ["follower", "other", "mock"]


def test_two_arms_can_share_a_stop_button(plan):
    planned = plan(namespace="left", estop_topic="/estop")
    assert find(planned, "governor", "left").remappings == [("~/estop", "/estop")]
