"""Culling: the batches in view, at the level of detail that their distance needs, nearest first."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from simeval.core.geometry import Array
from simeval.errors import InputError
from simeval.sim.kernels.jit import inlined, kernel
from simeval.sim.render.packed_scene import SHADOW_KINDS, PackedScene
from simeval.sim.render.view import View

# A draw is a draw call: one batch of one instance.
DRAW = np.dtype([("instance", np.int32), ("batch", np.int32), ("distance", np.float32)])
MAX_DRAWS = 2**20


def list_draws(
    packed: PackedScene,
    view: View,
    camera_from_world: Array,
    instances: range,
    shadow_kinds: Sequence[str] = SHADOW_KINDS,
) -> Array:
    """Return the draw calls for those of `instances` that are in view and whose shadow is one of `shadow_kinds`."""
    kind_bits = sum(1 << SHADOW_KINDS.index(kind) for kind in shadow_kinds)
    draws = np.empty(MAX_DRAWS, DRAW)
    count = _collect(packed, view, camera_from_world[:3].ravel(), instances.start, instances.stop, kind_bits, draws)
    if count == MAX_DRAWS:
        raise InputError(f"the scene has over {MAX_DRAWS:,} meshes in view; place fewer instances")
    return draws.take(np.argsort(draws["distance"][:count], kind="stable"))


@inlined
def _transformed(matrix: Any, point: Any) -> tuple[float, float, float]:
    x, y, z = point[0], point[1], point[2]
    return (
        matrix[0] * x + matrix[1] * y + matrix[2] * z + matrix[3],
        matrix[4] * x + matrix[5] * y + matrix[6] * z + matrix[7],
        matrix[8] * x + matrix[9] * y + matrix[10] * z + matrix[11],
    )


@inlined
def _length(vector: Any) -> float:
    return math.sqrt(vector[0] * vector[0] + vector[1] * vector[1] + vector[2] * vector[2])


@inlined
def _in_view(view: View, centre: tuple[float, float, float], radius: float) -> bool:
    x, y, z = centre
    for side in range(0, 12, 3):
        if view.sides[side] * x + view.sides[side + 1] * y + view.sides[side + 2] * z < -radius:
            return False
    return math.sqrt(x * x + y * y) * view.cos_widest - z * math.sqrt(1 - view.cos_widest**2) <= radius


@inlined
def _level_of_detail(packed: PackedScene, shape: Any, pixel_m: float) -> Any:
    index = shape.first
    while index + 1 < shape.first + shape.count and packed.levels[index + 1].pixel_m <= pixel_m:
        index += 1
    return packed.levels[index]


@kernel
def _collect(
    packed: PackedScene, view: View, camera_from_world: Array, first: int, end: int, kind_bits: int, draws: Array
) -> int:
    count = 0
    for index in range(first, end):
        instance = packed.instances[index]
        shape = packed.shapes[instance.shape]
        if not (kind_bits >> shape.shadow) & 1:
            continue
        centre = _transformed(camera_from_world, _transformed(instance.pose, shape.centre))
        if not _in_view(view, centre, shape.radius * instance.scale):
            continue
        level = _level_of_detail(packed, shape, _length(centre) / (view.fx * instance.scale))
        for number in range(level.first, level.first + level.count):
            batch = packed.batches[number]
            centre = _transformed(camera_from_world, _transformed(instance.pose, batch.centre))
            if count < len(draws) and _in_view(view, centre, _length(batch.half_size) * instance.scale):
                draw = draws[count]
                draw.instance, draw.batch, draw.distance = index, number, _length(centre)
                count += 1
    return count
