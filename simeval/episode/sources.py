"""Where an episode's labelled frames come from."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar, Literal, NamedTuple

import numpy as np

from simeval.datasets.dataset import Dataset, Sample
from simeval.seeding import digest
from simeval.suites.scenario import Scenario, Scenes

if TYPE_CHECKING:
    from simeval.shot import Shot

# Models are fitted on scenes from this seed up, and suites score on those below it.
FIRST_TRAINING_SEED = 1_000_000_000
_IMAGES_AN_EPISODE = 8


class LabelledFrame(NamedTuple):
    """`domain` indexes the scenario's domains. `image` is HxWx3 RGB uint8, and `labels` HxW uint8."""

    domain: int
    caption: str
    image: np.ndarray
    labels: np.ndarray


@dataclass(frozen=True)
class SceneEpisode:
    shots: tuple["Shot", ...]
    seed: int
    frame_count: int
    every_s: float
    blame: ClassVar[Literal["simulator"]] = "simulator"

    def views(self) -> list[str]:
        """For each domain, a hash of all that affects its frames and labels."""
        return [digest(shot.fingerprint, self.seed, self.frame_count, self.every_s) for shot in self.shots]

    def frames(self, domains: Sequence[int]) -> Iterator[LabelledFrame]:
        from simeval.simulation import stream  # the engines load only in processes that render

        shots = [self.shots[domain] for domain in domains]
        for index, frame in stream(shots, self.seed, self.frame_count, self.every_s):
            yield LabelledFrame(domains[index], f"seed {self.seed}, frame {frame.index}", frame.image, frame.labels)


@dataclass(frozen=True)
class DataEpisode:
    samples: tuple[Sample, ...]
    fingerprint: str
    blame: ClassVar[Literal["data"]] = "data"

    @property
    def frame_count(self) -> int:
        return len(self.samples)

    def views(self) -> list[str]:
        return [self.fingerprint]

    def frames(self, domains: Sequence[int]) -> Iterator[LabelledFrame]:
        for sample in self.samples:
            yield LabelledFrame(0, _caption(sample), *sample.read())


Episode = SceneEpisode | DataEpisode


def scene_seeds(seed: int, count: int) -> list[int]:
    """The scenes that a run's seed stands for: 0, 1, 2... for seed 0, and far from those for any other."""
    return [(seed * 1_000_003 + index) % FIRST_TRAINING_SEED for index in range(count)]


def episodes_of(scenario: Scenario, seed: int, training: bool = False) -> Sequence[Episode]:
    if isinstance(scenario.source, Scenes):
        scenes, offset = scenario.source, FIRST_TRAINING_SEED if training else 0
        seeds = scene_seeds(seed, scenes.count)
        return [SceneEpisode(scenes.shots, offset + each, scenes.frames, scenes.every_s) for each in seeds]
    return _stretches(scenario.source)


def _stretches(dataset: Dataset) -> list[DataEpisode]:
    def episode(start: int) -> DataEpisode:
        samples = dataset.samples[start : start + _IMAGES_AN_EPISODE]
        return DataEpisode(samples, digest([(_caption(each), each.fingerprint()) for each in samples], dataset.classes))

    with ThreadPoolExecutor() as threads:  # hashing lets go of the interpreter's lock
        return list(threads.map(episode, range(0, len(dataset.samples), _IMAGES_AN_EPISODE)))


def _caption(sample: Sample) -> str:
    return f"{sample.image.parent.name}/{sample.image.name}"
