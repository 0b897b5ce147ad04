"""The three bands alone, for a control loop that has its own supervision."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Real
from typing import Generic, TypeVar

from so101_governor.core.decision import Band
from so101_governor.core.errors import ParameterError
from so101_governor.core.geometry import Pose, move_toward, normalised, turn_toward
from so101_governor.core.intake.bands import (
    NEVER,
    Debounce,
    JointJumps,
    PoseJumps,
    RejectBand,
    Wait,
)
from so101_governor.model.validation import band_conflicts

T = TypeVar("T")


@dataclass(frozen=True)
class RateLimiterConfig:
    """Limits in SI units, named as the node's parameters are. The defaults are Isaac Teleop's.

    A `reject_*` term, `max_consecutive_rejections` and `recovery_frames` are off at 0 or None.
    The limiters take the last two as plain counts of frames.
    """

    max_linear_velocity: float = 0.25
    max_angular_velocity: float = 1.5
    max_joint_velocity: float = 1.5
    joint_velocity_overrides: Mapping[str, float] = field(default_factory=dict)
    nominal_dt: float = 1 / 60
    max_dt: float = 0.1
    min_dt: float = 1e-4
    reject_linear_velocity: float | None = None
    reject_angular_velocity: float | None = None
    reject_joint_velocity: float | None = None
    max_consecutive_rejections: int | None = 30
    recovery_frames: int | None = None
    reject_min_step: float | None = None
    reject_max_step: float | None = None
    reject_min_linear_step: float | None = None
    reject_max_linear_step: float | None = None
    reject_min_angular_step: float | None = None
    reject_max_angular_step: float | None = None
    gripper_joint: str = ""

    def __post_init__(self) -> None:
        values = dict(vars(self))
        del values["gripper_joint"]
        covered = []
        for joint, velocity in values.pop("joint_velocity_overrides").items():
            name = f"joint_velocity_overrides[{joint!r}]"
            values[name] = velocity
            if joint != self.gripper_joint:
                covered.append(name)
        for name, value in values.items():
            optional = name.startswith(("reject_", "recovery_", "max_consecutive_"))
            if optional and not value:
                continue
            if not isinstance(value, Real) or not 0 < float(value) < math.inf:
                off = ", or 0 or None for off" if optional else ""
                raise ParameterError(f"{name} is {value!r}; it must be finite and positive{off}")
        for conflict in band_conflicts(values, covered):
            raise ParameterError(conflict)


class _Limiter(ABC, Generic[T]):
    """What both limiters share: dt, the reject band, and the memory behind them."""

    def __init__(self, config: RateLimiterConfig, find_jump: Callable[[T, T, float], str]) -> None:
        self._config, self._find_jump = config, find_jump
        self._restart(None)

    def _restart(self, seed: T | None) -> None:
        patience = self._config.max_consecutive_rejections
        self._debounce = Debounce(
            Wait(patience) if patience else NEVER, Wait(self._config.recovery_frames or 0)
        )
        self._output = seed
        self._accepted: T | None = None
        self._accepted_stamp: float | None = None
        self._refused: tuple[T, float | None] | None = None
        self._frames = 0
        self.band: Band | None = None  # what became of the last frame; None before the first

    def _step(self, target: T | None, stamp: float | None) -> T | None:
        if target is None or not (dt := self._admit(target, stamp)):
            self.band = Band.REJECTED
        else:
            self._output = target if self._output is None else self._clamp(self._output, target, dt)
            self.band = Band.PASSED if self._output is target else Band.CLAMPED
        return self._output

    @abstractmethod
    def _clamp(self, last: T, target: T, dt: float) -> T:
        """Return `target` itself, or how far toward it from `last` the speed limits allow."""

    def _admit(self, target: T, stamp: float | None) -> float:
        """Accept `target` and return its dt, or reject it and return 0."""
        self._frames += 1
        if stamp is not None and not math.isfinite(stamp):
            return 0.0
        dt = self._dt(self._accepted_stamp, stamp)
        far = self._accepted is not None and self._find_jump(self._accepted, target, dt)
        if (far or self._refused) and not self._believes(target, stamp, bool(far)):
            return 0.0
        self._accepted = target
        self._accepted_stamp = stamp
        return dt

    def _believes(self, target: T, stamp: float | None, far: bool) -> bool:
        agrees = self._refused is not None and not self._find_jump(
            self._refused[0], target, self._dt(self._refused[1], stamp)
        )
        now = self._frames * self._config.nominal_dt if stamp is None else stamp
        if self._debounce.judge(far, agrees, now):
            self._refused = target, stamp
            return False
        self._refused = None
        self._debounce.restore()
        return True

    def _dt(self, before: float | None, stamp: float | None) -> float:
        config = self._config
        if before is None or stamp is None or stamp <= before:
            return config.nominal_dt
        return min(max(stamp - before, config.min_dt), config.max_dt)


class JointRateLimiter(_Limiter[Sequence[float]]):
    """Passes, clamps or rejects joint vectors: `|output - last output| <= velocity * dt` each."""

    def __init__(self, joint_names: Sequence[str], config: RateLimiterConfig | None = None) -> None:
        config = config or RateLimiterConfig()
        self._names = list(joint_names)
        if not self._names or len(set(self._names)) < len(self._names):
            raise ParameterError(f"joint_names is {self._names}; it must list different names")
        overrides = config.joint_velocity_overrides
        for name in (*overrides, config.gripper_joint):
            if name and name not in self._names:
                raise ParameterError(f"{name!r} is none of the joints {', '.join(self._names)}")
        self._velocities = [overrides.get(name, config.max_joint_velocity) for name in self._names]
        jumps = JointJumps(RejectBand.of_joints(config), self._names, config.gripper_joint)
        super().__init__(config, jumps.find)

    def reset(self, seed: Sequence[float] | None = None) -> None:
        """Forget everything. The next frame latches, or is approached from `seed` if given."""
        start = None if seed is None else self._read(seed)
        if seed is not None and start is None:
            raise ParameterError(f"seed is {seed}; it must be {len(self._names)} finite positions")
        self._restart(start)

    def step(
        self, positions: Sequence[float], stamp: float | None = None
    ) -> Sequence[float] | None:
        """Return the command for `positions`, in radians and in the order of `joint_names`.

        That is the last one again after a rejection, and None until there is one. `stamp` is in
        seconds. Without one that advances, dt is `nominal_dt`.
        """
        return self._step(self._read(positions), stamp)

    def _clamp(self, last: Sequence[float], target: Sequence[float], dt: float) -> Sequence[float]:
        for i, velocity in enumerate(self._velocities):
            if abs(step := target[i] - last[i]) > velocity * dt:
                to = last[i] + math.copysign(velocity * dt, step)
                target = (*target[:i], to, *target[i + 1 :])
        return target

    def _read(self, positions: Sequence[float]) -> Sequence[float] | None:
        values = tuple(map(float, positions))
        return values if len(values) == len(self._names) and math.isfinite(sum(values)) else None


class EePoseRateLimiter(_Limiter[Pose]):
    """Passes, clamps or rejects poses, along the straight line and the shortest arc."""

    def __init__(self, config: RateLimiterConfig | None = None) -> None:
        config = config or RateLimiterConfig()
        super().__init__(config, PoseJumps(config).find)

    def reset(self, seed: tuple[Sequence[float], Sequence[float]] | None = None) -> None:
        """Forget everything. The next frame latches, or is approached from `seed` if given."""
        start = None if seed is None else self._read(*seed)
        if seed is not None and start is None:
            raise ParameterError(f"seed is {seed}; it must be a finite position and quaternion")
        self._restart(start)

    def step(
        self, position: Sequence[float], orientation: Sequence[float], stamp: float | None = None
    ) -> Pose | None:
        """Return the command for a position in metres, and a quaternion x, y, z, w of any length.

        Rejections and `stamp` are as for `JointRateLimiter.step`.
        """
        return self._step(self._read(position, orientation), stamp)

    def _clamp(self, last: Pose, target: Pose, dt: float) -> Pose:
        linear, angular = self._config.max_linear_velocity, self._config.max_angular_velocity
        position = move_toward(last.position, target.position, linear * dt)
        orientation = turn_toward(last.orientation, target.orientation, angular * dt)
        passes = position is target.position and orientation is target.orientation
        return target if passes else Pose(position, orientation)

    @staticmethod
    def _read(position: Sequence[float], orientation: Sequence[float]) -> Pose | None:
        if len(position) != 3 or len(orientation) != 4:
            return None
        x, y, z = map(float, position)
        unit = normalised(tuple(map(float, orientation)))
        return Pose((x, y, z), unit) if unit and math.isfinite(x + y + z) else None
