"""The faults that any file can have, named before a parser trips over them."""

import os
import tempfile
from collections.abc import Iterable
from pathlib import Path

from so101_governor.core.errors import FileError

LFS_POINTER = b"version https://git-lfs"


def check_readable(path: Path) -> bytes:
    """Return the first bytes of a file, if it is there and has any."""
    try:
        if path.exists() and not path.is_file():
            raise FileError(path, "this is not a regular file; a recording is read twice")
        with path.open("rb") as file:
            start = file.read(256)
    except OSError as error:
        raise FileError(path, error.strerror or str(error)) from None
    if not start:
        raise FileError(path, "the file is empty")
    if start.startswith(LFS_POINTER):
        raise FileError(path, "this is a Git LFS pointer, not the data; run `git lfs pull`")
    return start


def check_writable(path: Path, inputs: Iterable[str | Path | None]) -> None:
    """Refuse, before any long work, a file that cannot be written or that is one of `inputs`."""
    if path.is_dir() or not path.parent.is_dir():
        raise FileError(path, "this is a folder" if path.is_dir() else "its folder does not exist")
    if any(given and Path(given).resolve() == path.resolve() for given in inputs):
        raise FileError(path, "this is one of the inputs; write to another file")


def write_text(path: Path, text: str) -> None:
    """Write a file whole, or leave what was there."""
    try:
        if path.exists() and not path.is_file():  # such as /dev/stdout
            path.write_text(text, encoding="utf-8", errors="replace")
            return
        with tempfile.TemporaryDirectory(dir=path.resolve().parent) as folder:
            draft = Path(folder, "draft")
            draft.write_text(text, encoding="utf-8", errors="replace")
            os.replace(draft, path.resolve())
    except OSError as error:
        raise FileError(path, error.strerror or str(error)) from None
