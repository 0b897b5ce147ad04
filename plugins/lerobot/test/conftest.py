"""Emulated buses, and a home for LeRobot and the records. No test reaches the network."""

import contextlib
import gc
import os
import tempfile

# LeRobot reads these as it is imported.
HF_HOME = tempfile.TemporaryDirectory()
os.environ |= {"HF_HUB_OFFLINE": "1", "HF_HOME": HF_HOME.name, "OMP_NUM_THREADS": "1"}
for name in ("DISPLAY", "WAYLAND_DISPLAY", "HF_LEROBOT_HOME", "HF_LEROBOT_CALIBRATION"):
    os.environ.pop(name, None)

from pathlib import Path

import pytest
from commands import Command, in_a_fork
from emulator import LEKIWI, Bus, write_calibration

CALIBRATIONS = Path(HF_HOME.name, "lerobot", "calibration")
write_calibration(CALIBRATIONS / "robots" / "so_follower", "arm", "arm_left", "arm_right")
write_calibration(CALIBRATIONS / "robots" / "lekiwi", "arm", calibration=LEKIWI)
write_calibration(CALIBRATIONS / "teleoperators" / "so_leader", "hand", "hand_left", "hand_right")


def pytest_collection_finish():
    gc.freeze()  # a collection of all PyTorch's objects would outlast the bus's timeout


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("ROS_HOME", str(tmp_path / "ros"))
    return tmp_path


@pytest.fixture
def new_bus():
    with contextlib.ExitStack() as stack:
        yield lambda *arguments: stack.enter_context(contextlib.closing(Bus(*arguments)))


@pytest.fixture
def start(home, new_bus):
    """Start a command, by default on a governed follower. `a__b=c` is the flag `--a.b=c`."""

    def start(name, follower=None, leader=None, kind="so101_governed", how=None, **options):
        flags = {}
        if follower:
            flags |= {"robot.type": kind, "robot.port": follower.port, "robot.id": "arm"}
        if leader:
            flags |= {"teleop.type": "so101_leader", "teleop.port": leader.port}
            flags |= {"teleop.id": "hand"}
        flags |= {key.replace("__", "."): value for key, value in options.items()}
        return stack.enter_context(contextlib.closing(Command(name, flags, home, how)))

    with contextlib.ExitStack() as stack:
        yield start


@pytest.fixture(scope="session")
def policy(tmp_path_factory):
    """The folder of a real ACT network that always asks for `commands.RAISED`."""
    folder = tmp_path_factory.mktemp("policy")
    in_a_fork("save_policy", folder)
    return folder
