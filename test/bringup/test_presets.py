"""What governor.launch.py and preset.launch.py decide: parameter files, topics and stacks."""

import json
import math
from functools import partial
from pathlib import Path

import pytest
from servo_bus import FOLLOWER, JOINTS

from so101_governor.core.errors import GovernorError
from so101_governor.loader import load_config
from so101_governor.model.urdf.reader import BUNDLED
from so101_governor.ros.bringup import governor as alone
from so101_governor.ros.bringup import plan as bringup
from so101_governor.ros.bringup import presets

CONFIG = Path(__file__).parents[2] / "config"
FITTING = [name for name, stack in presets.STACKS.items() if not stack.own_model]
FORWARD = "forward_position_controller/commands"
TRAJECTORY = "joint_trajectory_controller/joint_trajectory"


@pytest.fixture
def follower(tmp_path):
    (file := tmp_path / "follower.json").write_text(json.dumps(FOLLOWER))
    return str(file)


@pytest.fixture
def start(tmp_path):
    """Return the governor's configuration and remappings, as a launch file would start it."""

    def start(planner=presets, **given):
        process = planner.plan(given, CONFIG, tmp_path).processes[-1]
        return load_config(file=process.parameters[0]), dict(process.remappings)

    return start


@pytest.mark.parametrize("planner", [alone, presets, bringup])
def test_parameter_files_combine_and_a_later_one_wins(start, tmp_path, planner):
    (first := tmp_path / "first.yaml").write_text(
        "/so101_governor: {ros__parameters: {max_joint_velocity: 2.0, command_timeout: 3.0}}"
    )
    (last := tmp_path / "last.yaml").write_text("/**: {ros__parameters: {max_lead: 0.4}}")
    config, _ = start(planner, stack="ros2_so_arm100", params_file=f"{first},slow, {last}")
    settings = config.settings
    assert (settings.command_timeout, settings.max_joint_velocity) == (3.0, 0.5)
    assert settings.max_lead == 0.4


@pytest.mark.parametrize("planner", [alone, bringup])
def test_a_comma_may_be_part_of_a_lone_files_name(start, tmp_path, planner):
    (file := tmp_path / "a,b.yaml").write_text("/**: {ros__parameters: {max_lead: 0.45}}")
    assert start(planner, params_file=str(file))[0].settings.max_lead == 0.45


def test_a_lone_file_is_left_for_the_node_to_judge(tmp_path):
    (file := tmp_path / "camera.yaml").write_text("camera: {ros__parameters: {fps: 30}}")
    (process,) = alone.plan({"params_file": str(file)}, CONFIG, tmp_path).processes
    assert process.parameters == [file]


def test_controller_topic_names_the_input_of_either_type(start):
    assert start(alone)[1] == {}
    config, topics = start(alone, controller_type="trajectory", controller_topic="/arm/in")
    assert config.settings.controller_type == "trajectory"
    assert topics == {FORWARD: "/arm/in", TRAJECTORY: "/arm/in"}


@pytest.mark.parametrize("stack", FITTING)
def test_a_preset_has_limits_and_kinematics_and_slows_down(start, stack, follower):
    config, _ = start(stack=stack, params_file=str(CONFIG / "slow.yaml"), calibration_file=follower)
    slow = load_config(file=CONFIG / "slow.yaml").settings.joint.values()
    joints = list(config.settings.joint.values())
    assert [joint.max_velocity for joint in joints] == [joint.max_velocity for joint in slow]
    pan = FOLLOWER["shoulder_pan"]
    travel = (pan["range_max"] - pan["range_min"]) * math.tau / 4096
    assert joints[0].max_position - joints[0].min_position == pytest.approx(travel - 0.04)
    assert config.kinematics
    assert not config.warnings


@pytest.mark.parametrize("stack", FITTING)
def test_only_the_stacks_whose_driver_has_one_zero_need_a_calibration(start, stack):
    if "physical_ai" in stack:
        with pytest.raises(GovernorError, match="set calibration_file"):
            start(stack=stack)
    else:
        assert not start(stack=stack)[0].warnings


def test_the_file_for_five_joints_has_limits_and_kinematics():
    config = load_config(file=CONFIG / "five_joints.yaml")
    assert list(config.warnings) == []
    assert config.kinematics
    assert config.settings.joint["shoulder_pan"].max_position == pytest.approx(1.92, abs=0.01)


@pytest.mark.parametrize("stack", ["so101_ros_physical_ai", "ros_physical_ai_demos"])
def test_a_calibration_moves_a_presets_limits_to_the_drivers_zero(start, follower, stack):
    config, _ = start(stack=stack, calibration_file=follower)
    assert (config.settings.zero_tick, config.transmission) == (2048, None)
    assert list(config.warnings) == []
    gripper = config.settings.joint[config.settings.gripper_joint]
    assert gripper.min_position == pytest.approx((1602 - 2048) * math.tau / 4096)


def test_arguments_win_over_a_presets_topics_and_types(start, follower):
    stack, start = "so101_ros_physical_ai_split", partial(start, calibration_file=follower)
    _, topics = start(stack=stack)
    assert topics[TRAJECTORY] == "/follower/arm_trajectory_controller/joint_trajectory"
    assert topics["gripper_controller/gripper_cmd"] == "/follower/gripper_controller/gripper_cmd"
    config, topics = start(stack=stack, gripper_controller_type="forward", array_topic="/policy")
    assert config.settings.gripper_controller_type == "forward"
    assert topics["gripper_controller/commands"] == "/follower/gripper_controller/commands"
    assert topics["~/array_command"] == "/policy"
    _, topics = start(stack=stack, command_topic="~/joint_command")
    assert "~/joint_command" not in topics
    assert topics["joint_states"] == "/follower/joint_states"


def test_a_stack_that_the_bundled_model_does_not_fit_needs_its_own(start):
    with pytest.raises(GovernorError, match=r"needs urdf_file:=FILE.*negative angles"):
        start(stack="so_arm_ros2")
    assert start(stack="so_arm_ros2", urdf_file=str(BUNDLED))[0].kinematics


def test_an_unknown_stack_lists_the_known_ones(start):
    with pytest.raises(GovernorError, match=r"one of so101_ros_physical_ai, .*, lerobot_ws"):
        start(stack="mine")


@pytest.mark.parametrize(
    ("stack", "suffix", "feedback", "commands"),
    [
        ("so101_ros_physical_ai", "", "/follower/joint_states", "/follower/forward_controller"),
        ("ros_physical_ai_demos", "_joint", "/joint_states", "/forward_position_controller"),
    ],
)
def test_a_preset_relays_its_stacks_leader(tmp_path, follower, stack, suffix, feedback, commands):
    rigs = pytest.importorskip("rig")
    (process,) = presets.plan(
        {"stack": stack, "calibration_file": follower}, CONFIG, tmp_path
    ).processes
    remaps = [word for old, new in process.remappings for word in ("-r", f"{old}:={new}")]
    names, target = [name + suffix for name in JOINTS], [0.01, 0.02, 0.03, 0.04, 0.05, 0.06]
    with rigs.Rig() as rig:
        rig.start("run", None, "--params-file", process.parameters[0], *remaps)
        outputs = rig.collect(rigs.Float64MultiArray, f"{commands}/commands")
        leader = rig.node.create_publisher(rigs.JointState, "/leader/joint_states", 10)
        arm = rig.node.create_publisher(rigs.JointState, feedback, 10)

        def publish():
            arm.publish(rigs.JointState(name=names, position=[0.0] * 6))
            leader.publish(rigs.JointState(name=names[::-1], position=target[::-1]))

        rig.wait(lambda: outputs and list(outputs[-1].data) == target, "the target", publish)
