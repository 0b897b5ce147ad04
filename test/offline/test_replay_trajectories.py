"""Bags of trajectories: plans, chunks and streamed single points."""

import math

import pytest
from replay_files import joints, refusal, replayed, run, status, trajectory, wave, write_bag

from so101_governor.core.settings import SO101_JOINTS
from so101_governor.offline.readers.reading import open_recordings
from so101_governor.offline.replay.options import Options
from so101_governor.offline.replay.player import replay
from so101_governor.offline.replay.summary import Summary
from so101_governor.offline.report.trace import Trace

pytest.importorskip("rosbags")

START = 1.7e9
ARM = "/arm_controller/joint_trajectory"
NODE = "/so101_governor"


def pan(*waypoints, stamp=0.0):
    points = [(time, [position, 0, 0, 0, 0]) for time, position in waypoints]
    return trajectory(points, stamp, SO101_JOINTS[:5])


def moves(path):
    (recording,) = open_recordings(path, Options())
    return [(s.time, s.decision.positions) for s in replay(recording) if s.decision.positions]


def test_a_controllers_stream_is_played_and_its_flip_rejected(tmp_path, capsys):
    entries = []
    for i in range(100):
        now, target = START + i / 50, wave(i / 50)
        target[1] += 1.7 * (i == 60)
        entries.append(("/joint_states", now, joints(wave(i / 50), now)))
        entries.append((ARM, now, trajectory([(0.03, target)], now)))
    path = write_bag(tmp_path / "bag", entries)
    found = replayed(capsys, path, "--report", tmp_path / "r.html")
    assert (found["frames"], found["reasons"], found["worst"][0]["frame"]) == (100, {"jump": 1}, 60)
    assert "The measured arm is the topic /joint_states." in found["notes"]
    assert run(capsys, "replay", path, "--fail-on-reject")[0] == 1
    assert "not trajectories" in refusal(capsys, path, "--inject")


def test_one_plan_is_played_to_its_end_from_its_own_start(tmp_path):
    sent = moves(write_bag(tmp_path / "bag", [(ARM, START, pan((0, 0.2), (4, 1.1), (8, 0.2)))]))
    assert max(positions[0] for _, positions in sent) == pytest.approx(1.1, abs=0.01)
    assert (sent[-1][0], sent[-1][1][0]) == pytest.approx((8.0, 0.2), abs=0.1)


def test_a_plan_starts_at_its_stamp(tmp_path):
    later = pan((0, 0.0), (1, 0.3), stamp=START + 0.2)
    assert moves(write_bag(tmp_path / "bag", [(ARM, START, later)]))[-1][0] == pytest.approx(
        1.2, abs=0.05
    )


def test_the_arms_and_the_grippers_controller_are_one_arm(tmp_path):
    grip = trajectory([(0, [0.1]), (1, [0.5])], names=["gripper"])
    entries = [
        (ARM, START, pan((0, 0.0), (2, 0.5))),
        ("/gripper_controller/joint_trajectory", START + 0.5, grip),
    ]
    last = moves(write_bag(tmp_path / "bag", entries))[-1][1]
    assert (last[0], last[5]) == pytest.approx((0.5, 0.5))


def test_what_a_governor_sent_its_controller_is_no_input(tmp_path, capsys):
    entries = [
        (f"{NODE}/joint_trajectory", START, pan((0, 0.0), (1, 0.3))),
        (ARM, START + 0.5, pan((0, 1.7))),
    ]
    found = replayed(capsys, write_bag(tmp_path / "bag", entries))
    assert (found["frames"], found["rejected"]) == (1, 0)
    assert f"Topics that are not used: '{ARM}'." in found["notes"]


def test_a_recorded_cancel_is_repeated(tmp_path):
    cancel = status(**{"event.trajectory": f"cancelled: {', '.join(SO101_JOINTS[:5])}"})
    entries = [
        (f"{NODE}/joint_trajectory", START, pan((0, 0.0), (4, 0.8))),
        (f"{NODE}/status", START + 2.0, cancel),
    ]
    assert moves(write_bag(tmp_path / "bag", entries))[-1][1][0] == pytest.approx(0.4, abs=0.03)


def test_a_flight_record_of_a_cancelled_plan_ends_where_the_arm_did(tmp_path):
    messages = pytest.importorskip("trajectory_msgs.msg")
    from recording import Run, flights

    live = Run(tmp_path, rate=100, flight_time_before=5.0)

    def wait(seconds):
        for _ in range(round(100 * seconds)):
            live.measure()
            live.request("tick")

    names, points = ["shoulder_pan"], [(1, [0.3]), (3, [0.9])]
    plan = messages.JointTrajectory(joint_names=names)
    for time, positions in points:
        plan.points.append(messages.JointTrajectoryPoint(positions=positions))
        plan.points[-1].time_from_start.sec = time
    wait(0.2)
    live.note(
        "joint_trajectory", plan, live.governor.trajectory_command(names, points, 0, live.now)
    )
    wait(2.0)
    live.request("cancel_trajectory", names)
    wait(0.5)
    live.request("stop")
    wait(0.4)
    live.client.close()
    assert live.arm[0] == pytest.approx(0.6, abs=0.03)
    assert moves(flights(tmp_path)[0])[-1][1] == pytest.approx(live.arm, abs=0.01)


def test_a_plan_that_is_slowed_is_explained_and_drawn(tmp_path, capsys):
    path = write_bag(tmp_path / "bag", [(ARM, START, pan((0, 0.0), (1, 0.0), (2, 0.8)))])
    slow = {"max_joint_velocity": 0.4}
    worst = replayed(capsys, path, "-p", "max_joint_velocity:=0.4")["worst"]
    assert {moment["explanation"] for moment in worst} == {
        "the trajectory was held back by max_joint_velocity"
    }
    assert max(moment["end"] for moment in worst) == pytest.approx(3.0, abs=0.2)
    (recording,) = open_recordings(path, Options(overrides=slow))
    trace = Trace(summary := Summary(recording))
    for step in replay(recording):
        summary.add(step)
        trace.add(step)
    times, _, (curve, *_) = trace.overview()
    at = int(abs(times - 2.0).argmin())
    assert (curve.input[at], curve.output[at]) == pytest.approx((0.8, 0.4), abs=0.05)


def test_bad_plans_are_counted_and_drawn(tmp_path, capsys):
    plans = [
        trajectory([]),
        trajectory([(1, [0.0])]),
        trajectory([(1, [0.0])], names=["wheel"]),
        pan((0, 0.0), (1, math.nan)),
        pan((0, 0.0), (1, 90.0)),
    ]
    path = write_bag(tmp_path / "bag", [(ARM, START + i, plan) for i, plan in enumerate(plans)])
    found = replayed(capsys, path, "--report", tmp_path / "r.html")
    assert found["frames"] == 5
    assert {"malformed", "non_finite", "out_of_range"} <= set(found["reasons"])
    assert all(positions[0] == 0.0 for _, positions in moves(path))
