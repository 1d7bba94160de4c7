"""Lighting a frame's surfaces under one domain: the luminance that reaches the lens at each pixel."""

import math
from typing import Any

import numpy as np

from simeval.core.geometry import Array
from simeval.sim.kernels.jit import inlined, kernel
from simeval.sim.kernels.lanes import (
    LANES,
    Floats,
    Mask,
    absolute,
    all_lanes,
    any_lane,
    floats,
    floor,
    ints,
    select,
    sqrt,
)
from simeval.sim.kernels.maths import (
    Triple,
    add,
    blend,
    byte,
    choose,
    clamp,
    dot,
    exp2,
    hash32,
    maximum,
    minimum,
    mix,
    multiply,
    normalise,
    rotate,
    saturate,
    scale,
    subtract,
    triple,
    unpack,
)
from simeval.sim.kernels.memory import SIDE, gather, load, load_block, prefetch, store_block
from simeval.sim.render.lighting import Lighting
from simeval.sim.render.shadows import Shadows, lit_fraction
from simeval.sim.render.sky import haze_light, sky_light
from simeval.sim.render.surface import Surfaces
from simeval.sim.render.view import View, block_pixels, block_rays, project

_PIXELS_AHEAD = 4 * LANES  # how far ahead the G-buffer is prefetched
_MIRROR_GLOSS = 0.99  # anything glossier is water
_RIPPLE_SLOPE = 0.05  # how far the strongest relief tips a ray that water reflects
_WET_DARKENING = 0.45  # the fraction of its colour that a soaked surface loses
_WET_GLOSS = 0.55
_OCCLUDER_REACH = 5  # in radii; a sphere hides next to no sky from farther off
_HEADLAMP_BELOW_CAMERA_M = 0.25
_HEADLAMP_FOCUS = 14.0  # a higher value narrows the beam
_HEADLAMP_SPILL = 0.01  # the fraction of its peak that it throws outside the beam


def shade(
    view: View,
    world_from_camera: Array,
    inverse_depth: Array,
    surfaces: Surfaces,
    lights: Lighting,
    shadows: Shadows,
    occluders: Array,
    luminance: Array,
) -> None:
    """Light the surfaces, and write the result to `luminance` (3, H, W).

    `occluders` (N, 4) are spheres that give moving bodies their ambient occlusion.
    """
    pose = world_from_camera[:3].astype(np.float32).ravel()
    _shade(view, pose, inverse_depth, surfaces, lights, shadows, occluders, luminance)
    _reflect(view, pose, inverse_depth, surfaces, lights, luminance)


@inlined
def _store_colour(image: Array, column: int, row: int, colour: Triple) -> None:
    _, height, width = image.shape
    for channel in range(3):
        store_block(image, (channel * height + row * SIDE) * width + column * SIDE, width, colour[channel])


@inlined
def _open_sky(occluders: Array, point: Triple, normal: Triple) -> Floats:
    """Return the fraction of the sky that moving bodies leave open, each taken as a sphere."""
    fraction = floats(1.0)
    for start in range(0, occluders.size, 4):
        offset = subtract(triple(occluders, start), point)
        radius = occluders[start + 3]
        square = dot(offset, offset)
        if any_lane(square < _OCCLUDER_REACH * _OCCLUDER_REACH * radius * radius):
            hidden = maximum(dot(offset, normal), 0.0) * (radius * radius) / (square * sqrt(square))
            fraction *= 1.0 - select(square > radius * radius, saturate(hidden - 0.01), 0.0)
    return fraction


@inlined
def _lamp_pools(point: Triple) -> Floats:
    """Return how lit a point is by the ceiling's lamps, from 0 between them to 1 under one."""
    u, v = point[0] * 0.21 + point[1] * 0.05, point[1] * 0.27 - point[0] * 0.04 + 0.3
    across, along = absolute(2.0 * (u - floor(u)) - 1.0), absolute(2.0 * (v - floor(v)) - 1.0)
    return across * across * (3.0 - 2.0 * across) * along * along * (3.0 - 2.0 * along)


@inlined
def _weathered(lights: Lighting, colour: Triple, gloss: Floats, up: Floats, openness: Floats, relief: Floats) -> Any:
    """Return a surface's colour and gloss once it is wet or under snow."""
    is_water = gloss > _MIRROR_GLOSS
    if lights.wetness:
        colour = scale(colour, 1 - _WET_DARKENING * lights.wetness)
        gloss = maximum(gloss, _WET_GLOSS * lights.wetness)
    if lights.snow_cover:
        snow_fraction = saturate((lights.snow_cover * (0.5 + openness) * maximum(up, 0.0) + 0.7 * relief - 0.6) * 3.0)
        snow = scale((floats(0.8), floats(0.82), floats(0.86)), 0.9 + 0.2 * relief + 0.6 * colour[1])
        colour = blend(colour, snow, select(is_water, 0.0, snow_fraction))
    return colour, gloss


@inlined
def _highlight(to_light: Triple, heading: Triple, normal: Triple, gloss: Floats) -> Floats:
    """Return the strength of the specular highlight, from a Gaussian fit to a Blinn-Phong lobe."""
    sharpness = exp2(2.0 + 7.0 * gloss)
    off_mirror = 1.0 - dot(normal, normalise(subtract(to_light, heading)))
    return 0.004 * minimum(4.0 * gloss, 1.0) * (sharpness + 8.0) * exp2(-1.44 * sharpness * off_mirror)


@inlined
def _headlamp(lights: Lighting, pose: Array, heading: Triple, distance: Floats) -> Any:
    """Return the headlamp's illuminance at a point, and the direction from there to the lamp."""
    x, y, z = scale(heading, distance)
    away = x, y, z + _HEADLAMP_BELOW_CAMERA_M
    outward = normalise(away)
    along_axis = outward[0] * pose[2] + outward[1] * pose[6] + outward[2] * pose[10]
    beam = exp2(_HEADLAMP_FOCUS * (along_axis - 1.0)) + _HEADLAMP_SPILL
    return scale(triple(lights.headlamp, 0), beam / (dot(away, away) + 4.0)), scale(outward, -1.0)


@inlined
def _surface_light(
    words: Any, lights: Lighting, shadows: Shadows, occluders: Array, pose: Array, place: Any, covered: Mask
) -> Triple:
    """Return the luminance that leaves each surface: from ambient light, the key light, the headlamp and its glow."""
    paint, facing, finish = words
    heading, distance, noise = place
    point = add((floats(pose[3]), floats(pose[7]), floats(pose[11])), scale(heading, distance))
    root = scale(unpack(paint), 1 / 255)
    normal = unpack(facing)
    normal = normalise((normal[0] - 127.5, normal[1] - 127.5, normal[2] - 127.5))
    gloss, translucency, glow = scale(unpack(finish), 1 / 255)
    relief = byte(finish, 3) * (1 / 128) - 1.0
    openness = byte(paint, 3) * (1 / 255)
    colour, gloss = _weathered(lights, multiply(root, root), gloss, normal[2], openness, relief)

    openness *= _open_sky(occluders, point, normal)
    ambient = scale(blend(triple(lights.bounce, 0), triple(lights.overhead, 0), 0.5 + 0.5 * normal[2]), openness)
    to_key = triple(lights.to_key, 0)
    key = triple(lights.key, 0)
    if lights.unevenness:
        pool = mix(1.0, 0.06 + 3.0 * _lamp_pools(point), lights.unevenness)
        ambient = scale(ambient, pool)
        key = key if lights.key_is_sun else scale(key, pool)
    grazing = 1.0 - absolute(dot(normal, heading))
    sheen = gloss * (0.025 + 0.35 * gloss * grazing * grazing * grazing * grazing)
    light = add(multiply(colour, ambient), scale(ambient, sheen))

    toward = dot(normal, to_key)
    toward += relief * (1.0 - 0.5 * absolute(toward)) * select(translucency > 0.0, 1.0, saturate(4.0 * toward))
    if shadows.inverse_depth.size and any_lane(covered & ((toward > 0.0) | (translucency > 0.0))):
        scatter = byte(noise, 0) * (1 / 255), byte(noise, 1) * (1 / 255)
        lit = lit_fraction(shadows, point, choose(translucency > 0.0, to_key, normal), scatter, lights.key_softness_m)
        # Light that passes through a leaf comes out yellower, and some goes on into the shade of the crown.
        through = translucency * (lit * (0.35 + maximum(dot(heading, to_key), 0.0)) + 0.1 * openness)
        direct = lit * maximum(toward, 0.0)
        diffuse = multiply(colour, (direct + 1.15 * through, direct + 1.1 * through, direct + 0.45 * through))
        shine = _highlight(to_key, heading, normal, gloss) * direct
        light = add(light, multiply(key, add(diffuse, (shine, shine, shine))))
    if lights.headlamp[1]:
        lamp, to_lamp = _headlamp(lights, pose, heading, distance)
        toward = maximum(dot(normal, to_lamp) + 0.15 * relief, 0.5 * translucency) + 0.03
        light = add(light, multiply(colour, scale(lamp, maximum(toward, 0.0))))
    return add(scale(light, 1 / math.pi), scale(triple(lights.glow, 0), glow))


@kernel
def _shade(
    view: View,
    pose: Array,
    inverse_depth: Array,
    surfaces: Surfaces,
    lights: Lighting,
    shadows: Shadows,
    occluders: Array,
    luminance: Array,
) -> None:
    for row in range(view.rows):
        for column in range(view.columns):
            start = (row * view.columns + column) * LANES
            for buffer in (surfaces.paint, surfaces.facing, surfaces.finish):
                prefetch(buffer, start + _PIXELS_AHEAD)
            prefetch(inverse_depth, start + _PIXELS_AHEAD)
            ray = block_rays(view, column, row)
            near = load(inverse_depth, start)
            length = sqrt(dot(ray, ray))
            covered = near > 0.0
            heading = scale(rotate(pose, ray), 1.0 / length)
            black = light = (floats(0.0), floats(0.0), floats(0.0))
            if any_lane(covered):
                x, y = block_pixels(column, row)
                distance = select(covered, length / near, 1.0)
                words = load(surfaces.paint, start), load(surfaces.facing, start), load(surfaces.finish, start)
                place = heading, distance, hash32(x + (y << 13))
                light = _surface_light(words, lights, shadows, occluders, pose, place, covered)
                light = blend(haze_light(lights, heading), light, exp2(distance * -lights.halvings_per_m))
            if not all_lanes(covered):
                light = choose(covered, light, choose(length > 0.0, sky_light(lights, heading), black))
            _store_colour(luminance, column, row, light)


@inlined
def _mirror_image(view: View, pose: Array, inverse_depth: Array, image: Array, upward: Triple, distance: Floats) -> Any:
    """Return what the frame itself shows far off along `upward`, and whether it shows anything there."""
    _, height, width = image.shape
    x, y, z = upward
    right, down = pose[0] * x + pose[4] * y + pose[8] * z, pose[1] * x + pose[5] * y + pose[9] * z
    across, below, ahead = project(view, (right, down, pose[2] * x + pose[6] * y + pose[10] * z))
    column, row = ints(clamp(across, 0.0, width - 1)), ints(clamp(below, 0.0, height - 1))
    near = gather(inverse_depth, ((row >> 2) * view.columns + (column >> 2)) * LANES + (row & 3) * SIDE + (column & 3))
    index = row * width + column
    colour = gather(image, index), gather(image, index + height * width), gather(image, index + 2 * height * width)
    return colour, (ahead > 0.0) & (below > 0.0) & (near > 0.0) & (near * distance < 1.0)


@kernel
def _reflect(view: View, pose: Array, inverse_depth: Array, surfaces: Surfaces, lights: Lighting, image: Array) -> None:
    """Blend screen-space reflections into the pixels that show water."""
    _, height, width = image.shape
    for row in range(view.rows):
        for column in range(view.columns):
            start = (row * view.columns + column) * LANES
            near = load(inverse_depth, start)
            finish = load(surfaces.finish, start)
            is_water = (near > 0.0) & (byte(finish, 0) > 255 * _MIRROR_GLOSS)
            if not any_lane(is_water):
                continue
            x, y, z = normalise(rotate(pose, block_rays(view, column, row)))
            ripple = (byte(finish, 3) - 128.0) * (_RIPPLE_SLOPE / 128)
            upward = normalise((x + 0.3 * ripple, y, absolute(z + ripple)))
            seen, is_seen = _mirror_image(view, pose, inverse_depth, image, upward, 1.0 / near)
            grazing = 1.0 - upward[2]
            reflectance = (0.04 + 0.9 * grazing * grazing * grazing * grazing) * exp2(-lights.halvings_per_m / near)
            corner = (row * width + column) * SIDE
            own = (
                load_block(image, corner, width),
                load_block(image, corner + height * width, width),
                load_block(image, corner + 2 * height * width, width),
            )
            mirrored = blend(own, choose(is_seen, seen, sky_light(lights, upward)), reflectance)
            _store_colour(image, column, row, choose(is_water, mirrored, own))
