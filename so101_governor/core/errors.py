"""The errors that a user can cause. Each message is one line that names the cause."""

from collections.abc import Iterable
from difflib import get_close_matches


class GovernorError(Exception):
    """Base of every error that the command line shows without a traceback."""


class ParameterError(GovernorError, ValueError):
    """A parameter has a value that is not allowed, alone or beside another."""


class FileError(GovernorError):
    """A file cannot be used."""

    def __init__(self, path: object, cause: str) -> None:
        super().__init__(f"{path}: {cause}")


def nearest(name: str, valid: Iterable[str]) -> str:
    """Return the valid name that is spelt most like `name`."""
    return get_close_matches(name, list(valid), n=1, cutoff=0.0)[0]
