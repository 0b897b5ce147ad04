"""so101.launch.py on the real ros2_control and Feetech driver, with emulated servo buses."""

import contextlib
import json
import math
import re
from itertools import pairwise

import pytest
from real_tools import RealRig, needs
from rig import Arm
from servo_bus import FOLLOWER, FOLLOWER_ZERO, JOINTS, LEADER, ServoBus

from so101_governor.model.parameter_file import format_parameters
from so101_governor.ros.bringup.driver import fixed_zero_tick
from so101_governor.ros.controllers import GRIPPER_ACTIONS
from so101_governor.ros.outputs import DEADBAND

ros2_control = needs(
    "controller_manager",
    "forward_command_controller",
    "joint_state_broadcaster",
    "robot_state_publisher",
)
feetech = needs("feetech_ros2_driver")

TICK = math.tau / 4096  # rad
# The tick at which the sourced driver reads 0 rad, for each joint.
DRIVER_ZERO = [fixed_zero_tick() or zero for zero in FOLLOWER_ZERO]
# Folded on its stops, as an arm is left: lift, elbow and gripper are outside the governor's limits.
PARKED = [2150, 800, 3240, 2700, 2000, 1600]
GRIP = [0.1] * 5 + [0.0]


class Bench:
    """A rig, the buses that a test plugs in, and one launch."""

    def __init__(self, rig, exits):
        self.rig, self._exits = rig, exits
        self.arm = self.launch = self.follower = self.leader = None
        self.arguments = {}

    def file(self, name, text):
        path = self.rig.home / name
        path.write_text(text)
        return path

    def plug_in(self, ticks, calibration=FOLLOWER):
        """Connect a limp follower at these ticks."""
        self.follower = self._exits.enter_context(ServoBus(calibration, ticks))
        file = self.file("follower.json", json.dumps(calibration))
        self.arguments |= {"hardware": "feetech", "port": self.follower.port}
        self.arguments["calibration_file"] = file

    def start(self, follower=None, leader=None, parameters=None, calibration=FOLLOWER, **arguments):
        """Launch with a follower and a leader at these ticks; without them, with the mock."""
        if parameters:
            arguments["params_file"] = self.file("mine.yaml", format_parameters(parameters))
        namespace = f"/{arguments['namespace']}" if "namespace" in arguments else ""
        joints = (parameters or {}).get("joints", JOINTS)
        kind = arguments.get("controller_type", "forward")
        self.arm = Arm(self.rig, namespace, joints, feeds=False, controller_type=kind)
        if follower:
            self.plug_in(follower, calibration)
        if leader:  # it is the only source
            self.rig.node.destroy_publisher(self.arm.publisher("joint_command", None))
            self.leader = self._exits.enter_context(ServoBus(LEADER, leader, torque=True))
            arguments["leader_calibration_file"] = self.file("leader.json", json.dumps(LEADER))
            arguments["leader_port"] = self.leader.port
        self.arguments |= arguments
        return self.launch_again()

    def launch_again(self):
        """Launch with the same arms and arguments, and wait for the follower to report."""
        arm = self.arm

        def missed():
            return "on_init" in self.launch.output

        # The driver's first packets cannot be answered ahead of time, so a busy computer can make
        # it miss one. That is the emulation's fault, and the start is repeated.
        for _ in range(5):
            self.launch = self.rig.launch("so101.launch.py", **self.arguments)
            self.rig.wait(lambda: "active, with" in self.launch.output, "the governor")
            arm.heard_follower = False
            arm.statuses.clear()
            self.rig.wait(lambda: missed() or arm.heard_follower, "the follower")
            if not missed():
                arm.wait_connected()
                return arm
            self.launch.interrupt()
        pytest.fail("the driver timed out in each of five starts")

    def wait_output(self, text, count=1, each=None):
        self.rig.wait(lambda: self.launch.output.count(text) >= count, repr(text), each)

    def wait_exit(self):
        """Return the launch's exit code."""
        self.rig.wait(lambda: self.launch.process.poll() is not None, "the launch to end")
        return self.launch.process.returncode

    def pids(self, executable=r"\w+"):
        started = rf"\[{executable}-\d+\]: process started with pid \[(\d+)\]"
        return list(map(int, re.findall(started, self.launch.output)))

    def wait_goal(self, ticks, each=None):
        """Wait until the goal on the follower's bus is within a tick of `ticks`.

        A gripper action is sent no goal that is within `DEADBAND` of its last.
        """
        throttled = self.arguments.get("gripper_controller_type") in GRIPPER_ACTIONS
        slack = [1] * 5 + [1 + throttled * DEADBAND / TICK]

        def latest():
            return self.follower.goals()[-1].ticks

        def there():
            return all(
                abs(a - b) <= most for a, b, most in zip(latest(), ticks, slack, strict=True)
            )

        self.rig.wait(there, lambda: f"{ticks}: {latest()}", each)

    def wait_writes(self, count, each=None):
        enough = len(self.follower.goals()) + count
        self.rig.wait(lambda: len(self.follower.goals()) >= enough, "the driver", each)

    def follow(self, positions):
        """Command `positions` until the engage is over, and they are on the bus."""
        self.wait_goal(ticks_of(positions), lambda: self.arm.send(positions))
        self.arm.wait_state("following", lambda: self.arm.send(positions))

    def grip(self):
        """Shut the gripper on an object, and return the goals once they have settled."""
        self.follow([0.1] * 5 + [0.6])
        self.rig.wait(lambda: self.arm.measured[5] > 0.55, "the jaw to open")
        self.follower.obstruct(6, jaw := round(DRIVER_ZERO[5] + 0.5 / TICK))

        def settled():
            goals = [goal.ticks for goal in self.follower.goals()[-300:]]
            return goals[0][5] < jaw - 50 and all(ticks == goals[0] for ticks in goals)

        self.rig.wait(settled, "a steady grip", lambda: self.arm.send(GRIP), period=0.04)
        return self.follower.goals()[-1].ticks

    def largest_step(self, since=0.0):
        """Return the most by which one write moved a servo's goal, in radians."""
        goals = self.follower.goals(since)
        return max(distance(a.ticks, b.ticks) for a, b in pairwise(goals)) * TICK


@contextlib.contextmanager
def open_bench():
    with contextlib.ExitStack() as buses, RealRig() as rig:
        yield Bench(rig, buses)


def ticks_of(positions):
    return [zero + p / TICK for p, zero in zip(positions, DRIVER_ZERO, strict=True)]


def distance(a, b):
    return max(abs(x - y) for x, y in zip(a, b, strict=True))
