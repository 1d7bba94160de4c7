"""How long each stage takes: the same code here and on a board."""

from __future__ import annotations

import time

import numpy as np

from .imaging import resize
from .pipeline import Pipeline, segment

STAGES = ("preprocess", "infer", "postprocess")
WARM_UP_RUNS, FEWEST_RUNS = 3, 10
_MOST_RUNS, _BUDGET_S = 200, 2.0


class Stopwatch:
    """A pipeline that adds up the time of another's stages, from when it is made until it is read.

    What is done before an inference, such as a tracker's cropping, counts as preprocessing.
    """

    def __init__(self, pipeline: Pipeline) -> None:
        self._pipeline = pipeline
        self._seconds = dict.fromkeys(STAGES, 0.0)
        self._mark = time.perf_counter()

    @property
    def details(self) -> dict[str, str]:
        return self._pipeline.details

    def preprocess(self, image: np.ndarray) -> np.ndarray:
        return self._pipeline.preprocess(image)

    def infer(self, tensor: np.ndarray) -> np.ndarray:
        self._lap("preprocess")
        output = self._pipeline.infer(tensor)
        self._lap("infer")
        return output

    def postprocess(self, output: np.ndarray, size: tuple[int, int]) -> np.ndarray:
        mask = self._pipeline.postprocess(output, size)
        self._lap("postprocess")
        return mask

    def read_ms(self) -> dict[str, float]:
        self._lap("postprocess")
        return {stage: round(1000 * seconds, 4) for stage, seconds in self._seconds.items()}

    def _lap(self, stage: str) -> None:
        now = time.perf_counter()
        self._seconds[stage] += now - self._mark
        self._mark = now


def blotches(size: tuple[int, int]) -> np.ndarray:
    """An RGB uint8 image of `size` (width, height) that is always the same."""
    return resize(np.random.default_rng(0).integers(0, 256, (48, 64, 3), dtype=np.uint8), size)


def warm_up(pipeline: Pipeline, size: tuple[int, int]) -> np.ndarray:
    """Runs it a few times on an image of `size` (width, height), and gives that image."""
    image = blotches(size)
    for _ in range(WARM_UP_RUNS):
        segment(pipeline, image)
    return image


def time_stages(pipeline: Pipeline, size: tuple[int, int]) -> dict[str, list[float]]:
    """The milliseconds that each stage takes in each of many runs, on an image of `size` (width, height)."""
    image, runs = warm_up(pipeline, size), []
    ends = time.perf_counter() + _BUDGET_S
    for count in range(1, _MOST_RUNS + 1):
        stopwatch = Stopwatch(pipeline)
        segment(stopwatch, image)
        runs.append(stopwatch.read_ms())
        if count >= FEWEST_RUNS and time.perf_counter() > ends:
            break
    return {stage: [run[stage] for run in runs] for stage in STAGES}
