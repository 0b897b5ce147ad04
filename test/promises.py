"""The seven promises, checked from outside. It shares no code with the governor.

It is told what went in and what came out, in plain numbers and words.
"""

import math
import operator
from collections import deque

EPSILON = 1e-9
RESTING = 0.15  # how far from the measured arm an engage or stall relief may leave a joint


def check_speed(times, outputs, velocities, max_dt=0.1, slack=EPSILON):
    """Promise 2 for every pair of outputs, in one pass."""
    for joint, velocity in enumerate(velocities):
        for sign in (1, -1):
            lowest = math.inf
            for time, output in zip(times, outputs, strict=True):
                ahead = sign * output[joint] - velocity * (time - times[0])
                assert ahead - lowest <= velocity * max_dt + slack, f"joint {joint} at {time}"
                lowest = min(lowest, ahead)


class Promises:
    """Follows one governor. `values` are its parameters, by name."""

    def __init__(self, values):
        self.configure(values)
        self.output = None
        self.frames = 0
        self._samples = deque(maxlen=3)  # the last plausible measured samples
        self._fed_at = -math.inf
        self._target = None  # the last accepted one, while the arm may go on toward it
        self._source = None
        self._heard_at = -math.inf
        self._must_engage = True
        self._stopped = False
        self._active = True

    def configure(self, values):
        self._values = values
        names = values["joints"]
        self._velocities = [values[f"joint.{n}.max_velocity"] for n in names]
        self._limits = [
            (values[f"joint.{n}.min_position"], values[f"joint.{n}.max_position"]) for n in names
        ]
        self._gripper = [n == values["gripper_joint"] for n in names]
        self._reach = None  # when, and the lowest and highest that all outputs so far allow then

    def frame(self, now, source, target, band, reason, output):
        """A command. `target` is None where it names no joint positions outright."""
        self._age(now)
        self.frames += 1
        assert band in ("passed", "clamped", "rejected"), "7: counted once"
        assert (band == "rejected") == (reason is not None), "7: with a reason"
        if source == self._source:
            self._heard_at = now
        if band == "rejected":
            assert output is None, "3: a rejected frame moves nothing"
            glides_on = reason == "duplicate" and self._values["output_rate"]
            if (source == self._source and not glides_on) or reason == "gap":
                self._target = None
            return
        assert self._active, "accepted while inactive"
        assert not self._stopped, "6: a stop holds"
        self._must_engage |= source != self._source
        self._source, self._heard_at, self._target = source, now, target or ()
        if self._values["output_rate"]:
            assert output is None
            return
        if target:
            assert (band == "passed") == (list(output) == list(target)), "1: bit for bit"
        self._step(now, output)

    def tick(self, now, output):
        self._age(now)
        if output is None:
            return
        assert self._target is not None, "3, 6: nothing to go on toward"
        before, engaging = self.output, self._must_engage
        exempt = self._step(now, output)
        if self._target and not (engaging or exempt):
            for was, new, goal in zip(before, output, self._target, strict=True):
                assert min(was, goal) - EPSILON <= new <= max(was, goal) + EPSILON, "6: no further"

    def feedback(self, now, measured, output):
        """A measured sample; `measured` is None for one that no servo could have given."""
        self._age(now)
        if measured is None:
            assert output is None, "a bad reading moves nothing"
            return
        self._samples.append(measured)
        self._fed_at = now
        if output is not None:
            assert self._active, "relief while inactive"
            for was, new, at in zip(self.output, output, measured, strict=True):
                assert min(was, at) <= new <= max(was, at), "2: relief goes toward the arm"
            self._well_formed(output, [self.output])
            self.output = list(output)
            self._reach = now, self.output, self.output

    def stop(self, output):
        assert output is None or list(output) == self.output, "6: a hold is the last command"
        self._stopped = True
        self._let_go()

    def reset(self):
        self._stopped = False

    def set_active(self, active):
        self._active = active
        if not active:
            self._let_go()

    def _let_go(self):
        self._target = self._source = None
        self._must_engage = True

    def _age(self, now):
        lost = now - self._fed_at > self._values["feedback_timeout"]
        silent = now - self._heard_at > self._values["command_timeout"]
        if silent or (lost and self._values["require_feedback"]):
            self._let_go()

    def _step(self, now, output):
        """Check one output. Returns whether it was the first of an engage."""
        exempt = self._must_engage or not self._bounded(now, output)
        if exempt:
            # Also where the governor engages for a reason of its own, such as a new target.
            assert self._starts_at_the_arm(output), "4: no jump on engage; 2: bounded"
            self._reach = None
        self._well_formed(output, [self.output or output, *self._samples])
        if not exempt and not self._starts_at_the_arm(output):
            self._well_formed(output, [self.output])
        self._must_engage = False
        self.output = list(output)
        lowest, highest = self._reach_at(now, 0.0) if self._reach else (output, output)
        self._reach = now, list(map(max, lowest, output)), list(map(min, highest, output))
        return exempt

    def _reach_at(self, now, extra):
        then, lowest, highest = self._reach
        spans = [velocity * (now - then + extra) for velocity in self._velocities]
        return list(map(operator.sub, lowest, spans)), list(map(operator.add, highest, spans))

    def _bounded(self, now, output):
        if self._reach is None:
            return True
        lowest, highest = self._reach_at(now, self._values["max_dt"] + EPSILON)
        return all(map(operator.le, lowest, output)) and all(map(operator.le, output, highest))

    def _starts_at_the_arm(self, output):
        slow = self._values["engage_velocity"] * self._values["max_dt"] + EPSILON
        last = self.output or [math.inf] * len(output)

        def starts(joint, at):
            new, was = output[joint], last[joint]
            most = (self._values["max_squeeze"] or math.inf) if self._gripper[joint] else RESTING
            between = min(was, at) - slow <= new <= max(was, at) + slow
            return abs(new - at) <= slow or (between and abs(new - at) <= most + 0.05 + slow)

        return not self._samples or any(
            all(starts(joint, at) for joint, at in enumerate(sample)) for sample in self._samples
        )

    def _well_formed(self, output, excuses):
        assert len(output) == len(self._limits), "5: the controller's length"
        for joint, (position, (low, high)) in enumerate(zip(output, self._limits, strict=True)):
            seen = [positions[joint] for positions in excuses]
            assert min(low, *seen) <= position <= max(high, *seen), "5: inside the limits"
