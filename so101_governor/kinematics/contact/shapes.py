"""The shapes that stand in for an arm's links, and the YAML file that holds them.

Lengths are in metres, in the frame of the link that carries the shape.
"""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from so101_governor.core.geometry import Vector
from so101_governor.model.source import Source, load_yaml, read_source, reading
from so101_governor.model.text import nearest

BUNDLED = Path(__file__).with_name("so101.yaml")
VERSION = 1
TABLE = "table"
# Each capsule is checked against every other, so these bound the time that a frame takes.
MAX_CAPSULES = 100
MAX_POINTS = 1000
# No table-top arm has a part this large, so such a figure is in millimetres.
MAX_LENGTH = 2.0  # m


class Capsule(NamedTuple):
    """Everything within `radius` of the line from `start` to `end`."""

    start: Vector
    end: Vector
    radius: float


class Body(NamedTuple):
    """One rigid part."""

    name: str
    link: str
    capsules: tuple[Capsule, ...]  # enclose it, and give its distance from other bodies
    points: tuple[Vector, ...] = ()  # its outermost corners, which give its height more exactly


class Shapes(NamedTuple):
    """The contents of a shapes file."""

    bodies: tuple[Body, ...]
    never_touch: tuple[tuple[str, str], ...] = ()  # pairs that are not checked against each other
    extends_so101: bool = False  # whether the bodies are in addition to the bundled ones
    source: Source | None = None


def read_shapes(path: str | Path) -> Shapes:
    """Read a shapes file, or raise a `FileError` with the entry and the cause."""
    source = read_source(path)
    with reading(source.path):
        optional = "version", "extends", "never_touch"
        top = _mapping(load_yaml(source), "the file", ["bodies"], optional)
        if top.get("version", str(VERSION)) != str(VERSION):
            raise ValueError(f"version must be {VERSION}, the only one that this release reads")
        if top.get("extends", "so101") != "so101":
            raise ValueError("extends must be so101, or left out")
        if not isinstance(top["bodies"], dict) or not top["bodies"]:
            raise ValueError("bodies must give at least one body, by its name")
        bodies: list[Body] = []
        for name, entry in top["bodies"].items():
            bodies.append(_body(name, entry))
            if sum(len(body.capsules) for body in bodies) > MAX_CAPSULES:
                raise ValueError(f"has more than the limit of {MAX_CAPSULES} capsules")
            if sum(len(body.points) for body in bodies) > MAX_POINTS:
                raise ValueError(f"has more than the limit of {MAX_POINTS} points")
        pairs = tuple(map(_pair, _list(top.get("never_touch", []), "never_touch")))
        return Shapes(tuple(bodies), pairs, "extends" in top, source)


def write_shapes(shapes: Shapes, comment: str) -> str:
    """Return the text of a shapes file that opens with `comment`."""
    bodies = {
        body.name: {
            "link": body.link,
            "capsules": [{"from": [*a], "to": [*b], "radius": r} for a, b, r in body.capsules],
            "points": [list(point) for point in body.points],
        }
        for body in shapes.bodies
    }
    top = {"version": VERSION, "never_touch": [list(p) for p in shapes.never_touch]}
    text = yaml.safe_dump({**top, "bodies": bodies}, sort_keys=False, default_flow_style=None)
    return "".join(f"# {line}\n" for line in comment.splitlines()) + text


def _body(name: str, entry: object) -> Body:
    where = f"bodies.{name}"
    fields = _mapping(entry, where, ("capsules",), ("link", "points"))
    link = fields.get("link", name)
    if name == TABLE:
        raise ValueError(f"{where}: that name is taken; set contact.table_height for the table")
    if not isinstance(link, str):
        raise ValueError(f"{where}.link must be the name of a link")
    capsules = [_capsule(c, f"{where}.capsules") for c in _list(fields["capsules"], where)]
    if not capsules:
        raise ValueError(f"{where}.capsules is empty")
    points = [_vector(p, f"{where}.points") for p in _list(fields.get("points", []), where)]
    return Body(name, link, tuple(capsules), tuple(points))


def _capsule(entry: object, where: str) -> Capsule:
    fields = _mapping(entry, f"each of {where}", ("from", "radius"), ("to",))
    start = _vector(fields["from"], f"{where}: from")
    end = _vector(fields["to"], f"{where}: to") if "to" in fields else start
    if (radius := _length(fields["radius"], f"{where}: radius")) <= 0.0:
        raise ValueError(f"{where}: radius is {radius:g}; it must be above 0")
    return Capsule(start, end, radius)


def _pair(entry: object) -> tuple[str, str]:
    match entry:
        case [str(first), str(second)]:
            return first, second
    raise ValueError("each of never_touch must be the names of two bodies, as [a, b]")


def _mapping(
    entry: object, where: str, required: Sequence[str], optional: Sequence[str]
) -> dict[str, Any]:
    fields, known = entry if isinstance(entry, dict) else {}, (*required, *optional)
    for key in (key for key in fields if key not in known):
        raise ValueError(f"{where} has the unknown key {key!r}; is it {nearest(key, known)}?")
    if missing := [key for key in required if key not in fields]:
        raise ValueError(f"{where} must have {' and '.join(missing)}")
    return fields


def _list(entry: object, where: str) -> list[object]:
    if not isinstance(entry, list):
        raise ValueError(f"{where}: a list is expected, each item after a dash")
    return entry


def _vector(entry: object, where: str) -> Vector:
    if not isinstance(entry, list) or len(entry) != 3:
        raise ValueError(f"{where} must be three numbers, as [x, y, z]")
    x, y, z = (_length(value, where) for value in entry)
    return x, y, z


def _length(text: object, where: str) -> float:
    if not isinstance(text, str):
        raise ValueError(f"{where} must be a number")
    with suppress(ValueError):
        if abs(length := float(text)) <= MAX_LENGTH:
            return length
    raise ValueError(f"{where} has {text!r}; it must be in metres, and at most {MAX_LENGTH:g}")
