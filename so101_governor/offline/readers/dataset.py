"""LeRobot datasets, v2 and v3: a folder, or one of its Parquet files."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from so101_governor.core.errors import GovernorError
from so101_governor.model.source import LARGE_FILE, FileError, read_source, read_start, reading
from so101_governor.offline.readers.table import Row

BATCH_ROWS = 4096
# A file lies at data/chunk-000/file-000.parquet, so its dataset is at most this far above it.
DEPTH = 3
# Without names, a vector of twelve values is two arms, in LeRobot's order.
TWO_ARMS = [f"{arm}.{i}" for arm in ("left", "right") for i in range(6)]


class Dataset:
    """A `Table` with a column for each member of a vector, as `action.shoulder_pan.pos`."""

    def __init__(self, path: Path) -> None:
        self.path, self._files = path, _files(path)
        self.notes: list[str] = []
        self.header: list[str] = []
        self._places: list[tuple[str, int]] = []  # each column's field, and its place in a vector
        row, features = self._first_row(), _features(path)
        self._widths = {name: len(value) for name, value in row.items() if isinstance(value, list)}
        for name in row:
            width = self._widths.get(name, 1)
            members = _members(features.get(name), width)
            self.header += [name if width == 1 else f"{name}.{member}" for member in members]
            self._places += [(name, i) for i in range(width)]

    def rows(self, texts: Sequence[int], numbers: Sequence[int]) -> Iterator[Row]:
        """Read these columns from the start."""
        fields, number = {self._places[column][0] for column in (*texts, *numbers)}, 0
        for path in self._files:
            with _opened(path) as file:
                if missing := fields - set(file.schema_arrow.names):
                    raise FileError(path, f"it lacks {', '.join(sorted(missing))}")
                for batch in file.iter_batches(BATCH_ROWS, columns=fields, use_threads=False):
                    cells = self._cells(path, batch.to_pydict(), [*texts, *numbers])
                    for row in zip(*cells, strict=True):
                        number += 1
                        labels = ["" if cell is None else str(cell) for cell in row[: len(texts)]]
                        values = [c if c is None else float(c) for c in row[len(texts) :]]
                        yield number, labels, values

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
            [vector and vector[i] for vector in batch[name]]
            if name in self._widths
            else batch[name]
            for name, i in (self._places[column] for column in columns)
        ]


def _files(path: Path) -> list[Path]:
    """Return a dataset's files of frames, in order."""
    data = path / "data"
    files = list(data.rglob("*.parquet") if data.is_dir() else path.glob("*.parquet"))
    if path.is_dir() and not files:
        raise FileError(path, "is no LeRobot dataset (data/*/*.parquet) or bag (metadata.yaml)")
    return sorted(files or [path], key=lambda f: re.sub(r"\d+", lambda n: n[0].zfill(12), str(f)))


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    try:
        import pyarrow.parquet
    except ImportError as error:
        remedy = 'run `pip install "pyarrow<26"`'
        raise GovernorError(f"reading Parquet needs pyarrow ({error}): {remedy}") from None
    read_start(path)
    try:
        with pyarrow.parquet.ParquetFile(path, pre_buffer=False, buffer_size=1 << 20) as file:
            yield file
    except (pyarrow.ArrowException, OSError, ValueError, TypeError) as error:
        raise FileError(path, f"this Parquet is cut short or not numbers: {error}") from None


def _features(path: Path) -> dict[str, Any]:
    """Return the features of the dataset that `path` is or lies in; none if it has no meta/."""
    for folder in (path, *path.resolve().parents[:DEPTH]):
        if (info := folder / "meta" / "info.json").is_file():
            with reading(info):
                match json.loads(read_source(info, LARGE_FILE).data):
                    case {"features": dict(features)}:
                        return features
                raise ValueError("it lists no features, as a LeRobot dataset's does")
    return {}


def _members(feature: object, count: int) -> list[str]:
    """Return the names of a vector's members; their numbers if the dataset gives no names."""
    names = feature.get("names") if isinstance(feature, dict) else None
    if isinstance(names, dict):  # v2 wrote {"motors": [...]}
        names = next(iter(names.values()), None)
    if not (isinstance(names, list) and len(names) == count):
        names = TWO_ARMS if count == len(TWO_ARMS) else range(count)
    return list(map(str, names))
