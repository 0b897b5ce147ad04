"""How far an output may be from the one before it. All positions are in joint space.

A goal has an entry for each joint: its target, STAY, or ANYWHERE if the target is a pose.
"""

import math

from promises.measured import STANDING
from promises.workspace import crossed

EPSILON = 1e-9
RESTING = 0.15  # rad: a loaded joint rests this far from its command, and resumes from the command
GRIP = 0.22  # rad
RELIEF_STEP = 0.1  # rad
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
        self.doubted = False  # whether the arm has ever been, after which stalls are found sooner
        self.lain = None  # while parking: where the arm lay at the start
        self._unramped = set()  # the joints that were at their targets when the engage began
        self._eased = {}  # the joints that stall relief has moved, and where they stood
        self._easing = set()  # those of them that nothing else has moved since
        self.configure(parameters)

    def configure(self, parameters):
        """Take new limits. Outputs under the old ones say nothing about them."""
        self._parameters = parameters
        self._envelope = None  # when, and the lowest and highest that all outputs so far allow then
        self._ramp = None  # when and where the slow approach began, while it lasts

    def follow(self, now, output, goal, measured):
        """An ordinary step from the last command."""
        self._check_step(self.command, output, goal, measured)
        self._check_ramp(now, output)
        self._envelope = now, *self._narrowed_envelope(now, output)
        self._easing = {i for i in self._easing if output[i] == self.command[i]}
        self.command = output

    def engage(self, now, output, goal, measured, began, arm, wanted):
        """The first output of an engage that `began` with the arm at `arm`, for `wanted`."""
        p = self._parameters
        if arm is not None:
            start = [self._start(i, at, output[i]) for i, at in enumerate(arm)]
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
        self._envelope, self._ramp, self.command = (now, output, output), (began, output), output

    def caught_up(self):
        """End the slow approach."""
        self._ramp = None

    def relieve(self, now, output, measured):
        """Stall relief: a joint that has stood far from its command is eased toward the arm."""
        p = self._parameters
        for i, (was, new) in enumerate(zip(self.command, output, strict=True)):
            if abs(new - was) > EPSILON:
                name, at = p.joints[i], measured.positions[i]
                error = p.max_squeeze if i == p.gripper else p.stall_error
                load = min(error, GRIP if i == p.gripper else RESTING)
                stalled = error and (
                    i in self._easing
                    or abs(at - self._eased.get(i, math.inf)) <= 2 * STANDING
                    or measured.has_stalled(i, load if self.doubted else error, p.stall_time, now)
                    or (p.load_time and measured.has_pushed(i, load - 0.01, p.load_time, now))
                )
                assert stalled, f"2: {name} is eased from {was} to {new}, and has not stalled"
                assert between(new, was, at), f"2: {name} is eased away from the arm"
                assert abs(new - was) <= RELIEF_STEP + EPSILON, f"2: {name} is eased in a jump"
                self._eased[i] = at
                self._easing.add(i)
        self._check_step(self.command, output, [ANYWHERE] * len(output), None)
        self._envelope = now, *self._narrowed_envelope(now, output)
        self._ramp, self.command = None, output

    def _check_step(self, start, end, goal, measured):
        p = self._parameters
        for i, (was, new, target) in enumerate(zip(start, end, goal, strict=True)):
            if -EPSILON <= new - was <= EPSILON:
                continue
            name, way = p.joints[i], 1 if new > was else -1
            assert target is ANYWHERE or (target is not STAY and between(new, was, target)), (
                f"6: {name} goes from {was} to {new}, and its target is {target}"
            )
            limit = p.highs[i] if way > 0 else p.lows[i]
            limit = way * max(way * limit, way * self.lain[i]) if self.lain else limit
            assert way * (new - limit) <= EPSILON, f"5: {name} at {new} is past its limit"
            assert measured is None or way * (new - measured[i]) <= p.leads[i] + EPSILON, (
                f"5: {name} at {new} is over max_lead ahead of the arm at {measured[i]}"
            )
        assert not (name := crossed(p, start, end)), f"5: the step crosses {name}"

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

    def _check_ramp(self, now, output):
        if self._ramp is not None:
            p, (began, start) = self._parameters, self._ramp
            for i, name in enumerate(p.joints):
                most = self._ramp_speed(i, now - began) * (now - began + p.max_dt)
                assert abs(output[i] - start[i]) <= most, f"4: {name} approaches too fast"

    def _ramp_speed(self, i, elapsed):
        p = self._parameters
        share = elapsed / p.engage_time if p.engage_time and i not in self._unramped else 1.0
        speed = p.engage_velocity + share * max(p.velocities[i] - p.engage_velocity, 0.0)
        return min(speed, p.velocities[i]) + EPSILON

    def _start(self, i, at, new):
        """Where joint `i` engaged from: the measured arm, or a command that it rests or pushes on.

        Where the rule leaves a choice, this takes the start that best explains the output.
        """
        if self.command is None:
            return at
        p, last = self._parameters, self.command[i]
        if i == p.gripper:
            squeeze = (p.max_squeeze or math.inf) + (RESTING if i in self._eased else STANDING)
            last = min(max(last, at - squeeze), at + squeeze)
        elif i in self._easing:  # it may start where relief would have ended
            last = min(max(last, at - RESTING - STANDING), at + RESTING + STANDING)
        elif abs(last - at) > RESTING + EPSILON + (RESTING + STANDING) * (i in self._eased):
            return at
        last = min(max(last, min(p.lows[i], at)), max(p.highs[i], at))
        if i != p.gripper and i not in self._eased:
            borderline = abs(abs(self.command[i] - at) - RESTING) <= EPSILON  # rounding decides
            return at if borderline and abs(new - at) < abs(new - last) else last
        return min(max(new, min(at, last)), max(at, last))
