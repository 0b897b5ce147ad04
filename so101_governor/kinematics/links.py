"""The arm's links as masses on the chain: what each joint must hold up."""

from collections.abc import Sequence

from so101_governor.kinematics.chain import Chain

GRAVITY = 9.81  # m/s^2, down the base frame's z
# Most of a link's weight is the servo at its far end, with its bracket. At each joint and at the
# tool, this gives the torques of the makers' masses to about 0.1 N m.
LINK_MASS = 0.08  # kg


class Links:
    """Answers for the chain from `base_frame` to `tool_frame`. Other joints carry nothing."""

    def __init__(self, chain: Chain) -> None:
        self._chain = chain

    def holding_torques(self, positions: Sequence[float]) -> list[tuple[float, float]]:
        """Return each joint's torque for the arm alone (N m), and for a load at the tool (per kg)."""
        chain = self._chain
        frames = chain.frames(positions)
        jacobians = [chain.linear_jacobian(frames, i) for i in range(1, len(frames.points))]
        rises = [[z for _, _, z in columns] for columns in zip(*jacobians, strict=True)]
        return [(GRAVITY * LINK_MASS * sum(rise), GRAVITY * rise[-1]) for rise in rises]
