"""From the rows of a table to the messages of one arm, in the units that its first rows show."""

import math
import statistics
from collections.abc import Iterator, Sequence
from itertools import islice, pairwise

from transforms3d.euler import euler2quat
from transforms3d.quaternions import axangle2quat

from so101_governor.model.servo import LEROBOT, ROS_DRIVER
from so101_governor.model.source import FileError, reading
from so101_governor.offline.readers.columns import Clock, find_arms, find_clock, find_episode
from so101_governor.offline.readers.dataset import Dataset
from so101_governor.offline.readers.families import QUATERNION, ROTATION_VECTOR, Family
from so101_governor.offline.readers.names import MEASURED_WORDS, SECONDS, some_of, words
from so101_governor.offline.readers.recording import Instances, Kind, Message, Recording
from so101_governor.offline.readers.table import RowPerJoint, Table, joint_column
from so101_governor.offline.replay.options import Convert, Options, Parameters

SAMPLE_ROWS = 3000  # show the units
MOST = 0.9  # of them must fit a unit; the rest may be glitches
# The largest value of each unit, in the order in which they are tried. No joint turns further
# than once, and a normalised value is clipped.
LARGEST = {"radians": math.tau, "normalised": 100.0, "degrees": 360.0, "ticks": math.inf}
FURTHEST = 5.0  # m; no arm that this package serves reaches so far
# Times since 1970 have this many seconds, from 2001 to 2286, and so show their unit.
EPOCH = (1e9, 1e10)
# Rows further apart are counted in something smaller; closer, in minutes or a spreadsheet's days.
FASTEST_PERIOD, SLOWEST_PERIOD = 1e-4, 1.0  # s
FIRST_STAMP = 1000.0  # s; a stamp of 0 would mean none
# Time that runs back or leaps ahead by more is another episode; by less, a row out of order.
RESTART, LEAP = 0.5, 86400.0  # s
# A table pauses when its commands do, but the arm was still there. It is taken to move evenly
# between two rows, and sampled this often, so that a pause does not count as lost feedback.
FILL_PERIOD, MOST_FILLS = 0.1, 600
NO_TIME = "say --rate HZ, or name the time with --time-column NAME"

Rows = Sequence[Sequence[float]]


def read_table(table: Table, options: Options) -> list[Recording]:
    """Return each arm of a table."""
    parameters = Parameters(options)
    settings, is_dataset = parameters.config.settings, isinstance(table, Dataset)
    with reading(table.path):
        clock = find_clock(table.header, options.time_column)
        try:
            arms = find_arms(table.header, settings, options)
        except ValueError:
            if not (joints := joint_column(table, settings)):
                raise
            shared = [clock and clock.column, *find_episode(table.header)]
            table = RowPerJoint(table, *joints, shared)
            clock = find_clock(table.header, options.time_column)
            arms = find_arms(table.header, settings, options)
        if not (clock or options.rate):
            raise ValueError(f"it has no column called time; {NO_TIME}")
        clock = None if options.rate else clock
        _note_unused(table, arms, clock, options)
        chosen = [arm for arm in arms if arm[0].arm == options.arm.lower()] or arms
        readers = [_Reader(table, *arm, clock, parameters, options) for arm in chosen]
    recordings = []
    for (commands, measured), reader in zip(chosen, readers, strict=True):
        # ROS works in radians, so any other unit is a sign of LeRobot, as its names are.
        by_lerobot = is_dataset or reader.units != "radians" or ".pos" in commands.pattern[-4:]
        config = parameters.for_governor(arm_obeyed_others=bool(measured))
        servo = LEROBOT if by_lerobot else ROS_DRIVER
        facts = config, parameters.values, reader.messages, bool(measured), servo, table.notes
        recordings.append(Recording(table.path, commands.arm, *facts))
    return recordings


def _note_unused(
    table: Table, arms: list[tuple[Family, Family | None]], clock: Clock | None, options: Options
) -> None:
    used = {column for arm in arms for family in arm if family for column in family.columns}
    used |= {clock and clock.column, *find_episode(table.header)}
    unused = [name for i, name in enumerate(table.header) if name and i not in used]
    state = [name for name in unused if MEASURED_WORDS.intersection(words(name))]
    if len(state) > 2 and not (options.measured or any(measured for _, measured in arms)):
        table.notes.append(f"The state is not used, since it is not this arm's: {some_of(state)}.")
        unused = [name for name in unused if name not in state]
    if unused:
        table.notes.append(f"Columns that are not used: {some_of(unused)}.")


class _Reader:
    """Reads one arm. Each row has its commands, then its measured positions, then its time."""

    def __init__(
        self,
        table: Table,
        commands: Family,
        measured: Family | None,
        clock: Clock | None,
        parameters: Parameters,
        options: Options,
    ) -> None:
        self._table, self._parameters, self._rate = table, parameters, options.rate
        self._settings = settings = parameters.config.settings
        self._kind = Kind.POSE if commands.rotation else Kind.JOINT
        both = commands.columns + (measured.columns if measured else [])
        self._columns = [column for column in both if column is not None]
        self._width, self._end = len(set(commands.columns) - {None}), len(self._columns)
        # A gripper that lacks either of its two columns is taken to be where it is commanded.
        lacking = measured and not commands.rotation and None in both
        self._half_recorded = settings.gripper_index if lacking else None
        self._columns += [clock.column] if clock else []

        sample = [_numbers(row) for *_, row in islice(table.rows((), self._columns), SAMPLE_ROWS)]
        if not sample:
            raise ValueError("it has no whole row of numbers")
        for place, column in enumerate(self._columns[: self._end]):
            if len(sample) > 1 and all(math.isnan(row[place]) for row in sample):
                remedy = "fill it" if place < self._width else "fill it, or say --measured none"
                raise ValueError(f"{table.header[column]!r} has no values; {remedy}")
        if clock:
            name, times = table.header[clock.column], [row[-1] for row in sample]
            self._second = _second(name, options.time_unit or clock.unit, times, clock.guessed)
            table.notes += [f"Times are the column {name!r}."] * clock.guessed

        table.notes.append(f"Commands are the columns {_describe(commands)}.")
        self.units, rows = options.units or commands.units, [row[: self._width] for row in sample]
        if commands.rotation:
            self._command = _pose_conversion(commands, self.units, rows, table.notes)
            self.units = "radians"
        else:
            stated = self.units or settings.input_units.replace("radians", "")
            self.units = self._units(commands, "the commands", "--units", stated, rows)
            self._command = self._conversion(commands, self.units, commands=True)
        if measured:
            table.notes.append(f"The measured arm is the columns {_describe(measured)}.")
            stated = options.measured_units or measured.units or options.units
            rows = [row[self._width :] for row in sample]
            units = self._units(measured, "the measured values", "--measured-units", stated, rows)
            self._measured = self._conversion(measured, units, commands=False)

    def messages(self) -> Iterator[Message]:
        """Read the table from its start."""
        table, joints, width, end = self._table, self._settings.joints, self._width, self._end
        names = tuple(joint.input_name or name for name, joint in self._settings.joint.items())
        left_out = Instances("row", "Left out {} with no command ({}).")
        restarts = Instances("row", "Time starts over or leaps, for a new episode, at {} ({}).")
        episode, episodes, target = "", 0, None
        start = now = last_row = 0.0
        arm: Sequence[float] = ()
        rows = table.rows(find_episode(table.header), self._columns)
        for count, (number, labels, cells) in enumerate(rows):
            # A log that gives each event a row of its own leaves the other cells empty.
            commanded = cells[:width].count(None) < width
            measured = cells[width:end].count(None) < end - width
            if not commanded:
                left_out.add(number)
                if not measured:
                    continue
            values, label = _numbers(cells), "".join(labels)
            time = count / self._rate if self._rate else values[-1] * self._second
            if not math.isfinite(time):
                raise FileError(table.path, f"row {number} has no time; fill or delete it")
            fresh = not episodes or label not in ("", episode)
            if fresh or not -RESTART <= time - start - now <= LEAP:
                if not fresh:
                    restarts.add(number)
                episode, start, now, arm = label, time, 0.0, ()
                yield Message(Kind.EPISODE, 0.0, (), (), FIRST_STAMP, episode or str(episodes))
                episodes += 1
            time -= start
            now = max(now, time)
            target = self._command(values[:width]) if commanded else target
            if measured and (target or self._half_recorded is None):
                was, arm = arm, self._measured(values[width:end])
                if target and (i := self._half_recorded) is not None:
                    arm = [*arm[:i], target[i], *arm[i + 1 :]]
                if not was:  # the governor believes a first sample once a second agrees
                    yield Message(Kind.FEEDBACK, now, arm, joints)
                elif now - last_row > 2 * FILL_PERIOD:
                    yield from _between(was, last_row, arm, now, joints)
                yield Message(Kind.FEEDBACK, now, arm, joints)
            last_row = now
            if commanded and target:
                yield Message(self._kind, now, target, names, FIRST_STAMP + time)
        table.notes += restarts.notes() + left_out.notes()

    def _units(self, family: Family, what: str, flag: str, stated: str, rows: Rows) -> str:
        """Return the units that a flag, header or parameter states, else radians if they fit."""
        present = [column for column in family.columns if column is not None]
        places = [present.index(family.columns[i] or 0) for i in self._settings.arm_indices]
        arm = [[row[place] for place in places] for row in rows] if places else []
        # 2,048 ticks, read as a decimal, are a small fraction.
        fractions = [abs(v) for row in arm for v in row if math.isfinite(v) and v % 1.0]
        if stated == "ticks" and fractions and max(fractions) < 100.0:
            raise ValueError(
                f"{what} have values such as {fractions[0]:g}, which are no ticks; save them"
                f" without thousands separators, or say other {flag}"
            )
        size = _usual_size(arm)
        looks = next(units for units, largest in LARGEST.items() if size <= largest)
        fitting = [looks, "degrees"] if looks == "normalised" else [looks]
        doubt = f"reach {size:.4g} and look like {' or '.join(fitting)}"
        if not stated and looks != "radians":
            raise ValueError(f"{what} {doubt}; say {flag} {f' or {flag} '.join(fitting)}")
        if not stated:
            self._table.notes.append(f"Read {what} as radians, by their size; {flag} overrides.")
        elif stated not in fitting and size > 0.0:
            self._table.notes.append(f"Read {what} as {stated}, but they {doubt}.")
        return stated or "radians"

    def _conversion(self, family: Family, units: str, commands: bool) -> Convert:
        """Return the way from a family's columns to joint space, with any gripper that it lacks."""
        convert = self._parameters.conversion(units, self._table.notes, commands=commands)
        if None not in family.columns:
            return convert
        i, name = family.columns.index(None), self._settings.gripper_joint
        limits = self._settings.joint[name]
        rest = min(max(0.0, limits.min_position), limits.max_position)
        self._table.notes += [f"No column commands {name}, so it stays at {rest:g} rad."] * commands

        def fill(values: Sequence[float]) -> list[float]:
            whole = convert([*values[:i], 0.0, *values[i:]])
            return [*whole[:i], rest, *whole[i + 1 :]]

        return fill


def _second(column: str, unit: str, times: Sequence[float], guessed: bool) -> float:
    """Return the seconds in one unit of a time column."""
    times = list(filter(math.isfinite, times))
    steps = [b - a for a, b in pairwise(times)]
    rate = "or --rate HZ to ignore the column"
    if guessed and sum(step >= 0.0 for step in steps) < MOST * len(steps):
        raise ValueError(f"{column!r} does not rise as a clock does; {NO_TIME}")
    if not times:
        raise ValueError(f"{column!r} has no times; fill it, {rate}")
    if steps and (step := statistics.median(steps)) <= 0.0:
        fault = "runs backwards; sort the rows" if step else "seldom changes; record it finer"
        raise ValueError(f"{column!r} {fault}, {rate}")
    if unit or not steps:
        return SECONDS[unit or "s"]
    since_1970 = [second for second in SECONDS.values() if EPOCH[0] <= times[0] * second < EPOCH[1]]
    for second in (*since_1970, 1.0):
        if FASTEST_PERIOD < step * second < SLOWEST_PERIOD:
            return second
    likely = next((name for name, unit in SECONDS.items() if step * unit < SLOWEST_PERIOD), "ns")
    looks = f"as {likely} would" if step >= SLOWEST_PERIOD else "unlike seconds"
    raise ValueError(f"{column!r} steps by {step:.4g}, {looks}; say --time-unit {likely}, {rate}")


def _pose_conversion(family: Family, units: str, rows: Rows, notes: list[str]) -> Convert:
    """Return the way from a pose's columns to a position and a quaternion."""
    if (size := _usual_size([row[:3] for row in rows])) > FURTHEST:
        raise ValueError(f"positions reach {size:.4g} and look like mm; convert them to metres")
    if family.rotation == QUATERNION:
        return lambda values: values
    if family.rotation == ROTATION_VECTOR:  # LeRobot's is in radians even where its joints are not
        units = "degrees" if family.units == "degrees" else "radians"
    if not units and any(math.tau < abs(angle) < math.inf for row in rows for angle in row[3:]):
        raise ValueError("the Euler angles look like degrees; say --units degrees")
    if units not in ("", "radians", "degrees"):
        raise ValueError(f"Euler angles are radians or degrees, not {units}")
    notes.append(f"Read the {family.rotation} in {units or 'radians'}, about fixed axes.")

    def convert(values: Sequence[float]) -> list[float]:
        if not math.isfinite(sum(map(abs, values))):
            return [*values[:3], *[math.nan] * 4]
        angles = [math.radians(angle) if units == "degrees" else angle for angle in values[3:]]
        turn = math.hypot(*angles)
        is_vector = turn and family.rotation == ROTATION_VECTOR
        w, x, y, z = map(float, axangle2quat(angles, turn) if is_vector else euler2quat(*angles))
        return [*values[:3], x, y, z, w]

    return convert


def _numbers(cells: Sequence[float | None]) -> list[float]:
    return [math.nan if cell is None else cell for cell in cells]


def _usual_size(rows: Rows) -> float:
    sizes = sorted(max(map(abs, row)) for row in rows if math.isfinite(sum(row)))
    return sizes[int(MOST * (len(sizes) - 1))] if sizes else 0.0


def _describe(family: Family) -> str:
    order = ", in the order of the joints" * family.by_order
    return "named after the joints" if family.pattern == "*" else f"'{family.pattern}'{order}"


def _between(
    start: Sequence[float], then: float, end: Sequence[float], now: float, joints: Sequence[str]
) -> Iterator[Message]:
    """Yield samples up to `now` and at it, which confirms the next, should feedback time out."""
    parts = min(math.ceil((now - then) / FILL_PERIOD), MOST_FILLS)
    for left in (1.0 - part / parts for part in range(1, parts + 1)):
        positions = [b - left * (b - a) for a, b in zip(start, end, strict=True)]
        yield Message(Kind.FEEDBACK, now - left * (now - then), positions, joints)
