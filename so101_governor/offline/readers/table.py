"""What a CSV file and a LeRobot dataset have in common: rows of numbers under a header."""

from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Protocol

from so101_governor.core.settings import Settings
from so101_governor.model.names import match_names

# Its line or row in the file, from 1; some cells as text; and some as numbers, None where empty.
Row = tuple[int, list[str], list[float | None]]
SAMPLE_ROWS = 200  # show whether a column names joints


class Table(Protocol):
    """A file of rows. `notes` has what was assumed or left out in reading it."""

    path: Path
    header: list[str]
    notes: list[str]

    def rows(self, texts: Sequence[int], numbers: Sequence[int]) -> Iterator[Row]:
        """Read these columns from the start, in bounded memory."""


class RowPerJoint:
    """A `Table` that gives each joint a row, as one that gives each joint a column.

    `t, motor, command` becomes `t, command.shoulder_pan, command.shoulder_lift, ...`. The
    columns in `shared` belong to the frame, and the first of them is its time.
    """

    def __init__(self, table: Table, key: int, joints: list[str], shared: list[int | None]) -> None:
        self.path, self.notes, self._table = table.path, table.notes, table
        self._key, self._joints, self._time = key, joints, shared[0]
        self._places = [
            (column, joint)
            for column in range(len(table.header))
            for joint in ([None] if column in shared else joints)
            if column != key
        ]
        self.header = [table.header[c] + (f".{j}" if j else "") for c, j in self._places]
        self.notes.append(f"Each row is one joint, named in the column {table.header[key]!r}.")

    def rows(self, texts: Sequence[int], numbers: Sequence[int]) -> Iterator[Row]:
        """Yield a frame when a joint comes again, or the joints start over at a later time."""
        wanted = [self._places[column] for column in numbers]
        columns = list({column for column, _ in wanted})
        places = [(columns.index(column), joint) for column, joint in wanted]
        clock = columns.index(self._time) if self._time in columns else None
        frame: dict[str | None, Row] = {}  # by joint, and the first again under None

        def whole() -> Row:
            return *frame[None][:2], [frame[j][2][i] if j in frame else None for i, j in places]

        labels, last = [self._key, *(self._places[column][0] for column in texts)], 0
        for line, (joint, *own), values in self._table.rows(labels, columns):
            if joint in self._joints:
                place = self._joints.index(joint)
                later = frame and clock is not None and values[clock] != frame[None][2][clock]
                if joint in frame or (later and place < last):
                    yield whole()
                    frame = {}
                frame[joint], last = (line, own, values), place
                frame.setdefault(None, frame[joint])
        if frame:
            yield whole()


def joint_column(table: Table, settings: Settings) -> tuple[int, list[str]] | None:
    """Return the column whose rows take turns to name the joints, and those names in turn."""
    rows = islice(table.rows(range(len(table.header)), ()), SAMPLE_ROWS)
    arm = [settings.joints[i] for i in settings.arm_indices]
    found = []
    for column, cells in enumerate(zip(*(texts for _, texts, _ in rows), strict=True)):
        names = list(dict.fromkeys(cells))
        in_turn = 1 < len(names) <= len(cells) / 2 and cells[0] != cells[1]
        if in_turn and set(match_names(names, arm).values()) == set(arm):
            found.append((column, names))
    return min(found, key=lambda pair: pair[1][0].isdecimal(), default=None)  # a name before an id
