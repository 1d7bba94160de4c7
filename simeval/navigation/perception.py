"""What turns a frame into a mask, wherever it runs."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import TYPE_CHECKING

import numpy as np

from simeval.geometry import Array

if TYPE_CHECKING:
    from simeval.models.model import Model


@dataclass(frozen=True, eq=False)
class Perception:
    """`segment(image, labels)` gives a mask, and the milliseconds that it took if a board timed it, or else None.

    The image is None unless `needs_image`. `classes` names the mask's indices, and `covers` is the model's own table.
    """

    segment: Callable[[Array | None, Array], tuple[Array, float | None]]
    classes: tuple[str, ...]
    covers: Mapping[str, Sequence[str]] = field(default_factory=dict)
    needs_image: bool = True

    @property
    def meanings(self) -> tuple[frozenset[str], ...]:
        """The world's classes that each index names or covers."""
        return tuple(frozenset((name, *self.covers.get(name, ()))) for name in self.classes)


def perceive_with(model: "Model", true_classes: tuple[str, ...]) -> Perception:
    """The model on this machine, for one episode. It is loaded at the first frame."""
    tracker = cache(model.tracker)

    def segment(image: Array | None, labels: Array) -> tuple[Array, None]:
        if image is None:
            return (labels if model.card.kind == "oracle" else np.zeros_like(labels)), None
        track = tracker()
        return (track(image) if track else model.predict(image, labels)), None

    return Perception(segment, model.classes(true_classes), model.card.covers, model.weights is not None)
