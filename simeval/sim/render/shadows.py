"""Shadow maps: the scene as a distant lamp sees it, finely near the camera and coarsely beyond."""

from typing import Any, NamedTuple

import numpy as np

from simeval.core.geometry import BODY_FROM_CAMERA, Array, pose, transform
from simeval.sim.kernels.jit import inlined
from simeval.sim.kernels.lanes import LANES, Floats, Ints, absolute, floats, floor, ints, select
from simeval.sim.kernels.maths import Triple, add, choose, maximum, minimum, mix, scale, transform_point
from simeval.sim.kernels.memory import aligned_empty, gather
from simeval.sim.lens import Lens
from simeval.sim.render.culling import list_draws
from simeval.sim.render.packed_scene import PackedScene
from simeval.sim.render.raster import RasterTarget, rasterise
from simeval.sim.render.view import view_of

SIZE = 1024  # of a map, in texels a side
_DISTANCE_M = 1000.0  # of the light
_OUTDOOR_WIDTHS_M = (26.0, 150.0)  # of the fine map and the coarse one
_INDOOR_WIDTHS_M = (9.0, 40.0)
_LEAD = 0.22  # a map is centred this fraction of its width ahead of the camera
_GRID_STEPS = 4  # and on a grid with this many steps to its width
_BIAS_TEXELS = 1.5  # along the normal and in depth, so that a surface does not shadow itself
_MAX_SPREAD_TEXELS = 5.0  # of a soft edge


class Shadows(NamedTuple):
    """These are a frame's two shadow maps, as the shading kernel reads them."""

    inverse_depth: Array  # the fine map, then the coarse
    fine_from_world: Array
    coarse_from_world: Array
    fine_texel_m: float
    coarse_texel_m: float


class ShadowMaps:
    """The shadow maps for one direction of light are rendered and kept here.

    Each is centred on a grid point near the camera, so a frame never depends on the frames before it, and the fixed
    part of the scene is rendered again only when that point changes.
    """

    def __init__(
        self, packed: PackedScene, to_light: tuple[float, float, float], indoor: bool, shell_blocks: bool
    ) -> None:
        x, y, z = to_light
        self._packed = packed
        self._kinds = ("cast", "shell") if shell_blocks else ("cast",)
        self._origin_from_light = (
            pose(np.multiply(to_light, _DISTANCE_M), np.arctan2(-y, -x), np.arcsin(z)) @ BODY_FROM_CAMERA
        )
        self._widths_m = _INDOOR_WIDTHS_M if indoor else _OUTDOOR_WIDTHS_M
        self._centres: list[tuple[float, ...]] = [(), ()]
        self._light_from_world = [np.eye(4), np.eye(4)]
        self._movers_blocks = [np.empty(0, int)] * 2  # those of each map that moving bodies were last drawn into
        # `around` fills both when it is first called.
        self._fixed = aligned_empty((2, SIZE * SIZE), np.float32)
        self._with_movers = (
            self._fixed if packed.fixed == len(packed.instances) else aligned_empty((2, SIZE * SIZE), np.float32)
        )

    def around(self, world_from_camera: Array) -> Shadows:
        """Return the shadows around a camera, with the moving bodies where they are now."""
        for index, width_m in enumerate(self._widths_m):
            ahead = transform(world_from_camera, np.array([0, 0, _LEAD * width_m]))
            ahead[2] = world_from_camera[2, 3]
            centre = tuple(np.round(ahead * (_GRID_STEPS / width_m)) * (width_m / _GRID_STEPS))
            has_moved = centre != self._centres[index]
            if has_moved:
                self._centres[index] = centre
                self._light_from_world[index] = self._snapped(centre, width_m / SIZE)
                self._fixed[index] = 0
                self._render(index, range(self._packed.fixed), self._fixed)
            if self._with_movers is not self._fixed:
                stale = slice(None) if has_moved else self._movers_blocks[index]
                self._with_movers[index].reshape(-1, LANES)[stale] = self._fixed[index].reshape(-1, LANES)[stale]
                movers = range(self._packed.fixed, len(self._packed.instances))
                self._movers_blocks[index] = np.flatnonzero(self._render(index, movers, self._with_movers))
        fine, coarse = (matrix[:3].astype(np.float32).ravel() for matrix in self._light_from_world)
        return Shadows(self._with_movers, fine, coarse, self._widths_m[0] / SIZE, self._widths_m[1] / SIZE)

    def _snapped(self, centre: tuple[float, ...], texel_m: float) -> Array:
        """Return `light_from_world`, in whole texels, so that shadows' edges stay put when a map moves."""
        light_from_world = np.linalg.inv(pose(centre) @ self._origin_from_light)
        light_from_world[:2, 3] = np.round(light_from_world[:2, 3] / texel_m) * texel_m
        return light_from_world

    def _render(self, index: int, instances: range, maps: Array) -> Array:
        """Render instances into one of the maps, and return which of its blocks may have changed."""
        focal = _DISTANCE_M * SIZE / self._widths_m[index]
        view = view_of(Lens((SIZE, SIZE), (focal, focal), (SIZE / 2, SIZE / 2)))
        draws = list_draws(self._packed, view, self._light_from_world[index], instances, self._kinds)
        nothing = np.empty(0, np.int32)
        target = RasterTarget(maps[index], nothing, nothing)
        return rasterise(self._packed, view, self._light_from_world[index], draws, target)


NO_SHADOWS = Shadows(np.zeros((2, 0), np.float32), np.zeros(12, np.float32), np.zeros(12, np.float32), 1.0, 1.0)


@inlined
def _on_map(light_from_world: Array, texel_m: float, point: Triple, normal: Triple, reach: Floats) -> Any:
    """Return a point's map coordinates and inverse depth, looked up `reach` texels above its surface."""
    x, y, depth = transform_point(light_from_world, add(point, scale(normal, texel_m * reach)))
    per_m = (_DISTANCE_M / texel_m) / depth
    return x * per_m, y * per_m, 1.0 / (depth - _BIAS_TEXELS * texel_m)


@inlined
def _is_lit(maps: Array, start: Ints, x: Ints, y: Ints, inverse_depth: Floats) -> Floats:
    index = start + ((y >> 2) * (SIZE // 4) + (x >> 2)) * LANES + (y & 3) * 4 + (x & 3)
    return select(gather(maps, index) < inverse_depth, 1.0, 0.0)


@inlined
def lit_fraction(
    shadows: Shadows, point: Triple, normal: Triple, scatter: tuple[Floats, Floats], softness_m: float
) -> Floats:
    """Return the fraction of the light that reaches `point`.

    `scatter` is noise from 0 to 1, which spreads the shadows' edges by `softness_m`.
    """
    spread = minimum(floats(softness_m / shadows.fine_texel_m), _MAX_SPREAD_TEXELS)
    fine = _on_map(shadows.fine_from_world, shadows.fine_texel_m, point, normal, _BIAS_TEXELS + spread)
    coarse = _on_map(shadows.coarse_from_world, shadows.coarse_texel_m, point, normal, floats(_BIAS_TEXELS))
    is_fine = maximum(absolute(fine[0]), absolute(fine[1])) < SIZE / 2 - 8
    x, y, inverse_depth = choose(is_fine, fine, coarse)
    maps = shadows.inverse_depth
    start = select(is_fine, 0, SIZE * SIZE)
    column, row = ints(floor(x)) + SIZE // 2, ints(floor(y)) + SIZE // 2
    # The four texels around the point are thrown outward like a pinwheel's blades; the farther, the more even the mix.
    spread = select(is_fine, spread, 0.0)
    outward, sideways = ints(scatter[0] * spread + 0.5), ints((scatter[1] - 0.5) * spread)
    evenness = minimum(spread * 0.4, 0.9)
    across, down = mix(x - floor(x), 0.5, evenness), mix(y - floor(y), 0.5, evenness)
    upper_left = _is_lit(maps, start, column - outward, row - sideways, inverse_depth)
    upper_right = _is_lit(maps, start, column + 1 + sideways, row - outward, inverse_depth)
    lower_left = _is_lit(maps, start, column - sideways, row + 1 + outward, inverse_depth)
    lower_right = _is_lit(maps, start, column + 1 + outward, row + 1 + sideways, inverse_depth)
    fraction = mix(mix(upper_left, upper_right, across), mix(lower_left, lower_right, across), down)
    return select(maximum(absolute(x), absolute(y)) < SIZE / 2 - 2, fraction, 1.0)
