"""Trials of a guard: a clean stretch of a recording, played with a fault and without.

The simulated follower is the arm in both, since a recorded one cannot answer a fault.
"""

import math
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, takewhile
from random import Random
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from so101_governor.core.config import Config
from so101_governor.core.decision import Band, Reason, State
from so101_governor.core.governor import Governor
from so101_governor.model.servo import ROS_DRIVER, Servo, SimulatedArm
from so101_governor.offline.readers.recording import Kind, Message
from so101_governor.offline.replay.faults import Fault, Scene
from so101_governor.offline.replay.player import Step, play

LEAD_IN = 0.5  # s before the onset, in which the governor engages and the arm gets going
CLIP_TIME = 3.5  # s: the lead-in, the longest fault, and a second to recover
SAMPLE_PERIOD = 0.01  # s, at which the two arms are compared
# After a clip its last command is repeated this long, in which the arm may still come back.
PATIENCE = 5.0  # s
BACK = 0.1  # rad from where the command is without the fault
ROUNDING = 1e-9  # s


class Clip(NamedTuple):
    """A stretch of commands that the governor accepted.

    Attributes:
        start: Its episode and the arm's first position.
        frames: Their times count from the first of them.
    """

    start: list[Message]
    frames: list[Message]


class Outcome(NamedTuple):
    """One trial.

    Attributes:
        frames: How many the fault made or changed.
        reasons: For those of them that were rejected.
        met: Whether the first of them was rejected.
        stray: The furthest that a joint of the arm went, in radians, outside the range in which it
            had been, or been sent, since the onset without the fault. Holding is not straying.
        behind: The furthest that it was from where it would have been, for whatever reason.
        back_after: The seconds from the fault's end until its command is within `BACK` of the
            usual one again; infinite if that takes an operator.
        broken: The promise that the output broke, or "".
    """

    frames: int
    reasons: Counter[Reason]
    met: bool
    stray: float
    behind: float
    back_after: float
    broken: str


def choose_clips(steps: Iterable[Step], count: int, random: Random) -> list[Clip]:
    """Return `count` clips from all over a replay, or fewer if it has few, in bounded memory."""
    chosen: list[Clip] = []
    for seen, clip in enumerate(_clips(steps)):
        if seen < count:
            chosen.append(clip)
        elif (place := random.randrange(seen + 1)) < count:
            chosen[place] = clip
    return chosen


class Trial:
    """A clip, played once without a fault. `make_governor` can put another guard on trial."""

    def __init__(
        self,
        clip: Clip,
        config: Config,
        make_governor: Callable[[Config], Governor] = Governor,
        servo: Servo = ROS_DRIVER,
    ) -> None:
        self.clip, self._make_governor, self._servo = clip, make_governor, servo
        self._config = replace(config, settings=replace(config.settings, shadow=False))
        self._onset = next(i for i, frame in enumerate(clip.frames) if frame.time >= LEAD_IN)
        self._times = np.arange(clip.frames[self._onset - 1].time, CLIP_TIME, SAMPLE_PERIOD)
        steps, afterwards = self._play(clip.frames)
        self._usual = goals = self._motion(steps)
        self._sent = _moves([*steps, *afterwards])
        self._sent_at = np.array([step.time for step in self._sent])
        if self._sent:
            goals = np.array([self._usual_command(time) for time in self._times])
        self._highest = np.maximum.accumulate(np.maximum(self._usual, goals))
        self._lowest = np.minimum.accumulate(np.minimum(self._usual, goals))

    def run(self, fault: Fault, random: Random) -> Outcome:
        """Play the clip with a fault, and compare."""
        before, rest = self.clip.frames[: self._onset], self.clip.frames[self._onset :]
        faulty, clean = fault.apply(Scene(rest, self._config.settings, random))
        steps, afterwards = self._play(sorted([*before, *faulty, *clean], key=lambda f: f.time))
        made = set(map(id, faulty))
        answers = [step.decision.reason for step in steps if id(step.message) in made]
        arm = self._motion(steps)
        over = (clean or faulty)[0].time
        later = (step for step in chain(steps, afterwards) if step.time >= over)
        return Outcome(
            frames=len(faulty),
            reasons=Counter(filter(None, answers)),
            met=any(answers[:1]),
            stray=max(0.0, float((arm - self._highest).max()), float((self._lowest - arm).max())),
            behind=float(np.abs(arm - self._usual).max()),
            back_after=next((step.time - over for step in later if self._is_back(step)), math.inf),
            broken=_broken_promise(steps, self._config),
        )

    def _usual_command(self, time: float) -> Sequence[float]:
        latest = max(int(np.searchsorted(self._sent_at, time, side="right")) - 1, 0)
        return self._sent[latest].decision.positions or ()

    def _is_back(self, step: Step) -> bool:
        command = step.decision.positions if self._sent else None
        return bool(command and np.allclose(command, self._usual_command(step.time), 0.0, BACK))

    def _play(self, frames: list[Message]) -> tuple[list[Step], Iterator[Step]]:
        """Return the steps for `frames`, and those for the last frame held, played on demand."""
        messages = chain(self.clip.start, frames, _held(frames, frames[-1].time + PATIENCE))
        steps = play(messages, self._config, True, self._make_governor, self._servo)
        return list(takewhile(lambda step: step.time <= frames[-1].time, steps)), steps

    def _motion(self, steps: list[Step]) -> NDArray[np.float64]:
        """Return where the outputs of `steps` take the arm, from the onset on."""
        arm = SimulatedArm(self.clip.start[1].values, 0.0, self._servo)
        for step in steps:
            if step.decision.positions is not None:
                arm.command(step.decision.positions, step.time)
        return np.array([arm.advance(time) for time in self._times.tolist()])


def _clips(steps: Iterable[Step]) -> Iterator[Clip]:
    """Yield stretches of one source, half a second apart, with no rejection, pause or engage.

    If none is long enough, the longest is made so by holding its last command.
    """
    run: deque[Step] = deque()
    clock = 0.0
    longest: tuple[list[Step], float] | None = [], 0.0
    for step in steps:
        message, decision = step.message, step.decision
        if message and message.kind is Kind.EPISODE:
            clock = message.stamp
            run.clear()
        if message is None or decision.band is None or message.kind is Kind.GRIPPER:
            continue
        last = run[-1] if run else step
        if step.time - last.time > LEAD_IN or decision.source is not last.decision.source:
            run.clear()
        if decision.band is Band.REJECTED or decision.state is State.ENGAGING:
            run.clear()
            continue
        run.append(step)
        if longest and len(run) > len(longest[0]):
            longest = list(run), clock
        if step.time - (begin := run[0].time) >= CLIP_TIME:
            longest = None
            yield _clip(run, clock)
            while run[0].time < begin + LEAD_IN:
                run.popleft()
    if longest and longest[0] and longest[0][-1].time - longest[0][0].time >= LEAD_IN:
        yield _clip(*longest)


def _clip(run: Sequence[Step], clock: float) -> Clip:
    first = run[0]
    frames = [step.message._replace(time=step.time - first.time) for step in run if step.message]
    episode = Message(Kind.EPISODE, 0.0, stamp=clock + first.time)
    arm = Message(Kind.FEEDBACK, 0.0, first.decision.positions or first.measured or ())
    return Clip([episode, arm], [*frames, *_held(frames, CLIP_TIME)])


def _held(frames: Sequence[Message], until: float) -> Iterator[Message]:
    """Yield the last of `frames` again and again, at their rate."""
    last = frames[-1]
    period = last.time / (len(frames) - 1)
    while last.time < until:
        last = last._replace(time=last.time + period, stamp=last.stamp and last.stamp + period)
        yield last


def _moves(steps: Iterable[Step]) -> list[Step]:
    return [step for step in steps if step.decision.positions is not None]


def _broken_promise(steps: list[Step], config: Config) -> str:
    """Check the promises that show in the output alone."""
    settings = config.settings
    moves = _moves(steps)
    if any(step.decision.band is Band.REJECTED for step in moves):
        return "a rejected frame moved the arm"
    # An engage and a back-off go back toward the measured arm at any speed, and start a new run.
    runs = np.cumsum([bool(d.events) and d.state is not State.FOLLOWING for _, _, d, _ in moves])
    rows = np.array([(step.time, *(step.decision.positions or ())) for step in moves])
    for run in np.unique(runs):
        times, *paths = rows[runs == run].T
        if config.links:
            poses = rows[runs == run, 1:].tolist()
            way = np.cumsum([0.0, *map(config.links.travel, poses, poses[1:])])
            if _overdrawn(way / settings.max_linear_velocity - times, settings.max_dt):
                return f"the links moved faster than {settings.max_linear_velocity:g} m/s"
        for path, (name, joint) in zip(paths, settings.joint.items(), strict=True):
            for ahead, limit in ((path, joint.max_position), (-path, -joint.min_position)):
                if (ahead[1:] > np.maximum(ahead[:-1], limit)).any():
                    return f"{name} left its position limits"
                if _overdrawn(ahead / joint.max_velocity - times, settings.max_dt):
                    return f"{name} moved faster than {joint.max_velocity:g} rad/s"
    return ""


def _overdrawn(spent: NDArray[np.float64], budget: float) -> bool:
    """Whether motion ever took `budget` seconds less than it may. `spent` is the running sum."""
    return bool((spent - np.minimum.accumulate(spent) > budget + ROUNDING).any())
