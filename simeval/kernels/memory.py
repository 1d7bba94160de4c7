"""Moving lanes to and from arrays of float32 or int32. Arrays are contiguous, and indexed as if flat."""

from functools import partial
from typing import Any

from llvmlite import ir
from numba import types

from simeval.kernels.lanes import FLOATS, I32, INTS, LANES, LaneType, call_llvm, intrinsic, shuffle, widen

SIDE = 4  # a block of pixels is SIDE x SIDE, one to a lane
_I64 = ir.IntType(64)


def _lanes_of(array: types.Array) -> LaneType:
    return FLOATS if array.dtype == types.float32 else INTS


def _address(context: Any, builder: Any, signature: Any, values: Any, kind: ir.Type, offset: Any = None) -> Any:
    data = context.make_array(signature.args[0])(context, builder, values[0]).data
    index = values[1] if offset is None else builder.add(values[1], offset)
    return builder.bitcast(builder.gep(data, [index]), kind.as_pointer())


@intrinsic
def load(typing: Any, array: types.Array, start: types.Type) -> Any:
    kind = _lanes_of(array)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature, values, kind.vector), align=4, typ=kind.vector)

    return kind(array, types.int64), emit


@intrinsic
def store(typing: Any, array: types.Array, start: types.Type, lanes: LaneType) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        value = widen(context, builder, values[2], lanes, _lanes_of(array))
        builder.store(value, _address(context, builder, signature, values, value.type), align=4)

    return types.void(array, types.int64, lanes), emit


@intrinsic
def load_block(typing: Any, array: types.Array, start: types.Type, stride: types.Type) -> Any:
    """The block whose top left is at `start`, in an image with rows `stride` apart."""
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
    """The reverse of `load_block`. The image may also be of uint8."""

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
    """Sixteen plain loads, which run no slower than the CPUs' own gather instructions.

    Indices are held inside the array, so that a lane whose result is unused may hold anything.
    """
    array = context.make_array(signature.args[0])(context, builder, values[0])
    last = builder.sub(array.nitems, _I64(2 if element == _I64 else 1))
    indices = call_llvm(
        builder, "llvm.umin.v16i32", INTS.vector, values[1], widen(context, builder, last, types.int64, INTS)
    )
    result = ir.VectorType(element, LANES)(None)
    for number in range(LANES):
        address = builder.gep(array.data, [builder.zext(builder.extract_element(indices, I32(number)), _I64)])
        value = builder.load(builder.bitcast(address, element.as_pointer()), align=4, typ=element)
        result = builder.insert_element(result, value, I32(number))
    return result


@intrinsic
def gather(typing: Any, array: types.Array, indices: LaneType) -> Any:
    kind = _lanes_of(array)
    return kind(array, INTS), partial(_emit_gather, element=kind.vector.element)


@intrinsic
def gather_pair(typing: Any, array: types.Array, indices: LaneType) -> Any:
    """The int32 values at `indices` and after them, for the cost of one gather."""
    pair = types.UniTuple(INTS, 2)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        wide = _emit_gather(context, builder, signature, values, _I64)
        words = builder.bitcast(wide, ir.VectorType(I32, 2 * LANES))
        halves = [shuffle(builder, words, words, list(range(first, 2 * LANES, 2))) for first in (0, 1)]
        return context.make_tuple(builder, pair, halves)

    return pair(array, INTS), emit
