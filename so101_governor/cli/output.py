"""Writes a verb's result: whole or not at all, and never over a file that the verb has read."""

import os
import shutil
import sys
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from so101_governor.model import source
from so101_governor.model.source import FileError
from so101_governor.model.text import one_line

# Recordings and calibrations. No verb writes these, so to name one as the output is a slip.
DATA_SUFFIXES = {".csv", ".tsv", ".parquet", ".mcap", ".db3", ".bag", ".json", ".jsonl"}


def say(text: str) -> None:
    """Print one line on standard error, whatever a file has put into `text`."""
    with suppress(OSError):  # there is nowhere left to say that
        print(f"so101-governor: {one_line(text)}", file=sys.stderr)


def check_output(path: str, edits: Path | None = None) -> Path:
    """Return the file to write, unless it is an input, or of their kind: `-o *.csv` names one.

    `edits` is the one input that may be replaced, since the result is that file with changes.
    """
    target = Path(os.path.realpath(os.path.expanduser(path)))  # Path's own raises on `~typo`
    if os.path.isdir(target) or not os.path.isdir(target.parent):
        raise FileError(path, "cannot be written: it is a folder, or its folder does not exist")
    if not os.path.isfile(target) or (edits and target.samefile(edits)):
        return target
    if any(file.exists() and target.samefile(file) for file in source.inputs):
        raise FileError(path, "is an input; choose another output file")
    kinds = {file.suffix.lower() for file in source.inputs} - {"", ".yaml", ".yml"}
    suffix = Path(path).suffix.lower()
    if suffix in DATA_SUFFIXES.union(() if edits else kinds) and target.stat().st_size:
        raise FileError(path, f"exists, and a {suffix} file is no output of this verb")
    return target


def deliver(
    data: bytes, warnings: Iterable[str], path: str | None, edits: Path | None = None
) -> None:
    """Print `warnings`, and write `data` to `path`, else to standard output."""
    target = path and check_output(path, edits)
    for warning in warnings:
        say(f"warning: {warning}")
    if not (path and target):
        sys.stdout.buffer.write(data)
        sys.stdout.flush()
        return
    draft = target.with_name(f".{target.name}.{os.getpid()}")
    try:
        if os.path.exists(path) and not os.path.isfile(path):  # a pipe cannot be replaced
            Path(path).write_bytes(data)
            return
        draft.write_bytes(data)
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    except OSError as error:
        with suppress(OSError):
            draft.unlink()
        raise FileError(path, f"cannot be written: {error.strerror}") from None


def print_table(rows: Sequence[Sequence[str]], indent: str = "") -> None:
    """Print rows of text in columns, and a blank line."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        print(one_line(indent + "  ".join(map(str.ljust, row, widths)).rstrip()))
    print()
