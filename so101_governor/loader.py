"""From parameters, and the files that they name, to a `Config`.

Each value comes from the highest of four layers that has it: the explicit parameters, the limits
in `calibration_file`, what `urdf_file` implies, and the defaults.
"""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from so101_governor.core.config import Config
from so101_governor.core.errors import ParameterError
from so101_governor.core.parameters import read_group
from so101_governor.core.settings import (
    NO_LIMIT,
    UNMODELLED_VELOCITY,
    ContactSettings,
    Settings,
    WorkspaceSettings,
)
from so101_governor.core.validation import idle_limits, misspellings, read_settings
from so101_governor.kinematics.contact.shapes import Shapes, read_shapes
from so101_governor.kinematics.models import NO_SHAPES, Models
from so101_governor.model.calibration import MID_TURN, Calibration, read_calibration
from so101_governor.model.dumps import COMMON, ceiling_layer, without_copies
from so101_governor.model.frames import under_user_names
from so101_governor.model.from_calibration import direction_layer, limits_layer
from so101_governor.model.from_urdf import gripper_name, joint_names, soft_limits_layer, urdf_layer
from so101_governor.model.joints import chain
from so101_governor.model.layer import Layer
from so101_governor.model.names import check_name, respell
from so101_governor.model.near_misses import refuse_near_misses
from so101_governor.model.parameter_file import read_parameters
from so101_governor.model.transmissions import Transmissions
from so101_governor.model.units import Conversion, conversions, input_map, input_servos
from so101_governor.model.unknowns import refuse_unknowns
from so101_governor.model.urdf.reader import Urdf, read_urdf
from so101_governor.model.zero_tick import model_zeros, moved_limits

# Over twice what the most joints have. Each unknown name costs a search for the nearest.
MAX_PARAMETERS = 2000
_LIMITS = ("min_position", "max_position")
_GEARING = ("reduction", ".offset", ".reversed")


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
    description = Description.read(_union(layers))
    return description.config(description.merged(*layers))


def without_limits(parameters: Mapping[str, object]) -> dict[str, object]:
    """Leave out the position limits, which may agree only once a calibration's are beneath them."""
    return {name: value for name, value in parameters.items() if not name.endswith(_LIMITS)}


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
        """Return sets of parameters as one, under the joints' own names. A later set wins.

        Raises:
            GovernorError: If there are too many, or a name could not be shown in a log.
        """
        everything = _union(layers)
        if len(everything) > MAX_PARAMETERS:
            raise ParameterError(f"there are more than the limit of {MAX_PARAMETERS} parameters")
        for name in everything:
            check_name(name)
        joints, arm = joint_names(self.urdf, everything), self._arm(everything)
        gripper = gripper_name(self.urdf, joints, everything)
        values: dict[str, object] = {}
        for layer in layers:
            values = without_copies(values, layer, arm) | respell(layer, joints, gripper)
        return values

    def implied(self, parameters: Mapping[str, object]) -> Layer:
        """Return the values that the files put beneath `parameters`."""
        urdf, calibration = self.urdf, self.calibration
        layer = urdf_layer(urdf, parameters)
        settings = read_settings(layer.values | without_limits(parameters))
        if calibration:
            layer.cover(limits_layer(calibration, urdf, settings))
        layer.cover(moved_limits(layer.values, calibration, urdf, settings))
        layer.cover(soft_limits_layer(urdf, settings.joints, layer.values))
        return layer

    def reversals(self, parameters: Mapping[str, object]) -> dict[str, object]:
        """Return the `joint.<name>.reversed` that a driver needs which reverses no servo itself."""
        values = urdf_layer(self.urdf, parameters).values
        settings = read_settings(values | without_limits(parameters))
        needed = direction_layer(settings, (), self.calibration).values
        return {name: value for name, value in needed.items() if values.get(name) != value}

    def config(self, parameters: Mapping[str, object]) -> Config:
        """Return the `Config` for `parameters`, without touching a file."""
        parameters = self.merged(parameters)
        implied = self.implied(parameters)
        ceiling = ceiling_layer(parameters, self._arm(parameters))
        values = {**implied.values, **parameters, **ceiling.values}
        settings = read_settings(values)
        refuse_near_misses(parameters, settings, self.urdf.joints)
        refuse_unknowns(parameters, settings, self.urdf, self.calibration)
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
        to_radians = self.conversions(settings.input_units, settings, self.input_calibration)
        transmissions = Transmissions(settings)
        applied = settings.apply_transmissions and not transmissions.is_identity
        return Config(
            settings,
            input_map=input_map(settings, to_radians),
            transmission=transmissions if applied else None,
            kinematics=models.kinematics,
            no_kinematics=models.no_kinematics,
            workspace=models.workspace,
            contact=models.contact(settings),
            links=models.links,
            rest=models.rest,
            fixed_frames=models.fixed_frames,
            hashes=self._hashes(),
            warnings=(
                *misspellings(parameters, settings),
                *idle_limits(settings),
                *ceiling.warnings,
                *implied.warnings,
                *models.warnings(settings),
                *self._missing_limits(settings, values),
                *unapplied,
                *self._input_doubts(settings),
            ),
        )

    def conversions(
        self, units: str, settings: Settings, leader: Calibration | None = None
    ) -> list[Conversion]:
        """Return each joint's way from `units` to radians.

        Without a leader's calibration, values are on the follower's scale, as a policy's are.
        """
        zeros = model_zeros(self.calibration, self.urdf, settings)
        calibration = leader or self.calibration
        return conversions(units, settings, self.urdf, calibration, geared=not leader, zeros=zeros)

    def _arm(self, parameters: Mapping[str, object]) -> list[str]:
        joints = joint_names(self.urdf, parameters)
        gripper = gripper_name(self.urdf, joints, parameters)
        return [name for name in joints if name != gripper]

    def _models_for(self, settings: Settings, implied: Layer) -> Models:
        """Return the last models if they still fit, so that a live change is quick."""
        zeros = model_zeros(self.calibration, self.urdf, settings)
        joints = under_user_names(self.urdf.joints, settings, zeros)
        if not self._models or not self._models[0].fit(joints, settings):
            for name in ("base_frame", "tool_frame"):  # a chain may be missing, but not misnamed
                if getattr(settings, name) != implied.values.get(name, getattr(Settings, name)):
                    chain(joints, settings.base_frame, settings.tool_frame)
            self._models[:] = [Models(joints, settings, self.shapes, *self._models)]
        return self._models[0]

    def _hashes(self) -> dict[str, str]:
        files = {
            "urdf_file": self.urdf.document.source,
            "calibration_file": self.calibration,
            "input_calibration_file": self.input_calibration,
            "contact.shapes_file": self.shapes and self.shapes.source,
        }
        return {name: file.sha256 for name, file in files.items() if file}

    def _missing_limits(self, settings: Settings, values: Mapping[str, object]) -> Iterator[str]:
        for name in settings.joints:
            missing = [key for end in _LIMITS if (key := f"joint.{name}.{end}") not in values]
            if missing:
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


def _union(layers: Sequence[Mapping[str, object]]) -> dict[str, object]:
    return {name: value for layer in layers for name, value in layer.items()}
