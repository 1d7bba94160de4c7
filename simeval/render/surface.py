"""What each pixel shows, whatever the light: its label, depth, colour, normal and finish."""

from typing import Any, NamedTuple

import numpy as np

from simeval.geometry import Array
from simeval.kernels.jit import inlined, kernel
from simeval.kernels.lanes import (
    LANES,
    Floats,
    Ints,
    Mask,
    absolute,
    bit_field,
    floats,
    floor,
    ints,
    lane,
    lowest_bit,
    select,
    some,
    sqrt,
)
from simeval.kernels.maths import (
    Triple,
    add,
    choose,
    dot,
    greater,
    move,
    multiply,
    normalise,
    pack,
    rotate,
    scale,
    triple,
)
from simeval.kernels.memory import SIDE, load, store, store_block
from simeval.labels import VOID
from simeval.render.atlas import sample_map, sample_texture
from simeval.render.raster import WEIGHT_STEPS, Target
from simeval.render.stage import FACE_BITS, Stage
from simeval.render.view import View, block_rays
from simeval.scene import TEXEL_ONE

_FRAYING_TILE_M = 1.7


class Surfaces(NamedTuple):
    """Four bytes a pixel each, laid out as a `Target`'s buffers."""

    paint: Array  # the square root of the colour; openness
    facing: Array  # the normal in the world
    finish: Array  # gloss, translucency, glow; relief


def resolve(
    stage: Stage, view: View, world_from_camera: Array, draws: Array, target: Target, surfaces: Surfaces
) -> tuple[Array, Array]:
    """Fill `surfaces`, and return labels and depth, both padded to whole blocks."""
    size = (view.rows * SIDE, view.columns * SIDE)
    labels, depth_m = np.empty(size, np.uint8), np.empty(size, np.float32)
    _resolve(stage, view, world_from_camera[:3].astype(np.float32).ravel(), draws, target, surfaces, labels, depth_m)
    return labels, depth_m


@inlined
def _between(values: Array, start: int, step: int, weight_b: Floats, weight_c: Floats) -> Floats:
    at_a = values[start]
    return at_a + weight_b * (values[start + step] - at_a) + weight_c * (values[start + 2 * step] - at_a)


@inlined
def _with_material(mask: Mask, material: Any, before: Any) -> Any:
    start, power, finish = before
    own = floats(material.gloss), floats(material.translucency), floats(material.glow)
    return select(mask, material.start, start), select(mask, material.power, power), choose(mask, own, finish)


@inlined
def _faces_of_block(stage: Stage, draws: Array, owner: Ints, weights: Ints, drawn: Mask) -> Any:
    """A block holds few faces, so each is visited once and its values blended in, which beats gathering them."""
    b, c = (weights & WEIGHT_STEPS) * (1 / WEIGHT_STEPS), (weights >> 16) * (1 / WEIGHT_STEPS)
    zero = floats(0.0)
    normal = colour = mapping = (zero, zero, zero)
    material = ints(0), ints(0), (zero, zero, zero)
    openness, label, is_ground = zero, ints(stage.sky_label), ints(0)
    waiting = bit_field(drawn)
    while waiting:
        current = lane(owner, lowest_bit(waiting))
        here = (owner == current) & drawn
        waiting &= ~bit_field(here)
        draw = draws[current >> FACE_BITS]
        batch, instance = stage.batches[draw.batch], stage.instances[draw.instance]
        face = stage.faces[batch.first + (current & 2**FACE_BITS - 1)]
        normals = face.normals
        own_normal = _between(normals, 0, 3, b, c), _between(normals, 1, 3, b, c), _between(normals, 2, 3, b, c)
        normal = choose(here, rotate(instance.pose, own_normal), normal)
        uv_per_m = floats(face.uv_per_m / instance.scale)
        mapping = choose(here, (_between(face.uv, 0, 2, b, c), _between(face.uv, 1, 2, b, c), uv_per_m), mapping)
        colour = choose(here, multiply(triple(face.colour, 0), triple(instance.tint, 0)), colour)
        openness = select(here, _between(face.openness, 0, 1, b, c) * instance.openness, openness)
        material = _with_material(here, batch.material, material)
        label, is_ground = select(here, batch.label, label), select(here, batch.is_ground, is_ground)
    return normalise(normal), mapping, colour, openness, material, label, is_ground != 0


@inlined
def _mirrored(value: Floats, size: int) -> Floats:
    laps = value * (0.5 / (size - 1))
    return (1.0 - absolute(2.0 * (laps - floor(laps)) - 1.0)) * (size - 1)


@inlined
def _from_texels(texels: Triple) -> Triple:
    return scale(multiply(texels, texels), 1 / TEXEL_ONE**2)


@inlined
def _ground(stage: Stage, mask: Mask, point: Triple, pixel_m: Floats, look: Any) -> Any:
    """Replace the look of the pixels in `mask` with that of the ground's layer there."""
    mapping, colour, openness, material, label = look
    along, across, _ = mapping
    x, y = (point[0] - stage.map_origin[0]) * stage.map_per_m, (point[1] - stage.map_origin[1]) * stage.map_per_m
    (second, third, fourth), fifth = sample_map(stage.cover, x, y)
    covers = (floats(255.0), second, third, fourth, fifth)
    ragged, is_ragged = floats(0.0), False
    for index in range(len(stage.layers)):
        layer, cover = stage.layers[index], covers[index]
        label = select(mask & (cover > 127.5), layer.label, label)
        if not is_ragged and some(mask & (absolute(cover - 127.5) < layer.fraying)):
            # The first layer's relief serves as the noise that frays the others' edges.
            first, per_m = stage.layers[0].material, 1 / _FRAYING_TILE_M
            u, v, span = point[0] * per_m, point[1] * per_m, pixel_m * (0.5 * per_m)
            relief = sample_texture(stage.atlas, ints(first.start), ints(first.power), u, v, span)[1]
            ragged, is_ragged = relief * (1 / TEXEL_ONE) - 1.0, True
        here = mask & (cover + ragged * layer.fraying > 127.5)
        if some(here):
            u, v = (
                (along, across)
                if layer.along_track
                else (0.8 * point[0] + 0.6 * point[1], 0.6 * point[0] - 0.8 * point[1])
            )
            mapping = choose(here, scale((u, v, floats(1.0)), layer.per_m), mapping)
            colour = choose(here, triple(layer.colour, 0), colour)
            material = _with_material(here, layer.material, material)
    tint, shelter = sample_map(stage.tint, _mirrored(x, stage.tint.shape[1]), _mirrored(y, stage.tint.shape[0]))
    colour = choose(mask, multiply(colour, _from_texels(tint)), colour)
    return mapping, colour, select(mask, shelter * (1 / 255), openness), material, label


@kernel
def _resolve(
    stage: Stage,
    view: View,
    world_from_camera: Array,
    draws: Array,
    target: Target,
    surfaces: Surfaces,
    labels: Array,
    depth_m: Array,
) -> None:
    width = view.columns * SIDE
    for row in range(view.rows):
        for column in range(view.columns):
            start, corner = (row * view.columns + column) * LANES, (row * width + column) * SIDE
            nearness, ray = load(target.nearness, start), block_rays(view, column, row)
            drawn, depth, label = nearness > 0.0, 1.0 / nearness, ints(stage.sky_label)
            if some(drawn):
                normal, mapping, colour, openness, material, label, is_ground = _faces_of_block(
                    stage, draws, load(target.owner, start), load(target.weights, start), drawn
                )
                # A slanted pixel is longer than it is wide. Taking the mean of the two keeps distant ground crisp.
                slant = greater(absolute(dot(normal, rotate(world_from_camera, ray))), 0.03)
                pixel_m = depth / (view.fx * sqrt(select(is_ground, slant, 1.0)))
                if some(is_ground):
                    point = move(world_from_camera, scale(ray, depth))
                    look = mapping, colour, openness, material, label
                    mapping, colour, openness, material, label = _ground(stage, is_ground, point, pixel_m, look)
                (u, v, uv_per_m), (texture, power, finish) = mapping, material
                texels, relief = sample_texture(stage.atlas, texture, power, u, v, pixel_m * uv_per_m)
                red, green, blue = multiply(colour, _from_texels(texels))
                half = floats(0.5)
                store(surfaces.paint, start, pack((sqrt(red), sqrt(green), sqrt(blue)), openness))
                store(surfaces.facing, start, pack(add(scale(normal, 0.5), (half, half, half)), half))
                store(surfaces.finish, start, pack(finish, relief * (1 / 255)))
            store_block(labels, corner, width, select(dot(ray, ray) > 0.0, label, VOID))
            store_block(depth_m, corner, width, depth)
