"""The objects in a frame: those of the scene's shapes that have a `kind`."""

import math
from collections.abc import Callable
from functools import partial

import cv2
import numpy as np

from simeval.core.geometry import Array, cross, unit
from simeval.core.labels import BACKGROUND
from simeval.sim.lens import Lens
from simeval.worlds.scene import Scene, Shape, VisibleObject, WorldState, moving_shapes

_MIN_AREA_M2 = 0.05  # of an object in view: a glimpse through leaves does not count
_MAX_GROUND_ERROR_M = 100.0  # which a ray above the horizon is given


class ObjectFinder:
    """An object finder groups a frame's pixels into objects.

    Instances are numbered as in a packed scene: the ground, the placements, then the moving bodies.
    """

    def __init__(self, scene: Scene, lens: Lens) -> None:
        fixed = [each.shape for each in scene.placements for _ in range(len(each.tints))]
        self._shapes: list[Shape | None] = [None, *fixed, *moving_shapes(scene)]
        self._lens = lens
        self._first_body = 1 + len(fixed)
        self._wholes = np.arange(len(self._shapes))  # for each instance, the one that it is a part of, or itself
        for instance, body in enumerate(scene.bodies, self._first_body):
            if body.is_part:
                self._wholes[instance] = self._wholes[instance - 1]
        labels = {
            shape: scene.label_set.labels.index(shape.label)
            for shape in set(self._shapes)
            if shape and shape.kind and shape.label != BACKGROUND
        }
        self._labels = np.array([labels.get(shape, -1) for shape in self._shapes])  # type: ignore[arg-type]
        self._is_wanted = np.isin(np.arange(256), list(labels.values())).astype(np.uint8)

    def find(
        self, labels: Array, depth_m: Array, world_state: WorldState, instances_at: Callable[[Array], Array]
    ) -> list[VisibleObject]:
        """Return the objects in view. `instances_at` gives the instance at each index of the flattened frame."""
        pixels = np.flatnonzero(cv2.LUT(labels, self._is_wanted).view(bool))
        owners = self._wholes[instances_at(pixels)]
        has_own_label = self._labels[owners] == labels.take(pixels)
        pixels, owners = pixels[has_own_label], owners[has_own_label]
        order = np.argsort(owners, kind="stable")
        instances, starts = np.unique(owners[order], return_index=True)
        measured = (
            self._measure(instance, own_pixels, depth_m, world_state)
            for instance, own_pixels in zip(instances, np.split(pixels[order], starts[1:]), strict=False)
        )
        return [each for each in measured if each is not None]

    def _measure(self, instance: int, pixels: Array, depth_m: Array, world_state: WorldState) -> VisibleObject | None:
        """Return the object that these pixels show, or None if too little of it is in view."""
        shape = self._shapes[instance]
        assert shape and shape.kind
        row, column = divmod(int(pixels[len(pixels) // 2]), depth_m.shape[1])
        ray, across, down = self._lens.rays(np.array([[column, row], [column + 0.5, row], [column, row + 0.5]]))
        pixel_sr = 4 * float(np.linalg.norm(cross(unit(across) - unit(ray), unit(down) - unit(ray))))
        visible_sr = len(pixels) * pixel_sr
        is_ball = instance >= self._first_body and shape.colliders and shape.colliders[0].kind == "sphere"
        if is_ball:
            centre = world_state.world_from_bodies[0, instance - self._first_body, :3, 3]
            distance_m = math.dist(centre, world_state.world_from_camera[0, :3, 3])
            sine = min(1.0, shape.colliders[0].half_size[0] / distance_m)
            whole_sr = 2 * math.pi * (1 - math.sqrt(1 - sine**2))
            ground_error_m = partial(_ground_error_m, self._lens, world_state.world_from_camera[0], centre)
            return VisibleObject(shape.kind, pixels, distance_m, min(1.0, visible_sr / whole_sr), ground_error_m)
        distance_m = float(np.median(depth_m.take(pixels)) * np.linalg.norm(ray))
        return VisibleObject(shape.kind, pixels, distance_m) if visible_sr * distance_m**2 >= _MIN_AREA_M2 else None


def _ground_error_m(lens: Lens, world_from_camera: Array, centre: Array, x_px: float, y_px: float) -> float:
    """Return how far from a ball's centre a pixel's ray meets the level plane through that centre."""
    origin = world_from_camera[:3, 3]
    ray = world_from_camera[:3, :3] @ lens.rays(np.array([[x_px, y_px]]))[0]
    drop_m = centre[2] - origin[2]
    if ray[2] * drop_m <= 0:
        return _MAX_GROUND_ERROR_M
    return min(math.dist(origin + ray * drop_m / ray[2], centre), _MAX_GROUND_ERROR_M)
