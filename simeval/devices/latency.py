"""A trace on the virtual clock, against a deadline."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from simeval.clock import schedule
from simeval.devices.trace import Handling, Trace

Verdict = Literal["met", "missed", "too close to call"]
Figures = dict[str, float | None]


@dataclass(frozen=True)
class Latency:
    """From capture to mask. `stages_ms` holds medians, and `miss_rate` is the share of masks that come too late.

    `rate_fps`, `drop_rate` and `age_ms` need a camera. Where stages are `estimated`, `band` holds the least and the
    greatest that each figure may be.
    """

    source: str
    verdict: Verdict | None
    p50_ms: float
    p95_ms: float
    p99_ms: float
    miss_rate: float | None
    rate_fps: float | None
    drop_rate: float | None
    age_ms: float | None
    deadline_ms: float | None
    stages_ms: dict[str, float]
    runs: int
    estimated: list[str]
    band: dict[str, list[float]] | None
    unknown_operators: list[str]
    outside_range: list[str]
    details: dict[str, str]


def latency_from(trace: Trace, handling: Handling, fps: float | None, deadline_ms: float | None) -> Latency:
    figures, waiting_ms = _figures(trace, handling, 1.0, fps, deadline_ms)
    ends = [_figures(trace, handling, factor, fps, deadline_ms)[0] for factor in trace.band if trace.estimated]
    band = {
        name: [min(values), max(values)]
        for name in figures
        if ends and (values := [value for each in (figures, *ends) if (value := each[name]) is not None])
    }
    stages_ms = {stage: float(np.median(times)) for stage, times in trace.loaded(handling).items()}
    before_ms = {stage: ms for stage, ms in (("camera", handling.camera_delay_ms), ("waiting", waiting_ms)) if ms}
    return Latency(
        source=trace.source,
        verdict=_verdict(band.get("p99_ms", [figures["p99_ms"] or 0.0]), deadline_ms, bool(trace.unknown_operators)),
        **figures,  # type: ignore[arg-type]
        deadline_ms=deadline_ms,
        stages_ms={stage: round(ms, 3) for stage, ms in (before_ms | stages_ms).items()},
        runs=len(trace.pace(handling).work_ms) if trace.source in ("measured", "replayed") else 0,
        estimated=list(trace.estimated),
        band=band or None,
        unknown_operators=list(trace.unknown_operators),
        outside_range=list(trace.outside_range),
        details=trace.details,
    )


def _figures(
    trace: Trace, handling: Handling, factor: float, fps: float | None, deadline_ms: float | None
) -> tuple[Figures, float]:
    """The figures with the estimated stages multiplied by `factor`, and the median wait in the queue."""
    pace = trace.pace(handling, factor)
    passes = schedule(pace, fps) if fps else None
    waits_ms = passes.waits_ms if passes and pace.queue else np.zeros(len(pace.work_ms))
    totals_ms = (pace.camera_delay_ms + waits_ms + np.resize(pace.work_ms, len(waits_ms))).round(6)
    percentiles = np.percentile(totals_ms, [50, 95, 99]).round(3).tolist()
    figures: Figures = dict(zip(("p50_ms", "p95_ms", "p99_ms"), percentiles, strict=True))
    figures["miss_rate"] = None if deadline_ms is None else float(np.mean(totals_ms > round(deadline_ms, 6)))
    figures |= dict.fromkeys(("rate_fps", "drop_rate", "age_ms"))
    if passes:
        figures["rate_fps"] = round(passes.fps * passes.taken_share, 3)
        figures["drop_rate"] = round(1 - passes.taken_share, 5)
        figures["age_ms"] = round(float(passes.ages.mean()) * 1000 / passes.fps, 3)
    return figures, float(np.median(waits_ms))


def _verdict(p99s_ms: list[float], deadline_ms: float | None, has_unknowns: bool) -> Verdict | None:
    """An operator that the estimator does not know could take any time, so never lets a deadline be met."""
    if deadline_ms is None:
        return None
    if min(p99s_ms) > round(deadline_ms, 3):
        return "missed"
    return "met" if max(p99s_ms) <= round(deadline_ms, 3) and not has_unknowns else "too close to call"
