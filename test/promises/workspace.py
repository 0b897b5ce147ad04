"""The SO-101's elbow, wrist and tool, and how far they are from each configured boundary."""

import math

import numpy as np
from transforms3d.euler import euler2mat

# Each joint's origin in the one before it, as xyz and rpy, from the makers' URDF. All turn about z.
ORIGINS = {
    "shoulder_pan": ((0.0388353, 0, 0.0624), (3.14159, 0, -3.14159)),
    "shoulder_lift": ((-0.0303992, -0.0182778, -0.0542), (-1.5708, -1.5708, 0)),
    "elbow_flex": ((-0.11257, -0.028, 0), (0, 0, 1.5708)),
    "wrist_flex": ((-0.1349, 0.0052, 0), (0, 0, -1.5708)),
    "wrist_roll": ((0, -0.0611, 0.0181), (1.5708, 0.0486795, 3.14159)),
}
TOOL = (-0.0079, -0.000218121, -0.0981274)
PLACEMENTS = {name: (np.array(xyz), euler2mat(*rpy)) for name, (xyz, rpy) in ORIGINS.items()}
NO_WALL = 2.0  # m
# The URDF rounds its right angles, which moves a point by up to this as the pan turns.
ROUNDING = 1e-5  # m
# The lead that carries a load: 80 g at each guarded point, and 500 g at the tool, on a saggy servo.
WEIGHTS = 9.81 * np.array([0.08, 0.08, 0.08, 0.58])  # N
COMPLIANCE, FULL_TORQUE, UNMODELLED_LOAD = 0.22, 0.5, 0.3  # rad/(N m), rad, rad
ALONG_A_STEP = np.linspace(0.0, 1.0, 5)[:, None]


def read_boundaries(given):
    """Return {name: faces}. A point is free if `sign * (point[axis] - at) >= 0` for any face."""

    def faces(box, outward):
        margin = given.get(f"{box}.margin", 0.0)
        for axis, letter in enumerate("xyz"):
            for end, side in (("min", -1), ("max", 1)):
                at = given.get(f"{box}.{letter}_{end}", side * NO_WALL)
                sign = side * outward
                yield f"{box}.{letter}_{end}", side * at < NO_WALL, (axis, sign, at + sign * margin)

    boundaries = {name: [face] for name, is_set, face in faces("workspace.keep_in", -1) if is_set}
    for box in {key.rpartition(".")[0] for key in given if key.startswith("workspace.keep_out.")}:
        boundaries[box] = [face for _, _, face in faces(box, 1)]
    if (height := given.get("workspace.floor.height", -NO_WALL)) > -NO_WALL:
        boundaries["workspace.floor"] = [(2, 1, height + given.get("workspace.floor.margin", 0.0))]
    return boundaries


def guarded_points(joints, poses):
    """Return the elbow, both wrist joints and the tool of each pose: shape (4, poses, 3)."""
    at, turned, points = np.zeros((len(poses), 3)), np.eye(3), []
    for name, (shift, turn) in PLACEMENTS.items():
        angles = poses[:, joints.index(name)]
        spin = np.zeros((len(poses), 3, 3))
        spin[:, 0, 0] = spin[:, 1, 1] = np.cos(angles)
        spin[:, 1, 0], spin[:, 0, 1], spin[:, 2, 2] = np.sin(angles), -np.sin(angles), 1.0
        at, turned = at + turned @ shift, turned @ turn @ spin
        points.append(at)
    return np.array([*points[2:], at + turned @ TOOL])


def crossed(parameters, start, end):
    """Name a boundary that the straight step enters, or goes deeper into; else return ""."""
    if not parameters.boundaries or math.dist(start, end) == 0.0:
        return ""
    points = guarded_points(parameters.joints, start + ALONG_A_STEP * np.subtract(end, start))
    for name, faces in parameters.boundaries.items():
        clearance = np.max([sign * (points[..., axis] - at) for axis, sign, at in faces], axis=0)
        if (clearance < np.minimum(clearance[:, :1], 0.0) - ROUNDING).any():
            return name
    return ""


def travel(parameters, start, end):
    """Return how far the fastest guarded point goes in a step."""
    points = guarded_points(parameters.joints, np.array([start, end]))
    return np.linalg.norm(points[:, 1] - points[:, 0], axis=1).max()


def load_lead(parameters, pose, joint, side):
    """Return the most that a joint may need to be led toward `side`, to carry the rated load."""
    if not parameters.in_space:
        return UNMODELLED_LOAD
    poses, nudge = np.array([pose, pose], float), 1e-4
    poses[1, joint] += side * nudge
    heights = guarded_points(parameters.joints, poses)[..., 2]
    rises = (heights[:, 1] - heights[:, 0]) / nudge
    torque = max(0.0, WEIGHTS[0] * rises.sum(), WEIGHTS @ rises)
    return min(COMPLIANCE * torque, FULL_TORQUE)
