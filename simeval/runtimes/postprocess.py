"""From a network's output to a mask of class indices."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from .imaging import resize
from .pipeline import ModelError


@dataclass(frozen=True)
class OutputFormat:
    """`name` picks one of several outputs. With a `threshold`, the output is one channel: the second class's score.

    `thresholds` pairs a class's index with the score above which it wins a pixel, whatever the other classes score.
    """

    class_count: int
    name: str | None = None
    threshold: float | None = None
    thresholds: tuple[tuple[int, float], ...] = ()


def mask_from_output(output: np.ndarray, form: OutputFormat, size: tuple[int, int]) -> np.ndarray:
    """HxW uint8 at `size` (width, height), from scores or class ids at any resolution, channels first or last."""
    if output.dtype.kind in "iub":
        return _resize_ids(_planes(output, 1)[0], form.class_count, size)
    planes = _planes(output, form.class_count if form.threshold is None else 1)
    planes = np.ascontiguousarray(planes, dtype=np.float32)
    if not np.isfinite(planes).all():
        raise ModelError("its output holds NaN or infinity")
    if form.threshold is not None:
        return (resize(planes[0], size) > form.threshold).view(np.uint8)
    return _by_thresholds(planes, dict(form.thresholds), size) if form.thresholds else resize_and_argmax(planes, size)


def _by_thresholds(planes: np.ndarray, thresholds: dict[int, float], size: tuple[int, int]) -> np.ndarray:
    """The best class that is above its threshold; or else the best of those that have none."""
    rest = np.array([index for index in range(len(planes)) if index not in thresholds], np.uint8)
    mask = rest[resize_and_argmax(planes[rest], size)] if len(rest) > 1 else np.full(size[::-1], rest[0])
    best = np.full(mask.shape, -np.inf, np.float32)
    for index, threshold in thresholds.items():
        plane = resize(planes[index], size)
        wins = (plane > threshold) & (plane > best)
        mask[wins], best[wins] = index, plane[wins]
    return mask


def resize_and_argmax(planes: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """The first best of CxHxW float32 scores at each pixel, after bilinear resizing.

    It keeps a running best, a plane at a time, which is several times as fast as NumPy's argmax over a resized stack.
    """
    best = resize(planes[0], size)
    mask = np.zeros(best.shape, np.uint8)
    plane, wins = np.empty_like(best), np.empty_like(mask)
    for index in range(1, len(planes)):
        resize(planes[index], size, out=plane)
        np.greater(plane, best, out=wins.view(bool))
        np.maximum(best, plane, out=best)
        # Indices only rise, so the greatest index that has won is the latest winner.
        np.maximum(mask, np.multiply(wins, np.uint8(index), out=wins), out=mask)
    return mask


def _resize_ids(ids: np.ndarray, class_count: int, size: tuple[int, int]) -> np.ndarray:
    if ids.min() < 0 or ids.max() >= class_count:
        raise ModelError(f"its output holds ids from {ids.min()} to {ids.max()}, but it has {class_count} classes")
    return resize(ids.astype(np.uint8), size, "nearest-exact")


def _planes(output: np.ndarray, count: int) -> np.ndarray:
    """The output as `count`xHxW."""
    planes = output[0] if output.ndim == 4 and len(output) == 1 else output
    planes = planes[np.newaxis] if planes.ndim == 2 and count == 1 else planes
    if planes.ndim == 3 and planes.size and planes.shape[0] == count:
        return planes
    if planes.ndim == 3 and planes.size and planes.shape[2] == count:
        return planes.transpose(2, 0, 1)
    raise ModelError(f"its output has the shape {list(output.shape)}, not [1, {count}, height, width]")
