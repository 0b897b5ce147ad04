"""Text that came from outside, made safe to show, and the name that it may have meant."""

from collections.abc import Iterable
from difflib import get_close_matches

LONGEST_LINE = 1000  # characters


def one_line(text: str) -> str:
    """Escape control characters, and cut the middle out of a long text: its remedy comes last."""
    if not text.isprintable():
        text = "".join(c if c.isprintable() else repr(c)[1:-1] for c in _shortened(text))
    return _shortened(text)


def _shortened(text: str) -> str:
    half = LONGEST_LINE // 2
    return text if len(text) <= LONGEST_LINE else f"{text[: half - 5]} ... {text[-half:]}"


def nearest(name: str, valid: Iterable[str]) -> str:
    """Return the valid name that is spelt most like `name`."""
    return get_close_matches(name, list(valid), n=1, cutoff=0.0)[0]
