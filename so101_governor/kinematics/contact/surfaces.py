"""Reads the meshes and primitives of a URDF's links, as points spread over their surfaces.

Only fitting needs this, and with it trimesh. The running governor reads the fitted shapes.
"""

import os
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element

import numpy as np
from transforms3d.euler import euler2mat

from so101_governor.core.errors import GovernorError
from so101_governor.kinematics.contact.shapes import MAX_LENGTH
from so101_governor.kinematics.contact.skeleton import Array
from so101_governor.model.source import read_start, reading
from so101_governor.model.urdf.reader import Urdf
from so101_governor.model.urdf.xml_text import numbers

# Each part gives its vertices, and this many points on its faces.
SAMPLES = 20_000


def read_surfaces(urdf: Urdf) -> dict[str, list[Array]]:
    """Return the parts of each link that has any: its `<collision>`s, else its `<visual>`s."""
    surfaces = {}
    for link in urdf.root.findall("link"):
        name = link.get("name", "")
        with reading(f"{urdf.label}: link {name}"):
            if parts := link.findall("collision") or link.findall("visual"):
                surfaces[name] = [_surface(part, urdf.source.path.parent) for part in parts]
    return surfaces


def _surface(part: Element, folder: Path) -> Array:
    try:
        import trimesh
    except ModuleNotFoundError:
        raise GovernorError("fitting shapes needs trimesh: run `pip install trimesh`") from None
    shape = part.find("geometry/*")
    if shape is None:
        raise ValueError(f"its <{part.tag}> has no <geometry>")

    def read(element: Element | None, key: str, count: int, default: str = "") -> Array:
        text = default if element is None else element.get(key, default)
        return np.array(numbers(text, count, f"{key} in its <{part.tag}>"))

    mesh: Any
    if shape.tag == "box":
        mesh = trimesh.creation.box(read(shape, "size", 3))
    elif shape.tag == "sphere":
        mesh = trimesh.creation.icosphere(radius=read(shape, "radius", 1)[0])
    elif shape.tag in ("cylinder", "capsule"):
        radius, length = read(shape, "radius", 1)[0], read(shape, "length", 1)[0]
        mesh = getattr(trimesh.creation, shape.tag)(radius=radius, height=length)
    elif shape.tag == "mesh":
        path = _find(shape.get("filename", ""), folder)
        try:
            mesh = trimesh.load(path, force="mesh")
        except Exception as error:  # each format's parser raises its own
            raise ValueError(f"{path} cannot be read as a mesh: {error}") from None
    else:
        raise ValueError(f"<{shape.tag}> is no box, cylinder, capsule, sphere or mesh")
    what = shape.get("filename", f"its <{shape.tag}>")
    if not mesh.area > 0.0:
        raise ValueError(f"{what} has no surface")
    points = np.vstack([mesh.vertices, trimesh.sample.sample_surface(mesh, SAMPLES, seed=0)[0]])
    origin = part.find("origin")
    turn = euler2mat(*read(origin, "rpy", 3, "0 0 0"))
    placed: Array = points * read(shape, "scale", 3, "1 1 1") @ turn.T
    placed += read(origin, "xyz", 3, "0 0 0")
    if not (reach := np.abs(placed).max()) <= MAX_LENGTH / 2:
        raise ValueError(
            f"{what} reaches {reach:.3g} m from the link, and the limit is {MAX_LENGTH / 2:g};"
            ' a mesh in millimetres needs scale="0.001 0.001 0.001"'
        )
    return placed


def _find(filename: str, folder: Path) -> Path:
    """Return a mesh's file. A package is a sourced one, or the one that holds the URDF."""
    places = [folder / filename.removeprefix("file://")]
    if filename.startswith("package://"):
        package, _, inside = filename.removeprefix("package://").partition("/")
        prefixes = filter(None, os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep))
        places = [Path(prefix, "share", package, inside) for prefix in prefixes]
        for above in (folder.resolve(), *folder.resolve().parents):
            places += [above / package / inside, above / inside]
    for path in filter(Path.is_file, places):
        read_start(path)
        return path
    raise ValueError(f"its mesh {filename!r} is neither beside the URDF nor in a ROS package")
