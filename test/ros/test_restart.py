"""A governor that is killed, or ended, and started again."""

import signal

import pytest

pytest.importorskip("rclpy", reason="needs ROS 2")

from rig import UNHURRIED, ZERO
from scene import GRIPPER, at
from std_msgs.msg import Bool

from so101_governor.ros.messages import LATEST, PARK_ON_EXIT


def restart(arm, how=signal.SIGKILL):
    arm.process.send_signal(how)
    arm.process.wait()
    process = arm.process = arm.rig.start("run", UNHURRIED)
    arm.rig.wait(lambda: "active, with" in arm.rig.log(process), "the new governor")
    arm.statuses.clear()
    arm.wait_connected()


def test_a_stop_a_lost_limit_and_a_grip_outlast_a_kill(rig):
    arm = rig.governor(UNHURRIED)
    arm.measured = at(GRIPPER, 0.5)
    grip = at(GRIPPER, 0.3)
    arm.drive(grip)
    assert arm.set({"max_joint_velocity": 0.5, "max_engage_gap": 2.0}).successful
    assert arm.trigger("stop").success
    restart(arm)
    cause = "~/stop and by a crash that lost max_joint_velocity = 0.5, set live before this start"
    arm.wait_message(f"stopped by {cause}; call ~/reset")
    assert f"starting stopped, by {cause}" in rig.log(arm.process)
    arm.outputs.clear()
    arm.drive(ZERO, until=lambda: arm.count("rejected.stopped") > 5)
    assert arm.outputs == []
    assert arm.trigger("reset").success
    arm.drive(grip)
    assert arm.outputs[0] == grip


def test_only_a_park_that_was_asked_for_outlasts_ctrl_c(rig):
    arm = rig.governor(UNHURRIED)
    assert arm.trigger("park").success
    restart(arm, signal.SIGINT)
    arm.wait_message("stopped by ~/park before this start")
    assert arm.trigger("reset").success
    arm.wait_ready()
    assert arm.set({"max_joint_velocity": 0.5}).successful
    assert arm.trigger(PARK_ON_EXIT).success
    restart(arm, signal.SIGINT)
    arm.drive(ZERO)


def test_a_crash_forgets_neither_the_button_nor_hold_to_run(rig):
    arm = rig.governor(UNHURRIED)
    button = rig.node.create_publisher(Bool, f"{arm.name}/estop", LATEST)
    button.publish(Bool(data=False))
    arm.wait_state("disabled", lambda: arm.publish("enable", Bool(data=False)))
    arm.wait_ready("disabled")
    arm.process.kill()
    rig.node.destroy_publisher(button)
    restart(arm)
    arm.wait_message("stopped by the loss of ~/estop")
    assert arm.trigger("reset").success
    arm.wait_state("disabled")
