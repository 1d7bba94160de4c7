"""Labelling the small gaps in a crown as its plant, as the people who label public data sets do."""

import cv2
import numpy as np

from simeval.geometry import Array

GAP_SHARE_OF_WIDTH = 0.01
_CROWNS = ("high_vegetation", "tree")
_NEVER_FILLED = ("obstacle", *_CROWNS)


def fill_crowns(labels: Array, depth_m: Array, classes: tuple[str, ...]) -> Array:
    """A copy of `labels` with the gaps closed. What stands before a crown keeps its label, and so does any obstacle."""
    filled = labels.copy()
    crowns = [classes.index(name) for name in _CROWNS if name in classes]
    reach = round(GAP_SHARE_OF_WIDTH * labels.shape[1] / 2)
    if not crowns or not reach:
        return filled
    # The top bits of a float are its logarithm: 255 here is 6 cm, and 0 is 4 km or the sky.
    nearness = cv2.subtract(
        255.0, cv2.convertScaleAbs(np.minimum(depth_m, 1e4).view(np.int32), alpha=2**-19, beta=-123 * 16)
    )  # type: ignore[call-overload]
    fillable = np.array([name not in _NEVER_FILLED for name in classes] + [False] * (256 - len(classes)), np.uint8)
    is_fillable = cv2.LUT(labels, fillable).view(bool)
    for crown in crowns:
        closed = _closed(nearness * (labels == crown), reach)
        is_gap = (closed > nearness) & is_fillable
        cv2.copyTo(np.full_like(labels, crown), is_gap.view(np.uint8), filled)
    return filled


def _closed(image: Array, reach: int) -> Array:
    """Closing with an octagon, made of a square and a diamond: nearly a disc, and far quicker."""
    diamond = reach // 2
    square = np.ones((2 * (reach - diamond) + 1,) * 2, np.uint8)
    cross = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))
    for step in (cv2.dilate, cv2.erode):
        image = step(step(image, square), cross, iterations=diamond)
    return image
