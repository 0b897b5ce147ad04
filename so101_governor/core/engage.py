"""Where motion starts afresh: at the measured arm, unless that would let it sag or drop a grip."""

import math
from collections.abc import Sequence

from so101_governor.core.monitors.load import STANDING
from so101_governor.core.monitors.stalls import RELIEF, Stalls
from so101_governor.core.settings import Settings
from so101_governor.core.state import ArmState


def engage_start(state: ArmState, stalls: Stalls, settings: Settings) -> Sequence[float]:
    """Return where an engage would start; empty if nothing is known of the arm.

    A joint near its last command resumes from that, or each hold would let it sag by its load.
    So does one that is pushing, or the gripper would drop what it holds.
    """
    if not state.command or not state.measured:
        return state.measured or state.command
    start = list(state.measured)
    rows = zip(state.command, state.measured, settings.joint.values(), strict=True)
    for i, (last, at, joint) in enumerate(rows):
        cap, gripper = state.caps.get(i), i == settings.gripper_index
        pushing = i not in state.displaced and stalls.is_pushing(i, state.command)
        if cap and pushing and abs(at - cap.stood) <= STANDING:
            last = cap.position if (last - cap.position) * cap.direction > 0.0 else last
        elif not (pushing and gripper) and (cap or abs(last - at) > RELIEF):
            continue
        # A command that is further off was on its way somewhere, or a limit ended its relief.
        push = (settings.max_squeeze or math.inf) if gripper else RELIEF
        if abs(last - at) > push + STANDING:
            last = at + math.copysign(push, last - at)
        start[i] = min(max(last, min(joint.min_position, at)), max(joint.max_position, at))
    return start


def within_limits(positions: Sequence[float], settings: Settings) -> list[float]:
    """Return the nearest positions inside the joints' ranges."""
    rows = zip(positions, settings.joint.values(), strict=True)
    return [min(max(position, j.min_position), j.max_position) for position, j in rows]
