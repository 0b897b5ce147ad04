"""What diagnostics and reports count."""

from so101_governor.core.decision import Band, Cause, Clamp, Decision, Event, EventKind, Reason
from so101_governor.session.tally import Tally


def test_each_frame_counts_once_in_its_band_and_once_for_each_cause():
    tally, clamps = Tally(), [Clamp("a", Cause.LEAD), Clamp("b", Cause.LEAD)]
    for decision in 2 * [
        Decision(band=Band.PASSED),
        Decision(band=Band.CLAMPED, clamps=clamps),
        Decision(band=Band.REJECTED, reason=Reason.JUMP),
        Decision(clamps=clamps, events=[Event(EventKind.STOP, "")]),
    ]:
        tally.add(decision)
    counted = {key: count for key, count in tally.counts().items() if count}
    keys = "passed clamped rejected rejected.jump clamped.lead clamped.a.lead clamped.b.lead stops"
    assert counted == dict.fromkeys(keys.split(), 2)
