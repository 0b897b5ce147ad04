"""The velocity limiter's two parts by themselves: the engage ramp, and the token buckets."""

import pytest

from so101_governor.core.token_bucket import Ramp, TokenBuckets

RAMP = Ramp.up_to(limit=3.0, start=0.5, duration=2.0)


@pytest.mark.parametrize(
    ("elapsed", "careful", "speed", "cause"),
    [
        (0.0, False, 0.5, "engage"),
        (1.0, False, 1.75, "engage"),
        (2.0, False, 3.0, "velocity"),
        (None, True, 3.0, "velocity"),
        (0.2, True, 0.75, "engage"),
        (9.0, True, 1.0, "engage"),
    ],
)
def test_a_ramp_rises_evenly_and_a_careful_one_stays_slow(elapsed, careful, speed, cause):
    ramp = RAMP.at(elapsed, careful)
    assert (ramp.speed, ramp.cause) == (speed, cause)


def test_a_ramp_never_exceeds_its_limit():
    assert Ramp.up_to(0.2, 0.5, 2.0).at(0.0).speed == 0.2
    assert Ramp.up_to(0.8, 0.5, 2.0).at(9.0, careful=True).speed == 0.8
    assert Ramp.up_to(3.0, 0.5, 0.0).at(0.0, careful=True).speed == 1.0


def test_care_lasts_until_the_ramp_is_ended():
    careful = RAMP.at(1.0, careful=True)
    assert careful.after(9.0).speed == careful.restarted().after(9.0).speed == 1.0
    assert careful.restarted().speed == 0.5
    assert careful.at(None).restarted().after(1.0) == RAMP.at(1.0)
    assert RAMP.at(1.0).speed == 1.75


def test_a_bucket_gives_no_more_time_than_the_clock_has_filled_it_with():
    buckets = TokenBuckets.full([RAMP, RAMP], capacity=0.1)
    assert not buckets.ramping
    assert buckets.reaches(0.05, 7.0) == pytest.approx([0.15, 0.15])
    buckets = buckets.drained([-0.24, 0.6], 7.0)
    assert buckets.reaches(0.05, 7.0) == pytest.approx([0.06, 0.0])
    assert buckets.reaches(0.05, 7.11) == pytest.approx([0.15, 0.03])


def test_a_pause_takes_a_ramp_no_further_than_a_bucket_holds():
    buckets = TokenBuckets.full([RAMP.at(0.0)] * 2, capacity=0.1)
    assert buckets.ramped(5.0, [False, True]).ramps == (RAMP.at(0.1), RAMP)
    assert buckets.ramped(0.0, [False, True]).ramping
    assert not buckets.ramped(0.0, [True, True]).ramping


def test_new_limits_take_over_where_the_old_ramps_were():
    slow = Ramp.up_to(1.5, 0.5, 2.0)
    buckets = TokenBuckets.full([RAMP.at(1.0), RAMP.at(9.0, careful=True), RAMP], capacity=0.1)
    changed = buckets.drained([0.1] * 3, 1.0).reconfigured([slow] * 3, capacity=0.2)
    assert changed.ramps == (slow.at(1.0), slow.at(9.0, careful=True), slow)
    assert (changed.capacity, changed.empty_at) == (0.2, buckets.drained([0.1] * 3, 1.0).empty_at)
