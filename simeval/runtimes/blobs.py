"""From a mask to balls, by connected components."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from .imaging import components

LEAST_PIXELS = 6


class Ball(NamedTuple):
    """A component's centroid, where a pixel's centre is whole, and the radius of a disc of its area."""

    x_px: float
    y_px: float
    radius_px: float


def find_balls(is_ball: np.ndarray) -> list[Ball]:
    """The 8-connected components of an HxW boolean mask, largest first, but for specks."""
    areas, centres = components(is_ball)
    return [
        Ball(float(centres[index, 0]), float(centres[index, 1]), math.sqrt(areas[index] / math.pi))
        for index in np.argsort(-areas, kind="stable")[: np.count_nonzero(areas >= LEAST_PIXELS)]
    ]
