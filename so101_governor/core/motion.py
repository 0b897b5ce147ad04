"""The one writer of the arm's state, and the only way by which a command reaches the controller."""

import math
from collections.abc import Collection, Mapping, Sequence
from operator import sub
from typing import Any

from so101_governor.core.config import Config, Obstacle
from so101_governor.core.decision import Cause, Clamp, Decision, Event, EventKind, caught_up
from so101_governor.core.geometry import clamp
from so101_governor.core.limits import Proposal, propose
from so101_governor.core.monitors.contact import Contacts
from so101_governor.core.monitors.end_stop import EndStop
from so101_governor.core.monitors.feedback import Feedback
from so101_governor.core.monitors.shaking import Shaking
from so101_governor.core.monitors.tracker import NUDGED, SAG
from so101_governor.core.monitors.tracking import Tracking
from so101_governor.core.settings import Settings
from so101_governor.core.state import ArmState, Positions, Target
from so101_governor.core.token_bucket import Ramp, TokenBuckets


class Motion:
    """Takes each step through every limit. Others only read it, and ask its monitors."""

    def __init__(self, config: Config, events: list[Event]) -> None:
        self.events = events  # what has happened since the last decision
        self.home: Sequence[float] = ()  # where the arm lay at the start, once that is known
        self._has_moved = False
        self._begin(config, (), ())

    def forget(self, config: Config) -> None:
        """Start again with nothing but `home` and the last command, in the new coordinates."""
        old, new = self.config.transmission, config.transmission

        def carried(positions: Sequence[float]) -> Sequence[float]:
            if not positions or config.settings.joints != self.settings.joints:
                return ()
            motors = old.to_motor(positions) if old else positions
            return new.to_joint(motors) if new else motors

        self.home = carried(self.home)
        self._begin(config, tuple(carried(self.command)), self.contacts.obstacles)

    def _begin(self, config: Config, command: Positions, obstacles: Sequence[Obstacle]) -> None:
        self.command, self._time = command, -math.inf
        self._velocity = (0.0,) * len(config.settings.joints)
        self.holds = False  # whether the controller can be taken to hold `command` still
        self._unsent = False  # an engage has moved the command away from what the controller holds
        self._whole_step_at = -math.inf
        self.buckets, self._links = (TokenBuckets.full(r, 0.0) for r in _ramps(config.settings))
        self.feedback = Feedback(config)
        self.contacts = Contacts(config, self.events, obstacles)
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
        joints, links = _ramps(self.settings)
        self.buckets = self.buckets.reconfigured(joints, self.settings.max_dt)
        self._links = self._links.reconfigured(links, self.settings.max_dt)
        self.tracking.update(self.command, "the limits have changed")

    @property
    def state(self) -> ArmState:
        """How the arm stands now. In shadow mode it obeys someone else, so no lead is bounded."""
        return self._state(self.feedback.positions, self._shaking.smoothed)

    def _state(self, measured: Positions, shaking: Mapping[int, float], *around: Any) -> ArmState:
        leads = {} if self.settings.shadow else self.tracking.intervals
        arm = self.command, self._velocity, self._time, measured, self.feedback.velocity
        return ArmState(*arm, self.buckets, self._links, leads, shaking, *around)

    def doubt(self, now: float) -> str:
        """Say why our picture of the arm may be wrong, and what to look for; or return ""."""
        if conflict := self._contradiction(now):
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
        ramps = enumerate(self.buckets.ramps)
        self.buckets = self.buckets.on(r.at(None if i in there else 0.0, careful) for i, r in ramps)
        self.command, self._velocity, self._time = tuple(start), (0.0,) * len(start), now
        self._shaking.smoothed = {}

    def step(self, target: Target, repeat: bool = True) -> Decision:
        """Go as far toward `target` as the limits allow. Send no null step, unless `repeat`."""
        self._shaking.update(self.command, target, self.settings.calm_shaking)
        self.tracking.asked(target.beyond or target.wanted or target.goal, self.command, target.now)
        return self._step(target, repeat)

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
        return self._step(Target(command, dt, now, pending=range(len(command))), True)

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
        if self._contradiction(now):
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
        timeout = self.settings.feedback_timeout
        self.contacts.other_arm.expire(now)
        if self.feedback.positions and now - self.feedback.time > timeout:
            self._lose_feedback()
            message = f"no measured position for {timeout:g} s"
            self.events.append(Event(EventKind.FEEDBACK_TIMEOUT, message))

    def rewind(self, now: float) -> None:
        """Start again on a receiver's clock that has gone back to `now`."""
        self._lose_feedback()
        self.buckets, self._links = self.buckets.empty(now), self._links.empty(now)

    def _lose_feedback(self) -> None:
        self.feedback.forget()
        self._watching, self.tracking.doubt = False, ""
        self.tracking.update(self.command, "")

    def _contradiction(self, now: float) -> str:
        if not (self.feedback.conflicts and self.settings.hold_on_doubt):
            return ""
        return self.feedback.contradiction(self.holds and bool(self._watched), now)

    def _track(self, measured: Positions, now: float) -> None:
        """Show the trackers the new sample. A stalled joint that comes free starts slowly."""
        if not self._watching and self._watched not in ((), measured):
            self.holds = False  # a driver restarted meanwhile holds the arm where it found it
        self._watching, self._watched = True, measured
        squeezes = self.contacts.squeezes(self.command, measured)
        if freed := self.tracking.observe(self.command, self.holds, squeezes, now):
            ramps = enumerate(self.buckets.ramps)
            self.buckets = self.buckets.on(r.restarted() if i in freed else r for i, r in ramps)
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

    def _step(self, target: Target, repeat: bool) -> Decision:
        end, clamps = self._propose(target)
        if clamps and self.feedback.positions and not self.settings.shadow:
            self.contacts.commanded(clamps, target.now)
        if not repeat and tuple(end) == self.command:
            return Decision()
        clamps = [*target.clamps, *clamps]
        decision = self._commit(end, target, clamps)
        decision.clamps, decision.asked = clamps, target.wanted or target.goal
        return decision

    def _propose(self, target: Target, backing_off: bool = False) -> Proposal:
        """Ask the limits, which see the measured arm only if it obeys us."""
        measured = () if self.settings.shadow or backing_off else self.feedback.positions
        near, workspace = self.contacts.near(measured or self.command), self.config.workspace
        boxes = self._boxes = workspace.around(self.command, self._boxes) if workspace else ()
        state = self._state(measured, {} if backing_off else self._shaking.smoothed, near, boxes)
        return propose(self.config, state, target)

    def _commit(self, end: Sequence[float], target: Target, clamps: Sequence[Clamp]) -> Decision:
        dt, now, links = target.dt, target.now, self.config.links
        steps = list(map(sub, end, self.command))
        self.buckets = self.buckets.drained(steps, now)
        if self.buckets.ramping:
            self.buckets = self.buckets.ramped(now - self._time, self._arrived(end, target, clamps))
        if links:  # half of what the bucket gains cannot empty it
            little = self.settings.max_linear_velocity * min(dt, now - self._time) / 2
            self._links = self._links.drained([links.travel(self.command, end, little)], now)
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
        together = caught_up(clamps)
        stalled = any(cause is Cause.STALL for _, cause in clamps)  # perhaps far from its goal
        arrived = [together and not (stalled and ramp.careful) for ramp in self.buckets.ramps]
        for i, to in enumerate(() if target.clamps else target.wanted):
            ahead = to - self.command[i]
            arrived[i] |= end[i] == to or (ahead * self._velocity[i] < 0.0 and abs(ahead) <= SAG)
        return [there and i not in target.pending for i, there in enumerate(arrived)]


def _ramps(s: Settings) -> tuple[list[Ramp], list[Ramp]]:
    """Return those of the joints, and that of the links, whose start the joints make slow."""
    joints = [Ramp.up_to(j.max_velocity, s.engage_velocity, s.engage_time) for j in s.by_index]
    return joints, [Ramp.up_to(s.max_linear_velocity, s.max_linear_velocity, 0.0)]
