"""This module fits a world to a site in rounds, and measures how far apart the two still are."""

from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from simeval.core.geometry import Array
from simeval.core.seeding import Rng, random_stream
from simeval.evaluation.runner.workers import Workers
from simeval.evaluation.suites.source import FIRST_TRAINING_SEED
from simeval.tools.match.distribution import Distribution, Draw, Round, values_of
from simeval.tools.match.features import Features, image_features
from simeval.tools.match.parameters import Parameter
from simeval.tools.match.site_photographs import SitePhotographs
from simeval.tools.match.trials import SceneTrial, TrialFrame
from simeval.tools.match.world_file import Tables, tables_of

VIEWS_PER_SCENE = 3
COMPARED_SCENES = 16
_ROUNDS_REMEMBERED = 3
# The last rounds take shorter steps, so that the result depends less on their own few scenes.
_SETTLING_FROM = 0.7
_SETTLING_PACE = 0.5
_FIRST_SEED = 2 * FIRST_TRAINING_SEED  # no suite scores these scenes, and no recipe trains on them
_SEEDS_PER_FIT = 1_000_000


class Comparison(NamedTuple):
    """A comparison holds rendered images of a world, and the `distances` from each photograph to each of them.

    `between_scenes` is the mean distance from a rendered image to the nearest of another scene.
    """

    images: list[Array]
    distances: Array
    between_scenes: float

    @property
    def distance(self) -> float:
        """Return the mean distance from a photograph to its nearest image."""
        return float(self.distances.min(1).mean())

    def nearest(self, photographs: Array) -> list[Array]:
        """Return an image that is near to each of these photographs, and none of them twice."""
        return [self.images[index] for index in linear_sum_assignment(self.distances[photographs])[1]]


@dataclass
class Fitter:
    """A fitter renders trials of one world for one site. `advance` is called once for each scene."""

    world: str
    allow_code: bool
    site: SitePhotographs
    weights: Path
    seed: int
    workers: Workers
    advance: Callable[[int], None]

    def __post_init__(self) -> None:
        self._photographs: list[Features] = self.workers.call(partial(_features_of, self.site.images, self.weights))
        self._scenes_used = 0
        self._scales: list[float] = []

    def fit(self, parameters: Sequence[Parameter], rounds: int, scenes_per_round: int) -> Distribution:
        """Return the distribution of the parameters under which rendered frames look most like the photographs."""
        distribution = Distribution(parameters)
        rng = random_stream(self.seed, "match")
        remembered: deque[Round] = deque(maxlen=_ROUNDS_REMEMBERED)
        for number in range(rounds):
            scenes = [_sample_views(distribution, rng) for _ in range(scenes_per_round)]
            numbers = self._scenes_used + np.arange(scenes_per_round).repeat(VIEWS_PER_SCENE)
            frames = self._render([[tables_of(values_of(draw)) for draw in draws] for draws in scenes])
            features = [frame.features for frame in frames]
            self._scales = self._scales or _scales_of(features)
            remembered.append(Round([draw for draws in scenes for draw in draws], numbers, self._rows(features)))
            is_settling = number >= _SETTLING_FROM * rounds
            distribution.update(remembered, self._rows(self._photographs), _SETTLING_PACE if is_settling else 1)
        return distribution

    def compare(self, tables: Tables) -> Comparison:
        """Compare the photographs with fresh scenes of the world under these tables. Call `fit` first."""
        frames = self._render([[tables] * VIEWS_PER_SCENE] * COMPARED_SCENES, keeps_images=True)
        rendered = self._rows([frame.features for frame in frames])
        to_rendered = cdist(self._rows(self._photographs), rendered)
        among_rendered = cdist(rendered, rendered)
        scenes = np.arange(COMPARED_SCENES).repeat(VIEWS_PER_SCENE)
        among_rendered[scenes[:, None] == scenes] = np.inf
        images = [frame.image for frame in frames if frame.image is not None]
        return Comparison(images, to_rendered, float(among_rendered.min(1).mean()))

    def _render(self, scenes: Sequence[Sequence[Tables]], keeps_images: bool = False) -> list[TrialFrame]:
        """Return the frames of new scenes in order, each with these views."""
        first_seed = _FIRST_SEED + self.seed * _SEEDS_PER_FIT + self._scenes_used
        self._scenes_used += len(scenes)
        trials = deque(
            SceneTrial(self.world, self.allow_code, seed, tuple(views), self.site.size, self.weights, keeps_images)
            for seed, views in enumerate(scenes, first_seed)
        )
        by_seed = {}
        for trial, future in self.workers.run(trials):
            by_seed[trial.seed] = future.result()
            self.advance(1)
        return [frame for seed in sorted(by_seed) for frame in by_seed[seed]]

    def _rows(self, images: Sequence[Features]) -> Array:
        """Return a row for each image, in which each kind of feature varies as much as it did in the first round."""
        kinds = zip(*images, strict=True)
        return np.hstack([np.array(kind) / scale for kind, scale in zip(kinds, self._scales, strict=True)])


def _features_of(images: Sequence[Array], weights: Path) -> list[Features]:
    return [image_features(image, weights) for image in images]


def _scales_of(images: Sequence[Features]) -> list[float]:
    return [float(np.sqrt(np.var(kind, axis=0).sum())) for kind in zip(*images, strict=True)]


def _sample_views(distribution: Distribution, rng: Rng) -> list[Draw]:
    """Return a draw for each view of one scene. They share all that a scene is built from."""
    draws = [distribution.sample(rng) for _ in range(VIEWS_PER_SCENE)]
    shared = {each: place for each, place in draws[0].items() if each.table in ("settings", "turf")}
    return [draw | shared for draw in draws]
