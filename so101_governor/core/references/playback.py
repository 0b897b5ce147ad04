"""One trajectory as it plays: a clock of its own, which runs only as fast as the limits allow.

Each tick asks for the next stretch of the route as a straight step. If the limits grant a share of
that step, the clock advances by the same share, so the arm is late but still on its path.
"""

import math
from collections.abc import Mapping, Sequence
from enum import Enum, auto
from operator import sub

from so101_governor.core.decision import LOCAL, Cause, Clamp, caught_up
from so101_governor.core.geometry import part_of
from so101_governor.core.monitors.tracker import SAG
from so101_governor.core.references.plan import Plan, Route, slope
from so101_governor.core.settings import Settings
from so101_governor.core.state import ArmState

# A step that is cut short ends on its chord, so no step may span more of a bend than this.
CHORD_TOLERANCE = 0.005  # rad
# A trajectory that gets no further than this in this time is given up. Otherwise the arm would
# set off by itself whenever the obstacle was cleared.
HEADWAY = 0.005  # rad
PATIENCE = 2.0  # s
# A joint whose push is limited may only be late, so the end waits until it has all but stopped.
SETTLED, SETTLING = 0.02, 0.3  # rad, within s
# At how many points of the way ahead to look, for `max_joint_acceleration`.
LOOK_AHEAD = 10


class Outcome(Enum):
    """What has become of a trajectory."""

    PLAYING = auto()
    FINISHED = auto()  # its last point is commanded, as nearly as the ranges and a grip allow
    REPLACED = auto()
    CANCELLED = auto()
    BLOCKED = auto()  # a limit kept it from going on
    INTERRUPTED = auto()  # its input lost the arm, to a hold or to another input


class Playback:
    """Plays a `Plan` from the command. `heading` has the velocities that other playbacks give."""

    def __init__(
        self, plan: Plan, state: ArmState, heading: Mapping[int, float], settings: Settings
    ) -> None:
        self.plan, self.settings, self.outcome = plan, settings, Outcome.PLAYING
        self.obstacle = ""  # the limits that have blocked it, in words
        self.joints = set(plan.joints)  # those that it still moves
        command = [state.command[i] for i in plan.joints]
        # An arm at rest can wait for its path to begin, whatever the gripper is doing.
        moving = heading.keys() & (self.joints - {settings.gripper_index} or self.joints)
        velocity = [heading.get(i, 0.0) for i in plan.joints] if moving else ()
        self._route = Route(plan, command, velocity, settings)
        self._clock = self._asked_until = self._route.start
        self._asked: Mapping[int, float] = {}
        self._unhindered = False  # whether the last step went out as it was asked for
        self._from = self._last_headway = self._settled = state.command
        self._last_headway_at = self._settled_at = plan.arrival

    @property
    def playing(self) -> bool:
        """Whether it still moves the arm."""
        return self.outcome is Outcome.PLAYING

    @property
    def approaching(self) -> bool:
        """Whether the arm is still on its way onto the plan, and not as good as there."""
        if self._clock < 0.0:
            return True
        planned = self.plan.spline.at(self._clock)  # or its first point
        offsets = zip(self.plan.joints, map(sub, self._route.at(self._clock), planned), strict=True)
        return any(abs(by) > SAG for i, by in offsets if i != self.settings.gripper_index)

    @property
    def elapsed(self) -> float:
        """The seconds of it that have been played."""
        return self._clock - self._route.start

    @property
    def time_left(self) -> float:
        """The seconds of it that are left, if nothing slows it."""
        return self._route.end - self._clock

    @property
    def desired(self) -> dict[int, float]:
        """Where it has its joints at present, by index."""
        return self._at(self._clock)

    def heading(self, state: ArmState) -> dict[int, float]:
        """Return the velocities with which it would go on, by index.

        Those of the last step lag, and would bend a successor that agrees with this one. The
        last step of a capped joint may have backed it off, which must not carry on.
        """
        if not (self._unhindered and self.plan.is_path):
            capped = {i for i, (_, _, cause) in state.leads.items() if cause is not Cause.LEAD}
            return {i: 0.0 if i in capped else state.velocity[i] for i in self.joints}
        pairs = zip(self.plan.joints, slope(self._route.at, self._clock), strict=True)
        return {i: velocity for i, velocity in pairs if i in self.joints}

    def ask(self, state: ArmState, dt: float) -> Mapping[int, float]:
        """Return where its joints should be after a step of `dt` seconds, by index."""
        until = min(self._clock + dt, self._route.end)
        while self.plan.is_path and until - self._clock > 1e-4 and self._bends(until):
            until = (self._clock + until) / 2
        self._from, self._asked_until, self._asked = state.command, until, self._at(until)
        return self._asked

    def stops_at(self) -> dict[int, float]:
        """Return where each joint next turns or rests, as far ahead as it needs to brake."""
        settings, stops = self.settings, dict(self._asked)
        fastest = max(joint.max_velocity for joint in settings.joint.values())
        interval = fastest / settings.max_joint_acceleration / LOOK_AHEAD
        ways = {i: goal - self._from[i] for i, goal in stops.items()}
        for k in range(1, LOOK_AHEAD + 1):
            ahead = self._at(self._asked_until + k * interval)
            ways = {i: way for i, way in ways.items() if (ahead[i] - stops[i]) * way > 0.0}
            stops |= {i: ahead[i] for i in ways}
        return stops

    def advance(self, command: Sequence[float], clamps: Sequence[Clamp], now: float) -> None:
        """Move the clock on by as much of the step asked for as led to `command`."""
        names, start = self.settings.joints, self._from
        let_off = {subject for subject, cause in clamps if cause in LOCAL}
        slowed_by = [clamp for clamp in clamps if clamp.cause not in LOCAL]
        let_off -= {subject for subject, _ in slowed_by}
        shares = [
            (command[i] - start[i]) / (goal - start[i]) if goal != start[i] else 1.0
            for i, goal in self._asked.items()
            if command[i] != goal and names[i] not in let_off
        ]
        self._unhindered = all(command[i] == goal for i, goal in self._asked.items())
        if shares and self.plan.is_path:
            self._clock += max(0.0, min(1.0, *shares)) * (self._asked_until - self._clock)
        else:
            self._clock = self._asked_until

        own = {names[i] for i in self.joints}
        arrived = not shares and caught_up([clamp for clamp in clamps if clamp.subject in own])
        grips = {names[i] for i, goal in self._asked.items() if goal < command[i]}
        pressed = any(
            cause is Cause.PUSH or (cause is Cause.SQUEEZE and name not in grips)
            for name, cause in clamps
            if name in own
        )
        ended = arrived and self._clock >= self._route.end
        if not ended or math.dist(command, self._settled) > SETTLED:
            self._settled, self._settled_at = tuple(command), now
        if ended and (not pressed or now - self._settled_at >= SETTLING):
            self.outcome = Outcome.FINISHED
        elif not (shares or ended) or any(
            abs(command[i] - self._last_headway[i]) > HEADWAY for i in self.joints
        ):
            self._last_headway, self._last_headway_at = tuple(command), now
        elif now - self._last_headway_at > PATIENCE:
            self.obstacle = ", ".join(f"{subject} ({cause})" for subject, cause in slowed_by)
            self.outcome = Outcome.BLOCKED

    def _at(self, time: float) -> dict[int, float]:
        pairs = zip(self.plan.joints, self._route.at(time), strict=True)
        return {i: position for i, position in pairs if i in self.joints}

    def _bends(self, until: float) -> bool:
        """Whether the route strays from its chord between the clock and `until`."""
        at, span = self._route.at, until - self._clock
        start, end = at(self._clock), at(until)
        return any(
            math.dist(at(self._clock + share * span), part_of(start, end, share)) > CHORD_TOLERANCE
            for share in (0.25, 0.5, 0.75)
        )
