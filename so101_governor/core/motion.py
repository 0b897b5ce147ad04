"""The one writer of the arm's state, and the only way by which a command reaches the controller."""

import math
from collections.abc import Sequence
from operator import sub

from so101_governor.core.config import Config
from so101_governor.core.decision import (
    PASSING,
    Cause,
    Clamp,
    Decision,
    Event,
    EventKind,
    caught_up,
)
from so101_governor.core.geometry import clamp
from so101_governor.core.limits import LIMITS, propose
from so101_governor.core.monitors.contact import Contacts
from so101_governor.core.monitors.end_stop import EndStop
from so101_governor.core.monitors.feedback import Feedback
from so101_governor.core.monitors.obedience import DISPLACED, Obedience
from so101_governor.core.monitors.shaking import Shaking
from so101_governor.core.monitors.stalls import RELIEF, Stalls
from so101_governor.core.ramp import Ramp
from so101_governor.core.state import ArmState, Positions, Target
from so101_governor.core.token_bucket import TokenBuckets


class Motion:
    """Takes each step through every limit, and keeps the `ArmState` that results.

    Attributes:
        state: For everyone to read.
        home: Where the arm lay at the start; empty until that is known.
        astray: Whether the arm was last seen away from a command that it no longer obeyed.
        feedback, obedience, stalls, end_stop, contacts: The monitors, which others only ask.
    """

    def __init__(self, config: Config, events: list[Event]) -> None:
        self._events = events
        self.home: Sequence[float] = ()
        self.astray = self._has_moved = False
        self._begin(config, ())

    def forget(self, config: Config) -> None:
        """Start again with nothing but `home` and the last command, in the new coordinates."""
        old, new = self._config.transmission, config.transmission

        def carried(positions: Sequence[float]) -> Sequence[float]:
            if not positions or config.settings.joints != self._config.settings.joints:
                return ()
            motors = old.to_motor(positions) if old else positions
            return new.to_joint(motors) if new else motors

        self.home = carried(self.home)
        self._begin(config, tuple(carried(self.state.command)))

    def _begin(self, config: Config, command: Positions) -> None:
        self.feedback = Feedback(config)
        self.obedience = Obedience(config.settings)
        self.end_stop = EndStop()
        self._shaking = Shaking(len(config.settings.joints))
        self._whole_step_at = -math.inf
        self._unsent = False  # an engage has moved the command away from what the controller holds
        self.contacts = Contacts(config, self._events)
        self.stalls = Stalls(config.settings, self._events)
        buckets = TokenBuckets.full(_ramps(config), config.settings.max_dt)
        still = (0.0,) * len(buckets.ramps)
        self.state = ArmState(command, still, -math.inf, False, (), buckets, {})
        self.configure(config)

    def configure(self, config: Config) -> None:
        """Take new limits. The command stays where it is, even if that is now outside them."""
        self._config = config
        self._limits = [limit for kind in LIMITS if (limit := kind(config)).enabled]
        self.feedback.configure(config)
        self.stalls.configure(config.settings)
        self.contacts.configure(config)
        if not config.settings.hold_on_doubt:
            self.obedience = Obedience(config.settings)
        buckets = self.state.buckets.reconfigured(_ramps(config), config.settings.max_dt)
        self.state = self.state._replace(buckets=buckets, proximity=None)
        self._take_verdicts()

    def doubt(self, now: float) -> str:
        """Say why our picture of the arm may be wrong, and what to look for; or return ""."""
        if not self._config.settings.hold_on_doubt:
            return ""
        if conflict := self.feedback.contradiction(self.state.holds, now):
            return (
                f"the measurements contradict each other: {conflict}. Look for a second source of"
                " feedback, or a bad encoder"
            )
        if moved := self.obedience.doubt:
            return (
                f"{moved}. Another controller, a hand or a load has the arm, or the feedback is"
                " not its own; it starts again from where it comes to rest"
            )
        return ""

    # Commands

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
        held = self.state.command if self.state.holds else ()
        self.obedience.restart(start, self.state.measured, now, held)
        self.stalls.restart(self.state.command, start)
        if careful:  # it has nothing to do with what shook before
            self._shaking = Shaking(len(start))
        ramps = [ramp.at(0.0, careful) for ramp in self.state.buckets.ramps]
        for i, wanted in enumerate(() if careful else goal):
            if abs(wanted - start[i]) <= RELIEF:
                ramps[i] = ramps[i].ended()
        self.state = self.state._replace(
            command=tuple(start),
            velocity=(0.0,) * len(start),
            time=now,
            buckets=self.state.buckets.on(ramps),
            caps=self.stalls.caps,
            shaking={},
        )

    def step(self, target: Target) -> Decision:
        """Go as far toward `target` as every limit allows."""
        shaking = self._shaking.smoothed(self._config.settings, self.state, target)
        if shaking != self.state.shaking:
            self.state = self.state._replace(shaking=shaking)
        if self.state.caps and self.stalls.release_if_back(target):
            self._take_verdicts()
            target = target._replace(partial=True)  # or it could end the ramp that has just begun
        return self._step(target)

    def preview(self, target: Target) -> Decision:
        """Say which limits a step toward `target` would meet, and take none toward it."""
        decision = self.stay(target.now) if self._unsent else Decision()
        _, clamps = propose(self._limits, self.state, target)
        decision.clamps, decision.solution = [*target.clamps, *clamps], target.solution
        return decision

    def stay(self, now: float) -> Decision:
        """Send the start of an engage whose first step is left to a tick, which may never come.

        The controller would go on pushing toward an old command that no monitor watches any more.
        """
        dt = self._config.settings.nominal_dt
        return self._step(Target(self.state.command, dt, now, partial=True))

    def hold(self) -> Decision:
        """Repeat the last command. The measured position would throw a moving arm back."""
        return self._decision((), None) if self.state.holds else Decision()

    def release(self) -> None:
        """Note that the controller may come to hold something other than our last command."""
        self.state = self.state._replace(holds=False)

    # The measured arm and the clock

    def observe(self, names: Sequence[str], values: Sequence[float], now: float) -> Decision:
        """Take a measured sample, and ease any joint that is stalled."""
        settings = self._config.settings
        interval = now - self.feedback.time
        believed = self.feedback.update(names, values, now)
        if believed:
            measured, contacts = self.feedback.positions, self.contacts
            contacts.observe(measured, now)
            self.state = self.state._replace(
                measured=measured, measured_velocity=contacts.velocity, proximity=contacts.proximity
            )
        # In shadow mode the arm obeys someone else, so its distance from us says nothing.
        watching = believed and self.state.command and not settings.shadow
        if watching and settings.hold_on_doubt:
            self.obedience.observe(self.state, now)
        if self.doubt(now):
            self.release()
            self.home = self.home if self._has_moved else ()
        else:
            self.home = self.home or self.state.measured
        if not watching:
            return Decision()
        self.stalls.observe(self.state, now)
        self._take_verdicts()
        state = self.state
        self.astray = not state.holds and any(
            abs(state.measured[i] - state.command[i]) > DISPLACED
            for i in {*settings.arm_indices, *state.displaced}
        )
        if not (state.holds and state.caps and (eased := self.stalls.relief(state.command))):
            return Decision()
        dt = clamp(interval, settings.min_dt, settings.max_dt)
        decision = self._step(Target(eased, dt, now, partial=True, relief=True))
        if self.state.command == state.command and {c for _, c in decision.clamps} - PASSING:
            self.stalls.end_relief(state.command)
            self._take_verdicts()
        decision.clamps = ()  # they are for frames
        return decision

    def ease(self, i: int, slack: float, why: str) -> None:
        """Cap joint `i` at `slack` rad past where it stands, as if it had stalled."""
        if self.state.holds and self.state.measured and not self._config.settings.shadow:
            self.stalls.declare(i, self.state, slack, why)
            self._take_verdicts()

    def expire(self, now: float) -> None:
        """Forget a measured arm that has grown too old."""
        timeout = self._config.settings.feedback_timeout
        if self.state.measured and now - self.feedback.time > timeout:
            self._lose_feedback()
            message = f"no measured position for {timeout:g} s"
            self._events.append(Event(EventKind.FEEDBACK_TIMEOUT, message))

    def rewind(self, now: float) -> None:
        """Start again on a receiver's clock that has gone back to `now`."""
        self._lose_feedback()
        self.stalls.restart(self.state.command, self.state.command)
        buckets = self.state.buckets._replace(empty_at=[now] * len(self.state.velocity))
        self.state = self.state._replace(buckets=buckets)

    def _step(self, target: Target) -> Decision:
        obeyed = bool(self.state.measured) and not self._config.settings.shadow
        self.contacts.follow(self.state.measured if obeyed else self.state.command, target.now)
        if self.contacts.proximity is not self.state.proximity:
            self.state = self.state._replace(proximity=self.contacts.proximity)
        end, clamps = propose(self._limits, self.state, target)
        if obeyed and clamps:
            self.contacts.commanded(clamps, target.now)
        if target.quiet and tuple(end) == self.state.command:
            return Decision()
        clamps = [*target.clamps, *clamps]
        self._commit(end, target, clamps)
        return self._decision(clamps, target)

    def _lose_feedback(self) -> None:
        self.feedback.forget()
        self.obedience.restart((), (), -math.inf)
        self.state = self.state._replace(measured=(), holds=False)

    def _commit(self, end: Sequence[float], target: Target, clamps: Sequence[Clamp]) -> None:
        state, dt, now = self.state, target.dt, target.now
        steps = list(map(sub, end, state.command))
        buckets = state.buckets.drained(steps, now)
        if buckets.ramping:
            arrived = caught_up(clamps) and not target.partial
            stalled = any(cause is Cause.STALL for _, cause in clamps)  # perhaps far from its goal
            ends = [arrived and not (stalled and ramp.careful) for ramp in buckets.ramps]
            buckets = buckets.ramped(now - state.time, ends)
        velocity = tuple([step / dt for step in steps])
        if not target.partial:
            self._whole_step_at = now
        elif now - self._whole_step_at < self._config.settings.max_dt:  # the others move on
            velocity = tuple(new or old for new, old in zip(velocity, state.velocity, strict=True))
        self.state = state._replace(
            command=tuple(end), velocity=velocity, time=now, holds=True, buckets=buckets
        )
        self.obedience.commanded(end, target.goal)
        self.end_stop.commanded(self._config.settings, end, target.goal, now)
        self.stalls.commanded()
        self._has_moved = True
        self._unsent = self.astray = False

    def _take_verdicts(self) -> None:
        """Take what the monitors have found. An arm joint that is released starts slowly again."""
        state, caps, displaced = self.state, self.stalls.caps, self.obedience.displaced
        if caps is not state.caps or displaced != state.displaced:
            freed = state.caps.keys() - caps.keys() - {self._config.settings.gripper_index}
            ramps = enumerate(state.buckets.ramps)
            buckets = state.buckets.on(r.restarted() if i in freed else r for i, r in ramps)
            self.state = state._replace(buckets=buckets, caps=caps, displaced=displaced)

    def _decision(self, clamps: Sequence[Clamp], target: Target | None) -> Decision:
        """Return the command in lists of its own, which the caller may do with as it likes."""
        command, transmission = self.state.command, self._config.transmission
        decision = Decision(list(command), None, clamps)
        if not self._config.settings.shadow:
            decision.output = transmission.to_motor(command) if transmission else list(command)
        if target and (solution := target.solution):
            decision.solution = solution._replace(positions=list(solution.positions))
        return decision


def _ramps(config: Config) -> list[Ramp]:
    s = config.settings
    return [Ramp.up_to(j.max_velocity, s.engage_velocity, s.engage_time) for j in s.joint.values()]
