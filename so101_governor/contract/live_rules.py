"""What a survey of a running graph means: why the arm does not move, or does so unguarded."""

import statistics
from collections.abc import Iterable, Iterator, Mapping
from itertools import pairwise

from so101_governor.contract import edges
from so101_governor.contract.document import Contract, Finding, failure, warning
from so101_governor.contract.edges import BUS, JOINT_STATE, OUTPUT_TYPES, PLANS, SOURCES
from so101_governor.contract.recovery import activate_controller, is_leader, revive_driver
from so101_governor.contract.survey import Survey, Traffic
from so101_governor.core.decision import State
from so101_governor.core.settings import Settings
from so101_governor.model.validation import misspellings
from so101_governor.model.values import coerce

_READY = (State.IDLE, State.ENGAGING, State.FOLLOWING)
_AT_LAUNCH = " (with governor.launch.py, by its *_topic argument)"
_CANDIDATES_SHOWN = 4
_TO_ACTIVE = {"unconfigured": "configure, then activate", "inactive": "activate"}
# A few seconds of a healthy stream on a busy machine stay above this share of its rate.
RATE_SHARE = 0.8
# Jitter counts when it is this share of the period, and more than one cycle of a controller.
JITTER_SHARE = 0.5
MIN_JITTER = 0.01  # s

HEADINGS = ("edge", "topic", "contract Hz", "measured Hz", "age ms", "jitter ms", "max gap ms")


def judge_graph(survey: Survey, settings: Settings) -> list[Finding]:
    """Return what is wrong whatever the contract says, causes before their symptoms."""
    findings, ports = [], edges.live_ports(settings.controller_type)
    if survey.copies > 1:
        problem = f"{survey.copies} nodes have this name, and their answers are mixed here"
        findings.append(failure(survey.node, problem, "stop one, or give each its own namespace"))
    for edge, traffic in survey.traffic.items():
        findings += _peers(edge, traffic, ports[edge].message_type)
    for rule in (_feedback, _sources, _output):
        findings += rule(survey, settings)
    findings += _governor(survey)
    # The governor may know of more than can be seen from outside.
    return findings or warnings_about("governor", survey.message.split(" | ")[1:])


def warnings_about(subject: str, messages: Iterable[str]) -> list[Finding]:
    """Return a finding for each of the governor's own warnings."""
    return [warning(subject, *_split(message)) for message in messages if message]


def compare_parameters(given: Mapping[str, object], settings: Settings) -> Iterator[Finding]:
    """Yield a failure for each parameter of a file that the running node has otherwise."""
    running, definitions = settings.values(), settings.definitions()
    yield from warnings_about("parameters", misspellings(given, settings))
    for name in (name for name in given if name in running):
        if (wanted := coerce(definitions[name], name, given[name])) != running[name]:
            problem = f"the node runs with {running[name]!r}, and the file says {wanted!r}"
            yield failure(name, problem, "start the node with this file, or update the file")


def judge_timing(contract: Contract, survey: Survey) -> Iterator[Finding]:
    """Yield each way in which the traffic falls short of `contract`."""
    for name, traffic in survey.traffic.items():
        edge, (rate, jitter, gap) = contract.edges.get(name), _timing(traffic)
        if traffic.arrivals and name not in (*contract.names, PLANS):
            yield warning(name, "it is in use, and not in the contract", "add this edge")
        if not (edge and edge.rate and traffic.arrivals):
            continue
        if edge.deadline and gap > edge.deadline:
            problem = f"it was silent for {gap:.2f} s, past its deadline of {edge.deadline:g} s"
            yield failure(name, problem, f"look at the load and the link of {edge.owner}")
        if 0.0 < rate < RATE_SHARE * edge.rate:
            problem = f"it runs at {rate:.1f} Hz, and the contract says {edge.rate:g}"
            yield failure(name, problem, "speed it up, or put the real rate in your contract")
        if rate and jitter > max(JITTER_SHARE / rate, MIN_JITTER):
            problem = f"it comes in bursts, with {1000 * jitter:.0f} ms of jitter"
            yield warning(name, problem, "publish from a timer, and use a cable")
    bus = contract.edges.get(BUS)
    for rate in (controller.update_rate or 0.0 for controller in survey.controllers):
        if bus and bus.rate and 0.0 < rate < bus.rate:
            problem = f"update_rate is {rate:g} Hz, and the contract says {bus.rate:g}"
            yield failure(BUS, problem, "raise the controller manager's, or lower the contract's")


def timing_rows(contract: Contract, survey: Survey) -> Iterator[tuple[str, ...]]:
    """Yield a row under `HEADINGS` for each of the governor's topics."""
    for name, traffic in survey.traffic.items():
        edge, (rate, jitter, gap) = contract.edges.get(name), _timing(traffic)
        promised = "-" if edge is None else f"{edge.rate:g}" if edge.rate else "on demand"
        silent = (traffic.publishers or name == "commands") and not traffic.arrivals
        measured = f"{rate:.1f}" if rate else "silent" if silent else "-"
        age = f"{1000 * statistics.median(traffic.ages):.1f}" if traffic.ages else "-"
        spread = (f"{1000 * seconds:.1f}" if rate else "-" for seconds in (jitter, gap))
        yield name, traffic.topic, promised, measured, age, *spread


def _timing(traffic: Traffic) -> tuple[float, float, float]:
    """Return the rate, 0 for fewer than two messages; the jitter; and the longest silence."""
    gaps = [after - before for before, after in pairwise(traffic.arrivals)]
    if sum(gaps) <= 0.0:
        return 0.0, 0.0, traffic.silence
    return len(gaps) / sum(gaps), statistics.pstdev(gaps), max(*gaps, traffic.silence)


def _peers(edge: str, traffic: Traffic, wanted: str) -> Iterator[Finding]:
    for peer in traffic.subscribers if edge == "commands" else traffic.publishers:
        if peer.message_type != wanted:
            problem = f"{peer.node} uses {peer.message_type} on {traffic.topic}, so nothing passes"
            remedy = f"use {wanted}, or another topic"
            for kind, message_type in OUTPUT_TYPES.items():
                if (edge, peer.message_type) == ("commands", message_type):
                    remedy = f"set controller_type to {kind}"
            yield failure(edge, problem, remedy)
        elif peer.mismatch:
            problem = f"QoS mismatch with {peer.node} on {traffic.topic}: {peer.mismatch}"
            yield failure(edge, problem, f"give {peer.node} the default QoS: reliable, volatile")
    if edge not in ("commands", "estop") and len(traffic.publishers) > 1:
        problem = f"{len(traffic.publishers)} publishers on {traffic.topic}: {_names(traffic)}"
        # Several broadcasters may each report joints of their own.
        finding = warning if edge == "joint_states" else failure
        yield finding(edge, problem, "stop or remap all but one")


def _feedback(survey: Survey, settings: Settings) -> Iterator[Finding]:
    traffic = survey.traffic["joint_states"]
    finding = failure if settings.require_feedback else warning
    if not traffic.publishers:
        remedy = _or_remap("start the follower", "joint_states", survey.sent_elsewhere, JOINT_STATE)
        yield finding("joint_states", f"nobody publishes {traffic.topic}", remedy)
    elif not traffic.arrivals:
        problem = f"{_names(traffic)} sent nothing on {traffic.topic}"
        yield finding("joint_states", problem, revive_driver("follower"))
    elif missing := _missing(traffic, list(settings.joints)):
        yield finding("joint_states", missing, "set the parameter `joints` to the follower's names")


def _sources(survey: Survey, settings: Settings) -> Iterator[Finding]:
    sources = [survey.traffic[edge] for edge in (*SOURCES, PLANS)]
    present = any(traffic.publishers for traffic in sources)
    if not (present or survey.action_clients):
        start = f"start a source on {sources[0].topic} or another input, or send a goal"
        remedy = _or_remap(start, "~/joint_command", survey.sent_elsewhere, JOINT_STATE)
        yield failure("sources", "nobody publishes commands to the governor", remedy)
    elif present and not any(traffic.arrivals for traffic in sources):
        silent = _names(*sources)
        if any(is_leader(sources[0].topic, peer.node) for peer in sources[0].publishers):
            problem = f"{silent} sent nothing, and a leader reports even while it lies still"
            yield failure("sources", problem, revive_driver("leader"))
        else:
            yield warning("sources", f"{silent} sent nothing", "start the policy or the leader")
    wanted = [joint.input_name or name for name, joint in settings.joint.items()]
    if missing := _missing(survey.traffic["joint_command"], wanted):
        yield failure("joint_command", missing, "send every joint, or set joint.<name>.input_name")
    for edge in SOURCES:
        if edges.PORTS[edge].stamped and settings.max_age and survey.traffic[edge].ages:
            yield from _ages(edge, survey.traffic[edge].ages, settings)


def _ages(edge: str, ages: list[float], settings: Settings) -> Iterator[Finding]:
    usual, limit = statistics.median(ages), f"max_age = {settings.max_age:g} s"
    if settings.synced_clocks and abs(usual) > settings.max_age:
        problem = f"stamps are {usual:+.3f} s old by this machine's clock, beyond {limit}"
        yield failure(edge, problem, "synchronise the clocks, or set synced_clocks to false")
    elif max(ages) - usual > settings.max_age:
        problem = f"some frames come {max(ages) - usual:.3f} s later than usual, beyond {limit}"
        yield warning(edge, problem, "stamp each frame as it is made, and use a cable")


def _output(survey: Survey, settings: Settings) -> Iterator[Finding]:
    traffic, forward = survey.traffic["commands"], settings.controller_type == "forward"
    joints = list(settings.joints)
    if settings.gripper_controller_type != "none":  # the governor's state tells of that one
        joints = [joints[i] for i in settings.arm_indices]
    if traffic.publishers and not settings.shadow:
        problem = f"{_names(traffic)} bypasses the governor by publishing on {traffic.topic}"
        remedy = f"remap it to {survey.traffic['array_command' if forward else PLANS].topic}"
        yield failure("commands", problem, remedy)
    finding = warning if settings.shadow else failure
    if not traffic.subscribers:
        wanted = OUTPUT_TYPES[settings.controller_type]
        name = "forward_position_controller/commands"
        name = name if forward else "joint_trajectory_controller/joint_trajectory"
        remedy = _or_remap("start the controller", name, survey.heard_elsewhere, wanted)
        for kind, message_type in OUTPUT_TYPES.items():
            if message_type != wanted and (topics := survey.heard_elsewhere.get(message_type)):
                remedy += f", or set controller_type to {kind} for {topics[0]}"
        yield finding("commands", f"no controller subscribes to {traffic.topic}", remedy)
    elif not survey.controllers:
        problem = "no subscriber gave a `joints` parameter, so the joint order is unchecked"
        yield warning("commands", problem, f"see that it reads {', '.join(joints)}")
    for controller in survey.controllers:
        order = list if forward else sorted  # a trajectory controller goes by names
        if order(controller.joints) != order(joints):
            theirs, ours = ", ".join(controller.joints), ", ".join(joints)
            problem = f"joint order: {controller.node} has [{theirs}], and the governor [{ours}]"
            yield finding("commands", problem, "give both the same `joints`")
        if controller.state not in ("", "active"):
            problem = f"{controller.node} is {controller.state}"
            remedy = activate_controller(controller.node)
            if not survey.traffic["joint_states"].arrivals:
                problem += ", as after one lost reply from a servo"
                remedy = revive_driver("follower")
            yield finding("commands", problem, remedy)


def _governor(survey: Survey) -> Iterator[Finding]:
    first, last = survey.first, survey.last
    if last["state"] not in _READY:
        problem, remedy = _split(survey.message.partition(" | ")[0])
        if last["state"] == State.INACTIVE and problem.startswith(State.INACTIVE):
            steps = _TO_ACTIVE.get(last["lifecycle"])
            remedy = f"ros2 lifecycle set {survey.node} {steps}" if steps else "start it again"
        yield failure("governor", problem, remedy)
    elif rejected := int(last["rejected"]) - int(first["rejected"]):
        problem, remedy = _split(last["last_rejection"])
        yield warning("governor", f"it rejected {rejected} frames, the last as {problem}", remedy)
    yield from warnings_about("parameters", last.get("parameter_warnings", "").split(" | "))


def _split(message: str) -> tuple[str, str]:
    """Part one of the governor's own messages into the problem and its remedy, if it has one."""
    problem, _, remedy = message.rpartition("; ")
    return (problem, remedy) if problem else (message, "")


def _missing(traffic: Traffic, wanted: list[str]) -> str:
    missing = [name for name in wanted if name not in traffic.names]
    if not (traffic.arrivals and missing):
        return ""
    has = ", ".join(sorted(traffic.names)) or "no names"
    return f"{traffic.topic} lacks {', '.join(missing)}; it has {has}"


def _names(*topics: Traffic) -> str:
    return ", ".join(sorted({peer.node for traffic in topics for peer in traffic.publishers}))


def _or_remap(first: str, name: str, topics: Mapping[str, list[str]], message_type: str) -> str:
    if candidates := topics.get(message_type, [])[:_CANDIDATES_SHOWN]:
        return f"{first}, or remap the governor's {name} to {' or '.join(candidates)}{_AT_LAUNCH}"
    return first
