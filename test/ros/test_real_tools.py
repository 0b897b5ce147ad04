"""The installed package, as `ros2 launch`, `run`, `lifecycle`, `param` and `topic` see it."""

import pytest
import yaml
from real_tools import RealRig, needs, share
from rig import Arm, Float64MultiArray, JointState
from servo_bus import JOINTS

pytestmark = needs("ros2lifecycle", "ros2param", "ros2run", "ros2service", "ros2topic")

NODE = "/so101_governor"
TARGET = [0.01, 0.02, 0.03, 0.04, 0.05, 0.06]


@pytest.fixture
def rig():
    with RealRig() as rig:
        yield rig


@pytest.fixture
def arm(rig):
    arm = Arm(rig, "", JOINTS, feeds=True)
    arm.launch = rig.launch("governor.launch.py")
    arm.wait_ready()
    return arm


def say(rig, *words):
    """Return what a command prints, once the command's own node has discovered the governor."""
    return rig.wait(
        lambda: "not found" not in (text := rig.ros2(*words).stdout) and text, f"ros2 {words}"
    )


def relayed(rig, command, feedback, controller, names=JOINTS):
    """Wait until a command on one topic comes out on another, and return the last output."""
    outputs = rig.collect(Float64MultiArray, controller)
    leader = rig.node.create_publisher(JointState, command, 10)
    follower = rig.node.create_publisher(JointState, feedback, 10)

    def publish():
        follower.publish(JointState(name=names, position=[0.0] * 6))
        leader.publish(JointState(name=names, position=TARGET))

    rig.wait(lambda: outputs and list(outputs[-1].data) == TARGET, controller, publish)
    return list(outputs[-1].data)


def test_launch_takes_a_file_a_namespace_and_topics_and_ends_cleanly(rig):
    launch = rig.launch(
        "governor.launch.py",
        params_file=share("so101_governor") / "config/slow.yaml",
        namespace="left",
        command_topic="/leader/joint_states",
        feedback_topic="measured",
        controller_topic="arm/commands",
        array_topic="/policy",
        pose_topic="/hand",
        gripper_topic="/trigger",
        estop_topic="/button",
    )
    assert relayed(rig, "/leader/joint_states", "/left/measured", "/left/arm/commands") == TARGET
    heard = dict(rig.node.get_subscriber_names_and_types_by_node("so101_governor", "/left"))
    assert {"/policy", "/hand", "/trigger", "/button"} <= set(heard)
    assert "0.5" in say(rig, "param", "get", f"/left{NODE}", "max_joint_velocity")
    assert launch.interrupt() == 0
    assert "process has finished cleanly" in launch.output
    assert "Traceback" not in launch.output


@pytest.mark.parametrize(
    ("text", "speaker", "said"),
    [
        (None, "[ERROR] [launch]", "mine.yaml"),
        ("/**: {ros__parameters: {max_joint_velocity: -1}}", "[governor-1]", "max_joint_velocity"),
    ],
)
def test_a_missing_or_bad_file_ends_the_node_without_a_traceback(rig, text, speaker, said):
    file = rig.home / "mine.yaml"
    if text:
        file.write_text(text)
    output = rig.ros2(
        "launch", "so101_governor", "governor.launch.py", f"params_file:={file}"
    ).stdout
    assert any(said in line for line in output.splitlines() if line.startswith(speaker))
    assert "Traceback" not in output


def test_an_argument_that_would_be_ignored_starts_nothing(rig):
    result = rig.ros2("launch", "so101_governor", "governor.launch.py", "estop_topc:=/button")
    assert result.returncode == 1
    assert result.stdout.splitlines()[-1].endswith("did you mean estop_topic?")
    assert "process started" not in result.stdout


def test_ros2_topic_pub_stops_and_releases_the_arm(rig, arm):
    def publish(value):
        rig.ros2("topic", "pub", "--once", f"{NODE}/estop", "std_msgs/msg/Bool", f"data: {value}")

    publish("true")
    arm.wait_message("stopped by ~/estop; publish false")
    publish("false")
    arm.wait_message("stopped by ~/estop; call ~/reset")
    assert arm.trigger("reset").success
    publish("false")
    rig.wait(lambda: not rig.node.count_publishers(f"{NODE}/estop"), "the command to end")
    arm.wait_ready()
    arm.drive(TARGET)
    assert arm.count("stops") == 1


def test_ros2_run_starts_the_node(rig):
    arm = Arm(rig, "", JOINTS, feeds=True)
    rig.background("run", "so101_governor", "governor", "--ros-args", "-p", "max_lead:=1")
    arm.drive(TARGET)
    assert arm.get("max_lead") == 1.0


def test_ros2_lifecycle_walks_every_state(rig, arm):
    assert say(rig, "lifecycle", "get", NODE).startswith("active")
    assert "Unknown transition" in say(rig, "lifecycle", "set", NODE, "configure")
    walk = {
        "deactivate": "inactive",
        "cleanup": "unconfigured",
        "configure": "inactive",
        "activate": "active",
    }
    for transition, state in walk.items():
        assert "successful" in say(rig, "lifecycle", "set", NODE, transition)
        assert arm.lifecycle() == state
    arm.drive(TARGET)
    assert "successful" in say(rig, "lifecycle", "set", NODE, "shutdown")
    assert arm.lifecycle() == "finalized"
    assert arm.launch.interrupt() == 0


def test_ros2_param_sets_and_refuses(rig, arm):
    assert "successful" in say(rig, "param", "set", NODE, "max_joint_velocity", "2")
    assert arm.get("joint.elbow_flex.max_velocity") == 2.0
    for name, value, reason in [
        ("max_joint_velocity", "-1", "it must be"),
        ("max_joint_velocty", "1.0", "did you mean max_joint_velocity"),
        ("shadow", "true", "deactivate first"),
    ]:
        answer = say(rig, "param", "set", NODE, name, value)
        assert "failed" in answer
        assert reason in answer
    assert arm.get("max_joint_velocity") == 2.0
    described = say(rig, "param", "describe", NODE, "max_joint_velocity")
    assert "Max value: 6.0" in described  # where its slider ends
    assert "from 0.001 to 50 rad/s" in described
    assert "successful" in say(rig, "param", "set", NODE, "max_joint_velocity", "6.5")


def test_a_dump_loads_back_and_starts_another_node(rig, arm):
    assert arm.set({"max_joint_velocity": 1.5}).successful
    file = rig.home / "dump.yaml"
    file.write_text(before := say(rig, "param", "dump", NODE))
    assert arm.set({"max_joint_velocity": 2.5, "max_lead": 0.4}).successful
    assert "failed" not in say(rig, "param", "load", NODE, file)
    assert yaml.safe_load(say(rig, "param", "dump", NODE)) == yaml.safe_load(before)

    arm.launch.interrupt()
    launch = rig.launch("governor.launch.py", params_file=file)
    rig.wait(lambda: "idle: " in launch.output, lambda: launch.output)
    assert "did you mean" not in launch.output
    assert "1.5" in say(rig, "param", "get", NODE, "max_joint_velocity")


def test_one_topic_echo_tells_why_the_arm_holds(rig, arm):
    far = [0.0, 0.0, 1.5, 0.0, 0.0, 0.0]
    kind = "diagnostic_msgs/msg/DiagnosticStatus"  # without it, echo gives up on slow discovery
    echo = rig.background("topic", "echo", f"{NODE}/status", kind, "--field", "message")
    rig.wait(lambda: "gap: " in echo.output, lambda: echo.output, lambda: arm.send(far))
    assert "elbow_flex" in echo.output

    call = rig.background("service", "call", f"{NODE}/engage", "std_srvs/srv/Trigger")
    rig.wait(lambda: "success=" in call.output, lambda: call.output, lambda: arm.send(far))
    assert "success=True" in call.output


def test_one_message_from_ros2_topic_pub_reaches_its_target(rig, arm):
    message = yaml.safe_dump({"name": JOINTS, "position": [0.3] * 6})
    rig.background(
        "topic", "pub", "--once", f"{NODE}/joint_command", "sensor_msgs/msg/JointState", message
    )

    def obey():
        arm.measured = arm.outputs[-1] if arm.outputs else arm.measured

    rig.wait(lambda: arm.outputs[-1:] == [[0.3] * 6], lambda: arm.outputs[-1:], obey)
    assert len(arm.outputs) > 2


def test_a_preset_launches(rig):
    (mock := rig.home / "mock.yaml").write_text("/**: {ros__parameters: {zero_tick: 0}}")
    rig.launch("preset.launch.py", stack="so101_ros_physical_ai", params_file=mock)
    topics = "/leader/joint_states", "/follower/joint_states"
    assert relayed(rig, *topics, "/follower/forward_controller/commands") == TARGET
