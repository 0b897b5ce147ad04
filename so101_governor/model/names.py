"""Matching joint names: `Jaw`, `6` and `left_gripper_joint` are all the SO-101's `gripper`."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import lru_cache
from os.path import commonprefix

from so101_governor.core.errors import ParameterError
from so101_governor.core.settings import SO101_JOINTS
from so101_governor.model.text import one_line

_JAW_NAMES = ("gripper_jaw", "moving_jaw", "gripper_finger", "claw")
SO100_NAMES = ("rotation", "pitch", "elbow", "wrist_pitch", "wrist_roll", "jaw")
_ROLES = {
    alias: joint
    for aliases in (SO101_JOINTS, SO100_NAMES, "123456")
    for alias, joint in zip(aliases, SO101_JOINTS, strict=True)
} | dict.fromkeys(_JAW_NAMES, "gripper")
_SIDES = "left|right|leader|follower"
_SUFFIX = r"(?:_(left|right|l|r))?(?:_joint)?"
# The long names are safe behind any prefix. The short ones are not: `wrist_rotation` is no
# shoulder, and `arm_6` no gripper.
_PATTERNS = (
    re.compile(rf"(?:(.+)[_/])?({'|'.join(SO101_JOINTS + _JAW_NAMES)}){_SUFFIX}"),
    re.compile(rf"(?:({_SIDES}|.+(?=/))[_/])?({'|'.join(_ROLES)}){_SUFFIX}"),
)


def check_name(name: str) -> str:
    """Return `name`, or raise `ParameterError` if it could forge or flood a line of a log."""
    if one_line(name) != name:
        raise ParameterError(f"the name {name[:40]!r} is too long, or cannot be printed")
    return name


def role(name: str) -> str:
    """Return LeRobot's name for the joint called `name`, or "" if it is none of the SO-101's."""
    return _parse(name)[0]


def match_names(names: Iterable[str], known: Collection[str]) -> dict[str, str]:
    """Return, for each of `names` that has one, the same joint's name among `known`.

    An equal name matches. Otherwise the one known joint in the same role does, unless the two
    names put them on different arms.
    """
    parsed = {other: _parse(other) for other in known}
    found = {}
    for name in names:
        joint, arm = _parse(name)
        arms = {other: its for other, (same, its) in parsed.items() if joint and same == joint}
        candidates = [other for other, its in arms.items() if its == arm]
        candidates = candidates or [other for other, its in arms.items() if not (its and arm)]
        if name in known:
            found[name] = name
        elif len(candidates) == 1:
            found[name] = candidates[0]
    return found


def arms_among(names: Iterable[str]) -> dict[str, list[str]]:
    """Return the joints of each whole SO-101 among `names`, by what tells it from the others."""
    arms: dict[str, list[str]] = {}
    for name in filter(role, names):
        arms.setdefault(_parse(name)[1], []).append(name)
    return {arm: own for arm, own in arms.items() if {*map(role, own)} >= {*SO101_JOINTS[:-1]}}


def one_to_one(names: Iterable[str], known: Collection[str]) -> dict[str, str]:
    """Return the user's name for each of `known` that exactly one of `names` stands for."""
    found = match_names(names, known)
    claims = list(found.values())
    return {own: name for name, own in found.items() if claims.count(own) == 1 or name == own}


def respell(
    parameters: Mapping[str, object], joints: Collection[str], gripper: str
) -> dict[str, object]:
    """Give `joint.gripper.*` to a gripper called `Jaw`, and so on, so that one file fits all.

    Only LeRobot's names are taken so, and a value under the joint's own name wins.
    """
    found = ({"gripper": gripper} if gripper else {}) | match_names(SO101_JOINTS, joints)
    groups = {f"joint.{a}": f"joint.{b}" for a, b in found.items()}
    values = {}
    for name, value in parameters.items():
        group, dot, field = name.rpartition(".")
        spelling = groups.get(group, group) + dot + field
        values[spelling] = parameters.get(spelling, value)
    return values


def bare_frame(frame: str) -> str:
    """Return a link's name without a tf prefix (`follower/`) or a side (`left_`)."""
    return re.sub(rf"^(.*/|({_SIDES})_)", "", frame)


def _parse(name: str) -> tuple[str, str]:
    """Return a joint's role, and whatever in its name tells its arm from another."""
    for pattern in _PATTERNS:
        if found := pattern.fullmatch(name.lower()):
            prefix, alias, suffix = found.groups("")
            return _ROLES[alias], prefix + {"l": "left", "r": "right"}.get(suffix, suffix)
    return "", ""


@lru_cache
def as_ours(ours: tuple[str, ...], names: tuple[str, ...]) -> Sequence[str]:
    """Give our joints' names to a second arm's, which differ in a prefix or a suffix at most.

    Where one message has both arms, ours lose their names.
    """
    backward = [name[::-1] for name in ours]
    head, tail = commonprefix(ours), commonprefix(backward)[::-1]  # noqa: RUF071 - no paths
    first, *_ = bare = [name.removeprefix(head).removesuffix(tail) for name in ours]
    for before, found, after in (name.partition(first) for name in names if first):
        theirs = {before + name + after: our for name, our in zip(bare, ours, strict=True)}
        if found and (before, after) != (head, tail) and theirs.keys() <= set(names):
            return [theirs.get(name, "") for name in names]
    return names
