"""The node does not say OK, nor move, when its wiring, its parameters or its leader are wrong."""

import signal

import pytest

pytest.importorskip("rclpy", reason="needs ROS 2")

from diagnostic_msgs.msg import DiagnosticStatus
from rcl_interfaces.srv import GetParameters, ListParameters, SetParameters
from rclpy.parameter import Parameter, parameter_value_to_python
from rig import LENIENT
from robot_files import save
from scene import JOINTS, PAN, ZERO, at
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray

from so101_governor import load_config
from so101_governor.model.parameter_file import format_parameters
from so101_governor.ros.messages import HAS_INFO

OK, WARN, ERROR = DiagnosticStatus.OK, DiagnosticStatus.WARN, DiagnosticStatus.ERROR


def top_speed(arm, since=0):
    """Return the pan's highest speed over any half second of outputs, in rad/s."""
    path = [(t, output[PAN]) for t, output in zip(arm.output_times, arm.outputs, strict=True)]
    pairs = ((a, b) for a in path[since:] for b in path[since:] if b[0] - a[0] > 0.5)
    return max(abs(b[1] - a[1]) / (b[0] - a[0]) for a, b in pairs)


def dump(rig, arm):
    names = rig.call(ListParameters, f"{arm.name}/list_parameters").result.names
    values = rig.call(GetParameters, f"{arm.name}/get_parameters", names=names).values
    return dict(sorted(zip(names, map(parameter_value_to_python, values), strict=True)))


def test_a_leader_that_also_reaches_the_feedback_moves_nothing_and_is_named(rig):
    arm = rig.governor(sim={})
    far = at(PAN, 1.4)
    stray = rig.add_node("stray").create_publisher(JointState, "/joint_states", 10)

    def report():
        for _ in range(2):  # twice in a row, so that it confirms itself
            stray.publish(JointState(name=JOINTS, position=far))

    rig.wait(lambda: arm.count("feedback_ignored") > 5, each=report)
    arm.wait_message("/forward_position_controller, /stray", lambda: (report(), arm.send(far)))
    assert arm.status.level != OK
    rig.stream(lambda _: (report(), arm.send(far)), range(50))
    arm.wait_counted()
    assert arm.outputs == []


def test_an_arm_that_something_else_moves_is_not_thrown_back_with_no_manager_to_ask(rig):
    arm = rig.governor(LENIENT)
    arm.drive(ZERO)

    def carry(pan):
        arm.measured = at(PAN, pan)
        arm.send(ZERO)

    rig.stream(carry, [0.02 * k for k in range(81)])
    seen = len(arm.outputs)
    arm.drive(ZERO, until=lambda: arm.state == "gap")
    assert all(abs(output[PAN] - 1.6) < 0.35 for output in arm.outputs[seen:])


def test_another_robots_joints_may_share_the_feedback(rig):
    arm = rig.governor(LENIENT)
    base = rig.add_node("base").create_publisher(JointState, "/joint_states", 10)
    rig.node.create_timer(0.02, lambda: base.publish(JointState(name=["wheel"], position=[0.0])))
    arm.drive(ZERO, until=lambda: arm.count("feedback_ignored") > 100)
    assert (arm.state, arm.status.level) == ("following", OK)


def test_a_command_topic_that_is_the_feedback_topic_is_refused(rig):
    arm = rig.governor({}, "-r", "~/joint_command:=/joint_states", ready=False)
    arm.wait_message("~/joint_command and joint_states are both /joint_states")
    rig.wait(lambda: arm.count("rejected.stopped") > 75)
    assert (arm.state, arm.status.level, arm.outputs) == ("blocked", ERROR, [])


def test_a_leader_that_falls_silent_is_not_an_idle_one(rig):
    arm = rig.governor(LENIENT, "-r", "~/joint_command:=/leader/joint_states")
    driver = rig.add_node("joint_state_broadcaster", namespace="/leader")
    states = driver.create_publisher(JointState, "joint_states", 10)

    def report():
        message = JointState(name=JOINTS, position=ZERO)
        message.header.stamp = driver.get_clock().now().to_msg()
        states.publish(message)

    arm.wait_state("following", report)
    arm.wait_message("the leader, /leader/joint_state_broadcaster, is silent")
    assert (arm.state, arm.status.level) == ("idle", WARN)
    assert "check the leader's power and cable" in arm.status.message
    rig.wait(lambda: (arm.state, arm.status.level) == ("following", OK), each=report)


@pytest.mark.skipif(not HAS_INFO, reason="needs each message's time of arrival")
def test_a_node_that_falls_behind_does_not_play_its_backlog(rig):
    arm = rig.governor({"max_age": 0.05})
    arm.drive(ZERO, send=arm.send_array)
    flood = arm.publisher("array_command", Float64MultiArray)

    def burst():  # far faster than the node can judge them
        arm.process.send_signal(signal.SIGSTOP)
        for _ in range(900):
            flood.publish(Float64MultiArray(data=ZERO))
        arm.process.send_signal(signal.SIGCONT)

    rig.wait(lambda: arm.count("rejected.stale"), "a stale array", burst, period=2.0)
    assert "s for this node, and max_age is 0.05 s" in rig.log(arm.process)
    arm.drive(at(PAN, 0.01), send=arm.send_array)


def test_the_speed_limit_acts_under_a_dump(rig, tmp_path):
    values = load_config().settings.values()
    arm = rig.governor(
        LENIENT, "--params-file", save(tmp_path, "d.yaml", format_parameters(values)), sim={}
    )
    assert arm.set({"max_joint_velocity": 0.3}).successful
    assert arm.get("joint.shoulder_pan.max_velocity") == 0.3
    arm.drive(ZERO)
    arm.drive(at(PAN, 0.3))
    assert top_speed(arm) < 0.3 * 1.25  # its budget holds a tenth of a second more


@pytest.mark.parametrize("order", [1, -1])
def test_a_dump_loads_back_in_any_order(rig, order):
    arm = rig.governor()
    pan = "joint.shoulder_pan"
    assert arm.set({f"{pan}.min_position": -1.0, f"{pan}.max_position": -0.5}).successful
    before = dump(rig, arm)
    changes = {f"{pan}.min_position": 0.5, f"{pan}.max_position": 1.0, "max_joint_velocity": 1.0}
    assert arm.set(changes).successful
    load = [Parameter(name, value=v).to_parameter_msg() for name, v in before.items()][::order]
    results = rig.call(SetParameters, f"{arm.name}/set_parameters", parameters=load).results
    assert [result.reason for result in results if not result.successful] == []
    assert dump(rig, arm) == before
    assert arm.set({"max_joint_velocity": 0.3}).successful
    assert arm.get(f"{pan}.max_velocity") == 0.3

    load = [Parameter("max_lead", value=0.5), Parameter("max_age", value=-1.0)]
    load = [parameter.to_parameter_msg() for parameter in load]
    results = rig.call(SetParameters, f"{arm.name}/set_parameters", parameters=load).results
    assert ([result.successful for result in results], arm.get("max_lead")) == ([True, False], 0.5)


@pytest.mark.parametrize("order", [1, -1])
def test_a_joints_own_speed_survives_a_dump_that_is_set_key_by_key(rig, order):
    arm = rig.governor({"max_joint_velocity": 1.0}, ready=False)
    speeds = {f"joint.{name}.max_velocity": 2.0 for name in JOINTS[:5]}
    speeds |= {"joint.shoulder_pan.max_velocity": 1.0, "max_joint_velocity": 2.0}
    for name in list(speeds)[::order]:
        assert arm.set({name: speeds[name]}).successful
    assert {name: arm.get(name) for name in speeds} == speeds
    assert arm.set({"max_joint_velocity": 0.5}).successful
    assert [arm.get(name) for name in speeds] == [1.0, 0.5, 0.5, 0.5, 0.5, 0.5]


@pytest.mark.parametrize(
    ("node", "name", "cause"),
    [
        ("governor", "max_joint_velocity", "sets nothing for this node, /so101_governor"),
        ("so101_governor", "max_joint_velocty", "did you mean max_joint_velocity?"),
    ],
)
def test_the_node_does_not_start_under_a_limit_that_would_be_lost(rig, tmp_path, node, name, cause):
    file = save(tmp_path, "slow.yaml", f"{node}:\n  ros__parameters:\n    {name}: 0.5\n")
    process = rig.start("run", None, "--params-file", file)
    rig.wait(lambda: process.poll() is not None, "the refusal")
    assert process.returncode == 2
    assert cause in rig.log(process)


@pytest.mark.alone
def test_parking_takes_the_arm_from_its_source_slowly_and_holds_it_until_a_reset(rig):
    rest = {"shoulder_pan": 0.1, "shoulder_lift": -1.7, "elbow_flex": 1.5, "wrist_flex": 1.1}
    arm = rig.governor(LENIENT, sim={f"start.{name}": at for name, at in rest.items()})
    start = list(arm.measured)
    away = [1.0, -1.0, 0.8, *start[3:]]
    arm.drive(away)
    assert arm.trigger("park").success
    since = len(arm.outputs)
    arm.drive(away, until=lambda: arm.state == "parked")
    rig.wait(lambda: arm.outputs[-1] == pytest.approx(start), lambda: arm.outputs[-1])
    assert top_speed(arm, since) < 1.05
    rejected = arm.count("rejected")
    arm.drive(away, until=lambda: arm.count("rejected") > rejected + 20)
    assert arm.outputs[-1] == pytest.approx(start)
    assert arm.trigger("reset").success
    arm.drive(away)
    assert arm.trigger("park").success
    assert arm.trigger("stop").success
    arm.wait_state("stopped")
    assert arm.outputs[-1][PAN] > 0.5


def test_under_a_namespace_poses_name_the_frame_as_tf_does(rig):
    arm = rig.governor(LENIENT, namespace="/left")
    tools = arm.tool_poses()
    assert rig.wait(lambda: tools)[0].header.frame_id == "left/base_link"
    pose = load_config().kinematics.tool_pose(ZERO)
    for frame in ("left/base_link", "base_link"):
        arm.drive(ZERO, send=lambda _, frame=frame: arm.send_pose(pose, frame))
    arm.send_pose(pose, "right/base_link")
    arm.wait_counted()
    assert arm.count("rejected") == arm.count("rejected.wrong_frame") == 1

    assert arm.transition("deactivate")
    assert arm.set({"base_frame": "cell/base_link"}).successful
    assert arm.transition("activate")
    rig.wait(lambda: tools[-1].header.frame_id == "cell/base_link")


def test_a_name_from_the_network_forges_no_log_line_and_floods_no_status(rig):
    arm = rig.governor(LENIENT)
    name = "a\n[INFO] all is well\x1b[2J" + "x" * 20_000
    arm.wait_message("malformed", each=lambda: arm.send([0.0] * 6, names=[name] * 6))
    rig.wait(lambda: "rejected as malformed" in rig.log(arm.process))
    log = rig.log(arm.process)
    assert "\n[INFO] all is well" not in log
    assert "\x1b[2J" not in log
    assert max(map(len, log.splitlines())) < 1100
    for text in (arm.status.message, *arm.values.values()):
        assert text.isprintable()
        assert len(text) < 2100
