"""What every reference is: the answer to "where does this input want the arm now?"."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

from so101_governor.core.config import Config, Solution
from so101_governor.core.decision import Decision, caught_up
from so101_governor.core.state import ArmState, Target

TIMED_OUT = "the last move timed out short of its target: keep publishing, or raise command_timeout"


class Reference(ABC):
    """It only asks. `Motion` decides how far the arm goes, and `update` tells it the answer.

    Attributes:
        live: Whether the arm may go on toward it. Any rejection ends that.
        arrived: Whether the last step went as far as time could take the arm.
        finished: Whether it met no limit at all, and left ticks nothing to do.
        solution: What inverse kinematics last made of it, if it is a pose.
    """

    def __init__(self, config: Config) -> None:
        self.live = False
        self.solution: Solution | None = None
        self.arrived = self.finished = True
        self.configure(config)

    def configure(self, config: Config) -> None:
        """Take new limits."""
        self._config, self._settings = config, config.settings

    @property
    def cut_short(self) -> str:
        """Why the arm has not arrived, for when its input has fallen silent; "" if it has."""
        return TIMED_OUT if self.live and not self.arrived else ""

    @property
    def timed(self) -> bool:
        """Whether its ticks keep to a timetable, and so are sent even where nothing moves."""
        return False

    @abstractmethod
    def sample(self, state: ArmState, dt: float, now: float) -> Target | None:
        """Return the target for a tick of `dt` seconds, or None to leave the arm where it is."""

    def update(self, target: Target, decision: Decision) -> None:
        """Note the step that was taken toward `target`."""
        self.arrived = caught_up(decision.clamps)
        self.finished = not decision.clamps

    def restart(self, start: Sequence[float]) -> None:  # noqa: B027 - most have nothing to do
        """Begin again, with the arm at `start`."""

    def halt(self) -> None:
        """Ask for nothing more, until a frame is accepted."""
        self.live = False

    def forget(self) -> None:
        """Drop all that earlier frames asked for."""
        self.halt()
