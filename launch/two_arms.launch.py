"""Two governed SO-101s at one desk, which know of each other. See docs/contact.md."""

from launch.launch_description import LaunchDescription

from so101_governor.ros.bringup.actions import launch_description
from so101_governor.ros.bringup.two_arms import ARGUMENTS, plans


def generate_launch_description() -> LaunchDescription:
    """Start all of `so101.launch.py` under `left` and under `right`."""
    return launch_description(ARGUMENTS, plans)
