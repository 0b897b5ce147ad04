"""From parameters and the files that they name to a `Config`."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from so101_governor.core.config import Config
from so101_governor.core.validation import misspellings, read_settings
from so101_governor.robot.urdf import Urdf, read_urdf


@dataclass(frozen=True)
class Description:
    """The files that a set of parameters names, read once."""

    urdf: Urdf

    @classmethod
    def read(cls, parameters: Mapping[str, object]) -> "Description":
        """Read `urdf_file` and the calibrations."""
        return cls(read_urdf(str(parameters.get("urdf_file", "")) or None))

    def config(self, parameters: Mapping[str, object]) -> Config:
        """Return the `Config` for `parameters`, without touching a file."""
        values: dict[str, object] = {}
        for name, joint in self.urdf.joints.items():
            if joint.limits:
                values[f"joint.{name}.min_position"] = joint.limits[0]
                values[f"joint.{name}.max_position"] = joint.limits[1]
        settings = read_settings({**values, **parameters})
        return Config(settings, warnings=misspellings(parameters, settings))


def load_config(
    parameters: Mapping[str, object] | None = None, *, file: str | Path | None = None
) -> Config:
    """Return the `Config` for `parameters`."""
    return Description.read(parameters or {}).config(parameters or {})
