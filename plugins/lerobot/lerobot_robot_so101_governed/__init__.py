"""LeRobot's SO-101 follower behind a governor: `--robot.type=so101_governed`.

`robots` has the robot types. Each hands its actions to a `guard`, which keeps time and runs one
governed `arm` or two, each on its `bus`. `health` judges the servos. The operator has `controls`,
and hears of it all through `terminal`, `episodes` and `live_view`.
"""

from lerobot_robot_so101_governed.config import (
    BiSO101GovernedConfig,
    GuardOptions,
    LeKiwiGovernedConfig,
    SO101GovernedConfig,
)
from lerobot_robot_so101_governed.guard import ServoAlarmError
from lerobot_robot_so101_governed.robots import (
    BiSO101Governed,
    Governed,
    LeKiwiGoverned,
    SO101Governed,
)

__all__ = [
    "BiSO101Governed",
    "BiSO101GovernedConfig",
    "Governed",
    "GuardOptions",
    "LeKiwiGoverned",
    "LeKiwiGovernedConfig",
    "SO101Governed",
    "SO101GovernedConfig",
    "ServoAlarmError",
]
