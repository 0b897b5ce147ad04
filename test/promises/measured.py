"""The arm's position as the feedback shows it: one wild reading is not the arm."""

import math

# A sample is plausible up to half a turn past the limits.
RANGE_MARGIN = math.pi
# Two samples agree if a servo could have got from one to the other: 8 rad/s, within these steps.
SERVO_SPEED, ALWAYS_AGREES, NEVER_AGREES = 8.0, 0.35, 0.7
STANDING = 0.015  # rad: a joint that stays this near to one place is standing
# Doubt may begin at the first of each pair, and must have begun by the second.
MAY_LEAP, MUST_LEAP = 0.35, 0.7  # rad between two samples
MAY_STRAY, MUST_STRAY = 0.2, 0.25  # rad from the command
RUNS_ON = 0.85  # s for which an arm may still be obeying an earlier command


def distance(a, b):
    return max([abs(x - y) for x, y in zip(a, b, strict=True)])


class Measured:
    """`positions` is the last sample that another one confirms, in joint space; None if lost."""

    def __init__(self):
        self.positions = None
        self.recent = []  # the last three confirmed samples
        self._history = []  # of each confirmed sample: its time, itself and the command then
        self._unconfirmed = None
        self._last = None  # the last plausible sample, confirmed or not, and when
        self._leaps = []  # when a sample was far from the one before, and how far
        self._goals = []  # where a source has wanted the joints, and when

    def take(self, parameters, names, values, command, now):
        """Take a sample in the controller's space. Returns whether it counts."""
        by_name = dict(zip(names, values, strict=False))
        sample = parameters.from_controller([by_name.get(n, math.nan) for n in parameters.joints])
        for position, low, high in zip(sample, parameters.lows, parameters.highs, strict=True):
            if not low - RANGE_MARGIN <= position <= high + RANGE_MARGIN:
                return False
        if self._last and (leap := distance(sample, self._last[1])) > MAY_LEAP:
            self._leaps.append((now, leap - 8.0 * (now - self._last[0])))
        self._last = now, sample
        for then, earlier, _ in filter(None, [*self._history[-1:], self._unconfirmed]):
            step = distance(sample, earlier)
            if step <= min(max(SERVO_SPEED * (now - then), ALWAYS_AGREES), NEVER_AGREES):
                confirmed = (
                    [earlier] if self._unconfirmed and earlier is self._unconfirmed[1] else []
                )
                self.recent = [*self.recent, *confirmed, sample][-3:]
                self.positions, self._unconfirmed = sample, None
                self._history.append((now, sample, command))
                return True
        self._unconfirmed = now, sample, command
        return False

    def wanted(self, goal, now):
        """Note the source's goal, which a limit may keep the command from."""
        self._goals.append((now, goal))

    def older_than(self, seconds, now):
        return self.positions is not None and now - self._history[-1][0] > seconds

    @property
    def steady(self):
        """The median of the last three samples, which no one bad reading changes."""
        if len(self.recent) < 3:
            return self.positions
        return [sorted(three)[1] for three in zip(*self.recent, strict=True)]

    def has_pushed(self, joint, error, seconds, now):
        """Whether it has been over `error` from its command for that long, where it now stands."""
        pushed, later, excused = 0.0, now, True
        for then, sample, command in reversed(self._history):
            stands = abs(sample[joint] - self.steady[joint]) <= 2 * STANDING
            if command is None or not (stands or excused):
                break
            excused = stands  # one bad reading
            pushed += (later - then) * (abs(command[joint] - sample[joint]) > error)
            later = then
            if pushed >= seconds:
                return True
        return False

    def stands(self, joint):
        """Whether the joint has not been seen to move at all for a quarter of a second."""
        for then, sample, _ in reversed(self._history):
            if sample[joint] != self.positions[joint]:
                return False
            if self._history[-1][0] - then > 0.25:
                return True
        return False

    def may_be_doubted(self, command, now):
        leapt = self._leaps and now - self._leaps[-1][0] <= 0.5
        return leapt or (command and distance(self.positions, command) > MAY_STRAY)

    def contradicts_itself(self, now):
        """Whether there have lately been more leaps than one bad reading makes."""
        return sum(now - then < 0.4 and leap > MUST_LEAP for then, leap in self._leaps[-3:]) == 3

    def strayed(self, command, carried):
        """Yield each joint that had come to a standing command, and has been taken away from it.

        Motion toward where the source wants it, or lately did, is exempt. So is as much as
        `carried(joint, arm)` puts down to a load.
        """
        if command is None or len(self._history) < 2:
            return
        if math.dist(command, self.positions) <= MUST_STRAY:
            return
        for i, goal in enumerate(command):
            if all(abs(sample[i] - goal) > MUST_STRAY for _, sample, _ in self._history[-2:]):
                away, closest = min(abs(s[i] - goal) for _, s, _ in self._history[-2:]), None
                away -= carried(i, self.positions)
                for then, sample, wanted in reversed(self._history):
                    if wanted is None or wanted[i] != goal:
                        break
                    if closest is None and abs(sample[i] - goal) < away - MUST_STRAY:
                        closest = then
                    if closest is not None and closest - then > RUNS_ON:
                        if not self._is_wanted(i, goal, then):
                            yield i
                        break

    def _is_wanted(self, i, command, since):
        goals = [goal[i] for then, goal in self._goals if goal and then >= since]
        side = self.positions[i] - command
        return any((goal - command) * side > 0.0 for goal in goals if not isinstance(goal, str))
