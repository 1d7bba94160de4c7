"""Finding the ball: a robot goes for the largest ball in its mask, so that one is scored."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean, median
from typing import NamedTuple

import numpy as np

from simeval.labels import VOID
from simeval.metrics.scores import BALL
from simeval.runtimes.blobs import Ball, find_balls

_LEAST_TOLERANCE_PX = 4


class Sighting(NamedTuple):
    """One frame: the model's ball, the true ball nearest to it (or the largest), and the share of pixels looked at."""

    true: Ball | None
    predicted: Ball | None
    effort: float = 1.0


@dataclass(frozen=True)
class BallScores:
    """`detection_rate` is over the frames with a ball, and `false_rate` over all. Errors are medians."""

    frames_with_ball: int
    detection_rate: float | None
    false_rate: float
    centre_error_px: float | None
    radius_error_px: float | None
    effort: float


def sighting(
    labels: np.ndarray, true_classes: Sequence[str], mask: np.ndarray, classes: Sequence[str], effort: float = 1.0
) -> Sighting:
    """From HxW uint8 labels and mask, each with its classes. What is predicted over void is not counted."""
    is_ball = np.logical_or.reduce([mask == index for index, name in enumerate(classes) if name == BALL])
    predicted = next(iter(find_balls(is_ball & (labels != VOID))), None)
    balls = find_balls(labels == true_classes.index(BALL))
    true = min(balls, key=lambda ball: _distance_px(ball, predicted) - ball.radius_px if predicted else 0, default=None)
    return Sighting(true, predicted, effort)


def ball_scores(sightings: Sequence[Sighting]) -> BallScores | None:
    """A ball is found if the predicted centre lies within the true radius. Any other predicted ball is false."""
    if not sightings:
        return None
    found = [
        (_distance_px(true, predicted), abs(predicted.radius_px - true.radius_px))
        for true, predicted, _ in sightings
        if true and predicted and _distance_px(true, predicted) <= max(true.radius_px, _LEAST_TOLERANCE_PX)
    ]
    shown = sum(each.true is not None for each in sightings)
    return BallScores(
        frames_with_ball=shown,
        detection_rate=len(found) / shown if shown else None,
        false_rate=(sum(each.predicted is not None for each in sightings) - len(found)) / len(sightings),
        centre_error_px=median(centre for centre, _ in found) if found else None,
        radius_error_px=median(radius for _, radius in found) if found else None,
        effort=fmean(each.effort for each in sightings),
    )


def _distance_px(one: Ball, other: Ball) -> float:
    return math.dist(one[:2], other[:2])
