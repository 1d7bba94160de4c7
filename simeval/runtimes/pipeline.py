"""The three stages between a camera's image and a mask."""

from __future__ import annotations

from functools import lru_cache
from typing import Callable, Protocol

import numpy as np

SIZES_KEPT = 12


class ModelError(Exception):
    """A model cannot be loaded as it was described, or gave something that is not a segmentation."""


class UnavailableError(ModelError):
    """This computer lacks the runtime, the precision or the GPU that was asked for."""


class Pipeline(Protocol):
    """The stages are apart so that each can be timed."""

    @property
    def details(self) -> dict[str, str]:
        """What runs it: "runtime", with its version, and whatever else moves its masks or its times."""

    def preprocess(self, image: np.ndarray) -> np.ndarray:
        """The model's input, from an HxWx3 RGB uint8 image. The next call may write over it."""

    def infer(self, tensor: np.ndarray) -> np.ndarray: ...

    def postprocess(self, output: np.ndarray, size: tuple[int, int]) -> np.ndarray:
        """HxW uint8 indices into the model's classes, at `size` (width, height)."""


def segment(pipeline: Pipeline, image: np.ndarray) -> np.ndarray:
    """The HxW uint8 mask of an HxWx3 RGB uint8 image."""
    return pipeline.postprocess(pipeline.infer(pipeline.preprocess(image)), (image.shape[1], image.shape[0]))


class SizedPipeline:
    """For runtimes that want fixed shapes: a pipeline for each size of image, opened when one is first seen."""

    def __init__(self, open_for: Callable[[tuple[int, int]], Pipeline]) -> None:
        self._open_for = lru_cache(SIZES_KEPT)(open_for)

    @property
    def details(self) -> dict[str, str]:
        """Those of the pipeline that ran last."""
        return self._current.details

    def preprocess(self, image: np.ndarray) -> np.ndarray:
        self._current = self._open_for((image.shape[1], image.shape[0]))
        return self._current.preprocess(image)

    def infer(self, tensor: np.ndarray) -> np.ndarray:
        return self._current.infer(tensor)

    def postprocess(self, output: np.ndarray, size: tuple[int, int]) -> np.ndarray:
        return self._current.postprocess(output, size)
