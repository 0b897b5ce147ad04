"""The core's front door: a frame, a measured sample, a tick or a request in, a `Decision` out.

`pipeline.py` has the way of a frame, `supervisor.py` the states, and `motion.py` the step.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from so101_governor.core.config import Config, Contact, Obstacle
from so101_governor.core.decision import Decision, Event, EventKind, Notes, Reason, Rejection, State
from so101_governor.core.errors import ParameterError
from so101_governor.core.geometry import Pose
from so101_governor.core.intake.waypoints import Points
from so101_governor.core.motion import Motion
from so101_governor.core.pipeline import Pipeline
from so101_governor.core.references.parking import Parking
from so101_governor.core.references.playback import Playback
from so101_governor.core.references.trajectory import Progress
from so101_governor.core.remedies import Remedies
from so101_governor.core.supervisor import Interlocks, Supervisor

TICK_RATE = 100.0  # Hz, unless output_rate gives one; ros2_control's usual rate


class Governor:
    """Decides how much of each command an arm may execute. It starts active.

    Every entry takes `now`, the receiver's steady clock in seconds. A `stamp` is the sender's time
    in seconds, or 0 for none; `wall_time` is the receiver's reading of the sender's clock, which
    `synced_clocks` needs if that is not `now`. Send `Decision.output` whenever it is not None.
    `remedies` are the words in which messages tell your operator what to do.
    """

    def __init__(self, config: Config, remedies: Remedies | None = None) -> None:
        self._remedies = remedies or Remedies()
        self._motion = Motion(config, events=[])
        self._interlocks = Interlocks(self._remedies)
        self._supervisor = Supervisor(self._interlocks, self._motion)
        self._pipeline = Pipeline(self._supervisor, self._motion)
        self._now, self._moving = -math.inf, False

    @property
    def config(self) -> Config:
        """The configuration in force."""
        return self._motion.config

    @property
    def state(self) -> State:
        """The state after the last entry."""
        return self._supervisor.state

    @property
    def moving(self) -> bool:
        """Whether a move is unfinished."""
        reference = self._supervisor.reference
        return reference is not None and not reference.finished

    @property
    def tick_period(self) -> float:
        """The seconds between two ticks of a move."""
        return 1.0 / max(self._motion.settings.output_rate or TICK_RATE, 1.0)

    @property
    def next_tick(self) -> float:
        """When `tick` is next needed. Frames that keep coming take their own steps."""
        settings, owner = self._motion.settings, self._supervisor.owner
        since = self._pipeline.ticked_at
        if not self.moving:  # only the timeouts run, and every entry applies those
            return self._now + min(settings.max_dt, settings.feedback_timeout / 2)
        if owner and not (owner.reference.plays_on or settings.output_rate):
            since = max(since, owner.heard_at + settings.max_dt - 2 * self.tick_period)
        return since + self.tick_period

    @property
    def measured(self) -> Sequence[float]:
        """The measured arm in joint space; empty while there is none to believe."""
        return self._motion.feedback.positions

    @property
    def command(self) -> Sequence[float]:
        """The last command, in joint space; empty before the first."""
        return self._motion.command

    @property
    def guard(self) -> Contact | None:
        """The contact guard, among all that stands around the arm."""
        return self._motion.contacts.guard

    @property
    def playbacks(self) -> Sequence[Playback]:
        """The arm's and the gripper's last trajectories."""
        return self._pipeline.trajectory.reference.playbacks

    @property
    def stopped_by(self) -> str:
        """What has latched a stop, or ""."""
        return self._interlocks.stopped_by

    def explain(self) -> str:
        """Say what the arm is doing, and if it will not move, why and what to do."""
        return self._supervisor.explanation

    def notes(self) -> Notes:
        """Return what diagnostics show beside the decisions."""
        owner, ignored = self._supervisor.owner, self._motion.feedback.ignored
        return Notes(owner.source if owner else None, bool(owner and owner.unstamped), ignored)

    def warnings(self) -> list[str]:
        """Return what an operator should know of the arm, beside its state."""
        return list(filter(None, (self._motion.end_stop.warning, *self._motion.contacts.warnings)))

    def tool_pose(self) -> Pose | None:
        """Return the pose at which an engage would start, or None if that is not known."""
        start, kinematics = self._motion.start(), self.config.kinematics
        return kinematics.tool_pose(start) if kinematics and start else None

    def progress(self) -> Progress | None:
        """Return the time left and the tracking error, while a trajectory plays."""
        return self._pipeline.trajectory.reference.progress(self.measured)

    # Commands

    def joint_command(
        self,
        names: Sequence[str],
        positions: Sequence[float],
        stamp: float,
        now: float,
        wall_time: float | None = None,
    ) -> Decision:
        """Govern joint positions that come with their names."""
        self._advance(now)
        source = self._pipeline.joint
        decode = partial(source.decoder.by_name, names, positions, source.near(self.measured, now))
        return self._finish(self._pipeline.frame(source, decode, stamp, now, wall_time), now)

    def array_command(self, positions: Sequence[float], now: float) -> Decision:
        """Govern joint positions in the order of `joints`."""
        self._advance(now)
        source = self._pipeline.array
        decode = partial(source.decoder.in_order, positions, source.near(self.measured, now))
        return self._finish(self._pipeline.frame(source, decode, 0.0, now, None), now)

    def pose_command(
        self,
        position: Sequence[float],
        orientation: Sequence[float],
        frame_id: str,
        stamp: float,
        now: float,
        wall_time: float | None = None,
    ) -> Decision:
        """Govern a pose of the tool: metres, and a quaternion x, y, z, w."""
        self._advance(now)
        source = self._pipeline.pose
        source.hear_pose(now)
        decode = partial(source.decode, position, orientation, frame_id)
        return self._finish(self._pipeline.frame(source, decode, stamp, now, wall_time), now)

    def gripper_command(self, position: float, now: float) -> Decision:
        """Govern the gripper's position, in radians, for the pose input. No other joint moves."""
        self._advance(now)
        return self._finish(self._pipeline.gripper_frame(position, now), now)

    def trajectory_command(
        self,
        names: Sequence[str],
        points: Points,
        stamp: float,
        now: float,
        wall_time: float | None = None,
    ) -> Decision:
        """Judge a trajectory whole, for `tick` to play. It starts at `stamp`, or now if that is 0.

        Each point is `(time_from_start, positions)`, with velocities as a third item if it has any.
        """
        self._advance(now)
        delay = stamp - (now if wall_time is None else wall_time) if stamp else 0.0
        source = self._pipeline.trajectory
        decode = partial(source.decode, names, points, delay, self._motion.state, now)
        return self._finish(self._pipeline.frame(source, decode, 0.0, now, None), now)

    def cancel_trajectory(self, names: Sequence[str], now: float) -> Decision:
        """End whatever trajectory moves one of these joints. They hold their last command."""
        self._pipeline.trajectory.reference.cancel(names)
        return self._answer(now, EventKind.TRAJECTORY, f"cancelled: {', '.join(names)}")

    # The arm and the clock

    def feedback(self, names: Sequence[str], positions: Sequence[float], now: float) -> Decision:
        """Take the measured arm, in the controller's space. It may back a joint off."""
        self._advance(now)
        locks = self._interlocks
        muted = bool(locks.block or not locks.active)
        stopped = bool(locks.hold(self._motion.settings, now))
        return self._finish(self._motion.observe(names, positions, muted, stopped, now), now)

    def other_arm(self, names: Sequence[str], positions: Sequence[float], now: float) -> Decision:
        """Take the measured joints of a second arm, whose base is at `other_arm.*`.

        Their names are ours, or differ from ours by a prefix or a suffix.
        """
        self._advance(now)
        self._motion.contacts.other_arm.update(names, positions, now)
        return self._answer(now)

    def surround(self, obstacles: Sequence[Obstacle]) -> None:
        """Take the things to come to as softly as to the table, in place of any earlier ones."""
        self._motion.contacts.among(obstacles)

    def remember(self, command: Sequence[float], measured: Sequence[float]) -> None:
        """Take an earlier process's last command, and the arm under it, both in joint space.

        The first engage keeps that command on each joint that is still as near to it, so that no
        load sags and no grip loosens.
        """
        self._motion.tracking.remembered = list(zip(command, measured, strict=True))

    def tick(self, now: float) -> Decision:
        """Let time pass: apply the timeouts, and carry an unfinished move on."""
        self._advance(now)
        return self._finish(self._pipeline.tick(now), now)

    # Requests

    def stop(self, now: float, by: str = "") -> Decision:
        """Hold the arm at its last command, until `reset`. `by` names a cause that is no person."""
        return self._latch(by or self._remedies.stop, now, by_operator=not by)

    def ease(self, joint: str, slack: float, why: str, now: float) -> Decision:
        """Take `joint` for stalled, on evidence that only the caller has, such as a hot servo.

        With the next measured samples its command comes back to within `slack` rad of where it
        stands, even during a stop. A command that is that close already is left alone.
        """
        self._advance(now)
        joints = self._motion.settings.joints
        if joint not in joints or not slack >= 0.0:
            raise ParameterError(f"ease takes one of {', '.join(joints)}, and a slack of 0 or more")
        self._motion.tracking.ease(joints.index(joint), self._motion.command, slack, why)
        return self._answer(now)

    def estop(self, pressed: bool, now: float) -> Decision:
        """Take the emergency stop's value. True latches a stop; false only allows a reset."""
        was_pressed, self._interlocks.estop = self._interlocks.estop, pressed
        self._interlocks.estop_heard = True
        if pressed and not was_pressed:
            return self._latch(self._remedies.estop, now)
        return self._answer(now)

    def estop_lost(self, now: float) -> Decision:
        """Take the news that the emergency stop has vanished: with `require_estop`, a stop."""
        heard, self._interlocks.estop_heard = self._interlocks.estop_heard, False
        if heard and self._motion.settings.require_estop:
            return self._latch(f"the loss of {self._remedies.estop}", now)
        return self._answer(now)

    def park(self, now: float) -> Decision:
        """Take the arm slowly to rest, or its park position, and hold it there until `reset`."""
        self._advance(now)
        supervisor, motion = self._supervisor, self._motion
        try:
            if fault := supervisor.fault(now):
                raise Rejection(Reason.STOPPED, f"the arm is {fault[0]}: {fault[1]}")
            # A moving arm lags its command, and starting from the arm would throw it back.
            underway = supervisor.reference and motion.holds
            start = motion.command if underway else supervisor.start((), now)
            pose = self.config.park_pose(motion.settings, start, motion.home or start)
        except (Rejection, ParameterError) as refusal:
            return self._answer(now, EventKind.PARK, str(refusal), refused=True)
        motion.engage(start, now, careful=True)
        way = guard.route(start, pose) if (guard := motion.contacts.guard) else [pose]
        supervisor.parking = Parking(self.config, way, motion.home, motion.state)
        motion.events.append(Event(EventKind.PARK, "parking", by_operator=True))
        return self._finish(replace(motion.stay(now), message="parking"), now)

    def reset(self, now: float) -> Decision:
        """Release a stop, and end parking. Motion resumes through the engage rule."""
        locks, estop = self._interlocks, self._remedies.estop
        silent = self._motion.settings.require_estop and not locks.estop_heard
        if locks.estop or silent:
            message = f"{estop} is " + ("still true; release it first" if locks.estop else "silent")
            return self._answer(now, EventKind.RESET, message, refused=True)
        message = "parking is over" if self._supervisor.parking else "there was no stop to release"
        message, locks.stopped_by = "the stop is released" if locks.stopped_by else message, ""
        self._supervisor.parking = None
        return self._answer(now, EventKind.RESET, message)

    def engage(self, now: float) -> Decision:
        """Let the next frame across a gap, if it agrees with the one that was refused."""
        self._advance(now)
        if gap := self._supervisor.gap:
            self._supervisor.gap = gap._replace(admitted=True)
            return self._answer(now, EventKind.ENGAGE, "the next command will be approached slowly")
        message = f"the arm is not holding for a gap; it is {self.state}: {self.explain()}"
        return self._answer(now, EventKind.ENGAGE, message, refused=True)

    def enable(self, held: bool, now: float) -> Decision:
        """Take a beat of the hold-to-run heartbeat, which is needed from then on."""
        self._advance(now)
        timeout = self._motion.settings.enable_timeout
        self._interlocks.enabled_until = now + timeout if held else -math.inf
        return self._answer(now)

    def block(self, why: str, now: float) -> Decision:
        """Send nothing, because the controller would misread it. An empty `why` lifts that."""
        self._interlocks.block = why
        if why:
            self._motion.holds = False
        return self._answer(now)

    def activate(self, now: float) -> Decision:
        """Allow output."""
        self._interlocks.active = True
        return self._answer(now)

    def deactivate(self, now: float) -> Decision:
        """Send nothing at all. A stop stays latched."""
        self._interlocks.active = False
        self._motion.holds = False
        return self._answer(now)

    def reconfigure(self, config: Config, now: float) -> Decision:
        """Take another configuration. Limits change in place; after anything else it engages."""
        before = self._motion.settings
        if config.settings.needs_restart(before):
            self._start_over(config, "the arm was reconfigured")
        self._motion.configure(config)
        for source in self._pipeline.inputs:
            source.configure(config)
        changes = config.settings.changes(before).items()
        message = ", ".join(f"{name}: {old} -> {new}" for name, (old, new) in changes)
        return self._answer(now, EventKind.PARAMETERS if changes else None, message)

    # Before and after every entry

    def _advance(self, now: float) -> None:
        if now < self._now - self._motion.settings.max_dt:  # a simulator was reset
            self._start_over(self.config, "the clock went back")
            message = f"our clock stepped by {now - self._now:+.3f} s"
            self._motion.events.append(Event(EventKind.CLOCK_STEP, message))
            if self._interlocks.enabled_until < math.inf:
                self._interlocks.enabled_until = -math.inf
        self._now = now
        self._motion.expire(now)
        self._supervisor.expire(now)

    def _start_over(self, config: Config, why: str) -> None:
        if parking := self._supervisor.parking:
            parking.interrupt(why)
        self._supervisor.distrust()
        self._motion.forget(config)
        self._pipeline = Pipeline(self._supervisor, self._motion)

    def _finish(self, decision: Decision, now: float) -> Decision:
        decision.state = self._supervisor.settle(now)
        was_moving, self._moving = self._moving, self.moving
        if self._moving and not was_moving:
            self._pipeline.ticked_at = now  # ticks may be rare while nothing moves
        decision.events = tuple(self._motion.events)
        self._motion.events.clear()
        return decision

    def _latch(self, by: str, now: float, by_operator: bool = True) -> Decision:
        self._interlocks.stopped_by = self._interlocks.stopped_by or by
        hold = self._motion.hold() if self._supervisor.owner or self.moving else Decision()
        hold.message = f"stopped by {by}"
        self._motion.events.append(Event(EventKind.STOP, hold.message, by_operator))
        return self._finish(hold, now)

    def _answer(
        self, now: float, kind: EventKind | None = None, message: str = "", refused: bool = False
    ) -> Decision:
        if kind:
            text = f"refused: {message}" if refused else message
            self._motion.events.append(Event(kind, text, by_operator=True))
        return self._finish(Decision(message=message, refused=refused), now)
