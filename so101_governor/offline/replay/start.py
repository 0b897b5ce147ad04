"""Where the arm is when an episode starts, if the recording does not say."""

import math
from collections.abc import Iterator, Sequence
from itertools import chain, islice, pairwise

from transforms3d.quaternions import qconjugate, qmult

from so101_governor.core.config import Allowance, Config
from so101_governor.core.geometry import Pose
from so101_governor.offline.readers import recording
from so101_governor.offline.readers.recording import Kind, Message

LOOK_AHEAD = 300  # messages, to get past glitches at the start
AGREE = 0.35  # rad, the largest step between frames that people were seen to make
# Inverse kinematics takes limited steps. This many cross the whole workspace.
SOLVER_STEPS = 100


def with_start(
    messages: Iterator[Message], config: Config, simulate: bool, relative: bool
) -> Iterator[Message]:
    """Pass `messages` on, with a start for each episode.

    To `simulate`, a `FEEDBACK` puts the arm at the episode's first sound command. If poses are
    `relative`, they are moved instead so that the first is at the tool, as by a VR bridge's clutch.
    """
    for rest in recording.episodes(messages):
        yield next(rest)
        head = list(islice(rest, LOOK_AHEAD))
        body: Iterator[Message] = chain(head, rest)
        start = _joint_start(head, config)
        first = next(filter(None, map(recording.pose_of, head)), None)
        if config.kinematics and first and relative:
            tool = config.kinematics.tool_pose(start)
            body = (_moved(m, first, tool) if m.kind is Kind.POSE else m for m in body)
        elif config.kinematics and first:
            start = _reach(start, first, config)
        if simulate:
            yield Message(Kind.FEEDBACK, 0.0, start, config.settings.joints)
        yield from body


def _joint_start(head: Sequence[Message], config: Config) -> Sequence[float]:
    """Return the measured arm; else the first command that the next confirms; else zero."""
    settings = config.settings
    for message in head:
        whole = message.names == settings.joints and math.isfinite(sum(message.values))
        if message.kind is Kind.FEEDBACK and whole:
            return message.values
    asked = (message.values for message in head if message.kind in (Kind.JOINT, Kind.ARRAY))
    targets = [target for target in asked if recording.is_plausible(target, settings)]
    for target, following in pairwise(targets):
        if all(abs(target[i] - following[i]) <= AGREE for i in settings.arm_indices):
            return target
    zero = [min(max(0.0, j.min_position), j.max_position) for j in settings.joint.values()]
    for message in reversed(head):  # each joint starts where its first trajectory does
        for i, path in recording.joint_paths(message, config).items():
            zero[i] = path[0] if abs(path[0]) < math.tau else zero[i]
    return targets[0] if targets else zero


def _reach(start: Sequence[float], pose: Pose, config: Config) -> Sequence[float]:
    settings, dt, memory = config.settings, config.settings.max_dt, None
    steps = [joint.max_velocity * dt for joint in settings.joint.values()]
    tool = settings.max_linear_velocity * dt, settings.max_angular_velocity * dt
    assert config.kinematics
    for _ in range(SOLVER_STEPS):
        solution = config.kinematics.solve(start, pose, Allowance(dt, steps, *tool), memory)
        start, memory = solution.positions, solution.memory
    return start


def _moved(message: Message, origin: Pose, tool: Pose) -> Message:
    """Return a pose that is to `tool` as it was to `origin`. Axes keep their directions."""
    values = message.values
    position = [values[i] - origin.position[i] + tool.position[i] for i in range(3)]
    own, first, last = ((q[3], *q[:3]) for q in (values[3:], origin.orientation, tool.orientation))
    w, x, y, z = map(float, qmult(qmult(own, qconjugate(first)), last))
    return message._replace(values=[*position, x, y, z, w], label="")
