"""The node at a desk: a second arm, boxes that come and go, and MoveIt's planning scene."""

import pytest

pytest.importorskip("rclpy", reason="needs ROS 2")

from rig import STANDING_ARM, UNHURRIED, ZERO
from scene import JOINTS, PAN, at
from sensor_msgs.msg import JointState
from visualization_msgs.msg import MarkerArray

from so101_governor.ros.messages import LATEST

POST = "workspace.keep_out.post"


def wired(rig, side, other, y):
    remaps = {
        "~/other_arm": f"/{other}/joint_states",
        "~/other_arm_stopped": f"/{other}/so101_governor/stopped",
    }
    rules = [word for pair in remaps.items() for word in ("-r", ":=".join(pair))]
    parameters = {"max_age": 0.0, "command_timeout": 60.0, "other_arm.y": y, **STANDING_ARM}
    return rig.governor(parameters, *rules, namespace=f"/{side}")


@pytest.mark.alone
def test_two_governors_see_each_other_and_stop_together(rig):
    left, right = wired(rig, "left", "right", -0.3), wired(rig, "right", "left", 0.3)
    pictures = rig.collect(MarkerArray, f"{left.name}/markers")
    drawn = rig.wait(lambda: [m for p in pictures for m in p.markers if m.ns == "obstacles"], "it")
    assert all(abs(marker.pose.position.y + 0.3) < 0.05 for marker in drawn)

    for first, second in ((left, right), (right, left)):
        assert first.trigger("stop").success
        second.wait_message("stopped by a stop of the other arm")
        assert left.trigger("reset").success
        assert right.trigger("reset").success
        left.wait_state("idle")
        right.wait_state("idle")

    right.measured = None
    left.wait_message("the other arm is silent; its last pose stands")


def test_a_keep_out_box_is_added_moved_and_removed_while_the_arm_runs(rig):
    arm = rig.governor(UNHURRIED, sim={})
    arm.drive(ZERO)

    def stops_short(box):
        arm.drive(ZERO)
        assert arm.set({POST: box}).successful
        before = arm.count("clamped.workspace")
        for pan in (0.2, 0.4, 0.6):
            arm.send(at(PAN, pan))
        arm.drive(at(PAN, 0.8), until=lambda: arm.count("clamped.workspace") > before + 5)
        stopped = arm.outputs[-1][PAN]
        for pan in (0.6, 0.4, 0.2):
            arm.send(at(PAN, pan))
        return stopped

    near = stops_short([0.25, 0.28, -0.13, -0.1, 0.0, 0.4])
    assert arm.get(f"{POST}.y_max") == -0.1
    assert 0.1 < near < stops_short("[0.2, 0.23, -0.2, -0.17, 0, 0.4]") < 0.8
    for bad, cause in (
        ([0.3, 0.2, 0.0, 0.1, 0.0, 0.1], "x_min is 0.3"),
        ([0.1], "it must be [x_min"),
    ):
        assert cause in arm.set({POST: bad}).reason
    assert arm.set({POST: None}).successful
    assert arm.get(f"{POST}.y_max") is None
    for pan in (0.2, 0.5, 0.8):
        arm.drive(at(PAN, pan))


def test_the_planning_scene_slows_the_arm(rig):
    moveit = pytest.importorskip("moveit_msgs.msg", reason="needs moveit_msgs")
    from geometry_msgs.msg import Pose
    from shape_msgs.msg import SolidPrimitive

    publisher = rig.node.create_publisher(moveit.PlanningScene, "monitored_planning_scene", 10)
    arm, place = rig.governor(UNHURRIED, sim={}), Pose()
    place.position.x, place.position.y, place.position.z = 0.3, -0.15, 0.2
    cup = moveit.CollisionObject(id="cup", pose=place, primitive_poses=[Pose()])
    cup.header.frame_id = "world"
    cup.primitives = [SolidPrimitive(type=SolidPrimitive.CYLINDER, dimensions=[0.4, 0.03])]
    scene = moveit.PlanningScene(is_diff=True)
    scene.world.collision_objects = [cup]
    publisher.publish(scene)
    for pan in (0.0, 0.25, 0.5):
        arm.drive(at(PAN, pan))
    rig.wait(lambda: any(key.endswith("and cup.contact") for key in arm.values), "its count")


def test_joints_of_another_arm_that_has_no_base_are_said_to_be_ignored(rig):
    arm = rig.governor()
    message = JointState(name=JOINTS, position=ZERO)
    arm.wait_message("set other_arm.x", each=lambda: arm.publish("other_arm", message))


def test_locate_reads_the_base_from_tf(rig):
    tf = pytest.importorskip("tf2_msgs.msg", reason="needs tf2_msgs")
    from geometry_msgs.msg import TransformStamped

    links = [TransformStamped(child_frame_id=f"{side}/base_link") for side in ("left", "right")]
    for link, y in zip(links, (0.2, -0.1), strict=True):
        link.header.frame_id, link.transform.translation.y = "desk", y
    rig.node.create_publisher(tf.TFMessage, "/tf_static", LATEST).publish(
        tf.TFMessage(transforms=links)
    )
    with (printed := rig.home / "base.yaml").open("w") as output:
        words = ["locate", "--tf", "left/base_link", "right/base_link"]
        assert rig.sandbox.start(words, output, "so101_governor").wait(30) == 0
    assert "other_arm.y: -0.3" in printed.read_text()
