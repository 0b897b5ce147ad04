"""The governor alone, for a stack that already runs its own controller."""

from launch.launch_description import LaunchDescription

from so101_governor.model.source import config_file
from so101_governor.ros.bringup.actions import launch_description
from so101_governor.ros.bringup.governor import launch_arguments, plan


def generate_launch_description() -> LaunchDescription:
    """Start the node, which configures and activates itself unless `autostart` is false."""
    return launch_description(launch_arguments(config_file("governor.yaml").parent), plan)
