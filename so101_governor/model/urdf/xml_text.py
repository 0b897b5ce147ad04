"""Parsing XML as leniently as ROS does, and changing elements in the file's own text."""

import math
import re
from xml.etree import ElementTree
from xml.etree.ElementTree import Element
from xml.parsers import expat

from so101_governor.model.source import Source, encoding_of

# A tag, or else a comment, character data or a declaration, which may hold what looks like one.
_MARKUP = re.compile(
    r"""<!--.*?-->|<!\[CDATA\[.*?]]>|<\?.*?\?>|<(/?)([^!](?:[^>"']|"[^"]*"|'[^']*')*)>""", re.DOTALL
)


def parse(source: Source) -> Element:
    """Return the root of a file. Namespaces are ignored, and entities are a `ValueError`."""
    try:
        return _parse(source.data)
    except (expat.ExpatError, LookupError, ValueError):
        # ROS also takes stray bytes, and blank lines above a declaration.
        text = source.text.replace("<?xml ", "<?was ", 1)
    try:
        return _parse(text)
    except expat.ExpatError as error:
        raise ValueError(f"is not valid XML: {error}".replace(": line", " at line")) from None


def numbers(text: str, count: int, what: str) -> tuple[float, ...]:
    """Return the `count` finite numbers in `text`, or raise a `ValueError` that names `what`."""
    try:
        values = tuple(map(float, text.split()))
    except ValueError:
        values = ()
    if len(values) != count or not all(map(math.isfinite, values)):
        wanted = "a number" if count == 1 else f"{count} numbers with spaces between them"
        raise ValueError(f"{what} is {text.strip()[:80]!r}; it must be {wanted}")
    return values


def _parse(data: bytes | str) -> Element:
    def refuse(name: str, *_: object) -> None:
        raise ValueError(f"declares the XML entity {name!r}, which is not expanded; write it out")

    parser, builder = expat.ParserCreate(), ElementTree.TreeBuilder()
    parser.StartElementHandler, parser.EndElementHandler = builder.start, builder.end
    parser.CharacterDataHandler, parser.EntityDeclHandler = builder.data, refuse
    parser.Parse(data, True)
    return builder.close()


class Editor:
    """Collects edits that do not overlap. New text takes the file's indentation and line ends."""

    def __init__(self, source: Source, root: Element) -> None:
        self._encoding = encoding_of(source.data)
        self._text = source.data.decode(self._encoding)
        self._newline = "\r\n" if "\r\n" in self._text else "\n"
        self._edits: list[tuple[int, int, str]] = []
        # Where each element starts, where its last tag does, and where it ends.
        self._spans: dict[Element, tuple[int, int, int]] = {}
        elements, opened = root.iter(), []
        for tag in (markup for markup in _MARKUP.finditer(self._text) if markup[2]):
            if not tag[1]:
                opened.append((next(elements), tag.start()))
            if tag[1] or tag[2].endswith("/"):
                element, start = opened.pop()
                self._spans[element] = start, *tag.span()
        inner, outer = (self._indent(self._spans[element][0]) for element in (root[0], root))
        self._step = inner.removeprefix(outer) or "  "

    def replace(self, old: Element, new: Element) -> None:
        """Put `new` in the place of `old`."""
        start, _, end = self._spans[old]
        self._edits.append((start, end, self._format(new, self._indent(start))))

    def remove(self, element: Element) -> None:
        """Take out `element`, and its lines if it has them to itself."""
        start, _, end = self._spans[element]
        if rest := re.compile(r"[ \t]*\r?\n").match(self._text, end):
            line = start - len(self._indent(start))
            start, end = (line, rest.end()) if self._text[line - 1] == "\n" else (start, end)
        self._edits.append((start, end, ""))

    def append(self, parent: Element, new: Element) -> None:
        """Add `new` after the children of `parent`, which must have some."""
        start, close, _ = self._spans[parent]
        place, indent = close - len(self._indent(close)), self._indent(start) + self._step
        self._edits.append((place, place, indent + self._format(new, indent) + self._newline))

    def result(self) -> bytes:
        """Return the edited file, in its own encoding."""
        text = self._text
        for start, end, new in sorted(self._edits, key=lambda edit: edit[0])[::-1]:
            text = text[:start] + new + text[end:]
        return text.encode(self._encoding, "xmlcharrefreplace")

    def _indent(self, place: int) -> str:
        """Return what is before `place` on its line, if that is blank."""
        before = self._text[self._text.rfind("\n", 0, place) + 1 : place]
        return "" if before.strip() else before

    def _format(self, element: Element, indent: str) -> str:
        ElementTree.indent(element, self._step)
        return ElementTree.tostring(element, "unicode").replace("\n", self._newline + indent)
