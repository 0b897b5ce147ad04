"""The limits on a step: joint limits give intervals, and path limits shorten it."""

from collections.abc import Sequence

from so101_governor.core.config import Config
from so101_governor.core.decision import LOCAL, Cause, Clamp
from so101_governor.core.geometry import clamp, part_of
from so101_governor.core.limits import joint, path
from so101_governor.core.limits.limit import JointLimit, Limit, PathLimit, Proposal
from so101_governor.core.state import ArmState, Target

LIMITS: tuple[type[Limit], ...] = (
    joint.PositionLimit,
    joint.ShakingLimit,
    joint.ContactPushLimit,
    joint.LeadLimit,
    joint.VelocityLimit,
    joint.AccelerationLimit,
    path.LinkSpeedLimit,
    path.ContactSpeedLimit,
    path.WorkspaceLimit,
)
# These all say "not so fast", so only the strictest on each joint is named.
OF_SPEED = (Cause.LEAD, Cause.ENGAGE, Cause.VELOCITY, Cause.ACCELERATION)


class Limits:
    """All of `LIMITS`, under one configuration."""

    def __init__(self, config: Config) -> None:
        self._joint_limits = [kind(config) for kind in LIMITS if issubclass(kind, JointLimit)]
        self._path_limits = [kind(config) for kind in LIMITS if issubclass(kind, PathLimit)]
        self._names = config.settings.joints

    def propose(self, state: ArmState, target: Target) -> Proposal:
        """Return the step toward `target` that every limit allows. Nothing changes."""
        end, clamps = self._intersect(state, target)
        end, more = _shorten(self._path_limits, state, target, end)
        if more and tuple(end) == tuple(target.goal):  # one limit has undone another's backing off
            return Proposal(end, [])
        return Proposal(end, [*clamps, *(c for c in more if c not in clamps)])

    def _intersect(self, state: ArmState, target: Target) -> Proposal:
        """Stop each joint where its intervals end. The others keep their goals bit for bit."""
        start, end = state.command, list(target.goal)
        clamps: list[Clamp] = []
        paced: dict[int, float] = {}  # the joints that hold a path up, and where each was bound
        for limit in self._joint_limits:
            for i, (low, high, cause) in limit.intervals(state, target).items():
                if low <= end[i] <= high:
                    continue
                back = limit.back_off * target.dt
                to = clamp(end[i], min(low, start[i] + back), max(high, start[i] - back))
                if to != end[i]:
                    name = self._names[i]
                    if cause is Cause.STALL and Clamp(name, Cause.PUSH) in clamps:
                        cause = Cause.PUSH  # on a known body, which the path may yet lift it off
                    if cause in OF_SPEED:
                        clamps = [c for c in clamps if c.subject != name or c.cause not in OF_SPEED]
                    met = Clamp(name, cause), *limit.reasons(state, target, i)
                    clamps += [c for c in met if c not in clamps]
                    if cause not in LOCAL and i in target.in_line:
                        paced.setdefault(i, end[i])
                    end[i] = to
        if paced:
            share = min((end[i] - start[i]) / (bound - start[i]) for i, bound in paced.items())
            slowed = part_of(start, [paced.get(i, to) for i, to in enumerate(end)], share)
            for i in target.in_line:  # whichever is nearer to the start
                end[i] = sorted((start[i], slowed[i], end[i]))[1]
        return Proposal(end, clamps)


def _shorten(
    limits: Sequence[PathLimit], state: ArmState, target: Target, end: Sequence[float]
) -> Proposal:
    clamps: list[Clamp] = []
    for place, limit in enumerate(limits):
        if shorter := limit.shorten(state, target, end):
            # It may have bent the step into something that an earlier one had avoided.
            rest = target._replace(goal=shorter.positions, in_line=range(len(end)))
            end, more = _shorten(limits[:place], state, rest, shorter.positions)
            clamps += [*shorter.clamps, *more]
    return Proposal(end, clamps)
