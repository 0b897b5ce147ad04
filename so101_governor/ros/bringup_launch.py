"""From a `Plan` to launch actions. The only part of bring-up that needs launch and launch_ros."""

import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path

from ament_index_python.packages import get_package_share_path
from launch.actions import DeclareLaunchArgument, OpaqueFunction
from launch.events.process import ProcessExited
from launch.launch_context import LaunchContext
from launch.launch_description import LaunchDescription
from launch.logging import get_logger, launch_config
from launch_ros.actions import Node

from so101_governor.ros.bringup import Plan, Process

Planner = Callable[[Mapping[str, str], Path, Path], Plan]


def launch_description(
    arguments: Mapping[str, tuple[str, str]], plan: Planner
) -> LaunchDescription:
    """Declare `arguments`, each with its default and description, and start what `plan` says."""

    def start(context: LaunchContext) -> list[Node]:
        config = get_package_share_path("so101_governor") / "config"
        folder = Path(tempfile.mkdtemp(prefix="so101_", dir=launch_config.log_dir))
        planned = plan(context.launch_configurations, config, folder)
        for warning in planned.warnings:
            get_logger("so101").warning(warning)
        return [_node(process) for process in planned.processes]

    declarations = [
        DeclareLaunchArgument(name, default_value=default, description=description)
        for name, (default, description) in arguments.items()
    ]
    return LaunchDescription([*declarations, OpaqueFunction(function=start)])


def _node(process: Process) -> Node:
    def report(event: ProcessExited, context: LaunchContext) -> None:
        if event.returncode and not context.is_shutdown:
            get_logger("so101").error(process.failure)

    return Node(
        package=process.package,
        executable=process.executable,
        namespace=process.namespace or None,
        parameters=process.parameters,
        arguments=process.arguments,
        remappings=process.remappings,
        output="both",
        on_exit=report,
    )
