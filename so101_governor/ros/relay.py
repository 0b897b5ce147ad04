"""The wiring around the `Governor`: messages, services and timers in, its decisions out.

Each callback calls one entry of the governor through the `Loop`, which hands on the `Decision`.
"""

import time
from collections.abc import Iterator
from functools import partial
from typing import Any

from rclpy.node import Node
from sensor_msgs.msg import JointState
from std_msgs.msg import Bool
from std_srvs.srv import Trigger

from so101_governor.core.config import Config
from so101_governor.core.decision import Decision, State
from so101_governor.core.governor import Governor
from so101_governor.model.text import one_line
from so101_governor.records.levels import Level
from so101_governor.ros.actions import Actions
from so101_governor.ros.buttons import LOSS
from so101_governor.ros.checks import wiring
from so101_governor.ros.checks.controller import ControllerCheck
from so101_governor.ros.controllers import controllers
from so101_governor.ros.diagnostics import Diagnostics
from so101_governor.ros.estop import STARTING, EstopListener
from so101_governor.ros.inputs import COMMAND_QUEUE, INPUTS, TRAJECTORY, overdue
from so101_governor.ros.markers import Markers
from so101_governor.ros.memory import Memory, state_path
from so101_governor.ros.messages import (
    FEEDBACK,
    PARK_ON_EXIT,
    Info,
    hears_everyone,
    subscribe,
    with_info,
)
from so101_governor.ros.monitors import Monitors
from so101_governor.ros.outputs import open_output
from so101_governor.ros.remedies import REMEDIES
from so101_governor.ros.runtime import every, ros_time, run_while
from so101_governor.ros.surroundings import OtherArmLink, SceneLink
from so101_governor.session.loop import Loop
from so101_governor.session.session import Session

POLL_PERIOD = 0.1  # s
REPORT_PERIOD = 1.0  # s
# Feedback goes by its arrival, so it must not wait long in a queue.
FEEDBACK_QUEUE = 5
OUTPUTS = "commands", "gripper_commands"  # as the diagnostics call them


class Relay:
    """The topics and services around one `Governor`. They all last as long as the node does.

    So a stop is heard in every lifecycle state, and no transition makes peers rediscover us. What
    keeps an inactive node silent is the governor's own state.
    """

    def __init__(self, node: Node, config: Config) -> None:
        self.governor = governor = Governor(config, REMEDIES)
        governor.deactivate(time.monotonic())
        self.session = Session(governor, self.say)
        self.diagnostics = Diagnostics(node, self.session)
        self._node = node
        self._reported_at: float | None = None
        self._block = ""
        self._ignored = 0
        self._followers = 0
        self._fed = self._ending = False
        self.monitors = Monitors(node, self.session)
        self._markers = Markers(node, governor)
        self._feedback = node.resolve_topic_name(FEEDBACK)
        self._checks: list[ControllerCheck] = []  # each has its output; the arm's first
        path = state_path(node.context.get_domain_id(), node.get_fully_qualified_name())
        self.memory = Memory(path, governor)
        self.loop = Loop(governor, time.monotonic, (), self.session, self._glance)
        self._scene, other_arm = SceneLink(node, self.loop), OtherArmLink(node, self.loop)
        watchers = self.memory, other_arm, self.monitors, self._markers
        self.loop.outputs = [self._send, *(watcher.send for watcher in watchers), self._note]

        # Messages that wait together are served in this order: stops, then feedback, then commands.
        on_estop = partial(self.loop.call, governor.estop)
        self._estop = EstopListener(node, on_estop, self._on_no_button, self.memory.before.button)
        subscribe(node, Bool, "~/enable", self._on_enable, hears_everyone(1))
        subscribe(node, JointState, FEEDBACK, self._on_feedback, hears_everyone(FEEDBACK_QUEUE))
        for role, (kind, _) in INPUTS.items():
            on_command = with_info(partial(self._on_command, role))
            subscribe(node, kind, f"~/{role}", on_command, hears_everyone(COMMAND_QUEUE))
        for name in ("stop", "reset", "engage", "park", PARK_ON_EXIT):
            node.create_service(Trigger, f"~/{name}", partial(self._on_trigger, name))

        self._inputs = {r: node.resolve_topic_name(f"~/{r}") for r in (*INPUTS, "estop", "enable")}
        self.diagnostics.topics |= self._inputs | {FEEDBACK: self._feedback}
        self._lost = {role: wiring.LostFrames(node, self._inputs[role]) for role in INPUTS}
        self._leader = wiring.LeaderWatch(node, self._inputs["joint_command"])
        self._actions = Actions(node, self.loop, partial(self._govern, TRAJECTORY))
        self._ticker = every(node, governor.tick_period, self.loop.tick)
        every(node, POLL_PERIOD, self._poll)
        every(node, REPORT_PERIOD, self._report)
        self.loop.call(self.memory.recall)
        if self.memory.before.enable:
            self.loop.call(governor.enable, False)
        self.reconfigure(config)

    def reconfigure(self, config: Config) -> None:
        """Give the governor another configuration."""
        self.loop.call(self.session.reconfigure, config)
        self._connect()
        self._actions.configure()
        self._scene.place()
        self._update_block()
        self._ticker.timer_period_ns = round(1e9 * self.governor.tick_period)

    def say(self, level: Level, text: str) -> None:
        """Log one line, whatever names from the network `text` quotes."""
        if level is Level.OK:  # rclpy ties a severity to each line of code
            self._node.get_logger().info(one_line(text))
        else:
            self._node.get_logger().warning(one_line(text))

    def _connect(self) -> None:
        """Open and close outputs. One whose kind is unchanged stays, and stays discovered."""
        settings, topics = self.governor.config.settings, self.diagnostics.topics
        old = {(c.output.controller.name, c.output.controller.kind): c for c in self._checks}
        self._checks = []
        topics.pop("gripper_commands", None)
        for controller, role in zip(controllers(settings), OUTPUTS, strict=False):
            if not (check := old.pop((controller.name, controller.kind), None)):
                output = open_output(self._node, controller)
                check = ControllerCheck(self._node, output, self._feedback, self._update_block)
            check.output.controller, topics[role] = controller, check.output.topic
            self._checks.append(check)
        for check in old.values():
            check.close()
        for check in self._checks:
            check.configure(settings)

    # Messages and services

    def _on_command(self, role: str, message: Any, info: Info) -> None:
        if rejection := overdue(self.governor, info):
            self.loop.act(rejection, self.loop.clock())
        else:
            self._govern(role, message)
        self._lost[role].note(info)

    def _govern(self, role: str, message: Any) -> Decision:
        self._glance()
        self.monitors.strip_prefix(message)
        now, synced = self.loop.clock(), self.governor.config.settings.synced_clocks
        synced = synced or role == TRAJECTORY  # its stamp is a time to start at
        wall = ros_time(self._node) if synced else None
        decision = INPUTS[role][1](self.governor, message, now, wall)
        if not decision.reason:
            self.monitors.input = message, now
        return self.loop.act(decision, now, role, message)

    def _on_feedback(self, message: JointState) -> None:
        self._followers = self._node.count_publishers(self._feedback)
        self._glance()  # or a new follower would make us `idle` before it is checked
        self._fed, entry = True, self.governor.feedback
        self.loop.call(entry, message.name, message.position, topic=FEEDBACK, message=message)
        self.monitors.measured(self.loop.clock())

    def _on_enable(self, message: Bool) -> None:
        self.loop.call(self.governor.enable, bool(message.data))
        self.memory.note(enable=True)

    def _on_no_button(self, cause: str) -> None:
        if cause == LOSS and self.governor.config.settings.require_estop:
            self.loop.call(self.governor.estop_lost)
        elif cause != LOSS or not self._ending:  # the same Ctrl-C may have ended the button
            self.loop.call(partial(self.governor.stop, by=cause))

    def _on_trigger(self, name: str, _: Any, response: Any) -> Any:
        decision = self.loop.call(getattr(self.governor, "park" if name == PARK_ON_EXIT else name))
        if name in ("park", "reset") and not decision.refused:
            self.memory.parked("~/park" if name == "park" else "")
        self._ending = name == PARK_ON_EXIT
        response.success, response.message = not decision.refused, decision.message
        return response

    def _send(self, decision: Decision, now: float) -> None:
        for check in self._checks:
            check.output.send(decision, now)

    def _note(self, decision: Decision, _: float) -> None:
        self.diagnostics.add(decision)
        run_while(self._ticker, self.governor.moving)

    # Timers

    def _poll(self) -> None:
        if self._ticker.is_canceled():  # nothing moves, but the timeouts run
            self.loop.tick()
        settings = self.governor.config.settings
        found = self._fed or not settings.require_feedback
        self._estop.poll(POLL_PERIOD, found, settings.require_estop)
        self.memory.note(button=self._estop.has_button)
        self.memory.poll()
        for check in self._checks:
            check.manager.poll()
        self._update_block()
        self.monitors.poll()
        self._markers.poll(self.monitors.frame, self.loop.clock())
        self.session.poll(self.loop.clock())

    def _report(self) -> None:
        for check in self._checks:
            check.look(ask_again=True)
        self._scene.poll()
        self.session.faults = list(self._faults())
        self.diagnostics.frames_lost = sum(lost.total() for lost in self._lost.values())
        self.diagnostics.report()

    # What the graph says

    def _glance(self) -> None:
        for check in self._checks:
            check.glance(self._followers)

    def _update_block(self) -> None:
        """Hold the arm for the first of the graph's reasons to, if there is one."""
        outputs = [check.output.topic for check in self._checks]
        reasons = [wiring.crossed_topics(self._inputs, self._feedback, outputs)]
        reasons += [check.problem for check in self._checks]
        reasons += [STARTING] * self._estop.starting
        if (block := next(filter(None, reasons), "")) != self._block:
            self._block = block
            if not self.loop.call(self.governor.block, block).events:
                self.diagnostics.announce()

    def _faults(self) -> Iterator[str]:
        """Yield what a person should fix, though the arm need not hold for it."""
        state = self.governor.state
        yield from filter(None, [self.memory.problem, self._scene.problem])
        if not self.governor.config.settings.shadow:  # in which something else drives the arm
            for check in self._checks:
                faults = check.manager.warning, *wiring.output_faults(self._node, check.output)
                yield from (fault for fault in faults if fault not in ("", self._block))
        for topic in self._inputs.values():
            yield from wiring.rivals(self._node, topic)
        # Several may share the feedback's topic if the others' samples are of other joints.
        before, self._ignored = self._ignored, self.governor.notes().ignored_feedback
        if self._ignored == before or state is State.DOUBT:
            yield from wiring.rivals(self._node, self._feedback)
        # Overdue frames leave the governor idle, and are no silence.
        yield from self._leader.faults(state is State.IDLE and not self.diagnostics.input_rate)
        then, self._reported_at = self._reported_at, self.loop.clock()
        if self._reported_at == then:
            yield "simulated time stands still, and with it the arm; is /clock published?"
