"""The client with its real writer process."""

import gc
import json
import os
import pickle
import resource
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from recording import Run, flights, log_lines, read_flight, triggers

from so101_governor import load_config
from so101_governor.records import client
from so101_governor.records.client import RecorderClient
from so101_governor.records.entry import pack, pack_setup
from so101_governor.records.folder import Folder

pytest.importorskip("rosbags")


def wait_for_slow_writers(patch=setattr):
    """Give the writer, which has a low priority, all the time that it needs on a busy machine."""
    patch(client, "CLOSE_TIME", 60.0)
    patch(client, "HUNG_AFTER", 60.0)
    patient = "; import so101_governor.records.writer as w; w.GRACE_TIME = 60.0; main()"
    patch(client, "_LAUNCH", client._LAUNCH.replace("; main()", patient))


@pytest.fixture
def start(monkeypatch):
    wait_for_slow_writers(monkeypatch.setattr)
    sessions = []

    def start(folder, **parameters):
        sessions.append(Run(folder, RecorderClient, **parameters))
        return sessions[-1]

    yield start
    for session in sessions:
        session.client.close()


def writer_pid(session):
    return session.client._writer.process.pid


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except OSError:
        return False


def script(text, *args, prefix=(), **options):
    path = os.pathsep.join(sys.path)
    command = [*prefix, sys.executable, "-c", text, *map(str, args)]
    return subprocess.Popen(
        command, env={**os.environ, "PYTHONPATH": path}, stdout=subprocess.PIPE, **options
    )


def test_close_finishes_a_pending_record_with_the_parameters_in_force(start, tmp_path):
    s = start(tmp_path, flight_time_after=60.0)
    s.client.reconfigure(load_config({**s.config.settings.values(), "max_lead": 0.5}))
    s.incident()
    assert s.client.close()
    custom, _ = read_flight(flights(tmp_path)[0])
    assert json.loads(custom["parameters"])["max_lead"] == 0.5
    assert [line["kind"] for line in log_lines(tmp_path)][-2:] == ["flight", "end"]


def test_configure_cycles_leak_nothing(start, tmp_path):
    descriptors, pids = len(os.listdir("/proc/self/fd")), []
    for _ in range(3):
        s = start(tmp_path)
        pids.append(writer_pid(s))
        s.client.close()
        s.run(0.2)  # harmless after the end
    assert len(os.listdir("/proc/self/fd")) <= descriptors
    assert not any(Path(f"/proc/{pid}").exists() for pid in pids)
    assert [line["kind"] for line in log_lines(tmp_path)] == ["start", "end"] * 3


def test_with_both_off_there_is_no_process_and_no_file(start, tmp_path):
    s = start(tmp_path / "records", audit_max_bytes=0, flight_max_bytes=0)
    s.incident()
    assert (s.client._writer, s.client.problem, list(tmp_path.iterdir())) == (None, "", [])


@pytest.mark.parametrize(
    ("directory", "node", "expected"),
    [
        ("", "/so101_governor", "/ros/so101_governor"),
        ("", "/left/so101_governor", "/ros/so101_governor/left"),
        ("~/log", "/left/guard", "/home/me/log/left/guard"),
    ],
)
def test_each_node_has_its_own_folder(monkeypatch, directory, node, expected):
    monkeypatch.setenv("ROS_HOME", "/ros")
    monkeypatch.setenv("HOME", "/home/me")
    assert Folder(directory, node).path == Path(expected)


def test_without_rosbags_there_is_a_warning_and_still_a_log(start, tmp_path, monkeypatch):
    absent = "import sys; sys.modules['rosbags'] = None; "
    monkeypatch.setattr(client, "_LAUNCH", absent + client._LAUNCH)
    s = start(tmp_path)
    s.incident()
    s.wait(lambda: "no flight records: they need `pip install" in s.client.problem)
    s.client.close()
    assert len(log_lines(tmp_path, "stop")) == 1


def test_two_nodes_of_one_name_do_not_share_files(start, tmp_path):
    first = start(tmp_path, max_lead=0.1)
    first.wait((tmp_path / "audit.jsonl").exists)
    second = start(tmp_path, max_lead=0.2)
    second.wait((tmp_path / "instance-2" / "audit.jsonl").exists)
    second.client.close()
    first.client.close()
    for folder, lead in ((tmp_path, 0.1), (tmp_path / "instance-2", 0.2)):
        assert [line["parameters"]["max_lead"] for line in log_lines(folder, "start")] == [lead]


def test_a_hung_writer_costs_bounded_memory_and_frames_but_not_the_stop(
    start, tmp_path, monkeypatch
):
    monkeypatch.setattr(client, "MAX_BACKLOG", 20_000)
    monkeypatch.setattr(client, "HUNG_AFTER", 0.1)
    s = start(tmp_path, flight_max_bytes=0)
    os.kill(writer_pid(s), signal.SIGSTOP)
    s.run(10.0)  # fills the pipe
    gc.collect()
    objects = len(gc.get_objects())
    s.run(30.0)
    s.request("stop")
    gc.collect()
    assert len(gc.get_objects()) < objects + 100
    assert s.client.backlog < 22_000
    s.wait(lambda: "the disk has not answered" in s.client.problem)
    os.kill(writer_pid(s), signal.SIGCONT)
    s.wait(lambda: not s.client.problem)
    s.client.close()
    assert len(log_lines(tmp_path, "stop")) == 1
    assert sum(line["decisions"] for line in log_lines(tmp_path, "lost")) > 3000


def test_close_gives_up_on_a_hung_writer(start, tmp_path, monkeypatch):
    monkeypatch.setattr(client, "CLOSE_TIME", 0.1)
    s = start(tmp_path)
    os.kill(pid := writer_pid(s), signal.SIGSTOP)
    assert not s.client.close()
    s.wait(lambda: not is_running(pid))


def test_a_writer_that_dies_is_reported_and_replaced(start, tmp_path, monkeypatch):
    monkeypatch.setattr(client, "RESTART_AFTER", 0.1)
    s = start(tmp_path, flight_max_bytes=0)
    os.kill(writer_pid(s), signal.SIGKILL)
    s.wait(lambda: "restarted" in s.client.problem)
    s.request("stop")
    s.wait(lambda: not s.client.problem)
    s.client.close()
    assert len(log_lines(tmp_path, "stop")) == 1


def test_a_killed_node_leaves_its_record_and_no_process(tmp_path):
    node = script(
        "from records.test_client import *; wait_for_slow_writers()\n"
        "s = Run(sys.argv[1], RecorderClient, flight_time_after=60.0); s.incident()\n"
        "s.client.poll(s.now)\n"
        "while s.client.backlog: time.sleep(0.01)\n"
        "print(writer_pid(s), flush=True); os.kill(os.getpid(), 9)",
        tmp_path,
    )
    pid = int(node.communicate(timeout=30)[0])
    deadline = time.monotonic() + 60
    while is_running(pid):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    assert triggers(tmp_path) == ["stop"]
    assert log_lines(tmp_path)[-1]["orderly"] is False


def test_a_writer_that_hangs_in_a_write_still_ends_after_its_node(tmp_path):
    hanging = (
        "import time; from so101_governor.records import writer; writer.GRACE_TIME = 0.1\n"
        "writer.Writer.save = lambda _: time.sleep(600); writer.main()"
    )
    config = load_config({"record_directory": str(tmp_path)})
    writer = script(hanging, stdin=subprocess.PIPE)
    with writer.stdin, writer.stdout:
        pickle.dump([pack_setup(config, "/so101_governor")], writer.stdin)
        pickle.dump([pack("clock", (0.0, 0.0))], writer.stdin)
    try:
        writer.wait(timeout=30)
    finally:
        writer.kill()
    assert writer.returncode == 1


def test_writes_that_fail_halfway_are_a_warning_and_are_made_good(start, tmp_path):
    s, log = start(tmp_path), tmp_path / "audit.jsonl"

    def limit(size):
        resource.prlimit(writer_pid(s), resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))

    s.wait(lambda: log.exists() and log.read_bytes().endswith(b"\n"))
    limit(log.stat().st_size + 50)
    s.incident()
    s.wait(lambda: s.client.problem.count("File too large") == 2)
    assert flights(tmp_path) == []
    limit(resource.RLIM_INFINITY)
    s.wait(lambda: not s.client.problem)
    s.client.close()
    assert [len(log_lines(tmp_path, kind)) for kind in ("stop", "reset", "torn")] == [1, 1, 0]
    assert read_flight(flights(tmp_path)[0])[0]["trigger"] == "stop"


def run_a_node_on_a_full_disk(folder):
    from rig import Rig

    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=1m", "tmpfs", folder], check=True)
    (folder / "ballast").write_bytes(bytes(shutil.disk_usage(folder).free))
    with Rig() as rig:
        arm = rig.governor({"record_directory": str(folder), "flight_time_after": 0.0})
        arm.drive([0.01] * 6)
        arm.trigger("stop")
        arm.trigger("reset")
        arm.wait_message(f"flight record: {folder}: No space left on device")
        assert "cannot write the audit log" in arm.status.message
        arm.drive([0.02] * 6)
        (folder / "ballast").unlink()
        rig.wait(lambda: "cannot write" not in arm.status.message, "recovery")
        assert triggers(folder).count("stop") == 1  # a delay may add a record of late frames
        assert len(log_lines(folder, "stop")) == 1


def test_on_a_full_disk_a_real_node_warns_goes_on_and_recovers(tmp_path):
    private = ["unshare", "--map-root-user", "--mount"]  # the mount ends with the process
    probe = [*private, "mount", "-t", "tmpfs", "tmpfs", tmp_path]
    if not shutil.which("unshare") or subprocess.run(probe, capture_output=True).returncode:
        pytest.skip("needs a private mount namespace, for a small file system")
    text = "from records.test_client import *; run_a_node_on_a_full_disk(Path(sys.argv[1]))"
    node = script(text, tmp_path, prefix=private)
    output = node.communicate(timeout=120)[0]
    assert node.returncode == 0, output.decode()
