"""ROS parameter files, read as ROS reads them and written so that it can.

ROS does not follow YAML's own rules for values: `1e-4` is a number, `y` is true, `1_000` is text.
So PyYAML finds the structure here, and the values are read by ROS's rules.
"""

import math
import re
import textwrap
from collections.abc import Iterator, Mapping
from contextlib import suppress
from difflib import SequenceMatcher
from pathlib import Path

import yaml

from so101_governor.core.settings import Settings
from so101_governor.model.near_misses import ALIKE, COMMON_NAMES
from so101_governor.model.source import FileError, config_file, read_source, reading
from so101_governor.model.text import one_line

NODE = "so101_governor"
PROFILES = ("slow", "fast")
_MARKER = "ros__parameters"
_BOOLEANS = {
    spelling: value
    for value, words in ((True, "y yes true on"), (False, "n no false off"))
    for word in words.split()
    for spelling in (word, word.title(), word.upper())
}
_INTEGERS = {16: r"[-+]?0[xX][0-9a-fA-F]+", 8: r"[-+]?0[0-7]*", 10: r"[-+]?[1-9][0-9]*"}
_NODE_PART = re.compile(r"\*\*?|[A-Za-z_][A-Za-z0-9_]*")
_GROUPS = {"joint", "transmission"}  # which `Settings()` has none of

_Sections = dict[str, dict[str, object]]


class _Loader(yaml.BaseLoader):
    """Tags a value as text only where the file says `!!str`."""

    DEFAULT_SCALAR_TAG = "?"  # type: ignore[misc]

    def compose_node(self, parent: yaml.Node | None, index: yaml.Node | int | None) -> yaml.Node:
        """Refuse an alias, as ROS does."""
        if isinstance(event := self.peek_event(), yaml.AliasEvent):
            raise ValueError(f"{_line(event)}: ROS does not read aliases (*{event.anchor})")
        return super().compose_node(parent, index)


def read_parameters(path: str | Path, node: str | None = None) -> dict[str, object]:
    """Return the parameters that ROS would give the governor from a file or a bundled profile.

    `node` is its full name, such as `/left/so101_governor`. None takes the one governor that the
    file describes, in whatever namespace. A file that ROS would refuse is a `FileError`.
    """
    if str(path).lower() in PROFILES and not Path(path).is_file():
        path = config_file(f"{str(path).lower()}.yaml")
    sections = _sections(path)
    with reading(path):
        return _select(sections, ["/" + node.strip("/")] if node else _governors(sections))


def refuse_unused_file(path: str | Path, node: str) -> None:
    """Raise `FileError` if a file that ROS gave `node` has its parameters under another name."""
    sections: _Sections = {}
    with suppress(FileError):  # ROS has read it already, so it is gone since, or past our limit
        sections = _sections(path)
    with reading(path):
        _check_reach(sections, "/" + node.strip("/"))


def format_parameters(
    values: Mapping[str, object],
    comments: Mapping[str, str] | None = None,
    withheld: Mapping[str, tuple[object, str]] | None = None,
) -> str:
    """Return a parameter file that gives `values` to a node of any name, in any namespace.

    Each of `comments` goes above the parameter of its name, and that for "" heads the file. The
    values that are `withheld` go last and commented out, each under its reason.
    """
    comments = comments or {}
    lines = [*_comment(comments.get("", ""), ""), "/**:", f"  {_MARKER}:{'' if values else ' {}'}"]
    for name, value in values.items():
        lines += _comment(comments.get(name, ""), "    ")
        lines.append(f"    {_entry(name, value)}")
    for name, (value, reason) in (withheld or {}).items():
        lines += ["", *_comment(reason, "    "), f"    # {_entry(name, value)}"]
    return "\n".join(lines) + "\n"


def parse_value(text: str) -> object:
    """Return what ROS makes of `text` in `-p name:=text`."""
    try:
        node = yaml.compose(text, _Loader)
        return text if node is None else _value(node)
    except (ValueError, yaml.YAMLError, RecursionError):
        return text


def _sections(path: str | Path) -> _Sections:
    """Return the parameters under each node name or pattern in the file."""
    source, sections = read_source(path), _Sections()
    with reading(source.path):
        for document in yaml.compose_all(source.data, _Loader):
            if isinstance(document, yaml.MappingNode) and _is_flat(document):
                _read_values(document, "", sections.setdefault("/**", {}))  # as rqt saves them
            else:
                _read_sections(document, "", sections)
    return sections


def _is_flat(tree: yaml.MappingNode) -> bool:
    values = [
        key != _MARKER and not isinstance(child, yaml.MappingNode) for key, child in _items(tree)
    ]
    return bool(values) and all(values)


def _read_sections(tree: yaml.Node, name: str, sections: _Sections) -> None:
    """Add each `ros__parameters` under `tree` to the section of the node that it is for."""
    if not isinstance(tree, yaml.MappingNode):
        raise ValueError(
            f"{_line(tree)}: {name.rpartition('/')[2] or 'this'} is not under {_MARKER}; a"
            f" parameter file starts with `/**:` and, indented below that, `{_MARKER}:`"
        )
    for key, child in _items(tree):
        if key != _MARKER:
            _read_sections(child, f"{name}/{key.strip('/')}".rstrip("/"), sections)
            continue
        if not name or not all(map(_NODE_PART.fullmatch, name[1:].split("/"))):
            raise ValueError(f"{_line(child)}: {_MARKER} must be under a node's name, or `/**:`")
        if not isinstance(child, yaml.MappingNode):
            raise ValueError(f"{_line(child)}: {_MARKER} has no `name: value` indented below it")
        _read_values(child, "", sections.setdefault(name, {}))


def _read_values(tree: yaml.MappingNode, prefix: str, values: dict[str, object]) -> None:
    for key, child in _items(tree):
        name = prefix + key
        if isinstance(child, yaml.MappingNode) and child.value:
            _read_values(child, f"{name}.", values)
            continue
        try:
            value = _value(child)
        except ValueError as error:
            raise ValueError(f"{_line(child)}: {name} {error}") from None
        # Of two values of one type ROS takes the later. Of two types it prefers one, unannounced.
        earlier = values.get(name, value)
        if type(earlier) is not type(value) and earlier != value:
            raise ValueError(f"{_line(child)}: {name} is both {earlier!r} and {value!r}; keep one")
        values[name] = value


def _items(tree: yaml.MappingNode) -> Iterator[tuple[str, yaml.Node]]:
    for key, child in tree.value:
        if not isinstance(key, yaml.ScalarNode) or not key.value:
            raise ValueError(f"{_line(key)}: a name must be plain text")
        yield key.value, child


def _value(node: yaml.Node) -> object:
    if isinstance(node, yaml.SequenceNode):
        if not all(isinstance(item, yaml.ScalarNode) for item in node.value):
            raise ValueError("is a list of lists or of `name: value`, which ROS cannot hold")
        items = [_value(item) for item in node.value]
        if len(set(map(type, items))) > 1:
            raise ValueError("mixes types in a list; quote every name, and write 3 as 3.0")
        return items
    if isinstance(node, yaml.ScalarNode) and node.style in ("'", '"'):
        return node.value
    if not isinstance(node, yaml.ScalarNode) or not node.value:
        raise ValueError('has no value; write "" for empty text')
    return node.value if node.tag == "tag:yaml.org,2002:str" else _plain(node.value)


def _plain(text: str) -> object:
    """Read an unquoted value: a boolean, else what C's strtol or strtod takes whole, else text."""
    if text in _BOOLEANS:
        return _BOOLEANS[text]
    for base, pattern in _INTEGERS.items():
        if re.fullmatch(pattern, text) and abs(int(text, base)) < 2**63:
            return int(text, base)
    if re.fullmatch(r"[-+]?\.(inf|Inf|INF)|\.(nan|NaN|NAN)", text):
        return float(text.replace(".", ""))
    if re.fullmatch(r"[-+]?(([0-9]+\.?[0-9]*|\.[0-9]+)(e[-+]?[0-9]+)?|inf|nan)", text.lower()):
        return float(text)
    return text


def _governors(sections: _Sections) -> list[str]:
    """Return the full name of each governor that a file describes."""
    own = set(Settings().definitions()) - COMMON_NAMES
    examples = {}  # for each pattern that can match a governor, one that it does
    for name, values in sections.items():
        namespace, _, last = name.rpartition("/")
        if last in (NODE, "*", "**"):
            examples[name] = f"{namespace.replace('/**', '').replace('*', 'any')}/{NODE}"
        elif any(key in own or key.startswith("joint.") for key in values):
            fault = f"has a governor's parameters under {name}, which a node called {NODE}"
            raise ValueError(f"{fault} would ignore; put them under `/**:`")
    # A wildcard that covers a governor named elsewhere in the file is not a second one.
    every = list(dict.fromkeys(examples.values()))
    alone = [e for p, e in examples.items() if not any(_matches(p, n) for n in every if n != e)]
    return list(dict.fromkeys(alone)) or every


def _select(sections: _Sections, nodes: list[str]) -> dict[str, object]:
    """Merge the sections that apply, in the order in which the file first names them."""
    parts = [[values for name, values in sections.items() if _matches(name, n)] for n in nodes]
    if not any(parts):
        others = f", only for {', '.join(sections)}" if sections else ""
        raise ValueError(f"has no {_MARKER} for {nodes[0] if nodes else NODE}{others}")
    _check_reach(sections, nodes[0])
    first, *rest = ({k: v for values in part for k, v in values.items()} for part in parts)
    if any(values != first for values in rest):
        raise ValueError(f"has different parameters for {' and '.join(nodes)}; give a file for one")
    return first


def _check_reach(sections: _Sections, node: str) -> None:
    """Raise `ValueError` unless a file for several nodes has a part that is meant for `node`."""
    others = [name for name in sections if not _matches(name, node)]
    own = {name: values for name, values in sections.items() if name not in others}
    if not others or any(not name.endswith("*") for name in own):
        return
    heads = {name.partition(".")[0] for name in Settings().definitions()} | _GROUPS
    if not any(key.partition(".")[0] in heads for values in own.values() for key in values):
        raise ValueError(
            f"sets nothing for this node, {node}, only for {', '.join(others)};"
            " put its parameters under `/**:`, or do not give it this file"
        )
    for name in others:
        last = name.rpartition("/")[2]
        alike = last == "governor" or SequenceMatcher(None, last, NODE).ratio() > ALIKE
        if alike and NODE not in last and not node.endswith(f"/{last}"):
            raise ValueError(f"has parameters under {name}, and this node is {node}; rename that")


def _matches(pattern: str, node: str) -> bool:
    parts = {"*": r"/\w+", "**": r"(/\w+)*"}
    expression = "".join(parts.get(part, f"/{part}") for part in pattern[1:].split("/"))
    return bool(re.fullmatch(expression, node))


def _line(place: yaml.Node | yaml.Event) -> str:
    return f"line {place.start_mark.line + 1 if place.start_mark else 1}"


def _comment(text: str, indent: str) -> list[str]:
    folder = textwrap.TextWrapper(94, break_long_words=False, break_on_hyphens=False)
    lines = (part for line in text.splitlines() for part in folder.wrap(line) or [""])
    return [f"{indent}# {one_line(line)}".rstrip() for line in lines]


def _entry(name: str, value: object) -> str:
    key = name if re.fullmatch(r"[\w./-]+", name, re.ASCII) else _format(name)
    return f"{key}: {_format(value)}"


def _format(value: object) -> str:
    """Write a value so that both ROS and `ros2 param load`, which follows YAML's rules, read it."""
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_format, value))}]"
    if isinstance(value, str):
        return yaml.safe_dump(value, default_style='"', allow_unicode=True, width=math.inf).strip()
    return yaml.safe_dump(float(value) if isinstance(value, float) else value).split()[0]
