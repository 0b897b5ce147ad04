"""What runs in a forked process: LeRobot's commands, and what users write around them."""

import atexit
import gc
import os
import runpy
import signal
import sys
import traceback
from dataclasses import dataclass
from importlib.metadata import entry_points
from pathlib import Path

import numpy as np
import torch
from commands import RAISED
from emulator import JOINTS
from helpers import degrees
from lerobot.cameras import CameraConfig
from lerobot.configs import FeatureType, PolicyFeature
from lerobot.datasets import LeRobotDataset
from lerobot.model.kinematics import RobotKinematics
from lerobot.policies import make_pre_post_processors
from lerobot.policies.act.configuration_act import ACTConfig
from lerobot.policies.act.modeling_act import ACTPolicy
from lerobot.processor import (
    RobotProcessorPipeline,
    robot_action_observation_to_transition,
    transition_to_robot_action,
)
from lerobot.robots.so_follower.robot_kinematic_processor import (
    ForwardKinematicsJointsToEEAction,
    InverseKinematicsEEToJoints,
)
from lerobot.scripts import lerobot_record, lerobot_rollout  # noqa: F401 - imported once for all
from lerobot.utils import keyboard_input
from lerobot.utils.import_utils import register_third_party_plugins

import so101_governor

URDF = Path(so101_governor.__file__).parent / "model" / "urdf" / "so101.urdf"
COMMANDS = entry_points(group="console_scripts")
gc.freeze()


@CameraConfig.register_subclass("still")
@dataclass
class StillCameraConfig(CameraConfig):
    pass


class StillCamera:
    def __init__(self, config):
        self.width, self.height, self.is_connected = config.width, config.height, False

    def connect(self):
        self.is_connected = True

    def disconnect(self):
        self.is_connected = False

    def read_latest(self):
        return np.full((self.height, self.width, 3), 128, np.uint8)


def run(words, terminal, log, home, how):
    """Be the command, down to its exit handlers."""
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job has it ignored
    os.dup2(os.open(terminal, os.O_RDWR | os.O_NOCTTY), 0)
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    os.dup2(os.open(log, os.O_WRONLY | os.O_APPEND), 2)
    sys.stdin, sys.argv = open(0), words  # noqa: SIM115
    os.environ["ROS_HOME"] = str(home / "ros")
    os.chdir(home)
    try:
        globals()[how or "command"]()
    except KeyboardInterrupt:
        traceback.print_exc()
        sys.exit(130)
    finally:
        atexit._run_exitfuncs()


def command():
    COMMANDS[sys.argv[0]].load()()


def installed_command():
    program = Path(sys.executable).with_name(sys.argv[0])
    os.execv(program, [program, *sys.argv[1:]])


def with_less_patience():
    from lerobot_robot_so101_governed import guard

    guard.BUS_PATIENCE = guard.ANSWER_TIME = 2.0
    command()


def with_rerun_to_a_file():
    import rerun

    rerun.spawn = lambda **_: rerun.save("live.rrd")
    command()


def as_on_windows():
    """With no termios. The desktop's keys are the lines that the test types."""
    import threading

    class Listener(threading.Thread):
        def __init__(self, on_press):
            super().__init__(daemon=True)
            self.on_press, self.stop = on_press, lambda: None

        def run(self):
            for line in open(0, closefd=False):  # noqa: SIM115
                self.on_press(type("Key", (), {"char": line.strip()}))

    folder = Path(__file__).parents[3] / "test" / "not_posix"
    runpy.run_path(str(folder / "sitecustomize.py"))
    os.environ["PYTHONPATH"] = str(folder)  # for the records' writer
    keyboard_input._TERMIOS_AVAILABLE = False
    if not os.path.exists("no-pynput"):
        keyboard_input.pynput_can_capture = lambda: True
        keyboard_input.keyboard = type("pynput", (), {"Listener": Listener})
    command()


def through_the_launcher():
    sys.argv[1:1] = [f"lerobot.scripts.{sys.argv[0].replace('-', '_')}"]
    runpy.run_module("lerobot_robot_so101_governed", run_name="__main__")


def lekiwi_host():
    """On sockets in the test's folder, in place of every network interface."""
    import zmq

    bind = zmq.Socket.bind
    zmq.Socket.bind = lambda socket, address: bind(socket, f"ipc://{address.rpartition(':')[2]}")
    runpy.run_module(
        "lerobot_robot_so101_governed.lekiwi_host", run_name="__main__", alter_sys=True
    )


def record_end_effector():
    def pipeline(step):
        return RobotProcessorPipeline(
            [step(RobotKinematics(str(URDF), joint_names=JOINTS), JOINTS)],
            to_transition=robot_action_observation_to_transition,
            to_output=transition_to_robot_action,
        )

    register_third_party_plugins()
    lerobot_record.record(
        teleop_action_processor=pipeline(ForwardKinematicsJointsToEEAction),
        robot_action_processor=pipeline(InverseKinematicsEEToJoints),
    )


def tiny_act(stats):
    features = {
        "observation.state": PolicyFeature(FeatureType.STATE, (6,)),
        "observation.images.front": PolicyFeature(FeatureType.VISUAL, (3, 64, 64)),
    }
    config = ACTConfig(
        input_features=features,
        output_features={"action": PolicyFeature(FeatureType.ACTION, (6,))},
        device="cpu",
        pretrained_backbone_weights=None,
        **dict.fromkeys(("dim_model", "dim_feedforward"), 32),
        **dict.fromkeys(("n_heads", "n_encoder_layers", "n_vae_encoder_layers"), 1),
    )
    return ACTPolicy(config), *make_pre_post_processors(config, dataset_stats=stats)


def save_policy(folder):
    """With its head zeroed, the network asks for the mean of its actions."""
    joints = {"mean": torch.tensor(degrees(RAISED)), "std": torch.ones(6)}
    image = {"mean": torch.zeros(3, 1, 1), "std": torch.ones(3, 1, 1)}
    parts = tiny_act(
        {"action": joints, "observation.state": joints, "observation.images.front": image}
    )
    for weights in parts[0].model.action_head.parameters():
        torch.nn.init.zeros_(weights)
    for part in parts:
        part.save_pretrained(folder)


def train_a_step(root):
    """With no plug-in."""
    dataset = LeRobotDataset(
        "test/data", root, delta_timestamps={"action": [i / 30 for i in range(100)]}
    )
    policy, preprocess, _ = tiny_act(dataset.meta.stats)
    loss, _ = policy(preprocess(next(iter(torch.utils.data.DataLoader(dataset, 2)))))
    loss.backward()
    assert loss.isfinite()
    assert "lerobot_robot_so101_governed" not in sys.modules


def save_dataset(root, poses):
    names = [f"{joint}.pos" for joint in JOINTS]
    features = {"action": {"dtype": "float32", "shape": (6,), "names": names}}
    dataset = LeRobotDataset.create("test/data", 30, features, root)
    for ticks in poses:
        dataset.add_frame({"action": np.float32(degrees(ticks)), "task": "turn"})
    dataset.save_episode()
    dataset.finalize()
