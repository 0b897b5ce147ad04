"""`so101-governor VERB`. Each verb is a module with `add_arguments(parser)` and `run(args)`."""

import argparse
import errno
import importlib
import io
import os
import sys
from collections.abc import Sequence

from so101_governor import __version__
from so101_governor.cli.output import say
from so101_governor.core.errors import GovernorError
from so101_governor.model import source

VERBS = {
    "run": "run the governor node",
    "sim": "run a simulated follower with the controller's topics",
    "demo": "watch the governor guard a simulated arm",
    "rqt": "open rqt on a running governor: its status, plots and parameters",
    "config": "print a parameter file from a URDF or a LeRobot calibration",
    "urdf": "write a parameter file's transmissions into a URDF",
    "shapes": "fit the contact guard's shapes to a URDF's meshes",
    "locate": "find where a second arm stands, from tf or from touching the tools together",
    "check": "check the execution contract, or a running graph",
    "replay": "show what the governor would have done with a recording",
    "tune": "fit the limits to your recordings",
}
ROS_PACKAGES = ("rclpy", "rcl_interfaces", "std_srvs", "_msgs")
NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
BAD_INPUT = 2
INTERRUPTED, PIPE_CLOSED = 130, 141  # as a shell reports SIGINT and SIGPIPE


def main(argv: Sequence[str] | None = None) -> int:
    """Run one verb, and return its exit status."""
    sys.stdout = sys.stdout or open(os.devnull, "w")  # noqa: SIM115  (None, if it was closed)
    if isinstance(sys.stdout, io.TextIOWrapper):  # files name things in any alphabet
        sys.stdout.reconfigure(errors="backslashreplace")
    words = list(sys.argv[1:] if argv is None else argv)
    try:
        return _run(words)
    except GovernorError as error:
        say(str(error))
    except ModuleNotFoundError as error:
        if not (error.name or "").partition(".")[0].endswith(ROS_PACKAGES):
            raise
        say(
            f"this needs ROS 2 Jazzy or another supported release ({error.name} is missing):"
            " source its setup.bash, or run `pip install '.[ros]'` in a checkout"
        )
    except BrokenPipeError:
        return PIPE_CLOSED
    except OSError as error:
        full = error.errno in NO_ROOM and not error.filename
        say(f"the output cannot be written: {error.strerror}" if full else str(error))
    except KeyboardInterrupt:
        return INTERRUPTED
    return BAD_INPUT


def governor() -> int:
    """Run the node, as `ros2 run so101_governor governor`."""
    return main(["run", *sys.argv[1:]])


def _run(words: list[str]) -> int:
    split = words.index("--ros-args") if "--ros-args" in words else len(words)
    try:
        args = _parse(words[:split], ros_args=words[split:])
        source.inputs.clear()
        return int(args.run(args))
    finally:
        try:
            sys.stdout.flush()
        except OSError:  # Python would try again as it exits, and print a traceback
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            raise


def _parse(words: list[str], ros_args: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="so101-governor", description="Stands between a command source and an SO-101 arm."
    )
    parser.add_argument("--version", action="version", version=__version__)
    verbs = parser.add_subparsers(metavar="SUBCOMMAND", required=True)
    for verb, summary in VERBS.items():
        verb_parser = verbs.add_parser(verb, help=summary, description=summary)
        if words[:1] == [verb]:  # only the chosen verb pays for its imports
            module = importlib.import_module(f"so101_governor.cli.{verb}")
            module.add_arguments(verb_parser)
            verb_parser.set_defaults(run=module.run)
    args = parser.parse_args(words)
    if "ros_args" in args:  # a verb takes them by giving them a default
        args.ros_args = ros_args
    elif ros_args:
        parser.error(f"{words[0]} does not take --ros-args")
    return args
