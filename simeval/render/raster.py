"""The rasteriser: which face each pixel's ray meets first, and where.

A face's edges and the camera's centre span planes, and a ray is inside the face when it is on the inner side of all
three. That holds for any lens, and for faces that pass behind the camera, so nothing is clipped or warped. Faces are
set up 16 at a time, and drawn a block of 16 pixels at a time.
"""

from typing import Any, NamedTuple

import numpy as np

from simeval.geometry import Array
from simeval.kernels.jit import inlined, kernel
from simeval.kernels.lanes import (
    LANES,
    Floats,
    Mask,
    absolute,
    bit_field,
    floats,
    floor,
    greatest,
    ints,
    invert,
    lane,
    lane_numbers,
    least,
    lowest_bit,
    select,
    some,
    sqrt,
)
from simeval.kernels.maths import Triple, add, clamp, cross, dot, greater, lesser, move, scale, subtract
from simeval.kernels.memory import SIDE, gather, load, store
from simeval.render.atlas import CUTOUT
from simeval.render.stage import FACE_BITS, Stage
from simeval.render.view import NEAR_M, View, block_rays, project

WEIGHT_STEPS = 65535
_MOST_BLOCKS_UNTILED = 40


class Target(NamedTuple):
    """Each buffer is (rows, columns, 16) flat. A shadow map leaves the last two empty."""

    nearness: Array  # one over depth; 0 where nothing is drawn
    owner: Array  # draw and face
    weights: Array  # of the face's second and third corners, 16 bits each


def new_target(view: View, depth_only: bool = False) -> Target:
    pixels = view.rows * view.columns * LANES
    return Target(np.zeros(pixels, np.float32), *np.zeros((2, 0 if depth_only else pixels), np.int32))


def rasterise(stage: Stage, view: View, camera_from_world: Array, draws: Array, target: Target) -> None:
    """Draw over what `target` holds."""
    scratch = np.empty(12, np.float32), np.empty(13 * LANES, np.float32)
    _draw_all(stage, view, camera_from_world[:3].ravel(), draws, target, *scratch)


@inlined
def _compose(a_from_b: Array, b_from_c: Array, a_from_c: Array) -> None:
    for row in range(0, 12, 4):
        for column in range(4):
            total = a_from_b[row + 3] if column == 3 else 0.0
            for step in range(3):
                total += a_from_b[row + step] * b_from_c[4 * step + column]
            a_from_c[row + column] = total


@inlined
def _block_bounds(view: View, low_x: Floats, high_x: Floats, low_y: Floats, high_y: Floats, bounded: Mask) -> Any:
    """The first and last block each way that a shape with such corners can touch, and whether it touches any pixel."""
    extent = greater(high_x - low_x, high_y - low_y)
    margin = select(bounded, view.slack_px + view.bend * extent * extent, 1e12)
    left, top = greater(0.0 - floor(margin - low_x), 0.0), greater(0.0 - floor(margin - low_y), 0.0)
    right = lesser(floor(high_x + margin), view.columns * SIDE - 1)
    bottom = lesser(floor(high_y + margin), view.rows * SIDE - 1)
    return (ints(left) >> 2, ints(right) >> 2, ints(top) >> 2, ints(bottom) >> 2), (left <= right) & (top <= bottom)


@inlined
def _is_hidden(view: View, camera_from_shape: Array, batch: Any, nearness: Array) -> bool:
    """Whether every pixel that the batch's box covers already holds something nearer."""
    number, centre, half = lane_numbers(), batch.centre, batch.half_size
    x = centre[0] + half[0] * ((number & 1) * 2 - 1)
    y = centre[1] + half[1] * ((number & 2) - 1)
    z = centre[2] + half[2] * ((number >> 1 & 2) - 1)
    corners = move(camera_from_shape, (x, y, z))
    across, down, ahead = project(view, corners)
    if least(ahead) <= 0 or least(corners[2]) <= NEAR_M:
        return False
    low_x, high_x, low_y, high_y = (
        floats(least(across)),
        floats(greatest(across)),
        floats(least(down)),
        floats(greatest(down)),
    )
    (left, right, top, bottom), on_screen = _block_bounds(view, low_x, high_x, low_y, high_y, ahead > 0.0)
    nearest = 1 / least(corners[2])
    if some(on_screen):
        for row in range(lane(top, 0), lane(bottom, 0) + 1):
            for column in range(lane(left, 0), lane(right, 0) + 1):
                if some(load(nearness, (row * view.columns + column) * LANES) < nearest):
                    return False
    return True


@inlined
def _edge_plane(start: Triple, end: Triple) -> Triple:
    """Twice start x end. This form keeps its precision far away, and a neighbour gets exactly its negative: no cracks."""
    return cross(add(start, end), subtract(end, start))


@inlined
def _keep(planes: Array, slot: int, plane: Triple) -> None:
    store(planes, 3 * slot * LANES, plane[0])
    store(planes, (3 * slot + 1) * LANES, plane[1])
    store(planes, (3 * slot + 2) * LANES, plane[2])


@inlined
def _plane(planes: Array, slot: int, face: int) -> Triple:
    start = 3 * slot * LANES + face
    return floats(planes[start]), floats(planes[start + LANES]), floats(planes[start + 2 * LANES])


@inlined
def _corner(stage: Stage, start: int, camera_from_shape: Array) -> Triple:
    corners = stage.corners
    return move(
        camera_from_shape, (load(corners, start), load(corners, start + LANES), load(corners, start + 2 * LANES))
    )


@inlined
def _set_up(stage: Stage, view: View, camera_from_shape: Array, batch: Any, first: int, planes: Array) -> Any:
    """For 16 faces: which of them may show, and in which blocks. Their edge and depth planes go to `planes`."""
    a = _corner(stage, first * 9, camera_from_shape)
    b = _corner(stage, first * 9 + 3 * LANES, camera_from_shape)
    c = _corner(stage, first * 9 + 6 * LANES, camera_from_shape)
    d = subtract(add(b, c), a) if batch.cutout >= 0 else c
    (ax, ay, a_ahead), (bx, by, b_ahead) = project(view, a), project(view, b)
    (cx, cy, c_ahead), (dx, dy, d_ahead) = project(view, c), project(view, d)
    bounds, shows = _block_bounds(
        view,
        lesser(lesser(ax, bx), lesser(cx, dx)),
        greater(greater(ax, bx), greater(cx, dx)),
        lesser(lesser(ay, by), lesser(cy, dy)),
        greater(greater(ay, by), greater(cy, dy)),
        lesser(lesser(a_ahead, b_ahead), lesser(c_ahead, d_ahead)) > 0.0,
    )
    if view.cos_widest > 0:
        shows &= greater(greater(a[2], b[2]), greater(c[2], d[2])) > 0.0
    normal = cross(subtract(b, a), subtract(c, a))
    volume = dot(a, normal)
    shows &= (volume != 0.0) if batch.two_sided else (volume < 0.0)
    if some(shows):
        inward, inverse = select(volume < 0.0, -1.0, 1.0), 1.0 / volume
        _keep(planes, 0, scale(_edge_plane(b, c), inward))
        _keep(planes, 1, scale(_edge_plane(c, a), inward))
        _keep(planes, 2, scale(_edge_plane(a, b), inward))
        _keep(planes, 3, scale(normal, inverse))
        store(planes, 12 * LANES, absolute(inverse) * 0.5)
    return bit_field(shows), bounds


@inlined
def _draw_block(stage: Stage, view: View, target: Target, face: Any, column: int, row: int) -> None:
    (opposite_a, opposite_b, opposite_c), depth_plane, weight_scale, cutout, owner = face
    start = (row * view.columns + column) * LANES
    ray = block_rays(view, column, row)
    nearness, before = dot(ray, depth_plane), load(target.nearness, start)
    toward_b, toward_c = dot(ray, opposite_b), dot(ray, opposite_c)
    wins = (nearness > before) & (nearness < 1 / NEAR_M) & (toward_b >= 0.0) & (toward_c >= 0.0)
    if cutout < 0:
        wins &= dot(ray, opposite_a) >= 0.0
    else:
        wins &= greater(toward_b, toward_c) * weight_scale < nearness
    if not some(wins):
        return
    to_weight = weight_scale / nearness
    weight_b, weight_c = clamp(toward_b * to_weight, 0.0, 0.99999), clamp(toward_c * to_weight, 0.0, 0.99999)
    if cutout >= 0:
        bit = ints(weight_c * CUTOUT) * CUTOUT + ints(weight_b * CUTOUT)
        wins &= gather(stage.cutouts, cutout + (bit >> 5)) >> (bit & 31) & 1 != 0
    store(target.nearness, start, select(wins, nearness, before))
    if target.owner.size:
        weights = ints(weight_b * WEIGHT_STEPS) | ints(weight_c * WEIGHT_STEPS) << 16
        store(target.owner, start, select(wins, owner, load(target.owner, start)))
        store(target.weights, start, select(wins, weights, load(target.weights, start)))


@inlined
def _tiles_touched(view: View, face: Any, row: int, column: int) -> int:
    """Of 16 tiles from `column` on, those that no edge of the face shuts out, as bits."""
    (opposite_a, opposite_b, opposite_c), depth_plane, weight_scale, cutout, _ = face
    start, plane_size = row * view.tiles.shape[2] + column, view.tiles.shape[1] * view.tiles.shape[2]
    axis = load(view.tiles, start), load(view.tiles, start + plane_size), load(view.tiles, start + 2 * plane_size)
    sine = load(view.tiles, start + 3 * plane_size)
    last = opposite_a
    if cutout >= 0:
        opposite_a = subtract(depth_plane, scale(opposite_b, weight_scale))
        last = subtract(depth_plane, scale(opposite_c, weight_scale))
    shut_out = sine < 0.0
    for plane in (opposite_a, opposite_b, opposite_c, last):
        shut_out |= dot(axis, plane) + sine * sqrt(dot(plane, plane)) < 0.0
    return bit_field(invert(shut_out))


@inlined
def _draw_face(
    stage: Stage, view: View, target: Target, face: Any, left: int, right: int, top: int, bottom: int
) -> None:
    if (right - left + 1) * (bottom - top + 1) <= _MOST_BLOCKS_UNTILED:
        for row in range(top, bottom + 1):
            for column in range(left, right + 1):
                _draw_block(stage, view, target, face, column, row)
        return
    for tile_row in range(top >> 2, (bottom >> 2) + 1):
        for first_tile in range(left >> 2, (right >> 2) + 1, LANES):
            touched = _tiles_touched(view, face, tile_row, first_tile)
            touched &= (1 << min(LANES, (right >> 2) - first_tile + 1)) - 1
            while touched:
                tile = first_tile + lowest_bit(touched)
                touched &= touched - 1
                for row in range(max(top, 4 * tile_row), min(bottom + 1, 4 * tile_row + 4)):
                    for column in range(max(left, 4 * tile), min(right + 1, 4 * tile + 4)):
                        _draw_block(stage, view, target, face, column, row)


@kernel
def _draw_all(
    stage: Stage, view: View, camera_from_world: Array, draws: Array, target: Target, matrix: Array, planes: Array
) -> None:
    for number in range(len(draws)):
        batch = stage.batches[draws[number].batch]
        _compose(camera_from_world, stage.instances[draws[number].instance].pose, matrix)
        if _is_hidden(view, matrix, batch, target.nearness):
            continue
        for offset in range(0, batch.count, LANES):
            showing, (left, right, top, bottom) = _set_up(stage, view, matrix, batch, batch.first + offset, planes)
            while showing:
                i = lowest_bit(showing)
                showing &= showing - 1
                edges = _plane(planes, 0, i), _plane(planes, 1, i), _plane(planes, 2, i)
                owner = number << FACE_BITS | offset + i
                face = edges, _plane(planes, 3, i), floats(planes[12 * LANES + i]), batch.cutout, owner
                _draw_face(stage, view, target, face, lane(left, i), lane(right, i), lane(top, i), lane(bottom, i))
