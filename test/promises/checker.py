"""When a governor may move the arm, toward what, and when it must engage first."""

import math

from promises.measured import Measured
from promises.parameters import Parameters
from promises.steps import ANYWHERE, EPSILON, SLACK, STAY, Steps
from promises.trajectories import Trajectories

WRAPPED = 0.7  # rad from a whole turn
FOR_A_JUMP = {"jump", "unsettled"}
FOR_ITS_STAMP = {"stale", "future", "reordered"}
# While one of these limits acts, the arm has not caught up with its target.
ON_THE_WAY = {"engage", "velocity", "lead", "contact", "acceleration", "shaking", "seam"}


class Watched:
    """A `Governor` whose every answer is checked. `parameters` are those that it was given."""

    def __init__(self, governor, parameters):
        self.unwatched = governor
        self.promises = Promises(parameters)

    def __getattr__(self, name):
        check = getattr(self.promises, name, None)
        if not callable(check):
            return getattr(self.unwatched, name)

        def entry(*arguments, **keywords):
            decision = getattr(self.unwatched, name)(*arguments, **keywords)
            check(decision, *arguments, **keywords)
            return decision

        setattr(self, name, entry)
        return entry

    def reconfigure(self, config, now, parameters):
        decision = self.unwatched.reconfigure(config, now)
        self.promises.reconfigure(decision, parameters, now)
        return decision


class Promises:
    """Has a method for each of the governor's entries, which takes the answer and the arguments."""

    def __init__(self, parameters):
        self.parameters = Parameters(parameters)
        self._now = self._ticked_at = self._fed_at = -math.inf
        self._active = True
        self._stopped = self._pressed = self._blocked = self._parked = False
        self._estop_heard = False
        self._sent = None  # the last output, in the controller's space
        self._enabled_until = None  # None until the first heartbeat
        self._forget_the_arm()

    # Commands

    def joint_command(self, decision, names, positions, stamp, now, wall_time=None):
        if self._accepted(decision, "joint", now):
            self._joint_frame(decision, self.parameters.from_leader(names, positions), now)

    def array_command(self, decision, positions, now):
        if self._accepted(decision, "array", now):
            self._joint_frame(decision, list(positions), now)

    def pose_command(self, decision, position, orientation, frame_id, stamp, now, wall_time=None):
        p = self.parameters
        if self._owner == "pose" and now - self._posed_at > p.command_timeout:
            self._target = self._goal = None  # gripper commands do not keep a pose alive
        self._posed_at = now
        if not self._accepted(decision, "pose", now):
            return
        if self._target is None:
            self._engage_from_here(now, must=True)
        elif self._refusals & {*FOR_ITS_STAMP, "jump"} or self._pose_jumps(position, orientation):
            self._engage_from_here(now, must=False)  # a new clock or target, or a clutch
        self._target, self._refusals = (tuple(position), tuple(orientation)), set()
        self._goal = self._with_grip(ANYWHERE)
        self._frame_output(decision, self._goal, now)

    def gripper_command(self, decision, position, now):
        if not self._accepted(decision, "pose", now):
            return
        if self._must_engage or self._refusals & FOR_ITS_STAMP:
            self._engage_from_here(now, must=False)
        self._grip = position
        self._goal = self._with_grip(ANYWHERE if self._goal and ANYWHERE in self._goal else STAY)
        self._frame_output(decision, self._with_grip(STAY), now)

    def trajectory_command(self, decision, names, points, stamp, now, wall_time=None):
        accepted = self._accepted(decision, "trajectory", now)
        p, playing = self.parameters, self._trajectories
        if accepted:
            # Only the first must engage, and none may while the arm plays on undisturbed.
            engages = self._must_engage or self._refusals or playing.joints.isdisjoint(p.arm)
            if engages:
                playing.displaced()
            delay = stamp - (now if wall_time is None else wall_time) if stamp else 0.0
            playing.accept(p, names, points, delay)
            if engages:
                self._engage_from_here(now, False, playing.first)
            if list(names) != [p.gripper_joint]:
                self._refusals = set()
        if self._owner == "trajectory":
            self._goal = playing.goal(p)  # a rejection ends nothing
        if accepted and (output := self._output(decision, decision.band)):
            self._frame_move(decision, output, self._goal, now)

    def cancel_trajectory(self, decision, names, now):
        self._trajectories.cancel(self.parameters, names)
        if self._owner == "trajectory":
            self._goal = self._trajectories.goal(self.parameters)
        self._answered(decision, now)

    # The arm and the clock

    def feedback(self, decision, names, positions, now):
        self._advance(now)
        dt, self._fed_at = min(now - self._fed_at, self.parameters.max_dt), now
        counts = self._measured.take(self.parameters, names, positions, self._steps.command, now)
        self._measured.wanted(self._goal, now)
        self._home = self._home or self._measured.positions
        if self.parameters.hold_on_doubt:
            self._judge_the_arm(decision, now)
        if output := self._output(decision):
            assert counts, "3: a bad reading moves the arm"
            assert self._steps.command, "4: backing off before any command"
            assert not self._strayed, "8: backing off an arm that something else has moved"
            self._trajectories.displaced()
            self._steps.back_off(now, output, self._measured, dt, self._stopped)
            self._steps.held = True

    def tick(self, decision, now):
        self._advance(now)
        p = self.parameters
        if self._owner == "trajectory" and decision.positions is not None:
            self._heard_at = now  # it has the arm for as long as it plays
        elif self._owner == "trajectory" and now > self._ticked_at:
            self._trajectories, self._goal = Trajectories(), None  # and does not start again
        if self._owner == "pose" and self._goal and now - self._posed_at > p.command_timeout:
            self._goal = self._with_grip(STAY)
        self._ticked_at = now
        if output := self._output(decision):
            if any(cause == "push" for _, cause in decision.clamps):
                self._trajectories.displaced()  # no path waits for a joint that presses
            assert self._goal, f"6: motion without a target ({self._hold(now) or 'not held'})"
            self._move(decision, output, self._goal, now)

    # Requests

    def stop(self, decision, now, by=""):
        if output := self._output(decision):
            assert output == self._steps.command, "6: a stop does not hold the last command"
        self._stopped = True
        self._let_go()

    def estop(self, decision, pressed, now):
        self._pressed, self._estop_heard = pressed, True
        (self.stop if pressed else self._answered)(decision, now)

    def estop_lost(self, decision, now):
        stops, self._estop_heard = self.parameters.require_estop and self._estop_heard, False
        (self.stop if stops else self._answered)(decision, now)

    def park(self, decision, now):
        self._advance(now)
        if decision.refused:
            self._answered(decision, now)
        else:
            assert not self._hold(now), f"6: it parks while {self._hold(now)}"
            under_way = self._goal and self._steps.command
            self._let_go()
            self._engage_from_here(now, must=False)
            self._must_engage = not under_way
            self._start(self._output(decision), now)
            self._steps.caught_up()
            self._parked, self._steps.lain = True, self._home
            self._goal = [ANYWHERE] * len(self.parameters.joints)

    def reset(self, decision, now):
        if not (self._pressed or (self.parameters.require_estop and not self._estop_heard)):
            if self._parked:
                self._let_go()
            self._stopped = self._parked = False
        self._answered(decision, now)

    def engage(self, decision, now):
        self._advance(now)
        self._answered(decision, now)

    def enable(self, decision, held, now):
        self._advance(now)
        self._enabled_until = now + self.parameters.enable_timeout if held else -math.inf
        self._answered(decision, now)

    def block(self, decision, why, now):
        self._blocked = bool(why)
        self._steps.held &= not why
        self._answered(decision, now)

    def activate(self, decision, now):
        self._active = True
        self._answered(decision, now)

    def deactivate(self, decision, now):
        self._active = self._steps.held = False
        self._answered(decision, now)

    def reconfigure(self, decision, parameters, now):
        before, self.parameters = self.parameters, Parameters(parameters)
        self._steps.configure(self.parameters)
        self._trajectories.displaced()
        if before.not_live != self.parameters.not_live:
            command = self._steps.command if before.joints == self.parameters.joints else None
            self._forget_the_arm()
            self._steps.command = command and self.parameters.from_controller(self._sent)
        self._answered(decision, now)

    def _answered(self, decision, now):
        assert self._output(decision) is None, "6: a request moves the arm"
        if self._hold(now):
            self._let_go()

    # Who may move the arm

    def _hold(self, now):
        """Say why no input may move the arm, if so."""
        p, until = self.parameters, self._enabled_until
        if not self._active or self._blocked:
            return "inactive or blocked"
        if self._stopped:
            return "stopped"
        if p.require_enable if until is None else now >= until:
            return "not enabled"
        if p.require_estop and not self._estop_heard:
            return "waiting for the emergency stop"
        if p.hold_on_doubt and self._measured.contradicts_itself(now):
            return "measurements contradict each other"
        if p.require_feedback and self._measured.positions is None:
            return "without feedback"
        return ""

    def _judge_the_arm(self, decision, now):
        """Promise 8. Doubt that the feedback gives no reason for is no excuse for an engage."""
        command = self._steps.command
        self._steps.held &= decision.state != "doubt"
        if decision.state == "doubt" and self._owner:
            assert self._measured.may_be_doubted(command, now), "8: doubt without a cause"
            self._let_go()
        steady, before = self._measured.steady, self._strayed
        self._strayed = {i for i in before if not steady or abs(steady[i] - command[i]) > SLACK}
        self._strayed.update(self._measured.strayed(command, self._steps.carried))
        if self._strayed and not before:
            # An engage that has just begun where the arm is now has given up that command already.
            starts = [arm for _, arm, _ in self._engages if self._must_engage]
            if steady not in starts:
                self._let_go()

    def _advance(self, now):
        p, rewound = self.parameters, now < self._now - self.parameters.max_dt
        self._now = now
        if rewound or self._measured.older_than(p.feedback_timeout, now):
            self._steps.lose_sight(self._measured, now)
            self._measured, self._steps.held = Measured(), False
        if rewound and self._enabled_until is not None:
            self._enabled_until = -math.inf
        silent = self._owner and now - self._heard_at > p.command_timeout
        if (self._owner or self._goal) and (rewound or silent or self._hold(now)):
            self._let_go()

    def _let_go(self):
        self._owner = None
        self._heard_at = self._posed_at = -math.inf
        self._target = None  # the owner's last accepted frame; None if the next must engage
        self._refusals = set()  # why its frames have been rejected since
        self._goal = None  # where the arm may go on to between frames
        self._grip = STAY
        self._trajectories = Trajectories()
        self._engages = []  # each engage that has had no output yet: when, and the measured arm
        self._must_engage = True

    def _forget_the_arm(self):
        self._measured, self._steps = Measured(), Steps(self.parameters)
        self._home, self._strayed = None, set()
        self._let_go()

    # One frame

    def _accepted(self, decision, source, now):
        """Check how a frame was counted. Returns whether its output is to be checked."""
        self._advance(now)
        band, reason = decision.band, decision.reason
        assert band == ("rejected" if reason else "clamped" if decision.clamps else "passed"), (
            f"7: counted as {band}, with reason {reason} and clamps {decision.clamps}"
        )
        if source != self._owner and reason in (None, "gap"):  # a source too far off takes over too
            self._let_go()
            self._owner, self._posed_at = source, now
        if source == self._owner:
            self._heard_at = now
        if not reason:
            assert not self._hold(now), f"6: a frame is accepted while {self._hold(now)}"
            assert not self._parked, "6: a frame is accepted while parked"
            self._steps.lain = None
            return not self.parameters.shadow or self._output(decision, band)
        assert decision.output is None, "3: a rejected frame moves the arm"
        if source == self._owner:
            self._refusals.add(reason)
            # With output_rate the accepted frame's own step goes on past its duplicate.
            if not (reason == "duplicate" and self.parameters.output_rate):
                self._goal = None
        return False

    def _joint_frame(self, decision, target, now):
        p, refusals = self.parameters, self._refusals
        assert all(map(math.isfinite, target)), f"5: {target} is accepted"
        target = self._same_angles(target)
        if self._target is None or "gap" in refusals:
            self._engage_from_here(now, self._target is None, enumerate(target))
        else:
            step = max([abs(target[i] - self._target[i]) for i in p.arm], default=0.0)
            is_jump = 0 < p.reject_max_step < step - EPSILON
            assert refusals or not is_jump, f"3: a jump of {step} rad is accepted at once"
            if refusals & FOR_ITS_STAMP or (refusals & FOR_A_JUMP and step > p.reject_min_step):
                self._engage_from_here(
                    now, is_jump, enumerate(target)
                )  # a new clock, or a new target
        self._target, self._goal, self._refusals = target, target, set()
        self._frame_output(decision, target, now)
        if not p.output_rate:
            self._check_transparent(decision, target)

    def _same_angles(self, target):
        """A step of a whole turn is none: take each angle on the turn of the last target."""
        near = self._target or self._measured.positions or target
        same = [at + math.remainder(to - at, math.tau) for to, at in zip(target, near, strict=True)]
        rows = zip(target, same, near, strict=True)
        return [b if abs(a - at) > math.tau - WRAPPED else a for a, b, at in rows]

    def _check_transparent(self, decision, target):
        p, output = self.parameters, self._steps.command
        if decision.band == "passed":
            most = 0.0 if p.exact else EPSILON
            assert math.dist(output, target) <= most, f"1: {target} passed, and {output} was sent"
            return
        assert output != target or not p.exact, "7: an unchanged frame is counted as clamped"
        for name, cause in decision.clamps:
            if cause == "position":
                i = p.joints.index(name)
                assert not p.lows[i] <= target[i] <= p.highs[i], f"1: {name} is within its limits"

    def _pose_jumps(self, position, orientation):
        p, (last_position, last_orientation) = self.parameters, self._target
        dot = sum(a * b for a, b in zip(orientation, last_orientation, strict=True))
        cosine = abs(dot) / math.hypot(*orientation) / math.hypot(*last_orientation)
        turns = cosine < math.cos(p.reject_min_angular_step / 2)
        return turns or math.dist(position, last_position) > p.reject_min_linear_step

    def _with_grip(self, others):
        p = self.parameters
        return [self._grip if i == p.gripper else others for i in range(len(p.joints))]

    def _engage_from_here(self, now, must, wanted=()):
        """Note a documented cause for an engage. Nothing else excuses a step to the arm."""
        self._engages.append((now, self._measured.steady, dict(wanted)))
        self._must_engage |= must

    # One output

    def _frame_output(self, decision, goal, now):
        output = self._output(decision, decision.band)
        assert output or self.parameters.output_rate, "1: an accepted frame is not sent at once"
        if output:
            self._frame_move(decision, output, goal, now)

    def _frame_move(self, decision, output, goal, now):
        if self.parameters.output_rate:
            assert self._engages, "2: with output_rate, a frame moves the arm itself"
            self._start(output, now)
        else:
            self._move(decision, output, goal, now)

    def _output(self, decision, band=None):
        """Return what was sent, in joint space, or None."""
        assert decision.band == band, "7: only frames are counted"
        if decision.output is None:
            return None
        p = self.parameters
        assert self._active, "6: output while inactive"
        assert not self._blocked, "6: output while blocked"
        assert not p.shadow, "6: output in shadow mode"
        assert len(decision.output) == len(p.joints), "5: not the controller's length"
        assert all(map(math.isfinite, decision.output)), "5: not finite"
        self._sent, self._steps.clamps = list(decision.output), decision.clamps
        output = p.from_controller(decision.output)
        assert math.dist(output, decision.positions) <= EPSILON, (
            f"5: the controller is sent {output} in joint space, and not {decision.positions}"
        )
        return output

    def _start(self, output, now):
        """Check the output of an engage that leaves all moving to the ticks."""
        self._step(output, [STAY] * len(output), now)

    def _move(self, decision, output, goal, now):
        self._step(output, goal, now)
        self._trajectories.check(output)
        if ON_THE_WAY.isdisjoint([cause for _, cause in decision.clamps]):
            self._steps.caught_up()

    def _step(self, output, goal, now):
        """Check a step as each kind that it may be. It has to pass as one of them."""
        step = now, output, goal, self._measured
        kinds = [(self._steps.engage, engage) for engage in self._engages]
        if not self._must_engage:
            kinds.insert(0, (self._steps.follow, ()))
        assert kinds, "4: motion without an engage"
        for check, extra in kinds:
            try:
                check(*step, *extra)
                break
            except AssertionError:
                if (check, extra) == kinds[-1]:
                    raise
        self._engages, self._must_engage, self._strayed = [], False, set()
        self._steps.held = True
