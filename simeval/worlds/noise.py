"""Smooth random fields, for terrain, textures, clouds and dirt."""

import cv2
import numpy as np

from simeval.core.geometry import Array

_INTERPOLATED_STD = 0.85  # of unit noise once it has been enlarged


def fractal_noise(
    rng: np.random.Generator,
    shape: tuple[int, ...],
    largest: float | tuple[float, float],
    octaves: int = 4,
    roughness: float = 0.55,
) -> Array:
    """Return a float32 field of mean 0 and standard deviation about 1, which tiles without seams.

    Its largest features span `largest` cells, or that many rows and columns. Each octave halves their size, and has
    `roughness` times the strength of the one before.
    """
    field = np.zeros((1, 1), np.float32)
    for octave in range(octaves):
        cells = np.clip(np.round(np.divide(shape, largest) * 2**octave), 2, shape).astype(int)
        field = _enlarged(field, cells) + np.float32(roughness**octave) * rng.standard_normal(cells, np.float32)
    std = _INTERPOLATED_STD * np.sqrt(np.sum(roughness ** (2 * np.arange(octaves))))
    return _enlarged(field, np.array(shape)) / np.float32(std)


def _enlarged(field: Array, shape: Array) -> Array:
    if field.shape == tuple(shape):
        return field
    margin = np.round(2 * shape / field.shape).astype(int)
    top, left = margin
    size = tuple((shape + 2 * margin)[::-1].tolist())
    return cv2.resize(cv2.copyMakeBorder(field, 2, 2, 2, 2, cv2.BORDER_WRAP), size, interpolation=cv2.INTER_CUBIC)[
        top:-top, left:-left
    ]
