"""How a launch ends, on the real ros2_control and Feetech driver: the arm never falls."""

import os
import re
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest
from real_arm import (
    DRIVER_ZERO,
    GRIP,
    PARKED,
    TICK,
    distance,
    feetech,
    open_bench,
    ros2_control,
    ticks_of,
)
from rig import PATIENCE
from std_msgs.msg import Bool

from so101_governor.ros.bringup.process import Driver

pytestmark = [ros2_control, feetech]

RAISED = [0.3, -1.0, 0.9, 0.5, 0.2, 0.3]
STIFF, LIMP = [True] * 6, [False] * 6


@pytest.fixture
def bench():
    with open_bench() as bench:
        yield bench


@pytest.fixture
def raised(bench):
    """An arm that was folded at the start, and has been raised since."""
    bench.start(PARKED, parameters={"max_engage_gap": 0.0}).wait_ready()
    bench.follow(RAISED)
    bench.rig.wait(lambda: bench.arm.measured[1] > RAISED[1] - 0.01, "the arm to be raised")
    return bench


def alive(bench):
    """Return the launch's processes that still run."""
    stats = (Path(f"/proc/{pid}/stat") for pid in bench.pids())
    return [stat for stat in stats if stat.exists() and ") Z " not in stat.read_text()]


def test_ctrl_c_parks_the_arm_whatever_its_source_sends(raised):
    since = time.monotonic()
    raised.launch.press_ctrl_c()
    raised.arm.wait_state("parking", lambda: raised.arm.send(RAISED))
    assert raised.wait_exit() == 0
    goals = raised.follower.goals(since)
    took = next(g.time for g in goals if g.ticks == goals[-1].ticks) - since
    print(f"parked in {took:.2f} s")
    assert distance(raised.follower.positions(), [*PARKED[:5], ticks_of(RAISED)[5]]) <= 1
    assert took >= distance(goals[0].ticks[:5], PARKED[:5]) * TICK / 1.0  # rad/s
    assert raised.follower.torque() == LIMP
    assert "The arm is parked" in raised.launch.output
    assert not re.search(
        r"escalating|(governor|_node)-\d+\]: process has died", raised.launch.output
    )

    raised.launch_again()  # it needs no reset
    raised.follow(RAISED)


def test_a_second_ctrl_c_ends_the_motion_and_keeps_the_torque(raised):
    raised.launch.press_ctrl_c()
    raised.rig.wait(lambda: raised.arm.measured[1] < RAISED[1] - 0.02, "the arm to set off")
    raised.launch.press_ctrl_c()
    assert raised.wait_exit() == 0
    assert "not parked: Ctrl-C was pressed again. It keeps its torque" in raised.launch.output
    assert raised.follower.torque() == STIFF
    assert raised.follower.goals()[-1].ticks[1] > PARKED[1] + 100
    assert not alive(raised)


@pytest.mark.parametrize("apart", [0.001, 0.02])
def test_a_double_tap_of_ctrl_c_ends_the_launch_in_good_order(raised, apart):
    raised.launch.press_ctrl_c()
    time.sleep(apart)
    assert raised.launch.interrupt() == 0
    parked = "The arm is parked" in raised.launch.output  # a busy process takes both for one
    assert parked or "not parked: Ctrl-C was pressed again" in raised.launch.output
    assert raised.follower.torque() == (LIMP if parked else STIFF)
    assert not alive(raised)


def test_ctrl_c_while_the_driver_is_being_started_ends_the_launch_in_good_order(bench):
    bench.plug_in(PARKED)
    bench.launch = bench.rig.launch("so101.launch.py", **bench.arguments)
    bench.wait_output("Successful 'configure' of hardware")
    assert bench.launch.interrupt() == 0
    assert max(distance(goal.ticks, PARKED) for goal in bench.follower.goals()) <= 1
    assert not alive(bench)


def test_the_watchdog_does_not_wait_for_a_manager_once_the_launch_ends(rig, monkeypatch):
    from so101_governor.ros.bringup import manager

    monkeypatch.setenv("ROS_DOMAIN_ID", str(rig.sandbox.domain))
    monkeypatch.setattr(manager, "PATIENCE", 2 * PATIENCE)
    gone = manager.ControllerManager(Driver("follower", "", "", {}, {}))
    with closing(gone), ThreadPoolExecutor() as pool:
        asked = pool.submit(gone.set_hardware, "active")
        gone.finished.set()
        assert "does not answer" in str(asked.exception(PATIENCE))


def test_parking_goes_on_after_a_lost_reply(raised):
    raised.launch.press_ctrl_c()
    raised.rig.wait(lambda: raised.arm.measured[1] < RAISED[1] - 0.02, "the arm to set off")
    raised.follower.lose_replies(servo=3)
    assert raised.wait_exit() == 0
    assert "has recovered" in raised.launch.output
    assert distance(raised.follower.positions()[:5], PARKED[:5]) <= 1
    assert raised.follower.torque() == LIMP


def test_a_stopped_arm_keeps_its_torque_and_its_grip_and_is_let_down_as_the_launch_says(bench):
    arm = bench.start(DRIVER_ZERO, estop_topic="/button")
    grip = bench.grip()
    button = bench.rig.node.create_publisher(Bool, "/button", 1)
    arm.wait_state("stopped", lambda: button.publish(Bool(data=True)))
    since = time.monotonic()
    assert bench.launch.interrupt() == 0
    assert re.search("not parked: the arm is stopped.* To let it down", bench.launch.output)
    assert bench.follower.torque() == STIFF

    bench.launch_again()
    arm.wait_message("stopped by ~/estop before this start", lambda: arm.send(GRIP))
    bench.wait_writes(100)
    assert sum(distance(goal.ticks, grip) > 1 for goal in bench.follower.goals(since)) <= 1
    assert arm.trigger("reset").success
    assert bench.launch.interrupt() == 0
    assert bench.follower.torque() == LIMP
    assert distance(bench.follower.positions()[1:3], PARKED[1:3]) * TICK < 0.2


def test_a_governor_that_is_killed_under_a_stop_comes_back_stopped_with_its_parameters(bench):
    arm = bench.start(DRIVER_ZERO, parameters={"max_joint_velocity": 1.5})
    grip = bench.grip()
    assert arm.trigger("stop").success
    since = time.monotonic()
    os.kill(bench.pids("governor")[0], signal.SIGKILL)
    bench.wait_output("active, with max_joint_velocity 1.5", 2)
    arm.wait_connected()
    arm.wait_message("stopped by ~/stop before this start")
    bench.wait_writes(400, lambda: arm.send([0.9, *GRIP[1:]]))
    assert arm.trigger("reset").success
    arm.wait_state("following", lambda: arm.send(GRIP))
    bench.wait_writes(50, lambda: arm.send(GRIP))
    goals = [goal.ticks for goal in bench.follower.goals(since)]
    assert max(distance(ticks[:5], grip[:5]) for ticks in goals) <= 1
    assert max(ticks[5] for ticks in goals) <= grip[5] + 1

    assert bench.launch.interrupt() == 0  # the new governor parks the arm, and ends
    assert bench.follower.torque() == LIMP
    assert not alive(bench)


@pytest.mark.parametrize("ending", [signal.SIGHUP, signal.SIGTERM, signal.SIGKILL])
def test_a_launch_that_ends_in_any_other_way_leaves_the_torque_and_no_process(bench, ending):
    bench.start(DRIVER_ZERO)
    assert len(alive(bench)) >= 3
    os.killpg(bench.launch.process.pid, ending)
    bench.rig.wait(lambda: not alive(bench), lambda: alive(bench))
    assert bench.follower.torque() == STIFF
    assert distance(bench.follower.goals()[-1].ticks, DRIVER_ZERO) <= 1
