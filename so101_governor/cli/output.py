"""Writes a verb's result: whole or not at all, and never over a file that the verb has read.

A verb reads more files than its flags name: those in a parameter file, a xacro's includes, the
parts of a dataset. So they are not listed. Python's audit hook reports each as it is opened.
"""

import os
import shutil
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

from so101_governor.core.errors import FileError
from so101_governor.core.text import one_line

# Recordings and calibrations. No verb writes these, so to name one as the output is a slip.
DATA_SUFFIXES = (".csv", ".tsv", ".parquet", ".mcap", ".db3", ".bag", ".json", ".jsonl")
PARAMETER_SUFFIXES = (".yaml", ".yml")

_opened: list[set[str]] = []  # one set while `noting_inputs` lasts


@contextmanager
def noting_inputs() -> Iterator[None]:
    """Note each file that is opened for reading, for `deliver` to refuse."""
    _install_hook()
    _opened.append(set())
    try:
        yield
    finally:
        _opened.pop()


def say(text: str) -> None:
    """Print one line on standard error, whatever a file has put into `text`."""
    with suppress(OSError):  # there is nowhere left to say that
        print(f"so101-governor: {one_line(text)}", file=sys.stderr)


def deliver(
    data: bytes, warnings: Iterable[str], path: str | None, *, edits: str | Path = ""
) -> None:
    """Print `warnings`, and write `data` to `path`, else to standard output.

    Args:
        data: The result.
        warnings: One line each.
        path: Where the user asked for it.
        edits: The one input that may be replaced, since `data` is that file with changes.
    """
    for warning in warnings:
        say(f"warning: {warning}")
    if path is None:
        sys.stdout.buffer.write(data)
        sys.stdout.flush()
        return
    target = Path(os.path.expanduser(path))  # Path's own raises on `~typo`
    if not _same_file(path, str(edits)):
        _refuse_inputs(path, _opened[-1] if _opened else ())
        _refuse_data(path, DATA_SUFFIXES)
    try:
        if target.exists() and not target.is_file():  # a pipe or a device cannot be replaced
            target.write_bytes(data)
        else:
            _replace(Path(os.path.realpath(target)), data)
    except OSError as error:
        raise FileError(path, f"cannot be written: {error.strerror}") from None


def refuse_to_overwrite(path: str | None, *inputs: str | None) -> None:
    """Refuse, before any long work, an output that is one of `inputs` or a file of their kind.

    The second is what the shell makes of `-o *.csv`: the first recording becomes the output.
    """
    if path:
        given = [name for name in inputs if name]
        _refuse_inputs(path, given)
        _refuse_data(
            path, {Path(name).suffix.lower() for name in given} - {"", *PARAMETER_SUFFIXES}
        )


def _refuse_inputs(path: str, inputs: Iterable[str]) -> None:
    if any(_same_file(path, name) for name in list(inputs)):
        raise FileError(path, "is an input; choose another output file")


def _refuse_data(path: str, suffixes: Iterable[str]) -> None:
    suffix, whole = Path(path).suffix.lower(), os.path.expanduser(path)
    if suffix in suffixes and os.path.isfile(whole) and os.path.getsize(whole):
        raise FileError(
            path, f"exists, and a {suffix} file is no output of this verb; choose another name"
        )


def _same_file(one: str, other: str) -> bool:
    one, other = os.path.expanduser(one), os.path.expanduser(other)
    return os.path.isfile(one) and os.path.exists(other) and os.path.samefile(one, other)


def _replace(target: Path, data: bytes) -> None:
    draft = target.with_name(f".{target.name}.{os.getpid()}")
    try:
        draft.write_bytes(data)
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


@cache  # a hook cannot be removed
def _install_hook() -> None:
    def hook(event: str, details: tuple[Any, ...]) -> None:
        if event == "open" and _opened:
            name, _, flags = details
            if not isinstance(name, int) and not flags & (os.O_WRONLY | os.O_RDWR):
                _opened[-1].add(os.fsdecode(name))

    sys.addaudithook(hook)
