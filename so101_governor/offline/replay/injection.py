"""Trials of a guard: a clean stretch of a recording, played with a fault and without.

The simulated follower is the arm in both, since a recorded one cannot answer a fault.
"""

from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from random import Random
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from so101_governor.core.config import Config
from so101_governor.core.decision import Band, Reason, State
from so101_governor.model.servo import Servo, SimulatedArm
from so101_governor.model.source import FileError
from so101_governor.offline.readers.recording import Kind, Message, Recording
from so101_governor.offline.replay.faults import FAULTS, Fault, Injection, Scene
from so101_governor.offline.replay.player import GOVERNOR, MakeGovernor, Step, play

TRIALS = 5  # of each fault
LEAD_IN = 0.5  # s before the onset, in which the governor engages and the arm gets going
CLIP_TIME = 3.5  # s: the lead-in, the longest fault, and a second to recover
SAMPLE_PERIOD = 0.01  # s, at which the two arms are compared
BOUNDED, FOLLOWED, BROKEN = "within the promises", "FOLLOWED", "PROMISE BROKEN"


class Clip(NamedTuple):
    """A stretch of commands that the governor accepted."""

    start: list[Message]  # its episode, and the arm's first position
    frames: list[Message]  # timed from the first of them


class Outcome(NamedTuple):
    """One trial."""

    answers: list[Reason | None]  # to each frame that the fault made or changed
    # The furthest that a joint went outside the range in which it had been, or been sent, since
    # the onset without the fault. So holding still is not straying.
    stray: float  # rad
    broken: str  # the promise that the output broke, or ""


def inject(recording: Recording, steps: Iterable[Step], seed: int) -> Iterator[dict[str, Any]]:
    """Take the clips from `steps`, a replay of `recording`, and yield a result for each fault."""
    clips = choose_clips(steps, TRIALS, Random(seed))
    if not clips:
        lack = f"--inject needs {LEAD_IN:g} s of commands in a row that the governor follows"
        raise FileError(recording.path, f"{lack}; a plain replay shows why it has none")
    trials = [Trial(clip, recording.config, GOVERNOR, recording.servo) for clip in clips]
    stamped = [trial for trial in trials if all(frame.stamp > 0.0 for frame in trial.clip.frames)]
    for fault in FAULTS:
        random = Random(f"{seed} {fault.name}")
        outcomes = [t.run(fault, random) for t in (stamped if fault.needs_stamps else trials)]
        answers = [answer for outcome in outcomes for answer in outcome.answers]
        yield {
            "arm": recording.arm,
            "fault": fault.name,
            "description": fault.description,
            "trials": len(outcomes),
            "frames": len(answers),
            "reasons": dict(Counter(map(str, filter(None, answers))).most_common()),
            "moved": round(max((outcome.stray for outcome in outcomes), default=0.0), 4),
            "verdict": _verdict(fault, outcomes) if outcomes else "skipped: no stamps",
        }


def _verdict(fault: Fault, outcomes: Sequence[Outcome]) -> str:
    answers = {answer for outcome in outcomes for answer in outcome.answers}
    if broken := max(outcome.broken for outcome in outcomes):
        return f"{BROKEN}: {broken}"
    if fault.reasons and not all(outcome.answers[0] for outcome in outcomes):
        return FOLLOWED
    if not fault.reasons or None in answers:  # it lasted, and was taken for a new target
        return BOUNDED
    return "refused" if answers <= set(fault.reasons) else "refused, for another reason"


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
        self, clip: Clip, config: Config, make_governor: MakeGovernor, servo: Servo
    ) -> None:
        self.clip, self._make_governor, self._servo = clip, make_governor, servo
        self._config = replace(config, settings=replace(config.settings, shadow=False))
        self._onset = next(i for i, frame in enumerate(clip.frames) if frame.time >= LEAD_IN)
        self._times = np.arange(clip.frames[self._onset - 1].time, CLIP_TIME, SAMPLE_PERIOD)
        moves = _moves(self.play(clip.frames))
        self.usual = goals = self.motion(moves)
        if moves:
            latest = np.searchsorted([step.time for step in moves], self._times, side="right") - 1
            goals = np.array([moves[max(i, 0)].decision.positions for i in latest])
        self._highest = np.maximum.accumulate(np.maximum(self.usual, goals))
        self._lowest = np.minimum.accumulate(np.minimum(self.usual, goals))

    def run(self, fault: Fault, random: Random) -> Outcome:
        """Play the clip with a fault, and compare."""
        frames, (faulty, _) = self.strike(fault, random)
        steps, made = self.play(frames), set(map(id, faulty))
        answers = [step.decision.reason for step in steps if id(step.message) in made]
        arm = self.motion(steps)
        stray = max(0.0, float((arm - self._highest).max()), float((self._lowest - arm).max()))
        return Outcome(answers, stray, _broken_promise(_moves(steps), self._config))

    def strike(self, fault: Fault, random: Random) -> tuple[list[Message], Injection]:
        """Return the frames that arrive under a fault, and its part in them."""
        before, rest = self.clip.frames[: self._onset], self.clip.frames[self._onset :]
        made = fault.apply(Scene(rest, self._config.settings, random))
        return sorted([*before, *made.faulty, *made.clean], key=lambda frame: frame.time), made

    def play(self, frames: list[Message]) -> list[Step]:
        """Return the guard's steps for `frames`."""
        messages = [*self.clip.start, *frames]
        return list(play(messages, self._config, True, self._make_governor, self._servo))

    def motion(self, steps: list[Step]) -> NDArray[np.float64]:
        """Return where the outputs of `steps` take the arm, from the onset on."""
        arm = SimulatedArm(self.clip.start[1].values, 0.0, self._servo)
        for step in _moves(steps):
            arm.command(step.decision.positions or (), step.time)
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
    return Clip([episode, arm], [*frames, *held(frames, CLIP_TIME)])


def held(frames: Sequence[Message], until: float) -> Iterator[Message]:
    """Yield the last of `frames` again and again, at their rate."""
    last = frames[-1]
    period = last.time / (len(frames) - 1)
    while last.time < until:
        last = last._replace(time=last.time + period, stamp=last.stamp and last.stamp + period)
        yield last


def _moves(steps: Iterable[Step]) -> list[Step]:
    return [step for step in steps if step.decision.positions is not None]


def _broken_promise(moves: list[Step], config: Config) -> str:
    """Check the promises that show in the output alone."""
    settings = config.settings
    if any(step.decision.band is Band.REJECTED for step in moves):
        return "a rejected frame moved the arm"
    # An engage and a back-off go back toward the measured arm at any speed, and start a new run.
    runs = np.cumsum([bool(d.events) and d.state is not State.FOLLOWING for _, _, d, *_ in moves])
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
    return bool((spent - np.minimum.accumulate(spent) > budget + 1e-9).any())
