"""What the plots and the markers are given to show."""

from scene import JOINTS, PAN, ZERO, at, configured

from so101_governor import Governor


def test_a_decision_has_what_was_asked_whether_it_was_clamped_or_rejected():
    governor = Governor(configured({"fade_seams": False}))
    for now in (1.0, 1.01):
        assert governor.feedback(JOINTS, ZERO, now).asked is None
    clamped = governor.array_command(at(PAN, 0.3), 1.02)
    assert (clamped.band, clamped.asked) == ("clamped", at(PAN, 0.3))
    rejected = governor.array_command(at(PAN, 1.5), 1.03)
    assert (rejected.reason, rejected.asked) == ("jump", at(PAN, 1.5))
    assert governor.array_command([], 1.04).asked is None
    assert governor.trajectory_command(JOINTS, [(1.0, ZERO, None)], 0, 1.05).asked is None
