"""`~/joint_trajectory` over DDS, with the simulated follower and the default timeouts."""

import importlib.util
import math
import re
import time
from pathlib import Path

import pytest

pytest.importorskip("rclpy", reason="needs ROS 2")

import numpy as np
from rig import ZERO, trajectory_message
from scene import LIFT, PAN, ROLL, at
from trajectories import corners, off_path, sampled, trip

PAGE = Path(__file__).parents[2] / "docs" / "interface.md"


def play(arm, points, stamp=0.0):
    arm.publish("joint_trajectory", trajectory_message(arm.joints, points), stamp)


def play_through(arm, points):
    """Send one message, and return the outputs up to its last point."""
    seen = len(arm.outputs)
    play(arm, points)
    arm.rig.wait(
        lambda: len(arm.outputs) > seen + 10 and arm.outputs[-1] == points[-1][1],
        lambda: f"the last point; {arm.outputs[-1:]}; {arm.status.message}",
    )
    return arm.outputs[seen:]


@pytest.mark.alone
def test_one_message_is_played_in_full_and_a_bad_one_moves_nothing(rig):
    arm, points = rig.governor(sim={}), trip(3.0)
    flip = [(t, at(ROLL, 1.7, p) if k >= 20 else p) for k, (t, p) in enumerate(points)]
    nan = [(t, at(LIFT, math.nan, p) if k == 39 else p) for k, (t, p) in enumerate(points)]
    for bad, words in ((flip, "jump: point 20: wrist_roll"), (nan, "non_finite: point 39")):
        play(arm, bad)
        rig.wait(lambda words=words: words in arm.values["last_rejection"], words)
    play(arm, points, stamp=time.time() - 4.0)
    rig.wait(lambda: arm.count("rejected.stale"), "a stale trajectory")
    assert arm.outputs == []

    outputs = play_through(arm, points)
    assert max(output[PAN] for output in outputs) == pytest.approx(0.9, abs=0.02)
    assert off_path(outputs, points) < 0.02
    assert arm.output_times[-1] - arm.output_times[0] > 2.9
    shown = [{v.key: v.value for v in status.values} for status in arm.statuses]
    playing = [values for values in shown if "time_left_s" in values]
    assert {values["source"] for values in playing} == {"trajectory"}
    assert any(0.0 < float(values["time_left_s"]) < 2.9 for values in playing)
    assert any(float(values["tracking_error_rad"]) > 0.005 for values in playing)
    arm.wait_state("idle")
    assert "time_left_s" not in arm.values


@pytest.mark.alone
def test_one_at_twice_the_speed_limit_stays_on_its_path(rig):
    arm, points = rig.governor(sim={}), corners(6.0)
    outputs = play_through(arm, points)
    print(f"furthest from the path: {off_path(outputs, points):.4f} rad")
    assert off_path(outputs, points) < 0.02
    assert arm.output_times[-1] - arm.output_times[0] > 1.1
    rig.wait(lambda: arm.count("clamped.shoulder_pan.velocity") == 1, "its count")


@pytest.mark.alone
def test_overlapping_chunks_that_disagree_leave_no_seam(rig):
    arm = rig.governor(sim={})

    def chunk(k):
        return sampled(lambda t: at(PAN, 0.2 * t + 0.2 * (k % 2)), 1.5, start=0.5 * k)

    rig.stream(lambda k: play(arm, chunk(k)), range(8), rate=2.0)
    rig.wait(lambda: arm.outputs[-1] == chunk(7)[-1][1], "the last chunk's end")
    # By windows of five outputs, because single ones leave a little after their own time.
    pan, times = np.array(arm.outputs)[:, PAN], np.array(arm.output_times)
    speeds = (pan[5:] - pan[:-5]) / (times[5:] - times[:-5])
    print(f"largest step {np.abs(np.diff(pan)).max():.4f} rad, speed {np.abs(speeds).max():.2f}")
    assert np.quantile(np.abs(speeds), 0.98) < 1.5  # a seam would be crossed at the limit of 3
    assert speeds.min() < -0.2  # each chunk was really followed
    rig.wait(lambda: arm.count("passed") == 8, "eight chunks that passed")


def test_a_stop_ends_it_and_a_reset_does_not_resume_it(rig):
    arm = rig.governor(sim={})
    play(arm, [(20.0, at(PAN, 1.0))])
    rig.wait(lambda: len(arm.outputs) > 10, "motion")
    assert arm.trigger("stop").success
    assert arm.trigger("reset").success
    arm.wait_ready()
    held = len(arm.outputs)
    arm.wait_ready()
    assert len(arm.outputs) == held
    assert arm.outputs[-1] == arm.outputs[-2] != ZERO


def test_the_pages_policy_runs(rig):
    arm, scope = rig.governor(sim={}), {}
    exec(re.search(r"(?s)# With a policy\n.*?```python\n(.*?)```", PAGE.read_text())[1], scope)
    actions = np.linspace(ZERO, at(PAN, 0.3), 30)
    message = scope["chunk_message"](actions, rig.node.get_clock().now(), fps=30)
    arm.publish("joint_trajectory", message, time.time() + 0.5)
    rig.wait(lambda: arm.outputs[-1:] == [at(PAN, 0.3)], lambda: arm.status.message)


@pytest.mark.skipif(bool(importlib.util.find_spec("control_msgs")), reason="has control_msgs")
def test_without_control_msgs_the_node_says_what_is_missing(rig):
    arm = rig.governor({"gripper_controller_type": "gripper_action"}, ready=False)
    arm.wait_message("needs control_msgs/action/GripperCommand; install control_msgs")
    assert arm.state == "blocked"
    assert "control_msgs is not installed, so there is no ~/follow_joint" in rig.log(arm.process)
