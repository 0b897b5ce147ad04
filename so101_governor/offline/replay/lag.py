"""How late the governor's output runs behind its input, and which limit makes it so."""

from collections import defaultdict, deque
from collections.abc import Sequence

from so101_governor.core.decision import Cause, Clamp
from so101_governor.core.settings import Settings

HISTORY = 600  # frames
LIMITS = {
    Cause.POSITION: "the position limits of {}",
    Cause.WORKSPACE: "the boundary {}",
    Cause.REACH: "the arm's reach",
    Cause.STALL: "stall_error",
    Cause.SQUEEZE: "max_squeeze",
    Cause.ENGAGE: "engage_velocity",
    Cause.LEAD: "the lead limits",
    Cause.ACCELERATION: "max_joint_acceleration",
    Cause.SHAKING: "calm_shaking",
    Cause.SEAM: "fade_seams",
    Cause.CONTACT: "the contact guard between {}",
}


class Lag:
    """A frame's lag is the time since the input last stood where the output is now.

    That is taken on the slowest of the joints that a limit on its rate holds back, and is 0 for a
    frame without one. The servo's own lag is not part of it.
    """

    def __init__(self, settings: Settings) -> None:
        self.worst = 0.0  # s
        self.by_limit: defaultdict[str, float] = defaultdict(float)  # the sum over all frames
        self.history: deque[tuple[float, Sequence[float]]] = deque(maxlen=HISTORY)
        self._settings = settings

    def add(
        self, time: float, target: Sequence[float], output: Sequence[float], held: dict[int, Clamp]
    ) -> None:
        """Take a frame, with the clamp behind each of its coordinates that is held back."""
        if not held or (self.history and len(self.history[-1][1]) != len(target)):
            self.history.clear()  # it is on time, or the source changed between joints and poses
        self.history.append((time, target))
        if held:
            seconds, clamp = max((time - self._passed(i, output[i]), held[i]) for i in held)
            self.worst = max(self.worst, seconds)
            # The contact guard is one limit, whichever bodies it is between.
            self.by_limit[limit_name(clamp, self._settings).partition(" between")[0]] += seconds

    def extend(self, other: "Lag") -> None:
        """Add the lag of other episodes."""
        self.worst = max(self.worst, other.worst)
        for name, seconds in other.by_limit.items():
            self.by_limit[name] += seconds

    def _passed(self, i: int, position: float) -> float:
        """Return when coordinate `i` of the input last crossed `position`; else its oldest time."""
        later, ahead = self.history[-1][0], self.history[-1][1][i] - position
        for time, target in reversed(self.history):
            distance = target[i] - position
            if distance * ahead <= 0.0:
                return time + (later - time) * distance / (distance - ahead) if ahead else later
            later, ahead = time, distance
        return later


def limit_name(clamp: Clamp, settings: Settings) -> str:
    """Return the parameter, or else the thing, that sets the limit behind a clamp."""
    subject, joint = clamp.subject, settings.joint.get(clamp.subject)
    if clamp.cause is not Cause.VELOCITY:
        return LIMITS.get(clamp.cause, f"the {clamp.cause} limit").format(subject)
    if joint is None:
        return "max_linear_velocity" + " or max_angular_velocity" * (subject == "tool")
    own = joint.max_velocity != settings.max_joint_velocity or subject == settings.gripper_joint
    return f"joint.{subject}.max_velocity" if own else "max_joint_velocity"
