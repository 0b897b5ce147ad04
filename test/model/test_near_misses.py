"""A misspelt parameter is refused, and another node's is not."""

import pytest
from robot_files import said

from so101_governor import GovernorError, load_config
from so101_governor.core.settings import SO101_JOINTS


@pytest.mark.parametrize(
    ("name", "meant"),
    [
        ("max_joint_velocty", "max_joint_velocity"),
        ("Max-Joint-Velocity", "max_joint_velocity"),
        ("max_joint_speed", "max_joint_velocity"),
        ("max_joint_vel", "max_joint_velocity"),
        ("max_laed", "max_lead"),
        ("shadwo", "shadow"),
        ("require_e_stop", "require_estop"),
        ("limits.max_joint_velocity", "max_joint_velocity"),
        ("table_height", "contact.table_height"),
        ("contact_table_height", "contact.table_height"),
        ("contacts.table_height", "contact.table_height"),
        ("floor.height", "workspace.floor.height"),
        ("workspace.floor", "workspace.floor."),
        ("workspace.keep_out.cup.xmin", "workspace.keep_out.<name>.x_min"),
        ("gripper.max_velocity", "joint.gripper.max_velocity"),
        ("joint.griper.max_velocity", "joint.gripper.max_velocity"),
        ("joint.Jaw.max_velocity", "joint.gripper.max_velocity"),
        ("joint.gripper.max_effort", "joint.gripper.max_"),
        ("joints.elbow_flex.max_position", "joint.elbow_flex.max_position"),
    ],
)
def test_a_near_miss_is_refused(name, meant):
    with pytest.raises(GovernorError) as error:
        load_config({name: 0.5})
    assert f"{name} is not a parameter; did you mean {meant}" in str(error.value)


@pytest.mark.parametrize(
    "name",
    [
        *("robot_description", "update_rate", "publish_rate", "frame_id", "frame_prefix", "joint"),
        *("base_frame_id", "usb_port", "enabled", "height", "arm_controller.joints"),
        *("start.gripper", "obstacle.gripper.min_position", "joint_limits.gripper.max_velocity"),
    ],
)
def test_another_nodes_parameter_only_gets_a_warning(name):
    config = load_config({name: 1})
    assert config.settings == load_config().settings
    assert said(config.warnings, f"{name} is not a parameter")


def test_a_file_may_have_joints_that_are_not_governed():
    assert load_config(file="slow", parameters={"joints": list(SO101_JOINTS[:5])}).kinematics
    left = {"joints": [f"left_{name}" for name in SO101_JOINTS]}
    both = load_config(left | {"joint.right_gripper.max_velocity": 1})
    assert both.settings == load_config(left).settings
