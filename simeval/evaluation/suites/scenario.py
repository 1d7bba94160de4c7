"""This module defines a loaded scenario, which says where frames come from and how they are scored."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from simeval.devices.device import Device
from simeval.evaluation.metrics.matching import Matching
from simeval.evaluation.metrics.metric import ScenarioKind
from simeval.evaluation.metrics.rules import ScoringRules
from simeval.evaluation.records.manifest import ScenarioEntry
from simeval.evaluation.suites.drop_checks import drop_checks
from simeval.evaluation.suites.source import Source
from simeval.models.model import Model

if TYPE_CHECKING:
    from simeval.navigation.task_config import TaskConfig


@dataclass(frozen=True)
class TaskRuns:
    """These are the rollouts that a scenario with a task asks for.

    `task_configs` has a config for each domain, and `faster` has, for each domain, a config for each other speed. With
    `blame`, control runs are made too, which tell whose fault a failure is.
    """

    task_configs: tuple["TaskConfig", ...]
    faster: tuple[tuple["TaskConfig", ...], ...]
    blame: bool


@dataclass(frozen=True)
class Scenario:
    """A scenario is a source of frames, with its scoring rules, its deadlines and its devices.

    `subjects` holds the names that a model's `trained_on` may use for its world or data set, with its own name first.
    `sizes` (width, height) and `deadlines_ms` have an entry for each domain, since a domain may change the camera.
    Only a scenario with a task has `driven`.
    """

    name: str
    subjects: tuple[str, ...]
    source: Source
    about: str
    rules: ScoringRules
    domains: tuple[str, ...]
    sizes: tuple[tuple[int, int], ...]
    deadlines_ms: tuple[float | None, ...]
    devices: tuple[Device, ...]
    driven: TaskRuns | None = None
    notes: tuple[str, ...] = ()
    image_sizes: dict[tuple[int, int], int] = field(default_factory=dict)  # a data set's image count by size
    excluded: int = 0  # the images of a data set that `exclude` leaves out

    @property
    def classes(self) -> tuple[str, ...]:
        """Return the class name of each id in the labels."""
        return self.rules.classes

    @property
    def kind(self) -> ScenarioKind:
        """Return whether it is a task, a world, photographs or footage."""
        return "task" if self.driven else self.source.kind

    @property
    def subject(self) -> str:
        """Return the name of its world, data set or footage."""
        return self.subjects[0]

    def takes(self, model: Model) -> bool:
        """Return whether a model is scored on this scenario, which it is if they share a foreground class.

        Footage has no classes, so it takes every model but the reference models, which need labels.
        """
        return self.matching(model).shares_foreground if self.source.has_labels else bool(model.weights)

    def was_seen_by(self, model: Model, domain: int) -> bool | None:
        """Return whether a model was trained on this world or data set under a domain, or None if it does not say."""
        answers = [model.card.has_seen(subject, self._trained_on_name(domain)) for subject in self.subjects]
        return any(answers) or answers[0]

    def matching(self, model: Model) -> Matching:
        """Match a model's classes with the scenario's."""
        predicted = model.classes(self.classes)
        unmapped = (*model.card.named_classes, *predicted[len(model.card.named_classes) :])
        return self.rules.with_objects(self.rules.match(predicted, model.card.covers), unmapped)

    def entry(self, models: Sequence[Model], seed: int) -> ScenarioEntry:
        """Return the scenario's entry in the manifest of a run with these models and this seed."""
        scored = [model for model in models if self.takes(model)]
        named_domains = zip(self.domains, self.source.domains, strict=False)  # footage has a name, and no domain
        return ScenarioEntry(
            name=self.name,
            kind=self.kind,
            about=self.about,
            rules=self.rules,
            domains=self.domains,
            devices=tuple(device.name for device in self.devices),
            matchings={model.name: self.matching(model) for model in scored},
            lines={
                each.name: self.rules.toml_lines_for(each.classes(self.classes), each.card.covers) for each in scored
            },
            groups=self.source.groups,
            notes=self.notes,
            frame_names=self.source.frame_names,
            excluded=self.excluded,
            seeds=tuple(self.source.seeds(seed)),
            sweeps={name: domain.sweep for name, domain in named_domains if domain.sweep},
            frames=self.source.frame_count,
            checks=drop_checks(self.source.render_configs) if self.kind == "world" else {},
        )

    def _trained_on_name(self, index: int) -> str:
        """Return a domain's name as `trained_on` has it. One that changes only the camera's size or rate is `clear`."""
        if self.source.render_configs:
            domain = self.source.domains[index]
            other_camera_keys = domain.camera.keys() - {"size", "fps"}
            if not (domain.changed or domain.settings or domain.renderer or other_camera_keys):
                return "clear"
        return self.domains[index]
