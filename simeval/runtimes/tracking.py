"""Spending less on a frame when the ball's place is known from the last one."""

from __future__ import annotations

import math

import numpy as np

from .blobs import Ball, find_balls
from .imaging import resize
from .pipeline import Pipeline, segment

_CROP_RADII = 8


class BallTracker:
    """Looks at a crop round a far ball, or at half size for a near one. Where that fails, it runs the whole frame too.

    `effort` is the pixels that the last frame took, as a share of the frame's. Outside a crop, all is `background`.
    A crop grows from `crop_px` in steps of `step_px`. `last_ball` is all that is carried from frame to frame.
    """

    def __init__(
        self, pipeline: Pipeline, ball: int, background: int, crop_px: int, shrink_above_px: float, step_px: int = 1
    ) -> None:
        self._pipeline, self._ball_id, self._background = pipeline, ball, background
        self._crop_px, self._shrink_above_px, self._step_px = crop_px, shrink_above_px, step_px
        self.last_ball: Ball | None = None
        self.effort = 0.0

    def __call__(self, image: np.ndarray) -> np.ndarray:
        self.effort, last = 0.0, self.last_ball
        if last:
            mask = self._shrunk(image) if last.radius_px > self._shrink_above_px else self._cropped(image, last)
            if mask is not None and self._follow(mask):
                return mask
        mask = self._run(image, image)
        self._follow(mask)
        return mask

    def _follow(self, mask: np.ndarray) -> Ball | None:
        self.last_ball = next(iter(find_balls(mask == self._ball_id)), None)
        return self.last_ball

    def _run(self, part: np.ndarray, image: np.ndarray) -> np.ndarray:
        self.effort += part.size / image.size
        return segment(self._pipeline, part)

    def _shrunk(self, image: np.ndarray) -> np.ndarray:
        height, width = image.shape[:2]
        mask = self._run(resize(image, (round(width / 2), round(height / 2)), "area"), image)
        return resize(mask, (width, height), "nearest-exact")

    def _cropped(self, image: np.ndarray, last: Ball) -> np.ndarray | None:
        """None if the crop cuts the ball."""
        steps = max(0, math.ceil((round(_CROP_RADII * last.radius_px) - self._crop_px) / self._step_px))
        side, (height, width) = self._crop_px + steps * self._step_px, image.shape[:2]
        left, top = (
            max(0, min(round(at - side / 2), end - side)) for at, end in ((last.x_px, width), (last.y_px, height))
        )
        window = np.s_[top : top + side, left : left + side]
        part = self._run(image[window], image)
        edges = (part[0], top), (part[-1], height - top - side), (part[:, 0], left), (part[:, -1], width - left - side)
        if any(beyond > 0 and self._ball_id in edge for edge, beyond in edges):
            return None
        mask = np.full((height, width), self._background, np.uint8)
        mask[window] = part
        return mask
