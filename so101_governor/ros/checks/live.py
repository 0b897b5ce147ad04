"""Surveys a running graph for `check --live`. It only listens, and asks for parameters."""

import os
import time
from collections.abc import Callable
from functools import partial
from typing import Any

from diagnostic_msgs.msg import DiagnosticStatus
from rcl_interfaces.srv import GetParameters, ListParameters
from rclpy.parameter import Parameter
from std_msgs.msg import Bool
from trajectory_msgs.msg import JointTrajectory

from so101_governor.contract import edges
from so101_governor.contract.survey import Controller, Peer, Survey, Traffic
from so101_governor.core.errors import GovernorError
from so101_governor.ros.checks.client import Client
from so101_governor.ros.checks.graph import node_name, qos_mismatch
from so101_governor.ros.checks.inquiry import set_values
from so101_governor.ros.checks.manager import ListControllers
from so101_governor.ros.inputs import INPUTS
from so101_governor.ros.messages import Info, hears_everyone, seconds, subscribe, with_info
from so101_governor.ros.runtime import ros_time

# DDS never says that discovery is complete. This is how long a governor may take to show up.
DISCOVERY_TIME = 8.0  # s
# A node that missed our arrival shows itself with its next announcement, which Fast DDS makes
# every 3 s. Until then nobody can be said to be absent.
SETTLE_TIME = 4.0  # s
# The governor reports every second.
REPORT_TIME = 5.0  # s
# A publisher may take this long to find a new subscriber, and is not silent meanwhile.
MATCH_TIME = 1.0  # s
# A first request is lost if the server has not yet found our client, so each is sent again.
ANSWER_TIME = 1.0  # s
TRIES = 3
QUEUE = 1000

_LIST_CONTROLLERS = "controller_manager_msgs/srv/ListControllers"
_STATUS = "diagnostic_msgs/msg/DiagnosticStatus"
_CLASSES = {edges.PORTS[role].message_type: INPUTS[role][0] for role in edges.SOURCES}
_CLASSES |= {edges.BOOL: Bool, edges.TRAJECTORY: JointTrajectory}


class NoGovernorError(GovernorError):
    """There is no governor to survey. That is a finding, and not bad input."""

    def __init__(self, problem: str, remedy: str) -> None:
        super().__init__(f"{problem}; {remedy}")
        self.problem, self.remedy = problem, remedy


class Surveyor(Client):
    """Its node is hidden, so that the governor takes it for no peer."""

    def __init__(self) -> None:
        super().__init__(f"_so101_governor_check_{os.getpid()}")
        self._simulated = False
        self._settled = time.monotonic() + SETTLE_TIME

    def survey(self, wanted: str, duration: float) -> Survey:
        """Watch one governor for at least `duration` seconds. Raises `GovernorError` for several.

        `wanted` is its full name, which may end in `*` for any in a namespace; "" for the only one.
        """
        name, status_topic = self._find_governor(wanted)
        survey = Survey(name)
        self._subscribe(DiagnosticStatus, status_topic, partial(self._on_status, survey))
        parameters = self._parameters(name)
        if parameters is None or not self.wait(lambda: survey.last, REPORT_TIME):
            remedy = "it is frozen, or was killed a moment ago; restart it"
            raise NoGovernorError(f"{name} is in the graph, but does not answer", remedy)
        survey.parameters = parameters
        if parameters.get("use_sim_time"):  # stamps are then to be held against /clock
            self.node.set_parameters([Parameter("use_sim_time", value=True)])
            self._simulated = True
        self._listen(survey, duration)
        self._find_governor(wanted)  # a second one may have shown up since
        for edge, traffic in survey.traffic.items():
            self._read_peers(name, edge, traffic)
        self._read_surroundings(survey)
        subscribers = survey.traffic["commands"].subscribers
        found = map(self._controller, dict.fromkeys(peer.node for peer in subscribers))
        survey.controllers = [controller for controller in found if controller]
        return survey

    def _subscribe(self, kind: type, topic: str, take: Callable[[Any, Any], None]) -> Any:
        return subscribe(self.node, kind, topic, with_info(take), hears_everyone(QUEUE))

    # The governor

    def _governors(self) -> dict[str, str]:
        """Return each governor's status topic. It is known by that and its output's type."""
        statuses, senders = {}, set()
        for topic, types in self.node.get_topic_names_and_types():
            if {_STATUS, *edges.OUTPUT_TYPES.values()} & set(types):
                for info in self.node.get_publishers_info_by_topic(topic):
                    if info.topic_type == _STATUS:
                        statuses[node_name(info)] = topic
                    else:
                        senders.add(node_name(info))
        # One that is not yet fully discovered has no name.
        return {n: statuses[n] for n in sorted(senders & statuses.keys()) if "_UNKNOWN_" not in n}

    def _find_governor(self, wanted: str) -> tuple[str, str]:
        def matches() -> list[str]:
            return [n for n in self._governors() if wanted in ("", n, n.rpartition("/")[0] + "/*")]

        self.wait(matches, DISCOVERY_TIME)
        names, governors = matches(), self._governors()
        if len(names) > 1:
            raise GovernorError(f"there are several governors; give --node {' or '.join(names)}")
        if names and names[0] in governors:
            return names[0], governors[names[0]]
        if governors:
            remedy = f"give --node {' or '.join(governors)}"
            raise NoGovernorError(f"none is called {wanted}", remedy)
        raise NoGovernorError(
            f"none runs in ROS domain {self.node.context.get_domain_id()}",
            "start it, and give this shell the same ROS_DOMAIN_ID and discovery range",
        )

    def _on_status(self, survey: Survey, status: DiagnosticStatus, _: object) -> None:
        values = {pair.key: pair.value for pair in status.values}
        if status.hardware_id == survey.node[1:] and f"topic.{edges.PLANS}" in values:
            survey.message, survey.last = status.message, values
            survey.first = survey.first or values

    # Its topics

    def _listen(self, survey: Survey, duration: float) -> None:
        subscriptions = []
        for edge, port in edges.live_ports(str(survey.parameters["controller_type"])).items():
            traffic = survey.traffic[edge] = Traffic(survey.last[f"topic.{edge}"])
            take = partial(self._on_message, traffic)
            subscriptions.append(self._subscribe(_CLASSES[port.message_type], traffic.topic, take))
        self.wait(lambda: False, max(duration, self._settled - time.monotonic()))
        self.wait(lambda: survey.traffic["joint_states"].arrivals, MATCH_TIME)
        end = time.time()
        for traffic, subscription in zip(survey.traffic.values(), subscriptions, strict=True):
            traffic.silence = end - traffic.arrivals[-1] if traffic.arrivals else duration
            self.node.destroy_subscription(subscription)

    def _on_message(self, traffic: Traffic, message: Any, info: Info) -> None:
        # The middleware's time of arrival, where it has one, is free of this process's delays.
        arrival = info.get("received_timestamp", 0) * 1e-9 or time.time()
        traffic.arrivals.append(arrival)
        traffic.names.update(getattr(message, "name", ()))
        stamp = seconds(message.header.stamp) if hasattr(message, "header") else 0.0
        if stamp and self._simulated:
            if now := ros_time(self.node):
                traffic.ages.append(now - stamp)
        elif sent := stamp or info.get("source_timestamp", 0) * 1e-9:
            traffic.ages.append(arrival - sent)

    def _read_peers(self, governor: str, edge: str, traffic: Traffic) -> None:
        publishers = self.node.get_publishers_info_by_topic(traffic.topic)
        subscribers = self.node.get_subscriptions_info_by_topic(traffic.topic)
        sends = edge == "commands"
        ours = [i for i in (publishers if sends else subscribers) if node_name(i) == governor]

        def peer(info: Any, faces_us: bool) -> Peer:
            pairs = [(own, info) if sends else (info, own) for own in ours if faces_us]
            return Peer(node_name(info), info.topic_type, qos_mismatch(pairs))

        # A hidden subscriber only looks on, but `ros2 topic pub` moves an arm like anyone else.
        traffic.publishers = [peer(i, not sends) for i in publishers if node_name(i) != governor]
        traffic.subscribers = [
            peer(i, sends)
            for i in subscribers
            if node_name(i) != governor and not i.node_name.startswith("_")
        ]

    def _read_surroundings(self, survey: Survey) -> None:
        nodes = self.node.get_node_names_and_namespaces()
        survey.copies = [f"{space.rstrip('/')}/{name}" for name, space in nodes].count(survey.node)
        goals = f"{survey.node}/follow_joint_trajectory"
        survey.action_clients = self.node.count_subscribers(f"{goals}/_action/status") > 0
        ignored = {traffic.topic for traffic in survey.traffic.values()}
        governors = self._governors()
        kinds = {edges.JOINT_STATE, *edges.OUTPUT_TYPES.values()}
        for found, ends in (
            (survey.sent_elsewhere, self.node.get_publishers_info_by_topic),
            (survey.heard_elsewhere, self.node.get_subscriptions_info_by_topic),
        ):
            for topic, types in sorted(self.node.get_topic_names_and_types()):
                for kind in kinds.intersection(types):
                    if topic not in ignored and set(map(node_name, ends(topic))) - governors.keys():
                        found.setdefault(kind, []).append(topic)

    # Questions, none of which changes anything

    def _parameters(self, node: str, names: list[str] | None = None) -> dict[str, Any] | None:
        """Return the parameters of `node` that are set, or None if it does not answer."""
        if names is None:
            if not (listed := self._ask(ListParameters, f"{node}/list_parameters")):
                return None
            names = list(listed.result.names)
        answer = self._ask(GetParameters, f"{node}/get_parameters", names=names)
        return set_values(names, answer) if answer else None

    def _controller(self, node: str) -> Controller | None:
        """Return what is known of `node` as a controller; None if it has no list of joints."""
        services = dict(self.node.get_service_names_and_types())
        if f"{node}/get_parameters" not in services:
            return None
        joints = (self._parameters(node, ["joints"]) or {}).get("joints")
        if not isinstance(joints, list):
            return None
        controller = Controller(node, list(map(str, joints)))
        namespace, _, name = node.rpartition("/")
        for service, types in services.items():
            manager = service.rpartition("/")[0]
            if _LIST_CONTROLLERS in types and manager.rpartition("/")[0] == namespace:
                if ListControllers and not controller.state:
                    listed = getattr(self._ask(ListControllers, service), "controller", ())
                    controller.state = next((c.state for c in listed if c.name == name), "")
                rate = self._parameters(manager, ["update_rate"]) or {}
                controller.update_rate = rate.get("update_rate")
        return controller

    def _ask(self, kind: Any, service: str, **fields: Any) -> Any:
        client = self.node.create_client(kind, service)
        answer = self.call(client, ANSWER_TIME, TRIES, **fields)
        self.node.destroy_client(client)
        return answer
