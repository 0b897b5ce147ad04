"""Whether a controller would do as it is told: it hears us, has our joints, and is active."""

import time
from collections.abc import Callable, Mapping, Sequence
from functools import partial

from rclpy.node import Node

from so101_governor.core.settings import Settings
from so101_governor.ros.checks.graph import Endpoint, endpoints, is_hidden, node_name, unverified
from so101_governor.ros.checks.inquiry import Inquiry
from so101_governor.ros.checks.manager import ManagerCheck
from so101_governor.ros.checks.wiring import mismatch
from so101_governor.ros.outputs import Output

# How long an unverified endpoint gets to show a controller that can be asked. Discovery can take
# one 3 s round of announcements.
DISCOVERY_TIME = 5.0  # s
GOAL_TIME, TIMEOUT = "constraints.goal_time", "cmd_timeout"  # of a trajectory controller


class ControllerCheck:
    """Reads the parameters of the node that the output is named after, or else of all who listen.

    An array carries no names, so a controller with another order would drive the wrong joints.
    One that goes by names would refuse every command, and tell only its log. So nothing is sent
    while the graph has an `unverified` endpoint. The controller's answer clears those that were
    there when it was asked, and any other node's answer clears its own. With nobody to ask,
    `DISCOVERY_TIME` does. `report` is called whenever `problem` changes.
    """

    def __init__(
        self, node: Node, output: Output, feedback: str, report: Callable[[], object]
    ) -> None:
        self._node = node
        self.output = output
        self._feedback = feedback  # the topic's full name
        self._report = report
        # Every ros2_control controller puts its node's name in front of its topics.
        self._name = self._owner = output.topic.rpartition("/")[0]
        self._inquiries: dict[str, Inquiry] = {}
        self._matched = (0, 0)
        self._found: frozenset[Endpoint] = frozenset()
        self._cleared = self._found
        self._found_at = 0.0
        self._settings = Settings()
        self._unheard = ""
        self.manager = ManagerCheck(node, self._name, self._judge)
        self.problem = ""  # the reason to send nothing

    def configure(self, settings: Settings) -> None:
        """Take new parameters. In shadow mode, something else may well drive the arm."""
        self._settings = settings
        self._judge()

    def close(self) -> None:
        """Stop asking, and close the output."""
        self._ask_only(set())
        self.manager.close()
        self.output.close()

    def glance(self, followers: int) -> None:
        """Notice a newcomer before it is sent anything. `followers` publish the feedback."""
        matched = self.output.matched(), followers
        if matched != self._matched or not self._found <= self._cleared:
            self._matched = matched
            self.look(ask_again=False)

    def look(self, ask_again: bool) -> None:
        """Read the graph. Ask again now and then, in case the controller was fixed or changed."""
        node, now = self._node, time.monotonic()
        listeners = self.output.listeners()
        listening = endpoints(listeners, self._matched[0])
        peers = {end.node for end in listening if end.node and not is_hidden(end)}
        self._ask_only(peers & {self._owner} or peers)
        named = self._name
        self._name = min(filter(self._joints, self._inquiries), default=self._owner)
        if self._name != named:
            self.manager.close()
            self.manager = ManagerCheck(node, self._name, self._judge)
        own = (listener for listener in listeners if node_name(listener) == self._name)
        self._unheard = min((mismatch(node, self.output, each) for each in own), default="")
        followers = endpoints(node.get_publishers_info_by_topic(self._feedback))
        if changed := (found := unverified(self._name, listening, followers)) != self._found:
            self._found, self._found_at = found, now
            self._cleared &= found
        if self._name not in (named, self._owner):  # it has only just answered
            self._cleared = found

        waited_for = {end.node for end in found - self._cleared}
        for peer, inquiry in self._inquiries.items():
            if changed:
                inquiry.drop_requests()
            due = peer == self._name or peer in waited_for
            if ask_again or (due and not inquiry.requests):
                inquiry.ask(self._names())
        controller = self._inquiries.get(self._name)
        if not (controller and controller.requests) and now - self._found_at > DISCOVERY_TIME:
            self._cleared = found
        self._judge()

    def _on_answer(self, peer: str) -> None:
        if peer == self._owner or self._joints(peer):
            self._cleared = self._found
        self._cleared |= {end for end in self._found if end.node == peer}
        self._judge()

    def _ask_only(self, peers: set[str]) -> None:
        for peer in self._inquiries.keys() - peers:
            self._inquiries.pop(peer).close()
        for peer in peers - self._inquiries.keys():
            self._inquiries[peer] = Inquiry(self._node, peer, partial(self._on_answer, peer))

    def _names(self) -> list[str]:
        own = self.output.controller
        if own.kind != "trajectory":
            return ["joint" if own.is_action else "joints"]
        limits = [f"constraints.{j}.{kind}" for j in own.joints for kind in ("trajectory", "goal")]
        return ["joints", *limits, GOAL_TIME, TIMEOUT]

    def _joints(self, peer: str) -> list[str]:
        values = self._inquiries[peer].values
        joints = values.get("joints") or values.get("joint") or []
        return list(map(str, joints)) if isinstance(joints, list) else [str(joints)]

    def _judge(self) -> None:
        undelivered = self.output.problem or self._unheard or self.manager.problem
        problem = "" if self._settings.shadow else undelivered
        if not problem and not self._found <= self._cleared:
            problem = f"waiting for {self._name} to tell the order of its joints"
        for peer in sorted(self._inquiries):
            problem = problem or self._other_joints(peer) or self._tolerances(peer)
        if problem != self.problem:
            self.problem = problem
            self._report()

    def _other_joints(self, peer: str) -> str:
        theirs, ours = self._joints(peer), list(self.output.controller.joints)
        by_name = self.output.controller.kind != "forward"
        if not theirs or (sorted(theirs) == sorted(ours) if by_name else theirs == ours):
            return ""
        remedy, gripper = "", self._settings.gripper_joint
        if set(theirs) ^ set(ours) == {gripper}:
            right = "none" if gripper in theirs else "the kind of the gripper's controller"
            remedy = f"; set gripper_controller_type to {right}"
        return (
            f"{peer} has the joints [{', '.join(theirs)}] and the governor"
            f" [{', '.join(ours)}]; nothing is sent until the two lists are the same{remedy}"
        )

    def _tolerances(self, peer: str) -> str:
        values, joints = self._inquiries[peer].values, self.output.controller.joints
        if self._settings.shadow or not (names := too_tight(values, joints, self._settings)):
            return ""
        return (
            f"{peer} would drop commands for the measured position, so that the arm sags and a grip"
            f" lets go; set {', '.join(names)} to 0.0 in its parameter file, and start it again"
        )


def too_tight(values: Mapping[str, object], joints: Sequence[str], settings: Settings) -> list[str]:
    """Return the parameters under which a trajectory controller would drop our commands.

    It holds the measured position when a joint is further than `constraints.<joint>.trajectory`
    from a new command, or than `.goal` once `GOAL_TIME` has passed, and `TIMEOUT` after the last.
    """
    numbers = {name: value for name, value in values.items() if isinstance(value, float | int)}
    goal_time, names = numbers.get(GOAL_TIME, 0.0), []
    for name in joints:
        joint = settings.joint[name]
        lead = joint.max_position - joint.min_position
        if settings.max_lead and name != settings.gripper_joint:
            lead = min(lead, settings.max_lead)
        for kind in ("trajectory", "goal") if goal_time > 0.0 else ("trajectory",):
            if 0.0 < numbers.get(key := f"constraints.{name}.{kind}", 0.0) <= lead:
                names.append(key)
    return names + [TIMEOUT] * (numbers.get(TIMEOUT, 0.0) > goal_time)
