"""A scene packed into the flat arrays that kernels read."""

import math
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from simeval.core.geometry import Array, cross
from simeval.sim.kernels.lanes import LANES
from simeval.sim.render.atlas import CUTOUT, PLAIN, fraying_noise, pack_textures
from simeval.worlds.scene import Layer, Level, Material, Mesh, Scene, Shape, Texture, moving_shapes

FACE_BITS = 10  # a pixel's owner is its draw call, then this many bits of its face
GROUND = -1  # in place of a label: the ground's maps decide
SHADOW_KINDS = ("none", "cast", "shell")

MATERIAL = np.dtype([("page", np.int32), ("finish", np.int32)])  # the finish's bytes are gloss, translucency and glow
# A batch is a run of one mesh's faces: the unit of culling and of ordering.
BATCH = np.dtype(
    [
        ("first", np.int32),
        ("count", np.int32),
        ("label", np.int32),
        ("cutout", np.int32),  # where its cut-out mask starts, or -1 unless its faces are cards
        ("two_sided", np.int32),
        ("material", MATERIAL),
        ("centre", np.float32, 3),
        ("half_size", np.float32, 3),
    ]
)
LEVEL = np.dtype([("pixel_m", np.float32), ("first", np.int32), ("count", np.int32)])
SHAPE = np.dtype(
    [("first", np.int32), ("count", np.int32), ("shadow", np.int32), ("centre", np.float32, 3), ("radius", np.float32)]
)
# Tints and colours are kept as their square roots, as textures are.
INSTANCE = np.dtype(
    [
        ("pose", np.float64, 12),
        ("rotation", np.float32, 12),
        ("shape", np.int32),
        ("scale", np.float32),
        ("tint", np.float32, 3),
        ("openness", np.float32),
    ]
)
FACE = np.dtype(
    [
        ("normals", np.float32, 9),
        ("uv", np.float32, 6),
        ("openness", np.float32, 3),
        ("colour", np.float32, 3),
        ("uv_per_m", np.float32),
    ]
)
LAYER = np.dtype(
    [
        ("material", MATERIAL),
        ("label", np.int32),
        ("along_track", np.int32),
        ("is_paint", np.int32),
        ("colour", np.float32, 3),
        ("per_m", np.float32),
        ("fraying", np.float32),
    ]
)

_Pages = dict[Texture, tuple[int, int]]  # each texture's index and page


class PackedScene(NamedTuple):
    """A packed scene holds a scene's geometry, instances, textures and ground as flat arrays."""

    corners: Array  # (faces / 16, 9, 16) flat: each coordinate of 16 faces fills a vector
    faces: Array
    batches: Array
    levels: Array
    shapes: Array
    instances: Array  # the ground, the placements, then the moving bodies
    fixed: int  # how many of them never move
    atlas: Array
    cutouts: Array
    fraying_page: int
    layers: Array
    cover: Array
    tint: Array
    map_origin: tuple[float, float]
    map_per_m: float
    sky_label: int


def pack_scene(scene: Scene) -> PackedScene:
    """Return the scene packed for the kernels. Its moving instances are still to be posed, with `set_poses`."""
    packed = _packed(scene)
    return packed._replace(instances=packed.instances.copy())


@lru_cache(maxsize=1)  # each camera that looks at a scene has a renderer of its own
def _packed(scene: Scene) -> PackedScene:
    ground = scene.ground
    movers = moving_shapes(scene)
    ground_shape = Shape((Level(ground.meshes),))
    shapes = list(dict.fromkeys([ground_shape, *(placement.shape for placement in scene.placements), *movers]))
    meshes = [mesh for shape in shapes for level in shape.levels for mesh in level.meshes]
    materials = [mesh.material for mesh in meshes] + [layer.material for layer in ground.layers]
    textures = list(dict.fromkeys([fraying_noise(), *(material.texture or PLAIN for material in materials)]))
    atlas, cutouts, starts = pack_textures(textures)
    pages = {texture: (index, start) for index, (texture, start) in enumerate(zip(textures, starts, strict=True))}

    corners, faces, first_faces = _pack_faces(meshes)
    batches, levels, shape_rows = _pack_shapes(shapes, ground_shape, first_faces, scene, pages)
    instances = _instances(scene, {shape: index for index, shape in enumerate(shapes)}, ground_shape)
    return PackedScene(
        corners=corners,
        faces=faces,
        batches=batches,
        levels=levels,
        shapes=shape_rows,
        instances=instances,
        fixed=len(instances) - len(movers),
        atlas=atlas,
        cutouts=cutouts,
        fraying_page=starts[0],
        layers=np.array([_layer(layer, scene, pages) for layer in ground.layers], LAYER),
        cover=np.ascontiguousarray(ground.cover).view(np.int32)[..., 0],
        tint=np.ascontiguousarray(ground.tint).view(np.int32)[..., 0],
        map_origin=(float(ground.origin[0]), float(ground.origin[1])),
        map_per_m=1 / ground.texel_m,
        sky_label=scene.label_set.labels.index(scene.sky_label),
    )


def set_poses(instances: Array, world_from_shape: Array) -> None:
    """Write poses (N, 4, 4) to instances, with the scale and the rotation that they hold."""
    instances["pose"] = world_from_shape[:, :3].reshape(-1, 12)
    instances["scale"] = np.linalg.norm(world_from_shape[:, :3, :3], axis=1).max(1)
    instances["rotation"] = instances["pose"] / instances["scale"][:, None]


def _pack_shapes(
    shapes: list[Shape], ground_shape: Shape, first_faces: dict[Mesh, int], scene: Scene, pages: _Pages
) -> tuple[Array, Array, Array]:
    """Return the tables of batches, levels and shapes. A shape points to its levels, and a level to its batches."""
    batches: list[tuple[Any, ...]] = []
    levels: list[tuple[float, int, int]] = []
    shape_rows = []
    for shape in shapes:
        first_batch, first_level = len(batches), len(levels)
        for level in shape.levels:
            start = len(batches)
            for mesh in level.meshes:
                batches += _batches(mesh, first_faces[mesh], scene, pages, shape is ground_shape)
            levels.append((level.pixel_m, start, len(batches) - start))
        centres = np.array([centre for *_, centre, _ in batches[first_batch:]])
        half_sizes = np.array([half_size for *_, half_size in batches[first_batch:]])
        low, high = (centres - half_sizes).min(0), (centres + half_sizes).max(0)
        shadow = SHADOW_KINDS.index(shape.shadow)
        shape_rows.append((first_level, len(shape.levels), shadow, (low + high) / 2, np.linalg.norm(high - low) / 2))
    return np.array(batches, BATCH), np.array(levels, LEVEL), np.array(shape_rows, SHAPE)


def _material(material: Material, pages: _Pages) -> tuple[int, int]:
    finish = bytes(round(255 * value) for value in (material.gloss, material.translucency, material.glow))
    return pages[material.texture or PLAIN][1], int.from_bytes(finish, "little")


def _layer(layer: Layer, scene: Scene, pages: _Pages) -> tuple[Any, ...]:
    """Return a row of `LAYER`."""
    material = _material(layer.material, pages)
    label = scene.label_set.labels.index(layer.label)
    return material, label, layer.along_track, layer.is_paint, np.sqrt(layer.colour), 1 / layer.tile_m, layer.fraying


def _batches(mesh: Mesh, first: int, scene: Scene, pages: _Pages, is_ground: bool) -> list[tuple[Any, ...]]:
    """Return the rows of `BATCH` for a mesh whose faces start at `first`."""
    cutout = pages[mesh.material.texture or PLAIN][0] * CUTOUT**2 // 32 if mesh.cards else -1
    label = GROUND if is_ground else scene.label_set.labels.index(mesh.label)
    two_sided = mesh.two_sided or mesh.cards
    material = _material(mesh.material, pages)
    rows = []
    for start in range(0, len(mesh.corners), 2**FACE_BITS):
        corners = mesh.corners[start : start + 2**FACE_BITS]
        points = corners.reshape(-1, 3)
        if mesh.cards:
            points = np.concatenate([points, corners[:, 1] + corners[:, 2] - corners[:, 0]])
        points = np.ascontiguousarray(points.T)
        low, high = points.min(1), points.max(1)
        centre = (low + high) / 2
        half_size = (high - low) / 2 + 1e-4
        rows.append((first + start, len(corners), label, cutout, two_sided, material, centre, half_size))
    return rows


def _pack_faces(meshes: list[Mesh]) -> tuple[Array, Array, dict[Mesh, int]]:
    """Return the corners, the table of faces, and the index of each mesh's first face.

    Each mesh starts on a whole vector. The faces that fill the gaps have no area, and are never rendered.
    """
    first_faces = {}
    count = 0
    for mesh in dict.fromkeys(meshes):
        first_faces[mesh] = count
        count += math.ceil(len(mesh.corners) / LANES) * LANES
    corners = np.zeros((count, 3, 3), np.float32)
    faces = np.zeros(count, FACE)
    for mesh, first in first_faces.items():
        span = slice(first, first + len(mesh.corners))
        corners[span] = mesh.corners
        rows = faces[span]
        rows["normals"] = mesh.normals.reshape(-1, 9)
        rows["uv"] = mesh.uv.reshape(-1, 6)
        rows["openness"] = mesh.openness
        rows["colour"] = np.sqrt(mesh.colours)
    across = cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    u0, v0, u1, v1, u2, v2 = faces["uv"].T
    uv_area = np.abs((u1 - u0) * (v2 - v0) - (u2 - u0) * (v1 - v0))
    faces["uv_per_m"] = np.sqrt(uv_area / (np.linalg.norm(across, axis=1) + 1e-12))
    return corners.reshape(-1, LANES, 9).transpose(0, 2, 1).ravel(), faces, first_faces


def _instances(scene: Scene, shape_indices: dict[Shape, int], ground_shape: Shape) -> Array:
    movers = moving_shapes(scene)
    counts = [len(placement.tints) for placement in scene.placements]
    instances = np.ones(1 + sum(counts) + len(movers), INSTANCE)
    shapes = [ground_shape, *(placement.shape for placement in scene.placements), *movers]
    repeats = [1] + counts + [1] * len(movers)
    instances["shape"] = np.repeat([shape_indices[shape] for shape in shapes], repeats)
    set_poses(instances[:1], np.eye(4)[None])
    for placement, end in zip(scene.placements, 1 + np.cumsum(counts), strict=True):
        rows = instances[end - len(placement.tints) : end]
        set_poses(rows, placement.world_from_shape)
        rows["tint"] = np.sqrt(placement.tints)
        rows["openness"] = placement.openness
    return instances
