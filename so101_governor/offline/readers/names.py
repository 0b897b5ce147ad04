"""The words by which the name of a column or a topic, or a flag, says what it means."""

import re
from collections.abc import Sequence

COMMAND_WORDS = {"action", "actions", "command", "commands", "cmd", "cmds", "target", "goal"}
COMMAND_WORDS |= {"leader"}
MEASURED_WORDS = {"measured", "observation", "obs", "state", "states", "actual", "present"}
MEASURED_WORDS |= {"follower", "feedback"}
ARMS = {"left", "right"}
ROLE_WORDS = COMMAND_WORDS | MEASURED_WORDS | ARMS
PLAIN_WORDS = {"pos", "position", "positions", "angle", "angles", "joint", "joints", "j", "q"}
PLAIN_WORDS |= {"motor", "main", "arm", "robot", "data"}
UNIT_WORDS = {
    **dict.fromkeys(("rad", "radian", "radians"), "radians"),
    **dict.fromkeys(("deg", "degree", "degrees", "°"), "degrees"),
    **dict.fromkeys(("normalised", "normalized"), "normalised"),
    **dict.fromkeys(("tick", "ticks"), "ticks"),
}
TIME_UNIT_WORDS = {
    **dict.fromkeys(("s", "sec", "secs", "seconds"), "s"),
    **dict.fromkeys(("ms", "msec", "millis", "milliseconds"), "ms"),
    **dict.fromkeys(("us", "µs", "μs", "usec", "micros", "microseconds"), "us"),
    **dict.fromkeys(("ns", "nsec", "nanos", "nanoseconds"), "ns"),
}
SECONDS = {"s": 1.0, "ms": 1e-3, "us": 1e-6, "ns": 1e-9}
LISTED, SHOWN = 12, 60  # names in a message, and characters of each


def words(name: str) -> list[str]:
    """Return the words of a name, in lower case."""
    return re.findall(r"[^\W\d_]+|\d+|°", name.lower())


def some_of(names: Sequence[str]) -> str:
    """Return names for a message: quoted, and only the first few."""
    shown = ", ".join(repr(name[:SHOWN]) for name in names[:LISTED])
    return shown + (f" and {len(names) - LISTED} more" if len(names) > LISTED else "")
