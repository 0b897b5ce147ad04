"""How far an output may be from the one before it. All positions are in joint space.

A goal has an entry for each joint: its target, STAY, or ANYWHERE if the target is a pose.
"""

import math

from promises.workspace import FULL_TORQUE, ROUNDING, crossed, load_lead, travel

EPSILON = 1e-9
RESTING = 0.15  # rad: a loaded joint rests this far from its command, and resumes from the command
PRESSING = 0.07  # rad: no lighter push is backed off
SLACK = 0.05  # rad: what a joint may be led by, beyond what carries it
BACK_OFF_STEP, STOPPED_SPEED = 0.1, 0.5  # rad, and rad/s in a stop
GIVE_SPEED, LEAST_PUSH = 1.0, 0.035  # rad/s and rad, on the table or another link
BREAKAWAY = 1.4  # times the lead that holds a load, to set it moving
STAY, ANYWHERE = "stay", "anywhere"


def check_speed(times, outputs, velocities, max_dt=0.1, slack=EPSILON):
    """Promise 2 for every pair of outputs, in one pass."""
    for joint, velocity in enumerate(velocities):
        for sign in (1, -1):
            lowest = math.inf
            for time, output in zip(times, outputs, strict=True):
                ahead = sign * output[joint] - velocity * (time - times[0])
                assert ahead - lowest <= velocity * max_dt + slack, f"joint {joint} at {time}"
                lowest = min(lowest, ahead)


def between(value, a, b):
    return a - EPSILON <= value <= b + EPSILON or b - EPSILON <= value <= a + EPSILON


class Steps:
    """Follows the command. Each method checks one kind of output, and then makes it the command."""

    def __init__(self, parameters):
        self.command = None
        self.clamps = ()  # the limits that the last output has named
        self.held = False  # whether the controller is known to have it
        self.lain = None  # while parking: where the arm lay at the start
        self._unramped = set()  # the joints that were at their targets when the engage began
        self.eased = {}  # the joints that have been backed off, and where they stood
        self._easing = set()  # those of them that nothing else has moved since
        self.configure(parameters)

    def configure(self, parameters):
        """Take new limits. Outputs under the old ones say nothing about them."""
        self._parameters = parameters
        self._envelope = None  # when, and the lowest and highest that all outputs so far allow then
        self._ramp = None  # when and where the slow approach began, while it lasts
        self._links_owe = -math.inf  # until when the links' motion so far needs, at their limit

    def follow(self, now, output, goal, measured):
        """An ordinary step from the last command."""
        self._check_step(self.command, output, goal, measured)
        self._check_ramp(now, output, goal)
        self._check_links(now, self.command, output)
        self._envelope = now, *self._narrowed_envelope(now, output)
        self._easing = {i for i in self._easing if output[i] == self.command[i]}
        self.command = output

    def engage(self, now, output, goal, measured, began, arm, wanted):
        """The first output of an engage that `began` with the arm at `arm`, for `wanted`."""
        p = self._parameters
        if arm is not None:
            start = [self._start(i, arm, output[i], measured) for i in range(len(arm))]
        elif self.command is not None:
            start = self.command
        else:  # without feedback, the first command of all is only held to the position limits
            start = list(map(min, map(max, output, p.lows), p.highs))
        for i, name in enumerate(p.joints):
            there = i in wanted and abs(wanted[i] - start[i]) <= RESTING + EPSILON
            (self._unramped.add if there else self._unramped.discard)(i)
            assert abs(output[i] - start[i]) <= self._ramp_speed(i, now - began) * p.max_dt, (
                f"4: {name} engages at {output[i]}, and the arm is at {start[i]}"
            )
        self._check_step(start, output, goal, measured)
        self._check_links(now, start, output)
        self._envelope, self._ramp, self.command = (now, output, output), (began, output), output

    def caught_up(self):
        """End the slow approach."""
        self._ramp = None

    def back_off(self, now, output, measured, dt, stopped):
        """A joint that has stood against its command is backed off, `dt` after the last sample."""
        p = self._parameters
        # One that is found in the same place after a gap in the feedback has stood there meanwhile.
        seconds = p.stall_time / (1 if self.held else 2) - 2 * dt
        most = min(BACK_OFF_STEP, STOPPED_SPEED * dt) if stopped else BACK_OFF_STEP
        moved = [i for i, was in enumerate(self.command) if abs(output[i] - was) > EPSILON]
        jumps = [p.joints[i] for i in moved if abs(output[i] - self.command[i]) > most + EPSILON]
        restarts = jumps and not self.held  # the controller may have lost the old command
        pushes = []
        for i in moved:
            name, at = p.joints[i], measured.steady[i]
            limit = p.max_squeeze if i == p.gripper else min(p.stall_error, PRESSING)
            if limit and (
                i in self._easing
                or abs(at - self.eased.get(i, math.inf)) <= 2 * SLACK
                or measured.has_pushed(i, limit, seconds, now)
            ):
                pushes.append(i)
                self.eased[i] = at
            assert i in pushes or not self.held, f"2: {name} is backed off, and is not blocked"
            assert between(output[i], self.command[i], at), (
                f"2: {name} is backed off away from the arm"
            )
        self._easing.update(pushes)
        if restarts or pushes != moved:
            self.engage(now, output, [STAY] * len(output), measured, now, measured.steady, {})
        else:
            assert not jumps, f"2: {jumps} is backed off in a jump"
            self._check_step(self.command, output, [ANYWHERE] * len(output), None, measured.steady)
            self._envelope = now, *self._narrowed_envelope(now, output)
        self._ramp, self.command = None, output

    def lose_sight(self, measured, now):
        """Note the joints that were pushing when the feedback ended: they may be backed off."""
        for i, at in enumerate(measured.positions or ()):
            if measured.has_pushed(i, PRESSING, self._parameters.stall_time / 2, now):
                self.eased[i] = at

    def carried(self, i, arm):
        """Return the most that joint `i` can be from its command, by a load or a grip."""
        p, side = self._parameters, math.copysign(1.0, self.command[i] - arm[i])
        if i == p.gripper:
            return p.max_squeeze or math.inf
        learnt = p.stall_error * (i in self.eased)  # backing off may have shown another pull
        return max(load_lead(p, arm, i, side), load_lead(p, self.command, i, side), learnt)

    def _check_step(self, start, end, goal, measured, lain=None):
        p, lain = self._parameters, lain or self.lain
        for i, (was, new, target) in enumerate(zip(start, end, goal, strict=True)):
            if -EPSILON <= new - was <= EPSILON:
                continue
            name, way = p.joints[i], 1 if new > was else -1
            toward = target is ANYWHERE or (target is not STAY and between(new, was, target))
            assert toward or self._gives_way(i, was, new, target, measured), (
                f"6: {name} goes from {was} to {new}, and its target is {target}"
            )
            limit = p.highs[i] if way > 0 else p.lows[i]
            limit = way * max(way * limit, way * lain[i]) if lain else limit
            assert way * (new - limit) <= EPSILON, f"5: {name} at {new} is past its limit"
            if measured and measured.positions:
                self._check_lead(i, way, new, measured)
        assert not (name := crossed(p, start, end)), f"5: the step crosses {name}"

    def _gives_way(self, i, was, new, target, measured):
        """Back-off at a contact that the answer names: it lessens a push, and leaves some of it."""
        p, causes = self._parameters, {cause for _, cause in self.clamps}
        if not (p.contact and measured and measured.positions and i != p.gripper):
            return False
        at, slow = measured.positions[i], abs(new - was) <= GIVE_SPEED * p.max_dt + EPSILON
        named = "contact" in causes and (p.joints[i], "push") in self.clamps
        pushes = between(new, was if target is STAY else target, at)
        left = abs(new - at) >= LEAST_PUSH - EPSILON
        return named and pushes and slow and between(new, was, at) and left

    def _check_lead(self, i, way, new, measured):
        p, arm = self._parameters, measured.positions
        lead, where = (
            way * (new - arm[i]) - EPSILON,
            f"{p.joints[i]} at {new}, and the arm at {arm[i]}",
        )
        assert lead <= p.leads[i], f"5: over max_lead ahead: {where}"
        most = max(p.stall_error or math.inf, p.max_squeeze or math.inf if i == p.gripper else 0.0)
        if p.max_lead and lead > most and measured.stands(i):
            assert lead <= min(BREAKAWAY * load_lead(p, arm, i, way), FULL_TORQUE) + SLACK, (
                f"5: it leads a joint that stands: {where}"
            )

    def _check_links(self, now, start, end):
        """Promise 2 for the links: their way takes no longer than the time that there has been."""
        p = self._parameters
        if p.in_space and start != end:
            needs = (travel(p, start, end) - ROUNDING) / p.max_linear_velocity
            owe = max(self._links_owe, now - p.max_dt) + needs
            assert owe <= now + EPSILON, f"2: the links go too fast, from {start} to {end}"
            self._links_owe = owe

    def _narrowed_envelope(self, now, output):
        """Promise 2 against all earlier outputs at once."""
        if self._envelope is None:
            self._envelope = now, self.command, self.command
        p, (then, lows, highs) = self._parameters, self._envelope
        lowest, highest = [], []
        for i, (new, velocity) in enumerate(zip(output, p.velocities, strict=True)):
            spread = velocity * (now - then)
            low, high, budget = lows[i] - spread, highs[i] + spread, velocity * p.max_dt + EPSILON
            assert low - budget <= new <= high + budget, (
                f"2: {p.joints[i]} goes from {self.command[i]} to {new} too fast"
            )
            lowest.append(max(low, new))
            highest.append(min(high, new))
        return lowest, highest

    def _check_ramp(self, now, output, goal):
        """A joint's slow approach ends once it has met its target, or that has passed it."""
        if self._ramp is not None:
            p, (began, start) = self._parameters, self._ramp
            for i, name in enumerate(p.joints):
                most = self._ramp_speed(i, now - began) * (now - began + p.max_dt)
                assert abs(output[i] - start[i]) <= most, f"4: {name} approaches too fast"
                if not isinstance(goal[i], str) and abs(goal[i] - output[i]) <= RESTING:
                    self._unramped.add(i)

    def _ramp_speed(self, i, elapsed):
        p = self._parameters
        share = elapsed / p.engage_time if p.engage_time and i not in self._unramped else 1.0
        speed = p.engage_velocity + share * max(p.velocities[i] - p.engage_velocity, 0.0)
        return min(speed, p.velocities[i]) + EPSILON

    def _start(self, i, arm, new, measured):
        """Where joint `i` engaged from: its last command, as far as that may be carrying it.

        Where the rule leaves a choice, this takes the start that best explains the output.
        """
        p, at = self._parameters, arm[i]
        if self.command is None:
            return at
        lead = self.command[i] - at
        side = math.copysign(1.0, lead)
        most = self.carried(i, arm)
        under_way = self.held and measured and not measured.stands(i)
        rests = abs(lead) <= RESTING + EPSILON or under_way
        last = self.command[i] if rests else at + side * min(abs(lead), most + SLACK)
        last = min(max(last, min(p.lows[i], at)), max(p.highs[i], at))
        pushes = i in self.eased or (abs(lead) > PRESSING and measured and measured.stands(i))
        if abs(lead) < RESTING - EPSILON and not pushes:
            return last
        return min(max(new, min(at, last)), max(at, last))
