"""Mesh primitives, and how they are put together into shapes."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from simeval.core.geometry import Array, cross, transform, unit
from simeval.worlds.scene import Collider, Level, Material, Mesh, Shape

_ARRAY_FIELDS = ("corners", "normals", "uv", "openness", "colours")
_X_AXIS, _, _Z_AXIS = np.eye(3)
_WINDINGS = np.array([[0, 1, 2], [2, 1, 0]])


@dataclass(frozen=True)
class Look:
    """A look holds the class, colour and material of a primitive. The material's texture repeats each `tile_m`."""

    label: str
    colour: Any = (0.5, 0.5, 0.5)
    material: Material = Material()
    tile_m: float = 1.0


def _mesh(look: Look, corners: Array, normals: ArrayLike, uv: ArrayLike, openness: ArrayLike, cards: bool) -> Mesh:
    def per_face(values: ArrayLike, *shape: int) -> Array:
        array = np.empty((len(corners), *shape), np.float32)
        array[:] = values
        return array

    return Mesh(
        corners=per_face(corners, 3, 3),
        normals=per_face(normals, 3, 3),
        uv=per_face(uv, 3, 2),
        openness=per_face(openness, 3),
        colours=per_face(look.colour, 3),
        label=look.label,
        material=look.material,
        cards=cards,
    )


def sheet(look: Look, points: Array, normals: Array, uv: Array, openness: ArrayLike = 1.0) -> Mesh:
    """Return triangles over grids of points (..., rows, columns, 3), wound to face along their normals."""
    values = np.empty((*points.shape[:-1], 9), np.float32)
    values[..., :3] = points
    values[..., 3:6] = normals
    values[..., 6:8] = uv
    values[..., 8] = openness
    rows, columns = points.shape[-3:-1]
    faces = values.reshape(-1, rows * columns, 9).take(_grid_corners(rows, columns), 1).reshape(-1, 3, 9)
    edges = faces[:, 1:, :3] - faces[:, :1, :3]
    facing = np.einsum("fi,fi->f", cross(edges[:, 0], edges[:, 1]), faces[:, 0, 3:6] + faces[:, 2, 3:6])
    kept = np.flatnonzero(np.abs(facing) > 1e-11)  # without those that have no area, as at a sphere's poles
    windings = _WINDINGS.take((facing[kept] < 0).view(np.uint8), 0)
    faces = faces.reshape(-1, 9).take(3 * kept[:, None] + windings, 0)
    return _mesh(look, faces[..., :3], faces[..., 3:6], faces[..., 6:8], faces[..., 8], cards=False)


@cache
def _grid_corners(rows: int, columns: int) -> Array:
    """Return the indices, in a flattened grid, of the corners of each cell's two triangles."""
    index = np.arange(rows * columns).reshape(rows, columns)
    low, across, high, up = index[:-1, :-1], index[:-1, 1:], index[1:, 1:], index[1:, :-1]
    return np.stack([low, across, high, low, high, up], -1).ravel()


def triangles(look: Look, corners: Array, normals: ArrayLike | None = None, uv: ArrayLike = 0.0) -> Mesh:
    """Return a mesh of faces (F, 3, 3) that are seen from both sides, and are flat unless `normals` are given."""
    flat = unit(cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]))[:, None]
    return replace(_mesh(look, corners, flat if normals is None else normals, uv, 1.0, cards=False), two_sided=True)


def cards(look: Look, feet: Array, across: Array, up: Array, normals: Array, openness: ArrayLike) -> Mesh:
    """Return a mesh of alpha-tested quads that stand on `feet` (N, 3). The texture's first row is at the foot."""
    corners = np.stack([feet - across / 2, feet + across / 2, feet - across / 2 + up], 1)
    return _mesh(look, corners, normals[:, None], [[0, 0], [1, 0], [0, 1]], openness, cards=True)


def _unit_box() -> tuple[Array, Array, Array]:
    normals = np.concatenate([np.eye(3), -np.eye(3)])
    across = np.array([[0, 1, 0], [-1, 0, 0], [1, 0, 0], [0, -1, 0], [1, 0, 0], [1, 0, 0]])
    axes = np.stack([across, cross(normals, across)], 1)
    steps = np.stack(np.meshgrid([-1, 1], [-1, 1]), -1)
    return (normals[:, None, None] + np.einsum("rca,fax->frcx", steps, axes)) / 2, normals, axes


_BOX_POINTS, _BOX_NORMALS, _BOX_AXES = _unit_box()


def boxes(look: Look, centres: ArrayLike, sizes: ArrayLike) -> Mesh:
    """Return one axis-aligned box, or one for each of (N, 3) centres and sizes."""
    middle, size = (np.reshape(values, (-1, 1, 1, 1, 3)) for values in (centres, sizes))
    points = middle + size * _BOX_POINTS
    uv = np.einsum("nfrcx,fax->nfrca", points, _BOX_AXES) / look.tile_m
    return sheet(look, points, _BOX_NORMALS[:, None, None], uv)


def tubes(look: Look, spines: ArrayLike, radii: ArrayLike, sides: int = 6, openness: ArrayLike = 1.0) -> Mesh:
    """Return tubes around spines (..., K, 3) with radii (..., K).

    To close an end, repeat its point with a radius of 0.
    """
    spine = np.asarray(spines, float)
    radius = np.empty((*spine.shape[:-1], 1))
    radius[..., 0] = radii
    chord = unit(spine[..., -1:, :] - spine[..., :1, :])
    tangent = unit(_along_spine(spine) + 1e-6 * chord)
    first = unit(cross(tangent, np.where(np.abs(chord[..., 2:]) > 0.8, _X_AXIS, _Z_AXIS)))
    turn, cosine, sine = _circle(sides)
    outward = first[..., None, :] * cosine + cross(tangent, first)[..., None, :] * sine
    steps = np.zeros_like(radius)
    steps[..., 1:, :] = np.sqrt(np.square(spine[..., 1:, :] - spine[..., :-1, :]).sum(-1, keepdims=True)).cumsum(-2)
    flare = _along_spine(radius) * tangent
    normals = unit(outward * (_along_spine(steps)[..., None] + 1e-6) - flare[..., None, :])
    uv = np.empty((*outward.shape[:-1], 2))
    uv[..., 0] = turn * radius.max(-2, keepdims=True)
    uv[..., 1] = steps
    points = spine[..., None, :] + outward * radius[..., None]
    return sheet(look, points, normals, uv / look.tile_m, np.asarray(openness)[..., None])


def _along_spine(values: Array) -> Array:
    """Return the change of values (..., K, n) for each joint, as `np.gradient` does in several times as long."""
    before, after, spans = _neighbours(values.shape[-2])
    return (values.take(after, -2) - values.take(before, -2)) / spans


@cache
def _neighbours(count: int) -> tuple[Array, Array, Array]:
    before, after = np.maximum(np.arange(count) - 1, 0), np.minimum(np.arange(count) + 1, count - 1)
    return before, after, (after - before)[:, None].astype(float)


@cache
def _circle(sides: int) -> tuple[Array, Array, Array]:
    """Return the angles around a closed polygon, and their cosines and sines as columns."""
    turn = np.linspace(0, 2 * np.pi, sides + 1)
    return turn, np.cos(turn)[:, None], np.sin(turn)[:, None]


def rod(look: Look, start: ArrayLike, end: ArrayLike, radius: float, sides: int = 8) -> Mesh:
    """Return closed cylinders between points (..., 3)."""
    spine = np.empty((*np.broadcast(start, end).shape[:-1], 6, 3))
    spine[..., :3, :] = np.asarray(start)[..., None, :]
    spine[..., 3:, :] = np.asarray(end)[..., None, :]
    return tubes(look, spine, np.array([0, 1, 1, 1, 1, 0]) * radius, sides)


@cache
def sphere_grid(sides: int) -> tuple[Array, Array]:
    """Return points (rows, columns, 3) of a unit sphere, and their longitude and latitude from 0 to 1."""
    u, v = np.meshgrid(np.linspace(0, 1, sides + 1), np.linspace(0, 1, max(sides // 2, 2) + 1))
    ring = np.sin(np.pi * v)
    points = np.stack([ring * np.cos(2 * np.pi * u), ring * np.sin(2 * np.pi * u), np.cos(np.pi * v)], -1)
    return points, np.stack([u, v], -1)


def ellipsoids(look: Look, centres: ArrayLike, radii: ArrayLike, sides: int = 10, squareness: float = 0.0) -> Mesh:
    """Return one ellipsoid or many. `squareness`, up to 1, swells them toward rounded boxes."""
    points, uv = sphere_grid(sides)
    radius = np.broadcast_to(radii, np.shape(centres)).reshape(-1, 1, 1, 3)
    swollen = np.sign(points) * np.abs(points) ** (1 - 0.7 * squareness)
    normals = np.sign(points) * np.abs(points) ** (1 + 0.7 * squareness)
    return sheet(look, np.reshape(centres, (-1, 1, 1, 3)) + swollen * radius, unit(normals / radius), uv)


def moved(meshes: Iterable[Mesh], a_from_b: Array) -> list[Mesh]:
    """Return meshes of frame b, in frame a."""
    inverse = np.linalg.inv(a_from_b[:3, :3])  # normals transform by its transpose

    def move(mesh: Mesh) -> Mesh:
        normals = unit(mesh.normals.reshape(-1, 3) @ inverse)  # one product, which is quicker than one for each face
        return replace(mesh, corners=transform(a_from_b, mesh.corners), normals=normals.reshape(-1, 3, 3))

    return [move(mesh) for mesh in meshes]


def sheared(shape: Shape, gradient: Array) -> Shape:
    """Return a shape that rises by `gradient` for each metre along x and along y. What was upright stays so."""
    if not gradient.any():
        return shape
    shear = np.eye(4)
    shear[2, :2] = gradient
    return replace(shape, levels=tuple(replace(each, meshes=tuple(moved(each.meshes, shear))) for each in shape.levels))


def level(meshes: Iterable[Mesh], pixel_m: float = 0.0) -> Level:
    """Return a level of detail. Meshes of the same class and material become one, which renders faster."""
    groups: dict[tuple[Any, ...], list[Mesh]] = {}
    for mesh in meshes:
        groups.setdefault((mesh.label, mesh.material, mesh.cards, mesh.two_sided), []).append(mesh)
    merged = map(_joined, groups.values())
    return Level(tuple(mesh for mesh in merged if len(mesh.corners)), pixel_m)


def _joined(meshes: list[Mesh]) -> Mesh:
    arrays: dict[str, Any] = {
        name: np.concatenate([getattr(mesh, name) for mesh in meshes], dtype=np.float32) for name in _ARRAY_FIELDS
    }
    return replace(meshes[0], **arrays)


def solid(meshes: Iterable[Mesh], kind: str | None = None) -> Shape:
    """Return a shape with one level of detail, which collides as its bounding box."""
    only = level(meshes)
    points = np.concatenate([mesh.corners.reshape(-1, 3) for mesh in only.meshes])
    low, high = points.min(0), points.max(0)
    box = Collider("box", tuple(((high - low) / 2).tolist()), tuple(((high + low) / 2).tolist()))
    return Shape((only,), (box,), kind=kind)
