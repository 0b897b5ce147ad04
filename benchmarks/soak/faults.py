"""What goes wrong in the soak. Each fault takes the bench, and a number of frames to last for."""

import math
import time
from collections import deque
from collections.abc import Callable
from functools import partial

from promises import check_speed
from std_msgs.msg import Bool

from benchmarks.soak.bench import (
    MIDDLE,
    RATE,
    SCHEDULING,
    THROW,
    Bench,
    apart,
    frozen,
    largest_step,
)
from so101_governor.model.servo import SimulatedArm

FLIP = 2.1  # rad from the middle
TIMED_OUT = 60  # frames of silence, after which the next one must engage
RELIEF_STEP = 0.1  # rad
FOLDED = -1.5  # rad, of the lift
PARKING_SPEED = 1.0  # rad/s

# The leader


def spoilt(bench: Bench, frames: int, offset: Callable[[int], float]) -> None:
    """One arm joint is `offset(frame)` from the middle."""
    joint = bench.chance.randrange(5)

    def send(k: int) -> None:
        frame = list(bench.honest())
        frame[joint] = MIDDLE[joint] + offset(k)
        bench.send(frame)

    bench.stream(frames, send)


def shaking(bench: Bench, frames: int) -> None:
    """Every joint buzzes around its honest motion."""
    bench.stream(frames, lambda k: bench.send([p + 0.05 * (-1) ** k for p in bench.honest()]))


def burst(bench: Bench, frames: int) -> None:
    """The link stalls, and delivers its backlog at once."""
    bench.stream(frames, lambda _: None)
    for k in range(frames):
        bench.send(late=(frames - k) / RATE)


def clock_step(bench: Bench, frames: int) -> None:
    """The leader's clock is set."""
    bench.clock = bench.chance.choice([-3600.0, 0.0, 5.0])


def streamed(send: Callable[[Bench, int], object]) -> Callable[[Bench, int], None]:
    """Return the fault that calls `send(bench, frame)` for each frame."""
    return lambda bench, frames: bench.stream(frames, partial(send, bench))


# The arm and its feedback


def frozen_follower(bench: Bench, frames: int) -> None:
    """Feedback stops."""
    with frozen(bench.arm.sim):
        bench.stream(frames, lambda _: bench.send())


def second_publisher(bench: Bench, frames: int) -> None:
    """A leader starts 1.4 rad from the arm, and its states reach joint_states too."""
    leader = [MIDDLE[0] - 1.4, *MIDDLE[1:]]

    def run(k: int) -> None:
        bench.feed(leader)
        bench.feed(leader)  # one sample alone would only be a bad reading
        if k >= TIMED_OUT:
            bench.send(leader)

    bench.stream(TIMED_OUT + frames, run)


def arm_taken(bench: Bench, frames: int) -> None:
    """Another controller turns the pan 1.6 rad while the leader lies still, and hands it back."""
    arm, still = bench.arm, list(bench.arm.outputs[-1])
    bench.stream(25, lambda _: bench.send(still))
    bench.displaced = True
    with frozen(arm.sim):  # these servos stand in for it
        servos = SimulatedArm(arm.measured, time.monotonic())

        handed_back = math.inf

        def run(_: int) -> None:
            if sent := bench.sent_since(handed_back):
                servos.command(sent[-1], time.monotonic())
            bench.feed(servos.advance(time.monotonic()))
            bench.send(still)

        servos.command([still[0] - 1.6, *still[1:]], time.monotonic())
        bench.stream(50 + 2 * frames, run)
        handed_back, left_at = time.time(), servos.advance(time.monotonic())
        bench.stream(50, run)
        moved = max((apart(left_at, output) for output in bench.sent_since(handed_back)), default=0)
    assert moved <= THROW, f"the arm is sent {moved:.2f} rad, across a gap, when it is handed back"


def old_feedback(bench: Bench, frames: int, delay: float) -> None:
    """Feedback repeats itself, or is `delay` seconds late, and the operator stops the arm."""
    arm, history = bench.arm, deque([bench.arm.measured])
    bench.displaced = True

    def run(k: int) -> None:
        history.append(arm.outputs[-1])
        bench.feed(history.popleft() if len(history) > delay * RATE else history[0])
        bench.send()

    with frozen(arm.sim):
        bench.stream(frames, run)
        assert arm.trigger("stop").success
        stopped = time.time()
        bench.stream(50, run)
    eased = len(bench.sent_since(stopped))
    step = largest_step(arm.outputs[-eased - 1 :])
    assert step <= RELIEF_STEP + 1e-9, f"a step of {step:.2f} rad during a stop"
    bench.stream(50, lambda _: None)
    assert arm.trigger("reset").success


# The operator


def held(bench: Bench, frames: int, request: str, begin: str, end: str) -> None:
    """A service or a lifecycle transition holds the arm, and another releases it."""
    call = getattr(bench.arm, request)
    assert getattr(answer := call(begin), "success", answer)
    since = time.time()
    bench.stream(frames, lambda _: bench.send())
    assert not bench.sent_since(since), "6: a hold sends nothing"
    assert getattr(answer := call(end), "success", answer)


def estop_in_a_pause(bench: Bench, frames: int) -> None:
    """The button is pressed for 0.3 s while the node does not run for 0.8 s."""
    arm = bench.arm
    with frozen(arm.process):
        bench.stream(40, lambda k: arm.publish("estop", Bool(data=k < 15)))
    arm.wait_state("stopped")
    # Copies of the press can arrive for a second more, and each one latches the stop again.
    since = time.time()
    bench.stream(2 * TIMED_OUT, lambda _: bench.send())
    assert not bench.sent_since(since), "6: a released button ends no stop"
    assert arm.trigger("reset").success


def park(bench: Bench, frames: int) -> None:
    """The arm is parked while the leader goes on, and then released."""
    arm = bench.arm
    assert arm.trigger("park").success
    since = time.time()
    arm.wait_state("parked", each=bench.send)
    bench.stream(frames, lambda _: bench.send())
    way = bench.sent_since(since)
    times = arm.output_times[len(arm.outputs) - len(way) :]
    check_speed(times, way, [PARKING_SPEED] * len(MIDDLE), slack=SCHEDULING)
    assert arm.outputs[-1][1] < FOLDED, "it parks folded"
    bench.displaced = True  # the leader is far from there
    assert arm.trigger("reset").success


FAULTS: dict[str, Callable[[Bench, int], object]] = {
    "sustained flip": partial(spoilt, offset=lambda _: -FLIP),
    "flipping": partial(spoilt, offset=lambda k: FLIP if k % 2 else -FLIP),
    "NaN": partial(spoilt, offset=lambda _: math.nan),
    "ticks": partial(spoilt, offset=lambda _: 2048.0),
    "shaking": shaking,
    "wrong names": streamed(lambda b, _: b.arm.send(b.honest(), names=list("abcdef"))),
    "reordered": streamed(lambda b, k: b.send(late=0.05 * (k % 2))),
    "no stamps": streamed(lambda b, _: b.arm.send(b.honest(), stamp=0.0)),
    "second source": streamed(lambda b, _: (b.send(), b.arm.send_array([-1.0] * 6))),
    "silence": lambda b, frames: b.stream(2 * frames, lambda _: None),
    "burst": burst,
    "clock step": clock_step,
    "frozen follower": frozen_follower,
    "second publisher": second_publisher,
    "arm taken": arm_taken,
    "frozen feedback": partial(old_feedback, delay=math.inf),
    "late feedback": partial(old_feedback, delay=0.7),
    "stop": partial(held, request="trigger", begin="stop", end="reset"),
    "deactivate": partial(held, request="transition", begin="deactivate", end="activate"),
    "estop in a pause": estop_in_a_pause,
    "park": park,
    "new limits": lambda b, _: b.arm.set({"max_joint_velocity": b.chance.uniform(2.0, 5.0)}),
}
