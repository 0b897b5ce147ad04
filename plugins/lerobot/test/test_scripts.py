"""The robots as a Python script uses them, with the real LeRobot on emulated buses."""

import ast
import ctypes
import itertools
import logging
import math
import os
import signal
import threading
import time
from pathlib import Path

import lerobot_robot_so101_governed
import pytest
from emulator import (
    GRIPPER,
    HOMING_OFFSET,
    JOINTS,
    LIFT,
    LOAD,
    PAN,
    POSITION,
    PROTECTION_TIME,
    ROLL,
    STATUS,
    TEMPERATURE,
    TORQUE,
    UPRIGHT,
    moved,
)
from helpers import FLIP, audit, folded, largest_step, near, wait
from lerobot.robots.bi_so_follower import BiSOFollowerConfig
from lerobot.robots.so_follower import SOFollower, SOFollowerConfig, SOFollowerRobotConfig
from lerobot_robot_so101_governed import (
    BiSO101Governed,
    BiSO101GovernedConfig,
    SO101Governed,
    SO101GovernedConfig,
    guard,
)

import so101_governor


@pytest.fixture
def connect(new_bus, caplog):
    """Return a connected robot and its bus or buses."""
    caplog.set_level(logging.INFO, "so101_governed")
    robots = []

    def connect(kind=SO101Governed, config=SO101GovernedConfig, **options):
        buses = [new_bus(), new_bus()] if issubclass(config, BiSOFollowerConfig) else [new_bus()]
        arms = [SOFollowerConfig(port=bus.port) for bus in buses]
        ports = {"left_arm_config": arms[0], "right_arm_config": arms[-1]}
        ports = ports if len(buses) == 2 else {"port": buses[0].port}
        robots.append(kind(config(id="arm", **ports, **options)))
        robots[-1].connect()
        return robots[-1], *buses

    yield connect
    for robot in robots:
        if robot.is_connected:
            robot.config.park = False  # for speed
            robot.disconnect()


def pose(robot, **degrees):
    """The measured pose, with some joints moved by so many degrees."""
    return {k: v + degrees.get(k[:-4], 0.0) for k, v in robot.get_observation().items()}


def drive(robot, action, until):
    wait(until, lambda: (robot.get_observation(), robot.send_action(action)))


def run(robot, action, frames):
    for _ in range(frames):
        robot.get_observation()
        sent = robot.send_action(action)
        time.sleep(1 / 30)
    return sent


def distinct_goals(bus):
    return [ticks for ticks, _ in itertools.groupby(goal.ticks for goal in bus.goals)]


def warned(caplog):
    return [record.getMessage() for record in caplog.records if record.levelno >= logging.WARNING]


@pytest.mark.parametrize("use_degrees", [True, False])
def test_honest_actions_reach_the_bus_as_plain_lerobot_writes_them(connect, use_degrees, caplog):
    plain, plain_bus = connect(SOFollower, SOFollowerRobotConfig, use_degrees=use_degrees)
    governed, bus = connect(use_degrees=use_degrees)
    # Whole ticks, as a leader gives them: where truncation is most easily upset.
    actions = []
    for step in range(40):
        plain_bus.script.append([tick + step * (-1) ** i for i, tick in enumerate(UPRIGHT)])
        actions.append(plain.get_observation())
    for action in actions:
        assert run(governed, action, 1) == plain.send_action(action)
    wait(lambda: len(plain_bus.goals) == len(actions))
    assert distinct_goals(bus) == distinct_goals(plain_bus)
    assert warned(caplog) == []


@pytest.mark.parametrize(("profile", "degrees"), [("", 45), ("slow", 25)])
def test_one_action_arrives_and_its_dictionary_is_left_alone(connect, profile, degrees):
    robot, bus = connect(params_file=profile)
    action = pose(robot, shoulder_pan=degrees)
    asked = dict(action)
    assert robot.send_action(action)["shoulder_pan.pos"] < 5
    assert action == asked
    wait(lambda: near(bus.ticks, moved(PAN, math.radians(degrees))), timeout=20)


def test_an_action_for_one_joint_moves_no_other(connect):
    robot, bus = connect()
    assert list(robot.send_action({"gripper.pos": 60.0})) == ["gripper.pos"]
    wait(lambda: near(bus.ticks, [*UPRIGHT[:GRIPPER], 2500]))
    with pytest.raises(KeyError, match=r"jaw\.pos: no such joint"):
        robot.send_action({"jaw.pos": 0.0})


def test_a_pause_is_no_loss_of_feedback_even_if_every_thread_stands(connect, home, caplog):
    robot, bus = connect()
    run(robot, pose(robot), 5)
    time.sleep(1.2)
    ctypes.PyDLL(None).sleep(1)  # keeps the interpreter's lock, as an encoder may
    drive(robot, pose(robot, shoulder_pan=5), lambda: bus.ticks[PAN] > UPRIGHT[PAN] + 50)
    robot.disconnect()
    assert (audit(home, "feedback_timeout"), audit(home, "rejection")) == ([], [])
    assert warned(caplog) == []


def test_a_move_waits_for_a_silent_bus_and_goes_on_gently(connect, caplog):
    robot, bus = connect(params_file="slow")
    robot.send_action(pose(robot, shoulder_pan=25))
    bus.silent = True
    wait(lambda: "no_feedback: the servos do not answer" in caplog.text)
    assert bus.ticks[PAN] < moved(PAN, 0.3)[PAN]
    bus.silent = False
    wait(lambda: near(bus.ticks, moved(PAN, math.radians(25))))
    assert largest_step(bus, UPRIGHT) < 0.11


def test_parking_rides_out_the_bus(connect, caplog):
    robot, bus = connect()
    ending = threading.Thread(target=robot.disconnect)
    ending.start()
    wait(lambda: len(bus.goals) > 10)
    bus.silent = True
    wait(lambda: "no_feedback" in caplog.text)
    bus.silent = False
    ending.join()
    assert folded(bus.released_at)


def test_another_arm_on_the_port_is_sent_nothing(connect, caplog, monkeypatch):
    monkeypatch.setattr(guard, "BUS_PATIENCE", 2.0)
    robot, bus = connect()
    here = pose(robot)
    run(robot, here, 3)
    bus.unplug()
    wait(lambda: "no_feedback" in caplog.text)
    bus.servos[PAN].put(HOMING_OFFSET, 900)
    bus.goals.clear()
    bus.plug()
    with pytest.raises(ConnectionError, match="Another arm answers"):
        robot.send_action(here)
    assert bus.goals == []


def test_an_arm_that_fell_without_power_is_not_thrown_back(connect, caplog):
    robot, bus = connect()
    here = pose(robot)
    run(robot, here, 3)
    bus.silent = True
    for servo in bus.servos:
        servo.memory[TORQUE] = 0
    fallen = moved(LIFT, 0.7)
    bus.servos[LIFT].tick = fallen[LIFT]
    wait(lambda: "no_feedback" in caplog.text)
    bus.goals.clear()
    bus.silent = False
    drive(robot, here, lambda: near(bus.ticks, UPRIGHT))
    assert largest_step(bus, fallen) < 0.25


def test_a_false_reading_with_a_good_checksum_is_no_observation(connect):
    robot, bus = connect()
    here = pose(robot)
    with robot._guard._lock:  # so that it is the script's read which gets it
        bus.lies.append(moved(PAN, 2.0))
        assert robot.get_observation() == here
    assert bus.lies == []


def test_a_late_temperature_is_not_taken_for_a_position(connect):
    robot, bus = connect()

    def observe_after_a_late_reply():
        bus.reply_late(TEMPERATURE)
        return SOFollower.get_observation(robot)

    here = pose(robot)
    assert robot._guard.observe(observe_after_a_late_reply) == here


def test_nonsense_is_refused_in_few_lines_and_returns_the_goals_that_stand(connect, caplog):
    robot, bus = connect()
    here = pose(robot)
    run(robot, here, 5)
    assert run(robot, {**here, "elbow_flex.pos": math.nan}, 30) == here
    assert all(near(goal.ticks, UPRIGHT) for goal in bus.goals)
    assert 1 <= len(warned(caplog)) <= 2
    assert "non_finite: elbow_flex" in warned(caplog)[0]


def test_a_stop_holds_until_a_reset_by_method_or_by_signal(connect, caplog):
    robot, bus = connect()
    for count, (stop, reset) in enumerate(
        [
            (robot.stop, robot.reset),
            (
                lambda: os.kill(os.getpid(), signal.SIGUSR1),
                lambda: os.kill(os.getpid(), signal.SIGUSR2),
            ),
        ],
        start=1,
    ):
        stop()
        wait(lambda n=count: caplog.text.count("by the operator; call robot.reset()") == n)
        start, action = bus.ticks[PAN], pose(robot, shoulder_pan=10)
        run(robot, action, 10)
        assert near(bus.ticks[PAN], start)
        reset()
        drive(robot, action, lambda start=start: bus.ticks[PAN] > start + 111)
        drive(robot, action, lambda n=count: caplog.text.count("moving again") == n)
    robot.disconnect()
    assert signal.getsignal(signal.SIGUSR1) is signal.SIG_DFL


def test_a_far_pose_is_refused_unless_it_is_approached(connect, caplog):
    robot, bus = connect()
    far = pose(robot, shoulder_pan=100)
    run(robot, far, 5)
    assert bus.goals == []
    assert "call robot.approach()" in warned(caplog)[0]
    assert robot.approach({"shoulder_pan.pos": far["shoulder_pan.pos"]})
    assert near(bus.ticks, moved(PAN, FLIP))
    early = [goal for goal in bus.goals if goal.time < bus.goals[0].time + 0.3]
    assert early[-1].ticks[PAN] < moved(PAN, 0.3)[PAN]


def test_a_policy_is_followed_to_each_far_chunk_but_not_while_it_jumps_or_is_out_of_range(connect):
    robot, bus = connect(approach=True)
    here = pose(robot)
    run(robot, here, 5)
    for degrees in [80, -80] * 8:
        run(robot, {**here, "shoulder_pan.pos": degrees}, 4)
    run(robot, {**here, "shoulder_pan.pos": 160.0}, 60)
    assert all(near(goal.ticks, UPRIGHT) for goal in bus.goals)
    for degrees in (71, 0):
        target = moved(PAN, math.radians(degrees))
        drive(robot, {**here, "shoulder_pan.pos": degrees}, lambda t=target: near(bus.ticks, t))
    assert largest_step(bus, UPRIGHT) < 0.25


def test_goals_that_a_program_writes_to_the_bus_are_governed(connect):
    robot, bus = connect()
    here = robot.bus.sync_read("Present_Position")
    robot.bus.sync_write("Goal_Position", here | {"shoulder_pan": 100.0})
    robot.bus.write("Goal_Position", "shoulder_pan", 100.0)
    robot.bus.sync_write("Goal_Position", {"shoulder_pan": 3400}, normalize=False)
    assert bus.goals == []
    there = here | {"shoulder_pan": 10.0}
    target = moved(PAN, math.radians(10))
    wait(lambda: near(bus.ticks, target), lambda: robot.bus.sync_write("Goal_Position", there))


def test_max_relative_target_still_applies(connect):
    robot, bus = connect(max_relative_target=2.0)
    bus.servos[PAN].blocked = True
    assert run(robot, pose(robot, shoulder_pan=10), 10)["shoulder_pan.pos"] < 2.01


def test_pressing_on_something_is_not_remarked_on(connect, caplog):
    robot, bus = connect(park=False)
    bus.servos[PAN].blocked = True
    action = pose(robot, shoulder_pan=10)
    drive(robot, action, lambda: bus.push(PAN) > 0.15)
    drive(robot, action, lambda: bus.push(PAN) < 0.1)
    assert "(push)" not in caplog.text
    robot.disconnect()
    assert "push" in caplog.messages[-1]
    assert warned(caplog) == []


def test_a_grip_gets_its_torque_back_in_a_stop_as_while_goals_stream(connect):
    plain, plain_bus = connect(SOFollower, SOFollowerRobotConfig)
    robot, bus = connect()
    for follower, its_bus in ((plain, plain_bus), (robot, bus)):
        gripper = its_bus.servos[GRIPPER]
        gripper.blocked, gripper.memory[PROTECTION_TIME] = True, 20
        drive(follower, {"gripper.pos": 20.0}, lambda gripper=gripper: gripper.trips > 1)
    robot.stop()
    wait(lambda trips=gripper.trips: gripper.trips > trips + 3)
    assert bus.push(GRIPPER) < -0.2
    assert plain_bus.servos[GRIPPER].tripped  # it has had no goal since


def test_a_hot_joint_that_carries_the_arm_is_not_lowered_and_a_stop_stays(connect, caplog):
    robot, bus = connect(approach=True)
    run(robot, pose(robot), 3)
    robot.stop()
    bus.servos[LIFT].blocked = True
    bus.servos[LIFT].tick += 65  # it sags by 0.1 rad
    bus.servos[LIFT].memory[TEMPERATURE] = 66
    wait(lambda: "is at 66" in caplog.text)
    with pytest.raises(guard.ServoAlarmError, match="shoulder_lift's servo is at 66"):
        robot.get_observation()
    robot.disconnect()
    assert bus.torque
    assert all(near(goal.ticks, UPRIGHT) for goal in bus.goals)


def test_an_approach_that_meets_something_says_so(connect):
    robot, bus = connect()
    bus.servos[PAN].blocked = True
    assert not robot.approach(pose(robot, shoulder_pan=80))
    wait(lambda: bus.push(PAN) < 0.16)
    bus.servos[PAN].blocked = False
    run(robot, {"gripper.pos": 50.0}, 30)
    assert abs(robot.get_observation()["shoulder_pan.pos"]) < 10  # the pan did not set off again


def test_an_overload_too_small_for_a_stall_is_eased_before_the_servo_gives_up(connect, home):
    (home / "guard.yaml").write_text("/**: {ros__parameters: {stall_error: 0.0}}")
    robot, bus = connect(params_file=str(home / "guard.yaml"))
    bus.servos[PAN].blocked = True
    action = pose(robot, shoulder_pan=19)
    drive(robot, action, lambda: bus.push(PAN) > 0.32)
    drive(robot, action, lambda: bus.push(PAN) < 0.16)
    run(robot, action, 10)
    assert bus.push(PAN) == pytest.approx(0.15, abs=0.005)
    robot.disconnect()
    assert "has pushed at 88 %" in audit(home, "stall")[0]["message"]


def test_polling_takes_ten_reads_a_second_and_can_be_turned_off(connect):
    (_, bus), (_, unwatched) = connect(), connect(monitor_servos=False)
    connected = time.monotonic()

    def polls(bus):
        return [read for read in list(bus.reads) if read[0] != POSITION and read[1] > connected]

    wait(lambda: len(polls(bus)) > 10)
    assert {address for address, _ in polls(bus)} == {LOAD, TEMPERATURE, STATUS}
    assert polls(bus)[10][1] - polls(bus)[0][1] > 0.8
    assert polls(unwatched) == []


def test_an_arm_that_a_script_has_freed_is_not_stiffened_again(connect):
    robot, bus = connect()
    run(robot, pose(robot), 5)
    robot.bus.disable_torque()
    bus.script += [moved(PAN, 0.1 * step) for step in range(8)] + [moved(PAN, 0.7)] * 25
    wait(lambda: not bus.script)
    assert not bus.torque
    bus.goals.clear()
    robot.disconnect()
    assert bus.goals == []


def test_an_arm_that_is_to_keep_its_torque_is_not_folded(connect):
    robot, bus = connect(disable_torque_on_disconnect=False)
    robot.disconnect()
    assert (bus.torque, bus.goals) == (True, [])


def test_a_new_connection_keeps_a_grip(connect):
    robot, bus = connect(disable_torque_on_disconnect=False)
    bus.servos[GRIPPER].blocked = True
    drive(robot, {"gripper.pos": 31.0}, lambda: bus.servos[GRIPPER].goal <= 2066)
    robot.disconnect()
    bus.goals.clear()
    robot.connect()
    run(robot, {"shoulder_pan.pos": 3.0}, 10)
    assert near(max(goal.ticks[GRIPPER] for goal in bus.goals), bus.servos[GRIPPER].goal)
    assert bus.push(GRIPPER) < -0.2


@pytest.mark.parametrize("hindrance", ["stop", "obstacle"])
def test_an_arm_that_cannot_park_keeps_its_torque(connect, caplog, hindrance):
    robot, bus = connect()
    assert robot.approach(pose(robot, shoulder_pan=math.degrees(0.5)))
    if hindrance == "stop":
        robot.stop()
    bus.servos[LIFT].blocked = hindrance == "obstacle"
    robot.disconnect()
    assert bus.torque
    assert near(bus.ticks[LIFT], UPRIGHT[LIFT])
    assert "not folded, so its torque stays on" in warned(caplog)[-1]


def test_a_parked_arm_says_once_why_it_ignores_actions(connect, caplog):
    robot, bus = connect()
    action = pose(robot, shoulder_pan=20)
    assert robot.approach(action)
    assert robot.park()
    run(robot, action, 10)
    assert folded(bus.ticks)
    (warning,) = warned(caplog)
    assert "at the park position; call robot.reset()" in warning


def test_a_calibration_runs_without_the_guard_which_starts_at_the_first_use(connect, monkeypatch):
    robot, bus = connect()
    robot.disconnect()
    robot.connect(calibrate=False)  # as lerobot-calibrate does
    monkeypatch.setattr("builtins.input", lambda _: "")  # keep the file
    robot.calibrate()
    assert signal.getsignal(signal.SIGUSR1) is signal.SIG_DFL
    robot.send_action({"gripper.pos": 60.0})
    wait(lambda: near(bus.ticks[GRIPPER], 2500))


def test_a_bad_parameter_file_is_named_before_the_torque_is_on(new_bus):
    bus, options = new_bus(), {"id": "arm", "params_file": "sloww"}
    with pytest.raises(so101_governor.GovernorError, match="sloww"):
        SO101Governed(SO101GovernedConfig(port=bus.port, **options)).connect()
    assert not bus.torque


@pytest.mark.parametrize("trouble", ["stall", "heat", "stop"])
def test_trouble_in_one_arm_holds_both(connect, caplog, trouble):
    robot, left, right = connect(BiSO101Governed, BiSO101GovernedConfig)
    action = pose(robot, left_shoulder_pan=30)
    assert list(action) == [f"{side}_{j}.pos" for side in ("left", "right") for j in JOINTS]
    if trouble == "stop":
        robot.stop()
    left.servos[PAN].blocked = trouble == "stall"
    left.servos[PAN].memory[TEMPERATURE] = 66 if trouble == "heat" else 30
    cause = {
        "stall": "the left arm's stall",
        "heat": "an alarm in the left",
        "stop": "the operator",
    }
    drive(robot, action, lambda: f"right arm: stopped: stopped by {cause[trouble]}" in caplog.text)
    action = {**action, "left_wrist_roll.pos": 10.0, "right_wrist_roll.pos": 10.0}
    run(robot, action, 15)
    assert near([left.ticks[ROLL], right.ticks[ROLL]], [UPRIGHT[ROLL]] * 2)
    assert left.push(PAN) < 0.16
    left.servos[PAN].blocked = False
    robot.reset()
    drive(robot, action, lambda: min(left.ticks[ROLL], right.ticks[ROLL]) > UPRIGHT[ROLL] + 100)


def test_two_arms_that_know_their_bases_each_hold_back_from_the_other(connect, home):
    (home / "desk.yaml").write_text("/**: {ros__parameters: {other_arm.y: -0.25}}")
    robot, left, right = connect(
        BiSO101Governed, BiSO101GovernedConfig, params_file=str(home / "desk.yaml")
    )
    arms = robot._guard._arms
    assert [arm.governor.config.settings.other_arm.y for arm in arms] == [-0.25, 0.25]

    def slowed():
        counts = [arm.session.tally.clamps for arm in arms]
        return all(any("other arm" in subject for subject, _ in each) for each in counts)

    run(robot, pose(robot), 5)
    drive(robot, pose(robot, left_shoulder_pan=25, right_shoulder_pan=-25), slowed)
    assert [
        arm.governor.warnings() for arm in arms if "silent" in str(arm.governor.warnings())
    ] == []
    assert left.ticks[PAN] > UPRIGHT[PAN] > right.ticks[PAN]


def test_a_stall_does_not_stop_two_arms_that_nobody_could_reset(connect, caplog):
    robot, left, right = connect(BiSO101Governed, BiSO101GovernedConfig, approach=True)
    run(robot, pose(robot), 1)
    left.servos[PAN].blocked = True
    action = pose(robot, left_shoulder_pan=30)
    drive(robot, action, lambda: "left arm: shoulder_pan stalled" in caplog.text)
    action["right_wrist_roll.pos"] = 10.0
    drive(robot, action, lambda: right.ticks[ROLL] > UPRIGHT[ROLL] + 100)
    assert "stopped" not in caplog.text


def test_the_plug_in_uses_only_the_public_library():
    for path in Path(lerobot_robot_so101_governed.__file__).parent.glob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("so101_governor"):
                assert node.module == "so101_governor", path
                assert {alias.name for alias in node.names} <= set(so101_governor.__all__), path


def test_an_approach_that_a_limit_cuts_short_says_so(connect):
    robot, _ = connect()
    assert not robot.approach({"shoulder_pan.pos": 170.0})
    with pytest.raises(KeyError, match="shoulder_pan: no such joint"):
        robot.approach({"shoulder_pan": 10.0})


def test_a_scripts_last_action_arrives_before_the_arm_folds(connect):
    robot, bus = connect()
    robot.send_action({"gripper.pos": 60.0})
    robot.disconnect()
    assert near(bus.released_at[GRIPPER], 2500)


def test_a_button_that_lerobot_does_not_have_is_refused(new_bus, tmp_path):
    bus, file = new_bus(), tmp_path / "ros.yaml"
    file.write_text("/**:\n  ros__parameters:\n    require_estop: true\n")
    with pytest.raises(so101_governor.GovernorError, match="require_estop"):
        SO101Governed(SO101GovernedConfig(port=bus.port, id="arm", params_file=str(file))).connect()
    assert not bus.torque
