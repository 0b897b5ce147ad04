"""A way between two poses that does not drag the arm over the table, or through anything.

This is no planner. It tries a few ways that a person would take, such as lift, turn, lower, and
picks the one that spends least of its length near a contact.
"""

import math
from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np

from so101_governor.core.config import Workspace
from so101_governor.kinematics.contact.gaps import Gaps
from so101_governor.kinematics.contact.proximity import Rules
from so101_governor.kinematics.contact.skeleton import Array

# What to keep clear of the table and of obstacles, where wrong zeros matter most, and of itself.
AROUND, BETWEEN_LINKS = 0.05, 0.01  # m
STRIDE = 0.08  # rad, between the poses that are looked at
MAX_STRIDES = 15  # of lifting
# A detour of a radian is worth it if it saves a radian at this depth inside the clearance.
DETOUR = 0.002  # m


def plan_route(
    gaps_at: Callable[[Sequence[float]], Gaps],
    rules: Rules,
    workspace: Workspace | None,
    start: Sequence[float],
    goal: Sequence[float],
) -> list[list[float]]:
    """Return the waypoints after `start`."""
    settings, clearance = rules.settings, np.full(len(rules.names), AROUND)
    clearance[rules.links] = BETWEEN_LINKS
    first, last = np.array(start), np.array(goal)
    # Waypoints stay inside the limits, or no further outside than the two ends are.
    limits = np.array([(j.min_position, j.max_position) for j in settings.joint.values()]).T
    low, high = np.min([limits[0], first, last], axis=0), np.max([limits[1], first, last], axis=0)
    is_arm = np.isin(np.arange(len(first)), settings.arm_indices)

    def lifted(pose: Array) -> Array:
        for _ in range(MAX_STRIDES):
            gaps = gaps_at(pose.tolist())
            away = gaps.gradients @ np.maximum(clearance - gaps.distances, 0.0) ** 2 * is_arm
            if not away.any():
                break
            pose = (pose + away * (STRIDE / abs(away).max())).clip(low, high)
        return pose

    def cost(way: Sequence[Array]) -> float:
        total = 0.0
        for a, b in pairwise([first, *way, last]):
            if workspace and workspace.limit_step(a.tolist(), b.tolist())[0] < 1.0:
                return math.inf
            length = abs((b - a) * is_arm).max()
            count = math.ceil(length / STRIDE)
            for i in range(count):
                pose = a + (b - a) * (i + 0.5) / count
                short = (clearance - gaps_at(pose.tolist()).distances).clip(0.0)
                kinds = np.split(short, [rules.heights.start, rules.heights.stop])
                depth = sum(kind.max(initial=0.0) for kind in kinds)
                total += (DETOUR + depth) * length / count
        return total

    up, above = lifted(first), lifted(last)
    # With its joints at mid-range an arm is stretched out, level and well clear.
    middle = np.where(is_arm, (low + high) / 2, above)
    ways = [[], [up, above], [up, lifted((up + above) / 2), above], [up, middle, above]]
    if len(rules.names) > rules.heights.stop:  # among obstacles, it may draw in before it turns
        drawn_in = np.where(np.arange(len(first)) == settings.arm_indices[0], up, above)
        ways.append([up, drawn_in, above])
    return [*(pose.tolist() for pose in min(ways, key=cost)), list(goal)]
