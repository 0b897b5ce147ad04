"""The parameters under which a trajectory controller drops our command for the measured position.

It does so when a joint is further than `constraints.<joint>.trajectory` from a new command, or
than `.goal` once `constraints.goal_time` has passed, and `cmd_timeout` after the last command.
A moving arm then stutters, a loaded one sags, and a gripper lets go.
"""

from collections.abc import Mapping, Sequence

from so101_governor.core.settings import Settings

GOAL_TIME, TIMEOUT = "constraints.goal_time", "cmd_timeout"


def tolerance_names(joints: Sequence[str]) -> list[str]:
    """Return the parameters to ask for."""
    own = [f"constraints.{joint}.{kind}" for joint in joints for kind in ("trajectory", "goal")]
    return [*own, GOAL_TIME, TIMEOUT]


def too_tight(values: Mapping[str, object], joints: Sequence[str], settings: Settings) -> list[str]:
    """Return those of a controller's parameters that the governor's commands could run into."""
    numbers = {name: value for name, value in values.items() if isinstance(value, float | int)}
    goal_time, names = numbers.get(GOAL_TIME, 0.0), []
    for name in joints:
        joint = settings.joint[name]
        lead = joint.max_position - joint.min_position
        if settings.max_lead and name != settings.gripper_joint:
            lead = min(lead, settings.max_lead)
        for kind in ("trajectory", "goal") if goal_time > 0.0 else ("trajectory",):
            if 0.0 < numbers.get(key := f"constraints.{name}.{kind}", 0.0) <= lead:
                names.append(key)
    return names + [TIMEOUT] * (numbers.get(TIMEOUT, 0.0) > goal_time)
