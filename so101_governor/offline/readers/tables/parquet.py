"""LeRobot datasets, v2 and v3: a folder, or one of its Parquet files."""

import json
import math
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from so101_governor.core.errors import FileError, GovernorError
from so101_governor.offline.readers.files import check_metadata, check_readable
from so101_governor.offline.readers.recording import Position
from so101_governor.offline.readers.tables.table import Row

INFO = Path("meta", "info.json")
BATCH_ROWS = 4096
# A file lies at data/chunk-000/file-000.parquet, so its dataset is at most this far above it.
DEPTH = 3
# Without names, a vector of this many values is two arms, in LeRobot's order.
TWO_ARMS = 12


class ParquetTable:
    """A `Table` with a column for each member of a vector, as `action.shoulder_pan.pos`."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.notes: list[str] = []
        self.position = Position()
        self._files = parquet_files(path)
        features = _features(path)
        self.header: list[str] = []
        self._places: list[tuple[str, int | None]] = []  # each column's field, and place in it
        self._widths: dict[str, int] = {}
        for name, value in self._first_row().items():
            if not isinstance(value, list):
                self.header.append(name)
                self._places.append((name, None))
                continue
            self._widths[name] = len(value)
            for i, member in enumerate(_members(features.get(name), len(value))):
                self.header.append(name if len(value) == 1 else f"{name}.{member}")
                self._places.append((name, i))

    def rows(self, columns: Sequence[int], episode: int | None) -> Iterator[Row]:
        """Read these columns from the start."""
        wanted = [*columns] if episode is None else [*columns, episode]
        fields = sorted({self._places[i][0] for i in wanted})
        number = 0
        for count, path in enumerate(self._files):
            with _opened(path) as file:
                if missing := set(fields) - set(file.schema_arrow.names):
                    raise FileError(path, f"it lacks {', '.join(sorted(missing))}")
                done = 0
                for batch in file.iter_batches(BATCH_ROWS, columns=fields, use_threads=False):
                    done += len(batch)
                    self.position.share = (count + done / file.metadata.num_rows) / len(self._files)
                    cells = self._cells(path, batch.to_pydict(), wanted)
                    episodes = [""] * len(batch) if episode is None else cells.pop()
                    for name, *row in zip(episodes, *cells, strict=True):
                        number += 1
                        yield _row(number, "" if name is None else str(name), row)

    def _first_row(self) -> dict[str, Any]:
        for path in self._files:
            with _opened(path) as file:
                # Older datasets keep their camera images in the table, as structs.
                plain = [f.name for f in file.schema_arrow if not str(f.type).startswith("struct")]
                for batch in file.iter_batches(1, columns=plain):
                    return dict(batch.to_pylist()[0])
        raise FileError(self.path, "it has no rows")

    def _cells(self, path: Path, batch: dict[str, Any], columns: Sequence[int]) -> list[list[Any]]:
        """Return the values of each column. What is missing is None."""
        for name, width in self._widths.items():
            if any(vector is not None and len(vector) != width for vector in batch.get(name, ())):
                raise FileError(path, f"not every row of {name} has {width} values")
        return [
            batch[name] if i is None else [vector and vector[i] for vector in batch[name]]
            for name, i in (self._places[column] for column in columns)
        ]


def _row(number: int, episode: str, cells: list[Any]) -> Row:
    if None not in cells:
        return Row(number, episode, list(map(float, cells)))
    values = [math.nan if cell is None else float(cell) for cell in cells]
    return Row(number, episode, values, frozenset(i for i, c in enumerate(cells) if c is None))


def parquet_files(path: Path) -> list[Path]:
    """Return a dataset's files of frames, in order."""
    if not path.is_dir():
        return [path]
    data = path / "data"
    files = data.rglob("*.parquet") if data.is_dir() else path.glob("*.parquet")
    return sorted(files, key=lambda file: re.sub(r"\d+", lambda n: n[0].zfill(12), str(file)))


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    try:
        import pyarrow
        import pyarrow.parquet
    except ImportError as error:
        remedy = 'run `pip install "pyarrow<26"`'
        raise GovernorError(f"reading Parquet needs pyarrow ({error}): {remedy}") from None
    check_readable(path)
    try:
        with pyarrow.parquet.ParquetFile(path, pre_buffer=False, buffer_size=1 << 20) as file:
            yield file
    except (pyarrow.ArrowException, OSError, ValueError, TypeError) as error:
        cause = str(error).partition("\n")[0]
        raise FileError(
            path, f"this Parquet is cut short, damaged or not numbers: {cause}"
        ) from None


def _features(path: Path) -> dict[str, Any]:
    """Return the features of the dataset that `path` is or lies in; none if it has no meta/."""
    for folder in (path, *path.resolve().parents[:DEPTH]):
        if (info := folder / INFO).is_file():
            check_metadata(info)
            try:
                return dict(json.loads(info.read_bytes())["features"])
            except (ValueError, KeyError, TypeError, RecursionError) as error:
                raise FileError(info, f"this is not JSON with features: {error}") from None
    return {}


def _members(feature: object, count: int) -> list[str]:
    """Return the names of a vector's members; their numbers if the dataset gives no names."""
    names = feature.get("names") if isinstance(feature, dict) else None
    if isinstance(names, dict):  # v2 wrote {"motors": [...]}
        names = next(iter(names.values()), None)
    if isinstance(names, list) and len(names) == count:
        return list(map(str, names))
    if count == TWO_ARMS:
        return [f"{arm}.{i}" for arm in ("left", "right") for i in range(count // 2)]
    return list(map(str, range(count)))
