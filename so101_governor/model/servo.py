"""A simulated arm: STS3215 servos as a driver runs them, in motor positions."""

import math
from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

from so101_governor.model.calibration import TICK

# The ROS driver sends speed 2400 and acceleration 50 with every goal.
SPEED = 2400 * TICK  # rad/s
ACCELERATION = 50 * 100 * TICK  # rad/s^2
# From a command to the first motion: a controller cycle, the bus and the servo's own loop.
LAG = 0.02  # s
# The longest stretch that is integrated at once.
STEP = 0.02  # s


class Servo(NamedTuple):
    """The speed (rad/s) and acceleration (rad/s^2) that a driver allows its servos."""

    speed: float
    acceleration: float
    driver: str = ""


ROS_DRIVER = Servo(SPEED, ACCELERATION, "the ROS driver")
LEROBOT = Servo(5.2, 39.0, "LeRobot")  # fitted to recordings of real followers
SERVOS = {"lerobot": LEROBOT, "ros-driver": ROS_DRIVER}


class SimulatedArm:
    """Servos that each head for their goal as fast as speed and acceleration allow."""

    def __init__(self, positions: Sequence[float], now: float, servo: Servo = ROS_DRIVER) -> None:
        self._servo = servo
        self.obstacles: dict[int, tuple[float, float]] = {}  # the ends of a joint's way, by index
        self._positions = list(positions)
        self._velocities = [0.0] * len(positions)
        self._goals = list(positions)
        self._on_the_bus: deque[tuple[float, list[float]]] = deque()
        self._time = now

    def command(self, positions: Sequence[float], now: float) -> None:
        """Send new goals, which act `LAG` later."""
        self._on_the_bus.append((now + LAG, list(positions)))

    def advance(self, now: float) -> list[float]:
        """Run until `now`, and return what the encoders read, in whole ticks."""
        if now < self._time:  # simulated time was reset
            self._time = now
            self._on_the_bus.clear()
        while self._on_the_bus and self._on_the_bus[0][0] <= now:
            time, goals = self._on_the_bus.popleft()
            self._run(time)
            self._goals = goals
        self._run(now)
        return [round(position / TICK) * TICK for position in self._positions]

    def _run(self, until: float) -> None:
        span, self._time = until - self._time, until
        steps = math.ceil(span / STEP - 1e-9)
        for _ in range(steps):
            if not self._step(span / steps):
                break

    def _step(self, dt: float) -> bool:
        """Move each servo on by `dt`. Returns whether any has moved."""
        positions, velocities = self._positions, self._velocities
        speed, acceleration, _ = self._servo
        gain, obstacles = acceleration * dt, self.obstacles
        near, half, moved = gain * dt, gain / 2, False
        for i, goal in enumerate(self._goals):
            error, velocity = goal - positions[i], velocities[i]
            if -near <= error <= near and -gain <= velocity <= gain:
                velocity, position = 0.0, goal
            else:
                # The fastest speed from which it can still brake in time, a step at a time.
                wanted = math.sqrt(half * half + 2.0 * acceleration * abs(error)) - half
                wanted = wanted if wanted < speed else speed
                change = (wanted if error >= 0.0 else -wanted) - velocity
                velocity += gain if change > gain else -gain if change < -gain else change
                position = positions[i] + velocity * dt
            if obstacles and i in obstacles:
                low, high = obstacles[i]
                if not low <= position <= high:
                    velocity, position = 0.0, min(max(position, low), high)
            if position != positions[i] or velocity != velocities[i]:
                positions[i], velocities[i], moved = position, velocity, True
        return moved
