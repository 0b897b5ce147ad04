"""`so101-governor shapes`: fit the contact guard's shapes to a URDF's meshes or primitives."""

import argparse

import numpy as np

from so101_governor.cli.output import deliver
from so101_governor.kinematics.contact.fitting import CORNERS, fit_shapes, read_surfaces
from so101_governor.kinematics.contact.shapes import MAX_CAPSULES, MAX_POINTS, write_shapes
from so101_governor.model.source import FileError
from so101_governor.model.urdf.reader import read_urdf


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Define the flags."""
    add = parser.add_argument
    add("urdf", metavar="URDF", help="a URDF or xacro file, with its meshes")
    cost = "capsules for each link, 1 to 8; more fit closer, and cost more time (default: 3)"
    add("--capsules", metavar="N", type=int, choices=range(1, 9), default=3, help=cost)
    add("-o", "--output", metavar="FILE", help="write here instead of printing")


def run(args: argparse.Namespace) -> int:
    """Print a file for `contact.shapes_file`."""
    urdf = read_urdf(args.urdf)
    surfaces = {link: np.vstack(parts) for link, parts in read_surfaces(urdf).items()}
    if not surfaces:
        raise FileError(urdf.label, "has no link with a <collision> or a <visual> to fit")
    if len(surfaces) > (most := min(MAX_CAPSULES // args.capsules, MAX_POINTS // CORNERS)):
        limit = f"with --capsules {args.capsules} the limit is {most}"
        raise FileError(urdf.label, f"has {len(surfaces)} links to fit, and {limit}")
    root = next(iter(urdf.joints.values())).parent
    shapes = fit_shapes(surfaces, urdf.joints, root, args.capsules)
    name = urdf.source.path.name
    comment = f"Fitted to {name} by `so101-governor shapes`. Metres, in each link's frame."
    deliver(write_shapes(shapes, comment).encode(), (), args.output)
    return 0
