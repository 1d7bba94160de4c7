"""This benchmark times every command and its Python function, on a small input and on one ten times as large."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import chdir
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple
from unittest.mock import patch

from rich.table import Table

import simeval
from simeval.cli.bench.process import measure_command, own_cache
from simeval.cli.bench.tables import new_table

_SMALL_SCALE = 1
_LARGE_SCALE = 10
# These are the sizes of the small inputs.
_SCENES = 2
_IMAGES = 40
_TRAINING_STEPS = 10
_SEED = 9000
_SUITE = """seed = {seed}
models = ["lut-offroad", "oracle"]
devices = ["jetson-xavier-nx"]
[[scenario]]
world = "orchard"
scenes = {scenes}
frames = 4
domains = {domains}
[[gate]]
metric = "miou"
model = "lut-offroad"
at_least = 0.1
"""


class Case(NamedTuple):
    """A case is one command to time. Later cases read what earlier ones wrote.

    `input` describes the input's size. `call` does the same work from Python, where there is a function for it.
    """

    name: str
    input: str
    command: str
    call: Callable[[], Any] | None = None


class _Timing(NamedTuple):
    input: str
    command_s: float
    python_s: float | None
    peak_megabytes: float


def bench_commands() -> Table:
    """Return a table of each command's time on both inputs, and of its memory."""
    metrics = ["small s", "large s", "large ÷ small", "from Python, s", "largest process MB"]
    table = new_table("Commands, each as a whole process with every core", ["command", "input"], metrics)
    small = _time_cases([*_scaled_cases(_SMALL_SCALE), *_fixed_cases()], _SMALL_SCALE)
    large = _time_cases(list(_scaled_cases(_LARGE_SCALE)), _LARGE_SCALE)
    for name, timing in small.items():
        cells = _scaled_cells(timing, large[name]) if name in large else _fixed_cells(timing)
        table.add_row(name, *cells)
    table.caption = "From Python, simeval has been imported already."
    return table


def _scaled_cells(small: _Timing, large: _Timing) -> list[str]:
    return [
        f"{small.input.split()[0]} and {large.input}",
        f"{small.command_s:.2f}",
        f"{large.command_s:.2f}",
        f"{large.command_s / small.command_s:.1f}",
        f"{small.python_s:.1f}, {large.python_s:.1f}" if small.python_s else "",
        f"{large.peak_megabytes:,.0f}",
    ]


def _fixed_cells(timing: _Timing) -> list[str]:
    memory = f"{timing.peak_megabytes:,.0f}" if timing.peak_megabytes else ""
    return [timing.input, f"{timing.command_s:.2f}", "", "", "", memory]


def _time_cases(cases: list[Case], scale: int) -> dict[str, _Timing]:
    """Time the cases in order, in a temporary folder that holds the two suites which they read."""
    # Calls from Python have a cache of their own too, or they would find the frames of the commands before them.
    with TemporaryDirectory() as scratch, chdir(scratch), patch.dict(os.environ, own_cache(Path(scratch, "python"))):
        for name, domains in (("suite", ["clear", "fog", "night"]), ("clear", ["clear"])):
            suite = _SUITE.format(seed=_SEED, scenes=_SCENES * scale, domains=domains)
            Path(f"{name}.toml").write_text(suite, "utf-8")
        return {case.name: _time_case(case, Path(scratch)) for case in cases}


def _time_case(case: Case, folder: Path) -> _Timing:
    measured = measure_command(*case.command.split(), folder=folder)
    python_s = None
    if case.call:
        start = time.perf_counter()
        case.call()
        python_s = time.perf_counter() - start
    return _Timing(case.input, measured.seconds, python_s, max(measured.megabytes, default=0))


def _scaled_cases(scale: int) -> Iterator[Case]:
    """Yield the cases whose input grows with `scale`."""
    scenes = f"{_SCENES * scale} scenes"
    image_count = _IMAGES * scale
    images = f"{image_count} images"
    seconds = scale
    lut = "lut-offroad"
    quiet: dict[str, Any] = {"progress": False}
    for name in ("run", "run, resumed"):
        yield Case(name, scenes, "run suite.toml --out run", lambda: simeval.run("suite.toml", out="run2", **quiet))
    yield Case("report", scenes, "report run", lambda: simeval.report("run"))
    yield Case("compare", scenes, f"compare run:{lut} run2:{lut}", lambda: simeval.compare(f"run:{lut}", f"run2:{lut}"))
    yield Case(
        "search",
        scenes,
        f"search clear.toml --model {lut} --factor visibility --trials 0 --precision 0.3",
        lambda: simeval.find_limits("clear.toml", lut, factors="visibility", trials=0, precision=0.3, out="s", **quiet),
    )
    yield Case(
        "render",
        images,
        f"render trail --out data --frames {image_count} --seed {_SEED} --every 0.5",
        lambda: sum(1 for _ in simeval.frames("trail", _SEED, image_count, every_s=0.5)),
    )
    yield Case("score", images, f"score data --model {lut}", lambda: simeval.score("data", lut, out="score", **quiet))
    yield Case(
        "score --predictions",
        images,
        "score data --predictions data/labels --out given",
        lambda: simeval.score("data", predictions="data/labels", out="given2", **quiet),
    )
    yield Case("check", images, "check ddrnet --data data")
    yield Case("fit", images, "fit data --out table")
    for suffix in ("mp4", "mcap") if find_spec("rosbags") else ("mp4",):
        yield Case(
            f"export .{suffix}",
            f"{seconds} s",
            f"export suite.toml --out drive.{suffix} --seconds {seconds}",
            partial(simeval.export_episode, "suite.toml", f"again.{suffix}", seconds=seconds, **quiet),
        )
    yield Case(
        "score, a video",
        f"{seconds} s",
        f"score drive.mp4 --model {lut}",
        lambda: simeval.score("drive.mp4", lut, out="video", **quiet),
    )
    if find_spec("torch"):
        yield Case(
            "train", f"{_TRAINING_STEPS * scale} steps", f"train ddrnet --data data --steps {_TRAINING_STEPS * scale}"
        )
        yield Case("match, one round", images, "match data --world trail --out site.toml --rounds 1")


def _fixed_cases() -> Iterator[Case]:
    """Yield the cases that have only one size."""
    yield Case("--help", "", "--help")
    yield Case("list", "", "list")
    yield Case("init", "", "init orchard --model ddrnet --out first.toml")
    yield Case("profile", "an estimate", "profile ddrnet --device jetson-xavier-nx")
    yield Case("profile, here", "", "profile ddrnet --out trace.json")
    yield Case("refit", "one trace", "refit trace.json --base raspberry-pi-5 --out board.toml")
    yield Case("gallery", "", "gallery --out gallery")
