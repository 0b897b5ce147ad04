"""Real governors and followers in their own processes, and a node that talks to them over DDS."""

import contextlib
import json
import os
import time
from unittest import mock

import pytest

rclpy = pytest.importorskip("rclpy", reason="needs ROS 2")

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from geometry_msgs.msg import PoseStamped
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState, GetState
from rcl_interfaces.srv import GetParameters, ListParameters, SetParametersAtomically
from rclpy.executors import SingleThreadedExecutor
from rclpy.parameter import Parameter, parameter_value_to_python
from sensor_msgs.msg import JointState
from std_msgs.msg import Bool, Float64MultiArray
from std_srvs.srv import Trigger
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from so101_governor.core.settings import SO101_JOINTS
from so101_governor.ros.demo.sandbox import Sandbox
from so101_governor.ros.messages import COMMANDS, LATCHED, LATEST, duration, pose_message, stamp_at
from so101_governor.ros.transport import udp_environment

PATIENCE = 30.0  # s; only a failing test waits this long
ZERO = [0.0] * 6
FIELDS = ("positions", "velocities")
# For tests that count exactly. Under the first, a pause of the machine costs no frame; under the
# second it does not end the motion either.
LENIENT = {"feedback_timeout": 60.0, "max_age": 0.0}
STANDING_ARM = {"stall_error": 0.0}  # for feedback that never moves, and is not to be backed off to
UNHURRIED = {**LENIENT, "command_timeout": 60.0}


def trajectory_message(names, points):
    """Points are `(time_from_start, positions)`, and perhaps velocities."""
    message = JointTrajectory(joint_names=list(names))
    for due, *rows in points:
        values = {key: list(map(float, row)) for key, row in zip(FIELDS, rows, strict=False)}
        message.points.append(JointTrajectoryPoint(time_from_start=duration(due), **values))
    return message


class Rig:
    """A domain of its own. `with Rig() as rig:`, or the `rig` fixture.

    Callbacks run only inside `wait`, `stream` and `call`, so tests need no locks.
    """

    def __init__(self):
        self._exits = contextlib.ExitStack()
        self.sandbox = self._exits.enter_context(Sandbox())
        self.home = self.sandbox.home
        self.context = rclpy.Context()
        self._logs = {}
        self._clients = {}
        # We stand in for the bring-up's stack, and listen as it does. What we start must choose
        # its transport itself, and we still send through shared memory to all who offer it.
        with mock.patch.dict(os.environ, udp_environment()):
            self.context.init(args=[], domain_id=self.sandbox.domain, initialize_logging=False)
            self._exits.callback(self.context.shutdown)
            self._executor = SingleThreadedExecutor(context=self.context)
            self.node = self.add_node("rig")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for path in self._logs.values():
            print(f"--- {path.name}\n{path.read_text()[-4000:]}")  # pytest shows it on failure
        self._exits.close()

    def add_node(self, name, **options):
        node = rclpy.create_node(name, context=self.context, enable_rosout=False, **options)
        self._executor.add_node(node)
        self._exits.callback(node.destroy_node)
        return node

    def start(self, verb, parameters=None, *ros_args, namespace="", module="so101_governor"):
        """Start a verb that takes --ros-args, and return its process."""
        arguments = [verb, "--ros-args", *map(str, ros_args)]
        for name, value in (parameters or {}).items():
            arguments += ["-p", f"{name}:={json.dumps(value)}"]
        if namespace:
            arguments += ["-r", f"__ns:={namespace}"]
        path = self.home / f"{verb}-{len(self._logs)}.log"
        with path.open("w") as output:
            process = self.sandbox.start(arguments, output, module)
        self._logs[process] = path
        return process

    def log(self, process):
        return self._logs[process].read_text()

    def governor(self, parameters=None, *ros_args, namespace="", sim=None, ready=True):
        """Start a governor, with a simulated follower if `sim` gives its own parameters ({}).

        Without one, the returned `Arm` publishes `arm.measured` as the feedback. With `ready`,
        wait until the governor is idle and commands flow both ways.
        """
        given = {"joints": SO101_JOINTS, "controller_type": "forward", **(parameters or {})}
        arm = Arm(self, namespace, given["joints"], sim is None, given["controller_type"])
        arm.process = self.start("run", parameters, *ros_args, namespace=namespace)
        if sim is not None:
            shared = {**(parameters or {}), **sim}
            arm.sim = self.start("sim", shared, *ros_args, namespace=namespace)
        if ready:
            with self._released_button(arm):
                arm.wait_ready()
        return arm

    @contextlib.contextmanager
    def _released_button(self, arm):
        """Publish one false on `~/estop`, as from a shell, which ends the wait for a button."""
        shell = self.add_node(f"_shell_{len(self._logs)}")
        shell.create_publisher(Bool, f"{arm.name}/estop", LATEST).publish(Bool(data=False))
        yield
        self._executor.remove_node(shell)
        shell.destroy_node()
        self.meet(arm.name)

    def wait(self, condition, what="", each=None, period=0.02, patience=PATIENCE):
        """Serve callbacks until `condition()` is true, calling `each()` every `period`."""
        due = time.monotonic()
        deadline = due + patience
        while not (result := condition()):
            now = time.monotonic()
            assert now < deadline, f"timed out waiting for {what() if callable(what) else what}"
            if each and now >= due:
                each()
                due = now + period
            self._executor.spin_once(max(0.0, min(due - now if each else 1.0, 0.02)))
        return result

    def stream(self, send, frames, rate=50.0):
        """Call `send(frame)` for each frame, paced at `rate`. A delay is not made up in a burst."""
        due = time.monotonic()
        for frame in frames:
            while (left := due - time.monotonic()) > 0:
                self._executor.spin_once(left)
            send(frame)
            due = max(due + 1 / rate, time.monotonic() + 0.5 / rate)

    def collect(self, kind, topic, qos=1000):
        """Return a list that gathers a topic's messages."""
        messages = []
        self.node.create_subscription(kind, topic, lambda message: messages.append(message), qos)
        return messages

    def meet(self, node):
        """Wait until `node` has discovered all our publishers, subscriptions and clients so far.

        That we have discovered its own says nothing of this, and until then a message or an answer
        is lost. Ours are announced in order, so an answer to a new client vouches for the rest.
        """
        client, asked = self.node.create_client(ListParameters, f"{node}/list_parameters"), []
        self.wait(client.service_is_ready, node)
        self.wait(
            lambda: any(request.done() for request in asked),
            f"{node} to discover us",
            each=lambda: asked.append(client.call_async(ListParameters.Request())),
            period=0.5,
        )

    def call(self, kind, service, **fields):
        if service not in self._clients:
            self._clients[service] = self.node.create_client(kind, service)
            self.meet(service.rpartition("/")[0])
        client = self._clients[service]
        self.wait(client.service_is_ready, service)
        future = client.call_async(kind.Request(**fields))
        self.wait(future.done, f"an answer from {service}")
        return future.result()

    def set_parameters(self, node, values):
        parameters = [Parameter(name, value=v).to_parameter_msg() for name, v in values.items()]
        service = f"{node}/set_parameters_atomically"
        return self.call(SetParametersAtomically, service, parameters=parameters).result


class Arm:
    """The topics and services of one governor.

    Attributes:
        outputs: Each array sent to the controller, as a list.
        output_times: When each was published, by the governor's wall clock.
        statuses: Each `~/status`.
        measured: The follower's positions; without a sim, assign to it (None for silence).
    """

    def __init__(self, rig, namespace, joints, feeds, controller_type="forward"):
        self.rig, self.joints = rig, list(joints)
        self.name = f"{namespace}/so101_governor"
        self.outputs, self.output_times = [], []
        self.measured = [0.0] * len(joints)
        self.heard_follower = False
        self.sent = 0
        self._publishers = {}
        self._met = set()
        node = rig.node
        self._forward = controller_type == "forward"
        kind, topic = Float64MultiArray, COMMANDS
        if not self._forward:
            kind, topic = JointTrajectory, "joint_trajectory_controller/joint_trajectory"
        if controller_type:  # else nobody listens
            self._commands = node.create_subscription(
                kind, f"{namespace}/{topic}", self._on_output, 1000
            )
        self.statuses = rig.collect(DiagnosticStatus, f"{self.name}/status", LATCHED)
        self.diagnostics = rig.collect(DiagnosticArray, "/diagnostics")
        self.publisher("joint_command", JointState)
        if feeds:
            self._feedback = node.create_publisher(JointState, f"{namespace}/joint_states", 10)
            node.create_timer(0.02, self.feed)
        else:
            node.create_subscription(JointState, f"{namespace}/joint_states", self._on_measured, 1)

    def publisher(self, topic, kind, qos=1000):
        if topic not in self._publishers:
            self._publishers[topic] = self.rig.node.create_publisher(
                kind, f"{self.name}/{topic}", qos
            )
        return self._publishers[topic]

    def publish(self, topic, message, stamp=None):
        """Publish on one of the governor's own topics, once it listens.

        A header gets `stamp`, in seconds, or else the time at which it leaves.
        """
        publisher = self.publisher(topic, type(message))
        self.rig.wait(publisher.get_subscription_count, f"a subscriber on {topic}")
        if topic not in self._met:
            self._meet()
        if hasattr(message, "header"):
            message.header.stamp = stamp_at(time.time_ns() if stamp is None else round(stamp * 1e9))
        publisher.publish(message)
        self.sent += topic.endswith("_command")

    def send(self, positions, stamp=None, names=None):
        message = JointState(name=names or self.joints, position=[float(p) for p in positions])
        self.publish("joint_command", message, stamp)

    def send_array(self, positions):
        self.publish("array_command", Float64MultiArray(data=[float(p) for p in positions]))

    def send_pose(self, pose, frame_id="", stamp=None):
        self.publish("pose_command", pose_message(pose, frame_id, stamp_at(0)), stamp)

    def tool_poses(self):
        return self.rig.collect(PoseStamped, f"{self.name}/tool_pose")

    def drive(self, positions, until=None, send=None):
        """Send `positions` at 50 Hz until they go out unchanged, or until `until()`."""
        positions = [float(p) for p in positions]
        seen = len(self.outputs)
        self.rig.wait(
            until or (lambda: self.outputs[seen:][-1:] == [positions]),
            lambda: f"{positions}; last {self.outputs[-1:]}; {self.status.message}",
            each=lambda: (send or self.send)(positions),
        )

    @property
    def status(self):
        return self.statuses[-1] if self.statuses else DiagnosticStatus()

    @property
    def values(self):
        return {value.key: value.value for value in self.status.values}

    @property
    def state(self):
        return self.values.get("state")

    def count(self, key):
        return int(self.values.get(key, 0))

    def wait_connected(self):
        """Wait until we and the governor have discovered each other."""
        output = self._commands.topic_name
        self.rig.wait(lambda: self.rig.node.count_publishers(output), "the governor's output")
        self._meet()
        self.rig.wait(lambda: self.statuses, "the first status")

    def wait_ready(self, state="idle"):
        """Wait until the governor has checked all who listen to its output, and is in `state`."""
        self.wait_connected()
        name, seen = f"{self.name[1:]}: governor", len(self.diagnostics)

        def reported():  # each report follows a look at the graph
            statuses = (array.status[0] for array in self.diagnostics[seen:])
            return any(s.name == name and s.message.startswith(state) for s in statuses)

        self.rig.wait(
            reported, lambda: f"{state}, not {self.status.message} ({self.heard_follower=})"
        )
        self.wait_state(state)

    def wait_state(self, state, each=None):
        self.rig.wait(
            lambda: self.state == state, lambda: f"{state}, not {self.status.message}", each
        )

    def wait_message(self, text, each=None):
        self.rig.wait(
            lambda: text in self.status.message, lambda: f"{text!r} in {self.status.message}", each
        )

    def wait_counted(self):
        """Wait until each frame sent so far is counted."""
        keys = ("passed", "clamped", "rejected", "frames_lost")
        self.rig.wait(
            lambda: sum(map(self.count, keys)) >= self.sent,
            lambda: f"{self.sent} frames in {self.values}",
        )

    def trigger(self, service):
        return self.rig.call(Trigger, f"{self.name}/{service}")

    def transition(self, name):
        """Ask for a transition by id, such as "configure", and return whether it was made."""
        transition = Transition(id=getattr(Transition, f"TRANSITION_{name.upper()}"))
        return self.rig.call(
            ChangeState, f"{self.name}/change_state", transition=transition
        ).success

    def lifecycle(self):
        return self.rig.call(GetState, f"{self.name}/get_state").current_state.label

    def set(self, values):
        return self.rig.set_parameters(self.name, values)

    def get(self, name):
        values = self.rig.call(GetParameters, f"{self.name}/get_parameters", names=[name]).values
        return parameter_value_to_python(values[0]) if values else None

    def _meet(self):
        self.rig.meet(self.name)
        self._met = set(self._publishers)

    def _on_output(self, message, info):
        self.outputs.append(list(message.data if self._forward else message.points[0].positions))
        self.output_times.append(info["source_timestamp"] * 1e-9)

    def _on_measured(self, message):
        by_name = dict(zip(message.name, message.position, strict=True))
        self.measured = [by_name[name] for name in self.joints]
        self.heard_follower = True

    def feed(self):
        """Publish `measured`, as a timer does at 50 Hz."""
        if self.measured is not None:
            positions = [float(p) for p in self.measured]
            self._feedback.publish(JointState(name=self.joints, position=positions))
