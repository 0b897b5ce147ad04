"""Reading the user's files, with errors that name the file and the cause."""

import hashlib
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import yaml

from so101_governor.core.errors import GovernorError
from so101_governor.model.text import one_line

# The limits on a file that is read whole, in MB. URDFs and recordings' metadata may be large.
SMALL_FILE, LARGE_FILE = 1, 10
# Only names and numbers matter in these files, so Latin-1 serves for every code page.
# Digits and commas in a wide encoding have zero bytes.
NARROW, WIDE = ["utf_8", "latin_1"], ["utf_16", "utf_16_le", "utf_16_be", "utf_32"]

# Every file that was read, so that no result is written over one.
inputs: set[Path] = set()


class FileError(GovernorError):
    """A file cannot be used."""

    def __init__(self, path: object, cause: str) -> None:
        super().__init__(f"{path}: {cause}")


class Source(NamedTuple):
    """A whole file."""

    path: Path
    data: bytes

    @property
    def text(self) -> str:
        """The text, for a parser that has refused the bytes, as for a `°` in an old comment."""
        return self.data.decode(encoding_of(self.data), "replace")

    @property
    def sha256(self) -> str:
        """The digest that `sha256sum` gives for the file."""
        return hashlib.sha256(self.data).hexdigest()


@contextmanager
def reading(path: object) -> Iterator[None]:
    """Turn a parser's error, or a reader's own `ValueError`, into one line that names the file."""
    try:
        yield
    except OSError as error:
        raise FileError(path, f"cannot be read: {error.strerror or error}") from None
    except RecursionError:
        raise FileError(path, "is nested too deeply") from None
    except json.JSONDecodeError as error:
        raise FileError(path, f"is not valid JSON: {error}") from None
    except yaml.MarkedYAMLError as error:
        where = f" at line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise FileError(path, f"is not valid YAML: {error.problem}{where}") from None
    except (UnicodeError, yaml.reader.ReaderError):
        raise FileError(path, "is not UTF-8 text; save it so") from None
    except ValueError as error:
        raise FileError(path, one_line(str(error))) from None


def read_start(path: Path, count: int = 1024) -> bytes:
    """Return a file's first bytes, unless it is empty or what a failed download leaves."""
    with reading(path), path.open("rb") as file:
        inputs.add(path.absolute())
        data = file.read(count)
    start = data[:1024].lstrip().lower()
    if len(data) < count and not data.strip():
        raise FileError(path, "the file is empty")
    if start.startswith(b"version https://git-lfs"):
        raise FileError(path, "this is a Git LFS pointer; fetch the file with `git lfs pull`")
    if start.startswith((b"<!doctype html", b"<html")):
        raise FileError(path, "this is a web page; download the raw file")
    return data


def read_source(path: str | Path, megabytes: int = SMALL_FILE) -> Source:
    """Read a whole file. `~` is the home folder."""
    path = Path(os.path.expanduser(path))
    data = read_start(path, megabytes * 10**6 + 1)
    if len(data) > megabytes * 10**6:
        raise FileError(path, f"is larger than the limit of {megabytes} MB")
    return Source(path, data)


def encoding_of(data: bytes) -> str:
    """Return the codec of some text."""
    try:
        from charset_normalizer import from_bytes
    except ImportError:  # rosdep has no key for it
        return "utf_8"
    # A table of numbers is as messy as mojibake to it, so no amount of mess rules a codec out.
    best = from_bytes(data, threshold=1e9, cp_isolation=NARROW + WIDE * (0 in data)).best()
    return best.encoding if best else "utf_8"


class _TextLoader(yaml.BaseLoader):
    """Leaves every value as text, so that `1e-3` is a number and a link may be called `1`."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[str, object]:  # type: ignore[override]
        """Take in `<<: *anchor`, and refuse a repeated name, which would hide a value."""
        items: dict[str, object] = {}
        for key, value in node.value:
            if (name := self.construct_scalar(key)) in items:
                raise ValueError(f"line {key.start_mark.line + 1}: {name} is given twice")
            items[name] = self.construct_object(value, deep=True)
        merged = items.pop("<<", {})
        return {**merged, **items} if isinstance(merged, dict) else {"<<": merged, **items}


def load_yaml(source: Source) -> object:
    """Return a YAML file of the governor's own as dicts, lists and strings."""
    try:
        return yaml.load(source.data, _TextLoader)
    except yaml.reader.ReaderError:
        return yaml.load(source.text, _TextLoader)


def config_file(name: str) -> Path:
    """Return a file of `config/`: in a checkout, or under the prefix of pip or colcon."""
    package = Path(__file__).parents[1]
    shares = (prefix / "share" / package.name for prefix in package.parents)
    for folder in (package.resolve().parent, *shares):
        if (path := folder / "config" / name).is_file():
            return path
    raise GovernorError(f"the bundled {name} is not installed; give a file's path")
