"""CSV as people and programs save it: any separator and decimal mark, a title, or blank rows.

Each row is read, left out with a note, or refused by its line.
"""

import csv
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from so101_governor.model.source import encoding_of, read_start, reading
from so101_governor.offline.readers.names import some_of
from so101_governor.offline.readers.recording import Instances
from so101_governor.offline.readers.table import Row

SEPARATORS = ",;\t| "
LONGEST_LINE = 100_000  # characters
HEAD_LINES = 200  # show the header, the separator and the decimal mark
FEWEST_CELLS = 3  # of a frame; a title may well have two numbers

WHOLE_CHARACTERS = re.compile(rb"(?s)(?:....)*(?<![\x80-\xff])")  # in UTF-8, -16 or -32
EMPTY = {"", "na", "n/a", "#n/a", "null", "none", "-"}
NUMBER = re.compile(r"[-+]?(\d[\d.,]*|[.,]\d+)(e[-+]?\d+)?|[-+]?(nan|inf)", re.I)
COMMENT = re.compile(r"#(?![A-Z/0]+[!?]|N/A)")  # but not a spreadsheet's #DIV/0!
THOUSANDS = re.compile(r"(?<=\d)[\s'](?=\d{3}(?!\d))")
CLOCK = re.compile(r"(?:(\d{4}-\d\d-\d\d)[T ])?(\d+):(\d\d):(\d\d(?:[.,]\d+)?)(Z|[-+][\d:]+)?")
# As Python prints a list, a tuple, a numpy array, or the `array('d', [...])` of a ROS message.
LIST = re.compile(r"(?:array\((?:'\w', )?)?\[([^][]*)\](?:, dtype=\w+)?\)?|\(([^()]*,[^()]*)\)")


class _Head(NamedTuple):
    """What the first rows show, if they are split by `separator`."""

    columns: int  # that both the header and the first frame have
    separator: str
    names: list[str]
    units: list[str]  # a row of them under the names, or as many empty cells
    preamble: list[list[str]]  # the rows up to those two, and with them
    start: int  # how many rows come before the first frame
    frames: list[list[str]]


class CsvTable:
    """A `Table` of text. A cell that is a list gives a column for each member, as `action.0`."""

    def __init__(self, path: Path) -> None:
        self.path, self._encoding = path, encoding_of(WHOLE_CHARACTERS.findall(read_start(path))[0])
        self.notes: list[str] = []
        with reading(path):
            self._head = head = _best_head(list(islice(self._lines(), HEAD_LINES)))
        cells = (cell for frame in reversed(head.frames) for cell in enumerate(frame))
        self._lists = {i: found for i, text in cells if (found := _members(text))}
        # A JointState saved whole has a list of names beside its lists of numbers.
        named = (i for i, name in enumerate(head.names) if name.lower().endswith(("name", "names")))
        self._labels = {i: self._lists.pop(i) for i in named if i in self._lists}
        self.header: list[str] = []
        self._places: list[tuple[int, int]] = []  # each column's cell, and its member of a list
        for i, title in enumerate(map(" ".join, zip(head.names, head.units, strict=True))):
            count = len(self._lists.get(i, ()))
            labels = next((own for own in self._labels.values() if len(own) == count), range(count))
            self.header += [f"{title.strip()}.{label}" for label in labels] or [title.strip()]
            self._places += [(i, member) for member in range(count or 1)]

    def rows(self, texts: Sequence[int], numbers: Sequence[int]) -> Iterator[Row]:
        """Read these columns from the start."""
        head, names = self._head, self._head.names
        left_out = Instances("line", "Left out {} with a comment or other text ({}).")
        headers = Instances("line", "The rows go by another header after {} ({}).")
        short = 0
        with reading(self.path):
            at_texts, at = self._cells(names, texts, 0), self._cells(names, numbers, 0)
            comma = self._has_decimal_commas(at)
            plain = at and not comma and self._lists.keys().isdisjoint(at)
            rows = enumerate(_split(self._lines(), head.separator))
            for count, (line, cells) in islice(rows, len(head.preamble), None):
                values: list[float | None] = []
                if plain and not short and len(cells) == len(names) and cells != names:
                    with suppress(ValueError):  # the usual row, read quickly
                        values = [float(cells[i]) for i in at]
                if values:
                    yield line, [cells[i].strip() for i in at_texts], values
                elif not _filled(cells):
                    continue
                elif names_again := self._as_header(cells):
                    if (names := names_again) != head.names:
                        headers.add(line)
                    at_texts = self._cells(names, texts, line)
                    at = self._cells(names, numbers, line)
                elif count < head.start or cells in head.preamble or _is_comment(cells):
                    left_out.add(line)
                elif short or _filled(cells[len(names) :]):
                    fault = f"{short or line} has {'fewer' if short else 'more'} cells"
                    raise ValueError(f"line {fault} than the header's {len(names)}; fix it")
                elif len(cells) <= max(at + at_texts):  # one that is not needed may be missing
                    short = line
                else:
                    self._check_labels(cells, line)
                    pairs = zip(at, numbers, strict=True)
                    values = [self._number(cells[i], column, comma, line) for i, column in pairs]
                    yield line, [cells[i].strip() for i in at_texts], values
        self.notes += headers.notes() + left_out.notes()
        self.notes += [f"Line {short}, the last, is cut short and was left out."] * bool(short)

    def _lines(self) -> Iterator[str]:
        """Yield the lines, in bounded memory whatever the file holds."""
        with self.path.open(encoding=self._encoding, errors="replace", newline="") as file:
            for number, line in enumerate(iter(lambda: file.readline(LONGEST_LINE + 2), ""), 1):
                if "\0" in line and number <= 2:
                    raise ValueError("this is not CSV text, Parquet or a bag; save it as UTF-8 CSV")
                if "\0" in line:
                    raise ValueError(
                        f"line {number} has zero bytes, which a crash leaves at the end of a file;"
                        f" keep the lines before it, as with `head -n {number - 1}`"
                    )
                if len(line.rstrip("\r\n")) > LONGEST_LINE:
                    raise ValueError(f"line {number} is over the limit of {LONGEST_LINE} in length")
                yield line.removeprefix("\ufeff")  # each of several joined files may have one

    def _as_header(self, cells: list[str]) -> list[str]:
        """Return a row's names if it is a header again, as in files joined end to end."""
        first = self._head.names
        names = _as_names(cells, self._head.separator, len(first))
        shared = set(names) & set(first) - {""}
        return names if names == first or (len(shared) > 1 and not _is_frame(cells)) else []

    def _cells(self, names: list[str], columns: Sequence[int], line: int) -> list[int]:
        """Return the cell of each column, in the rows under the header `names`."""
        cells = [self._places[column][0] for column in columns]
        if names == self._head.names:
            return cells
        needed = [self._head.names[i] for i in cells]
        if unclear := [name for name in needed if names.count(name) != 1]:
            fault = f"is another header, which lacks or repeats {some_of(unclear)}"
            raise ValueError(f"line {line} {fault}; split the file there")
        return list(map(names.index, needed))

    def _check_labels(self, cells: list[str], line: int) -> None:
        for i, labels in self._labels.items():
            if i < len(cells) and (_members(cells[i]) or labels) != labels:
                raise ValueError(f"line {line} lists other names than before; split the file there")

    def _has_decimal_commas(self, cells: Sequence[int]) -> bool:
        texts = (_bare(row[i]) for row in self._head.frames for i in cells if i < len(row))
        numbers = list(filter(NUMBER.fullmatch, texts))
        comma, point = (next((n for n in numbers if mark in n), "") for mark in ",.")
        if comma and point:
            raise ValueError(
                f"it has both {comma} and {point}, so the decimal mark is in doubt; save it with"
                " one mark and no thousands separators"
            )
        return bool(comma)

    def _number(self, text: str, column: int, comma: bool, line: int) -> float | None:
        cell, member = self._places[column]
        count = len(self._lists.get(cell, ()))
        with suppress(ValueError):
            if not count:  # where neither mark showed in the first rows, `;` implies the comma
                return _number(text, comma or self._head.separator == ";")
            if text.strip(" []").lower() in EMPTY:
                return None
            if len(members := _members(text)) == count:
                return _number(members[member], decimal_comma=False)
        expected = f"a list of {count} numbers" if count else "a number"
        place = f"line {line} has {text[:40]!r} under {self._head.names[cell][:40]!r}"
        raise ValueError(f"{place}, which is not {expected}; fix or delete it")


def _split(lines: Iterable[str], separator: str) -> Iterator[tuple[int, list[str]]]:
    """Yield the cells of each row, with the number of its first line.

    A quoted cell may span lines, as a note does. One that has taken in a row of numbers began
    with a stray quote, and is refused.
    """
    if separator == " ":
        lines = (line.strip() + "\n" for line in lines)
    reader, first = csv.reader(lines, delimiter=separator, skipinitialspace=True), 1
    with suppress(csv.Error):  # a cell of over 128 kB, which no single line can hold
        for cells in reader:
            if reader.line_num > first:
                inside = (line.split(separator) for c in cells for line in c.splitlines()[1:])
                if any(len(r) > max(len(cells) - 2, FEWEST_CELLS) and _is_frame(r) for r in inside):
                    break
            yield first, cells
            first = reader.line_num + 1
        else:
            return
    raise ValueError(f"line {first} opens a quote that takes in the rows below; close or delete it")


def _best_head(lines: list[str]) -> _Head:
    """Try each separator, and return the head with the one that gives the most columns."""
    lines = lines[: 4 * LONGEST_LINE // max(map(len, lines), default=1) + 1]
    heads, faults = list[_Head](), []
    for separator in SEPARATORS:
        rows: list[list[str]] = []
        try:
            rows.extend(cells for _, cells in _split(lines, separator))
        except ValueError as fault:  # with the right separator, reading the rows meets it again
            faults.append(fault)
        heads += _heads(rows, separator)
    head = max(heads, key=lambda head: head.columns, default=None)
    if head and head.names:
        return head
    lack = "header; add a first row that names the columns" if head else "rows of numbers"
    raise faults[0] if faults else ValueError(f"it has no {lack}")


def _heads(rows: list[list[str]], separator: str) -> Iterator[_Head]:
    """Yield the head that ends at the first row of numbers too wide for a title, if any."""
    frames = [i for i, row in enumerate(rows) if _is_frame(row)]
    usual = len(rows[frames[len(frames) // 2]]) if frames else 0
    wide = (i for i in frames if 2 * len(rows[i]) > usual)
    for start in islice((i for i in wide if _filled(_flat(rows[i])) >= FEWEST_CELLS), 1):
        # The header is the fullest row above it, unless that only repeats a unit for each name.
        above = [row for row in rows[:start] if _filled(row)] or [[]]
        names, last, first = max(reversed(above), key=_filled), above[-1], rows[start]
        before = above[-2] if len(above) > 1 and names is last else []
        if len(before) == len(names) and len(set(names)) < len(set(before)):
            names = before
        has_units = len(last) == len(names) and not any(NUMBER.fullmatch(_bare(c)) for c in last)
        end = last if has_units else names
        preamble = rows[: next((i + 1 for i, row in enumerate(rows) if row is end), 0)]
        titles = _as_names(names, separator, usual)
        units = [""] * len(titles) if end is names else _as_names(end, separator, usual)
        fits, numbers = len(first) == len(titles), [rows[i] for i in frames if i >= start]
        count = len(_flat(first)) if fits else min(len(titles) or 1, len(first))
        yield _Head(count, separator, titles, units, preamble, start, numbers)


def _as_names(row: list[str], separator: str, width: int) -> list[str]:
    """Return a header's names, without the mark of a comment that numpy or MATLAB puts first."""
    names = [cell.strip().lstrip("#% ") for cell in row]
    return names[1:] if separator == " " and len(names) > width and not names[0] else names


def _is_frame(row: list[str]) -> bool:
    """Whether a row is mostly numbers, and not a header that calls the joints 1 to 6."""
    row = _flat(row)
    numbers = list(filter(NUMBER.fullmatch, map(_bare, row)))
    counts = [[str(n) for n in range(start, start + len(numbers))] for start in (0, 1)]
    if len(numbers) >= 5 and [n.lstrip("0") or "0" for n in numbers] in counts:
        return False
    return len(numbers) >= 2 and 3 * len(numbers) >= _filled(row) and not COMMENT.match(row[0])


def _is_comment(row: list[str]) -> bool:
    return bool(COMMENT.match("".join(row).lstrip()))


def _filled(row: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in row)


def _flat(row: list[str]) -> list[str]:
    return [member for cell in row for member in _members(cell) or [cell]]


def _members(cell: str) -> list[str]:
    """Return the members of a cell such as `[0.1, 0.2]`; none if it is no list."""
    found = LIST.fullmatch(cell.strip())
    inside = (found[1] or found[2] or "") if found else ""
    return [member.strip("'\"") for member in inside.replace(",", " ").split()]


def _bare(cell: str) -> str:
    """Return a cell without its typography."""
    text = unicodedata.normalize("NFKC", cell).strip()
    return THOUSANDS.sub("", text).replace("\N{MINUS SIGN}", "-")


def _number(cell: str, decimal_comma: bool) -> float | None:
    """Return a cell's number, or its time in seconds, since 1970 if it has a date."""
    text = _bare(cell)
    if text.lower() in EMPTY:
        return None
    if not (clock := CLOCK.fullmatch(text)):
        return float(text.replace(",", ".") if decimal_comma else text)
    date, hours, minutes, seconds, zone = clock.groups("")
    zone = zone.replace(":", "").ljust(5, "0") if date and zone[1:] else "+0000"
    midnight = datetime.strptime(f"{date or '1970-01-01'}{zone}", "%Y-%m-%d%z").timestamp()
    return midnight + 3600 * float(hours) + 60 * int(minutes) + float(seconds.replace(",", "."))
