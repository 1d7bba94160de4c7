"""The rasteriser: which face each pixel's ray meets first, and where.

A face's edges and the camera's centre span planes, and a ray is inside the face when it is on the inner side of all
three. That holds for any lens, and for faces that pass behind the camera, so nothing is clipped or warped. Faces are
set up 16 at a time; 16 blocks at a time are ruled out, as outside the face or already nearer; and the rest are
filled 16 pixels at a time. Each step lists work for the next, since one long loop runs faster than many short ones.
"""

import inspect
from typing import Any, NamedTuple

import numpy as np
from numpy import uint32

from simeval.core.geometry import Array
from simeval.sim.kernels.jit import inlined, kernel
from simeval.sim.kernels.lanes import (
    LANES,
    Floats,
    Mask,
    bit_count,
    bit_field,
    ints,
    lane_min,
    lowest_bit,
    select,
)
from simeval.sim.kernels.maths import Triple, clamp, dot, maximum, minimum
from simeval.sim.kernels.memory import SIDE, aligned_zeros, gather, load, prefetch, store
from simeval.sim.render.atlas import CUTOUT
from simeval.sim.render.faces import (
    DEPTH_MARGIN,
    DEPTH_PLANE,
    LENGTHS,
    NEAREST,
    SLOTS,
    WEIGHT_SCALE,
    compose,
    is_hidden,
    open_blocks,
    plane_of,
    set_up,
)
from simeval.sim.render.packed_scene import FACE_BITS, PackedScene
from simeval.sim.render.view import NEAR_M, View, block_rays, window_cones

WEIGHT_STEPS = 65535
_BLOCK_BITS = 12  # of a block's column or row
_DRAWS_AHEAD = 4  # an instance is prefetched this many draw calls before it is needed
_UNTOUCHED = -1e-30  # in place of the smallest inverse depth of a block that no face has been drawn into
_HALF = LANES // 2


class RasterTarget(NamedTuple):
    """A raster target holds the depth and visibility buffers, each (rows, columns, 16) flattened.

    A shadow map leaves the last two empty.
    """

    inverse_depth: Array  # 0 where there is no face
    owner: Array  # the draw call, and its face
    weights: Array  # the barycentric weights of the face's second and third corners, 16 bits each


def new_target(view: View) -> RasterTarget:
    """Return empty buffers for a view."""
    pixels = view.rows * view.columns * LANES
    owner, weights = aligned_zeros((2, pixels), np.int32)
    return RasterTarget(aligned_zeros(pixels, np.float32), owner, weights)


class _Scratch(NamedTuple):
    farthest: Array  # the smallest inverse depth in each block
    camera_from_shape: Array
    planes: Array
    boxes: Array  # each face's first and last column of blocks, and its first and last row
    windows: Array
    blocks: Array


def rasterise(packed: PackedScene, view: View, camera_from_world: Array, draws: Array, target: RasterTarget) -> Array:
    """Rasterise the draw calls over what `target` holds, and return which blocks (rows, columns) may have changed."""
    farthest = np.full((view.rows + SIDE, view.columns + SIDE), _UNTOUCHED, np.float32)
    scratch = _Scratch(
        farthest,
        camera_from_shape=np.empty(12, np.float32),
        planes=aligned_zeros(SLOTS * LANES, np.float32),
        boxes=aligned_zeros(4 * LANES, np.int32),
        windows=np.empty(farthest.size, np.int32),
        blocks=np.empty(LANES * farthest.size, np.int32),
    )
    _draw_all(packed, view, camera_from_world[:3].ravel(), draws, target, scratch)
    return farthest[: view.rows, : view.columns] >= 0


@inlined
def _upper_bound(planes: Array, slot: int, face: int, middle: Triple, radius: Floats) -> Floats:
    """Return an upper bound on the dot product of one of a face's planes with any ray within `radius` of `middle`."""
    return dot(middle, plane_of(planes, slot, face)) + radius * planes[(LENGTHS + slot) * LANES + face]


@inlined
def _blocks_to_draw(view: View, farthest: Array, planes: Array, face: int, box: Any, column: int, row: int) -> Mask:
    middle, radius = window_cones(view, column, row)
    inside = _upper_bound(planes, 0, face, middle, radius)
    for slot in range(1, 4):
        inside = minimum(inside, _upper_bound(planes, slot, face, middle, radius))
    nearest = minimum(
        _upper_bound(planes, DEPTH_PLANE, face, middle, radius) * DEPTH_MARGIN, planes[NEAREST * LANES + face]
    )
    return (inside >= 0.0) & open_blocks(farthest, box, column, row, nearest)


@inlined
def _draw_block(packed: PackedScene, view: View, target: RasterTarget, face: Any, column: int, row: int) -> float:
    """Rasterise one face into one block, and return the block's smallest inverse depth."""
    planes, index, cutout, owner = face
    start = (row * view.columns + column) * LANES
    ray = block_rays(view, column, row)
    inverse_depth = dot(ray, plane_of(planes, DEPTH_PLANE, index))
    before = load(target.inverse_depth, start)
    toward_b, toward_c = dot(ray, plane_of(planes, 0, index)), dot(ray, plane_of(planes, 1, index))
    to_weight = planes[WEIGHT_SCALE * LANES + index] / inverse_depth
    weight_b, weight_c = clamp(toward_b * to_weight, 0.0, 1.0), clamp(toward_c * to_weight, 0.0, 1.0)
    wins = (inverse_depth > before) & (inverse_depth < 1 / NEAR_M) & (minimum(toward_b, toward_c) >= 0.0)
    if cutout < 0:
        wins &= dot(ray, plane_of(planes, 2, index)) >= 0.0
    else:
        bit = ints(weight_c * CUTOUT) * CUTOUT + ints(weight_b * CUTOUT)
        on_card = maximum(weight_b, weight_c) < 1.0
        word = gather(packed.cutouts, cutout + (bit >> 5))
        wins &= on_card & ((word >> (bit & 31)) & 1 != 0)
    after = select(wins, inverse_depth, before)
    store(target.inverse_depth, start, after)
    if target.owner.size:
        weights = ints(weight_b * WEIGHT_STEPS) | ints(weight_c * WEIGHT_STEPS) << 16
        store(target.owner, start, select(wins, owner, load(target.owner, start)))
        store(target.weights, start, select(wins, weights, load(target.weights, start)))
    return lane_min(after)


@inlined
def _prefetch_block(view: View, target: RasterTarget, column: int, row: int) -> None:
    start = (row * view.columns + column) * LANES
    prefetch(target.inverse_depth, start)
    if target.owner.size:
        prefetch(target.owner, start)
        prefetch(target.weights, start)


@inlined
def _pack_entry(face: Any, column: Any, row: Any) -> Any:
    """Pack one of 16 faces, and a block or the window that starts there, into a word."""
    return (row << _BLOCK_BITS | column) << 4 | face


@inlined
def _unpack_entry(entry: int) -> tuple[Any, Any, Any]:
    """Return the face, column and row that `_pack_entry` packed."""
    word = uint32(entry)
    return word & 15, (word >> 4) & (2**_BLOCK_BITS - 1), word >> (4 + _BLOCK_BITS)


def _listed_blocks() -> Array:
    """Return, for each set of blocks in the upper half of a window, their entries side by side in `_HALF` words.

    Looking them up is quick on any CPU, whereas only AVX-512 has an instruction that gathers lanes side by side.
    """
    pack_entry = inspect.unwrap(_pack_entry)  # as plain Python, which needs no compiling
    table = np.zeros((2**_HALF + 1, _HALF), np.int32)  # a whole vector is read, so a spare row follows
    for bits in range(2**_HALF):
        blocks = [divmod(block, SIDE) for block in range(_HALF) if bits >> block & 1]
        table[bits, : len(blocks)] = [pack_entry(0, column, row) for row, column in blocks]
    return table.ravel()


_LISTED_BLOCKS = _listed_blocks()


@inlined
def _list_windows(showing: int, boxes: Array, windows: Array) -> int:
    """List the windows in the box of each face whose bit is set in `showing`, and return their count."""
    count = 0
    while showing:
        face = lowest_bit(showing)
        showing &= showing - 1
        column = left = boxes[face]
        right = boxes[LANES + face]
        row, bottom = boxes[2 * LANES + face], boxes[3 * LANES + face]
        while row <= bottom:
            windows[uint32(count)] = _pack_entry(face, column, row)
            count += 1
            wraps = column + SIDE > right
            column = left if wraps else column + SIDE
            row += SIDE if wraps else 0
    return count


@inlined
def _list_blocks(view: View, scratch: _Scratch, window_count: int) -> int:
    """List those blocks of the listed windows that their face may show in, and return their count."""
    count = 0
    boxes = scratch.boxes
    for window in scratch.windows[:window_count]:
        face, column, row = _unpack_entry(window)
        box = 0, boxes[LANES + face], 0, boxes[3 * LANES + face]  # only its right and bottom can cut a window
        wanted = _blocks_to_draw(view, scratch.farthest, scratch.planes, face, box, column, row)
        for half in range(2):
            bits = (bit_field(wanted) >> _HALF * half) & (2**_HALF - 1)
            first = window + _pack_entry(0, 0, half * SIDE // 2)
            store(scratch.blocks, count, load(_LISTED_BLOCKS, bits * _HALF) + first)
            count += bit_count(bits)
    return count


@kernel
def _draw_all(
    packed: PackedScene, view: View, camera_from_world: Array, draws: Array, target: RasterTarget, scratch: _Scratch
) -> None:
    farthest, matrix, planes, boxes, windows, blocks = scratch
    for number in range(len(draws)):
        coming = draws[min(number + _DRAWS_AHEAD, len(draws) - 1)]
        prefetch(packed.instances, coming.instance)
        batch = packed.batches[draws[number].batch]
        compose(camera_from_world, packed.instances[draws[number].instance].pose, matrix)
        if is_hidden(view, matrix, batch, farthest):
            continue
        for offset in range(0, batch.count, LANES):
            showing, bounds = set_up(packed, view, matrix, batch, batch.first + offset, planes)
            for line in range(9):  # the corners of the next 16 faces
                prefetch(packed.corners, (batch.first + offset + LANES) * 9 + line * LANES)
            for side in range(4):
                store(boxes, side * LANES, bounds[side])
            window_count = _list_windows(showing, boxes, windows)
            block_count = _list_blocks(view, scratch, window_count)
            for block in blocks[:block_count]:
                _, column, row = _unpack_entry(block)
                _prefetch_block(view, target, column, row)
            for block in blocks[:block_count]:
                index, column, row = _unpack_entry(block)
                face = planes, index, batch.cutout, (number << FACE_BITS) | (offset + index)
                farthest[row, column] = _draw_block(packed, view, target, face, column, row)
