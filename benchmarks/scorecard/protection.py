"""What a guard lets through: injected faults, and recorded ones."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import pairwise
from random import Random

from benchmarks.scorecard.guards import GUARDS, NO_CONTACT, OURS
from benchmarks.scorecard.recordings import Source
from benchmarks.scorecard.trial import Outcome, Trial
from so101_governor.model.servo import LEROBOT, ROS_DRIVER, Servo
from so101_governor.offline.replay.faults import (
    FAULTS,
    FLIP,
    FLIP_TIME,
    Fault,
    Injection,
    Scene,
    burst,
)
from so101_governor.offline.replay.injection import LEAD_IN, Clip, choose_clips
from so101_governor.offline.replay.player import Step

CLIPS, FURTHEST_CLIPS = 10, 4  # from each recording


def _offset(scene: Scene, seconds: float, step: float = 0.0, speed: float = 0.0) -> Injection:
    """Add a step (rad) and a drift (rad/s) to one joint, toward the middle of its range."""
    during, after = scene.split(seconds)
    i, first = scene.coordinate(), during[0]
    sign = -1.0 if first.values[i] > 0.0 else 1.0
    faulty = []
    for frame in during:
        values = list(frame.values)
        values[i] += sign * (step + speed * (frame.time - first.time))
        faulty.append(frame._replace(values=values))
    return Injection(faulty, after)


# The peers take no poses, so `wrong_frame` is left out. The others here pass for honest motion,
# at once or after a while.
TRIED = (
    *(fault for fault in FAULTS if fault.name != "wrong_frame"),
    Fault("flip_0.9", "inside the engage gap", partial(_offset, seconds=FLIP_TIME, step=0.9)),
    Fault("flip_0.6", "under the reject band", partial(_offset, seconds=FLIP_TIME, step=0.6)),
    Fault("small_step", "inside the clamp band", partial(_offset, seconds=1.0, step=0.3)),
    Fault("runaway", "a steady drift", partial(_offset, seconds=1.0, speed=1.0)),
)


HICCUPS = (
    Fault("flip", "100 degrees", partial(_offset, seconds=FLIP_TIME, step=FLIP)),
    Fault("flip_0.9", "inside the engage gap", partial(_offset, seconds=FLIP_TIME, step=0.9)),
    Fault("backlog", "frames come at once", partial(burst, seconds=FLIP_TIME)),
    Fault("silence", "frames are lost", lambda scene: Injection([], scene.split(FLIP_TIME)[1])),
)


def at_random(steps: Iterable[Step]) -> list[Clip]:
    """Choose stretches from all over a recording."""
    return choose_clips(steps, CLIPS, Random(0))


def furthest(steps: Iterable[Step]) -> list[Clip]:
    """Choose those in which an arm joint of the leader gets furthest during a hiccup."""

    def distance(clip: Clip) -> float:
        during = [f.values for f in clip.frames if LEAD_IN <= f.time <= LEAD_IN + FLIP_TIME]
        return max(abs(a - b) for a, b in zip(during[0][:-1], during[-1], strict=False))

    return sorted(choose_clips(steps, 10**6, Random(0)), key=distance)[-FURTHEST_CLIPS:]


def outcomes(
    sources: Sequence[Source],
    servo: Servo,
    faults: Sequence[Fault] = TRIED,
    choose: Callable[[Iterable[Step]], list[Clip]] = at_random,
    guards: Iterable[str] = GUARDS,
) -> dict[str, dict[str, list[Outcome]]]:
    """Return the outcomes by fault and guard. Each guard meets the very same frames."""
    chooser = GUARDS[OURS]._replace(parameters=NO_CONTACT)
    clips = {source: choose(source.steps(chooser, ROS_DRIVER)) for source in sources}
    found = {fault.name: {} for fault in faults}
    for name in guards:
        guard = GUARDS[name]
        configs = {source: source.open(guard).config for source in sources}
        trials = [Trial(c, configs[s], guard.make, servo) for s in sources for c in clips[s]]
        for fault in faults:
            found[fault.name][name] = [
                trial.run(fault, Random(f"{fault.name} {i}")) for i, trial in enumerate(trials)
            ]
    return found


def travel(source: Source, during: slice, guard: str) -> float:
    """Return the sum of each output's largest joint step, in radians, on LeRobot's servos."""
    steps = source.frames(GUARDS[guard], LEROBOT)[during]
    outputs = filter(None, (step.decision.positions for step in steps))
    return sum(max(abs(x - y) for x, y in zip(a, b, strict=True)) for a, b in pairwise(outputs))
