"""From parameters, and the files that they name, to a `Config`.

Each value comes from the highest of four layers that has it: the explicit parameters, the limits
in `calibration_file`, what `urdf_file` implies, and the defaults.
"""

import os
from collections import ChainMap
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from so101_governor.core.config import Config
from so101_governor.core.errors import ParameterError
from so101_governor.core.settings import (
    NO_LIMIT,
    UNMODELLED_VELOCITY,
    ContactSettings,
    Settings,
    WorkspaceSettings,
)
from so101_governor.kinematics.contact.shapes import Shapes, read_shapes
from so101_governor.kinematics.frames import (
    as_parameters,
    fixed_frames,
    from_the_other_side,
    upright_base,
)
from so101_governor.kinematics.models import NO_SHAPES, Models
from so101_governor.kinematics.rest import park_pose
from so101_governor.model.calibration import MID_TURN, Calibration, read_calibration
from so101_governor.model.dumps import COMMON, capped_speeds, without_copies
from so101_governor.model.from_calibration import CalibratedArm
from so101_governor.model.from_urdf import LIMITS, Layer, UrdfArm
from so101_governor.model.joints import chain, find_frames, under_user_names
from so101_governor.model.names import arms_among, as_ours, check_name, match_names, respell
from so101_governor.model.near_misses import refuse_near_misses
from so101_governor.model.parameter_file import read_parameters
from so101_governor.model.transmissions import Transmissions
from so101_governor.model.units import conversions, input_map, input_servos
from so101_governor.model.urdf.reader import Urdf, read_urdf
from so101_governor.model.validation import idle_limits, misspellings, read_settings
from so101_governor.model.values import read_group

# Over twice what the most joints have. Each unknown name costs a search for the nearest.
MAX_PARAMETERS = 2000
_GEARING = ("reduction", ".offset", ".reversed")
_CAPPED = (
    "every arm joint has a max_velocity of its own, so max_joint_velocity ({:g}) caps them; delete"
    " those that should follow it"
)


def load_config(
    parameters: Mapping[str, object] | None = None,
    *,
    file: str | Path | Sequence[str | Path] | None = None,
) -> Config:
    """Return the `Config` that the node would run with.

    Args:
        parameters: Values by full name, such as `joint.gripper.max_velocity`. They win over `file`.
        file: A ROS parameter file or a bundled profile (`slow`, `fast`), or a list of them, of
            which a later one wins.

    Raises:
        GovernorError: One line that names the parameter, or the file and joint, and the cause.
    """
    files = [file] if isinstance(file, str | os.PathLike) else file or ()
    layers = [*(read_parameters(path) for path in files if path), parameters or {}]
    description = Description.read(ChainMap(*map(dict, reversed(layers))))
    return description.config(description.merged(*layers))


def for_other_arm(config: Config) -> dict[str, float]:
    """Return the `other_arm.*` that the second arm's own governor needs; nothing for one arm."""
    base = config.settings.other_arm
    return as_parameters(from_the_other_side(base)) if base.given else {}


def without_limits(parameters: Mapping[str, object]) -> dict[str, object]:
    """Leave out the position limits, which may agree only once a calibration's are beneath them."""
    return {name: value for name, value in parameters.items() if not name.endswith(LIMITS)}


@dataclass(frozen=True)
class Description:
    """The files that a set of parameters names, read once, and the `Config`s made from them."""

    urdf: Urdf
    calibration: Calibration | None = None
    input_calibration: Calibration | None = None
    shapes: Shapes | None = None
    _models: list[Models] = field(default_factory=list, compare=False, repr=False)

    @classmethod
    def read(cls, parameters: Mapping[str, object]) -> "Description":
        """Read `urdf_file`, the two calibration files and `contact.shapes_file`."""
        top = Settings(**read_group(Settings, parameters))
        paths = top.calibration_file, top.input_calibration_file
        follower, leader = (read_calibration(path) if path else None for path in paths)
        shapes = ContactSettings(**read_group(ContactSettings, parameters, "contact.")).shapes_file
        return cls(
            read_urdf(top.urdf_file), follower, leader, read_shapes(shapes) if shapes else None
        )

    def merged(self, *layers: Mapping[str, object]) -> dict[str, object]:
        """Return sets of parameters as one, under the joints' own names. A later set wins."""
        everything = ChainMap(*map(dict, reversed(layers)))
        if len(everything) > MAX_PARAMETERS:
            raise ParameterError(f"there are more than the limit of {MAX_PARAMETERS} parameters")
        for name in everything:
            check_name(name)
        found, values = UrdfArm(self.urdf, everything), dict[str, object]()
        for layer in layers:
            values = without_copies(values, layer, found.arm)
            values |= respell(layer, found.joints, found.gripper)
        return values

    def arm(self, settings: Settings) -> CalibratedArm:
        """Return the joints of `settings` with their servos."""
        return CalibratedArm(self.calibration, self.urdf, settings)

    def implied(self, parameters: Mapping[str, object]) -> Layer:
        """Return the values that the files put beneath `parameters`."""
        layer = UrdfArm(self.urdf, parameters).layer()
        settings = read_settings(layer.values | without_limits(parameters))
        self.arm(settings).add_limits(layer)
        for name, own in match_names(settings.joints, self.urdf.joints).items():
            softs = self.urdf.joints[own].soft_limits
            for end, soft, sign in zip(LIMITS, softs, (-1, 1), strict=True):
                if sign * soft < sign * layer.values.get(f"joint.{name}.{end}", sign * NO_LIMIT):
                    layer.set_limit(name, end, soft)
        layer.values |= self._other_base(settings)
        return layer

    def reversals(self, parameters: Mapping[str, object]) -> dict[str, object]:
        """Return the `joint.<name>.reversed` that a driver needs which reverses no servo itself."""
        values = UrdfArm(self.urdf, parameters).layer().values
        needed = self.arm(read_settings(values | without_limits(parameters))).directions()
        return {name: value for name, value in needed.items() if values.get(name) != value}

    def config(self, parameters: Mapping[str, object]) -> Config:
        """Return the `Config` for `parameters`, without touching a file."""
        parameters = self.merged(parameters)
        implied = self.implied(parameters)
        capped = capped_speeds(parameters, UrdfArm(self.urdf, parameters).arm)
        values = {**implied.values, **parameters, **capped}
        settings = read_settings(values)
        refuse_near_misses(parameters, settings, self.urdf.joints)
        self.arm(settings).refuse_unknowns(parameters)
        unapplied = list(self._unapplied(settings, parameters, implied))
        if unapplied and "apply_transmissions" not in parameters:
            raise ParameterError(unapplied[0])
        models = self._models_for(settings, implied)
        if models.links is None and COMMON not in parameters:
            slower = parameters | {COMMON: UNMODELLED_VELOCITY}
            settings = read_settings(self.implied(slower).values | slower)
        if models.bodies is None and settings.workspace.whole_bodies:
            if models.workspace and "workspace.whole_bodies" in parameters:
                raise ParameterError(f"workspace.whole_bodies is true, but {NO_SHAPES}")
            settings = replace(settings, workspace=WorkspaceSettings(whole_bodies=False))
        to_radians = conversions(settings.input_units, self.arm(settings), self.input_calibration)
        pairs = input_map(settings, to_radians)
        transmissions = Transmissions(settings)
        applied = settings.apply_transmissions and not transmissions.is_identity
        return Config(
            settings,
            park_pose=partial(park_pose, models.rest),
            as_ours=partial(as_ours, settings.joints),
            input_map=None if set(pairs) == {(1.0, 0.0)} else pairs,
            transmission=transmissions if applied else None,
            kinematics=models.kinematics,
            no_kinematics=models.no_kinematics,
            workspace=models.workspace,
            contact=models.contact(settings),
            links=models.links,
            fixed_frames=models.fixed_frames,
            hashes=self._hashes(),
            warnings=(
                *misspellings(parameters, settings),
                *idle_limits(settings),
                *[_CAPPED.format(settings.max_joint_velocity)] * bool(capped),
                *implied.warnings,
                *models.warnings(settings),
                *self._missing_limits(settings, values),
                *unapplied,
                *self._input_doubts(settings),
            ),
        )

    def _other_base(self, settings: Settings) -> Mapping[str, float]:
        """Return `other_arm.*`, if the URDF has just one more arm, which is fixed to ours."""
        joints = self.urdf.joints
        ours = set(match_names(settings.joints, joints).values())
        others = [arm for arm in arms_among(joints).values() if ours.isdisjoint(arm)]
        ends = find_frames(joints, others[0]) if len(others) == 1 else None
        pose = ends and fixed_frames(joints, settings.base_frame).get(ends[0])
        return as_parameters(base) if pose and (base := upright_base(pose)) else {}

    def _models_for(self, settings: Settings, implied: Layer) -> Models:
        """Return the last models if they still fit, so that a live change is quick."""
        joints = under_user_names(self.urdf.joints, settings, self.arm(settings).model_zeros())
        if not self._models or not self._models[0].fit(joints, settings):
            for name in ("base_frame", "tool_frame"):  # a chain may be missing, but not misnamed
                if getattr(settings, name) != implied.values.get(name, getattr(Settings, name)):
                    chain(joints, settings.base_frame, settings.tool_frame)
            self._models[:] = [Models(joints, settings, self.shapes, *self._models)]
        return self._models[0]

    def _hashes(self) -> dict[str, str]:
        files = {
            "urdf_file": self.urdf.source,
            "calibration_file": self.calibration,
            "input_calibration_file": self.input_calibration,
            "contact.shapes_file": self.shapes and self.shapes.source,
        }
        return {name: file.sha256 for name, file in files.items() if file}

    def _missing_limits(self, settings: Settings, values: Mapping[str, object]) -> Iterator[str]:
        for name in settings.joints:
            if missing := [k for end in LIMITS if (k := f"joint.{name}.{end}") not in values]:
                yield (
                    f"{name} has no position limit within {NO_LIMIT:g} rad in {self.urdf.label};"
                    f" if it has stops, set {' and '.join(missing)}"
                )

    def _unapplied(
        self, settings: Settings, parameters: Mapping[str, object], implied: Layer
    ) -> Iterator[str]:
        """Name each statement about a transmission that moves nothing."""
        if not settings.apply_transmissions and "apply_transmissions" in implied.values:
            for key, definition in settings.definitions().items():
                in_urdf = implied.values.get(key, definition.default)
                if key.endswith(_GEARING) and parameters.get(key, in_urdf) != in_urdf:
                    yield (
                        f"{key} has no effect, since the hardware applies the transmissions in"
                        f" {self.urdf.label}; write it there with `so101-governor urdf`"
                    )

    def _input_doubts(self, settings: Settings) -> Iterator[str]:
        if self.input_calibration and settings.input_units == "radians":
            yield "input_calibration_file has no effect while input_units is radians"
        elif self.input_calibration:
            servos = input_servos(settings, self.input_calibration)
            yield from self.input_calibration.warnings(servos.values())
        elif settings.input_units == "ticks":
            zero = "the follower's zero" if self.calibration else f"tick {MID_TURN}"
            yield f"without input_calibration_file, input in ticks takes {zero} for 0 rad"
