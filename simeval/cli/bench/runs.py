"""These benchmarks time whole runs: against the model alone, against the usual loop, and at ten times the length."""

import json
import time
from collections import deque
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import tomlkit
from rich.table import Table

import simeval
from simeval.cli.bench.process import Measurement, measure_command
from simeval.cli.bench.tables import new_table
from simeval.core import catalog
from simeval.core.settings import read_toml
from simeval.errors import Origin
from simeval.evaluation.runner.workers import Workers
from simeval.models.model import load_model

_SUITE = "orchard-domain-shift"
_MODEL = "ddrnet"
_OTHER_WEIGHTS = "ddrnet-field"  # of the same network
_QUICK_MODEL = "lut-offroad"
_SEED = 9000
_BARE_INFERENCE_FRAMES = 120
_USUAL_LOOP_FRAMES = 12
_SCENE_MULTIPLES = (1, 10)


def bench_run() -> Table:
    """Return a table of a whole run's frame rate, against bare inference and against the usual PyTorch loop."""
    cores = Workers().count
    table = new_table(f"{_SUITE} with {_MODEL}, on {cores} cores", ["loop"], ["frames a second", "÷ bare", "MB"])
    bare_fps = [_on_every_core(_bare_inference_fps)]
    with TemporaryDirectory() as scratch:  # which holds the frame store of both runs
        for name, model in (("ours, at first", _MODEL), ("ours, with other weights", _OTHER_WEIGHTS)):
            frames, measured = _measure_run(_SUITE, model, cores, Path(scratch))
            # Bare inference is timed both before and after, since the speed of a shared computer drifts.
            bare_fps.append(_on_every_core(_bare_inference_fps))
            fps = frames / measured.seconds
            table.add_row(name, f"{fps:.1f}", f"{fps / np.mean(bare_fps[-2:]):.2f}", f"{max(measured.megabytes):,.0f}")
    table.add_row("bare inference", f"{np.mean(bare_fps):.1f}", "1.00", "")
    if find_spec("torch"):
        fps = _on_every_core(_usual_loop_fps)
        table.add_row("the usual loop", f"{fps:.1f}", f"{fps / bare_fps[-1]:.2f}", "")
    table.caption = "Ours is the whole command. The other two are timed once all is loaded."
    return table


def bench_long() -> Table:
    """Return a table of how a run's time and memory grow when it has ten times the scenes."""
    metrics = ["frames", "seconds", "÷ the first", "most MB in each fifth"]
    table = new_table(f"{_SUITE} with {_QUICK_MODEL}, on one worker", ["scenes"], metrics)
    suite = read_toml(catalog.built_in("suite")[_SUITE])
    first_s = None
    for multiple in _SCENE_MULTIPLES:
        scenarios = [scenario | {"scenes": multiple * scenario["scenes"]} for scenario in suite["scenario"]]
        with TemporaryDirectory() as scratch:
            path = Path(scratch, "long.toml")
            path.write_text(tomlkit.dumps({"scenario": scenarios}), "utf-8")
            frames, measured = _measure_run(path, _QUICK_MODEL, 1, Path(scratch))
        if first_s is None:
            first_s = measured.seconds
        scenes = sum(scenario["scenes"] for scenario in scenarios)
        peaks = ", ".join(f"{fifth.max(initial=0):,.0f}" for fifth in np.array_split(measured.megabytes, 5))
        table.add_row(str(scenes), f"{frames:,}", f"{measured.seconds:.0f}", f"{measured.seconds / first_s:.1f}", peaks)
    return table


def _measure_run(suite: str | Path, model: str, workers: int, folder: Path) -> tuple[int, Measurement]:
    """Run a suite as a command in a folder, and return the number of frames that it scored, with the measurement."""
    options = ["--model", model, "--seed", _SEED, "--workers", workers, "--out", model]
    measured = measure_command("run", suite, *options, folder=folder)
    results = json.loads((folder / model / "results.json").read_bytes())["results"]
    return sum(result["frames"] for result in results), measured


def _on_every_core(measure_fps: Callable[[int], float]) -> float:
    """Return the sum of the frame rates that one process on each core measures, each with a seed of its own."""
    with Workers() as workers:
        jobs = deque(partial(measure_fps, _SEED + core) for core in range(workers.count))
        return sum(future.result() for _, future in workers.run(jobs))


def _bare_inference_fps(seed: int) -> float:
    """Return the frame rate of the runtime's own call, repeated on one tensor."""
    network = load_model(_MODEL, Origin()).network()
    tensor = network.preprocess(next(simeval.frames("orchard", seed)).image)
    network.infer(tensor)
    start = time.perf_counter()
    for _ in range(_BARE_INFERENCE_FRAMES):
        network.infer(tensor)
    return _BARE_INFERENCE_FRAMES / (time.perf_counter() - start)


def _usual_loop_fps(seed: int) -> float:
    """Return the frame rate of PyBullet's camera, the same network in PyTorch, and a confusion matrix in NumPy."""
    import torch

    from simeval.tools.training.networks import MEAN, STD, build_network
    from simeval.tools.training.recipe_file import load_recipe

    network = build_network(load_recipe(_MODEL).recipe.network).eval()
    frames = simeval.frames("orchard", seed, _USUAL_LOOP_FRAMES + 1, renderer="pybullet", every_s=2, labels="exact")
    times = []
    for frame in frames:
        with torch.inference_mode():
            scores = network((torch.from_numpy(frame.image).permute(2, 0, 1)[None] / 255 - MEAN) / STD)
            mask = torch.nn.functional.interpolate(scores, frame.labels.shape, mode="bilinear").argmax(1)[0].numpy()
        np.bincount((frame.labels.astype(int) * len(frame.classes) + mask).ravel())
        times.append(time.perf_counter())
    return _USUAL_LOOP_FRAMES / (times[-1] - times[0])
