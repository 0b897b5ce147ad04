"""Reading a contract file, and what a check has to say about one."""

import math
import re
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from so101_governor.model.source import config_file, load_yaml, read_source, reading
from so101_governor.model.text import nearest

VERSION = "1"
_UNDECIDED = re.compile(r"\b(TBD|TBC|TODO)\b|^(~|null|\?*)$", re.IGNORECASE)


class Finding(NamedTuple):
    """One thing that is wrong with `subject`, and what to do. Only failures fail the check."""

    failed: bool
    subject: str
    problem: str
    remedy: str


failure, warning = partial(Finding, True), partial(Finding, False)


class Edge(NamedTuple):
    """One edge's promises."""

    owner: str
    message_type: str
    clock: str
    rate: float | None  # Hz; None for on demand
    deadline: float | None  # s
    failure_action: str


class Contract(NamedTuple):
    """A contract file."""

    path: Path
    names: list[str]  # of every edge that it lists
    edges: dict[str, Edge]  # those that are complete
    findings: list[Finding]  # what the others lack


def _choice(*words: str) -> tuple[Callable[[str], str], str]:
    return lambda text: words[words.index(text.lower())], "one of " + ", ".join(words)


def _amount(unit: str, word: str) -> tuple[Callable[[str], float | None], str]:
    def read(text: str) -> float | None:
        if text.lower() == word:
            return None
        if not 0.0 < (value := float(text.lower().removesuffix(unit.lower()))) < math.inf:
            raise ValueError(text)
        return value

    return read, f"a positive number ({unit}), or {word}"


# Each field's reader, which raises ValueError, and what it takes.
_FIELDS: dict[str, tuple[Callable[[str], Any], str]] = {
    "owner": (str, "the name of a node, a program or a person"),
    "message_type": (str, "a type such as sensor_msgs/msg/JointState"),
    "clock": _choice("sender", "synced", "receiver"),
    "rate": _amount("Hz", "on_demand"),
    "deadline": _amount("s", "none"),
    "failure_action": _choice("hold", "deactivate", "torque_off", "none"),
}


def read_contract(path: str | Path | None) -> Contract:
    """Read a contract, by default the bundled one. Fields that will not do become `findings`."""
    source = read_source(config_file("contract.yaml") if path is None else path)
    with reading(source.path):
        listed = {name: _mapping(edge, name) for name, edge in _edges(load_yaml(source)).items()}
    contract = Contract(source.path, list(listed), {}, [])
    for edge, given in listed.items():
        for name in sorted(given.keys() - _FIELDS.keys()):
            remedy = f"did you mean {nearest(name, _FIELDS)}?"
            contract.findings.append(failure(edge, f"{name} is no field", remedy))
        values = {}
        for name, (read, allowed) in _FIELDS.items():
            try:
                values[name] = _field(given.get(name, ""), read)
            except ValueError as fault:
                contract.findings.append(failure(edge, f"{name} is {fault}", f"give {allowed}"))
        if len(values) == len(_FIELDS):
            contract.edges[edge] = Edge(**values)
    return contract


def _edges(top: object) -> dict[str, object]:
    top = top if isinstance(top, dict) else {}
    if not isinstance(version := top.get("version"), str):
        hint = "" if "edges" in top else "; a parameter file goes after --params"
        raise ValueError(f"has no version, and a contract starts with `version: {VERSION}`{hint}")
    if version not in (VERSION, f"{VERSION}.0"):
        raise ValueError(f"has the unknown version {version!r}; this release reads {VERSION}")
    if unknown := top.keys() - {"version", "edges"}:
        raise ValueError(f"has {min(unknown)!r} beside `version` and `edges`; indent or remove it")
    if "edges" not in top:
        raise ValueError("has no `edges`")
    return _mapping(top["edges"], "edges")


def _mapping(entry: object, name: str) -> dict[str, object]:
    if not (isinstance(entry, dict) or (isinstance(entry, str) and _UNDECIDED.search(entry))):
        raise ValueError(f"{name}: expected `name: value` lines")
    return entry if isinstance(entry, dict) else {}


def _field(given: object, read: Callable[[str], Any]) -> Any:
    """Return a field's value, or raise a `ValueError` that says what it is instead."""
    if not isinstance(given, str):
        raise ValueError("not a single value")
    if _UNDECIDED.search(text := " ".join(given.split())):
        raise ValueError(f"undecided ({text})" if text else "missing")
    try:
        return read(text)
    except ValueError:
        raise ValueError(repr(text)) from None
