"""two_arms.launch.py: what it plans, and both arms on the real ros2_control."""

import json
from pathlib import Path

import pytest

pytest.importorskip("rclpy", reason="needs ROS 2")

from real_arm import PARKED, feetech, open_bench, ros2_control
from rig import Arm
from servo_bus import FOLLOWER, JOINTS, ServoBus

from so101_governor import GovernorError, load_config
from so101_governor.ros.bringup.two_arms import plans

CONFIG = Path(__file__).parents[2] / "config"


def governors(folder, **given):
    return [plan.processes[-1] for plan in plans(given, CONFIG, folder)]


def base_of(process):
    return tuple(vars(load_config(file=process.parameters[0]).settings.other_arm).values())


def test_each_governor_hears_the_other_and_one_button(tmp_path):
    left, right = governors(tmp_path, right_base="0.1, -0.4, 0, 0", estop_topic="button")
    assert (base_of(left), base_of(right)) == ((0.1, -0.4, 0, 0), (-0.1, 0.4, 0, 0))
    for process, other in ((left, "right"), (right, "left")):
        assert dict(process.remappings) == {
            "~/estop": "/button",
            "~/other_arm": f"/{other}/joint_states",
            "~/other_arm_stopped": f"/{other}/so101_governor/stopped",
        }


def test_the_base_may_come_from_the_parameter_file(tmp_path):
    file = tmp_path / "desk.yaml"
    file.write_text("/**: {ros__parameters: {other_arm.x: 0.5, other_arm.yaw: 1.5708}}")
    _, right = governors(tmp_path, params_file=str(file))
    assert base_of(right) == pytest.approx((0.0, 0.5, 0.0, -1.5708), abs=1e-4)


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({}, "where the right arm stands is not known"),
        ({"right_base": "0,-0.4"}, "give x,y,z,yaw"),
        ({"right_base": "0,-400,0,0"}, "other_arm.y is -400"),
        ({"left_port": "/dev/a", "right_port": "/dev/a"}, "a port of its own"),
    ],
)
def test_a_wrong_desk_is_refused(tmp_path, given, cause):
    with pytest.raises(GovernorError, match=cause):
        governors(tmp_path, **given)


@ros2_control
@feetech
def test_one_launch_starts_both_a_stop_of_one_stops_both_and_ctrl_c_parks_both():
    with (
        open_bench() as bench,
        ServoBus(FOLLOWER, PARKED) as one,
        ServoBus(FOLLOWER, PARKED) as two,
    ):
        rig, buses = bench.rig, {"left": one, "right": two}
        left, right = (Arm(rig, f"/{side}", JOINTS, feeds=False) for side in buses)
        own = {f"{side}_port": bus.port for side, bus in buses.items()}
        own |= {
            f"{s}_calibration_file": bench.file(f"{s}.json", json.dumps(FOLLOWER)) for s in buses
        }
        launch = rig.launch(
            "two_arms.launch.py", hardware="feetech", right_base="0,-0.4,0,0", **own
        )
        for arm in (left, right):
            arm.wait_ready()
            rig.wait(lambda arm=arm: "other arm" not in arm.status.message, "the other arm")
        assert right.trigger("stop").success
        left.wait_message("stopped by a stop of the other arm")
        assert left.trigger("reset").success
        assert right.trigger("reset").success
        assert launch.interrupt() == 0
        assert launch.output.count("The arm is parked.") == 2
        assert one.torque() == two.torque() == [False] * 6
