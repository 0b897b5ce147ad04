"""Finds a second arm's base from a recording in which the two tools touch at a few places."""

import cmath
import math
from collections.abc import Iterator, Sequence
from itertools import combinations
from statistics import fmean

from so101_governor.core.geometry import Vector
from so101_governor.core.settings import OtherArmSettings
from so101_governor.model.source import FileError
from so101_governor.offline.readers.recording import Kind, Message, Recording, is_plausible

STILL, HOLD_TIME = 0.005, 0.7  # m and s, for which both tools keep to one place
APART = 0.05  # m, between two places
AGREEMENT = 0.025  # m, by which wrong zeros may keep two tools apart that touch
LEAST, MOST = 3, 40  # places

Touch = tuple[Vector, Vector]  # each tool, in the frame of its own base


def locate(arm: Recording) -> tuple[OtherArmSettings, list[float]]:
    """Return the base that most pauses agree on, and how far off each of those is, in metres.

    Raises:
        FileError: If too few agree. Pauses with the tools apart, as at rest, do no harm.
    """
    places: list[Touch] = []
    for touch in _pauses(arm):
        if len(places) < MOST and all(math.dist(touch[0], seen) > APART for seen, _ in places):
            places.append(touch)
    agreeing = (
        [touch for touch in places if _error(base, touch) <= AGREEMENT]
        for base in map(_fit, combinations(places, 2))
    )
    if len(best := max(agreeing, key=len, default=[])) < LEAST:
        raise FileError(
            arm.path,
            f"the arms pause at {len(places)} places, and under {LEAST} of those agree on a base;"
            f" hold the fingertips together for a second, at {LEAST + 2} places 10 cm apart",
        )
    return (base := _fit(best)), [_error(base, touch) for touch in best]


def _pauses(arm: Recording) -> Iterator[Touch]:
    kinematics, settings = arm.config.kinematics, arm.config.settings
    if kinematics is None:
        raise FileError(arm.path, f"its arms have no model in space: {arm.config.no_kinematics}")
    ours = [Kind.FEEDBACK] if arm.measured else [Kind.JOINT, Kind.ARRAY]
    other: Message | None = None
    stood: Touch | None = None
    since = 0.0
    for message in arm.messages():
        if message.kind is Kind.EPISODE:
            other = stood = None
        elif is_plausible(message.values, settings) and message.kind is Kind.OTHER_ARM:
            other = message
        elif is_plausible(message.values, settings) and message.kind in ours and other:
            a, b = (kinematics.tool_pose(each.values).position for each in (message, other))
            if not stood or max(map(math.dist, stood, (a, b))) > STILL:
                stood, since = (a, b), message.time
            elif message.time - since >= HOLD_TIME:
                since = math.inf
                yield a, b


def _fit(touches: Sequence[Touch]) -> OtherArmSettings:
    """Return the least-squares base. Points of the table's plane are complex numbers."""
    ours, theirs = ([complex(x, y) for x, y, _ in side] for side in zip(*touches, strict=True))
    here, there = sum(ours) / len(ours), sum(theirs) / len(theirs)
    pairs = zip(ours, theirs, strict=True)
    yaw = cmath.phase(sum((a - here) * (b - there).conjugate() for a, b in pairs))
    origin, height = here - there * cmath.rect(1.0, yaw), fmean(a[2] - b[2] for a, b in touches)
    return OtherArmSettings(*(round(v, 4) + 0.0 for v in (origin.real, origin.imag, height, yaw)))


def _error(base: OtherArmSettings, touch: Touch) -> float:
    ours, (x, y, z) = touch
    place = complex(base.x, base.y) + complex(x, y) * cmath.rect(1.0, base.yaw)
    return math.dist(ours, (place.real, place.imag, base.z + z))
