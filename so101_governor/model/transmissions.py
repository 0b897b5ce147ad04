"""Converting positions between joints and motors. Every kind is `motor = A (joint - offset)`.

A motor has its joint's place in each vector. A row of `A` has two terms at most and is kept so,
which keeps one joint's NaN from reaching a joint that it is not coupled to.
"""

from collections.abc import Sequence

from so101_governor.core.settings import Coupling, JointSettings, Settings

# `a * x[i] + b * x[k]`, as (a, i, b, k). A joint on its own has b = 0 and k = i.
_Row = tuple[float, int, float, int]
_Block = tuple[float, float, float, float]  # a 2 x 2 matrix, row by row


class Transmissions:
    """All the transmissions that `settings` describes, as one map. Vectors follow its `joints`."""

    def __init__(self, settings: Settings) -> None:
        joints = [settings.joint[name] for name in settings.joints]
        gears = [signed_reduction(joint) for joint in joints]
        self._offsets = [joint.offset for joint in joints]
        self._forward = [(gear, i, 0.0, i) for i, gear in enumerate(gears)]
        self._inverse = [(1.0 / gear, i, 0.0, i) for i, gear in enumerate(gears)]
        for pair in settings.transmission.values():
            i, k = map(settings.joints.index, pair.joints)
            a, b, c, d = _block(pair, gears[i], gears[k])
            det = a * d - b * c
            self._forward[i], self._forward[k] = (a, i, b, k), (d, k, c, i)
            self._inverse[i] = d / det, i, -b / det, k
            self._inverse[k] = a / det, k, -c / det, i

    @property
    def is_identity(self) -> bool:
        """Whether motors and joints are the same thing."""
        return not any(self._offsets) and all(a == 1.0 and not b for a, _, b, _ in self._forward)

    def to_motor(self, positions: Sequence[float]) -> list[float]:
        """Return the motor positions for these joint positions."""
        q, o = positions, self._offsets
        return [a * (q[i] - o[i]) + b * (q[k] - o[k]) for a, i, b, k in self._forward]

    def to_joint(self, positions: Sequence[float]) -> list[float]:
        """Return the joint positions for these motor positions."""
        m, o = positions, self._offsets
        return [a * m[i] + b * m[k] + o[i] for a, i, b, k in self._inverse]


def signed_reduction(joint: JointSettings) -> float:
    """Return a joint's reduction, negated if the joint is reversed."""
    return -joint.reduction if joint.reversed else joint.reduction


def _block(pair: Coupling, j1: float, j2: float) -> _Block:
    a1, a2 = pair.actuator1_reduction, pair.actuator2_reduction
    if pair.kind == "differential":
        return a1 * j1, a1 * j2, a2 * j1, -a2 * j2
    return a1 * j1, 0.0, a2, a2 * j2
