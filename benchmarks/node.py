"""The node over DDS with its defaults, beside a bare rclpy relay: latency, CPU, 1 kHz, and idling.

All run throughout, each in its own process and namespace, and take turns at 100 Hz of commands and
of feedback. Turns are short for latency, so that a shared machine's moods hit all alike, and long
for CPU time, some of which is spent after the command. Latency runs from just before the command is
published until this process holds the output. CPU time includes the governor's writer of records.
One governor has its arm in free air, and another near the table.
"""

import math
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path

import rclpy
from rclpy.node import Node
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray

from benchmarks.ratios import report
from so101_governor.core.settings import SO101_JOINTS
from so101_governor.ros.demo.sandbox import Sandbox
from so101_governor.ros.messages import COMMANDS, FEEDBACK, stamp_at

ROUNDS = 15
FRAMES = 200  # of each subject in a round
SHORT_TURN, RUN_UP = 8, 2  # frames that count, after some that do not
WARM_UP = 20  # frames in which the governor finds its feedback again, and engages
FREE_AIR, NEAR_TABLE = -0.05, 0.2  # rad, about which each joint but the pan moves
FLOOD_SECONDS = 60
IDLE_SECONDS = 5
IDLE_SHARE = 0.05  # of one core


class Subject:
    """A process between a command topic and the controller's, and our ends of them."""

    def __init__(
        self, node: Node, sandbox: Sandbox, namespace: str, at: float, *command: str
    ) -> None:
        self._at = at
        module, *verb = command
        arguments = [*verb, "--ros-args", "-r", f"__ns:=/{namespace}"]
        self.pid = sandbox.start(arguments, subprocess.DEVNULL, module).pid
        self.latencies: list[float] = []
        self._node = node
        self._sent: dict[float, int] = {}
        self._count = 0
        topic = f"{namespace}/so101_governor/joint_command"
        self._commands = node.create_publisher(JointState, topic, 1000)
        self._feedback = node.create_publisher(JointState, f"{namespace}/{FEEDBACK}", 10)
        node.create_subscription(Float64MultiArray, f"{namespace}/{COMMANDS}", self._hear, 1000)

    def play(self, frames: int, rate: float) -> list[float]:
        """Send commands at `rate` and feedback at 100 Hz, and return the latencies in us."""
        self.latencies = []
        start = time.monotonic()
        for k in range(frames):
            self._count += 1
            # Slow, and with a first value that tells this frame from all others.
            positions = [self._count * 1e-6] + [self._at + 0.1 * math.sin(self._count / 1000)] * 5
            message = JointState(name=SO101_JOINTS, position=positions)
            message.header.stamp = stamp_at(time.time_ns())
            self._sent[positions[0]] = time.perf_counter_ns()
            self._commands.publish(message)
            if k % round(rate / 100) == 0:
                self._serve_until(start + (k + 0.5) / rate)
                self._feedback.publish(message)
            self._serve_until(start + (k + 1) / rate)
        return self.latencies

    def cpu_us(self) -> float:
        """Return the CPU time so far of all threads, those of child processes too."""
        children = Path(f"/proc/{self.pid}/task/{self.pid}/children").read_text().split()
        tasks = [t for pid in (self.pid, *children) for t in Path(f"/proc/{pid}/task").iterdir()]
        return sum(int((task / "schedstat").read_text().split()[0]) for task in tasks) / 1000

    def _serve_until(self, end: float) -> None:
        while (left := end - time.monotonic()) > 0:
            self._node.executor.spin_once(left)

    def _hear(self, message: Float64MultiArray) -> None:
        if sent := self._sent.pop(message.data[0], None):
            self.latencies.append((time.perf_counter_ns() - sent) / 1000)


def percentile(values: list[float], share: float) -> float:
    """Return the value that `share` of them do not exceed."""
    return sorted(values)[math.ceil(share * len(values)) - 1]


def round_trips(subjects: Sequence[Subject]) -> list[list[float]]:
    """Return each subject's latencies in one round of short turns."""
    heard: list[list[float]] = [[] for _ in subjects]
    for _ in range(FRAMES // SHORT_TURN):
        for subject, latencies in zip(subjects, heard, strict=True):
            latencies += subject.play(RUN_UP + SHORT_TURN, 100)[RUN_UP:]
    return heard


def cpu_time(subject: Subject) -> float:
    """Return the CPU time for each command in one long turn."""
    subject.play(WARM_UP, 100)
    before = subject.cpu_us()
    latencies = subject.play(FRAMES, 100)
    assert len(latencies) > 0.95 * FRAMES, "commands went missing, or were changed"
    return (subject.cpu_us() - before) / FRAMES


def flood(governor: Subject) -> bool:
    """Send 1 kHz for a minute, and compare its last ten seconds with its first.

    Each goes by its quickest second. A backlog or a growing cost would slow every one of them,
    while a shared machine slows some, and a bare relay's as much.
    """
    governor.play(200, 1000)
    latencies = governor.play(FLOOD_SECONDS * 1000, 1000)
    starts = range(0, len(latencies) - 999, 1000)
    seconds = [statistics.median(latencies[start : start + 1000]) for start in starts]
    first, last = min(seconds[:10]), min(seconds[-10:])
    holds = last < 1.5 * first and len(latencies) > 0.999 * FLOOD_SECONDS * 1000
    print(
        f"1 kHz for {FLOOD_SECONDS} s: {len(latencies)} came out untouched; median"
        f" {statistics.median(latencies):.0f} us, 99th percentile"
        f" {percentile(latencies, 0.99):.0f} us; quickest second {first:.0f} us of the first ten"
        f" and {last:.0f} us of the last: {'holds' if holds else 'MISSED'}"
    )
    return holds


def idle(governor: Subject) -> bool:
    """Measure what a governor costs to which nothing is sent."""
    time.sleep(5)  # past its timeouts, and its last flight record
    before = governor.cpu_us()
    time.sleep(IDLE_SECONDS)
    share = (governor.cpu_us() - before) / 1e6 / IDLE_SECONDS
    print(f"Idle: {share:.1%} of a core: {'holds' if share < IDLE_SHARE else 'MISSED'}")
    return share < IDLE_SHARE


def main() -> int:
    """Run the comparisons."""
    with Sandbox() as sandbox:
        os.environ.update(sandbox.environment)
        rclpy.init(args=[])
        node = rclpy.create_node("bench")
        rclpy.get_global_executor().add_node(node)
        governor = Subject(node, sandbox, "a", NEAR_TABLE, "so101_governor", "run")
        plain = Subject(node, sandbox, "c", FREE_AIR, "so101_governor", "run")
        relay = Subject(node, sandbox, "b", FREE_AIR, "benchmarks.relay")
        subjects = plain, governor, relay
        for subject in subjects:
            assert any(subject.play(100, 100) for _ in range(30)), "it does not answer"
        trips = [round_trips(subjects) for _ in range(ROUNDS)]
        fewest = min(sum(map(len, own)) for own in zip(*trips, strict=True))
        assert fewest > 0.95 * FRAMES * ROUNDS, "commands went missing, or were changed"
        medians = [list(map(statistics.median, each)) for each in trips]
        tails = [[percentile(latencies, 0.99) for latencies in each] for each in trips]
        costs = [list(map(cpu_time, subjects)) for _ in range(ROUNDS)]
        results = [
            report(f"{work}, {name}", [r[k] for r in rounds], [r[-1] for r in rounds], most[k])
            for k, name in enumerate(("in free air", "near the table"))
            for work, rounds, most in (
                ("Round trip, median", medians, (1.3, 1.5)),
                ("99th percentile", tails, (None, None)),
                ("CPU time a command", costs, (2.0, 2.0)),
            )
        ]
        results += [flood(governor), idle(governor)]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
