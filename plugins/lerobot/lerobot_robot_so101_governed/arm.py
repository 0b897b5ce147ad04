"""One LeRobot follower and its governor: LeRobot's keys and units in, goals on the bus out.

Nothing here is thread-safe, or waits. The `Guard` sees to both.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from lerobot.robots import Robot
from lerobot.robots.utils import ensure_safe_goal_position

from lerobot_robot_so101_governed.bus import Link
from lerobot_robot_so101_governed.health import Alarm, Danger, ServoHealth
from lerobot_robot_so101_governed.terminal import Voice
from so101_governor import (
    Decision,
    Governor,
    GovernorError,
    Loop,
    Reason,
    Remedies,
    Session,
    State,
    Units,
    for_other_arm,
    load_config,
)

# A position older than this is read again, and a goal is sent again: only a new one gives a servo
# that has tripped its torque back. A loop at 30 Hz does both by itself.
FRESH = 0.05  # s
# A move is over once its goals have stood for this long, if only at a limit.
STANDSTILL = 0.5  # s
# A far target is in range up to this far outside the limits. Resting arms and policies overstep.
OVERSTEP = 0.35  # rad
SHORT_OF = 0.15  # rad: a leader at rest lies this far outside its follower's limits
# How far past the measured joint an eased command stays. Drive grows with that distance: at
# LeRobot's usual gain these leave 40 % of it, which carries the arm, and 13 %, which stays cool.
USUAL_GAIN = 16
SLACK = {Danger.OVERLOAD: 0.15, Danger.HEAT: 0.05}  # rad
FOLLOWS = (State.ENGAGING, State.FOLLOWING)


def joints_of(follower: Robot) -> list[str]:
    """Return the motors that take positions. The last is the gripper."""
    return [motor for motor in follower.bus.motors if f"{motor}.pos" in follower.action_features]


def governor_config(follower: Robot, files: Sequence[str], prefix: str = "") -> Any:
    """Return the configuration in `files`, with what LeRobot decides laid over it.

    Of two arms, `other_arm.*` is the right one's base in the left one's frame.
    """
    joints = joints_of(follower)
    decided = {
        "joints": joints,
        "gripper_joint": joints[-1],
        "calibration_file": str(follower.calibration_fpath),
        # LeRobot's calibration takes the place of a ROS driver's zeros and transmissions.
        "zero_tick": 0,
        "apply_transmissions": False,
        # A dataset has one action a frame, so each must be sent whole and at once.
        "output_rate": 0.0,
    }
    config = load_config(decided, file=files)
    if prefix == "right_" and (left := for_other_arm(config)):
        config = load_config(decided | left, file=files)
    for name in ("require_estop", "require_enable"):
        if getattr(config.settings, name):
            raise GovernorError(f"{name} is true, and LeRobot has no such button; set it to false")
    return config


class Arm:
    """Governs one follower.

    Attributes:
        keys: Its action keys, such as `left_gripper.pos`, in the order of `joints`.
        measured: Its last position, in radians.
        watchers: Each is given the joints and that position, as a second arm's governor is.
        underway: Whether it is still on its way to the last action.
    """

    def __init__(
        self,
        follower: Robot,
        prefix: str,
        files: Sequence[str],
        remedies: Remedies,
        clock: Callable[[], float],
        on_decision: Callable[["Arm", Decision], None],
    ) -> None:
        config = governor_config(follower, files, prefix)
        self.follower, self.prefix = follower, prefix
        self.name = f"the {prefix.replace('_', ' ')}arm"
        self.joints = list(config.settings.joints)
        self.keys = [f"{prefix}{joint}.pos" for joint in self.joints]
        self.measured: list[float] = []
        self.watchers: list[Callable[[list[str], list[float]], object]] = []
        self.underway = False
        self.governor = Governor(config, remedies)
        self.session = Session(self.governor)
        self.voice = Voice(prefix.replace("_", " arm: "))
        self.health = ServoHealth(self.joints[-1])
        self.link = Link(follower.bus, self.joints, follower.config.num_read_retries, self._let_go)
        outputs = [self._send, self._note, lambda decision, _: on_decision(self, decision)]
        self.loop = Loop(self.governor, clock, outputs, self.session)
        self._clock, self._settings = clock, config.settings
        self._units = Units(config, "degrees" if follower.config.use_degrees else "normalised")
        # In LeRobot's units: the last action, and the goals that the servos have.
        self._asked: list[Any] = []
        self._sent: list[Any] = []
        self._sensed_at = self._commanded_at = self._written_at = self._advanced_at = -math.inf
        self._gap_since = math.inf
        for warning in config.warnings:
            self.voice.warn(warning)
        if config.settings.shadow:
            self.voice.warn("shadow mode: actions are judged, and none is sent")

    # The measured arm

    def sense(self, max_age: float = FRESH) -> bool:
        """Read the positions, unless they are fresh. Returns whether the servos answer."""
        if not self.link.failing and self._clock() - self._sensed_at < max_age:
            return True
        if found := self.link.positions():
            self.observe({f"{self.prefix}{joint}.pos": at for joint, at in found.items()})
        return bool(found)

    def observe(self, observation: Mapping[str, Any]) -> bool:
        """Take the positions from an observation. Returns whether they are believed."""
        ignored = self.governor.notes().ignored_feedback
        self._sensed_at = self._clock()
        measured = self.measured = self._radians([observation[key] for key in self.keys])
        feedback = self.governor.feedback
        self.loop.call(feedback, self.joints, measured, topic="joint_states", message=measured)
        for watcher in self.watchers:
            watcher(self.joints, measured)
        return self.governor.notes().ignored_feedback == ignored

    def take_over(self) -> None:
        """Go on from the goals that an earlier program left, so that nothing sags or slips."""
        self._sent = list(self.link.goals().values())
        self.governor.remember(self._radians(self._sent), self.measured)

    def lag(self) -> float:
        """Return how far, in radians, the furthest joint but the gripper is from its goal."""
        goals = self._radians(self._goals())[:-1]
        return max(abs(goal - at) for goal, at in zip(goals, self.measured, strict=False))

    def arrived(self) -> bool:
        """Return whether no limit keeps a joint but the gripper far from the last action."""
        pairs = zip(self._radians(self._asked)[:-1], self._radians(self._goals()), strict=False)
        return all(abs(asked - goal) <= SHORT_OF for asked, goal in pairs)

    # Actions

    def command(self, action: Mapping[str, Any], steady_time: float = math.inf) -> Decision:
        """Govern an action. A joint that it leaves out goes on to its goal, or stays.

        A far target that is in range is let in once it has been steady for `steady_time` seconds.
        """
        rest = self._asked if self.underway else self._goals()
        self._asked = [action.get(key, value) for key, value in zip(self.keys, rest, strict=True)]
        wanted, now = self._radians(self._asked), self._clock()
        self._commanded_at = now
        crossing = self.voice.expects_gap = steady_time < math.inf and self._in_range(wanted)
        command = self.governor.array_command
        decision = self.loop.call(command, wanted, topic="array_command", message=wanted)
        at_gap = crossing and decision.reason is Reason.GAP
        self._gap_since = min(self._gap_since, now) if at_gap else math.inf
        if now - self._gap_since >= steady_time:
            self.voice.tell("going slowly to a far target")
            self.decide(self.governor.engage)
        return decision

    def decide(self, request: Callable[[float], Decision]) -> None:
        """Make a request that no operator has asked for, and log it as such."""
        decision = request(now := self._clock())
        decision.events = [event._replace(by_operator=False) for event in decision.events]
        self.loop.act(decision, now)

    def positions(self) -> dict[str, dict[str, float]]:
        """Return what was `asked`, `sent` and `measured`, each as an action."""
        rows = {
            "asked": self._asked or self._goals(),
            "sent": self._goals(),
            "measured": self._units.from_radians(self.measured),
        }
        return {k: dict(zip(self.keys, map(float, row), strict=True)) for k, row in rows.items()}

    # Between actions

    def attend(self) -> None:
        """Measure the arm, carry its move on, and keep its goals fresh."""
        answers, now, settings = self.sense(), self._clock(), self._settings
        # LeRobot's actions never expire, so one that is still under way is renewed in time.
        if answers and self.underway and now - self._commanded_at > settings.command_timeout / 2:
            self.command({})
        # No step is taken unseen, but the governor must notice the silence.
        elif now >= self.governor.next_tick and (
            answers or now - self._sensed_at > settings.feedback_timeout
        ):
            self.loop.tick()
        if answers and self._sent and now - self._written_at > FRESH:
            self._write(self._sent)

    def check_servos(self) -> list[Alarm]:
        """Read the next health register, ease what that helps, and return the new alarms."""
        register = next(self.health.registers)
        alarms = list(self.health.update(register, self.link.poll(register), self._clock()))
        self.session.faults = self.health.warnings()
        gain = getattr(self.follower.config, "position_p_coefficient", USUAL_GAIN)
        for joint, danger, why in alarms:
            # The governor backs a blocked joint off by itself, unless that is turned off. Any
            # other joint under strain carries a load, and easing it would lower the arm.
            hot_grip = danger is Danger.HEAT and joint == self.joints[-1]
            if hot_grip or (danger is Danger.OVERLOAD and not self._settings.stall_error):
                slack = SLACK[danger] * min(USUAL_GAIN / gain, 1.0)
                self.loop.call(self.governor.ease, joint, slack, why)
        return alarms

    def poll(self) -> None:
        """Keep the records going, and tell of new warnings."""
        self.session.poll(self._clock())
        self.voice.standing(self.session.standing_warnings())

    def _let_go(self) -> None:
        """Forget the goals, as the torque goes off. Any goal sent would switch it on again."""
        self._sent = []
        self.loop.call(self.governor.deactivate)
        self.loop.call(self.governor.activate)

    # The loop's outputs

    def _send(self, decision: Decision, now: float) -> None:
        if decision.output is None:
            return
        values = self._units.from_radians(decision.output)
        # LeRobot truncates to ticks, so a round trip through radians could cost one. A joint that
        # no limit touched is passed on as it came.
        for known in filter(None, (self._sent, self._asked)):
            for i, position in enumerate(self._radians(known)):
                if position == decision.output[i]:
                    values[i] = known[i]
        if values != self._sent:
            self._advanced_at = now
        self._write(self._near(values))

    def _note(self, decision: Decision, now: float) -> None:
        """A move outlasts a loss of feedback, and no other hold."""
        if decision.band and decision.reason is not Reason.NO_FEEDBACK:
            self.underway = decision.reason is None
        if decision.state in FOLLOWS:
            advancing = self.link.failing or now - self._advanced_at < STANDSTILL
            self.underway &= self.governor.moving and advancing
        else:
            self.underway &= decision.state in (State.IDLE, State.NO_FEEDBACK)
        self.voice.hear(decision, self.governor.explain())

    def _write(self, values: list[Any]) -> None:
        if self.link.write(dict(zip(self.joints, values, strict=True))):
            self._sent, self._written_at = values, self._clock()

    def _near(self, values: list[Any]) -> list[Any]:
        """Apply LeRobot's own `max_relative_target`."""
        if (most := self.follower.config.max_relative_target) is None:
            return values
        if isinstance(most, dict):
            most = {key.removesuffix(".pos"): step for key, step in most.items()}
        pairs = zip(map(float, values), self._units.from_radians(self.measured), strict=True)
        goals = ensure_safe_goal_position(dict(zip(self.joints, pairs, strict=True)), most)
        return list(goals.values())

    def _in_range(self, positions: Sequence[float]) -> bool:
        limits = zip(self._settings.joint.values(), positions[:-1], strict=False)
        return all(j.min_position - OVERSTEP < at < j.max_position + OVERSTEP for j, at in limits)

    def _goals(self) -> list[Any]:
        return self._sent or self._units.from_radians(self.measured)

    def _radians(self, values: Sequence[Any]) -> list[float]:
        return self._units.to_radians([float(value) for value in values])
