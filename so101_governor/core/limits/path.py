"""The limits that shorten the whole step from `state.command` to `end`, or allow it with None.

Each joint must stay between those two, so that the limits before still hold.
"""

from collections.abc import Sequence

from so101_governor.core.config import Config
from so101_governor.core.decision import Cause, Clamp
from so101_governor.core.geometry import part_of
from so101_governor.core.state import ArmState, Target

Shorter = tuple[Sequence[float], Clamp] | None  # where the step ends instead, and why

# The links' way is curved, so shortening it is repeated, and aims this share short.
SHORT = 0.9999
ATTEMPTS = 8  # after which the bucket holds no more than rounding, and the arm waits


def link_speed(config: Config, state: ArmState, target: Target, end: Sequence[float]) -> Shorter:
    """Move no joint of the chain, nor the tool, faster than `max_linear_velocity`."""
    links, start, shorter = config.links, state.command, end
    (reach,) = state.links.reaches(max(target.dt, target.budget), target.now)
    if links is None or (travel := links.travel(start, end, reach)) <= reach:
        return None
    together = {*config.settings.arm_indices, *target.in_line}  # so that it keeps its direction
    for _ in range(ATTEMPTS):
        slowed = part_of(start, shorter, SHORT * reach / travel)
        shorter = [slowed[i] if i in together else to for i, to in enumerate(end)]
        if (travel := links.travel(start, shorter)) <= reach:
            break
    return shorter if travel <= reach else start, Clamp("links", Cause.VELOCITY)


def contact_speed(config: Config, state: ArmState, target: Target, end: Sequence[float]) -> Shorter:
    """Close gaps slowly, judged from the measured arm; if none obeys us, from the command alone."""
    near = state.proximity
    shorter, bodies = near.limit_speed(state, target, end) if near else (end, "")
    return (shorter, Clamp(bodies, Cause.CONTACT)) if bodies else None


def workspace(config: Config, state: ArmState, target: Target, end: Sequence[float]) -> Shorter:
    """Cross no boundary, nor go deeper behind one. Joints that lead along it may go on."""
    space, start = config.workspace, state.command
    if space is None:
        return None
    if boxes := state.boxes_around:
        space = space.leaving(boxes, start, target.beyond or target.wanted or target.goal)
    share, boundary = space.limit_step(start, end)
    if share >= 1.0:
        return None
    cut = part_of(start, end, share)
    if (gripper := config.settings.gripper_index) is not None:
        gripped = [*cut[:gripper], end[gripper], *cut[gripper + 1 :]]
        jaw_is_free = not config.settings.workspace.whole_bodies  # else it is held inside too
        if jaw_is_free or space.limit_step(start, gripped)[0] >= 1.0:
            cut = gripped
    along = None if target.in_line else space.project(start, end, target.goal)
    return along or cut, Clamp(boundary, Cause.WORKSPACE)
