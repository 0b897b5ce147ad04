"""Shapes files: fitting one, adding to the bundled one, and what is wrong with a bad one."""

import hashlib

import numpy as np
import pytest
from robot_files import robot

from so101_governor import GovernorError, load_config
from so101_governor.cli import main
from so101_governor.kinematics.contact.shapes import read_shapes
from so101_governor.loader import Description

CAMERA = """\
extends: so101
bodies:
  camera:
    link: gripper_link
    capsules:
      - {from: [0, 0.08, -0.02], to: [0, 0.12, -0.02], radius: 2e-2}
never_touch:
  - [camera, lower_arm_link]
"""


def with_shapes(tmp_path, text, **parameters):
    (tmp_path / "shapes.yaml").write_text(text)
    return load_config({"contact.shapes_file": str(tmp_path / "shapes.yaml"), **parameters})


def test_a_camera_is_one_more_body(tmp_path):
    config, plain = with_shapes(tmp_path, CAMERA), load_config().contact
    added = set(config.contact.geometry.names) - set(plain.geometry.names)
    others = ("table", "base_link", "shoulder_link", "upper_arm_link")
    assert added == {f"camera and {other}" for other in others}
    rolls = ([0.0, 0.0, 0.0, 0.0, roll, 0.0] for roll in (-1.57, 1.57))
    assert min(config.contact.lowest(pose) - plain.lowest(pose) for pose in rolls) < -0.01
    assert config.hashes["contact.shapes_file"] == hashlib.sha256(CAMERA.encode()).hexdigest()


def test_links_keep_their_names_under_a_tf_prefix(tmp_path):
    frames = {"base_frame": "left/base_link", "tool_frame": "left/gripper_link"}
    assert "camera and table" in with_shapes(tmp_path, CAMERA, **frames).contact.geometry.names


def test_a_live_change_keeps_the_bodies():
    description = Description.read({})
    changes = {}, {"contact.table_height": 0.02}, {"workspace.floor.height": 0.0}
    first, *later = (description.config(change).contact for change in changes)
    assert all(contact.geometry is first.geometry for contact in later)
    assert later[0].table == 0.02


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("2e-2", "20", "radius has '20'; it must be in metres"),
        ("2e-2", "nan", "radius has 'nan'"),
        ("2e-2", "-0.02", "it must be above 0"),
        ("2e-2", "[1]", "radius must be a number"),
        ("radius", "raduis", "unknown key 'raduis'; is it radius?"),
        ("[0, 0.08, -0.02]", "[0, 0.08]", "from must be three numbers"),
        ("[0, 0.08, -0.02]", "[0, 0,08, -0,02]", "from must be three numbers"),
        ("link: gripper_link", "link: griper_link", "is it gripper_link?"),
        (
            "lower_arm_link",
            "lower_arm",
            "never_touch has no body 'lower_arm'; is it lower_arm_link",
        ),
        ("[camera, lower_arm_link]", "camera", "the names of two bodies"),
        ("  camera:", "  table:", "set contact.table_height"),
        ("extends: so101", "extends: so100", "extends must be so101"),
        ("extends: so101", "version: 2", "version must be 1"),
        ("    capsules:", "    link: base_link\n    capsules:", "line 5: link is given twice"),
        ("      - {", "      {", "a list is expected"),
        ("      - {", "      - {from: [0, 0, 0], radius: 1}\n" * 100 + "      - {", "limit of 100"),
        (CAMERA, "- camera", "the file must have bodies"),
        (CAMERA, "bodies: {base_link: {capsules: [{from: [0, 0, 0], radius: 1}]}}", "no body that"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_file_is_refused_with_the_cause(tmp_path, old, new, cause):
    with pytest.raises(GovernorError, match=r"shapes\.yaml: ") as error:
        with_shapes(tmp_path, CAMERA.replace(old, new))
    assert cause in str(error.value)


def test_the_bundled_shapes_are_refused_for_another_arm(tmp_path):
    (tmp_path / "arm.urdf").write_text(robot())
    with pytest.raises(GovernorError, match="extends so101, but this arm has other"):
        with_shapes(tmp_path, CAMERA, urdf_file=str(tmp_path / "arm.urdf"))


def urdf_with(tmp_path, **parts):
    text = robot().replace('upper="2"', 'upper="1.6"')
    for link, part in parts.items():
        origin = '<origin xyz="0.05 0 0" rpy="0 1.5708 0"/>'
        body = f"<collision>{origin}<geometry>{part}</geometry></collision>"
        text = text.replace(f'<link name="{link}"/>', f'<link name="{link}">{body}</link>')
    path = tmp_path / "my_arm" / "urdf" / "arm.urdf"
    path.parent.mkdir(parents=True)
    path.write_text(text)
    return str(path)


def test_shapes_fitted_to_primitives_and_a_mesh_turn_the_guard_on(tmp_path):
    trimesh = pytest.importorskip("trimesh")
    urdf = urdf_with(
        tmp_path,
        base_link='<box size="0.04 0.1 0.1"/>',
        a_link='<cylinder radius="0.01" length="0.1"/>',
        b_link='<mesh filename="package://my_arm/rod.stl" scale="0.001 0.001 0.001"/>',
        c_link='<sphere radius="0.02"/>',
    )
    trimesh.creation.box([20, 20, 100]).export(tmp_path / "my_arm" / "rod.stl")
    output = tmp_path / "shapes.yaml"
    assert main(["shapes", urdf, "--capsules", "1", "-o", str(output)]) == 0

    shapes = read_shapes(output)
    radii = {body.name: body.capsules[0].radius for body in shapes.bodies}
    for link, least in {"a_link": 0.01, "b_link": 0.01 * 2**0.5, "c_link": 0.02}.items():
        assert least <= radii[link] < least + 0.003
    corners = np.array(shapes.bodies[2].points)
    assert np.ptp(corners, axis=0) == pytest.approx([0.1, 0.02, 0.02], abs=2e-4)
    assert ("a_link", "c_link") in shapes.never_touch
    config = load_config({"urdf_file": urdf, "contact.shapes_file": str(output)})
    assert not any("contact" in warning for warning in config.warnings)
    # The first rod's axis is 0.1 m up, and the base reaches 0.02 m down.
    assert config.contact.lowest([0.0, 0.0, 0.0]) == pytest.approx(0.1 - 0.01 + 0.02, abs=0.001)


@pytest.mark.parametrize(
    ("part", "cause"),
    [
        (None, "has no link with a <collision> or a <visual>"),
        ('<mesh filename="gone.stl"/>', "link a_link: its mesh 'gone.stl' is neither beside"),
        ('<mesh filename="arm.urdf"/>', "cannot be read as a mesh"),
        ('<box size="20 20 100"/>', 'a mesh in millimetres needs scale="0.001 0.001 0.001"'),
        ('<box size="0.1 0.1"/>', "it must be 3 numbers"),
        ('<box size="0 0 0"/>', "has no surface"),
        ("<cone/>", "<cone> is no box"),
    ],
)
def test_what_cannot_be_fitted_is_refused_in_one_line(tmp_path, capsys, part, cause):
    pytest.importorskip("trimesh")
    assert main(["shapes", urdf_with(tmp_path, **({"a_link": part} if part else {}))]) == 2
    out, error = capsys.readouterr()
    assert (out, error.count("\n")) == ("", 1)
    assert cause in error


def test_links_without_a_shape_are_named(tmp_path):
    (tmp_path / "arm.urdf").write_text(robot())
    text = "bodies: {a_link: {capsules: [{from: [0.1, 0, 0], radius: 0.02}]}}"
    config = with_shapes(tmp_path, text, urdf_file=str(tmp_path / "arm.urdf"))
    assert "the contact guard has no shape for the links of b, c" in config.warnings
    assert config.contact.lowest([0.0, 0.0, 0.0]) == pytest.approx(0.08)
