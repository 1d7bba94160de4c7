"""What a robot must not drive into, called drivable."""

from collections.abc import Sequence

import numpy as np

from simeval.labels import BACKGROUND
from simeval.metrics.matching import Matching

DRIVABLE = ("road", "grass", "field", "line")
HAZARDS = ("obstacle", "log", "rock", "water", "building", "tree", "robot", "goalpost")


def called_drivable(
    counts: np.ndarray, classes: Sequence[str], matching: Matching, drivable: Sequence[str]
) -> dict[str, float]:
    """The share of each hazard's pixels, from raw counts. It counts too where the model cannot name the hazard."""
    ground = {scored for name, scored in zip(classes, matching.truth_as, strict=True) if name in drivable}
    columns = [name in ground - {None, BACKGROUND} for name in matching.prediction_as]
    return {
        name: float(row[columns].sum() / row.sum())
        for name, row in zip(classes, counts, strict=True)
        if name in HAZARDS and name not in drivable and row.any() and any(columns)
    }
