"""These benchmarks time the rendering of labelled frames, against PyBullet's own camera in the same run."""

import itertools
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
from rich.table import Table
from threadpoolctl import threadpool_limits

from simeval.cli.bench.tables import new_table
from simeval.errors import InputError
from simeval.sim import simulation
from simeval.sim.kernels.jit import instruction_set
from simeval.sim.render_config import plan_render_configs, suited_domains
from simeval.sim.warm_up import warm_up

_WORLDS = ("orchard", "vineyard", "trail", "pitch")
_SEEDS = range(9000, 9005)
_SIZES = ((320, 240), (640, 480), (1280, 720), (1920, 1080))
_STANDARD_SIZE_INDEX = 1  # of 640x480
_PYBULLET_FRAMES = 2
_FRAMES_PER_DOMAIN = 5


class _FrameTimes(NamedTuple):
    first_s: float  # includes building the scene
    later_ms: float  # the mean of the frames after it


def bench_frames(frames: int = 60, yardstick: Path | None = None) -> Table:
    """Return a table of each world's time for a frame, over `frames` frames in each of five scenes.

    `yardstick` is a script to compare with, which prints a time in milliseconds as its last word.
    """
    metrics = ["triangles", "first frame s", "ms a frame", "PyBullet ms", "PyBullet ÷ ours"]
    if yardstick:
        metrics += ["yardstick ms", "yardstick ÷ ours"]
    table = new_table(f"Clear 640x480 frames on one core, with {instruction_set()}", ["world"], metrics)
    with one_thread():
        warm_up()
        for world in _WORLDS:
            table.add_row(world, *_world_cells(world, frames, yardstick))
    table.caption = f"Means of {len(_SEEDS)} scenes; PyBullet's camera renders the first of them."
    return table


def _world_cells(world: str, frames: int, yardstick: Path | None) -> list[str]:
    yardsticks_ms = [_run_yardstick(yardstick)] if yardstick else []
    [config] = plan_render_configs(world, "clear")
    triangles = np.median([config.world.build(seed).triangles for seed in _SEEDS])
    times = [_time_frames(world, seed, frames) for seed in _SEEDS]
    if yardstick:  # both before and after, since the speed of a shared computer drifts
        yardsticks_ms.append(_run_yardstick(yardstick))
    first_s, frame_ms = np.mean(times, axis=0)
    pybullet_ms = _time_frames(world, _SEEDS[0], _PYBULLET_FRAMES, renderer="pybullet").later_ms
    cells = [f"{triangles:,.0f}", f"{first_s:.2f}", f"{frame_ms:.1f}"]
    cells += [f"{pybullet_ms:,.0f}", f"{pybullet_ms / times[0].later_ms:.0f}"]
    if yardsticks_ms:
        yardstick_ms = np.mean(yardsticks_ms)
        cells += [f"{yardstick_ms:.0f}", f"{yardstick_ms / frame_ms:.1f}"]
    return cells


def bench_domains() -> Table:
    """Return a table of the time for a frame at each size, under each domain of each world."""
    metrics = ["first frame s", *(f"{width}x{height}" for width, height in _SIZES), "÷ clear"]
    table = new_table("Milliseconds a frame on one core, in one scene", ["world", "domain"], metrics)
    with one_thread():
        warm_up()
        for world in _WORLDS:
            clear_ms = None
            for domain in suited_domains(world):
                times = [_time_frames(world, _SEEDS[0], _FRAMES_PER_DOMAIN, size, domain=domain) for size in _SIZES]
                standard = times[_STANDARD_SIZE_INDEX]
                if clear_ms is None:  # `clear` comes first
                    clear_ms = standard.later_ms
                by_size = [f"{each.later_ms:.1f}" for each in times]
                table.add_row(world, domain, f"{standard.first_s:.2f}", *by_size, f"{standard.later_ms / clear_ms:.1f}")
    table.caption = "The first frame, which includes building the scene, and the ratio are at 640x480."
    return table


def _time_frames(world: str, seed: int, count: int, size: tuple[int, int] = (640, 480), **options: Any) -> _FrameTimes:
    """Time the first frame of a scene, and `count` more."""
    start = time.perf_counter()
    stream = simulation.frames(world, seed, count + 1, size, **options)
    times = [time.perf_counter() for _ in itertools.islice(stream, count + 1)]
    return _FrameTimes(times[0] - start, 1e3 * (times[-1] - times[0]) / count)


def _run_yardstick(script: Path) -> float:
    done = subprocess.run([sys.executable, script], capture_output=True, text=True, check=False)
    try:
        return float(done.stdout.split()[-1])
    except (IndexError, ValueError):
        raise InputError(f"{script}: printed no time in milliseconds; it said: {done.stderr[-300:]}") from None


@contextmanager
def one_thread() -> Iterator[None]:
    """Limit OpenCV and the numerical libraries to one thread within the block."""
    before = cv2.getNumThreads()
    cv2.setNumThreads(1)
    try:
        with threadpool_limits(1):
            yield
    finally:
        cv2.setNumThreads(before)
