"""Jobs for two leaders, with arms that face each other: a handover, and two ways to carry."""

from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from benchmarks.jobs.bench import STEP, Prop
from benchmarks.jobs.kinds import OPEN, SHUT, some_conditions
from benchmarks.jobs.script import OutOfReachError, Place, Script, point
from benchmarks.physics.world import TABLE
from benchmarks.two_arms.desk import Base, Desk, governors, play
from benchmarks.two_arms.streams import as_measured

SETTLING = 1.5  # s
# The bare arms have completed a job if the prop ends this near to its place, and the governed
# ones if it ends at most this much further off.
NEAR, SLACK = 0.03, 0.02  # m
HALF_BAR = 0.007  # m, of its thickness
PIVOT = 0.0388  # m, from the base to the pan's axis

Scripts = tuple[Script, Script]


class Job(NamedTuple):
    """The second arm's distance, the prop, and where that is to end."""

    distance: float
    prop: Prop
    place: np.ndarray


def _in_step(scripts: Scripts) -> None:
    """Have the one that is done wait for the other."""
    length = max(len(script.asked) for script in scripts)
    for script in scripts:
        script.wait((length - len(script.asked)) * STEP)


def _at(x: float, y: float, height: float, pitch: float) -> Place:
    return Place(-np.arctan2(y, x - PIVOT), PIVOT + np.hypot(x - PIVOT, y), height, pitch)


def _move_together(scripts: Scripts, starts: list[Place], way: np.ndarray) -> list[Place]:
    """Move both hands by `way`, in the first arm's frame, as briskly as the slower arm can."""
    ends = []
    for start, sign in zip(starts, (1.0, -1.0), strict=True):
        x, y = PIVOT + (start.reach - PIVOT) * np.cos(start.pan), 0.0
        ends.append(_at(x + sign * way[0], y + sign * way[1], start.height + way[2], start.pitch))
    seconds = scripts[0].random.uniform(0.9, 1.4)
    for script, start, end in zip(scripts, starts, ends, strict=True):
        script.line(start, end, seconds)
    _in_step(scripts)
    return ends


def _bar(scripts: Scripts, length: float) -> tuple[Job, list[Place]]:
    """Both hands come level to the ends of a bar that someone holds out for a moment."""
    random = scripts[0].random
    grasp = Place(0.0, random.uniform(0.3, 0.36), random.uniform(0.09, 0.14), 0.0)
    distance = 2 * grasp.reach + length - 2 * random.uniform(0.02, 0.025)
    middle = np.array([distance / 2, 0.0, point(grasp)[2] + HALF_BAR + 0.002])
    size = length / 2, 0.012, HALF_BAR
    return Job(distance, Prop(middle, 0.0, size, random.uniform(0.02, 0.06)), middle), [grasp] * 2


def handover(scripts: Scripts) -> Job:
    """One arm holds out a short bar. The other takes it, with 5 to 30 mm between the fingertips."""
    giver, taker = scripts
    job, (grasp, _) = _bar(scripts, giver.random.uniform(0.055, 0.07))
    back = grasp.moved(reach=-0.07, height=-0.03)
    giver.start(grasp, 0.3)
    taker.start(back, OPEN)
    giver.grip(SHUT)
    _in_step(scripts)
    taker.line(back, grasp.moved(height=-0.01), seconds=giver.random.uniform(0.7, 1.2))
    taker.move(grasp, seconds=0.3)
    taker.grip(SHUT)
    _in_step(scripts)
    giver.grip(OPEN)
    giver.line(grasp, back)
    _in_step(scripts)
    taker.line(grasp, back)
    return job._replace(place=job.place + np.array([0.07, 0.0, -0.03]))


def carry(scripts: Scripts) -> Job:
    """Both grip a bar, raise it, and take it toward one of them."""
    random = scripts[0].random
    job, places = _bar(scripts, random.uniform(0.06, 0.18))
    for script, place in zip(scripts, places, strict=True):
        script.start(place, 0.3)
        script.grip(SHUT)
        script.wait(0.4)
    ways = np.array([(0.0, 0.0, 0.05), (random.choice([-1, 1]) * random.uniform(0.05, 0.09), 0, 0)])
    for way in ways:
        places = _move_together(scripts, places, way)
    return job._replace(place=job.place + ways.sum(axis=0))


def squeeze(scripts: Scripts) -> Job:
    """Both press their shut hands on a box, 10 to 18 mm too far, raise it and hold it."""
    random = scripts[0].random
    half, touch = random.uniform(0.025, 0.07), Place(0.0, random.uniform(0.3, 0.34), 0.065, 0.25)
    distance, deep = 2 * (touch.reach + half), touch.moved(reach=random.uniform(0.01, 0.018))
    for script in scripts:
        script.start(touch.moved(reach=-0.03), SHUT)
        script.line(touch.moved(reach=-0.03), deep, seconds=1.2)
        script.wait(0.5)
    _in_step(scripts)
    _move_together(scripts, [deep, deep], up := np.array([0.0, 0.0, 0.09]))
    middle, size = np.array([distance / 2, 0.0, TABLE + 0.04]), (half, 0.04, 0.04)
    prop = Prop(middle, 0.0, size, random.uniform(0.03, 0.12))
    return Job(distance, prop, middle + up)


KINDS: dict[str, Callable[[Scripts], Job]] = {k.__name__: k for k in (handover, carry, squeeze)}


class Verdict(NamedTuple):
    """How far each pair of arms left the prop from its place, in metres."""

    kind: str
    bare: float
    governed: float


def judge(seed: int) -> Verdict:
    """Play a seed's job on both pairs of arms."""
    random, kind = np.random.default_rng(seed), list(KINDS)[seed % len(KINDS)]
    first = some_conditions(random)
    conditions = [first, first._replace(zeros=some_conditions(random).zeros)]
    job = None
    while job is None:
        with suppress(OutOfReachError):
            scripts = Script(random, conditions[0], False), Script(random, conditions[1], False)
            job = KINDS[kind](scripts)
    scripts[0].wait(SETTLING)
    _in_step(scripts)
    asked, base = np.stack([s.asked for s in scripts], axis=1), Base(job.distance, 0.0, np.pi)
    bare, governed = (
        play(Desk(base, conditions, asked[0], job.prop), asked, first.rate, guards)[-1]
        for guards in ([], governors(as_measured(base, random)))
    )
    return Verdict(kind, *np.linalg.norm([bare - job.place, governed - job.place], axis=1).tolist())
