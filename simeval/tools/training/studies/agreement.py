"""This module measures how well rendered values agree with real ones, with intervals that hold out whole families."""

from collections.abc import Callable, Sequence
from itertools import permutations
from typing import NamedTuple

import numpy as np
from scipy import stats

from simeval.evaluation.metrics.intervals import TAIL, Interval

_MIN_FAMILIES = 3
_MAX_CORRELATION = 0.999  # Fisher's transform of 1 is infinite


class Pair(NamedTuple):
    """A pair holds one model's value under one domain, in a world and on photographs."""

    model: str
    family: str
    domain: str
    rendered: float
    real: float


class Estimate(NamedTuple):
    """An estimate is a value with its 95% interval. Either is None where it is not defined."""

    value: float | None
    interval: Interval | None


class Misranking(NamedTuple):
    """Under one domain, photographs put the model `higher` above `lower` by `gap`, and the world does not."""

    domain: str
    higher: str
    lower: str
    gap: float


def rank_correlation(pairs: Sequence[Pair]) -> Estimate:
    """Return Spearman's correlation between the rendered and the real values."""
    value = _spearman(pairs)
    interval = _jackknife(pairs, _fisher_spearman)
    if value is None or interval is None:
        return Estimate(value, None)
    low, high = np.tanh(interval).tolist()
    return Estimate(value, (min(low, value), max(high, value)))


def mean_error(pairs: Sequence[Pair]) -> Estimate:
    """Return the mean absolute difference between the rendered and the real values."""
    interval = _jackknife(pairs, _mean_error)
    return Estimate(_mean_error(pairs), (max(interval[0], 0), interval[1]) if interval else None)


def bias(pairs: Sequence[Pair]) -> float:
    """Return the mean of the rendered values minus the real ones."""
    return float(np.mean([each.rendered - each.real for each in pairs]))


def worst_misranking(pairs: Sequence[Pair]) -> Misranking | None:
    """Return the two models that photographs set farthest apart, of those that the world does not put in that order."""
    misrankings = [
        Misranking(first.domain, first.model, second.model, first.real - second.real)
        for first, second in permutations(pairs, 2)
        if first.domain == second.domain and first.real > second.real and first.rendered <= second.rendered
    ]
    return max(misrankings, key=lambda each: each.gap, default=None)


def worst_gap(pairs: Sequence[Pair]) -> Estimate:
    """Return the gap of the worst misranking, and its range as each family in turn is held out."""
    gaps = [_worst_gap(rest) for rest in _without_each_family(pairs)]
    return Estimate(_worst_gap(pairs), (min(gaps), max(gaps)) if len(gaps) >= _MIN_FAMILIES else None)


def _worst_gap(pairs: Sequence[Pair]) -> float:
    worst = worst_misranking(pairs)
    return worst.gap if worst else 0.0


def _spearman(pairs: Sequence[Pair]) -> float | None:
    rendered, real = [each.rendered for each in pairs], [each.real for each in pairs]
    if len(set(rendered)) < 2 or len(set(real)) < 2:
        return None
    return float(stats.spearmanr(rendered, real).statistic)


def _fisher_spearman(pairs: Sequence[Pair]) -> float | None:
    value = _spearman(pairs)
    return None if value is None else float(np.arctanh(np.clip(value, -_MAX_CORRELATION, _MAX_CORRELATION)))


def _mean_error(pairs: Sequence[Pair]) -> float:
    return float(np.mean([abs(each.rendered - each.real) for each in pairs]))


def _without_each_family(pairs: Sequence[Pair]) -> list[list[Pair]]:
    families = dict.fromkeys(each.family for each in pairs)
    return [[each for each in pairs if each.family != family] for family in families]


def _jackknife(pairs: Sequence[Pair], statistic: Callable[[Sequence[Pair]], float | None]) -> Interval | None:
    """Return a statistic's interval, from how it changes as each family in turn is held out."""
    samples = _without_each_family(pairs)
    if len(samples) < _MIN_FAMILIES:
        return None
    values = np.array([statistic(each) for each in (pairs, *samples)], float)
    if np.isnan(values).any():
        return None
    whole, held_out = values[0], values[1:]
    freedom = len(held_out) - 1
    half_width = stats.t.ppf(1 - TAIL, freedom) * np.sqrt(freedom * held_out.var())
    return float(whole - half_width), float(whole + half_width)
