"""Keeping `max_joint_velocity` in force under a dump of the parameters.

A joint without a speed of its own takes `max_joint_velocity`. A dump (`ros2 param dump`, a flight
record) writes that speed out for every joint, and taken at its word would leave the common limit
with no joint to act on. So a set with the common limit and a speed for every arm joint is read as a
dump. Any other set means just what it says.
"""

from collections.abc import Mapping, Sequence

from so101_governor.core.parameters import read_group
from so101_governor.core.settings import (
    SERVO_VELOCITY,
    UNMODELLED_VELOCITY,
    JointSettings,
    Settings,
)
from so101_governor.model.layer import Layer

COMMON = "max_joint_velocity"


def without_copies(
    values: Mapping[str, object], changes: Mapping[str, object], arm: Sequence[str]
) -> dict[str, object]:
    """Return `values` less the copies of the common limit, if `changes` sets a new one.

    A dump may be loaded one key at a time, the joints first. If most of them have the new limit
    already, one that has the old limit has it for a speed of its own.
    """
    old, new = values.get(COMMON), changes.get(COMMON)
    speeds = _dumped_speeds(values, arm) if COMMON in changes and new != old else {}
    copies = [name for name, speed in speeds.items() if speed == old]
    if len(copies) <= sum(speed == new for speed in speeds.values()):
        copies = []
    return {name: value for name, value in values.items() if name not in copies}


def ceiling_layer(values: Mapping[str, object], arm: Sequence[str]) -> Layer:
    """Return the speeds for a dump whose common limit was edited, or overridden beside it."""
    layer, speeds = Layer(), _dumped_speeds(values, arm)
    common = read_group(Settings, values).get(COMMON, Settings.max_joint_velocity)
    if common != Settings.max_joint_velocity and common not in speeds.values():
        layer.values = {name: common for name, speed in speeds.items() if speed > common}
        if common == UNMODELLED_VELOCITY:  # a default too, so it caps only copies of the other
            layer.values = {name: common for name in speeds if speeds[name] == SERVO_VELOCITY}
        if layer.values:
            layer.warnings.append(
                f"every arm joint has a max_velocity of its own, so {COMMON} ({common:g}) caps"
                " them; delete those that should follow it"
            )
    return layer


def _dumped_speeds(values: Mapping[str, object], arm: Sequence[str]) -> dict[str, float]:
    """Return each arm joint's speed by its parameter's name, or nothing if this is no dump."""
    names = [f"joint.{joint}.max_velocity" for joint in arm]
    if not all(name in values for name in (COMMON, *names)):
        return {}
    return {
        name: read_group(JointSettings, values, f"joint.{joint}.")["max_velocity"]
        for joint, name in zip(arm, names, strict=True)
    }
