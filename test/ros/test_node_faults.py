"""Real processes that die, freeze, flood and compete. The promises hold, and the cause is told."""

import itertools
import math
import signal
import time

import pytest

pytest.importorskip("rclpy", reason="needs ROS 2")

from promises import check_speed
from rig import LENIENT, STANDING_ARM, UNHURRIED
from rosgraph_msgs.msg import Clock
from scene import PAN, ZERO, at
from sensor_msgs.msg import JointState
from std_msgs.msg import Bool

from so101_governor.ros.messages import stamp_at

VELOCITIES = [3.0] * 5 + [5.0]
# Outputs are timed when they are published, a little after the governor has read its clock.
SCHEDULING = 0.1  # rad


def keeps_speed(arm):
    check_speed(arm.output_times, arm.outputs, VELOCITIES, slack=SCHEDULING)
    return True


def swinging(rig, arm, rate=50):
    """Start a leader in a process of its own, and wait until the arm is on its way."""
    leader = rig.start(str(rate), module="swinging_leader")
    rig.wait(lambda: arm.outputs and abs(arm.outputs[-1][PAN]) > 0.2, "the arm to swing")
    return leader


def rests(rig, arm):
    """Whether nothing more is sent, up to the governor's next report."""
    reports = len(arm.diagnostics)
    rig.wait(lambda: len(arm.diagnostics) > reports)
    sent = len(arm.outputs)
    rig.wait(lambda: len(arm.diagnostics) > reports + 1)
    return len(arm.outputs) == sent


def test_the_source_freezes_resumes_and_is_killed(rig):
    arm = rig.governor(LENIENT, sim={})
    leader = swinging(rig, arm)
    leader.send_signal(signal.SIGSTOP)
    rig.wait(lambda: arm.count("command_timeouts") == 1 and arm.state == "idle")
    rig.wait(lambda: abs(arm.measured[PAN] - arm.outputs[-1][PAN]) < 0.01, "the arm to arrive")
    held = len(arm.outputs)
    leader.send_signal(signal.SIGCONT)
    rig.wait(lambda: len(arm.outputs) > held + 20)
    # One frame's worth, not the pause's; at full speed if the leader happens to be near the arm.
    assert abs(arm.outputs[held][PAN] - arm.outputs[held - 1][PAN]) <= 3.0 / 60 + 1e-9

    leader.kill()
    rig.wait(lambda: arm.count("command_timeouts") == 2)
    assert rests(rig, arm)
    assert keeps_speed(arm)
    assert "no joint command for 1 s" in rig.log(arm.process)


def test_the_follower_is_killed(rig):
    arm = rig.governor(sim={})
    swinging(rig, arm)
    arm.sim.kill()
    # More than a pause of the machine could cost.
    rig.wait(lambda: arm.count("rejected.no_feedback") > 50 and arm.state == "no_feedback")
    assert "no feedback on joint_states" in arm.status.message
    assert rests(rig, arm)
    assert max(abs(output[PAN] - arm.measured[PAN]) for output in arm.outputs[-10:]) <= 0.85
    assert keeps_speed(arm)


def test_the_governor_is_killed_and_restarted_in_mid_motion(rig):
    arm = rig.governor(sim={})
    leader = swinging(rig, arm)
    arm.process.kill()
    arm.process.wait()
    killed = time.time()
    samples = rig.collect(JointState, "/joint_states", 1)
    # Activated once it has discovered us, so that we hear its very first output.
    arm.process = rig.start("run", {"autostart": False})
    rig.wait(lambda: arm.values["lifecycle"] == "unconfigured" and arm.count("rejected.inactive"))
    rig.wait(lambda: samples[30:] and samples[-30].position == samples[-1].position, "stillness")
    stood = arm.measured[PAN]
    leader.kill()
    assert arm.transition("configure")
    assert arm.transition("activate")
    arm.wait_state("idle")
    arm.drive(at(PAN, stood + 0.5), until=lambda: arm.output_times[-1] > killed)
    after = [(t, o) for t, o in zip(arm.output_times, arm.outputs, strict=True) if t > killed]
    assert abs(after[0][1][PAN] - stood) < 0.02
    assert keeps_speed(arm)


def test_a_stop_gets_through_a_flood_and_outlasts_the_lifecycle(rig):
    arm = rig.governor(UNHURRIED, sim={})
    swinging(rig, arm, rate=1000)
    assert arm.trigger("stop").success
    answered = time.time()
    arm.wait_state("stopped")
    for transition in ("deactivate", "cleanup", "configure", "activate"):
        assert arm.transition(transition)
    rig.wait(lambda: arm.count("rejected.stopped") > 500 and arm.state == "stopped")
    assert arm.output_times[-1] < answered
    assert arm.outputs[-1] == arm.outputs[-2]
    assert "stopped by ~/stop; call ~/reset" in arm.status.message
    assert arm.trigger("reset").success
    rig.wait(lambda: arm.output_times[-1] > answered)
    assert keeps_speed(arm)


def test_the_arm_moves_only_while_the_heartbeat_is_fresh(rig):
    arm = rig.governor({"require_enable": True}, ready=False)
    arm.drive(ZERO, until=lambda: arm.count("rejected.stopped") and arm.state == "disabled")
    assert arm.outputs == []
    arm.drive(ZERO, send=lambda p: (arm.publish("enable", Bool(data=True)), arm.send(p)))
    arm.drive(ZERO, until=lambda: arm.state == "disabled")


def test_the_senders_clock_steps(rig):
    arm = rig.governor({**UNHURRIED, **STANDING_ARM, "max_age": 5.0})
    arm.drive(ZERO)
    arm.wait_counted()
    rig.stream(lambda _: None, range(15))  # only a step that breaks the stream ends the motion
    sent = len(arm.outputs)
    arm.drive(at(PAN, 0.3), send=lambda p: arm.send(p, stamp=time.time() - 3600))
    assert next(o[PAN] for o in arm.outputs[sent:] if o[PAN]) == pytest.approx(0.5 / 60)
    arm.wait_counted()
    assert arm.count("clock_steps") == 1
    assert arm.count("rejected.reordered") == arm.count("rejected") > 0
    assert "the joint input's clock stepped by -3" in rig.log(arm.process)


def test_two_sources_at_once(rig):
    arm = rig.governor({**UNHURRIED, **STANDING_ARM, "joint_priority": 1})
    arm.drive(at(PAN, -0.1), send=arm.send_array)

    def both(positions):
        arm.send_array(at(PAN, -0.1))
        arm.send(positions)

    arm.drive(at(PAN, 0.2), send=both)
    arm.drive(at(PAN, 0.2), send=both, until=lambda: arm.count("rejected.other_source"))
    pans = [output[PAN] for output in arm.outputs]
    taken_over = pans[pans.index(-0.1) :]
    assert taken_over == sorted(taken_over)
    assert "the joint input has the arm" in arm.values["last_rejection"]
    assert keeps_speed(arm)


def test_a_gap_is_explained_and_let_in(rig):
    arm = rig.governor(UNHURRIED, sim={"start.shoulder_lift": -1.6})
    assert not arm.trigger("engage").success
    arm.drive(ZERO, until=lambda: arm.state == "gap")
    assert "shoulder_lift is at -1.600 rad" in arm.status.message
    assert arm.outputs == []
    assert arm.trigger("engage").success
    arm.drive(ZERO, until=lambda: arm.outputs)
    assert arm.outputs[0][1] == pytest.approx(-1.6, abs=0.01)


def test_an_obstacle_is_one_stall_and_is_eased_off(rig):
    arm = rig.governor(UNHURRIED, sim={"obstacle.shoulder_pan.max": 0.2})
    arm.drive(at(PAN, 0.9), until=lambda: arm.count("clamped.stall") > 10)
    rig.wait(lambda: abs(arm.measured[PAN] - 0.2) < 0.002)
    backed_off = pytest.approx(0.23, abs=0.002)
    arm.drive(at(PAN, 0.9), until=lambda: arm.outputs[-1][PAN] == backed_off)
    assert (arm.state, arm.count("stalls")) == ("stalled", 1)
    gone = rig.set_parameters("/forward_position_controller", {"obstacle.shoulder_pan.max": 3})
    assert gone.successful
    arm.drive(at(PAN, 0.9))


def test_shadow_mode_counts_and_sends_nothing(rig):
    arm = rig.governor({**UNHURRIED, "shadow": True})
    governed = rig.collect(JointState, f"{arm.name}/governed_joints")
    arm.drive(ZERO, until=lambda: governed)
    rig.stream(arm.send, [at(PAN, p) for p in (*(k / 50 for k in range(50)), -1.0, math.nan)])
    arm.wait_counted()
    assert arm.trigger("stop").success
    arm.wait_state("stopped")
    assert (arm.count("rejected"), arm.count("clamped.lead"), arm.count("stalls")) == (2, 0, 0)
    assert rests(rig, arm)
    assert arm.outputs == []
    for text in (arm.status.message, rig.log(arm.process)):
        assert "shadow mode: nothing is sent" in text


def test_output_rate_smooths_a_slow_policy(rig):
    """In step with a simulated clock, so that no tick is late however busy the machine is."""
    arm = rig.governor({"output_rate": 100, "max_lead": 0, "stall_error": 0, "use_sim_time": True})
    clock = rig.node.create_publisher(Clock, "/clock", 10)
    rig.wait(clock.get_subscription_count)
    arm.drive(ZERO, send=arm.send_array, until=lambda: arm.values["source"] == "array")

    def tick(milliseconds):
        sent, now = len(arm.outputs), Clock(clock=stamp_at(milliseconds * 10**6))
        rig.wait(lambda: len(arm.outputs) > sent, each=lambda: (clock.publish(now), arm.feed()))

    arm.lifecycle()  # a round trip, by which what was sent before it has been taken
    tick(100)
    targets = [at(PAN, math.sin(0.25 * k)) for k in range(1, 11)]
    for k, target in enumerate(targets, 1):
        arm.send_array(target)
        arm.lifecycle()
        for step in range(1, 11):
            tick(100 * k + 10 * step)
        assert arm.outputs[-1] == pytest.approx(target)
    steps = [abs(b[PAN] - a[PAN]) for a, b in itertools.pairwise(arm.outputs)]
    print(f"largest step {max(steps):.4f} rad, of the input's {math.sin(0.25):.4f}")
    assert max(steps) < math.sin(0.25) / 5
