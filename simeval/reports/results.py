"""Reducing records to one result for each scenario, domain, model and device."""

from dataclasses import dataclass

import numpy as np

from simeval.metrics.balls import BallScores, ball_scores
from simeval.metrics.latency import Latency, latency_from
from simeval.metrics.scores import BALL, scores_from
from simeval.records.manifest import Cell, Manifest, ScenarioEntry
from simeval.records.record import Record, Trace
from simeval.records.store import RunFolder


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
    streaming_miou: None = None
    navigation: None = None


@dataclass(frozen=True)
class Row:
    """A result with what it was reduced from: its records by key, and their pooled raw counts."""

    result: Result
    cell: Cell
    records: dict[str, Record]
    counts: np.ndarray


def read_rows(folder: RunFolder, manifest: Manifest) -> list[Row]:
    scenarios = {scenario.name: scenario for scenario in manifest.scenarios}
    return [_row(folder, cell, scenarios[cell.scenario]) for cell in manifest.cells]


def _row(folder: RunFolder, cell: Cell, scenario: ScenarioEntry) -> Row:
    matching = scenario.matchings[cell.model]
    records = {key: record for key in cell.records if (record := folder.read(Record, key))}
    finished = [records[key] for key in cell.records if key in records]
    counts = np.zeros((len(matching.truth_as), len(matching.prediction_as)), np.int64)
    for record in finished:
        counts += record.counts
    scores = scores_from(counts, matching)
    trace = folder.read(Trace, cell.trace) if cell.trace else None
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
        latency=latency_from(trace.source, trace.stages_ms, cell.deadline_ms) if trace else None,
        seen=cell.seen,
        ball=ball_scores([each for record in finished for each in record.sightings]),
    )
    return Row(result, cell, records, counts)
