"""The one writer of the arm's state, and the only way by which a command reaches the controller."""

import math
from collections.abc import Collection, Mapping, Sequence
from operator import sub

from so101_governor.core.config import Config
from so101_governor.core.decision import Cause, Clamp, Decision, Event, EventKind, caught_up
from so101_governor.core.geometry import clamp
from so101_governor.core.limits import Proposal, propose
from so101_governor.core.monitors.contact import Contacts
from so101_governor.core.monitors.end_stop import EndStop
from so101_governor.core.monitors.feedback import Feedback
from so101_governor.core.monitors.shaking import Shaking
from so101_governor.core.monitors.tracker import NUDGED, SAG
from so101_governor.core.monitors.tracking import Tracking
from so101_governor.core.state import ArmState, Positions, Proximity, Target
from so101_governor.core.token_bucket import TokenBuckets


class Motion:
    """Takes each step through every limit. Others only read it, and ask its monitors."""

    def __init__(self, config: Config, events: list[Event]) -> None:
        self.events = events  # what has happened since the last decision
        self.home: Sequence[float] = ()  # where the arm lay at the start, once that is known
        self._has_moved = False
        self._begin(config)

    def forget(self, config: Config) -> None:
        """Start again with `home`, the last command and its load, in the new coordinates."""
        old, new = self.config.transmission, config.transmission

        def carried(positions: Sequence[float]) -> Sequence[float]:
            if not positions or config.settings.joints != self.settings.joints:
                return ()
            motors = old.to_motor(positions) if old else positions
            return new.to_joint(motors) if new else motors

        self.home, command = carried(self.home), tuple(carried(self.command))
        obstacles, tracking = self.contacts.obstacles, self.tracking
        self._begin(config, command)
        self.contacts.among(obstacles)
        self.tracking.inherit(tracking)

    def _begin(self, config: Config, command: Positions = ()) -> None:
        self.command, self._time = command, -math.inf
        self._velocity = (0.0,) * len(config.settings.joints)
        self.holds = False  # whether the controller can be taken to hold `command` still
        self._unsent = False  # an engage has moved the command away from what the controller holds
        self._whole_step_at = -math.inf
        self.buckets, self._links = TokenBuckets(len(config.settings.joints)), TokenBuckets(1)
        self.feedback = Feedback(config)
        self.contacts = Contacts(config, self.events)
        self.tracking = Tracking(config, self.feedback, self.events)
        self._watching = False  # whether the trackers have seen the last sample
        self._watched: Positions = ()
        self.end_stop = EndStop()
        self._shaking = Shaking()
        self.configure(config)

    def configure(self, config: Config) -> None:
        """Take new limits. The command stays where it is, even if that is now outside them."""
        self.config, self.settings = config, config.settings
        self._boxes: Collection[str] | None = None
        for monitor in (self.feedback, self.tracking, self.contacts):
            monitor.configure(config)
        s = config.settings
        self.buckets.configure(s, [(s.engage_velocity, j.max_velocity) for j in s.by_index])
        self._links.configure(s, [(s.max_linear_velocity,) * 2])  # the joints make their start slow
        self.tracking.update(self.command, "the limits have changed")

    @property
    def state(self) -> ArmState:
        """How the arm stands now."""
        return self._state(self.feedback.positions, self._shaking.smoothed)

    def _state(
        self, measured: Positions, shaking: Mapping[int, float], near: Proximity | None = None
    ) -> ArmState:
        arm = self.command, self._velocity, self._time, measured, self.feedback.velocity
        limits = self.buckets, self._links, self.tracking.intervals, shaking
        return ArmState._make((*arm, *limits, near, self._boxes or ()))

    def doubt(self, now: float) -> str:
        """Say why our picture of the arm may be wrong, and what to look for; or return ""."""
        if conflict := self.feedback.contradiction(self.holds and bool(self._watched), now):
            return (
                f"the measurements contradict each other: {conflict}. Look for a second source of"
                " feedback, or a bad encoder"
            )
        if moved := self.tracking.doubt:
            return (
                f"{moved}. Another controller, a hand or a load has the arm, or the feedback is"
                " not its own; it starts again from where it comes to rest"
            )
        return ""

    # Commands

    def start(self) -> Sequence[float]:
        """Return where an engage would start; empty if nothing is known of the arm."""
        return self.tracking.start(self.command, self.holds)

    def engage(
        self, start: Sequence[float], now: float, goal: Sequence[float] = (), careful: bool = False
    ) -> None:
        """Begin a slow approach from `start`. Nothing is sent until the first step.

        A joint that is as good as at its `goal` has no ramp. If `careful`, all stay slow until the
        arm has arrived.
        """
        self._unsent = self.holds and tuple(start) != self.command
        self.tracking.restart(self.command, start, now)
        if careful:  # it has nothing to do with what shook before
            self._shaking = Shaking()
        there = {i for i, to in enumerate(goal) if abs(to - start[i]) <= SAG and not careful}
        self.buckets.engage(set(range(len(start))) - there, careful)
        self.command, self._velocity, self._time = tuple(start), (0.0,) * len(start), now
        self._shaking.smoothed = {}

    def step(self, target: Target, repeat: bool = True) -> Decision:
        """Go as far toward `target` as the limits allow. Send no null step, unless `repeat`."""
        self._shaking.update(self.command, target, self.settings.calm_shaking)
        self.tracking.asked(target.beyond or target.wanted or target.goal, self.command, target.now)
        end, clamps = self._propose(target)
        if clamps and self.feedback.positions and not self.settings.shadow:
            self.contacts.commanded(clamps, target.now)
        if not repeat and tuple(end) == self.command:
            return Decision()
        clamps = [*target.clamps, *clamps]
        decision = self._commit(end, target, clamps)
        decision.clamps, decision.asked = clamps, target.wanted or target.goal
        return decision

    def preview(self, target: Target) -> Decision:
        """Say which limits a step toward `target` would meet, and take none toward it."""
        decision = self.stay(target.now) if self._unsent else Decision()
        _, clamps = self._propose(target)
        decision.clamps, decision.asked = [*target.clamps, *clamps], target.wanted or target.goal
        return decision

    def stay(self, now: float) -> Decision:
        """Send the start of an engage whose first step is left to a tick, which may never come.

        The controller would go on pushing toward an old command that no monitor watches any more.
        """
        command, dt = self.command, self.settings.nominal_dt
        return self.step(Target(command, dt, now, pending=range(len(command))))

    def hold(self) -> Decision:
        """Repeat the last command. The measured position would throw a moving arm back."""
        command, transmission = self.command, self.config.transmission
        if not self.holds:
            return Decision()
        output = transmission.to_motor(command) if transmission else list(command)
        return Decision(list(command), None if self.settings.shadow else output)

    # The measured arm and the clock

    def observe(
        self, names: Sequence[str], values: Sequence[float], muted: bool, stopped: bool, now: float
    ) -> Decision:
        """Take a measured sample, and back off any joint that is blocked, unless `muted`."""
        settings, feedback = self.settings, self.feedback
        dt = clamp(now - feedback.time, settings.min_dt, settings.max_dt)
        if believed := feedback.update(names, values, now):
            self.contacts.observe(feedback.positions, now)
        if feedback.contradiction(self.holds and bool(self._watched), now):
            self._watching = False
            self.home = self.home if self._has_moved else ()
            return Decision()
        self.home = self.home or feedback.steady
        # In shadow mode the arm obeys someone else, so its distance from us says nothing.
        if not (believed and self.command) or settings.shadow:
            return Decision()
        self._track(feedback.positions, now)
        if self.tracking.doubt or muted:
            return Decision()
        goal = self.tracking.backed_off(self.command, dt, stopped)
        return self._back_off(goal, dt, now) if goal else Decision()

    def expire(self, now: float) -> None:
        """Forget a measured arm that has grown too old."""
        self.contacts.other_arm.expire(now)
        if self.feedback.expire(now):
            self._watching, self.tracking.doubt = False, ""
            self.tracking.update(self.command, "")
            message = f"no measured position for {self.settings.feedback_timeout:g} s"
            self.events.append(Event(EventKind.FEEDBACK_TIMEOUT, message))

    def _track(self, measured: Positions, now: float) -> None:
        """Show the trackers the new sample. A stalled joint that comes free starts slowly."""
        if not self._watching and self._watched not in ((), measured):
            self.holds = False  # a driver restarted meanwhile holds the arm where it found it
        self._watching, self._watched = True, measured
        squeezes = self.contacts.squeezes(self.command, measured)
        if freed := self.tracking.observe(self.command, self.holds, squeezes, now):
            self.buckets.restart(freed)
        if self.tracking.doubt:
            self.holds = False

    def _back_off(self, goal: Sequence[float], dt: float, now: float) -> Decision:
        """Take a step toward the measured arm, which no bound on the push may keep it from."""
        if not self.holds:  # the old command could be a step for whoever holds the arm now
            if self.tracking.strayed > NUDGED:
                return Decision()
            self.engage(self.start(), now)
            return self.stay(now)
        target = Target(goal, dt, now, pending=range(len(goal)), rest=self.feedback.steady)
        end, _ = self._propose(target, backing_off=True)
        return Decision() if tuple(end) == self.command else self._commit(end, target, ())

    # One step

    def _propose(self, target: Target, backing_off: bool = False) -> Proposal:
        """Ask the limits, which see the measured arm only if it obeys us."""
        measured = () if self.settings.shadow or backing_off else self.feedback.positions
        if workspace := self.config.workspace:
            self._boxes = workspace.around(self.command, self._boxes)
        near = self.contacts.near(measured or self.command)
        state = self._state(measured, {} if backing_off else self._shaking.smoothed, near)
        return propose(self.config, state, target)

    def _commit(self, end: Sequence[float], target: Target, clamps: Sequence[Clamp]) -> Decision:
        dt, now, links = target.dt, target.now, self.config.links
        steps = list(map(sub, end, self.command))
        self.buckets.drain(steps, now)
        if self.buckets.ramps:
            self.buckets.advance(now - self._time, self._arrived(end, target, clamps))
        if links:  # less than the bucket gains cannot empty it, so up to there a bound will do
            little = 0.9 * self.settings.max_linear_velocity * min(dt, now - self._time)
            self._links.drain([links.travel(self.command, end, little)], now)
        velocity = [step / dt for step in steps]
        if not target.pending:
            self._whole_step_at = now
        elif now - self._whole_step_at < self.settings.max_dt:  # the others move on
            velocity = [new or old for new, old in zip(velocity, self._velocity, strict=True)]
        self.command, self._velocity, self._time = tuple(end), tuple(velocity), now
        self.holds, self._has_moved, self._unsent = True, True, False
        self.tracking.commanded(end, target.goal)
        self.end_stop.commanded(self.settings, end, target.goal, now)
        return self.hold()

    def _arrived(self, end: Sequence[float], target: Target, clamps: Sequence[Clamp]) -> list[bool]:
        """Return for each joint whether it has caught up: with all the others, or by itself.

        A source that goes on moving is never met by all joints at once. One joint meets it by
        getting there, or when the source passes it.
        """
        stalled = any(cause is Cause.STALL for _, cause in clamps)  # perhaps far from its goal
        arrived = [caught_up(clamps) and not (stalled and self.buckets.careful)] * len(end)
        for i, to in enumerate(() if target.clamps else target.wanted):
            ahead = to - self.command[i]
            arrived[i] |= end[i] == to or (ahead * self._velocity[i] < 0.0 and abs(ahead) <= SAG)
        return [there and i not in target.pending for i, there in enumerate(arrived)]
