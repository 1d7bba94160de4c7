"""The rasteriser: which face each pixel's ray meets first, and where.

A face's edges and the camera's centre span planes, and a ray is inside the face when it is on the inner side of all
three. That holds for any lens, and for faces that pass behind the camera, so nothing is clipped or warped. Faces are
set up 16 at a time; 16 blocks at a time are ruled out, as outside the face or already nearer; and the rest are drawn
16 pixels at a time.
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
    every,
    floats,
    floor,
    greatest,
    ints,
    lane,
    lane_numbers,
    least,
    lowest_bit,
    select,
    some,
    sqrt,
)
from simeval.kernels.maths import Triple, add, clamp, cross, dot, greater, lesser, move, scale, subtract, triple
from simeval.kernels.memory import SIDE, gather, load, load_block, store
from simeval.render.atlas import CUTOUT
from simeval.render.stage import FACE_BITS, Stage
from simeval.render.view import NEAR_M, View, block_rays, project, window_cones

WEIGHT_STEPS = 65535
# What `_set_up` keeps of each face, as vectors: five planes, their lengths, and two numbers.
_LENGTHS, _WEIGHT_SCALE, _NEAREST, _SLOTS = 15, 20, 21, 22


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
    farthest = np.zeros((view.rows + SIDE, view.columns + SIDE), np.float32)  # the least nearness in each block
    scratch = np.empty(12, np.float32), np.empty(_SLOTS * LANES, np.float32)
    _draw_all(stage, view, camera_from_world[:3].ravel(), draws, target, farthest, *scratch)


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
def _is_hidden(view: View, camera_from_shape: Array, batch: Any, farthest: Array) -> bool:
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
    nearest, box = 1 / least(corners[2]), (lane(left, 0), lane(right, 0), lane(top, 0), lane(bottom, 0))
    if some(on_screen):
        for row in range(box[2], box[3] + 1, SIDE):
            for column in range(box[0], box[1] + 1, SIDE):
                if some(_open_blocks(farthest, box, column, row, floats(nearest))):
                    return False
    return True


@inlined
def _open_blocks(farthest: Array, box: Any, column: int, row: int, nearness: Floats) -> Mask:
    """Those of a window's blocks that lie in `box` and have a pixel farther off than `nearness`."""
    number, width = lane_numbers(), farthest.shape[1]
    inside = ((number & 3) <= box[1] - column) & ((number >> 2) <= box[3] - row)
    return inside & (load_block(farthest, row * width + column, width) < nearness)


@inlined
def _edge_plane(start: Triple, end: Triple) -> Triple:
    """Twice start x end. This form stays precise far away, and a neighbour gets its exact negative: no cracks."""
    return cross(add(start, end), subtract(end, start))


@inlined
def _keep(planes: Array, slot: int, plane: Triple) -> None:
    store(planes, 3 * slot * LANES, plane[0])
    store(planes, (3 * slot + 1) * LANES, plane[1])
    store(planes, (3 * slot + 2) * LANES, plane[2])
    store(planes, (_LENGTHS + slot) * LANES, sqrt(dot(plane, plane)))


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
    bounded = lesser(lesser(a_ahead, b_ahead), lesser(c_ahead, d_ahead)) > 0.0
    bounds, shows = _block_bounds(
        view,
        lesser(lesser(ax, bx), lesser(cx, dx)),
        greater(greater(ax, bx), greater(cx, dx)),
        lesser(lesser(ay, by), lesser(cy, dy)),
        greater(greater(ay, by), greater(cy, dy)),
        bounded,
    )
    normal = cross(subtract(b, a), subtract(c, a))
    volume = dot(a, normal)
    shows &= (volume != 0.0) if batch.two_sided else (volume < 0.0)
    if view.rays.size or not every(bounded):
        for start in range(0, view.sides.size, 3):
            side = triple(view.sides, start)
            shows &= greater(greater(dot(a, side), dot(b, side)), greater(dot(c, side), dot(d, side))) >= 0.0
    if some(shows):
        inward, inverse = select(volume < 0.0, -1.0, 1.0), 1.0 / volume
        opposite_b, opposite_c = scale(_edge_plane(c, a), inward), scale(_edge_plane(a, b), inward)
        depth_plane, weight_scale = scale(normal, inverse), absolute(inverse) * 0.5
        third = fourth = scale(_edge_plane(b, c), inward)
        if batch.cutout >= 0:
            third = subtract(depth_plane, scale(opposite_b, weight_scale))
            fourth = subtract(depth_plane, scale(opposite_c, weight_scale))
        for slot, plane in enumerate((opposite_b, opposite_c, third, fourth, depth_plane)):
            _keep(planes, slot, plane)
        store(planes, _WEIGHT_SCALE * LANES, weight_scale)
        store(planes, _NEAREST * LANES, 1.00001 / greater(lesser(lesser(a[2], b[2]), lesser(c[2], d[2])), 1e-6))
    return bit_field(shows), bounds


@inlined
def _most(planes: Array, slot: int, face: int, middle: Triple, radius: Floats) -> Floats:
    """The most that any ray within `radius` of `middle` gives against one of a face's planes."""
    return dot(middle, _plane(planes, slot, face)) + radius * planes[(_LENGTHS + slot) * LANES + face]


@inlined
def _blocks_to_draw(view: View, farthest: Array, planes: Array, face: int, box: Any, column: int, row: int) -> int:
    middle, radius = window_cones(view, column, row)
    inside = _most(planes, 0, face, middle, radius)
    for slot in range(1, 4):
        inside = lesser(inside, _most(planes, slot, face, middle, radius))
    nearest = lesser(_most(planes, 4, face, middle, radius) * 1.00001, planes[_NEAREST * LANES + face])
    return bit_field((inside >= 0.0) & _open_blocks(farthest, box, column, row, nearest))


@inlined
def _draw_block(stage: Stage, view: View, target: Target, face: Any, column: int, row: int) -> float:
    """Returns the least nearness in the block."""
    planes, index, cutout, owner = face
    start, ray = (row * view.columns + column) * LANES, block_rays(view, column, row)
    nearness, before = dot(ray, _plane(planes, 4, index)), load(target.nearness, start)
    toward_b, toward_c = dot(ray, _plane(planes, 0, index)), dot(ray, _plane(planes, 1, index))
    to_weight = planes[_WEIGHT_SCALE * LANES + index] / nearness
    weight_b, weight_c = clamp(toward_b * to_weight, 0.0, 1.0), clamp(toward_c * to_weight, 0.0, 1.0)
    wins = (nearness > before) & (nearness < 1 / NEAR_M) & (lesser(toward_b, toward_c) >= 0.0)
    if cutout < 0:
        wins &= dot(ray, _plane(planes, 2, index)) >= 0.0
    else:
        bit = ints(weight_c * CUTOUT) * CUTOUT + ints(weight_b * CUTOUT)
        wins &= (greater(weight_b, weight_c) < 1.0) & (
            gather(stage.cutouts, cutout + (bit >> 5)) >> (bit & 31) & 1 != 0
        )
    after = select(wins, nearness, before)
    store(target.nearness, start, after)
    if target.owner.size:
        weights = ints(weight_b * WEIGHT_STEPS) | ints(weight_c * WEIGHT_STEPS) << 16
        store(target.owner, start, select(wins, owner, load(target.owner, start)))
        store(target.weights, start, select(wins, weights, load(target.weights, start)))
    return least(after)


@inlined
def _draw_face(stage: Stage, view: View, target: Target, farthest: Array, face: Any, box: Any) -> None:
    left, right, top, bottom = box
    for window_row in range(top, bottom + 1, SIDE):
        for window_column in range(left, right + 1, SIDE):
            waiting = _blocks_to_draw(view, farthest, face[0], face[1], box, window_column, window_row)
            while waiting:
                block = lowest_bit(waiting)
                waiting &= waiting - 1
                column, row = window_column + (block & 3), window_row + (block >> 2)
                farthest[row, column] = _draw_block(stage, view, target, face, column, row)


@kernel
def _draw_all(
    stage: Stage,
    view: View,
    camera_from_world: Array,
    draws: Array,
    target: Target,
    farthest: Array,
    matrix: Array,
    planes: Array,
) -> None:
    for number in range(len(draws)):
        batch = stage.batches[draws[number].batch]
        _compose(camera_from_world, stage.instances[draws[number].instance].pose, matrix)
        if _is_hidden(view, matrix, batch, farthest):
            continue
        for offset in range(0, batch.count, LANES):
            showing, (left, right, top, bottom) = _set_up(stage, view, matrix, batch, batch.first + offset, planes)
            while showing:
                index = lowest_bit(showing)
                showing &= showing - 1
                face = planes, index, batch.cutout, number << FACE_BITS | offset + index
                box = lane(left, index), lane(right, index), lane(top, index), lane(bottom, index)
                _draw_face(stage, view, target, farthest, face, box)
