"""`check --live`, and the records, against real nodes."""

import os
import signal
import sys
from functools import partial

import pytest
from recording import flights, log_lines, read_flight, triggers
from rig import PATIENCE, UNHURRIED, ZERO, Float64MultiArray, JointState

from so101_governor.cli import main
from so101_governor.core.settings import SO101_JOINTS
from so101_governor.model.source import config_file
from so101_governor.ros.checks import live as live_check


def check_patiently():
    """Be the command, in a process of its own, with time for a busy machine's answers."""
    live_check.DISCOVERY_TIME = live_check.REPORT_TIME = PATIENCE
    live_check.SETTLE_TIME = 10.0  # three rounds of announcements
    live_check.TRIES = round(PATIENCE)
    sys.exit(main())


def check(rig, *flags, each=None):
    path = rig.home / "check.txt"
    with path.open("w") as output:
        words = ["check", "--live", "--duration", "1", *flags]
        process = rig.sandbox.start(words, output, module="ros.test_live_check")
    rig.wait(lambda: process.poll() is not None, "the check", each, patience=3 * PATIENCE)
    print(text := path.read_text())
    assert "Traceback" not in text
    return process.returncode, text


def row(text, edge):
    return next(line.split() for line in text.splitlines() if line.startswith(f"{edge} "))


def test_a_healthy_remapped_arm_passes_and_is_neither_moved_nor_alarmed(rig):
    remaps = ["-r", "~/joint_command:=/leader/joint_states", "-r", "joint_states:=/measured"]
    arm = rig.governor(UNHURRIED, *remaps, namespace="/left", sim={})
    leader = rig.node.create_publisher(JointState, "/leader/joint_states", 10)

    def lead():
        message = JointState(name=list(SO101_JOINTS), position=ZERO)
        message.header.stamp = rig.node.get_clock().now().to_msg()
        message.header.stamp.sec -= 60
        leader.publish(message)

    arm.wait_state("following", lead)
    seen = len(arm.statuses)
    status, text = check(rig, "--namespace", "left", each=lead)
    assert status == 0
    assert row(text, "joint_command")[1:3] == ["/leader/joint_states", "30"]
    assert 60_000 <= float(row(text, "joint_command")[4]) < 90_000
    assert row(text, "joint_states")[1:3] == ["/measured", "100"]
    assert float(row(text, "joint_states")[3]) > 0
    assert "unchecked" not in text
    assert all(output == ZERO for output in arm.outputs)
    assert not any("publisher" in status.message for status in arm.statuses[seen:])


def test_each_fault_of_a_miswired_graph_is_named_with_its_remedy(rig):
    from rclpy.qos import DurabilityPolicy, QoSProfile
    from std_msgs.msg import String

    commands = "/forward_position_controller/commands"
    arm = rig.governor({}, "-r", "joint_states:=/nowhere", ready=False)
    controller = rig.add_node("forward_position_controller")
    controller.declare_parameter("joints", sorted(SO101_JOINTS))
    latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    controller.create_subscription(Float64MultiArray, commands, lambda _: None, latched)
    policy = rig.add_node("policy")
    policy.create_publisher(Float64MultiArray, commands, 1)
    policy.create_publisher(JointState, "/so101_governor/joint_command", 1)
    policy.create_publisher(String, "/so101_governor/gripper_command", 1)
    arm.wait_connected()
    arm.trigger("stop")

    status, text = check(rig, str(config_file("contract.yaml")), "--node", "so101_governor")
    assert status == 1
    for expected in (
        "FAIL  commands: QoS mismatch with /forward_position_controller",
        "FAIL  commands: /policy bypasses the governor",
        "-> remap it to /so101_governor/array_command",
        "FAIL  commands: joint order: /forward_position_controller has [elbow_flex, gripper, ",
        "2 publishers on /so101_governor/joint_command: /policy, /rig",
        "FAIL  gripper_command: /policy uses std_msgs/msg/String",
        "FAIL  joint_states: nobody publishes /nowhere",
        "remap the governor's joint_states to /joint_states",
        "FAIL  governor: stopped: stopped by ~/stop",
    ):
        assert expected in text


def test_a_trajectory_controller_with_a_planner_passes(rig):
    from so101_governor.ros.messages import single_point

    arm = rig.governor({**UNHURRIED, "controller_type": "trajectory"}, ready=False)
    controller, plan = rig.add_node("joint_trajectory_controller"), single_point(SO101_JOINTS, ZERO)
    controller.declare_parameter("joints", sorted(SO101_JOINTS))
    controller.create_subscription(type(plan), "~/joint_trajectory", lambda _: None, 10)
    rig.node.destroy_publisher(arm.publisher("joint_command", JointState))
    send = partial(arm.publisher("joint_trajectory", type(plan)).publish, plan)
    arm.wait_state("following", send)
    status, text = check(rig, each=send)
    assert status == 0
    assert row(text, "commands")[1] == "/joint_trajectory_controller/joint_trajectory"
    assert float(row(text, "joint_trajectory")[3]) > 0


def test_a_command_topic_that_is_the_feedback_topic_fails(rig):
    arm = rig.governor({}, "-r", "~/joint_command:=/joint_states", ready=False)
    arm.wait_state("blocked")
    status, text = check(rig)
    assert status == 1
    assert "FAIL  governor: blocked: ~/joint_command and joint_states are both" in text


def test_of_two_governors_one_must_be_named(rig):
    arms = [rig.governor(namespace=name, ready=False) for name in ("/left", "/right")]
    for arm in arms:
        arm.wait_connected()
    status, text = check(rig)
    assert status == 2
    assert "--node /left/so101_governor or /right/so101_governor" in text


def test_a_frozen_governor_is_a_failure(rig, monkeypatch, capsys):
    def freeze(*args):  # once it has been discovered
        arm.process.send_signal(signal.SIGSTOP)
        os.waitpid(arm.process.pid, os.WUNTRACED)
        return ask(*args)

    arm = rig.governor(ready=False)
    ask = live_check.Surveyor._parameters
    monkeypatch.setenv("ROS_DOMAIN_ID", str(rig.sandbox.domain))
    monkeypatch.setattr(live_check, "DISCOVERY_TIME", 30.0)
    monkeypatch.setattr(live_check, "ANSWER_TIME", 0.05)
    monkeypatch.setattr(live_check.Surveyor, "_parameters", freeze)
    assert main(["check", "--live", "--node", "/so101_governor"]) == 1
    assert "/so101_governor is in the graph, but does not answer" in capsys.readouterr().out


def test_no_governor_is_a_failure_that_names_the_domain(rig, monkeypatch, capsys):
    monkeypatch.setenv("ROS_DOMAIN_ID", str(rig.sandbox.domain))
    monkeypatch.setattr(live_check, "DISCOVERY_TIME", 0.2)
    assert main(["check", "--live"]) == 1
    assert f"none runs in ROS domain {rig.sandbox.domain}" in capsys.readouterr().out


def test_a_real_node_records_a_jump_and_the_operators_stop(rig):
    pytest.importorskip("rosbags")
    arm = rig.governor({**UNHURRIED, "flight_time_after": 0.0}, namespace="/left")
    folder = rig.home / "so101_governor" / "left"

    def spike():
        arm.drive([0.01] * 6)
        arm.send([1.75, *ZERO[1:]])

    assert arm.set({"max_lead": 0.6}).successful
    rig.wait(lambda: arm.count("rejected.jump"), "a jump", spike, period=0.5)
    arm.trigger("stop")
    rig.wait(lambda: "stop" in triggers(folder), "the record of the stop")
    arm.process.terminate()
    assert arm.process.wait(PATIENCE) == 0
    operator = [line["kind"] for line in log_lines(folder) if line["actor"] == "operator"]
    assert operator[-2:] == ["parameters", "stop"]
    records = map(read_flight, flights(folder))
    custom, topics = next(record for record in records if "rejected.jump" in record[0]["triggers"])
    assert '"max_lead": 0.6' in custom["parameters"]
    assert 1.75 in [message.position[0] for _, message in topics["/so101_governor/joint_command"]]


if __name__ == "__main__":
    check_patiently()
