"""One joint against its command: is it free, blocked, or moved by something else?

A position servo's torque is its stiffness times the *lead*, `command - measured`, which is also
called the following error. The stiffness is not known, so the lead that carries a joint is bounded
by gravity and then learnt from how the joint stands. Positions are in rad, and times in seconds.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from so101_governor.core.decision import Cause
from so101_governor.core.geometry import clamp
from so101_governor.core.settings import Settings
from so101_governor.core.state import Interval

STANDING = 0.015  # a joint that keeps within this stands still: ten encoder ticks
STIRRING = 0.008  # a blocked joint that goes this far has come free, or given way
# A joint that gets on no faster than this only slides on its obstacle; the second is for one that
# is asked to go much further.
CREEP, HEADWAY = 0.03, 0.1  # rad/s
# In 1.3 hours of recordings, free joints stayed within this of the lead that carried them.
PRESSING = 0.07
# What a blocked joint is left beyond that. Real ones start to move at 0.02, so it still can.
SLACK = 0.03
# An arm that carries only itself rests within this of its command.
SAG = 0.15
MAX_LOAD_LEAD = 0.5  # at which the softest servo is at full torque
BREAKAWAY = 1.4  # times the lead that keeps a load going up, to set it going
# A joint at speed may be led by this much of its motion more: the ROS driver's servo needs it.
LAG = 0.25
FIRST_SAMPLE = 0.02  # s: a push may have begun just before the sample that first shows it
# An upward push that has grown within this time may yet lift a load.
GROWING = 0.15
# A source that asks this much further gets another try. One that has retreated by `RETREAT` begins
# a new push.
FURTHER, RETREAT = 0.03, 0.1
# The time before that try: if it may push harder than the last one, and if not.
PAUSE, REST_TIME = 0.7, 1.0
# What pushes upward may be a load, so it is let down slowly, to stop as soon as the joint gives.
PROBE_SPEED = 0.2  # rad/s
# A joint that goes this far where no command sent it has been moved. A command explains motion for
# one to two of `MEMORY`: a servo's lag, and its braking from full speed.
DISPLACED, NUDGED, MEMORY = 0.2, 0.05, 0.4

Load = Callable[[float], float]  # the most lead that gravity can need on one side, +1 or -1


class Row(NamedTuple):
    """What sets one joint apart from the others. A limit that is off is infinite."""

    name: str
    max_lead: float  # how far the command may lead it
    standing_lead: float  # how far, while it is not seen to move
    grip: float  # the lead with which it may go on holding something; 0 for an arm joint
    backs_off: bool  # whether it is backed off, once it has pushed harder for `stall_time`
    stall_time: float
    push_cause: Cause  # what to call that

    @classmethod
    def of(cls, name: str, s: Settings) -> "Row":
        """Return a joint's row."""
        grips = name == s.gripper_joint
        grip = (s.max_squeeze or math.inf) if grips else 0.0
        lead = max(s.max_lead or math.inf, grip)
        standing = min(max(s.stall_error or math.inf, grip), lead) if s.max_lead else math.inf
        most, cause = (s.max_squeeze, Cause.SQUEEZE) if grips else (s.stall_error, Cause.PUSH)
        return cls(name, lead, standing, grip, bool(most), s.stall_time, cause)


@dataclass(slots=True)
class Block:
    """A joint that stood against its command at `stood`, pushing toward `side`: +1 or -1."""

    stood: float
    side: float
    lead: float  # how far past `stood` the command may go
    least: float  # how far that is let down
    pushed: float  # the lead with which it stood
    stalled: bool  # the source wants it further than any try could push
    asked: float = math.inf  # how far toward `side` the source has asked, counted from zero
    retry_at: float = math.inf  # from when asking further earns another try
    give: float = 0.0  # how much further the cap follows an obstacle that springs back
    trying: bool = False  # the command is let out for that try
    why: str = ""  # the evidence, if that came from outside the governor

    @property
    def cap(self) -> float:
        """The furthest command."""
        return self.stood + self.side * self.lead


class Tracker:
    """Gives the interval in which one joint's command may be."""

    def __init__(self, row: Row, load: Load) -> None:
        self.row, self._gravity = row, load
        self.grip = row.grip  # the lead that may hold something, in its jaws or to the other arm
        self.carry = 0.0  # the lead with which it last rested
        self.laden = False  # whether any joint of the arm is seen to carry something
        self._borne = 0.0  # a lead that gravity does not explain, and that it was found to need
        self.block: Block | None = None  # what it stands against
        self.strayed = 0.0  # how far it is from where commands and load account for
        self.displaced = False  # whether something else has moved it away from its command
        self.moved_at = self._grown_at = self._turned_at = -math.inf
        self.led_since = math.inf  # since when its command has been PRESSING away
        self._stood = self._gained = self._trail = self._goal = math.nan
        self._arrival = 0.0  # the lead with which it came to stand
        self._under_way = False  # whether it is moving toward its command
        self._sank = False  # whether it got there by moving away from its command
        self._strain = self._tried = 0.0  # for how long it has pushed there, and how far at most
        self._low = self._older_low = math.inf  # the extremes of its recent commands
        self._high = self._older_high = -math.inf

    # The command

    def interval(self, at: float, speed: float, command: float) -> Interval:
        """Return where the command may go, for a joint that is at `at` and moves at `speed`."""
        row, block = self.row, self.block
        down, up = row.standing_lead, row.standing_lead
        if self.laden and abs(command - at) > row.standing_lead / 2:
            down, up = self._reach(-1.0), self._reach(1.0)
        if speed > 0.0:
            up += LAG * speed
        else:
            down -= LAG * speed
        most = row.max_lead
        low, high = at - (down if down < most else most), at + (up if up < most else most)
        if block is None or block.trying:
            return low, high, Cause.LEAD
        cause = Cause.STALL if block.stalled else row.push_cause
        return (low, block.cap, cause) if block.side > 0.0 else (block.cap, high, cause)

    def asked(self, goal: float, now: float) -> None:
        """Take the source's goal, which may end a block or earn another try."""
        self._goal = goal
        if not (block := self.block):
            return
        asked = block.side * goal
        if asked < block.side * block.cap:
            self.block = None
            return
        if asked > block.asked + FURTHER and now >= block.retry_at:
            block.trying, block.asked, self._strain = True, asked, 0.0
        block.asked = min(block.asked, asked + RETREAT)
        block.stalled = bool(block.why) or self._is_stall(block.stood, block.side)

    def commanded(self, command: float, goal: float) -> None:
        """Note a step. Its goal counts too: a recorded arm went there without waiting for us."""
        low, high = (command, goal) if command < goal else (goal, command)
        if low < self._low:
            self._low = low
        if high > self._high:
            self._high = high

    def start(self, at: float, command: float, holds: bool) -> float:
        """Return where motion starts afresh: at `command`, as far as that carries the joint.

        Starting at the measured joint would let it sag by its load again, and undo a grip.
        """
        lead, in_place = command - at, self.strayed <= NUDGED
        block = self.block if in_place else None
        if block and abs(at - block.stood) <= NUDGED and block.side * (command - block.cap) > 0.0:
            return block.cap
        if abs(lead) <= SAG or (holds and in_place and self._under_way):
            return command
        side = math.copysign(1.0, lead)
        most = max(self.grip, self._load(side) if holds or self.laden else 0.0)
        if not in_place:
            most = clamp(side * self.carry, 0.0, most)
        return command if abs(lead) <= most + STIRRING else at + side * most

    def recalled(self, at: float, last: float, was: float) -> float:
        """Return an earlier process's `last` command, under which the joint `was`, if it holds.

        A kill can lose the very last step. The joint is then past `last`, where no load pulls it.
        """
        lead = last - at
        passed = lead * (last - was) < 0.0 and self._load(math.copysign(1.0, lead)) <= SLACK
        return last if abs(lead) <= max(SAG, abs(last - was) + NUDGED) and not passed else at

    def restart(self, at: float, command: float) -> None:
        """Expect the joint to go on from `at`, under a command that starts afresh."""
        self._trail, self.strayed, self.displaced = at, 0.0, False
        self._low = self._older_low = self._high = self._older_high = command
        self._arrival, self._strain = command - at, 0.0
        if self.block and command != self.block.cap:
            self.block = None

    # The measured joint

    def observe(
        self, at: float, latest: float, command: float, holds: bool, now: float, dt: float
    ) -> None:
        """Take a sample, `dt` after the last, under a `command` that the servo `holds`, or may not.

        `at` leaves any one bad reading out, and the `latest` reading shows motion a sample sooner.
        """
        lead, stall_time = command - at, self.row.stall_time
        self._follow(at, command, holds, now)
        if not abs(at - self._stood) <= STANDING:
            self._sank = (at - self._stood) * lead < 0.0
            self._stood, self.moved_at = at, now
            self._arrival = lead if holds else self.carry
            if self._strain and (self._sank or not self._presses(lead)):
                self._strain = 0.0
        self._under_way = not self._sank and now - self.moved_at < GROWING
        self.led_since = min(self.led_since, now) if abs(lead) > PRESSING else math.inf
        if self.block:
            self._watch(self.block, at, latest, dt)
        stands = abs(latest - at) <= STIRRING  # one that moves freely needs no gravity worked out
        if (stands or self._strain) and not self._presses(lead):
            self._strain = self._strain and max(self._strain - dt * stall_time / REST_TIME, 0.0)
        elif stands and self._strains(at, lead, now, dt):
            self._block(at, lead, now)
        rests = not (self._strain or self.block) and now - self.moved_at >= stall_time
        if holds and (rests or (self.block and self.row.grip)):
            self.carry = lead

    def _follow(self, at: float, command: float, holds: bool, now: float) -> None:
        """Follow the joint as far as recent commands or a load can have taken it."""
        trail = self._trail
        if now - self._turned_at > 2 * MEMORY and not holds:  # unseen for long: old goals lapse
            self._low = self._older_low = self._high = self._older_high = command
        if at > trail and at > self._high:
            trail = min(at, max(trail, self._high, self._older_high))
        elif at < trail and at < self._low:
            trail = max(at, min(trail, self._low, self._older_low))
        else:
            trail = at
        self.displaced = False
        if (strayed := abs(at - trail)) > STIRRING:
            lead, side = abs(command - at), math.copysign(1.0, command - at)
            if lead > max(self.grip, self._load(side)):
                most = self._gravity(side) + max(self.row.standing_lead, DISPLACED)
                beyond_any_command = lead > most
                self.displaced = strayed > (NUDGED if beyond_any_command else DISPLACED)
            elif holds:
                trail, strayed = at, 0.0
        self._trail, self.strayed = trail, strayed
        if not 0.0 <= now - self._turned_at <= MEMORY:
            self._older_low, self._older_high, self._turned_at = self._low, self._high, now
            self._low = self._high = command

    def _presses(self, lead: float) -> bool:
        """Whether `lead` is more than carries the joint, and it is not being backed off already."""
        push, row, block = abs(lead), self.row, self.block
        if (push <= (row.grip or PRESSING) and push <= row.standing_lead) or not row.backs_off:
            return False
        if block and not block.trying and abs(self._stood - block.stood) <= STANDING:
            return False
        if row.grip or push <= self.grip:
            return push > self.grip + STIRRING
        side = math.copysign(1.0, lead)
        most, came_with = self._load(side), max(side * self._arrival, 0.0)
        if self._sank and most > SLACK and came_with <= most + PRESSING:
            return push > came_with + PRESSING
        return push > min(min(came_with, most) + PRESSING, self._reach(side) - STIRRING)

    def _strains(self, at: float, lead: float, now: float, dt: float) -> bool:
        """Count the time of a push, less the headway that it makes. Returns whether it is up."""
        side, most = math.copysign(1.0, lead), self.row.stall_time
        if not self._strain:
            self._gained, self._tried, dt = at, 0.0, min(dt, FIRST_SAMPLE)
        gain = max(side * (at - self._gained), 0.0)
        self._gained += side * gain
        enough = HEADWAY if self._is_stall(at, side) else CREEP
        self._strain = clamp(self._strain + dt - gain / enough, 0.0, most)
        if abs(lead) > self._tried + STIRRING and self._load(side) > SLACK:
            self._tried, self._grown_at = abs(lead), now
        return self._strain == most and now - self._grown_at >= GROWING

    def _block(self, at: float, lead: float, now: float) -> None:
        """Cap a joint that has stood against `lead`, unless it has just shown that it needs it."""
        push, side, before = abs(lead), math.copysign(1.0, lead), self.block
        pushed_back = before and not before.trying and not self.row.grip
        if before and pushed_back and abs(lead - before.pushed) <= STIRRING:
            self.block, self._borne, self._strain = None, lead, 0.0
            return
        most = self._load(side)
        if self._sank and most > SLACK:
            most = max(most, side * self._arrival)
        kept = min(push, self.row.grip or max(self.grip, most + SLACK))
        carried = clamp(side * self.carry, 0.0, most)
        least = min(kept, self.row.grip or max(self.grip, carried + SLACK))
        block = self.block = Block(at, side, kept, least, lead, self._is_stall(at, side))
        if not self.row.grip:  # a grip gets no second try, and follows nothing back
            untried = push < self._reach(side) - STIRRING
            rest = PAUSE * (most <= SLACK) if untried else REST_TIME  # no load is kept waiting
            block.retry_at = before.retry_at if before and pushed_back else now + rest
            block.asked, block.give = max(side * (at + lead), side * self._goal), DISPLACED

    def _watch(self, block: Block, at: float, latest: float, dt: float) -> None:
        """End the block of a joint that moves on, and let the push of one that stands down."""
        gone = block.side * (at - block.stood)
        if gone > STIRRING:
            self.block = None
            return
        if gone > STIRRING / 2 and not self.row.grip:
            block.stood += block.side * min(CREEP * dt, gone)
        elif -block.give < gone < -STIRRING / 2 and self._load(block.side) <= SLACK:
            block.stood, block.give = at, block.give + gone  # no load is on that side
        if block.lead > block.least and not block.trying:
            if block.side * (block.stood - latest) > STIRRING / 2:  # it carries that much
                block.lead = block.least = block.lead + SLACK
                self._sank = True
            else:
                block.lead = max(block.lead - PROBE_SPEED * dt, block.least)

    def _load(self, side: float) -> float:
        """Return the most lead toward `side` that it can need to carry the arm and a load."""
        return max(self._gravity(side), side * self._borne)

    def _reach(self, side: float) -> float:
        """Return how far the joint may be led while it stands."""
        load = self._load(side) if self.laden else 0.0
        return max(self.row.standing_lead, min(BREAKAWAY * load, MAX_LOAD_LEAD) + SLACK)

    def _is_stall(self, at: float, side: float) -> bool:
        """Whether the source wants an arm joint further than any try could push it."""
        beyond = side * (self._goal - at) > self._reach(side)
        return beyond and self.row.push_cause is Cause.PUSH
