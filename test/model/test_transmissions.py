import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from so101_governor.loader import load_config
from so101_governor.model.transmissions import Transmissions
from so101_governor.model.validation import read_settings

JOINTS = list("abcde")
reductions = st.floats(0.1, 200) | st.floats(-200, -0.1)
vectors = st.lists(st.floats(-3, 3), min_size=5, max_size=5)


@st.composite
def parameters(draw):
    values = {"joints": JOINTS}
    for name in JOINTS:
        values[f"joint.{name}.reduction"] = draw(reductions)
        values[f"joint.{name}.offset"] = draw(st.floats(-3, 3))
        values[f"joint.{name}.reversed"] = draw(st.booleans())
    order = draw(st.permutations(JOINTS))
    for n in range(draw(st.integers(0, 2))):
        values[f"transmission.t{n}.kind"] = draw(st.sampled_from(["differential", "four_bar"]))
        values[f"transmission.t{n}.joints"] = order[2 * n : 2 * n + 2]
        values[f"transmission.t{n}.actuator1_reduction"] = draw(reductions)
        values[f"transmission.t{n}.actuator2_reduction"] = draw(reductions)
    return values


def build(values):
    return Transmissions(read_settings(values))


@given(parameters(), vectors)
def test_there_and_back_is_the_identity(values, x):
    t = build(values)
    assert t.to_joint(t.to_motor(x)) == pytest.approx(x, abs=1e-8)
    assert t.to_motor(t.to_joint(x)) == pytest.approx(x, abs=1e-8)


def test_a_reversed_reduction_with_an_offset():
    values = {"reduction": 2, "offset": 0.25, "reversed": True}
    t = load_config({f"joint.elbow_flex.{k}": v for k, v in values.items()}).transmission
    assert t.to_motor([0.5] * 6) == [0.5, 0.5, -0.5, 0.5, 0.5, 0.5]
    assert t.to_joint([0.5] * 6) == [0.5, 0.5, 0.0, 0.5, 0.5, 0.5]


@pytest.mark.parametrize(
    ("kind", "first", "second"),
    [("differential", 5 * (2 - 6), -7 * (2 + 6)), ("four_bar", 5 * 2, -7 * (1 - 6))],
)
def test_coupled_motors_take_their_joints_places(kind, first, second):
    t = build(
        {
            "joints": ["second", "alone", "first"],
            "transmission.t.kind": kind,
            "transmission.t.joints": ["first", "second"],
            "transmission.t.actuator1_reduction": 5,
            "transmission.t.actuator2_reduction": -7,
            "joint.first.reduction": 2,
            "joint.first.offset": 0.5,
            "joint.second.reduction": 3,
            "joint.second.reversed": True,
        }
    )
    assert t.to_motor([2.0, 0.3, 1.5]) == [second, 0.3, first]


def test_a_nan_stays_on_its_own_joint():
    t = build({"joints": ["a", "b"], "joint.b.reduction": 2})
    for result in (t.to_motor([math.nan, 1.0]), t.to_joint([math.nan, 4.0])):
        assert math.isnan(result[0])
        assert result[1] == 2.0


@pytest.mark.parametrize(
    "values",
    [
        {},
        {"joint.gripper.reduction": -1, "joint.gripper.reversed": True},
        {"joint.gripper.reduction": 2, "apply_transmissions": False},
    ],
)
def test_nothing_stands_in_the_way_where_nothing_changes(values):
    assert load_config(values).transmission is None
