"""The launch arguments that the launch files share, and how their text is read."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from difflib import get_close_matches
from pathlib import Path

from so101_governor.core.errors import ParameterError
from so101_governor.loader import Description
from so101_governor.model.parameter_file import NODE, read_parameters

Arguments = Mapping[str, tuple[str, str]]  # name: (default, description)

# Where a parent launch file's PushRosNamespace keeps its namespace, among the arguments.
PUSHED_NAMESPACE = "ros_namespace"

# Those that launch itself reads.
_LAUNCH_ARGUMENTS = ("emulate_tty", "sigterm_timeout", "sigkill_timeout", "launch-prefix")

PARAMS_FILE = "The governor's parameter files, such as slow,mine.yaml; a later one wins"
# These set the governor's parameter of the same name, over any file.
CONTROLLER_TYPES: Arguments = {
    "controller_type": ("", "forward or trajectory"),
    "gripper_controller_type": (
        "",
        "none, forward, trajectory, gripper_action or parallel_gripper_action",
    ),
}
MODEL_FILES: Arguments = {
    "calibration_file": ("", "The follower's LeRobot calibration"),
    "urdf_file": ("", "URDF or xacro file to use instead of the bundled SO-101"),
}


def with_defaults(given: Mapping[str, str], arguments: Arguments) -> dict[str, str]:
    """Return the value of each of `arguments`, and the namespace that a parent file pushed."""
    values = {name: given.get(name, default) for name, (default, _) in arguments.items()}
    return values | {PUSHED_NAMESPACE: given.get(PUSHED_NAMESPACE, "")}


def refuse_unknown(typed: Iterable[str], known: Arguments) -> None:
    """Raise `ParameterError` for a `name:=value` that `ros2 launch` would take, and ignore."""
    for name, _, _ in (word.partition(":=") for word in typed):
        if name not in known and not name.startswith(_LAUNCH_ARGUMENTS):
            meant = get_close_matches(name, known, n=1, cutoff=0.8)
            others = "--show-args lists them, and the governor's parameters go in params_file"
            remedy = f"did you mean {meant[0]}?" if meant else others
            raise ParameterError(f"{name} is no argument of this launch file; {remedy}")


def misspelt_arguments(given: Mapping[str, str], known: Arguments) -> Iterator[str]:
    """Name each near miss. Under a parent launch file, it may well be one of the parent's own."""
    for name in sorted(given.keys() - {*known, PUSHED_NAMESPACE}):
        if meant := get_close_matches(name, known, n=1, cutoff=0.8):
            yield f"the launch argument {name} is ignored; did you mean {meant[0]}?"


def overrides(args: Mapping[str, str]) -> dict[str, object]:
    """Return the governor's parameters that were given as launch arguments."""
    types = {name: args[name] for name in CONTROLLER_TYPES if args.get(name)}
    return {**types, **{name: str(path(args[name])) for name in MODEL_FILES if args.get(name)}}


def parameters(
    args: Mapping[str, str], *beneath: Mapping[str, object]
) -> tuple[Description, dict[str, object]]:
    """Return the files that the governor's parameters name, and those parameters.

    They are merged here because ROS lets a section with the node's name win over a later `/**`,
    so that a slow profile given after a dump would do nothing.
    """
    text = args["params_file"]  # split at its commas, unless it is one file's name as it stands
    names = [text] if os.path.isfile(text) else [name.strip() for name in text.split(",")]
    own = [read_parameters(os.path.expanduser(name), governor_name(args)) for name in names if name]
    layers = [*beneath, *own, overrides(args)]
    files = Description.read({name: value for layer in layers for name, value in layer.items()})
    return files, files.merged(*layers)


def namespace(args: Mapping[str, str]) -> str:
    """Return the argument `namespace`, without slashes at its ends."""
    given = args.get("namespace", "")
    if not re.fullmatch(r"([A-Za-z_]\w*(/[A-Za-z_]\w*)*)?", name := given.strip("/"), re.ASCII):
        raise ParameterError(f"namespace is {given!r}; it must be a ROS name, such as left_arm")
    return name


def governor_name(args: Mapping[str, str]) -> str:
    """Return the governor's full node name."""
    parts = args[PUSHED_NAMESPACE].strip("/"), namespace(args), NODE
    return "/" + "/".join(filter(None, parts))


def path(given: str) -> Path:
    """Return a path that means the same to a process with another working directory."""
    return Path(os.path.expanduser(given)).absolute()  # Path's own raises on `~typo`


def choice(args: Mapping[str, str], name: str, *choices: str) -> str:
    """Return an argument that must be one of `choices`."""
    if (value := args[name].lower()) not in choices:
        raise ParameterError(f"{name} is {args[name]!r}; it must be {' or '.join(choices)}")
    return value


def flag(args: Mapping[str, str], name: str) -> bool:
    """Return an argument that is true or false."""
    return choice(args, name, "true", "false") == "true"
