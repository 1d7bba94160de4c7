"""From an RGB image to a network's input tensor."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from . import imaging


@dataclass(frozen=True)
class InputFormat:
    """`size` is width, height, or None for the image's own. `mean` and `std` are in the order of `channels`."""

    size: tuple[int, int] | None = None
    channels: str = "rgb"
    mean: tuple[float, float, float] = (0.0, 0.0, 0.0)
    std: tuple[float, float, float] = (1.0, 1.0, 1.0)
    resize: str = "linear"
    channels_last: bool = False
    dtype: str = "float32"


class Preprocessor:
    """Makes 1x3xHxW (or 1xHxWx3) tensors. Floats are scaled to 0..1 and then by mean and std; uint8 is not."""

    def __init__(self, form: InputFormat) -> None:
        self._form = form
        self._order = ["rgb".index(channel) for channel in form.channels]
        levels = np.arange(256)
        # One look-up a pixel does the conversion, the scaling and the shift.
        self._tables = [
            levels.astype(np.uint8) if form.dtype == "uint8" else ((levels / 255 - mean) / std).astype(np.float32)
            for mean, std in zip(form.mean, form.std)
        ]
        self._planes = np.empty((3, 0, 0))

    def __call__(self, image: np.ndarray) -> np.ndarray:
        form = self._form
        if form.size and form.size != image.shape[1::-1]:
            image = imaging.resize(image, form.size, form.resize)
        if self._planes.shape[1:] != image.shape[:2]:
            self._planes = np.empty((3, *image.shape[:2]), self._tables[0].dtype)
        channels = imaging.split(image)
        for plane, source, table in zip(self._planes, self._order, self._tables):
            imaging.look_up(channels[source], table, plane)
        tensor = imaging.merge(self._planes) if form.channels_last else self._planes
        return tensor.astype(form.dtype, copy=False)[np.newaxis]
