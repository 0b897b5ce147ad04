"""Frames that are fixed to each other, as a URDF or tf gives them, and a second arm's base."""

import math
from collections.abc import Iterable, Mapping

from transforms3d.euler import euler2quat

from so101_governor.core.geometry import Pose, rotation_between
from so101_governor.core.settings import OtherArmSettings
from so101_governor.kinematics.vectors import rotated
from so101_governor.model.joints import Joint

HERE = Pose((0.0, 0.0, 0.0), (0.0, 0.0, 0.0, 1.0))
MAX_TILT = 0.05  # rad, which moves a hand by 20 mm


def composed(outer: Pose, inner: Pose) -> Pose:
    """Return the pose that is `inner` in the frame at `outer`."""
    (x, y, z), (u, v, w) = outer.position, rotated(inner.position, outer.orientation)
    i, j, k, s = inner.orientation
    return Pose((x + u, y + v, z + w), rotation_between((-i, -j, -k, s), outer.orientation))


def inverse(pose: Pose) -> Pose:
    """Return the pose of the outer frame in the inner one."""
    (x, y, z), (i, j, k, s) = pose
    return Pose(rotated((-x, -y, -z), (-i, -j, -k, s)), (-i, -j, -k, s))


def seen_from(base: str, links: Iterable[tuple[str, str, Pose]]) -> dict[str, Pose]:
    """Return each frame that `links`, of parent, child and the child's pose, connect to `base`."""
    both_ways = [way for a, b, pose in links for way in ((a, b, pose), (b, a, inverse(pose)))]
    frames = {base: HERE}
    while step := next((w for w in both_ways if w[0] in frames and w[1] not in frames), None):
        frames[step[1]] = composed(frames[step[0]], step[2])
    return frames


def fixed_frames(joints: Mapping[str, Joint], base: str) -> dict[str, Pose]:
    """Return each link that is fixed to `base`, in its frame. `world` and "" are the top one."""
    fixed = [joint for joint in joints.values() if joint.kind == "fixed"]
    turns = (euler2quat(*joint.rpy).tolist() for joint in fixed)
    links = [
        (j.parent, j.child, Pose(j.xyz, (x, y, z, w)))
        for j, (w, x, y, z) in zip(fixed, turns, strict=True)
    ]
    frames = seen_from(base, links)
    top = frames.keys() - {joint.child for joint in fixed}
    return dict.fromkeys(("", "world"), frames[min(top, default=base)]) | frames


def upright_base(pose: Pose) -> OtherArmSettings | None:
    """Return a second arm's base at this pose, or None if it is tilted against ours."""
    ahead, up = (rotated(axis, pose.orientation) for axis in ((1.0, 0.0, 0.0), (0.0, 0.0, 1.0)))
    values = (round(value, 4) + 0.0 for value in (*pose.position, math.atan2(ahead[1], ahead[0])))
    return OtherArmSettings(*values) if up[2] >= math.cos(MAX_TILT) else None


def from_the_other_side(base: OtherArmSettings) -> OtherArmSettings:
    """Return where our base stands in the frame of a second arm's, which is at `base`."""
    cos, sin, x, y = math.cos(base.yaw), math.sin(base.yaw), base.x, base.y
    return OtherArmSettings(-cos * x - sin * y, sin * x - cos * y, -base.z, -base.yaw)


def as_parameters(base: OtherArmSettings) -> dict[str, float]:
    """Return a second arm's base by the parameters' full names."""
    return {f"other_arm.{name}": value for name, value in vars(base).items()}
