"""Print docs/parameters.md from the definitions: `python -m tools.parameter_page`."""

import re

from so101_governor.core.parameters import Parameter, definitions
from so101_governor.core.settings import (
    Box,
    ContactSettings,
    Coupling,
    Floor,
    JointSettings,
    OtherArmSettings,
    Settings,
    WorkspaceSettings,
)

INTRODUCTION = """\
<!-- Printed by `python -m tools.parameter_page`. -->
# Parameters

Most people need only the first table. [Tuning](tuning.md) says when and how to change them.

A parameter marked † cannot change while the node is active. A bad value is refused, and at start
it ends the node, unless `autostart` is false. Choices take any letter case.
"""
RULES = """\
## Rules between parameters

- `min_dt <= nominal_dt <= max_dt`.
- Each `reject_*_velocity` is at least its speed limit. Each `reject_max_*step` is at least that
  limit times `max_dt`, and at least its `reject_min_*step`.
- To reject no jumps, set both the velocity and the largest step to 0.
"""
GROUPS = {
    "": Settings,
    "joint.<name>.": JointSettings,
    "transmission.<name>.": Coupling,
    "contact.": ContactSettings,
    "other_arm.": OtherArmSettings,
    "workspace.": WorkspaceSettings,
    "workspace.floor.": Floor,
    "workspace.keep_in.": Box,
}
FIRST = (
    "calibration_file max_linear_velocity max_joint_velocity contact.table_height max_engage_gap"
    " engage_velocity reject_min_step command_timeout stall_error max_squeeze output_rate"
)
# Each of the others goes under the first heading whose pattern its name matches.
SECTIONS = {
    "Motion": r"reject_(joint|max_step)|rejections|recovery|lead|accel|shaking|seams|_time$|doubt",
    "Time": r"_dt$|_age$|feedback|clocks",
    "Poses": r"linear|angular|_frame$|orientation|distance",
    "Supervision and records": r"auto|shadow|require|enable_|priority|record|audit|flight",
    "The arm and its controllers": r"^\w+$",
    "Each joint, and coupled joints": r"^(joint|transmission)\.",
    "Contact, the second arm and boundaries": "",
}
FACE = re.compile(r"\.[xyz]_(min|max)$")


def page() -> str:
    """Return the whole page."""
    left = {n: d for prefix, group in GROUPS.items() for n, d in definitions(group, prefix).items()}
    faces = {name: left.pop(name) for name in list(left) if FACE.search(name)}
    parts = [INTRODUCTION, _table("The few that matter", {n: left.pop(n) for n in FIRST.split()})]
    tables = [
        _table(title, {name: left.pop(name) for name in list(left) if re.search(pattern, name)})
        for title, pattern in SECTIONS.items()
    ]
    return "\n".join([*parts, *tables, _faces(faces), RULES])


def _table(title: str, rows: dict[str, Parameter]) -> str:
    head = f"## {title}\n\n| Name | Default | Range | |\n|---|---|---|---|\n"
    return head + "".join(_row(name, definition) for name, definition in rows.items())


def _row(name: str, definition: Parameter) -> str:
    default = definition.default
    if isinstance(default, bool):
        shown = str(default).lower()
    elif isinstance(default, tuple):
        shown = ", ".join(default)
    else:
        shown = f"{default:.4g}" if isinstance(default, float) else str(default)
    cells = f"`{name}`" + "†" * (not definition.live), definition.derived or shown
    return f"| {' | '.join(cells)} | {_range(definition)} | {definition.description} |\n"


def _range(definition: Parameter) -> str:
    if bounds := definition.bounds:
        return f"{bounds[0]:g}..{bounds[1]:g} {definition.unit}".rstrip()
    return ", ".join(definition.choices)


def _faces(faces: dict[str, Parameter]) -> str:
    names, (span,) = ", ".join(f"`{name}`" for name in faces), set(map(_range, faces.values()))
    return (
        f"The keep-in box has the faces {names}.\nEach takes {span}, and its default, the end of"
        " that range, means no face.\nA keep-out box has the same seven parameters under"
        " `workspace.keep_out.<name>`.\n"
    )


if __name__ == "__main__":
    print(page(), end="")
