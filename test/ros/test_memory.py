"""What one process saves, and what the next makes of it."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from scene import GRIPPER, JOINTS, PAN, at

from so101_governor import Governor, load_config
from so101_governor.ros.memory import (
    Memory,
    SavedState,
    lost_limits,
    read_state,
    state_path,
    write_state,
)

LIFT = 1
# An arm that carries a load, and squeezes it.
MEASURED = at(GRIPPER, 0.5)
COMMAND = at(GRIPPER, 0.29, at(LIFT, -0.2))


@pytest.fixture
def path(tmp_path):
    return tmp_path / "state.json"


def start(path):
    governor = Governor(load_config())
    memory = Memory(path, governor)
    memory.recall(0.0)
    return governor, memory


def first_output(path, measured, saved=(COMMAND, MEASURED), asked=COMMAND):
    by_joint = [dict(zip(JOINTS, each, strict=True)) for each in saved]
    write_state(path, SavedState("", *by_joint))
    governor, _ = start(path)
    assert [governor.feedback(JOINTS, measured, k / 100).output for k in range(99)] == [None] * 99
    return governor.array_command(asked, 1.0).output


def test_a_restart_keeps_the_command_that_carries_a_load_and_grips_it(path):
    assert first_output(path, MEASURED) == COMMAND


def test_joints_that_were_moved_meanwhile_start_from_where_they_are(path):
    moved = at(GRIPPER, 1.2, at(LIFT, 0.15))
    assert first_output(path, moved) == pytest.approx(moved, abs=0.01)


@pytest.mark.parametrize(
    ("joint", "was", "stands", "starts"),
    [
        pytest.param(PAN, -0.2, 0.1, 0.1, id="it swung on"),
        pytest.param(LIFT, 0.2, -0.1, -0.1, id="it rose on"),
        pytest.param(GRIPPER, 0.2, -0.1, -0.1, id="it closed on"),
        pytest.param(LIFT, -0.2, 0.1, 0.0, id="it sank, and may sag by a load"),
        pytest.param(PAN, -0.2, -0.1, 0.0, id="it fell short, and may press"),
    ],
)
def test_a_step_that_a_kill_has_lost_is_not_taken_back(path, joint, was, stands, starts):
    saved, start = (at(joint, 0.0), at(joint, was)), at(joint, starts)
    # No first step is 0.1 rad long, so one that set off from elsewhere would not get there.
    assert first_output(path, at(joint, stands), saved, asked=start) == start


def test_a_stop_is_named_alike_at_every_start_until_a_reset(path):
    governor, memory = start(path)
    memory.send(governor.stop(0.0), 0.0)
    for _ in range(2):
        governor, memory = start(path)
        assert governor.explain() == "stopped by request before this start; call reset() to go on"
    memory.send(governor.reset(0.0), 0.0)
    assert not start(path)[0].stopped_by


@pytest.mark.parametrize("left", [{"changes": {"max_lead": 0.4}}, {"deactivated": True}])
def test_what_only_a_crash_loses_is_a_stop_only_after_a_crash(path, left):
    _, memory = start(path)
    memory.note(**left)
    memory.close()
    governor, memory = start(path)
    assert not governor.stopped_by
    memory.note(**left)
    assert start(path)[0].stopped_by.startswith("a crash")


@pytest.mark.parametrize(
    ("name", "tighter", "looser"),
    [
        ("max_joint_velocity", 0.5, 8.0),
        ("max_lead", 0.4, 0.0),
        ("max_joint_acceleration", 50.0, 0.0),
        ("joint.elbow_flex.max_position", 0.0, 3.0),
        ("joint.elbow_flex.min_position", 0.0, -3.0),
        ("workspace.floor.height", 0.02, -2.0),
        ("workspace.keep_in.x_max", 0.0, 2.0),
        ("contact.table_height", 0.05, -2.0),
        ("hold_on_doubt", None, False),
        ("workspace.whole_bodies", None, False),
        ("joints", ["a"], list(JOINTS)),
    ],
)
def test_a_lost_change_is_named_unless_it_loosened_a_limit(name, tighter, looser):
    settings = load_config().settings
    assert list(lost_limits({name: looser}, settings)) == []
    if tighter is not None:
        assert list(lost_limits({name: tighter}, settings)) == [f"{name} = {tighter}".lower()]


@pytest.mark.parametrize(
    "text",
    [
        '{"version": 1, "latch',
        '{"version": 2}',
        "[]",
        "\0" * 9,
        '{"version": 1, "latched": 0}',
        '{"version": 1, "command": {"a": NaN}}',
    ],
)
def test_a_file_that_cannot_be_read_may_have_held_a_stop(path, text):
    path.write_text(text)
    assert f"cannot be read ({path}: it " in start(path)[0].stopped_by


def test_a_file_of_version_1_opens_whole():
    sample = Path(__file__).parents[1] / "samples/state-version-1.json"
    values = json.loads(sample.read_text())
    assert values.pop("version") == 1
    assert values.items() <= vars(read_state(sample)).items()


def test_a_state_that_cannot_be_saved_is_reported(path):
    path.write_text("")
    governor, memory = start(path / "state.json")
    assert memory.problem.startswith("a stop would not outlast this process")
    assert not governor.stopped_by


def test_a_kill_in_mid_write_leaves_one_state_or_the_other(path):
    code = (
        "import sys; from so101_governor.ros.memory import *\n"
        "for k in range(10**9):\n"
        "    write_state(Path(sys.argv[1]), SavedState('x' * (1 + k % 2 * 2000)))\n"
        "    k == 50 and print(flush=True)"
    )
    for _ in range(3):
        with subprocess.Popen([sys.executable, "-c", code, path], stdout=subprocess.PIPE) as writer:
            writer.stdout.readline()
            writer.kill()
        assert len(read_state(path).latched) in (1, 2001)


def test_each_home_domain_node_and_arm_has_a_file_of_its_own(monkeypatch):
    paths = [state_path(0, "/a/b"), state_path(1, "/a/b"), state_path(0, "/a_b")]
    for variable in ("SO101_ARM", "ROS_HOME"):
        monkeypatch.setenv(variable, "other")
        paths.append(state_path(0, "/a/b"))
    assert len(set(paths)) == 5
