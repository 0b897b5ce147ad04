"""The command stays as near to the measured joint as `monitors/tracker.py` allows."""

from collections.abc import Mapping

from so101_governor.core.limits.limit import JointLimit
from so101_governor.core.state import ArmState, Interval, Target


class LeadLimit(JointLimit):
    """Bounds the push of a joint that lags, stands or is blocked."""

    def intervals(self, state: ArmState, target: Target) -> Mapping[int, Interval]:
        """Return the tracker's intervals."""
        return state.leads
