"""What a check has to say."""

from collections.abc import Iterable
from typing import NamedTuple


class Finding(NamedTuple):
    """One thing that is wrong with `subject`, and what to do. Only failures fail the check."""

    failed: bool
    subject: str
    problem: str
    remedy: str


def failure(subject: str, problem: str, remedy: str) -> Finding:
    """Return a finding that breaks the contract, or keeps the arm from moving."""
    return Finding(True, subject, problem, remedy)


def warning(subject: str, problem: str, remedy: str) -> Finding:
    """Return a finding that is worth knowing."""
    return Finding(False, subject, problem, remedy)


def parameter_warnings(messages: Iterable[str]) -> list[Finding]:
    """Return a finding for each of the governor's own warnings about its parameters."""
    return [warning("parameters", *split_remedy(message)) for message in messages]


def split_remedy(message: str) -> tuple[str, str]:
    """Part one of the governor's own messages into the problem and its remedy, if it has one."""
    problem, _, remedy = message.rpartition("; ")
    return (problem, remedy) if problem else (message, "")
