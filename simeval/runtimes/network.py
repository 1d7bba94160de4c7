"""A network on any engine, between its preprocessing and its postprocessing."""

from __future__ import annotations

from dataclasses import replace
from typing import Sequence

import numpy as np

from .engine import Declared, Engine
from .pipeline import ModelError
from .postprocess import OutputFormat, mask_from_output
from .preprocess import InputFormat, Preprocessor


class NetworkPipeline:
    """The graph says what it can of its input (layout, type, a fixed size); `form` says the rest."""

    def __init__(self, engine: Engine, form: InputFormat, output: OutputFormat) -> None:
        self.details = engine.details
        self._engine, self._output = engine, output
        self._preprocessor = Preprocessor(complete(form, engine.inputs))
        self._output_name = choose_output(output, engine.outputs)

    def preprocess(self, image: np.ndarray) -> np.ndarray:
        return self._preprocessor(image)

    def infer(self, tensor: np.ndarray) -> np.ndarray:
        return self._engine.run(tensor, self._output_name)

    def postprocess(self, output: np.ndarray, size: tuple[int, int]) -> np.ndarray:
        return mask_from_output(output, self._output, size)


def _fixed(dimension: object) -> bool:
    return isinstance(dimension, int) and dimension > 0


def complete(form: InputFormat, inputs: Sequence[Declared]) -> InputFormat:
    """`form`, with what the graph says of its input: the layout, the type, and any fixed size."""
    if len(inputs) != 1:
        raise ModelError(f"it has {len(inputs)} inputs; export it with the image as its only input")
    _, shape, dtype = inputs[0]
    if len(shape) != 4 or (_fixed(shape[0]) and shape[0] != 1) or (_fixed(shape[1]) and 3 not in shape[1::2]):
        raise ModelError(
            f"its input has the shape {shape}; export it as [1, 3, height, width] or [1, height, width, 3]"
        )
    if dtype not in ("float32", "float16", "uint8"):
        raise ModelError(f"its input is {dtype}; export it with a float32, float16 or uint8 input")
    if dtype == "uint8" and (form.mean, form.std) != (InputFormat.mean, InputFormat.std):
        raise ModelError("its input is uint8, which is not scaled; remove input.mean and input.std")
    channels_last = shape[1] != 3 and shape[3] == 3
    height, width = shape[1:3] if channels_last else shape[2:]
    size = form.size or ((int(width), int(height)) if _fixed(width) and _fixed(height) else None)
    if size and any(_fixed(needed) and needed != given for needed, given in zip((width, height), size)):
        raise ModelError(f"it takes images {width} wide and {height} high, but input.size is {list(size)}; mend that")
    return replace(form, size=size, channels_last=channels_last, dtype=dtype)


def choose_output(form: OutputFormat, outputs: Sequence[Declared]) -> str:
    by_name = {output.name: output for output in outputs}
    name = form.name or (outputs[0].name if len(outputs) == 1 else "")
    if name not in by_name:
        raise ModelError(f"its outputs are {', '.join(by_name)}; give the one that holds the mask as output.name")
    shape, count = by_name[name].shape, form.class_count if form.threshold is None else 1
    if "float" in by_name[name].dtype and len(shape) == 4 and _fixed(shape[1]) and count not in shape[1::2]:
        if 1 in shape[1::2]:
            fix = "name two classes, and give output.threshold (0.5 for a probability, 0 for a logit)"
        else:
            fix = "list one class for each channel, in order, and give no output.threshold"
        raise ModelError(f"its output has the shape {shape}, but {form.class_count} classes are named; {fix}")
    return name
