"""Resizing and connected components in NumPy alone. They match OpenCV's to within rounding."""

from __future__ import annotations

import math
from functools import lru_cache

import numpy as np

_CUBIC_SHARPNESS = -0.75


def resize(image: np.ndarray, size: tuple[int, int], method: str) -> np.ndarray:
    """HxW or HxWxC, uint8 or float32, to `size` (width, height)."""
    if method == "area" and (size[0] > image.shape[1] or size[1] > image.shape[0]):
        method = "area-up"
    resized = image
    for axis, length in ((1, size[0]), (0, size[1])):
        if length == image.shape[axis]:
            continue
        indices, weights = _taps(image.shape[axis], length, method)
        if method.startswith("nearest"):
            resized = resized.take(indices[0], axis)
        else:
            weights = weights.reshape(weights.shape + (1,) * (image.ndim - 1 - axis))
            total = resized.take(indices[0], axis) * weights[0]
            for index, weight in zip(indices[1:], weights[1:]):
                total += resized.take(index, axis) * weight
            resized = total
    if resized.dtype != image.dtype:
        resized = np.floor(resized + 0.5).clip(0, 255)
    return resized.astype(image.dtype, copy=resized is image)


@lru_cache(64)
def _taps(source: int, length: int, method: str) -> tuple[np.ndarray, np.ndarray]:
    """Along one axis, the pixels that each new one draws on, and their weights: both taps x `length`."""
    at, scale = np.arange(length), 1 / (length / source)
    if method == "nearest":
        first, weights = np.floor(at * scale), np.ones((1, length))
    elif method == "nearest-exact":
        first, weights = np.floor((at + 0.5) * scale), np.ones((1, length))
    elif method == "area":
        first = np.floor(at * scale)
        edges = np.clip(first + np.arange(math.ceil(scale) + 2)[:, np.newaxis], at * scale, (at + 1) * scale)
        weights = np.diff(edges, axis=0) / scale
    elif method == "area-up":
        first = np.floor(at * scale)
        part = np.maximum(at + 1 - (first + 1) * (length / source), 0).astype(np.float32) % 1
        weights = np.array([1 - part, part])
    else:
        centre, reach = (at + 0.5) * scale - 0.5, 2 if method == "cubic" else 1
        first = np.floor(centre) - reach + 1
        away = np.abs(first + np.arange(2 * reach)[:, np.newaxis] - centre)
        weights = _cubic(away) if method == "cubic" else 1 - away
    indices = first.astype(np.intp) + np.arange(len(weights))[:, np.newaxis]
    return indices.clip(0, source - 1), weights.astype(np.float32)


def _cubic(away: np.ndarray) -> np.ndarray:
    near = ((_CUBIC_SHARPNESS + 2) * away - _CUBIC_SHARPNESS - 3) * away**2 + 1
    return np.where(away <= 1, near, _CUBIC_SHARPNESS * (away - 1) * (away - 2) ** 2)


def components(mask: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The area and the centroid (x, y) of each 8-connected component, by joining the runs of neighbouring rows."""
    stride = mask.shape[1] + 2
    edges = np.flatnonzero(np.diff(np.pad(mask, ((0, 0), (1, 1))).ravel()))
    starts, ends = edges[::2], edges[1::2]
    # The runs that each one touches in the row above.
    firsts, lasts = np.searchsorted(ends, starts - stride), np.searchsorted(starts, ends - stride, side="right")
    parents = list(range(len(starts)))

    def root(run: int) -> int:
        while parents[run] != run:
            parents[run] = parents[parents[run]]
            run = parents[run]
        return run

    for run, (first, last) in enumerate(zip(firsts.tolist(), lasts.tolist())):
        for above in range(first, last):
            earlier, later = sorted((root(run), root(above)))
            parents[later] = earlier
    _, owners = np.unique([root(run) for run in range(len(starts))], return_inverse=True)
    lengths = ends - starts
    rows, lefts = np.divmod(starts, stride)
    areas = np.bincount(owners, lengths)
    sums = [np.bincount(owners, lengths * middle) for middle in (lefts + (lengths - 1) / 2, rows.astype(float))]
    return areas.astype(int), np.transpose(sums) / areas[:, np.newaxis]
