"""From a `Plan` to launch actions. The only part of bring-up that needs launch and launch_ros."""

import signal
import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from ament_index_python.packages import get_package_share_path
from launch.action import Action
from launch.actions import DeclareLaunchArgument, EmitEvent, OpaqueFunction, RegisterEventHandler
from launch.event_handlers import OnShutdown
from launch.events import Shutdown, matches_action
from launch.events.process import ProcessExited, SignalProcess
from launch.launch_context import LaunchContext
from launch.launch_description import LaunchDescription
from launch.logging import get_logger, launch_config
from launch_ros.actions import LifecycleNode, Node

from so101_governor.ros.bringup.arguments import Arguments, misspelt_arguments
from so101_governor.ros.bringup.process import Plan, Process
from so101_governor.ros.transport import udp_environment

Planner = Callable[[Mapping[str, str], Path, Path], Plan]

# Ctrl-C reaches every process of the terminal. This prefix takes a node out of the terminal, and
# hangs up on it if the launch dies, as the terminal would have.
_OUTLIVE_CTRL_C = "setsid setpriv --pdeathsig HUP"


def config_folder() -> Path:
    """Return the installed package's `config` folder."""
    return Path(get_package_share_path("so101_governor"), "config")


def launch_description(arguments: Arguments, plan: Planner) -> LaunchDescription:
    """Declare `arguments`, and start what `plan` says."""

    def start(context: LaunchContext) -> list[Action]:
        given = context.launch_configurations
        for warning in misspelt_arguments(given, arguments):
            get_logger("so101").warning(warning)
        folder = Path(tempfile.mkdtemp(prefix="so101_", dir=launch_config.log_dir))
        planned = plan(given, config_folder(), folder)
        for warning in planned.warnings:
            get_logger("so101").warning(warning)
        if not planned.park:
            return [_node(process) for process in planned.processes]
        holders = [_node(p, prefix=_OUTLIVE_CTRL_C) for p in planned.processes if p.holds_arm]
        others = [_node(p) for p in planned.processes if not p.holds_arm]
        return [_park_first(planned.park, holders), *others, *holders]

    declarations = [
        DeclareLaunchArgument(name, default_value=default, description=description)
        for name, (default, description) in arguments.items()
    ]
    return LaunchDescription([*declarations, OpaqueFunction(function=start)])


def _park_first(governor: str, holders: list[Node]) -> Action:
    """Return a handler that parks the arm at shutdown, and only then lets `holders` end."""
    from so101_governor.ros.bringup.parking import Parking

    parking = Parking(governor)

    def park(event: Shutdown, context: LaunchContext) -> list[Action]:
        started = [node for node in holders if "pid" in (node.process_details or {})]
        if any(node.return_code is None for node in started):
            parking.park(get_logger("so101").warning)  # launch waits, so it signals no one yet
        if not event.due_to_sigint or context.noninteractive:
            return []  # launch sends SIGINT itself, and a second one can kill a node
        return [
            EmitEvent(
                event=SignalProcess(
                    signal_number=signal.SIGINT, process_matcher=matches_action(node)
                )
            )
            for node in started
        ]

    return RegisterEventHandler(OnShutdown(on_shutdown=park, handle_once=True))


def _node(process: Process, **options: Any) -> Node:
    def report(event: ProcessExited, context: LaunchContext) -> None:
        if event.returncode and not context.is_shutdown:
            get_logger("so101").error(process.failure)

    return (LifecycleNode if process.lifecycle_name else Node)(
        package=process.package,
        executable=process.executable,
        exec_name=process.executable,  # or the log would call it by its prefix
        name=process.lifecycle_name or None,
        namespace=process.namespace or ("" if process.lifecycle_name else None),
        parameters=process.parameters,
        arguments=process.arguments,
        remappings=process.remappings,
        additional_env=udp_environment(),
        output="both",
        on_exit=report,
        **options,
    )
