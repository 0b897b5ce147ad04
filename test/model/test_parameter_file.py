import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st
from robot_files import save

from so101_governor import load_config
from so101_governor.model.parameter_file import (
    format_parameters,
    parse_value,
    read_parameters,
    refuse_unused_file,
)
from so101_governor.model.source import FileError


def section(node, *lines):
    return f"{node}:\n  ros__parameters:\n" + "".join(f"    {line}\n" for line in lines)


def anywhere(*lines):
    return section("/**", *lines)


VALUES = {
    "1e-4": 1e-4, "3": 3, "3.": 3.0, "+.5": 0.5, "010": 8, "08": 8.0, "0x10": 16, "-0": 0,
    "1_000": "1_000", "1:30": "1:30", "0,5": "0,5", "~": "~", "y": True, "Off": False,
    "tRue": "tRue", "'3'": "3", '""': "", "!!str 3": "3", "-.inf": float("-inf"),
    "[1, 2]": [1, 2], "[a, '2']": ["a", "2"], "2024-01-02": "2024-01-02",
}  # fmt: skip
# Each as the node /arm/so101_governor reads it.
ACCEPTED = [
    (
        anywhere(*(f"v{i}: {text}" for i, text in enumerate(VALUES))),
        {f"v{i}": value for i, value in enumerate(VALUES.values())},
    ),
    (
        anywhere("joint:", "  1: {a: 1}", "joint.1:", "  b: 2", "joint:", "  x.c: 3"),
        {"joint.1.a": 1, "joint.1.b": 2, "joint.x.c": 3},
    ),
    (anywhere("a: 1", "a: 2"), {"a": 2}),
    (anywhere("a: 1") + "---\n" + anywhere("b: 2"), {"a": 1, "b": 2}),
    ("\ufeff" + anywhere("a: 1").replace("\n", "\r\n"), {"a": 1}),
    (section("/arm/so101_governor", "a: 1") + anywhere("a: 2"), {"a": 2}),
    (anywhere("a: 1", "b: 1") + section("arm/so101_governor", "a: 2"), {"a": 2, "b": 1}),
    (anywhere("a: 1") + section("/arm/*", "a: 2") + anywhere("a: 3"), {"a": 2}),
    ("arm:\n  so101_governor:\n    ros__parameters:\n      a: 1\n", {"a": 1}),
    ("/**:\n  so101_governor:\n    ros__parameters:\n      a: 1\n", {"a": 1}),
    (section("/*/so101_governor", "a: 1") + section("controller", "joints: [x]"), {"a": 1}),
    ("/**:\n  ros__parameters: {}\n", {}),
]
REFUSED_BY_ROS = {
    "is not UTF-8": anywhere("a: 1  # 90°").encode("latin-1"),
    "line 1: max_lead is not under ros__parameters": "max_lead: 1\n/**: {}\n",
    "line 2: a is not under ros__parameters": "so101_governor:\n  a: 1\n",
    "must be under a node's name": "ros__parameters:\n  a: 1\n",
    "line 3: ros__parameters must be under": section("so101-governor", "a: 1"),
    "has no `name: value`": anywhere(),
    "line 3: a has no value": anywhere("a:", "b: 1"),
    "line 3: a mixes types": anywhere("a: [3, 2.5]"),
    "line 4: ROS does not read aliases": anywhere("a: &x 1", "b: *x"),
    "not valid YAML: .* line 4": anywhere("a: 1", "\tb: 2"),
}
DOUBTFUL = {
    "a is both 1 and 2.5": anywhere("a: 1", "a: 2.5"),
    "different parameters for /left/so101_governor and /right/so101_governor": section(
        "/left/so101_governor", "a: 1"
    )
    + section("/right/so101_governor", "a: 2"),
    "under /so101_govenor, which a node called": anywhere("a: 1")
    + section("so101_govenor", "max_lead: 1"),
    "no ros__parameters for so101_governor, only for /other": section("other", "a: 1"),
    "nested too deeply": anywhere("a: " + "[" * 500_000),
    r"line 1: a.x1b is not under": '"a\\e": 1\nb: {}',
    "has no ros__parameters": "# nothing\n",
}


def typed(values):
    return {name: (type(value), value) for name, value in values.items()}


@pytest.mark.parametrize(("text", "expected"), ACCEPTED, ids=range(len(ACCEPTED)))
def test_accepted(tmp_path, text, expected):
    path = save(tmp_path, "p.yaml", text)
    assert typed(read_parameters(path)) == typed(expected)
    assert read_parameters(path, "/arm/so101_governor") == expected


@pytest.mark.parametrize("cause", REFUSED_BY_ROS | DOUBTFUL)
def test_refused(tmp_path, cause):
    with pytest.raises(FileError, match=rf"^\S*p\.yaml: .*{cause}") as error:
        read_parameters(save(tmp_path, "p.yaml", (REFUSED_BY_ROS | DOUBTFUL)[cause]))
    assert "\n" not in str(error.value)


def test_naming_the_node_settles_a_file_for_several(tmp_path):
    path = save(tmp_path, "p.yaml", section("/l/guard", "a: 1") + section("/r/guard", "a: 2"))
    assert read_parameters(path, "/r/guard") == {"a": 2}


OURS, THEIRS = "max_lead: 1", section("camera", "fps: 30")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (section("so101_governor", OURS), "for this node, /arm/so101_governor, only for /so101_g"),
        (section("so101_governor", OURS) + anywhere("use_sim_time: true"), "sets nothing"),
        (section("so101_governor", OURS) + anywhere("robot: left"), "sets nothing"),
        (THEIRS, "/camera"),
        (anywhere(OURS) + section("arm/so101_govenor", OURS), "under /arm/so101_govenor"),
        (anywhere(OURS) + section("arm/governor", OURS), "under /arm/governor"),
    ],
    ids=range(6),
)
def test_a_file_that_misses_the_node_is_refused(tmp_path, text, cause):
    for read in (refuse_unused_file, read_parameters):
        with pytest.raises(FileError, match=rf"p\.yaml: .*({cause}|has no ros__parameters)"):
            read(save(tmp_path, "p.yaml", text), "/arm/so101_governor")


@pytest.mark.parametrize(
    "text",
    [
        section("so101_governor", "max_lead: 2") + section("arm/so101_governor", OURS),
        anywhere(OURS) + section("other/so101_governor", "max_lead: 2") + THEIRS,
        anywhere(OURS) + section("so101_governor_2", "max_lead: 2"),
        anywhere(OURS),
    ],
    ids=range(4),
)
def test_a_file_for_several_nodes_is_fine(tmp_path, text):
    path = save(tmp_path, "p.yaml", text)
    refuse_unused_file(path, "/arm/so101_governor")
    assert read_parameters(path, "/arm/so101_governor") == {"max_lead": 1}


def test_ros_agrees(rig, tmp_path):
    def by_ros(text):
        arguments = ["--ros-args", "--params-file", save(tmp_path, "p.yaml", text)]
        node = rig.add_node(
            "so101_governor",
            namespace="/arm",
            cli_args=arguments,
            start_parameter_services=False,
            automatically_declare_parameters_from_overrides=True,
        )
        values = {name: p.value for name, p in node.get_parameters_by_prefix("").items()}
        return {k: v for k, v in values.items() if not k.startswith(("use_sim", "start_type"))}

    printed = {"a.1.b": 1e-5, "c": ["1", "y"], "d": 'é: "#\\', "e f": -1e20, "g": True, "h": 3}
    for text, expected in [*ACCEPTED, (format_parameters(printed), printed)]:
        assert typed(by_ros(text)) == typed(expected)
    for text in REFUSED_BY_ROS.values():
        with pytest.raises(Exception, match="parse params file"):
            by_ros(text)


def test_command_line_values():
    assert typed({text: parse_value(text) for text in VALUES}) == typed(VALUES)
    assert parse_value("") == ""


texts = st.text(st.characters(blacklist_categories=["Cs"]), max_size=8)
values = st.floats(allow_nan=False, allow_infinity=False) | st.integers(-(2**62), 2**62) | texts


@given(st.dictionaries(texts.map("v{}".format), values | st.booleans() | st.lists(texts)), texts)
def test_what_is_printed_reads_back(tmp_path, parameters, comment):
    text = format_parameters(parameters, dict.fromkeys(["", *parameters], comment))
    assert typed(read_parameters(save(tmp_path, "p.yaml", text))) == typed(parameters)
    assert yaml.safe_load(text)["/**"]["ros__parameters"] == parameters


def test_the_flat_file_that_rqt_saves_loads(tmp_path):
    values = load_config({"contact.table_height": 0.004, "max_lead": 0.6}).settings.values()
    saved = {name: list(v) if isinstance(v, tuple) else v for name, v in values.items()}
    (tmp_path / "rqt.yaml").write_text(yaml.dump(saved | {"use_sim_time": False}))
    assert load_config(file=tmp_path / "rqt.yaml").settings.values() == values
