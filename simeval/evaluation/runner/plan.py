"""This module plans a run: it lists the records that a suite needs, and the jobs that make them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import NamedTuple

from simeval.core.fingerprint import code_fingerprint
from simeval.core.seeding import digest
from simeval.devices.clock import LatencyModel
from simeval.devices.host import describe_host
from simeval.devices.trace import Trace
from simeval.evaluation.jobs.footage import FootageJob
from simeval.evaluation.jobs.job import RecordRequest
from simeval.evaluation.jobs.rollout import RolloutJob
from simeval.evaluation.jobs.scoring import ScoringJob
from simeval.evaluation.jobs.staleness import sampled_ages_s
from simeval.evaluation.records.manifest import Cell, DeviceEntry, Manifest, ModelEntry, ScenarioEntry
from simeval.evaluation.runner.export_hashes import ExportHashes, export_hashes, frame_hashes
from simeval.evaluation.runner.matrix import ModelOnDevice, RunMatrix
from simeval.evaluation.runner.rollouts import plan_rollouts
from simeval.evaluation.suites.scenario import Scenario
from simeval.evaluation.suites.source import Episode
from simeval.evaluation.suites.suite import Suite
from simeval.models.model import Model

RecordJob = ScoringJob | RolloutJob | FootageJob


@dataclass(frozen=True)
class RunPlan:
    """A plan is a run's manifest, and the jobs that make all the records which it lists."""

    manifest: Manifest
    jobs: list[RecordJob]


class _Row(NamedTuple):
    """A row of results is a model on a device under a domain. It has no `latency_model` while its trace is missing."""

    domain: int
    model_on_device: ModelOnDevice
    latency_model: LatencyModel | None
    hashes: ExportHashes


def plan_run(suite: Suite, matrix: RunMatrix, traces: Mapping[str, Trace]) -> RunPlan:
    """Return the plan of a run, given the traces that are known so far.

    A mask's latency decides which labels it is scored against, so a record's key changes once its trace is known.
    """
    cells: list[Cell] = []
    jobs: list[RecordJob] = []
    entries = tuple(scenario.entry(suite.models, suite.seed) for scenario in suite.scenarios)
    for scenario, entry in zip(suite.scenarios, entries, strict=True):
        rows = _rows(scenario, matrix, traces)
        if scenario.driven:
            scenario_cells, scenario_jobs = _plan_task(scenario, entry, rows)
        else:
            scenario_cells, scenario_jobs = _plan_episodes(scenario, entry, rows, matrix.episodes[scenario.name])
        cells += scenario_cells
        jobs += scenario_jobs
    return RunPlan(_manifest(suite, matrix, entries, cells), jobs)


def _rows(scenario: Scenario, matrix: RunMatrix, traces: Mapping[str, Trace]) -> list[_Row]:
    pairs = matrix.models_on_devices[scenario.name]
    frames_by_domain = frame_hashes(scenario, matrix.episodes[scenario.name])
    hashes = [export_hashes(pair, frames_by_domain) for pair in pairs]
    detailed = [_with_board_details(pair, traces) for pair in pairs]
    return [
        _Row(domain, pair, _latency_model(pair, domain, traces), by_domain[domain])
        for domain in range(len(scenario.domains))
        for pair, by_domain in zip(detailed, hashes, strict=True)
    ]


def _with_board_details(model_on_device: ModelOnDevice, traces: Mapping[str, Trace]) -> ModelOnDevice:
    """Add a board's power mode and software to its model's fingerprint, since its records hold only for those."""
    model = model_on_device.model
    trace = traces.get(model_on_device.traces[0] or "")
    if not (model.execution.address and trace):
        return model_on_device
    return model_on_device._replace(model=replace(model, fingerprint=digest(model.fingerprint, trace.details)))


def _latency_model(model_on_device: ModelOnDevice, domain: int, traces: Mapping[str, Trace]) -> LatencyModel | None:
    """Return the latency of a model's masks under a domain, or None if its trace is missing."""
    key = model_on_device.traces[domain]
    if not key:
        return LatencyModel()
    if key not in traces:
        return None
    return traces[key].latency_model(model_on_device.device.scheduling)


def _plan_task(scenario: Scenario, entry: ScenarioEntry, rows: list[_Row]) -> tuple[list[Cell], list[RecordJob]]:
    """Return a cell for each row of a scenario with a task, and a job for each of their rollouts."""
    assert scenario.driven
    cells = []
    jobs: list[RecordJob] = []
    for row in rows:
        fields, rollouts = plan_rollouts(scenario, row.domain, row.model_on_device, row.latency_model, entry.seeds)
        views = digest(scenario.driven.task_configs[row.domain].fingerprint, entry.seeds)
        cells.append(_cell(scenario, row, (), views).model_copy(update=fields))
        jobs += rollouts
    return cells, jobs


def _plan_episodes(
    scenario: Scenario, entry: ScenarioEntry, rows: list[_Row], episodes: Sequence[Episode]
) -> tuple[list[Cell], list[RecordJob]]:
    """Return a cell for each row of a scenario without a task, and a job for each episode."""
    jobs = [_episode_job(episode, entry, rows) for episode in episodes]
    episode_views = [episode.views() for episode in episodes]
    views_by_domain = [digest([views[domain] for views in episode_views]) for domain in range(len(scenario.domains))]
    cells = []
    for index, row in enumerate(rows):
        records = tuple(job.requests[index].key for job in jobs)
        cells.append(_cell(scenario, row, records, views_by_domain[row.domain]))
    return cells, list(jobs)


def _episode_job(episode: Episode, entry: ScenarioEntry, rows: list[_Row]) -> ScoringJob | FootageJob:
    """Return the job that makes an episode's record for each row."""
    views = episode.views()
    is_footage = episode.kind == "footage"
    requests = []
    for row in rows:
        model = row.model_on_device.model
        ages_s = None
        if row.latency_model and episode.seed is not None:
            fps = episode.render_configs[row.domain].fps
            ages_s = sampled_ages_s(row.latency_model, fps, episode.seed, episode.frame_count)
        matching = entry.matchings[model.name]
        # Footage has no rules to count by, and its overlays are filed under the model's name.
        counting = model.name if is_footage else entry.rules.record_key_parts(matching)
        key = digest(views[row.domain], model.fingerprint, ages_s, counting, code_fingerprint())
        requests.append(RecordRequest(key, row.domain, model, matching, ages_s))
    job_type = FootageJob if is_footage else ScoringJob
    return job_type(tuple(requests), episode, entry.rules)


def _cell(scenario: Scenario, row: _Row, records: tuple[str, ...], views: str) -> Cell:
    domain = row.domain
    model_on_device = row.model_on_device
    return Cell(
        scenario=scenario.name,
        domain=scenario.domains[domain],
        model=model_on_device.model.name,
        device=model_on_device.device.name,
        records=records,
        trace=model_on_device.traces[domain],
        deadline_ms=scenario.deadlines_ms[domain],
        views=views,
        still_hash=row.hashes.still,
        clip_hash=row.hashes.clip,
        seen=scenario.was_seen_by(model_on_device.model, domain),
        masks=model_on_device.model.fingerprint,
        size=scenario.sizes[domain],
        fps=scenario.source.fps(domain),
        scheduling=model_on_device.device.scheduling,
        beside=model_on_device.beside[domain],
        sizes=model_on_device.sizes,
    )


def _manifest(suite: Suite, matrix: RunMatrix, entries: tuple[ScenarioEntry, ...], cells: list[Cell]) -> Manifest:
    devices = {device.name: device for scenario in suite.scenarios for device in scenario.devices}
    return Manifest(
        name=suite.name,
        source=suite.source,
        description=suite.description,
        given=suite.given,
        seed=suite.seed if any(entry.seeds for entry in entries) else None,
        scenarios=entries,
        models=tuple(_model_entry(model) for model in suite.models),
        devices=tuple(DeviceEntry(name=name, description=device.description) for name, device in devices.items()),
        gates=suite.gates,
        cells=tuple(cells),
        host=describe_host(),
        notes=tuple(dict.fromkeys(_precision_notes(matrix))),
        started=f"{datetime.now(UTC):%Y-%m-%d %H:%M} UTC",
    )


def _model_entry(model: Model) -> ModelEntry:
    return ModelEntry(
        name=model.name,
        description=model.card.description,
        classes=model.card.mapped_classes,
        runtime=model.runtime,
        fingerprint=model.fingerprint,
        worlds=model.card.training_worlds,
    )


def _precision_notes(matrix: RunMatrix) -> Iterator[str]:
    """Yield a note for each network that is timed in a lower precision than its masks are computed in."""
    for models_on_devices in matrix.models_on_devices.values():
        for pair in models_on_devices:
            model = pair.model
            device = pair.device
            if not model.weights or model.card.kind == "lookup" or device.precision in (None, "fp32"):
                continue
            if not (model.is_onnx and device.applied_precision):
                yield (
                    f"{device.name}: Times are for {device.precision}, but {model.name}'s masks are not computed in "
                    "it, so what that precision costs is not scored."
                )
