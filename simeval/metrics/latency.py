"""A trace of times, against a deadline."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Latency:
    """From image to mask. `miss_rate` is the share of runs over the deadline, and `stages_ms` holds medians."""

    source: str
    p50_ms: float
    p99_ms: float
    miss_rate: float | None
    deadline_ms: float | None
    stages_ms: dict[str, float]
    runs: int


def latency_from(source: str, stages_ms: Mapping[str, Sequence[float]], deadline_ms: float | None) -> Latency:
    """`stages_ms` holds, for each stage, its time in each run."""
    totals_ms = np.sum(list(stages_ms.values()), axis=0)
    p50_ms, p99_ms = np.percentile(totals_ms, [50, 99]).round(3).tolist()
    return Latency(
        source=source,
        p50_ms=p50_ms,
        p99_ms=p99_ms,
        miss_rate=None if deadline_ms is None else float(np.mean(totals_ms > deadline_ms)),
        deadline_ms=deadline_ms,
        stages_ms={stage: round(float(np.median(times)), 3) for stage, times in stages_ms.items()},
        runs=len(totals_ms),
    )
