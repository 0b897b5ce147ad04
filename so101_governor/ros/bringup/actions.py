"""From a `Plan` to launch actions. The only part of bring-up that needs launch and launch_ros."""

import os
import signal
import sys
import tempfile
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path

from launch.action import Action
from launch.actions import (
    DeclareLaunchArgument,
    EmitEvent,
    ExecuteProcess,
    OpaqueFunction,
    RegisterEventHandler,
    TimerAction,
)
from launch.event_handlers import OnShutdown
from launch.events import Shutdown, matches_action
from launch.events.process import ProcessExited, SignalProcess
from launch.launch_context import LaunchContext
from launch.launch_description import LaunchDescription
from launch.logging import get_logger, launch_config
from launch_ros.actions import LifecycleNode, Node

from so101_governor.model.source import config_file
from so101_governor.ros.bringup.arguments import Arguments, misspelt_arguments, refuse_unknown
from so101_governor.ros.bringup.process import Plan, Process
from so101_governor.ros.bringup.supervision import Supervision
from so101_governor.ros.transport import udp_environment

Planner = Callable[[Mapping[str, str], Path, Path], Plan | list[Plan]]

PACKAGE = "so101_governor"
RESTART_DELAY = 1.0  # s
# A governor that ends with these was told to, or has refused its parameters.
_FINAL_CODES = (0, 2)

# Ctrl-C reaches every process of the terminal, and SIGTERM every process of a service. At either,
# the follower's driver would turn the torque off. These prefixes shield it and the governor, and
# still let no process outlive the launch.
_WITH_LAUNCH = "setpriv --pdeathsig TERM"
_GOVERNOR = f"setsid {_WITH_LAUNCH}"
_DRIVER = "setsid setpriv --pdeathsig KILL env --block-signal=TERM"


def launch_description(arguments: Arguments, plan: Planner) -> LaunchDescription:
    """Declare `arguments`, and start what `plan` says."""

    def start(context: LaunchContext) -> list[Action]:
        given = context.launch_configurations
        if PACKAGE in sys.argv:  # so no parent launch file has arguments of its own
            refuse_unknown(context.argv, arguments)
        for warning in misspelt_arguments(given, arguments):
            get_logger("so101").warning(warning)
        folder = Path(tempfile.mkdtemp(prefix="so101_", dir=launch_config.log_dir))
        planned = plan(given, config_file("governor.yaml").parent, folder)
        plans = planned if isinstance(planned, list) else [planned]
        for warning in (warning for each in plans for warning in each.warnings):
            get_logger("so101").warning(warning)
        return [action for each in plans for action in _Launch(each).start()]

    declarations = [
        DeclareLaunchArgument(name, default_value=default, description=description)
        for name, (default, description) in arguments.items()
    ]
    return LaunchDescription([*declarations, OpaqueFunction(function=start)])


class _Launch:
    """The running processes of one plan."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._environment = udp_environment() | plan.environment
        self._shielded: dict[str, ExecuteProcess] = {}  # by their prefix
        self._supervision = None
        if plan.park or plan.drivers:
            self._supervision = Supervision(plan, self._environment, get_logger("so101").warning)

    def start(self) -> list[Action]:
        ending = RegisterEventHandler(OnShutdown(on_shutdown=self._end, handle_once=True))
        return [ending, *map(self._node, self._plan.processes)]

    def _node(self, process: Process) -> Node:
        prefix = _WITH_LAUNCH if self._supervision else None
        if prefix and process.holds_arm:
            prefix = _GOVERNOR if process.restarts else _DRIVER

        def shield(action: ExecuteProcess) -> ExecuteProcess:
            if prefix in (_GOVERNOR, _DRIVER):
                self._shielded[prefix] = action
            return action

        def on_exit(event: ProcessExited, context: LaunchContext) -> list[Action] | None:
            if context.is_shutdown or not (event.returncode or process.restarts):
                return None
            if not process.restarts or event.returncode in _FINAL_CODES:
                get_logger("so101").error(process.failure)
                return None
            get_logger("so101").error(f"{process.failure} It is started again.")
            # The very same command, with whatever a parent launch file has added to it.
            again = ExecuteProcess(
                cmd=event.cmd,
                env=event.env,
                name=process.executable,
                output="both",
                on_exit=on_exit,
            )
            return [TimerAction(period=RESTART_DELAY, actions=[shield(again)])]

        node = (LifecycleNode if process.lifecycle_name else Node)(
            package=process.package,
            executable=process.executable,
            exec_name=process.executable,  # or the log would call it by its prefix
            name=process.lifecycle_name or None,
            namespace=process.namespace or ("" if process.lifecycle_name else None),
            parameters=process.parameters,
            arguments=process.arguments,
            remappings=process.remappings,
            additional_env=self._environment,
            prefix=prefix,
            output="both",
            on_exit=on_exit,
        )
        return shield(node)

    def _end(self, event: Shutdown, context: LaunchContext) -> list[Action]:
        """Park the arm or leave it its torque. Launch waits for this before it signals anyone."""
        if not self._supervision:
            return []
        running = {
            prefix: node
            for prefix, node in self._shielded.items()
            if "pid" in (node.process_details or {}) and node.return_code is None
        }

        def kill_driver() -> None:
            with suppress(KeyError, ProcessLookupError):
                os.kill(running.pop(_DRIVER).process_details["pid"], signal.SIGKILL)

        self._supervision.end(_DRIVER in running, kill_driver)
        if not event.due_to_sigint or context.noninteractive:
            return []  # launch sends SIGINT itself, and a second one can kill a node
        matchers = map(matches_action, running.values())
        signals = (SignalProcess(signal_number=signal.SIGINT, process_matcher=m) for m in matchers)
        return [EmitEvent(event=each) for each in signals]
