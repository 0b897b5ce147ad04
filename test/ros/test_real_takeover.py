"""On the real ros2_control: another controller takes the arm, and a stop is there before us."""

import time

import pytest
import yaml
from real_arm import TICK, distance, feetech, open_bench, ros2_control, ticks_of
from rig import ZERO, DiagnosticStatus, Float64MultiArray, JointState
from servo_bus import FOLLOWER_ZERO, JOINTS
from std_msgs.msg import Bool

from so101_governor.ros.messages import CONTROLLER, LATEST

pytestmark = [ros2_control, feetech]


@pytest.fixture
def bench():
    with open_bench() as bench:
        yield bench


def add_rival(bench):
    """Load a second, inactive controller, and return a publisher of its commands."""
    parameters = {
        "type": "forward_command_controller/ForwardCommandController",
        "joints": list(JOINTS),
        "interface_name": "position",
    }
    file = bench.file("rival.yaml", yaml.safe_dump({"rival": {"ros__parameters": parameters}}))
    bench.rig.background("run", "controller_manager", "spawner", "rival", "--inactive", "-p", file)
    publisher = bench.rig.node.create_publisher(Float64MultiArray, "/rival/commands", 10)
    bench.rig.wait(publisher.get_subscription_count, "the rival")
    return publisher


def test_an_arm_that_another_controller_has_moved_is_not_thrown_back(bench):
    from controller_manager_msgs.srv import SwitchController

    def switch(on, off):
        names = {"activate_controllers": [on], "deactivate_controllers": [off]}
        service = "/controller_manager/switch_controller"
        assert rig.call(SwitchController, service, strictness=2, **names).ok

    arm, rig = bench.start(FOLLOWER_ZERO), bench.rig
    rival = add_rival(bench)
    home, away = [-0.8, *ZERO[1:]], [0.8, *ZERO[1:]]
    bench.follow(home)
    leader = rig.node.create_timer(0.02, lambda: lies_still(arm, home))
    switch("rival", CONTROLLER)
    arm.wait_message(f"blocked: /{CONTROLLER} is inactive")
    assert arm.status.level == DiagnosticStatus.ERROR
    rig.wait(
        lambda: abs(arm.measured[0] - away[0]) < 0.01,
        "the rival to move the arm",
        each=lambda: rival.publish(Float64MultiArray(data=away)),
    )
    handed_back = time.monotonic()
    switch(CONTROLLER, "rival")
    arm.wait_state("gap")
    assert distance(bench.follower.goals()[-1].ticks, ticks_of(away)) <= 1
    assert arm.trigger("engage").success
    bench.wait_goal(ticks_of(home))
    leader.cancel()
    print(f"largest step {bench.largest_step(handed_back) / TICK:.0f} ticks")
    assert bench.largest_step(handed_back) < 0.35


def lies_still(arm, positions):
    """Send a frame from within a callback, where `arm.send` must not wait."""
    message = JointState(name=JOINTS, position=positions)
    message.header.stamp = arm.rig.node.get_clock().now().to_msg()
    arm.publisher("joint_command", JointState).publish(message)


def test_a_stop_that_was_latched_before_the_launch_lets_nothing_onto_the_bus(bench):
    button = bench.rig.node.create_publisher(Bool, "/so101_governor/estop", LATEST)
    button.publish(Bool(data=True))
    leader = bench.rig.node.create_publisher(Float64MultiArray, "/so101_governor/array_command", 1)
    bench.rig.node.create_timer(0.02, lambda: leader.publish(Float64MultiArray(data=[0.5] * 6)))
    arm = bench.start(FOLLOWER_ZERO)
    arm.wait_state("stopped")
    bench.wait_writes(300)
    # The launch itself hands the controller the goals that the servos have.
    assert all(output == pytest.approx(ZERO, abs=TICK / 10) for output in arm.outputs)
    assert arm.count("passed") == arm.count("clamped") == 0
    assert max(distance(goal.ticks, FOLLOWER_ZERO) for goal in bench.follower.goals()) <= 1
    button.publish(Bool(data=False))
    arm.wait_message("~/estop; call ~/reset")
    assert arm.trigger("reset").success
    bench.wait_goal(ticks_of([0.5] * 6))
