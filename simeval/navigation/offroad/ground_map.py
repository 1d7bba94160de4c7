"""A map of the ground around the robot, made from masks and kept in the odometry's frame."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from simeval.geometry import Array, pose, smoothstep
from simeval.navigation.controller import Briefing, Reading, Sight

CELL_M, RANGE_M = 0.1, 9.0
_CELLS = 512  # the map wraps round, and is wider than twice its range and memory
_MEMORY_M = 14.0
_FLAT, _PLANTS = ("road", "grass", "water"), ("tree", "high_vegetation")
_UNSEEN, _PREFERRED, _OTHER_GROUND, _WATER, _THING, _PLANT = range(6)
_BEARING_STEP = 0.011
_GRASS_M = 0.05  # things are first seen about this far above the ground
_SLOPE_OVER_M = 2.5
_BACKED_BY, _FOOT_CELLS = 3, 3


class Patch(NamedTuple):
    """Layers (X, Y) of the map. Each is 0 where nothing is known."""

    solid: Array  # up to 1: the foot of something, or water
    plant: Array  # up to 1: the foot of a tree or bush
    surface: Array  # 1 on the first of the drivable classes, and -1 on other ground


class GroundMap:
    """Casts a fan of ground points into each mask. What stands up marks only its foot, and hides the ground behind."""

    def __init__(self, briefing: Briefing) -> None:
        self._lens = lens = briefing.camera.lens
        drivable, table = briefing.table(*briefing.drivable), briefing.table
        preferred = next((table(name) for name in briefing.drivable if table(name).any()), drivable)
        plants = table(*_PLANTS) if table(*_PLANTS).any() else np.ones(256, bool)
        kinds = (np.arange(256) >= len(briefing.classes), preferred, drivable, table("water"), table(*_FLAT), plants)
        choices = (_UNSEEN, _PREFERRED, _OTHER_GROUND, _WATER, _OTHER_GROUND, _PLANT)
        self._kinds = np.select(kinds, choices, _THING).astype(np.uint8)
        self.must_keep_to_surface = bool((self._kinds[~drivable] == _OTHER_GROUND).any())

        edge = lens.rays(np.array([[0.0, lens.centre_px[1]], [lens.size[0] - 1, lens.centre_px[1]]]))
        half = min(np.abs(np.arctan2(edge[:, 0], edge[:, 2])).max() + 0.08, 1.5) if edge.any(1).all() else 1.5
        bearings, ranges = np.arange(-half, half, _BEARING_STEP * max(1, half / 0.8)), np.arange(0.3, RANGE_M, CELL_M)
        self._fan = np.stack([np.outer(np.cos(bearings), ranges), np.outer(np.sin(bearings), ranges)], -1).astype(
            np.float32
        )
        self._trust = np.broadcast_to(0.5 - 0.35 * smoothstep(2.5, 7, ranges), self._fan.shape[:2]).astype(np.float32)
        self._cells = np.zeros((_CELLS, _CELLS, 4), np.float32)  # a patch's layers, and the distance when last seen
        self._slope, self._travelled_m = np.zeros(2), 0.0
        self._last: Reading | None = None

    def add(self, sight: Sight) -> None:
        reading = sight.reading
        frames = 1.0 if self._last is None else min(max((reading.time_s - self._last.time_s) / 0.1, 0.3), 3)
        ground_from_camera = self._level(reading) @ sight.robot_from_camera
        kinds = self._look(sight.mask, ground_from_camera)
        cos, sin = math.cos(reading.yaw_rad), math.sin(reading.yaw_rad)
        x, y = ground_from_camera[:2, 3]
        move = [[cos, -sin, reading.x_m + cos * x - sin * y], [sin, cos, reading.y_m + sin * x + cos * y]]
        cells = np.rint(cv2.transform(self._fan, np.divide(move, CELL_M))).astype(np.int32) & (_CELLS - 1)

        is_ground = (kinds == _PREFERRED) | (kinds == _OTHER_GROUND)
        is_solid = _feet(kinds) | (kinds == _WATER)
        order = np.concatenate(
            [np.flatnonzero(is_ground), np.flatnonzero(is_solid)]
        )  # of two in a cell, the last holds
        cells, kinds = cells.reshape(-1, 2).take(order, 0), kinds.take(order)
        index, flat = cells[:, 0] * _CELLS + cells[:, 1], self._cells.reshape(-1, 4)
        values = flat.take(index, 0)
        values *= self._is_fresh(values[:, 3:])
        values += (_SEEN_AS.take(kinds, 0) - values) * (1 - (1 - self._trust.take(order)[:, None]) ** frames)
        values[:, 3] = self._travelled_m
        flat.view(np.complex128)[index] = values.view(np.complex128)  # moves a cell's four numbers as one

    def patch(self, x: Array, y: Array) -> Patch:
        """The map at points (X, Y) of the odometry's frame."""
        columns, rows = ((axis / CELL_M).astype(np.float32) for axis in (y, x))
        *layers, seen_m = cv2.split(
            cv2.remap(self._cells, columns, rows, cv2.INTER_NEAREST, borderMode=cv2.BORDER_WRAP)
        )
        is_fresh = self._is_fresh(seen_m)
        return Patch(*(layer * is_fresh for layer in layers))

    def _is_fresh(self, seen_m: Array) -> Array:
        return seen_m > self._travelled_m - _MEMORY_M

    def _level(self, reading: Reading) -> Array:
        """The robot's attitude to the ground's slope, which is the mean of its attitudes over the last few metres."""
        cos, sin = math.cos(reading.yaw_rad), math.sin(reading.yaw_rad)
        turn, attitude = np.array([[cos, sin], [-sin, cos]]), np.array([reading.roll_rad, reading.pitch_rad])
        step_m = math.dist(reading[1:3], self._last[1:3]) if self._last else 0.0
        self._travelled_m, self._last = self._travelled_m + step_m, reading
        self._slope += (attitude @ turn - self._slope) * min(
            (step_m + 0.005) / min(self._travelled_m + 0.005, _SLOPE_OVER_M), 1
        )
        roll, pitch = attitude - turn @ self._slope
        return pose((0, 0, -_GRASS_M), 0, pitch, roll)

    def _look(self, mask: Array, ground_from_camera: Array) -> Array:
        """What the mask shows at each of the fan's points."""
        turn, height_m = ground_from_camera[:3, :3], max(ground_from_camera[2, 3], 0.05)
        points = cv2.transform(self._fan, np.c_[turn[:2].T, -height_m * turn[2]])
        pixels = self._lens.project(points).astype(np.float32)
        pixels[
            points[..., 2] <= math.cos(self._lens.widest_angle) * np.sqrt(np.einsum("ijk,ijk->ij", points, points))
        ] = -9
        return self._kinds.take(cv2.remap(mask, pixels, None, cv2.INTER_NEAREST, borderValue=255))  # type: ignore[call-overload]


_SEEN_AS = np.array([(0, 0, 0, 0), (0, 0, 1, 0), (0, 0, -1, 0), (1, 0, 0, 0), (1, 0, 0, 0), (1, 1, 0, 0)], np.float32)


def _feet(kinds: Array) -> Array:
    """The first cells of the first long run of upright things on each bearing. Shorter runs are hoses, or noise."""
    upright = (kinds >= _THING).view(np.uint8)
    begins = cv2.erode(upright, np.ones((1, _BACKED_BY), np.uint8), anchor=(0, 0)).view(bool)
    past = np.arange(kinds.shape[1]) - np.where(begins.any(1), begins.argmax(1), -_FOOT_CELLS)[:, None]
    return (past >= 0) & (past < _FOOT_CELLS)
