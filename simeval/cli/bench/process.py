"""This module measures the time and memory of a whole process, start-up included."""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

from simeval.sim.kernels.cache import kernel_folder

_SAMPLE_EVERY_S = 0.25


class Measurement(NamedTuple):
    """A measurement holds a command's time and output, and the memory of its largest process four times a second."""

    seconds: float
    megabytes: list[float]
    printed: str


def measure_python(*words: object, folder: Path | None = None) -> Measurement:
    """Run Python with these arguments, and measure it.

    An exit code of 1 is a verdict. Any other but 0 is a fault that would make the time meaningless, and raises.
    """
    start = time.perf_counter()
    command = [sys.executable, *map(str, words)]
    env = os.environ | own_cache(folder)
    with (
        tempfile.TemporaryFile("w+") as stdout,
        subprocess.Popen(command, cwd=folder, env=env, stdout=stdout, stderr=subprocess.PIPE, text=True) as process,
    ):
        errors, megabytes = _wait_and_sample_memory(process)
        seconds = time.perf_counter() - start
        stdout.seek(0)
        printed = stdout.read()
    if process.returncode not in (0, 1):
        raise RuntimeError(f"`{' '.join(command)}` ended with {process.returncode}:\n{errors}{printed}")
    return Measurement(seconds, megabytes, printed)


def measure_command(*words: object, folder: Path) -> Measurement:
    """Run a `simeval` command in a folder, and measure it."""
    return measure_python("-m", "simeval", *words, folder=folder)


def own_cache(folder: Path | None) -> dict[str, str]:
    """Return environment variables that share the compiled kernels, but keep all other caches in `folder`.

    In the user's own cache, a training that was timed before would be found finished.
    """
    env = {"NUMBA_CACHE_DIR": str(kernel_folder().parent)}
    if folder:
        env["SIMEVAL_CACHE"] = str(folder / ".cache")
    return env


def _wait_and_sample_memory(process: subprocess.Popen[str]) -> tuple[str, list[float]]:
    """Wait for the process to end, and return its standard error and the samples of its memory."""
    megabytes: list[float] = []
    while True:
        try:
            _, errors = process.communicate(timeout=_SAMPLE_EVERY_S)
            return errors, megabytes
        except subprocess.TimeoutExpired:
            with suppress(psutil.NoSuchProcess):
                parent = psutil.Process(process.pid)
                family = [parent, *parent.children(recursive=True)]
                megabytes.append(max(each.memory_info().rss for each in family) / 1e6)
