"""The scorecard's measures, and its targets for honest motion."""

import math
from random import Random

import pytest
from replay_files import write_csv
from scene import at

pytest.importorskip("isaacteleop")

from benchmarks.scorecard import recordings
from benchmarks.scorecard.cost import cost
from benchmarks.scorecard.guards import GUARDS, OURS
from benchmarks.scorecard.protection import TRIED
from benchmarks.scorecard.trial import Trial
from so101_governor.model.servo import LEROBOT
from so101_governor.offline.replay.injection import choose_clips

DEFAULT, FAST = "ours, no contact guard", "ours, fast.yaml, no contact guard"


def panning(folder, pan, joint=0):
    rows = [[i / 30, *at(joint, pan(i / 30))] for i in range(150)]
    return recordings.Source(write_csv(folder / f"{joint}.csv", rows), "radians")


def test_a_quick_turn_of_the_wrist_is_not_felt_and_a_swing_of_the_whole_arm_is(tmp_path):
    def quick(time):
        return 0.8 * (1 - math.cos(6.0 * time))  # up to 4.8 rad/s

    swing = cost([panning(tmp_path, quick)], OURS, LEROBOT)
    assert (swing.touched > 50, swing.most > 0.2) == (True, True)
    turn = cost([panning(tmp_path, quick, joint=4)], OURS, LEROBOT)
    assert (turn.touched, turn.noticed, turn.most) == (0, 0, 0)


@pytest.mark.parametrize(
    ("speed", "guard", "comes_back"),
    [(0.5, OURS, True), (0.8, OURS, True), (0.8, "Isaac, strict", False)],
)
def test_whether_the_arm_comes_back_to_a_leader_that_went_on_during_a_silence(
    speed, guard, comes_back, tmp_path
):
    source = panning(tmp_path, lambda time: speed * time - 1.9)
    clip = choose_clips(source.steps(GUARDS[OURS], LEROBOT), 1, Random(0))[0]
    trial = Trial(clip, source.open(GUARDS[guard]).config, GUARDS[guard].make, LEROBOT)
    outcome = trial.run(next(fault for fault in TRIED if fault.name == "silence"), Random(0))
    assert (outcome.back_after < 2.0) == comes_back
    assert outcome.behind > 1.4 * speed


def test_real_operators_are_hardly_touched(data):
    honest = recordings.honest(data).values()
    default, fast = (cost(honest, guard, LEROBOT) for guard in (DEFAULT, FAST))
    assert default.touched <= 3.0
    assert cost(honest, OURS, LEROBOT).noticed <= 1.6
    assert fast.touched <= 1.0
    assert fast.noticed <= 1.0
