"""What the markers are given to draw."""

import math

from scene import JOINTS, PAN, ZERO, at, configured

from so101_governor import Governor
from so101_governor.core.governor import view_of


def test_the_view_has_the_arm_its_command_and_what_was_last_refused():
    governor = Governor(configured({"fade_seams": False}))
    assert view_of(governor) == ((), (), (), -math.inf)
    for now in (1.0, 1.01):
        governor.feedback(JOINTS, ZERO, now)
    clamped = governor.array_command(at(PAN, 0.3), 1.02)
    assert view_of(governor) == (tuple(ZERO), tuple(clamped.output), at(PAN, 0.3), 1.02)
    assert governor.array_command(at(PAN, 1.5), 1.03).reason == "jump"
    assert governor.array_command([], 1.04).reason == "malformed"
    assert (
        governor.trajectory_command(JOINTS, [(1.0, ZERO, None)], 0, 1.05).reason == "other_source"
    )
    assert view_of(governor)[2:] == (at(PAN, 1.5), 1.03)
