"""Reducing records to one result for each scenario, domain, model and device."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property

import numpy as np

from simeval.devices.latency import Latency, latency_from
from simeval.devices.trace import Handling, Trace
from simeval.metrics.balls import BallScores, ball_scores
from simeval.metrics.hazards import called_drivable
from simeval.metrics.intervals import Interval
from simeval.metrics.jackknife import Jackknifed, jackknife_iou
from simeval.metrics.matching import Matching
from simeval.metrics.objects import Recall, recalls_from
from simeval.metrics.scores import BALL, scores_from
from simeval.records.manifest import Cell, Manifest, ScenarioEntry
from simeval.records.record import Record
from simeval.records.store import RunFolder
from simeval.reports.footage import Stability, stability_from
from simeval.reports.navigation import Journeys, Navigation, navigation_from


@dataclass(frozen=True)
class Drop:
    """How far the figure `metric` is below that in the domain `reference`, on the same scenes."""

    metric: str
    reference: str
    value: float
    interval: Interval | None


@dataclass(frozen=True)
class Result:
    """A row of `results.json`. None is a figure that is undefined or does not apply.

    The figures cover the episodes that ran. `left_out` holds the true classes that the model cannot name. `seen`
    says whether it trained on this world and domain, or this data set.
    """

    scenario: str
    domain: str
    model: str
    device: str
    frames: int
    episodes: int
    missing_episodes: int
    miou: float | None
    macc: float | None
    aacc: float | None
    ball_iou: float | None
    iou: dict[str, float | None]
    left_out: list[str]
    latency: Latency | None
    seen: bool | None = None
    ball: BallScores | None = None
    streaming_miou: float | None = None
    streaming_ball_iou: float | None = None
    latency_beside: dict[str, Latency] = field(default_factory=dict)
    navigation: Navigation | None = None
    stability: Stability | None = None
    intervals: dict[str, Interval] = field(default_factory=dict)
    drop: Drop | None = None
    boundary_iou: float | None = None
    objects: dict[str, Recall] = field(default_factory=dict)
    called_drivable: dict[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Row:
    """A result with what it was reduced from: its records by key, and their pooled raw counts."""

    result: Result
    cell: Cell
    records: dict[str, Record]
    counts: np.ndarray
    streaming_counts: np.ndarray | None

    def journeys(self, keys: Sequence[str]) -> Journeys:
        return _journeys(keys, self.records)

    @cached_property
    def scenes(self) -> dict[int, np.ndarray]:
        """The raw counts of each episode that ran, by its place."""
        keys = enumerate(self.cell.records)
        return {place: np.array(self.records[key].counts) for place, key in keys if key in self.records}


def difference(row: Row, other: Row, matchings: tuple[Matching, Matching]) -> Jackknifed | None:
    """The headline figure of `row` less that of `other`, over the scenes that both have."""
    shared = sorted(row.scenes.keys() & other.scenes.keys())
    ours, theirs = (
        jackknife_iou([each.scenes[place] for place in shared], matching, headline_class(matching))
        for each, matching in zip((row, other), matchings, strict=True)
    )
    return ours - theirs if ours and theirs else None


def headline_class(matching: Matching) -> str | None:
    """None stands for the mean over all."""
    return BALL if BALL in matching.classes else None


def read_rows(folder: RunFolder, manifest: Manifest) -> list[Row]:
    scenarios = {scenario.name: scenario for scenario in manifest.scenarios}

    @cache
    def latency(key: str | None, handling: Handling, fps: float | None, deadline_ms: float | None) -> Latency | None:
        trace = folder.read(Trace, key) if key else None
        return latency_from(trace, handling, fps, deadline_ms) if trace else None

    rows = [_row(folder, cell, scenarios[cell.scenario], latency) for cell in manifest.cells]
    by_name = {(row.cell.scenario, row.cell.domain, row.cell.model, row.cell.device): row for row in rows}

    def with_drop(row: Row) -> Row:
        cell, scenario = row.cell, scenarios[row.cell.scenario]
        reference, matching = (
            by_name[cell.scenario, scenario.domains[0], cell.model, cell.device],
            scenario.matchings[cell.model],
        )
        if row is reference or scenario.task or not (found := difference(reference, row, (matching, matching))):
            return row
        drop = Drop(
            "ball_iou" if headline_class(matching) else "miou", scenario.domains[0], found.value, found.interval(-1)
        )
        return replace(row, result=replace(row.result, drop=drop))

    return list(map(with_drop, rows))


def _row(folder: RunFolder, cell: Cell, scenario: ScenarioEntry, timed: Callable[..., Latency | None]) -> Row:
    matching = scenario.matchings[cell.model]
    records = {key: record for key in cell.keys if (record := folder.read(Record, key))}
    finished = [records[key] for key in cell.records if key in records]
    counts = np.zeros((len(matching.truth_as), len(matching.prediction_as)), np.int64)
    for record in finished:
        counts += np.array(record.counts, np.int64).reshape(counts.shape)
    scores = scores_from(counts, matching)
    aged = [record.streaming_counts for record in finished if record.streaming_counts]
    streaming_counts = np.sum(aged, axis=0) if aged else None
    streaming = None if streaming_counts is None else scores_from(streaming_counts, matching)
    clock = cell.handling, cell.fps, cell.deadline_ms
    latency = timed(cell.trace, *clock)
    if latency and finished and (stages := finished[0].stages_ms):
        in_loop = {stage: [ms for record in finished for ms in record.stages_ms[stage]] for stage in stages}
        latency = latency_from(Trace(stages_ms=in_loop, details=latency.details), *clock)
    controls = {name: _journeys(keys, records) for name, keys in cell.controls.items()}
    faster = [_journeys(keys, records) for keys in cell.faster]
    result = Result(
        scenario=cell.scenario,
        domain=cell.domain,
        model=cell.model,
        device=cell.device,
        frames=sum(record.frames for record in finished),
        episodes=len(finished),
        missing_episodes=len(cell.records) - len(finished),
        miou=scores.miou,
        macc=scores.macc,
        aacc=scores.aacc,
        ball_iou=scores.iou.get(BALL),
        iou=scores.iou,
        left_out=matching.left_out(scenario.classes),
        latency=latency,
        seen=cell.seen,
        ball=ball_scores([each for record in finished for each in record.sightings]),
        streaming_miou=streaming.miou if streaming else None,
        streaming_ball_iou=streaming.iou.get(BALL) if streaming else None,
        navigation=navigation_from(_journeys(cell.records, records), controls, faster),
        stability=stability_from([each.steadiness for each in finished if each.steadiness]),
        intervals={
            figure: interval
            for figure, name in (("miou", None), ("ball_iou", BALL))
            if (found := jackknife_iou([np.array(each.counts) for each in finished], matching, name))
            and (interval := found.interval())
        },
        boundary_iou=_boundary_iou(finished, matching),
        objects=recalls_from([each.finds for each in finished]),
        called_drivable=called_drivable(counts, scenario.classes, matching, scenario.drivable),
        latency_beside={name: beside for name, key in cell.beside.items() if (beside := timed(key, *clock))},
    )
    return Row(result, cell, records, counts, streaming_counts)


def _boundary_iou(records: Sequence[Record], matching: Matching) -> float | None:
    """The ball's where there is one, or else the mean over classes."""
    if not (counted := [each.boundaries for each in records if each.boundaries]):
        return None
    both, union = np.sum(counted, axis=0)
    chosen = (union > 0) & [headline_class(matching) in (None, name) for name in matching.classes]
    return float(np.mean(both[chosen] / union[chosen])) if chosen.any() else None


def _journeys(keys: Sequence[str], records: dict[str, Record]) -> Journeys:
    return [records[key].journey if key in records else None for key in keys]
