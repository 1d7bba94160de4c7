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
    """A model's file, and for OpenCV what it cannot tell: the graph's inputs and outputs, and the right `answer`.

    That is a `sample` of the one output listed, when the input is the `probe`.
    """

    path: str
    inputs: tuple[Declared, ...] = ()
    outputs: tuple[Declared, ...] = ()
    answer: tuple[float, ...] = ()


def probe(declared: Declared) -> np.ndarray:
    """An input of fixed shape that is the same on every computer: waves that never quite repeat."""
    shape = [int(side) for side in declared.shape]
    waves = np.sin(np.arange(np.prod(shape)) ** 1.1 / 100)
    return (waves * 127 + 128 if declared.dtype == "uint8" else waves).astype(declared.dtype).reshape(shape)


def sample(output: np.ndarray) -> np.ndarray:
    return output.ravel()[np.linspace(0, output.size - 1, 997).astype(int)].astype(float)


class Engine(Protocol):
    """`details` holds "runtime", with its version, and "precision"."""

    inputs: list[Declared]
    outputs: list[Declared]
    details: dict[str, str]

    def run(self, tensor: np.ndarray, output: str) -> np.ndarray:
        """The named output, whole and in main memory by the time that this returns. The next call may write over it."""
