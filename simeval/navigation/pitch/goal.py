"""Where the goal is, from scraps of its posts and bar among things that only look like them.

Each mask votes on two maps of the ground: where a post may stand, and where the bar may hang. Every way that a goal of
the known size could stand is then weighed by the votes under it. Places are x + iy, in odometry's frame.
"""

import math

import cv2
import numpy as np

from simeval.navigation.controller import Briefing, Sight

_CELL_M, _HALF_CELLS, _BINS, _MOST_PIXELS = 0.1, 60, 360, 1500
_POST_M, _NEAREST_M, _FARTHEST_M = 0.1, 0.5, 4.6
_SLANTS_RAD = np.linspace(-1.56, 1.56, 25)
_POST_WEIGHT, _BAR_WEIGHT = 2.0, 3.0
_AIMS, _MOST_WEIGHED, _AIM_ERROR_RAD = np.exp(2j * np.pi * np.arange(180) / 180), 300, 0.12


class GoalFinder:
    def __init__(self, briefing: Briefing) -> None:
        self._lens, self._is_post = briefing.camera.lens, briefing.table("goalpost")
        self._bar_m = briefing.instructions["goal_height_m"] + _POST_M / 2
        axis = _CELL_M * np.arange(-_HALF_CELLS, _HALF_CELLS + 1, dtype=np.float32)
        self._x, self._y = np.meshgrid(axis, axis)
        self._posts, self._bars = np.zeros_like(self._x), np.zeros_like(self._x)
        self._voted_s = -math.inf

        middles = (self._x + 1j * self._y).ravel()
        off_hint = np.angle(middles * np.exp(-1j * briefing.instructions["goal_bearing_rad"]))
        hinted = abs(off_hint) < briefing.instructions["goal_bearing_error_rad"] + 0.05
        middles = middles[hinted & (abs(middles) > 2 * _NEAREST_M) & (abs(middles) < _FARTHEST_M)]
        to_left = 1j * (middles / abs(middles))[:, None] * np.exp(1j * _SLANTS_RAD)
        self._middles = np.repeat(middles, len(_SLANTS_RAD))
        self._to_left = to_left.ravel() * (briefing.instructions["goal_width_m"] + _POST_M) / 2
        cells = (self._middles + np.linspace(-1, 1, 9)[:, None] * self._to_left) / _CELL_M
        rows, columns = (np.rint(part).astype(np.int32) + _HALF_CELLS for part in (cells.imag, cells.real))
        self._cells = np.ravel_multi_index((rows, columns), self._x.shape, mode="clip")

    def see(self, sight: Sight) -> None:
        pixels = cv2.findNonZero(self._is_post[sight.mask].view(np.uint8))
        if pixels is None:
            return
        camera, pixels = sight.odometry_from_camera, pixels.reshape(-1, 2)
        rays = self._lens.rays(pixels[:: 1 + len(pixels) // _MOST_PIXELS]) @ camera[:3, :3].T
        east, north, up = rays[rays.any(1)].T
        bins = np.floor(np.arctan2(north, east) * _BINS / math.tau).astype(int) % _BINS
        lowest, highest = np.full(_BINS + 1, 9, np.float32), np.full(_BINS + 1, -9, np.float32)
        slopes = (up / np.hypot(east, north)).astype(np.float32)
        for spread in (-1, 0, 1):
            np.minimum.at(lowest, (bins + spread) % _BINS, slopes)
            np.maximum.at(highest, (bins + spread) % _BINS, slopes)

        x, y, height_m = camera[:3, 3].tolist()
        range_m, bearing = cv2.cartToPolar(self._x - x, self._y - y)
        bins = (bearing * (_BINS / math.tau)).astype(int)
        foot_m, top_m = height_m + range_m * lowest[bins], height_m + range_m * highest[bins]
        slack_m = 0.04 + 0.015 * range_m
        # A scrap may begin part of the way up a post, but never under the ground, and it ends by the bar.
        standing = np.exp(-np.maximum(foot_m / 0.4, -foot_m / slack_m).clip(max=20))
        standing *= (top_m < self._bar_m + 3 * slack_m) & (foot_m < self._bar_m / 2) & (range_m > _NEAREST_M)
        hanging = np.exp(-(((top_m - self._bar_m) / slack_m) ** 2).clip(max=20)) * (foot_m > self._bar_m * 0.75)
        # Frames close in time repeat each other's mistakes, so a faster model gets no more votes.
        share, self._voted_s = min(4 * (sight.captured_s - self._voted_s), 1), sight.captured_s
        self._posts += share * standing
        self._bars += share * hanging

    def aim(self, ball: complex) -> complex:
        """The direction in which a kick from `ball` is likeliest to score."""
        posts, bars = (np.log1p(2 * votes).ravel() for votes in (self._posts, self._bars))
        right, left = posts[self._cells[0]], posts[self._cells[-1]]
        scores = _POST_WEIGHT * (np.sqrt(left) + np.sqrt(right)) ** 2 / 2 + _BAR_WEIGHT * bars[self._cells[1:-1]].mean(
            0
        )
        before = (
            (self._middles - ball) / self._to_left * 1j
        )  # the goal's middle from the ball, squarely, in half widths
        scores[(before.real < 0.3) | (before.real > 2.4) | (abs(before.imag) > 1.5)] -= 10
        weights = np.exp(scores - scores.max()).cumsum()
        drawn = np.searchsorted(weights, weights[-1] * (np.arange(_MOST_WEIGHED) + 0.5) / _MOST_WEIGHED)
        middles, to_left = self._middles[drawn, None] - ball, self._to_left[drawn, None]
        inside_rad = np.minimum(np.angle((middles + to_left) / _AIMS), np.angle(_AIMS / (middles - to_left)))
        chances = (0.5 + 0.5 * np.tanh(inside_rad / _AIM_ERROR_RAD - 0.5)).mean(0)
        return complex(_AIMS[chances.argmax()])
