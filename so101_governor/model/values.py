"""Checks one parameter's value against its definition, wherever that value arrives."""

from collections.abc import Mapping
from numbers import Real
from typing import Any

from so101_governor.core.errors import ParameterError
from so101_governor.core.parameters import Parameter, Value, definitions


def allowed(definition: Parameter) -> str:
    """Return what a value may be, in words."""
    default, bounds, choices = definition.default, definition.bounds, definition.choices
    if bounds:
        kind = "a whole number" if isinstance(default, int) else "a number"
        return f"{kind} from {bounds[0]:g} to {bounds[1]:g} {definition.unit}".rstrip()
    if choices:
        return "one of " + ", ".join(choices)
    if isinstance(default, bool):
        return "true or false"
    return "text" if isinstance(default, str) else "a list of different names"


def coerce(definition: Parameter, name: str, value: object) -> Value:
    """Return `value` in the parameter's type, or raise `ParameterError`. 3 serves for 3.0."""
    default, bounds, choices = definition.default, definition.bounds, definition.choices
    if bounds:
        if isinstance(value, Real) and not isinstance(value, bool):
            whole = isinstance(default, int)
            number: Any = value
            if bounds[0] <= number <= bounds[1] and not (whole and number % 1):
                return int(number) if whole else float(number)
    elif isinstance(default, bool):
        if isinstance(value, bool):
            return value
    elif isinstance(default, str):
        word = str(value).lower().replace("ized", "ised") if choices else str(value)
        if _is_name(value) and (not choices or word in choices):
            return word
    elif isinstance(value, list | tuple) and all(_is_name(v) and v != "" for v in value):
        names = tuple(map(str, value))
        if names and len(set(names)) == len(names):
            return names
    raise ParameterError(f"{name} is {value!r}; it must be {allowed(definition)}")


def read_group(group: type, given: Mapping[str, object], prefix: str = "") -> dict[str, Any]:
    """Return the checked values that `given` holds for `group`, by field name."""
    return {
        name.removeprefix(prefix): coerce(definition, name, given[name])
        for name, definition in definitions(group, prefix).items()
        if name in given
    }


def _is_name(value: object) -> bool:
    """Whole numbers count: some arms call their joints 1 to 6, and YAML does not quote those."""
    return isinstance(value, str | int) and not isinstance(value, bool)
