"""Masks that were made elsewhere, in a model's place."""

from collections.abc import Mapping, Sequence

import numpy as np

from simeval.models.card import ModelCard
from simeval.models.model import Model
from simeval.seeding import digest


class _Given(Model):
    def predict(self, image: np.ndarray, labels: np.ndarray) -> np.ndarray:
        """Its frames carry the mask in place of the image."""
        return image


def given_masks(name: str, classes: tuple[str, ...], covers: Mapping[str, Sequence[str]]) -> Model:
    card = ModelCard.model_construct(
        description="Masks that were made elsewhere.", classes=classes, covers=dict(covers)
    )
    return _Given(name, card, None, "files", digest("given", classes))
