"""Telling a misspelt parameter, which would leave its limit unset, from another node's.

A file's `/**` section reaches every node, so a name that is like none of ours must pass.
"""

import re
from collections.abc import Collection, Iterable
from difflib import get_close_matches

from so101_governor.core.errors import ParameterError
from so101_governor.core.parameters import definitions
from so101_governor.core.settings import JointSettings, Settings
from so101_governor.model.names import match_names, role
from so101_governor.model.validation import meant, unknown_names

ALIKE = 0.8  # difflib's ratio: two letters swapped in a name of six
# Other nodes have parameters of these names too.
COMMON_NAMES = {"joints", "gripper_joint", "base_frame", "tool_frame", "autostart", "urdf_file"}
_THEIRS = {"joint", "base_frame_id"}  # of ros2_control's controllers


def refuse_near_misses(names: Iterable[str], settings: Settings, in_urdf: Collection[str]) -> None:
    """Raise `ParameterError` for the first of `names` that is nearly a parameter's.

    `in_urdf` has the model's joints. Those that are not governed may have parameters.
    """
    real = settings.definitions()
    for name in unknown_names(names, settings):
        joint, _, field = name.removeprefix("joint.").rpartition(".")
        hint = ""
        if name.startswith("joint.") and field in definitions(JointSettings):
            if governed := match_names([joint], settings.joints).get(joint):
                hint = f"joint.{governed}.{field}"
            elif role(joint) or joint in in_urdf:
                continue
        if _is_near(name, real):
            raise ParameterError(
                f"{name} is not a parameter; did you mean {hint or meant(name, settings)}? If it is"
                " another node's, put it under that node's name"
            )


def _is_near(name: str, real: Collection[str]) -> bool:
    head, dot, rest = name.partition(".")
    if (dot or "_" in name) and any(other.endswith(f".{name}") for other in real):
        return True  # it lacks its group
    if dot:
        groups = {other.partition(".")[0] for other in real if "." in other} | {"transmission"}
        nested = rest in real and rest not in COMMON_NAMES
        return nested or bool(get_close_matches(head.lower(), groups, cutoff=ALIKE))
    spelling = re.sub(r"(speed|vel)$", "velocity", name.lower())
    return name not in _THEIRS and bool(get_close_matches(spelling, real, cutoff=ALIKE))
