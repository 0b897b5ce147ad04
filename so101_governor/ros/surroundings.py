"""What stands around the arm, as topics tell it: a second arm, and MoveIt's planning scene."""

from functools import partial
from importlib.util import find_spec
from typing import Any

from rclpy.node import Node
from sensor_msgs.msg import JointState
from std_msgs.msg import Bool

from so101_governor.core.config import OTHER_ARM
from so101_governor.core.decision import Decision, EventKind
from so101_governor.ros.messages import LATEST, advertise, hears_everyone, subscribe
from so101_governor.ros.planning_scene import PlanningScene
from so101_governor.session.loop import Loop

OTHERS_STOP = f"a stop of {OTHER_ARM}"


class OtherArmLink:
    """Hears the other arm's joints, and shares each stop with its governor.

    `~/stopped` is true from a stop of our own until its reset. One that came from the other arm is
    not passed back, so the two can be reset in either order.
    """

    def __init__(self, node: Node, loop: Loop) -> None:
        self._loop = loop
        self._stopped = advertise(node, Bool, "~/stopped", LATEST)
        subscribe(node, Bool, "~/other_arm_stopped", self._on_stopped, LATEST)
        subscribe(node, JointState, "~/other_arm", self._on_joints, hears_everyone(1))

    def send(self, decision: Decision, now: float) -> None:
        """Tell the other arm of a stop, or of its end."""
        for kind, message, _ in decision.events:
            if kind is EventKind.STOP and not message.startswith(f"stopped by {OTHERS_STOP}"):
                self._stopped.publish(Bool(data=True))
            elif kind is EventKind.RESET and not decision.refused:
                self._stopped.publish(Bool(data=False))

    def _on_stopped(self, message: Bool) -> None:
        if message.data:
            self._loop.call(partial(self._loop.governor.stop, by=OTHERS_STOP))

    def _on_joints(self, message: JointState) -> None:
        self._loop.call(self._loop.governor.other_arm, message.name, message.position)


class SceneLink:
    """Gives the governor MoveIt's planning scene, where `moveit_msgs` is installed."""

    def __init__(self, node: Node, loop: Loop) -> None:
        self.problem = ""  # what of the scene is left out
        self._governor, self._scene = loop.governor, PlanningScene()
        self._prefix = f"{node.get_namespace()}/".lstrip("/")
        self._service: Any = None
        self._asked = False
        if find_spec("moveit_msgs"):
            from moveit_msgs import msg, srv

            for topic in ("monitored_planning_scene", "planning_scene"):
                subscribe(node, msg.PlanningScene, topic, partial(self._on, self._scene.take), 100)
            on_object = partial(self._on, self._scene.take_object)
            subscribe(node, msg.CollisionObject, "collision_object", on_object, 100)
            self._service = node.create_client(srv.GetPlanningScene, "get_planning_scene")
            wanted = msg.PlanningSceneComponents()
            wanted.components = wanted.WORLD_OBJECT_GEOMETRY
            self._request = srv.GetPlanningScene.Request(components=wanted)

    def poll(self) -> None:
        """Ask a move_group that has just been found for what it has already."""
        found = bool(self._service and self._service.service_is_ready())
        if found and not self._asked:
            answer = self._service.call_async(self._request)
            answer.add_done_callback(lambda _: self._on(self._scene.take, answer.result().scene))
        self._asked = found

    def place(self) -> None:
        """Put the scene into the governor's base frame."""
        frames = dict(self._governor.config.fixed_frames)
        frames |= {self._prefix + name: pose for name, pose in frames.items()}
        obstacles, self.problem = self._scene.obstacles(frames)
        self._governor.surround(obstacles)

    def _on(self, take: Any, message: Any) -> None:
        take(message)
        self.place()
