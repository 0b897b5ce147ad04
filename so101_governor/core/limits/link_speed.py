"""The links' speed: no joint of the chain, nor the tool, goes over `max_linear_velocity * dt`."""

from collections.abc import Sequence

from so101_governor.core.decision import Cause, Clamp
from so101_governor.core.limits.limit import PathLimit, Proposal
from so101_governor.core.state import ArmState, Target

# A step that inverse kinematics has fitted to this very limit must pass, rounding and all.
ROUNDING = 1e-6  # m


class LinkSpeedLimit(PathLimit):
    """Shortens the arm's step as a whole, so that it keeps its direction."""

    @property
    def enabled(self) -> bool:
        """Whether the arm has a model in space."""
        return self.config.links is not None

    def shorten(self, state: ArmState, target: Target, end: Sequence[float]) -> Proposal | None:
        """Allow the time that the links' own token bucket holds."""
        assert self.config.links is not None
        start, shorter = state.command, end
        (reach,) = state.links.reaches(max(target.dt, target.budget), target.now)
        together = {*self.settings.arm_indices, *target.in_line}
        while (travel := self.config.links.travel(start, shorter, reach)) > reach + ROUNDING:
            shorter = [
                at + (to - at) * reach / travel if i in together else to
                for i, (at, to) in enumerate(zip(start, shorter, strict=True))
            ]
        return None if shorter is end else Proposal(shorter, [Clamp("links", Cause.VELOCITY)])
