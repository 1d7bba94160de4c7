"""Arithmetic on lanes. A `Triple` is a vector or a colour, of lanes or of plain numbers."""

from typing import Any

from simeval.sim.kernels.jit import inlined
from simeval.sim.kernels.lanes import (
    Floats,
    Ints,
    Mask,
    float_bits,
    floats,
    floor,
    from_float_bits,
    ints,
    multiply_add,
    select,
    sqrt,
)

Triple = Any


@inlined
def minimum(a: Any, b: Any) -> Any:
    """Return the smaller of two values, lane by lane."""
    return select(a < b, a, b)


@inlined
def maximum(a: Any, b: Any) -> Any:
    """Return the larger of two values, lane by lane."""
    return select(a > b, a, b)


@inlined
def clamp(value: Any, low: Any, high: Any) -> Any:
    """Return the value limited to the range from `low` to `high`. NaN becomes `low`."""
    return minimum(maximum(value, low), high)


@inlined
def saturate(value: Floats) -> Floats:
    """Return the value limited to the range from 0 to 1."""
    return clamp(value, 0.0, 1.0)


@inlined
def mix(a: Any, b: Any, fraction: Any) -> Floats:
    """Interpolate linearly from `a` to `b`."""
    return multiply_add(b - a, fraction, a)


@inlined
def exp2(power: Floats) -> Floats:
    """Return 2 to a power, correct to 1 part in 5,000."""
    power = clamp(power, -60.0, 60.0)
    whole = floor(power)
    part = power - whole
    of_part = multiply_add(part, multiply_add(part, multiply_add(part, 0.0782, 0.2264), 0.6954), 1.0)
    return from_float_bits((ints(whole) + 127) << 23) * of_part


@inlined
def floor_log2(value: Floats) -> Ints:
    """Return the base-2 logarithm rounded down, which is the float's exponent."""
    return ((float_bits(value) >> 23) & 255) - 127


@inlined
def hash32(key: Ints) -> Ints:
    """Return a 32-bit hash of a 32-bit key, for use as noise."""
    key = (key ^ (key >> 16)) * 0x45D9F3B
    key = (key ^ (key >> 16)) * 0x45D9F3B
    return key ^ (key >> 16)


@inlined
def triple(values: Any, start: int) -> Triple:
    """Return the three numbers of an array from `start` on, each broadcast to all lanes."""
    return floats(values[start]), floats(values[start + 1]), floats(values[start + 2])


@inlined
def add(a: Triple, b: Triple) -> Triple:
    """Return the sum of two triples."""
    return a[0] + b[0], a[1] + b[1], a[2] + b[2]


@inlined
def subtract(a: Triple, b: Triple) -> Triple:
    """Return `a` minus `b`."""
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


@inlined
def multiply(a: Triple, b: Triple) -> Triple:
    """Return the elementwise product of two triples."""
    return a[0] * b[0], a[1] * b[1], a[2] * b[2]


@inlined
def scale(a: Triple, factor: Any) -> Triple:
    """Return a triple times a scalar."""
    return a[0] * factor, a[1] * factor, a[2] * factor


@inlined
def blend(a: Triple, b: Triple, fraction: Floats) -> Triple:
    """Interpolate linearly from one triple to another."""
    return mix(a[0], b[0], fraction), mix(a[1], b[1], fraction), mix(a[2], b[2], fraction)


@inlined
def choose(mask: Mask, a: Triple, b: Triple) -> Triple:
    """Return the triple `a` in the lanes where `mask` is set, and `b` in the rest."""
    return select(mask, a[0], b[0]), select(mask, a[1], b[1]), select(mask, a[2], b[2])


@inlined
def dot(a: Triple, b: Triple) -> Floats:
    """Return the dot product."""
    return multiply_add(a[0], b[0], multiply_add(a[1], b[1], a[2] * b[2]))


@inlined
def cross(a: Triple, b: Triple) -> Triple:
    """Return the cross product."""
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@inlined
def normalise(a: Triple) -> Triple:
    """Return the vector scaled to length 1. A zero vector stays zero."""
    return scale(a, 1.0 / sqrt(dot(a, a) + 1e-20))


@inlined
def rotate(matrix: Any, vector: Triple) -> Triple:
    """Return a vector rotated by a pose. `matrix` is the pose's first three rows, flattened."""
    return dot(triple(matrix, 0), vector), dot(triple(matrix, 4), vector), dot(triple(matrix, 8), vector)


@inlined
def transform_point(matrix: Any, point: Triple) -> Triple:
    """Return a point transformed by a pose. `matrix` is the pose's first three rows, flattened."""
    x, y, z = rotate(matrix, point)
    return x + matrix[3], y + matrix[7], z + matrix[11]


@inlined
def byte(word: Ints, index: int) -> Floats:
    """Return one byte of each 32-bit word, as a float from 0 to 255."""
    return floats((word >> 8 * index) & 255)


@inlined
def unpack(word: Ints) -> Triple:
    """Return the first three bytes of each word."""
    return byte(word, 0), byte(word, 1), byte(word, 2)


@inlined
def pack(first: Triple, last: Floats) -> Ints:
    """Return four values from 0 to 1 as the bytes of one word."""
    return _to_byte(first[0]) | _to_byte(first[1]) << 8 | _to_byte(first[2]) << 16 | _to_byte(last) << 24


@inlined
def _to_byte(value: Floats) -> Ints:
    return ints(multiply_add(saturate(value), 255.0, 0.5))
