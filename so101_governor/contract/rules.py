"""Whether a governor with given parameters would keep a contract."""

from collections.abc import Iterator
from difflib import get_close_matches

from so101_governor.contract.document import Contract, Edge, Finding, failure, warning
from so101_governor.contract.edges import BUS, OUTPUT_TYPES, PORTS, SOURCES, Port, ports
from so101_governor.core.settings import Settings

# Lets a deadline equal one period, although the period is rounded.
ROUNDING = 1e-9  # s
# An edge of the user's own whose name is this like one of ours is more likely a slip.
SIMILARITY = 0.85


def judge_contract(contract: Contract, settings: Settings) -> list[Finding]:
    """Return all that is wrong with `contract`, in itself or beside `settings`."""
    findings = [*contract.findings, *_coverage(contract.names, settings)]
    for name, edge in contract.edges.items():
        if edge.rate and edge.deadline and edge.deadline < 1 / edge.rate - ROUNDING:
            late = f"at {edge.rate:g} Hz every message misses the deadline of {edge.deadline:g} s"
            findings.append(failure(name, late, "raise the rate or the deadline"))
        if port := ports(settings.controller_type).get(name):
            findings += _message(name, edge, port, settings)
            findings += _silence(name, edge, port, settings)
    if settings.shadow:
        problem = "shadow is true, so the governor sends nothing and guards nothing"
        remedy = "set shadow to false once the counts look right"
        findings.append(warning("commands", problem, remedy))
    return [*findings, *_rates(contract.edges, settings)]


def with_output(contract: Contract, controller_type: str) -> Contract:
    """Return the bundled contract as it reads for this kind of controller."""
    commands = contract.edges["commands"]._replace(message_type=OUTPUT_TYPES[controller_type])
    return contract._replace(edges={**contract.edges, "commands": commands})


def _coverage(names: list[str], settings: Settings) -> Iterator[Finding]:
    needed = ["commands", BUS]
    needed += ["joint_states"] * settings.require_feedback + ["enable"] * settings.require_enable
    for name in needed:
        if name not in names:
            yield failure(name, "the contract lacks this edge", "copy it from the bundled contract")
    if not set(names) & set(SOURCES):
        yield failure("sources", "the contract has none", f"add one of {', '.join(SOURCES)}")
    unused = [name for name in (*PORTS, BUS) if name not in names]
    for name in names:
        if name not in PORTS and (like := get_close_matches(name, unused, 1, SIMILARITY)):
            problem = "this is no edge of the governor's, so no parameter is held to it"
            yield warning(name, problem, f"did you mean {like[0]}?")


def _message(name: str, edge: Edge, port: Port, settings: Settings) -> Iterator[Finding]:
    if edge.message_type.replace("/msg/", "/") != port.message_type.replace("/msg/", "/"):
        problem = f"message_type is {edge.message_type}, which the governor does not use here"
        yield failure(name, problem, f"use {port.message_type}")
    synced = settings.synced_clocks
    if not port.stamped and edge.clock != "receiver":
        problem = f"clock is {edge.clock}, but this edge goes by arrival"
        yield failure(name, problem, "write `clock: receiver`")
    elif port.stamped and (edge.clock == "synced") != synced:
        problem = f"clock is {edge.clock}, but synced_clocks is {str(synced).lower()}"
        fitting = "synced" if synced else "sender"
        yield failure(name, problem, f"change the parameter, or write `clock: {fitting}`")


def _silence(name: str, edge: Edge, port: Port, settings: Settings) -> Iterator[Finding]:
    timeout, action, because = port.timeout, port.failure_action, ""
    if name == "joint_states" and not settings.require_feedback:
        timeout, action, because = "", "none", " while require_feedback is false"
    if edge.failure_action != action:
        problem = f"failure_action is {edge.failure_action}, which does not happen{because}"
        yield failure(name, problem, f"write `failure_action: {action}`")
    if not timeout:
        if edge.deadline and name != "commands":  # another controller may well have a timeout
            problem = f"nothing enforces the deadline of {edge.deadline:g} s{because}"
            yield failure(name, problem, "write `deadline: none`")
        return
    seconds = getattr(settings, timeout)
    if edge.deadline and seconds > edge.deadline:
        problem = f"the deadline is {edge.deadline:g} s, but {timeout} waits {seconds:g} s"
        yield failure(name, problem, f"lower {timeout}, or raise the deadline")
    if edge.rate and 1 / edge.rate >= seconds:
        problem = f"at {edge.rate:g} Hz, {timeout} = {seconds:g} s runs out between messages"
        yield failure(name, problem, f"raise the rate or {timeout}")


def _rates(edges: dict[str, Edge], settings: Settings) -> Iterator[Finding]:
    rates = {name: edge.rate for name, edge in edges.items() if edge.rate}
    if (rate := rates.get("joint_states")) and 0.0 < settings.max_age < 1 / rate:
        old = f"at {rate:g} Hz it is often older than max_age = {settings.max_age:g} s"
        yield failure("joint_states", f"{old}, so no motion can start", "raise the rate or max_age")
    output = settings.output_rate
    if output and rates.get("commands", output) != output:
        problem = f"rate is {rates['commands']:g} Hz, but output_rate is {output:g}"
        yield failure("commands", problem, "make them equal")
    if output > rates.get(BUS, output):
        problem = f"at {rates[BUS]:g} Hz it drops some steps of output_rate = {output:g}"
        yield warning(BUS, problem, f"set output_rate to {rates[BUS]:g}")
