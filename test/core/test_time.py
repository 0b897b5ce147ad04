"""Header stamps, the receiver's clock, and how long trust takes at any rate."""

import math

import pytest
from scene import FRAME, JOINT_SPEED, PAN, SENDER_CLOCK, UNFADED, ZERO, Scene, at, bands, reasons

from so101_governor import Governor, load_config
from so101_governor.core.settings import SO101_JOINTS as JOINTS


def test_dt_comes_from_the_stamps():
    scene = Scene(JOINT_SPEED | UNFADED).engaged()
    decision = scene.send(at(PAN, 0.3), after=0.09, late=0.07)
    assert decision.output[PAN] == pytest.approx(3.0 * 0.02, abs=1e-5)
    assert decision.clamps == [("shoulder_pan", "velocity")]
    assert decision.age == pytest.approx(0.07, abs=1e-5)


@pytest.mark.parametrize(("after", "dt"), [(1e-5, 1e-4), (0.05, 0.05), (0.5, 0.1)])
def test_dt_is_confined(after, dt):
    scene = Scene(JOINT_SPEED | UNFADED).engaged()
    assert scene.send(at(PAN, 0.34), after).output[PAN] == pytest.approx(3.0 * dt, abs=1e-5)


@pytest.mark.parametrize(("after", "dt"), [(0.001, 1 / 60), (0.05, 0.05), (0.5, 0.1)])
def test_without_stamps_dt_is_the_time_between_arrivals_and_at_least_nominal(after, dt):
    scene = Scene(JOINT_SPEED | UNFADED).engaged()
    decision = scene.send(at(PAN, 0.34), after, stamp=0.0)
    assert decision.output[PAN] == pytest.approx(3.0 * dt)
    assert decision.age is None
    assert scene.governor.notes().unstamped


@pytest.mark.parametrize("stamp", [-5.0, math.nan, math.inf])
def test_an_impossible_stamp_is_no_stamp(stamp):
    scene = Scene().engaged()
    assert not scene.governor.notes().unstamped
    assert scene.send(ZERO, stamp=stamp).band == "passed"
    assert scene.send(ZERO).age == pytest.approx(0.0, abs=1e-5)


def test_a_senders_clock_may_be_behind_the_receivers():
    scene = Scene(JOINT_SPEED)
    scene.send(ZERO, stamp=0.5)
    assert scene.send(at(PAN, 0.3), after=0.09, stamp=0.52).output[PAN] == pytest.approx(0.06)


def test_arrays_have_no_stamps_to_warn_about():
    scene = Scene()
    assert scene.send_array(ZERO).age is None
    assert scene.governor.notes() == ("array", False, 0)


def test_a_burst_spends_the_budget_and_time_refills_it():
    scene = Scene(JOINT_SPEED).engaged()
    stamp = SENDER_CLOCK + scene.now
    scene.wait(0.2)
    steps = [scene.send(at(PAN, 0.1 * k), 0.0, stamp=stamp + k * 0.04) for k in range(1, 6)]
    assert [d.output[PAN] for d in steps] == pytest.approx([0.1, 0.2, 0.3, 0.3, 0.3])
    assert scene.send(at(PAN, 0.5), 0.02, stamp=stamp + 0.24).output[PAN] == pytest.approx(0.36)


def test_duplicates_and_older_stamps_are_rejected():
    scene = Scene().engaged()
    stamp = SENDER_CLOCK + scene.now
    assert scene.send(ZERO, 0.001, stamp=stamp).reason == "duplicate"
    older = scene.send(ZERO, 0.001, stamp=stamp - 0.01)
    assert older.reason == "reordered"
    assert "0.010 s older" in older.message
    assert scene.send(ZERO, 0.001, stamp=stamp).reason == "reordered"
    assert scene.send(ZERO).band == "passed"


@pytest.mark.parametrize("period", [FRAME, 0.1])
def test_of_two_swapped_frames_the_older_is_rejected(period):
    scene = Scene().engaged()
    swapped = [scene.send(ZERO, period, late=late) for late in (-period, period, 0.0)]
    assert reasons(swapped) == [None, "reordered", None]


def test_an_early_stamp_excuses_only_a_successor_that_is_new():
    scene = Scene().engaged()
    last = SENDER_CLOCK + scene.now
    scene.send(ZERO, 0.001, late=-0.2)
    assert scene.send(ZERO, 0.001, stamp=last).reason == "reordered"
    assert scene.send(ZERO, 0.001).band == "passed"


def test_a_constant_stamp_on_changing_content_is_never_a_duplicate():
    scene = Scene()
    frames = [0.0, 0.001, 0.001, 0.0, 0.0]
    assert bands(scene.send(at(PAN, p), stamp=7.0) for p in frames) == {"passed"}
    assert scene.send(ZERO, stamp=7.1).band == "passed"
    assert scene.send(ZERO, stamp=7.1).reason == "duplicate"


@pytest.mark.parametrize(
    ("late", "reason", "words"),
    [
        (0.249, None, ""),
        (0.251, "stale", "0.251 s later than usual, and max_age is 0.25 s; check the network"),
        (-0.249, None, ""),
        (-0.251, "future", "0.251 s earlier than usual"),
    ],
)
def test_max_age_holds_either_way(late, reason, words):
    decision = Scene().engaged().send(ZERO, 0.5, late=late)
    assert decision.reason == reason
    assert words in decision.message


def test_max_age_0_is_off_and_a_wild_stamp_still_poisons_nothing():
    scene = Scene({"max_age": 0}).engaged()
    decisions = [scene.send(ZERO, 0.9, late=late) for late in (0.8, 0.0, 0.0, -1e6, 0.0, 0.0)]
    assert bands(decisions) == {"passed"}


@pytest.mark.parametrize("wild", [1e6, -1e6])
def test_a_wild_first_stamp_costs_one_frame_but_a_burst_does_not_outvote_it(wild):
    scene = Scene()
    decisions = [scene.send(ZERO, late=late) for late in (wild, 0.0, 0.0, 0.0)]
    assert [decision.band for decision in decisions] == ["passed", "rejected", "passed", "passed"]

    scene = Scene()
    scene.send(ZERO)
    scene.wait(0.9)
    assert set(reasons(scene.send(ZERO, 0.01, late=0.8 - k / 140) for k in range(9))) == {"stale"}


def test_a_late_first_frame_does_not_set_what_is_usual():
    scene = Scene()
    ages = [scene.send(ZERO, late=late).age for late in (0.2, 0.0, 0.01, 0.01)]
    assert ages == pytest.approx([0.0, -0.2, -0.19, 0.0], abs=1e-5)


def test_one_late_frame_does_not_make_lateness_usual():
    scene = Scene().engaged()
    ages = [scene.send(ZERO, 0.3, late=late).age for late in (0.2, 0.0, 0.0)]
    assert ages == pytest.approx([0.2, -0.006, -0.006], abs=1e-5)


def test_a_growing_queue_is_not_taken_for_drift():
    scene = Scene().engaged()
    decisions = [scene.send(ZERO, late=0.2 * k * FRAME) for k in range(50)]
    assert reasons(decisions).index("stale") == 42


def test_a_silence_excuses_no_more_drift_than_a_timeout_does():
    scene = Scene().engaged()
    scene.send(ZERO, 20.0, late=0.2)
    assert scene.send(ZERO, late=0.2).age == pytest.approx(0.18, abs=1e-4)


@pytest.mark.parametrize(("step", "reason"), [(60.0, "future"), (-60.0, "reordered")])
def test_a_clock_step_after_a_pause_engages_again_once_it_has_lasted(step, reason):
    scene = Scene().engaged()
    scene.wait(0.12)
    decisions = [scene.send(at(PAN, 0.3), 0.04, late=-step) for _ in range(10)]
    assert reasons(decisions) == [reason] * 8 + [None] * 2
    assert decisions[8].output[PAN] == pytest.approx(0.5 / 60)
    assert [d.age for d in decisions[8:]] == pytest.approx([0, 0], abs=1e-5)
    assert scene.happened("clock_step") == [f"the joint input's clock stepped by {step:+.3f} s"]


def test_wild_stamps_that_differ_or_are_interrupted_are_no_clock_step():
    scene = Scene().engaged()
    for k in range(30):
        assert scene.send(ZERO, late=-5 - 0.11 * k).reason == "future"
    for _ in range(30):
        assert reasons([scene.send(ZERO, late=-5), scene.send(ZERO)]) == ["future", None]


def test_another_inputs_clock_step_does_not_disturb_the_owner():
    scene = Scene()
    scene.send_array(ZERO)
    scene.send(ZERO)
    for _ in range(12):
        scene.send(ZERO, late=-60)
        assert scene.send_array(ZERO, 0.0).band == "passed"
    assert len(scene.happened("clock_step")) == len(scene.happened("source")) == 1


def test_synced_clocks_learn_no_offset():
    governor = Governor(load_config({"synced_clocks": True, "require_feedback": False}))

    def send(now, wall, age):
        return governor.joint_command(JOINTS, ZERO, wall - age, now, wall)

    late = [send(k / 10, 500 + k / 10, 0.3) for k in range(20)]
    assert set(reasons(late)) == {"stale"}
    assert "later than its stamp, and max_age is 0.25 s; synchronise" in late[-1].message
    steady = [send(2 + k / 10, 502 + k / 10, 0.2).age for k in range(20)]
    assert steady == pytest.approx([0.2] * 20)
    both_set_back = [send(4 + k / 8, 100 + k / 8, 0.2) for k in range(5)]
    assert reasons(both_set_back) == ["reordered"] * 3 + [None] * 2
    assert both_set_back[-1].age == pytest.approx(0.2)
    assert governor.joint_command(JOINTS, ZERO, 200.0, 200.1).age == pytest.approx(0.1)


@pytest.mark.parametrize("require_feedback", [True, False])
def test_when_the_receivers_clock_goes_back_everything_engages_again(require_feedback):
    governor = Governor(load_config({"require_feedback": require_feedback}))
    for start in (500.0, 1.0):
        for k in range(2 * require_feedback):
            governor.feedback(JOINTS, ZERO, start + k / 100)
        first = governor.joint_command(
            JOINTS, at(PAN, 0.3 * (start == 1)), start + 0.02, start + 0.02
        )
    assert first.output[PAN] <= 0.5 / 60
    later = governor.joint_command(JOINTS, at(PAN, 0.3), 1.07, 1.07)
    assert 0.02 < later.output[PAN] < 0.04
    assert governor.joint_command(JOINTS, [], 1.2, 1.2).state == "holding"
    assert governor.tick(2.3).state == ("no_feedback" if require_feedback else "idle")


def test_a_heartbeat_does_not_outlast_a_clock_that_goes_back():
    governor = Governor(load_config({"require_feedback": False}))
    assert governor.enable(True, 500.0).state == "idle"
    assert governor.tick(499.95).events == ()
    decision = governor.tick(1.0)
    assert decision.state == "disabled"
    assert governor.enable(True, 1.0).state == "idle"
    assert governor.array_command([], 1.0).state == "holding"
    assert decision.events[0] == ("clock_step", "our clock stepped by -498.950 s", False)


@pytest.mark.parametrize(("rate", "frames"), [(2, 3), (5, 5), (30, 30), (90, 90), (210, 210)])
def test_a_new_target_takes_a_second_at_any_rate_and_then_engages(rate, frames):
    scene = Scene().engaged()
    scene.send(ZERO, 1 / rate)
    decisions = [scene.send(at(PAN, 0.9), 1 / rate) for _ in range(frames + 1)]
    assert reasons(decisions) == ["jump"] * frames + [None]
    assert "until the input jumps back, or stays there for 1.0 s; if" in decisions[0].message
    assert scene.command[PAN] == pytest.approx(0.5 / 60)
    assert scene.state == "engaging"


@pytest.mark.parametrize(("rate", "frames"), [(5, 2), (30, 2), (90, 8), (210, 20)])
def test_recovery_takes_a_tenth_of_a_second_at_any_rate(rate, frames):
    scene = Scene().engaged()
    decisions = [scene.send(at(PAN, p), 1 / rate) for p in (1.5, -1.5, *[0.0] * (frames + 1))]
    assert reasons(decisions) == ["jump"] * 2 + ["unsettled"] * frames + [None]
    assert "steady for 0.10 s" in decisions[2].message


def test_silence_earns_no_trust():
    scene = Scene().engaged()
    scene.send(at(PAN, 1.5))
    scene.send(at(PAN, -1.5))
    scene.wait(0.9)
    assert reasons(scene.hold(ZERO, 0.1, rate=100)).index(None) == 7


def test_zero_counts_hold_for_ever_and_recover_at_once():
    scene = Scene({"max_consecutive_rejections": 0, "recovery_frames": 0}).engaged()
    assert set(reasons(scene.hold(at(PAN, 0.9), 5.0))) == {"jump"}
    assert scene.send(ZERO).band == "passed"


def test_two_frames_that_keep_pace_outvote_a_first_one_with_a_wild_stamp():
    scene = Scene()
    scene.send(ZERO, late=-50.0)
    assert reasons([scene.send(ZERO, after=0.2), scene.send(ZERO)]) == ["reordered", None]
