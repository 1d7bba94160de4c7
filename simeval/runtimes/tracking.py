"""Spending less on a frame when the ball's place is known from the last one."""

from __future__ import annotations

import cv2
import numpy as np

from .blobs import Ball, find_balls
from .pipeline import Pipeline, segment

_CROP_RADII = 8


class BallTracker:
    """Looks at a crop round a far ball, or at half size for a near one. Where that fails, it runs the whole frame too.

    `effort` is the pixels that the last frame took, as a share of the frame's. Outside a crop, all is `background`.
    """

    def __init__(self, pipeline: Pipeline, ball: int, background: int, crop_px: int, shrink_above_px: float) -> None:
        self._pipeline, self._ball_id, self._background = pipeline, ball, background
        self._crop_px, self._shrink_above_px = crop_px, shrink_above_px
        self._ball: Ball | None = None
        self.effort = 0.0

    def __call__(self, image: np.ndarray) -> np.ndarray:
        self.effort, last = 0.0, self._ball
        if last:
            mask = self._shrunk(image) if last.radius_px > self._shrink_above_px else self._cropped(image, last)
            if mask is not None and self._follow(mask):
                return mask
        mask = self._run(image, image)
        self._follow(mask)
        return mask

    def _follow(self, mask: np.ndarray) -> Ball | None:
        self._ball = next(iter(find_balls(mask == self._ball_id)), None)
        return self._ball

    def _run(self, part: np.ndarray, image: np.ndarray) -> np.ndarray:
        self.effort += part.size / image.size
        return segment(self._pipeline, part)

    def _shrunk(self, image: np.ndarray) -> np.ndarray:
        mask = self._run(cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA), image)
        return cv2.resize(mask, image.shape[1::-1], interpolation=cv2.INTER_NEAREST_EXACT)

    def _cropped(self, image: np.ndarray, last: Ball) -> np.ndarray | None:
        """None if the crop cuts the ball."""
        side, (height, width) = max(self._crop_px, round(_CROP_RADII * last.radius_px)), image.shape[:2]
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
