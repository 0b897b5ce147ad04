"""so101.launch.py on the real ros2_control and Feetech driver, judged by the ticks on the bus."""

import json
import math
import os
import re
import signal
import time
from itertools import combinations, pairwise

import pytest
import yaml
from real_arm import (
    DRIVER_ZERO,
    PARKED,
    TICK,
    distance,
    feetech,
    open_bench,
    ros2_control,
    ticks_of,
)
from real_tools import needs, share
from rig import DiagnosticArray, DiagnosticStatus, Float64MultiArray
from servo_bus import FOLLOWER, FOLLOWER_ZERO, JOINTS, LEADER, LEADER_ZERO, ServoBus

pytestmark = ros2_control

# The driver repeats the latest command every 10 ms, later on a busy computer.
BUS_JITTER = 0.05  # s
MAX_DT = 0.1  # s; the default


@pytest.fixture
def bench():
    with open_bench() as bench:
        yield bench


def most_ahead(path, speed):
    """Return the most by which any stretch of `(time, position)` outruns `speed`, in radians."""
    return max(abs(b - a) - speed * (t1 - t0) for (t0, a), (t1, b) in combinations(path, 2))


@feetech
def test_a_parked_arm_does_not_move_at_start_up(bench):
    arm = bench.start(PARKED)
    arm.wait_ready()
    bench.wait_writes(50)
    where = [(tick - zero) * TICK for tick, zero in zip(PARKED, DRIVER_ZERO, strict=True)]
    assert arm.measured == pytest.approx(where)
    arm.drive(where, until=lambda: len(arm.outputs) > 10)
    bench.wait_writes(100, each=lambda: arm.send(where))
    worst = max(distance(goal.ticks, PARKED) for goal in bench.follower.goals())
    print(f"furthest of {len(bench.follower.goals())} goals from the parked arm: {worst} ticks")
    assert worst <= 1

    assert bench.follower.torque() == [True] * 6
    assert bench.launch.interrupt() == 0
    assert bench.follower.torque() == [False] * 6
    assert not re.search(
        r"(governor|ros2_control_node)-\d+\]: process has died", bench.launch.output
    )


@feetech
def test_slow_motion_arrives_within_a_tick(bench):
    arm = bench.start(DRIVER_ZERO)
    bench.follow([0.1] * 6)  # proves the whole chain, which resting at zero would not
    bench.follow([0.0] * 6)
    since, sent = time.monotonic(), len(arm.outputs)
    reach = [0.5, -0.4, 0.3, -0.2, 0.45, 0.6]
    frames = [[r * math.sin(i / 50) for r in reach] for i in range(100)]
    bench.rig.stream(arm.send, frames)
    bench.wait_goal(ticks_of(frames[-1]))
    bench.rig.wait(lambda: arm.outputs[-1] == frames[-1], "the last output")

    wanted = [ticks_of(frame) for frame in frames]
    goals = bench.follower.goals(since)
    errors = [min(distance(goal.ticks, ticks) for ticks in wanted) for goal in goals]
    arrived = sum(any(distance(goal.ticks, ticks) <= 1 for goal in goals) for ticks in wanted)
    print(f"worst of {len(goals)} goals: {max(errors):.3f} ticks; {arrived} of 100 frames seen")
    assert arm.outputs[sent:][-100:] == frames
    assert max(errors) <= 1
    assert arrived >= 80  # of two frames within one cycle, the controller keeps the later


@feetech
def test_a_flip_never_arrives(bench):
    arm = bench.start(DRIVER_ZERO)
    rest = [0.1] * 6
    bench.follow(rest)
    since, flip = time.monotonic(), math.radians(100)
    spike = [rest] * 5 + [[0.1, 0.1, 0.1 - flip, 0.1, 0.1, 0.1]] + [rest] * 5
    flipping = [[0.1 + sign * flip] * 5 + [0.1] for sign in (1, -1)] * 75
    bench.rig.stream(arm.send, spike + flipping)
    bench.rig.wait(lambda: arm.count("rejected") >= 151, lambda: arm.values)
    goals = bench.follower.goals(since)
    print(f"{len(goals)} goals during 151 flips: { ({tuple(goal.ticks) for goal in goals}) }")
    assert len(goals) > 100
    assert all(distance(goal.ticks, ticks_of(rest)) <= 1 for goal in goals)


@feetech
def test_the_speed_bound_holds_on_the_bus(bench):
    speed = 1.0
    arm = bench.start(DRIVER_ZERO, parameters={"max_joint_velocity": speed, "max_engage_gap": 0})
    bench.follow([0.1] * 6)
    bench.follow([0.0] * 6)
    since = time.monotonic()
    sweep = [[0.0, 0.0, 0.0, 0.0, 0.2 * i, 0.0] for i in range(11)]  # 10 rad/s
    bench.rig.stream(arm.send, sweep)
    bench.follow(sweep[-1])
    # The way back is a backlog: stamped as legal motion, and delivered at once.
    bench.rig.stream(lambda _: None, range(2), rate=5.0)
    stamp = time.time() - 0.2
    for i in range(1, 11):
        arm.send([0.0, 0.0, 0.0, 0.0, 2.0 - 0.02 * i, 0.0], stamp + 0.02 * i)
    bench.follow([0.0, 0.0, 0.0, 0.0, 1.8, 0.0])

    roll = [(goal.time, goal.ticks[4] * TICK) for goal in bench.follower.goals(since)]
    ahead = most_ahead(roll, speed)
    step = max(abs(b - a) for (_, a), (_, b) in pairwise(roll))
    print(f"most ahead of 1 rad/s: {ahead:.3f} rad; largest step: {step:.3f} rad")
    assert ahead <= speed * (MAX_DT + BUS_JITTER) + TICK


@feetech
def test_a_driver_that_dies_is_not_started_again(bench):
    arm = bench.start(DRIVER_ZERO)
    arm.wait_ready()
    os.kill(bench.pids("ros2_control_node")[0], signal.SIGKILL)
    arm.wait_state("no_feedback")
    reports = len(arm.statuses)
    bench.rig.wait(lambda: len(arm.statuses) > reports + 2, "two more reports")
    assert "The follower's driver has ended" in bench.launch.output
    assert len(bench.pids("ros2_control_node")) == 1
    assert bench.follower.torque() == [True] * 6


@feetech
def test_a_policy_that_echoes_the_feedback_leaves_the_arm_where_it_is(bench):
    start = [tick + 150 for tick in FOLLOWER_ZERO]
    arm = bench.start(start)
    arm.wait_ready()
    bench.rig.wait(lambda: len(arm.outputs) > 150, "echoes", lambda: arm.send(arm.measured))
    assert max(distance(goal.ticks, start) for goal in bench.follower.goals()) <= 1


@feetech
def test_a_leader_on_a_second_bus_drives_the_follower(bench):
    arm = bench.start([*FOLLOWER_ZERO[:5], 1700], leader=[*LEADER_ZERO[:5], 2000])
    arm.wait_state("following")
    bench.wait_goal([*FOLLOWER_ZERO[:5], 1602])  # shut, less the margin at that stop
    moves = [300, -250, 200, -150, 400]
    bench.leader.move_by_hand([*map(sum, zip(LEADER_ZERO, moves, strict=False)), 2600], speed=600)
    bench.wait_goal([*map(sum, zip(FOLLOWER_ZERO, moves, strict=False)), 2350])  # both half open

    # This leader's pan goes further than the follower's, whose stop is at tick 2900.
    bench.leader.move_by_hand([3300, *LEADER_ZERO[1:5], 3200], speed=900)
    bench.wait_goal([2887, *FOLLOWER_ZERO[1:5], 3087])
    assert max(goal.ticks[0] for goal in bench.follower.goals()) < 2900
    assert bench.leader.torque() == [False] * 6
    assert bench.leader.goals() == []


@feetech
def test_the_first_power_on_creeps_toward_a_leader_that_is_already_there(bench):
    away = [LEADER_ZERO[0] + 300, *LEADER_ZERO[1:]]  # 0.46 rad
    slow = share("so101_governor") / "config/slow.yaml"
    bench.start(FOLLOWER_ZERO, leader=away, params_file=slow)
    bench.rig.wait(lambda: bench.follower.goals()[-1].ticks[0] >= FOLLOWER_ZERO[0] + 299, "pan")
    pan = [(goal.time, goal.ticks[0] * TICK) for goal in bench.follower.goals()]
    assert pan[0][1] == pytest.approx(FOLLOWER_ZERO[0] * TICK, abs=TICK)
    assert most_ahead(pan, 0.5) <= 0.5 * (MAX_DT + BUS_JITTER) + TICK


@feetech
def test_a_joint_with_drive_mode_1_is_reversed_on_the_bus(bench):
    backwards = {**FOLLOWER, "elbow_flex": {**FOLLOWER["elbow_flex"], "drive_mode": 1}}
    arm = bench.start(DRIVER_ZERO, calibration=backwards)
    bench.wait_goal(ticks_of([0.2, 0.2, -0.2, 0.2, 0.2, 0.2]), lambda: arm.send([0.2] * 6))


@feetech
def test_a_real_calibration_stops_pan_short_of_its_recorded_end(bench, data):
    real = json.loads((data / "calibration/pair-degrees/follower.json").read_text())
    arm = bench.start(
        [(s["range_min"] + s["range_max"]) // 2 for s in real.values()], calibration=real
    )
    arm.drive([0.0] * 5 + [0.9])
    bench.rig.stream(arm.send, [[min(0.02 * i, 1.92), 0, 0, 0, 0, 0.9] for i in range(200)])
    furthest = max(goal.ticks[0] for goal in bench.follower.goals())
    print(
        f"pan stopped at tick {furthest}; its recorded end is {real['shoulder_pan']['range_max']}"
    )
    assert 0 < real["shoulder_pan"]["range_max"] - furthest < 20


@feetech
@needs("joint_trajectory_controller")
@pytest.mark.parametrize(
    "gripper",
    [
        *("none", "forward", "trajectory"),
        pytest.param("gripper_action", marks=needs("gripper_controllers")),
        pytest.param("parallel_gripper_action", marks=needs("parallel_gripper_controller")),
    ],
)
def test_a_trajectory_controller_and_each_gripper_controller_reach_the_bus(bench, gripper):
    bench.start(DRIVER_ZERO, controller_type="trajectory", gripper_controller_type=gripper)
    target = [0.1, -0.15, 0.2, 0.25, -0.3, 0.35]
    bench.wait_goal(ticks_of(target), lambda: bench.arm.send(target))
    assert bench.largest_step() < 0.35


def test_the_mock_follows_in_a_namespace_through_a_transmission(bench):
    geared = {"reduction": 2.0, "offset": 0.25, "reversed": True}
    parameters = {f"joint.elbow_flex.{name}": value for name, value in geared.items()}
    arm = bench.start(parameters=parameters, hardware="mock", namespace="left")
    reported = pytest.approx([0.5, 0.5, -0.5, 0.5, 0.5, 0.5])
    arm.drive([0.5] * 6, until=lambda: arm.measured == reported)
    assert arm.measured == reported


@feetech
def test_a_leader_drives_the_mock(bench):
    arm = bench.start(leader=[tick + 200 for tick in LEADER_ZERO])
    bench.rig.wait(lambda: arm.measured == pytest.approx([200 * TICK] * 6), lambda: arm.measured)
    assert bench.leader.torque() == [False] * 6


@pytest.mark.parametrize("joints", [list("123456"), JOINTS[:5]])
def test_other_joint_lists_reach_the_real_controller(bench, joints):
    arm = bench.start(parameters={"joints": joints})
    target = [0.05 * (i + 1) for i in range(len(joints))]
    arm.drive(target, until=lambda: arm.measured == target)
    assert arm.measured == target


def test_a_controller_with_another_order_blocks_the_governor(bench):
    controllers = yaml.safe_load((share("so101_governor") / "config/controllers.yaml").read_text())
    controllers["/**/forward_position_controller"] = {"ros__parameters": {"joints": sorted(JOINTS)}}
    arm = bench.start(controllers_file=bench.file("sorted.yaml", yaml.safe_dump(controllers)))
    target = [0.01, 0.02, 0.03, 0.04, 0.05, 0.06]
    arm.wait_message("has the joints [elbow_flex, gripper,", lambda: arm.send(target))
    bench.rig.wait(lambda: arm.count("rejected") > 50, "rejections", lambda: arm.send(target))
    print(arm.status.message)
    assert (arm.state, arm.status.level) == ("blocked", DiagnosticStatus.ERROR)
    # Judged by the arm, since we may hear arrays from before the controller was discovered.
    bench.rig.wait(lambda: arm.heard_follower, "the mock arm")
    assert arm.measured == [0.0] * 6

    assert arm.transition("deactivate")
    assert arm.set({"joints": sorted(JOINTS)}).successful
    assert arm.transition("activate")
    arm.drive(target, until=lambda: arm.measured == target)


def start_constrained(bench, **own):
    file = yaml.safe_load((share("so101_governor") / "config/controllers.yaml").read_text())
    file["/**/joint_trajectory_controller"] = {"ros__parameters": own}
    path = bench.file("constrained.yaml", yaml.safe_dump(file))
    return bench.start(DRIVER_ZERO, controller_type="trajectory", controllers_file=path)


@feetech
@needs("joint_trajectory_controller")
def test_constraints_that_would_drop_commands_block_the_governor(bench):
    constraints = {"goal_time": 0.5, "elbow_flex": {"trajectory": 0.2}, "gripper": {"goal": 0.1}}
    arm = start_constrained(bench, constraints=constraints, cmd_timeout=1.0)
    remedy = "set constraints.elbow_flex.trajectory, constraints.gripper.goal, cmd_timeout to 0.0"
    arm.wait_message(remedy, lambda: arm.send([0.1] * 6))
    bench.wait_writes(100, lambda: arm.send([0.1] * 6))
    assert arm.state == "blocked"
    assert max(distance(goal.ticks, DRIVER_ZERO) for goal in bench.follower.goals()) <= 1
    check = bench.rig.ros2("run", "so101_governor", "so101-governor", "check", "--live")
    assert (check.returncode, remedy in check.stdout) == (1, True)


@feetech
@needs("joint_trajectory_controller")
def test_within_wide_constraints_a_grip_is_kept_at_a_stop(bench):
    wide = {name: {"trajectory": 1.0, "goal": 1.0} for name in JOINTS[:5]}
    arm = start_constrained(bench, constraints={"goal_time": 0.2, **wide})
    grip = bench.grip()
    assert arm.trigger("stop").success
    since = time.monotonic()
    bench.wait_writes(150)
    assert max(distance(goal.ticks, grip) for goal in bench.follower.goals(since)) <= 1


@needs("diagnostic_aggregator")
def test_the_aggregator_shows_a_publisher_that_bypasses_the_governor(bench):
    bench.start().wait_ready()
    file = share("so101_governor") / "config/diagnostic_aggregator.yaml"
    bench.rig.background(
        "run", "diagnostic_aggregator", "aggregator_node", "--ros-args", "--params-file", file
    )
    reports = bench.rig.collect(DiagnosticArray, "/diagnostics_agg")

    def under(group):
        statuses = reports[-1].status if reports else []
        return [status for status in statuses if status.name.startswith(f"/SO-101/{group}/")]

    bench.rig.wait(lambda: under("Governor") and under("Control"), lambda: reports[-1:])
    bench.rig.node.create_publisher(Float64MultiArray, "/forward_position_controller/commands", 1)
    bench.rig.wait(lambda: "bypasses the governor: /rig" in under("Governor")[0].message, "it")
    assert under("Governor")[0].level == DiagnosticStatus.WARN


@feetech
def test_swapped_ports_start_nothing(bench):
    with ServoBus(FOLLOWER, PARKED) as follower, ServoBus(LEADER, LEADER_ZERO) as leader:
        result = bench.rig.ros2(
            *("launch", "so101_governor", "so101.launch.py", "hardware:=feetech"),
            f"port:={leader.port}",
            f"calibration_file:={bench.file('follower.json', json.dumps(FOLLOWER))}",
            f"leader_port:={follower.port}",
            f"leader_calibration_file:={bench.file('leader.json', json.dumps(LEADER))}",
        )
        assert (follower.writes(), leader.writes()) == (0, 0)
    assert result.returncode == 1
    assert result.stdout.splitlines()[-1].endswith("swap port and leader_port")
    assert "process started" not in result.stdout
