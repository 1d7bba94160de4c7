"""What every runtime offers: a tensor in, a tensor out."""

from __future__ import annotations

from typing import NamedTuple, Protocol

import numpy as np


class Declared(NamedTuple):
    """One of a graph's inputs or outputs. A free dimension is a name or -1, and `dtype` is NumPy's name."""

    name: str
    shape: list[int | str]
    dtype: str


class Weights(NamedTuple):
    """A model's file. OpenCV cannot tell a graph's inputs and outputs, so whoever prepares the file does."""

    path: str
    inputs: tuple[Declared, ...] = ()
    outputs: tuple[Declared, ...] = ()


class Engine(Protocol):
    """`details` holds "runtime", with its version, and "precision"."""

    inputs: list[Declared]
    outputs: list[Declared]
    details: dict[str, str]

    def run(self, tensor: np.ndarray, output: str) -> np.ndarray:
        """The named output, whole and in main memory by the time that this returns. The next call may write over it."""
