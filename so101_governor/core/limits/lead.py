"""The command stays near the real arm: `|command - measured| <= max_lead`, in rad."""

from collections.abc import Mapping

from so101_governor.core.decision import Cause
from so101_governor.core.limits.limit import Interval, JointLimit
from so101_governor.core.state import ArmState, Target

# Enough to move a loaded joint, and no throw if the controller starts to obey only later.
UNPROVEN_LEAD = 0.2  # rad


class LeadLimit(JointLimit):
    """Leaves out the gripper, which is meant to stop short."""

    @property
    def enabled(self) -> bool:
        """Whether the arm obeys us, as it does not in shadow mode."""
        return not self.settings.shadow

    def intervals(self, state: ArmState, target: Target) -> Mapping[int, Interval]:
        """Return the stretch around each measured arm joint."""
        lead, gripper = self.settings.max_lead, self.settings.gripper_index
        if state.displaced:
            lead, gripper = min(lead or UNPROVEN_LEAD, UNPROVEN_LEAD), None
        if not lead:
            return {}
        measured, cause = enumerate(state.measured), Cause.LEAD
        return {i: (at - lead, at + lead, cause) for i, at in measured if i != gripper}
