"""`rqt`: the status, the plots and the parameters of one governor, in one window."""

import argparse
import tempfile
from importlib import import_module
from importlib.resources import files
from importlib.util import find_spec
from pathlib import Path

from so101_governor.cli.output import say
from so101_governor.core.errors import GovernorError
from so101_governor.core.settings import SO101_JOINTS
from so101_governor.ros.bringup.arguments import namespace

PACKAGES = ("rqt_gui", "rqt_plot", "rqt_reconfigure", "rqt_robot_monitor")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the flags."""
    parser.add_argument("--namespace", default="", help="the governor's, such as left")
    parser.add_argument(
        "--joint",
        default="0",
        help="the joint to plot: an SO-101's name, or its place in `joints`, from 0 (default 0)",
    )


def perspective(space: str, joint: str) -> str:
    """Return the text of the perspective for the governor in a namespace."""
    index = str(SO101_JOINTS.index(joint)) if joint in SO101_JOINTS else joint
    if not (index.isascii() and index.isdigit()):
        raise GovernorError(
            f"--joint is {joint!r}; give a number or one of {', '.join(SO101_JOINTS)}"
        )
    text = files("so101_governor.ros").joinpath("governor.perspective").read_text()
    text = text.replace("/so101_governor", _governor(space))
    return text.replace("position[0]", f"position[{int(index)}]")


def run(args: argparse.Namespace) -> int:
    """Wait for the governor, and be rqt until its window is closed."""
    text = perspective(args.namespace, args.joint)
    if missing := [name for name in PACKAGES if not find_spec(name)]:
        raise GovernorError(f"this needs {', '.join(missing)}; install that, or source ROS 2")
    from so101_governor.ros.rqt import wait_for

    _node = wait_for(_governor(args.namespace), say)  # what it knows lasts as long as it does
    with tempfile.TemporaryDirectory(prefix="so101_") as folder:
        (file := Path(folder, "so101_governor.perspective")).write_text(text)
        rqt = import_module("rqt_gui.main").Main()
        return int(rqt.main(["rqt", "--perspective-file", str(file)]))


def _governor(space: str) -> str:
    return f"/{namespace({'namespace': space})}/so101_governor".replace("//", "/")
