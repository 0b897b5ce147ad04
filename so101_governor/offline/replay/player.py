"""Plays messages to a governor as the node would, with a simulated follower where it needs one."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from so101_governor.core.config import Config
from so101_governor.core.decision import Decision, State
from so101_governor.core.governor import Governor
from so101_governor.core.remedies import Remedies
from so101_governor.model.servo import ROS_DRIVER, Servo, SimulatedArm
from so101_governor.offline.readers.recording import Kind, Message, Recording
from so101_governor.offline.replay.start import with_start

TICK_PERIOD = 0.01  # s, as in the node
# A silence is ticked through until this long after every timeout. By then nothing moves.
SETTLING_TIME = 1.0  # s
# A trajectory is played for this long at most after the last command, so that a replay ends.
LONGEST_PLAN = 600.0  # s
# A frame that meets one of these states is rejected as `stopped`.
HELD = (State.STOPPED, State.DISABLED, State.BLOCKED)
PARKED = (State.PARKING, State.PARKED)
# Messages say what the node's would have, where that is of use to someone with a recording.
REMEDIES = Remedies(
    tool_pose="~/tool_pose",
    activate="the recorded node was not active",
    reset="the recorded node was not yet reset",
    engage="call ~/engage",
    no_feedback="the recording has no measured arm at this time; check --measured",
)


class Step(NamedTuple):
    """One decision.

    Attributes:
        time: Seconds from the start of the episode.
        message: What it answers; None for a tick.
        measured: The arm's last positions in radians, recorded or simulated.
    """

    time: float
    message: Message | None
    decision: Decision
    measured: Sequence[float] | None


def replay(
    recording: Recording,
    relative: bool = False,
    make_governor: Callable[[Config], Governor] = Governor,
) -> Iterator[Step]:
    """Govern a recording. The simulated follower stands in if it has no measured arm."""
    simulate = not recording.measured
    messages = recording.messages()
    if simulate or relative:
        messages = with_start(messages, recording.config, simulate, relative)
    return play(messages, recording.config, simulate, make_governor)


def play(
    messages: Iterable[Message],
    config: Config,
    simulate: bool,
    make_governor: Callable[[Config], Governor] = Governor,
    servo: Servo = ROS_DRIVER,
) -> Iterator[Step]:
    """Yield each episode's start, each frame, and whatever else moves the arm or is an event.

    Args:
        messages: They begin with an episode, and each episode gets a new governor.
        config: For the governor.
        simulate: A simulated follower obeys the governor. It starts at an episode's first
            `FEEDBACK`, and later ones are ignored.
        make_governor: Lets another guard with the same entries take its place.
        servo: How fast the simulated follower is.
    """
    episode = None
    for message in messages:
        if message.kind is Kind.EPISODE:
            yield from episode.finish() if episode else ()
            episode = _Episode(make_governor(config), config, simulate, message.stamp, servo)
            yield Step(0.0, message, Decision(), None)
            continue
        assert episode is not None
        if message.time > episode.tick_due:
            yield from episode.tick_until(message.time)
        if step := episode.take(message):
            yield step
    yield from episode.finish() if episode else ()


class _Episode:
    """One governor, with its arm and its timer.

    Attributes:
        tick_due: When the next tick could do anything.
    """

    def __init__(
        self, governor: Governor, config: Config, simulate: bool, clock: float, servo: Servo
    ) -> None:
        settings = config.settings
        self._governor, self._joints = governor, settings.joints
        self._simulate, self._clock, self._servo = simulate, clock, servo
        self._period = 1.0 / settings.output_rate if settings.output_rate else TICK_PERIOD
        # Without `output_rate`, ticks do nothing until the input has been silent for `max_dt`.
        # They start one early, since each moves by the time since the one before.
        early = max(settings.max_dt - TICK_PERIOD, TICK_PERIOD)
        self._pause = 0.0 if settings.output_rate else early
        self._patience = max(settings.command_timeout, settings.feedback_timeout) + SETTLING_TIME
        self._arm: SimulatedArm | None = None
        self._measured: Sequence[float] | None = None
        self._commanded_at = 0.0
        self._planned = False  # a trajectory or parking may be under way
        self._inactive = False
        self._latched: tuple[State, ...] = ()  # `HELD`, `PARKED` or neither
        self.tick_due = self._period

    def tick_until(self, end: float) -> Iterator[Step]:
        """Run the timer up to `end`, which it does not reach."""
        last = min(end, self._commanded_at + self._patience)
        while (now := self.tick_due) < last or (now < end and self._is_playing(now)):
            self.tick_due = now + self._period
            decision = self._obey(self._sense(now), self._governor.tick(now), now)
            if decision.positions is not None or decision.events:
                yield Step(now, None, decision, self._measured)
        self.tick_due = max(self.tick_due, end)
        if now < end and self._arm:  # feedback has lapsed unticked, and needs two samples again
            self._measured = self._arm.advance(end)
            self._governor.feedback(self._joints, self._measured, end)

    def finish(self) -> Iterator[Step]:
        """Play what is left of a trajectory, if there is an arm to follow it."""
        while self._arm and self._is_playing(self.tick_due):
            yield from self.tick_until(self.tick_due + self._period / 2)

    def _is_playing(self, now: float) -> bool:
        return self._planned and now < self._commanded_at + LONGEST_PLAN and self._governor.moving

    def take(self, message: Message) -> Step | None:
        """Hand one message to the governor."""
        kind, now, values, names, stamp, label, points = message
        governor = self._governor
        if kind is Kind.FEEDBACK:
            return self._feedback(message)
        if kind is Kind.STATE or kind is Kind.ENGAGE:
            decision = self._follow(label, now) if kind is Kind.STATE else governor.engage(now)
            return Step(now, message, decision, self._measured) if decision else None
        if kind is Kind.CANCEL:
            cancelled = self._obey(None, governor.cancel_trajectory(names, now), now)
            return Step(now, message, cancelled, self._measured)

        sensed = self._sense(now) if self._arm else None
        if kind is Kind.JOINT:
            decision = governor.joint_command(names, values, stamp, now, self._clock + now)
        elif kind is Kind.ARRAY:
            decision = governor.array_command(values, now)
        elif kind is Kind.TRAJECTORY:
            decision = governor.trajectory_command(names, points, stamp, now, self._clock + now)
            self._planned = True
            self.tick_due = min(self.tick_due, now + self._period)
        elif kind is Kind.POSE:
            wall_time = self._clock + now
            decision = governor.pose_command(values[:3], values[3:], label, stamp, now, wall_time)
        else:
            decision = governor.gripper_command(values[0], now)
        self._commanded_at = now
        if self._pause and kind is not Kind.GRIPPER and not self._planned:
            self.tick_due = now + self._pause
        if self._arm:
            self._obey(sensed, decision, now)
        return Step(now, message, decision, self._measured)

    def _feedback(self, message: Message) -> Step | None:
        if self._simulate:
            if self._arm is None:
                self._arm = SimulatedArm(message.values, message.time, self._servo)
                self._measured = message.values
                self._governor.feedback(self._joints, message.values, message.time)
                self._governor.feedback(self._joints, message.values, message.time)
            return None
        decision = self._governor.feedback(message.names, message.values, message.time)
        if message.names == self._joints and len(message.values) == len(self._joints):
            self._measured = message.values
        if decision.events or decision.positions is not None:
            return Step(message.time, message, decision, self._measured)
        return None

    def _sense(self, now: float) -> Decision | None:
        """Show the governor the simulated arm."""
        if self._arm is None or not now:
            return None
        self._measured = self._arm.advance(now)
        return self._governor.feedback(self._joints, self._measured, now)

    def _obey(self, sensed: Decision | None, decision: Decision, now: float) -> Decision:
        """Send both decisions to the simulated arm, and return the second with all the events."""
        if sensed and sensed.events:
            decision.events = [*sensed.events, *decision.events]
        positions = decision.positions or (sensed.positions if sensed else None)
        if self._arm and positions is not None:
            self._arm.command(positions, now)
        return decision

    def _follow(self, state: str, now: float) -> Decision | None:
        """Stop, park, reset, deactivate or activate, as the recorded governor was."""
        governor, inactive = self._governor, state == State.INACTIVE
        latched = next((states for states in (HELD, PARKED) if state in states), ())
        decision = None
        if inactive != self._inactive:
            self._inactive = inactive
            decision = governor.deactivate(now) if inactive else governor.activate(now)
        if latched != self._latched and not inactive:
            self._latched = latched
            decision = governor.stop(now) if latched == HELD else governor.reset(now)
            if latched == PARKED:
                decision = self._obey(None, governor.park(now), now)
                self._planned, self._commanded_at = True, now
                self.tick_due = min(self.tick_due, now + self._period)
        return decision
