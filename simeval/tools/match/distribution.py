"""This module holds the distribution of a world's parameters, and moves it toward a site.

It is a form of expectation maximisation. A ridge regression learns, from frames that were rendered with known
parameters, to estimate those from an image's features. The distribution then shifts and narrows until the regression
gives the same mean and spread on rendered frames as on the photographs.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.kernel_ridge import KernelRidge
from sklearn.model_selection import GroupKFold, cross_val_predict

from simeval.core.geometry import Array
from simeval.core.seeding import Rng
from simeval.tools.match.parameters import Choice, Number, Parameter

_FIRST_SPREAD = 0.28  # as a fraction of a number's span; that of an even distribution
_MIN_SPREAD = 0.05
_MAX_NARROWING = 0.7  # of the spread, in one round
_MAX_STEP = 1.2  # in spreads
_MAX_GAIN = 2.5
_MIN_PROBABILITY = 0.04  # so that an option can come back once other parameters have moved
_RIDGE = 0.03  # times the features' total variance and the root of the number of frames
_FOLDS = 5
_MIN_EXPLAINED = 0.1  # of a parameter's variance, for the features to say anything about it
_CLEARLY_EXPLAINED = 0.3

# A draw holds each number's position along its span, and the index of each choice's option.
Draw = dict[Parameter, float]


@dataclass(frozen=True)
class Round:
    """A round holds rendered frames: the draw of each, the number of its scene, and its row of features."""

    draws: list[Draw]
    scenes: Array
    features: Array


@dataclass(frozen=True)
class _Estimates:
    """These are one parameter's true and estimated values in rendered frames, and its estimates in the photographs.

    A number has one column, and a choice one for each option. Each rendered frame is estimated without its own scene.
    """

    true: Array
    rendered: Array
    photographs: Array

    @property
    def explained(self) -> float:
        """Return the fraction of the parameter's variance that the estimates explain."""
        true, rendered = self.true - self.true.mean(0), self.rendered - self.rendered.mean(0)
        covariance = max(float((true * rendered).sum()), 0)
        return covariance**2 / max(float((true**2).sum() * (rendered**2).sum()), 1e-12)

    @property
    def shift(self) -> Array:
        """Return how far the parameter should move. The regression sees only a part of any change, so it is raised."""
        gain = min(1 / max(self.explained, 1e-6), _MAX_GAIN)
        trust = min(self.explained / (2 * _MIN_EXPLAINED), 1)
        return gain * trust * (self.photographs.mean(0) - self.rendered.mean(0))


class Distribution:
    """A distribution is normal for each number, and has a probability for each option of a choice."""

    def __init__(self, parameters: Sequence[Parameter]) -> None:
        self.parameters = parameters
        self.centres = {each: 0.5 for each in parameters if isinstance(each, Number)}
        self.spreads = dict.fromkeys(self.centres, _FIRST_SPREAD)
        self.probabilities = {
            each: np.full(len(each.options), 1 / len(each.options)) for each in parameters if isinstance(each, Choice)
        }
        self._explained: dict[Parameter, list[float]] = {each: [] for each in parameters}  # in each round

    @property
    def seen(self) -> set[Parameter]:
        """Return the parameters that the features have said something about, on average or clearly in one round."""
        return {
            parameter
            for parameter, explained in self._explained.items()
            if np.mean(explained) >= _MIN_EXPLAINED or max(explained) >= _CLEARLY_EXPLAINED
        }

    def sample(self, rng: Rng) -> Draw:
        """Return a random draw of all parameters."""
        draw: Draw = {}
        for number, centre in self.centres.items():
            draw[number] = float(np.clip(rng.normal(centre, self.spreads[number]), 0, 1))
        for choice, probabilities in self.probabilities.items():
            draw[choice] = int(rng.choice(len(probabilities), p=probabilities))
        return draw

    def update(self, rounds: Sequence[Round], photographs: Array, pace: float = 1.0) -> None:
        """Move toward the photographs' features, by the fraction `pace` of a whole step.

        The last of `rounds` must have been drawn from this distribution.
        """
        for parameter, estimates in _estimate(self.parameters, rounds, photographs).items():
            self._explained[parameter].append(estimates.explained)
            if isinstance(parameter, Number):
                self._update_number(parameter, estimates, pace)
            else:
                moved = np.maximum(self.probabilities[parameter] + pace * estimates.shift, _MIN_PROBABILITY)
                self.probabilities[parameter] = moved / moved.sum()

    def _update_number(self, number: Number, estimates: _Estimates, pace: float) -> None:
        spread = self.spreads[number]
        step = pace * np.clip(estimates.shift.item(), -_MAX_STEP * spread, _MAX_STEP * spread)
        self.centres[number] = float(np.clip(self.centres[number] + step, 0, 1))
        variance = spread**2 + estimates.photographs.var() - estimates.rendered.var()
        narrowest = max(_MAX_NARROWING * spread, _MIN_SPREAD)
        self.spreads[number] = float(np.sqrt(np.clip(variance, narrowest**2, _FIRST_SPREAD**2)))


def values_of(draw: Mapping[Parameter, float]) -> dict[Parameter, Any]:
    """Return a draw's values as a world file would give them."""
    return {
        each: each.value(place) if isinstance(each, Number) else each.options[int(place)]
        for each, place in draw.items()
    }


def _estimate(
    parameters: Sequence[Parameter], rounds: Sequence[Round], photographs: Array
) -> dict[Parameter, _Estimates]:
    """Fit the regression to all these rounds, and return its estimates for the last one and for the photographs."""
    draws = [draw for each in rounds for draw in each.draws]
    columns = [_columns(parameter, [draw[parameter] for draw in draws]) for parameter in parameters]
    targets = np.hstack(columns)
    targets -= targets.mean(0)
    features = np.vstack([each.features for each in rounds])
    mean = features.mean(0)
    features = features - mean
    regression = KernelRidge(alpha=_RIDGE * features.var(0).sum() * np.sqrt(len(features)))
    scenes = np.concatenate([each.scenes for each in rounds])
    rendered = cross_val_predict(regression, features, targets, groups=scenes, cv=GroupKFold(_FOLDS))
    real = regression.fit(features, targets).predict(photographs - mean)
    latest = slice(-len(rounds[-1].draws), None)
    ends = np.cumsum([each.shape[1] for each in columns])[:-1]
    parts = (np.split(each, ends, axis=1) for each in (targets[latest], rendered[latest], real))
    return dict(zip(parameters, map(_Estimates, *parts), strict=True))


def _columns(parameter: Parameter, places: list[float]) -> Array:
    if isinstance(parameter, Number):
        return np.array(places, float)[:, None]
    return np.eye(len(parameter.options))[np.array(places, int)]
