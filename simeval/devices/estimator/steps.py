"""A graph once its shapes are known: tensors, and the steps between them."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(eq=False)
class Tensor:
    """A `constant` does not depend on the image, and has a `value` if it is small. A `guessed` shape may be wrong."""

    shape: tuple[int, ...]
    element_type: int
    constant: bool = False
    value: np.ndarray | None = None
    guessed: bool = False

    @property
    def size(self) -> int:
        return math.prod(self.shape)


@dataclass(eq=False)
class Step:
    """An operator that runs on each frame. An optional input that was left out is None."""

    operator: str
    attributes: dict[str, Any]
    inputs: list[Tensor | None]
    outputs: list[Tensor]

    @property
    def features(self) -> list[Tensor]:
        return [tensor for tensor in self.inputs if tensor and not tensor.constant]
