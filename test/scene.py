"""A Governor, a follower and a clock, without ROS. Every decision is held to the promises."""

import dataclasses
import math

from promises import JOINTS, Watched

from so101_governor import Governor, load_config
from so101_governor.model.servo import SimulatedArm
from so101_governor.ros.remedies import REMEDIES
from so101_governor.session.tally import Tally

PAN, LIFT, ELBOW, FLEX, ROLL, GRIPPER = range(6)
ZERO = [0.0] * 6
FRAME = 1 / 30
TICK = 0.01
SENDER_CLOCK = 1_700_000_000.0
# For tests that try a speed limit with one large step, which would otherwise be faded in.
UNFADED = {"fade_seams": False}
# For tests of one joint's speed, in round numbers, which the links' speed limit would hide.
JOINT_SPEED = {
    "max_joint_velocity": 3.0,
    "engage_time": 2.0,
    "max_linear_velocity": 3.0,
    "reject_max_linear_step": 0.3,
}
OPEN_LIMITS = {
    f"joint.{name}.{end}": limit
    for name in JOINTS
    for end, limit in (("min_position", -3.3), ("max_position", 3.3))
}


def at(joint, position, base=ZERO):
    """`base`, with one joint somewhere else."""
    return [position if i == joint else p for i, p in enumerate(base)]


_configs = {}


def configured(parameters):
    """`load_config`, remembered: it takes longer than most scenes do."""
    key = repr(parameters)
    if key not in _configs:
        _configs[key] = load_config(parameters)
    return _configs[key]


def rests(positions):
    """Whether an SO-101 lies folded, so that parking would leave it where it is."""
    config = configured({})
    return config.park_pose(config.settings, positions, positions) == list(positions)


class Scene:
    """Ticks and feeds back at 100 Hz, as the node and a controller do.

    Attributes:
        governor: Checked at every entry, also where a test calls it directly.
        follower: "ideal" is wherever it was last told, "servo" is the servo model, and None stays
            at `measured`, which a test may assign.
        obeying: Whether outputs reach the servos. `taken_to` is another controller's move.
        feeding: Whether feedback is sent.
        sag: How far below its command each joint of an ideal follower rests.
    """

    def __init__(
        self, parameters=None, start=ZERO, follower="ideal", feeding=True, config=None, **models
    ):
        """`models` replace the configuration's own, such as its `kinematics` or `workspace`.

        The checker goes by `parameters`. So does the governor, unless it is given a `config`: for
        one made from files, let `parameters` state what the files should imply.
        """
        self.parameters = dict(parameters or {})
        config = dataclasses.replace(config or configured(self.parameters), **models)
        self.governor = Watched(Governor(config, REMEDIES), self.parameters)
        self.joints = self.governor.promises.parameters.joints
        self.tally = Tally()
        self.now = self._due = 100.0
        self.follower, self.feeding = follower, feeding
        self.obeying = True
        self.servos = SimulatedArm(start, self.now)
        self.measured = list(start)
        self.sag = [0.0] * len(start)
        self.outputs, self.times, self.events = [], [], []
        self.steps = []  # how far each output was from the arm
        self.wait(3 * TICK)

    @property
    def state(self):
        return self.governor.state

    @property
    def command(self):
        return self.outputs[-1]

    def wait(self, seconds):
        end = self.now + seconds
        while self._due <= end:
            self.now, self._due = self._due, self._due + TICK
            if self.follower == "servo":
                self.measured = self.servos.advance(self.now)
            if self.feeding:
                self.feed(self.measured)
            self._take(self.governor.tick(self.now))
        self.now = end

    def feed(self, positions, plausible=True):
        decision = self.governor.feedback(self.joints, positions, self.now)
        assert plausible or decision.output is None
        return self._take(decision)

    def send(self, positions, after=FRAME, late=0.0, stamp=None, names=None):
        """Send a joint command `after` seconds, stamped `late` seconds before it arrives."""
        self.wait(after)
        stamp = SENDER_CLOCK + self.now - late if stamp is None else stamp
        names = self.joints if names is None else names
        return self._take(self.governor.joint_command(names, positions, stamp, self.now))

    def send_array(self, positions, after=FRAME):
        self.wait(after)
        return self._take(self.governor.array_command(positions, self.now))

    def send_pose(self, pose, after=FRAME):
        self.wait(after)
        return self._take(self.governor.pose_command(*pose, "", SENDER_CLOCK + self.now, self.now))

    def send_gripper(self, position, after=FRAME):
        self.wait(after)
        return self._take(self.governor.gripper_command(position, self.now))

    def play(self, points, names=None, after=FRAME, late=None):
        """Send a trajectory, which is stamped only if it is to be `late` seconds past its start."""
        self.wait(after)
        wall = SENDER_CLOCK + self.now
        stamp = 0.0 if late is None else wall - late
        names = self.joints if names is None else names
        return self._take(self.governor.trajectory_command(names, points, stamp, self.now, wall))

    def hold(self, positions, seconds, rate=30, **options):
        """Send the same positions for a while, and return the decisions."""
        return [self.send(positions, 1 / rate, **options) for _ in range(round(seconds * rate))]

    def sweep(self, joint, to, speed=1.0):
        """Move one joint of the input evenly from the last command."""
        base = list(self.command)
        count = math.ceil(abs(to - base[joint]) / speed / FRAME)
        steps = (base[joint] + (to - base[joint]) * k / count for k in range(1, count + 1))
        return [self.send(at(joint, position, base)) for position in steps]

    def taken_to(self, joint, to, speed, leader=None):
        """Have another controller move one joint, while the `leader` sends the same positions."""
        self.obeying, base = False, list(self.measured)
        count = math.ceil(abs(to - base[joint]) / speed / FRAME)
        for k in range(1, count + 1):
            position = base[joint] + (to - base[joint]) * k / count
            self.servos.command(at(joint, position, base), self.now)
            self.send(leader) if leader else self.wait(FRAME)

    def engaged(self):
        """Follow a source that is where the arm is."""
        self.hold(list(self.measured), 0.2)
        assert self.state == "following"
        return self

    def request(self, name, *arguments):
        return self._take(getattr(self.governor, name)(*arguments, self.now))

    def change(self, parameters):
        self.parameters |= parameters
        config = configured(self.parameters)
        return self._take(self.governor.reconfigure(config, self.now, self.parameters))

    def happened(self, kind):
        return [event.message for event in self.events if event.kind == kind]

    def _take(self, decision):
        self.tally.add(decision)
        self.events += decision.events
        if decision.output is not None:
            self.outputs.append(list(decision.output))
            self.times.append(self.now)
            self.steps.append(
                max(abs(a - b) for a, b in zip(decision.output, self.measured, strict=True))
            )
            if self.obeying:
                self.servos.command(decision.output, self.now)
            if self.follower == "ideal":
                self.measured = [p - sag for p, sag in zip(decision.output, self.sag, strict=True)]
        return decision


def reasons(decisions):
    return [decision.reason for decision in decisions]


def bands(decisions):
    return {decision.band for decision in decisions}
