"""Seeded state machines: whatever happens in whatever order, the promises hold."""

import math

import pytest
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    rule,
    run_state_machine_as_test,
)
from scene import FRAME, SENDER_CLOCK, Scene, at

from so101_governor.core.intake.bands import JointJumps
from so101_governor.core.motion import Motion
from so101_governor.core.token_bucket import TokenBuckets

BOUNDARIES = {"workspace.floor.height": 0.05, "workspace.keep_in.y_max": 0.15}
REACH = 2.6  # rad either way: past most limits, and short of a step that could be a wrap
GEARED = {"joint.elbow_flex.reversed": True, "joint.wrist_flex.offset": 0.1}

joints = st.integers(0, 5)
pauses = st.sampled_from([0.0, 0.001, 0.01, FRAME, 0.09, 0.2, 0.6, 1.2])
steps = st.sampled_from([0.0, 0.01, 0.09, 0.2, 0.34, 0.6, 0.9, 1.8]).flatmap(
    lambda size: st.sampled_from([-size, size])
)


class Anything(RuleBasedStateMachine):
    """The checking is done by `Scene`, which shows every decision to `Promises`."""

    output_rate = 0

    @initialize(
        start=st.lists(st.floats(-1.85, 1.85), min_size=6, max_size=6),
        velocity=st.sampled_from([0.6, 5.0]),
        extras=st.sampled_from([{}, {}, BOUNDARIES, GEARED]),
    )
    def begin(self, start, velocity, extras):
        parameters = {
            "max_joint_velocity": velocity,
            "joint.wrist_roll.max_velocity": 6.0,
            "output_rate": self.output_rate,
            "array_priority": 1,
            **extras,
        }
        self.scene = Scene(parameters, start, follower="servo")
        self.joint_space = self.scene.governor.promises.parameters.from_controller
        self.input = self.joint_space(start)
        self.clock = 0.0  # the sender's, against the receiver's
        self.frames = 0

    def move(self, joint, step):
        self.input = at(joint, min(max(self.input[joint] + step, -REACH), REACH), self.input)
        self.frames += 1
        return self.input

    @rule(joint=joints, step=steps, pause=pauses, count=st.integers(1, 12))
    def stream(self, joint, step, pause, count):
        for _ in range(count if pause < 0.5 else 1):
            self.scene.send(self.move(joint, step), pause, late=self.clock)

    @rule(joint=joints, step=steps, seconds=st.sampled_from([0.2, 1.3]))
    def dwell(self, joint, step, seconds):
        self.move(joint, step)
        self.frames += len(self.scene.hold(self.input, seconds, late=self.clock)) - 1

    @rule(joint=joints, speed=st.sampled_from([-1, 1]), held=st.sampled_from([0.0, 0.24, 0.6]))
    def burst(self, joint, speed, held):
        self.scene.wait(held)
        for k in range(12):
            late = self.clock + held - (k + 1) * 0.02
            self.scene.send(self.move(joint, 0.059 * speed), 0.0, late=late)

    @rule(joint=joints)
    def calm_motion_passes_and_a_spike_does_not(self, joint):
        """Promises 1 and 3 from the other side: what must pass does, and what must not, not."""
        scene = self.scene
        scene.feeding, scene.obeying, scene.servos.obstacles = True, True, {}
        for request in (("estop", False), ("reset",), ("activate",), ("block", "")):
            scene.request(*request)
        scene.request("cancel_trajectory", scene.joints)  # a slowed one can play on for seconds
        scene.wait(3.3)  # after which a leader that gave way to a goal starts afresh
        # There is no way back to needing no heartbeat, so this one lasts.
        opened = {"workspace.floor.height": -2.0, "workspace.keep_in.y_max": 2.0}
        scene.change({"max_engage_gap": 0, "enable_timeout": 60.0, **opened})
        scene.request("enable", True)
        arm = self.joint_space(scene.measured)[:5]
        self.input = [min(max(position, -1.5), 1.5) for position in arm] + [0.3]
        self.input[0] = min(self.input[0], 0.15)  # under the lowest limit that `tune` sets
        self.frames += len(scene.hold(self.input, 5.0, rate=10, late=self.clock))
        scene.change({"max_engage_gap": 1.0})
        assert scene.send(self.move(joint, 0.015), late=self.clock).band == "passed"
        self.frames += 1
        spike = at(joint % 5, self.input[joint % 5] + 0.8, self.input)
        assert scene.send(spike, late=self.clock).reason == "jump"

    @rule(joint=joints, value=st.sampled_from([math.nan, math.inf, 2048.0]))
    def nonsense(self, joint, value):
        self.frames += 1
        assert self.scene.send(at(joint, value, self.input)).band == "rejected"

    @rule(joint=joints, step=steps, stamp=st.sampled_from([0.0, 5.0, SENDER_CLOCK * 1.1]))
    def odd_stamp(self, joint, step, stamp):
        self.scene.send(self.move(joint, step), stamp=stamp)

    @rule(step=st.sampled_from([-3600.0, -0.2, 0.2, 5.0]))
    def clock_step(self, step):
        self.clock += step

    @rule(joint=joints, step=steps, count=st.integers(1, 8))
    def arrays(self, joint, step, count):
        for _ in range(count):
            self.scene.send_array(self.move(joint, step))

    @rule(dx=st.sampled_from([-0.3, -0.02, 0.0, 0.02]), gripper=st.none() | st.floats(-0.5, 2))
    def poses(self, dx, gripper):
        if pose := self.scene.governor.tool_pose():
            (x, y, z), orientation = pose
            for k in range(4):
                self.scene.send_pose(((x + k * dx, y, z), orientation))
                self.frames += 1
                if gripper is not None:
                    self.scene.send_gripper(gripper, 0.0)
                    self.frames += 1

    @rule(
        moves=st.lists(st.tuples(joints, steps), min_size=1, max_size=5),
        apart=st.sampled_from([0.01, FRAME, 0.3]),
        named=st.sampled_from([range(6), range(6), range(5), [4, 0], [5]]),
        speed=st.sampled_from([None, None, 0.0, 50.0, math.nan]),
        late=st.sampled_from([None, None, 0.1, -0.3, 9.0]),
        pause=pauses,
        count=st.integers(1, 3),
    )
    def trajectories(self, moves, apart, named, speed, late, pause, count):
        """A plan from the arm, and then chunks that go on from it."""
        scene, start = self.scene, self.joint_space(self.scene.measured)
        for _ in range(count):
            points = []
            for k, (joint, step) in enumerate(moves):
                start = at(joint, start[joint] + step, start)
                velocities = [] if speed is None else [[speed] * len(named)]
                points.append((k * apart, [start[i] for i in named], *velocities))
            scene.play(points, [scene.joints[i] for i in named], late=late)
            self.frames += 1
            scene.wait(pause)

    @rule(joint=joints, step=steps, then=st.sampled_from(["", "gripper", "wrist_roll"]))
    def plan(self, joint, step, then):
        """A fast one with a corner, when the arm is free for it, and perhaps a cancel."""
        scene = self.scene
        scene.wait(1.1)
        start = self.joint_space(scene.measured)
        corner = at(joint, start[joint] + step, start)
        scene.play([(0.0, start), (0.3, corner), (0.5, at(0, corner[0] - 0.9, corner))])
        self.frames += 1
        scene.wait(0.4)
        if then:
            scene.request("cancel_trajectory", [then])
        scene.wait(0.4)

    @rule(pause=pauses)
    def silence(self, pause):
        self.scene.wait(pause)

    @rule(feeding=st.sampled_from([True, True, False]))
    def feedback(self, feeding):
        self.scene.feeding = feeding

    @rule(joint=joints, error=st.sampled_from([math.nan, 30.0]))
    def bad_reading(self, joint, error):
        self.scene.feed(at(joint, error, self.scene.measured), plausible=False)

    @rule(joint=joints, step=steps, speed=st.sampled_from([0.3, 2.0]), comes_back=st.booleans())
    def another_controller(self, joint, step, speed, comes_back):
        scene = self.scene
        self.frames += len(scene.hold(self.input, 0.9, late=self.clock))
        to = min(max(scene.measured[joint] + step, -1.8), 1.8)
        counted = scene.tally.bands.total()
        scene.taken_to(joint, to, speed, leader=self.input)
        self.frames += scene.tally.bands.total() - counted
        scene.obeying = comes_back

    @rule(joint=joints, step=steps, pattern=st.sampled_from(["LF", "LLLF", "LFFF", "L"]))
    def lying_feedback(self, joint, step, pattern):
        """Another arm's states, mixed in or alone. With no step, the feedback is frozen."""
        scene, feeding = self.scene, self.scene.feeding
        scene.feeding, lie = False, at(joint, scene.measured[joint] + step, scene.measured)
        for who in pattern * (24 // len(pattern)):
            scene.feed(lie if who == "L" else scene.measured)
            scene.send(self.move(joint, 0.02), 0.02, late=self.clock)
        scene.feeding = feeding

    @rule(joint=joints, present=st.booleans())
    def obstacle(self, joint, present):
        where = self.scene.measured[joint]
        self.scene.servos.obstacles = {joint: (where - 0.05, where + 0.05)} if present else {}

    @rule(
        request=st.sampled_from(
            [
                *[
                    ("stop",),
                    ("estop", True),
                    ("deactivate",),
                    ("block", "another order"),
                    ("park",),
                ],
                *[("estop", False), ("reset",), ("activate",), ("engage",), ("block", "")] * 3,
            ]
        )
    )
    def operator(self, request):
        self.scene.request(*request)

    @rule(held=st.sampled_from([True, True, False]), timeout=st.sampled_from([0.5, 60.0, 60.0]))
    def heartbeat(self, held, timeout):
        self.scene.change({"enable_timeout": timeout})
        self.scene.request("enable", held)

    @rule(velocity=st.sampled_from([0.6, 5.0]), limit=st.sampled_from([0.2, 1.9]))
    def tune(self, velocity, limit):
        self.scene.change(
            {"max_joint_velocity": velocity, "joint.shoulder_pan.max_position": limit}
        )

    @invariant()
    def every_frame_is_counted_once(self):
        tally = self.scene.tally
        assert tally.bands.total() == self.frames
        assert tally.reasons.total() == tally.bands["rejected"]
        assert tally.causes.total() >= tally.bands["clamped"]


class AnythingSmoothed(Anything):
    output_rate = 100


def explore(machine, examples=60):
    """Shrinking is off, as it takes minutes. The steps of a failure are printed as they ran."""
    options = {"phases": [Phase.generate], "report_multiple_bugs": False}
    run_state_machine_as_test(
        machine, settings=settings(max_examples=examples, stateful_step_count=30, **options)
    )


def test_the_promises_hold():
    explore(Anything)


def test_promises_2_to_7_hold_with_an_output_rate():
    explore(AnythingSmoothed, examples=25)


def engage_at_full_speed(self, start, now, goal=(), careful=False):
    self.command = self.command or tuple(start)


SWITCHES = {
    "clamp": (TokenBuckets, "reaches", lambda self, dt, now: [math.inf] * len(self.speeds)),
    "rejection": (JointJumps, "find", lambda self, before, after, dt: ""),
    "time budget": (TokenBuckets, "drain", lambda self, steps, now: None),
    "doubt": (Motion, "doubt", lambda self, now: ""),
    "engage rule": (Motion, "engage", engage_at_full_speed),
}


@pytest.mark.parametrize("guard", SWITCHES)
def test_switching_a_guard_off_is_noticed(guard, monkeypatch):
    monkeypatch.setattr(*SWITCHES[guard])
    with pytest.raises(AssertionError):
        explore(Anything)
