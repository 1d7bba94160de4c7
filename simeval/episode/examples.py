"""The one frame of an episode that is kept as small pictures, for the report."""

from collections.abc import Sequence

import cv2
import numpy as np

from simeval.datasets.rendered import palette_png
from simeval.metrics.scores import BALL

_LONGER_SIDE = 400


def interest(labels: np.ndarray, classes: Sequence[str]) -> float:
    """Higher for frames with more classes, and most for a large ball. Every model is shown on the same frame."""
    sample = labels[::4, ::4]
    shares = np.bincount(sample.ravel(), minlength=len(classes))[: len(classes)] / sample.size
    return round(float(shares**0.25 @ [4 if name == BALL else 1 for name in classes]), 6)


def small_image(image: np.ndarray, longer_side: int = _LONGER_SIDE) -> bytes:
    """A JPEG of an HxWx3 RGB uint8 image."""
    bgr = cv2.cvtColor(shrink(image, cv2.INTER_AREA, longer_side), cv2.COLOR_RGB2BGR)
    return cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, 85])[1].tobytes()


def small_mask(mask: np.ndarray, classes: Sequence[str]) -> bytes:
    """A palette PNG of an HxW uint8 mask."""
    return palette_png(shrink(mask, cv2.INTER_NEAREST_EXACT), classes)


def shrink(picture: np.ndarray, interpolation: int, longer_side: int = _LONGER_SIDE) -> np.ndarray:
    scale = min(1.0, longer_side / max(picture.shape[:2]))
    width, height = (max(1, round(side * scale)) for side in picture.shape[1::-1])
    return cv2.resize(picture, (width, height), interpolation=interpolation)
