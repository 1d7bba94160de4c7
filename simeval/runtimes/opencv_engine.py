"""OpenCV's DNN module, on the CPU: the runtime that 32-bit boards get from their distribution."""

from __future__ import annotations

import cv2
import numpy as np

from .engine import Weights, probe, sample
from .imaging import use_threads
from .pipeline import ModelError

_TOLERANCE, _MOST_WRONG = 0.01, 0.01


class OpenCvEngine:
    """OpenCV 4 computes some graphs wrongly without a word, so each is first tried against its known answer."""

    def __init__(self, weights: Weights, threads: int) -> None:
        self.inputs, self.outputs = list(weights.inputs), list(weights.outputs)
        self.details = {"runtime": f"OpenCV DNN {cv2.__version__}", "precision": "fp32"}
        self._threads = threads
        try:
            self._net = cv2.dnn.readNetFromONNX(weights.path)
        except cv2.error as error:
            raise _refusal("load", error) from None
        right, found = np.array(weights.answer), sample(self.run(probe(self.inputs[0]), self.outputs[0].name))
        wrong = 1 - np.isclose(found, right, _TOLERANCE, _TOLERANCE * np.nan_to_num(right).std(), equal_nan=True).mean()
        if wrong > _MOST_WRONG:
            raise _refusal("run", f"on a test input, {wrong:.0%} of its scores are not ONNX Runtime's")

    def run(self, tensor: np.ndarray, output: str) -> np.ndarray:
        use_threads(self._threads)
        try:
            self._net.setInput(tensor)
            result = self._net.forward(output)
        except cv2.error as error:
            raise _refusal("run", error) from None
        # OpenCV 4 holds class ids as floats.
        declared = next(each for each in self.outputs if each.name == output)
        return result if "float" in declared.dtype else result.astype(declared.dtype)


def _refusal(verb: str, error: object) -> ModelError:
    reason = " ".join(str(error).split())
    return ModelError(f"OpenCV {cv2.__version__} cannot {verb} it ({reason}); use a newer OpenCV or another runtime")
