"""The workspace under `workspace.whole_bodies`: each link, and the open jaw, stays inside."""

import math
from collections.abc import Collection, Sequence
from copy import copy
from itertools import compress

import numpy as np

from so101_governor.core.config import Obstacle
from so101_governor.kinematics.chain import Chain
from so101_governor.kinematics.contact.gaps import Solid
from so101_governor.kinematics.contact.obstacles import Obstacles, Spheres
from so101_governor.kinematics.contact.skeleton import Array, Skeleton
from so101_governor.kinematics.frames import HERE
from so101_governor.kinematics.workspace.boundaries import Boundary
from so101_governor.kinematics.workspace.limits import NEARBY, ROUNDING, Clearance, Workspace

# A step is looked at each time that a point may have used up its clearance, or moved this far.
STRIDE = 0.005  # m
# It ends this far from a boundary, which is more than a path can curve between two looks.
MIN_CLEARANCE = 2e-4  # m
BISECTIONS = 6
MOST_NEARBY = 24  # clearances of the bodies in a linear model
ENDLESS = 10.0  # m


class BodyWorkspace(Workspace):
    """Checks the bodies as well as the points. A body in violation may not go deeper."""

    def __init__(
        self, chain: Chain, boundaries: list[Boundary], skeleton: Skeleton, solids: Sequence[Solid]
    ) -> None:
        self.chain, self._skeleton = chain, skeleton
        # A plane meets a corner first, but a box can poke in between corners.
        self._corners = Spheres(skeleton, solids, corners=True)
        self._filling = Spheres(skeleton, solids)
        self._levers = _levers(skeleton, solids)
        self._keep_to(boundaries)

    def around(self, positions: Sequence[float], known: Collection[str] | None) -> Collection[str]:
        """Return the boxes that hold the middle of a link, and those `known` that it still meets.

        No step takes the arm that far in, so such a box has appeared around it. With None for
        `known`, the boxes are new, and all count that it meets.
        """
        if not (names := self._boxes.names):
            return ()
        gaps = self._to_boxes(positions)
        skins, cores = gaps.min(axis=1), (gaps + self._filling.radii).min(axis=1)
        counts = [known is None or name in known for name in names]
        return list(compress(names, np.where(counts, skins, cores) < 0.0))

    def leaving(
        self, boxes: Collection[str], start: Sequence[float], goal: Sequence[float]
    ) -> Workspace:
        """Return the workspace without those of `boxes` that the arm is less deep in at `goal`.

        Any way out of a box that is around it takes some part deeper.
        """
        here, there = (self._to_boxes(at).clip(max=0.0).sum(axis=1) for at in (start, goal))
        left = set(compress(self._boxes.names, there > here)).intersection(boxes)
        without = copy(self)
        without._keep_to([boundary for boundary in self.boundaries if boundary.name not in left])
        return without

    def nearby(self, start: Sequence[float], positions: Sequence[float]) -> list[Clearance]:
        """Return the clearances that matter at `positions`, on a step from `start`."""
        found = super().nearby(start, positions)
        first, last = map(self._skeleton.stacked, (start, positions))
        for spheres, shapes in self._pairs:
            before = spheres.nearest(first, shapes).distances
            now, gradients, *_ = spheres.nearest(last, shapes).gaps(self._skeleton, last)
            spare = now - np.minimum(before, 0.0)
            for k in spare.argsort()[:MOST_NEARBY]:
                if spare[k] < NEARBY:
                    name, gradient = shapes.names[k // len(spheres.names)], gradients[:, k].tolist()
                    found.append(Clearance(name, before.item(k), now.item(k), gradient))
        return found

    def limit_step(self, start: Sequence[float], end: Sequence[float]) -> tuple[float, str]:
        """Return the share of a straight joint step that is allowed, and what ends it."""
        most, name = super().limit_step(start, end)
        first, step = np.array(start), np.subtract(end, start)
        if not (self._pairs and (travel := float(self._levers @ abs(step)))):
            return most, name
        clearances = self._clearances(first)
        levels = [np.minimum(clearance, MIN_CLEARANCE) - ROUNDING for clearance in clearances]

        def spare(share: float) -> tuple[float, str]:
            found = zip(self._clearances(first + share * step), levels, self._pairs, strict=True)
            return min(
                pair
                for now, level, (_, shapes) in found
                for pair in zip((now - level).min(axis=1).tolist(), shapes.names, strict=True)
            )

        share, room = 0.0, min(float(c.min()) for c in clearances) - MIN_CLEARANCE
        while share + room / travel < most:
            ahead = min(share + max(room, STRIDE) / travel, most)
            room, boundary = spare(ahead)
            if room < 0.0:
                for _ in range(BISECTIONS):
                    middle = (share + ahead) / 2
                    share, ahead = (middle, ahead) if spare(middle)[0] >= 0.0 else (share, middle)
                return share, boundary
            share = ahead
        return most, name

    def _keep_to(self, boundaries: Sequence[Boundary]) -> None:
        self.boundaries = boundaries
        self._boxes = Obstacles.of([as_box(b) for b in boundaries if len(b.faces) > 1])
        planes = Obstacles.of([as_box(b) for b in boundaries if len(b.faces) == 1])
        pairs = (self._corners, planes), (self._filling, self._boxes)
        self._pairs = [(spheres, shapes) for spheres, shapes in pairs if shapes.names]

    def _to_boxes(self, positions: Sequence[float]) -> Array:
        return self._filling.clearances(self._skeleton.stacked(positions), self._boxes)

    def _clearances(self, positions: Array) -> list[Array]:
        frames = self._skeleton.stacked(positions.tolist())
        return [spheres.clearances(frames, shapes) for spheres, shapes in self._pairs]


def as_box(boundary: Boundary, extent: float = ENDLESS, depth: float = ENDLESS) -> Obstacle:
    """Return the forbidden region. A plane's goes `depth` behind it, and `extent` to each side."""
    low, high = np.full(3, -extent), np.full(3, extent)
    for axis, sign, at in boundary.faces:
        if len(boundary.faces) == 1:
            low[axis] = high[axis] = at - sign * depth
        (high if sign > 0.0 else low)[axis] = at
    x, y, z = ((low + high) / 2).tolist()
    return Obstacle(boundary.name, HERE._replace(position=(x, y, z)), "box", (high - low).tolist())


def _levers(skeleton: Skeleton, solids: Sequence[Solid]) -> Array:
    """Return the most that a radian of each joint moves any point: all the lengths beyond it."""
    reach = np.zeros(len(skeleton.carries))
    for solid in solids:
        ends = np.linalg.norm(solid.capsules[:, :6].reshape(-1, 2, 3), axis=2).max(axis=1)
        reach[solid.segment] = max(reach[solid.segment], *(ends + solid.capsules[:, 6]))
    for segment, hinge in reversed(list(enumerate(skeleton.hinges, 1))):
        parent, placement = hinge.mount
        travel = max(map(abs, hinge.joint.limits or (0.0,))) * hinge.slides
        reach[parent] = max(reach[parent], reach[segment] + math.hypot(*placement[:3, 3]) + travel)
    levers: Array = np.where([hinge.slides for hinge in skeleton.hinges], 1.0, reach[1:])
    return levers @ abs(skeleton.drives)
