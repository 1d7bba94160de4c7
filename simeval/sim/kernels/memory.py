"""Moving lanes to and from arrays of float32 or int32. Arrays are contiguous, and indexed as if flat."""

import math
from functools import partial
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from simeval.sim.kernels.lanes import FLOATS, I32, INTS, LANES, LaneType, call_llvm, intrinsic, shuffle, widen

SIDE = 4  # a block of pixels is SIDE x SIDE, one to a lane
_LINE_BYTES = 64
_HUGE_PAGE_BYTES = 2 * 1024 * 1024
_I64 = ir.IntType(64)


def aligned_zeros(shape: int | tuple[int, ...], dtype: Any) -> np.ndarray:
    """Return an array like `aligned_empty`'s, filled with zeros."""
    array = aligned_empty(shape, dtype)
    array.fill(0)
    return array


def aligned_empty(shape: int | tuple[int, ...], dtype: Any) -> np.ndarray:
    """Return an unfilled array that starts on a cache line. In NumPy's own, each vector would straddle two.

    A large array lies on whole huge pages, where the system has them, since kernels read it out of order.
    """
    size = math.prod(np.atleast_1d(shape).tolist()) * np.dtype(dtype).itemsize
    boundary = _HUGE_PAGE_BYTES if size >= _HUGE_PAGE_BYTES // 2 else _LINE_BYTES
    memory = np.empty(size + 2 * boundary, np.uint8)
    start = -memory.ctypes.data % boundary
    return memory[start : start + size].view(dtype).reshape(shape)


def _lanes_of(array: types.Array) -> LaneType:
    return FLOATS if array.dtype == types.float32 else INTS


def _address(context: Any, builder: Any, signature: Any, values: Any, kind: ir.Type, offset: Any = None) -> Any:
    data = context.make_array(signature.args[0])(context, builder, values[0]).data
    index = values[1] if offset is None else builder.add(values[1], offset)
    return builder.bitcast(builder.gep(data, [index]), kind.as_pointer())


@intrinsic
def load(typing: Any, array: types.Array, start: types.Type) -> Any:
    """Return the 16 items from `start` on."""
    kind = _lanes_of(array)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature, values, kind.vector), align=4, typ=kind.vector)

    return kind(array, types.int64), emit


@intrinsic
def store(typing: Any, array: types.Array, start: types.Type, lanes: LaneType) -> Any:
    """Write the lanes to the 16 items from `start` on."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        value = widen(context, builder, values[2], lanes, _lanes_of(array))
        builder.store(value, _address(context, builder, signature, values, value.type), align=4)

    return types.void(array, types.int64, lanes), emit


@intrinsic
def load_block(typing: Any, array: types.Array, start: types.Type, stride: types.Type) -> Any:
    """Return the 4x4 block whose top left is at `start`, in an image with rows `stride` apart."""
    kind = _lanes_of(array)
    row_type = ir.VectorType(kind.vector.element, SIDE)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        offsets = [builder.mul(values[2], values[2].type(row)) for row in range(SIDE)]
        addresses = [_address(context, builder, signature, values, row_type, offset) for offset in offsets]
        rows = [builder.load(address, align=4, typ=row_type) for address in addresses]
        upper, lower = (shuffle(builder, rows[i], rows[i + 1], list(range(2 * SIDE))) for i in (0, 2))
        return shuffle(builder, upper, lower, list(range(LANES)))

    return kind(array, types.int64, types.int64), emit


@intrinsic
def store_block(typing: Any, array: types.Array, start: types.Type, stride: types.Type, lanes: LaneType) -> Any:
    """Write a 4x4 block where `load_block` would read it. The image may also be of uint8."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        block = values[3]
        if array.dtype == types.uint8:
            block = builder.trunc(block, ir.VectorType(ir.IntType(8), LANES))
        for row in range(SIDE):
            part = shuffle(builder, block, block, list(range(row * SIDE, (row + 1) * SIDE)))
            offset = builder.mul(values[2], values[2].type(row))
            builder.store(part, _address(context, builder, signature, values, part.type, offset), align=1)

    return types.void(array, types.int64, types.int64, lanes), emit


def _emit_gather(context: Any, builder: Any, signature: Any, values: Any, element: ir.Type) -> Any:
    """Emit sixteen plain loads, which run no slower than the CPUs' own gather instructions.

    The indices go through memory, behind a barrier, which is quicker than picking them out of their register.

    Indices are clamped to the array, so that a lane whose result is unused may hold anything.
    """
    array = context.make_array(signature.args[0])(context, builder, values[0])
    last = builder.sub(array.nitems, _I64(2 if element == _I64 else 1))
    indices = call_llvm(
        builder, "llvm.umin.v16i32", INTS.vector, values[1], widen(context, builder, last, types.int64, INTS)
    )
    result = ir.VectorType(element, LANES)(None)
    spilled = cgutils.alloca_once(builder, INTS.vector)
    builder.store(indices, spilled)
    builder.asm(ir.FunctionType(ir.VoidType(), [spilled.type]), "", "r,~{memory}", [spilled], side_effect=True)
    for number in range(LANES):
        index = builder.load(builder.gep(builder.bitcast(spilled, I32.as_pointer()), [I32(number)]), typ=I32)
        address = builder.gep(array.data, [builder.zext(index, _I64)])
        value = builder.load(builder.bitcast(address, element.as_pointer()), align=4, typ=element)
        result = builder.insert_element(result, value, I32(number))
    return result


@intrinsic
def gather(typing: Any, array: types.Array, indices: LaneType) -> Any:
    """Return the items at `indices`. An index outside the array gives its last item."""
    kind = _lanes_of(array)
    return kind(array, INTS), partial(_emit_gather, element=kind.vector.element)


@intrinsic
def gather_pair(typing: Any, array: types.Array, indices: LaneType) -> Any:
    """Return the int32 items at `indices` and those after them, for the cost of one gather."""
    pair = types.UniTuple(INTS, 2)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        wide = _emit_gather(context, builder, signature, values, _I64)
        words = builder.bitcast(wide, ir.VectorType(I32, 2 * LANES))
        halves = [shuffle(builder, words, words, list(range(first, 2 * LANES, 2))) for first in (0, 1)]
        return context.make_tuple(builder, pair, halves)

    return pair(array, INTS), emit


@intrinsic
def prefetch(typing: Any, array: types.Array, index: types.Type) -> Any:
    """Ask for all the cache lines of an item, which may be a record, without waiting for them. Any index is safe."""
    size = getattr(array.dtype, "size", 1)  # only a record has one; a number lies within one line

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        first = _address(context, builder, signature, values, ir.IntType(8))
        for_reading, into_every_level, as_data = I32(0), I32(3), I32(1)
        for offset in sorted({*range(0, size, _LINE_BYTES), size - 1}):
            address = builder.gep(first, [I32(offset)], source_etype=ir.IntType(8))
            call_llvm(builder, "llvm.prefetch.p0", ir.VoidType(), address, for_reading, into_every_level, as_data)

    return types.void(array, types.int64), emit
