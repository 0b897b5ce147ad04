"""The velocity limiter by itself: its token buckets, and their ramps."""

import pytest

from so101_governor.core.settings import Settings
from so101_governor.core.token_bucket import TokenBuckets


def buckets_of(count=1, limit=3.0, duration=2.0, capacity=10.0):
    buckets = TokenBuckets(count)
    buckets.configure(Settings(max_dt=capacity, engage_time=duration), [(0.5, limit)] * count)
    return buckets


def ramped(elapsed, careful=False, **limits):
    buckets = buckets_of(**limits)
    buckets.engage([0], careful)
    buckets.advance(elapsed or 0.0, [elapsed is None])
    return buckets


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
    buckets = ramped(elapsed, careful)
    assert (buckets.speeds, buckets.causes[0]) == ([speed], cause)


def test_a_ramp_never_exceeds_its_limit():
    assert ramped(0.0, limit=0.2).speeds == [0.2]
    assert ramped(9.0, careful=True, limit=0.8).speeds == [0.8]
    assert ramped(0.0, careful=True, duration=0.0).speeds == [1.0]


def test_care_lasts_until_the_ramp_is_ended():
    buckets = ramped(1.0, careful=True)
    buckets.restart([0])
    assert buckets.speeds == [0.5]
    buckets.advance(9.0, [False])
    assert buckets.speeds == [1.0]
    buckets.advance(0.0, [True])
    buckets.restart([0])
    buckets.advance(1.0, [False])
    assert buckets.speeds == [1.75]


def test_a_bucket_gives_no_more_time_than_the_clock_has_filled_it_with():
    buckets = buckets_of(2, capacity=0.1)
    assert not buckets.ramps
    assert buckets.reaches(0.05, 7.0) == pytest.approx([0.15, 0.15])
    buckets.drain([-0.24, 0.6], 7.0)
    assert buckets.reaches(0.05, 7.0) == pytest.approx([0.06, 0.0])
    assert buckets.reaches(0.05, 7.11) == pytest.approx([0.15, 0.03])


def test_a_pause_takes_a_ramp_no_further_than_a_bucket_holds():
    buckets = buckets_of(2, capacity=0.1)
    buckets.engage([0, 1])
    buckets.advance(5.0, [False, True])
    assert (buckets.ramps, buckets.speeds) == ({0: 0.1}, [0.625, 3.0])
    buckets.advance(0.0, [True, True])
    assert not buckets.ramps


@pytest.mark.parametrize(("careful", "speeds"), [(False, [1.25, 2.0]), (True, [1.0, 2.0])])
def test_new_limits_take_over_where_the_old_ramps_were(careful, speeds):
    buckets = buckets_of(2, capacity=1.0)
    buckets.engage([0], careful)
    buckets.advance(1.0, [False, False])
    buckets.drain([0.0, 1.5], 1.0)
    buckets.configure(Settings(max_dt=2.0, engage_time=2.0), [(0.5, 2.0)] * 2)
    assert (buckets.speeds, buckets.capacity) == (speeds, 2.0)
    assert buckets.reaches(2.0, 1.0) == [speeds[0], 1.0]
