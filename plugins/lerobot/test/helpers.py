"""Waiting, and reading what a run left behind."""

import json
import math
import subprocess
import sys
import time

import numpy as np
import pandas as pd
import pytest
from emulator import GRIPPER, RANGES, TICKS_PER_RADIAN, UPRIGHT, moved

FLIP = math.radians(100)


def wait(condition, each_time=None, timeout=60.0):
    """Call `each_time` at about 30 Hz until `condition` holds."""
    deadline = time.monotonic() + timeout
    while not condition():
        assert time.monotonic() < deadline, "timed out"
        if each_time:
            each_time()
        time.sleep(1 / 30)


def records(home, name="arm"):
    return home / "ros" / "so101_governor" / "lerobot" / name


def audit(home, kind, name="arm"):
    lines = map(json.loads, (records(home, name) / "audit.jsonl").read_text().splitlines())
    return [line for line in lines if line["kind"] == kind]


def report(home, index):
    """What `replay` makes of a flight record."""
    flight = sorted(records(home).glob("flights/0*"))[index]
    command = [sys.executable, "-m", "so101_governor", "replay", flight]
    return subprocess.run(command, capture_output=True, text=True, cwd=home, check=True).stdout


def near(ticks, expected):
    return ticks == pytest.approx(expected, abs=2)


def folded(ticks):
    """Whether the upper arm lies back and the forearm on it."""
    return ticks[1] < 900 and ticks[2] > 3000


def sweep(joint, to, frames, base=UPRIGHT):
    return [moved(joint, to * frame / frames, base) for frame in range(1, frames + 1)]


def degrees(ticks):
    """In LeRobot's units."""
    values = [(t - (a + b) / 2) * 360 / 4095 for t, (a, b) in zip(ticks, RANGES, strict=True)]
    low, high = RANGES[GRIPPER]
    return [*values[:GRIPPER], 100 * (ticks[GRIPPER] - low) / (high - low)]


def largest_step(bus, start):
    """The furthest that an arm joint's goal moved in one write, in radians."""
    goals = np.array([start, *(goal.ticks for goal in bus.goals)])[:, :GRIPPER]
    return np.abs(np.diff(goals, axis=0)).max() / TICKS_PER_RADIAN


def episodes(root, column="action"):
    """One array for each episode of a dataset."""
    files = sorted(root.glob("data/*/*.parquet"))
    tables = [pd.read_parquet(file, columns=[column, "episode_index"]) for file in files]
    groups = pd.concat(tables).groupby("episode_index") if tables else []
    return [np.stack(frames[column]) for _, frames in groups]


def recording(root, name="data", **options):
    """The flags for a dataset. Its episodes last until a key ends them."""
    flags = {"repo_id": f"test/{name}", "root": root, "single_task": "turn", "push_to_hub": False}
    flags |= {"num_episodes": 1, "episode_time_s": 600, "reset_time_s": 1, "video": False}
    return {f"dataset__{k}": v for k, v in (flags | options).items()} | {"play_sounds": False}
