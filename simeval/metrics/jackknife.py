"""Intervals for pooled scores. Frames of a scene are alike, so whole scenes are left out, one at a time."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from simeval.metrics.intervals import TAIL, Interval
from simeval.metrics.matching import Matching


@dataclass(frozen=True, eq=False)
class Jackknifed:
    """A figure, and the same without each scene in turn. Subtracting two of the same scenes pairs them."""

    value: float
    replicates: np.ndarray

    def __sub__(self, other: "Jackknifed") -> "Jackknifed":
        return Jackknifed(self.value - other.value, self.replicates - other.replicates)

    @property
    def error(self) -> float | None:
        """The standard error. There is none if the figure rests on one scene."""
        count = len(self.replicates)
        return (
            math.sqrt((count - 1) * self.replicates.var()) if count > 1 and np.isfinite(self.replicates).all() else None
        )

    def interval(self, least: float = 0.0, most: float = 1.0) -> Interval | None:
        """Student's, at 95%."""
        if (error := self.error) is None:
            return None
        half = float(special.stdtrit(len(self.replicates) - 1, 1 - TAIL)) * error
        return max(least, self.value - half), min(most, self.value + half)

    def chance_if_zero(self) -> float | None:
        """That of a figure as low as this, were the true one zero."""
        if (error := self.error) is None:
            return None
        return float(special.stdtr(len(self.replicates) - 1, self.value / error) if error else self.value >= 0)


def jackknife_iou(scenes: Sequence[np.ndarray], matching: Matching, name: str | None = None) -> Jackknifed | None:
    """The mIoU, or the IoU of the class `name`, from each scene's raw counts. None where that is undefined."""
    if not len(scenes) or not matching.classes or (name and name not in matching.classes):
        return None
    merged = matching.merge(np.asarray(scenes))
    right = merged.diagonal(axis1=1, axis2=2)
    union = merged.sum(axis=2) + merged[:, :, :-1].sum(axis=1) - right
    chosen = [matching.classes.index(name)] if name else slice(None)
    # The first row has every scene, and each other lacks one.
    right, union = (each.sum(0) - np.pad(each, ((1, 0), (0, 0))) for each in (right[:, chosen], union[:, chosen]))
    defined = np.count_nonzero(union, axis=1)
    means = np.where(defined, (right / np.maximum(union, 1)).sum(axis=1) / np.maximum(defined, 1), np.nan)
    return Jackknifed(float(means[0]), means[1:]) if defined[0] else None
