"""`so101-governor check`: hold parameters, or a running graph, to the execution contract."""

import argparse
import posixpath
from collections.abc import Sequence

from so101_governor.contract import live_rules, live_timing
from so101_governor.contract.document import Contract, bundled_contract, read_contract
from so101_governor.contract.findings import Finding, failure, parameter_warnings
from so101_governor.contract.rules import judge_contract, with_output
from so101_governor.core.errors import GovernorError
from so101_governor.core.text import one_line
from so101_governor.core.validation import read_settings
from so101_governor.loader import load_config
from so101_governor.model.names import respell
from so101_governor.model.parameter_file import NODE, read_parameters

DURATION = 3.0  # s
DURATIONS = (0.5, 600.0)  # s


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Define the flags."""
    add = parser.add_argument
    add(
        "contract", nargs="?", metavar="CONTRACT", help="a contract file (default: the bundled one)"
    )
    add("--params", metavar="FILE", help="a ROS parameter file (default: the node's defaults)")
    add("--live", action="store_true", help="look at a running governor; nothing is moved")
    add("--namespace", metavar="NS", help="the namespace of the governor, if there are several")
    add("--node", metavar="NAME", help="its name or full name, if the namespace does not tell")
    add("--duration", type=float, metavar="S", help=f"how long --live listens ({DURATION:g} s)")
    parser.epilog = "Exit status: 0 if nothing failed, 1 if a check did, 2 for unusable input."


def run(args: argparse.Namespace) -> int:
    """Print what was checked and each finding. Returns 1 if any is a failure."""
    if args.duration is not None and not (
        args.live and DURATIONS[0] <= args.duration <= DURATIONS[1]
    ):
        raise GovernorError("--duration goes with --live, and is {:g} to {:g} s".format(*DURATIONS))
    contract = read_contract(bundled_contract() if args.contract is None else args.contract)
    findings = _live(contract, args) if args.live else _offline(contract, args)
    for failed, subject, problem, remedy in findings:
        print(one_line(f"{'FAIL' if failed else 'warn'}  {subject}: {problem}"))
        if remedy:
            print(one_line(f"      -> {remedy}"))
    failures = sum(finding.failed for finding in findings)
    counts = f"failures: {failures}, warnings: {len(findings) - failures}"
    print(f"{'Failed' if failures else 'OK'} ({counts})")
    return int(failures > 0)


def _offline(contract: Contract, args: argparse.Namespace) -> list[Finding]:
    named = args.node or args.namespace
    node = _full_name(args.namespace, args.node or NODE) if named else None
    config = load_config({} if args.params is None else read_parameters(args.params, node))
    if args.contract is None:
        contract = with_output(contract, config.settings.controller_type)
    print(f"{contract.path} against {args.params or 'the default parameters'}\n")
    rows = [("edge", "message type", "clock", "rate Hz", "deadline s", "on failure", "owner")]
    for name, e in contract.edges.items():
        rate = f"{e.rate:g}" if e.rate else "on demand"
        deadline = f"{e.deadline:g}" if e.deadline else "none"
        rows.append((name, e.message_type, e.clock, rate, deadline, e.failure_action, e.owner))
    _print_table(*rows)
    return judge_contract(contract, config.settings) + parameter_warnings(config.warnings)


def _full_name(namespace: str | None, node: str) -> str:
    """Join the two, unless `node` is a full name already."""
    return posixpath.normpath(posixpath.join("/", (namespace or "").strip("/"), node))


def _live(contract: Contract, args: argparse.Namespace) -> list[Finding]:
    from so101_governor.ros.checks.live import NoGovernorError, survey_graph

    pattern = _full_name(args.namespace, args.node or "*") if args.node or args.namespace else ""
    try:
        survey = survey_graph(pattern, args.duration or DURATION)
    except NoGovernorError as error:
        return [*contract.findings, failure("governor", error.problem, error.remedy)]
    settings = read_settings(survey.parameters)
    if args.contract is None:
        contract = with_output(contract, settings.controller_type)
    given = {} if args.params is None else read_parameters(args.params, survey.node)
    print(f"{survey.node}\n{survey.message}\n")
    _print_table(live_timing.HEADINGS, *live_timing.timing_rows(contract, survey))
    promises = [*judge_contract(contract, settings), *live_timing.judge_timing(contract, survey)]
    if args.contract is None:  # the bundled figures are examples, which nobody here has promised
        promises = [finding._replace(failed=False) for finding in promises]
    return [
        *live_rules.judge_graph(survey, settings),
        *live_rules.compare_parameters(
            respell(given, settings.joints, settings.gripper_joint), settings
        ),
        *promises,
    ]


def _print_table(*rows: Sequence[str]) -> None:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        print("  ".join(map(str.ljust, row, widths)).rstrip())
    print()
