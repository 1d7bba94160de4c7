"""From a suite to the records that it needs, and the jobs that make them."""

import platform
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache
from itertools import product
from pathlib import Path

from simeval import datasets, episode, metrics
from simeval.datasets.dataset import Dataset
from simeval.devices.host import HOST, describe_host
from simeval.episode.jobs import Scoring, Timing, Wanted
from simeval.episode.sources import Episode, episodes_of
from simeval.models.model import Model
from simeval.records.manifest import Cell, Manifest, ModelEntry, ScenarioEntry
from simeval.seeding import digest, file_digest
from simeval.suites.scenario import Scenario, Scenes
from simeval.suites.suite import Suite


@dataclass(frozen=True)
class Plan:
    manifest: Manifest
    timings: list[Timing]
    scorings: list[Scoring]


def plan_run(suite: Suite) -> Plan:
    entries, cells, timings, scorings = [], [], {}, []
    for scenario in suite.scenarios:
        models = [model for model in suite.models if scenario.matching(model).meaningful]
        pairs = list(product(range(len(scenario.domains)), models))
        jobs = [_scoring(each, scenario, pairs) for each in episodes_of(scenario, suite.seed)] if models else []
        entries.append(_entry(scenario, models))
        scorings += jobs
        for index, (domain, model) in enumerate(pairs):
            timing = _timing(model, scenario.sizes[domain])
            if timing:
                timings[timing.key] = timing
            cell = Cell(
                scenario=scenario.name,
                domain=scenario.domains[domain],
                model=model.name,
                device=HOST,
                records=tuple(job.wanted[index].key for job in jobs),
                trace=timing.key if timing else None,
                deadline_ms=scenario.deadlines_ms[domain],
                seen=model.card.has_seen(scenario.subject, scenario.domains[domain]),
            )
            cells.append(cell)
    manifest = Manifest(
        name=suite.name,
        source=suite.source,
        description=suite.description,
        seed=suite.seed if any(isinstance(scenario.source, Scenes) for scenario in suite.scenarios) else None,
        scenarios=tuple(entries),
        models=tuple(map(_model_entry, suite.models)),
        gates=suite.gates,
        cells=tuple(cells),
        host=describe_host(),
        started=f"{datetime.now(UTC):%Y-%m-%d %H:%M} UTC",
    )
    return Plan(manifest, list(timings.values()), scorings)


def _scoring(each: Episode, scenario: Scenario, pairs: list[tuple[int, Model]]) -> Scoring:
    views, code = each.views(), _counting_code()
    wanted = (Wanted(digest(views[domain], model.fingerprint, code), domain, model) for domain, model in pairs)
    return Scoring(each, scenario.classes, tuple(wanted))


def _timing(model: Model, size: tuple[int, int]) -> Timing | None:
    """Reference models compute nothing, so are not timed. Another computer times the rest again."""
    key = digest(model.fingerprint, size, describe_host(), platform.node())
    return Timing(key, model, size) if model.weights else None


def _entry(scenario: Scenario, models: list[Model]) -> ScenarioEntry:
    return ScenarioEntry(
        name=scenario.name,
        about=scenario.about,
        classes=scenario.classes,
        domains=scenario.domains,
        matchings={model.name: scenario.matching(model) for model in models},
        notes=scenario.source.notes if isinstance(scenario.source, Dataset) else (),
        is_world=isinstance(scenario.source, Scenes),
    )


def _model_entry(model: Model) -> ModelEntry:
    return ModelEntry(
        name=model.name,
        description=model.card.description,
        classes=model.card.mapped_classes,
        runtime=model.runtime,
        fingerprint=model.fingerprint,
    )


@cache
def _counting_code() -> str:
    """A hash of the code between frames and records, so that a changed simeval never reuses an old count."""
    folders = [Path(package.__file__ or "").parent for package in (datasets, episode, metrics)]
    return file_digest(*(file for folder in folders for file in sorted(folder.glob("*.py"))))
