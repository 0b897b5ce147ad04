"""The floor and the boxes: no step takes the arm across a boundary, or deeper behind one."""

from collections.abc import Sequence

from so101_governor.core.decision import Cause, Clamp
from so101_governor.core.geometry import part_of
from so101_governor.core.limits.limit import PathLimit, Proposal
from so101_governor.core.state import ArmState, Target


class WorkspaceLimit(PathLimit):
    """Ends a step at the boundary, or lets those joints go on that lead along it."""

    @property
    def enabled(self) -> bool:
        """Whether there is any boundary."""
        return self.config.workspace is not None

    def shorten(self, state: ArmState, target: Target, end: Sequence[float]) -> Proposal | None:
        """Ask the workspace's geometry. The gripper goes on, unless its jaw is held inside too."""
        workspace, start = self.config.workspace, state.command
        assert workspace is not None
        if state.boxes_around:
            workspace = workspace.leaving(
                state.boxes_around, start, target.beyond or target.wanted or target.goal
            )
        share, boundary = workspace.limit_step(start, end)
        if share >= 1.0:
            return None
        cut = part_of(start, end, share)
        if (gripper := self.settings.gripper_index) is not None:
            gripped = [*cut[:gripper], end[gripper], *cut[gripper + 1 :]]
            jaw_is_free = not self.settings.workspace.whole_bodies
            if jaw_is_free or workspace.limit_step(start, gripped)[0] >= 1.0:
                cut = gripped
        along = None if target.in_line else workspace.project(start, end, target.goal)
        return Proposal(along or cut, [Clamp(boundary, Cause.WORKSPACE)])
