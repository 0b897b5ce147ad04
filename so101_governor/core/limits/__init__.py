"""The limits on a step, each a pure function: joint limits give intervals, path limits cut it."""

from collections.abc import Sequence

from so101_governor.core.config import Config
from so101_governor.core.decision import LOCAL, OF_SPEED, Cause, Clamp
from so101_governor.core.geometry import clamp, part_of
from so101_governor.core.limits import joint, path
from so101_governor.core.state import ArmState, Target

Proposal = tuple[Sequence[float], list[Clamp]]  # where a step ends, and what has shortened it

JOINT_LIMITS = (
    joint.position,
    joint.shaking,
    joint.contact_push,
    joint.lead,
    joint.velocity,
    joint.acceleration,
)
PATH_LIMITS = (path.link_speed, path.contact_speed, path.workspace)
# A joint that lands, or that others pry away, is left with too long a lead. So the contact guard
# alone brings back a command that is outside its interval.
CONTACT_BACK_OFF = 1.0  # rad/s


def propose(config: Config, state: ArmState, target: Target) -> Proposal:
    """Return the step toward `target` that every limit allows. Nothing changes."""
    end, clamps = _intersect(config, state, target)
    end, more = _shorten(config, state, target, end, len(PATH_LIMITS))
    if more and tuple(end) == tuple(target.goal):  # one limit has undone another's backing off
        return end, []
    return end, clamps + [c for c in more if c not in clamps]


def _intersect(config: Config, state: ArmState, target: Target) -> Proposal:
    """Stop each joint where its intervals end. The others keep their goals bit for bit."""
    start, end = state.command, list(target.goal)
    clamps: list[Clamp] = []
    paced: dict[int, float] = {}  # the joints that hold a path up, and where each was bound
    for limit in JOINT_LIMITS:
        for i, (low, high, cause) in limit(config, state, target).items():
            if low <= end[i] <= high:
                continue
            back = CONTACT_BACK_OFF * target.dt if limit is joint.contact_push else 0.0
            to = clamp(end[i], min(low, start[i] + back), max(high, start[i] - back))
            if to != end[i]:
                name = config.settings.joints[i]
                if cause is Cause.STALL and Clamp(name, Cause.PUSH) in clamps:
                    cause = Cause.PUSH  # on a known body, which the path may yet lift it off
                if cause in OF_SPEED:  # these all say "not so fast", so the strictest is named
                    clamps = [c for c in clamps if c.subject != name or c.cause not in OF_SPEED]
                met = [Clamp(name, cause)]
                if limit is joint.contact_push and (near := state.proximity):
                    met.append(Clamp(near.limit_push(state, target)[i].bodies, Cause.CONTACT))
                clamps += [c for c in met if c not in clamps]
                if cause not in LOCAL and i in target.in_line:
                    paced.setdefault(i, end[i])
                end[i] = to
    if paced:
        share = min((end[i] - start[i]) / (bound - start[i]) for i, bound in paced.items())
        slowed = part_of(start, [paced.get(i, to) for i, to in enumerate(end)], share)
        for i in target.in_line:  # whichever is nearer to the start
            end[i] = sorted((start[i], slowed[i], end[i]))[1]
    return end, clamps


def _shorten(
    config: Config, state: ArmState, target: Target, end: Sequence[float], count: int
) -> Proposal:
    """Apply the first `count` path limits. One may bend the step into what an earlier avoided."""
    clamps: list[Clamp] = []
    for place, limit in enumerate(PATH_LIMITS[:count]):
        if shorter := limit(config, state, target, end):
            rest = target._replace(goal=shorter[0], in_line=range(len(end)))
            end, more = _shorten(config, state, rest, rest.goal, place)
            clamps += [shorter[1], *more]
    return end, clamps
