"""`rqt`: the status, the plots and the parameters of one governor, in one window."""

import argparse
import os
import shutil
import tempfile
from importlib.resources import files
from pathlib import Path

from so101_governor.core.errors import GovernorError
from so101_governor.core.settings import SO101_JOINTS
from so101_governor.ros.bringup.arguments import namespace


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
    node = f"/{namespace({'namespace': space})}/so101_governor".replace("//", "/")
    text = files("so101_governor.ros").joinpath("governor.perspective").read_text()
    return text.replace("/so101_governor", node).replace("position[0]", f"position[{int(index)}]")


def run(args: argparse.Namespace) -> int:
    """Become rqt. Its Robot Monitor needs no aggregator once it reads `/diagnostics` itself."""
    text = perspective(args.namespace, args.joint)
    if not shutil.which("rqt"):
        raise GovernorError(
            "rqt is not installed, or ROS 2 is not sourced; it needs rqt_plot, rqt_reconfigure and"
            " rqt_robot_monitor too"
        )
    file = Path(tempfile.mkdtemp(prefix="so101_"), "so101_governor.perspective")
    file.write_text(text)
    remap = "--ros-args", "-r", "/diagnostics_agg:=/diagnostics"
    os.execlp("rqt", "rqt", "--perspective-file", str(file), *remap)
