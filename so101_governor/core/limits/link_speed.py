"""The links' speed: no joint of the chain, nor the tool, goes over `max_linear_velocity * dt`."""

from collections.abc import Sequence

from so101_governor.core.decision import Cause, Clamp
from so101_governor.core.geometry import part_of
from so101_governor.core.limits.limit import PathLimit, Proposal
from so101_governor.core.state import ArmState, Target

# The links' way is curved, so shortening it is repeated, and aims this share short.
SHORT = 0.9999
ATTEMPTS = 8  # after which the bucket holds no more than rounding, and the arm waits


class LinkSpeedLimit(PathLimit):
    """Shortens the arm's step as a whole, so that it keeps its direction."""

    @property
    def enabled(self) -> bool:
        """Whether the arm has a model in space."""
        return self.config.links is not None

    def shorten(self, state: ArmState, target: Target, end: Sequence[float]) -> Proposal | None:
        """Allow the time that the links' own token bucket holds."""
        assert self.config.links is not None
        links, start, shorter = self.config.links, state.command, end
        (reach,) = state.links.reaches(max(target.dt, target.budget), target.now)
        together = {*self.settings.arm_indices, *target.in_line}
        if (travel := links.travel(start, end, reach)) <= reach:
            return None
        for _ in range(ATTEMPTS):
            slowed = part_of(start, shorter, SHORT * reach / travel)
            shorter = [slowed[i] if i in together else to for i, to in enumerate(end)]
            if (travel := links.travel(start, shorter)) <= reach:
                return Proposal(shorter, [Clamp("links", Cause.VELOCITY)])
        return Proposal(start, [Clamp("links", Cause.VELOCITY)])
