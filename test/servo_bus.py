"""A bus of STS3215 servos, emulated on a pseudo-terminal, for the real Feetech driver to talk to.

The driver gives up on a reply after 10 ms, and a busy computer delays a pseudo-terminal by more
than that. So the servos live in a process of their own, at real-time priority where that is
allowed, and answer the control loop's reads ahead of time, which makes feedback 0.1 s old.
`ServoBus` starts that process and reads its journal.

The model is small: registers, the packets that the driver and bring-up send, and motion at the
commanded speed. A goal does not switch the torque on. There is no inertia, gravity or noise.
"""

import contextlib
import json
import os
import select
import subprocess
import sys
import tempfile
import time
import tty
from pathlib import Path
from typing import NamedTuple

READ, WRITE, SYNC_READ, SYNC_WRITE = 0x02, 0x03, 0x82, 0x83
MODEL, HOMING_OFFSET, TORQUE, GOAL, GOAL_SPEED, POSITION = 3, 31, 40, 42, 46, 56
STS3215 = 777
HEADER = b"\xff\xff"
READS_AHEAD = 10
JOINTS = ["shoulder_pan", "shoulder_lift", "elbow_flex", "wrist_flex", "wrist_roll", "gripper"]


def calibration(ranges, homing):
    """Return the content of a LeRobot calibration file."""
    return {
        name: {
            "id": i + 1,
            "drive_mode": 0,
            "homing_offset": homing[i],
            "range_min": ranges[i][0],
            "range_max": ranges[i][1],
        }
        for i, name in enumerate(JOINTS)
    }


# Two made-up arms that share no zero. A gripper's is 114 ticks (0.1745 rad) above its shut end.
FOLLOWER = calibration(
    [(1300, 2900), (800, 3160), (1000, 3240), (850, 3170), (0, 4095), (1600, 3100)],
    [-1200, 35, -910, 1500, -2, 640],
)
FOLLOWER_ZERO = [2100, 1980, 2120, 2010, 2048, 1714]
LEADER = calibration(
    [(700, 3300), (1050, 3410), (580, 2820), (1040, 3360), (0, 4095), (2000, 3200)],
    [410, -1730, 77, -300, 1999, -1010],
)
LEADER_ZERO = [2000, 2230, 1700, 2200, 2048, 2114]


class Goal(NamedTuple):
    """One write of goal positions: when on the monotonic clock, and where each servo then pulls."""

    time: float
    ticks: list[int]


class ServoBus:
    """Servos that are calibrated as in a LeRobot file, and stand at `ticks`."""

    def __init__(self, calibration, ticks, torque=False):
        servos = [
            {"number": entry["id"], "homing": entry["homing_offset"], "tick": tick}
            for entry, tick in zip(calibration.values(), ticks, strict=True)
        ]
        self._folder = tempfile.TemporaryDirectory()
        self._journal = Path(self._folder.name, "journal")
        self._process = subprocess.Popen(
            [sys.executable, "-S", __file__, self._journal, json.dumps(servos), str(int(torque))],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        self.port = self._process.stdout.readline().strip()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._process.communicate(timeout=10)
        self._folder.cleanup()

    def goals(self, since=0.0):
        """Every write of goal positions."""
        lines = self._journal.read_text().split("\n")[:-1]  # the last may be half written
        return [goal for line in lines if (goal := Goal(*json.loads(line))).time >= since]

    def positions(self):
        return self._ask("state")["positions"]

    def torque(self):
        return self._ask("state")["torque"]

    def writes(self):
        """How many writes of any register the servos have had."""
        return self._ask("state")["writes"]

    def move_by_hand(self, ticks, speed):
        """Carry the servos whose torque is off to `ticks`, at `speed` ticks a second."""
        self._ask("hand", ticks=ticks, speed=speed)

    def lose_replies(self, servo, count=1):
        """Have one servo miss its next `count` replies."""
        self._ask("lose", servo=servo, count=count)

    def lose_model_number(self, servo):
        """Have one servo miss the next question for its model, with which the driver starts."""
        self._ask("lose_model", servo=servo)

    def garble_reply(self, servo):
        """Give one servo's next reply a wrong checksum."""
        self._ask("garble", servo=servo)

    def spoil_first_reads(self, servo, verbs):
        """Each time the driver begins to read positions, "lose", "garble" or "pass" a reply."""
        self._ask("first", requests=[{"verb": v, "servo": servo, "count": 1} for v in verbs])

    def obstruct(self, servo, tick):
        """Keep a servo from going below `tick`."""
        self._ask("obstruct", servo=servo, tick=tick)

    def cut_power(self):
        """Switch every servo's torque off, as it is when the power comes back."""
        self._ask("cut")

    def _ask(self, verb, **details):
        print(json.dumps({"verb": verb, **details}), file=self._process.stdin, flush=True)
        return json.loads(self._process.stdout.readline())


class Servo:
    def __init__(self, number, homing, tick, torque):
        self.number = number
        self.memory = bytearray(256)
        self.tick = self.hand_target = tick
        self.hand_speed = self.replies_to_lose = self.garbles = self.writes = self.lowest = 0
        self.memory[TORQUE] = torque
        self.put(MODEL, STS3215)
        self.put(HOMING_OFFSET, abs(homing) | (homing < 0) << 11)
        self.put(GOAL, tick if torque else 0)  # a limp one has whatever goal was left in it

    def put(self, address, word):
        self.memory[address : address + 2] = word.to_bytes(2, "little")

    def get(self, address):
        """Return a word whose top bit is its sign."""
        word = int.from_bytes(self.memory[address : address + 2], "little")
        return -(word & 0x7FFF) if word & 0x8000 else word

    def advance(self, dt):
        if self.memory[TORQUE]:
            target, reach = self.get(GOAL), self.get(GOAL_SPEED) * dt
        else:
            target, reach = self.hand_target, self.hand_speed * dt
        self.tick = max(self.tick + min(max(target - self.tick, -reach), reach), self.lowest)
        if self.memory[TORQUE]:
            self.hand_target = self.tick
        self.put(POSITION, round(self.tick) % 4096)

    def write(self, address, data):
        """Store `data`, and return whether it held a goal."""
        self.writes += 1
        self.memory[address : address + len(data)] = data
        return address <= GOAL < address + len(data)

    def reply(self, address=0, size=0):
        if self.replies_to_lose:
            self.replies_to_lose -= 1
            return b""
        body = bytes([self.number, size + 2, 0]) + self.memory[address : address + size]
        noise, self.garbles = self.garbles, 0
        return HEADER + body + bytes([~sum(body) & 0xFF ^ noise])


def take_packets(pending):
    """Remove each whole packet from `pending`, and yield its id, instruction and parameters."""
    while len(pending) >= 4 and len(pending) >= (size := pending[3] + 4):
        packet = bytes(pending[:size])
        del pending[:size]
        assert packet[:2] == HEADER, f"no header in {packet.hex()}"
        assert sum(packet[2:]) & 0xFF == 0xFF, f"bad checksum in {packet.hex()}"
        yield packet[2], packet[4], packet[5:-1]


class Chain:
    """The servos on one wire."""

    def __init__(self, servos, journal):
        self.servos = {servo.number: servo for servo in servos}
        self.journal = journal
        self.answered = 0  # reads that have their reply before they are asked
        self.last_read = None  # since any read of a single servo
        self.first_reads = []  # the requests to obey at those that come next
        self.modelless = None  # the servo that misses the next read of its model
        self.spoilt = False  # whether the last of those lacks a reply, or has a bad one

    def answer(self, number, instruction, data):
        """Carry out one packet, and return the servos' replies."""
        if instruction == SYNC_READ:
            if not self.last_read and self.first_reads:
                self.obey(self.first_reads.pop(0))
            self.last_read = data[0], data[1], data[2:]
            replies = self.read_ahead()
            self.answered -= 1
            return replies
        if instruction == SYNC_WRITE:
            rows = [data[at : at + data[1] + 1] for at in range(2, len(data), data[1] + 1)]
            self._write(data[0], {row[0]: row[1:] for row in rows})
        elif instruction == WRITE and number in self.servos:
            self._write(data[0], {number: data[1:]})
            return self.servos[number].reply()
        elif instruction == READ and number in self.servos:
            self.answered, self.last_read = 0, None  # whoever asks has emptied the port
            if (number, data[0]) == (self.modelless, MODEL):
                self.modelless = None
                return b""
            return self.servos[number].reply(data[0], data[1])
        return b""

    def obey(self, request):
        """Carry out a request of the test, and return the servos' state."""
        servos = self.servos.values()
        if request["verb"] == "hand":
            for servo, tick in zip(servos, request["ticks"], strict=True):
                servo.hand_target, servo.hand_speed = tick, request["speed"]
        elif request["verb"] == "lose":
            self.servos[request["servo"]].replies_to_lose = request["count"]
        elif request["verb"] == "lose_model":
            self.modelless = request["servo"]
        elif request["verb"] == "garble":
            self.servos[request["servo"]].garbles = 1
        elif request["verb"] == "first":
            self.first_reads = request["requests"]
        elif request["verb"] == "obstruct":
            self.servos[request["servo"]].lowest = request["tick"]
        elif request["verb"] == "cut":
            for servo in servos:
                servo.memory[TORQUE] = 0
        return {
            "positions": [round(servo.tick) for servo in servos],
            "torque": [bool(servo.memory[TORQUE]) for servo in servos],
            "writes": sum(servo.writes for servo in servos),
        }

    def read_ahead(self):
        """Return the replies to the control loop's next reads, which are all like its last."""
        address, size, numbers = self.last_read
        servos = [self.servos[number] for number in numbers if number in self.servos]
        # A reply is only missed if no later one waits in its place, so none follows a spoilt round.
        replies = b""
        self.spoilt = self.spoilt and self.answered > 0
        while self.answered <= READS_AHEAD and not self.spoilt:
            self.spoilt = any(servo.replies_to_lose or servo.garbles for servo in servos)
            replies += b"".join(servo.reply(address, size) for servo in servos)
            self.answered += 1
        return replies

    def _write(self, address, data):
        goals = [self.servos[n].write(address, data[n]) for n in data if n in self.servos]
        if any(goals):
            ticks = [
                servo.get(GOAL) if servo.memory[TORQUE] else round(servo.tick)
                for servo in self.servos.values()
            ]
            print(json.dumps([time.monotonic(), ticks]), file=self.journal, flush=True)


def serve(chain):
    """Be the bus until standard input closes."""
    with contextlib.suppress(OSError):
        os.sched_setscheduler(0, os.SCHED_FIFO, os.sched_param(60))  # the control loop has 50
    wire, port = os.openpty()
    tty.setraw(port)
    print(os.ttyname(port), flush=True)
    pending, then = bytearray(), time.monotonic()
    while True:
        ready, _, _ = select.select([wire, sys.stdin], [], [])
        now = time.monotonic()
        for servo in chain.servos.values():
            servo.advance(now - then)
        then = now
        if wire in ready:
            pending += os.read(wire, 4096)
            for packet in take_packets(pending):
                os.write(wire, chain.answer(*packet))
        if sys.stdin in ready:
            if not (line := sys.stdin.readline()):
                return
            print(json.dumps(chain.obey(json.loads(line))), flush=True)


if __name__ == "__main__":
    found = [Servo(**servo, torque=int(sys.argv[3])) for servo in json.loads(sys.argv[2])]
    with open(sys.argv[1], "w") as file:
        serve(Chain(found, file))
