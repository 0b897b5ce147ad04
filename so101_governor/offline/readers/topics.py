"""Which topics of a bag hold the commands and the measured arm. Doubt is a `ValueError`."""

from collections.abc import Mapping
from fnmatch import fnmatchcase
from posixpath import basename
from typing import NamedTuple

from so101_governor.offline.readers.names import ARMS, COMMAND_WORDS, some_of, words
from so101_governor.offline.readers.recording import Kind
from so101_governor.offline.replay.options import NONE, Options
from so101_governor.records.bag import JOINT_STATE, TYPES

TRAJECTORY = TYPES["joint_trajectory"]
# In the order of preference: a leader's joints come before what a relay made of them.
KINDS = {
    JOINT_STATE: Kind.JOINT,
    TYPES["pose_command"]: Kind.POSE,
    TYPES["array_command"]: Kind.ARRAY,
    TRAJECTORY: Kind.TRAJECTORY,
    TYPES["gripper_command"]: Kind.GRIPPER,
}
INPUTS = ("joint_command", "array_command", "pose_command", "gripper_command")  # of a governor
OUTPUTS = ("governed_joints", "governed_pose", "tool_pose", "asked_joints", "measured_joints")


class Wiring(NamedTuple):
    """The topics of one arm. One that it lacks is empty."""

    arm: str
    commands: list[str]
    measured: str
    status: str  # of the governor that took the commands
    governed: bool  # that governor's output is in the bag, so the arm obeyed it


def find_wirings(types: Mapping[str, str], options: Options) -> list[Wiring]:
    """Return the topics of each arm, given the type of each topic that has messages."""
    playable = [topic for topic in types if types[topic] in KINDS]
    usable = [topic for topic in playable if basename(topic) not in OUTPUTS]
    if options.commands:
        commands = _asked("--commands", options.commands, playable)
    else:
        commands = [t for t in usable if _is_input(t, types)] or _likeliest(usable, types)
    groups: dict[str, list[str]] = {}
    for topic in commands:
        groups.setdefault(_group(topic, commands, types), []).append(topic)
    if len(groups) > 1 and options.commands and len(set(map(_side, groups))) == 1:
        groups = {_namespace(commands[0]): commands}
    arms = {_side(name) or _namespace(name).strip("/"): name for name in groups}
    governors = all(_is_input(topic, types) for topic in commands)
    if len(groups) > 1 and (len(arms) < len(groups) or not (governors or set(arms) <= ARMS)):
        raise ValueError(f"choose the commands with --commands, from {', '.join(commands)}")
    states = [t for t in usable if types[t] == JOINT_STATE and t not in commands]
    return [
        Wiring(
            arm if len(arms) > 1 else _side(name),
            groups[name],
            "" if options.measured.lower() == NONE else _measured(name, states, options.measured),
            f"{name}/status" if types.get(f"{name}/status") == TYPES["status"] else "",
            f"{name}/governed_joints" in types,
        )
        for arm, name in sorted(arms.items())
    ]


def unused(types: Mapping[str, str], wirings: list[Wiring]) -> list[str]:
    """Return a note that names the topics which play no part, if there are any."""
    used = {topic for w in wirings for topic in (*w.commands, w.measured, w.status)}
    others = sorted(t for t in types if t not in used and basename(t) not in OUTPUTS)
    return [f"Topics that are not used: {some_of(others)}."] if others else []


def _is_input(topic: str, types: Mapping[str, str]) -> bool:
    """Whether a governor took this topic. A controller has a `joint_trajectory` too."""
    node, _, leaf = topic.rpartition("/")
    beside = any(f"{node}/{other}" in types for other in (*INPUTS, *OUTPUTS))
    ours = beside or basename(node) == "so101_governor"
    return leaf in INPUTS or (leaf == "joint_trajectory" and ours)


def _group(topic: str, commands: list[str], types: Mapping[str, str]) -> str:
    """Return a name that all the command topics of one arm share."""
    if _is_input(topic, types) or KINDS[types[topic]] is Kind.GRIPPER:
        return _namespace(topic)
    # The arm and its gripper often have a trajectory controller each, side by side.
    places = [(types[t], _side(t), _namespace(_namespace(t))) for t in commands]
    first = commands[places.index(places[commands.index(topic)])]
    return first if types[topic] == TRAJECTORY else topic


def _likeliest(topics: list[str], types: Mapping[str, str]) -> list[str]:
    """Return the topics that are named like commands; failing those, any that could be."""
    named = [t for t in topics if types[t] == TRAJECTORY or _says_command(t)]
    unknown = [t for t in types if types[t] not in KINDS and _says_command(t)]
    for candidates in (named, [t for t in topics if basename(t) != "joint_states"], topics):
        for message_type in list(KINDS)[:-1]:  # a gripper alone is no arm
            if found := [topic for topic in candidates if types[topic] == message_type]:
                if unknown and candidates is not named:  # those found may be the measured arm
                    raise ValueError(
                        f"{unknown[0]} looks like the commands, but {types[unknown[0]]} cannot be"
                        f" replayed; to play {found[0]} instead, say --commands {found[0]}"
                    )
                return found
    has = ", ".join(sorted(types)) or "no messages"
    raise ValueError(f"it has no joint, array or pose commands, and no trajectories; it has {has}")


def _measured(commands: str, states: list[str], asked: str) -> str:
    side = _side(commands)
    if asked:
        states = _asked("--measured", asked, states)
    else:
        states = [t for t in states if not _says_command(t)]
        states = [t for t in states if _side(t) in ("", side) or not side]
    states = [t for t in states if side and _side(t) == side] or states
    states = [t for t in states if _namespace(t) == _namespace(commands)] or states
    states = [t for t in states if "follower" in words(t)] or states
    if len(states) > 1:
        raise ValueError(f"choose the measured arm with --measured, from {', '.join(states)}")
    return states[0] if states else ""


def _asked(flag: str, text: str, topics: list[str]) -> list[str]:
    patterns = [pattern.strip().lstrip("/") for pattern in text.split(",")]
    if found := [t for t in topics if any(fnmatchcase(t.lstrip("/"), p) for p in patterns)]:
        return found
    there = ", ".join(topics) or "none"
    raise ValueError(f"{flag} {text!r} matches no topic that would do; there is {there}")


def _says_command(topic: str) -> bool:
    return not COMMAND_WORDS.isdisjoint(words(topic))


def _namespace(topic: str) -> str:
    return topic.rpartition("/")[0]


def _side(topic: str) -> str:
    return min(ARMS.intersection(words(topic)), default="")
