"""What rqt needs of the node: sliders, refusals that show, numbers to plot, and plain text."""

import json
import re
from functools import partial

import pytest

rclpy = pytest.importorskip("rclpy", reason="needs ROS 2")

from rcl_interfaces.msg import ParameterEvent
from rcl_interfaces.srv import DescribeParameters
from rig import STANDING_ARM, UNHURRIED, ZERO, Arm
from scene import JOINTS, LIFT, at
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray, UInt8

from so101_governor import GovernorError
from so101_governor.cli.rqt import perspective
from so101_governor.ros.diagnostics import _text
from so101_governor.ros.rqt import wait_for


def notch(arm, name):
    service = f"{arm.name}/describe_parameters"
    (described,) = arm.rig.call(DescribeParameters, service, names=[name]).descriptors
    spans = [*described.floating_point_range, *described.integer_range]
    return next(((span.to_value - span.from_value) / 100 for span in spans), None)


def test_a_notch_is_a_small_change_and_a_value_off_the_slider_is_still_taken(rig):
    arm = rig.governor({"command_timeout": 600.0, "flight_max_bytes": 10**11})
    assert notch(arm, "contact.table_height") == pytest.approx(0.002)
    assert notch(arm, "feedback_timeout") == pytest.approx(0.02, abs=0.001)
    assert notch(arm, "command_timeout") is notch(arm, "flight_max_bytes") is None
    for height, slides in ((-2.0, False), (0.004, True), (0.5, False)):
        assert arm.set({"contact.table_height": height}).successful
        assert arm.get("contact.table_height") == height
        assert bool(notch(arm, "contact.table_height")) == slides
    assert not arm.set({"contact.table_height": 2.5}).successful
    for asked, shown in ((3.5400000000000005, 3.54), (10 / 3, 10 / 3)):
        assert arm.set({"max_joint_velocity": asked}).successful
        assert arm.get("max_joint_velocity") == shown


def test_a_refused_change_shows_in_the_status_and_the_old_value_is_announced(rig):
    events = rig.collect(ParameterEvent, "/parameter_events")
    arm = rig.governor()
    events.clear()
    assert not arm.set({"shadow": True}).successful
    arm.wait_message("change refused: shadow cannot change while active")
    assert arm.status.level == b"\x01"
    (restated,) = rig.wait(lambda: [p for e in events for p in e.changed_parameters], "an event")
    assert (restated.name, restated.value.bool_value) == ("shadow", False)
    assert arm.set({"max_lead": 0.6}).successful
    rig.wait(lambda: "refused" not in arm.status.message, "the refusal to go")


def test_asked_sent_and_measured_plot_at_one_index_with_the_band_and_the_counts(rig):
    topic = "/so101_governor/{}".format
    asked, sent, measured = (
        rig.collect(JointState, topic(f"{name}_joints"))
        for name in ("asked", "governed", "measured")
    )
    bands, counts = (
        rig.collect(UInt8, topic("band")),
        rig.collect(Float64MultiArray, topic("counts")),
    )
    arm = rig.governor(UNHURRIED | STANDING_ARM)
    arm.measured = at(LIFT, -0.01)
    arm.drive(ZERO)
    arm.drive(ZERO, until=lambda: asked and sent and measured and bands and bands[-1].data == 0)
    flip = at(LIFT, -1.5)
    arm.send(flip[::-1], names=JOINTS[::-1])
    rig.wait(lambda: bands[-1].data == 2 and list(asked[-1].position) == flip, "the flip")
    rig.wait(lambda: list(measured[-1].position) == arm.measured, "the measured arm")
    assert {tuple(m.name) for m in (*asked, *sent, *measured)} == {tuple(JOINTS)}
    assert (list(sent[-1].position), bands[-2].data) == (ZERO, 0)
    rig.wait(lambda: counts and counts[-1].data[2] == 1, "the counts")
    named = dict(zip(counts[-1].layout.dim[0].label.split(), counts[-1].data, strict=True))
    assert list(named)[:3] == ["passed", "clamped", "rejected"]
    assert named["rejected.jump"] == 1


@pytest.mark.parametrize("text", ["idle -> following", "a & b", "0.3 > 0.2"])
def test_ordinary_text_is_shown_as_it_is(text):
    assert _text(text) == text


@pytest.mark.parametrize("text", ["<img src='x'>", "<b>a</b>", "&lt;", "&#60;", "<!-- a"])
def test_no_text_becomes_markup(text):
    assert {"<", "&"}.isdisjoint(_text(text))
    assert len(_text(text)) == len(text)


def test_the_perspective_is_for_one_governor_and_one_joint():
    text = perspective("left", "elbow_flex")
    assert "/left/so101_governor/asked_joints/position[2]" in text
    assert "'/so101_governor" not in text
    assert json.loads(text)["groups"].keys() == {"mainwindow", "pluginmanager"}
    for space, joint in (("a'b", "0"), ("", "elbow")):
        with pytest.raises(GovernorError):
            perspective(space, joint)


def test_rqt_is_not_opened_before_all_that_it_shows_is_discovered(rig):
    with (log := rig.home / "rqt.log").open("w") as output:
        waiting = rig.sandbox.start([], output, "ros.test_rqt")
    rig.governor(namespace="/right")
    rig.wait(lambda: "waiting for /left/so101_governor in ROS domain" in log.read_text(), "a word")
    assert waiting.poll() is None
    rig.start("run", namespace="/left")
    rig.wait(lambda: waiting.poll() is not None, "the governor to be found")
    assert waiting.returncode == 0, log.read_text()


def test_the_sims_leader_is_followed_and_its_flip_is_refused(rig):
    arm = Arm(rig, "", JOINTS, feeds=False)
    rig.start("run", UNHURRIED)
    with (rig.home / "sim.log").open("w") as log:
        rig.sandbox.start(["sim", "--leader"], log, "so101_governor")
    rig.wait(lambda: arm.count("passed") > 10 and arm.count("rejected.jump"), "a swing and a flip")
    assert 0.0 < max(abs(output[0]) for output in arm.outputs) <= 0.6


if __name__ == "__main__":  # as rqt does, look the topics up with a new node, and at once
    _first = wait_for("/left/so101_governor", partial(print, flush=True))
    known = dict(rclpy.create_node("rqt").get_topic_names_and_types())
    plotted = re.findall(r"'(/left/so101_governor/\w+)/", perspective("left", "0"))
    assert len(plotted) == 4
    assert set(plotted) <= known.keys()
