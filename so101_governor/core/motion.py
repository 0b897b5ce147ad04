"""The one writer of the arm's state, and the only way by which a command reaches the controller."""

import math
from collections.abc import Collection, Sequence
from operator import sub

from so101_governor.core.config import Config, Obstacle
from so101_governor.core.decision import Cause, Clamp, Decision, Event, EventKind, caught_up
from so101_governor.core.geometry import clamp
from so101_governor.core.interlocks import Interlocks
from so101_governor.core.limits import Limits
from so101_governor.core.limits.limit import Proposal
from so101_governor.core.monitors.contact import Contacts
from so101_governor.core.monitors.end_stop import EndStop
from so101_governor.core.monitors.feedback import Feedback
from so101_governor.core.monitors.shaking import Shaking
from so101_governor.core.monitors.tracker import NUDGED, SAG
from so101_governor.core.monitors.tracking import Tracking
from so101_governor.core.ramp import Ramp
from so101_governor.core.state import ArmState, Positions, Target
from so101_governor.core.token_bucket import TokenBuckets


class Motion:
    """Takes each step through every limit, and keeps the `ArmState` that results.

    Attributes:
        state: For everyone to read.
        home: Where the arm lay at the start; empty until that is known.
        remembered: Each joint's command and position under an earlier process, if known.
        feedback, tracking, end_stop, contacts: The monitors, which others only ask.
    """

    def __init__(self, config: Config, events: list[Event]) -> None:
        self._events = events
        self.home: Sequence[float] = ()
        self._has_moved = False
        self._begin(config, (), ())

    def forget(self, config: Config) -> None:
        """Start again with nothing but `home` and the last command, in the new coordinates."""
        old, new = self._config.transmission, config.transmission

        def carried(positions: Sequence[float]) -> Sequence[float]:
            if not positions or config.settings.joints != self._config.settings.joints:
                return ()
            motors = old.to_motor(positions) if old else positions
            return new.to_joint(motors) if new else motors

        self.home = carried(self.home)
        self._begin(config, tuple(carried(self.state.command)), self.contacts.obstacles)

    def _begin(self, config: Config, command: Positions, obstacles: Sequence[Obstacle]) -> None:
        self.remembered: Sequence[tuple[float, float]] = ()
        self.feedback = Feedback(config)
        self.contacts = Contacts(config, self._events, obstacles)
        self.tracking = Tracking(config, self.feedback, self._events)
        self._watching = False  # whether the trackers have seen the last sample
        self._watched: Positions = ()
        self.end_stop = EndStop()
        self._shaking = Shaking(len(config.settings.joints))
        self._whole_step_at = -math.inf
        self._unsent = False  # an engage has moved the command away from what the controller holds
        buckets = TokenBuckets.full(_ramps(config), config.settings.max_dt)
        still = (0.0,) * len(buckets.ramps)
        links = TokenBuckets.full(_link_ramps(config), config.settings.max_dt)
        self.state = ArmState(command, still, -math.inf, False, (), buckets, links, {})
        self.configure(config)

    def configure(self, config: Config) -> None:
        """Take new limits. The command stays where it is, even if that is now outside them."""
        self._config = config
        self._limits = Limits(config)
        self._boxes: Collection[str] | None = None
        self.feedback.configure(config)
        self.tracking.configure(config)
        self.contacts.configure(config)
        buckets = self.state.buckets.reconfigured(_ramps(config), config.settings.max_dt)
        links = self.state.links.reconfigured(_link_ramps(config), config.settings.max_dt)
        self.state = self.state._replace(buckets=buckets, links=links)
        self.tracking.update(self.state.command, "the limits have changed")
        self._take_leads()

    def doubt(self, now: float) -> str:
        """Say why our picture of the arm may be wrong, and what to look for; or return ""."""
        if not self._config.settings.hold_on_doubt:
            return ""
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
        if self.state.command:
            return self.tracking.start(self.state.command, self.state.holds)
        kept = [
            last if abs(last - at) <= max(SAG, abs(last - was) + NUDGED) else at
            for (last, was), at in zip(self.remembered, self.feedback.steady, strict=False)
        ]
        return self.tracking.start(kept, holds=True)

    def engage(
        self,
        start: Sequence[float],
        now: float,
        goal: Sequence[float] = (),
        careful: bool = False,
    ) -> None:
        """Begin a slow approach from `start`. Nothing is sent until the first step.

        Args:
            start: The new command.
            now: The time.
            goal: Where the joints are wanted, if known. One that is as good as there has no ramp.
            careful: Stay slow until the arm has arrived.
        """
        self._unsent = self.state.holds and tuple(start) != self.state.command
        self.tracking.restart(self.state.command, start, now)
        if careful:  # it has nothing to do with what shook before
            self._shaking = Shaking(len(start))
        ramps = [ramp.at(0.0, careful) for ramp in self.state.buckets.ramps]
        for i, wanted in enumerate(() if careful else goal):
            if abs(wanted - start[i]) <= SAG:
                ramps[i] = ramps[i].ended()
        self.state = self.state._replace(
            command=tuple(start),
            velocity=(0.0,) * len(start),
            time=now,
            buckets=self.state.buckets.on(ramps),
            shaking={},
        )
        self._take_leads()

    def step(self, target: Target, repeat: bool = True) -> Decision:
        """Go as far toward `target` as the limits allow. Send no null step, unless `repeat`."""
        shaking = self._shaking.smoothed(self._config.settings, self.state, target)
        if shaking != self.state.shaking:
            self.state = self.state._replace(shaking=shaking)
        self.tracking.asked(
            target.beyond or target.wanted or target.goal, self.state.command, target.now
        )
        self._take_leads()
        return self._step(target, repeat)

    def preview(self, target: Target) -> Decision:
        """Say which limits a step toward `target` would meet, and take none toward it."""
        decision = self.stay(target.now) if self._unsent else Decision()
        _, clamps = self._propose(self.state, target)
        decision.clamps, decision.asked = [*target.clamps, *clamps], target.wanted or target.goal
        return decision

    def stay(self, now: float) -> Decision:
        """Send the start of an engage whose first step is left to a tick, which may never come.

        The controller would go on pushing toward an old command that no monitor watches any more.
        """
        command, dt = self.state.command, self._config.settings.nominal_dt
        return self._step(Target(command, dt, now, pending=range(len(command))), True)

    def hold(self) -> Decision:
        """Repeat the last command. The measured position would throw a moving arm back."""
        return self._decision((), None) if self.state.holds else Decision()

    def release(self) -> None:
        """Note that the controller may come to hold something other than our last command."""
        self.state = self.state._replace(holds=False)

    # The measured arm and the clock

    def observe(
        self, names: Sequence[str], values: Sequence[float], interlocks: Interlocks, now: float
    ) -> Decision:
        """Take a measured sample, and back off any joint that is blocked."""
        settings, feedback = self._config.settings, self.feedback
        dt = clamp(now - feedback.time, settings.min_dt, settings.max_dt)
        believed = feedback.update(names, values, now)
        if believed:
            measured, velocity = feedback.positions, tuple(feedback.velocity)
            self.contacts.observe(measured, now)
            self.state = self.state._replace(measured=measured, measured_velocity=velocity)
        if self._contradiction(now):
            self._watching = False
            self.home = self.home if self._has_moved else ()
            return Decision()
        self.home = self.home or feedback.steady
        # In shadow mode the arm obeys someone else, so its distance from us says nothing.
        if not (believed and self.state.command) or settings.shadow:
            return Decision()
        self._track(now)
        if self.tracking.doubt or not interlocks.active or interlocks.block:
            return Decision()
        return self._back_off(dt, interlocks.hold_still(settings, now), now)

    def ease(self, i: int, slack: float, why: str) -> None:
        """Cap joint `i` at `slack` rad past where it stands, as if it had stalled."""
        if self.state.command and self.state.measured and not self._config.settings.shadow:
            self.tracking.ease(i, self.state.command, slack, why)
            self._take_leads()

    def expire(self, now: float) -> None:
        """Forget a measured arm that has grown too old."""
        timeout = self._config.settings.feedback_timeout
        self.contacts.expire(now)
        if self.state.measured and now - self.feedback.time > timeout:
            self._lose_feedback()
            message = f"no measured position for {timeout:g} s"
            self._events.append(Event(EventKind.FEEDBACK_TIMEOUT, message))

    def rewind(self, now: float) -> None:
        """Start again on a receiver's clock that has gone back to `now`."""
        self._lose_feedback()
        state = self.state
        self.state = state._replace(buckets=state.buckets.empty(now), links=state.links.empty(now))

    def _contradiction(self, now: float) -> str:
        anchored = self.state.holds and bool(self._watched)
        return self.feedback.contradiction(anchored, now) * self._config.settings.hold_on_doubt

    def _track(self, now: float) -> None:
        """Show the trackers the new sample. A stalled joint that comes free starts slowly."""
        if not self._watching and self._watched not in ((), self.state.measured):
            self.release()  # a driver that was restarted meanwhile holds the arm where it found it
        self._watching, self._watched = True, self.state.measured
        squeezes = self.contacts.squeezes(self.state.command, self.state.measured)
        if freed := self.tracking.observe(self.state.command, self.state.holds, squeezes, now):
            ramps = enumerate(self.state.buckets.ramps)
            buckets = self.state.buckets.on(r.restarted() if i in freed else r for i, r in ramps)
            self.state = self.state._replace(buckets=buckets)
        if self.tracking.doubt:
            self.release()
        self._take_leads()

    def _back_off(self, dt: float, stopped: bool, now: float) -> Decision:
        """Take a step toward the measured arm, which no bound on the push may keep it from."""
        state = self.state
        if not (goal := self.tracking.backed_off(state.command, dt, stopped)):
            return Decision()
        if not state.holds:  # the old command could be a step for whoever holds the arm now
            if not self.tracking.in_place:
                return Decision()
            self.engage(self.start(), now)
            return self.stay(now)
        target = Target(goal, dt, now, pending=range(len(goal)), rest=self.feedback.steady)
        end, _ = self._propose(state._replace(measured=(), shaking={}), target)
        if tuple(end) == state.command:
            return Decision()
        self._commit(end, target, ())
        return self._decision((), None)

    def _step(self, target: Target, repeat: bool) -> Decision:
        end, clamps = self._propose(self.state, target)
        if clamps and self.state.measured and not self._config.settings.shadow:
            self.contacts.commanded(clamps, target.now)
        if not repeat and tuple(end) == self.state.command:
            return Decision()
        clamps = [*target.clamps, *clamps]
        self._commit(end, target, clamps)
        return self._decision(clamps, target)

    def _propose(self, state: ArmState, target: Target) -> Proposal:
        obeyed = state.measured and not self._config.settings.shadow
        near = self.contacts.near(state.measured if obeyed else state.command)
        workspace = self._config.workspace
        boxes = self._boxes = workspace.around(state.command, self._boxes) if workspace else ()
        return self._limits.propose(state._replace(proximity=near, boxes_around=boxes), target)

    def _lose_feedback(self) -> None:
        self.feedback.forget()
        self._watching, self.tracking.doubt = False, ""
        self.tracking.update(self.state.command, "")
        self.state = self.state._replace(measured=(), leads={})

    def _commit(self, end: Sequence[float], target: Target, clamps: Sequence[Clamp]) -> None:
        state, dt, now = self.state, target.dt, target.now
        steps = list(map(sub, end, state.command))
        buckets = state.buckets.drained(steps, now)
        if buckets.ramping:
            buckets = buckets.ramped(now - state.time, _arrived(state, end, target, clamps))
        links = state.links
        if self._config.links:  # half of what the bucket gains cannot empty it
            little = links.ramps[0].speed * min(dt, now - state.time) / 2
            links = links.drained([self._config.links.travel(state.command, end, little)], now)
        velocity = tuple([step / dt for step in steps])
        if not target.pending:
            self._whole_step_at = now
        elif now - self._whole_step_at < self._config.settings.max_dt:  # the others move on
            velocity = tuple(new or old for new, old in zip(velocity, state.velocity, strict=True))
        self.state = state._replace(
            command=tuple(end),
            velocity=velocity,
            time=now,
            holds=True,
            buckets=buckets,
            links=links,
        )
        self.tracking.commanded(end, target.goal)
        self.end_stop.commanded(self._config.settings, end, target.goal, now)
        self._has_moved = True
        self._unsent = False

    def _take_leads(self) -> None:
        leads = self.tracking.intervals
        if leads is not self.state.leads and not self._config.settings.shadow:
            self.state = self.state._replace(leads=leads)

    def _decision(self, clamps: Sequence[Clamp], target: Target | None) -> Decision:
        """Return the command in lists of its own, which the caller may do with as it likes."""
        command, transmission = self.state.command, self._config.transmission
        decision = Decision(list(command), None, clamps)
        if not self._config.settings.shadow:
            decision.output = transmission.to_motor(command) if transmission else list(command)
        if target:
            decision.asked = target.wanted or target.goal
        return decision


def _ramps(config: Config) -> list[Ramp]:
    s = config.settings
    return [Ramp.up_to(j.max_velocity, s.engage_velocity, s.engage_time) for j in s.joint.values()]


def _link_ramps(config: Config) -> list[Ramp]:
    speed = config.settings.max_linear_velocity
    return [Ramp.up_to(speed, speed, 0.0)]  # the joints' own ramps make the start slow


def _arrived(
    state: ArmState, end: Sequence[float], target: Target, clamps: Sequence[Clamp]
) -> list[bool]:
    """Return for each joint whether it has caught up: with all the others, or by itself.

    A source that goes on moving is never met by all joints at once. One joint meets it by getting
    there, or when the source passes it.
    """
    together = caught_up(clamps)
    stalled = any(cause is Cause.STALL for _, cause in clamps)  # perhaps far from its goal
    arrived = [together and not (stalled and ramp.careful) for ramp in state.buckets.ramps]
    for i, wanted in enumerate(() if target.clamps else target.wanted):
        ahead = wanted - state.command[i]
        arrived[i] |= end[i] == wanted or (ahead * state.velocity[i] < 0.0 and abs(ahead) <= SAG)
    return [there and i not in target.pending for i, there in enumerate(arrived)]
