"""The lifecycle node: transitions and parameters, around a `Relay` that does the work."""

import contextlib
import time
from collections.abc import Callable, Sequence
from functools import partial
from itertools import pairwise
from typing import Any

from lifecycle_msgs.srv import ChangeState
from rcl_interfaces.msg import SetParametersResult
from rcl_interfaces.srv import SetParameters
from rclpy.lifecycle import LifecycleNode, LifecycleState, TransitionCallbackReturn
from rclpy.parameter import Parameter

from so101_governor.core.config import Config
from so101_governor.core.errors import GovernorError, ParameterError
from so101_governor.core.settings import Settings
from so101_governor.loader import load_config
from so101_governor.model.parameter_file import refuse_unused_file
from so101_governor.model.text import one_line
from so101_governor.records.levels import Level
from so101_governor.ros.diagnostics import SHADOW
from so101_governor.ros.parameters import Parameters, is_ours
from so101_governor.ros.relay import Relay
from so101_governor.ros.runtime import ros_session, ros_time, spin

SUCCESS, FAILURE = TransitionCallbackReturn.SUCCESS, TransitionCallbackReturn.FAILURE


class GovernorNode(LifecycleNode):
    """`so101_governor`. Its one `Governor` outlasts every transition, and with it a stop.

    It raises `GovernorError` for one of ROS's `parameter_files` that sets nothing here, and if it
    is to start itself and its parameters are bad.
    """

    def __init__(self, parameter_files: Sequence[str] = ()) -> None:
        super().__init__("so101_governor")
        for path in parameter_files:
            refuse_unused_file(path, self.get_fully_qualified_name())
        self._settings = Parameters(self)
        self.autostart = self._settings.autostart()
        failure = ""
        try:
            config = self._settings.load()
        except GovernorError as error:
            if self.autostart:
                raise
            config, failure = load_config(), str(error)  # until someone fixes them
            self._settings.show(config.settings)
        self.relay = Relay(self, config)
        self.relay.diagnostics.failure = failure
        if cause := self.relay.governor.stopped_by:
            self.relay.say(Level.WARN, f"starting stopped, by {cause}")
        self._choose_clock()
        wrappers = {ChangeState: self._change_state, SetParameters: self._set_each}
        for service in self.services:
            if wrapper := wrappers.get(service.srv_type):
                service.callback = partial(wrapper, service.callback)

    def on_configure(self, state: LifecycleState) -> TransitionCallbackReturn:
        """Read the parameters and their files, and open the records."""
        try:
            config = self._settings.load()
        except GovernorError as error:  # rclpy would swallow it without a word
            self.get_logger().error(one_line(str(error)))
            self.relay.diagnostics.failure = str(error)
            self.relay.diagnostics.announce()
            return FAILURE
        for warning in config.warnings:
            self.relay.say(Level.WARN, warning)
        self.relay.diagnostics.failure = ""
        self._apply(config)
        self.relay.session.open_records(self.get_fully_qualified_name())
        return self._enter("inactive")

    def on_activate(self, state: LifecycleState) -> TransitionCallbackReturn:
        """Allow output, and say under which limit, in case the parameter file never arrived."""
        settings, log = self.relay.governor.config.settings, self.get_logger()
        log.info(f"active, with max_joint_velocity {settings.max_joint_velocity:g} rad/s")
        if settings.shadow:
            log.warning(SHADOW)
        self.relay.memory.note(deactivated=False)
        return self._enter("active")

    def on_deactivate(self, state: LifecycleState) -> TransitionCallbackReturn:
        """Send nothing more. The controller holds the last command."""
        self.relay.memory.note(deactivated=True)
        return self._enter("inactive")

    def on_cleanup(self, state: LifecycleState) -> TransitionCallbackReturn:
        """Close the records."""
        return self._enter("unconfigured")

    def on_shutdown(self, state: LifecycleState) -> TransitionCallbackReturn:
        """Deactivate and clean up, which a shutdown from active would skip."""
        return self._enter("finalized")

    def on_error(self, state: LifecycleState) -> TransitionCallbackReturn:
        """Fall back to unconfigured."""
        self.get_logger().error(f"a transition from {state.label} failed unexpectedly")
        return self._enter("unconfigured")

    def set_parameters_atomically(self, parameter_list: Sequence[Parameter]) -> SetParametersResult:
        """Apply a change whole or not at all. Both parameter services come through here.

        An on-set callback would be too late: rclpy refuses 3 for 3.0, and a misspelt name, first.
        """
        try:
            return self._set(parameter_list)
        except GovernorError as error:
            # rqt shows no answer, and would go on showing the value that it asked for.
            self.relay.say(Level.WARN, f"change refused: {error}")
            self.relay.diagnostics.refused(f"change refused: {error}")
            self._settings.restate(parameter.name for parameter in parameter_list)
            return SetParametersResult(successful=False, reason=str(error))

    def _set(self, request: Sequence[Parameter]) -> SetParametersResult:
        theirs = [parameter for parameter in request if not is_ours(parameter)]
        self._check_ros_parameters(theirs)
        if ours := list(filter(is_ours, request)):
            self._change(ours)
            self.relay.diagnostics.refused("")
            self.relay.memory.note(changes=self._settings.changes())
        result = SetParametersResult(successful=True)
        if changed := [p for p in theirs if p.value != self.get_parameter(p.name).value]:
            result = super().set_parameters_atomically(changed)
            self._choose_clock()
        return result

    def _enter(self, lifecycle: str) -> TransitionCallbackReturn:
        relay = self.relay
        relay.diagnostics.lifecycle = lifecycle
        entry = relay.governor.activate if lifecycle == "active" else relay.governor.deactivate
        if not relay.loop.call(entry).events:
            relay.diagnostics.announce()
        if lifecycle not in ("active", "inactive"):
            relay.session.close_records()
        return SUCCESS

    def _change(self, request: Sequence[Parameter]) -> None:
        if (lifecycle := self.relay.diagnostics.lifecycle) not in ("active", "inactive"):
            self._settings.stage(request)
            return
        before = self.relay.governor.config
        config = self._settings.change(request, before, active=lifecycle == "active")
        self._apply(config)
        for warning in config.warnings:
            if warning not in before.warnings:
                self.relay.say(Level.WARN, warning)
        if config.settings.needs_restart(before.settings):
            self.relay.session.open_records(self.get_fully_qualified_name())

    def _check_ros_parameters(self, request: Sequence[Parameter]) -> None:
        for parameter in request:
            if not self.has_parameter(parameter.name):
                raise ParameterError(f"{parameter.name} is not a parameter")
            name, current = parameter.name, self.get_parameter(parameter.name)
            if parameter.type_ != current.type_:
                raise ParameterError(f"{name} is {parameter.value!r}; it must be true or false")
            if parameter.value != current.value and self.relay.diagnostics.lifecycle == "active":
                raise ParameterError(f"{name} cannot change while active; deactivate first")

    def _choose_clock(self) -> None:
        simulated = self.get_parameter("use_sim_time").value
        self.relay.loop.clock = partial(ros_time, self) if simulated else time.monotonic

    def _apply(self, config: Config) -> None:
        self.relay.reconfigure(config)
        # A frame that the user or the URDF has named is called just that.
        by_default = config.settings.base_frame == Settings.base_frame
        self.relay.monitors.prefixed = by_default and "base_frame" not in self._settings.given

    def _set_each(self, set_each: Callable[..., Any], request: Any, response: Any) -> Any:
        """Take several parameters, such as `ros2 param load` sends, as one change if they can be.

        One by one, a limit would be refused for another that comes later in the file.
        """
        changes = [Parameter.from_parameter_msg(each) for each in request.parameters]
        if len(changes) > 1:
            with contextlib.suppress(GovernorError):
                response.results = [self._set(changes)] * len(changes)
                return response
        return set_each(request, response)

    def _change_state(self, change: Callable[..., Any], request: Any, response: Any) -> Any:
        """Answer a transition that is not valid now, which rclpy lets end the process."""
        try:
            return change(request, response)
        except RuntimeError:  # the only public base of rcl's errors
            number, state = request.transition.id, self.relay.diagnostics.lifecycle
            self.get_logger().warning(f"no transition {number} from {state}")
            return ChangeState.Response(success=False)


def run(ros_args: Sequence[str]) -> None:
    """Run the node until SIGINT or SIGTERM."""
    with ros_session(ros_args) as finished:
        node = GovernorNode([b for a, b in pairwise(ros_args) if a == "--params-file"])
        try:
            if node.autostart and node.trigger_configure() == SUCCESS:
                node.trigger_activate()
            spin(finished, node)
            node.relay.memory.close()
        finally:
            if node.relay.diagnostics.lifecycle != "finalized":  # a signal triggers no transition
                node.trigger_shutdown()
            node.destroy_node()
