"""From a message's names and numbers to a joint vector that is safe to compute with."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence

from so101_governor.core.decision import Reason, Rejection
from so101_governor.core.settings import JointSettings

# Parked arms and honest leaders stray a little past a limit. Half a turn past it is another unit.
RANGE_MARGIN = math.pi  # rad
FULL_TURN = 360.0  # degrees
# A reading that is a whole turn from the last, to within this, is an encoder that has wrapped.
SAME_ANGLE = 0.7  # rad

Convert = Callable[[Sequence[float]], list[float]]
Joints = Mapping[str, JointSettings]


def unwrapped(position: float, near: float, joint: JointSettings) -> float:
    """Return `position`, or the same angle on the turn of `near` if it has wrapped from there."""
    if not (abs(position) <= math.tau and abs(position - near) > math.pi):
        return position
    same = near + math.remainder(position - near, math.tau)
    low, high = plausible(joint)
    return same if low <= same <= high and abs(same - near) <= SAME_ANGLE else position


def check_finite(names: Iterable[str], values: Iterable[float], prefix: str = "") -> None:
    """Raise `Rejection` for the first value that is NaN or infinite."""
    for name, value in zip(names, values, strict=True):
        if not math.isfinite(value):
            raise Rejection(Reason.NON_FINITE, f"{prefix}{name} is {value}; fix the source")


def plausible(joint: JointSettings) -> tuple[float, float]:
    """Return the range outside which a position must be in another unit."""
    return joint.min_position - RANGE_MARGIN, joint.max_position + RANGE_MARGIN


class Decoder:
    """Picks the joints out of a message, takes them to joint space, and checks them.

    `names` are what the message calls them, and `remedy` says what to do about the wrong units.
    """

    def __init__(
        self, joints: Joints, names: Sequence[str], convert: Convert | None, remedy: str
    ) -> None:
        self._joints, self._ranges = joints, list(map(plausible, joints.values()))
        self._wanted, self._convert, self._remedy = names, convert, remedy
        self._layout: list[str] | None = None  # the last message's names, and our places in them
        self._places: list[int] = []

    def by_name(
        self, names: Sequence[str], values: Sequence[float], near: Sequence[float] = ()
    ) -> list[float]:
        """Decode a message with names, in any order and with any others, on the turns of `near`."""
        if len(values) != len(names):
            raise Rejection(
                Reason.MALFORMED,
                f"the message has {len(names)} names and {len(values)} positions;"
                " give one position for each name",
            )
        if (layout := list(names)) != self._layout:
            self._places, self._layout = self._find(layout), layout
        return self._checked([float(values[place]) for place in self._places], near)

    def in_order(self, values: Sequence[float], near: Sequence[float] = ()) -> list[float]:
        """Decode a message that has one value for each joint, in their order."""
        if len(values) != len(self._wanted):
            raise Rejection(
                Reason.MALFORMED,
                f"the array has {len(values)} values; give {len(self._wanted)}, for "
                + ", ".join(self._joints),
            )
        return self._checked(list(map(float, values)), near)

    def _find(self, names: list[str]) -> list[int]:
        if missing := [name for name in self._wanted if name not in names]:
            raise Rejection(
                Reason.MALFORMED,
                f"the message lacks {', '.join(missing)}; it has {', '.join(names) or 'no names'}."
                " Send every joint, or change the parameters that name them",
            )
        if repeated := [name for name in self._wanted if names.count(name) > 1]:
            raise Rejection(
                Reason.MALFORMED, f"the message repeats {', '.join(repeated)}; name each joint once"
            )
        return [names.index(name) for name in self._wanted]

    def _checked(self, raw: list[float], near: Sequence[float]) -> list[float]:
        positions = self._convert(raw) if self._convert else raw
        if near and math.dist(positions, near) > math.pi:
            positions = list(map(unwrapped, positions, near, self._joints.values()))
        for i, (low, high) in enumerate(self._ranges):
            if not low <= positions[i] <= high:
                raise self._implausible(raw, i, positions[i])
        return positions

    def _implausible(self, raw: list[float], index: int, position: float) -> Rejection:
        check_finite(self._joints, raw)
        name, joint = list(self._joints.items())[index]
        likely = "ticks" if max(map(abs, raw)) > FULL_TURN else "degrees or normalised values"
        return Rejection(
            Reason.OUT_OF_RANGE,
            f"{name} is {position:.6g} rad, far outside its limits of {joint.min_position:.3f} to"
            f" {joint.max_position:.3f}. The numbers look like {likely}; {self._remedy}",
        )
