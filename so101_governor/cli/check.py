"""`so101-governor check`: hold parameters, or a running graph, to the execution contract."""

import argparse
import posixpath
from contextlib import closing

from so101_governor.cli.output import print_table
from so101_governor.contract import live_rules
from so101_governor.contract.document import Contract, Finding, failure, read_contract
from so101_governor.contract.rules import judge_contract, with_output
from so101_governor.core.errors import GovernorError
from so101_governor.loader import load_config
from so101_governor.model.names import respell
from so101_governor.model.parameter_file import NODE, read_parameters
from so101_governor.model.text import one_line
from so101_governor.model.validation import read_settings

DURATION, SHORTEST, LONGEST = 3.0, 0.5, 600.0  # s


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Define the flags."""
    add = parser.add_argument
    add("contract", nargs="?", metavar="CONTRACT", help="a contract (default: the bundled one)")
    add("--params", metavar="FILE", help="a ROS parameter file (default: the node's defaults)")
    add("--live", action="store_true", help="look at a running governor; nothing is moved")
    add("--namespace", metavar="NS", help="the namespace of the governor, if there are several")
    add("--node", metavar="NAME", help="its name or full name, if the namespace does not tell")
    add("--duration", type=float, metavar="S", help=f"how long --live listens ({DURATION:g} s)")
    parser.epilog = "Exit status: 0 if nothing failed, 1 if a check did, 2 for unusable input."


def run(args: argparse.Namespace) -> int:
    """Print what was checked and each finding. Returns 1 if any is a failure."""
    if args.duration is not None and not (args.live and SHORTEST <= args.duration <= LONGEST):
        raise GovernorError(f"--duration goes with --live, and is {SHORTEST:g} to {LONGEST:g} s")
    contract = read_contract(args.contract)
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
    node = _full_name(args, NODE)
    config = load_config({} if args.params is None else read_parameters(args.params, node))
    if args.contract is None:
        contract = with_output(contract, config.settings.controller_type)
    print(f"{contract.path} against {args.params or 'the default parameters'}\n")
    rows = [("edge", "message type", "clock", "rate Hz", "deadline s", "on failure", "owner")]
    for name, e in contract.edges.items():
        rate = f"{e.rate:g}" if e.rate else "on demand"
        deadline = f"{e.deadline:g}" if e.deadline else "none"
        rows.append((name, e.message_type, e.clock, rate, deadline, e.failure_action, e.owner))
    print_table(rows)
    warnings = live_rules.warnings_about("parameters", config.warnings)
    return judge_contract(contract, config.settings) + warnings


def _full_name(args: argparse.Namespace, usual: str) -> str:
    """Join the namespace and the node, unless that is a full name already; "" for neither."""
    name = posixpath.join("/", (args.namespace or "").strip("/"), args.node or usual)
    return posixpath.normpath(name) if args.node or args.namespace else ""


def _live(contract: Contract, args: argparse.Namespace) -> list[Finding]:
    from so101_governor.ros.checks.live import NoGovernorError, Surveyor

    try:
        with closing(Surveyor()) as surveyor:
            survey = surveyor.survey(_full_name(args, "*"), args.duration or DURATION)
    except NoGovernorError as error:
        return [*contract.findings, failure("governor", error.problem, error.remedy)]
    settings = read_settings(survey.parameters)
    if args.contract is None:
        contract = with_output(contract, settings.controller_type)
    given = {} if args.params is None else read_parameters(args.params, survey.node)
    print(f"{survey.node}\n{survey.message}\n")
    print_table([live_rules.HEADINGS, *live_rules.timing_rows(contract, survey)])
    promises = [*judge_contract(contract, settings), *live_rules.judge_timing(contract, survey)]
    if args.contract is None:  # the bundled figures are examples, which nobody here has promised
        promises = [finding._replace(failed=False) for finding in promises]
    given = respell(given, settings.joints, settings.gripper_joint)
    differences = live_rules.compare_parameters(given, settings)
    return [*live_rules.judge_graph(survey, settings), *differences, *promises]
