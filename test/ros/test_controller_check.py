"""No array goes to a controller before its order of joints is known."""

import pytest

pytest.importorskip("rclpy", reason="needs ROS 2")

from diagnostic_msgs.msg import DiagnosticStatus
from rig import LENIENT
from scene import JOINTS, PAN, ZERO, at
from std_msgs.msg import Float64MultiArray
from trajectory_msgs.msg import JointTrajectory

from so101_governor.ros.checks.graph import Endpoint, unverified
from so101_governor.ros.checks.manager import inactivity
from so101_governor.ros.messages import COMMANDS, CONTROLLER, LATCHED

WAITING = f"waiting for /{CONTROLLER} to tell the order of its joints"


def endpoint(text):
    """Read "node@id"."""
    node, gid = text.split("@")
    return Endpoint(node, gid.encode())


@pytest.mark.parametrize(
    ("listeners", "followers", "expected"),
    [
        ("", "", ""),
        ("/controller@a", "/broadcaster@b", "/controller@a /broadcaster@b"),
        ("/_echo@b", "/broadcaster@a", "/broadcaster@a"),
        ("", "/controller@a", "/controller@a"),
        ("/other@b", "@a", "/other@b @a"),
        ("@b", "/driver@a", "@b"),
        ("/other@b", "/driver@a", "/other@b"),
        ("/driver@a @b /bag@d", "/driver@c", "/driver@a"),
        ("/controller@a @b", "/driver@c", "/controller@a"),
        ("/other@a @b", "/broadcaster@c", "/other@a @b /broadcaster@c"),
        # A process that was killed stays in the graph for a while, beside its successor.
        ("/controller@a @b", "/broadcaster@c @d", "/controller@a /broadcaster@c @d"),
    ],
)
def test_who_is_unverified(listeners, followers, expected):
    graph = ([endpoint(text) for text in texts.split()] for texts in (listeners, followers))
    assert unverified("/controller", *graph) == set(map(endpoint, expected.split()))


def test_an_inactive_controller_gets_the_remedy_for_its_cause():
    states = {"fpc": "inactive", "joint_state_broadcaster": "active"}
    problem, warning = inactivity("/fpc", states)
    assert problem.startswith("/fpc is inactive; run `ros2 control switch_controllers --activate")
    assert not warning
    problem, warning = inactivity("/fpc", {**states, "joint_state_broadcaster": "inactive"})
    assert not problem
    assert warning.endswith("support the arm, and launch again")
    assert "ros2 control" not in warning
    assert inactivity("/fpc", {"fpc": "active"}) == inactivity("/other", states) == ("", "")


def add_controller(rig, joints, name=CONTROLLER):
    """Return a controller's node, and the list of what it hears."""
    node, heard = rig.add_node(name), []
    if joints:
        node.declare_parameter("joints", list(joints))
    node.create_subscription(Float64MultiArray, COMMANDS, lambda m: heard.append(m), 10)
    return node, heard


def start_broadcaster(rig):
    """Start a process that publishes feedback as ros2_control does, and takes no commands."""
    rig.start("sim", {}, "-r", "__node:=joint_state_broadcaster", "-r", f"{COMMANDS}:=unused")


@pytest.mark.parametrize("name", [CONTROLLER, "not_named_after_its_topic"])
def test_a_controller_with_another_order_is_sent_nothing_until_that_is_fixed(rig, name):
    _, heard = add_controller(rig, sorted(JOINTS), name)
    arm = rig.governor(ready=False)
    arm.wait_message(f"/{name} has the joints [elbow_flex, gripper,", lambda: arm.send(ZERO))
    arm.drive(ZERO, until=lambda: arm.count("rejected.stopped") > 5)
    assert (arm.state, arm.status.level, heard) == ("blocked", DiagnosticStatus.ERROR, [])
    assert rig.set_parameters(f"/{name}", {"joints": list(JOINTS)}).successful
    arm.drive(ZERO, until=lambda: heard)


def test_a_controller_that_is_slow_to_answer_is_waited_for(rig):
    controller, _ = add_controller(rig, JOINTS)
    executor = controller.executor
    executor.remove_node(controller)
    arm = rig.governor(ready=False)
    arm.wait_message(WAITING)
    reports = len(arm.diagnostics)
    arm.drive(ZERO, until=lambda: len(arm.diagnostics) > reports + 6)
    assert (arm.state, arm.outputs) == ("blocked", [])
    executor.add_node(controller)
    arm.drive(ZERO)


def test_the_log_tells_of_a_wrong_order_that_follows_the_wait(rig):
    controller, _ = add_controller(rig, sorted(JOINTS))
    executor = controller.executor
    executor.remove_node(controller)
    arm = rig.governor(ready=False)
    rig.wait(lambda: WAITING in rig.log(arm.process))
    executor.add_node(controller)
    assert rig.wait(lambda: "has the joints [elbow_flex," in rig.log(arm.process))


def test_a_controller_that_has_no_joints_to_tell_is_trusted(rig):
    _, heard = add_controller(rig, None)
    rig.governor(ready=False).drive(at(PAN, 0.01), until=lambda: heard)
    assert heard[0].data[PAN] > 0.0


def test_ros2_control_is_waited_for_and_so_is_a_controller_that_comes_after_the_wait(rig):
    start_broadcaster(rig)
    arm = rig.governor(LENIENT, ready=False)
    arm.wait_message(WAITING)
    arm.drive(ZERO)  # none comes, and the wait ends
    arm.wait_state("following", each=lambda: arm.send(ZERO))

    controller, _ = add_controller(rig, JOINTS)
    controller.executor.remove_node(controller)
    arm.wait_message(WAITING)
    arm.wait_counted()
    sent, rejected = len(arm.outputs), arm.count("rejected.stopped")
    rig.stream(arm.send, [ZERO] * 10)
    arm.wait_counted()
    assert arm.count("rejected.stopped") == rejected + 10
    assert (arm.state, len(arm.outputs)) == ("blocked", sent)


def test_the_first_feedback_of_an_unchecked_follower_does_not_make_the_governor_idle(rig):
    arm = rig.governor(ready=False)
    arm.measured = None
    arm.wait_ready("no_feedback")
    start_broadcaster(rig)
    arm.wait_message(WAITING)
    assert not any(status.message.startswith("idle") for status in arm.statuses)


def test_a_controller_that_replaces_a_killed_one_is_asked_too(rig):
    arm = rig.governor(sim={})
    arm.drive(ZERO)
    arm.sim.kill()
    arm.wait_ready("no_feedback")  # not the brief one, while DDS waits on the dead process
    sent = len(arm.outputs)
    rig.start("sim", {"joints": sorted(JOINTS)})
    arm.wait_message("has the joints [elbow_flex, gripper,", each=lambda: arm.send(at(PAN, 0.1)))
    assert not any(output[PAN] for output in arm.outputs[sent:])


def test_a_controller_that_takes_trajectories_is_not_said_to_follow(rig):
    arm = rig.governor({}, "-r", f"{COMMANDS}:=/jtc/joint_trajectory", ready=False)
    rig.add_node("jtc").create_subscription(
        JointTrajectory, "~/joint_trajectory", lambda _: None, 1
    )
    arm.wait_message("set controller_type to trajectory", each=lambda: arm.send(ZERO))
    arm.wait_state("blocked")


def test_a_subscriber_whose_qos_lets_nothing_through_is_named(rig):
    arm = rig.governor(ready=False)
    rig.add_node("plot").create_subscription(Float64MultiArray, COMMANDS, lambda _: None, LATCHED)
    arm.drive(ZERO)
    arm.wait_message(f"/plot asks for a QoS on /{COMMANDS} under which it gets nothing")
    assert arm.status.level != DiagnosticStatus.OK


def test_an_onlooker_that_joins_does_not_interrupt_the_arm(rig):
    arm = rig.governor()
    arm.drive(ZERO)
    onlooker = rig.start("sim", {}, "-r", "__node:=onlooker", "-r", "joint_states:=unused")
    arm.drive(ZERO, until=lambda: rig.node.count_subscribers(COMMANDS) == 2)
    reports = len(arm.diagnostics)
    arm.drive(ZERO, until=lambda: len(arm.diagnostics) > reports + 1)
    assert (onlooker.poll(), arm.count("rejected.stopped")) == (None, 0)
