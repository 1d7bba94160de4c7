"""How fast labelled frames come, as ratios to PyBullet's own camera taken in the same run."""

import itertools
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from rich.table import Table
from threadpoolctl import threadpool_limits

from simeval import simulation
from simeval.errors import InputError
from simeval.shot import plan_shots, suited_domains

_WORLDS = ("orchard", "trail", "pitch")
_SEEDS = range(9000, 9005)
_PYBULLET_FRAMES = 2


def bench(frames: int = 60, yardstick: Path | None = None, all_domains: bool = False) -> Table:
    """`frames` are timed in each of five scenes. `yardstick` is a script that prints milliseconds as its last word."""
    reference_ms = _run_yardstick(yardstick) if yardstick else None
    table = Table(title="640x480 frames on one core", box=None, caption_justify="left")
    headings = ["triangles", "first frame s", "ms a frame", *(["yardstick ÷ ours"] if reference_ms else [])]
    table.add_column("world")
    table.add_column("domain")
    for heading in (*headings, "PyBullet ms", "PyBullet ÷ ours"):
        table.add_column(heading, justify="right")
    with one_thread():
        simulation.warm_up()
        for world in _WORLDS:
            scenes = plan_shots(world, "clear")[0].world
            triangles = np.median([scenes.build(seed).triangles for seed in _SEEDS])
            for domain in suited_domains(world) if all_domains else ["clear"]:
                first_s, frame_ms = np.mean([_time(world, seed, frames, domain=domain) for seed in _SEEDS], 0)
                cells = [
                    f"{first_s:.2f}",
                    f"{frame_ms:.1f}",
                    *([f"{reference_ms / frame_ms:.1f}"] if reference_ms else []),
                ]
                if domain == "clear":
                    ours_ms, theirs_ms = (
                        _time(world, _SEEDS[0], count, renderer=renderer)[1]
                        for renderer, count in (("fast", frames), ("pybullet", _PYBULLET_FRAMES))
                    )
                    cells += [f"{theirs_ms:,.0f}", f"{theirs_ms / ours_ms:.0f}"]
                table.add_row(world, domain, f"{triangles:,.0f}" if domain == "clear" else "", *cells)
    table.caption = f"Means of {len(_SEEDS)} scenes; PyBullet's camera draws the first of them."
    if reference_ms:
        table.caption += f" The yardstick took {reference_ms:.1f} ms."
    return table


def _time(world: str, seed: int, count: int, **options: Any) -> tuple[float, float]:
    """Seconds to the first frame, building the scene included, and the mean milliseconds of those after it."""
    start = time.perf_counter()
    stream = simulation.frames(world, seed, count + 1, (640, 480), **options)
    times = [time.perf_counter() for _ in itertools.islice(stream, count + 1)]
    return times[0] - start, 1e3 * (times[-1] - times[0]) / count


def _run_yardstick(script: Path) -> float:
    done = subprocess.run([sys.executable, script], capture_output=True, text=True, check=False)
    try:
        return float(done.stdout.split()[-1])
    except (IndexError, ValueError):
        raise InputError(f"{script}: printed no time in milliseconds; it said: {done.stderr[-300:]}") from None


@contextmanager
def one_thread() -> Iterator[None]:
    before = cv2.getNumThreads()
    cv2.setNumThreads(1)
    try:
        with threadpool_limits(1):
            yield
    finally:
        cv2.setNumThreads(before)
