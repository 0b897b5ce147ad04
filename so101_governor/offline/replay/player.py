"""Plays messages to a governor as the node would, with a simulated follower where it needs one."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from so101_governor.core.config import Config
from so101_governor.core.decision import Decision, Event, State
from so101_governor.core.governor import Governor
from so101_governor.core.remedies import Remedies
from so101_governor.model.servo import ROS_DRIVER, Servo, SimulatedArm
from so101_governor.offline.readers.recording import Kind, Message, Recording, episodes
from so101_governor.offline.replay.start import with_start
from so101_governor.session.loop import Loop

# A silence is ticked through until this long after every timeout. By then nothing moves.
SETTLING_TIME = 1.0  # s
# A trajectory is played for this long at most after the last command, so that a replay ends.
LONGEST_PLAN = 600.0  # s
# A frame that meets one of these states is rejected as `stopped`.
HELD = (State.STOPPED, State.DISABLED, State.BLOCKED)
PARKED = (State.PARKING, State.PARKED)
# Whoever reads these has a recording, perhaps from LeRobot, and nothing to call.
REMEDIES = Remedies(
    tool_pose="the tool's pose",
    activate="the recorded governor was not active",
    reset="the recorded governor needed a reset",
    engage="have an operator engage the arm",
    no_feedback="the recording has no measured arm at this time; check --measured",
)
MakeGovernor = Callable[[Config], Governor]
GOVERNOR: MakeGovernor = partial(Governor, remedies=REMEDIES)


class Step(NamedTuple):
    """One decision."""

    time: float  # seconds into the episode
    message: Message | None  # what it answers; None for a tick
    decision: Decision
    measured: Sequence[float] | None  # the arm's last positions, recorded or simulated
    warnings: Sequence[str] = ()  # the governor's, at this time


def replay(recording: Recording, relative: bool = False) -> Iterator[Step]:
    """Govern a recording. The simulated follower stands in if it has no measured arm."""
    simulate, messages = not recording.measured, recording.messages()
    if simulate or relative:
        messages = with_start(messages, recording.config, simulate, relative)
    return play(messages, recording.config, simulate, servo=recording.servo)


def play(
    messages: Iterable[Message],
    config: Config,
    simulate: bool,
    make_governor: MakeGovernor = GOVERNOR,
    servo: Servo = ROS_DRIVER,
) -> Iterator[Step]:
    """Yield each episode's start, each frame, and whatever else moves the arm or is an event.

    Each episode gets a new governor, or another guard with the same entries. To `simulate`, a
    follower with this `servo` obeys it. That starts at the first `FEEDBACK`, and ignores the rest.
    """
    for rest in episodes(messages):
        opening = next(rest)
        episode = _Episode(make_governor(config), config, simulate, opening.stamp, servo)
        yield Step(0.0, opening, Decision(), None)
        for message in rest:
            yield from episode.tick_until(message.time)
            if step := episode.take(message):
                yield step
        yield from episode.tick_until(math.inf) if simulate else ()


class _Episode:
    """One governor, with its arm and its clock."""

    def __init__(
        self, governor: Governor, config: Config, simulate: bool, clock: float, servo: Servo
    ) -> None:
        settings = config.settings
        self._governor, self._joints = governor, settings.joints
        self._warnings = getattr(governor, "warnings", list)  # another guard may have none
        self._simulate, self._clock, self._servo = simulate, clock, servo
        self._loop = Loop(governor, lambda: self._now, [self._obey], sense=self._sense)
        self._patience = max(settings.command_timeout, settings.feedback_timeout) + SETTLING_TIME
        self._arm: SimulatedArm | None = None
        self._measured: Sequence[float] | None = None
        self._sensed: Sequence[Event] = ()  # at the simulated arm's last sample, for the next step
        self._now = self._commanded_at = 0.0
        self._planned = False  # a trajectory or parking may be under way
        self._inactive = False
        self._latched: tuple[State, ...] = ()  # `HELD`, `PARKED` or neither

    def tick_until(self, end: float) -> Iterator[Step]:
        """Tick up to `end`. If that is infinite, play what is left of a plan to a simulated arm."""
        quiet_at = self._commanded_at + self._patience if end < math.inf else -math.inf
        while (now := max(self._governor.next_tick, self._now)) < end:
            playing = self._planned and now < self._commanded_at + LONGEST_PLAN
            if now >= quiet_at and not (playing and self._governor.moving):
                if end < math.inf:  # feedback lapses unticked, and needs two samples again
                    self._now = end
                    self._sense()
                return
            self._now = now
            step = self._step(None, self._loop.tick())
            if step.decision.positions is not None or step.decision.events:
                yield step

    def take(self, message: Message) -> Step | None:
        """Hand one message to the governor."""
        kind, self._now, values, names, stamp, label, points = message
        governor, call = self._governor, self._loop.call
        if kind is Kind.FEEDBACK:
            return self._feedback(message)
        if kind is Kind.OTHER_ARM:
            call(governor.other_arm, names, values)
            return None
        if kind is Kind.STATE:
            decision = self._follow(label, *names)
            return self._step(message, decision) if decision else None
        if kind is Kind.ENGAGE:
            return self._step(message, call(governor.engage))
        if kind is Kind.CANCEL:
            return self._step(message, call(governor.cancel_trajectory, names))

        self._sense()
        self._commanded_at = now = self._now
        wall_time = self._clock + now
        if kind is Kind.JOINT:
            decision = governor.joint_command(names, values, stamp, now, wall_time)
        elif kind is Kind.ARRAY:
            decision = governor.array_command(values, now)
        elif kind is Kind.TRAJECTORY:
            decision = governor.trajectory_command(names, points, stamp, now, wall_time)
            self._planned = True
        elif kind is Kind.POSE:
            decision = governor.pose_command(values[:3], values[3:], label, stamp, now, wall_time)
        else:
            decision = governor.gripper_command(values[0], now)
        return self._step(message, self._loop.act(decision, now))

    def _feedback(self, message: Message) -> Step | None:
        if self._simulate:
            if self._arm is None:
                self._arm = SimulatedArm(message.values, message.time, self._servo)
                self._measured = message.values
                for _ in range(2):  # the governor believes a first sample once a second agrees
                    self._governor.feedback(self._joints, message.values, message.time)
            return None
        decision = self._loop.call(self._governor.feedback, message.names, message.values)
        if message.names == self._joints and len(message.values) == len(self._joints):
            self._measured = message.values
        return self._step(message, decision) if decision.events or decision.positions else None

    def _sense(self) -> None:
        """Show the governor the simulated arm."""
        if self._arm and self._now:
            self._measured = self._arm.advance(self._now)
            decision = self._loop.call(self._governor.feedback, self._joints, self._measured)
            self._sensed = decision.events

    def _obey(self, decision: Decision, now: float) -> None:
        if self._arm and decision.positions is not None:
            self._arm.command(decision.positions, now)

    def _step(self, message: Message | None, decision: Decision) -> Step:
        if self._sensed:
            decision.events, self._sensed = [*self._sensed, *decision.events], ()
        return Step(self._now, message, decision, self._measured, self._warnings())

    def _follow(self, state: str, stopped_by: str = "") -> Decision | None:
        """Stop, park, reset, deactivate or activate, as the recorded governor was."""
        governor, call, inactive = self._governor, self._loop.call, state == State.INACTIVE
        latched = next((states for states in (HELD, PARKED) if state in states), ())
        decision = None
        if inactive != self._inactive:
            self._inactive = inactive
            decision = call(governor.deactivate if inactive else governor.activate)
        if latched != self._latched and not inactive:
            self._latched = latched
            stop = partial(governor.stop, by=stopped_by)
            decision = call(stop if latched == HELD else governor.reset)
            if latched == PARKED:
                decision = call(governor.park)
                self._planned, self._commanded_at = True, self._now
        return decision
