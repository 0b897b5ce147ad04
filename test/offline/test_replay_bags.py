"""Bags and flight records."""

import json
import math
import os
import subprocess
import sys

import pytest
import yaml
from replay_files import (
    TYPES,
    array,
    counts,
    gripper,
    joints,
    pose,
    refusal,
    replayed,
    status,
    typestore,
    wave,
    write_bag,
)

from so101_governor.core.settings import SO101_JOINTS
from so101_governor.loader import load_config
from so101_governor.offline.readers.reading import open_recordings
from so101_governor.offline.readers.recording import Kind
from so101_governor.offline.replay.options import Options

pytest.importorskip("rosbags")

START = 1.7e9
NODE = "/so101_governor"
TIMES = [i / 30 for i in range(60)]


def session(commands=f"{NODE}/joint_command", measured="/joint_states", arm=wave, spike=20):
    for i, time in enumerate(TIMES):
        target = wave(time)
        target[1] += 1.7 * (i == spike)
        if measured:
            yield measured, START + time, joints(arm(time), START + time)
        yield commands, START + time + 0.001, joints(target, START + time)


def in_order(*streams):
    return sorted((entry for stream in streams for entry in stream), key=lambda entry: entry[1])


def flight(parameters=None, version="1"):
    stored = load_config(parameters).settings.values()
    return {"so101_governor.format": version, "so101_governor.parameters": json.dumps(stored)}


@pytest.mark.parametrize(("storage", "suffix"), [("MCAP", "mcap"), ("SQLITE3", "db3")])
def test_a_bag_replays_as_a_folder_or_a_bare_file(storage, suffix, tmp_path, capsys):
    path = write_bag(tmp_path / "bag", session(), storage)
    found = counts(replayed(capsys, path))
    assert (found["frames"], found["passed"], found["reasons"]) == (60, 59, {"jump": 1})
    (path / "metadata.yaml").unlink()
    assert counts(replayed(capsys, path / f"bag.{suffix}")) == found


def test_frames_keep_their_stamps_and_arrive_at_their_log_times(tmp_path, capsys):
    entries = [
        (
            "/leader/joint_states",
            START + max(time, 1.5 * (time > 1.0)),
            joints(wave(time), 5 + time),
        )
        for time in TIMES
    ]
    path = write_bag(tmp_path / "bag", entries)
    assert replayed(capsys, path)["reasons"] == {"stale": sum(1.0 < t < 1.25 for t in TIMES)}
    assert replayed(capsys, path, "-p", "synced_clocks:=true")["reasons"] == {"stale": 60}
    synced = write_bag(tmp_path / "synced", session(spike=None))
    assert replayed(capsys, synced, "-p", "synced_clocks:=true")["passed"] == 60


@pytest.mark.parametrize("extra", ["", "a", "ab", "abc", "abcd", "ü"])
def test_joints_are_found_by_name_in_every_message(extra, tmp_path):
    def message(i):
        names, values = [*SO101_JOINTS, extra], [*wave(i / 30), 9.0]
        turn = i // 3  # the order changes after every third message
        return joints(values[turn:] + values[:turn], 1 + i, names[turn:] + names[:turn])

    path = write_bag(tmp_path / "bag", [("/leader", i, message(i)) for i in range(21)])
    read = [m for m in open_recordings(path, Options())[0].messages() if m.kind is Kind.JOINT]
    assert [(m.values, m.stamp) for m in read] == [(wave(i / 30), 1 + i) for i in range(21)]


def test_malformed_commands_are_counted_and_drawn(tmp_path, capsys):
    bad = [
        (f"{NODE}/joint_command", START + 0.51, joints([0.0] * 5, START + 0.51)),
        (f"{NODE}/joint_command", START + 0.61, joints([0.0], START + 0.61, ["elbow_flex"])),
        (f"{NODE}/array_command", START + 0.71, array([0.0] * 7)),
        ("/joint_states", START + 0.81, joints([0.0], 0.0, ["wheel"])),
    ]
    path = write_bag(tmp_path / "bag", in_order(session(spike=None), bad))
    found = replayed(capsys, path, "--report", tmp_path / "r.html", "--inject")
    assert found["reasons"] == {"malformed": 3}


def test_arrays_sent_straight_to_a_controller_are_commands(tmp_path, capsys):
    topic = "/follower/forward_controller/commands"
    entries = [(topic, START + t, array([math.degrees(v) for v in wave(t)])) for t in TIMES]
    path = write_bag(tmp_path / "bag", entries)
    assert replayed(capsys, path)["reasons"] == {"out_of_range": 60}
    assert replayed(capsys, path, "-p", "input_units:=degrees")["rejected"] == 60  # as in the node
    found = replayed(capsys, path, "--units", "degrees", "--inject")
    assert found["passed"] == 60
    skipped = {f["fault"] for f in found["faults"] if f["verdict"].startswith("skipped")}
    assert skipped == {"duplicate", "reorder", "stale", "clock_step"}


def test_poses_and_the_gripper_go_through_inverse_kinematics(tmp_path, capsys):
    kinematics = load_config().kinematics
    entries = []
    for i, time in enumerate(TIMES):
        position, orientation = kinematics.tool_pose(wave(time, 0.3))
        frame = "camera" if i == 30 else "base_link"
        message = pose(position, orientation, START + time, frame)
        entries.append((f"{NODE}/pose_command", START + time, message))
        entries.append((f"{NODE}/gripper_command", START + time + 0.01, gripper(0.01 * i)))
    found = replayed(capsys, write_bag(tmp_path / "bag", entries), "--report", tmp_path / "r.html")
    assert (found["frames"], found["reasons"]) == (120, {"wrong_frame": 1})
    assert "tool x (m)" in (tmp_path / "r.html").read_text()


def test_the_leader_and_follower_of_a_usual_stack_are_found(tmp_path, capsys):
    relayed = [("/follower/forward_controller/commands", START + t, array(wave(t))) for t in TIMES]
    entries = in_order(session("/leader/joint_states", "/follower/joint_states"), relayed)
    path = write_bag(tmp_path / "bag", entries)
    found = replayed(capsys, path)
    assert found["rejected"] == 1
    assert "The measured arm is the topic /follower/joint_states." in found["notes"]
    assert replayed(capsys, path, "--commands", "*/commands")["rejected"] == 0
    assert "there is /follower" in refusal(capsys, path, "--commands", "/absent")


def test_topics_in_doubt_are_listed(tmp_path, capsys):
    path = write_bag(tmp_path / "bag", in_order(session("/a", ""), session("/b", "")))
    assert "--commands, from /a, /b" in refusal(capsys, path)
    other = write_bag(tmp_path / "other", [("/status", START, status(state="idle"))])
    assert "no joint, array or pose commands" in refusal(capsys, other)


def test_two_namespaces_are_two_arms(tmp_path, capsys):
    left = session(f"/left{NODE}/joint_command", "/left/joint_states", spike=None)
    right = session(f"/right{NODE}/joint_command", "/right/joint_states")
    found = replayed(capsys, write_bag(tmp_path / "bag", in_order(left, right)))
    assert {arm: c["rejected"] for arm, c in found["arms"].items()} == {"left": 0, "right": 1}


def test_a_flight_record_has_its_own_parameters_unless_told_otherwise(tmp_path, capsys):
    path = write_bag(tmp_path / "bag", session(), custom=flight({"max_joint_velocity": 0.6}))
    assert replayed(capsys, path)["causes"]["velocity"] > 10
    assert replayed(capsys, path / "bag.mcap")["clamped"] > 10
    assert replayed(capsys, path, "-p", "max_joint_velocity:=3")["clamped"] == 0
    (tmp_path / "p.yaml").write_text("/**:\n  ros__parameters:\n    max_age: 0.3\n")
    assert replayed(capsys, path, "--params", tmp_path / "p.yaml")["clamped"] == 0
    (tmp_path / "p.yaml").write_text("/**:\n  ros__parameters: {}\n")
    assert replayed(capsys, path, "--params", tmp_path / "p.yaml")["clamped"] == 0
    damaged = {**flight(), "so101_governor.parameters": '{"joints": 3}'}
    assert "damaged" in refusal(capsys, write_bag(tmp_path / "bad", session(), custom=damaged))
    newer = write_bag(tmp_path / "newer", session(), custom=flight(version="2"))
    assert "format 2" in refusal(capsys, newer)


def test_feedback_comes_through_the_transmissions(tmp_path, capsys):
    def motors(time):
        return [-10 * wave(time)[0] - 20, *wave(time)[1:]]

    path = write_bag(tmp_path / "bag", session(arm=motors, spike=None))
    geared = ["joint.shoulder_pan.reduction:=-10", "joint.shoulder_pan.offset:=-2"]
    assert replayed(capsys, path, "-p", geared[0], "-p", geared[1])["passed"] == 60
    assert replayed(capsys, path)["reasons"] == {"no_feedback": 60}


def test_a_stall_counts_only_if_the_arm_obeyed_this_governor(tmp_path, capsys):
    def pushing():
        for time in TIMES:
            yield "/joint_states", START + time, joints([0.0] * 6)
            yield f"{NODE}/joint_command", START + time, joints([0.6 * time, *[0] * 5], 1 + time)

    recorded = write_bag(tmp_path / "flight", pushing(), custom=flight())
    assert replayed(capsys, recorded)["events"] == {"stall": 1}
    assert replayed(capsys, recorded, "-p", "max_joint_velocity:=2")["events"] == {}
    plain = write_bag(tmp_path / "plain", pushing())
    assert replayed(capsys, plain)["events"] == {}
    assert replayed(capsys, plain, "-p", "shadow:=false")["events"] == {"stall": 1}


def test_a_recorded_stop_and_reset_are_repeated(tmp_path, capsys):
    states = [(0.51, "stopped"), (0.99, "idle")]
    reports = [(f"{NODE}/status", START + time, status(state=state)) for time, state in states]
    found = replayed(capsys, write_bag(tmp_path / "bag", in_order(session(spike=None), reports)))
    assert (found["reasons"], found["events"]) == ({"stopped": 14}, {"stop": 1})


def test_a_heartbeat_counts_as_given_except_where_the_status_says_disabled(tmp_path, capsys):
    states = [(0.51, "disabled"), (0.99, "idle")]
    reports = [(f"{NODE}/status", START + time, status(state=state)) for time, state in states]
    entries = in_order(session(measured="", spike=None), reports)
    needs = {"require_enable": True, "require_estop": True}
    path = write_bag(tmp_path / "bag", entries, custom=flight(needs))
    assert replayed(capsys, path)["reasons"] == {"stopped": 14}


@pytest.mark.parametrize(("storage", "suffix"), [("MCAP", "mcap"), ("SQLITE3", "db3")])
def test_a_damaged_bag_is_refused(storage, suffix, tmp_path, capsys):
    path = write_bag(tmp_path / "bag", session(), storage)
    file = path / f"bag.{suffix}"
    whole = file.read_bytes()
    for share in (0.9, 0.5, 0.01):
        file.write_bytes(whole[: int(share * len(whole))])
        assert "cut short" in refusal(capsys, path)
    file.write_bytes(b"")
    assert "empty" in refusal(capsys, path)
    file.write_text("version https://git-lfs.github.com/spec/v1\n")
    assert "git lfs pull" in refusal(capsys, file)


def test_a_flight_records_lone_file_brings_its_parameters(tmp_path, capsys):
    pytest.importorskip("mcap")
    path = write_bag(tmp_path / "bag", session(), custom=flight({"max_joint_velocity": 0.6}))
    whole = replayed(capsys, path)
    lone = replayed(capsys, (path / "bag.mcap").rename(tmp_path / "sent.mcap"))
    assert whole["clamped"] > 10
    assert (counts(lone), lone["notes"]) == (counts(whole), whole["notes"])


@pytest.mark.parametrize("storage", ["MCAP", "SQLITE3"])
def test_the_metadata_may_disagree_with_the_storage_about_qos(storage, tmp_path, capsys):
    path = write_bag(tmp_path / "bag", session(), storage)
    metadata = yaml.safe_load((path / "metadata.yaml").read_text())
    forever = {"sec": 0, "nsec": 0}
    qos = {"history": 1, "depth": 10, "reliability": 1, "durability": 2, "liveliness": 1}
    qos |= dict.fromkeys(("deadline", "lifespan", "liveliness_lease_duration"), forever)
    qos["avoid_ros_namespace_conventions"] = False
    topics = metadata["rosbag2_bagfile_information"]["topics_with_message_count"]
    for topic in topics:
        topic["topic_metadata"]["offered_qos_profiles"] = json.dumps([qos])
    (path / "metadata.yaml").write_text(yaml.safe_dump(metadata))
    assert replayed(capsys, path)["passed"] == 59
    topics[0]["message_count"] += 5
    (path / "metadata.yaml").write_text(yaml.safe_dump(metadata))
    assert "lists 125 messages on these topics and holds 120" in refusal(capsys, path)
    os.truncate(path / "metadata.yaml", 2**31)
    assert "metadata.yaml: is larger than the limit of 10 MB" in refusal(capsys, path)


def write_mcap(path, entries, **layout):
    """Write with the format's own library, which can leave out chunks and indexes."""
    writing = pytest.importorskip("mcap.writer")
    if layout.pop("no_index", False):
        layout["index_types"] = writing.IndexType.CHUNK
    with path.open("wb") as file:
        writer, channels = writing.Writer(file, **layout), {}
        writer.start("ros2")
        schema = writer.register_schema(TYPES["joints"], "ros2msg", b"")
        for topic, time, message in entries:
            if topic not in channels:
                channels[topic] = writer.register_channel(topic, "cdr", schema)
            if not isinstance(message, bytes):
                message = bytes(typestore().serialize_cdr(message, TYPES["joints"]))
            writer.add_message(channels[topic], round(time * 1e9), message, 0)
        writer.finish()
    return path


@pytest.mark.parametrize(
    "layout",
    [
        {"use_chunking": False},
        {"no_index": True, "chunk_size": 2000},
        {"no_index": True, "use_statistics": False},
    ],
)
def test_an_mcap_file_needs_no_chunks_index_or_order(layout, tmp_path, capsys):
    entries = list(session())
    entries.insert(10, entries.pop(81))
    found = replayed(capsys, write_mcap(tmp_path / "a.mcap", entries, **layout))
    assert (found["frames"], found["passed"], found["reasons"]) == (60, 59, {"jump": 1})


@pytest.mark.parametrize("mode", ["FILE", "MESSAGE"])
def test_a_compressed_bag_is_read(mode, tmp_path, capsys):
    assert replayed(capsys, write_bag(tmp_path / "bag", session(), zstd=mode))["passed"] == 59


def test_a_message_that_cannot_be_decoded_is_named(tmp_path, capsys):
    path = write_mcap(tmp_path / "a.mcap", [("/leader", 5.0, b"\0\1\0\0short")])
    assert "a message on /leader, logged at 5.000 s, is no sensor_msgs" in refusal(capsys, path)


def test_no_topic_is_skipped_in_silence(tmp_path, capsys):
    other = [("/servo/delta_twist_cmds", START, status(state="of a type that is no command"))]
    path = write_bag(tmp_path / "bag", in_order(session("/joint_states", ""), other))
    assert "say --commands /joint_states" in refusal(capsys, path)
    found = replayed(capsys, path, "--commands", "/joint_states")
    assert "Topics that are not used: '/servo/delta_twist_cmds'." in found["notes"]


def test_without_rosbags_the_remedy_is_one_line(tmp_path):
    path = write_bag(tmp_path / "bag", session())
    code = (
        "import sys; sys.modules['rosbags'] = None; from so101_governor.cli import main;"
        f"sys.exit(main(['replay', {str(path)!r}]))"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert "pip install rosbags" in done.stderr
