"""Goals from an action client, through real trajectory and gripper controllers, to the bus."""

import re
import shlex
from pathlib import Path

import pytest

pytest.importorskip("rclpy", reason="needs ROS 2")
action = pytest.importorskip("control_msgs.action", reason="needs control_msgs, which has no wheel")

from action_clients import Client, follow_goal, gripper_goal
from action_msgs.msg import GoalStatus
from real_arm import TICK, distance, feetech, open_bench, ros2_control, ticks_of
from real_tools import RealRig, needs
from rig import Arm
from servo_bus import FOLLOWER_ZERO, JOINTS

pytestmark = [
    ros2_control,
    feetech,
    needs("joint_trajectory_controller", "gripper_controllers", "parallel_gripper_controller"),
]
POSE = [0.6, -0.3, -0.2, -0.25, 0.5]


@pytest.mark.parametrize(
    ("kind", "name"),
    [("gripper_action", "GripperCommand"), ("parallel_gripper_action", "ParallelGripperCommand")],
)
def test_goals_reach_the_bus_and_a_stop_aborts_them(kind, name):
    with open_bench() as bench:
        arm = bench.start(FOLLOWER_ZERO, controller_type="trajectory", gripper_controller_type=kind)
        arm.wait_ready()
        grip = getattr(action, name)
        plans = Client(
            bench.rig, action.FollowJointTrajectory, f"{arm.name}/follow_joint_trajectory"
        )
        grips = Client(bench.rig, grip, f"{arm.name}/gripper_cmd")

        rest = [0.0] * 5
        plan = plans.send(follow_goal(JOINTS[:5], [(0.0, rest, rest), (2.0, POSE, rest)]))
        opened = grips.send(gripper_goal(grip, 1.0))
        assert plan.status() == GoalStatus.STATUS_SUCCEEDED, plan.result
        assert (opened.status(), opened.result.reached_goal) == (GoalStatus.STATUS_SUCCEEDED, True)
        last = bench.follower.goals()[-1].ticks
        assert distance(last[:5], ticks_of([*POSE, 1.0])[:5]) <= 1
        assert last[5] == pytest.approx(ticks_of([*POSE, 1.0])[5], abs=5)
        goals = bench.launch.output.count("accepted new action goal")
        print(f"{goals} goals in the gripper controller's log")
        assert goals <= 15

        plan = plans.send(follow_goal(["shoulder_pan"], [(20.0, [-1.4])]))
        bench.rig.wait(lambda: arm.measured[0] < 0.5, "the way back")
        assert arm.trigger("stop").success
        assert plan.status() == GoalStatus.STATUS_ABORTED
        assert plan.result.error_string.startswith("stopped: stopped by ~/stop")
        bench.wait_writes(20)
        held = bench.follower.goals()[-1].ticks
        bench.wait_writes(100)
        assert bench.follower.goals()[-1].ticks == held
        assert (held[0] - FOLLOWER_ZERO[0]) * TICK > 0.0


@needs("ros2action")
def test_the_commands_on_the_page_work():
    docs = Path(__file__).parents[2] / "docs"
    pages = (docs / "interface.md").read_text() + (docs / "bringup.md").read_text()
    blocks = re.findall(r"(?s)```bash\n(.*?)```", pages)
    trial, launch = (block for block in blocks if "controller_type:=trajectory" in block)
    commands = re.split(r"\n(?=\S)", trial.replace("\\\n", "").strip())
    with RealRig() as rig:
        arm = Arm(rig, "", JOINTS, feeds=False, controller_type="trajectory")
        for _, verb, _, *arguments in map(shlex.split, commands[:2]):
            rig.start(verb, None, *arguments)
        arm.wait_ready()
        for _, *words in map(shlex.split, commands[2:]):
            assert "finished with status: SUCCEEDED" in rig.ros2(*words).stdout
        there = pytest.approx([0.9, 0, 0, 0, 0, 1.0], abs=0.01)
        rig.wait(lambda: arm.measured == there, lambda: arm.measured)
    with RealRig() as rig:
        arm = Arm(rig, "", JOINTS, feeds=True, controller_type=None)
        rig.background(*shlex.split(launch.replace("\\\n", ""))[1:])
        arm.wait_message("no action server on /gripper_controller/gripper_cmd")
        assert arm.values["topic.commands"] == "/arm_controller/joint_trajectory"
