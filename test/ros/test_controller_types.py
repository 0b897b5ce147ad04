"""The outputs to a trajectory controller, and to a gripper on a controller of its own."""

import pytest

pytest.importorskip("rclpy", reason="needs ROS 2")

from rclpy.parameter import Parameter
from rig import UNHURRIED, Arm, trajectory_message
from scene import GRIPPER, JOINTS, PAN, ZERO, at
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray
from trajectory_msgs.msg import JointTrajectory

from so101_governor import Decision, State, load_config
from so101_governor.ros.checks.controller import too_tight
from so101_governor.ros.outputs import GoalThrottle

TRAJECTORY = {"controller_type": "trajectory"}
STREAM = "/joint_trajectory_controller/joint_trajectory"


def near(arm, positions):
    return arm.measured == pytest.approx(positions, abs=0.01)


def stand_in(rig, name, topic, joints):
    """A node that has a controller's parameter and subscription. Returns it and what it gets."""
    node, got = rig.add_node(name), []
    node.declare_parameter("joints", list(joints))
    kind = Float64MultiArray if topic == "commands" else JointTrajectory
    node.create_subscription(kind, f"~/{topic}", lambda message: got.append(message), 100)
    return node, got


def test_a_trajectory_controller_gets_single_points_that_are_due_at_once(rig):
    messages = rig.collect(JointTrajectory, STREAM)
    arm, target = rig.governor(UNHURRIED | TRAJECTORY, sim={}), at(GRIPPER, 0.5, at(PAN, 0.4))
    arm.drive(target, until=lambda: near(arm, target))
    assert rig.node.count_publishers("/forward_position_controller/commands") == 0
    assert messages[-1] == trajectory_message(JOINTS, [(0.0, target)])
    assert arm.values["topic.commands"] == STREAM
    arm.wait_ready("following")


@pytest.mark.parametrize(("own", "gripper"), [("forward", "trajectory"), ("trajectory", "forward")])
def test_a_gripper_on_its_own_controller_is_guarded(rig, own, gripper):
    types = {"controller_type": own, "gripper_controller_type": gripper}
    arm = rig.governor(UNHURRIED | types, sim={"start.gripper": 1.0, "obstacle.gripper.min": 0.7})
    governed = rig.collect(JointState, f"{arm.name}/governed_joints")
    eased = pytest.approx(0.45, abs=0.06)  # it was asked for 0
    arm.drive(at(PAN, 0.4), until=lambda: near(arm, at(GRIPPER, 0.7, at(PAN, 0.4))))
    kind, topic = {
        "forward": (Float64MultiArray, "commands"),
        "trajectory": (JointTrajectory, "joint_trajectory"),
    }[gripper]
    sent = rig.collect(kind, f"/gripper_controller/{topic}")
    arm.drive(at(PAN, 0.4), until=lambda: sent and arm.count("clamped.gripper.squeeze") > 10)
    assert governed[-1].position[GRIPPER] == eased
    assert list(sent[-1].data if gripper == "forward" else sent[-1].points[0].positions) == [eased]
    assert arm.values["topic.gripper_commands"] == f"/gripper_controller/{topic}"


def test_a_trajectory_controller_needs_our_joints_in_any_order(rig):
    controller, got = stand_in(rig, "joint_trajectory_controller", "joint_trajectory", JOINTS[:5])
    arm = rig.governor(UNHURRIED | TRAJECTORY, ready=False)
    arm.wait_connected()
    arm.wait_message("set gripper_controller_type", lambda: arm.send(ZERO))
    assert (arm.state, got) == ("blocked", [])
    controller.set_parameters([Parameter("joints", value=sorted(JOINTS))])
    arm.drive(ZERO, until=lambda: got)


def test_a_trajectory_controller_that_would_drop_commands_blocks_with_the_remedy(rig):
    controller, got = stand_in(rig, "joint_trajectory_controller", "joint_trajectory", JOINTS)
    names = ["constraints.gripper.trajectory", "cmd_timeout"]
    for name in names:
        controller.declare_parameter(name, 0.2)
    arm = rig.governor(UNHURRIED | TRAJECTORY, ready=False)
    arm.wait_connected()
    arm.wait_message(f"set {', '.join(names)} to 0.0", lambda: arm.send(ZERO))
    assert (arm.state, got) == ("blocked", [])
    controller.set_parameters([Parameter(name, value=0.0) for name in names])
    arm.drive(ZERO, until=lambda: got)


@pytest.mark.parametrize(
    ("values", "tight"),
    [
        ({"constraints.elbow_flex.trajectory": 0.2}, ["constraints.elbow_flex.trajectory"]),
        ({"constraints.elbow_flex.trajectory": 1.0}, []),  # beyond max_lead
        ({"constraints.gripper.trajectory": 1.0}, ["constraints.gripper.trajectory"]),
        ({"constraints.gripper.goal": 0.05}, []),  # the controller waits for ever
        ({"constraints.goal_time": 0.5}, []),
        (
            {"constraints.gripper.goal": 0.05, "constraints.goal_time": 1},
            ["constraints.gripper.goal"],
        ),
        ({"cmd_timeout": 0.5}, ["cmd_timeout"]),
        ({"cmd_timeout": 0.5, "constraints.goal_time": 0.6}, []),  # the controller ignores it
    ],
)
def test_only_tolerances_that_a_command_can_run_into_are_too_tight(values, tight):
    assert too_tight(values, JOINTS, load_config().settings) == tight


def test_the_grippers_controller_is_checked_too(rig):
    _, got = stand_in(rig, "forward_position_controller", "commands", JOINTS[:5])
    stand_in(rig, "gripper_controller", "commands", ["jaw"])
    arm = rig.governor(UNHURRIED | {"gripper_controller_type": "forward"}, ready=False)
    arm.wait_connected()
    arm.wait_message("has the joints [jaw] and the governor [gripper]", lambda: arm.send(ZERO))
    assert (arm.state, got) == ("blocked", [])


@pytest.mark.parametrize(
    ("parameters", "name", "topic", "advice"),
    [
        (
            {},
            "joint_trajectory_controller",
            "joint_trajectory",
            "set controller_type to trajectory",
        ),
        (TRAJECTORY, "forward_position_controller", "commands", "set controller_type to forward"),
        (
            {},
            "arm_controller",
            "joint_trajectory",
            "set controller_type to trajectory and remap"
            " joint_trajectory_controller/joint_trajectory to /arm_controller/joint_trajectory",
        ),
        (
            {"gripper_controller_type": "forward"},
            "gripper_controller",
            "joint_trajectory",
            "set gripper_controller_type to trajectory",
        ),
    ],
)
def test_a_wrong_type_gets_a_status_that_names_the_right_one(rig, parameters, name, topic, advice):
    stand_in(rig, name, topic, JOINTS)
    arm = Arm(rig, "", JOINTS, feeds=True, controller_type=None)
    rig.start("run", parameters)
    arm.wait_message(f"if /{name} is the controller, {advice}")
    assert f"{advice} |" in f"{arm.status.message} |"
    assert arm.status.level != arm.status.OK


def test_the_type_can_be_put_right_while_inactive(rig):
    _, got = stand_in(rig, "joint_trajectory_controller", "joint_trajectory", JOINTS)
    arm = rig.governor(UNHURRIED)
    assert not arm.set(TRAJECTORY).successful
    assert arm.transition("deactivate")
    assert arm.set(TRAJECTORY).successful
    assert arm.transition("activate")
    arm.drive(ZERO, until=lambda: got)
    assert arm.outputs == []


def test_the_simulated_trajectory_controller_plays_plans_and_refuses_what_the_real_one_does(rig):
    arm = Arm(rig, "", JOINTS, feeds=False)
    sim = rig.start("sim", TRAJECTORY)
    publisher = rig.node.create_publisher(JointTrajectory, STREAM, 10)
    rig.meet("/joint_trajectory_controller")
    for refused in (trajectory_message(JOINTS, []), trajectory_message(JOINTS[:1], [(0, [1.0])])):
        publisher.publish(refused)
    rig.wait(lambda: rig.log(sim).count("trajectory refused") == 2, "two refusals")
    publisher.publish(trajectory_message(JOINTS[::-1], [(1.0, at(PAN, 0.5)[::-1]), (2.0, ZERO)]))
    rig.wait(lambda: arm.measured[PAN] > 0.4, "the first point")
    rig.wait(lambda: arm.measured == ZERO, "the second")


def goals(throttle, commands, start=0.0):
    """Give it a decision every 10 ms, with a command unless that is None."""
    taken = (
        throttle.take(Decision(output=None if c is None else [9.0, c]), 1, start + 0.0101 * k)
        for k, c in enumerate(commands)
    )
    return [goal for goal in taken if goal is not None]


def test_a_moving_gripper_gets_ten_goals_a_second_and_then_its_last_command():
    sent = goals(GoalThrottle(), [k / 100 for k in range(96)] + [None] * 50)
    assert sent == [k / 10 for k in range(10)] + [0.95]


def test_a_trembling_gripper_gets_one_goal():
    assert goals(GoalThrottle(), [0.5, 0.503, 0.497] * 100) == [0.5]


def test_a_goal_that_was_lost_is_sent_again_only_for_a_new_command():
    throttle = GoalThrottle()
    goals(throttle, [0.5])
    throttle.lost()
    assert goals(throttle, [None] * 50, start=1.0) == []
    assert goals(throttle, [0.5], start=2.0) == [0.5]


@pytest.mark.parametrize("state", [State.STOPPED, State.DISABLED, State.BLOCKED])
def test_a_waiting_command_is_not_sent_at_a_hold_or_after_it(state):
    throttle = GoalThrottle()
    assert goals(throttle, [0.5, 0.6]) == [0.5]
    assert throttle.take(Decision(output=[9.0, 0.6], state=state), 1, 0.2) is None
    assert goals(throttle, [None], start=1.0) == []
