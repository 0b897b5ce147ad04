"""Judges the servos' own temperature, load and error flags, to act before they protect themselves.

By its data sheet an STS3215 works up to 60 degrees C, and goes limp above 70. After 2 s at over
80 % of its torque it falls to 20 %, and after 2 s at 2 A it cuts its output. Each new goal undoes
those two, so while goals stream they protect nothing, and only heat tells of a long overload.
"""

import itertools
import math
from collections.abc import Iterator, Mapping
from enum import Enum, auto
from typing import NamedTuple

LOAD, TEMPERATURE, STATUS = "Present_Load", "Present_Temperature", "Status"
# Each register costs one bus transaction, so a turn reads only one. Load changes fastest.
POLL_ORDER = (LOAD, TEMPERATURE, LOAD, STATUS)
POLL_PERIOD = 0.1  # s
# A slow bus is polled less often, to keep to this share of its time, but still often enough to
# find an overload before the servo does.
POLL_SHARE = 0.04
MAX_POLL_PERIOD = 0.2  # s

WARM = 60  # degrees C
HOT = 65
# After a reset the arm goes on. It stops again if the servo gains this much more.
REHEAT = 2
OVERLOAD = 700  # thousandths of full drive; the 12 V model draws its 2 A at 740
OVERLOAD_TIME = 1.0  # s; half of the servo's own

FLAGS = {1: "supply voltage", 2: "position sensor", 4: "temperature", 8: "current", 32: "overload"}
SENSOR, OVERHEATED = 2, 4
# The next goal clears these, so one sighting counts. LeRobot has every firm grip trip them.
TRIPS = 8 | 32


class Danger(Enum):
    """What an alarm is about."""

    HEAT = auto()
    OVERLOAD = auto()
    SENSOR = auto()


class Alarm(NamedTuple):
    """A servo in danger."""

    joint: str
    danger: Danger
    why: str


def poll_pause(cost: float) -> float:
    """Return how many seconds to leave the bus alone after a turn that took `cost`."""
    return min(max(POLL_PERIOD, cost / POLL_SHARE), MAX_POLL_PERIOD)


class ServoHealth:
    """Turns register readings into warnings and alarms. No single reading raises an alarm.

    Attributes:
        registers: What to read next.
        readings: The last value of each register and joint.
    """

    def __init__(self, gripper: str) -> None:
        self.registers = itertools.cycle(POLL_ORDER)
        self.readings: dict[tuple[str, str], int] = {}
        self._gripper = gripper
        self._warm: set[str] = set()
        self._stop_at: dict[str, int] = {}
        self._flags: dict[str, int] = {}
        self._overloaded_since: dict[str, float] = {}

    def warnings(self) -> list[str]:
        """Return what is wrong now. The text stays the same while its cause does."""
        warm = [
            f"{joint}'s servo has reached {WARM} °C, and the arm stops at {HOT}; rest it soon"
            for joint in sorted(self._warm)
        ]
        loaded = [
            f"{joint}'s servo works at over {OVERLOAD // 10} %, and may cut out; lighten its load"
            for joint, since in self._overloaded_since.items()
            if since == math.inf
        ]
        flagged = [_reports(joint, flags) for joint, flags in self._flags.items() if flags]
        return warm + loaded + flagged

    def update(self, register: str, readings: Mapping[str, int], now: float) -> Iterator[Alarm]:
        """Take one register's value for each joint, and yield the new alarms."""
        for joint, value in readings.items():
            before = self.readings.get((register, joint), 0)
            self.readings[register, joint] = value
            if register == TEMPERATURE:
                yield from self._judge_temperature(joint, min(before, value), max(before, value))
            elif register == STATUS:
                yield from self._judge_flags(joint, value & (before | TRIPS))
            elif joint != self._gripper:  # `max_squeeze` bounds a grip
                yield from self._judge_load(joint, abs(value), now)

    def _judge_temperature(self, joint: str, least: int, most: int) -> Iterator[Alarm]:
        if least >= WARM:
            self._warm.add(joint)
        elif most < WARM - REHEAT:
            self._warm.discard(joint)
            self._stop_at.pop(joint, None)
        if least >= self._stop_at.get(joint, HOT):
            self._stop_at[joint] = least + REHEAT
            why = f"{joint}'s servo is at {least} °C, and goes limp above 70"
            yield Alarm(joint, Danger.HEAT, why)

    def _judge_flags(self, joint: str, flags: int) -> Iterator[Alarm]:
        flags &= sum(FLAGS) & ~(TRIPS if joint == self._gripper else 0)
        new, self._flags[joint] = flags & ~self._flags.get(joint, 0), flags
        if new & (SENSOR | OVERHEATED):
            danger = Danger.SENSOR if flags & SENSOR else Danger.HEAT
            yield Alarm(joint, danger, _reports(joint, new))

    def _judge_load(self, joint: str, load: int, now: float) -> Iterator[Alarm]:
        if load < OVERLOAD:
            self._overloaded_since.pop(joint, None)
        elif now - self._overloaded_since.setdefault(joint, now) >= OVERLOAD_TIME:
            self._overloaded_since[joint] = math.inf  # one alarm, until the load has fallen
            why = f"{joint}'s servo has pushed at {load / 10:.0f} % for {OVERLOAD_TIME:g} s"
            yield Alarm(joint, Danger.OVERLOAD, why)


def _reports(joint: str, flags: int) -> str:
    names = ", ".join(name for bit, name in FLAGS.items() if flags & bit)
    return f"{joint}'s servo reports a fault: {names}"
