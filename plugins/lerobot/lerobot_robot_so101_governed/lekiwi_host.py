"""LeRobot's LeKiwi host, which names its robot in its code, around a governed one."""

from dataclasses import dataclass, field

import draccus
from lerobot.robots.lekiwi import lekiwi_host
from lerobot.robots.lekiwi.config_lekiwi import LeKiwiHostConfig
from lerobot.utils.utils import init_logging

from lerobot_robot_so101_governed import LeKiwiGoverned, LeKiwiGovernedConfig
from lerobot_robot_so101_governed.hooks import replaced


@dataclass
class HostConfig:
    """The host's own options, and the guard's."""

    robot: LeKiwiGovernedConfig = field(default_factory=LeKiwiGovernedConfig)
    host: LeKiwiHostConfig = field(default_factory=LeKiwiHostConfig)


def main() -> None:
    """Serve a client, as `python -m lerobot.robots.lekiwi.lekiwi_host` does."""
    config = draccus.parse(HostConfig)
    init_logging()
    with replaced(lekiwi_host, "LeKiwi", LeKiwiGoverned):
        lekiwi_host.main.__wrapped__(config)


if __name__ == "__main__":
    main()
