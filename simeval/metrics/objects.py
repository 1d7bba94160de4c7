"""Objects found and missed, by distance. A missed person barely moves IoU."""

from bisect import bisect_left
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

DISTANCES_M = (1, 2, 3, 5, 10, 20, 50)
LEAST_PIXELS = 20
# By kind, and then by band of distance: how many were in view, and how many of those were found.
Finds = dict[str, list[list[int]]]


class Thing(NamedTuple):
    """An object in one frame. `pixels` index the flattened labels. `shown` is the share of a ball that is in view."""

    kind: str
    pixels: np.ndarray
    distance_m: float
    shown: float | None = None


@dataclass(frozen=True)
class Band:
    """Those beyond the band before, up to `up_to`: metres, or a share. The last band of distance has no end."""

    up_to: float | None
    count: int
    recall: float


@dataclass(frozen=True)
class Recall:
    """An object counts once in each frame that shows it."""

    count: int
    recall: float
    by_distance: list[Band]

    def within(self, distance_m: float | None) -> Band | None:
        """The bands up to one of `DISTANCES_M`, or all, as one."""
        near = [each for each in self.by_distance if distance_m is None or (each.up_to or np.inf) <= distance_m]
        count = sum(each.count for each in near)
        return Band(distance_m, count, sum(round(each.count * each.recall) for each in near) / count) if count else None


def count_finds(
    things: Iterable[Thing], truth: np.ndarray, prediction: np.ndarray, judged: np.ndarray, into: Finds
) -> None:
    """A thing is found if half its pixels are right. Both masks hold scored classes, and only some are `judged`."""
    for kind, pixels, distance_m, _ in things:
        if len(pixels) >= LEAST_PIXELS and judged[true := truth.flat[pixels[0]]]:
            tally = into.setdefault(kind, [[0, 0] for _ in range(len(DISTANCES_M) + 1)])[
                bisect_left(DISTANCES_M, distance_m)
            ]
            tally[0] += 1
            tally[1] += int(2 * np.count_nonzero(prediction.take(pixels) == true) >= len(pixels))


def bands_from(tallies: Iterable[Sequence[int]], ends: Sequence[float | None] = (*DISTANCES_M, None)) -> list[Band]:
    return [Band(end, count, found / count) for end, (count, found) in zip(ends, tallies, strict=True) if count]


def recalls_from(finds: Sequence[Mapping[str, list[list[int]]]]) -> dict[str, Recall]:
    recalls = {}
    for kind in sorted({kind for each in finds for kind in each}):
        tallies = np.sum([each[kind] for each in finds if kind in each], axis=0)
        count, found = tallies.sum(axis=0).tolist()
        recalls[kind] = Recall(count, found / count, bands_from(tallies.tolist()))
    return recalls
