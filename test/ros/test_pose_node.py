"""Poses through the live node to a simulated follower, over real DDS."""

import math
import random
import re
from pathlib import Path

import pytest

pytest.importorskip("rclpy", reason="needs ROS 2")

from geometry_msgs.msg import PoseStamped
from pose_tools import GRIPPER, assert_at, defaults, shifted, spread, turned
from rig import LENIENT, UNHURRIED
from std_msgs.msg import Bool, Float64

from benchmarks.ik_paths import joint_sweep, line, reachable_pair
from so101_governor.core.geometry import Pose, angle_between
from so101_governor.ros.messages import pose_message, stamp_at

MANUAL = Path(__file__).resolve().parents[2] / "docs" / "interface.md"
tool_pose = defaults().kinematics.tool_pose


def example(heading):
    return re.search(f"(?s)# {heading}\n.*?```python\n(.*?)```", MANUAL.read_text())[1]


def pose_of(message):
    p, q = message.pose.position, message.pose.orientation
    return Pose((p.x, p.y, p.z), (q.x, q.y, q.z, q.w))


def settle(arm, send, position):
    """Call `send` until ten outputs in a row are the same, with the tool at `position`."""
    seen = len(arm.outputs)
    arm.rig.wait(
        lambda: (
            len(arm.outputs) > seen + 10
            and spread(arm.outputs[-10:]) == 0.0
            and math.dist(tool_pose(arm.outputs[-1]).position, position) < 5e-4
        ),
        lambda: f"stillness; {arm.status.message}",
        each=send,
    )


def test_reachable_paths_are_followed_and_the_sign_of_q_changes_nothing(rig):
    arm = rig.governor(LENIENT, sim={})
    tools, governed = arm.tool_poses(), rig.collect(PoseStamped, f"{arm.name}/governed_pose")
    home = pose_of(rig.wait(lambda: tools)[-1])
    settle(arm, lambda: arm.send_pose(home, "base_link"), home.position)
    start = arm.outputs[0]
    assert spread([arm.measured, *arm.outputs]) == 0.0

    def send(pose):
        sign = (-1) ** arm.sent
        arm.send_pose(Pose(pose.position, tuple(sign * part for part in pose.orientation)))

    for end in reachable_pair(random.Random(3), tool_pose):
        rig.stream(send, map(tool_pose, joint_sweep(start, end, 75)))
        start, target = end, tool_pose(end)
        settle(arm, lambda target=target: send(target), target.position)
        assert_at(tool_pose(arm.outputs[-1]), target)
    rig.wait(lambda: pose_of(governed[-1]) == tool_pose(arm.outputs[-1]), "~/governed_pose")
    assert {output[GRIPPER] for output in arm.outputs} == {arm.outputs[0][GRIPPER]}

    def grip():
        send(target)
        arm.publish("gripper_command", Float64(data=0.8))

    rig.wait(lambda: arm.outputs[-1][GRIPPER] == 0.8, "the gripper", each=grip)
    assert arm.count("rejected.jump") == 0


def test_diagnostics_name_the_boundary_the_reach_and_the_frame(rig):
    wall = {"workspace.keep_in.y_max": 0.05, "workspace.whole_bodies": False}  # for the tool itself
    arm = rig.governor(UNHURRIED | wall, sim={})
    home = tool_pose(arm.measured)
    settle(arm, lambda: arm.send_pose(home), home.position)
    wide = list(line(home, shifted(home, x=-0.03, y=0.1), 0.01))
    rig.stream(arm.send_pose, wide)
    arm.wait_message("workspace.keep_in.y_max", each=lambda: arm.send_pose(wide[-1]))
    assert 0.049 < max(tool_pose(output).position[1] for output in arm.outputs) <= 0.05

    far = list(line(wide[-1], (0.7, 0.0, 0.3), 0.02))
    rig.stream(arm.send_pose, far)
    arm.wait_message("out of reach", each=lambda: arm.send_pose(far[-1]))
    rig.wait(
        lambda: abs(float(arm.values["ik_position_error_m"]) - 0.247) < 0.002,
        lambda: arm.values,
        each=lambda: arm.send_pose(far[-1]),
    )
    arm.wait_message("'map' and base_frame is 'base_link'", lambda: arm.send_pose(home, "map"))


def test_the_clutch_of_the_manual_drives_the_arm(rig, request):
    manual = {"__name__": "manual"}
    exec(example("A VR clutch"), manual)
    arm = rig.governor(LENIENT, sim={})
    clutch = manual["Clutch"](context=rig.context, enable_rosout=False)
    rig.node.executor.add_node(clutch)
    request.addfinalizer(clutch.destroy_node)
    hands = rig.node.create_publisher(PoseStamped, "hand", 10)
    grips = rig.node.create_publisher(Bool, "grip", 10)

    def show(pose):
        hands.publish(pose_message(pose, "room", stamp_at(rig.node.get_clock().now().nanoseconds)))

    def grip(held):
        rig.wait(lambda: clutch.held == held, "the grip", lambda: grips.publish(Bool(data=held)))

    home = tool_pose(arm.measured)
    # Half a turn from the tool about its roll axis, so that rolling the one rolls the other.
    moved, hand = home, turned(Pose((1.0, 2.0, 1.5), home.orientation), 2, math.pi)
    for _ in range(2):
        grip(True)
        settle(arm, lambda at=hand: show(at), moved.position)
        path = list(line(hand, shifted(hand, x=-0.04, z=-0.03), 0.005))
        moved = Pose(shifted(moved, x=-0.04, z=-0.03), home.orientation)
        rig.stream(show, path)
        settle(arm, lambda end=path[-1]: show(end), moved.position)
        assert_at(tool_pose(arm.outputs[-1]), moved)
        grip(False)
        hand = path[-1]
        rig.wait(lambda at=moved: math.dist(clutch.tool[0], at.position) < 2e-5, "~/tool_pose")

    grip(True)
    settle(arm, lambda: show(hand), moved.position)
    rig.stream(show, [turned(hand, 2, 0.05 * step) for step in range(10)])
    wanted = turned(moved, 2, 0.5).orientation
    rig.wait(
        lambda: angle_between(tool_pose(arm.outputs[-1]).orientation, wanted) < 0.03,
        "the tool to roll",
        each=lambda: show(turned(hand, 2, 0.5)),
    )
