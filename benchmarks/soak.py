"""The live node and the simulated follower under random faults, with the promises checked.

The checks use only what crosses the topics. Each fault lasts a few seconds, and is followed by calm
motion, which must come to pass untouched.
"""

import argparse
import math
import random
import signal
import sys
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path

from promises import check_speed
from rig import Rig
from std_msgs.msg import Float64MultiArray

from so101_governor import load_config

RATE = 50.0  # Hz
# Outputs are timed when they are published, a little after the governor has read its clock.
SCHEDULING = 0.1  # rad
HONEST = 0.6  # rad; no honest command is further from the middle, and every fault is
MIDDLE = 0.5
WARM_UP = 0.25  # of the run, in which buffers fill
MEMORY_GROWTH = 1.0  # MB


class Soak:
    """A leader that swings every joint, and the things that go wrong with it."""

    def __init__(self, rig: Rig, seed: int) -> None:
        self.rig, self.chance = rig, random.Random(seed)
        self.joints = list(load_config().settings.joint.values())
        self.arm = rig.governor(sim={f"start.{n}": MIDDLE for n in load_config().settings.joints})
        self.arm.publisher("array_command", Float64MultiArray)
        self.outputs = 0
        self._clock = 0.0
        self._phase = 0.0
        self._asked: list[list[float]] = []

    def honest(self) -> list[float]:
        """Return the next frame of ordinary motion."""
        self._phase += 1.5 / RATE
        self._asked.append([MIDDLE + 0.4 * math.sin(self._phase + i) for i in range(6)])
        return self._asked[-1]

    def send(self, positions: list[float], late: float = 0.0) -> None:
        """Send a frame by the leader's clock."""
        self.arm.send(positions, stamp=time.time() + self._clock - late)

    def stream(self, frames: int, send: Callable[[int], object]) -> None:
        """Call `send` with each frame's number, on time."""
        self.rig.stream(send, range(frames), RATE)

    def faults(self) -> dict[str, Callable[[], object]]:
        """Return each fault by its name."""
        arm, chance, some = self.arm, self.chance, self.chance.randint(1, 60)

        def spoilt(value: Callable[[int], float]) -> Callable[[], None]:
            joint = chance.randrange(5)
            return lambda: self.stream(
                some,
                lambda k: self.send(
                    [value(k) if i == joint else p for i, p in enumerate(self.honest())]
                ),
            )

        def burst() -> None:
            self.stream(some, lambda _: None)
            for k in range(some):
                self.send(self.honest(), late=(some - k) / RATE)

        def clock_step() -> None:
            self._clock = chance.choice([-3600.0, 0.0, 5.0])

        def frozen_follower() -> None:
            arm.sim.send_signal(signal.SIGSTOP)
            self.stream(some, lambda _: self.send(self.honest()))
            arm.sim.send_signal(signal.SIGCONT)

        def held(begin: Callable[[], bool], end: Callable[[], bool]) -> Callable[[], None]:
            def hold() -> None:
                assert begin()
                since = time.time()
                self.stream(some, lambda _: self.send(self.honest()))
                moves = {
                    tuple(o)
                    for t, o in zip(arm.output_times, arm.outputs, strict=True)
                    if t > since
                }
                assert not moves, "6: a hold sends nothing"
                assert end()

            return hold

        return {
            "sustained flip": spoilt(lambda _: -1.6),
            "flipping": spoilt(lambda k: 2.6 if k % 2 else -1.6),
            "NaN": spoilt(lambda _: math.nan),
            "ticks": spoilt(lambda _: 2048.0),
            "wrong names": lambda: self.stream(
                some, lambda _: arm.send(self.honest(), names=list("abcdef"))
            ),
            "reordered": lambda: self.stream(
                some, lambda k: self.send(self.honest(), 0.05 * (k % 2))
            ),
            "no stamps": lambda: self.stream(some, lambda _: arm.send(self.honest(), stamp=0.0)),
            "second source": lambda: self.stream(
                some, lambda _: (self.send(self.honest()), arm.send_array([-1.0] * 6))
            ),
            "silence": lambda: self.stream(2 * some, lambda _: None),
            "burst": burst,
            "clock step": clock_step,
            "frozen follower": frozen_follower,
            "stop": held(lambda: arm.trigger("stop").success, lambda: arm.trigger("reset").success),
            "deactivate": held(
                lambda: arm.transition("deactivate"), lambda: arm.transition("activate")
            ),
            "new limits": lambda: arm.set({"max_joint_velocity": chance.uniform(2.0, 3.0)}),
        }

    def recover_and_check(self) -> None:
        """Send calm motion until it passes, then check all that was sent, and forget it."""
        arm = self.arm
        self._asked.clear()
        self.rig.wait(
            lambda: len(arm.outputs) > 25 and all(o in self._asked for o in arm.outputs[-25:]),
            lambda: f"1: calm motion to pass; {arm.status.message}",
            each=lambda: self.send(self.honest()),
        )
        velocities = [joint.max_velocity for joint in self.joints]
        check_speed(arm.output_times, arm.outputs, velocities, slack=SCHEDULING)
        for output in arm.outputs:
            for position, joint in zip(output, self.joints, strict=True):
                assert joint.min_position <= position <= joint.max_position, "5: well formed"
                assert abs(position - MIDDLE) < HONEST, "3: a rejected frame moves nothing"
        self.outputs += len(arm.outputs) - 1
        for kept in (arm.outputs, arm.output_times, arm.statuses, arm.diagnostics):
            del kept[:-1]

    def memory(self) -> float:
        """Return the governor's resident memory in MB."""
        status = Path(f"/proc/{self.arm.process.pid}/status").read_text()
        return int(status.split("VmRSS:")[1].split()[0]) / 1000


def main() -> int:
    """Run the soak."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=20.0)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    with Rig() as rig:
        soak, done, memory = Soak(rig, args.seed), Counter[str](), []
        end = time.monotonic() + 60 * args.minutes
        soak.recover_and_check()
        while time.monotonic() < end:
            name, fault = soak.chance.choice(list(soak.faults().items()))
            fault()
            soak.recover_and_check()
            done[name] += 1
            memory.append(soak.memory())
            print(f"{done.total():5} {name:<16} {memory[-1]:.1f} MB", end="\r", file=sys.stderr)
        arm = soak.arm
        arm.wait_counted()
        counts = {key: arm.count(key) for key in ("passed", "clamped", "rejected", "frames_lost")}
        assert sum(counts.values()) == arm.sent, "7: every frame is counted once"
    warm = memory[int(WARM_UP * len(memory))]
    print(f"{done.total()} faults in {args.minutes:g} minutes: {dict(done)}")
    print(f"{arm.sent} frames, {counts}; {soak.outputs} outputs kept the promises")
    print(f"memory: {memory[0]:.1f} MB at first, {warm:.1f} when warm, {memory[-1]:.1f} at the end")
    return 0 if memory[-1] - warm < MEMORY_GROWTH else 1


if __name__ == "__main__":
    sys.exit(main())
