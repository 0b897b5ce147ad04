"""How a parameter is defined once, as a dataclass field. `model/values.py` checks its value."""

import dataclasses
from dataclasses import dataclass
from typing import Any

Value = bool | int | float | str | tuple[str, ...]


@dataclass(frozen=True)
class Parameter:
    """One parameter. Its type is that of its default."""

    default: Value
    description: str
    unit: str = ""
    bounds: tuple[float, float] | None = None  # the least and the greatest number, both allowed
    choices: tuple[str, ...] = ()  # the allowed values of a string; empty for any
    live: bool = True  # whether it may change while the governor is active
    derived: str = ""  # where the value comes from when none is given, if not from `default`
    slider: tuple[float, float] | None = None  # usual values, if not least to 4 times `default`


def parameter(default: Value, description: str, *args: Any, **kwargs: Any) -> Any:
    """Define a dataclass field as a `Parameter`."""
    definition = Parameter(default, description, *args, **kwargs)
    return dataclasses.field(default=default, metadata={"parameter": definition})


def definitions(group: type, prefix: str = "") -> dict[str, Parameter]:
    """Return the parameters that the dataclass `group` defines, by their full names."""
    return {
        prefix + field.name: field.metadata["parameter"]
        for field in dataclasses.fields(group)
        if "parameter" in field.metadata
    }
