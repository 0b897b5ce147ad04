"""The governor alone, in place of the relay of a stack that exists. See docs/bringup.md."""

from launch.launch_description import LaunchDescription

from so101_governor.ros.bringup.actions import launch_description
from so101_governor.ros.bringup.presets import ARGUMENTS, plan


def generate_launch_description() -> LaunchDescription:
    """Start the governor with that stack's joints and topics."""
    return launch_description(ARGUMENTS, plan)
