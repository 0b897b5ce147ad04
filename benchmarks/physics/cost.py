"""A frame near contact, beside coal's distance check of the same capsules."""

import math
from collections.abc import Callable, Sequence
from itertools import combinations, product
from time import process_time

import numpy as np
import pinocchio
from pinocchio import coal

from benchmarks.physics.world import makers_urdf
from benchmarks.ratios import report
from so101_governor import Governor, load_config
from so101_governor.core.settings import SO101_JOINTS
from so101_governor.kinematics.contact.shapes import BUNDLED, read_shapes

ROUNDS, FRAMES = 15, 300


def pose(frame: int) -> list[float]:
    """Return an arm that dabs at the table and pans so fast that every gap is worked out anew."""
    pan = 0.085 * abs(frame % 20 - 10)
    return [pan, 0.25 + 0.03 * math.sin(frame / 3), 0.2, 1.0, 0.0, 0.5]


def governor(parameters: dict[str, object]) -> Callable[[int], object]:
    """Return a whole frame: the measured arm, and then the command."""
    whole = Governor(load_config(parameters))

    def frame(i: int) -> object:
        whole.feedback(SO101_JOINTS, pose(i - 1), i / 30)
        return whole.joint_command(SO101_JOINTS, pose(i), i / 30, i / 30)

    return frame


def coal_checks() -> tuple[Callable[[int], object], Callable[[int], object]]:
    """Return every distance by a call of coal for each pair, and by Pinocchio's loop in C++."""
    model, bodies = pinocchio.buildModelFromUrdf(str(makers_urdf())), pinocchio.GeometryModel()
    shapes, placed = read_shapes(BUNDLED), []
    for body in shapes.bodies:
        link, indices = model.frames[model.getFrameId(body.link)], []
        for start, end, radius in body.capsules:
            axis = np.subtract(end, start)
            turn = pinocchio.Quaternion.FromTwoVectors(np.array([0.0, 0.0, 1.0]), axis).matrix()
            placement = link.placement * pinocchio.SE3(turn, np.add(start, end) / 2)
            capsule = coal.Capsule(radius, float(np.linalg.norm(axis)))
            shape = pinocchio.GeometryObject(body.name, link.parentJoint, placement, capsule)
            indices.append(bodies.addGeometryObject(shape))
        placed.append((body.name, link.parentJoint, indices))
    for (a, inner, first), (b, outer, second) in combinations(placed, 2):
        if outer - inner > 1 and (a, b) not in shapes.never_touch:
            for pair in product(first, second):
                bodies.addCollisionPair(pinocchio.CollisionPair(*pair))
    data, results = model.createData(), bodies.createData()
    solids = [shape.geometry for shape in bodies.geometryObjects]
    pairs = [(pair.first, pair.second) for pair in bodies.collisionPairs]
    request, result = coal.DistanceRequest(), coal.DistanceResult()

    def by_pair(i: int) -> None:
        pinocchio.updateGeometryPlacements(model, data, bodies, results, np.array(pose(i)))
        at = [coal.Transform3s(place.rotation, place.translation) for place in results.oMg]
        for a, b in pairs:
            result.clear()
            coal.distance(solids[a], at[a], solids[b], at[b], request, result)

    def at_once(i: int) -> None:
        pinocchio.computeDistances(model, data, bodies, results, np.array(pose(i)))

    return by_pair, at_once


def microseconds(work: Callable[[int], object], frames: Sequence[int]) -> float:
    """Return the mean CPU time of a frame."""
    begun = process_time()
    for i in frames:
        work(i)
    return (process_time() - begun) / len(frames) * 1e6


def beside_another_arm() -> bool:
    """Report a frame with a second arm that moves next to the hand, beside one without."""
    paired = Governor(load_config({"other_arm.x": 0.35, "other_arm.y": -0.2, "other_arm.yaw": 2.8}))

    def frame(i: int) -> object:
        paired.other_arm(SO101_JOINTS, pose(i + 7), i / 30)
        paired.feedback(SO101_JOINTS, pose(i - 1), i / 30)
        return paired.joint_command(SO101_JOINTS, pose(i), i / 30, i / 30)

    works = frame, governor({})
    rounds = [range(1 + r * FRAMES, 1 + (r + 1) * FRAMES) for r in range(ROUNDS)]
    beside, alone = np.array([[microseconds(w, frames) for w in works] for frames in rounds]).T
    return report("a frame near the other arm / near the table", beside, alone, 2.0)


def show() -> None:
    """Print the ratios."""
    works = governor({}), governor({"contact.enabled": False}), *coal_checks()
    rounds = [range(1 + r * FRAMES, 1 + (r + 1) * FRAMES) for r in range(ROUNDS)]
    times = [[microseconds(work, frames) for work in works] for frames in rounds]
    on, off, theirs, compiled = np.array(times).T
    print()
    report("the contact guard's part of a frame / coal", on - off, theirs, 2.0)
    report("the whole frame with its feedback / coal", on, theirs, 2.0)
    print(f"Pinocchio's loop over the same pairs, in C++: {np.median(compiled):.1f} us")
