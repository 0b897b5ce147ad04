"""The inputs of joint positions: a leader's named joints, and a policy's arrays."""

import math
from collections.abc import Mapping, Sequence
from itertools import repeat
from operator import sub

from so101_governor.core.config import Config
from so101_governor.core.decision import Source
from so101_governor.core.intake.bands import JointJumps, RejectBand
from so101_governor.core.intake.decoder import Decoder
from so101_governor.core.intake.gate import Part
from so101_governor.core.intake.input import Input
from so101_governor.core.references.setpoint import Setpoint
from so101_governor.core.remedies import Remedies
from so101_governor.core.settings import Settings

# The reject band lets a seam in with the frame after it, when more time has passed. As it is faded
# in anyway, a fast source's seam is allowed that time at once, up to this much: 0.44 rad.
SEAM_DT = 1 / 45  # s
STILL = 0.05  # rad: more than a leader's noise, or its sagging where it lies


def joint_parts(settings: Settings, band: RejectBand) -> list[Part]:
    """Return each joint as a part. No step of the gripper is a jump."""
    bands = dict.fromkeys(settings.arm_indices, band)
    return [
        Part(slice(i, i + 1), bands.get(i, RejectBand(0, 0, 0)), settings.max_engage_gap, STILL)
        for i in range(len(settings.joints))
    ]


def furthest(config: Config, wanted: Mapping[int, float], start: Sequence[float]) -> int | None:
    """Return the arm joint that is furthest from where it is wanted, if that is a gap.

    A roll that is only twisted, inside its range, moves no link toward anything.
    """
    settings, gaps = config.settings, {}
    for i in wanted.keys() & settings.arm_indices:
        name, joint = settings.joints[i], settings.by_index[i]
        rolls = name == "wrist_roll" or (config.links and config.links.roll == i)
        if not (rolls and joint.min_position <= wanted[i] <= joint.max_position):
            gaps[abs(wanted[i] - start[i])] = i
    return gaps[max(gaps)] if gaps and 0.0 < settings.max_engage_gap < max(gaps) else None


class JointInput(Input[Sequence[float]]):
    """An input of joint positions, named or in order."""

    reference: Setpoint

    def __init__(self, source: Source, config: Config) -> None:
        super().__init__(source, Setpoint(config), config)

    def configure(self, config: Config) -> None:
        """Take new limits."""
        super().configure(config)
        s = config.settings
        band = RejectBand.of_joints(s, SEAM_DT * s.fade_seams)
        jumps = JointJumps(band, s.joints, s.gripper_joint)
        parts = [part._replace(period=math.tau) for part in joint_parts(s, band)]
        self.gate.configure(s, _step, jumps.find, parts)
        # The map is a leader's. A policy's arrays, which may come beside it, are in joint space.
        is_leader = self.source is Source.JOINT
        self._map = (is_leader and config.input_map) or ()
        names = [joint.input_name or name for name, joint in s.joint.items()]
        remedy = f"send {s.input_units}, or set input_units" if is_leader else "send radians"
        self.decoder = Decoder(s.joint, names, self._mapped if self._map else None, remedy)

    def near(self, arm: Sequence[float], now: float) -> Sequence[float]:
        """Return on which turn the next frame's angles lie: that of the last, or else the arm's."""
        return self.gate.last.wanted if self.gate.last and self.gate.trusts(now) else arm

    def engage(self, start: Sequence[float]) -> None:
        """Begin again with the arm at `start`."""
        super().engage(start)
        self.reference.doubt(self.gate.let_in, self.heard_at - self.dt)

    def first_command(self, wanted: Sequence[float]) -> Sequence[float]:
        """Return the positions."""
        return wanted

    def gap(self, wanted: Sequence[float], start: Sequence[float], remedies: Remedies) -> str:
        """Name the arm joint that is furthest from its target, if that is too far."""
        if (i := furthest(self._config, dict(enumerate(wanted)), start)) is None:
            return ""
        settings, gap = self._settings, abs(wanted[i] - start[i])
        name = settings.by_index[i].input_name or settings.joints[i]
        scale = self._map[i][0] if self._map else 1.0
        way = "Decrease" if (wanted[i] > start[i]) == (scale > 0.0) else "Increase"
        return (
            f"{settings.joints[i]} is at {start[i]:.3f} rad and its target at {wanted[i]:.3f}:"
            f" {gap:.2f} rad apart, and max_engage_gap is {settings.max_engage_gap:g}. Check for an"
            f" encoder wrap, a reversed joint or a wrong calibration. {way} the source's {name}"
            f" by about {math.degrees(gap):.0f} degrees, or {remedies.engage} to go there slowly"
        )

    def _mapped(self, values: Sequence[float]) -> list[float]:
        return [scale * x + offset for x, (scale, offset) in zip(values, self._map, strict=True)]


def _step(before: Sequence[float], after: Sequence[float]) -> list[float]:
    """A step of a whole turn is no step."""
    return list(map(math.remainder, map(sub, after, before), repeat(math.tau)))
