"""From an RGB image to a network's input tensor."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from . import imaging


@dataclass(frozen=True)
class InputFormat:
    """`size` is width, height, or None for the image's own. `mean` and `std` are in the order of `channels`.

    Floats run from 0 to `white` before those apply. `channels_last` is None until it is known, and `batch` is 0 for a
    tensor that has no such axis.
    """

    size: tuple[int, int] | None = None
    channels: str = "rgb"
    mean: tuple[float, float, float] = (0.0, 0.0, 0.0)
    std: tuple[float, float, float] = (1.0, 1.0, 1.0)
    resize: str = "linear"
    channels_last: bool | None = None
    dtype: str = "float32"
    white: int = 1
    fit: str = "stretch"
    pad: int = 0
    batch: int = 1

    def shape(self, size: tuple[int, int]) -> tuple[int, ...]:
        """The tensor's, for an input of `size`."""
        count, (width, height) = 1 if self.channels == "grey" else 3, size
        sides = (height, width, count) if self.channels_last else (count, height, width)
        return (self.batch, *sides) if self.batch else sides

    def window(self, image_size: tuple[int, int]) -> tuple[slice, slice] | None:
        """The rows and columns of the input that a letterboxed image fills. None if it fills them all."""
        if self.fit == "stretch" or not self.size:
            return None
        scale = min(whole / side for whole, side in zip(self.size, image_size))
        width, height = (max(1, round(side * scale)) for side in image_size)
        left, top = ((self.size[0] - width) // 2, (self.size[1] - height) // 2) if self.fit == "letterbox" else (0, 0)
        return None if (width, height) == self.size else (slice(top, top + height), slice(left, left + width))


class Preprocessor:
    """Makes tensors of its format's `shape`. A fixed batch is filled with copies. uint8 is not scaled."""

    def __init__(self, form: InputFormat) -> None:
        self._form = form
        self._order = [0] if form.channels == "grey" else ["rgb".index(channel) for channel in form.channels]
        levels = np.arange(256)
        # One look-up a pixel does the conversion, the scaling and the shift.
        self._tables = [
            levels.astype(np.uint8)
            if form.dtype == "uint8"
            else ((levels * form.white / 255 - mean) / std).astype(np.float32)
            for mean, std in zip(form.mean, form.std)
        ]
        self._planes = np.empty((3, 0, 0))

    def __call__(self, image: np.ndarray) -> np.ndarray:
        form = self._form
        if form.size and form.size != image.shape[1::-1]:
            image = self._fitted(image, form.size)
        if self._planes.shape[1:] != image.shape[:2]:
            self._planes = np.empty((len(self._order), *image.shape[:2]), self._tables[0].dtype)
        channels = [imaging.grey(image)] if form.channels == "grey" else imaging.split(image)
        for plane, source, table in zip(self._planes, self._order, self._tables):
            imaging.look_up(channels[source], table, plane)
        tensor = imaging.merge(self._planes) if form.channels_last else self._planes
        tensor = tensor.astype(form.dtype, copy=False)
        if form.batch > 1:
            return np.stack([tensor] * form.batch)
        return tensor.reshape(form.shape((image.shape[1], image.shape[0])))

    def _fitted(self, image: np.ndarray, size: tuple[int, int]) -> np.ndarray:
        window = self._form.window((image.shape[1], image.shape[0]))
        if not window:
            return imaging.resize(image, size, self._form.resize)
        boxed = np.full((size[1], size[0], 3), self._form.pad, np.uint8)
        height, width = boxed[window].shape[:2]
        boxed[window] = imaging.resize(image, (width, height), self._form.resize)
        return boxed
