"""Reads a rosbag2 bag or a flight record. Frames keep their stamps and arrive as logged."""

import json
from collections.abc import Iterator, Mapping
from functools import lru_cache
from itertools import islice, takewhile
from pathlib import Path
from typing import Any

from so101_governor.core.decision import State
from so101_governor.core.errors import FileError
from so101_governor.offline.readers.bags.storage import Bag
from so101_governor.offline.readers.bags.topics import (
    KINDS,
    TRAJECTORY,
    Wiring,
    find_wirings,
    unused_note,
)
from so101_governor.offline.readers.recording import Kind, Message, Recording
from so101_governor.offline.replay.options import Options
from so101_governor.offline.replay.parameters import Convert, Parameters

FLIGHT_FORMAT = "1"
NANOSECOND = 1e-9


def read_bag(path: Path, options: Options) -> list[Recording]:
    """Return each arm of a bag: a folder, or one of its files."""
    bag = Bag(path)
    path, stored = bag.path, _stored_parameters(bag.path, bag.custom)
    try:
        parameters = Parameters(options, stored)
    except FileError as error:
        if stored and options.parameters is None:
            raise FileError(
                path, f"with its stored parameters, {error}; -p overrides one"
            ) from None
        raise
    wirings = find_wirings(path, bag.types, options)
    arms = [
        _Reader(bag, wiring, parameters, options, is_flight=stored is not None).recording
        for wiring in wirings
    ]
    for arm in arms:
        arm.notes.extend(unused_note(bag.types, wirings))
    return arms


class _Reader:
    def __init__(
        self, bag: Bag, wiring: Wiring, parameters: Parameters, options: Options, is_flight: bool
    ) -> None:
        self._bag, self._wiring = bag, wiring
        notes = [f"Commands are the topic {', '.join(wiring.commands)}."]
        settings, transmission = parameters.config.settings, parameters.config.transmission
        self._joints = settings.joints
        self._inputs = tuple(joint.input_name or name for name, joint in settings.joint.items())
        self._command = parameters.command_conversion(options.units or settings.input_units, notes)
        self._array = parameters.plain_conversion(options.units or "radians", notes)
        self._measured: Convert | None = transmission.to_joint if transmission else None
        if options.measured_units:
            self._measured = parameters.plain_conversion(options.measured_units, notes)
        if wiring.measured:
            notes.append(f"The measured arm is the topic {wiring.measured}.")
        if is_flight and options.parameters is None:
            notes.append("This is a flight record, and its stored parameters apply.")
        if is_flight:
            notes.append(
                "A replay starts with an engage, even where the node was already following."
            )
        changed = options.parameters is not None or options.overrides or options.open_limits
        obeyed_us = (is_flight or wiring.governed) and not (changed or settings.shadow)
        self._config = config = parameters.for_governor(bool(wiring.measured) and not obeyed_us)
        trajectories = any(bag.types[topic] == TRAJECTORY for topic in wiring.commands)
        if trajectories and options.units not in ("", "radians"):
            notes.append("Trajectories are in radians, whatever --units says.")
        self.recording = Recording(
            bag.path,
            wiring.arm,
            config,
            parameters.values,
            self._messages,
            bool(wiring.measured),
            notes,
            trajectories=trajectories,
        )

    def _messages(self) -> Iterator[Message]:
        # Recording began in mid-stream, when the governor had believed the arm for some time.
        timeout = self._config.settings.max_age
        early = takewhile(lambda message: message.time <= timeout, self._read())
        first = list(islice((message for message in early if message.kind is Kind.FEEDBACK), 1))
        messages = self._read()
        yield from islice(messages, 1)
        yield from [message._replace(time=0.0) for message in first] * 2
        yield from messages

    def _read(self) -> Iterator[Message]:
        wiring, start, now = self._wiring, None, 0.0
        topics = {*wiring.commands, wiring.measured, wiring.status}
        for topic, logged, message in self._bag.read(topics, self.recording.position):
            if start is None:
                start = logged
                yield Message(Kind.EPISODE, 0.0, stamp=start * NANOSECOND, label="0")
            now = max(now, (logged - start) * NANOSECOND)
            if topic == wiring.status:
                yield from _requests(message, now)
            elif topic == wiring.measured:
                yield _joint_state(Kind.FEEDBACK, message, now, self._joints, self._measured)
            else:
                yield self._frame(KINDS[message.__msgtype__], message, now)

    def _frame(self, kind: Kind, message: Any, now: float) -> Message:
        if kind is Kind.JOINT:
            return _joint_state(kind, message, now, self._inputs, self._command)
        if kind is Kind.TRAJECTORY:
            points = [
                (_seconds(p.time_from_start), p.positions.tolist(), p.velocities.tolist())
                for p in message.points
            ]
            return Message(kind, now, (), message.joint_names, _stamp(message), points=points)
        if kind is Kind.GRIPPER:
            return Message(kind, now, [message.data])
        if kind is Kind.ARRAY:
            values = message.data.tolist()
            if self._array and len(values) == len(self._joints):
                values = self._array(values)
            return Message(kind, now, values)
        p, q = message.pose.position, message.pose.orientation
        values = [p.x, p.y, p.z, q.x, q.y, q.z, q.w]
        return Message(kind, now, values, (), _stamp(message), message.header.frame_id)


def _joint_state(
    kind: Kind, message: Any, now: float, wanted: tuple[str, ...], convert: Convert | None
) -> Message:
    """Pick the `wanted` joints. A malformed message stays as it is, for the governor to judge."""
    names, values = message.name, message.position.tolist()
    places = _places(tuple(names), wanted)
    if len(values) != len(names) or places is None:
        return Message(kind, now, values, names, _stamp(message))
    values = [values[place] for place in places]
    return Message(kind, now, convert(values) if convert else values, wanted, _stamp(message))


@lru_cache(maxsize=8)
def _places(names: tuple[str, ...], wanted: tuple[str, ...]) -> list[int] | None:
    """Return where each wanted name is, if each is there once."""
    once = all(names.count(name) == 1 for name in wanted)
    return list(map(names.index, wanted)) if once else None


def _stamp(message: Any) -> float:
    return _seconds(message.header.stamp)


def _seconds(time: Any) -> float:
    return float(time.sec + time.nanosec * NANOSECOND)


def _requests(status: Any, now: float) -> Iterator[Message]:
    """Yield what operators did. Service calls are in no bag, but the status shows their effect."""
    values = {pair.key: pair.value for pair in status.values}
    if "state" in values:
        cause = values.get("event.stop", "").removeprefix("stopped by ")
        yield Message(Kind.STATE, now, names=[cause], label=values["state"])
    if "event.engage" in values and values.get("state") == State.GAP:
        yield Message(Kind.ENGAGE, now)
    _, cancelled, joints = values.get("event.trajectory", "").partition("cancelled: ")
    if cancelled:
        yield Message(Kind.CANCEL, now, names=joints.split(", "))


def _stored_parameters(path: Path, custom: Mapping[str, str]) -> dict[str, object] | None:
    version = custom.get("so101_governor.format")
    if version is None:
        return None
    if str(version) != FLIGHT_FORMAT:
        raise FileError(path, f"flight records of format {version} need a newer so101_governor")
    try:
        stored = dict(json.loads(custom["so101_governor.parameters"]))
        joints = list(stored.get("joints", ()))
    except (KeyError, TypeError, ValueError, RecursionError):
        raise FileError(path, "its stored parameters are damaged") from None
    # A joint that only inherited its speed limit must follow `-p max_joint_velocity` too.
    for joint in joints:
        own = f"joint.{joint}.max_velocity"
        inherited = stored.get(own) == stored.get("max_joint_velocity")
        if inherited and joint != stored.get("gripper_joint"):
            stored.pop(own, None)
    return stored
