"""From a suite to the records that it needs, and the jobs that make them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import cache
from itertools import product
from pathlib import Path

from simeval import datasets, episode, footage, metrics, sensor
from simeval.clock import Pace
from simeval.devices.host import describe_host
from simeval.devices.trace import Trace
from simeval.episode.ageing import sampled_ages_s
from simeval.episode.driving import Driving
from simeval.episode.jobs import Scoring, Wanted
from simeval.episode.sources import Episode, SceneEpisode, scene_seeds
from simeval.episode.watching import Watching
from simeval.footage.footage import Footage, Stretch
from simeval.models.model import Model
from simeval.records.manifest import Cell, DeviceEntry, Manifest, ModelEntry, ScenarioEntry
from simeval.runner.drives import plan_drives
from simeval.runner.lineup import Entrant, Lineup
from simeval.seeding import digest, file_digest
from simeval.suites.scenario import Scenario, Scenes
from simeval.suites.suite import Suite

Job = Scoring | Driving | Watching


@dataclass(frozen=True)
class Plan:
    manifest: Manifest
    jobs: list[Job]


def plan_run(suite: Suite, lineup: Lineup, traces: Mapping[str, Trace]) -> Plan:
    """How late a mask is decides what it is scored against, so records have other keys while a trace is missing."""
    cells: list[Cell] = []
    jobs: list[Job] = []
    for scenario in suite.scenarios:
        entrants = [_as_its_board_is(each, traces) for each in lineup.entrants[scenario.name]]
        pairs = list(product(range(len(scenario.domains)), entrants))
        paces = [_pace(entrant, domain, traces) for domain, entrant in pairs]
        if scenario.driven:
            seeds = _seeds(scenario, suite.seed)
            for (domain, entrant), pace in zip(pairs, paces, strict=True):
                keys, drives = plan_drives(scenario.driven, domain, entrant, pace, seeds, _counting_code())
                cells.append(
                    _cell(
                        scenario, domain, entrant, (), digest(scenario.driven.missions[domain].fingerprint, seeds)
                    ).model_copy(update=keys)
                )
                jobs += drives
            continue
        own: list[Scoring | Watching] = [
            _scoring(each, scenario, pairs, paces) for each in lineup.episodes[scenario.name]
        ]
        if isinstance(scenario.source, Footage) and pairs:
            own = [_watching(each, entrants) for each in scenario.source.stretches]
        each_views = [each.views() for each in lineup.episodes[scenario.name]]
        views = [digest([each[domain] for each in each_views]) for domain in range(len(scenario.domains))]
        for index, (domain, entrant) in enumerate(pairs):
            cells.append(_cell(scenario, domain, entrant, tuple(job.wanted[index].key for job in own), views[domain]))
        jobs += own
    devices = {device.name: device for scenario in suite.scenarios for device in scenario.devices}
    manifest = Manifest(
        name=suite.name,
        source=suite.source,
        description=suite.description,
        given=suite.given,
        seed=suite.seed if any(isinstance(scenario.source, Scenes) for scenario in suite.scenarios) else None,
        scenarios=tuple(_entry(each, lineup.entrants[each.name], suite.seed) for each in suite.scenarios),
        models=tuple(map(_model_entry, suite.models)),
        devices=tuple(DeviceEntry(name=name, description=device.description) for name, device in devices.items()),
        gates=suite.gates,
        cells=tuple(cells),
        host=describe_host(),
        notes=tuple(dict.fromkeys(_notes(lineup))),
        started=f"{datetime.now(UTC):%Y-%m-%d %H:%M} UTC",
    )
    return Plan(manifest, jobs)


def _as_its_board_is(entrant: Entrant, traces: Mapping[str, Trace]) -> Entrant:
    """Records from a board hold only for the power mode and the software that it had."""
    model, trace = entrant.model, traces.get(entrant.traces[0] or "")
    if not (model.execution.address and trace):
        return entrant
    return entrant._replace(model=replace(model, fingerprint=digest(model.fingerprint, trace.details)))


def _pace(entrant: Entrant, domain: int, traces: Mapping[str, Trace]) -> Pace | None:
    if not (key := entrant.traces[domain]):
        return Pace()
    return traces[key].pace(entrant.device.handling) if key in traces else None


def _scoring(each: Episode, scenario: Scenario, pairs: list[tuple[int, Entrant]], paces: list[Pace | None]) -> Scoring:
    views, wanted = each.views(), []
    matchings = {
        name: scenario.matching(model) for name, model in {own.model.name: own.model for _, own in pairs}.items()
    }
    for (domain, entrant), pace in zip(pairs, paces, strict=True):
        ages_s = None
        if pace and isinstance(each, SceneEpisode):
            ages_s = sampled_ages_s(pace, each.shots[domain].fps, each.seed, each.frame_count)
        matching = matchings[entrant.model.name]
        key = digest(views[domain], entrant.model.fingerprint, ages_s, matching, _counting_code())
        wanted.append(Wanted(key, domain, entrant.model, ages_s, matching))
    return Scoring(tuple(wanted), each, scenario.classes)


def _watching(stretch: Stretch, entrants: list[Entrant]) -> Watching:
    keys = (digest(stretch.fingerprint, each.model.fingerprint, each.model.name, _counting_code()) for each in entrants)
    return Watching(tuple(Wanted(key, 0, each.model) for key, each in zip(keys, entrants, strict=True)), stretch)


def _cell(scenario: Scenario, domain: int, entrant: Entrant, records: tuple[str, ...], views: str) -> Cell:
    return Cell(
        scenario=scenario.name,
        domain=scenario.domains[domain],
        model=entrant.model.name,
        device=entrant.device.name,
        records=records,
        trace=entrant.traces[domain],
        deadline_ms=scenario.deadlines_ms[domain],
        views=views,
        seen=scenario.was_seen_by(entrant.model, domain),
        masks=entrant.model.fingerprint,
        size=scenario.sizes[domain],
        fps=scenario.rate_fps(domain),
        handling=entrant.device.handling,
        beside=entrant.beside[domain],
    )


def _entry(scenario: Scenario, entrants: list[Entrant], seed: int) -> ScenarioEntry:
    return ScenarioEntry(
        name=scenario.name,
        about=scenario.about,
        classes=scenario.classes,
        domains=scenario.domains,
        matchings={each.model.name: scenario.matching(each.model) for each in entrants},
        notes=scenario.notes,
        is_world=isinstance(scenario.source, Scenes),
        drivable=scenario.drivable,
        is_footage=isinstance(scenario.source, Footage),
        task=scenario.driven.missions[0].task.name if scenario.driven else None,
        seeds=tuple(_seeds(scenario, seed)),
    )


def _seeds(scenario: Scenario, seed: int) -> list[int]:
    return scene_seeds(seed, scenario.source.count) if isinstance(scenario.source, Scenes) else []


def _model_entry(model: Model) -> ModelEntry:
    return ModelEntry(
        name=model.name,
        description=model.card.description,
        classes=model.card.mapped_classes,
        runtime=model.runtime,
        fingerprint=model.fingerprint,
    )


def _notes(lineup: Lineup) -> Iterator[str]:
    """Which precision the masks have, where that is not plain."""
    for model, device, *_ in (each for entrants in lineup.entrants.values() for each in entrants):
        if model.is_onnx and device.precision not in (None, "fp32"):
            masks = f"computed here in {device.applied}" if device.applied else "computed here in fp32"
            hint = "" if device.applied else "; apply_precision=true scores what that precision costs"
            yield f"{device.name}: Times are for {device.precision}, and masks are {masks}{hint}."


@cache
def _counting_code() -> str:
    """A hash of the code between frames and records, so that a changed simeval never reuses an old count."""
    folders = [Path(package.__file__ or "").parent for package in (datasets, episode, footage, metrics, sensor)]
    return file_digest(*(file for folder in folders for file in sorted(folder.glob("*.py"))))
