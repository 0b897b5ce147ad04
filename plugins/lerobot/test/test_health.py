"""Which servo readings raise a warning, and which an alarm."""

import pytest
from lerobot_robot_so101_governed.health import LOAD, STATUS, TEMPERATURE, ServoHealth, poll_pause


def alarms(health, register, values, joint="elbow_flex"):
    """Return the place in `values` of each alarm. Readings are 0.25 s apart."""
    updates = (health.update(register, {joint: v}, i / 4) for i, v in enumerate(values))
    return [i for i, found in enumerate(updates) for _ in found]


@pytest.mark.parametrize(
    ("register", "values", "expected"),
    [
        (TEMPERATURE, [30, 150, 30, 150, 30], []),
        (TEMPERATURE, [64, 64, 65, 65, 66, 66, 67, 67], [3, 7]),
        (TEMPERATURE, [65, 65, 0, 65, 65], [1]),
        (TEMPERATURE, [65, 65, 50, 50, 65, 65], [1, 5]),
        (LOAD, [699] * 12, []),
        (LOAD, [-700] * 12, [4]),
        (LOAD, [1000, 1000, 1000, 0] * 3, []),
        (LOAD, ([1000] * 5 + [400]) * 2, [4, 10]),
        (STATUS, [0, 32, 0, 4, 0], []),
        (STATUS, [32, 32, 32, 36, 36], [4]),
        (STATUS, [2, 2, 2], [1]),
        (STATUS, [1, 1, 1], []),
    ],
)
def test_an_alarm_comes_once_and_never_from_one_reading(register, values, expected):
    assert alarms(ServoHealth("gripper"), register, values) == expected


def test_a_firm_grip_is_no_alarm_and_a_hot_gripper_is():
    health = ServoHealth("gripper")
    assert alarms(health, LOAD, [1000] * 12, "gripper") == []
    assert alarms(health, STATUS, [32 | 8] * 3, "gripper") == []
    assert health.warnings() == []
    assert alarms(health, TEMPERATURE, [66, 66], "gripper") == [1]


def test_a_trip_that_the_next_goal_clears_is_seen_once_and_is_a_warning():
    health = ServoHealth("gripper")
    assert alarms(health, STATUS, [0, 8]) == []
    assert health.warnings() == ["elbow_flex's servo reports a fault: current"]


def test_warnings_come_before_the_alarm_and_end_with_their_cause():
    health = ServoHealth("gripper")
    assert alarms(health, TEMPERATURE, [60, 60, 59, 59]) + alarms(health, STATUS, [1, 1]) == []
    warm, supply = health.warnings()
    assert "elbow_flex's servo has reached 60 °C" in warm
    assert "supply voltage" in supply
    alarms(health, TEMPERATURE, [57, 57])
    alarms(health, STATUS, [0])
    assert health.warnings() == []


@pytest.mark.parametrize("cost", [0.0005, 0.002, 0.005, 0.010])
def test_polling_takes_under_a_twentieth_of_the_time(cost):
    assert cost / (cost + poll_pause(cost)) < 0.05


def test_even_a_bus_that_times_out_is_polled_five_times_a_second():
    assert poll_pause(0.05) == 0.2
