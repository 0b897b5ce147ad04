"""The limits that shorten a step as a whole: the links' speed, contact and the workspace."""

from collections.abc import Sequence

from so101_governor.core.decision import Cause, Clamp
from so101_governor.core.geometry import part_of
from so101_governor.core.limits.limit import PathLimit, Proposal
from so101_governor.core.state import ArmState, Target

# The links' way is curved, so shortening it is repeated, and aims this share short.
SHORT = 0.9999
ATTEMPTS = 8  # after which the bucket holds no more than rounding, and the arm waits


class LinkSpeedLimit(PathLimit):
    """No joint of the chain, nor the tool, goes further than `max_linear_velocity * dt`."""

    def shorten(self, state: ArmState, target: Target, end: Sequence[float]) -> Proposal | None:
        """Keep the step's direction, and allow the time that the links' own token bucket holds."""
        links, start, shorter = self.config.links, state.command, end
        (reach,) = state.links.reaches(max(target.dt, target.budget), target.now)
        if links is None or (travel := links.travel(start, end, reach)) <= reach:
            return None
        together = {*self.settings.arm_indices, *target.in_line}
        for _ in range(ATTEMPTS):
            slowed = part_of(start, shorter, SHORT * reach / travel)
            shorter = [slowed[i] if i in together else to for i, to in enumerate(end)]
            if (travel := links.travel(start, shorter)) <= reach:
                return Proposal(shorter, [Clamp("links", Cause.VELOCITY)])
        return Proposal(start, [Clamp("links", Cause.VELOCITY)])


class ContactSpeedLimit(PathLimit):
    """The arm comes slowly to the table, to itself and to obstacles, by `Proximity`'s rules."""

    def shorten(self, state: ArmState, target: Target, end: Sequence[float]) -> Proposal | None:
        """Judge the step from the measured arm; if none obeys us, from the command alone."""
        if state.proximity is None:
            return None
        obeyed = state.measured and not self.settings.shadow
        arm, velocity = (state.measured, state.measured_velocity) if obeyed else (state.command, ())
        positions, bodies = state.proximity.limit_speed(
            state.command, end, arm, velocity, target.dt, bool(target.in_line)
        )
        return Proposal(positions, [Clamp(bodies, Cause.CONTACT)]) if bodies else None


class WorkspaceLimit(PathLimit):
    """No step takes the arm across the floor or into a box, or deeper behind such a boundary."""

    def shorten(self, state: ArmState, target: Target, end: Sequence[float]) -> Proposal | None:
        """End the step at the boundary, or let those joints go on that lead along it."""
        workspace, start = self.config.workspace, state.command
        if workspace is None:
            return None
        if boxes := state.boxes_around:
            bound_for = target.beyond or target.wanted or target.goal
            workspace = workspace.leaving(boxes, start, bound_for)
        share, boundary = workspace.limit_step(start, end)
        if share >= 1.0:
            return None
        cut = part_of(start, end, share)
        if (gripper := self.settings.gripper_index) is not None:
            gripped = [*cut[:gripper], end[gripper], *cut[gripper + 1 :]]
            jaw_is_free = not self.settings.workspace.whole_bodies  # else it is held inside too
            if jaw_is_free or workspace.limit_step(start, gripped)[0] >= 1.0:
                cut = gripped
        along = None if target.in_line else workspace.project(start, end, target.goal)
        return Proposal(along or cut, [Clamp(boundary, Cause.WORKSPACE)])
