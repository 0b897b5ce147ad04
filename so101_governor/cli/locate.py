"""`locate`: where the right arm's base stands in the left one's frame, as parameters."""

import argparse
from dataclasses import replace

from so101_governor.cli.output import deliver
from so101_governor.core.errors import GovernorError
from so101_governor.core.settings import OtherArmSettings
from so101_governor.kinematics.frames import as_parameters, upright_base
from so101_governor.model.parameter_file import format_parameters
from so101_governor.model.source import FileError
from so101_governor.offline.readers.reading import open_recordings
from so101_governor.offline.replay.options import Options, add_reading_arguments
from so101_governor.offline.touches import locate


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the flags."""
    add = parser.add_mutually_exclusive_group(required=True).add_argument
    add("path", metavar="PATH", nargs="?", help="a recording in which the two tools touch")
    add("--tf", nargs=2, metavar=("LEFT", "RIGHT"), help="the two bases' frames on tf")
    parser.add_argument("-o", "--output", metavar="FILE", help="write here instead of printing")
    add_reading_arguments(parser)


def run(args: argparse.Namespace) -> int:
    """Print the file."""
    base, how = _from_tf(*args.tf) if args.tf else _from_touches(args)
    deliver(format_parameters(as_parameters(base), {"": how}).encode(), (), args.output)
    return 0


def _from_tf(ours: str, theirs: str) -> tuple[OtherArmSettings, str]:
    from so101_governor.ros.tf import look_up

    if not (base := upright_base(look_up(ours, theirs))):
        raise GovernorError(f"{theirs} is tilted against {ours}; both arms must stand upright")
    return base, f"The base {theirs} in {ours}, from tf."


def _from_touches(args: argparse.Namespace) -> tuple[OtherArmSettings, str]:
    options = replace(Options.from_args(args), overrides={"other_arm.x": 1.0})  # to pair the arms
    arm, *_ = open_recordings(args.path, options)
    if not arm.arm:
        raise FileError(args.path, "it has one arm; record both")
    base, errors = locate(arm)
    agreement = f"{len(errors)} touches, which agree to {1000 * max(errors):.0f} mm"
    return base, f"The other base in the {arm.arm} arm's frame, from {agreement}."
