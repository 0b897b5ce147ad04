"""Datasets, also over a bus that fails, beside plain LeRobot's."""

import re
import time

import numpy as np
import pytest
from commands import CAMERA, in_a_fork
from emulator import PAN, ROLL, UPRIGHT, moved
from helpers import FLIP, audit, degrees, episodes, folded, largest_step, near, recording, sweep

KINDS = ("so101_follower", "so101_governed")


@pytest.fixture
def record(start, new_bus, home):
    """Return a running recording into `home / kind`, with its follower and its leader."""

    def record(kind="so101_governed", script=(), **options):
        follower, leader = new_bus(), new_bus()
        leader.script += script
        run = start("record", follower, leader, kind, **recording(home / kind) | options)
        run.until(lambda: len(follower.goals) > 3)
        return run, follower, leader

    return record


def is_among(rows, ticks):
    """Whether the rows, in LeRobot's units, come among `ticks` in that order."""
    candidates = map(degrees, ticks)
    return all(any(np.allclose(row, other, atol=0.1) for other in candidates) for row in rows)


def test_a_dataset_holds_what_was_sent_and_each_episode_is_summed_up(record, home):
    honest = sweep(PAN, 0.3, 30)
    script = honest[:20] + [moved(ROLL, FLIP, honest[19])] * 5 + honest[20:]
    options = {"dataset__num_episodes": 2, "dataset__reset_time_s": 600, "robot__cameras": CAMERA}
    run, follower, leader = record(script=script, **options)
    run.until(lambda: near(follower.ticks, honest[-1]))
    run.press("n")  # LeRobot's own keys still work
    run.until(lambda: run.told("episode 0: "))  # while it can still be recorded again
    run.press("n")
    run.until(lambda: run.said("Recording episode 1"))
    leader.script += [honest[-1]] * 10
    run.until(lambda: not leader.script)
    run.press("n")
    run.finish()
    first, second = episodes(home / "so101_governed")
    assert np.abs(first[:, ROLL]).max() < 0.1
    assert is_among(first[:20], honest)
    summary = rf"{len(first)} frames, (\d+) held \(jump 5, unsettled \d\)"  # that one goes by time
    (held,) = re.findall(summary, run.told("episode 0: ")[0])
    assert run.told(f"episode 0 is saved, although the arm was held in {held} of its frames")
    (line,) = run.told("episode 1")
    assert line.endswith(f"{len(second)} frames, 0 held, 0 changed")
    assert audit(home, "feedback_timeout") == []
    in_a_fork("train_a_step", home / "so101_governed")


def test_a_second_of_silence_and_garbled_replies_make_no_frame_false(record, home):
    run, follower, _ = record("so101_follower")
    follower.silent = True
    run.finish(1)
    assert episodes(home / "so101_follower") == []

    there_and_back = sweep(PAN, 0.9, 60) + sweep(PAN, -0.9, 60, moved(PAN, 0.9))
    run, follower, leader = record(script=there_and_back)
    run.until(lambda: len(leader.script) < 100)
    follower.silent = True
    time.sleep(1.0)
    del leader.script[:30]  # the hand has gone on
    follower.silent, follower.garbled = False, 0.1
    run.until(lambda: not leader.script and near(follower.ticks, UPRIGHT))
    run.press("n")
    run.finish()
    (states,) = episodes(home / "so101_governed", "observation.state")
    (actions,) = episodes(home / "so101_governed")
    assert len(states) >= 90
    assert is_among(states, follower.reported)  # each is a reading of its own
    goals = [goal.ticks for goal in follower.goals for _ in range(5)]  # a held one stands
    # Unless a read fails first, nothing can tell that the last goal before the silence was lost.
    lost = [i for i in range(len(actions)) if not is_among(actions[i : i + 1], goals)]
    assert len(lost) <= 1
    assert is_among(np.delete(actions, lost, axis=0), goals)
    assert largest_step(follower, UPRIGHT) < 0.35
    assert "s are missing, while the bus failed" in run.told("episode 0: ")[0]
    assert folded(follower.released_at)


def test_a_port_that_was_unplugged_for_over_two_seconds_is_opened_again(record, home):
    run, follower, _ = record("so101_follower")
    follower.unplug()
    run.finish(1)
    assert episodes(home / "so101_follower") == []

    run, follower, leader = record()
    follower.unplug()
    time.sleep(2.5)
    leader.script += [moved(PAN, 0.8)]
    follower.plug()
    run.until(lambda: near(follower.ticks, moved(PAN, 0.8)))
    run.press("n")
    run.finish()
    assert largest_step(follower, UPRIGHT) < 0.25
    assert episodes(home / "so101_governed")[0][-1] == pytest.approx(degrees(leader.ticks), abs=0.1)


def test_a_port_that_stays_away_ends_the_run_with_the_torque_on_and_the_episode_kept(record, home):
    run, follower, _ = record(how="with_less_patience")
    follower.unplug()
    run.finish(1)
    assert run.said("ConnectionError: the arm has not answered for 2 s")
    assert run.told("its torque stays on")
    assert follower.torque
    assert len(episodes(home / "so101_governed")[0]) >= 2
    assert audit(home, "end")[0]["orderly"]


def test_end_effector_actions_are_recorded_as_plain_lerobot_records_them(record, home):
    honest = sweep(PAN, 0.3, 30)
    script = honest[:20] + [moved(PAN, -FLIP, honest[19])] * 3 + honest[20:]
    for kind in KINDS:
        run, follower, leader = record(kind, script, how="record_end_effector")
        run.until(lambda a=follower, b=leader: not b.script and a.ticks[PAN] > honest[-2][PAN])
        run.press("n")
        run.finish()
    (plain,), (governed,) = (episodes(home / kind) for kind in KINDS)
    assert governed.shape[1] == 7  # ee.x to ee.gripper_pos
    assert (governed[:20] == plain[:20]).all()
    assert np.linalg.norm(plain[20, :3] - plain[19, :3]) > 0.2
    assert (governed[20:25] == governed[19]).all()  # the flip was refused, and that pose stood
    assert (governed[27:33] == plain[27:33]).all()
