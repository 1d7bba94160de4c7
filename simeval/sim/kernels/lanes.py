"""Sixteen numbers that Numba treats as one value, so that kernels read as code for one pixel and run as SIMD.

`Floats`, `Ints` and `Mask` take Python's operators, among themselves and with plain numbers, which fill all lanes.
Mixing floats and integers gives floats. LLVM maps them to whatever vector unit the CPU has.
"""

import operator
from collections.abc import Callable
from typing import Any, TypeAlias

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from simeval.sim.kernels.jit import inlined, instruction_set

LANES = 16
Floats: TypeAlias = Any
Ints: TypeAlias = Any
Mask: TypeAlias = Any
intrinsic: Any = extending.intrinsic  # its declared type knows nothing of how kernels call it
I32 = ir.IntType(32)


class LaneType(types.Type):
    """A lane type is Numba's type for a vector of `LANES` scalars."""

    def __init__(self, scalar: types.Type, element: ir.Type) -> None:
        self.scalar = scalar
        self.vector = ir.VectorType(element, LANES)
        super().__init__(f"lanes_{scalar}")


@register_model(LaneType)
class _LaneModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: LaneType) -> None:
        super().__init__(manager, kind, kind.vector)


FLOATS = LaneType(types.float32, ir.FloatType())
INTS = LaneType(types.int32, I32)
MASK = LaneType(types.boolean, ir.IntType(1))


def _common(*kinds: types.Type) -> LaneType:
    """Return the type that an operation on values of these types is done in."""
    scalars = [kind.scalar if isinstance(kind, LaneType) else kind for kind in kinds]
    if all(isinstance(scalar, types.Boolean) for scalar in scalars):
        return MASK
    return FLOATS if any(isinstance(scalar, types.Float) for scalar in scalars) else INTS


def shuffle(builder: Any, first: Any, second: Any, order: list[int]) -> Any:
    """Emit a vector of the elements of `first` and `second` joined, in the given order."""
    return builder.shuffle_vector(first, second, ir.Constant(ir.VectorType(I32, len(order)), order))


def widen(context: Any, builder: Any, value: Any, kind: types.Type, wanted: LaneType) -> Any:
    """Emit the conversion of a number or of lanes to `wanted`."""
    if kind == wanted:
        return value
    if isinstance(kind, LaneType):
        return (builder.sitofp if wanted == FLOATS else builder.fptosi)(value, wanted.vector)
    one = builder.insert_element(wanted.vector(None), context.cast(builder, value, kind, wanted.scalar), I32(0))
    return shuffle(builder, one, one, [0] * LANES)


def call_llvm(builder: Any, name: str, result: ir.Type, *arguments: Any) -> Any:
    """Emit a call of the LLVM intrinsic `name`."""
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), arguments)


def _as_whole_lanes(builder: Any, mask: Any) -> Any:
    """Emit a mask as lanes of all ones or all zeros, which is how AVX2, with no registers for masks, has them.

    Each half goes through an empty piece of assembly. Otherwise LLVM would pack masks into bytes to combine them, and
    unpack them again for each use.
    """
    whole = builder.sext(mask, INTS.vector)
    halves = [shuffle(builder, whole, whole, list(range(start, start + LANES // 2))) for start in (0, LANES // 2)]
    signature = ir.FunctionType(halves[0].type, [halves[0].type])
    low, high = (builder.asm(signature, "", "=x,0", [half], side_effect=False) for half in halves)
    return shuffle(builder, low, high, list(range(LANES)))


def _define_operator(
    operation: Callable[..., Any], on_floats: str | None, on_ints: str | None, comparison: str | None = None
) -> None:
    """Implement a binary operator on lanes, by the names of its LLVM instructions for floats and for integers."""

    def operand_type(left: types.Type, right: types.Type) -> LaneType:
        return _common(left, right) if on_ints else FLOATS

    @type_callable(operation)
    def _result_type(context: Any) -> Any:
        def typer(left: types.Type, right: types.Type) -> LaneType | None:
            if not isinstance(left, LaneType) and not isinstance(right, LaneType):
                return None
            return MASK if comparison else operand_type(left, right)

        return typer

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind = operand_type(*signature.args)
        left = widen(context, builder, values[0], signature.args[0], kind)
        right = widen(context, builder, values[1], signature.args[1], kind)
        instruction = getattr(builder, str(on_floats if kind == FLOATS else on_ints))
        if kind == MASK and not comparison and instruction_set() == "AVX2":
            combined = instruction(_as_whole_lanes(builder, left), _as_whole_lanes(builder, right))
            return builder.icmp_signed("<", combined, INTS.vector(None))
        return instruction(comparison, left, right) if comparison else instruction(left, right)

    lower_builtin(operation, LaneType, LaneType)(emit)
    for number in (types.Number, types.Boolean):
        lower_builtin(operation, LaneType, number)(emit)
        lower_builtin(operation, number, LaneType)(emit)


for _name, _on_floats, _on_ints in [
    ("add", "fadd", "add"),
    ("sub", "fsub", "sub"),
    ("mul", "fmul", "mul"),
    ("truediv", "fdiv", None),
    ("and", None, "and_"),
    ("or", None, "or_"),
    ("xor", None, "xor"),
    ("lshift", None, "shl"),
    ("rshift", None, "lshr"),
]:
    _define_operator(getattr(operator, f"__{_name}__"), _on_floats, _on_ints)
    _define_operator(getattr(operator, f"__i{_name}__"), _on_floats, _on_ints)
for _name, _comparison in {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "==", "ne": "!="}.items():
    _define_operator(getattr(operator, _name), "fcmp_ordered", "icmp_signed", _comparison)


def _unary(takes: LaneType, gives: types.Type, emit: Callable[[Any, Any], Any]) -> Any:
    """Return a function for kernels, which converts its argument to `takes` and then runs what `emit` emits."""

    @intrinsic
    def function(typing: Any, value: types.Type) -> Any:
        def convert_and_emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            return emit(builder, widen(context, builder, values[0], value, takes))

        return gives(value), convert_and_emit

    return function


def _float_intrinsic(name: str) -> Any:
    return _unary(FLOATS, FLOATS, lambda builder, value: call_llvm(builder, f"llvm.{name}.v16f32", value.type, value))


def _bit_field(builder: Any, mask: Any) -> Any:
    return builder.zext(builder.bitcast(mask, ir.IntType(LANES)), ir.IntType(64))


floats = _unary(FLOATS, FLOATS, lambda builder, value: value)
ints = _unary(INTS, INTS, lambda builder, value: value)  # rounds toward zero
float_bits = _unary(FLOATS, INTS, lambda builder, value: builder.bitcast(value, INTS.vector))
from_float_bits = _unary(INTS, FLOATS, lambda builder, value: builder.bitcast(value, FLOATS.vector))
sqrt = _float_intrinsic("sqrt")
floor = _float_intrinsic("floor")
absolute = _float_intrinsic("fabs")
bit_field = _unary(MASK, types.int64, _bit_field)  # bit i is lane i


@intrinsic
def lane_numbers(typing: Any) -> Any:
    """Return each lane's own index, from 0 to 15."""
    return INTS(), lambda *_: INTS.vector(list(range(LANES)))


@intrinsic
def select(typing: Any, mask: types.Type, chosen: types.Type, other: types.Type) -> Any:
    """Return `chosen` in the lanes where `mask` is set and `other` in the rest, as `np.where` does."""
    kind = _common(chosen, other)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        first, second = (widen(context, builder, values[i], signature.args[i], kind) for i in (1, 2))
        return builder.select(values[0], first, second)

    return kind(mask, chosen, other), emit


@intrinsic
def multiply_add(typing: Any, first: types.Type, second: types.Type, addend: types.Type) -> Any:
    """Return `first * second + addend`, rounded once. That takes one instruction, with the same bits on every CPU."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        operands = [widen(context, builder, *pair, FLOATS) for pair in zip(values, signature.args, strict=True)]
        return call_llvm(builder, "llvm.fma.v16f32", FLOATS.vector, *operands)

    return FLOATS(first, second, addend), emit


@intrinsic
def lane(typing: Any, lanes: LaneType, index: types.Type) -> Any:
    """Return the scalar in one lane."""
    return lanes.scalar(lanes, index), lambda context, builder, _, values: builder.extract_element(*values)


@intrinsic
def lowest_bit(typing: Any, bits: types.Type) -> Any:
    """Return the index of the lowest set bit of an integer that is not zero."""
    return types.int64(types.int64), lambda context, builder, _, values: builder.cttz(values[0], cgutils.true_bit)


@intrinsic
def bit_count(typing: Any, bits: types.Type) -> Any:
    """Return the number of set bits in an integer."""
    return types.int64(types.int64), lambda context, builder, _, values: builder.ctpop(values[0])


def _reduction(combine: Callable[[Any, Any, Any], Any]) -> Any:
    """Return a function for kernels, which reduces the lanes to one float by combining pairs."""

    def emit(builder: Any, value: Any) -> Any:
        for step in (8, 4, 2, 1):
            value = combine(builder, value, shuffle(builder, value, value, [i ^ step for i in range(LANES)]))
        return builder.extract_element(value, I32(0))

    return _unary(FLOATS, types.float32, emit)


lane_sum = _reduction(lambda builder, a, b: builder.fadd(a, b))
lane_min = _reduction(lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b))
lane_max = _reduction(lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))


@inlined
def any_lane(mask: Mask) -> bool:
    """Return whether the mask is set in any lane."""
    return bit_field(mask) != 0


@inlined
def all_lanes(mask: Mask) -> bool:
    """Return whether the mask is set in all lanes."""
    return bit_field(mask) == 2**LANES - 1
