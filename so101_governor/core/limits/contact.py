"""Contact: the arm comes slowly to the table and to itself, and presses only lightly."""

from collections.abc import Sequence

from so101_governor.core.decision import Cause, Clamp
from so101_governor.core.limits.limit import PathLimit, Proposal
from so101_governor.core.state import ArmState, Target


class ContactLimit(PathLimit):
    """Shortens a step that closes a gap between two bodies. kinematics/contact/ has the rules."""

    @property
    def enabled(self) -> bool:
        """Whether the arm has shapes, and the guard is on."""
        return self.config.contact is not None

    def shorten(self, state: ArmState, target: Target, end: Sequence[float]) -> Proposal | None:
        """Judge the step from the measured arm; if none obeys us, from the command alone.

        That bounds only its speed, which is right for stall relief too. The push bound could keep
        a stalled joint at full torque for ever, because its command offsets another joint's push.
        """
        assert self.config.contact is not None
        proximity = state.proximity
        measured = () if self.settings.shadow else state.measured
        if not (proximity and proximity.covers(measured or state.command)):
            proximity = self.config.contact.around(measured or state.command)
        positions, bodies = proximity.limit_step(
            state.command, end, measured, state.measured_velocity, target.dt, target.straight
        )
        return Proposal(positions, [Clamp(bodies, Cause.CONTACT)]) if bodies else None
