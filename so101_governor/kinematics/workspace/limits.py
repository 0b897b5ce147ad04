"""Keeps the tool, wrist and elbow inside the workspace, by checking the path of each step."""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from so101_governor.core.geometry import Vector, part_of
from so101_governor.kinematics.chain import Chain, Frames
from so101_governor.kinematics.workspace.boundaries import STANDOFF, Boundary
from so101_governor.model.joints import Joint

# Model files round right angles (1.5708). Taken at their word they tilt the pan axis, and an arm
# that rests on the floor could turn only downhill. Angles this near are taken as right angles.
RIGHT_ANGLE_TOLERANCE = 1e-5  # rad
# A joint step stops this far from a boundary, which is more than squaring moves any point.
MIN_CLEARANCE = 2e-5  # m
# Lets a point move parallel to a boundary that it rests on, although its height is rounded.
ROUNDING = 1e-13  # m
# The search for the end of a step stops at pieces this short: a hundredth of an encoder tick.
RESOLUTION = 1e-5  # rad
# It also stops after this many pieces, which bounds the work. The step then ends early.
MAX_PIECES = 48
# Some joints go on without the others only if they get at least this share of their step.
MIN_PROGRESS = 0.1
# Boundaries further than this from a part of the arm are left out of its linear model.
NEARBY = 0.08  # m


class Clearance(NamedTuple):
    """How far one part is from a boundary, at a step's start and now, and the joints' effect."""

    boundary: str
    before: float
    now: float
    gradient: Sequence[float]


class Workspace:
    """Checks steps against boundaries. A point that is in violation may not go deeper."""

    def __init__(self, chain: Chain, boundaries: Sequence[Boundary]) -> None:
        self.chain, self.boundaries = chain, boundaries

    def around(self, positions: Sequence[float], known: Collection[str] | None) -> Collection[str]:
        """Return no box: a point can leave any by its nearest face."""
        return ()

    def leaving(
        self, boxes: Collection[str], start: Sequence[float], goal: Sequence[float]
    ) -> "Workspace":
        """Return the workspace itself."""
        return self

    def nearby(self, start: Sequence[float], positions: Sequence[float]) -> list[Clearance]:
        """Return the clearances that matter at `positions`, on a step from `start`."""
        before, frames, found = self.chain.frames(start), self.chain.frames(positions), []
        for boundary in self.boundaries:
            for i in self.chain.guarded:
                if boundary.clearance(frames.points[i]) < NEARBY:
                    face = boundary.facing(before.points[i])
                    moves = self.chain.linear_jacobian(frames, i)
                    both = face.clearance(before.points[i]), face.clearance(frames.points[i])
                    gradient = [face.sign * column[face.axis] for column in moves]
                    found.append(Clearance(boundary.name, *both, gradient))
        return found

    def limit_step(self, start: Sequence[float], end: Sequence[float]) -> tuple[float, str]:
        """Return the share of a straight joint step that is allowed, and the boundary that ends it.

        The whole of that share is proven clear, not sampled: a piece of the step counts only if
        its ends are further from the boundary than the path can curve between them.
        """
        step = [b - a for a, b in zip(start, end, strict=True)]
        travel = max(map(abs, step))
        if not travel:
            return 1.0, ""
        here, there = self.chain.frames(start), self.chain.frames(end)
        unproven = [
            (point, boundary, level, curve)
            for point, curve in self._curvature_bounds(here, there, step)
            for boundary in self.boundaries
            for level in [min(boundary.clearance(here.points[point]), MIN_CLEARANCE) - ROUNDING]
            if not boundary.clears(here.points[point], there.points[point], level, curve, 1.0)
        ]
        if not unproven:
            return 1.0, ""
        share, piece, name = 0.0, 0.5, unproven[0][1].name
        for _ in range(MAX_PIECES):
            reach = min(share + piece, 1.0)
            there = self.chain.frames(part_of(start, end, reach))
            for i, boundary, level, curve in unproven:
                if not boundary.clears(here.points[i], there.points[i], level, curve, piece):
                    name, piece = boundary.name, 0.25 * piece
                    break
            else:
                share, here, piece = reach, there, 1.5 * piece
            if share == 1.0:
                return 1.0, ""
            if piece * travel < RESOLUTION:
                break
        return share, name

    def project(
        self, start: Sequence[float], end: Sequence[float], goal: Sequence[float]
    ) -> Sequence[float] | None:
        """Return a part of a blocked step that is clear, if the `goal` beyond it is inside.

        The way to a goal that is inside can still lead outward at first, the more so as joints
        clamp one by one. So the joints that push hardest wait, and the others make room for them.
        Each joint stays between `start` and `end`, where every other limit holds.
        """
        ends = self.chain.frames(goal).points
        if any(b.clearance(ends[i]) < 0.0 for i in self.chain.guarded for b in self.boundaries):
            return None
        # Each clearance, and what each joint's step adds to that, to first order.
        linearised = [
            (max(0.0, now), [g * (b - a) for g, a, b in zip(gradient, start, end, strict=True)])
            for _, _, now, gradient in self.nearby(start, start)
        ]
        part, going = list(end), {i for i, at in enumerate(start) if end[i] != at}
        while linearised and len(going) > 1:
            _, gains = min(linearised, key=lambda o: o[0] + sum(o[1][i] for i in going))
            waiting = min(going, key=gains.__getitem__)
            going.remove(waiting)
            part[waiting] = start[waiting]
            share, _ = self.limit_step(start, part)
            if share == 1.0:
                return part
            if share > MIN_PROGRESS:
                return part_of(start, part, share)
        return None

    def slide(self, start: Vector, target: Vector) -> tuple[Vector, str]:
        """Return where a tool step ends if it slides along boundaries, and along which."""
        name = ""
        for _ in range(3):  # a corner has three faces
            before = target
            for boundary in self.boundaries:
                face = boundary.face_in_the_way(start, target)
                if face is None:
                    continue
                level = min(face.clearance(start), STANDOFF)
                if face.clearance(target) < level - ROUNDING:
                    moved = list(target)
                    moved[face.axis] = face.at + face.sign * level
                    target, name = (moved[0], moved[1], moved[2]), name or boundary.name
            if target is before:
                break
        return target, name

    def _curvature_bounds(
        self, here: Frames, there: Frames, step: Sequence[float]
    ) -> Iterator[tuple[int, Vector]]:
        """Yield each guarded point, with bounds on its acceleration along x, y and z.

        The step takes unit time. Two joints accelerate a point by at most the product of their
        speeds and the outer one's lever, which for a prismatic joint is 1.
        """
        links = self.chain.links
        speeds = [abs(link.gain * step[link.driver]) for link in links]
        spans = [
            max(math.dist(*frames.points[i : i + 2]) for frames in (here, there))
            for i in range(len(links))
        ]
        by_axis = []
        for axis in range(3):
            # Bounds on angular speed, angular and linear acceleration, which grow joint by joint.
            spin = spin_rate = acceleration = 0.0
            bounds = []
            for i, link in enumerate(links):
                if link.slides:
                    acceleration += 2.0 * spin * speeds[i]
                bounds.append(acceleration)
                # Turning about the axis itself changes nothing along it, until another joint tilts.
                if not link.slides and (spin or abs(here.axes[i][axis]) < 1.0 - ROUNDING):
                    spin_rate += spin * speeds[i]
                    spin += speeds[i]
                acceleration += (spin * spin + spin_rate) * spans[i]
            by_axis.append([*bounds, acceleration])
        for point in self.chain.guarded:
            yield point, (by_axis[0][point], by_axis[1][point], by_axis[2][point])


def squared(joints: Mapping[str, Joint]) -> dict[str, Joint]:
    """Return the joints with their rounded right angles made exact."""

    def square(angle: float) -> float:
        off = math.remainder(angle, 0.5 * math.pi)
        return angle - off if abs(off) < RIGHT_ANGLE_TOLERANCE else angle

    return {
        name: replace(joint, rpy=(square(joint.rpy[0]), square(joint.rpy[1]), square(joint.rpy[2])))
        for name, joint in joints.items()
    }
