"""IoU and accuracy, from pooled counts."""

from collections.abc import Iterable
from dataclasses import dataclass
from statistics import fmean

import numpy as np

from simeval.metrics.matching import Matching

BALL = "ball"


@dataclass(frozen=True)
class Scores:
    """None is undefined: the IoU of a class that is in neither truth nor prediction, or a mean over no classes."""

    iou: dict[str, float | None]
    miou: float | None
    macc: float | None
    aacc: float | None


def scores_from(counts: np.ndarray, matching: Matching) -> Scores:
    """Scores from raw int64 counts of true by predicted classes, summed over all frames."""
    merged = matching.merge(counts)
    right, true, predicted = merged.diagonal(), merged.sum(axis=1), merged[:, :-1].sum(axis=0)
    iou = list(map(_ratio, right, true + predicted - right))
    return Scores(
        iou=dict(zip(matching.classes, iou, strict=True)),
        miou=_mean(iou),
        macc=_mean(map(_ratio, right, true)),
        aacc=_ratio(right.sum(), true.sum()),
    )


def _ratio(part: np.integer, whole: np.integer) -> float | None:
    return int(part) / int(whole) if whole else None


def _mean(values: Iterable[float | None]) -> float | None:
    defined = [value for value in values if value is not None]
    return fmean(defined) if defined else None
