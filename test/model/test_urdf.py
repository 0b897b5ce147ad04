"""What the node and `config` take from a URDF."""

import math

import pytest
from robot_files import calibration, control, coupled, joint, robot, said, save, simple, simple2
from transforms3d.euler import euler2quat

from so101_governor.core.settings import SO101_JOINTS, Coupling
from so101_governor.loader import load_config
from so101_governor.model.source import FileError
from so101_governor.model.urdf.reader import BUNDLED

VENDOR = "vendor/GearedSystem"
XACRO = '<robot name="r" xmlns:xacro="http://www.ros.org/wiki/xacro">{}</robot>'


@pytest.fixture
def load(tmp_path):
    def configure(text, given=None):
        made_up = {"urdf_file": save(tmp_path, "r.urdf", text), "contact.enabled": False}
        return load_config(made_up | (given or {}))

    return configure


def test_joints_run_from_base_to_tip_with_their_limits_and_frames(load):
    config = load(robot())
    s = config.settings
    assert (s.joints, s.gripper_joint) == (("a", "b", "c"), "")
    assert (s.base_frame, s.tool_frame) == ("base_link", "tool0")
    assert (s.joint["b"].min_position, s.joint["b"].max_position) == (-1, 2)
    assert config.kinematics.tool_pose([0, 0, 0]).position == pytest.approx((0.4, 0, 0.4))
    assert said(config.warnings, "no joint is named or placed like a gripper", "set gripper_joint")
    assert not load(robot(), {"gripper_joint": ""}).warnings


def test_one_arm_of_a_prefixed_pair(load):
    body = BUNDLED.read_text().partition('<robot name="so101">')[2].removesuffix("</robot>\n")
    arms = [
        body.replace('name="', f'name="{side}_').replace('link="', f'link="{side}_')
        + joint(f"{side}_mount", "world", f"{side}_base_link", "fixed", "")
        for side in ("left", "right")
    ]
    text = f"<robot>{''.join(arms)}</robot>"
    right = [f"right_{name}" for name in SO101_JOINTS]
    assert list(load(text).settings.joints[6:]) == right
    s = load(text, {"joints": right}).settings
    assert (s.base_frame, s.tool_frame) == ("right_base_link", "right_gripper_frame_link")
    assert s.gripper_joint == "right_gripper"


def test_a_guessed_tool_is_announced(load):
    config = load(robot().replace("tool0", "camera"))
    assert config.settings.tool_frame == "c_link"
    assert said(config.warnings, "c_link", "tool_frame")


def test_a_urdfs_speed_only_ever_lowers_a_limit(load):
    def speed(velocity, given=None):
        text = robot().replace('velocity="9"', f'velocity="{velocity}"')
        return load(text, given).settings.joint["a"].max_velocity

    assert (speed(9), speed(0), speed(1)) == (5, 5, 1)
    assert speed(1, {"max_joint_velocity": 0.5}) == 0.5
    assert speed(1, {"joint.a.max_velocity": 2}) == 2


@pytest.mark.parametrize("name", ["gripper_jaw_joint", "Moving_Jaw", "left_arm_claw"])
def test_a_gripper_is_found_by_its_jaw(load, name):
    config = load(robot(joints=["shoulder_pan", name]), {"joint.gripper.max_velocity": 1})
    assert (config.settings.gripper_joint, config.settings.joint[name].max_velocity) == (name, 1)
    assert not said(config.warnings, "gripper_joint")


@pytest.mark.parametrize("rpy", [(0.3, -0.8, 2.5), (0.4, math.pi / 2, 1), (1, -math.pi / 2, -2)])
@pytest.mark.parametrize("length", [1, -3])
def test_a_quaternion_places_a_joint_as_its_angles_do(load, rpy, length):
    def pose(attribute, numbers):
        text = robot().replace("<origin", f'<origin {attribute}="{" ".join(map(str, numbers))}"')
        position, orientation = load(text).kinematics.tool_pose([0.1, 0.2, 0.3])
        return *position, *orientation

    w, *xyz = length * euler2quat(*rpy)
    assert pose("quat_xyzw", (*xyz, w)) == pytest.approx(pose("rpy", rpy), abs=1e-12)


@pytest.mark.parametrize(
    ("version", "old", "new", "warning"),
    [
        ("1.1", "<origin", '<origin quat_xyzw="0 0 0 1"', ""),
        ("1.0", "<origin", '<origin quat_xyzw="0 0 0 1"', "ROS may ignore it"),
        ("1.2", "<limit", '<limit jerk="5"', "<limit jerk> is not applied"),
        ("2.0", "", "", "its version, '2.0', is not known"),
    ],
)
def test_what_a_version_adds_is_honoured_or_named(load, version, old, new, warning):
    text = robot().replace("<robot", f'<robot version="{version}"').replace(old, new)
    warnings = load(text, {"gripper_joint": ""}).warnings
    assert [warning in text for text in warnings] == ([True] if warning else [])


def commanded(low, high, interface="position", inner="", name="a"):
    limits = f'<param name="min">{low}</param><param name="max">{high}</param>{inner}'
    block = control(joints=[name], interface=interface)
    return block.replace(f'"{interface}"/>', f'"{interface}">{limits}</command_interface>')


def with_safety(attributes, *extra):
    return robot(*extra).replace("<limit ", f"<safety_controller {attributes}/><limit ")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (robot(commanded(-0.5, 0.5)), (-0.5, 0.5, 5)),
        (robot(commanded(-5, 0.5)), (-1, 0.5, 5)),
        (robot(commanded("", 0.5)), (-1, 0.5, 5)),
        (robot(commanded(-0.5, 0.5, inner='<limits enable="false"/>')), (-1, 2, 5)),
        (robot(commanded(-0.5, 0.7, "velocity")), (-1, 2, 0.5)),
        (robot(commanded(-0.5, 0.5, "effort")), (-1, 2, 5)),
        (robot(commanded(-4, 4)).replace("revolute", "continuous"), (-4, 4, 5)),
        (with_safety('soft_lower_limit="-0.5" soft_upper_limit="1"'), (-0.5, 1, 5)),
        (with_safety('soft_lower_limit="-0.5"', commanded(-0.7, 0.5)), (-0.5, 0.5, 5)),
        (with_safety('k_velocity="10"'), (-1, 2, 5)),
        (with_safety('soft_lower_limit="0" soft_upper_limit="0"'), (-1, 2, 5)),
    ],
    ids=range(11),
)
def test_soft_and_ros2_control_limits_narrow_a_joint(load, text, expected):
    a = load(text).settings.joint["a"]
    assert (a.min_position, a.max_position, a.max_velocity) == expected


def test_a_limit_that_is_no_number_is_named(load):
    config = load(robot(commanded("{-2*pi}", 0.5)))
    assert said(config.warnings, "joint a", "lower limit in <command_interface>", "{-2*pi}")
    assert config.settings.joint["a"].max_position == 0.5


def test_a_soft_limit_outlasts_a_calibration_and_leaves_units_alone(load, tmp_path):
    given = {"calibration_file": save(tmp_path, "a.json", calibration())}
    block = commanded(-1.745, 0.5, name="shoulder_lift")  # the lower only repeats <limit>
    text = BUNDLED.read_text().replace("</robot>", block + "</robot>")
    lift = load(text, given).settings.joint["shoulder_lift"]
    assert (lift.min_position, lift.max_position) == pytest.approx((-1.8208, 0.5), abs=1e-4)
    units = {"input_units": "normalised"}
    assert load(text, units).input_map == load_config(units).input_map
    explicit = load(text, {"joint.shoulder_lift.max_position": 1})
    assert explicit.settings.joint["shoulder_lift"].max_position == 1


def test_mimic_passive_and_floating_joints_are_left_out_and_named(load):
    twin = joint("twin", "c_link", "twin_link", inner='<mimic joint="c" multiplier="-1"/>')
    free = joint("free", "world", "base_link", "floating", "")
    text = robot(twin, free, simple("a"), simple("c"), simple("twin"), simple("gone"))
    config = load(text)
    assert config.settings.joints == ("a", "c")
    for words in ("twin", "mimics c"), ("b is", "passive"), ("free", "floating"), ("gone_drive",):
        assert said(config.warnings, "r.urdf", *words)
    assert load(text, {"joints": list("abc")}).settings.joint["b"].max_position == 2


def test_a_continuous_joint_has_no_limits_and_says_so(load):
    config = load(robot().replace('"a" type="revolute"', '"a" type="continuous"'))
    assert config.settings.joint["a"].max_position == 13
    assert said(config.warnings, "a has no position limit")


def test_limits_in_degrees_limit_nothing_and_say_so(load):
    text = robot(joints="a").replace('upper="2"', 'upper="90"')
    config = load(text)
    assert (config.settings.joint["a"].min_position, config.settings.joint["a"].max_position) == (
        -1,
        13,
    )
    assert said(
        config.warnings, "a has no position limit within 13 rad", "set joint.a.max_position"
    )
    assert not load(text, {"joint.a.max_position": 1.5, "gripper_joint": ""}).warnings


@pytest.mark.parametrize(
    "extra",
    [
        simple("a", -2, 0.25),
        control(simple2("a", -2, 0.25)),
        control(simple2("a", -2, 0.25), plugin="mock_components/GenericSystem"),
        simple("a") + control(simple2("a", -2, 0.25)),
        simple("a", -2, 0.25) + control(plugin=VENDOR),
    ],
    ids=["ros1", "feetech", "mock", "both forms", "ros1 beside other hardware"],
)
def test_simple_transmissions_that_the_governor_applies(load, extra):
    assert load(robot(extra)).transmission.to_motor([0.5]) == [-0.5]


def test_hardware_that_applies_transmissions_is_not_second_guessed(load):
    text = robot(control(simple2("a", 50), plugin=VENDOR))
    assert load(text).transmission is None
    assert load(text).settings.joint["a"].reduction == 50
    assert load(text, {"apply_transmissions": True}).transmission.to_motor([1.0]) == [50]
    with pytest.raises(ValueError, match=r"joint\.a\.reversed has no effect"):
        load(text, {"joint.a.reversed": True})
    knowing = load(text, {"joint.a.reversed": True, "apply_transmissions": False})
    assert said(knowing.warnings, "joint.a.reversed has no effect")


def test_only_the_transmissions_that_hardware_leaves_are_applied(load):
    config = load(robot(control(simple2("a", 50), plugin=VENDOR), simple("b", 3)))
    assert config.transmission.to_motor([1.0, 1.0]) == [1, 3]
    assert said(config.warnings, "a_drive", VENDOR)


@pytest.mark.parametrize(
    ("word", "kind"),
    [("DifferentialTransmission", "differential"), ("FourBarLinkageTransmission", "four_bar")],
)
def test_ros1_members_are_ordered_by_role(load, word, kind):
    s = load(robot(coupled(word))).settings
    assert s.transmission == {"wrist": Coupling(kind, ("b", "c"), 5, -7)}
    b, c = s.joint["b"], s.joint["c"]
    assert (b.reduction, b.offset, b.reversed, c.reduction, c.reversed) == (2, 0.5, False, 3, True)


def test_ros2_control_members_are_ordered_as_written(load):
    written = """<transmission name="w">
      <plugin>transmission_interface/DifferentialTransmission</plugin>
      <actuator name="m" role="actuator2"><mechanical_reduction>4</mechanical_reduction></actuator>
      <actuator name="n" role="actuator1"/>
      <joint name="c" role="joint2"/><joint name="b" role="joint1"/></transmission>"""
    config = load(robot(control(written)))
    assert config.settings.transmission == {"w": Coupling("differential", ("c", "b"), 4, 1)}
    assert said(config.warnings, "order written")


def test_explicit_values_win_over_the_urdfs(load):
    given = {"joint.a.reduction": 4, "transmission.mine.joints": ["c", "b"]}
    s = load(robot(simple("a", 2), coupled()), given).settings
    assert s.joint["a"].reduction == 4
    assert list(s.transmission) == ["mine"]
    s = load(robot(coupled()), {"transmission.wrist.joints": ["c", "b"]}).settings
    assert s.transmission == {"wrist": Coupling("differential", ("c", "b"), 5, -7)}


def test_half_a_coupling_is_refused(load):
    with pytest.raises(FileError, match=r"wrist \(b, c\) needs each of its joints"):
        load(robot(coupled()), {"joints": ["a", "b"]})


def test_an_unknown_kind_is_named_and_never_taken_for_none(load):
    text = robot(simple("a"), simple("b", 9, kind="CableTransmission"))
    assert load(text).settings.joints == ("a",)
    assert said(load(text).warnings, "b_drive", "CableTransmission")
    with pytest.raises(FileError, match=r"b_drive \(b\) is of an unknown kind"):
        load(text, {"joints": ["a", "b"]})
    config = load(text, {"joints": ["a", "b"], "joint.b.reduction": 3})
    assert config.transmission.to_motor([1.0, 1.0]) == [1, 3]
    config = load(robot(control(simple2("a", kind="CableTransmission"), plugin=VENDOR)))
    assert (config.settings.joints, config.transmission) == (("a",), None)
    assert said(config.warnings, "CableTransmission")


@pytest.mark.parametrize(
    ("extra", "words"),
    [
        (simple("a", interface="<hardwareInterface>EffortJointInterface</hardwareInterface>"),
         ("a_drive", "no position interface, only effort")),
        (control(simple2("a"), interface="velocity"), ("a_drive", "only velocity")),
        (control(interface="effort"), ("a has no position command interface",)),
        (simple("a", 5).replace("lReduction", "l_reduction"), ("a_drive", "ignored")),
        (control(simple2("a", 5).replace("l_reduction", "lReduction")), ("a_drive", "ignored")),
        (simple("a", 5) + control(simple2("a", 6)), ("a_drive", "gives way")),
    ],
    ids=range(6),
)  # fmt: skip
def test_doubtful_hardware_is_named(load, extra, words):
    assert said(load(robot(extra)).warnings, "r.urdf", *words)


def test_xacro_with_an_include_a_macro_and_an_argument(load, tmp_path):
    limit = '<limit lower="${-pi/2}" upper="$(arg reach)"/>'
    macro = (
        f'<xacro:macro name="arm" params="p">{joint("${p}a", "x", "y", inner=limit)}</xacro:macro>'
    )
    save(tmp_path, "arm.xacro", XACRO.format(macro))
    main = '<xacro:arg name="reach" default="0.5"/><xacro:include filename="arm.xacro"/>'
    own = load(XACRO.format(main + '<xacro:arm p="left_"/>')).settings.joint["left_a"]
    assert (own.min_position, own.max_position) == pytest.approx((-1.5707963, 0.5))
    with pytest.raises(FileError, match="calls its macro"):
        load(XACRO.format(macro))


@pytest.mark.parametrize(
    "change",
    [
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: text.replace("<robot", "<!-- 90° --><robot").encode("latin-1"),
        lambda text: "\n\n" + text,
        lambda text: ("\n" + text).encode("utf-16"),
        lambda text: text.encode("utf-32"),
        lambda text: text.replace("<robot", '<!DOCTYPE robot><robot xmlns="http://www.ros.org"'),
        lambda text: text.replace("</robot>", "<gazebo><sensor:camera/></gazebo></robot>"),
        lambda text: text.replace(">-2<", ">\n  -2.0e0\n<"),
    ],
)
def test_ways_of_saving_change_nothing(load, change):
    text = robot(simple("a", -2), coupled())
    assert load(change(text)).settings == load(text).settings


LAUGHS = '<!DOCTYPE robot [<!ENTITY a "ha"><!ENTITY b "&a;&a;&a;">]><robot name="&b;"/>'
REFUSALS = {
    r"not valid XML: .* at line \d+": robot()[:-30],
    "declares the XML entity 'a'": LAUGHS,
    "declares the XML entity 'x'": '<!DOCTYPE r [<!ENTITY x SYSTEM "other.xml">]><r>&x;</r>',
    "larger than the limit of 10 MB": robot() + " " * 10_000_000,
    "outermost element is <sdf>": "<sdf/>",
    "not valid XML: mismatched tag": robot("<a>" * 100_000),
    "limit of 1000 joints": robot(joints=[f"j{i}" for i in range(1000)]),
    "has 65 joints to command; list at most 64": robot(joints=[f"j{i}" for i in range(65)]),
    r"'a.nERROR' is too long, or cannot be printed": robot('<joint name="a&#10;ERROR"/>'),
    "'a+' is too long": robot(joints=["a" * 1001]),
    "joint flange: <origin> has both": robot().replace(
        "<origin", '<origin rpy="0 0 0" quat_xyzw="0 0 0 1"'
    ),
    "its quat_xyzw is 0 0 0 0": robot().replace("<origin", '<origin quat_xyzw="0 0 0 0"'),
    "joint a: .* 3 to 4, leave nothing of its range": robot(commanded(3, 4)),
    "has no movable joint": "<robot/>",
    "has no joint to command": robot(simple("gone")),
    r"a_drive \(a\): <mechanicalReduction> is 0": robot(simple("a", 0)),
    r"a_drive \(a\): <mechanical_reduction> is 0": robot(control(simple2("a", "-0.0"))),
    r"a_drive \(a\): <mechanicalReduction> is '1,5'": robot(simple("a", "1,5")),
    r"a_drive \(a\): <offset> is 'nan'": robot(simple("a", 1, "nan")),
    r"joint\.a\.reduction is 1000000": robot(simple("a", 1e6)),
    "both drive a": robot(simple("a", 2), simple("a", 3)),
    r"wrist \(c, b\): one <joint> needs <role>": robot(coupled().replace("joint2", "joint1")),
    "two joints and two actuators": robot(simple("a", kind="DifferentialTransmission")),
    "joint c: its lower limit 3 is above": robot().replace('lower="-1"', 'lower="3"'),
    "joint c: <axis xyz> is '0 1'": robot().replace("0 1 0", "0 1"),
    "joint c: its axis is 0 0 0": robot().replace("0 1 0", "0 0 0"),
    "joint c: its type is 'hinge'": robot().replace("revolute", "hinge"),
    "joint flange: <parent link": robot().replace("<parent", "<mother"),
    "joint a: it is defined twice": robot(joint("a", "x", "y")),
    "joint d: link a_link is already the child": robot(joint("d", "x", "a_link")),
    "in a loop": robot(joint("d", "c_link", "base_link")),
    "joint d: it mimics z": robot(joint("d", "c_link", "e", inner='<mimic joint="z"/>')),
    "xacro cannot expand it: .*missing": XACRO.format('<link name="${missing}"/>'),
    "xacro cannot expand it: .*none.xacro": XACRO.format('<xacro:include filename="none.xacro"/>'),
}


@pytest.mark.parametrize("cause", REFUSALS)
def test_refusals_name_the_file_the_joint_and_the_cause(load, cause):
    with pytest.raises(FileError, match=rf"^\S*r\.urdf: .*{cause}") as error:
        load(REFUSALS[cause])
    assert "\n" not in str(error.value)


def test_entities_are_refused_in_an_included_file_too(load, tmp_path):
    save(tmp_path, "part.xacro", LAUGHS)
    with pytest.raises(FileError, match=r"part\.xacro: declares the XML entity"):
        load(XACRO.format('<xacro:include filename="part.xacro"/>'))
