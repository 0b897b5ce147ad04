"""Groups a table's columns into families: the joints of one arm, or the coordinates of one pose.

Columns that differ only in the joint's name or number form a family, such as `action.*.pos`. The
words around the name say what the family is.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from so101_governor.core.settings import SO101_JOINTS, Settings
from so101_governor.model.names import SO100_NAMES, role
from so101_governor.offline.readers.names import ARMS, PLAIN_WORDS, ROLE_WORDS, UNIT_WORDS, words

GRIPPER_WORDS = {"gripper", "jaw", "finger"}
# The words that say whose pose a column is part of, and what may then stand before its axis.
OWNER_WORDS = ROLE_WORDS | {"ee", "eef", "tcp", "tool"}
POSITIONS = ("", "pos", "position", "poseposition")
QUATERNIONS = ("q", "quat", "rot", "orientation", "poseorientation")
QUATERNION, ROTATION_VECTOR, EULER = "quaternion", "rotation vector", "Euler angles"
# The first that fits counts: beside Euler angles, `wx wy wz` are more likely an angular velocity.
ROTATIONS = [
    *((QUATERNION, [prefix + axis for axis in "xyzw"]) for prefix in QUATERNIONS),
    (EULER, ["roll", "pitch", "yaw"]),
    *((EULER, [prefix + axis for axis in "xyz"]) for prefix in ("rot", "r")),
    *((ROTATION_VECTOR, [prefix + axis for axis in "xyz"]) for prefix in ("w", "rotvec")),
]


class Family(NamedTuple):
    """The columns of one vector."""

    pattern: str  # what they are called, as a flag would give it
    columns: list[int | None]  # for each joint, if it has one; or x, y, z and a rotation's
    words: frozenset[str]  # the other words in their names
    by_order: bool = False  # they do not name their joints
    rotation: str = ""  # how a pose gives its orientation

    @property
    def units(self) -> str:
        """The units that the header gives, or ""."""
        return next((UNIT_WORDS[word] for word in sorted(self.words) if word in UNIT_WORDS), "")

    @property
    def arm(self) -> str:
        """Which of two arms this is, or ""."""
        return min(self.words & ARMS, default="")

    def missing(self, settings: Settings) -> list[str]:
        """Return the joints that it lacks, but for the gripper, which need not be recorded."""
        return [settings.joints[i] for i in settings.arm_indices if self.columns[i] is None]


def joint_families(
    header: Sequence[str], columns: Sequence[int], settings: Settings
) -> list[Family]:
    """Return the families of joints among `columns`, whole or not.

    The joints' own names count first. LeRobot's and the SO-100's count only as a whole set, since
    a lone `pitch` or `rotation` is no joint. Numbers count last.
    """
    count, gripper = len(settings.joints), settings.gripper_index
    own = [f"{_spelt(n)}|{_spelt(joint.input_name or n)}" for n, joint in settings.joint.items()]
    so100 = dict(zip(SO101_JOINTS, SO100_NAMES, strict=True))
    lerobots = [_spelt(role(name) or name) for name in settings.joints]
    so100s = [_spelt(so100.get(role(name), name)) for name in settings.joints]
    families: list[Family] = []
    for spellings in (own, lerobots, so100s):
        taken = {column for f in families if not f.missing(settings) for column in f.columns}
        rest = [column for column in columns if column not in taken]
        groups = _grouped(header, rest, spellings, 1 if spellings is own else count)
        spare = set(rest).difference(*(g.values() for _, g in groups if len(g) > 1))
        for pattern, group in groups:
            if gripper is not None and gripper not in group:
                group.update((gripper, column) for column in _gripper(header, spare, pattern))
        borrowed = {g[gripper] for _, g in groups if gripper in g and len(g) > 1}
        for pattern, group in groups:
            family = Family(pattern, [*map(group.get, range(count))], frozenset(words(pattern)))
            if not family.missing(settings) or (spellings is own and {*group.values()} - borrowed):
                families.append(family)

    named = {c for f in families for c in f.columns if len(f.missing(settings)) < count - 1}
    rest = [column for column in columns if column not in named]
    for pattern, group in _grouped(header, rest, [rf"0*{n}(?=\D*$)" for n in range(count + 2)], 0):
        if min(group) <= 1 and len(group) == max(group) - min(group) + 1:
            # Six numbered joints with a gripper beside them are seven, and another robot's.
            ordered = [group[n] for n in sorted(group)] + _gripper(header, rest, pattern)
            families += in_order(pattern, ordered, words(pattern), settings)
    return families


def in_order(
    pattern: str, columns: Sequence[int], around: Sequence[str], settings: Settings
) -> Iterator[Family]:
    """Yield columns as the joints in their order, if there is one for each, or each arm joint."""
    ordered: list[int | None] = list(columns)
    if len(ordered) == len(settings.joints) - 1 and settings.gripper_index is not None:
        ordered.insert(settings.gripper_index, None)
    if len(ordered) == len(settings.joints):
        yield Family(pattern, ordered, frozenset(around), by_order=True)


def pose_families(header: Sequence[str], columns: Iterable[int]) -> Iterator[Family]:
    """Yield the poses among `columns`, such as `x y z qx qy qz qw` or `action.ee.*`."""
    owners: dict[frozenset[str], dict[str, int]] = {}
    for column in columns:
        parts = [word for word in words(header[column]) if word not in (*UNIT_WORDS, "m")]
        axis = "".join(word for word in parts if word not in OWNER_WORDS)
        owners.setdefault(frozenset(parts) & OWNER_WORDS, {}).setdefault(axis, column)
    for owner, axes in owners.items():
        positions = ([prefix + axis for axis in "xyz"] for prefix in POSITIONS)
        position = next((names for names in positions if set(names) <= set(axes)), None)
        kind, rotation = next((r for r in ROTATIONS if set(r[1]) <= set(axes)), ("", []))
        if position and kind:
            found = [axes[name] for name in position + rotation]
            units = set(words(header[found[-1]])) & set(UNIT_WORDS)
            pattern = ", ".join(header[column] for column in found)
            yield Family(pattern, [*found], owner | units, rotation=kind)


def _grouped(
    header: Sequence[str], columns: Sequence[int], spellings: Sequence[str], unique_from: int
) -> list[tuple[str, dict[int, int]]]:
    """Return each pattern that surrounds some of `spellings`, with the column of each by index.

    A column that is there twice is refused once its group has `unique_from` members; never for 0.
    """
    expressions = [re.compile(rf"(?<!\d)(?:{spelling})(?!\d)") for spelling in spellings]
    groups: dict[tuple[str, ...], tuple[str, dict[int, int]]] = {}
    for column in columns:
        name = header[column].lower()
        if found := [(m, i) for i, e in enumerate(expressions) if (m := e.search(name))]:
            match, index = max(found, key=lambda pair: len(pair[0][0]))
            pattern = f"{name[: match.start()]}*{name[match.end() :]}"
            _, group = groups.setdefault(tuple(words(pattern)), (pattern, {}))
            if group.setdefault(index, column) != column and 0 < unique_from <= len(group):
                raise ValueError(f"it has two columns {header[column]!r}")
    return list(groups.values())


def _gripper(header: Sequence[str], columns: Iterable[int], pattern: str) -> list[int]:
    """Return the column that is as `gripper_jaw_joint` to `*_joint`, or `jaw` to `* (deg)`."""
    around = set(words(pattern)) - PLAIN_WORDS
    found = [
        column
        for column in columns
        if (own := set(words(header[column]))) & GRIPPER_WORDS
        and own - GRIPPER_WORDS - PLAIN_WORDS in (around, around - set(UNIT_WORDS))
    ]
    return found if len(found) == 1 else []


def _spelt(joint: str) -> str:
    """Return an expression for a joint's name, by which `gripper_joint` finds `gripper.pos`."""
    parts = words(joint) or [re.escape(joint)]
    parts = parts[:-1] if len(parts) > 1 and parts[-1] == "joint" else parts
    return r"(?<![a-z])" + r"[\W_]*".join(parts) + r"(?![a-z])"
