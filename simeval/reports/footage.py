"""What can be said of a model on footage that has no labels."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from simeval.records.record import Record, Steadiness
from simeval.records.store import RunFolder

# A sliver of a class flickers even in true labels, and frames far apart have little in common.
_LEAST_CLASS_SHARE, _LEAST_FOLLOWED = 0.001, 0.25
_OVERLAYS_SHOWN = 8


@dataclass(frozen=True)
class Stability:
    """`miou` is between each mask and the one before, over the share of pixels that could be `followed`."""

    miou: float | None
    followed: float


def stability_from(stretches: Sequence[Steadiness]) -> Stability | None:
    if not stretches:
        return None
    counts = np.sum([each.counts for each in stretches], axis=0)
    followed = float(counts.sum() / max(1, sum(each.pixels for each in stretches)))
    unions = counts.sum(0) + counts.sum(1) - counts.diagonal()
    shown = unions > _LEAST_CLASS_SHARE * counts.sum()
    miou = float(np.mean(counts.diagonal()[shown] / unions[shown])) if followed >= _LEAST_FOLLOWED else None
    return Stability(miou, followed)


def overlays_of(records: Iterable[Record], folder: RunFolder) -> Iterator[tuple[str, bytes]]:
    """A few, spread through the recording, with their captions."""
    names = sorted(pair for each in records if each.steadiness for pair in each.steadiness.overlays.items())
    for time_s, name in names[:: max(1, -(-len(names) // _OVERLAYS_SHOWN))]:
        if jpeg := folder.picture(name):
            yield f"{time_s:.1f} s", jpeg
