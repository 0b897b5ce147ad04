"""The `--robot.*` options: those of LeRobot's own followers, and the guard's."""

from dataclasses import dataclass

from lerobot.robots import RobotConfig
from lerobot.robots.bi_so_follower import BiSOFollowerConfig
from lerobot.robots.lekiwi import LeKiwiConfig
from lerobot.robots.so_follower import SOFollowerRobotConfig


@dataclass(kw_only=True)
class GuardOptions:
    """What the governed robots add. LeRobot shows the comments as help."""

    # A so101_governor parameter file, or a bundled profile: slow or fast.
    params_file: str = ""
    # Go slowly to a far target that is steady, unasked. By default, in rollouts and replays.
    approach: bool | None = None
    # Fold the arm at the end, at Ctrl-C too. By default, if its torque is to go off.
    park: bool | None = None
    # Poll the servos' temperature, load and error flags, and rest an arm that is too hot.
    monitor_servos: bool = True


@RobotConfig.register_subclass("so100_governed")
@RobotConfig.register_subclass("so101_governed")
@dataclass
class SO101GovernedConfig(SOFollowerRobotConfig, GuardOptions):
    """One governed arm."""


@RobotConfig.register_subclass("bi_so101_governed")
@dataclass
class BiSO101GovernedConfig(BiSOFollowerConfig, GuardOptions):
    """Two governed arms, under the same options."""


@RobotConfig.register_subclass("lekiwi_governed")
@dataclass
class LeKiwiGovernedConfig(LeKiwiConfig, GuardOptions):
    """A LeKiwi whose arm is governed."""
