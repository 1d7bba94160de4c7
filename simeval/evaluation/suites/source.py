"""This module defines the interface to a scenario's frames, whether they come from a world, a data set or footage."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, ClassVar, NamedTuple, Self

import numpy as np

from simeval.datasets.dataset import Sample
from simeval.errors import Origin
from simeval.evaluation.metrics.metric import ScenarioKind
from simeval.evaluation.records.record import FaultSource
from simeval.sim.domain import Domain
from simeval.worlds.scene import VisibleObject

if TYPE_CHECKING:
    from simeval.sim.render_config import RenderConfig

# Models are fitted on scenes from this seed up, and suites score on those below it.
FIRST_TRAINING_SEED = 1_000_000_000
MAX_KEPT_FRAMES = 4  # of one episode, as pictures of one model's errors under one domain

# For each domain: pairs of a frame's number and an age in seconds, at which the labels are wanted again.
Ages = Mapping[int, Collection[tuple[int, float]]]


class LabelledFrame(NamedTuple):
    """A frame holds an HxWx3 RGB uint8 `image` and its HxW uint8 `labels`, which are all void in footage.

    `domain` indexes the scenario's domains, and `number` counts within the episode. Only footage gives `time_s`,
    and only a photograph its `sample`.
    """

    domain: int
    caption: str
    image: np.ndarray
    labels: np.ndarray
    number: int = 0
    objects: Sequence[VisibleObject] = ()
    time_s: float = 0.0
    sample: Sample | None = None


class FutureLabels(NamedTuple):
    """These are the labels of one domain, `age_s` after its frame number `frame`."""

    domain: int
    frame: int
    age_s: float
    labels: np.ndarray


class Episode(ABC):
    """An episode is the frames that one job handles: a scene of a world, or a chunk of a data set or of footage.

    `blame` says whose fault it is if they cannot be had. Only a scene has a `seed`, `render_configs` and `every_s`.
    """

    kind: ClassVar[ScenarioKind]
    blame: ClassVar[FaultSource]
    frame_count: int
    seed: int | None = None
    render_configs: tuple["RenderConfig", ...] = ()
    every_s: float = 0.0
    has_example: bool = True  # for the report

    @abstractmethod
    def views(self) -> list[str]:
        """Return, for each domain, a hash of all that affects its frames and labels."""

    @abstractmethod
    def timeline(self, ages: Ages) -> Iterator[LabelledFrame | FutureLabels]:
        """Yield the frames of the domains in `ages`, in order of time. A scene also yields the labels at those ages."""

    def frames(self, domains: Sequence[int]) -> Iterator[LabelledFrame]:
        """Yield its own frames under these domains, in order of time."""
        for event in self.timeline(dict.fromkeys(domains, ())):
            if isinstance(event, LabelledFrame) and event.number >= 0:
                yield event

    @property
    def kept_scene(self) -> str | None:
        """Return a key of its scene, if a worker keeps that in memory for later episodes."""
        return None

    @property
    def max_kept_frames(self) -> int:
        """Return how many of a model's worst frames are stored as pictures."""
        return MAX_KEPT_FRAMES

    def picture(self, frame: LabelledFrame) -> np.ndarray | None:
        """Return the image that the report shows of a frame, if there is one."""
        return frame.image


class Source(ABC):
    """A source gives a scenario's episodes. Only a world has `render_configs`, one for each domain."""

    kind: ClassVar[ScenarioKind]
    has_labels: ClassVar[bool] = True
    render_configs: tuple["RenderConfig", ...] = ()

    @property
    @abstractmethod
    def domains(self) -> tuple[Domain, ...]:
        """Return the domains that its frames are seen under. Footage has none."""

    @property
    @abstractmethod
    def groups(self) -> tuple[int, ...]:
        """Return the number of each episode's scene or recording. Intervals take these as independent."""

    @property
    @abstractmethod
    def frame_count(self) -> int:
        """Return the number of frames in all its episodes, under one domain."""

    @abstractmethod
    def episodes(self, seed: int, training: bool = False) -> Sequence[Episode]:
        """Return the episodes for a run's seed. With `training`, a world gives scenes that no suite scores."""

    def pick(self, episodes: Sequence[Episode], scene: int) -> Episode:
        """Return the episode that `--scene` names: a world's scene by its seed, or else one of `episodes` by number."""
        if scene >= len(episodes):
            raise Origin(key="scene").error(f"is {scene}; give a chunk of the data from 0 to {len(episodes) - 1}")
        return episodes[scene]

    def seeds(self, seed: int) -> list[int]:
        """Return the seeds of the scenes that a run's seed stands for, if it is a world."""
        return []

    @property
    def frame_names(self) -> tuple[tuple[str, ...], ...]:
        """Return the paths of each episode's images within their data set. Only photographs have any."""
        return ()

    def fps(self, domain: int) -> float | None:
        """Return the camera's rate under a domain. Photographs have none."""
        return None

    def timed_fps(self, domain: int) -> float | None:
        """Return the camera's rate if all its frames are used, so that a model's latency can be played back."""
        return self.fps(domain)

    def calibration_episodes(self) -> Sequence[Episode]:
        """Return episodes that are never scored, to calibrate INT8 on. Only a world can make any."""
        return ()

    @property
    def holdout_name(self) -> str | None:
        """Return what a search's findings can be confirmed on, in words, or None if nothing can be held out."""
        return None

    def for_search(self, holdout: bool) -> Self:
        """Return the part that a search explores, or the part that it confirms on. A world does that by its seed."""
        return self
