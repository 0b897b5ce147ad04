"""Puts shapes on the user's arm: the bundled ones if it is an SO-101, and a shapes file's."""

from collections.abc import Mapping, Sequence
from functools import cache

from so101_governor.kinematics.contact.gaps import Geometry, Solid
from so101_governor.kinematics.contact.recognition import other_hand, recognise
from so101_governor.kinematics.contact.shapes import BUNDLED, TABLE, Shapes, read_shapes
from so101_governor.kinematics.contact.skeleton import Skeleton
from so101_governor.model.joints import Joint
from so101_governor.model.names import bare_frame
from so101_governor.model.source import FileError
from so101_governor.model.text import nearest
from so101_governor.model.urdf.reader import read_urdf


def assemble(
    joints: Mapping[str, Joint], base: str, commanded: Sequence[str], shapes: Shapes | None = None
) -> Geometry | None:
    """Return the arm's geometry, or None if it is no SO-101 and has no shapes of its own.

    Raises:
        FileError: If `shapes` do not belong to this arm.
    """
    skeleton = Skeleton(joints, base, commanded)
    label = shapes.source.path if shapes and shapes.source else "the shapes"
    solids: list[Solid] = []
    never_touch: list[tuple[str, str]] = []
    if shapes is None or shapes.extends_so101:
        bundled, reference = _so101()
        mounts = recognise(skeleton, reference)
        if mounts is None and shapes is None:
            return None
        if mounts is None:
            raise FileError(label, "extends so101, but this arm has other joints or dimensions")
        links = [base, *(hinge.joint.child for hinge in skeleton.hinges)]
        bodies = bundled.bodies
        if len(mounts) < len(bodies):
            *arm, hand, _ = bodies
            bodies = (*arm, other_hand(hand, skeleton, mounts[-1]))
        for body in bodies:
            mount = mounts[reference.mounts[body.link].segment]
            solids.append(Solid.of(body._replace(link=links[mount.segment]), mount))
        never_touch += bundled.never_touch
    if shapes:
        solids = [solid for solid in solids if all(solid.name != b.name for b in shapes.bodies)]
        links_by_name = {bare_frame(link): link for link in skeleton.mounts}
        for body in shapes.bodies:
            link = body.link if body.link in skeleton.mounts else links_by_name.get(body.link)
            if link is None:
                raise FileError(
                    label,
                    f"bodies.{body.name} is on {body.link!r}, which is no link that {base} carries;"
                    f" is it {nearest(body.link, skeleton.mounts)}?",
                )
            solids.append(Solid.of(body._replace(link=link), skeleton.mounts[link]))
        known = [TABLE, *(solid.name for solid in solids)]
        for name in {name for pair in shapes.never_touch for name in pair}.difference(known):
            raise FileError(
                label, f"never_touch has no body {name!r}; is it {nearest(name, known)}?"
            )
        never_touch += shapes.never_touch
    if not skeleton.hinges:
        raise FileError(label, f"has no use, since {base} carries no moving joint")
    geometry = Geometry(skeleton, solids, [set(pair) for pair in never_touch])
    if not geometry.names:
        raise FileError(label, "has no body that can meet another, or the table")
    return geometry


@cache
def _so101() -> tuple[Shapes, Skeleton]:
    joints = read_urdf(None).joints
    return read_shapes(BUNDLED), Skeleton(joints, "base_link", list(joints))
