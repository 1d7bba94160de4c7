"""Finding the ball: a robot goes for the largest ball in its mask, so that one is scored."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from statistics import fmean, median
from typing import NamedTuple

import numpy as np

from simeval.labels import VOID
from simeval.metrics.objects import DISTANCES_M, Band, bands_from
from simeval.metrics.scores import BALL
from simeval.runtimes.blobs import Ball, find_balls

_LEAST_TOLERANCE_PX = 4
HIDDEN_SHARES = (0.15, 0.5, 1.0)


class Sighting(NamedTuple):
    """One frame: the model's ball, the true ball nearest to it (or the largest), and the share of pixels looked at.

    In a world it also has the ball's distance, and the share of it that is in view.
    """

    true: Ball | None
    predicted: Ball | None
    effort: float = 1.0
    distance_m: float | None = None
    shown: float | None = None

    @property
    def is_found(self) -> bool:
        """The predicted centre lies within the true radius. Any other predicted ball is false."""
        true, predicted = self.true, self.predicted
        return bool(true and predicted and _distance_px(true, predicted) <= max(true.radius_px, _LEAST_TOLERANCE_PX))


@dataclass(frozen=True)
class BallScores:
    """`detection_rate` is over the frames with a ball, and `false_rate` over all. Errors are medians."""

    frames_with_ball: int
    detection_rate: float | None
    false_rate: float
    centre_error_px: float | None
    radius_error_px: float | None
    effort: float
    false_rate_without_ball: float | None = None
    by_distance: list[Band] = field(default_factory=list)
    by_hidden_share: list[Band] = field(default_factory=list)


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
    if not sightings:
        return None
    found = [
        (_distance_px(each.true, each.predicted), abs(each.predicted.radius_px - each.true.radius_px))
        for each in sightings
        if each.true and each.predicted and each.is_found
    ]
    empty = [each.predicted is not None for each in sightings if not each.true]
    placed = [(each.distance_m, 1 - each.shown, each.is_found) for each in sightings if each.true and each.shown]
    distances_m, hidden, are_found = np.reshape(np.array(placed, float), (-1, 3)).T
    shown = sum(each.true is not None for each in sightings)
    return BallScores(
        frames_with_ball=shown,
        detection_rate=len(found) / shown if shown else None,
        false_rate=(sum(each.predicted is not None for each in sightings) - len(found)) / len(sightings),
        centre_error_px=median(centre for centre, _ in found) if found else None,
        radius_error_px=median(radius for _, radius in found) if found else None,
        effort=fmean(each.effort for each in sightings),
        false_rate_without_ball=fmean(empty) if empty else None,
        by_distance=bands_from(_tallies(distances_m, DISTANCES_M, are_found)),
        by_hidden_share=bands_from(_tallies(hidden, HIDDEN_SHARES[:-1], are_found), HIDDEN_SHARES),
    )


def _tallies(values: np.ndarray, ends: Sequence[float], are_found: np.ndarray) -> list[tuple[int, int]]:
    bands = np.searchsorted(ends, values)
    return [(int(np.sum(bands == band)), int(are_found[bands == band].sum())) for band in range(len(ends) + 1)]


def _distance_px(one: Ball, other: Ball) -> float:
    return math.dist(one[:2], other[:2])
