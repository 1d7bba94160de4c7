"""The three stages between a camera's image and a mask."""

from __future__ import annotations

from typing import Protocol

import numpy as np


class ModelError(Exception):
    """A model cannot be loaded as it was described, or gave something that is not a segmentation."""


class Pipeline(Protocol):
    """The stages are apart so that each can be timed."""

    runtime: str

    def preprocess(self, image: np.ndarray) -> np.ndarray:
        """The model's input, from an HxWx3 RGB uint8 image. The next call may write over it."""

    def infer(self, tensor: np.ndarray) -> np.ndarray: ...

    def postprocess(self, output: np.ndarray, size: tuple[int, int]) -> np.ndarray:
        """HxW uint8 indices into the model's classes, at `size` (width, height)."""


def segment(pipeline: Pipeline, image: np.ndarray) -> np.ndarray:
    """The HxW uint8 mask of an HxWx3 RGB uint8 image."""
    return pipeline.postprocess(pipeline.infer(pipeline.preprocess(image)), (image.shape[1], image.shape[0]))
