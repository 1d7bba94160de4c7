"""The G-buffer: what each pixel shows whatever the light, which is its colour, normal and finish."""

from typing import NamedTuple

import numpy as np
from numpy import uint32

from simeval.core.geometry import Array
from simeval.sim.kernels.jit import inlined, kernel
from simeval.sim.kernels.lanes import (
    LANES,
    Floats,
    Ints,
    Mask,
    any_lane,
    bit_field,
    floats,
    ints,
    lane,
    lowest_bit,
    select,
)
from simeval.sim.kernels.maths import (
    Triple,
    choose,
    multiply,
    pack,
    rotate,
    scale,
    triple,
)
from simeval.sim.kernels.memory import aligned_zeros, load, prefetch, store
from simeval.sim.render.atlas import prefetch_texture, sample_texture
from simeval.sim.render.ground import ground_look
from simeval.sim.render.look import LOOK_SIZE, BlockLook, load_look, store_look
from simeval.sim.render.packed_scene import FACE_BITS, GROUND, PackedScene
from simeval.sim.render.raster import WEIGHT_STEPS, RasterTarget
from simeval.sim.render.view import View, block_rays
from simeval.worlds.scene import TEXEL_ONE

_STRIP = 16  # the number of blocks that go through each step together


class Surfaces(NamedTuple):
    """The surfaces are a frame's G-buffer. Each array has four bytes a pixel, laid out as a `RasterTarget`'s."""

    paint: Array  # the square root of the colour; openness
    facing: Array  # the normal in the world
    finish: Array  # gloss, translucency, glow; relief


def resolve(
    packed: PackedScene, view: View, world_from_camera: Array, draws: Array, target: RasterTarget, surfaces: Surfaces
) -> None:
    """Fill `surfaces` from the faces that the rasteriser found."""
    pose = world_from_camera[:3].astype(np.float32).ravel()
    looks = aligned_zeros((_STRIP, LOOK_SIZE), np.float32)
    _resolve(packed, view, pose, draws, target, surfaces, looks)


@inlined
def _interpolate(values: Array, start: int, step: int, weight_b: Floats, weight_c: Floats) -> Floats:
    """Interpolate a value between a face's three corners, whose values lie `step` apart."""
    at_a = values[start]
    return at_a + weight_b * (values[start + step] - at_a) + weight_c * (values[start + 2 * step] - at_a)


@inlined
def _faces_of_block(
    packed: PackedScene, draws: Array, owner: Ints, weights: Ints, covered: Mask
) -> tuple[Triple, BlockLook]:
    """Return a block's normals and look.

    A block holds few faces, so each is visited once and its values are blended in, which beats gathering them.
    """
    b, c = (weights & WEIGHT_STEPS) * (1 / WEIGHT_STEPS), (weights >> 16) * (1 / WEIGHT_STEPS)
    openness = floats(0.0)
    normal = colour = mapping = (openness, openness, openness)
    page = ints(0)
    finish = ints(0)
    label = ints(packed.sky_label)
    waiting = bit_field(covered)
    while waiting:
        current = lane(owner, lowest_bit(waiting))
        here = (owner == current) & covered
        waiting &= ~bit_field(here)
        draw = draws[uint32(current) >> FACE_BITS]
        batch = packed.batches[uint32(draw.batch)]
        instance = packed.instances[uint32(draw.instance)]
        face = packed.faces[uint32(batch.first + (current & (2**FACE_BITS - 1)))]
        normals = face.normals
        own_normal = (
            _interpolate(normals, 0, 3, b, c),
            _interpolate(normals, 1, 3, b, c),
            _interpolate(normals, 2, 3, b, c),
        )
        normal = choose(here, rotate(instance.rotation, own_normal), normal)
        uv_per_m = floats(face.uv_per_m / instance.scale)
        mapping = choose(
            here, (_interpolate(face.uv, 0, 2, b, c), _interpolate(face.uv, 1, 2, b, c), uv_per_m), mapping
        )
        colour = choose(here, multiply(triple(face.colour, 0), triple(instance.tint, 0)), colour)
        openness = select(here, _interpolate(face.openness, 0, 1, b, c) * instance.openness, openness)
        page = select(here, batch.material.page, page)
        finish = select(here, batch.material.finish, finish)
        label = select(here, batch.label, label)
    return normal, (mapping, colour, openness, page, finish, label)


@inlined
def _prefetch_faces(packed: PackedScene, draws: Array, target: RasterTarget, start: int) -> None:
    """Prefetch the faces at a block's corners. A pixel of the sky has an owner from an earlier frame."""
    for corner in (0, 3, 12, 15):
        owner = target.owner[start + corner]
        draw = draws[uint32(min(owner >> FACE_BITS, len(draws) - 1))]
        prefetch(packed.faces, packed.batches[uint32(draw.batch)].first + (owner & (2**FACE_BITS - 1)))


@inlined
def _find_faces(
    packed: PackedScene, draws: Array, target: RasterTarget, start: int, facing: Array, look: Array
) -> None:
    covered = load(target.inverse_depth, start) > 0.0
    normal, found = _faces_of_block(packed, draws, load(target.owner, start), load(target.weights, start), covered)
    store(facing, start, pack((normal[0] * 0.5 + 0.5, normal[1] * 0.5 + 0.5, normal[2] * 0.5 + 0.5), floats(0.0)))
    store_look(look, found)


@inlined
def _find_ground(packed: PackedScene, view: View, pose: Array, ray: Triple, depth: Floats, look: Array) -> None:
    found = load_look(look)
    label = found[5]
    if any_lane(label == GROUND):
        found = ground_look(packed, label == GROUND, pose, rotate(pose, ray), depth, 1 / view.fx, found)
        store_look(look, found)
    u, v, uv_per_m = found[0]
    page = found[3]
    prefetch_texture(packed.atlas, page, u, v, depth * (1 / view.fx) * uv_per_m)


@inlined
def _apply_texture(packed: PackedScene, pixel_m: Floats, look: Array, surfaces: Surfaces, start: int) -> None:
    (u, v, uv_per_m), colour, openness, page, finish, _ = load_look(look)
    texels, relief = sample_texture(packed.atlas, page, u, v, pixel_m * uv_per_m)
    store(surfaces.paint, start, pack(scale(multiply(colour, texels), 1 / TEXEL_ONE), openness))
    store(surfaces.finish, start, finish | ints(relief + 0.5) << 24)


@kernel
def _resolve(
    packed: PackedScene, view: View, pose: Array, draws: Array, target: RasterTarget, surfaces: Surfaces, looks: Array
) -> None:
    """Run each step as a short loop, so that the CPU can work on several blocks while one waits for memory."""
    for row in range(view.rows):
        for first in range(0, view.columns, _STRIP):
            strip = range(first, min(first + _STRIP, view.columns))
            row_start = row * view.columns * LANES
            if len(draws):
                for column in strip:
                    _prefetch_faces(packed, draws, target, row_start + column * LANES)
            for column in strip:
                _find_faces(packed, draws, target, row_start + column * LANES, surfaces.facing, looks[column - first])
            for column in strip:
                depth = 1.0 / load(target.inverse_depth, row_start + column * LANES)
                _find_ground(packed, view, pose, block_rays(view, column, row), depth, looks[column - first])
            for column in strip:
                start = row_start + column * LANES
                inverse_depth = load(target.inverse_depth, start)
                if any_lane(inverse_depth > 0.0):
                    _apply_texture(packed, (1 / view.fx) / inverse_depth, looks[column - first], surfaces, start)
