"""A stop is heard whenever it is given: before the start, in a pause, beside a frozen peer."""

import os
import re
import signal
from pathlib import Path

import pytest

pytest.importorskip("rclpy", reason="needs ROS 2")

from rig import LENIENT, UNHURRIED, ZERO
from sensor_msgs.msg import JointState
from std_msgs.msg import Bool

from so101_governor.ros.messages import LATEST, hears_everyone

ESTOP = "/so101_governor/estop"


@pytest.mark.parametrize("qos", [hears_everyone(1), 10])
def test_the_emergency_stop_is_released_only_by_a_reset(rig, qos):
    arm = rig.governor()
    arm.publisher("estop", Bool, qos)
    arm.wait_state("stopped", each=lambda: arm.publish("estop", Bool(data=True)))
    assert not arm.trigger("reset").success
    arm.wait_message("~/estop; call ~/reset", each=lambda: arm.publish("estop", Bool(data=False)))
    arm.drive(ZERO, until=lambda: arm.count("rejected.stopped"))
    assert arm.outputs == []
    assert arm.trigger("reset").success
    arm.drive(ZERO)


@pytest.mark.parametrize("late", [False, True])
def test_a_latched_stop_reaches_a_governor_that_starts_later_before_any_command(rig, late):
    """With `late`, the button is discovered only after the leader and the follower."""

    def press():
        rig.node.create_publisher(Bool, ESTOP, LATEST).publish(Bool(data=True))

    if not late:
        press()
    arm = rig.governor(ready=False)
    if late:
        arm.drive(ZERO, until=lambda: arm.sent > 3)
        press()
    arm.drive(ZERO, until=lambda: arm.state == "stopped" and arm.count("rejected.stopped") > 20)
    assert (arm.count("passed"), arm.count("clamped"), arm.outputs) == (0, 0, [])
    assert not arm.trigger("reset").success


@pytest.mark.parametrize("pressed", [False, True])
def test_a_button_that_came_before_the_arm_did_is_heard_before_any_command(rig, pressed):
    arm = rig.governor(ready=False)  # so that this is the first button that it sees
    arm.wait_ready()
    arm.measured = None
    arm.wait_state("no_feedback")
    rig.node.create_publisher(Bool, ESTOP, LATEST).publish(Bool(data=pressed))
    rig.meet(arm.name)
    reports = len(arm.diagnostics) + 2
    rig.wait(lambda: len(arm.diagnostics) >= reports, "a look at the graph")
    arm.measured = ZERO
    arm.drive(ZERO, until=lambda: arm.outputs or arm.count("rejected.stopped") > 20 * pressed > 0)
    assert bool(arm.outputs) != pressed


@pytest.mark.parametrize("qos", [hears_everyone(1), 10])
def test_a_short_press_while_the_node_is_paused_latches(rig, qos):
    arm = rig.governor(sim={})
    arm.publisher("estop", Bool, qos)

    def frame(pressed):
        arm.publish("estop", Bool(data=pressed))
        arm.send(ZERO)

    arm.wait_state("following", each=lambda: frame(False))
    arm.process.send_signal(signal.SIGSTOP)
    rig.stream(frame, [False] * 5 + [True] * 15 + [False] * 20)
    arm.process.send_signal(signal.SIGCONT)
    arm.wait_message("stopped by ~/estop; call ~/reset", each=lambda: frame(False))
    assert arm.state == "stopped"


def test_a_press_does_not_wait_behind_the_buttons_own_backlog(rig):
    arm = rig.governor(UNHURRIED)
    arm.publisher("estop", Bool, hears_everyone(1000))
    arm.publish("estop", Bool(data=False))
    arm.drive(ZERO, send=arm.send_array)
    arm.wait_counted()
    passed = arm.count("passed")
    arm.process.send_signal(signal.SIGSTOP)
    os.waitpid(arm.process.pid, os.WUNTRACED)
    for pressed in [False] * 200 + [True]:
        arm.publish("estop", Bool(data=pressed))
    for _ in range(20):
        arm.send_array(ZERO)
    arm.process.send_signal(signal.SIGCONT)
    arm.wait_counted()
    assert (arm.state, arm.count("passed")) == ("stopped", passed)


def test_a_required_button_must_be_heard_and_must_stay(rig):
    arm = rig.governor({**LENIENT, "require_estop": True}, ready=False)
    arm.wait_message("~/estop", each=lambda: arm.send(ZERO))
    arm.drive(ZERO, until=lambda: arm.count("rejected.stopped") > 75)
    assert arm.outputs == []
    button = rig.node.create_publisher(Bool, ESTOP, LATEST)
    button.publish(Bool(data=False))
    arm.drive(ZERO)
    rig.node.destroy_publisher(button)
    arm.wait_message("stopped by the loss of ~/estop", each=lambda: arm.send(ZERO))

    # One that repeats itself is missed as soon as it falls silent, as a killed one does.
    arm.publish("estop", Bool(data=False))
    rig.stream(lambda _: arm.publish("estop", Bool(data=False)), range(10))
    assert arm.trigger("reset").success
    arm.drive(ZERO, send=lambda p: (arm.publish("estop", Bool(data=False)), arm.send(p)))
    arm.drive(ZERO, until=lambda: arm.state == "stopped" and arm.count("stops") == 2)


def test_a_button_that_vanishes_is_a_stop_and_one_off_commands_are_no_button(rig):
    arm = rig.governor(LENIENT)
    shell = rig.add_node("_ros2cli_1")

    def once(pressed, message):
        publisher = shell.create_publisher(Bool, ESTOP, LATEST)
        publisher.publish(Bool(data=pressed))
        arm.wait_message(message)
        arm.wait_ready(arm.state)
        shell.destroy_publisher(publisher)

    once(True, "publish false")
    once(False, "stopped by ~/estop; call ~/reset")
    assert arm.trigger("reset").success
    once(False, "idle")
    arm.wait_ready()

    button = rig.node.create_publisher(Bool, ESTOP, 10)
    rig.stream(button.publish, [Bool(data=False)] * 75)
    rig.node.destroy_publisher(button)
    arm.wait_message("stopped by the loss of ~/estop; call ~/reset")
    assert arm.trigger("reset").success
    arm.drive(ZERO)
    assert arm.count("stops") == 2


def test_a_press_that_the_socket_drops_during_a_pause_still_stops(rig):
    arm = rig.governor(UNHURRIED)
    arm.publisher("estop", Bool, hears_everyone(1))

    def beat(pressed=False):
        arm.publish("estop", Bool(data=pressed))

    rig.stream(beat, [False] * 20)
    arm.process.send_signal(signal.SIGSTOP)
    os.waitpid(arm.process.pid, os.WUNTRACED)
    for size in [30_000] * 400 + [10] * 400:  # more than any socket holds
        arm.publish("joint_command", JointState(name=["x" * size]))
    rig.stream(beat, [True] * 5 + [False] * 20)
    arm.process.send_signal(signal.SIGCONT)
    arm.wait_state("stopped", each=beat)
    assert "may have missed a press" in arm.status.message


def test_a_leader_frozen_in_the_middle_of_a_publish_holds_up_nobody(rig):
    """Through Fast DDS's shared memory, about one freeze in thirty delays all else for a second."""
    arm = rig.governor({"shadow": True, "feedback_timeout": 0.9})
    leader = rig.start("1000", module="swinging_leader")
    arm.wait_state("following")
    for _ in range(200):
        rig.stream(lambda _: None, range(2), rate=250)
        leader.send_signal(signal.SIGSTOP)
        os.waitpid(leader.pid, os.WUNTRACED)
        arm.lifecycle()
        leader.send_signal(signal.SIGCONT)
    assert arm.trigger("stop").success
    arm.wait_state("stopped")
    assert arm.count("feedback_timeouts") == 0


def test_the_governor_and_its_follower_share_no_lock_with_a_leader(rig):
    """What makes the test above hold every time: the locks are in the ports' shared memory."""
    arm = rig.governor(sim={})
    leader = rig.start("30", module="swinging_leader")
    arm.wait_state("following")
    first = 7400 + 250 * rig.sandbox.domain

    def ports(process):
        mapped = re.findall(r"_port(\d+)", Path(f"/proc/{process.pid}/maps").read_text())
        return {port for port in map(int, mapped) if first <= port < first + 250}

    (own,) = ports(leader)  # so it sends to nobody that way, and holds nobody else's lock
    assert ports(arm.process) | ports(arm.sim) <= {own}
