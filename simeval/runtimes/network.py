"""A network on any engine, between its preprocessing and its postprocessing."""

from __future__ import annotations

from dataclasses import replace
from typing import Sequence

import numpy as np

from .engine import Declared, Engine
from .imaging import resize
from .pipeline import ModelError
from .postprocess import ONE_CHANNEL, OutputFormat, holds_ids, mask_from_output, scores_from_output
from .preprocess import InputFormat, Preprocessor

_DTYPES = ("float32", "float16", "float64", "uint8")


class NetworkPipeline:
    """The graph says what it can of its input (layout, type, a fixed size); `form` says the rest."""

    def __init__(self, engine: Engine, form: InputFormat, output: OutputFormat) -> None:
        self.details = engine.details
        self.engine, self.input, self.output = engine, complete(form, engine.inputs), output
        self._preprocessor = Preprocessor(self.input)
        self._output_name = choose_output(output, engine.outputs)

    def preprocess(self, image: np.ndarray) -> np.ndarray:
        return self._preprocessor(image)

    def infer(self, tensor: np.ndarray) -> np.ndarray:
        output = self.engine.run(tensor, self._output_name)
        return output[:1] if self.input.batch > 1 else output

    def postprocess(self, output: np.ndarray, size: tuple[int, int]) -> np.ndarray:
        return mask_from_output(output, self.output, size, self.input)

    def scores(self, image: np.ndarray, as_probabilities: bool = False) -> np.ndarray | None:
        """CxHxW float32, at the image's size. None from a network that gives class ids."""
        output, size = self.infer(self.preprocess(image)), (image.shape[1], image.shape[0])
        if holds_ids(output, self.output):
            return None
        planes = scores_from_output(output, self.output, size, self.input, as_probabilities)
        return np.stack([resize(plane, size) for plane in planes])


def _fixed(dimension: object) -> int:
    """Its length, or 0 if it is free."""
    return dimension if isinstance(dimension, int) and dimension > 0 else 0


def complete(form: InputFormat, inputs: Sequence[Declared]) -> InputFormat:
    """`form`, with what the graph says of its input: the layout, the type, and any fixed batch or size."""
    if len(inputs) != 1:
        raise ModelError(f"it has {len(inputs)} inputs; export it with the image as its only input")
    _, shape, dtype = inputs[0]
    batch, first, middle, last = ([0] * 4 + [_fixed(side) for side in shape])[-4:]
    channels_last = first not in (1, 3) and 0 < last <= 4 if form.channels_last is None else form.channels_last
    height, width, count = (first, middle, last) if channels_last else (middle, last, first)
    if len(shape) not in (3, 4) or count not in (0, 1, 3):
        fix = "export it as [1, 3, height, width] or [1, height, width, 3]"
        raise ModelError(
            f"its input has the shape {shape}; {fix if form.channels_last is None else 'mend input.layout'}"
        )
    if dtype not in _DTYPES:
        raise ModelError(f"its input is {dtype}; export it with a float32, float16 or uint8 input")
    if dtype == "uint8" and (form.mean, form.std) != (InputFormat.mean, InputFormat.std):
        raise ModelError("its input is uint8, which is not scaled; remove input.mean and input.std")
    if (count, form.channels) == (3, "grey"):
        raise ModelError('its input has three channels; give input.channels = "rgb" or "bgr"')
    channels = "grey" if count == 1 else form.channels
    if channels == "grey" and len({*form.mean}) + len({*form.std}) > 2:
        raise ModelError("its input is grey; give one number for input.mean, and one for input.std")
    size = form.size or ((width, height) if width and height else None)
    if any(needed and needed != given for needed, given in zip((width, height), size or (0, 0))):
        fix = f"but input.size is {list(size)}; mend that" if size else "so give input.size"
        raise ModelError(f"it takes images {width or 'any'} wide and {height or 'any'} high, {fix}")
    if form.fit != "stretch" and not size:
        raise ModelError("it takes images of any size, so the letterbox has none; give input.size")
    batch = (batch or 1) if len(shape) == 4 else 0
    return replace(form, size=size, channels=channels, channels_last=channels_last, dtype=dtype, batch=batch)


def choose_output(form: OutputFormat, outputs: Sequence[Declared]) -> str:
    by_name = {output.name: output for output in outputs}
    name = form.name or (outputs[0].name if len(outputs) == 1 else "")
    if name not in by_name:
        raise ModelError(f"its outputs are {', '.join(by_name)}; give the one that holds the mask as output.name")
    shape = by_name[name].shape
    if (
        "float" in by_name[name].dtype
        and len(shape) == 4
        and _fixed(shape[1])
        and form.channel_count not in shape[1::2]
    ):
        if 1 in shape[1::2]:
            fix = ONE_CHANNEL
        else:
            fix = "list one class for each channel, in order, and give neither output.threshold nor ids"
        raise ModelError(f"its output has the shape {shape}, but {form.class_count} classes are named; {fix}")
    return name
