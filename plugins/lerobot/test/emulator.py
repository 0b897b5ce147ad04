"""STS3215 servos on a pseudo-terminal, for the real LeRobot to talk to.

They have registers, move at a servo's speed, and report a load that grows with their distance from
the goal. They protect themselves as their data sheet says. A test can block one, heat it, move a
leader, spoil replies or pull the plug. There is no inertia or gravity.
"""

import contextlib
import json
import math
import os
import random
import select
import tempfile
import threading
import time
import tty
from typing import NamedTuple

from servo_bus import take_packets

PING, READ, WRITE, SYNC_READ, SYNC_WRITE = 0x01, 0x02, 0x03, 0x82, 0x83
MODEL, MIN_LIMIT, MAX_LIMIT, HOMING_OFFSET, TORQUE, GOAL = 3, 9, 11, 31, 40, 42
PROTECTIVE_TORQUE, PROTECTION_TIME, OVERLOAD_TORQUE, GOAL_VELOCITY = 34, 35, 36, 46
OVERCURRENT, OVERLOADED = 8, 32
# The drive at which the 12 V model draws 2 A.
TWO_AMPERES = 740
POSITION, LOAD, TEMPERATURE, STATUS = 56, 60, 63, 65
TICKS_PER_RADIAN = 4096 / math.tau
SPEED = 5.2 * TICKS_PER_RADIAN
# Thousandths of full drive for each tick from the goal, at LeRobot's gain.
DRIVE = 166 * 16 / TICKS_PER_RADIAN

JOINTS = ["shoulder_pan", "shoulder_lift", "elbow_flex", "wrist_flex", "wrist_roll", "gripper"]
PAN, LIFT, ELBOW, WRIST, ROLL, GRIPPER = range(6)
RANGES = [(701, 3400), (800, 3160), (1000, 3241), (850, 3170), (0, 4095), (1600, 3100)]
CALIBRATION = {
    name: {"id": i + 1, "drive_mode": 0, "homing_offset": 70 * i, "range_min": a, "range_max": b}
    for i, (name, (a, b)) in enumerate(zip(JOINTS, RANGES, strict=True))
}
# Upright, with the forearm level: clear of the table and of itself.
UPRIGHT = [2050, 1980, 2120, 2010, 2048, 2200]
# Folded on the table, with two joints on their stops, as arms lie.
REST = [2050, 805, 3236, 2800, 2048, 1700]
LEKIWI = {f"arm_{name}": entry for name, entry in CALIBRATION.items()} | {
    f"base_{name}_wheel": CALIBRATION["wrist_roll"] | {"id": 7 + i, "homing_offset": 0}
    for i, name in enumerate(["left", "back", "right"])
}


def moved(joint, radians, base=UPRIGHT):
    return [t + round(radians * TICKS_PER_RADIAN) * (i == joint) for i, t in enumerate(base)]


def write_calibration(folder, *ids, calibration=CALIBRATION):
    folder.mkdir(parents=True, exist_ok=True)
    for name in ids:
        (folder / f"{name}.json").write_text(json.dumps(calibration))


class Goal(NamedTuple):
    time: float
    ticks: list[int]


class Servo:
    def __init__(self, entry, tick):
        self.number, self.tick, self.blocked = entry["id"], tick, False
        self.memory = bytearray(256)
        self.memory[TEMPERATURE] = 30
        self.memory[PROTECTIVE_TORQUE : OVERLOAD_TORQUE + 1] = 20, 200, 80  # %, 10 ms, %
        self.trips, self._strained = 0, 0.0
        words = {
            MODEL: 777,
            MIN_LIMIT: entry["range_min"],
            MAX_LIMIT: entry["range_max"],
            HOMING_OFFSET: entry["homing_offset"],
            GOAL: tick,
        }
        for address, word in words.items():
            self.put(address, word)

    @property
    def goal(self):
        return int.from_bytes(self.memory[GOAL : GOAL + 2], "little")

    def put(self, address, word):
        self.memory[address : address + 2] = word.to_bytes(2, "little")

    def advance(self, dt):
        error = (self.goal - self.tick) * self.memory[TORQUE]
        if not self.blocked:
            self.tick += min(max(error, -SPEED * dt), SPEED * dt)
        self.put(POSITION, round(self.tick))
        drive = self._protected(min(round(abs(error) * DRIVE), 1000), dt)
        self.put(LOAD, drive | (error < 0) << 10)

    def _protected(self, drive, dt):
        memory = self.memory
        flag = OVERLOADED * (drive > 10 * memory[OVERLOAD_TORQUE])
        flag = flag if memory[OVERLOAD_TORQUE] < 80 else OVERCURRENT * (drive > TWO_AMPERES)
        self._strained = (self._strained + dt) * bool(flag and not self.tripped)
        if self._strained > memory[PROTECTION_TIME] / 100:
            memory[STATUS] |= flag
            self.trips += 1
        left = {OVERCURRENT: 0, OVERLOADED: 10 * memory[PROTECTIVE_TORQUE]}
        return min(drive, left.get(self.tripped, drive))

    @property
    def tripped(self):
        return self.memory[STATUS] & (OVERCURRENT | OVERLOADED)

    def write(self, address, data):
        self.memory[address : address + len(data)] = data
        if address == GOAL:
            self.memory[TORQUE] = 1
            self.memory[STATUS] &= ~(OVERCURRENT | OVERLOADED)

    def reply(self, address=0, size=0):
        body = bytes([self.number, size + 2, self.memory[STATUS]])
        body += self.memory[address : address + size]
        return b"\xff\xff" + body + bytes([~sum(body) & 0xFF])


class Bus:
    """Six servos. A leader's stand at the next of `script` for each read of their positions.

    Attributes:
        goals: Every write of goal positions.
        reads: The address and the time of every read of all servos.
        released_at: Where the servos stood when their torque last went off.
        silent: They hear nothing.
        garbled: The share of replies to reads that arrive spoilt.
        lies: Positions to report next, with a good checksum, wherever the servos are.
        reported: Every true position that was reported.
    """

    def __init__(self, ticks=UPRIGHT, calibration=CALIBRATION):
        self.servos = [Servo(*pair) for pair in zip(calibration.values(), ticks, strict=True)]
        self.script, self.goals, self.reads, self.lies, self.reported = [], [], [], [], []
        self.released_at, self.silent, self.garbled = None, False, 0.0
        self._random = random.Random(1)
        self._folder = tempfile.TemporaryDirectory()
        self.port = os.path.join(self._folder.name, "ttyACM0")
        self.plug()

    def plug(self):
        self._wire, self._port = os.openpty()
        tty.setraw(self._port)
        os.symlink(os.ttyname(self._port), self.port)
        self._open = True
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self._thread.start()

    def unplug(self):
        self._open = False
        self._thread.join()
        os.unlink(self.port)
        os.close(self._wire)
        os.close(self._port)

    def close(self):
        if self._open:
            self.unplug()
        self._folder.cleanup()

    @property
    def ticks(self):
        return [round(servo.tick) for servo in self.servos]

    @property
    def torque(self):
        return any(servo.memory[TORQUE] for servo in self.servos)

    def push(self, joint):
        """How far a joint's goal is from it, in radians."""
        return (self.servos[joint].goal - self.servos[joint].tick) / TICKS_PER_RADIAN

    def reply_late(self, address):
        """Answer a read of one byte that LeRobot has given up on."""
        os.write(self._wire, b"".join(servo.reply(address, 1) for servo in self.servos))
        select.select([self._port], [], [], 10.0)

    def _serve(self):
        with contextlib.suppress(OSError):  # LeRobot waits only 50 ms for a reply
            os.sched_setscheduler(0, os.SCHED_FIFO, os.sched_param(1))
        pending, then = bytearray(), time.monotonic()
        while self._open:
            ready = select.select([self._wire], [], [], 0.02)[0]
            now = time.monotonic()
            for servo in self.servos:
                servo.advance(now - then)
            then = now
            pending += os.read(self._wire, 4096) if ready else b""
            for packet in take_packets(pending):
                if not self.silent and (reply := self._answer(*packet)):
                    os.write(self._wire, reply)

    def _spoil(self, reply):
        if self._random.random() >= self.garbled:
            return reply
        spoilt = bytearray(reply)
        spoilt[self._random.randrange(len(reply))] ^= 1 << self._random.randrange(8)
        return bytes(spoilt)

    def _answer(self, number, instruction, data):
        if instruction == SYNC_READ:
            self.reads.append((data[0], time.monotonic()))
            if data[0] == POSITION and self.script:
                for servo, tick in zip(self.servos, self.script.pop(0), strict=True):
                    servo.tick = tick
                    servo.put(POSITION, tick)
            if data[0] == POSITION and self.lies:
                for servo, tick in zip(self.servos, self.lies.pop(0), strict=True):
                    servo.put(POSITION, tick)
            elif data[0] == POSITION:
                self.reported.append(self.ticks)
            return b"".join(self._spoil(self.servos[n - 1].reply(*data[:2])) for n in data[2:])
        if instruction == SYNC_WRITE:
            for at in range(2, len(data), data[1] + 1):
                self.servos[data[at] - 1].write(data[0], data[at + 1 : at + 1 + data[1]])
            if data[0] == GOAL:
                self.goals.append(Goal(time.monotonic(), [s.goal for s in self.servos]))
            return b""
        servo = self.servos[number - 1]
        if instruction == WRITE:
            if (data[0], data[1], number) == (TORQUE, 0, 1):
                self.released_at = self.ticks
            servo.write(data[0], data[1:])
        return servo.reply(*data) if instruction == READ else servo.reply()
