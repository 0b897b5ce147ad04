"""The demo: this process is the leader, and starts a governor and a simulated follower."""

import os
import re
import time
from collections.abc import Callable, Iterable
from threading import Event

import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import PoseStamped
from rclpy.node import Node
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray

from so101_governor.core.decision import Band, State
from so101_governor.core.errors import GovernorError
from so101_governor.core.geometry import Pose
from so101_governor.core.settings import SO101_JOINTS, Settings
from so101_governor.ros.demo.sandbox import Sandbox
from so101_governor.ros.demo.script import RATE, Cue, Scene
from so101_governor.ros.demo.trace import Trace, largest_step, within
from so101_governor.ros.messages import COMMANDS, FEEDBACK, pose_message, stamp_at
from so101_governor.ros.runtime import ros_session

GOVERNOR = "so101_governor"
START_TIME = 60.0  # s; only a broken installation waits this long
COUNT_TIME = 3.0  # s


class Leader(Node):
    """Plays scenes, and watches what the governor makes of them."""

    def __init__(self, trace: Trace, interrupted: Event, check: Callable[[], None]) -> None:
        super().__init__("demo_leader")
        self.trace = trace
        self.values: dict[str, str] = {}  # of the last /diagnostics
        self._warning = ""  # its words about a contact
        self._interrupted = interrupted
        self._check = check
        self._sent = 0
        self._joints = self.create_publisher(JointState, f"{GOVERNOR}/joint_command", 100)
        self._poses = self.create_publisher(PoseStamped, f"{GOVERNOR}/pose_command", 100)
        self.create_subscription(DiagnosticArray, "/diagnostics", self._on_diagnostics, 10)
        self.create_subscription(Float64MultiArray, COMMANDS, self._on_command, 100)
        self.create_subscription(JointState, FEEDBACK, self._on_measured, 100)
        self.create_subscription(PoseStamped, f"{GOVERNOR}/governed_pose", self._on_pose, 100)

    def connect(self) -> None:
        """Wait until the governor is idle, and everyone has found everyone."""

        def ready() -> bool:
            return (
                self.values.get("state") == State.IDLE
                and all(p.get_subscription_count() for p in (self._joints, self._poses))
                and all(self.count_publishers(heard.topic_name) for heard in self.subscriptions)
                and self.count_subscribers(COMMANDS) > 1
            )

        if not self._wait(START_TIME, ready):
            raise GovernorError("the demo's processes did not find each other over loopback DDS")

    def play(self, scene: Scene) -> None:
        """Send a scene's commands on time, and say what became of them."""
        if scene.pause:
            self._wait(Settings.command_timeout + 0.2)
        print(f"{scene.name}: {scene.story}", flush=True)
        before, told = self.values, self.values["last_rejection"]
        begun, wall = time.monotonic(), time.time_ns()
        self.trace.scenes.append((scene.name, begun))
        start = begun
        for cue in scene.cues:
            self._wait(start + cue.time + cue.delay - time.monotonic())
            late = time.monotonic() - (start + cue.time + cue.delay)
            if late > 1 / RATE:  # a pause of this machine is no part of the scene
                start, wall = start + late, wall + round(late * 1e9)
            self._send(cue, wall + round(cue.time * 1e9))
            if self.values["last_rejection"] != told:
                told = self.values["last_rejection"]
                print(f"    the governor says {told.split('; ')[0].split('. ')[0]}", flush=True)
        self._wait(1 / RATE)
        self._summarise(begun, before)

    def final_counts(self) -> dict[str, int]:
        """Return the counts from `/diagnostics`, once they include the last frame."""
        self._wait(COUNT_TIME, lambda: sum(int(self.values[band]) for band in Band) >= self._sent)
        counts = {k: int(v) for k, v in self.values.items() if k.partition(".")[0] in tuple(Band)}
        return {key: n for key, n in counts.items() if "." not in key or (n and key.count(".") < 2)}

    def _send(self, cue: Cue, nanoseconds: int) -> None:
        self._sent += 1
        if isinstance(cue.command, Pose):
            self._poses.publish(pose_message(cue.command, "", stamp_at(nanoseconds)))
            self.trace.hand.append((time.monotonic(), cue.command.position))
        else:
            message = JointState(name=SO101_JOINTS, position=list(map(float, cue.command)))
            message.header.stamp = stamp_at(nanoseconds)
            self._joints.publish(message)
            self.trace.asked.append((time.monotonic(), cue.command))

    def _summarise(self, begun: float, before: dict[str, str]) -> None:
        trace = self.trace
        clamped, rejected = (int(self.values[k]) - int(before[k]) for k in ("clamped", "rejected"))
        unit = "m" if within(trace.hand, begun) else "rad"
        both = (trace.hand, trace.tool) if unit == "m" else (trace.asked, trace.sent)
        asked, sent = (largest_step(within(series, begun)) for series in both)
        sizes = f"asked {asked:.3f} {unit}, sent {sent:.3f} {unit}"
        print(f"    {clamped} clamped, {rejected} rejected; largest step {sizes}", flush=True)

    def _wait(self, seconds: float, done: Callable[[], bool] = lambda: False) -> bool:
        end = time.monotonic() + seconds
        while not done() and (left := end - time.monotonic()) > 0:
            if self._interrupted.is_set():
                raise KeyboardInterrupt
            self._check()
            rclpy.spin_once(self, timeout_sec=min(left, 0.1))
        return done()

    def _on_diagnostics(self, message: DiagnosticArray) -> None:
        self.values = {value.key: value.value for value in message.status[0].values}
        found = re.search(r"\w+ and \w+ are pressed together[^;]*", message.status[0].message)
        if found and found[0] != self._warning:
            self._warning = found[0]
            print(f"    the governor says {self._warning}", flush=True)

    def _on_command(self, message: Float64MultiArray) -> None:
        self.trace.sent.append((time.monotonic(), list(message.data)))

    def _on_measured(self, message: JointState) -> None:
        by_name = dict(zip(message.name, message.position, strict=True))
        self.trace.measured.append((time.monotonic(), [by_name[name] for name in SO101_JOINTS]))

    def _on_pose(self, message: PoseStamped) -> None:
        position = message.pose.position
        self.trace.tool.append((time.monotonic(), (position.x, position.y, position.z)))


def run(trace: Trace, scenes: Iterable[Scene]) -> dict[str, int]:
    """Play `scenes` to the arm that `trace` describes, and fill that in. Returns the counts."""
    starts = [f"start.{name}:={p:.9f}" for name, p in zip(SO101_JOINTS, trace.start, strict=True)]
    starts += [f"obstacle.{SO101_JOINTS[i]}.max:={stop}" for i, stop in trace.stops.items()]
    # A pose takes over at once, and nothing here is worth a record.
    settings = ["pose_priority:=1", "audit_max_bytes:=0", "flight_max_bytes:=0"]
    with Sandbox() as sandbox, (sandbox.home / "output").open("w+") as output:
        os.environ.update(sandbox.environment)
        processes = {}
        for verb, values in (("run", settings), ("sim", starts)):
            words = (word for value in values for word in ("-p", value))
            processes[verb] = sandbox.start([verb, "--ros-args", *words], output)

        def check() -> None:
            for verb, process in processes.items():
                if process.poll() is not None:
                    output.seek(0)
                    raise GovernorError(f"`{verb}` ended early: {output.readlines()[-1:]}")

        print(
            f"A leader (this process), the governor (pid {processes['run'].pid}) and a simulated"
            f" follower (pid {processes['sim'].pid}),\non loopback in ROS domain"
            f" {sandbox.domain}.\n",
            flush=True,
        )
        with ros_session([]) as interrupted:
            leader = Leader(trace, interrupted, check)
            leader.connect()
            for scene in scenes:
                leader.play(scene)
            return leader.final_counts()
