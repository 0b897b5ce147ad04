"""`sim`: a simulated follower."""

import argparse


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the flag."""
    parser.add_argument("--leader", action="store_true", help="add a leader that swings and flips")
    parser.usage = (
        "%(prog)s [--leader] [--ros-args --params-file FILE -p NAME:=VALUE -r FROM:=TO ...]"
    )
    parser.epilog = (
        "It takes the governor's parameter file for its joints, transmissions and controllers."
        " Its own parameters, in joint radians, are start.<joint>, obstacle.<joint>.min and"
        " obstacle.<joint>.max."
    )
    parser.set_defaults(ros_args=[])


def run(args: argparse.Namespace) -> int:
    """Run the follower until SIGINT or SIGTERM."""
    from so101_governor.ros import sim

    sim.run(args.ros_args, args.leader)
    return 0
