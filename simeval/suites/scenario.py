"""A scenario with its world or its data set found: where the frames come from, and how they are scored."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from simeval.datasets.dataset import Dataset
from simeval.datasets.predictions import PredictedMask
from simeval.devices.device import Device
from simeval.domain import Domain
from simeval.footage.footage import Footage
from simeval.metrics.hazards import DRIVABLE
from simeval.metrics.matching import Groups, Matching, match_classes
from simeval.models.model import Model

if TYPE_CHECKING:
    from simeval.navigation.mission import Mission
    from simeval.shot import Shot


@dataclass(frozen=True)
class Scenes:
    """`count` scenes of a world, each seen through every shot for `frames` frames."""

    shots: tuple["Shot", ...]
    count: int
    frames: int
    every_s: float


@dataclass(frozen=True)
class Photographs:
    """A data set under camera faults. With `predicted`, each image has a mask that was made elsewhere."""

    dataset: Dataset
    domains: tuple[Domain, ...]
    predicted: tuple[PredictedMask, ...] = ()


@dataclass(frozen=True)
class Driven:
    """A mission for each domain, and in `faster` the same at other speeds. With `blame`, control runs are made."""

    missions: tuple["Mission", ...]
    faster: tuple[tuple["Mission", ...], ...]
    blame: bool


@dataclass(frozen=True)
class Scenario:
    """`sizes` (width, height) and `deadlines_ms` go by domain, since a domain may change the camera.

    `subjects` names its world or data set, as a model's `trained_on` may: by its own name first.
    """

    name: str
    subjects: tuple[str, ...]
    source: Scenes | Photographs | Footage
    about: str
    classes: tuple[str, ...]
    domains: tuple[str, ...]
    sizes: tuple[tuple[int, int], ...]
    deadlines_ms: tuple[float | None, ...]
    merge: Groups
    devices: tuple[Device, ...]
    driven: Driven | None = None
    covers: Groups = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    drivable: tuple[str, ...] = DRIVABLE

    @property
    def subject(self) -> str:
        return self.subjects[0]

    def takes(self, model: Model) -> bool:
        """Footage has no classes to share, and no truth for a reference model."""
        return bool(model.weights) if isinstance(self.source, Footage) else self.matching(model).meaningful

    def was_seen_by(self, model: Model, domain: int) -> bool | None:
        answers = [model.card.has_seen(subject, self._look(domain)) for subject in self.subjects]
        return any(answers) or answers[0]

    def _look(self, domain: int) -> str:
        """The domain's name, as a model's `trained_on` has it. Another size or rate alone leaves a view clear."""
        if isinstance(self.source, Scenes):
            own = self.source.shots[domain].domain
            if not (own.changed or own.settings or own.renderer or own.camera.keys() - {"size", "fps"}):
                return "clear"
        return self.domains[domain]

    def rate_fps(self, domain: int) -> float | None:
        """The camera's. Photographs have none."""
        if isinstance(self.source, Photographs):
            return None
        return self.source.shots[domain].fps if isinstance(self.source, Scenes) else self.source.fps

    def matching(self, model: Model) -> Matching:
        return match_classes(self.classes, model.classes(self.classes), self.merge, model.card.covers, self.covers)
