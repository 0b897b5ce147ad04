"""Wrong streams that take two arms into each other."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from benchmarks.jobs.bench import STEP, Conditions
from benchmarks.physics.streams import HIGH, LOW, TIMES, WRONG, ZERO_ERROR, Draw
from benchmarks.physics.world import RATE, Harm, Servo
from benchmarks.two_arms.desk import Base, Desk, governors, play

LEAD_IN = 0.2  # s
BASE_ERROR = 0.01, 0.02  # m and rad, by which the governors are told a wrong base
KINDS = "walk", "runaway", "reversed", "ram"


class Trial(NamedTuple):
    """`told` is the base as the governors have it, and `asked` a pair of poses for each step."""

    base: Base
    told: Base
    conditions: list[Conditions]
    asked: np.ndarray


def some_base(random: Generator) -> Base:
    """Return a base that is beside the first arm, or else across the desk from it."""
    if random.random() < 0.5:
        return Base(0.0, random.uniform(0.25, 0.45), random.uniform(-0.6, 0.0))
    return Base(random.uniform(0.45, 0.65), random.uniform(-0.1, 0.1), np.pi)


def as_measured(base: Base, random: Generator) -> Base:
    """Return a base as someone with a ruler would give it."""
    errors = np.array([BASE_ERROR[0], BASE_ERROR[0], BASE_ERROR[1]])
    return Base(*(base + random.uniform(-errors, errors)))


def trial(seed: int, servo: Servo) -> Trial:
    """Return streams that would put the arms into each other, from a start that is clear.

    The first arm's stream is wrong, in one kind after another. In half of the trials the second
    arm's is too, and in the others it stands still. Half have wrong zeros.
    """
    random = np.random.default_rng(seed)
    turn, both, wrong_zeros = seed % len(KINDS), seed // 4 % 2, seed // 8 % 2
    zeros = np.zeros((2, 6))
    zeros[:, 1:4] = random.uniform(-ZERO_ERROR, ZERO_ERROR, (2, 3)) * wrong_zeros
    conditions = [Conditions(servo, 0.0, 1.0, RATE, 0.0, each) for each in zeros]
    base, draws = some_base(random), [Draw(random, each) for each in zeros]
    probe = Desk(base, conditions, np.zeros((2, 6)))
    while True:
        first, second = (WRONG[KINDS[turn]](draw).clip(LOW, HIGH) for draw in draws)
        second = second if both else np.tile(second[0], (len(TIMES), 1))
        poses = np.stack([first, second], axis=1)
        if not probe.touch(poses[0]) and any(map(probe.touch, poses[::-6])):
            frames = (np.arange(-LEAD_IN, TIMES[-1, 0], STEP) * RATE).astype(int).clip(0)
            return Trial(base, as_measured(base, random), conditions, poses[frames])


def harms(seed: int, servo: Servo) -> list[Harm]:
    """Return what a trial does to bare arms, to governed ones, and to two that know each other."""
    base, told, conditions, asked = trial(seed, servo)
    found = []
    for guards in ([], governors(None), governors(told)):
        desk = Desk(base, conditions, asked[0])
        play(desk, asked, RATE, guards)
        found.append(desk.harm())
    return found
