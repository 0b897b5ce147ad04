"""Reading a URDF."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from defusedxml import ElementTree

from so101_governor.robot.model import Joint

BUNDLED = Path(__file__).with_name("so101.urdf")


@dataclass(frozen=True)
class Urdf:
    """A robot description."""

    joints: dict[str, Joint]


def read_urdf(path: str | Path | None) -> Urdf:
    """Read a URDF; None is the bundled SO-101."""
    joints = {}

    def triple(e: Any, tag: str, key: str, default: str) -> Any:
        found = e.find(tag)
        return tuple(map(float, (default if found is None else found.get(key, default)).split()))

    for e in ElementTree.parse(path or BUNDLED).getroot().findall("joint"):
        limit = e.find("limit")
        joints[e.get("name")] = Joint(
            e.get("name"),
            e.get("type"),
            e.find("parent").get("link"),
            e.find("child").get("link"),
            triple(e, "origin", "xyz", "0 0 0"),
            triple(e, "origin", "rpy", "0 0 0"),
            triple(e, "axis", "xyz", "1 0 0"),
            None if limit is None else (float(limit.get("lower")), float(limit.get("upper"))),
        )
    return Urdf(joints)
