"""The default renderer, which rasterises a world state once and then shades it under any number of domains."""

from functools import cache, cached_property, partial

import numpy as np

from simeval.core.geometry import Array
from simeval.sim.domain import Conditions
from simeval.sim.kernels.memory import SIDE, aligned_zeros
from simeval.sim.lens import Lens
from simeval.sim.render.culling import list_draws
from simeval.sim.render.flow import optical_flow
from simeval.sim.render.labelling import label
from simeval.sim.render.lighting import Lighting, light_scene
from simeval.sim.render.objects import ObjectFinder
from simeval.sim.render.packed_scene import FACE_BITS, pack_scene, set_poses
from simeval.sim.render.raster import RasterTarget, new_target, rasterise
from simeval.sim.render.shading import shade
from simeval.sim.render.shadows import NO_SHADOWS, ShadowMaps, Shadows
from simeval.sim.render.surface import Surfaces, resolve
from simeval.sim.render.view import View, view_of
from simeval.sim.sensor.capture import Sensor
from simeval.worlds.scene import Scene, VisibleObject, WorldState


class FastRenderer:
    """The fast renderer is a deferred software rasteriser, whose kernels are compiled with Numba."""

    def __init__(self, scene: Scene, lens: Lens, seed: int) -> None:
        self._scene = scene
        self._lens = lens
        self._packed = pack_scene(scene)
        self._movers = self._packed.instances[self._packed.fixed :]
        self._view = view_of(lens)
        self._target = new_target(self._view)
        self._surfaces = Surfaces(*aligned_zeros((3, self._target.owner.size), np.int32))
        self._luminance = aligned_zeros((3, self._view.rows * SIDE, self._view.columns * SIDE), np.float32)
        self._lights = cache(partial(light_scene, scene, seed=seed))
        self._sensors = cache(partial(Sensor, lens, seed=seed))
        self._shadow_maps = cache(partial(ShadowMaps, self._packed))

    def render(self, world_state: WorldState) -> tuple[Array, Array]:
        """Return the exact labels and the depth."""
        packed, view, target = self._packed, self._view, self._target
        draws, labels, depth_m = self._draw_frame(world_state)

        width, height = self._lens.size
        self._draws = draws
        self._world_state = world_state
        self._occluders = self._spheres(self._movers, world_state)
        self._depth_m = np.ascontiguousarray(depth_m[:height, :width])
        # Only images need these, so each is computed on first use and then shared by all domains.
        self._is_resolved = False
        self._shadows = cache(lambda maps: maps.around(world_state.world_from_camera[0]))
        self._flow = cache(partial(optical_flow, packed, view, world_state, draws, target))
        return np.ascontiguousarray(labels[:height, :width]), self._depth_m

    def image(self, conditions: Conditions) -> Array:
        """Return the image of the world state that was rendered last, under these conditions."""
        if not self._is_resolved:
            self._resolve_frame()
            self._is_resolved = True
        lights = self._lights(conditions)
        daylight = None
        if conditions.lamp_flicker:  # light adds up, so the lamps' part is what goes when they are off
            daylight = self._lit_by(self._lights(conditions.model_copy(update={"lamp_lux": 0.0}))).copy()
        luminance = self._lit_by(lights)
        lamplight = None if daylight is None else luminance - daylight
        time_s = self._world_state.time_s
        return self._sensors(conditions).capture(luminance, lights.white, self._depth_m, self._flow, time_s, lamplight)

    def objects(self, labels: Array) -> list[VisibleObject]:
        """Return the objects in the world state that was rendered last, given its labels."""
        return self._object_finder.find(labels, self._depth_m, self._world_state, self._instances_at)

    @cached_property
    def _object_finder(self) -> ObjectFinder:
        return ObjectFinder(self._scene, self._lens)

    def _instances_at(self, pixels: Array) -> Array:
        y, x = np.divmod(pixels, self._lens.size[0])
        row, down = np.divmod(y, SIDE)
        column, across = np.divmod(x, SIDE)
        owners = self._target.owner[((row * self._view.columns + column) * SIDE + down) * SIDE + across]
        return self._draws["instance"][owners.view(np.uint32) >> FACE_BITS]

    def close(self) -> None:
        """Free the shadow maps."""
        self._shadow_maps.cache_clear()

    def _draw_frame(self, world_state: WorldState) -> tuple[Array, Array, Array]:
        """Fill the raster target, and return its draw calls, labels and depth."""
        return self._draw(self._view, world_state, self._target)

    def _draw(self, view: View, world_state: WorldState, target: RasterTarget) -> tuple[Array, Array, Array]:
        packed = self._packed
        set_poses(self._movers, world_state.world_from_bodies[0])
        world_from_camera = world_state.world_from_camera[0]
        camera_from_world = np.linalg.inv(world_from_camera)
        draws = list_draws(packed, view, camera_from_world, range(len(packed.instances)))
        target.inverse_depth.fill(0)
        rasterise(packed, view, camera_from_world, draws, target)
        return draws, *label(packed, view, world_from_camera, draws, target)

    def _resolve_frame(self) -> None:
        world_from_camera = self._world_state.world_from_camera[0]
        resolve(self._packed, self._view, world_from_camera, self._draws, self._target, self._surfaces)

    def _lit_by(self, lights: Lighting) -> Array:
        """Return the frame's luminance under these lights, in a buffer that the next call overwrites."""
        shadows = NO_SHADOWS
        if lights.key.any():
            shadows = self._shadows(self._shadow_maps(tuple(lights.to_key), self._scene.indoor, lights.key_is_sun))
        self._shade_frame(lights, shadows)
        return self._luminance

    def _shade_frame(self, lights: Lighting, shadows: Shadows) -> None:
        camera_pose = self._world_state.world_from_camera[0]
        inverse_depth = self._target.inverse_depth
        shade(self._view, camera_pose, inverse_depth, self._surfaces, lights, shadows, self._occluders, self._luminance)

    def _spheres(self, movers: Array, world_state: WorldState) -> Array:
        """Return, for each moving body, the centre and radius of the largest sphere in its first batch's box."""
        packed = self._packed
        first_levels = packed.shapes["first"][movers["shape"]]
        batches = packed.batches[packed.levels["first"][first_levels]]
        poses = world_state.world_from_bodies[0]
        centres = np.einsum("nij,nj->ni", poses[:, :3, :3], batches["centre"]) + poses[:, :3, 3]
        return np.c_[centres, batches["half_size"].min(1) * movers["scale"]].astype(np.float32).ravel()
