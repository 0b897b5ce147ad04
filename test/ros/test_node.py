"""The node in its own process, over real DDS: commands, lifecycle, parameters and diagnostics."""

import csv
import math
import signal
import time

import pytest

pytest.importorskip("rclpy", reason="needs ROS 2")

from diagnostic_msgs.msg import DiagnosticStatus
from geometry_msgs.msg import PoseStamped
from promises import check_speed
from rcl_interfaces.srv import DescribeParameters, ListParameters
from rclpy.qos import qos_profile_sensor_data
from rig import LENIENT, STANDING_ARM
from rosgraph_msgs.msg import Clock
from scene import JOINTS, OPEN_LIMITS, PAN, ZERO, at
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64, Float64MultiArray

from so101_governor import load_config
from so101_governor.ros.messages import COMMANDS, seconds, stamp_at
from so101_governor.ros.relay import FEEDBACK_QUEUE

OK, WARN, ERROR = DiagnosticStatus.OK, DiagnosticStatus.WARN, DiagnosticStatus.ERROR


def swing(rate):
    """Out by 0.8 rad and back at up to 1.2 rad/s, in frames at `rate`."""
    return [at(PAN, 0.4 - 0.4 * math.cos(3 * k / rate)) for k in range(1, round(2.1 * rate))]


def obedient_arm(rig):
    """A governor with every default, whose arm is wherever it was last sent."""
    arm = rig.governor()
    rig.node.create_timer(0.02, lambda: setattr(arm, "measured", (arm.outputs or [ZERO])[-1]))
    return arm


@pytest.mark.parametrize("how", ["send", "send_array"])
@pytest.mark.alone
def test_human_motion_arrives_untouched_under_the_defaults(rig, how):
    arm, frames = obedient_arm(rig), swing(30)
    arm.drive(ZERO, send=getattr(arm, how))
    rig.stream(getattr(arm, how), frames, rate=30)
    arm.wait_counted()
    assert arm.count("passed") == arm.sent, arm.values
    rig.wait(lambda: arm.outputs[-len(frames) :] == frames, lambda: arm.outputs)


@pytest.mark.alone
def test_a_hand_at_human_speed_is_followed_under_the_defaults(rig):
    arm = obedient_arm(rig)
    arm.publisher("gripper_command", Float64)
    tool_pose = load_config().kinematics.tool_pose
    arm.drive(ZERO, send=lambda positions: arm.send_pose(tool_pose(positions)))

    def send(positions):
        arm.send_pose(tool_pose(positions))
        arm.publish("gripper_command", Float64(data=positions[PAN]))

    rig.stream(send, swing(30), rate=30)
    arm.wait_counted()
    assert (arm.count("rejected"), arm.count("frames_lost")) == (0, 0), arm.values
    for joint in (PAN, 5):
        assert max(output[joint] for output in arm.outputs) == pytest.approx(0.8, abs=0.01)
    assert arm.outputs[-1][PAN] == pytest.approx(0.0, abs=0.01)


def test_bad_frames_amid_normal_motion_move_nothing(rig):
    arm = rig.governor(LENIENT, sim={})
    governed = rig.collect(JointState, f"{arm.name}/governed_joints")
    arm.drive(ZERO, until=lambda: governed)
    good = swing(50)[:40]
    frames = [*good[:10], at(PAN, -1.8), *good[10:20], at(PAN, math.nan), *good[20:]]
    rig.stream(arm.send, frames)
    arm.send(at(PAN, 1.03), stamp=(stamp := time.time()))
    rig.wait(lambda: governed[-1].position[PAN] == 1.03 and arm.outputs[-1][PAN] == 1.03)
    first = arm.outputs.index(good[0])
    assert arm.outputs[first : first + 40] == good
    shown = next(message for message in governed if message.position[PAN] > good[-1][PAN])
    assert (shown.name, seconds(shown.header.stamp)) == (
        list(JOINTS),
        pytest.approx(stamp, abs=1e-6),
    )

    arm.wait_counted()
    counts = [arm.count(key) for key in ("rejected", "rejected.jump", "rejected.non_finite")]
    assert counts == [2, 1, 1]
    assert arm.count("clamped") == arm.count("clamped.velocity") == 1  # the pan's or the links'
    assert arm.values["last_rejection"] == "non_finite: shoulder_pan is nan; fix the source"
    assert 0 <= float(arm.values["age_p99_ms"]) <= float(arm.values["age_max_ms"])
    statuses = [array.status[0] for array in arm.diagnostics]
    assert {status.name for status in statuses} == {"so101_governor: governor"}
    assert any(s.level == WARN and "rejected" in s.message for s in arm.statuses)
    rig.wait(lambda: arm.status.level == OK, lambda: arm.status.message)
    assert arm.count("command_timeouts") >= 1


def test_a_position_limit_raises_no_level_and_missing_stamps_do(rig):
    arm = rig.governor(ready=False)
    arm.measured = at(PAN, 1.95)
    arm.wait_ready()
    arm.drive(
        at(PAN, 1.97), until=lambda: arm.count("clamped.position") > 10 and arm.status.level == OK
    )
    arm.wait_message("stamps are zero or constant", each=lambda: arm.send(arm.measured, stamp=0))
    assert arm.status.level == WARN
    assert float(arm.values["input_rate_hz"]) > 0


def test_best_effort_publishers_and_arrays_are_heard(rig):
    arm = rig.governor(LENIENT)
    arm.publisher("array_command", Float64MultiArray, qos_profile_sensor_data)
    arm.drive(at(PAN, 0.1), send=arm.send_array)
    arm.send_array([0.0] * 5)
    rig.wait(lambda: arm.count("rejected.malformed") == 1)
    assert {len(output) for output in arm.outputs} == {6}


def test_a_flood_of_bad_frames_is_counted_in_full_and_logged_once(rig):
    arm = rig.governor(LENIENT)
    rig.stream(lambda _: arm.send(ZERO, names=["<b>"] * 6), range(300), rate=500)
    arm.wait_counted()
    assert arm.count("rejected.malformed") + arm.count("frames_lost") == 300
    assert "\u2039b\u203a" in arm.values["last_rejection"]
    assert rig.log(arm.process).count("rejected as malformed: ") <= 4


def test_frames_that_never_arrived_are_counted_as_lost(rig):
    arm = rig.governor()
    arm.drive(ZERO)
    arm.process.send_signal(signal.SIGSTOP)
    for _ in range(3000):  # more than any queue on the way holds
        arm.send(ZERO)
    arm.process.send_signal(signal.SIGCONT)
    arm.drive(ZERO, until=lambda: arm.count("frames_lost"))
    arm.wait_counted()
    assert sum(map(arm.count, ("passed", "clamped", "rejected", "frames_lost"))) == arm.sent


def test_poses_and_the_gripper_come_in_and_are_shown(rig):
    arm = rig.governor(LENIENT)
    arm.publisher("pose_command", PoseStamped)
    arm.publisher("gripper_command", Float64)
    tools = arm.tool_poses()
    rig.wait(lambda: tools)
    pose = load_config().kinematics.tool_pose(ZERO)
    assert (tools[0].header.frame_id, tools[0].pose.position.x) == ("base_link", pose.position[0])
    arm.drive(ZERO, send=lambda _: arm.send_pose(pose))
    arm.drive(at(5, 0.1), send=lambda _: arm.publish("gripper_command", Float64(data=0.1)))
    arm.wait_counted()
    assert (arm.count("rejected"), arm.values["ik_cause"]) == (0, "none")


def test_it_publishes_only_while_active_and_survives_any_transitions(rig):
    arm = rig.governor({"autostart": False}, ready=False)
    arm.wait_connected()
    assert arm.lifecycle() == "unconfigured"
    for cycle in range(3):
        for invalid in ("activate", "deactivate", "cleanup", "active_shutdown", "on_error_success"):
            assert not arm.transition(invalid)
        reports = len(arm.diagnostics)
        arm.send(at(PAN, 0.2))
        assert arm.transition("configure")
        arm.send(at(PAN, 0.2))
        rig.wait(lambda: arm.count("rejected.inactive") == 2 * (cycle + 1))  # noqa: B023
        assert len(arm.diagnostics) >= reports
        assert all(output[PAN] < 0.06 for output in arm.outputs)
        assert arm.transition("activate")
        assert not arm.transition("configure")
        arm.drive(at(PAN, 0.01 * cycle))
        arm.wait_counted()
        assert arm.transition("deactivate")
        assert arm.transition("cleanup")
    assert arm.transition("unconfigured_shutdown")
    assert not arm.transition("configure")
    rig.wait(lambda: "finalized" in [v.value for v in arm.diagnostics[-1].status[0].values])
    assert "Traceback" not in rig.log(arm.process)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_governor_and_follower_cleanly(rig, number):
    arm = rig.governor(sim={})
    for process in (arm.process, arm.sim):
        process.send_signal(number)
        assert process.wait(30) == 0
        assert "Traceback" not in rig.log(process)


def test_two_namespaces_are_two_arms(rig):
    left, right = (rig.governor(namespace=f"/{side}", ready=False) for side in ("left", "right"))
    left.drive(at(PAN, 0.1))
    assert left.trigger("stop").success
    right.drive(at(PAN, -0.1))
    assert min(output[PAN] for output in left.outputs) >= 0.0 >= max(o[PAN] for o in right.outputs)
    names = {"left/so101_governor: governor", "right/so101_governor: governor"}
    rig.wait(lambda: {array.status[0].name for array in left.diagnostics} == names)


def test_under_simulated_time_speeds_and_timeouts_follow_the_clock(rig):
    arm = rig.governor({**LENIENT, **STANDING_ARM, "use_sim_time": True, "max_joint_velocity": 0.5})
    clock = rig.node.create_publisher(Clock, "/clock", 10)
    rig.wait(clock.get_subscription_count)
    now, times = 0.0, []

    def advance(step):
        nonlocal now
        now += step
        times.append(now)
        clock.publish(Clock(clock=stamp_at(round(now * 1e9))))

    arm.drive(at(PAN, 0.9), until=lambda: arm.count("clamped") > 30)
    assert arm.outputs[-1][PAN] <= 0.5 * 0.1 + 1e-9  # the clock stands, so the budget is all
    reports = len(arm.diagnostics)
    rig.wait(lambda: len(arm.diagnostics) > reports + 1)
    assert arm.count("command_timeouts") == 0
    arm.wait_message("is /clock published?")
    rig.wait(lambda: arm.count("command_timeouts"), each=lambda: advance(0.02))
    assert 0.3 < arm.outputs[-1][PAN] <= 0.5 * 1.1 + 1e-9


def test_limits_change_live_and_all_or_nothing(rig):
    given = {"max_joint_velocity": 2, "joint.elbow_flex.max_velocity": 1, "fps": 30}
    arm = rig.governor(given | STANDING_ARM)
    assert "fps is not a parameter and is ignored" in rig.log(arm.process)
    arm.drive(ZERO)
    for change, words in (
        ({"max_lead": 0.5, "max_joint_velocity": -1.0}, "max_joint_velocity is -1.0; it must be"),
        ({"max_lead": 0.5, "reject_joint_velocity": 1}, "at least max_joint_velocity = 2"),
        ({"max_lead": 0.5, "shadow": True}, "shadow cannot change while active"),
        ({"max_lead": 0.5, "use_sim_time": True}, "use_sim_time cannot change while active"),
        ({"max_lead": "far"}, "max_lead is 'far'"),
        ({"max_leed": 0.5}, "did you mean max_lead?"),
        ({"qos_overrides.x": 1}, "qos_overrides.x"),
    ):
        result = arm.set(change)
        assert not result.successful
        assert words in result.reason
        assert arm.get("max_lead") == 0.8

    assert arm.set({"joint.shoulder_pan.max_velocity": 2}).successful  # as a dump has it
    assert arm.set({"max_joint_velocity": 0.25, "max_lead": 1, "shadow": False}).successful
    names = ("max_lead", "joint.shoulder_pan.max_velocity", "joint.elbow_flex.max_velocity")
    assert [repr(arm.get(name)) for name in names] == ["1.0", "0.25", "1.0"]
    arm.drive(at(PAN, 0.2))
    check_speed(arm.output_times, arm.outputs, [0.25] * 6, slack=0.02)


def test_the_rest_changes_while_inactive(rig):
    arm = rig.governor()
    assert arm.transition("deactivate")
    assert arm.set({"joints": list(JOINTS[:5]), "joint.shoulder_pan.reversed": True}).successful
    assert arm.get("joint.gripper.max_velocity") is None
    assert arm.transition("activate")
    arm.drive(at(PAN, 0.1), until=lambda: arm.outputs[-1:] == [[-0.1, 0, 0, 0, 0]])


def test_every_parameter_is_described_and_numbers_have_sliders(rig):
    arm = rig.governor()
    values = load_config().settings.values()
    listed = rig.call(ListParameters, f"{arm.name}/list_parameters").result.names
    assert set(listed) - set(values) <= {"use_sim_time", "start_type_description_service"}
    described = rig.call(DescribeParameters, f"{arm.name}/describe_parameters", names=list(values))
    for descriptor, value in zip(described.descriptors, values.values(), strict=True):
        assert descriptor.description
        is_off = value in (-2.0, 2.0, 13.0) and "flight" not in descriptor.name  # has no slider
        assert len(descriptor.floating_point_range) == (type(value) is float and not is_off)
        assert len(descriptor.integer_range) == (type(value) is int)
        assert all(each.to_value < 2**31 for each in descriptor.integer_range)  # as rqt needs
    assert arm.get("joint.shoulder_pan.max_position") == 1.91986


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["-p", "max_joint_velocity:=-1"], "max_joint_velocity is -1; it must be a number from"),
        (["-p", "joint.gripper.max_velocity:=.nan"], "joint.gripper.max_velocity is nan"),
        (["-p", "urdf_file:=absent.urdf"], "absent.urdf"),
        (["-p", "use_sim_time:=3"], "use_sim_time"),
        (["--params-file", "absent.yaml"], "absent.yaml"),
    ],
)
def test_a_bad_start_is_one_line(rig, arguments, words):
    process = rig.start("run", {}, *arguments)
    assert process.wait(30) == 2
    assert words in rig.log(process).splitlines()[-1]
    assert "Traceback" not in rig.log(process)


def test_without_autostart_a_bad_value_fails_configure_and_can_be_mended(rig):
    arm = rig.governor({"autostart": False, "reject_joint_velocity": 1}, ready=False)
    assert not arm.transition("configure")
    arm.wait_message("unconfigured: reject_joint_velocity is 1; it must be")
    assert arm.status.level == ERROR
    assert arm.set({"reject_joint_velocity": 10}).successful
    assert arm.transition("configure")
    assert arm.transition("activate")
    arm.drive(at(PAN, 0.01))


def test_wiring_faults_show_and_clear(rig):
    arm = rig.governor({}, "-r", f"{COMMANDS}:=elsewhere", ready=False)
    arm.wait_message("no subscriber on /elsewhere")
    rig.collect(Float64MultiArray, "/elsewhere")
    policy = rig.add_node("policy")
    bypass = policy.create_publisher(Float64MultiArray, "/elsewhere", 1)
    rival = policy.create_publisher(JointState, f"{arm.name}/joint_command", 1)
    arm.wait_message("another publisher on /elsewhere bypasses the governor: /policy;")
    arm.wait_message("2 publishers on /so101_governor/joint_command compete: /policy, /rig")
    policy.destroy_publisher(bypass)
    policy.destroy_publisher(rival)
    rig.wait(lambda: arm.status.level == OK, lambda: arm.status.message)


def test_the_simulated_follower_drops_out_on_an_array_of_the_wrong_length(rig):
    sim = rig.start("sim", {"start.elbow_flex": 1})
    states = rig.collect(JointState, "/joint_states", 1)
    commands = rig.node.create_publisher(Float64MultiArray, COMMANDS, 10)

    def send(*values):
        commands.publish(Float64MultiArray(data=values))

    def pan():
        return states[-1].position[states[-1].name.index("shoulder_pan")]

    rig.wait(lambda: states and commands.get_subscription_count())
    assert states[0].name == sorted(JOINTS)
    assert states[0].position[0] == pytest.approx(1.0, abs=0.001)
    rig.wait(lambda: abs(pan() - 0.2) < 0.001, each=lambda: send(0.2, 0.0, 1.0, 0.0, 0.0, 0.0))
    send(0.0, 0.0)
    rig.wait(lambda: "got 2 values for 6 joints" in rig.log(sim))
    seen = len(states)
    rig.wait(lambda: len(states) > seen + 30, each=lambda: send(*ZERO))
    assert pan() == pytest.approx(0.2, abs=0.001)


def test_real_teleoperation_goes_through_the_live_node_untouched(rig, data):
    """In step with a simulated clock, so that the recording's timing is kept on any machine."""
    with (data / "recordings" / "teleop-radians.csv").open() as file:
        rows = list(csv.DictReader(file))
    # What the contact guard takes of this recording is held in test/contact.
    arm = rig.governor({**OPEN_LIMITS, "use_sim_time": True, "contact.enabled": False})
    clock = rig.node.create_publisher(Clock, "/clock", 10)
    rig.wait(clock.get_subscription_count)
    arm.drive(ZERO, send=lambda positions: arm.send(positions, stamp=0))

    def set_time(now, measured):
        arm.measured = measured
        clock.publish(Clock(clock=stamp_at(round(now * 1e9))))
        arm.feed()

    def pause(measured):
        """Time runs between episodes: an arm that has jumped is doubted until it has rested."""
        nonlocal now
        now += 0.1
        set_time(now, measured)

    targets, starts, rejected, now = [], [], [], 100.0
    for row in rows:
        measured = [float(row[f"measured.{name}"]) for name in JOINTS]
        if not float(row["time"]):
            timeouts = int(row["episode"]) + 1
            rig.wait(
                lambda: (arm.state, arm.count("command_timeouts")) == ("idle", timeouts),  # noqa: B023
                lambda: arm.values,
                each=lambda: pause(measured),  # noqa: B023
            )
            # That idle may rest on older samples. Flush the node's queue of them with new ones,
            # each followed by a round trip, by which it has been taken.
            for _ in range(FEEDBACK_QUEUE + 2):
                arm.feed()
                arm.lifecycle()
            rejected.append(arm.count("rejected"))
            start = now
        now = start + float(row["time"])
        set_time(now, measured)
        targets.append([float(row[name]) for name in JOINTS])
        starts.append(len(arm.outputs))
        arm.send(targets[-1], stamp=now)
        rig.wait(lambda: len(arm.outputs) > starts[-1], lambda: arm.status.message)
    reports = len(arm.statuses)
    rig.wait(lambda: len(arm.statuses) > reports + 1)
    # A tick or a back-off can add an output between two frames, so they do not pair by index.
    answers = [arm.outputs[a:b] for a, b in zip(starts, [*starts[1:], None], strict=True)]
    untouched = sum(answer == [to] for answer, to in zip(answers, targets, strict=True))
    print(f"{untouched} of {len(rows)} frames went out bit for bit")
    assert (arm.count("rejected"), arm.count("stalls")) == (rejected[0], 0)
    assert untouched >= 0.95 * len(rows)
