"""95% intervals over episodes, which are independent of one another."""

import math
from collections.abc import Sequence

import numpy as np
from scipy import special

Interval = tuple[float, float]
TAIL = 0.025


def share_interval(count: int, total: int) -> Interval:
    """Wilson's, which stays honest at 0 and at 1."""
    z = float(special.ndtri(1 - TAIL))
    centre, half = count + z * z / 2, z * math.sqrt(count * (total - count) / total + z * z / 4)
    return max(0.0, (centre - half) / (total + z * z)), min(1.0, (centre + half) / (total + z * z))


def mean_interval(values: Sequence[float], most: float = math.inf) -> Interval | None:
    """Student's, for values from 0 to `most`. One value has none."""
    if len(values) < 2:
        return None
    half = float(special.stdtrit(len(values) - 1, 1 - TAIL) * np.std(values, ddof=1)) / math.sqrt(len(values))
    return max(0.0, float(np.mean(values)) - half), min(most, float(np.mean(values)) + half)


def rate_interval(count: int, exposure: float) -> Interval:
    """The exact one for a Poisson count."""
    low = float(special.gammaincinv(count, TAIL)) if count else 0.0
    return low / exposure, float(special.gammaincinv(count + 1, 1 - TAIL)) / exposure


def bound_without_failures(total: int) -> float:
    """The failure rate that would have shown itself in so many episodes 19 times out of 20."""
    return 1 - (2 * TAIL) ** (1 / total)
