"""How a parameter is defined once, as a dataclass field, and checked wherever its value arrives."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any

from so101_governor.core.errors import ParameterError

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

    @property
    def allowed(self) -> str:
        """What a value may be, in words."""
        if self.bounds:
            kind = "a whole number" if isinstance(self.default, int) else "a number"
            return f"{kind} from {self.bounds[0]:g} to {self.bounds[1]:g} {self.unit}".rstrip()
        if self.choices:
            return "one of " + ", ".join(self.choices)
        if isinstance(self.default, bool):
            return "true or false"
        return "text" if isinstance(self.default, str) else "a list of different names"

    def coerce(self, name: str, value: object) -> Value:
        """Return `value` in this parameter's type, or raise `ParameterError`. 3 serves for 3.0."""
        if self.bounds:
            if isinstance(value, Real) and not isinstance(value, bool):
                whole = isinstance(self.default, int)
                number: Any = value
                if self.bounds[0] <= number <= self.bounds[1] and not (whole and number % 1):
                    return int(number) if whole else float(number)
        elif isinstance(self.default, bool):
            if isinstance(value, bool):
                return value
        elif isinstance(self.default, str):
            word = str(value).lower().replace("ized", "ised") if self.choices else str(value)
            if _is_name(value) and (not self.choices or word in self.choices):
                return word
        elif isinstance(value, list | tuple) and all(_is_name(v) and v != "" for v in value):
            names = tuple(map(str, value))
            if names and len(set(names)) == len(names):
                return names
        raise ParameterError(f"{name} is {value!r}; it must be {self.allowed}")


def _is_name(value: object) -> bool:
    """Whole numbers count: some arms call their joints 1 to 6, and YAML does not quote those."""
    return isinstance(value, str | int) and not isinstance(value, bool)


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


def read_group(group: type, given: Mapping[str, object], prefix: str = "") -> dict[str, Any]:
    """Return the checked values that `given` holds for `group`, by field name."""
    return {
        name.removeprefix(prefix): definition.coerce(name, given[name])
        for name, definition in definitions(group, prefix).items()
        if name in given
    }
