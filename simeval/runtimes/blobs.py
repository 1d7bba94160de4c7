"""From a mask to balls, by connected components."""

from __future__ import annotations

import math
from typing import NamedTuple

import cv2
import numpy as np

LEAST_PIXELS = 6


class Ball(NamedTuple):
    """A component's centroid, where a pixel's centre is whole, and the radius of a disc of its area."""

    x_px: float
    y_px: float
    radius_px: float


def find_balls(is_ball: np.ndarray) -> list[Ball]:
    """The 8-connected components of an HxW boolean mask, largest first, but for specks."""
    left, top, width, height = cv2.boundingRect(is_ball.view(np.uint8))
    if not width:
        return []
    _, _, stats, centres = cv2.connectedComponentsWithStats(
        is_ball[top : top + height, left : left + width].view(np.uint8)
    )
    areas = stats[:, cv2.CC_STAT_AREA]
    return [
        Ball(float(left + centres[index, 0]), float(top + centres[index, 1]), math.sqrt(areas[index] / math.pi))
        for index in 1 + np.argsort(-areas[1:], kind="stable")[: np.count_nonzero(areas[1:] >= LEAST_PIXELS)]
    ]
