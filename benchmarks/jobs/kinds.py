"""The kinds of job: what each asks of the arm, and how its result is measured."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from benchmarks.jobs.bench import Conditions, Prop, Sample, Slide
from benchmarks.jobs.script import OutOfReachError, Place, Script, point
from benchmarks.physics.streams import HIGH, LOW, ZERO_ERROR
from benchmarks.physics.world import TABLE, Servo

RATES = 10, 15, 20, 30, 30, 50, 60, 100, 200  # Hz
PROFILES = (3.7, 7.7), (5.2, 39.0)  # the ROS driver's and LeRobot's
LEADER_DEPTH, PLANNER_DEPTH = (0.020, 0.035), (0.005, 0.015)  # m, under the table
OPEN, SHUT = 0.8, -0.15  # rad
REST = (-0.2, -1.74, 1.5, 0.8, -0.2), (0.2, -1.6, 1.66, 1.15, 0.2)  # rad, least and most
# m, by which a place is asked beyond an obstacle for each N that it takes, at 1 N m/rad
COMPLIANCE = 0.1


class Measure(NamedTuple):
    """How far a run fell short in one respect.

    Attributes:
        name: What fell short, with the unit.
        shortfall: That, from all that was seen of a run.
        allowed: The most with which the bare arm has completed the job.
        slack: How much more than the bare arm's still ends as well.
    """

    name: str
    shortfall: Callable[[Sample], float]
    allowed: float
    slack: float


class Task(NamedTuple):
    """What a script is for. `load` gives the heights of what the arm carries, if anything."""

    measures: list[Measure]
    prop: Prop | None = None
    load: Callable[[Sample], np.ndarray] | None = None


def _depth(script: Script) -> float:
    return script.random.uniform(*(PLANNER_DEPTH if script.planner else LEADER_DEPTH))


def _spot(random: Generator, pitch: tuple[float, float] = (1.1, 1.55)) -> Place:
    """Return a place on the table."""
    return Place(random.uniform(-0.7, 0.7), random.uniform(0.19, 0.27), 0, random.uniform(*pitch))


def _aloft(random: Generator) -> Place:
    return Place(*random.uniform((-0.7, 0.24, 0.12, 0.0), (0.7, 0.34, 0.2, 0.6)))


def _rest(script: Script) -> np.ndarray:
    """Return a folded pose. As on a real leader, its links may press on each other."""
    return (script.random.uniform(*REST) - script.conditions.zeros[:-1]).clip(LOW[:-1], HIGH[:-1])


def _prop_height(seen: Sample) -> np.ndarray:
    return seen.prop[:, 2]


def _pick(script: Script, size: tuple[float, float, float], mass: float) -> tuple[Place, Prop]:
    """Take a box from the table with the fingertips on the table, and raise it."""
    spot = _spot(script.random, pitch=(1.5, 1.6))
    above, low = spot.moved(height=0.06), spot.moved(height=-_depth(script))
    script.start(above, OPEN)
    script.line(above, low, seconds=1.0)
    script.grip(SHUT)
    script.wait(0.2)
    script.line(low, above)
    middle = point(spot.moved(reach=size[0] + 0.012, height=size[2]))
    return above, Prop(middle, -spot.pan, size, mass)


def _pick_and_place(script: Script, size: tuple[float, float, float], mass: float) -> Task:
    above, prop = _pick(script, size, mass)
    there = above.moved(pan=-np.sign(above.pan) * script.random.uniform(0.5, 0.9))
    low = there._replace(height=-_depth(script))
    script.move(there)
    script.line(there, low)
    script.grip(OPEN)
    script.line(low, there)
    target = point(there.moved(reach=size[0])._replace(height=size[2]))
    measures = [
        Measure("mm not lifted", lambda s: 30 - min(30, 1e3 * np.ptp(s.prop[:, 2])), 10, 10),
        Measure("mm from its place", lambda s: 1e3 * np.linalg.norm(s.prop[-1] - target), 35, 15),
    ]
    return Task(measures, prop, _prop_height)


def block(script: Script) -> Task:
    """Pick a block, carry it, put it down and let go."""
    half = script.random.uniform(0.01, 0.015)
    return _pick_and_place(script, (half, half, half), script.random.uniform(0.02, 0.15))


def card(script: Script) -> Task:
    """The same with a card that lies flat, which only fingertips on the table can pinch."""
    size = script.random.uniform(0.01, 0.014), 0.025, script.random.uniform(0.002, 0.003)
    return _pick_and_place(script, size, 0.01)


def press(script: Script) -> Task:
    """Press on the table, then leave for a pose in the air or go straight to rest."""
    random = script.random
    spot = _spot(random, pitch=(1.0, 1.6))
    above = spot.moved(height=0.05)
    script.start(above, 0.2)
    script.line(above, spot.moved(height=-_depth(script)))
    script.wait(random.uniform(0.4, 2.5))
    script.move_joints(_rest(script) if random.random() < 0.5 else script.aim(_aloft(random)))
    return Task([Measure("touches missed", lambda s: float(not s.on_table.any()), 0, 0)])


def _slide_along(script: Script, corners: list[Place], seconds: float) -> None:
    """Come down on the first corner, go round the others on the table, and rise."""
    depth = _depth(script)
    way = [corner.moved(height=-depth) for corner in corners]
    way = [corners[0].moved(height=0.04), *way, corners[-1].moved(height=0.04)]
    script.start(way[0], 0.0)
    for start, end in pairwise(way):
        script.line(start, end, seconds if start.height == end.height else 0.8)


def _stroke(name: str, start: Place, end: Place) -> Measure:
    """Measure how much of the way between two places the fingertip spans on the table."""
    way = point(end) - point(start)

    def missed(seen: Sample) -> float:
        shares = seen.fingertip[seen.on_table] @ way / (way @ way)
        return 100 * max(0.0, 1 - np.ptp(shares)) if len(shares) else 100.0

    return Measure(f"% of the {name} missed", missed, 50, 20)


def wipe(script: Script) -> Task:
    """Wipe across the table and back."""
    spot, half = _spot(script.random), script.random.uniform(0.3, 0.45)
    left, right = spot.moved(pan=-half), spot.moved(pan=half)
    _slide_along(script, [left, right, left], script.random.uniform(1.0, 2.0))
    return Task([_stroke("stroke", left, right)])


def draw(script: Script) -> Task:
    """Draw a box, with strokes toward the base and away from it."""
    far = _spot(script.random).moved(reach=0.02)
    near, pan = far.moved(reach=-0.06), script.random.choice([-0.45, 0.45])
    corners = [far, near, near.moved(pan), far.moved(pan), far]
    _slide_along(script, corners, script.random.uniform(0.8, 1.2))
    depth = _stroke("depth", near.moved(pan / 2), far.moved(pan / 2))
    return Task([_stroke("width", near, near.moved(pan)), depth])


def _beyond(script: Script, force: float) -> float:
    """Return how far past a thing's end to ask: as far as usual, or as its force needs."""
    return max(_depth(script), COMPLIANCE * force / script.conditions.servo.stiffness)


def _pushed(prop: Prop, allowed: float) -> Measure:
    def short(seen: Sample) -> float:
        moved = np.linalg.norm(seen.prop - prop.position, axis=1).max()
        return 1e3 * max(0.0, prop.slide.travel - moved)

    return Measure("mm not pushed", short, allowed, allowed)


def button(script: Script) -> Task:
    """Press a sprung button of 1 to 4 N home, and let it go."""
    random = script.random
    top = _spot(random).moved(height=random.uniform(0.015, 0.04))
    slide = Slide((0, 0, -1), travel=0.004, spring=random.uniform(1, 4))
    above, low = top.moved(height=0.04), top.moved(height=-0.004 - _beyond(script, slide.spring))
    script.start(above, 0.0)
    script.line(above, low)
    script.wait(random.uniform(0.3, 1.0))
    script.line(low, above)
    prop = Prop(point(top.moved(height=-0.005)), -top.pan, (0.025, 0.025, 0.005), 0.01, slide)
    return Task([_pushed(prop, 0.5)], prop)


def drawer(script: Script) -> Task:
    """Push a drawer shut against 1 to 4 N of friction, and draw back."""
    random = script.random
    front = Place(*random.uniform((-0.7, 0.26, 0.05, 0.3), (0.7, 0.29, 0.09, 0.8)))
    slide = Slide((1, 0, 0), travel=random.uniform(0.04, 0.06), friction=random.uniform(1, 4))
    before = front.moved(reach=-0.03)
    shut = front.moved(reach=slide.travel + _beyond(script, slide.friction / 2))
    script.start(before, 0.0)
    script.line(before, shut, seconds=random.uniform(1.0, 2.0))
    script.wait(0.4)
    script.line(shut, before)
    prop = Prop(point(front.moved(reach=0.02)), -front.pan, (0.02, 0.05, 0.045), 0.2, slide)
    return Task([_pushed(prop, 5)], prop)


def _raised(script: Script, place: Place, load: Callable[[Sample], np.ndarray]) -> Measure:
    """Raise the load to a place, and measure how far under it the load ends."""
    script.move(place, seconds=1.2)
    return Measure("mm too low", lambda s: 1e3 * (place.height + TABLE - load(s)[-1]), 130, 20)


def lift(script: Script) -> Task:
    """Pick 100 to 500 g from the table, hold it, and raise it further."""
    random = script.random
    above, prop = _pick(script, (0.015, 0.015, 0.015), random.uniform(0.1, 0.5))
    script.move(above._replace(height=0.13, pitch=0.9))
    script.wait(random.uniform(1.0, 3.0))
    top = above._replace(height=random.uniform(0.2, 0.26), pitch=0.3)
    return Task([_raised(script, top, _prop_height)], prop, _prop_height)


def handed(script: Script) -> Task:
    """Be handed 100 to 500 g, hold it, tighten the grip, and raise it."""
    random = script.random
    there = _aloft(random).moved(height=0.03)
    script.start(there.moved(pan=0.2), 0.3)
    script.move(there)
    script.hand_over(random.uniform(0.1, 0.5), random.uniform(0.3, 0.8))
    script.wait(random.uniform(1.0, 3.0))
    script.grip(0.1, seconds=0.4)

    def height(seen: Sample) -> np.ndarray:
        return seen.fingertip[:, 2]

    return Task([_raised(script, there.moved(reach=-0.03, height=0.1), height)], load=height)


def fold(script: Script) -> Task:
    """Fold to rest, lie there, and get up again."""
    random, rest = script.random, _rest(script)
    script.start(_aloft(random), random.uniform(0.0, 0.5))
    script.move_joints(rest)
    script.wait(random.uniform(1.0, 2.5))
    script.move(_aloft(random))

    def away(seen: Sample) -> float:
        return abs(seen.joints[:, :-1] - rest).max(axis=1).min()

    return Task([Measure("rad from rest", away, 0.25, 0.1)])


KINDS = {
    kind.__name__: kind
    for kind in (block, card, press, wipe, draw, button, drawer, lift, handed, fold)
}


class Job(NamedTuple):
    """All that a seed decides."""

    script: Script
    task: Task


def kind_of(seed: int) -> str:
    """Return a seed's kind. The kinds take turns."""
    return list(KINDS)[seed % len(KINDS)]


def source_of(seed: int) -> str:
    """Return who commands a seed's job. That changes with each round of the kinds."""
    return "planner" if seed // len(KINDS) % 2 else "leader"


def some_conditions(random: Generator) -> Conditions:
    """Return one owner's arm."""
    zeros = np.zeros(6)
    if random.random() < 0.5:
        zeros[1:4] = random.uniform(-ZERO_ERROR, ZERO_ERROR, 3)
    return Conditions(
        Servo(*PROFILES[random.integers(2)], stiffness=6 * 6 ** random.random()),
        gear_friction=random.uniform(0.15, 0.4),
        friction=random.uniform(0.3, 0.8),
        rate=int(random.choice(RATES)),
        latency=random.uniform(0.005, 0.06),
        zeros=zeros,
    )


def job(seed: int) -> Job:
    """Return a seed's job. One with a pose outside the joint limits is drawn again."""
    random = np.random.default_rng(seed)
    new_script = partial(Script, random, some_conditions(random), source_of(seed) == "planner")
    while True:
        with suppress(OutOfReachError):
            script = new_script()
            return Job(script, KINDS[kind_of(seed)](script))
