"""Boundary IoU (Cheng et al., 2021): IoU over the pixels of each class that lie near its edge."""

import math

import cv2
import numpy as np

from simeval.labels import VOID
from simeval.metrics.counts import confusion

_WIDTH_OF_DIAGONAL, _LEAST_SIDE = 0.02, 240


def boundary_counts(truth: np.ndarray, prediction: np.ndarray, class_count: int) -> np.ndarray:
    """(2, C) int64 intersections and unions, from HxW uint8 masks of the same classes. `class_count` is none of them.

    Large masks are read at every few pixels. The image's own border is no edge.
    """
    step = max(1, min(truth.shape) // _LEAST_SIDE)
    truth, prediction = (np.ascontiguousarray(each[::step, ::step]) for each in (truth, prediction))
    prediction = np.where(truth == VOID, truth, prediction)
    square = np.ones((2 * max(1, round(_WIDTH_OF_DIAGONAL * math.hypot(*truth.shape))) + 1,) * 2, np.uint8)
    edges = [
        np.where(cv2.morphologyEx(each, cv2.MORPH_GRADIENT, square) > 0, each, np.uint8(class_count))
        for each in (truth, prediction)
    ]
    counts = confusion(edges[0], edges[1], class_count + 1, class_count + 1)
    both = counts.diagonal()
    return np.array([both, counts.sum(0) + counts.sum(1) - both])[:, :class_count]
