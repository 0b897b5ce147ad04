"""Keeping `max_joint_velocity` in force under a dump of the parameters.

A joint without a speed of its own takes `max_joint_velocity`. A dump (`ros2 param dump`, a flight
record) writes that speed out for every joint, and taken at its word would leave the common limit
with no joint to act on. So a set with the common limit and a speed for every arm joint is read as a
dump. Any other set means just what it says.
"""

from collections.abc import Mapping, Sequence

from so101_governor.core import settings
from so101_governor.core.settings import JointSettings, Settings
from so101_governor.model.values import read_group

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


def capped_speeds(values: Mapping[str, object], arm: Sequence[str]) -> dict[str, float]:
    """Return the speeds for a dump whose common limit was edited, or overridden beside it."""
    speeds = _dumped_speeds(values, arm)
    common = read_group(Settings, values).get(COMMON, Settings.max_joint_velocity)
    if common in (Settings.max_joint_velocity, *speeds.values()):
        return {}
    if common == settings.UNMODELLED_VELOCITY:  # a default too, so it caps only copies of the other
        return {name: common for name, speed in speeds.items() if speed == settings.SERVO_VELOCITY}
    return {name: common for name, speed in speeds.items() if speed > common}


def _dumped_speeds(values: Mapping[str, object], arm: Sequence[str]) -> dict[str, float]:
    """Return each arm joint's speed by its parameter's name, or nothing if this is no dump."""
    own = {f"joint.{name}.max_velocity": f"joint.{name}." for name in arm}
    if not values.keys() >= {COMMON, *own}:
        return {}
    return {key: read_group(JointSettings, values, own[key])["max_velocity"] for key in own}
