"""Keeps a dataset true to what the arm was sent, and says how much of each episode was changed.

LeRobot tells a robot nothing of episodes, and its rollouts store what was asked for. So while a
robot is connected, three methods of `LeRobotDataset` report here.
"""

import functools
import sys
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from lerobot_robot_so101_governed.terminal import Voice

# The highlight strategy adds its frames long after their actions.
REMEMBERED = 3600  # steps
# After this many actions with no frame the episode is over, and can still be recorded again.
RESET_BEGUN = 15
POSE = ("ee.x", "ee.y", "ee.z", "ee.wx", "ee.wy", "ee.wz", "ee.gripper_pos")

_listening: list["Episodes"] = []


class Step(NamedTuple):
    """What became of one action.

    Attributes:
        asked, sent, measured: For each joint, by its key and in LeRobot's units.
        held: Why the action was refused, if it was.
        changed: The limits that it met.
        waited: For how many seconds the bus had failed since the action before.
    """

    asked: dict[str, float]
    sent: dict[str, float]
    measured: dict[str, float]
    held: set[str]
    changed: set[str]
    waited: float


class Episodes:
    """Follows whichever dataset the program records, until `close`."""

    def __init__(self) -> None:
        self._voice = Voice()
        self._last: Step | None = None
        self._steps: dict[bytes, Step] = {}  # by what was asked, oldest first
        self._pose: dict[str, Any]
        self._begin()
        _listening.append(self)

    def close(self) -> None:
        """Tell of an episode that is not saved yet, and stop listening."""
        self._report()
        _listening.remove(self)

    def note(self, step: Step) -> None:
        """Take the latest action."""
        if module := sys.modules.get("lerobot.datasets.lerobot_dataset"):
            _listen_to(module.LeRobotDataset)
        self._last, key = step, _as_stored(step.asked, step.asked)
        self._steps.pop(key, None)
        self._steps[key] = step
        if len(self._steps) > REMEMBERED:
            del self._steps[next(iter(self._steps))]
        self._unrecorded += 1
        if self._unrecorded == RESET_BEGUN:
            self._report()

    def save(self) -> None:
        """Save the frames so far, which `lerobot-record` would drop as it ends on an error."""
        if self._frames:
            self._voice.warn(f"saving episode {self._number} as far as it got")
            self._dataset.save_episode()

    def add(self, dataset: Any, frame: dict[str, Any]) -> dict[str, Any]:
        """Count a frame, and return it with the action that the arm had."""
        names, step = dataset.features.get("action", {}).get("names"), self._last
        if step is None or "action" not in frame or not isinstance(names, list | tuple):
            return frame
        action = dict(zip(names, np.asarray(frame["action"]).flat, strict=False))
        truth: Mapping[str, Any] = {}
        if action.keys() >= step.sent.keys():
            key = _as_stored(action, step.sent)
            if key != _as_stored(step.sent, step.sent) and key in self._steps:
                step = self._steps[key]
                truth = step.sent
        elif step.held:  # only LeRobot's pipeline can make a pose of joints, so the last one stands
            truth = self._pose
        else:
            self._pose = {name: action[name] for name in POSE if name in action}
        self._count(dataset, step)
        if not truth:
            return frame
        return {**frame, "action": np.array([truth.get(n, action[n]) for n in names], np.float32)}

    def end(self, saved: bool) -> None:
        """Take the news that the episode was saved, or discarded."""
        if saved:
            self._report()
            if self._held:
                self._voice.warn(
                    f"episode {self._number} is saved, although the arm was held in"
                    f" {self._held} of its frames; lerobot-edit-dataset can delete it"
                )
        self._begin()

    def _begin(self) -> None:
        self._dataset: Any = None
        self._number = self._frames = self._told = self._unrecorded = 0
        self._held = self._changed = 0
        self._waited = 0.0
        self._reasons: Counter[str] = Counter()
        self._causes: Counter[str] = Counter()
        self._pose = {}

    def _count(self, dataset: Any, step: Step) -> None:
        self._dataset, self._number, self._unrecorded = dataset, dataset.num_episodes, 0
        self._waited += step.waited if self._frames else 0.0
        self._frames += 1
        self._held += bool(step.held)
        self._changed += bool(step.changed)
        self._reasons.update(step.held)
        self._causes.update(step.changed)

    def _report(self) -> None:
        if self._told == self._frames:
            return
        self._told = self._frames
        line = (
            f"episode {self._number}: {self._frames} frames, {self._held} held"
            f"{_details(self._reasons)}, {self._changed} changed{_details(self._causes)}"
        )
        if self._waited:
            line += f"; {self._waited:.1f} s are missing, while the bus failed"
        (self._voice.warn if self._held or self._waited else self._voice.tell)(line)


def _as_stored(values: Mapping[str, Any], keys: Mapping[str, Any] | Sequence[str]) -> bytes:
    return np.array([values[key] for key in keys], np.float32).tobytes()


def _details(counts: Counter[str]) -> str:
    return f" ({', '.join(f'{word} {n}' for word, n in counts.most_common())})" if counts else ""


@functools.cache  # once; with no robot connected, the methods are as they were
def _listen_to(kind: Any) -> None:
    add_frame, save_episode, clear = kind.add_frame, kind.save_episode, kind.clear_episode_buffer

    @functools.wraps(add_frame)
    def add(dataset: Any, frame: dict[str, Any]) -> None:
        for episodes in _listening:
            frame = episodes.add(dataset, frame)
        add_frame(dataset, frame)

    def ending(method: Any, saved: bool) -> Any:
        @functools.wraps(method)
        def end(*arguments: Any, **options: Any) -> None:
            method(*arguments, **options)
            for episodes in _listening:
                episodes.end(saved)

        return end

    kind.add_frame = add
    kind.save_episode, kind.clear_episode_buffer = ending(save_episode, True), ending(clear, False)
