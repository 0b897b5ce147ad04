"""Plays a job to the simulated arm, bare or through the governor's library."""

from typing import NamedTuple

import numpy as np

from benchmarks.jobs.bench import JOINTS, STEP, Bench, Sample
from benchmarks.jobs.kinds import Job
from so101_governor import Decision, Governor

# In steps: a planner's setpoints and the ticks of a move, the other ticks, and the samples.
TICK, IDLE_TICK, LOOK = 2, 20, 4
PATIENCE = 3.0  # s, for which a planner waits for a goal that is late
CLOCK_START = 100.0  # s


class Moment(NamedTuple):
    """One sample of a run. The clamps and messages are those since the one before."""

    time: float
    script_time: float
    asked: np.ndarray
    sent: np.ndarray
    seen: Sample
    state: str
    clamps: set[str]
    messages: list[str]


class Run:
    """One arm doing one job.

    A leader keeps to its script whatever the arm does. A planner sends no goal before the last one
    is over, so its script waits, and `late` is the longest such wait in seconds.
    """

    def __init__(self, job: Job, governor: Governor | None = None) -> None:
        self._script, self._governor = job.script, governor
        self._sent = self._script.asked[0]
        self._bench = Bench(self._script.conditions, self._sent, job.task.prop)
        self._steps = self._script_steps = self._frames = 0
        self._clamps: set[str] = set()
        self._messages: list[str] = []
        self.moments: list[Moment] = []
        self.late = 0.0

    def play(self) -> None:
        """Go through the script."""
        script = self._script
        ends = {goal.end for goal in script.goals.values()}
        for i, asked in enumerate(script.asked):
            if i in script.handed:
                self._bench.carry(script.handed[i])
            if self._governor and (goal := script.goals.get(i)):
                self._obey(self._governor.trajectory_command(goal.names, goal.points, 0, self._now))
            self._step(asked)
            if self._governor and i in ends:
                self._await_goal(asked)
            self._script_steps += 1

    def settle(self, seconds: float) -> None:
        """Go on asking for the script's last pose."""
        for _ in range(round(seconds / STEP)):
            self._step(self._script.asked[-1])
            self._script_steps += 1

    def seen(self) -> Sample:
        """Return all the samples, as arrays."""
        return Sample(*map(np.array, zip(*(m.seen for m in self.moments), strict=True)))

    def errors(self) -> np.ndarray:
        """Return how far each joint is from what is asked of it."""
        return abs(self.moments[-1].seen.joints - self.moments[-1].asked)

    @property
    def _now(self) -> float:
        return CLOCK_START + self._steps * STEP

    def _await_goal(self, asked: np.ndarray) -> None:
        due = self._now
        while self._governor.moving and self._now < due + PATIENCE:
            self._step(asked)
        self.late = max(self.late, self._now - due)

    def _step(self, asked: np.ndarray) -> None:
        governor, planner, now = self._governor, self._script.planner, self._now
        frame = self._steps * STEP * self._script.conditions.rate >= self._frames - 1e-9
        self._frames += frame
        if governor:
            if frame:
                self._obey(governor.feedback(JOINTS, self._bench.measure(), now))
            if frame and not planner:
                self._obey(governor.joint_command(JOINTS, asked.tolist(), now, now))
            if self._steps % (TICK if governor.moving else IDLE_TICK) == 0:
                self._obey(governor.tick(now))
        elif self._steps % TICK == 0 if planner else frame:
            self._send(asked)
        self._bench.step()
        self._steps += 1
        if self._steps % LOOK == 0:
            times = self._steps * STEP, self._script_steps * STEP
            said = str(governor.state) if governor else "", self._clamps, self._messages
            self.moments.append(Moment(*times, asked, self._sent, self._bench.look(), *said))
            self._clamps, self._messages = set(), []

    def _obey(self, decision: Decision) -> None:
        if decision.output is not None:
            self._send(np.array(decision.output))
        self._clamps.update(f"{cause}:{subject}" for subject, cause in decision.clamps)
        self._messages += [event.message for event in decision.events]
        if decision.reason:
            self._clamps.add(f"rejected:{decision.reason}")

    def _send(self, positions: np.ndarray) -> None:
        self._sent = positions
        self._bench.command(positions)
