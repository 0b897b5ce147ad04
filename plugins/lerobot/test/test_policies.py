"""Rollouts and replays, which nobody watches, beside plain LeRobot's."""

import json
import socket

import numpy as np
import pytest
from commands import CAMERA, RAISED, in_a_fork
from emulator import JOINTS, LIFT, PAN, REST, TEMPERATURE, UPRIGHT
from helpers import audit, degrees, episodes, folded, largest_step, near, recording, report, sweep

KINDS = ("so101_follower", "so101_governed")


@pytest.fixture
def rollout(start, new_bus, policy):
    def rollout(kind="so101_governed", leader=None, **options):
        bus, options = new_bus(REST), {"play_sounds": False, "robot__cameras": CAMERA} | options
        if "inference__type" not in options:
            options["policy__path"] = policy
        return start("rollout", bus, leader, kind, **options), bus

    return rollout


def test_three_episodes_that_start_100_degrees_from_rest_all_arrive(rollout, home):
    steps = {}
    for kind in KINDS:
        flags = recording(home / kind, "rollout_far", num_episodes=3, reset_time_s=0.5)
        run, bus = rollout(kind, strategy__type="episodic", **flags)
        for number in range(3):
            run.until(lambda run=run, n=number: run.said(f"Recording episode {n}"))
            run.until(lambda bus=bus: sum(near(t, RAISED) for t in bus.reported[-6:]) == 6)
            run.press("n")
        run.finish()
        states = episodes(home / kind, "observation.state")
        assert [state[0] for state in states] == [pytest.approx(degrees(REST), abs=5)] * 3
        assert [state[-1] for state in states] == [pytest.approx(degrees(RAISED), abs=0.3)] * 3
        assert folded(bus.released_at)
        steps[kind] = largest_step(bus, REST)
    assert steps["so101_follower"] > 1.7
    assert steps["so101_governed"] < 0.35
    assert len(run.told(" frames, ")) == 3
    # The actions are the goals that the servos had, and not the policy's one far pose.
    for actions in episodes(home / kind):
        assert np.abs(np.diff(actions[:, LIFT])).max() < 20 < np.ptp(actions[:, LIFT])


@pytest.mark.parametrize("strategy", ["base", "sentry", "highlight", "dagger"])
def test_each_other_strategy_arrives_and_ends_at_rest(rollout, new_bus, home, strategy):
    flags = {} if strategy == "base" else recording(home / "data", "rollout_far")
    leader = new_bus(REST) if strategy == "dagger" else None
    run, bus = rollout(leader=leader, strategy__type=strategy, **flags)
    run.until(lambda: near(bus.ticks, RAISED))
    run.interrupt()
    run.finish()
    assert largest_step(bus, REST) < 0.35
    assert folded(bus.released_at)


def test_a_remote_policy_arrives_although_a_hold_comes_first(start, rollout, policy, home):
    with socket.create_server(("127.0.0.1", 0)) as free:
        endpoint = f"tcp/127.0.0.1:{free.getsockname()[1]}"
    names = [f"{joint}.pos" for joint in JOINTS]
    joints = {"shape": [6], "dtype": "float32", "names": names, "semantics": "test"}
    image = {"shape": [64, 64, 3], "dtype": "uint8", "kind": "rgb", "semantics": "test"}
    config = {
        "deployment": "far",
        "semantics": "test",
        "model": {"repo_or_path": str(policy), "device": "cpu"},
        "zenoh": {"listen_endpoints": [endpoint]},
        "features": [
            {"name": "observation.state", **joints},
            {"name": "observation.images.front", **image},
        ],
        "action_feature": {"name": "action", **joints},
    }
    (home / "server.json").write_text(json.dumps(config))
    server = start("policy-server", config_path=home / "server.json")
    server.until(lambda: server.said("Deployment warmed"))
    flags = {"type": "remote", "endpoint": endpoint, "deployment": "far", "semantics": "test"}
    run, bus = rollout(**{f"inference__{key}": value for key, value in flags.items()})
    run.until(lambda: near(bus.ticks, RAISED))
    assert largest_step(bus, REST) < 0.35


def test_a_heat_alarm_takes_the_arm_to_rest_and_ends_the_rollout(rollout, home):
    (plain, plain_bus), (run, bus) = map(rollout, KINDS)
    run.until(lambda: near(bus.ticks, RAISED) and near(plain_bus.ticks, RAISED))
    for its_bus in (bus, plain_bus):
        its_bus.servos[LIFT].memory[TEMPERATURE] = 66
    run.until(lambda: run.told("folding the arm"))
    bus.servos[LIFT].memory[TEMPERATURE] = 68
    run.finish(1)
    assert run.said("ServoAlarmError: shoulder_lift's servo is at 6")
    assert folded(bus.released_at)
    assert not bus.torque
    assert {line["actor"] for line in audit(home, "stop") + audit(home, "reset")} == {"governor"}
    assert "stopped by an alarm in the arm (shoulder_lift's servo" in report(home, -1)
    assert plain.process.is_alive()
    assert near(plain_bus.ticks, RAISED)  # and heats on


def test_a_second_ctrl_c_on_the_rollouts_way_home_keeps_the_torque(rollout):
    run, bus = rollout()
    run.until(lambda: near(bus.ticks, RAISED))
    run.interrupt()
    run.until(lambda: run.said("Returning robot to initial position"))
    run.interrupt()
    run.finish(1)
    assert bus.torque
    assert not folded(bus.ticks)


def test_a_replay_from_rest_goes_to_its_first_pose_and_then_plays_all_of_it(start, new_bus, home):
    poses = [UPRIGHT, *sweep(PAN, 0.3, 30)]
    in_a_fork("save_dataset", home / "data", poses)
    flags = {"dataset__repo_id": "test/data", "dataset__root": home / "data", "dataset__episode": 0}
    plain, governed = new_bus(REST), new_bus(REST)
    for kind, bus in zip(KINDS, (plain, governed), strict=True):
        run = start("replay", bus, None, kind, play_sounds=False, **flags)
        run.finish()
    assert run.told("rejected as") == []
    played = iter(goal.ticks for goal in governed.goals)
    assert all(goal.ticks in played for goal in plain.goals)  # tick for tick, and in order
    assert len(plain.goals) == len(poses)
    assert largest_step(plain, REST) > 1.7
    assert largest_step(governed, REST) < 0.11
    assert not folded(plain.released_at)
    assert folded(governed.released_at)
