"""This computer, as a device: what it is, and how long a model takes on one of its cores."""

import platform
import re
import time
from functools import cache
from importlib.metadata import version
from pathlib import Path

import cv2
import numpy as np

from simeval.runtimes.pipeline import Pipeline, segment
from simeval.seeding import random_stream

HOST = "host"
_LIBRARIES = ("simeval", "numpy", "onnxruntime")
_WARM_UP_RUNS, _FEWEST_RUNS, _MOST_RUNS, _BUDGET_S = 3, 10, 200, 2.0


@cache
def describe_host() -> dict[str, str]:
    linux = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.*)", linux.read_text()) if linux.is_file() else None
    return {
        "processor": named[1] if named else platform.processor() or platform.machine(),
        "system": f"{platform.system()} on {platform.machine()}",
        "Python": platform.python_version(),
        **{library: version(library) for library in _LIBRARIES},
        "OpenCV": cv2.__version__,
    }


def time_stages(pipeline: Pipeline, size: tuple[int, int]) -> dict[str, list[float]]:
    """The milliseconds that each stage takes in each of many runs, on an image of `size` (width, height)."""
    blotches = random_stream(0, "timing").integers(0, 256, (48, 64, 3), dtype=np.uint8)
    image = cv2.resize(blotches, size)
    for _ in range(_WARM_UP_RUNS):
        segment(pipeline, image)
    runs: list[tuple[float, ...]] = []
    while len(runs) < _FEWEST_RUNS or (len(runs) < _MOST_RUNS and runs[-1][-1] - runs[0][0] < _BUDGET_S):
        started = time.perf_counter()
        tensor = pipeline.preprocess(image)
        prepared = time.perf_counter()
        output = pipeline.infer(tensor)
        inferred = time.perf_counter()
        pipeline.postprocess(output, size)
        runs.append((started, prepared, inferred, time.perf_counter()))
    stages_ms = (np.diff(runs) * 1000).round(4).T.tolist()
    return dict(zip(("preprocess", "infer", "postprocess"), stages_ms, strict=True))
