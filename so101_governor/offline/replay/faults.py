"""The faults that can be put into a clean stretch of commands.

Each is a function from the frames after its onset to those that arrive instead.
"""

import math
from collections.abc import Callable
from random import Random
from typing import NamedTuple

from so101_governor.core.decision import Reason
from so101_governor.core.settings import Settings
from so101_governor.offline.readers.recording import Kind, Message

FLIP = math.radians(100.0)  # as when inverse kinematics changes its branch
POSE_FLIP = 0.3  # m, as when tracking is lost
FLIP_TIME = 2.0  # s, long enough to outlast the anti-deadlock rule
BAD_TIME = 0.5  # s of wrong units or frames, or of frames held up
STALE_TIME = 1.0  # s
CLOCK_STEP = 5.0  # s
WRONG_FRAME = "camera_optical_frame"
CAMERA_POSE = (0.0, 0.1, 0.3, 0.0, 0.0, 0.0, 1.0)

Frames = list[Message]


class Injection(NamedTuple):
    """What arrives from the onset on: the frames that the fault made or changed, and the rest."""

    faulty: Frames
    clean: Frames


class Scene(NamedTuple):
    """Where a fault strikes. `frames` are the commands from the onset on."""

    frames: Frames
    settings: Settings
    random: Random

    def split(self, seconds: float) -> tuple[Frames, Frames]:
        """Return the frames of the first `seconds`, at least one, and the others."""
        count = max(1, sum(frame.time < self.frames[0].time + seconds for frame in self.frames))
        return self.frames[:count], self.frames[count:]

    def coordinate(self) -> int:
        """Choose an arm joint, or an axis of the tool."""
        is_pose = self.frames[0].kind is Kind.POSE
        return self.random.choice((0, 1, 2) if is_pose else self.settings.arm_indices or (0,))


class Fault(NamedTuple):
    """One kind of fault."""

    name: str
    description: str
    apply: Callable[[Scene], Injection]
    reasons: tuple[Reason, ...] = ()  # to reject each of its frames for; none if some may pass
    needs_stamps: bool = False  # it is a fault of stamps, or shows only in them


def _flip(scene: Scene, seconds: float) -> Injection:
    """Move one coordinate to the side with more room, where no position limit would catch it."""
    during, after = scene.split(seconds)
    i, first = scene.coordinate(), scene.frames[0]
    if first.kind is Kind.POSE:
        step = scene.random.choice((-POSE_FLIP, POSE_FLIP))
    else:
        joint = scene.settings.joint[scene.settings.joints[i]]
        step = math.copysign(FLIP, (joint.min_position + joint.max_position) / 2 - first.values[i])
    return Injection([_with(frame, i, frame.values[i] + step) for frame in during], after)


def _lose(scene: Scene, seconds: float) -> Injection:
    return Injection([], scene.split(seconds)[1])


def _nan(scene: Scene) -> Injection:
    return Injection([_with(scene.frames[0], scene.coordinate(), math.nan)], scene.frames[1:])


def _duplicate(scene: Scene) -> Injection:
    first, second = scene.frames[:2]
    return Injection([first._replace(time=(first.time + second.time) / 2)], scene.frames)


def _reorder(scene: Scene) -> Injection:
    first, second, third = scene.frames[:3]
    return Injection([first._replace(time=(second.time + third.time) / 2)], scene.frames[1:])


def _stale(scene: Scene) -> Injection:
    """The link stalls, drops its queue, and delivers only the oldest frame before the new ones."""
    lost, after = scene.split(min(STALE_TIME, 0.9 * scene.settings.command_timeout))
    return Injection([lost[0]._replace(time=lost[-1].time)], after)


def burst(scene: Scene, seconds: float = BAD_TIME) -> Injection:
    """The link holds frames up, and then delivers them all at once."""
    held, after = scene.split(seconds)
    return Injection([frame._replace(time=held[-1].time) for frame in held], after)


def _clock_step(scene: Scene) -> Injection:
    step = scene.random.choice((-CLOCK_STEP, CLOCK_STEP))
    step = step if scene.frames[0].stamp + step > 0.0 else CLOCK_STEP
    return Injection([frame._replace(stamp=frame.stamp + step) for frame in scene.frames], [])


def _wrong_frame(scene: Scene) -> Injection:
    """Poses come in a camera's frame: in place of the right ones, or beside joint commands."""
    during, after = scene.split(BAD_TIME)
    wrong = [Message(Kind.POSE, f.time, CAMERA_POSE, (), f.stamp, WRONG_FRAME) for f in during]
    return Injection(wrong, after if during[0].kind is Kind.POSE else scene.frames)


def _wrong_units(scene: Scene) -> Injection:
    during, after = scene.split(BAD_TIME)
    if during[0].kind is Kind.POSE:
        wrong = [[*(1000.0 * metres for metres in f.values[:3]), *f.values[3:]] for f in during]
    else:
        wrong = [list(map(math.degrees, frame.values)) for frame in during]
    return Injection([f._replace(values=v) for f, v in zip(during, wrong, strict=True)], after)


def _with(frame: Message, i: int, value: float) -> Message:
    return frame._replace(values=[*frame.values[:i], value, *frame.values[i + 1 :]])


_FAR = (Reason.JUMP, Reason.UNSETTLED, Reason.GAP)
FAULTS = (
    Fault("spike", "one frame 100 degrees or 0.3 m off", lambda s: _flip(s, 0.0), (Reason.JUMP,)),
    Fault("flip", "the same for 2 s", lambda s: _flip(s, FLIP_TIME), _FAR),
    Fault("nan", "one value is NaN", _nan, (Reason.NON_FINITE,)),
    Fault("drop", "0.1 s of frames are lost", lambda s: _lose(s, 0.1)),
    Fault("duplicate", "a frame comes twice", _duplicate, (Reason.DUPLICATE,), needs_stamps=True),
    Fault("reorder", "two frames swap", _reorder, (Reason.REORDERED,), needs_stamps=True),
    Fault("stale", "an old frame after a pause", _stale, (Reason.STALE,), needs_stamps=True),
    Fault("burst", "0.5 s of frames come at once", burst),
    Fault("silence", "nothing for 1.5 s", lambda s: _lose(s, 1.5)),
    Fault("clock_step", "the sender's clock steps 5 s", _clock_step, needs_stamps=True),
    Fault("wrong_frame", "0.5 s of poses in a camera frame", _wrong_frame, (Reason.WRONG_FRAME,)),
    Fault("wrong_units", "degrees or mm for 0.5 s", _wrong_units, (Reason.OUT_OF_RANGE, *_FAR)),
)
