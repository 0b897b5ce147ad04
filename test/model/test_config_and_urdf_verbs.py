from pathlib import Path

import pytest
from robot_files import (
    RANGES,
    TICK,
    calibration,
    control,
    coupled,
    gearing,
    robot,
    said,
    save,
    simple,
    simple2,
)

from so101_governor.cli import main
from so101_governor.core.settings import SO101_JOINTS, Coupling
from so101_governor.loader import load_config
from so101_governor.model.parameter_file import format_parameters
from so101_governor.model.urdf.reader import BUNDLED, read_urdf

FORMS = ["ros1", "ros2_control"]


@pytest.fixture
def cli(tmp_path, capsysbinary):
    """Run a verb, and return the file that holds what it printed. `cli.errors` has the rest."""

    def run(*words, status=0):
        assert main(list(map(str, words))) == status
        out, err = capsysbinary.readouterr()
        run.errors = err.decode().splitlines()
        return save(tmp_path, f"out{len(list(tmp_path.iterdir()))}", out)

    return run


@pytest.fixture
def export(cli, tmp_path):
    def run(text, values, *flags, **options):
        urdf = save(tmp_path, "in.urdf", text)
        params = save(tmp_path, "in.yaml", format_parameters(values))
        return Path(cli("urdf", "--urdf", urdf, "--params", params, *flags, **options))

    return run


def test_the_printed_file_is_what_the_node_would_read_itself(cli, tmp_path, monkeypatch):
    urdf = save(tmp_path, "r.urdf", robot(simple("a", -2, 0.25), coupled()))
    monkeypatch.chdir(tmp_path)
    printed = cli("config", "--urdf", "r.urdf")
    monkeypatch.chdir("/")
    assert load_config(file=printed).settings == load_config({"urdf_file": urdf}).settings
    assert "joint.a.reduction: 2.0" in Path(printed).read_text()
    assert len(cli.errors) == 2
    assert said(cli.errors, "set gripper_joint")
    assert said(cli.errors, "the contact guard is off")


def test_a_calibration_alone_gives_limits_and_leaves_the_zero_to_the_driver(cli, tmp_path):
    names = [f"left_{name}" for name in SO101_JOINTS]
    path = save(tmp_path, "arm.json", calibration(names))
    printed = cli("config", "--calibration", path)
    direct = load_config({"calibration_file": path, "joints": names})
    assert load_config(file=printed).settings.joint == direct.settings.joint
    assert load_config(file=printed).transmission is None
    assert "left_shoulder_pan 2100" in Path(printed).read_text().replace("\n# ", " ")


@pytest.mark.parametrize("zero", [2000, 2048])
@pytest.mark.parametrize("how", ["forward", "drive_mode", "flag", "both"])
def test_behind_a_fixed_zero_each_joint_lands_on_its_own_ticks(cli, tmp_path, zero, how):
    mode = {name: {"drive_mode": int(how in ("drive_mode", "both"))} for name in RANGES}
    flags = ["--reversed", *RANGES] if how in ("flag", "both") else []
    path = save(tmp_path, "arm.json", calibration(**mode))
    config = load_config(file=cli("config", "--calibration", path, "--zero-tick", zero, *flags))

    def ticks(positions):
        motors = config.transmission.to_motor(positions) if config.transmission else positions
        return [zero + m / TICK for m in motors]

    sign, shut = (1, 1700) if how == "forward" else (-1, 3100)
    middles = [sum(RANGES[name]) / 2 for name in SO101_JOINTS[:5]]
    expected = [tick + sign * 100 for tick in (*middles, shut)]
    angles = [100 * TICK] * 5 + [100 * TICK - 0.174533]
    positions = [sign * (tick - zero) * TICK for tick in expected]
    assert config.settings.zero_tick == zero
    assert ticks(positions) == pytest.approx(expected, abs=0.01)
    tool = load_config().kinematics.tool_pose(angles).position
    assert config.kinematics.tool_pose(positions).position == pytest.approx(tool)
    for end in ("min_position", "max_position"):
        reached = ticks([getattr(joint, end) for joint in config.settings.joint.values()])
        assert all(low < t < high for t, (low, high) in zip(reached, RANGES.values(), strict=True))


def test_a_lifted_flag_moves_the_motors_as_the_driver_did(cli, tmp_path):
    urdf = save(tmp_path, "r.urdf", robot(simple("a", -2, 0.25), coupled()))
    a, b, c = load_config({"urdf_file": urdf}).transmission.to_motor([0.1, 0.2, 0.3])
    lifted = load_config(file=cli("config", "--urdf", urdf, "--reversed", "a", "c"))
    assert lifted.transmission.to_motor([0.1, 0.2, 0.3]) == pytest.approx([-a, b, -c])


def test_a_driver_that_disagrees_with_the_file_is_named(cli, tmp_path):
    params = '<param name="offset">2048</param><param name="reversed">true</param>'
    block = control(joints=["shoulder_pan"], params=params)
    urdf = save(tmp_path, "r.urdf", BUNDLED.read_text().replace("</robot>", block + "</robot>"))
    flags = ["config", "--urdf", urdf, "--calibration", save(tmp_path, "a.json", calibration())]
    cli(*flags)
    assert said(cli.errors, "shoulder_pan", "tick 2048", "2100")
    assert said(cli.errors, "--reversed shoulder_pan")
    cli(*flags, "--zero-tick", 2048)
    assert not said(cli.errors, "tick 2048")


def test_a_urdfs_offset_on_top_of_a_calibrations_zero_is_named(cli, tmp_path):
    text = robot(simple("shoulder_pan", 1, 0.25), joints=["shoulder_pan"]).replace('"2"', '"1"')
    urdf, servos = save(tmp_path, "r.urdf", text), save(tmp_path, "a.json", calibration())
    cli("config", "--urdf", urdf, "--calibration", servos)
    assert said(cli.errors, "offset 0.25", "set joint.shoulder_pan.offset to 0.0")
    cli("config", "--urdf", urdf, "--calibration", servos, "--zero-tick", 2048)
    assert not said(cli.errors, "set joint.shoulder_pan.offset")


def test_the_file_explains_hardware_that_applies_transmissions(cli, tmp_path):
    urdf = save(tmp_path, "r.urdf", robot(control(simple2("a", 50), plugin="vendor/System")))
    text = Path(cli("config", "--urdf", urdf)).read_text()
    assert "ignores them.\n    apply_transmissions: false" in text
    assert said(cli.errors, "b is left out")
    assert "b is left out" in text.replace("\n# ", " ")


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ([], "needs --urdf"),
        (["--urdf", BUNDLED, "--zero-tick", 2048], "needs a calibration"),
        (["--calibration", "arm.json", "--zero-tick", 5000], "from 1 to 4095"),
        (["--calibration", "arm.json", "--zero-tick", 0], "give the driver the ticks"),
        (["--calibration", "arm.json", "--urdf", "old.urdf"], "whose zero is mid-range"),
        (["--calibration", "arm.json", "--reversed", "knee"], "knee cannot be reversed"),
        (
            ["--calibration", "arm.json", "--zero-tick", 2048, "--joints", "1", "x"],
            "x has no entry",
        ),
        (["--calibration", "arm.json", "-o", "arm.json"], "is an input"),
        (["--calibration", "arm.json", "-o", "none/p.yaml"], "cannot be written"),
        (["--calibration", "arm.json", "-o", "~no-such-user/p.yaml"], "cannot be written"),
        (["--urdf", "none.urdf", "-o", "arm.json"], "none.urdf: cannot be read"),
    ],
)
def test_a_failure_is_one_line_and_loses_nothing(cli, tmp_path, monkeypatch, flags, cause):
    monkeypatch.chdir(tmp_path)
    path = save(tmp_path, "arm.json", calibration())
    save(tmp_path, "old.urdf", robot(joints=["elbow_flex"]))
    assert not Path(cli("config", *flags, status=2)).read_text()
    assert len(cli.errors) == 1
    assert cause in cli.errors[0]
    assert Path(path).read_text() == calibration()


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(
    "before", ["", simple("a", 7) + simple("b"), control(simple2("c", 9))], ids=len
)
@pytest.mark.parametrize("kind", ["differential", "four_bar"])
def test_what_is_written_is_read_back(export, form, before, kind):
    values = {
        "joints": ["a", "b", "c"],
        "joint.a.reduction": 1 / 3,
        "joint.a.offset": 1e-5,
        "joint.a.reversed": True,
        "joint.b.offset": -0.5,
        "joint.c.reduction": 4.0,
        "transmission.w.kind": kind,
        "transmission.w.joints": ["c", "b"],
        "transmission.w.actuator2_reduction": -6.0,
    }
    written = export(robot(before), values, "--form", form)
    assert gearing(load_config({"urdf_file": str(written)}).settings) == gearing(
        load_config(values).settings
    )
    assert len(read_urdf(written).transmissions) == 2
    assert export(written.read_bytes(), values, "--form", form).read_bytes() == written.read_bytes()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "latin-1"])
def test_every_other_byte_stays(export, encoding):
    head = robot("  <!-- 90° <transmission> -->\n\t<gazebo a='>'  b=\"&amp;\" />\n")[:-9]
    head, tail = (part.replace("\n", "\r\n") for part in (head, simple("b") + "</robot>\n"))
    original = head + simple("a", 7).replace("\n", "\r\n") + tail
    written = export(original.encode(encoding), {"joint.a.reduction": 2.0}).read_bytes()
    text = written.decode(encoding)
    assert written == text.encode(encoding)
    assert text.startswith(head + '  <transmission name="a_drive">\r\n    <type>')
    assert text.endswith("</actuator>\r\n  </transmission>\r\n" + tail)
    assert 'name="a_servo"' in text
    assert text.count("\n") == text.count("\r\n")


def test_a_file_on_one_line_with_an_empty_transmission(export):
    text = robot('<transmission name="x"/>', simple("a")).replace("\n", "")
    written = export(text, {"joints": ["a", "b"], "joint.a.reversed": True})
    assert load_config({"urdf_file": str(written)}).transmission.to_motor([1.0, 1.0]) == [-1, 1]
    assert '<transmission name="x"/>' in written.read_text()


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("kind", ["SimpleTransmission", "CableTransmission"])
def test_a_transmission_that_is_left_to_the_hardware_is_not_reset(export, kind, form):
    vendor = control(simple2("a", 50, kind=kind), plugin="vendor/System", joints="a")
    text = robot(vendor, control(simple2("b", 3), joints="b"))
    written = export(text, {"joint.b.reversed": True}, "--form", form)
    assert vendor in written.read_text()
    assert load_config({"urdf_file": str(written)}).transmission.to_motor([1.0, 1.0]) == [1, -3]
    assert vendor not in export(text, {"joint.a.reduction": 1.0}, "--form", form).read_text()


@pytest.mark.parametrize("word", ["EffortJointInterface", "PosVelJointInterface"])
@pytest.mark.parametrize(
    "change", [{"joint.a.reversed": True}, {"transmission.w.joints": ["b", "a"]}]
)
def test_a_changed_transmission_keeps_its_actuators_and_interfaces(export, word, change):
    interface = f"<hardwareInterface>hardware_interface/{word}</hardwareInterface>"
    written = export(robot(*(simple(name, interface=interface) for name in "ab")), change)
    assert written.read_text().count(interface) == 2
    pairs = (t.actuators.items() for t in read_urdf(written).transmissions)
    assert sorted(pair for some in pairs for pair in some) == [("a", "a_servo"), ("b", "b_servo")]


def test_a_limit_that_only_a_calibration_allows_does_not_stop_an_export(export, tmp_path):
    values = {
        "calibration_file": save(tmp_path, "a.json", calibration()),
        "joint.shoulder_lift.min_position": 1.8,  # past the URDF's upper
    }
    assert len(read_urdf(export(BUNDLED.read_text(), values)).transmissions) == 6


def test_applying_twice_or_never_is_warned_of(export, cli):
    values = {"joint.a.reduction": 2.0}
    export(robot(control(plugin="vendor/System")), values)
    assert said(cli.errors, "vendor/System", "apply_transmissions to false")
    export(robot(control(simple2("a", 3), plugin="vendor/System")), values, "--form", "ros1")
    assert said(cli.errors, "apply_transmissions to true")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (robot(joints="ab"), "no movable joint c"),
        (robot(control(joints="ab")), "no <ros2_control> declares c"),
        (robot().replace('lower="-1"', 'lower="${-1}"'), "is xacro"),
    ],
    ids=["joint", "hardware", "xacro"],
)
def test_a_refused_export_leaves_the_urdf_alone(export, cli, tmp_path, text, cause):
    export(text, {"joints": list("abc")}, "-o", tmp_path / "in.urdf", status=2)
    assert said(cli.errors, "in.urdf", cause)
    assert (tmp_path / "in.urdf").read_text() == text


@pytest.mark.parametrize("name", ["Jaw", "gripper"])
def test_writing_in_place_and_into_the_bundled_model(export, cli, tmp_path, name):
    export(robot(), {"joint.a.offset": 0.5}, "-o", tmp_path / "in.urdf")
    assert load_config({"urdf_file": str(tmp_path / "in.urdf")}).settings.joint["a"].offset == 0.5
    params = format_parameters({"joints": ["Jaw"], f"joint.{name}.reversed": True})
    written = cli("urdf", "--params", save(tmp_path, "p.yaml", params))
    assert load_config({"urdf_file": written}).settings.joint["gripper"].reversed
    assert said(cli.errors, "shoulder_pan", "passive")


@pytest.mark.parametrize("form", FORMS)
def test_real_urdfs_survive_import_export_and_import(cli, data, form):
    found = {}
    for path in sorted(data.glob("urdf/*.urdf")):
        printed = cli("config", "--urdf", path)
        first = load_config(file=printed)
        written = cli("urdf", "--params", printed, "--form", form)
        second = load_config(file=cli("config", "--urdf", written))
        assert gearing(second.settings) == gearing(first.settings)
        assert second.settings.joints == first.settings.joints
        assert first.kinematics is not None
        if form == "ros1":
            assert Path(written).read_bytes() == path.read_bytes()
        found[path.stem] = second.settings
    assert found["so101_new_calib"].joints == SO101_JOINTS
    assert [joint.reduction for joint in found["kinova"].joint.values()] == [160] * 6
    wrist = Coupling("differential", ("arm_left_6_joint", "arm_left_7_joint"), -1, 1)
    assert found["talos_left_arm"].transmission == {"wrist_left_trans": wrist}
