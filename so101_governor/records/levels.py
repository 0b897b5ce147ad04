"""How grave each state is, for the flight record, the log and the status alike."""

from enum import IntEnum

from so101_governor.core.decision import State


class Level(IntEnum):
    """How grave a status is, numbered as in REP 107."""

    OK = 0
    WARN = 1
    ERROR = 2


LEVELS = {
    **dict.fromkeys((State.STOPPED, State.BLOCKED, State.NO_FEEDBACK, State.STALLED), Level.ERROR),
    **dict.fromkeys((State.INACTIVE, State.DISABLED, State.GAP, State.HOLDING), Level.WARN),
    **{State.DOUBT: Level.ERROR, State.PARKING: Level.WARN, State.PARKED: Level.WARN},
    **dict.fromkeys((State.IDLE, State.ENGAGING, State.FOLLOWING), Level.OK),
}
