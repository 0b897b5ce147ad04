"""The models of one arm in space, built together and kept while their parameters stay the same."""

from collections.abc import Mapping

from so101_governor.core.errors import ParameterError
from so101_governor.core.settings import JointSettings, Settings
from so101_governor.kinematics.chain import Chain
from so101_governor.kinematics.contact.assembly import assemble
from so101_governor.kinematics.contact.gaps import Geometry
from so101_governor.kinematics.contact.guard import ContactGuard
from so101_governor.kinematics.contact.shapes import Shapes
from so101_governor.kinematics.contact.skeleton import Skeleton
from so101_governor.kinematics.frames import fixed_frames
from so101_governor.kinematics.ik.solver import Solver
from so101_governor.kinematics.links import Links
from so101_governor.kinematics.rest import Rest
from so101_governor.kinematics.workspace.bodies import BodyWorkspace
from so101_governor.kinematics.workspace.boundaries import read_boundaries
from so101_governor.kinematics.workspace.limits import Workspace, squared
from so101_governor.model.joints import Joint

_CHAIN = ("joints", "gripper_joint", "base_frame", "tool_frame")
_FIELDS = (*_CHAIN, "follow_orientation", "floor", "keep_in", "keep_out", "workspace")
NO_SHAPES = (
    "this is no SO-101 with all of its arm joints, and has no shapes; fit some with"
    " `so101-governor shapes`, and set contact.shapes_file"
)


class Models:
    """The bodies, the workspace and the IK solver. The `last` bodies are kept if they still fit.

    Raises:
        ParameterError: If there is a boundary, and no chain to check against it.
    """

    def __init__(
        self,
        joints: Mapping[str, Joint],
        settings: Settings,
        shapes: Shapes | None = None,
        last: "Models | None" = None,
    ) -> None:
        self._joints, self._settings = joints, _geometric(settings)
        self._arm = joints, settings.base_frame, settings.joints, shapes
        self._is_so101 = shapes is None or shapes.extends_so101
        self.bodies: Geometry | None = (  # None for an arm that has no shapes
            last.bodies if last and last._arm == self._arm else assemble(*self._arm)
        )
        self.fixed_frames = fixed_frames(joints, settings.base_frame)
        self.workspace: Workspace | None = None
        if boundaries := read_boundaries(settings):
            chain = Chain(squared(joints), self._settings)
            self.workspace = Workspace(chain, boundaries)
            if self.bodies and settings.workspace.whole_bodies:
                skeleton = Skeleton(squared(joints), settings.base_frame, settings.joints)
                self.workspace = BodyWorkspace(chain, boundaries, skeleton, self.bodies.solids)
        self.kinematics, self.links, self.rest, self.no_kinematics = None, None, None, ""
        try:
            chain = Chain(joints, self._settings)
            self.kinematics = Solver(chain, self._settings, self.workspace)
            self.links, self.rest = Links(chain), Rest.of(chain, self._settings)
        except ParameterError as error:
            self.no_kinematics = str(error)

    def contact(self, settings: Settings) -> ContactGuard | None:
        """Return the contact guard for these parameters, or None if it is off."""
        if self.bodies is None or not settings.contact.enabled:
            return None
        return ContactGuard(self.bodies, settings, self.workspace)

    def warnings(self, settings: Settings) -> list[str]:
        """Say so if the contact guard is wanted, and is blind to the arm or to a part of it."""
        if not settings.contact.enabled:
            return []
        if self.bodies is None:
            return [f"the contact guard is off: {NO_SHAPES}"]
        skeleton = self.bodies.skeleton
        carried = skeleton.carries[[solid.segment for solid in self.bodies.solids]]
        moved = zip(settings.joints, abs(carried @ skeleton.drives).sum(axis=0), strict=True)
        # The shape of an SO-101's hand takes in its fingers, whichever gripper it has.
        known = self._joints.keys() - ({settings.gripper_joint} if self._is_so101 else set())
        bare = ", ".join(name for name, shaped in moved if not shaped and name in known)
        return [f"the contact guard has no shape for the links of {bare}"] if bare else []

    def fit(self, joints: Mapping[str, Joint], settings: Settings) -> bool:
        """Return whether building the models for these would give the same again."""
        return joints == self._joints and _geometric(settings) == self._settings


def _geometric(settings: Settings) -> Settings:
    """Return what the models may depend on, with the rest at its defaults so that they cannot."""
    limits = {
        name: JointSettings(min_position=joint.min_position, max_position=joint.max_position)
        for name, joint in settings.joint.items()
    }
    return Settings(joint=limits, **{name: getattr(settings, name) for name in _FIELDS})
