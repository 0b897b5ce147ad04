"""The action servers and the outputs to gripper actions, where control_msgs is installed."""

import pytest

pytest.importorskip("rclpy", reason="needs ROS 2")
pytest.importorskip("control_msgs", reason="needs control_msgs, which has no wheel")

from action_clients import Client, follow_goal, gripper_goal
from action_msgs.msg import GoalStatus
from control_msgs import action
from control_msgs.msg import JointTolerance
from rig import LENIENT
from scene import GRIPPER, JOINTS, PAN, ROLL, at

SUCCEEDED, ABORTED = GoalStatus.STATUS_SUCCEEDED, GoalStatus.STATUS_ABORTED
Result = action.FollowJointTrajectory.Result
SLOW = [(30.0, [1.0])]


def test_the_life_of_a_trajectory_goal(rig):
    arm = rig.governor(LENIENT, sim={"obstacle.wrist_roll.max": 0.1})
    client = Client(rig, action.FollowJointTrajectory, f"{arm.name}/follow_joint_trajectory")

    goal = client.send(follow_goal(["shoulder_pan"], [(0.0, [0.0], [0.0]), (1.0, [0.5], [0.0])]))
    assert (goal.status(), goal.result.error_code) == (SUCCEEDED, Result.SUCCESSFUL)
    assert arm.outputs[-1] == at(PAN, 0.5)
    moving = next(each for each in goal.feedback if each.desired.positions[0] > 0.2)
    assert moving.joint_names == ["shoulder_pan"]
    assert moving.error.positions[0] == moving.desired.positions[0] - moving.actual.positions[0]

    first = client.send(follow_goal(["shoulder_pan"], SLOW))
    bad = client.send(follow_goal(["elbow"], SLOW))
    assert (bad.status(), bad.result.error_code) == (ABORTED, Result.INVALID_JOINTS)
    assert "'elbow', which is no joint" in bad.result.error_string
    first.wait_feedback()
    second = client.send(follow_goal(["shoulder_pan"], SLOW))
    assert (first.status(), first.result.error_code) == (ABORTED, Result.INVALID_GOAL)
    second.wait_feedback()
    second.cancel()
    assert second.status() == GoalStatus.STATUS_CANCELED
    arm.wait_state("idle")
    assert arm.outputs[-1][PAN] < 0.9

    request = follow_goal(["wrist_roll"], [(2.0, [1.0])])
    request.path_tolerance = [JointTolerance(name="wrist_roll", position=0.1)]
    strayed = client.send(request)
    assert (strayed.status(), strayed.result.error_code) == (
        ABORTED,
        Result.PATH_TOLERANCE_VIOLATED,
    )
    assert "its tolerance is 0.1" in strayed.result.error_string
    arm.wait_state("idle")
    assert arm.outputs[-1][ROLL] < 0.35


@pytest.mark.parametrize(
    ("kind", "name"),
    [("gripper_action", "GripperCommand"), ("parallel_gripper_action", "ParallelGripperCommand")],
)
def test_a_gripper_goal_beside_a_plan(rig, kind, name):
    if not (gripper_action := getattr(action, name, None)):
        pytest.skip(f"this control_msgs has no {name}")
    remap = ("-r", "gripper_controller/gripper_cmd:=gripper_controller/jaw")
    obstacle = {"start.gripper": 0.8, "obstacle.gripper.min": 0.7}
    arm = rig.governor(LENIENT | {"gripper_controller_type": kind}, *remap, sim=obstacle)
    plans = Client(rig, action.FollowJointTrajectory, f"{arm.name}/follow_joint_trajectory")
    gripper = Client(rig, gripper_action, f"{arm.name}/gripper_cmd")
    rig.wait(lambda: arm.heard_follower, "the follower")
    plan = plans.send(follow_goal(JOINTS[:1], SLOW))

    opened = gripper.send(gripper_goal(gripper_action, 1.4))
    assert (opened.status(), opened.result.reached_goal) == (SUCCEEDED, True)
    assert arm.measured[GRIPPER] == pytest.approx(1.4, abs=0.05)
    closed = gripper.send(gripper_goal(gripper_action, 0.0))
    assert closed.status() == SUCCEEDED
    assert (closed.result.reached_goal, closed.result.stalled) == (False, True)
    assert gripper.send(gripper_goal(gripper_action, float("nan"))).status() == ABORTED

    plan.wait_feedback()
    arm.trigger("stop")
    assert plan.status() == ABORTED
    assert plan.result.error_string.startswith("stopped: stopped by ~/stop")
