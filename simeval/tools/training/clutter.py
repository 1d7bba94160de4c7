"""This augmentation paints random shapes behind a crop's objects, as a venue holds more than any world does."""

import cv2
import numpy as np

from simeval.core.labels import VOID
from simeval.tools.training.augment import log_uniform

# Each pair is a range that is sampled uniformly, or for a size uniformly in its logarithm.
_COUNT = (2, 12)
_SIZE_PX = (6, 70)
_STROKE_PX = (1, 20)
_GREYS = ((150, 255), (0, 70), (0, 255))  # light, dark or any
_TINTS = (6, 6, 60)  # the spread of each channel about the grey; most shapes are nearly colourless
_ELLIPSE_ASPECT = (0.15, 0.55)  # a rounder one could be a plain ball


def add_clutter(image: np.ndarray, labels: np.ndarray, background_id: int, random: np.random.Generator) -> np.ndarray:
    """Return an HxWx3 image with shapes over its background and its void, so that its HxW labels still hold."""
    painted = image.copy()
    for _ in range(random.integers(*_COUNT)):
        centre = random.random(2) * labels.shape[::-1]
        grey = random.uniform(*_GREYS[random.integers(len(_GREYS))])
        colour = np.clip(grey + random.normal(0, random.choice(_TINTS), 3), 0, 255).tolist()
        paint = (_polygon, _polygon, _stroke, _ellipse)[random.integers(4)]
        paint(painted, centre, log_uniform(_SIZE_PX, random), colour, random)
    is_object = (labels != background_id) & (labels != VOID)
    return cv2.copyTo(image, is_object.view(np.uint8), painted)


def _polygon(
    image: np.ndarray, centre: np.ndarray, size_px: float, colour: list[float], random: np.random.Generator
) -> None:
    spread = size_px * random.uniform(0.2, 0.6, 2)
    corners = random.normal(centre, spread, (random.integers(3, 8), 2))
    cv2.fillConvexPoly(image, cv2.convexHull(corners.astype(np.int32)), colour, cv2.LINE_AA)


def _stroke(
    image: np.ndarray, centre: np.ndarray, size_px: float, colour: list[float], random: np.random.Generator
) -> None:
    points = centre + random.normal(0, 0.7 * size_px, (random.integers(2, 5), 2)).cumsum(0)
    cv2.polylines(image, [points.astype(np.int32)], False, colour, int(log_uniform(_STROKE_PX, random)), cv2.LINE_AA)


def _ellipse(
    image: np.ndarray, centre: np.ndarray, size_px: float, colour: list[float], random: np.random.Generator
) -> None:
    axes = 2 * size_px, 2 * size_px * random.uniform(*_ELLIPSE_ASPECT)
    cv2.ellipse(image, (tuple(centre), axes, random.uniform(0, 180)), colour, cv2.FILLED, cv2.LINE_AA)
