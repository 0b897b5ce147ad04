"""`so101-governor urdf`: write a parameter file's transmissions into a URDF."""

import argparse

from so101_governor.cli.output import deliver
from so101_governor.loader import Description, without_limits
from so101_governor.model.parameter_file import read_parameters
from so101_governor.model.source import reading
from so101_governor.model.urdf.reader import read_urdf
from so101_governor.model.urdf.transmissions import ROS1, ROS2_CONTROL
from so101_governor.model.urdf.writer import write_transmissions
from so101_governor.model.validation import misspellings, read_settings

FORMS = {"ros1": ROS1, "ros2_control": ROS2_CONTROL}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Define the flags."""
    add = parser.add_argument
    add("--params", metavar="FILE", required=True, help="a ROS parameter file")
    add("--urdf", metavar="FILE", help="to write into (default: its urdf_file, else the bundled)")
    add("--form", type=str.lower, choices=FORMS, help="default: ros2_control if the URDF has that")
    add("-o", "--output", metavar="FILE", help="write here instead of printing; it may be the URDF")


def run(args: argparse.Namespace) -> int:
    """Print the URDF."""
    given = read_parameters(args.params)
    # What the file leaves unsaid comes from its own URDF, as it does in the node.
    source = Description(read_urdf(str(given.get("urdf_file") or args.urdf or "")))
    given = source.merged(given)
    values = source.implied(given).values | without_limits(given)
    settings = read_settings(values)
    urdf = read_urdf(args.urdf) if args.urdf and given.get("urdf_file") else source.urdf
    usual = ROS1 if urdf.root.find("ros2_control") is None else ROS2_CONTROL
    with reading(urdf.label):
        data, warnings = write_transmissions(urdf, settings, values, FORMS.get(args.form, usual))
    warnings = [*misspellings(given, settings), *warnings]
    deliver(data, warnings, args.output, edits=urdf.source.path)
    return 0
