"""Parameters: their types, their ranges, and the rules between them."""

import dataclasses
import math
import re
from pathlib import Path

import pytest

from so101_governor import GovernorError, load_config
from so101_governor.core.parameters import Parameter, definitions, parameter
from so101_governor.core.settings import SO101_JOINTS
from so101_governor.model.source import FileError
from so101_governor.model.validation import misspellings, read_settings
from so101_governor.model.values import coerce

ROOT = Path(__file__).parents[2]
PAIR = {"transmission.wrist.joints": ["wrist_flex", "wrist_roll"]}
EVERYTHING = read_settings({**PAIR, "workspace.keep_out.cup.margin": 0.01})


def test_whole_numbers_serve_as_floats_and_as_names():
    settings = read_settings(
        {"max_lead": 1, "recovery_frames": 4.0, "joints": [1, 2], "gripper_joint": 2}
    )
    assert (repr(settings.max_lead), repr(settings.recovery_frames)) == ("1.0", "4")
    assert (settings.joints, settings.gripper_index, settings.arm_indices) == (("1", "2"), 1, (0,))


def test_joint_velocities_follow_the_common_one_except_the_grippers():
    settings = read_settings({"max_joint_velocity": 1, "joint.elbow_flex.max_velocity": 2})
    assert [joint.max_velocity for joint in settings.joint.values()] == [1, 1, 2, 1, 1, 5]


def test_a_controller_without_the_gripper_has_none():
    settings = read_settings({"joints": SO101_JOINTS[:5]})
    assert (settings.gripper_joint, settings.gripper_index) == ("", None)


def test_the_values_in_force_read_back_as_the_same_settings():
    given = {
        "workspace.floor.height": 0.1,
        "workspace.keep_in.x_max": 0.3,
        "joint.gripper.offset": 1,
    }
    settings = read_settings(EVERYTHING.values() | given)
    assert read_settings(settings.values()) == settings
    assert (settings.floor.height, settings.keep_in.x_max) == (0.1, 0.3)
    assert settings.keep_out["cup"].margin == 0.01
    assert settings.transmission["wrist"].joints == ("wrist_flex", "wrist_roll")


@pytest.mark.parametrize(
    "name", [n for n, d in EVERYTHING.definitions().items() if "joint." not in n or "gripper" in n]
)
def test_each_parameter_refuses_what_it_does_not_allow(name):
    definition = EVERYTHING.definitions()[name]
    bad = [None, math.nan, math.inf, [1.5], {}]
    if definition.bounds:
        low, high = definition.bounds
        assert [coerce(definition, name, end) for end in (low, high)] == [low, high]
        bad += [low - 1e-3, high + 1e-3, "3", True]
    for value in bad:
        with pytest.raises(GovernorError, match=f"^{re.escape(name)} is .*; it must be "):
            read_settings({**PAIR, name: value})


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"max_joint_velocity": 0}, "max_joint_velocity is 0; it must be a number from 0.001 to 50 rad/s"),
        ({"recovery_frames": 2.5}, "recovery_frames is 2.5; it must be a whole number from 0 to 1000"),
        ({"shadow": 1}, "shadow is 1; it must be true or false"),
        ({"base_frame": True}, "base_frame is True; it must be text"),
        ({"input_units": "deg"}, "input_units is 'deg'; it must be one of radians, degrees, normalised, ticks"),
        ({"joints": ["a", "a"]}, "joints is ['a', 'a']; it must be a list of different names"),
        ({"joints": []}, "joints is []; it must be a list of different names"),
        ({"joints": ["a", ""]}, "joints is ['a', '']; it must be a list of different names"),
        ({"joints": "a"}, "joints is 'a'; it must be a list of different names"),
        ({"joints": ["a", "b"], "gripper_joint": "jaw"}, "gripper_joint is 'jaw'; it must be empty or one of a, b"),
        ({"max_dt": 0.01, "nominal_dt": 0.02}, "min_dt, nominal_dt and max_dt are 0.0001, 0.02 and 0.01; each must be at most the next"),
        ({"reject_joint_velocity": 2}, "reject_joint_velocity is 2; it must be 0 or at least max_joint_velocity = 3"),
        ({"joint.wrist_roll.max_velocity": 8}, "reject_max_step is 0.7; it must be 0 or at least joint.wrist_roll.max_velocity * max_dt = 0.8"),
        ({"reject_min_step": 0.8}, "reject_max_step is 0.7; it must be 0 or at least reject_min_step = 0.8"),
        ({"reject_linear_velocity": 0.5}, "reject_linear_velocity is 0.5; it must be 0 or at least max_linear_velocity = 1"),
        ({"max_linear_velocity": 2}, "reject_max_linear_step is 0.12; it must be 0 or at least max_linear_velocity * max_dt = 0.2"),
        ({"reject_angular_velocity": 5}, "reject_angular_velocity is 5; it must be 0 or at least max_angular_velocity = 6"),
        ({"reject_min_angular_step": 2}, "reject_max_angular_step is 1; it must be 0 or at least reject_min_angular_step = 2"),
        ({"joint.gripper.min_position": 1, "joint.gripper.max_position": 0}, "joint.gripper.min_position is 1; it must be at most joint.gripper.max_position = 0"),
        ({"joint.gripper.reduction": 0}, "joint.gripper.reduction is 0; it must be another number (1 for none)"),
        ({"joint.gripper.input_name": "wrist_roll"}, "joint.gripper.input_name and joint.wrist_roll.input_name both come to 'wrist_roll'; each joint must have its own"),
        ({**PAIR, "transmission.wrist.actuator2_reduction": 0}, "transmission.wrist.actuator2_reduction is 0; it must be another number (1 for none)"),
        ({"joints": ["a", "b"], "transmission.t.joints": ["a"]}, "transmission.t.joints is ['a']; it must be two of the joints that no other transmission couples: a, b"),
        ({"joints": list("abcd"), "transmission.s.joints": ["a", "b"], "transmission.t.joints": ["b", "c"]}, "transmission.t.joints is ['b', 'c']; it must be two of the joints that no other transmission couples: c, d"),
        ({"workspace.keep_out.a.b.z_min": 1, "workspace.keep_out.a.b.z_max": 1}, "workspace.keep_out.a.b.z_min is 1; it must be below z_max = 1"),
        ({"workspace.keep_in.x_min": 1.5, "workspace.keep_in.margin": 0.25}, "workspace.keep_in.x_min is 1.5; it must be below x_max = 2 by more than twice the margin"),
    ],
)  # fmt: skip
def test_a_bad_value_gets_one_line_with_its_name_and_what_is_allowed(given, message):
    with pytest.raises(GovernorError) as error:
        read_settings(given)
    assert str(error.value) == message


@pytest.mark.parametrize(
    "given",
    [
        {"max_joint_velocity": 7.0},  # 7 * 0.1 is rounded to just over 0.7
        {"reject_joint_velocity": 3.0, "joint.gripper.max_velocity": 30.0},
        {"max_joint_velocity": 30.0, "reject_joint_velocity": 0.0, "reject_max_step": 0.0},
        {"min_dt": 0.1, "nominal_dt": 0.1},
        {"joint.gripper.min_position": 1.0, "joint.gripper.max_position": 1.0},
        {"workspace.keep_in.y_min": 1.49, "workspace.keep_in.margin": 0.25},
        {"workspace.keep_out.sheet.y_min": 1.99, "workspace.keep_out.sheet.margin": 0.25},
    ],
)
def test_values_on_the_edge_are_allowed(given):
    assert given.items() <= read_settings(given).values().items()


@pytest.mark.parametrize(
    ("name", "meant"),
    [
        ("max_joint_velocty", "max_joint_velocity"),
        ("joint.griper.max_velocity", "joint.gripper.max_velocity"),
        ("joints.elbow_flex.max_position", "joint.elbow_flex.max_position"),
        ("workspace.keep_out.cup.xmin", "workspace.keep_out.<name>.x_min"),
        ("transmission.wrist.kinds", "transmission.<name>.kind"),
        ("transmission.kind", "transmission.<name>.kind"),
    ],
)
def test_a_misspelt_name_gets_the_nearest_parameter(name, meant):
    assert misspellings([name, "use_sim_time", "max_lead"], read_settings({name: 1.0})) == [
        f"{name} is not a parameter and is ignored; did you mean {meant}?"
    ]


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ({f"joint.{name}.max_velocity": 5.5 for name in SO101_JOINTS[:5]}, "max_joint_velocity (5) limits nothing"),
        ({f"joint.{name}.max_velocity": 5.5 for name in SO101_JOINTS[1:]}, None),
    ],
)  # fmt: skip
def test_a_limit_that_can_never_act_gets_a_warning(given, words):
    assert [words in warning for warning in load_config(given).warnings] == [True] * bool(words)


def test_an_arm_may_be_one_coupled_pair():
    settings = read_settings({"joints": ["a", "b"], "transmission.both.joints": ["b", "a"]})
    assert settings.transmission["both"].joints == ("b", "a")


def test_even_a_name_like_no_other_gets_a_suggestion():
    assert "did you mean" in misspellings(["zzz"], EVERYTHING)[0]


def test_a_file_error_names_the_file():
    assert str(FileError(Path("a/b.json"), "is empty")) == "a/b.json: is empty"


def test_the_default_file_holds_the_defaults():
    config = load_config(file=ROOT / "config" / "governor.yaml")
    assert (config.settings, list(config.warnings)) == (load_config().settings, [])


def test_the_default_files_commented_examples_work(tmp_path):
    text = (ROOT / "config" / "governor.yaml").read_text()
    text = re.sub(r"(?m)^    # (?!\w+_file)( *\w+:(?: [\[{\d].*)?)$", r"    \1", text)
    (tmp_path / "all.yaml").write_text(text)
    config = load_config(file=tmp_path / "all.yaml")
    assert list(config.warnings) == []
    assert config.workspace is not None
    assert (config.settings.floor.height, config.settings.joint_priority) == (-0.022, 1)


def test_the_slow_profile_is_slower_on_every_joint():
    slow, usual = load_config(file=ROOT / "config" / "slow.yaml"), load_config().settings
    assert list(slow.warnings) == []
    for name, joint in slow.settings.joint.items():
        assert joint.max_velocity <= usual.joint[name].max_velocity / 5


def test_a_parameter_is_a_dataclass_field_that_carries_its_definition():
    @dataclasses.dataclass
    class Group:
        speed: float = parameter(2.0, "How fast.", "m/s", (0.0, 3.0), live=False)
        other: int = 0

    assert Group().speed == 2.0
    expected = Parameter(2.0, "How fast.", "m/s", (0.0, 3.0), live=False)
    assert definitions(Group, "g.") == {"g.speed": expected}


@pytest.mark.parametrize(("word", "meant"), [("DEGREES", "degrees"), ("Normalized", "normalised")])
def test_a_choice_is_read_as_it_is_meant(word, meant):
    assert load_config({"input_units": word}).settings.input_units == meant
