"""Fits shapes to the meshes and primitives of a URDF's links, for `so101-governor shapes`.

A surface is a dense array of points on it, in its link's frame. The search is seeded, so the same
surfaces always give the same shapes. Only this needs trimesh: the governor reads fitted shapes.
"""

import os
from collections.abc import Mapping
from itertools import combinations
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element

import numpy as np
from numpy.typing import NDArray
from transforms3d.euler import euler2mat

from so101_governor.core.errors import GovernorError
from so101_governor.core.geometry import Vector
from so101_governor.kinematics.contact.shapes import MAX_LENGTH, Body, Capsule, Shapes
from so101_governor.kinematics.contact.skeleton import Array, Skeleton
from so101_governor.model.joints import Joint
from so101_governor.model.source import read_start, reading
from so101_governor.model.urdf.reader import Urdf
from so101_governor.model.urdf.xml_text import numbers

CORNERS = 24  # for each link; they give an SO-101's height over the table to about 2 mm
DIGITS = 4  # a tenth of a millimetre
# The search for capsules works on a sample of the surface, from several starts.
SAMPLE, STARTS, ITERATIONS = 1500, 8, 400
# Whether two links can touch is tried at this many poses, on a grid of this share of their size.
POSES, CELL = 3000, 1 / 40
# Each part gives its vertices, and this many points on its faces.
ON_FACES = 20_000


def fit_shapes(
    surfaces: Mapping[str, Array], joints: Mapping[str, Joint], base: str, capsules: int
) -> Shapes:
    """Return a body for each link under `base` that has a surface."""
    skeleton = Skeleton(joints, base, [name for name, joint in joints.items() if not joint.mimic])
    surfaces = {link: surfaces[link] for link in skeleton.mounts if link in surfaces}
    bodies = tuple(
        Body(link, link, enclosing_capsules(surface, capsules), corners(surface))
        for link, surface in surfaces.items()
    )
    random = np.random.default_rng(0)
    ranges = [joint.limits or (-np.pi, np.pi) for joint in joints.values() if not joint.mimic]
    low, high = np.array(ranges).T
    # Links mostly meet at the ends of their travel, so a third of the draws are there.
    shares = random.uniform(-0.25, 1.25, (POSES, len(ranges))).clip(0.0, 1.0)
    frames = np.array([skeleton.frames(pose) for pose in low + shares * (high - low)])
    apart = []
    for a, b in combinations(surfaces, 2):
        first, second = skeleton.mounts[a], skeleton.mounts[b]
        if not skeleton.adjacent(first.segment, second.segment):
            relative = np.linalg.inv(frames[:, first.segment]) @ frames[:, second.segment]
            if not _meet(first.place(surfaces[a]), second.place(surfaces[b]), relative):
                apart.append((a, b))
    return Shapes(bodies, tuple(apart))


def enclosing_capsules(surface: Array, count: int) -> tuple[Capsule, ...]:
    """Return at most `count` capsules of little volume that together hold every point."""
    random = np.random.default_rng(0)
    centre, size = surface.mean(axis=0), np.ptp(surface, axis=0).max()
    points = (surface - centre) / size
    sample = np.vstack([random.choice(points, SAMPLE), points[_outermost(points)[1]]])
    fits = [_enclose(points, *_descend(sample, count, random)) for _ in range(STARTS)]
    ends, radii = min(fits, key=lambda fit: _volume(*fit))
    spare = 2 * 10.0**-DIGITS  # for rounding
    return tuple(
        Capsule(_rounded(start), _rounded(end), round(float(radius * size) + spare, DIGITS))
        for (start, end), radius in zip(ends * size + centre, radii, strict=True)
        if radius > 0.0
    )


def corners(surface: Array) -> tuple[Vector, ...]:
    """Return a few points that reach nearly as far as the surface does, in every direction."""
    directions, outermost = _outermost(surface)
    reach = surface[outermost] @ directions.T
    chosen = [0]
    while len(chosen) < CORNERS and (short := reach.diagonal() - reach[chosen].max(axis=0)).any():
        left = np.minimum(short, reach.diagonal() - reach)
        chosen.append(int((left**2).sum(axis=1).argmin()))
    return tuple(map(_rounded, surface[outermost[chosen]]))


def _outermost(points: Array) -> tuple[Array, NDArray[np.intp]]:
    """Return directions all round, and the index of the furthest point in each."""
    directions = np.vstack([-np.eye(3)[::-1], np.random.default_rng(0).normal(size=(600, 3))])
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    return directions, np.array([(points @ direction).argmax() for direction in directions])


def _descend(points: Array, count: int, random: np.random.Generator) -> tuple[Array, Array]:
    """Minimise volume plus a growing penalty on points outside, by gradient descent (RMSprop)."""
    starts = random.choice(points, count) * 0.7
    ends = np.stack([starts, starts + random.normal(0.0, 0.1, (count, 3))], axis=1)
    values = np.append(ends, np.full(count, 0.15))
    ends, radii = values[:-count].reshape(count, 2, 3), values[-count:]  # views
    mean = square = np.zeros_like(values)
    for progress in np.linspace(0.0, 1.0, ITERATIONS):
        along, offsets, distances = _from_axes(points, ends)
        outside = distances - radii[:, None]
        pull = np.where(outside == outside.min(axis=0), outside.clip(0.0), 0.0)
        pull *= 30.0 * 300.0**progress / len(points)
        force = offsets * (pull / distances)[..., None]
        axes = ends[:, 1] - ends[:, 0]
        lengths = np.linalg.norm(axes, axis=1) + 1e-9
        tension = axes * (np.pi * radii**2 / lengths)[:, None]
        by_end = np.einsum("cp,cpx->cx", along, force)
        by_ends = np.stack([by_end - force.sum(axis=1) - tension, tension - by_end], axis=1)
        by_radii = 2.0 * np.pi * radii * (lengths + 2.0 * radii) - pull.sum(axis=1)
        gradient = np.append(by_ends, by_radii)
        mean, square = 0.8 * mean + 0.2 * gradient, 0.95 * square + 0.05 * gradient**2
        values -= 0.02 * 0.05**progress * mean / (np.sqrt(square) + 1e-12)
        radii.clip(0.001, out=radii)
    return ends, radii


def _enclose(points: Array, ends: Array, radii: Array) -> tuple[Array, Array]:
    """Give each capsule the radius that holds the points nearest to it; 0 if there are none."""
    distances = _from_axes(points, ends)[2]
    outside = distances - radii[:, None]
    return ends, np.where(outside == outside.min(axis=0), distances, 0.0).max(axis=1)


def _from_axes(points: Array, ends: Array) -> tuple[Array, Array, Array]:
    """Return how far along each axis each point is, its offset from there, and that distance."""
    axes, offsets = ends[:, 1] - ends[:, 0], points - ends[:, :1]
    along = np.einsum("cpx,cx->cp", offsets, axes) / ((axes**2).sum(axis=1)[:, None] + 1e-12)
    along = along.clip(0.0, 1.0)
    offsets = offsets - along[..., None] * axes[:, None]
    return along, offsets, np.sqrt(np.einsum("cpx,cpx->cp", offsets, offsets)) + 1e-12


def _volume(ends: Array, radii: Array) -> float:
    lengths = np.linalg.norm(ends[:, 1] - ends[:, 0], axis=1)
    return float((np.pi * radii**2 * (lengths + 4 / 3 * radii)).sum())


def _meet(first: Array, second: Array, placements: Array) -> bool:
    """Return whether any of the placements puts a point of `second` in a cell of `first`."""
    cell = CELL * np.ptp(first, axis=0).max()
    corner = first.min(axis=0) - 1.5 * cell  # the grid has an empty border
    cells = ((first - corner) / cell).astype(int)
    filled = np.zeros(cells.max(axis=0) + 2, dtype=bool)
    filled[tuple(cells.T)] = True
    second = second[np.unique((second / cell).round(), axis=0, return_index=True)[1]]
    for placement in placements:
        placed = (second @ placement[:3, :3].T + placement[:3, 3] - corner) / cell
        if filled[tuple(placed.astype(int).clip(0, np.array(filled.shape) - 1).T)].any():
            return True
    return False


def _rounded(point: Array) -> Vector:
    x, y, z = (round(float(value), DIGITS) + 0.0 for value in point)
    return x, y, z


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
    points = np.vstack([mesh.vertices, trimesh.sample.sample_surface(mesh, ON_FACES, seed=0)[0]])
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
