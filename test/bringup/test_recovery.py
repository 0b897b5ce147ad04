"""Lost and garbled replies, on the real ros2_control and Feetech driver."""

import math
import time

import pytest
from real_arm import DRIVER_ZERO, GRIP, PARKED, TICK, distance, feetech, open_bench, ros2_control
from real_tools import needs
from rig import PATIENCE
from servo_bus import FOLLOWER_ZERO, LEADER_ZERO

from so101_governor.ros.bringup.control import MANAGER_TIMEOUT

pytestmark = [ros2_control, feetech]

FAULTS = ("lose_replies", "garble_reply")


@pytest.fixture
def bench():
    with open_bench() as bench:
        yield bench


def ride_out(bench, bus, fault, each=None):
    """Spoil one of the elbow's replies, and wait until the governor follows again."""
    since, recoveries = time.monotonic(), bench.launch.output.count("has recovered")
    getattr(bus, fault)(servo=3)
    bench.wait_output("has recovered", recoveries + 1, each)
    print(f"{fault}: recovered in {time.monotonic() - since:.2f} s")
    bench.arm.wait_state("following", each)


@pytest.mark.parametrize(
    "controllers",
    [
        {},
        pytest.param(
            {"controller_type": "trajectory", "gripper_controller_type": "parallel_gripper_action"},
            marks=needs("joint_trajectory_controller", "parallel_gripper_controller"),
        ),
    ],
    ids=["forward", "trajectory"],
)
def test_an_arm_that_grips_stays_as_it_is(bench, controllers):
    arm = bench.start(DRIVER_ZERO, **controllers)
    grip = bench.grip()
    for fault in FAULTS:
        since = time.monotonic()
        ride_out(bench, bench.follower, fault, lambda: arm.send(GRIP))
        bench.wait_writes(50, lambda: arm.send(GRIP))
        goals = [goal.ticks for goal in bench.follower.goals(since)]
        assert max(distance(ticks[:5], grip[:5]) for ticks in goals) <= 1
        # The driver's very first write can be of the position that it has read.
        assert sum(ticks[5] > grip[5] + 4 for ticks in goals) <= 1
    assert bench.follower.torque() == [True] * 6


def test_a_moving_arm_goes_on_without_a_jump(bench):
    arm = bench.start(DRIVER_ZERO)
    bench.follow([0.0] * 5 + [0.3])
    began = time.monotonic()

    def swing():
        angle = math.sin(2.0 * (time.monotonic() - began))
        arm.send([0.6 * angle, -0.3 * angle, -0.4 * angle, 0.0, 0.5 * angle, 0.3])

    for fault in FAULTS:
        bench.wait_writes(100, swing)
        ride_out(bench, bench.follower, fault, swing)
    print(f"largest step: {bench.largest_step(began):.3f} rad")
    assert bench.largest_step(began) < 0.35
    assert max(distance(g.ticks, DRIVER_ZERO) for g in bench.follower.goals(began)) * TICK < 0.61


@pytest.mark.parametrize("fault", ["lose", "garble"])
def test_a_folded_arm_stays_folded_whichever_first_reply_is_bad(bench, fault):
    bench.plug_in(PARKED)
    # The driver begins to read twice: for a look while it is inactive, and when it is activated.
    bench.follower.spoil_first_reads(3, [fault, "pass", fault])
    bench.start().wait_ready()
    bench.wait_writes(50)
    assert bench.launch.output.count("FeetechHardwareInterface::read") >= 2
    assert max(distance(goal.ticks, PARKED) for goal in bench.follower.goals()) <= 1
    assert bench.follower.torque() == [True] * 6


def test_a_driver_that_misses_a_servos_model_leaves_a_folded_arm_as_it_is(bench):
    bench.plug_in(PARKED)
    bench.follower.lose_model_number(servo=3)
    launch = bench.rig.launch("so101.launch.py", **bench.arguments)
    advice = "controllers did not start; see above. Press Ctrl-C, and launch again"
    bench.rig.wait(lambda: advice in launch.output, advice, patience=MANAGER_TIMEOUT + PATIENCE)
    assert launch.interrupt() == 0
    assert bench.follower.torque() == [True] * 6
    bench.start().wait_ready()
    assert max(distance(goal.ticks, PARKED) for goal in bench.follower.goals()) <= 1


def test_a_leader_recovers_and_stays_limp(bench):
    start = [*FOLLOWER_ZERO[:5], 1742]  # as far open as the leader's trigger
    arm = bench.start(start, leader=LEADER_ZERO)
    arm.wait_state("following")
    for fault in FAULTS:
        ride_out(bench, bench.leader, fault)
    assert max(distance(goal.ticks, start) for goal in bench.follower.goals()) <= 1
    bench.leader.move_by_hand([LEADER_ZERO[0] + 200, *LEADER_ZERO[1:]], speed=600)
    bench.wait_goal([start[0] + 200, *start[1:]])
    assert (bench.leader.torque(), bench.leader.goals()) == ([False] * 6, [])


def test_after_a_power_cut_the_arm_stays_limp_until_it_is_launched_again(bench):
    arm = bench.start(DRIVER_ZERO)
    bench.follow([0.1] * 6)
    bench.follower.cut_power()
    bench.follower.lose_replies(servo=1)
    bench.wait_output("as after a power cut. Press Ctrl-C, and launch again")
    arm.wait_state("no_feedback")
    assert "ros2 control" not in arm.status.message
    assert bench.launch.interrupt() == 0
    assert bench.follower.torque() == [False] * 6
